//! Compiled code has the states that the simulator gives the same test.

use super::{store_buffering, test_of};
use crate::computing::programs;
use crate::running::observations;
use crate::tools::{Output, command, finish, folder_of, read, run, write};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use std::process::Command;

/// Each of these has a `forall` with the values that C gives it.
const CASES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/crates/cli/tests/compiled/cases"
);
const RANDOM_TESTS: u64 = 12;

fn case_count() -> usize {
    std::fs::read_dir(CASES).unwrap().count()
}

#[track_caller]
fn assert_always(output: &Output, tests: usize) {
    output.assert_status(0);
    let found = observations(&output.stdout);
    assert_eq!(found.len(), tests, "{output}");
    assert!(
        found.iter().all(|line| line.contains(" Always ")),
        "{output}"
    );
}

#[test]
fn the_cases_hold_whole_and_cut() {
    let folder = folder_of(&[]);
    for (compiler, fold) in [
        ("cc -O0", "always"),
        ("cc", "threads"),
        ("cc -O3", "always"),
    ] {
        let arguments = [
            "-check", "-a", "1", "-s", "300", "-cc", compiler, "-fold", fold, CASES,
        ];
        assert_always(&run(folder.path(), "litmus", &arguments), case_count());
    }
}

#[test]
fn random_functions_compute_what_the_simulator_says() {
    let folder = folder_of(&[]);
    for seed in 0..RANDOM_TESTS {
        let mut rng = Pcg32::seed_from_u64(seed);
        let definition = programs::random(&mut rng, seed);
        let [first, second]: [u64; 2] = rng.random();
        let call = format!("compute{seed}({first}ul, {second}ul)");
        let thread = format!("P0(unsigned long *x) {{ *x = {call}; }}");
        let text = test_of(&format!("R{seed}"), &format!("{definition}{thread}"));
        write(&folder, &format!("{seed}.litmus"), &text);
    }
    let ran = command(&folder, "litmus -a 1 -s 1 .");
    ran.assert_status(0);
    let simulated = command(&folder, "memevents .");
    let too_long = simulated.stderr.matches("loads on one path").count() as u64;
    assert!(too_long <= RANDOM_TESTS / 3, "{simulated}");

    // `-check` would try to explain a wrong state, which for such long threads takes very long.
    write(&folder, "run.log", &ran.stdout);
    write(&folder, "model.log", &simulated.stdout);
    let output = command(&folder, "litmuskit compare run.log model.log");
    let checked = RANDOM_TESTS - too_long;
    output.assert_stdout_has(&format!(": no forbidden state in {checked} tests"));
}

#[test]
fn a_thread_is_cut_inside_the_functions_that_it_calls() {
    // One CPU shows both loads getting 1 only if a thread is suspended between its two accesses.
    let code = "int both(atomic_int *mine, atomic_int *other) {
            atomic_store(mine, 1);
            return atomic_load(other);
        }
        P0(atomic_int *x, atomic_int *y) { int r0 = both(x, y); }
        P1(atomic_int *x, atomic_int *y) { int r0 = both(y, x); }";
    let text = format!("C Cut\n{{}}\n{code}\nexists (0:r0=1 /\\ 1:r0=1)");
    let folder = folder_of(&[("cut.litmus", &text)]);
    let cut = command(&folder, "litmus -a 1 -until-seen -time 60 cut.litmus");
    cut.assert_stdout_has("*>0:r0=1; 1:r0=1;");
    let whole = command(&folder, "litmus -a 1 -s 10k -fold threads cut.litmus");
    whole.assert_stdout_has("Observation Cut Never");
}

#[test]
fn an_export_runs_the_cases_and_its_log_can_be_compared() {
    let folder = folder_of(&[]);
    run(folder.path(), "litmus", &["-o", "out", CASES]).assert_status(0);
    // These are the Makefile's words, since only Rust and its linker are sure to be installed.
    let makefile = read(&folder, "out/Makefile");
    let flags = makefile
        .lines()
        .find_map(|line| line.strip_prefix("THREAD_FLAGS = "));
    let mut compiler = Command::new("cc");
    compiler
        .args(flags.unwrap().split(' '))
        .args(["-pthread", "-o", "run.exe"]);
    compiler.args([
        "driver.c",
        "histogram.c",
        "log.c",
        "platform.c",
        "tests.c",
        "threads.c",
    ]);
    finish(compiler.current_dir(folder.path().join("out"))).assert_status(0);

    let mut program = Command::new(folder.path().join("out/run.exe"));
    let output = finish(program.args(["-a", "1", "-s", "100", "-r", "1"]));
    assert_always(&output, case_count());
    assert_eq!(output.stdout.matches("\nCompiler=").count(), case_count());

    write(&folder, "run.log", &output.stdout);
    write(
        &folder,
        "model.log",
        &run(folder.path(), "memevents", &[CASES]).stdout,
    );
    command(&folder, "litmuskit compare run.log model.log").assert_status(0);
}

#[test]
fn a_check_fails_a_state_that_the_model_forbids_unless_the_test_is_racy() {
    // The macro stands for a compiler that stores the wrong value.
    let wrong = "cc -D__atomic_store_n(p,v,o)=(*(p)=7)";
    let racy = store_buffering().replace("atomic_load_explicit(y, memory_order_acquire)", "*y");
    let folder = folder_of(&[("sb.litmus", &store_buffering()), ("racy.litmus", &racy)]);
    let check = |test| {
        run(
            folder.path(),
            "litmus",
            &["-check", "-a", "1", "-s", "100", "-cc", wrong, test],
        )
    };
    let output = check("sb.litmus");
    output.assert_status(1);
    output.assert_stdout_has("Forbidden state in SB+rel+acq");
    let output = check("racy.litmus");
    output.assert_status(0);
    output.assert_stdout_has("1 test had undefined behaviour");
}

#[test]
fn macros_and_headers_reach_every_command_and_a_launched_machine() {
    let text = "C Sum\n{}\n#include <base.h>\nP0(int *x) { *x = BASE + MORE; }\nforall (x=42)";
    let launch = format!(
        "launch_command = env -C / '{}'",
        env!("CARGO_BIN_EXE_litmus")
    );
    let folder = folder_of(&[
        ("sum.litmus", text),
        ("headers/base.h", "#define BASE 40\n"),
        ("far.cfg", &launch),
    ]);
    let options = "-I headers -D MORE=2 sum.litmus";
    assert_always(
        &command(&folder, &format!("litmus -a 1 -s 1 -check {options}")),
        1,
    );
    let line = format!("litmus -a 1 -s 1 -mach far.cfg -cc cc\t-O1 {options}");
    let far = command(&folder, &line);
    assert_always(&far, 1);
    far.assert_stdout_has("(cc -O1)");
    command(&folder, &format!("litmus -S {options}")).assert_stdout_has("42");
    command(&folder, &format!("litmus -o out {options}")).assert_status(0);

    write(&folder, "run.log", &far.stdout);
    command(
        &folder,
        &format!("litmuskit report -o page.html run.log {options}"),
    )
    .assert_status(0);
    assert!(read(&folder, "page.html").contains("C compiled by"));
    // Against another value of the macro the state is forbidden, and explaining that reads the test.
    let other = "-I headers -D MORE=3 sum.litmus";
    write(
        &folder,
        "model.log",
        &command(&folder, &format!("memevents {other}")).stdout,
    );
    let compared = command(
        &folder,
        &format!("litmuskit compare run.log model.log {other}"),
    );
    compared.assert_status(1);
    assert_eq!(compared.stderr, "");
}
