//! What `litmuskit check` prints, writes and exits with.

use super::{HEADERS, program, run_on};
use crate::tools::{command, files_in, folder_of, read};

fn racy() -> String {
    program(
        "struct { int count; } shared, *p = &shared;",
        "p->count = 1;",
        "p->count = 2;",
    )
}

#[test]
fn a_witness_is_told_in_lines_and_names_and_is_drawn() {
    let folder = folder_of(&[("race.c", &racy())]);
    let output = command(&folder, "litmuskit check -o out race.c");
    output.assert_status(1);
    output.assert_stdout_has(
        "FAIL race.c under cpp20: a data race on shared.count, at race.c:6 and race.c:7\n",
    );
    output.assert_stdout_has("second#2  race.c:7   writes p->count [shared.count] = 2");
    assert_eq!(files_in(&folder, "out"), ["race.svg"]);
    assert!(read(&folder, "out/race.svg").contains("shared.count"));

    let output = command(&folder, "litmuskit check -json race.c");
    let json: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(json["verdict"], "FAIL");
    assert_eq!(json["kind"], "race");
    assert_eq!(json["places"][1]["line"], 7);
}

#[test]
fn a_search_that_is_cut_is_incomplete_and_a_fault_outranks_it() {
    let endless = program(
        "atomic_int flag, count;",
        "while (!flag) count++;",
        "flag = 1;",
    );
    let folder = folder_of(&[("endless.c", &endless), ("race.c", &racy())]);
    let output = command(&folder, "litmuskit check endless.c");
    output.assert_status(2);
    output.assert_stdout_has(
        "INCOMPLETE endless.c under cpp20: no fault so far, but the loop at endless.c:6",
    );
    command(&folder, "litmuskit check .").assert_status(1);
}

#[test]
fn macros_and_headers_come_from_the_options() {
    let main = format!("{HEADERS}#include <size.h>\nint main(void) {{ check(); }}\n");
    let header = "\nstatic void check(void) { assert(SIZE == 3); }\n";
    let folder = folder_of(&[("main.c", &main), ("include/size.h", header)]);
    command(&folder, "litmuskit check -I include -D SIZE=3 main.c").assert_status(0);
    let output = command(&folder, "litmuskit check -Iinclude -DSIZE main.c");
    output.assert_status(1);
    output.assert_stdout_has("size.h:2");
    let output = command(&folder, "litmuskit check main.c");
    output.assert_status(2);
    output.assert_stderr_has("cannot find the header `size.h`");
}

#[test]
fn what_is_not_supported_is_refused_at_its_line() {
    for (globals, body, feature) in [
        (
            "char bytes[8]; int get(void *p) { int v; memcpy(&v, p, 4); return v; }",
            "get(bytes + 1);",
            "not aligned for its type",
        ),
        ("", "double d = 1;", "floating point"),
        ("", "asm(\"mfence\");", "inline assembly"),
        (
            "atomic_int x; void again(void) { if (x) again(); }",
            "again();",
            "recursion",
        ),
        (
            "union { atomic_long whole; int half; } u;",
            "u.whole = 1; u.half = 2;",
            "smaller parts",
        ),
    ] {
        let output = run_on("t.c", &program(globals, body, ""), "litmuskit check t.c");
        output.assert_status(2);
        output.assert_stderr_has(feature);
        output.assert_stderr_has("--> t.c:");
    }
}

#[test]
fn a_final_state_without_a_value_is_an_error() {
    let test = "C T\n{ int *p = &x; }\nP0(int **p, long *y) { *y = (long)*p * 3; }\nexists (y=1)\n";
    let output = run_on("t.litmus", test, "litmuskit check t.litmus");
    output.assert_status(2);
    output.assert_stderr_has("this has no value");
}

#[test]
fn a_kernel_test_without_its_model_is_told_what_to_add() {
    let test = "C T\n{}\nP0(int *x) { WRITE_ONCE(*x, 1); }\nexists (x=1)\n";
    let output = run_on("t.litmus", test, "memevents t.litmus");
    output.assert_status(2);
    output.assert_stderr_has("Unknown macro WRITE_ONCE");
    output.assert_stderr_has("add `-conf linux-kernel.cfg`");
}

#[test]
fn a_simulation_has_no_states_if_an_assertion_can_be_false() {
    let test = "C T\n{}\nP0(atomic_int *x) { atomic_store(x, 1); }\nP1(atomic_int *x) { assert(atomic_load(x)); }\n";
    let output = run_on("t.litmus", test, "memevents t.litmus");
    output.assert_status(2);
    output.assert_stderr_has("P1 makes an assertion that is false");
}

/// Each of the stores forks a thousand ways, and is only one operation.
#[test]
fn the_time_limit_holds_among_forks_over_a_large_array() {
    let claims = "table[next++] = 1; table[next++] = 1;";
    let text = program("int table[1000]; atomic_int next;", claims, claims);
    let output = run_on("table.c", &text, "litmuskit check -timeout 0.2 table.c");
    output.assert_stdout_has("the search was stopped by its time limit");
}
