//! offence: its results against the simulator, and its cheapest repairs against trying every
//! placement.

mod programs;

use crate::tools::{has_weak_execution, own_model, parse, record, run, sc, states};
use itertools::Itertools;
use litmuskit::arch::Test;
use litmuskit::commands::diy::generate;
use litmuskit::generate::{Cycle, Generator};
use litmuskit::offence::{Error, Goal, Hardened, Hardener, Technique, techniques};
use programs::{ARCHITECTURES, Fix, Step};
use std::path::Path;

fn hardener(test: &Test) -> Hardener<'static> {
    Hardener::new(own_model(test), sc(test))
}

/// Hardens a test, and checks the result again from its text.
fn harden(test: &Test, technique: Technique, expand: bool) -> Hardened {
    let hardened = Hardener {
        expand,
        ..hardener(test)
    }
    .harden(test, technique);
    let hardened = hardened.unwrap_or_else(|error| panic!("{technique:?}: {error} in\n{test}"));
    assert_eq!(
        states(own_model(test), &hardened.test),
        states(sc(test), test),
        "{test}{}",
        hardened.test
    );
    assert_eq!(
        hardened.test.condition.to_string(),
        test.condition.to_string()
    );
    hardened
}

fn from_cycle(arch: &str, edges: &str) -> Test {
    let generator = Generator::new(litmuskit::arch::architecture(arch).unwrap(), None).unwrap();
    generator
        .test(&Cycle::parse(edges, generator.vocabulary()).unwrap(), "T")
        .unwrap()
}

fn summary(hardened: &Hardened) -> String {
    hardened
        .repairs
        .iter()
        .map(|repair| {
            format!(
                "{} {}",
                repair.thread,
                repair.what.split(" `").next().unwrap()
            )
        })
        .join(", ")
}

#[test]
fn every_batch_is_hardened_in_every_way() {
    for conf in ["X", "PPC", "AArch64", "RISCV"] {
        for test in generate(Path::new(conf)).unwrap() {
            let all = techniques(test.arch)
                .into_iter()
                .map(|technique| (technique, harden(&test, technique, false)))
                .collect_vec();
            let by = |wanted| {
                &all.iter()
                    .find(|(technique, _)| *technique == wanted)
                    .unwrap()
                    .1
            };
            assert!(by(Technique::Minimal).cost().unwrap() <= by(Technique::Fence).cost().unwrap());
            assert!(
                !summary(by(Technique::Atom)).contains("before")
                    && !summary(by(Technique::Atom)).contains("after")
            );
        }
    }
}

#[test]
fn random_programs_get_exactly_their_sc_states() {
    for arch in ARCHITECTURES {
        let mut weak = 0;
        for seed in 0..100 {
            let test = parse(&programs::text(
                arch,
                &programs::random(seed, arch, false),
                &[],
            ));
            weak += usize::from(has_weak_execution(&test));
            for technique in techniques(test.arch) {
                let hardened = harden(&test, technique, seed % 2 == 0);
                assert!(
                    technique == Technique::Lock || !has_weak_execution(&hardened.test),
                    "{}",
                    hardened.test
                );
            }
        }
        assert!(
            weak >= 5,
            "only {weak} programs for {arch} needed hardening"
        );
    }
}

/// Whether some more of `fixes`, costing `budget` at most, leave no execution that is not SC.
fn is_enough(
    arch: &str,
    threads: &[Vec<Step>],
    chosen: &mut Vec<(usize, usize, Fix)>,
    fixes: &[(usize, usize, Fix)],
    budget: u32,
) -> bool {
    let cost = |fix: Fix| match fix {
        Fix::FenceBefore(0) => 3,
        Fix::FenceBefore(_) => 2,
        _ => 1,
    };
    !has_weak_execution(&parse(&programs::text(arch, threads, chosen)))
        || fixes
            .iter()
            .enumerate()
            .filter(|(_, fix)| cost(fix.2) <= budget)
            .any(|(index, fix)| {
                chosen.push(*fix);
                let enough = is_enough(
                    arch,
                    threads,
                    chosen,
                    &fixes[index + 1..],
                    budget - cost(fix.2),
                );
                chosen.pop();
                enough
            })
}

