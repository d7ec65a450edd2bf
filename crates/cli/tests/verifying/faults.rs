//! Each kind of fault is found, and the program passes once it is mended.

use super::{HEADERS, MODELS, fault_of, program};
use crate::random::every_way;
use crate::tools::shipped_file;
use litmuskit::arch::c::Setting;
use litmuskit::format::Source;
use litmuskit::report::why::FailureKind;
use litmuskit::sim::{Checked, Options};
use litmuskit::toolkit::subject::Subject;

/// Checks a program in which `HOLE` is once `broken`, and once `mended`.
#[track_caller]
fn check_twins(text: &str, broken: &str, mended: &str, kind: FailureKind) {
    for models in &*MODELS {
        let fault = |filling| fault_of("t.c", &text.replace("HOLE", filling), models);
        assert_eq!(fault(broken), Some(kind), "{broken} in\n{text}");
        assert_eq!(fault(mended), None, "{mended} in\n{text}");
    }
}

const RELAXED: &str = "memory_order_relaxed";
const ACQUIRE: &str = "memory_order_acquire";

#[test]
fn an_assertion_fails_in_a_weak_execution() {
    let text = program(
        "atomic_int data, flag;",
        "atomic_store_explicit(&data, 1, memory_order_relaxed); flag = 1;",
        "if (atomic_load_explicit(&flag, HOLE)) assert(atomic_load_explicit(&data, memory_order_relaxed));",
    );
    check_twins(&text, RELAXED, ACQUIRE, FailureKind::Assertion);
}

#[test]
fn a_mutex_ends_a_race() {
    let body = "pthread_mutex_lock(HOLE); count++; pthread_mutex_unlock(HOLE);";
    let text = program(
        "int count; pthread_mutex_t a, b;",
        &body.replace("HOLE", "&a"),
        body,
    );
    check_twins(&text, "&b", "&a", FailureKind::Race);
}

#[test]
fn locks_that_are_taken_in_two_orders_hang() {
    let globals = "pthread_mutex_t a, b;
        void both(pthread_mutex_t *outer, pthread_mutex_t *inner) {
            pthread_mutex_lock(outer); pthread_mutex_lock(inner);
            pthread_mutex_unlock(inner); pthread_mutex_unlock(outer);
        }";
    let text = program(globals, "both(&a, &b);", "both(HOLE);");
    check_twins(&text, "&b, &a", "&a, &b", FailureKind::Hang);
}

#[test]
fn a_wait_for_a_thread_that_an_assumption_discards_is_no_hang() {
    let text = program(
        "atomic_int flag, other; void __VERIFIER_assume(int);",
        "HOLE flag = 1;",
        "while (!flag) {}",
    );
    check_twins(
        &text,
        "if (other)",
        "__VERIFIER_assume(other);",
        FailureKind::Hang,
    );
}

#[test]
fn a_pointer_may_be_null_or_past_its_array_or_no_allocation() {
    let null = program(
        "int x; int *_Atomic shared;",
        "shared = &x;",
        "int *p = shared; HOLE *p = 1;",
    );
    check_twins(&null, "", "if (p)", FailureKind::BadPointer);
    let past = program("int t[2]; atomic_int i;", "i = HOLE;", "t[i] = 1;");
    check_twins(&past, "2", "1", FailureKind::BadPointer);
    let freed = program(
        "int x; int *_Atomic shared;",
        "shared = HOLE;",
        "free(shared);",
    );
    check_twins(&freed, "&x", "malloc(4)", FailureKind::BadPointer);
}

#[test]
fn a_use_must_happen_before_its_object_is_freed() {
    let text = program(
        "atomic_int *_Atomic shared; atomic_int done;",
        "atomic_int *p = calloc(1, sizeof *p); shared = p; while (!atomic_load_explicit(&done, HOLE)) {} free(p);",
        "atomic_int *p; while (!(p = shared)) {} *p = 1; done = 1;",
    );
    check_twins(&text, RELAXED, ACQUIRE, FailureKind::UseAfterFree);
}

#[test]
fn a_use_in_a_failed_round_of_a_wait_counts() {
    let text = program(
        "atomic_int *_Atomic shared; atomic_int done;",
        "atomic_int *p = calloc(1, sizeof *p); shared = p; shared = 0; HOLE done = 1;",
        "while (!done) { atomic_int *p = shared; if (p) atomic_load(p); }",
    );
    check_twins(&text, "free(p);", "", FailureKind::UseAfterFree);
}

#[test]
fn a_local_must_outlive_its_uses() {
    let text = program(
        "atomic_int *_Atomic shared;",
        "atomic_int local = 0; shared = &local; HOLE",
        "atomic_int *p; while (!(p = shared)) {} *p = 1;",
    );
    check_twins(&text, "", "while (!local) {}", FailureKind::UseAfterEnd);
}

#[test]
fn an_allocation_must_happen_before_its_uses() {
    let text = program(
        "atomic_int *_Atomic shared;",
        "shared = malloc(sizeof(atomic_int));",
        "atomic_int *p = atomic_load_explicit(&shared, HOLE); if (p) atomic_store_explicit(p, 1, memory_order_relaxed);",
    );
    check_twins(&text, RELAXED, ACQUIRE, FailureKind::AccessBeforeAllocation);
}

#[test]
fn an_object_is_freed_only_once() {
    let text = program(
        "int *_Atomic shared;",
        "shared = malloc(4); free(HOLE);",
        "free(HOLE);",
    );
    check_twins(
        &text,
        "shared",
        "atomic_exchange(&shared, 0)",
        FailureKind::DoubleFree,
    );
}

