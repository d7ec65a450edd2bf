//! `litmus`, `sum`, `compare`, `experiment` and `campaign`, as users call them.
//!
//! Other tests run meanwhile, so these keep to one CPU, and need no weak outcome from the machine.

use crate::tools::{SB, command, finish, folder, prepare_line, read, status_unread, write};
use itertools::Itertools;
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;

const LITMUS: &str = env!("CARGO_BIN_EXE_litmus");

/// Starts a command line whose words hold no spaces, and leaves it running.
pub fn start(folder: &TempDir, line: &str) -> Child {
    let mut command = prepare_line(folder, line);
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    command.spawn().unwrap()
}

/// Waits for a condition, and fails if it is still false after a minute.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    for _ in 0..6000 {
        std::thread::sleep(Duration::from_millis(10));
        if condition() {
            return;
        }
    }
    panic!("the condition never came true");
}

/// Sends the signal that Ctrl-C does.
pub fn interrupt(child: &Child) {
    let script = format!("kill -INT {}", child.id());
    let status = Command::new("sh").args(["-c", &script]).status().unwrap();
    assert!(status.success());
}

/// The process ID of the only child of a process, if it has one.
fn child_of(pid: u32) -> Option<u32> {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok()?;
    children.trim().parse().ok()
}

/// What follows `Observation` in each entry of a log.
pub fn observations(log: &str) -> Vec<&str> {
    log.lines()
        .filter_map(|line| line.strip_prefix("Observation "))
        .collect()
}

#[test]
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux")),
    ignore = "runs x86 tests natively"
)]
fn each_layer_overrides_the_last_and_a_test_only_itself() {
    let own = SB.replace("SB\n", "Own\nSettings=s=7 layout=line\n");
    let folder = folder(&[
        (
            "m.cfg",
            "size_of_test = 30\nnumber_of_run = 5\nstride = 1\n",
        ),
        ("Own.litmus", &own),
    ]);
    let litmus = |arguments: &str| {
        let line = format!("litmus -mach m -r 2 -st 3 {arguments}");
        let mut litmus = prepare_line(&folder, &line);
        litmus.envs([("LITMUS_AVAIL", "1"), ("LITMUS_SIZE_OF_TEST", "9")]);
        finish(&mut litmus)
    };
    let output = litmus("SB.litmus Own.litmus SB.litmus");
    assert_eq!(
        observations(&output.stdout),
        ["SB Never 0 60", "Own Never 0 14", "SB Never 0 60"]
    );
    assert_eq!(output.stderr.matches("`stride` has no effect").count(), 1);
    assert_eq!(output.stderr.matches("one CPU").count(), 1);

    let shown = litmus("-show-settings Own.litmus").stdout.replace(' ', "");
    for line in [
        "size_of_test=7#testheader",
        "number_of_run=2#commandline",
        "avail=1#environment",
        "seed=auto#built-in",
    ] {
        assert!(
            shown.lines().any(|shown| shown == line),
            "{line} in\n{shown}"
        );
    }
}

#[test]
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux")),
    ignore = "runs x86 tests natively"
)]
fn bad_tests_cost_only_themselves() {
    let wild = "X86_64 W
        { p=8; }
        P0               ;
        movq (p),%rax    ;
        movq (%rax),%rbx ;
        exists (0:rbx=0)";
    let foreign = "PPC P
        {}
        P0   ;
        sync ;";
    let folder = folder(&[
        ("W.litmus", wild),
        ("P.litmus", foreign),
        ("m.cfg", "avail = 1\nlayot = line"),
    ]);
    let output = command(
        &folder,
        "litmus -check -a 1 -s 10 W.litmus P.litmus none.litmus SB.litmus",
    );
    output.assert_status(2);
    assert_eq!(observations(&output.stdout), ["SB Never 0 100"]);
    assert!(output.last_line().starts_with("INCOMPLETE"));
    for part in [
        "W.litmus:5",
        "wild pointer",
        "a test for PPC",
        "none.litmus",
    ] {
        output.assert_stderr_has(part);
    }
    let output = command(&folder, "litmus -mach m.cfg SB.litmus");
    output.assert_status(2);
    output.assert_stderr_has("m.cfg:2");
    output.assert_stderr_has("unknown setting `layot`");
}

