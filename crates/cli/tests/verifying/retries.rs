//! Lock-free programs with retry loops, against the same programs with their attempts written out.
//! Those have no loop, so no round of theirs is dropped, put off or left to an observer. The orders
//! are random, and some faults can happen only in a round that fails.

use super::{MODELS, fault_of, program, verdict_of};
use crate::random::{pick, programs_to_try};
use crate::tools::{command, folder_of};
use litmuskit::report::why::FailureKind;
use litmuskit::toolkit::verification::Verdict;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

/// A thread's operations see at most two changes by the other.
const ATTEMPTS: usize = 3;

/// An order that is most often strong enough, so that a program has few faults at once.
fn order(rng: &mut Pcg32, strong: &str) -> String {
    let chosen = if rng.random_bool(0.85) {
        strong
    } else {
        "relaxed"
    };
    format!("memory_order_{chosen}")
}

/// A function whose body is some statements, a round that is repeated until it says `goto done`, and
/// more statements.
struct Operation {
    signature: &'static str,
    before: String,
    round: String,
    after: String,
}

impl Operation {
    fn text(&self, is_written_out: bool) -> String {
        let Self {
            signature,
            before,
            round,
            after,
        } = self;
        let rounds = if is_written_out {
            format!("{} __VERIFIER_assume(0);", round.repeat(ATTEMPTS))
        } else {
            format!("for (;;) {{ {round} }}")
        };
        format!("static void {signature} {{ {before}\n{rounds}\ndone: ; {after} }}\n")
    }
}

/// A stack, and two threads that use it.
struct Sample {
    has_atomic_links: bool,
    operations: Vec<Operation>,
    threads: [String; 2],
}

fn attempt(rng: &mut Pcg32, expected: &str, desired: &str, success: &str) -> String {
    let strength = pick(rng, &["strong", "strong", "weak"]);
    let success = order(rng, success);
    let failure = order(rng, "acquire");
    format!(
        "if (atomic_compare_exchange_{strength}_explicit(&top, {expected}, {desired}, {success}, {failure})) goto done;"
    )
}

fn push(rng: &mut Pcg32, has_atomic_links: bool) -> Operation {
    let load = format!(
        "seen = atomic_load_explicit(&top, {});",
        order(rng, "acquire")
    );
    let link = if has_atomic_links {
        "atomic_store_explicit(&node->next, seen, memory_order_relaxed);"
    } else {
        "node->next = seen;"
    };
    let mut before = String::from("struct node *seen; node->value = 1;");
    let mut round = String::new();
    let mut expected = "&seen";
    match rng.random_range(0..3) {
        0 => round = format!("{load} {link}"),
        1 if !has_atomic_links => {
            before += &format!("{load} {link}");
            expected = "&node->next";
        }
        _ => {
            before += &load;
            round += link;
        }
    }
    let mut success = "acq_rel";
    if rng.random_bool(0.25) {
        round += "atomic_thread_fence(memory_order_release);";
        success = "acquire";
    }
    round += &attempt(rng, expected, "node", success);
    Operation {
        signature: "push(struct node *node)",
        before,
        round,
        after: String::new(),
    }
}

fn pop(rng: &mut Pcg32, has_atomic_links: bool) -> Operation {
    let load = format!(
        "seen = atomic_load_explicit(&top, {});",
        order(rng, "acquire")
    );
    let mut before = String::from("struct node *seen, *next;");
    let mut round = String::new();
    if rng.random_bool(0.5) {
        before += &load;
    } else {
        round += &load;
    }
    round += "if (!seen) return;";
    round += if has_atomic_links {
        "next = atomic_load_explicit(&seen->next, memory_order_relaxed);"
    } else {
        "next = seen->next;"
    };
    round += &attempt(rng, "&seen", "next", "acq_rel");
    let after = pick(
        rng,
        &[
            "",
            "assert(seen->value == 1);",
            "seen->value = 2;",
            "free(seen);",
        ],
    );
    Operation {
        signature: "pop(void)",
        before,
        round,
        after: after.into(),
    }
}

