//! Loops written for each way in which a round can matter, and loops that must keep complete
//! answers.

use crate::simulating::{OWN, case, load, model, record, small_kernel, summary};
use litmuskit::arch::idioms::Technique;
use litmuskit::models::Models;
use litmuskit::offence::{Goal, Hardener};
use litmuskit::sim::{Deadline, Error, Options};

#[test]
fn a_round_that_reloads_a_register_frees_it_of_its_dependency() {
    for name in ["reload", "rsw"] {
        assert_eq!(summary(&record(&OWN, &case(name))), "Sometimes 4", "{name}");
    }
}

#[test]
fn a_dependency_can_take_several_rounds_to_wear_off() {
    for name in ["shift-rounds", "either-rounds"] {
        assert_eq!(summary(&record(&OWN, &case(name))), "Sometimes 4", "{name}");
    }
    // The first exchange reads the dependent store, and the second reads the first.
    let through_memory =
        "AArch64 memory { 0:X1=x; 0:X3=f; 0:X4=y; 0:X9=a; 1:X1=x; 1:X4=y; 2:X3=f; }
         P0              | P1          | P2          ;
         LDR W7,[X1]     | LDR W0,[X4] | MOV W5,#1   ;
         EOR W0,W7,W7    | DMB SY      | STR W5,[X3] ;
         STR W0,[X9]     | MOV W5,#1   |             ;
         L: LDR W2,[X3]  | STR W5,[X1] |             ;
         CBNZ W2,E       |             |             ;
         SWP WZR,W0,[X9] |             |             ;
         B L             |             |             ;
         E: ADD W0,W0,#1 |             |             ;
         STR W0,[X4]     |             |             ;
         exists (0:X7=1 /\\ 1:X0=1)";
    assert_eq!(summary(&record(&OWN, through_memory)), "Sometimes 4");
}

#[test]
fn a_write_of_the_same_value_can_be_forwarded() {
    assert_eq!(summary(&record(&OWN, &case("cas-same"))), "Sometimes 4");
    let swap = case("cas-same").replace("CAS W5,W6,[X2]", "SWP W6,W5,[X2]");
    assert_eq!(summary(&record(&OWN, &swap)), "Sometimes 4");
    let reserved = "PPC reserved { 0:r1=x; 0:r2=y; 1:r1=x; 1:r2=y; 1:r4=f; 2:r4=f; }
        P0           | P1             | P2           ;
        li r3,1      | L0:            | li r3,1      ;
        stw r3,0(r1) | lwz r7,0(r4)   | stw r3,0(r4) ;
        sync         | cmpwi r7,0     |              ;
        stw r3,0(r2) | bne L1         |              ;
                     | lwarx r5,0,r2  |              ;
                     | stwcx. r5,0,r2 |              ;
                     | b L0           |              ;
                     | L1:            |              ;
                     | lwz r3,0(r2)   |              ;
                     | xor r8,r3,r3   |              ;
                     | lwzx r9,r8,r1  |              ;
        exists (1:r3=1 /\\ 1:r9=0)";
    // The stored value is the loaded one here, so the chain passes through memory and holds.
    assert_eq!(summary(&record(&OWN, reserved)), "Never 3");
    let in_c = "C same {}
        P0(int *x, int *y) { WRITE_ONCE(*x, 1); smp_mb(); WRITE_ONCE(*y, 1); }
        P1(int *x, int *y, int *f) {
            while (!READ_ONCE(*f)) cmpxchg_relaxed(y, 1, 1);
            int a = READ_ONCE(*y);
            int b = READ_ONCE(*(x + (a ^ a)));
        }
        P2(int *f) { WRITE_ONCE(*f, 1); }
        exists (1:a=1 /\\ 1:b=0)";
    assert_eq!(summary(&record(&small_kernel(), in_c)), "Sometimes 4");
}

