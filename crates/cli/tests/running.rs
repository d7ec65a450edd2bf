//! `litmus`, `sum`, `compare`, `experiment` and `campaign`, as users call them.
//!
//! Other tests run meanwhile, so these keep to one CPU, and need no weak outcome from the machine.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use crate::tools::{SB, command, folder, status_unread};
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;

const LITMUS: &str = env!("CARGO_BIN_EXE_litmus");

pub fn start(folder: &TempDir, program: &str, arguments: &str) -> Child {
    let mut command = Command::new(program);
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

pub fn wait_until(mut condition: impl FnMut() -> bool) {
    assert!(
        (0..6000)
            .inspect(|_| std::thread::sleep(Duration::from_millis(10)))
            .any(|_| condition())
    );
}

pub fn interrupt(child: &Child) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}

pub fn observations(log: &str) -> Vec<&str> {
    log.lines()
        .filter_map(|line| line.strip_prefix("Observation "))
        .collect()
}

#[test]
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
        let mut litmus = Command::new(LITMUS);
        litmus
            .envs([("LITMUS_AVAIL", "1"), ("LITMUS_SIZE_OF_TEST", "9")])
            .current_dir(&folder);
        let output = litmus
            .args(["-mach", "m", "-r", "2", "-st", "3"])
            .args(arguments.split(' '))
            .output()
            .unwrap();
        (
            String::from_utf8(output.stdout).unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    let (log, notes) = litmus("SB.litmus Own.litmus SB.litmus");
    assert_eq!(
        observations(&log),
        ["SB Never 0 60", "Own Never 0 14", "SB Never 0 60"]
    );
    assert_eq!(
        (
            notes.matches("`stride` has no effect").count(),
            notes.matches("one CPU").count()
        ),
        (1, 1)
    );

    let shown = litmus("-show-settings Own.litmus").0.replace(' ', "");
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
fn bad_tests_cost_only_themselves() {
    let wild = "X86_64 W\n{ p=8; }\nP0;\nmovq (p),%rax;\nmovq (%rax),%rbx;\nexists (0:rbx=0)";
    let folder = folder(&[
        ("W.litmus", wild),
        ("P.litmus", "PPC P\n{}\nP0;\nsync;\n"),
        ("m.cfg", "avail = 1\nlayot = line"),
    ]);
    let (status, log, errors) = command(
        &folder,
        "litmus -check -a 1 -s 10 W.litmus P.litmus none.litmus SB.litmus",
    );
    assert_eq!((status, observations(&log)), (2, vec!["SB Never 0 100"]));
    assert!(log.lines().last().unwrap().starts_with("INCOMPLETE"));
    for part in [
        "W.litmus:5",
        "wild pointer",
        "a test for PPC",
        "none.litmus",
    ] {
        assert!(errors.contains(part), "{part} in\n{errors}");
    }
    let (status, _, errors) = command(&folder, "litmus -mach m.cfg SB.litmus");
    assert!(
        status == 2 && errors.contains("m.cfg:2") && errors.contains("unknown setting `layot`"),
        "{errors}"
    );
}

#[test]
fn check_passes_or_fails_with_a_reason() {
    let model = "\"nothing is read from another thread\"\ninclude \"cos.cat\"\nempty (rf & ext) \\ (IW * R) as hermit\n";
    let folder = folder(&[("hermit.cat", model)]);
    let (status, log, _) = command(&folder, "litmus -check -a 1 -s 10k SB.litmus");
    let verdict = "PASS: no forbidden state in 1 test; 1 test ran on one CPU, and so could not show any weak outcome; \
                   saw 3 of 4 allowed states (75.0%)\n";
    assert!(status == 0 && log.ends_with(verdict), "{log}");
    let (status, log, _) = command(
        &folder,
        "litmus -check -model hermit.cat -a 1 -s 10k SB.litmus",
    );
    assert!(
        status == 1 && log.contains("Forbidden state in SB") && log.contains("hermit"),
        "{log}"
    );
    assert!(log.lines().last().unwrap().starts_with("FAIL"));

    // The failing test comes after the first line has gone unread.
    fs::write(
        folder.path().join("One.litmus"),
        "X86 One\n{}\nP0;\nMOV [x],$1;\nexists (x=1)",
    )
    .unwrap();
    assert_eq!(
        status_unread(
            &folder,
            "litmus -check -model hermit.cat -a 1 -s 10k One.litmus SB.litmus"
        ),
        1
    );

    let (status, log, _) = command(&folder, "litmus -check -shard 2/2 SB.litmus");
    assert_eq!(
        (status, log.as_str()),
        (2, "INCOMPLETE: there was no test to check\n")
    );
}

#[test]
fn compare_never_passes_in_silence() {
    let folder = folder(&[("empty.log", "$ ./run.exe\n")]);
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let (run, sc) = (
        command(&folder, "litmus -a 1 -s 1k SB.litmus").1,
        command(&folder, "memevents -model sc SB.litmus").1,
    );
    write("run.log", &run);
    write("sc.log", &sc);
    write(
        "weak.log",
        &run.replace("0:EAX=0; 1:EAX=1;", "0:EAX=0; 1:EAX=0;"),
    );
    write("renamed.log", &run.replace("SB", "MP"));
    write("other.log", &run.replace("Hash=", "Hash=0"));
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
        let (found, out, errors) = command(&folder, &format!("litmuskit {arguments}"));
        assert!(
            found == status && (out.clone() + &errors).contains(part),
            "{arguments}: {found}\n{out}{errors}"
        );
    }
}

