//! A check never passes or fails by accident. The logs here are written out, so nothing has to run
//! on this machine.

use crate::tools::{command, folder, read, status_unread, write};
use litmuskit::shell::batch::{AfterResult, in_order};
use std::path::PathBuf;
use tempfile::TempDir;

const SC_STATE: &str = "0:EAX=1; 1:EAX=1;";
const WEAK_STATE: &str = "0:EAX=0; 1:EAX=0;";

/// A run of SB that always ended in one state, with further `Key=value` lines.
fn run_of_sb(state: &str, keys: &str) -> String {
    format!(
        "Test SB Allowed\n\
         Histogram (1 states)\n\
         9 :>{state}\n\
         No\n\
         Witnesses\n\
         Positive: 0, Negative: 9\n\
         Condition exists (0:EAX=2) is NOT validated\n\
         {keys}Observation SB Never 0 9\n\n"
    )
}

/// A folder with SB, two runs of it, and what SC and TSO allow it.
fn logs_of_sb() -> TempDir {
    let folder = folder(&[
        ("sc-run.log", &run_of_sb(SC_STATE, "")),
        ("weak-run.log", &run_of_sb(WEAK_STATE, "")),
    ]);
    for model in ["sc", "tso"] {
        let output = command(&folder, &format!("memevents -model {model} SB.litmus"));
        write(&folder, &format!("{model}.log"), &output.stdout);
    }
    folder
}

/// Checks the verdict and the exit status of `compare`, and a part of its messages.
#[track_caller]
fn assert_compare(folder: &TempDir, logs: &str, verdict: &str, message: &str) {
    let output = command(folder, &format!("litmuskit compare {logs}"));
    let expected_status = match verdict {
        "PASS" => 0,
        "FAIL" => 1,
        "INCOMPLETE" => 2,
        _ => panic!("there is no verdict {verdict}"),
    };
    output.assert_status(expected_status);
    assert!(output.last_line().starts_with(verdict), "{output}");
    output.assert_stderr_has(message);
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let folder = logs_of_sb();
    // Enough output to fill the buffer long before the test that matters.
    let long_name = "S".repeat(200);
    let safe = format!(
        "X86 {long_name}
         {{}}
         P0         ;
         MOV [x],$1 ;
         exists (x=1)"
    );
    write(&folder, "safe.litmus", &safe);
    let index = "safe.litmus\n".repeat(1000) + "SB.litmus\n";
    write(&folder, "@late", &index);
    for (line, status) in [
        ("litmuskit compare weak-run.log sc.log", 1),
        ("litmuskit compare weak-run.log tso.log", 0),
        ("litmuskit races SB.litmus", 1),
        ("litmuskit races @late", 1),
        ("litmuskit races none.litmus SB.litmus", 1),
        ("litmuskit races safe.litmus", 0),
        ("litmuskit sum sc-run.log none.log", 2),
        ("memevents none.litmus @late", 2),
        ("memevents @late", 0),
    ] {
        assert_eq!(status_unread(&folder, line), status, "{line}");
    }
}

#[test]
fn a_speedcheck_log_decides_nothing() {
    let folder = logs_of_sb();
    let output = command(&folder, "memevents -model sc -speedcheck true SB.litmus");
    write(&folder, "quick.log", &output.stdout);
    // Whether or not the state that was seen is the one that it lists.
    for state in [SC_STATE, "0:EAX=0; 1:EAX=1;", "0:EAX=1; 1:EAX=0;"] {
        write(&folder, "run.log", &run_of_sb(state, ""));
        assert_compare(&folder, "run.log quick.log", "INCOMPLETE", "-speedcheck");
    }
    assert_compare(&folder, "quick.log sc.log", "INCOMPLETE", "-speedcheck");
}

#[test]
fn a_speedcheck_log_of_herd7_is_known_without_a_mark() {
    let folder = logs_of_sb();
    let entry = |name: &str, states: &str, positive: u32, observation: &str| {
        format!(
            "Test {name} Allowed\n\
             States {positive}\n\
             {states}Ok\n\
             Witnesses\n\
             Positive: {positive} Negative: 0\n\
             Condition exists (0:EAX=0 /\\ 1:EAX=0)\n\
             Observation {name} {observation} {positive} 0\n\n"
        )
    };
    let weak = format!("{WEAK_STATE}\n");
    for (log, verdict, message) in [
        (
            entry("SB", &weak, 1, "Sometimes"),
            "INCOMPLETE",
            "made with -speedcheck",
        ),
        (entry("SB", "", 0, "Never"), "INCOMPLETE", "no state at all"),
        (
            entry("SB", "", 0, "Never") + &entry("MP", &weak, 1, "Sometimes"),
            "INCOMPLETE",
            "no state at all",
        ),
        // These come from whole logs.
        (entry("SB", &weak, 1, "Always"), "FAIL", ""),
        (
            entry("SB", "", 0, "Never") + &entry("MP", &weak, 1, "Always"),
            "FAIL",
            "",
        ),
    ] {
        write(&folder, "herd.log", &log);
        assert_compare(&folder, "sc-run.log herd.log", verdict, message);
    }
}

#[test]
fn a_first_log_that_was_cut_can_fail_but_not_pass() {
    let folder = logs_of_sb();
    let cut_sc = read(&folder, "sc.log").replace("\nNo\n", "\nLoop No\n");
    write(&folder, "cut-sc.log", &cut_sc);
    let cut_tso = read(&folder, "tso.log").replace("\nOk\n", "\nLoop Ok\n");
    write(&folder, "cut-tso.log", &cut_tso);
    assert_compare(&folder, "cut-sc.log sc.log", "INCOMPLETE", "loop's bound");
    assert_compare(&folder, "cut-tso.log sc.log", "FAIL", "");
}