#[test]
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux")),
    ignore = "runs x86 tests natively"
)]
fn check_passes_or_fails_with_a_reason() {
    let model = "\"nothing is read from another thread\"
        include \"cos.cat\"
        empty (rf & ext) \\ (IW * R) as hermit\n";
    let folder = folder(&[("hermit.cat", model)]);
    let output = command(&folder, "litmus -check -a 1 -s 10k SB.litmus");
    let verdict = "PASS: no forbidden state in 1 test; \
        1 test ran on one CPU, and so could not show any weak outcome; \
        saw 3 of 4 allowed states (75.0%)\n";
    output.assert_status(0);
    assert!(output.stdout.ends_with(verdict), "{output}");
    let output = command(
        &folder,
        "litmus -check -model hermit.cat -a 1 -s 10k SB.litmus",
    );
    output.assert_status(1);
    output.assert_stdout_has("Forbidden state in SB");
    output.assert_stdout_has("hermit");
    assert!(output.last_line().starts_with("FAIL"));

    // The failing test comes after the first line has gone unread.
    let harmless = "X86 One
        {}
        P0         ;
        MOV [x],$1 ;
        exists (x=1)";
    write(&folder, "One.litmus", harmless);
    let line = "litmus -check -model hermit.cat -a 1 -s 10k One.litmus SB.litmus";
    assert_eq!(status_unread(&folder, line), 1);

    let output = command(&folder, "litmus -check -shard 2/2 SB.litmus");
    output.assert_status(2);
    assert_eq!(output.stdout, "INCOMPLETE: there was no test to check\n");
}

#[test]
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux")),
    ignore = "runs x86 tests natively"
)]
fn compare_never_passes_in_silence() {
    let folder = folder(&[("empty.log", "$ ./run.exe\n")]);
    let run = command(&folder, "litmus -a 1 -s 1k SB.litmus").stdout;
    let sc = command(&folder, "memevents -model sc SB.litmus").stdout;
    write(&folder, "run.log", &run);
    write(&folder, "sc.log", &sc);
    let weak = run.replace("0:EAX=0; 1:EAX=1;", "0:EAX=0; 1:EAX=0;");
    write(&folder, "weak.log", &weak);
    write(&folder, "renamed.log", &run.replace("SB", "MP"));
    write(&folder, "other.log", &run.replace("Hash=", "Hash=0"));
    for (arguments, status, part) in [
        ("compare run.log sc.log", 0, "PASS"),
        ("compare weak.log sc.log", 1, "0:EAX=0; 1:EAX=0;"),
        (
            "compare weak.log sc.log SB.litmus -model sc",
            1,
            "MOV EAX,[y]",
        ),
        ("compare weak.log sc.log SB.litmus", 1, "-model"),
        (
            "compare empty.log sc.log",
            2,
            "empty.log: there are no results",
        ),
        ("compare renamed.log sc.log", 2, "not checked: MP"),
        ("compare other.log sc.log", 2, "SB differs"),
        ("compare sc.log run.log", 2, "comes first"),
        ("sum run.log run.log", 0, "Observation SB Never 0 20000"),
        ("sum run.log other.log", 2, "Observation SB Never 0 10000"),
    ] {
        let output = command(&folder, &format!("litmuskit {arguments}"));
        output.assert_status(status);
        let printed = format!("{}{}", output.stdout, output.stderr);
        assert!(printed.contains(part), "{output}");
    }
}

#[test]
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux")),
    ignore = "runs x86 tests natively"
)]
fn an_interrupt_prints_the_histogram_and_leaves_no_child() {
    let folder = folder(&[("far.cfg", &format!("launch_command = '{LITMUS}'"))]);
    for machine in ["", " -mach far.cfg"] {
        let line = format!("litmus -a 1 -time 600 SB.litmus SB.litmus{machine}");
        let litmus = start(&folder, &line);
        // The process that runs the test is a child of this `litmus`, or of the one it launched.
        let runner = || {
            let child = child_of(litmus.id())?;
            if machine.is_empty() {
                Some(child)
            } else {
                child_of(child)
            }
        };
        wait_until(|| runner().is_some());
        let runner = runner().unwrap().to_string();
        std::thread::sleep(Duration::from_millis(200));
        interrupt(&litmus);
        let output = litmus.wait_with_output().unwrap();
        let log = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert_eq!(observations(&log).len(), 1);
        assert!(log.contains("Interrupted=true"), "{log}");
        assert!(!Path::new("/proc").join(runner).exists(), "{log}");
    }
}

#[test]
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux")),
    ignore = "runs x86 tests natively"
)]
fn a_launch_that_dies_keeps_what_it_finished() {
    // It greets, answers one request, and ends.
    let launch =
        format!("launch_command = sh -c 'echo Welcome; head -1 | \"$0\" \"$1\"' '{LITMUS}'");
    let folder = folder(&[
        ("far.cfg", &launch),
        ("$(x).litmus", &SB.replace("SB", "`x`;'\"")),
    ]);
    let output = command(
        &folder,
        "litmus -mach far -a 1 -s 1 -r 1 $(x).litmus SB.litmus SB.litmus",
    );
    output.assert_status(2);
    assert_eq!(observations(&output.stdout), ["`x`;'\" Never 0 1"]);
    assert_eq!(
        output.stderr.matches("before it had finished SB").count(),
        1,
        "{output}"
    );
}