#[test]
fn minimal_costs_what_trying_every_placement_does() {
    for arch in ARCHITECTURES {
        let programs = (0..).map(|seed| programs::random(seed, arch, true));
        let weak = programs
            .map(|threads| (parse(&programs::text(arch, &threads, &[])), threads))
            .filter(|(test, _)| has_weak_execution(test));
        for (test, threads) in weak.take(25) {
            let mut fixes = Vec::new();
            for (thread, steps) in threads.iter().enumerate() {
                for (index, step) in steps.iter().enumerate() {
                    let reads = steps[..index]
                        .iter()
                        .positions(|step| matches!(step, Step::Read(_)));
                    let dependencies = reads
                        .map(Fix::AddressFrom)
                        .chain(matches!(step, Step::Read(_)).then_some(Fix::BranchAfter));
                    let fences = (0..programs::fences(arch).len())
                        .filter(|_| index > 0)
                        .map(Fix::FenceBefore);
                    let all = fences
                        .chain(dependencies.filter(|_| arch != "X86_64"))
                        .chain((arch == "AArch64").then_some(Fix::Upgrade));
                    fixes.extend(all.map(|fix| (thread, index, fix)));
                }
            }
            let cost = harden(&test, Technique::Minimal, false).cost().unwrap();
            let enough = |budget| is_enough(arch, &threads, &mut Vec::new(), &fixes, budget);
            assert!(enough(cost) && !enough(cost - 1), "cost {cost} for\n{test}");
        }
    }
}

#[test]
fn only_fragile_pairs_are_protected() {
    use Technique::*;
    for (arch, edges, technique, repairs) in [
        ("X86", "PodWW Rfe PodRR Fre", Fence, ""),
        (
            "X86",
            "PodWW PodWR PodRR Fre MFencedWR Fre",
            Fence,
            "P1 MFENCE before",
        ),
        ("X86", "A PodWR Fre PodWR Fre", Atom, "P0 atomic form of"),
        (
            "PPC",
            "PodWW Rfe DpAddrdR Fre",
            Fence,
            "P0 lwsync before, P1 sync before",
        ),
        (
            "PPC",
            "PodWW Coe PodWR Fre",
            Fence,
            "P0 sync before, P1 sync before",
        ),
        ("PPC", "LwSyncdWW Coe SyncdWR Fre", Fence, "P0 sync before"),
        (
            "PPC",
            "PodWW Rfe PodRR Fre",
            AtomAlt,
            "P0 lwsync before, P1 atomic form of, P1 sync before",
        ),
        (
            "PPC",
            "PodWW Rfe PodRR Fre",
            Minimal,
            "P0 lwsync after, P1 address dependency from",
        ),
        ("PPC", "Rfe PosRR Fre", Fence, ""),
        (
            "AArch64",
            "PodWW Rfe DpCtrlIsbdR Fre",
            Fence,
            "P0 DMB ST before",
        ),
        (
            "AArch64",
            "PodWW L Rfe DpCtrldR Fre",
            Fence,
            "P1 DMB LD before",
        ),
        (
            "AArch64",
            "PodWR Fre DMB.SYdWR Fre",
            Minimal,
            "P1 release on, P1 acquire on",
        ),
        (
            "RISCV",
            "DpDatadW Rfe PodRW Rfe",
            Fence,
            "P1 fence r,rw before",
        ),
    ] {
        let found = summary(&harden(&from_cycle(arch, edges), technique, false));
        assert_eq!(
            found.replace("eieio", "lwsync"),
            repairs,
            "{arch} {edges} {technique:?}"
        );
    }
    let acyclic = parse(
        "X86 T\n{}\nP0|P1;\nMOV [x],$1|MOV [y],$1;\nMOV EAX,[y]|MOV [z],$1;\nlocations [0:EAX;]",
    );
    assert!(harden(&acyclic, Technique::Fence, false).repairs.is_empty());
}

