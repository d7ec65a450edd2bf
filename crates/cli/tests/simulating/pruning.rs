//! The pruned search against one that judges each whole candidate on its own, and the search's
//! other short cuts.

use super::{OWN, load, model, record, summary, table};
use litmuskit::sim::{Mode, Options};
use litmuskit::toolkit::Environment;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

/// A random Power test, with fences, dependencies, branches and reservations.
pub fn power_program(rng: &mut Pcg32, threads: usize, accesses: usize) -> String {
    let (mut columns, mut observed, mut value) = (Vec::new(), String::new(), 0);
    for number in 0..threads {
        let (mut code, mut loaded) = (Vec::new(), 0);
        for index in 0..accesses {
            let base = if rng.random_bool(0.7) {
                20 + (number + index) % 2
            } else {
                rng.random_range(20..22)
            };
            value += 1;
            code.extend(match rng.random_range(0..8) {
                0 | 1 if loaded > 0 => vec![format!("xor r15,r{loaded},r{loaded}")],
                2 if loaded > 0 => {
                    vec![
                        format!("cmpwi r{loaded},0"),
                        format!("beq L{value}"),
                        "isync".into(),
                        format!("L{value}:"),
                    ]
                }
                3..6 => vec![["sync", "lwsync", "eieio"].choose(rng).unwrap().to_string()],
                _ => vec!["li r15,0".into()],
            });
            if rng.random_bool(0.5) {
                loaded += 1;
                observed += &format!("{number}:r{loaded};");
                code.push(format!(
                    "{} r{loaded},r15,r{base}",
                    if rng.random_bool(0.15) {
                        "lwarx"
                    } else {
                        "lwzx"
                    }
                ));
            } else {
                code.push(format!("addi r14,r15,{value}"));
                code.push(format!(
                    "{} r14,0,r{base}",
                    if rng.random_bool(0.15) {
                        "stwcx."
                    } else {
                        "stwx"
                    }
                ));
            }
        }
        columns.push(code);
    }
    let bases: String = (0..threads)
        .map(|number| format!("{number}:r20=x; {number}:r21=y; "))
        .collect();
    table(
        &format!("PPC random\n{{ {bases}}}"),
        &columns,
        &format!(
            "locations [{observed}y;]\nexists (x={})",
            rng.random_range(0..value)
        ),
    )
}

/// Taking `rf` and `co` apart makes the engine fix each candidate before it sees any axiom.
#[test]
fn pruning_loses_and_adds_no_execution() {
    let fixing = "include \"cos.cat\" let whole = match rf | co | id with || {} -> 0 || pair ++ rest -> 0 end";
    let (unpruned, mut rng) = (
        model(&format!("{fixing} include \"power.cat\"")),
        Pcg32::seed_from_u64(2),
    );
    for round in 0..40 {
        let text = power_program(&mut rng, 2 + round % 2, 3 - round % 2);
        assert_eq!(
            record(&OWN, &text).rows,
            record(&unpruned, &text).rows,
            "{text}"
        );
    }
}

#[test]
fn power_has_the_ppo_of_the_papers_equations() {
    let equations = model(
        "include \"power.cat\"
         let rec pii = ii0 | pci | pic; pci | pii; pii
             and pic = pii | pcc | pic; pcc | pii; pic
             and pci = ci0 | pci; pii | pcc; pci
             and pcc = cc0 | pci | pci; pic | pcc; pcc
         let paper = [R]; pii; [R] | [R]; pic; [W]
         flag ~empty paper \\ ppo | ppo \\ paper as differs
         flag ~empty paper as ordered",
    );
    let (mut rng, mut ordered) = (Pcg32::seed_from_u64(3), 0);
    for _ in 0..150 {
        let text = power_program(&mut rng, 2, 4);
        let flags = record(&equations, &text).flags;
        assert!(!flags.contains(&"differs".into()), "{text}");
        ordered += flags.len();
    }
    assert!(ordered > 100);
}

#[test]
fn deciding_the_verdict_alone_gives_the_same_verdict() {
    let mut rng = Pcg32::seed_from_u64(4);
    for _ in 0..150 {
        let loaded = load(&power_program(&mut rng, 3, 2)).unwrap();
        let [all, quick] =
            [Mode::Executions, Mode::Verdict].map(|mode| OWN.record(&loaded, mode).unwrap());
        assert_eq!(
            all.observation(),
            quick.observation(),
            "{}",
            loaded.source.text()
        );
        assert!(
            quick
                .rows
                .iter()
                .all(|row| all.rows.iter().any(|other| other.values == row.values))
        );
    }
}

fn stores(threads: usize, each: usize) -> String {
    let column = |number: usize| {
        Vec::from_iter((0..each).map(|index| format!("MOV [x],${}", number * each + index + 1)))
    };
    table(
        "X86 stores\n{}",
        &Vec::from_iter((0..threads).map(column)),
        "exists (x=1)",
    )
}

#[test]
fn several_threads_share_one_large_search_exactly() {
    let loaded = load(&stores(4, 3)).unwrap();
    let (program, simulator) = (
        OWN.lower(&loaded).unwrap(),
        OWN.simulator(loaded.test.arch).unwrap(),
    );
    let outcome = simulator
        .simulate(
            &program,
            &Options {
                threads: 3,
                ..Options::default()
            },
        )
        .unwrap();
    // There are 12! / 3!^4 ways to merge four runs of three.
    assert_eq!(
        outcome.states.iter().map(|state| state.1).sum::<u64>(),
        369_600
    );
}

#[test]
fn every_width_of_matrix_gives_the_same_answer() {
    for padding in [0, 10, 25, 55, 200] {
        let column = |own: &str, other: &str, fence: &str| {
            let lines = std::iter::repeat_n("LFENCE".to_string(), padding);
            lines
                .chain([
                    format!("MOV [{own}],$1"),
                    fence.into(),
                    format!("MOV EAX,[{other}]"),
                ])
                .collect()
        };
        for (fence, wanted) in [("SFENCE", "Sometimes 4"), ("MFENCE", "Never 3")] {
            let text = table(
                "X86 SB\n{}",
                &[column("x", "y", fence), column("y", "x", fence)],
                "exists (0:EAX=0 /\\ 1:EAX=0)",
            );
            assert_eq!(summary(&record(&OWN, &text)), wanted);
        }
    }
}

#[test]
fn a_search_that_runs_out_of_time_gives_no_verdict() {
    let loaded = load(&stores(8, 6)).unwrap();
    let options = Options {
        deadline: litmuskit::shell::System.deadline_after(std::time::Duration::from_millis(20)),
        ..Options::default()
    };
    let result = OWN
        .simulator(loaded.test.arch)
        .unwrap()
        .simulate(&OWN.lower(&loaded).unwrap(), &options);
    assert_eq!(result, Err(litmuskit::sim::Error::Timeout));
}

#[test]
fn a_long_bounded_poll_keeps_every_count_of_rounds() {
    let text = "PPC poll { 0:r2=x; 1:r2=x; }
        P0           | P1           ;
        li r1,1      | li r4,150    ;
        stw r1,0(r2) | L0:          ;
                     | lwz r3,0(r2) ;
                     | cmpwi r3,0   ;
                     | bne L1       ;
                     | addi r4,r4,-1;
                     | cmpwi r4,0   ;
                     | bne L0       ;
                     | L1:          ;
        exists (1:r3=0 /\\ 1:r4=0)";
    assert_eq!(summary(&record(&OWN, text)), "Sometimes 151");
}
