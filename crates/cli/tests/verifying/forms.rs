//! A random program gets the verdict that the listing of states gives the same threads as a test.

use super::{MODELS, fault_of, program};
use litmuskit::format::Source;
use litmuskit::format::log::Record;
use litmuskit::report::why::FailureKind;
use litmuskit::sim::Mode;
use litmuskit::toolkit::Loaded;
use rand::prelude::*;
use rand_pcg::Pcg64;
use std::collections::BTreeSet;

const PROGRAMS: u64 = 300;

/// A statement on the atomics `x` and `y` or the plain `d`, which may use the registers `a` and `b`.
fn statement(random: &mut Pcg64) -> String {
    let place = ["x", "y"].choose(random).unwrap();
    let register = ["a", "b"].choose(random).unwrap();
    let load = ["relaxed", "acquire", "seq_cst"].choose(random).unwrap();
    let store = ["relaxed", "release", "seq_cst"].choose(random).unwrap();
    match random.random_range(0..12) {
        0..3 => format!("{register} = atomic_load_explicit({place}, memory_order_{load});"),
        3..7 => format!("atomic_store_explicit({place}, 1, memory_order_{store});"),
        7 => format!("{register} = atomic_exchange_explicit({place}, 1, memory_order_{load});"),
        8 => format!("while (!atomic_load_explicit({place}, memory_order_{load})) {{}}"),
        9 => format!("if ({register}) *d = 1;"),
        10 => format!("{register} = *d;"),
        _ => format!("atomic_thread_fence(memory_order_{store});"),
    }
}

fn body(random: &mut Pcg64) -> String {
    let statements: String = (0..random.random_range(2..5))
        .map(|_| statement(random))
        .collect();
    format!("int a = 0; int b = 0; {statements}")
}

/// The faults that a record shows.
fn faults_in(record: &Record) -> Vec<FailureKind> {
    let mut faults = Vec::new();
    if record.flags.iter().any(|flag| flag == Record::UNDEFINED) {
        faults.push(FailureKind::Race);
    }
    if !record.hangs.is_empty() {
        faults.push(FailureKind::Hang);
    }
    if record.rows.iter().any(|row| row.satisfies) {
        faults.push(FailureKind::Assertion);
    }
    faults
}

#[test]
fn a_program_fails_exactly_when_the_states_of_its_threads_show_a_fault() {
    let mut seen = BTreeSet::new();
    for seed in 0..PROGRAMS {
        let mut random = Pcg64::seed_from_u64(seed);
        let first = body(&mut random);
        let second = body(&mut random);
        let first_value = random.random_range(0..2);
        let second_value = random.random_range(0..2);
        let parameters = "atomic_int *x, atomic_int *y, int *d";
        let test = format!(
            "C T\n{{}}\nP0({parameters}) {{ {first} }}\nP1({parameters}) {{ {second} }}\nexists (0:a={first_value} /\\ 1:b={second_value})"
        );
        // The program keeps its memory on the heap, so that the lives of objects are checked too.
        let fields = "atomic_int *x = &heap->x; atomic_int *y = &heap->y; int *d = &heap->d;";
        let ending = format!(
            "pthread_join(two, 0); free(heap); assert(!(one_a == {first_value} && two_b == {second_value}));"
        );
        let text = program(
            "struct { atomic_int x, y; int d; } *heap; int one_a, two_b;",
            &format!("{fields} {first} one_a = a;"),
            &format!("{fields} {second} two_b = b;"),
        );
        let text = text.replace(
            "pthread_t one, two;",
            "pthread_t one, two; heap = calloc(1, sizeof *heap);",
        );
        let text = text.replace("pthread_join(two, 0);", &ending);

        let models = &MODELS[0];
        let loaded = Loaded::parse(Source::new("t.litmus", &test)).unwrap();
        let faults = faults_in(&models.record(&loaded, Mode::States).unwrap());
        let found = fault_of("t.c", &text, models);
        let agrees = found.map_or(faults.is_empty(), |kind| faults.contains(&kind));
        assert!(agrees, "{found:?}, but the states show {faults:?}:\n{text}");
        seen.insert(format!("{found:?}"));
    }
    assert_eq!(seen.len(), 4, "each verdict is tried: {seen:?}");
}