/// Neither loop alone lets the last load run early, and that load runs only if both flags were
/// seen.
#[test]
fn rounds_that_matter_only_together_are_found() {
    let text = "C both {}
        P0(int *x, int *y, int *z) {
            WRITE_ONCE(*x, 1);
            smp_mb();
            WRITE_ONCE(*y, 1);
            WRITE_ONCE(*z, 1);
        }
        P1(int *x, int *y, int *z, int *f, int *g) {
            int c = 1;
            while (!READ_ONCE(*f)) cmpxchg_relaxed(y, 1, 1);
            while (!READ_ONCE(*g)) cmpxchg_relaxed(z, 1, 1);
            int a = READ_ONCE(*y);
            int b = READ_ONCE(*z);
            if (a == 1) if (b == 1) c = READ_ONCE(*(x + (a ^ a) + (b ^ b)));
        }
        P2(int *f, int *g) { WRITE_ONCE(*f, 1); WRITE_ONCE(*g, 1); }
        exists (1:c=0)";
    assert_eq!(summary(&record(&small_kernel(), text)), "Sometimes 2");
}

#[test]
fn a_round_can_end_one_critical_section_and_start_another() {
    assert_eq!(
        summary(&record(&small_kernel(), &case("rcu-break"))),
        "Sometimes 4"
    );
    let one_section = case("rcu-break").replace("rcu_read_unlock(); rcu_read_lock();", "");
    assert_eq!(summary(&record(&small_kernel(), &one_section)), "Never 3");
}

/// P3's critical section encloses P0's, so the grace period waits unless both are split.
#[test]
fn critical_sections_that_must_be_split_together_are() {
    let text = "C both {}
        P0(int *x, int *y, int *f, int *in, int *out) {
            while (!smp_load_acquire(in)) ;
            rcu_read_lock();
            int a = READ_ONCE(*y);
            while (!READ_ONCE(*f)) { rcu_read_unlock(); rcu_read_lock(); }
            int b = READ_ONCE(*x);
            rcu_read_unlock();
            smp_mb();
            WRITE_ONCE(*out, 1);
        }
        P1(int *x, int *y) { WRITE_ONCE(*y, 1); synchronize_rcu(); WRITE_ONCE(*x, 1); }
        P2(int *f) { WRITE_ONCE(*f, 1); }
        P3(int *in, int *out) {
            rcu_read_lock();
            WRITE_ONCE(*in, 1);
            while (!smp_load_acquire(out)) { rcu_read_unlock(); rcu_read_lock(); }
            rcu_read_unlock();
        }
        exists (0:a=0 /\\ 0:b=1)";
    assert_eq!(summary(&record(&small_kernel(), text)), "Sometimes 4");
}

#[test]
fn a_round_can_be_taken_thanks_to_a_store_after_its_loop() {
    assert_eq!(
        summary(&record(&small_kernel(), &case("later-store"))),
        "Loop Sometimes 2"
    );
    assert_eq!(summary(&record(&OWN, &case("poll-lb"))), "Sometimes 2");
    // With this many paths, those that need a value which nothing stores are dropped early.
    let branches = "if (READ_ONCE(*z)) smp_mb(); ".repeat(5);
    let many_paths =
        case("later-store").replace("exists", &format!("P2(int *z) {{ {branches} }}\nexists"));
    assert_eq!(
        summary(&record(&small_kernel(), &many_paths)),
        "Loop Sometimes 2"
    );
}

#[test]
fn a_model_that_can_count_events_is_asked_about_every_round() {
    let text = "X86 spaced {}
        P0         | P1            | P2         ;
        MOV [x],$1 | MOV EAX,[y]   | MOV [f],$1 ;
        MOV [y],$1 | L: CMP [f],$0 |            ;
                   | JE L          |            ;
                   | MOV EBX,[x]   |            ;
        exists (1:EAX=1 /\\ 1:EBX=0)";
    // Two reads are ordered only if exactly one event is between them, so a second round parts
    // these.
    let near = model(
        "include \"cos-opt.cat\"
         let close = po \\ (po; po; po)
         let reads = close \\ singlestep(po)
         acyclic [R]; reads; [R] | [W]; po; [W] | rfe | ca",
    );
    assert!(record(&near, text).holds());
}

