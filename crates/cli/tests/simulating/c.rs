//! C tests: the language, and the C11 model.

use super::{OWN, record, refusal, summary};
use litmuskit::models::Models;

#[test]
fn expressions_and_statements_have_the_values_that_c_gives_them() {
    for (body, wanted) in [
        ("r = 2 + 3 * 4 - 10 / 3 % 2;", 13),
        ("r = (1 << 4 | 3) ^ ~0 & 0xf0 >> 2;", 47),
        ("r = -7 / 2 * 10 + -7 % 2 + 010;", -23),
        (
            "unsigned u = 0; r = (u - 1 > 5) + (-1 < 0u) * 2 + (-1 < 0) * 4;",
            5,
        ),
        (
            "unsigned char c = 200; c += 100; signed char s = 200; r = c + s;",
            -12,
        ),
        (
            "int minus = -1;
             r = (minus == 0xffffffff) + (0xffffffffffffffff > 0) + (minus == 4294967295);",
            2,
        ),
        (
            "{ char v = 1; } int v = 1000; _Atomic(int) *p = a; r = v + atomic_load(p);",
            1004,
        ),
        ("long wide = 1; wide <<= 40; r = wide >> 38;", 4),
        ("int i = 5; r = i++; r = r * 10 + --i;", 55),
        (
            "r = 0 && (*x = 9); r += 1 || (*x = 9); r += *x ? 10 : 20;",
            21,
        ),
        (
            "for (int i = 0; i < 10; i++) { if (i == 2) continue; if (i == 5) break; r += i; }",
            8,
        ),
        (
            "do r++; while (0); { int r = 7; r++; } if (r) return; r = 9;",
            1,
        ),
        ("again: r += 2; if (r < 7) goto again;", 8),
        (
            "int *p = &t[1]; p[1] = 30; r = *t + *p + *(t + 2) + (p - t);",
            34,
        ),
        (
            "int seen = 1; atomic_compare_exchange_strong(a, &seen, 5); r = seen;",
            4,
        ),
        (
            "int seen = 4; while (!atomic_compare_exchange_weak(a, &seen, 5)) ;
             r = atomic_fetch_sub(a, 1); r += atomic_load(a);",
            9,
        ),
    ] {
        let text = format!(
            "C t
             {{ int t[3]={{1,2,3}}; a=4; }}
             P0(int *x, int *t, atomic_int *a) {{ int r = 0; {body} }}
             forall (0:r={wanted})"
        );
        let record = record(&OWN, &text);
        assert_eq!(summary(&record), "Always 1", "{body}\n{record}");
    }
}

/// Message passing, with these memory orders on the flag.
fn passing(store: &str, load: &str) -> String {
    format!(
        "C MP
         {{}}
         P0(int *data, atomic_int *flag) {{
             *data = 1; atomic_store_explicit(flag, 1, memory_order_{store});
         }}
         P1(int *data, atomic_int *flag) {{
             while (!atomic_load_explicit(flag, memory_order_{load})) ; int r = *data;
         }}
         exists (1:r=0)"
    )
}

#[test]
fn a_wait_loop_is_answered_completely_and_a_race_is_undefined() {
    let safe = record(&OWN, &passing("release", "acquire"));
    let racy = record(&OWN, &passing("release", "relaxed"));
    assert_eq!(summary(&safe), "Never 1");
    assert_eq!(safe.verdict(), "No");
    // Standard C shows the race through a read of the old value, and gives the new one no meaning.
    assert_eq!(summary(&racy), "Always 1");
    assert_eq!(racy.verdict(), "Undef");
    let under_rc11 = record(
        &Models::named("rc11").unwrap(),
        &passing("release", "relaxed"),
    );
    assert_eq!(summary(&under_rc11), "Sometimes 2");
    assert_eq!(under_rc11.verdict(), "Undef");
}

#[test]
fn a_race_in_a_failed_round_counts() {
    let text = passing("release", "acquire").replace(
        "memory_order_acquire)) ;",
        "memory_order_acquire)) { int peek = *data; }",
    );
    assert_eq!(record(&OWN, &text).verdict(), "Undef");
    let endless = "C t {} P0(atomic_int *f, int *x) { while (atomic_exchange(f, 1)) *x; }
                   P1(atomic_int *f, int *x) { atomic_store(f, 1); *x = 1; }";
    assert_eq!(record(&OWN, endless).verdict(), "Undef");
}

#[test]
fn the_operands_of_a_sum_are_not_ordered() {
    let text = passing("release", "acquire").replace(
        "while (!atomic_load_explicit(flag, memory_order_acquire)) ; int r = *data;",
        "int r = atomic_load(flag) + 2 * *data;",
    );
    assert!(record(&OWN, &text).to_string().contains("\n1:r=1;\n"));
}

#[test]
fn what_is_not_supported_or_not_c_is_refused() {
    for (body, wanted) in [
        (
            "int r = missing;",
            "test:3: unknown variable or parameter `missing`",
        ),
        ("asm(\"mfence\");", "not supported: inline assembly"),
        ("int r = x->next;", "`next`"),
        (
            "atomic_load_explicit(x, memory_order_release);",
            "does not allow this memory order",
        ),
        ("atomic_store(x);", "takes 2 arguments, but is given 1"),
        ("break;", "not inside a loop"),
        ("x[1] = 1;", "outside every location"),
        ("if (1 / *x) *x = 1;", "divides by zero"),
    ] {
        let problem = refusal(&OWN, &format!("C t\n{{}}\nP0(int *x) {{ {body} }}"));
        assert!(problem.contains(wanted), "{body}: {problem}");
    }
}
