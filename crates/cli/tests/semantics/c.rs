//! C's types and names: accesses through casts, variables that are not there, and types that tests
//! cannot have.

use super::{case, check, check_refused};
use crate::tools::{command, folder_of};
use litmuskit::format::log::Observation::Always;

/// A test of one thread, whose parameters are on line 3 and whose body starts on line 4.
fn program(init: &str, parameters: &str, body: &str, condition: &str) -> String {
    format!("C T\n{{ {init} }}\nP0({parameters}) {{\n{body}\n}}\nforall ({condition})\n")
}

#[test]
fn fences_do_not_hide_a_race_between_plain_accesses() {
    let text = "C SB\n{}
        P0(int *x, int *y) { *x = 1; atomic_thread_fence(memory_order_seq_cst); int r = *y; }
        P1(int *x, int *y) { *y = 1; atomic_thread_fence(memory_order_seq_cst); int r = *x; }
        exists (0:r=2)";
    let folder = folder_of(&[("SB.litmus", text)]);
    for model in ["cpp20", "rc11"] {
        let output = command(&folder, &format!("memevents -model {model} SB.litmus"));
        output.assert_stdout_has("\nUndef\n");
        let output = command(
            &folder,
            &format!("litmuskit check -model {model} SB.litmus"),
        );
        output.assert_status(1);
    }
}

#[test]
fn a_read_has_the_type_of_its_pointer() {
    check(&case("c-narrow-load"), Always);
    for (init, parameters, body, condition) in [
        (
            "int x=511;",
            "int *x",
            "int r = *(signed char *)x;",
            "0:r=-1",
        ),
        (
            "x=65537;",
            "int *x",
            "short *p = (short *)x; int r = *p;",
            "0:r=1",
        ),
        ("int x=257;", "unsigned char *x", "int r = *x;", "0:r=1"),
        ("int x=256;", "void *x", "int r = *(bool *)x;", "0:r=0"),
        (
            "long x=0x100000002;",
            "long *x",
            "long r = *(int *)x;",
            "0:r=2",
        ),
        (
            "int x=-1;",
            "int *x",
            "long r = *(unsigned *)x;",
            "0:r=4294967295",
        ),
        ("", "int *x", "*(unsigned *)x = -1; long r = *x;", "0:r=-1"),
        (
            "int x=257;",
            "atomic_int *x",
            "int r = atomic_load((atomic_uchar *)x);",
            "0:r=1",
        ),
        (
            "int t[2]={0,257};",
            "int *t",
            "int r = *(char *)&t[1];",
            "0:r=1",
        ),
        ("int x=257; int *p=&x;", "char **p", "int r = **p;", "0:r=1"),
        (
            "int x=-1;",
            "atomic_int *x",
            "unsigned e = -1; int r = atomic_compare_exchange_strong((atomic_uint *)x, &e, 2);",
            r"0:r=1 /\ x=2",
        ),
    ] {
        check(&program(init, parameters, body, condition), Always);
    }
}

#[test]
fn what_would_need_the_bytes_of_an_element_is_refused() {
    for (init, parameters, body, cause) in [
        (
            "int x=256;",
            "int *x",
            "*(char *)x = 1;",
            "test:4: not supported: a write of 8 bits on `x`, whose type has 32",
        ),
        (
            "x=256;",
            "void *x",
            "char *p = x; *p = 1;",
            "a write of 8 bits",
        ),
        (
            "long x=-1;",
            "int *x",
            "*x = 1;",
            "a write of 32 bits on `x`, whose type has 64",
        ),
        (
            "",
            "atomic_int *x",
            "atomic_fetch_add((atomic_short *)x, 1);",
            "a write of 16 bits",
        ),
        ("", "int *x", "long r = *(long *)x;", "a read of 64 bits"),
        ("", "int *x", "*(long *)x = 1;", "a write of 64 bits"),
        (
            "int t[2]={256,2};",
            "int *t",
            "int r = ((char *)t)[1];",
            "arithmetic in steps of 8 bits on `t`",
        ),
        (
            "int t[8];",
            "int *t",
            "char *p = (char *)t; p += 4; *(int *)p = 1;",
            "arithmetic in steps of 8 bits",
        ),
    ] {
        check_refused(&program(init, parameters, body, "true"), cause);
    }
}