/// Waits for the node that is marked. Any other is looked at only in a round that fails.
fn await_mark(rng: &mut Pcg32) -> Operation {
    let load = order(rng, "acquire");
    let fence = pick(rng, &["", "", "atomic_thread_fence(memory_order_acquire);"]);
    Operation {
        signature: "await_mark(void)",
        before: "struct node *seen;".into(),
        round: format!(
            "seen = atomic_load_explicit(&top, {load}); {fence} if (seen && seen->value == 7) goto done;"
        ),
        after: String::new(),
    }
}

/// Shows one node and then the marked one.
fn show_mark(rng: &mut Pcg32) -> String {
    let order = pick(rng, &["release", "release", "relaxed"]);
    let late_write = pick(rng, &["", "", "one->value = 3;"]);
    format!(
        "struct node *one = malloc(sizeof *one); one->value = 1;
        atomic_store_explicit(&top, one, memory_order_{order}); {late_write}
        struct node *two = malloc(sizeof *two); two->value = 7; atomic_store(&top, two);"
    )
}

/// Fails if it sees a link that is stored by a round of `push` that fails.
const SPY: &str = "struct node *early = atomic_load_explicit(&own.next, memory_order_relaxed);
    struct node *late = atomic_load_explicit(&own.next, memory_order_relaxed);
    assert(early == &own || early == late);";
const PUSH_NEW: &str = "push(malloc(sizeof(struct node)));";

impl Sample {
    fn random(rng: &mut Pcg32) -> Self {
        let has_atomic_links = rng.random_bool(0.5);
        let threads = match rng.random_range(0..5) {
            0 => ["await_mark();".into(), show_mark(rng)],
            1 if has_atomic_links => [
                "push(&own);".into(),
                format!("{PUSH_NEW} {}", pick(rng, &[SPY, ""])),
            ],
            _ => [(); 2].map(|()| {
                let first = pick(rng, &[PUSH_NEW, PUSH_NEW, "pop();"]);
                let second = pick(rng, &[PUSH_NEW, "pop();", "pop();", ""]);
                format!("{first} {second}")
            }),
        };
        let operations = vec![
            push(rng, has_atomic_links),
            pop(rng, has_atomic_links),
            await_mark(rng),
        ];
        Self {
            has_atomic_links,
            operations,
            threads,
        }
    }

    fn text(&self, is_written_out: bool) -> String {
        let qualifier = if self.has_atomic_links { "_Atomic" } else { "" };
        let mut globals = format!(
            "void __VERIFIER_assume(int);
            struct node {{ int value; struct node *{qualifier} next; }} own = {{ 0, &own }};
            struct node *_Atomic top;\n"
        );
        for operation in &self.operations {
            globals += &operation.text(is_written_out);
        }
        program(&globals, &self.threads[0], &self.threads[1])
    }
}

#[test]
fn retry_loops_get_the_verdict_of_their_attempts_written_out() {
    let count = programs_to_try(80);
    let mut passes = 0;
    for seed in 0..count {
        let sample = Sample::random(&mut Pcg32::seed_from_u64(seed));
        let models = &MODELS[seed as usize % MODELS.len()];
        let expected = fault_of("written.c", &sample.text(true), models);
        let text = sample.text(false);
        let found = fault_of("retry.c", &text, models);
        assert_eq!(
            found.is_some(),
            expected.is_some(),
            "seed {seed}: {found:?} and {expected:?} in\n{text}"
        );
        passes += u64::from(found.is_none());
    }
    assert!(
        4 * passes > count && 5 * passes < 4 * count,
        "{passes} of {count} pass"
    );
}

