//! offence: its results against the simulator, and its cheapest repairs against trying every
//! placement.

mod programs;
mod writing;

use crate::simulating::model;
use crate::tools::{
    command, folder, has_weak_execution, own_model, parse, read, record, sc, shipped, states,
};
use itertools::Itertools;
use litmuskit::arch::{Test, architecture};
use litmuskit::commands::diy::generate;
use litmuskit::generate::{Cycle, Generator};
use litmuskit::offence::{Error, Goal, Hardened, Hardener, Technique, techniques};
use programs::{Arch, PlacedFix, Program, Repertoire};
use std::path::Path;

fn hardener(test: &Test) -> Hardener<'static> {
    Hardener::new(own_model(test), sc(test))
}

/// Hardens a test, and checks the result again from its text.
fn harden(test: &Test, technique: Technique) -> Hardened {
    harden_with(&hardener(test), test, technique)
}

fn harden_with(hardener: &Hardener, test: &Test, technique: Technique) -> Hardened {
    let hardened = hardener
        .harden(test, technique)
        .unwrap_or_else(|error| panic!("{technique:?}: {error} in\n{test}"));
    let result = &hardened.test;
    let sc_states = states(sc(test), test);
    assert_eq!(states(own_model(test), result), sc_states, "{test}{result}");
    assert_eq!(result.condition.to_string(), test.condition.to_string());
    hardened
}

fn from_cycle(arch: &str, edges: &str) -> Test {
    let generator = Generator::new(architecture(arch).unwrap(), None).unwrap();
    let cycle = Cycle::parse(edges, generator.vocabulary()).unwrap();
    generator.test(&cycle, "T").unwrap()
}

/// The repairs without the instructions that they quote, such as `P0 sync before, P1 sync before`.
fn summary(hardened: &Hardened) -> String {
    let mut parts = Vec::new();
    for repair in &hardened.repairs {
        let action = repair.what.split(" `").next().unwrap();
        parts.push(format!("{} {action}", repair.thread));
    }
    parts.join(", ")
}

#[test]
fn every_batch_is_hardened_in_every_way() {
    for conf in ["X", "PPC", "AArch64", "RISCV"] {
        for test in generate(Path::new(conf)).unwrap() {
            let techniques = techniques(test.arch);
            let results = techniques
                .iter()
                .map(|&technique| harden(&test, technique))
                .collect_vec();
            let by = |wanted: Technique| {
                let position = techniques.iter().position(|&technique| technique == wanted);
                &results[position.unwrap()]
            };
            let minimal_cost = by(Technique::Minimal).cost().unwrap();
            let fence_cost = by(Technique::Fence).cost().unwrap();
            assert!(minimal_cost <= fence_cost, "{test}");
            // Atomic forms need no fence before or after them.
            let atomic_repairs = summary(by(Technique::Atom));
            assert!(!atomic_repairs.contains("before"), "{test}");
            assert!(!atomic_repairs.contains("after"), "{test}");
        }
    }
}

#[test]
fn random_programs_get_exactly_their_sc_states() {
    for arch in Arch::ALL {
        let mut weak = 0;
        for seed in 0..100 {
            let program = Program::random(seed, arch, Repertoire::Everything);
            let test = parse(&writing::text(&program, &[]));
            if has_weak_execution(&test) {
                weak += 1;
            }
            let hardener = Hardener {
                expand: seed % 2 == 0,
                ..hardener(&test)
            };
            for technique in techniques(test.arch) {
                let hardened = harden_with(&hardener, &test, technique).test;
                if technique != Technique::Lock {
                    assert!(!has_weak_execution(&hardened), "{hardened}");
                }
            }
        }
        assert!(
            weak >= 5,
            "only {weak} programs for {arch:?} needed hardening"
        );
    }
}

/// Whether `chosen` and some of the `candidates`, which cost `budget` at most, leave no execution
/// that is not SC.
fn is_enough(
    program: &Program,
    chosen: &[PlacedFix],
    candidates: &[PlacedFix],
    budget: u32,
) -> bool {
    let repaired = parse(&writing::text(program, chosen));
    if !has_weak_execution(&repaired) {
        return true;
    }
    for (position, &candidate) in candidates.iter().enumerate() {
        let cost = program.cost(candidate.fix);
        if cost > budget {
            continue;
        }
        let with_candidate = [chosen, &[candidate]].concat();
        let later = &candidates[position + 1..];
        if is_enough(program, &with_candidate, later, budget - cost) {
            return true;
        }
    }
    false
}