#[test]
fn a_condition_or_a_filter_cannot_name_a_variable_that_is_not_there() {
    let typo = |condition| program("", "int *x", "int r0 = *x;", condition);
    check_refused(&typo("0:r1=1"), "test:6: P0 has no variable `r1`");
    check_refused(&typo("0:r0=0:r1"), "P0 has no variable `r1`");
    let text = typo("true").replace("forall", "filter (0:r1=0) forall");
    check_refused(&text, "P0 has no variable `r1`");
    check_refused(
        "PPC T { %a=x; }
         P0           ;
         lwz r1,0(%a) ;
         exists (0:%b=0)",
        "P0 has no variable `%b`",
    );
    for condition in ["z=0", "0:r0=z", "z[0]=0"] {
        let text = typo(condition);
        check_refused(
            &text,
            "neither the code nor the initial state has a location `z",
        );
    }
    let text = program("0:r1=3;", "int *x", "int r0 = *x;", "0:r1=3");
    check(&text, Always);
}

#[test]
fn other_places_that_are_not_there_are_shown_as_0_with_a_warning() {
    let text = program("", "int *x", "int r0 = *x;", "x=0")
        .replace("forall", "locations [0:r1; 0:r0; z;]\nforall");
    let folder = folder_of(&[("T.litmus", &text)]);
    let output = command(&folder, "memevents T.litmus");
    output.assert_status(0);
    output.assert_stdout_has("\n0:r0=0; 0:r1=0; x=0; z=0;\n");
    assert_eq!(output.stderr.matches("warning:").count(), 2, "{output}");
    output.assert_stderr_has("no variable `r1`, so");
    output.assert_stderr_has("location `z`, so");
}

#[test]
fn a_condition_on_an_unused_location_of_an_assembly_test_gets_a_warning() {
    let text = "X86 T {}
        P0         ;
        MOV [y],$1 ;
        exists (x=0)";
    let folder = folder_of(&[("T.litmus", text)]);
    let output = command(&folder, "memevents T.litmus");
    output.assert_status(0);
    output.assert_stdout_has("Observation T Always");
    assert!(output.stderr.starts_with("warning:"), "{output}");
    output.assert_stderr_has("location `x`");
}

#[test]
fn a_type_that_tests_cannot_have_is_named() {
    for (init, parameters, body, cause) in [
        (
            "",
            "volatile __int128 *wide",
            "",
            "test:3: not supported: 128-bit types (`__int128`)",
        ),
        ("", "unsigned __int128 *wide", "", "__int128`)"),
        ("", "_Atomic(__int128_t) *wide", "", "(`__int128_t`)"),
        ("", "double *x", "", "(`double`)"),
        ("", "word_t *x", "", "unknown type `word_t`"),
        ("", "const word_t *x", "", "unknown type `word_t`"),
        ("", "_Atomic(word_t) *x", "", "unknown type `word_t`"),
        (
            "",
            "int *x",
            "__uint128_t r = *x;",
            "test:4: not supported: 128-bit types (`__uint128_t`)",
        ),
        ("", "int *x", "long double r;", "floating point (`double`)"),
        ("", "int *x", "*x = (float)1;", "(`float`)"),
        ("", "int *x", "word_t r = *x;", "unknown type `word_t`"),
        ("", "int *x", "word_t *p = x;", "unknown type `word_t`"),
        (
            "",
            "int *x",
            "int r = *(word_t *)x;",
            "unknown type `word_t`",
        ),
        ("", "int *x", "short long r;", "unknown type `short long`"),
        ("__int128 x;", "", "", "(`__int128`)"),
        ("long double x;", "", "", "(`long double`)"),
    ] {
        check_refused(&program(init, parameters, body, "true"), cause);
    }
    let body = "int short s = 65537; int a = 2, b = 3; int r = (a * b == 6) + s; \
        unsigned long long int u = -1;";
    let text = program(
        "",
        "_Atomic(int *) *p",
        body,
        r"0:r=2 /\ 0:u=0xffffffffffffffff",
    );
    check(&text, Always);
}
