//! Loops that end in every allowed execution, which get a complete answer whatever `-unroll` says.

use crate::random::every_way;
use crate::simulating::{OWN, load, summary, table};
use litmuskit::models::Models;
use litmuskit::sim::Mode;

/// The summary of a test, which must be the same at the lowest bound, and have no hang.
fn at_any_bound(models: &Models, text: &str) -> String {
    let loaded = load(text).unwrap();
    let mut simulation = models.simulation(&loaded, Mode::Executions).unwrap();
    let usual = simulation.record(&simulation.outcome().unwrap());
    for options in every_way(&simulation.options) {
        simulation.options = options;
        simulation.options.unroll = 0;
        let outcome = simulation.outcome().unwrap();
        assert!(outcome.hangs.is_empty(), "{text}");
        assert_eq!(
            summary(&simulation.record(&outcome)),
            summary(&usual),
            "{text}"
        );
    }
    summary(&usual)
}

/// Each thread adds a power of two of its own. The first one's view of the others is observed.
fn c_counter(strength: &str, threads: u32) -> String {
    let relaxed = "memory_order_relaxed";
    let mut text = String::from("C counter {}\n");
    for thread in 0..threads {
        text += &format!(
            "P{thread}(atomic_int *x) {{
                int old = atomic_load_explicit(x, {relaxed});
                while (!atomic_compare_exchange_{strength}_explicit(
                    x, &old, old + {step}, {relaxed}, {relaxed})) ;
            }}\n",
            step = 1 << thread,
        );
    }
    text + &format!("locations [0:old;] forall (x={})", (1 << threads) - 1)
}

#[test]
fn compare_exchange_counters_are_complete() {
    let rc11 = Models::named("rc11").unwrap();
    for strength in ["strong", "weak"] {
        // A thread finds the sum of any of the others' steps.
        assert_eq!(at_any_bound(&rc11, &c_counter(strength, 4)), "Always 8");
        assert_eq!(at_any_bound(&OWN, &c_counter(strength, 3)), "Always 4");
    }
}

/// A test whose threads have these lines, each with its own power of two for `STEP`.
fn counting(head: &str, threads: u32, lines: &[&str]) -> String {
    let mut columns = Vec::new();
    for thread in 0..threads {
        let step = (1 << thread).to_string();
        columns.push(
            lines
                .iter()
                .map(|line| line.replace("STEP", &step))
                .collect(),
        );
    }
    table(
        head,
        &columns,
        &format!("forall (x={})", (1 << threads) - 1),
    )
}

#[test]
fn cmpxchg_loops_are_complete() {
    let lines = [
        "MOV EAX,[x]",
        "L: MOV EBX,EAX",
        "ADD EBX,$STEP",
        "LOCK CMPXCHG [x],EBX",
        "JNE L",
    ];
    assert_eq!(
        at_any_bound(&OWN, &counting("X86 counter {}", 4, &lines)),
        "Always 1"
    );
}

#[test]
fn cas_loops_are_complete() {
    let head = "AArch64 counter { 0:X1=x; 1:X1=x; 2:X1=x; }";
    let lines = [
        "LDR W0,[X1]",
        "L: MOV W2,W0",
        "ADD W3,W0,#STEP",
        "CAS W0,W3,[X1]",
        "CMP W0,W2",
        "B.NE L",
    ];
    assert_eq!(at_any_bound(&OWN, &counting(head, 3, &lines)), "Always 1");
}

#[test]
fn a_scan_is_followed_to_its_end() {
    let text = "C scan { atomic_int a[7]; }
        P0(atomic_int *a) {
            int i = 0;
            while (atomic_load_explicit(&a[i], memory_order_acquire)) i++;
        }
        P1(atomic_int *a) { for (int i = 0; i < 6; i++) atomic_store(&a[i], 1); }
        exists (0:i=6)";
    for models in [&*OWN, &Models::named("rc11").unwrap()] {
        assert_eq!(at_any_bound(models, text), "Sometimes 7");
    }
}

#[test]
fn a_list_is_followed_to_its_end() {
    let text = "X86_64 list {
            uint64_t *a = &b; uint64_t *b = &c; uint64_t *c = &d; uint64_t *d = &e; uint64_t e;
            0:rax=a;
        }
        P0                  | P1          ;
        L: incq %rbx        | movq $0,(c) ;
        movq (%rax),%rax    |             ;
        cmpq $0,%rax        |             ;
        jne L               |             ;
        exists (0:rbx=5)";
    assert_eq!(at_any_bound(&OWN, text), "Sometimes 2");
}
