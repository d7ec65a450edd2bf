//! Algorithms that hang in some executions only, and their mended forms.

use crate::simulating::{OWN, case, configured, load, small_kernel, summary};
use crate::tools::shipped;
use litmuskit::models::Models;
use litmuskit::sim::Mode;

/// The observation, the number of states, and the thread and line of each hang.
fn verdict(models: &Models, text: &str) -> String {
    let loaded = load(text).unwrap();
    let simulation = models.simulation(&loaded, Mode::Executions).unwrap();
    let outcome = simulation.outcome().unwrap();
    let mut words = summary(&simulation.record(&outcome));
    for hang in outcome.hangs {
        words += &format!(" {}:{}", hang.thread, loaded.source.line(hang.span));
    }
    words
}

/// A thread's store to its own `locked` can come after the one that hands it the lock.
#[test]
fn an_mcs_lock_that_links_its_node_without_ordering_hangs() {
    let broken = case("mcs2-hang");
    let mut mended = broken.clone();
    for thread in [1, 2] {
        let link = format!("&next[p],{thread},memory_order_");
        mended = mended.replace(&format!("{link}relaxed"), &format!("{link}release"));
        let heir = format!("load_explicit(&next[{thread}],memory_order_");
        mended = mended.replace(&format!("{heir}relaxed"), &format!("{heir}acquire"));
    }
    for models in [&*OWN, &Models::named("rc11").unwrap()] {
        assert_eq!(verdict(models, &broken), "Always 1 P0:9 P1:26");
        assert_eq!(verdict(models, &mended), "Always 1");
    }
    assert_eq!(verdict(&Models::named("sc").unwrap(), &broken), "Always 1");
}

#[test]
fn a_wake_up_is_lost_unless_both_threads_have_a_fence() {
    let models = small_kernel();
    let broken = case("lostwake");
    assert_eq!(verdict(&models, &broken), "Always 1 P0:5");
    let half = broken.replace("(*sleeping,1);", "(*sleeping,1); smp_mb();");
    assert_eq!(verdict(&models, &half), "Always 1 P0:5");
    let mended = half.replace("(*cond,1);", "(*cond,1); smp_mb();");
    assert_eq!(verdict(&models, &mended), "Always 1");
}

/// Only an outcome that the grace period forbids leads to the wait.
#[test]
fn a_wait_inside_a_critical_section_is_judged_with_that_section() {
    let models = small_kernel();
    let text = case("rcu-wait");
    assert_eq!(verdict(&models, &text), "Never 3");
    let unprotected = text.replace("synchronize_rcu();", "");
    assert_eq!(verdict(&models, &unprotected), "Never 3 P0:7");
}

/// One thread passes through while the other's flag is in a store buffer, and so never waits for it
/// to see the door closed.
#[test]
fn szymanskis_algorithm_hangs_without_fences() {
    let text = shipped("classic/x86/Szymanski");
    assert_eq!(verdict(&OWN, &text), "Sometimes 3 P0:20 P1:20");
    assert_eq!(verdict(&Models::named("sc").unwrap(), &text), "Never 2");
}

#[test]
fn locks_that_are_taken_in_two_orders_deadlock() {
    let models = configured("locks.cfg");
    let broken = case("abba");
    assert_eq!(verdict(&models, &broken), "Always 1 P0:3 P1:4");
    let mended = broken.replace("spin_lock(b); spin_lock(a);", "spin_lock(a); spin_lock(b);");
    assert_eq!(verdict(&models, &mended), "Always 1");
}

#[test]
fn locks_that_are_nested_in_a_ring_deadlock() {
    let models = configured("locks.cfg");
    let thread = |number: usize, outer: char, inner: char| {
        format!(
            "P{number}(spinlock_t *{outer}, spinlock_t *{inner}, int *x) {{ spin_lock({outer}); \
             spin_lock({inner}); WRITE_ONCE(*x, 1); spin_unlock({inner}); spin_unlock({outer}); }}"
        )
    };
    let test = |last: String| {
        let threads = [thread(0, 'a', 'b'), thread(1, 'b', 'c'), last];
        format!("C ring {{}}\n{}\nexists (x=1)", threads.join("\n"))
    };
    let ring = test(thread(2, 'c', 'a'));
    assert_eq!(verdict(&models, &ring), "Always 1 P0:2 P1:3 P2:4");
    assert_eq!(verdict(&models, &test(thread(2, 'a', 'c'))), "Always 1");
}

#[test]
fn a_lock_that_is_kept_blocks_whoever_comes_later() {
    let models = configured("locks.cfg");
    let kept = "C kept {}
        P0(spinlock_t *l, int *x) { spin_lock(l); WRITE_ONCE(*x, 1); }
        P1(spinlock_t *l, int *x) { spin_lock(l); int r = READ_ONCE(*x); spin_unlock(l); }
        exists (1:r=1)";
    assert_eq!(verdict(&models, kept), "Never 1 P1:3");
    let twice = kept.replace("WRITE_ONCE(*x, 1);", "spin_lock(l);");
    assert_eq!(verdict(&models, &twice), "Never 0 P0:2 P1:3");
}

#[test]
fn a_flag_that_is_cleared_again_can_be_missed() {
    let pulse = "X86 pulse {}
        P0         | P1            ;
        MOV [f],$1 | L: CMP [f],$0 ;
        MOV [f],$0 | JE L          ;
        forall (f=0)";
    assert_eq!(verdict(&OWN, pulse), "Always 1 P1:4");
    let steady = pulse.replace("MOV [f],$0", "MOV [g],$0");
    assert_eq!(verdict(&OWN, &steady), "Never 1");
}

#[test]
fn a_conditional_store_that_could_succeed_is_no_hang() {
    let text = "AArch64 lock { 0:X1=l; 1:X1=l; }
        P0                 | P1                 ;
        MOV W2,#1          | MOV W2,#1          ;
        L0: LDAXR W0,[X1]  | L1: LDAXR W0,[X1]  ;
        CBNZ W0,L0         | CBNZ W0,L1         ;
        STXR W3,W2,[X1]    | STXR W3,W2,[X1]    ;
        CBNZ W3,L0         | CBNZ W3,L1         ;
        STLR WZR,[X1]      | STLR  WZR,[X1]     ;
        forall (l=0)";
    assert_eq!(verdict(&OWN, text), "Always 1");
    let kept = text.replace("STLR WZR,[X1]", "NOP");
    assert_eq!(verdict(&OWN, &kept), "Never 1 P1:5");
}

/// A weak compare-exchange may fail by chance, but nothing makes it.
#[test]
fn a_loop_that_only_a_chance_failure_would_end_hangs() {
    let text = "C chance {}
        P0(atomic_int *x) { int old = 0; while (atomic_compare_exchange_weak(x, &old, 0)) ; }
        forall (x=0)";
    assert_eq!(verdict(&OWN, text), "Always 1 P0:2");
    let until_success = text.replace("while (", "while (!");
    assert_eq!(verdict(&OWN, &until_success), "Always 1");
}