#[test]
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux")),
    ignore = "runs x86 tests natively"
)]
fn the_experiment_runs_hardened_tests_at_least_as_often() {
    let folder = folder(&[(
        "two.conf",
        "-arch X86 -name T -nprocs 2 -size 4 -relax PodWR -safe Fre,Wse,PodWW",
    )]);
    let output = command(
        &folder,
        "litmuskit experiment -conf two.conf -a 1 -time 0.01 -json -o out",
    );
    output.assert_status(0);
    let parse = |line| serde_json::from_str::<Value>(line).unwrap();
    let cells = Vec::from_iter(output.stdout.lines().map(parse));
    assert_eq!(cells.len(), 2 * 5);
    for cell in &cells {
        // T000-F, for example, is a hardened form of T000.
        let initial_name = &cell["test"].as_str().unwrap()[.."T000".len()];
        let initial = cells.iter().find(|other| other["test"] == initial_name);
        let initial = initial.unwrap();
        assert_eq!(cell["verdict"], "Ok", "{cell}");
        assert!(
            cell["total"].as_u64() >= initial["total"].as_u64(),
            "{cell}"
        );
    }

    // A log from elsewhere, in which a fenced test was not SC.
    let log = read(&folder, "out/hardware.log");
    let (before, after) = log.split_at(log.find("Test T000-F").unwrap());
    let bad_log = before.to_owned() + &after.replacen("=1;", "=7;", 1);
    write(&folder, "bad.log", &bad_log);
    let output = command(
        &folder,
        "litmuskit experiment -conf two.conf -o out -logs bad.log",
    );
    output.assert_status(1);
    assert!(output.stdout.ends_with("not SC: T000-F\n"), "{output}");
    output.assert_stdout_has("model, not hardware");
}

#[test]
#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux")),
    ignore = "plans native runs of x86 tests"
)]
fn the_gauntlet_keeps_eight_of_its_nineteen_presets() {
    let built_in = include_str!("../../../configs/campaigns/gauntlet.toml");
    let presets = &built_in[..built_in.find("[flags").unwrap()];
    let group = "[flags.llc]
        [flags.steal]
        requires = ['llc']
        [flags.borrow]
        [[tests]]
        paths = ['SB.litmus']
        min_llcs = 2
        requires_smt = true
        required_flags = ['llc']
        excluded_flags = ['borrow']";
    let folder = folder(&[("g.toml", &format!("{presets}{group}"))]);
    let output = command(&folder, "litmuskit campaign g.toml -list -host 16s32c2t");
    output.assert_status(0);
    assert!(
        output.stdout.ends_with("16 of 114 cells run, in 16 runs\n"),
        "{output}"
    );
    // A row of the list has a preset in its second column, and then a profile and its fate.
    let running = |profile| {
        let lines = output.stdout.lines();
        let rows = lines.map(|line| line.split_whitespace().collect_vec());
        let running = rows.filter(|row| row[2..4] == [profile, "runs"]);
        running.map(|row| row[1]).join(" ")
    };
    let eight =
        "smt-2llc smt-3llc medium-4llc medium-8llc large-4llc large-8llc near-max-llc max-cpu";
    assert_eq!(running("llc"), eight);
    assert_eq!(running("llc+steal"), eight);

    let small = command(&folder, "litmuskit campaign g.toml -list -host 2s2c2t");
    small.assert_stdout_has("no room for 3s2c2t");
}

#[test]
fn faults_in_a_campaign_file_are_placed() {
    for (text, line, cause) in [
        ("version = 2", 1, "version 1"),
        ("\n[presets]\nbig = '2x4'", 3, "no machine shape"),
        ("[flags.a]\nrequires = ['b']", 2, "unknown flag `b`"),
        (
            "[flags.a]\nsettings = { batch = 0 }",
            2,
            "no value for batch",
        ),
        ("\nnmae = 'x'", 2, "unknown field `nmae`"),
    ] {
        let file = format!("{text}\n[[tests]]\npaths = ['SB.litmus']");
        let folder = folder(&[("c.toml", &file)]);
        let output = command(&folder, "litmuskit campaign c.toml -list");
        output.assert_status(2);
        output.assert_stderr_has(&format!("c.toml:{line}:"));
        output.assert_stderr_has(cause);
    }
}