#[test]
fn accesses_of_every_shape_can_be_hardened() {
    for text in [
        "PPC T\n{ uint64_t x; int16_t t[2]; 0:r1=x; 0:r2=t; 1:r1=x; 1:r2=t; }\nP0|P1;\nli r3,1|li r3,-1;\nstd r3,0(r1)|sthu r3,2(r2);\n\
         lha r2,2(r2)|ld r1,0(r1);\nlocations [0:r2; 1:r1; 1:r2;]",
        "AArch64 T\n{ int t[2]; 0:X1=t; 1:X1=t; }\nP0|P1;\nMOV W2,#1|LDP W3,W4,[X1];\nSTR W2,[X1],#4|;\nSTR W2,[X1]|;\nlocations [0:X1; 1:X3; 1:X4;]",
        "RISCV T\n{ int t[2]; 0:x6=t; 1:x6=t; }\nP0|P1;\nli x5,-1|lwu x6,4(x6);\nsw x5,0(x6)|;\nsw x5,4(x6)|;\nlocations [1:x6;]",
        "X86_64 T\n{ int *p=x; }\nP0|P1;\nmovl $1,(y)|movq (p),%rax;\nleaq (y),%rax|movl $2,(%rax);\nmovq %rax,(p)|movl (z),%ebx;\n\
         incl (z)|;\nmovl (x),%ebx|;\nlocations [0:rbx; 1:rbx; y;]",
    ] {
        let test = parse(text);
        techniques(test.arch)
            .into_iter()
            .for_each(|technique| drop(harden(&test, technique, true)));
    }
}

#[test]
fn live_flags_and_registers_are_kept_or_the_test_is_refused() {
    let refusal = |text: &str, technique| {
        let test = parse(text);
        hardener(&test)
            .harden(&test, technique)
            .unwrap_err()
            .to_string()
    };
    let flags = "X86 T\n{}\nP0|P1;\nCMP EAX,$1|MOV [x],$2;\nMOV [x],$1|;\nJL A|;\nMOV EBX,$1|;\nA:|;\nlocations [0:EBX;]";
    assert!(refusal(flags, Technique::Lock).contains("condition flags"));
    let full = "X86 T\n{}\nP0|P1;\nMOV [x],$1|MOV [y],$1;\nMOV EAX,[y]|MOV EAX,[x];\nlocations [0:EBX; 0:ECX; 0:EDX; 0:ESI; 0:EDI;";
    harden(&parse(&format!("{full} 0:EAX;]")), Technique::Atom, false);
    let all_live = format!("{full} 0:EAX;]").replace("MOV EAX,[y]", "ADD EAX,[y]");
    assert!(refusal(&all_live, Technique::Atom).contains("no register"));
}

#[test]
fn the_goal_can_be_the_condition_alone() {
    let with_goal = |test: &Test, goal| {
        Hardener {
            goal,
            ..hardener(test)
        }
        .harden(test, Technique::Minimal)
    };
    let sb = |condition| {
        parse(&format!(
            "X86 T\n{{}}\nP0|P1;\nMOV [x],$1|MOV [y],$1;\nMOV EAX,[y]|MOV EAX,[x];\n{condition}"
        ))
    };
    assert_eq!(
        with_goal(&sb("exists (0:EAX=2)"), Goal::Condition)
            .unwrap()
            .cost(),
        Some(0)
    );
    assert_eq!(
        with_goal(&sb("exists (0:EAX=2)"), Goal::Sc).unwrap().cost(),
        Some(6)
    );
    assert_eq!(
        with_goal(&sb(r"forall (0:EAX=1 \/ 1:EAX=1)"), Goal::Condition)
            .unwrap()
            .cost(),
        Some(6)
    );
    assert_eq!(
        with_goal(&sb("exists (0:EAX=1)"), Goal::Condition).unwrap_err(),
        Error::StaysReachable
    );
}

