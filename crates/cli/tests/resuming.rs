//! The folders of campaigns and experiments: stopped, started again, changed in between, or shared
//! by mistake.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use crate::running::{interrupt, observations, start, wait_until};
use crate::tools::{SB, command, files_in, folder, read, write};
use std::fs;
use std::path::PathBuf;
use std::process::Child;
use tempfile::TempDir;

/// A campaign of two short runs.
const CAMPAIGN: &str = "[settings]
    s = 100
    r = 1
    avail = 1
    [flags]
    a.settings.stall = 1
    [[tests]]
    paths = ['SB.litmus']";
const TWO_TESTS: &str = "-arch X86 -name T -nprocs 2 -size 4 -relax PodWR -safe Fre,Wse,PodWW";
const QUICK: &str = "litmuskit experiment -conf two.conf -a 1 -o out -s 10";
const SLOW: &str = "litmuskit experiment -conf two.conf -a 1 -o out -batches F -time 1";

/// Ends a process without giving it a chance to tidy up.
fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_killed_campaign_resumes_with_each_run_counted_once() {
    let file = "name = 'saumur'
        [settings]
        s = '20k'
        [presets]
        one = '1s1c1t'
        [flags]
        a.settings.stall = 1
        b.settings.layout = 'line'
        c.settings.skew = 0
        [[tests]]
        paths = ['SB.litmus']";
    let folder = folder(&[("c.toml", file)]);
    let path = |name: &str| folder.path().join("saumur").join(name);
    for log in ["S.00", "S.03"] {
        let campaign = start(&folder, "litmuskit campaign c.toml");
        wait_until(|| path(log).exists());
        kill(campaign);
    }
    let finished = fs::read(path("S.00")).unwrap();
    let output = command(&folder, "litmuskit campaign c.toml");
    output.assert_status(0);
    output.assert_stdout_has("0/1600000");
    assert_eq!(
        observations(&read(&folder, "saumur/S.X")),
        ["SB Never 0 1600000"]
    );
    assert_eq!(fs::read(path("S.00")).unwrap(), finished);
    let runs = read(&folder, "saumur/saumur.txt");
    let last_run = runs.lines().last().unwrap();
    assert!(last_run.contains("profile a+b+c"), "{runs}");

    let output = command(&folder, "litmuskit campaign c.toml -s 5");
    output.assert_status(2);
    output.assert_stderr_has("other tests, runs or settings");
}

#[test]
fn a_campaign_keeps_no_verdict_of_a_test_that_was_edited() {
    let folder = folder(&[("c.toml", CAMPAIGN)]);
    command(&folder, "litmuskit campaign c.toml").assert_status(0);
    let sum = read(&folder, "c/S.X");
    let other_condition = SB.replace("EAX=0", "EAX=1");
    // None of these changes the hash.
    for edited in [
        other_condition.clone(),
        SB.replace("exists", "~exists"),
        SB.replace("exists", "filter (0:EAX=1)\nexists"),
        SB.replace("SB\n", "SB\nSettings=s=5\n"),
    ] {
        write(&folder, "SB.litmus", &edited);
        let output = command(&folder, "litmuskit campaign c.toml");
        assert_eq!(output.status, 2, "{edited}{output}");
        assert!(output.stdout.is_empty(), "{edited}{output}");
        assert!(
            output.stderr.contains("the test SB has changed"),
            "{edited}{output}"
        );
        assert_eq!(read(&folder, "c/S.X"), sum);
    }

    // Nor does a title or a comment make it another test.
    let annotated = SB
        .replace("SB\n", "SB\n\"Store buffering\"\n")
        .replace("|", " (* on *) | ");
    write(&folder, "SB.litmus", &annotated);
    let output = command(&folder, "litmuskit campaign c.toml");
    output.assert_status(0);
    assert_eq!(output.stderr.matches("already done").count(), 2, "{output}");

    write(&folder, "SB.litmus", &other_condition);
    for log in ["c/S.00", "c/S.01"] {
        fs::remove_file(folder.path().join(log)).unwrap();
    }
    command(&folder, "litmuskit campaign c.toml").assert_status(0);
    assert!(read(&folder, "c/S.X").contains("Condition exists (0:EAX=1 /\\ 1:EAX=1)"));
}

#[test]
fn a_campaign_with_runs_to_do_has_no_sum() {
    let folder = folder(&[("c.toml", CAMPAIGN)]);
    command(&folder, "litmuskit campaign c.toml");
    for log in ["c/S.00", "c/S.01"] {
        fs::remove_file(folder.path().join(log)).unwrap();
    }
    let campaign = start(&folder, "litmuskit campaign c.toml -time 600");
    wait_until(|| files_in(&folder, "c") == ["c.txt", "campaign.json"]);
    kill(campaign);
}

#[test]
fn a_manifest_that_cannot_be_read_costs_no_log() {
    let folder = folder(&[("c.toml", CAMPAIGN)]);
    command(&folder, "litmuskit campaign c.toml");
    let log = read(&folder, "c/S.00");
    for (manifest, cause) in [
        ("{\"version\":2,", "damaged"),
        ("{\"version\":3}", "a later release"),
    ] {
        write(&folder, "c/campaign.json", manifest);
        let output = command(&folder, "litmuskit campaign c.toml");
        output.assert_status(2);
        output.assert_stderr_has("campaign.json");
        output.assert_stderr_has(cause);
        assert_eq!(read(&folder, "c/campaign.json"), manifest);
        assert_eq!(read(&folder, "c/S.00"), log);
    }
}

