//! The pruned search against one that judges each whole candidate on its own, and the search's
//! other short cuts.

use super::power::power_program;
use super::{OWN, load, model, record, summary, table};
use litmuskit::shell::System;
use litmuskit::sim::{Error, Mode, Options};
use litmuskit::toolkit::Environment;
use rand::SeedableRng;
use rand_pcg::Pcg32;
use std::time::Duration;

/// Taking `rf` and `co` apart makes the engine fix each candidate before it sees any axiom.
#[test]
fn pruning_loses_and_adds_no_execution() {
    let fixing = "include \"cos.cat\"
        let whole = match rf | co | id with || {} -> 0 || pair ++ rest -> 0 end";
    let unpruned = model(&format!("{fixing} include \"power.cat\""));
    let mut rng = Pcg32::seed_from_u64(2);
    for round in 0..40 {
        let text = power_program(&mut rng, 2 + round % 2, 3 - round % 2);
        assert_eq!(
            record(&OWN, &text).rows,
            record(&unpruned, &text).rows,
            "{text}"
        );
    }
}

/// A flag that depends on `rf` has the model run on every execution, so none is taken on assurance.
#[test]
fn an_assurance_adds_no_execution() {
    let axioms = [
        "include \"power.cat\"",
        // This has less in it as `rf` grows.
        "include \"power.cat\" empty ([R]; po; [R]) \\ (rf^-1; int; rf)",
        // The base of this order depends on `rf`.
        "with co from generate_orders(W, co0 | (rfe; int; [W]) & loc)
         include \"com.cat\" acyclic po-loc | rf | ca",
    ];
    let mut rng = Pcg32::seed_from_u64(5);
    for axioms in axioms {
        let assured = model(axioms);
        let judged = model(&format!("{axioms}\nflag ~empty rfe as communicates"));
        for _ in 0..40 {
            let text = power_program(&mut rng, 3, 4);
            let rows = record(&assured, &text).rows;
            assert_eq!(rows, record(&judged, &text).rows, "{axioms}\n{text}");
        }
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
    let mut rng = Pcg32::seed_from_u64(3);
    let mut ordered = 0;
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
        let all = OWN.record(&loaded, Mode::Executions).unwrap();
        let quick = OWN.record(&loaded, Mode::Verdict).unwrap();
        let text = loaded.source.text();
        assert_eq!(all.observation(), quick.observation(), "{text}");
        for row in &quick.rows {
            let is_allowed = all.rows.iter().any(|other| other.values == row.values);
            assert!(is_allowed, "{text}");
        }
    }
}

/// A test in which each thread stores `each` values of its own in x.
pub(super) fn stores(threads: usize, each: usize) -> String {
    let mut columns = Vec::new();
    for thread in 0..threads {
        let values = thread * each + 1..=(thread + 1) * each;
        columns.push(values.map(|value| format!("MOV [x],${value}")).collect());
    }
    table("X86 stores\n{}", &columns, "exists (x=1)")
}

#[test]
fn several_threads_share_one_large_search_exactly() {
    let loaded = load(&stores(4, 3)).unwrap();
    let program = OWN.lower(&loaded).unwrap();
    let simulator = OWN.simulator(loaded.test.arch).unwrap();
    let options = Options {
        threads: 3,
        ..Options::default()
    };
    let outcome = simulator.simulate(&program, &options).unwrap();
    let executions: u64 = outcome.states.iter().map(|state| state.count).sum();
    // There are 12! / 3!^4 ways to merge four runs of three.
    assert_eq!(executions, 369_600);
}

#[test]
fn every_width_of_matrix_gives_the_same_answer() {
    for padding in [0, 10, 25, 55, 200] {
        let column = |own: &str, other: &str, fence: &str| {
            let mut lines = vec!["LFENCE".to_string(); padding];
            lines.push(format!("MOV [{own}],$1"));
            lines.push(fence.into());
            lines.push(format!("MOV EAX,[{other}]"));
            lines
        };
        for (fence, wanted) in [("SFENCE", "Sometimes 4"), ("MFENCE", "Never 3")] {
            let columns = [column("x", "y", fence), column("y", "x", fence)];
            let text = table("X86 SB\n{}", &columns, r"exists (0:EAX=0 /\ 1:EAX=0)");
            assert_eq!(summary(&record(&OWN, &text)), wanted);
        }
    }
}

#[test]
fn a_search_that_runs_out_of_time_gives_no_verdict() {
    let loaded = load(&stores(8, 6)).unwrap();
    let options = Options {
        deadline: System.deadline_after(Duration::from_millis(20)),
        ..Options::default()
    };
    let program = OWN.lower(&loaded).unwrap();
    let simulator = OWN.simulator(loaded.test.arch).unwrap();
    let result = simulator.simulate(&program, &options);
    assert_eq!(result, Err(Error::Timeout));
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