#[test]
fn entries_for_one_test_must_agree() {
    let folder = logs_of_sb();
    let ambiguous = "2 entries for SB that differ";
    let sc = read(&folder, "sc.log");
    let tso = read(&folder, "tso.log");
    write(&folder, "sc-tso.log", &format!("{sc}{tso}"));
    write(&folder, "tso-sc.log", &format!("{tso}{sc}"));
    write(&folder, "twice.log", &format!("{sc}{sc}"));
    assert_compare(&folder, "weak-run.log sc-tso.log", "INCOMPLETE", ambiguous);
    assert_compare(&folder, "weak-run.log tso-sc.log", "INCOMPLETE", ambiguous);
    assert_compare(&folder, "weak-run.log twice.log", "FAIL", "");
    assert_compare(&folder, "sc-run.log twice.log", "PASS", "");

    // Another test of the same name is told apart by its hash, if the run has one.
    let namesake = sc.replace("Hash=", "Hash=0");
    write(&folder, "namesakes.log", &format!("{namesake}{tso}"));
    assert_compare(&folder, "tso.log namesakes.log", "PASS", "");
    assert_compare(
        &folder,
        "weak-run.log namesakes.log",
        "INCOMPLETE",
        ambiguous,
    );

    let output = command(&folder, "litmuskit report weak-run.log sc-tso.log");
    output.assert_status(2);
    output.assert_stderr_has(ambiguous);
}

#[test]
fn the_verdict_line_says_what_a_run_could_not_show() {
    let folder = logs_of_sb();
    let undefined = read(&folder, "tso.log").replace("\nOk\n", "\nUndef\n");
    let text = undefined.replace("Condition", "Flag *undef*\nCondition");
    write(&folder, "undefined.log", &text);
    for (keys, model, limit) in [
        ("", "tso", ""),
        ("Folded=in part\nFoldedOutcomes=3\n", "tso", ""),
        (
            "Folded=2 threads on 1 CPU\n",
            "tso",
            "1 test ran on one CPU, and so could not show any weak outcome; ",
        ),
        (
            "Folded=3 threads on 2 CPUs\n",
            "tso",
            "1 test ran folded, and so could not show what takes a core for each thread; ",
        ),
        (
            "Emulated=on aarch64\n",
            "tso",
            "1 test ran under an emulator, and so could not show what a real processor does; ",
        ),
        ("Interrupted=true\n", "tso", "1 test stopped early; "),
        (
            "",
            "undefined",
            "1 test had undefined behaviour, and so could not show a forbidden state; ",
        ),
    ] {
        write(&folder, "run.log", &run_of_sb(SC_STATE, keys));
        let output = command(&folder, &format!("litmuskit compare run.log {model}.log"));
        assert_eq!(
            output.stdout,
            format!(
                "PASS: no forbidden state in 1 test; {limit}saw 1 of 4 allowed states (25.0%)\n"
            )
        );
    }
}

#[test]
fn a_panic_is_our_fault_and_costs_one_test() {
    let tests = ["a.litmus", "b.litmus", "c.litmus"].map(PathBuf::from);
    let work = |path: &PathBuf| {
        assert!(!path.ends_with("b.litmus"), "a broken invariant");
        Ok(format!("{} is done", path.display()))
    };
    for jobs in [1, 3] {
        let mut results = Vec::new();
        let emit = |result: Result<String, litmuskit::shell::Problem>| {
            results.push(result.unwrap_or_else(|problem| problem.to_string()));
            Ok(AfterResult::GoOn)
        };
        in_order(&tests, jobs, work, emit).unwrap();
        let apology = "b.litmus: this is a fault in litmuskit and not in your input; \
            please report it: a broken invariant";
        assert_eq!(results, ["a.litmus is done", apology, "c.litmus is done"]);
    }
}

#[test]
fn a_conditional_store_that_succeeds_beside_its_reservation_is_no_violation() {
    let neighbour = include_str!("cases/rv-sc-neighbour.litmus");
    let folder = folder(&[
        ("near.litmus", neighbour),
        ("none.litmus", &neighbour.replace("lr.w", "lw")),
    ]);
    for (name, result) in [("failed", 1), ("succeeded", 0)] {
        let run = format!(
            "Test rv-sc-neighbour Allowed\n\
             Histogram (1 states)\n\
             9 :>0:x9={result};\n\
             No\n\
             Witnesses\n\
             Positive: 0, Negative: 9\n\
             Condition exists (0:x9=2) is NOT validated\n\
             Observation rv-sc-neighbour Never 0 9\n\n"
        );
        write(&folder, &format!("{name}.log"), &run);
    }
    let output = command(&folder, "memevents near.litmus");
    output.assert_stdout_has("States 1\n0:x9=1;\n");
    output.assert_stdout_has("\nStrayStore=P0\n");
    output.assert_stderr_has("near.litmus:6");
    write(&folder, "near.log", &output.stdout);
    assert_compare(&folder, "failed.log near.log", "PASS", "");
    assert_compare(
        &folder,
        "succeeded.log near.log",
        "INCOMPLETE",
        "reservation",
    );
    command(&folder, "memevents -require -o required near.litmus").assert_status(2);

    // With no reservation at all, the store must fail.
    let text = command(&folder, "memevents none.litmus").stdout;
    write(&folder, "none.log", &text);
    assert_compare(&folder, "succeeded.log none.log", "FAIL", "");
}
