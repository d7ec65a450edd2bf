//! What is refused, and what goes wrong in a run, is placed in the user's file.

use super::{store_buffering, test_of};
use crate::running::observations;
use crate::tools::{command, folder_of, write};

/// A test that gets an error.
struct Case {
    /// Its code, in which the line to be blamed ends with `//`.
    code: &'static str,
    message: &'static str,
}

/// Runs the cases in one batch, with a good test after them.
fn assert_each_is_reported(cases: &[Case]) {
    let folder = folder_of(&[("z.litmus", &store_buffering())]);
    for (number, case) in cases.iter().enumerate() {
        let text = test_of("Bad", case.code);
        write(&folder, &format!("{number}.litmus"), &text);
    }
    let output = command(&folder, "litmus -a 1 -s 10 -watchdog 0.2 .");
    output.assert_status(2);
    assert_eq!(observations(&output.stdout), ["SB+rel+acq Never 0 100"]);

    let errors: Vec<&str> = output.stderr.split("error: ").skip(1).collect();
    assert_eq!(errors.len(), cases.len(), "{output}");
    for (number, (case, error)) in cases.iter().zip(errors).enumerate() {
        assert!(error.contains(case.message), "{error}");
        if let Some(index) = case.code.lines().position(|line| line.ends_with("//")) {
            let place = format!("{number}.litmus:{}:", index + 3);
            assert!(error.contains(&place), "no {place} in {error}");
        }
    }
}

#[test]
fn faults_and_hangs_have_their_thread_and_line() {
    assert_each_is_reported(&[
        Case {
            code: "P0(int *x) { }\nP1(int *x) {\n*x = 1;\nassert(*x == 7); //\n}",
            message: "P1 fails an assertion",
        },
        Case {
            code: "P0(int *x) {\nif (!*x)\nabort(); //\n}",
            message: "P0 aborts",
        },
        Case {
            code: "int get(int *p) {\nreturn *p; //\n}\nP0() { }\nP1(int *x, int **p) { *x = get(*p); }",
            message: "P1 follows a wild pointer: address 0x0",
        },
        Case {
            code: "P0(int *x, int *n) {\nx[*n + 1] = 1; //\n}",
            message: "P0 follows a wild pointer",
        },
        Case {
            code: "void wait(int *x) {\nwhile (!atomic_load(x)) ; //\n}\nP0() { }\nP1(int *x) { wait(x); }",
            message: "P1 hangs",
        },
        Case {
            code: "void (*hook)(void);\nP0(int *x) {\nhook(); //\n}",
            message: "P0 calls through a pointer that leads to no function",
        },
        Case {
            code: "P0(int *x) {\nwhile (++*x < 4)\n*(int *) malloc(4) = 1; //\n}",
            message: "P0 allocates an object that has no location",
        },
    ]);
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    assert_each_is_reported(&[
        Case {
            code: "P0(int *x) {\nWRITE_ONCE(*x, 1); //\n}",
            message: "running a test that calls `WRITE_ONCE`",
        },
        Case {
            code: "P0(int *x) {\n__lock(x); //\n}",
            message: "running a test that calls `__lock`",
        },
        Case {
            code: "P0(int *x) {\n__VERIFIER_assume(*x); //\n}",
            message: "not supported: `__VERIFIER_assume`",
        },
        Case {
            code: "void *f(void *p) { return p; }\nP0(int *x) { pthread_t t; pthread_create(&t, 0, f, 0); }",
            message: "not supported: `pthread_create`",
        },
        Case {
            code: "P0(int **x) { int local; *x = &local; }",
            message: "a final state with the address of `local`",
        },
        Case {
            code: "P0(int **x, int *c) { if (*c) *x = malloc(4); else *x = malloc(4); }",
            message: "a final state with the address of",
        },
        Case {
            code: "int v __attribute__((section(\".text\\n.err\"))); //\nP0(int *x) { }",
            message: "an attribute that has a string",
        },
        Case {
            code: "P0(int *x) {\nasm(\"\" : ; # include <a> ); //\n}",
            message: "a stray `#`",
        },
    ]);
}

#[test]
fn a_program_is_sent_to_the_checker() {
    let folder = folder_of(&[("main.c", "int main(void) { }")]);
    let output = command(&folder, "litmus main.c");
    output.assert_status(2);
    output.assert_stderr_has("`litmuskit check` takes C programs");
}
