//! The wording of the report's conclusion, for each mix of inputs.

use crate::reporting::{data_of, entry, sb};
use crate::tools::{command, folder, read, write};
use tempfile::TempDir;

const TESTS: &str = "a.litmus b.litmus";
const NATIVE: &str = "Machine=Zen\n";
const EMULATED: &str = "Machine=qemu\nEmulated=on aarch64\n";
const ONE_CPU: &str = "Machine=Zen\nFolded=2 threads on 1 CPU, where no weak outcome can appear\n";

/// A run of a test with so many weak outcomes, and these `Key=value` lines.
fn run(name: &str, weak: u64, keys: &str) -> String {
    entry(name, weak).replace("Observation", &format!("{keys}Observation"))
}

/// A folder with SB in a.litmus, its fenced form in b.litmus, and these runs in box.log.
fn experiment(runs: &[String]) -> TempDir {
    folder(&[
        ("a.litmus", &sb("SB", "")),
        ("b.litmus", &sb("SB-F", "MFENCE | MFENCE ;")),
        ("box.log", &runs.concat()),
    ])
}

/// Saves what a command line prints.
fn save_log(folder: &TempDir, name: &str, line: &str) {
    write(folder, name, &command(folder, line).stdout);
}

/// Checks a conclusion's lines: its tone and headline, each finding with its links, and then the
/// columns' sentences. Those last may be left out of `expected`.
#[track_caller]
fn assert_concludes(folder: &TempDir, inputs: &str, expected: &[&str]) {
    let output = command(folder, &format!("litmuskit report -o report.html {inputs}"));
    output.assert_status(0);
    let conclusion = &data_of(&read(folder, "report.html"))["conclusion"];
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let tone = text(&conclusion["tone"]);
    let headline = text(&conclusion["headline"]);
    let mut lines = vec![format!("{tone}: {headline}")];
    for finding in conclusion["findings"].as_array().unwrap() {
        let mut line = text(&finding["text"]);
        for name in finding["tests"].as_array().unwrap() {
            line += &format!(" [{}]", text(name));
        }
        lines.push(line);
    }
    if expected.len() > lines.len() {
        lines.extend(conclusion["columns"].as_array().unwrap().iter().map(text));
    }
    assert_eq!(lines, expected);
}

#[test]
fn a_weak_test_and_a_quiet_hardened_one_pass() {
    let folder = experiment(&[run("SB", 7, NATIVE), run("SB-F", 0, NATIVE)]);
    let expected = [
        "passed: Hardening restored sequential consistency in 1 of 1 hardened test. \
         The processor kept to its model in 2 tests.",
        "1 of 1 hardened test stayed SC on a processor on which the initial test did not",
        "On box (Zen), 2 tests showed no state that tso forbids",
        "box: 1 Ok, 1 No; 1 of 1 initial test showed an outcome that is not SC; \
         0 of 1 hardened test showed an outcome that is not SC.",
    ];
    assert_concludes(&folder, &format!("{TESTS} box.log"), &expected);
}

#[test]
fn no_hardened_test_ran_on_hardware() {
    let folder = experiment(&[run("SB", 7, NATIVE)]);
    let headline =
        "open: Hardening was not put to the test. The processor kept to its model in 1 test.";
    let processor = "On box (Zen), 1 test showed no state that tso forbids";
    let absent = "1 of 1 hardened test had no result [SB-F]";
    assert_concludes(
        &folder,
        &format!("{TESTS} box.log"),
        &[headline, absent, processor],
    );

    save_log(&folder, "tso.log", &format!("memevents {TESTS}"));
    let by_model =
        "1 of 1 hardened test had only a model's result, and did not run on hardware [SB-F]";
    assert_concludes(
        &folder,
        &format!("{TESTS} box.log tso.log"),
        &[headline, by_model, processor],
    );
    let headline = "open: Hardening was not put to the test. Nothing ran on a real processor.";
    let unchecked = "Whether a processor keeps to its model was not checked";
    assert_concludes(&folder, TESTS, &[headline, by_model, unchecked]);
}

