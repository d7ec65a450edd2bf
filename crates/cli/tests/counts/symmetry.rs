//! Threads that are alike, in numbers that only a search of one order of them can reach.

use crate::simulating::{OWN, record};
use litmuskit::format::log::Record;
use litmuskit::models::Models;

const FETCH_ADD: &str = "int old = atomic_fetch_add_explicit(x, 1, memory_order_relaxed);";
const TICKET_LOCK: &str = "int old = atomic_fetch_add_explicit(next, 1, memory_order_relaxed);
    while (atomic_load_explicit(owner, memory_order_acquire) != old) ;
    *x = *x + 1;
    atomic_store_explicit(owner, old + 1, memory_order_release);";

fn factorial(number: u64) -> u64 {
    (1..=number).product()
}

fn alike(models: &Models, threads: u64, body: &str, tail: &str) -> Record {
    let mut text = String::from("C alike {}\n");
    for thread in 0..threads {
        text += &format!(
            "P{thread}(atomic_int *x, atomic_int *next, atomic_int *owner) {{ {body} }}\n"
        );
    }
    let record = record(models, &(text + tail));
    assert!(!record.cut && record.flags.is_empty(), "{record}");
    record
}

fn counts(record: &Record) -> Vec<u64> {
    record.rows.iter().map(|row| row.count).collect()
}

#[test]
fn every_order_of_the_threads_is_counted() {
    for models in [&*OWN, &Models::named("rc11").unwrap()] {
        for body in [FETCH_ADD, TICKET_LOCK] {
            let record = alike(models, 12, body, "forall (x=12)");
            assert!(record.holds());
            assert_eq!(counts(&record), [factorial(12)], "{body}");
        }
    }
}

#[test]
fn a_thread_that_is_observed_takes_each_place_among_the_others() {
    let rc11 = Models::named("rc11").unwrap();
    for body in [FETCH_ADD, TICKET_LOCK] {
        let record = alike(&rc11, 10, body, "exists (3:old=0)");
        assert_eq!(counts(&record), [factorial(9); 10], "{body}");
        assert_eq!(record.satisfying, factorial(9), "{body}");

        let record = alike(&rc11, 10, body, "filter (0:old=9) exists (3:old=0)");
        assert_eq!(counts(&record), [factorial(8); 9], "{body}");
    }
}

#[test]
fn threads_that_are_all_observed_have_a_state_for_each_order() {
    let tail = "locations [0:old; 1:old; 2:old; 3:old; 4:old;] exists (0:old=4)";
    for body in [FETCH_ADD, TICKET_LOCK] {
        let record = alike(&OWN, 5, body, tail);
        assert_eq!(counts(&record), [1; 120], "{body}");
        assert_eq!(record.satisfying, 24, "{body}");
    }
}