#[test]
fn memory_without_a_value_may_be_copied_but_not_used() {
    let text = program(
        "struct pair { int set, unset; } copy; int used;",
        "struct pair *p = malloc(sizeof *p); p->set = 1; copy = *p; used = copy.HOLE + 1;",
        "",
    );
    check_twins(&text, "unset", "set", FailureKind::UninitialisedRead);
    let local = program(
        "atomic_int flag; int used;",
        "int r HOLE; if (flag) r = 1; used = r;",
        "flag = 1;",
    );
    check_twins(&local, "", "= 0", FailureKind::UninitialisedRead);
}

#[test]
fn a_copy_lacks_only_the_bytes_that_its_source_lacks() {
    let globals =
        "struct value { int tag; union { int halves[2]; void *pointer; } as; }; int used;";
    let body = "struct value *p = malloc(sizeof *p); p->tag = 0; p->as.halves[0] = 1;
        struct value copy = *p; used = copy.as.halves[HOLE] + 1;";
    let kind = FailureKind::UninitialisedRead;
    check_twins(&program(globals, body, ""), "1", "0", kind);
    check_twins(
        &format!("{globals} int main(void) {{ {body} }}"),
        "1",
        "0",
        kind,
    );
    let test = format!("C T\n{{}}\n{globals}\nP0() {{ {body} }}\n");
    assert_eq!(
        fault_of("t.litmus", &test.replace("HOLE", "1"), &MODELS[0]),
        Some(kind)
    );
    assert_eq!(
        fault_of("t.litmus", &test.replace("HOLE", "0"), &MODELS[0]),
        None
    );
}

#[test]
fn a_division_by_zero_and_an_abort_are_faults() {
    let division = program(
        "atomic_int divisor = 1; int used;",
        "divisor = HOLE;",
        "used = 6 / divisor;",
    );
    check_twins(&division, "0", "2", FailureKind::DivisionByZero);
    let abort = program(
        "atomic_int flag;",
        "flag = HOLE;",
        "if (flag == 1) abort();",
    );
    check_twins(&abort, "1", "2", FailureKind::Abort);
}

#[test]
fn a_loop_gets_as_many_objects_as_it_needs() {
    let text = program(
        "struct node { struct node *next; } *head; atomic_int rounds = 5;",
        "for (int i = 0; i < rounds; i++) { struct node *n = malloc(sizeof *n); n->next = head; head = n; }
         int length = 0;
         for (struct node *n = head; n; n = n->next) length++;
         assert(length == HOLE);",
        "rounds = 5;",
    );
    check_twins(&text, "4", "5", FailureKind::Assertion);
}

#[test]
fn a_test_fails_if_its_outcome_can_happen() {
    let text = "C MP\n{}
P0(atomic_int *x, atomic_int *y) { atomic_store_explicit(x, 1, memory_order_relaxed); atomic_store(y, 1); }
P1(atomic_int *x, atomic_int *y) { int a = atomic_load_explicit(y, HOLE); int b = atomic_load_explicit(x, memory_order_relaxed); }
";
    for condition in [
        "exists (1:a=1 /\\ 1:b=0)",
        "~exists (1:a=1 /\\ 1:b=0)",
        "forall (1:a=0 \\/ 1:b=1)",
    ] {
        let fault = |order| {
            fault_of(
                "t.litmus",
                &(text.replace("HOLE", order) + condition),
                &MODELS[1],
            )
        };
        assert_eq!(fault(RELAXED), Some(FailureKind::Outcome), "{condition}");
        assert_eq!(fault(ACQUIRE), None, "{condition}");
    }
}

#[test]
fn each_shipped_program_passes_and_its_twin_fails() {
    for (name, kind) in [
        ("chase-lev", FailureKind::Race),
        ("mcs-lock", FailureKind::AccessBeforeAllocation),
        ("reference-count", FailureKind::UseAfterFree),
        ("ring-buffer", FailureKind::Race),
        ("seqlock", FailureKind::Assertion),
        ("treiber-stack", FailureKind::UseAfterFree),
    ] {
        let whole = shipped_file(&format!("programs/{name}.c"));
        let twin = shipped_file(&format!("programs/{name}-broken.c"));
        let twin = twin.replace(&format!("#include \"{name}.c\""), &whole);
        for models in &*MODELS {
            assert_eq!(fault_of("t.c", &whole, models), None, "{name}");
            assert_eq!(fault_of("t.c", &twin, models), Some(kind), "{name}");
        }
    }
}

/// What `main` writes after it has joined a thread is out of that thread's reach, and of no other's.
#[test]
fn a_thread_can_read_what_follows_the_join_of_another() {
    let text = |joined_first: &str, joined_last: &str| {
        format!(
            "{HEADERS} atomic_int flag, go;
            void *idle(void *arg) {{ if (atomic_load(&flag)) atomic_store(&go, 1); return 0; }}
            void *watch(void *arg) {{ assert(atomic_load(&flag) != 1); return 0; }}
            int main(void) {{
                pthread_t idler, watcher;
                pthread_create(&watcher, 0, watch, 0);
                pthread_create(&idler, 0, idle, 0);
                pthread_join({joined_first}, 0);
                atomic_store(&flag, 1);
                pthread_join({joined_last}, 0);
                atomic_store(&flag, 2);
            }}"
        )
    };
    for models in MODELS.iter() {
        for options in every_way(&Options::default()) {
            let passes = |text: String| {
                let subject =
                    Subject::parse(Source::new("joins.c", text), Setting::default()).unwrap();
                let program = models
                    .lower_subject(&subject, &Default::default())
                    .unwrap()
                    .program;
                let simulator = models.check_simulator(&subject, &program).unwrap();
                matches!(
                    simulator.check(&program, None, &options),
                    Ok(Checked::Passed)
                )
            };
            assert!(!passes(text("idler", "watcher")));
            assert!(passes(text("watcher", "idler")));
        }
    }
}