#[test]
fn the_initial_test_was_never_weak_on_that_machine() {
    let folder = experiment(&[run("SB", 0, NATIVE), run("SB-F", 0, NATIVE)]);
    let never_weak = "1 of 1 hardened test stayed SC on hardware, \
        but the initial test was never seen to be weak there [SB-F]";
    let on_box = "On box (Zen), 2 tests showed no state that tso forbids";
    let headline =
        "open: Hardening was not put to the test. The processor kept to its model in 2 tests.";
    assert_concludes(
        &folder,
        &format!("{TESTS} box.log"),
        &[headline, never_weak, on_box],
    );

    write(&folder, "far.log", &run("SB", 7, ""));
    let expected = [
        "open: Hardening was not put to the test. \
         The processor of box kept to its model in 2 tests. \
         The processor of far kept to its model in 1 test.",
        never_weak,
        on_box,
        "On far (the log does not name its machine), 1 test showed no state that tso forbids",
    ];
    assert_concludes(&folder, &format!("{TESTS} box.log far.log"), &expected);
}

#[test]
fn some_hardened_tests_ran_and_others_did_not() {
    let folder = experiment(&[run("SB", 7, NATIVE), run("SB-F", 0, NATIVE)]);
    write(&folder, "c.litmus", &sb("SB-M", "MFENCE | MFENCE ;"));
    let expected = [
        "open: Hardening restored sequential consistency in 1 of 2 hardened tests. \
         The processor kept to its model in 2 tests.",
        "1 of 2 hardened tests stayed SC on a processor on which the initial test did not",
        "1 of 2 hardened tests had no result [SB-M]",
        "On box (Zen), 2 tests showed no state that tso forbids",
    ];
    assert_concludes(&folder, &format!("{TESTS} c.litmus box.log"), &expected);
}

#[test]
fn all_ran_emulated() {
    let folder = experiment(&[run("SB", 7, EMULATED), run("SB-F", 0, EMULATED)]);
    let expected = [
        "open: Hardening was not put to the test. Nothing ran on a real processor.",
        "1 of 1 hardened test ran only under an emulator [SB-F]",
        "On box (emulated), 2 tests ran under an emulator, which says nothing of a real processor; \
         2 showed no state that tso forbids",
        "Whether a processor keeps to its model was not checked",
    ];
    assert_concludes(&folder, &format!("{TESTS} box.log"), &expected);

    write(&folder, "box.log", &run("SB-F", 1, EMULATED));
    let expected = [
        "failed: Hardening did not restore sequential consistency under an emulator. \
         An emulator did not keep to the model.",
        "1 of 1 hardened test showed an outcome that is not SC, under an emulator [SB-F]",
        "On box (emulated), 1 test showed a state that tso forbids [SB-F]",
        "Whether a processor keeps to its model was not checked",
    ];
    assert_concludes(&folder, &format!("{TESTS} box.log"), &expected);
}

#[test]
fn all_ran_on_one_cpu() {
    let folder = experiment(&[run("SB", 0, ONE_CPU), run("SB-F", 0, ONE_CPU)]);
    let expected = [
        "open: Hardening was not put to the test. \
         The processor could not show a weak outcome in 2 of 2 tests.",
        "1 of 1 hardened test ran only on one CPU, where no weak outcome can appear [SB-F]",
        "On box (Zen), 2 tests showed no state that tso forbids, but 2 ran on one CPU, \
         where no weak outcome can appear",
    ];
    assert_concludes(&folder, &format!("{TESTS} box.log"), &expected);
}

#[test]
fn each_kind_of_failure_is_named_with_its_own_tests() {
    let impossible = run("SB", 7, NATIVE).replace("0:EAX=0; 1:EAX=0;", "0:EAX=5; 1:EAX=0;");
    let folder = experiment(&[impossible, run("SB-F", 1, NATIVE)]);
    write(&folder, "b.litmus", &sb("SB-F", "MFENCE | ;"));
    let expected = [
        "failed: Hardening did not restore sequential consistency on hardware. \
         The processor did not keep to its model.",
        "1 of 1 hardened test showed an outcome that is not SC, on hardware [SB-F]",
        "On box (Zen), 1 test showed a state that tso forbids [SB]",
    ];
    assert_concludes(&folder, &format!("{TESTS} box.log"), &expected);

    let expected = [
        "failed: Hardening did not restore sequential consistency by a model.",
        "1 of 1 hardened test can have an outcome that is not SC, by a model [SB-F]",
        "Whether a processor keeps to its model was not checked",
    ];
    assert_concludes(&folder, TESTS, &expected);
}

