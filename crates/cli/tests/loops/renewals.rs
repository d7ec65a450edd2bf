//! Compare-exchange loops that go on with the value that they failed on, against the plain reference
//! on the same attempts written out. The orderings are random, so a failed round often matters.

use crate::random::{every_way, pick, programs_to_try};
use crate::reference::{self, ReferenceModel};
use crate::simulating::{OWN, case_path, load, small_kernel, summary};
use itertools::Itertools;
use litmuskit::models::Models;
use litmuskit::sim::{Mode, Options};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

const PARAMETERS: &str = "atomic_int *x, atomic_int *y, int *data";
/// The other thread writes `x` at most twice, so a strong compare-exchange needs no more attempts.
const ATTEMPTS: usize = 3;
const LARGEST_VALUE: i64 = 3;

/// A thread with one retry loop, and another that writes what it reads.
struct Retry {
    before: String,
    attempt: String,
    after_failure: &'static str,
    after: &'static str,
    other: String,
}

impl Retry {
    fn random(rng: &mut Pcg32) -> Self {
        let load_orders = ["relaxed", "relaxed", "acquire", "seq_cst"];
        let store_orders = ["relaxed", "release", "release", "seq_cst"];
        let first = pick(rng, &load_orders);
        let failure = pick(rng, &load_orders);
        let success = pick(rng, &["relaxed", "relaxed", "release", "acq_rel"]);
        let guard = pick(rng, &["", "", "if (old == 1) return;"]);
        let strength = pick(rng, &["strong", "weak"]);

        let has_plain_data = rng.random_bool(0.5);
        let mut other = String::from(if has_plain_data {
            "*data = 1;"
        } else {
            "atomic_store_explicit(y, 1, memory_order_relaxed);"
        });
        for value in 1..=rng.random_range(1..=2) {
            let order = pick(rng, &store_orders);
            other += &format!(" atomic_store_explicit(x, {value}, memory_order_{order});");
        }
        let after = if has_plain_data {
            let always = "if (*data) seen = 1;";
            pick(rng, &[always, "if (old) { if (*data) seen = 1; }"])
        } else {
            "seen = atomic_load_explicit(y, memory_order_relaxed);"
        };
        Self {
            before: format!("int old = atomic_load_explicit(x, memory_order_{first}); {guard}"),
            attempt: format!(
                "atomic_compare_exchange_{strength}_explicit(x, &old, 3, memory_order_{success}, \
                 memory_order_{failure})"
            ),
            after_failure: pick(rng, &["", "", "", "failed = 1;", "if (old == 2) break;"]),
            after,
            other,
        }
    }

    fn test(&self, retrying: &str) -> String {
        let Self {
            before,
            after,
            other,
            ..
        } = self;
        format!(
            "C retry {{}}
            P0({PARAMETERS}) {{
                int seen = 0; int failed = 0; int cut = 0; {before} {retrying} {after}
            }}
            P1({PARAMETERS}) {{ {other} }}
            locations [0:old; 0:failed; x;] filter (0:cut=0) exists (0:seen=0)"
        )
    }

    fn with_loop(&self) -> String {
        let Self {
            attempt,
            after_failure,
            ..
        } = self;
        self.test(&format!("while (!{attempt}) {{ {after_failure} }}"))
    }

    fn written_out(&self) -> String {
        let after_failure = self.after_failure.replace("break", "goto out");
        let round = format!("if ({}) goto out; {after_failure} ", self.attempt);
        self.test(&format!("{} cut = 1; out: ;", round.repeat(ATTEMPTS)))
    }
}

/// One model, as the engine and the reference have it.
pub struct Comparison {
    models: Models,
    reference: ReferenceModel,
}

impl Comparison {
    pub fn under(model: &str) -> Self {
        Self {
            models: Models::named(model).unwrap(),
            reference: ReferenceModel::load(&case_path(""), &[&format!("{model}.cat")]),
        }
    }

    /// Demands that a test has the states and flags which the reference finds with its attempts
    /// written out. Says whether it has fewer executions.
    pub fn compare(&self, text: &str, written_out: &str) -> bool {
        let written_out = self.models.lower(&load(written_out).unwrap()).unwrap();
        let expected = reference::census(&written_out, &self.reference, LARGEST_VALUE);

        let loaded = load(text).unwrap();
        let program = self.models.lower(&loaded).unwrap();
        let simulator = self.models.simulator_for(&loaded).unwrap();
        let mut fewest = u64::MAX;
        for options in every_way(&Options::default()) {
            let outcome = simulator.simulate(&program, &options).unwrap();
            assert!(outcome.cut.is_none() && outcome.hangs.is_empty(), "{text}");
            assert!(outcome.flags.iter().eq(&expected.flags), "{text}");
            let states = outcome.states.iter().map(|state| state.words.to_vec());
            assert!(
                states.sorted().eq(expected.counts.keys().cloned()),
                "{text}"
            );
            fewest = fewest.min(outcome.states.iter().map(|state| state.count).sum());
        }
        fewest < expected.counts.values().sum()
    }
}

fn check(model: &str) {
    let comparison = Comparison::under(model);
    let count = programs_to_try(120);
    let mut shortened = 0;
    for seed in 0..count {
        let retry = Retry::random(&mut Pcg32::seed_from_u64(seed));
        let is_shorter = comparison.compare(&retry.with_loop(), &retry.written_out());
        shortened += u64::from(is_shorter && retry.attempt.contains("strong"));
    }
    assert!(20 * shortened >= count, "few failed rounds were left out");
}

#[test]
fn rc11_retries_lose_no_state_and_no_race() {
    check("rc11");
}

#[test]
fn cpp20_retries_lose_no_state_and_no_race() {
    check("cpp20");
}

/// The store depends on the first load alone, since a loop's own control ends with it.
#[test]
fn a_failed_round_can_free_a_store_of_its_control_dependency() {
    let text = "C freed { x=1; }
        P0(int *x, int *y) {
            int old = READ_ONCE(*x);
            if (old != 0) {
                int before;
                do { before = old; old = READ_ONCE(*x); if (old == 0) break; } while (old != before);
                WRITE_ONCE(*y, 1);
            }
        }
        P1(int *x, int *y) { int r = READ_ONCE(*y); smp_mb(); WRITE_ONCE(*x, 2); }
        exists (0:old=2 /\\ 1:r=1)";
    let record = small_kernel().record(&load(text).unwrap(), Mode::States);
    assert_eq!(summary(&record.unwrap()), "Sometimes 4");
}

/// The attempts race only if the flag was not seen, and every such execution ends with `out=0`.
#[test]
fn a_race_in_a_failed_round_is_judged_by_the_filter_of_the_whole_execution() {
    let text = "C filtered {}
        P0(int *out, atomic_int *x, atomic_int *flag) {
            int seen = atomic_load(flag);
            int old = atomic_load(x);
            while (!atomic_compare_exchange_weak(x, &old, old + 1)) ;
            *out = seen;
        }
        P1(atomic_int *x, atomic_int *flag) { *x = 1; atomic_store(flag, 1); atomic_store(x, 5); }
        filter (out=1) exists (0:old=0)";
    let flags = |text: &str| {
        OWN.record(&load(text).unwrap(), Mode::States)
            .unwrap()
            .flags
    };
    assert!(flags(text).is_empty());
    assert!(!flags(&text.replace("out=1", "out=0")).is_empty());
}