/// The log of the first family of an experiment that has not finished.
fn first_part(folder: &TempDir) -> Option<PathBuf> {
    let subfolders = fs::read_dir(folder.path().join("out/unfinished")).ok()?;
    subfolders
        .flatten()
        .map(|entry| entry.path().join("T000.part"))
        .find(|part| part.exists())
}

/// Starts a slow experiment, and waits until it is half done.
fn half_done(folder: &TempDir) -> Child {
    let experiment = start(folder, SLOW);
    wait_until(|| first_part(folder).is_some());
    experiment
}

#[test]
fn an_interrupted_experiment_leaves_the_last_one_whole() {
    let folder = folder(&[("two.conf", TWO_TESTS)]);
    command(&folder, QUICK).assert_status(0);
    let results = || {
        ["hardware.log", "tables.txt", "@all", "L/@all"]
            .map(|name| read(&folder, &format!("out/{name}")))
    };
    let before = results();
    let mut second = half_done(&folder);
    interrupt(&second);
    assert_eq!(second.wait().unwrap().code(), Some(2));
    assert_eq!(results(), before);

    // Other settings neither take up what it finished nor destroy it.
    let output = command(&folder, QUICK);
    output.assert_status(0);
    assert!(!output.stderr.contains("Resuming"), "{output}");
    assert!(first_part(&folder).is_some(), "{output}");
}

#[test]
fn a_killed_experiment_resumes_and_none_shares_its_folder() {
    let folder = folder(&[("two.conf", TWO_TESTS), ("c.toml", CAMPAIGN)]);
    let experiment = start(&folder, &SLOW.replace("-time 1", "-time 600"));
    wait_until(|| folder.path().join("out/unfinished").exists());
    let intruders = [QUICK, "litmuskit campaign c.toml -o out"].map(|line| command(&folder, line));
    kill(experiment);
    for intruder in intruders {
        intruder.assert_status(2);
        intruder.assert_stderr_has("is running in this folder");
    }
    fs::remove_dir_all(folder.path().join("out")).unwrap();

    let experiment = half_done(&folder);
    kill(experiment);
    let finished = fs::read_to_string(first_part(&folder).unwrap()).unwrap();
    let output = command(&folder, SLOW);
    output.assert_status(0);
    output.assert_stderr_has("Resuming: 1 of 2");
    let log = read(&folder, "out/hardware.log");
    assert!(log.starts_with(&finished), "{log}");
    assert_eq!(observations(&log).len(), 4, "{log}");
    assert!(!folder.path().join("out/unfinished").exists());
}

#[test]
fn an_experiment_leaves_nothing_of_a_larger_one_but_its_measurements() {
    let one_test = TWO_TESTS
        .replace("Fre,Wse,PodWW", "Fre")
        .replace("-name T", "-name U");
    let folder = folder(&[
        ("two.conf", TWO_TESTS),
        ("one.conf", &one_test),
        ("box.cfg", "avail = 1"),
    ]);
    command(&folder, QUICK);
    write(&folder, "out/L/notes.txt", "mine");
    let log = read(&folder, "out/hardware.log");

    command(&folder, &format!("{QUICK} -batches F -mach box.cfg")).assert_status(0);
    let common = [
        "@all",
        "F",
        "L",
        "box.log",
        "hardware.log",
        "initial",
        "report.html",
        "tables.txt",
        "tso.log",
    ];
    assert_eq!(files_in(&folder, "out"), common);
    assert_eq!(files_in(&folder, "out/L"), ["notes.txt"]);

    let smaller = QUICK.replace("two", "one");
    command(&folder, &format!("{smaller} -batches F -mach box.cfg")).assert_status(0);
    assert_eq!(files_in(&folder, "out/F"), ["@all", "U000-F.litmus"]);
    assert!(!folder.path().join("out/hardware.log").exists());
    assert_eq!(read(&folder, "out/hardware.log.~1~"), log);

    // With no result at all, nothing changes.
    let tables = read(&folder, "out/tables.txt");
    command(&folder, &format!("{QUICK} -fold never")).assert_status(2);
    command(&folder, &format!("{QUICK} -logs none.log")).assert_status(2);
    assert_eq!(read(&folder, "out/tables.txt"), tables);
}

#[test]
fn a_machine_may_have_the_name_of_its_model() {
    let folder = folder(&[("two.conf", TWO_TESTS), ("tso.cfg", "")]);
    let output = command(&folder, &format!("{QUICK} -batches F -mach tso.cfg"));
    output.assert_status(0);
    assert!(read(&folder, "out/tso.log").contains("States"));
    assert!(read(&folder, "out/tso-hardware.log").contains("Histogram"));
}

#[test]
fn a_campaign_may_have_the_name_of_its_tables() {
    let folder = folder(&[("tables.toml", CAMPAIGN)]);
    let output = command(&folder, "litmuskit campaign tables.toml");
    output.assert_status(0);
    assert_eq!(read(&folder, "tables/tables.txt"), output.stdout);
    assert!(read(&folder, "tables/tables-runs.txt").starts_with("S.00: preset"));
}

#[test]
fn an_experiment_replaces_a_report_that_was_made_again() {
    let folder = folder(&[("two.conf", TWO_TESTS)]);
    let experiment = format!("{QUICK} -batches F");
    for line in [
        &experiment,
        "litmuskit report out",
        "litmuskit report -o out/report.html out",
        &experiment,
    ] {
        let output = command(&folder, line);
        output.assert_status(0);
        assert!(!output.stderr.contains("in the way"), "{line}: {output}");
    }
    assert!(!folder.path().join("out/report.html.~1~").exists());
}