#[test]
fn logs_alone_check_a_processor_only_against_a_whole_model() {
    let folder = experiment(&[run("SB", 7, NATIVE)]);
    save_log(&folder, "tso.log", "memevents a.litmus");
    save_log(&folder, "sc.log", "memevents -model sc a.litmus");
    save_log(
        &folder,
        "quick.log",
        "memevents -model sc -speedcheck true a.litmus",
    );
    let expected = [
        "passed: The processor kept to its model in 1 test.",
        "On box (Zen), 1 test showed no state that tso forbids",
    ];
    assert_concludes(&folder, "box.log tso.log", &expected);

    let headline = "open: The processor was not checked against a model.";
    let unchecked = "On box (Zen), 1 test could not be checked, \
        for want of all the states that a model allows [SB]";
    assert_concludes(&folder, "box.log", &[headline, unchecked]);
    assert_concludes(&folder, "box.log sc.log", &[headline, unchecked]);
    let headline = format!("{headline} States may be missing in 1 of 1 test.");
    let partial =
        "1 of 1 test had only the verdict sought (-speedcheck), so states may be missing [SB]";
    assert_concludes(
        &folder,
        "box.log quick.log",
        &[&headline, unchecked, partial],
    );

    let both = run("SB", 7, NATIVE) + &run("SB-F", 0, NATIVE);
    write(&folder, "box.log", &both);
    let expected = [
        "open: Hardening restored sequential consistency in 1 of 1 hardened test. \
         The processor was not checked against a model.",
        "1 of 1 hardened test stayed SC on a processor on which the initial test did not",
        "On box (Zen), 2 tests could not be checked, \
         for want of all the states that a model allows [SB] [SB-F]",
    ];
    assert_concludes(&folder, "box.log", &expected);

    let expected = [
        "open: Hardening restored sequential consistency in 1 of 1 hardened test. \
         The processor kept to its model in 1 test. \
         The processor was not checked against a model in 1 more.",
        expected[1],
        "On box (Zen), 1 test showed no state that tso forbids",
        "On box (Zen), 1 test could not be checked, \
         for want of all the states that a model allows [SB-F]",
    ];
    assert_concludes(&folder, "box.log tso.log", &expected);
}

#[test]
fn undefined_behaviour_is_a_failure() {
    let folder = folder(&[]);
    let expected = [
        "failed: Undefined behaviour in 3 of 6 tests.",
        "3 of 6 tests can have undefined behaviour, such as a data race (Undef) \
         [shared-counter] [shared-id] [split-loop]",
        "Whether a processor keeps to its model was not checked",
        "rc11 (model, not hardware): 3 Ok, 0 No, 3 Undef.",
    ];
    let races = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("litmus-tests/races");
    for entry in races.read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    assert_concludes(&folder, "-model rc11 @all", &expected);
}

#[test]
fn a_cut_search_and_a_flag_are_told() {
    let folder = experiment(&[]);
    let log = command(&folder, "memevents a.litmus").stdout;
    let log = log.replace("\nNo\n", "\nLoop No\n");
    let log = log.replace("Condition", "Flag data-race\nCondition");
    write(&folder, "m.log", &log);
    let expected = [
        "open: Nothing ran on a real processor. States may be missing in 1 of 1 test. \
         1 of 1 test raised the model's flag data-race.",
        "Whether a processor keeps to its model was not checked",
        "1 of 1 test could be followed only to a loop's bound (Loop), \
         so states may be missing [SB]",
        "1 of 1 test raised the model's flag data-race [SB]",
        "m (model, not hardware): 0 Ok, 0 No, 1 Loop No.",
    ];
    assert_concludes(&folder, "m.log", &expected);
}