#[test]
fn minimal_costs_what_trying_every_placement_does() {
    for arch in Arch::ALL {
        let mut weak = 0;
        for seed in 0.. {
            let program = Program::random(seed, arch, Repertoire::LoadsAndStores);
            let test = parse(&writing::text(&program, &[]));
            if !has_weak_execution(&test) {
                continue;
            }
            let fixes = program.possible_fixes();
            let cost = harden(&test, Technique::Minimal).cost().unwrap();
            let suffices = |budget| is_enough(&program, &[], &fixes, budget);
            assert!(suffices(cost), "cost {cost} is too low for\n{test}");
            assert!(!suffices(cost - 1), "cost {cost} is too high for\n{test}");
            weak += 1;
            if weak == 25 {
                break;
            }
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
        let found = summary(&harden(&from_cycle(arch, edges), technique));
        assert_eq!(
            found.replace("eieio", "lwsync"),
            repairs,
            "{arch} {edges} {technique:?}"
        );
    }
    let acyclic = parse(
        "X86 T
         {}
         P0          | P1         ;
         MOV [x],$1  | MOV [y],$1 ;
         MOV EAX,[y] | MOV [z],$1 ;
         locations [0:EAX;]",
    );
    assert!(harden(&acyclic, Technique::Fence).repairs.is_empty());
}

#[test]
fn accesses_of_every_shape_can_be_hardened() {
    for text in [
        "PPC T
         { uint64_t x; int16_t t[2]; 0:r1=x; 0:r2=t; 1:r1=x; 1:r2=t; }
         P0           | P1            ;
         li r3,1      | li r3,-1      ;
         std r3,0(r1) | sthu r3,2(r2) ;
         lha r2,2(r2) | ld r1,0(r1)   ;
         locations [0:r2; 1:r1; 1:r2;]",
        "AArch64 T
         { int t[2]; 0:X1=t; 1:X1=t; }
         P0             | P1             ;
         MOV W2,#1      | LDP W3,W4,[X1] ;
         STR W2,[X1],#4 |                ;
         STR W2,[X1]    |                ;
         locations [0:X1; 1:X3; 1:X4;]",
        "RISCV T
         { int t[2]; 0:x6=t; 1:x6=t; }
         P0          | P1           ;
         li x5,-1    | lwu x6,4(x6) ;
         sw x5,0(x6) |              ;
         sw x5,4(x6) |              ;
         locations [1:x6;]",
        "X86_64 T
         { int *p=x; }
         P0            | P1             ;
         movl $1,(y)   | movq (p),%rax  ;
         leaq (y),%rax | movl $2,(%rax) ;
         movq %rax,(p) | movl (z),%ebx  ;
         incl (z)      |                ;
         movl (x),%ebx |                ;
         locations [0:rbx; 1:rbx; y;]",
    ] {
        let test = parse(text);
        let expanding = Hardener {
            expand: true,
            ..hardener(&test)
        };
        for technique in techniques(test.arch) {
            harden_with(&expanding, &test, technique);
        }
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
    let flags = "X86 T
        {}
        P0         | P1         ;
        CMP EAX,$1 | MOV [x],$2 ;
        MOV [x],$1 |            ;
        JL A       |            ;
        MOV EBX,$1 |            ;
        A:         |            ;
        locations [0:EBX;]";
    assert!(refusal(flags, Technique::Lock).contains("condition flags"));
    let full = "X86 T
        {}
        P0          | P1          ;
        MOV [x],$1  | MOV [y],$1  ;
        MOV EAX,[y] | MOV EAX,[x] ;
        locations [0:EBX; 0:ECX; 0:EDX; 0:ESI; 0:EDI; 0:EAX;]";
    harden(&parse(full), Technique::Atom);
    let all_live = full.replace("MOV EAX,[y]", "ADD EAX,[y]");
    assert!(refusal(&all_live, Technique::Atom).contains("no register"));
}

#[test]
fn the_goal_can_be_the_condition_alone() {
    let cost = |condition: &str, goal| {
        let test = parse(&format!(
            "X86 T
             {{}}
             P0          | P1          ;
             MOV [x],$1  | MOV [y],$1  ;
             MOV EAX,[y] | MOV EAX,[x] ;
             {condition}"
        ));
        let hardener = Hardener {
            goal,
            ..hardener(&test)
        };
        let hardened = hardener.harden(&test, Technique::Minimal);
        hardened.map(|hardened| hardened.cost())
    };
    let impossible = "exists (0:EAX=2)";
    assert_eq!(cost(impossible, Goal::Condition), Ok(Some(0)));
    assert_eq!(cost(impossible, Goal::Sc), Ok(Some(6)));
    let true_under_sc = r"forall (0:EAX=1 \/ 1:EAX=1)";
    assert_eq!(cost(true_under_sc, Goal::Condition), Ok(Some(6)));
    let reachable_under_sc = "exists (0:EAX=1)";
    assert_eq!(
        cost(reachable_under_sc, Goal::Condition),
        Err(Error::StaysReachable)
    );
}

#[test]
fn a_cheapest_repair_is_for_the_model_given() {
    let test = from_cycle("PPC", "PodWW Rfe PodRR Fre");
    let under = |text: &str| {
        let models = model(&format!("\"M\"\ninclude \"cos.cat\"\n{text}"));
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
            (format!("aarch64/{name}-AArch64"), None),
            (format!("riscv/{name}-RISCV"), None),
        ] {
            let test = parse(&shipped(&format!("classic/{path}")));
            assert_eq!(record(sc(&test), &test).satisfying, 0, "{path}");
            let goes_wrong = record(own_model(&test), &test).satisfying > 0;
            assert_eq!(goes_wrong, cost != Some(0), "{path}");
            let repaired = harden(&test, Technique::Minimal);
            assert!(!repaired.bounded, "{path}");
            if cost.is_some() {
                assert_eq!(repaired.cost(), cost, "{path}");
            }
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
    for name in [
        "Peterson",
        "Dekker",
        "Lamport",
        "Szymanski",
        "Ticket",
        "Seqlock",
    ] {
        for path in [format!("x86/{name}"), format!("ppc/{name}-PPC")] {
            let text = shipped(&format!("classic/{path}"));
            assert!(!is_bounded(&text), "{path}");
        }
    }
    // The last thread to succeed may need more rounds than the default bound allows.
    let row = |cell: &str| format!("{cell} | {cell} | {cell} | {cell} ;\n");
    let rows = ["L: MOV EBX,EAX", "INC EBX", "LOCK CMPXCHG [x],EBX", "JNE L"].map(row);
    let retrying = format!(
        "X86 T {{}}\nP0 | P1 | P2 | P3 ;\n{}forall (x=4)",
        rows.concat()
    );
    assert!(!is_bounded(&retrying));
    let counting = "X86 T
        {}
        P0         | P1         ;
        L: INC EBX | MOV [x],$1 ;
        CMP [x],$0 |            ;
        JE L       |            ;
        locations [0:EBX;]";
    assert!(is_bounded(counting));
}

#[test]
fn the_command_goes_on_past_a_bad_test() {
    let bad = "X86 bad
        {}
        P0   ;
        FROB ;";
    let folder = folder(&[("bad.litmus", bad), ("good.litmus", &shipped("X006"))]);
    let output = command(
        &folder,
        "offence -technique minimal -o M bad.litmus good.litmus",
    );
    output.assert_status(2);
    output.assert_stderr_has("bad.litmus:4");
    let repairs = "X006-M: cost 6 (mapping F: 6)\n  P1, line 5: MFENCE after";
    assert!(output.stdout.starts_with(repairs), "{output}");
    assert_eq!(read(&folder, "M/@all"), "X006-M.litmus\n");

    let output = command(&folder, "offence -technique minimal good.litmus");
    assert_eq!(parse(&output.stdout).name, "X006-M");

    let output = command(&folder, "offence -technique atom -json good.litmus");
    let json: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(json["repairs"][1]["thread"], 2);
}
