//! Threads with more paths than could be listed or kept.

use super::load;
use litmuskit::models::Models;
use litmuskit::sim::{Mode, Options, Outcome};

/// P0 sets each of some flags, after so many fences. P1 counts those that it sees.
fn counting(flags: usize, fences: usize, condition: &str) -> String {
    let mut writer = "atomic_thread_fence(memory_order_acquire);".repeat(fences);
    let mut reader = String::from("int n = 0;");
    for flag in 0..flags {
        writer += &format!("atomic_store_explicit(&f[{flag}], 1, memory_order_relaxed);");
        reader += &format!("if (atomic_load_explicit(&f[{flag}], memory_order_relaxed)) n++;");
    }
    format!(
        "C counting {{ atomic_int f[{flags}]; }}
         P0(atomic_int *f) {{ {writer} }}
         P1(atomic_int *f) {{ {reader} }}
         exists ({condition})"
    )
}

fn simulate(text: &str, options: &Options) -> Outcome {
    let models = Models::named("rc11").unwrap();
    let loaded = load(text).unwrap();
    let program = models.lower(&loaded).unwrap();
    let simulator = models.simulator(loaded.test.arch).unwrap();
    let mut outcome = simulator.simulate(&program, options).unwrap();
    outcome.states.sort_by(|a, b| a.words.cmp(&b.words));
    outcome
}

fn counts(outcome: &Outcome) -> Vec<u64> {
    outcome.states.iter().map(|state| state.count).collect()
}

/// A row of Pascal's triangle.
fn binomials(number: u64) -> Vec<u64> {
    let mut row = vec![1];
    for taken in 0..number {
        row.push(row[taken as usize] * (number - taken) / (taken + 1));
    }
    row
}

/// The tree of P1 is several times as large as what is kept of it.
#[test]
fn stretches_that_are_forgotten_are_counted_all_the_same() {
    let text = counting(14, 0, "1:n=7");
    for threads in [1, 2] {
        let options = Options {
            threads,
            ..Options::default()
        };
        assert_eq!(counts(&simulate(&text, &options)), binomials(14));
    }
}

#[test]
fn a_search_that_outgrows_its_rows_counts_nothing_twice() {
    for fences in [38, 42, 110] {
        let outcome = simulate(&counting(8, fences, "1:n=4"), &Options::default());
        assert_eq!(counts(&outcome), binomials(8));
    }
}

#[test]
fn a_verdict_needs_no_list_of_the_paths() {
    let options = Options {
        mode: Mode::Verdict,
        most_steps: Some(100_000),
        ..Options::default()
    };
    for (condition, states) in [("1:n=30", 2), ("1:n=0", 2), ("1:n=31", 1)] {
        let outcome = simulate(&counting(30, 0, condition), &options);
        assert_eq!(outcome.states.len(), states, "{condition}");
    }
}