#[test]
fn a_hang_in_a_log_is_told() {
    let folder = experiment(&[]);
    let log = command(&folder, "memevents a.litmus").stdout;
    write(
        &folder,
        "m.log",
        &format!("{}\nHang=P1:4\n", log.trim_end()),
    );
    let expected = [
        "open: Nothing ran on a real processor. A thread can wait for ever in 1 of 1 test.",
        "Whether a processor keeps to its model was not checked",
        "1 of 1 test can leave a thread waiting for ever, by a model's log (Hang) [SB]",
    ];
    assert_concludes(&folder, "m.log", &expected);
}

/// Checks that a pair of runs is no evidence for hardening, for this reason.
#[track_caller]
fn assert_no_evidence(initial: String, hardened: String, reason: &str) {
    let conclusion = conclusion_of(initial, hardened);
    assert_eq!(conclusion["tone"], "open");
    let headline = conclusion["headline"].as_str().unwrap();
    assert!(headline.starts_with("Hardening was not put to the test."));
    assert_eq!(
        conclusion["findings"][0]["text"],
        format!("1 of 1 hardened test stayed SC, but {reason}")
    );
    assert_eq!(conclusion["findings"][0]["tests"][0], "SB-F");
}

fn conclusion_of(initial: String, hardened: String) -> serde_json::Value {
    let folder = experiment(&[initial, hardened]);
    let output = command(&folder, &format!("litmuskit report {TESTS} box.log"));
    output.assert_status(0);
    data_of(&read(&folder, "report.html"))["conclusion"].clone()
}

#[test]
fn a_run_on_another_machine_is_no_evidence() {
    let reason = "the log does not name the same machines for it as for the initial test";
    let other = "Machine=Other\n";
    assert_no_evidence(run("SB", 7, NATIVE), run("SB-F", 0, other), reason);
    assert_no_evidence(run("SB", 7, NATIVE), run("SB-F", 0, ""), reason);
    assert_no_evidence(
        run("SB", 7, NATIVE) + &run("SB", 0, other),
        run("SB-F", 0, other),
        reason,
    );

    let initial = run("SB", 7, NATIVE) + &run("SB", 0, other);
    let hardened = run("SB-F", 0, other) + &run("SB-F", 0, NATIVE);
    assert_eq!(conclusion_of(initial, hardened)["tone"], "passed");
    assert_eq!(
        conclusion_of(run("SB", 7, NATIVE), run("SB-F", 1, other))["tone"],
        "failed"
    );
}

#[test]
fn a_folded_run_is_evidence_only_beside_another() {
    let folded = "Machine=Zen\nFolded=3 threads on 2 CPUs\n";
    let reason = "ran folded, with threads sharing cores, while the initial test did not";
    assert_no_evidence(run("SB", 7, NATIVE), run("SB-F", 0, folded), reason);
    assert_eq!(
        conclusion_of(run("SB", 7, folded), run("SB-F", 0, folded))["tone"],
        "passed"
    );
    assert_eq!(
        conclusion_of(run("SB", 7, NATIVE), run("SB-F", 0, ONE_CPU))["tone"],
        "open"
    );
}

#[test]
fn an_interrupted_run_is_no_evidence() {
    let interrupted = "Machine=Zen\nInterrupted=true\n";
    assert_no_evidence(
        run("SB", 7, NATIVE),
        run("SB-F", 0, interrupted),
        "was stopped early",
    );
    assert_eq!(
        conclusion_of(run("SB", 7, interrupted), run("SB-F", 0, NATIVE))["tone"],
        "passed"
    );
}

#[test]
fn a_run_that_is_too_short_is_no_evidence() {
    let reason = "ran too few times to expect one weak outcome at the initial test's rate";
    let hardened = |outcomes: &str| run("SB-F", 0, NATIVE).replace("90", outcomes);
    // One outcome in ten is weak.
    let initial = || run("SB", 10, NATIVE);
    assert_no_evidence(initial(), hardened("9"), reason);
    assert_eq!(conclusion_of(initial(), hardened("10"))["tone"], "passed");
    assert_no_evidence(initial(), hardened("9") + &run("SB-F", 0, ONE_CPU), reason);
}