#[test]
fn locks_and_retry_loops_keep_their_complete_answers() {
    let acquire = "memory_order_acquire";
    let relaxed = "memory_order_relaxed";
    let unlock = "*c = *c + 1; atomic_store_explicit(l, 0, memory_order_release);";
    for body in [
        format!("while (atomic_exchange_explicit(l, 1, {acquire})) ; {unlock}"),
        format!("int r = atomic_exchange(l, 1); while (r) r = atomic_exchange(l, 1); {unlock}"),
        format!("int e; do e = 0; while (!atomic_compare_exchange_weak(l, &e, 1)); {unlock}"),
        format!(
            "do while (atomic_load_explicit(l, {relaxed})) ;
             while (atomic_exchange(l, 1)); {unlock}"
        ),
        format!(
            "int old; do old = atomic_load_explicit(c, {relaxed});
             while (!atomic_compare_exchange_strong_explicit(
                 c, &old, old + 1, {relaxed}, {relaxed}));"
        ),
    ] {
        let threads =
            (0..3).map(|thread| format!("P{thread}(atomic_int *l, atomic_int *c) {{ {body} }}\n"));
        let text = format!("C lock {{}} {} forall (c=3)", String::from_iter(threads));
        for models in [&*OWN, &Models::named("rc11").unwrap()] {
            let record = record(models, &text);
            assert_eq!(summary(&record), "Always 1", "{body}");
            assert!(record.flags.is_empty(), "{body}");
        }
    }
}

/// Each thread can read the other's later store here, but that store runs once, and so causes one
/// retry.
#[test]
fn retry_loops_on_two_locations_keep_their_complete_answers() {
    for strength in ["strong", "weak"] {
        let add = |at: &str| {
            let relaxed = "memory_order_relaxed";
            format!(
                "e = atomic_load_explicit({at}, {relaxed});
                 while (!atomic_compare_exchange_{strength}_explicit(
                     {at}, &e, e + 1, {relaxed}, {relaxed})) ;"
            )
        };
        let text = format!(
            "C twice {{}} P0(atomic_int *x, atomic_int *y) {{ int e; {x} {y} }}
             P1(atomic_int *x, atomic_int *y) {{ int e; {y} {x} }} forall (x=2 /\\ y=2)",
            x = add("x"),
            y = add("y"),
        );
        assert_eq!(summary(&record(&OWN, &text)), "Always 1", "{strength}");
    }
}

#[test]
fn a_wait_that_tests_before_it_loads_is_complete_whatever_values_it_sees() {
    let text = "C wait {}
        P0(atomic_int *x) { int r = atomic_load(x); while (r != 5) r = atomic_load(x); }
        P1(atomic_int *x) { for (int i = 1; i <= 5; i++) atomic_store(x, i); }
        forall (0:r=5)";
    assert_eq!(summary(&record(&OWN, text)), "Always 1");
}

#[test]
fn a_counted_loop_in_c_runs_to_its_end_or_to_the_time_limit() {
    assert_eq!(summary(&record(&OWN, &case("delay"))), "Always 1");
    let with_exits = case("delay").replace(
        "100000; i++) ;",
        "30000; i++) { if (i < 0) return; if (i < 0) break; }",
    );
    assert_eq!(summary(&record(&OWN, &with_exits)), "Always 1");

    let loaded = load(&case("delay")).unwrap();
    let options = Options {
        deadline: Deadline::when(|| true),
        ..Options::default()
    };
    let program = OWN.lower(&loaded).unwrap();
    let simulator = OWN.simulator_for(&loaded).unwrap();
    let result = simulator.simulate(&program, &options);
    assert_eq!(result, Err(Error::Timeout));
}

#[test]
fn offence_repairs_what_only_a_round_makes_weak() {
    let sc = Models::named("sc").unwrap();
    for name in ["reload", "rsw", "cas-same", "poll-lb"] {
        let loaded = load(&case(name)).unwrap();
        let hardener = Hardener {
            model: OWN.simulator_for(&loaded).unwrap(),
            sc: sc.simulator_for(&loaded).unwrap(),
            options: Options::states(),
            goal: Goal::Sc,
            expand: false,
        };
        let hardened = hardener.harden(&loaded.test, Technique::Minimal).unwrap();
        let hardened = hardened.test.to_string();
        let repaired = record(&OWN, &hardened);
        assert!(!repaired.holds(), "{hardened}");
        assert!(!repaired.cut, "{hardened}");
    }
}