#[test]
fn an_interrupt_prints_the_histogram_and_leaves_no_child() {
    let folder = folder(&[("far.cfg", &format!("launch_command = '{LITMUS}'"))]);
    for machine in ["", " -mach far.cfg"] {
        let litmus = start(
            &folder,
            LITMUS,
            &format!("-a 1 -time 600 SB.litmus SB.litmus{machine}"),
        );
        let child = |pid: &str| {
            fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"))
                .unwrap_or_default()
                .trim()
                .to_owned()
        };
        let runner = || {
            if machine.is_empty() {
                child(&litmus.id().to_string())
            } else {
                child(&child(&litmus.id().to_string()))
            }
        };
        wait_until(|| !runner().is_empty());
        let runner = runner();
        std::thread::sleep(Duration::from_millis(200));
        interrupt(&litmus);
        let output = litmus.wait_with_output().unwrap();
        let log = String::from_utf8(output.stdout).unwrap();
        assert_eq!(
            (output.status.code(), observations(&log).len()),
            (Some(2), 1)
        );
        assert!(
            log.contains("Interrupted=true") && !Path::new("/proc").join(runner).exists(),
            "{log}"
        );
    }
}

#[test]
fn a_launch_that_dies_keeps_what_it_finished() {
    // It greets, answers one request, and ends.
    let launch =
        format!("launch_command = sh -c 'echo Welcome; head -1 | \"$0\" \"$1\"' '{LITMUS}'");
    let folder = folder(&[
        ("far.cfg", &launch),
        ("$(x).litmus", &SB.replace("SB", "`x`;'\"")),
    ]);
    let (status, log, errors) = command(
        &folder,
        "litmus -mach far -a 1 -s 1 -r 1 $(x).litmus SB.litmus SB.litmus",
    );
    assert_eq!((status, observations(&log)), (2, vec!["`x`;'\" Never 0 1"]));
    assert_eq!(
        errors.matches("before it had finished SB").count(),
        1,
        "{errors}"
    );
}

#[test]
fn the_experiment_runs_hardened_tests_at_least_as_often() {
    let folder = folder(&[(
        "two.conf",
        "-arch X86 -name T -nprocs 2 -size 4 -relax PodWR -safe Fre,Wse,PodWW",
    )]);
    let (status, cells, errors) = command(
        &folder,
        "litmuskit experiment -conf two.conf -a 1 -time 0.01 -json -o out",
    );
    assert_eq!(status, 0, "{errors}");
    let cells = Vec::from_iter(
        cells
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()),
    );
    assert_eq!(cells.len(), 2 * 5);
    for cell in &cells {
        let initial = cells
            .iter()
            .find(|other| other["test"] == cell["test"].as_str().unwrap()[..4])
            .unwrap();
        assert!(
            cell["verdict"] == "Ok" && cell["total"].as_u64() >= initial["total"].as_u64(),
            "{cell}"
        );
    }

    // A log from elsewhere, in which a fenced test was not SC.
    let log = fs::read_to_string(folder.path().join("out/hardware.log")).unwrap();
    let (before, after) = log.split_at(log.find("Test T000-F").unwrap());
    fs::write(
        folder.path().join("bad.log"),
        before.to_owned() + &after.replacen("=1;", "=7;", 1),
    )
    .unwrap();
    let (status, tables, _) = command(
        &folder,
        "litmuskit experiment -conf two.conf -o out -logs bad.log",
    );
    assert!(
        status == 1
            && tables.ends_with("not SC: T000-F\n")
            && tables.contains("model, not hardware"),
        "{tables}"
    );
}

#[test]
fn the_gauntlet_keeps_eight_of_its_nineteen_presets() {
    let built_in = include_str!("../../../configs/campaigns/gauntlet.toml");
    let presets = &built_in[..built_in.find("[flags").unwrap()];
    let group = "[flags.llc]\n[flags.steal]\nrequires = ['llc']\n[flags.borrow]\n[[tests]]\npaths = ['SB.litmus']\n\
                 min_llcs = 2\nrequires_smt = true\nrequired_flags = ['llc']\nexcluded_flags = ['borrow']";
    let folder = folder(&[("g.toml", &format!("{presets}{group}"))]);
    let (status, cells, _) = command(&folder, "litmuskit campaign g.toml -list -host 16s32c2t");
    assert!(
        status == 0 && cells.ends_with("16 of 114 cells run, in 16 runs\n"),
        "{cells}"
    );
    let running = |profile| {
        let rows = cells
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace()));
        Vec::from_iter(
            rows.filter(|row| row[2..4] == [profile, "runs"])
                .map(|row| row[1]),
        )
        .join(" ")
    };
    let eight =
        "smt-2llc smt-3llc medium-4llc medium-8llc large-4llc large-8llc near-max-llc max-cpu";
    assert_eq!([running("llc"), running("llc+steal")], [eight; 2]);
    assert!(
        command(&folder, "litmuskit campaign g.toml -list -host 2s2c2t")
            .1
            .contains("no room for 3s2c2t")
    );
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
        let folder = folder(&[(
            "c.toml",
            &format!("{text}\n[[tests]]\npaths = ['SB.litmus']"),
        )]);
        let (status, _, errors) = command(&folder, "litmuskit campaign c.toml -list");
        assert!(
            status == 2 && errors.contains(&format!("c.toml:{line}:")) && errors.contains(cause),
            "{errors}"
        );
    }
}
