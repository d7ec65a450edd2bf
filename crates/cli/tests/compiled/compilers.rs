//! How the compiler is chosen and called.

use super::{store_buffering, test_of};
use crate::running::observations;
use crate::tools::{Output, command, folder_of, read, run, write};
use tempfile::TempDir;

/// A compiler that leaves a line in `starts` each time that it is started.
const COUNTING: &str = "echo >> starts; exec cc \"$@\"";

fn litmus_with(folder: &TempDir, compiler: &str, tests: &str) -> Output {
    run(
        folder.path(),
        "litmus",
        &["-a", "1", "-s", "1", "-cc", compiler, tests],
    )
}

/// A folder with the counting compiler, and with so many tests that all use the same names.
fn batch_of(count: usize) -> TempDir {
    let folder = folder_of(&[("counting.sh", COUNTING)]);
    for number in 0..count {
        let code = format!(
            "typedef struct pair {{ enum {{ VALUE = {number} }} value; }} pair_t;
            pair_t pair = {{ VALUE }};
            int get(void) {{ return pair.value; }}
            P0(int *x) {{ *x = get() - {number}; }}"
        );
        let text = test_of(&format!("T{number}"), &code);
        write(&folder, &format!("{number:02}.litmus"), &text);
    }
    folder
}

fn starts(folder: &TempDir) -> usize {
    read(folder, "starts").lines().count()
}

#[test]
fn a_batch_takes_one_start_of_the_compiler() {
    let folder = batch_of(20);
    let output = litmus_with(&folder, "sh counting.sh -O0", ".");
    output.assert_status(0);
    assert_eq!(output.stdout.matches(" Always ").count(), 20);
    assert_eq!(output.stdout.matches(" (sh counting.sh -O0)\n").count(), 20);
    assert_eq!(starts(&folder), 1);
}

#[test]
fn a_test_that_the_compiler_refuses_costs_only_itself() {
    let folder = batch_of(16);
    write(
        &folder,
        "05.litmus",
        &test_of("Bad", "P0(int *x) {\n*x = x ^ x;\n}"),
    );
    let output = litmus_with(&folder, "sh counting.sh -O0", ".");
    output.assert_status(2);
    assert_eq!(observations(&output.stdout).len(), 15);
    output.assert_stderr_has("the compiler `sh counting.sh -O0` failed: invalid operands");
    output.assert_stderr_has("05.litmus:4:1");
    // The whole, a file with no test, and then two halves at each of four levels.
    assert_eq!(starts(&folder), 10);
}

#[test]
fn a_compiler_of_no_use_is_named_and_is_not_tried_for_each_test() {
    let folder = batch_of(8);
    let missing = litmus_with(&folder, "no-such-compiler", ".");
    missing.assert_status(2);
    missing.assert_stderr_has("needs a compiler, and `no-such-compiler` cannot be started");
    let idle = litmus_with(&folder, "true", ".");
    idle.assert_status(2);
    idle.assert_stderr_has("what `true -O2` built cannot be used");

    let failing = litmus_with(&folder, "sh counting.sh -no-such-option", ".");
    failing.assert_status(2);
    assert_eq!(
        failing
            .stderr
            .matches("-no-such-option -O2` failed")
            .count(),
        8
    );
    assert_eq!(starts(&folder), 2);
}

#[test]
fn neither_a_command_nor_a_test_reaches_a_shell() {
    let named = store_buffering().replace("C SB+rel+acq", "C */`>made`\"");
    let choosing = store_buffering().replace("{}", "Settings=cc=true\n{}");
    let folder = folder_of(&[("$(>made).litmus", &named), ("choosing.litmus", &choosing)]);
    litmus_with(&folder, "cc '-DUNUSED=$(>made); a b'", "$(>made).litmus").assert_status(0);
    litmus_with(&folder, "cc; >made", "$(>made).litmus").assert_status(2);
    assert!(!folder.path().join("made").exists());
    litmus_with(&folder, "cc", "choosing.litmus").assert_stderr_has("a test cannot set cc");
}

#[test]
fn a_campaign_compiles_once_and_knows_its_compiler_and_its_headers() {
    let campaign = "prefix = 'C'
        [settings]
        s = 10
        avail = 1
        cc = 'sh counting.sh -O0'
        [flags]
        a.settings.stall = 1
        [[tests]]
        paths = ['t.litmus']";
    let test = test_of("T", "#include \"value.h\"\nP0(int *x) { *x = VALUE; }");
    let folder = folder_of(&[
        ("c.toml", campaign),
        ("counting.sh", COUNTING),
        ("t.litmus", &test),
        ("value.h", "#define VALUE 0\n"),
    ]);
    command(&folder, "litmuskit campaign c.toml").assert_status(0);
    let sum = read(&folder, "c/C.X");
    assert_eq!(observations(&sum), ["T Always 200 0"]);
    assert!(sum.contains("(sh counting.sh -O0)\n"), "{sum}");
    assert_eq!(starts(&folder), 1);

    let other_compiler = command(&folder, "litmuskit campaign c.toml -cc cc");
    other_compiler.assert_stderr_has("its settings were");
    write(&folder, "value.h", "#define VALUE 1\n");
    let other_header = command(&folder, "litmuskit campaign c.toml");
    other_header.assert_stderr_has("the test T has changed");
}

#[test]
fn a_sum_names_each_compiler() {
    let folder = folder_of(&[("sb.litmus", &store_buffering())]);
    for level in ["0", "1"] {
        let output = litmus_with(&folder, &format!("cc -O{level}"), "sb.litmus");
        write(&folder, level, &output.stdout);
    }
    let sum = command(&folder, "litmuskit sum 0 1");
    sum.assert_stdout_has("(cc -O0)");
    sum.assert_stdout_has("(cc -O1)");
}