/// If the flag were stored only with the compare-exchange that succeeds, neither thread would go on.
/// There is no such hang, though the rounds that write have no bound.
#[test]
fn a_store_of_a_failed_round_can_be_what_ends_the_loop() {
    let globals = "atomic_int is_wanted, lock = 1;";
    let waiter = "int free;
        do { free = 0; atomic_store_explicit(&is_wanted, 1, memory_order_relaxed); }
        while (!atomic_compare_exchange_strong(&lock, &free, 1));";
    let holder = "while (!atomic_load(&is_wanted)); atomic_store(&lock, 0);";
    let verdict = verdict_of("wanted.c", &program(globals, waiter, holder), &MODELS[0]);
    assert!(matches!(verdict, Verdict::Incomplete(_)), "{verdict:?}");
}

/// Under `cpp20` the loop cannot read the store, so no execution gets to its end or to a hang.
#[test]
fn a_spin_on_a_plain_flag_races() {
    let text = program("int flag;", "while (!flag);", "flag = 1;");
    for models in MODELS.iter() {
        assert_eq!(fault_of("spin.c", &text, models), Some(FailureKind::Race));
    }
}

/// Each thread stores what it has read from the other. That is a cycle of dependencies, unless a round
/// has loaded the same value from elsewhere, and that load does not depend on the first.
#[test]
fn a_failed_round_frees_a_store_unless_a_chain_of_dependencies_is_left() {
    let fault_with = |reload: &str| {
        let first = format!(
            "int first = atomic_load_explicit(&x, memory_order_relaxed), value = first;
            while (!atomic_load_explicit(&done, memory_order_relaxed)) {{ {reload} }}
            atomic_store_explicit(&y, value, memory_order_relaxed);
            assert(first != 1);"
        );
        let second = "one = 1; atomic_store_explicit(&done, 1, memory_order_relaxed);
            if (atomic_load_explicit(&y, memory_order_relaxed) == 1)
                atomic_store_explicit(&x, 1, memory_order_relaxed);";
        let text = program("atomic_int x, y, done, one = 1;", &first, second);
        fault_of("freed.c", &text, &MODELS[1])
    };
    let reload = "value = atomic_load_explicit(&one, memory_order_relaxed);";
    assert_eq!(fault_with(reload), Some(FailureKind::Assertion));
    assert_eq!(fault_with(&format!("if (value) {{ {reload} }}")), None);
}

/// The allocation happens before the store of the round that succeeds, but not before the others.
#[test]
fn a_failed_round_can_store_to_an_object_too_early() {
    let globals = "atomic_int gate; int *_Atomic shown;";
    let user = "int *cell = atomic_load_explicit(&shown, memory_order_relaxed); int seen;
        if (cell) do { seen = atomic_load(&gate); *cell = 1; seen = seen == 1 ? 1 : 2; }
        while (!atomic_compare_exchange_strong(&gate, &seen, 3));";
    let maker = "atomic_store_explicit(&shown, malloc(sizeof(int)), memory_order_relaxed); atomic_store(&gate, 1);";
    let fault = fault_of("early.c", &program(globals, user, maker), &MODELS[0]);
    assert_eq!(fault, Some(FailureKind::AccessBeforeAllocation));
}

/// Coherence does not keep the reader from the link of a round that has failed, though it has seen
/// the compare-exchange that succeeded.
#[test]
fn a_model_without_happens_before_can_show_a_store_of_a_failed_round() {
    let model = "\"Coherence\"
        include \"cos.cat\"
        acyclic po-loc | (rf | co | fr) \\ id as coherence
        acyclic po | rf as no-thin-air";
    let globals = "atomic_int top, link;";
    let pusher = "int seen;
        do { seen = top; atomic_store_explicit(&link, seen + 10, memory_order_relaxed); }
        while (!atomic_compare_exchange_strong(&top, &seen, seen + 100));";
    let reader = "int zero = 0; atomic_compare_exchange_strong(&top, &zero, 1);
        if (top == 101) assert(link != 10);";
    let text = program(globals, pusher, reader);
    let folder = folder_of(&[("coherence.cat", model), ("stale.c", &text)]);
    let output = command(&folder, "litmuskit check -model coherence.cat stale.c");
    output.assert_stdout_has("a false assertion");
}
