//! `litmuskit compile`, with the `cc` that Rust links with. `.ci/checks/compilers` tries the others.

use super::random::{assert_same_states, random_tests};
use super::{MESSAGE_PASSING, changed};
use crate::random::Language;
use crate::tools::{Output, files_in, folder, read, run, shipped, write};
use tempfile::TempDir;

/// A compiler that edits the assembly of `cc` with the sed script in the file of its first argument.
const WRAPPER: &str = r#"
script=$1
shift
cc "$@" || exit
while [ "$1" != -o ]; do shift; done
sed -i -E -f "$script" "$2"
"#;

/// This makes a seq_cst store a plain one, whichever way the compiler has written it.
const PLAIN_STORES: &str = "s/xchgl\\t\\((%[a-z]+)\\), (%[a-z0-9]+)/movl \\2,(\\1)/
s/xchgl\\t(%[a-z0-9]+), /movl \\1,/
/mfence|lock orq/d";

fn workshop(script: &str) -> TempDir {
    folder(&[
        ("wrap", WRAPPER),
        ("edit", script),
        ("MP.litmus", MESSAGE_PASSING),
        ("SC.litmus", &shipped("c/SB+sc")),
    ])
}

fn compile(folder: &TempDir, arguments: &[&str]) -> Output {
    run(
        folder.path(),
        "litmuskit",
        &[&["compile"], arguments].concat(),
    )
}

#[test]
fn compiled_code_keeps_the_states_of_random_programs() {
    let folder = random_tests(Language::C11);
    for compiler in ["cc -O0", "cc -O2"] {
        assert_same_states(&folder, &["compile", "-cc", compiler]);
    }
}

#[test]
fn a_lost_fence_is_a_finding_with_both_tests_and_both_reasons() {
    let folder = workshop(PLAIN_STORES);
    let output = compile(&folder, &["MP.litmus", "SC.litmus"]);
    output.assert_status(0);
    assert_eq!(output.stdout, "PASS: no added behaviour in 2 tests\n");

    let output = compile(&folder, &["-cc", "sh wrap edit", "MP.litmus", "SC.litmus"]);
    output.assert_status(1);
    for part in [
        "Finding 1: `sh wrap edit -O2`",
        "C SB+sc",
        "X86_64 SB+sc",
        "Under cpp20, the source cannot end in 0:r0=0; 1:r0=0;",
        "breaks the axiom `sc`",
        "Under tso, the translation can",
        "An execution that has it",
    ] {
        output.assert_stdout_has(part);
    }
    assert_eq!(output.last_line(), "FAIL: 1 finding, in 1 of 2 tests");
}

#[test]
fn two_compilers_share_the_threads_in_every_way() {
    // The fence of a seq_cst store may come before each seq_cst load instead.
    let script = format!("{PLAIN_STORES}\ns/movl\\t\\(%/mfence; &/");
    let folder = workshop(&script);
    compile(&folder, &["-cc", "sh wrap edit", "SC.litmus"]).assert_status(0);
    compile(&folder, &["-cc", "cc", "-cc", "cc -O0", "SC.litmus"]).assert_status(0);

    let one_variable = "C Relay\n{}
        P0(atomic_int *x, atomic_int *y) { atomic_store(x, 1); int r0 = atomic_load(y); }
        P1(atomic_int *x, atomic_int *y) { atomic_store(y, 1); int r0 = atomic_load(x); }
        exists (0:r0=0 /\\ 1:r0=0)";
    write(&folder, "Relay.litmus", one_variable);
    let both = [
        "-cc",
        "cc",
        "-cc",
        "sh wrap edit",
        "-o",
        "out",
        "Relay.litmus",
    ];
    compile(&folder, &both).assert_status(0);
    let kept = ["1.1", "1.2", "2.1", "2.2"].map(|shares| format!("Relay+cc{shares}.litmus"));
    assert_eq!(files_in(&folder, "out")[1..], kept);
    assert_eq!(
        read(&folder, "out/Relay+cc1.2.litmus")
            .matches("mfence")
            .count(),
        1
    );
}

#[test]
fn two_compilers_that_are_each_right_may_not_mix() {
    // This one takes its first two parameters the other way round, which its own code cannot tell.
    let folder = workshop("s/%rdi/%swap/g; s/%rsi/%rdi/g; s/%swap/%rsi/g");
    compile(&folder, &["-cc", "sh wrap edit", "SC.litmus"]).assert_status(0);
    let output = compile(&folder, &["-cc", "cc", "-cc", "sh wrap edit", "SC.litmus"]);
    output.assert_status(1);
    output.assert_stdout_has("Under cpp20, the source cannot end in 0:r0=0; 1:r0=0;");
    assert_eq!(output.last_line(), "FAIL: 1 finding, in 1 of 1 test");
}

#[test]
fn a_test_that_cannot_be_compiled_or_read_makes_the_result_incomplete() {
    let folder = workshop("s/xchgl/vpshufb/; s/mfence/vpshufb/");
    let expected = "INCOMPLETE: no added behaviour in 1 test; 1 test could not be checked";
    let output = compile(&folder, &["-cc", "sh wrap edit", "MP.litmus", "SC.litmus"]);
    output.assert_status(2);
    output
        .assert_stderr_has("SC.litmus: in the output of `sh wrap edit -O2`: cannot read `vpshufb");
    assert_eq!(output.last_line(), expected);

    // The compiler gets both in one file, and fails on that.
    let picky = "for file; do :; done; ! grep -q 12345 \"$file\" && cc \"$@\"";
    write(&folder, "picky", picky);
    write(
        &folder,
        "Odd.litmus",
        &changed(MESSAGE_PASSING, "(x, 1,", "(x, 12345,"),
    );
    let output = compile(
        &folder,
        &["-j", "1", "-cc", "sh picky", "Odd.litmus", "MP.litmus"],
    );
    output.assert_stderr_has("Odd.litmus: the compiler `sh picky -O2` failed");
    assert_eq!(output.last_line(), expected);

    let output = compile(&folder, &["SB.litmus", "MP.litmus"]);
    output.assert_stderr_has("only a test in C can be compiled");
    assert_eq!(output.last_line(), expected);
}

#[test]
fn a_compiler_that_is_of_no_use_is_refused_at_once() {
    let folder = workshop("");
    for (compiler, cause) in [
        ("no-such-compiler", "cannot be started"),
        ("cc -fno-such-option", "failed"),
        ("cc -U__x86_64__", "a target other than"),
        ("cc 'open", "quotes closed"),
        ("", "expected a command"),
    ] {
        let output = compile(&folder, &["-cc", compiler]);
        output.assert_status(2);
        output.assert_stderr_has(cause);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn no_shell_sees_the_command_or_the_test() {
    let folder = workshop("");
    let hostile = changed(
        MESSAGE_PASSING,
        "C MP",
        "C `touch${IFS}made`;$(touch${IFS}made)",
    );
    write(&folder, "$(touch made).litmus", &hostile);
    let compiler = "cc '-DUNUSED=$(touch made); touch made'";
    compile(
        &folder,
        &["-cc", compiler, "-o", "out", "$(touch made).litmus"],
    )
    .assert_status(0);
    compile(&folder, &["-cc", "cc ; touch made", "MP.litmus"]).assert_status(2);
    assert!(!folder.path().join("made").exists());
}
