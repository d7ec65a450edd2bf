//! The limit on a search's steps, and the threads that a search runs on.

use litmuskit_arch::{Lower, parse_test};
use litmuskit_cat::{IncludeError, Library};
use litmuskit_format::Source;
use litmuskit_sim::{Deadline, Error, Options, Simulator};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Allows every order of the writes to a location.
const ANY_ORDER: &str = "with co from generate_orders(W, IW * (W \\ IW))";

struct NoIncludes;

impl Library for NoIncludes {
    fn include(&self, _name: &str, _including: &Source) -> Result<Source, IncludeError> {
        Err(IncludeError::NotFound {
            searched: "anywhere",
        })
    }
}

/// How many executions a thread that writes one location so many times has: one for each order.
fn count_orders(writes: usize, options: &Options) -> Result<u64, Error> {
    let model = Source::new("any-order.cat", ANY_ORDER);
    let simulator = Simulator::new(vec![model], &NoIncludes, Vec::new())?;
    let code = "MOV [x],$1;\n".repeat(writes);
    let text = format!("X86 T\n{{}}\nP0;\n{code}exists (0:EAX=0)");
    let program = parse_test(&Source::new("T.litmus", text))?.lower()?;
    let outcome = simulator.simulate(&program, options)?;
    Ok(outcome.states.iter().map(|state| state.count).sum())
}

fn limited(most_steps: u64, threads: usize) -> Options {
    Options {
        most_steps: Some(most_steps),
        threads,
        ..Options::default()
    }
}

/// Whether a search that is long enough to be shared leaves the thread that starts it.
fn uses_other_threads(options: Options) -> bool {
    let own_thread = std::thread::current().id();
    let has_left = Arc::new(AtomicBool::new(false));
    let noted = has_left.clone();
    let deadline = Deadline::when(move || {
        if std::thread::current().id() != own_thread {
            noted.store(true, Ordering::Relaxed);
        }
        false
    });
    let options = Options {
        deadline,
        ..options
    };
    assert_eq!(count_orders(9, &options), Ok(362_880));
    has_left.load(Ordering::Relaxed)
}

#[test]
fn a_search_needs_the_same_steps_on_any_number_of_threads() {
    let least = (0..1000)
        .find(|&steps| count_orders(4, &limited(steps, 1)).is_ok())
        .expect("24 orders take few steps");
    assert!(least >= 24);
    for threads in [1, 2, 7] {
        assert_eq!(count_orders(4, &limited(least, threads)), Ok(24));
        let too_few = Error::Limit {
            what: "steps of search",
            limit: least as usize - 1,
        };
        assert_eq!(count_orders(4, &limited(least - 1, threads)), Err(too_few));
    }
}

#[test]
fn a_limit_on_steps_stops_a_search_that_would_not_end() {
    let result = count_orders(20, &limited(10_000, 4));
    assert!(matches!(result, Err(Error::Limit { .. })), "{result:?}");
}

#[test]
fn threads_are_started_only_if_several_are_allowed_and_steps_are_not_counted() {
    let on = |threads| Options {
        threads,
        ..Options::default()
    };
    assert!(uses_other_threads(on(2)));
    assert!(!uses_other_threads(on(1)));
    assert!(!uses_other_threads(limited(u64::MAX, 2)));
}