#[test]
fn a_cheapest_repair_is_for_the_model_given() {
    let test = from_cycle("PPC", "PodWW Rfe PodRR Fre");
    let under = |text: &str| {
        let file = tempfile::Builder::new().suffix(".cat").tempfile().unwrap();
        std::fs::write(file.path(), format!("\"M\"\ninclude \"cos.cat\"\n{text}")).unwrap();
        let models = litmuskit::models::Models::named(file.path()).unwrap();
        let hardener = Hardener::new(models.simulator(test.arch).unwrap(), sc(&test));
        hardener
            .harden(&test, Technique::Minimal)
            .map(|hardened| summary(&hardened))
    };
    assert_eq!(under("acyclic po | rf | co | fr"), Ok(String::new()));
    assert_eq!(
        under("acyclic [W]; po; [W] | fencerel(SYNC) | rf | co | fr"),
        Ok("P1 sync after".into())
    );
    assert_eq!(
        under("acyclic po-loc | rf | co | fr"),
        Err(Error::StaysWeak)
    );
}

#[test]
fn the_classic_algorithms_are_right_under_sc_and_once_repaired() {
    for (name, x86_cost) in [
        ("Peterson", 6),
        ("Dekker", 6),
        ("Lamport", 12),
        ("Szymanski", 12),
        ("Ticket", 0),
        ("Seqlock", 0),
    ] {
        for (path, cost) in [
            (format!("x86/{name}"), Some(x86_cost)),
            (format!("ppc/{name}-PPC"), None),
        ] {
            let test = parse(
                &std::fs::read_to_string(format!("litmus-tests/classic/{path}.litmus")).unwrap(),
            );
            assert_eq!(record(sc(&test), &test).satisfying, 0, "{path}");
            assert_eq!(
                record(own_model(&test), &test).satisfying > 0,
                cost != Some(0),
                "{path}"
            );
            let repaired = harden(&test, Technique::Minimal, false);
            assert!(
                !repaired.bounded && cost.is_none_or(|cost| repaired.cost() == Some(cost)),
                "{path}"
            );
        }
    }
}

#[test]
fn locks_in_a_wait_loop_are_checked_completely_unless_the_loop_has_no_bound() {
    let is_bounded = |text: &str| {
        let test = parse(text);
        hardener(&test)
            .harden(&test, Technique::Lock)
            .unwrap()
            .bounded
    };
    for path in ["x86/Peterson", "ppc/Peterson-PPC", "ppc/Ticket-PPC"] {
        assert!(
            !is_bounded(
                &std::fs::read_to_string(format!("litmus-tests/classic/{path}.litmus")).unwrap()
            ),
            "{path}"
        );
    }
    assert!(is_bounded(
        "X86 T\n{}\nP0|P1;\nL: INC EBX|MOV [x],$1;\nCMP [x],$0|;\nJE L|;\nlocations [0:EBX;]"
    ));
}

#[test]
fn the_command_goes_on_past_a_bad_test() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("bad.litmus"),
        "X86 bad\n{}\nP0;\nFROB;\n",
    )
    .unwrap();
    std::fs::copy(
        "litmus-tests/X006.litmus",
        folder.path().join("good.litmus"),
    )
    .unwrap();
    let (status, printed, messages) = run(
        folder.path(),
        "offence",
        &[
            "-technique",
            "minimal",
            "-o",
            "M",
            "bad.litmus",
            "good.litmus",
        ],
    );
    assert!(
        status == 2 && messages.contains("bad.litmus:4"),
        "{messages}"
    );
    assert!(
        printed.starts_with("X006-M: cost 6 (mapping F: 6)\n  P1, line 5: MFENCE after"),
        "{printed}"
    );
    assert_eq!(
        std::fs::read_to_string(folder.path().join("M/@all")).unwrap(),
        "X006-M.litmus\n"
    );
    let (_, printed, _) = run(
        folder.path(),
        "offence",
        &["-technique", "minimal", "good.litmus"],
    );
    assert_eq!(parse(&printed).name, "X006-M");
    let (_, printed, _) = run(
        folder.path(),
        "offence",
        &["-technique", "atom", "-json", "good.litmus"],
    );
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&printed).unwrap()["repairs"][1]["thread"],
        2
    );
}
