//! No command leaves stale results in its folder, and none loses a file that it did not write.

use crate::tools::{SB, command, files_in, folder, read, status_unread, write};
use tempfile::TempDir;

const TWO_TESTS: &str =
    "diy -arch X86 -name T -nprocs 2 -size 4 -relax PodWR -safe Fre,Wse,PodWW -o d";
const ONE_TEST: &str = "diy -arch X86 -name T -nprocs 2 -size 4 -relax PodWR -safe Fre -o d";

/// Runs a command that must work, and gives its messages.
#[track_caller]
fn succeed(folder: &TempDir, line: &str) -> String {
    let output = command(folder, line);
    output.assert_status(0);
    output.stderr
}

fn with_two_tests() -> TempDir {
    folder(&[("Twin.litmus", &SB.replace("SB", "Twin"))])
}

#[test]
fn diy_removes_its_own_old_tests_and_no_others() {
    let folder = folder(&[("d/mine.litmus", SB), ("d/notes.txt", "")]);
    succeed(&folder, TWO_TESTS);
    succeed(
        &folder,
        "diy -arch X86 -name Single -cycle PodWR,Fre,PodWR,Fre -o d",
    );
    let messages = succeed(&folder, ONE_TEST);
    assert_eq!(
        files_in(&folder, "d"),
        [
            "@all",
            "Single.litmus",
            "T000.litmus",
            "mine.litmus",
            "notes.txt"
        ]
    );
    assert_eq!(read(&folder, "d/@all"), "T000.litmus\n");
    assert!(messages.contains("removed 1 file"), "{messages}");
    assert!(
        messages.contains("2 tests that @all does not list"),
        "{messages}"
    );
}

#[test]
fn what_a_user_wrote_or_edited_is_never_lost() {
    let folder = folder(&[("d/T000.litmus", "mine"), ("c/Makefile", "all:")]);
    succeed(&folder, TWO_TESTS);
    write(&folder, "d/T000.litmus", "edited, and in the way");
    write(&folder, "d/T001.litmus", "edited");
    succeed(&folder, ONE_TEST);
    assert_eq!(read(&folder, "d/T000.litmus.~1~"), "mine");
    assert_eq!(read(&folder, "d/T000.litmus.~2~"), "edited, and in the way");
    assert_eq!(read(&folder, "d/T001.litmus"), "edited");

    succeed(&folder, "litmus -o c SB.litmus");
    assert_eq!(read(&folder, "c/Makefile.~1~"), "all:");
}

#[test]
fn rewritten_and_hardened_tests_are_those_of_the_last_batch() {
    let folder = with_two_tests();
    for (line, file) in [
        ("offence -o F", "SB-F.litmus"),
        ("memevents -model sc -require -o R", "SB.litmus"),
    ] {
        let output = line.rsplit(' ').next().unwrap();
        succeed(&folder, &format!("{line} SB.litmus Twin.litmus"));
        succeed(&folder, &format!("{line} SB.litmus"));
        assert_eq!(files_in(&folder, output), ["@all", file]);

        // A mistyped name costs nothing.
        command(&folder, &format!("{line} SB.litmsu")).assert_status(2);
        assert_eq!(files_in(&folder, output), ["@all", file]);
        assert_eq!(
            read(&folder, &format!("{output}/@all")),
            format!("{file}\n")
        );
    }
}

#[test]
fn tests_that_are_hardened_one_at_a_time_add_up() {
    let folder = with_two_tests();
    succeed(&folder, "offence -o F SB.litmus");
    succeed(&folder, "offence -o F Twin.litmus");
    assert_eq!(
        files_in(&folder, "F"),
        ["@all", "SB-F.litmus", "Twin-F.litmus"]
    );

    write(&folder, "Twin.litmus", &SB.replace("SB", "Renamed"));
    succeed(&folder, "offence -o F Twin.litmus");
    assert_eq!(
        files_in(&folder, "F"),
        ["@all", "Renamed-F.litmus", "SB-F.litmus"]
    );

    // An index is a batch, however short it is.
    write(&folder, "@one", "SB.litmus\n");
    succeed(&folder, "offence -o F @one");
    assert_eq!(files_in(&folder, "F"), ["@all", "SB-F.litmus"]);
}

#[test]
fn other_techniques_other_shards_and_inputs_stay() {
    let folder = with_two_tests();
    succeed(&folder, "offence -o H SB.litmus");
    succeed(&folder, "offence -technique lock -o H SB.litmus");
    succeed(&folder, "offence -o H H/SB-F.litmus");
    assert_eq!(
        files_in(&folder, "H"),
        ["@all", "SB-F-F.litmus", "SB-F.litmus", "SB-L.litmus"]
    );

    for shard in ["1/2", "2/2"] {
        succeed(
            &folder,
            &format!("memevents -require -shard {shard} -o R SB.litmus Twin.litmus"),
        );
    }
    assert_eq!(files_in(&folder, "R"), ["@all", "SB.litmus", "Twin.litmus"]);
}

#[test]
fn a_test_has_only_its_latest_pictures() {
    let folder = with_two_tests();
    succeed(&folder, "memevents -show prop -o p Twin.litmus");
    succeed(&folder, "memevents -show all -o p SB.litmus");
    assert_eq!(files_in(&folder, "p").len(), 5);
    succeed(&folder, "memevents -show prop -o p SB.litmus");
    assert_eq!(files_in(&folder, "p"), ["SB.svg", "Twin.svg"]);

    write(&folder, "SB.litmus", &SB.replace("0:EAX=0", "0:EAX=7"));
    succeed(&folder, "memevents -show prop -o p SB.litmus");
    assert_eq!(files_in(&folder, "p"), ["Twin.svg"]);
}

#[test]
fn a_program_built_from_an_earlier_export_is_moved_aside() {
    let folder = with_two_tests();
    succeed(&folder, "litmus -o c SB.litmus");
    write(&folder, "c/run.exe", "runs SB");
    succeed(&folder, "litmus -o c SB.litmus");
    assert_eq!(read(&folder, "c/run.exe"), "runs SB");
    succeed(&folder, "litmus -o c Twin.litmus");
    assert_eq!(
        files_in(&folder, "c"),
        [
            "Makefile",
            "core.h",
            "driver.c",
            "driver.h",
            "histogram.c",
            "log.c",
            "platform.c",
            "platform.h",
            "run.exe.~1~",
            "tests.c"
        ]
    );
}

#[test]
fn a_closed_pipe_leaves_a_whole_folder() {
    let folder = folder(&[]);
    for number in 0..400 {
        let test = SB.replace("SB", &format!("SB{number}"));
        write(&folder, &format!("in/{number}.litmus"), &test);
    }
    assert_eq!(status_unread(&folder, "offence -json -o F in"), 0);
    assert_eq!(read(&folder, "F/@all").lines().count(), 400);
}

#[test]
fn a_ledger_reaches_nothing_outside_its_folder() {
    let folder = folder(&[]);
    succeed(&folder, TWO_TESTS);
    write(&folder, "outside.litmus", &read(&folder, "d/T001.litmus"));
    let ledger = read(&folder, "d/.written-by-litmuskit");
    let damaged = ledger.replace("T001", "../outside") + "{\"cut short";
    write(&folder, "d/.written-by-litmuskit", &damaged);
    succeed(&folder, ONE_TEST);
    assert!(folder.path().join("outside.litmus").exists());
}

#[test]
fn tests_that_are_rewritten_one_at_a_time_add_up() {
    let folder = with_two_tests();
    for test in ["SB", "Twin", "SB"] {
        succeed(
            &folder,
            &format!("memevents -model sc -require -o q {test}.litmus"),
        );
    }
    assert_eq!(files_in(&folder, "q"), ["@all", "SB.litmus", "Twin.litmus"]);
    assert_eq!(read(&folder, "q/@all"), "Twin.litmus\nSB.litmus\n");
}

#[test]
fn single_cycles_add_up_in_the_index_too() {
    let folder = folder(&[]);
    succeed(&folder, ONE_TEST);
    succeed(&folder, "diy -arch X86 -cycle PodWR,Fre,PodWR,Fre -o d");
    succeed(&folder, "diy -arch X86 -cycle PodWW,Rfe,PodRR,Fre -o d");
    succeed(
        &folder,
        "diy -arch X86 -cycle PodWW,Rfe,PodRR,Fre -name Mine -o d",
    );
    assert_eq!(
        files_in(&folder, "d"),
        [
            "@all",
            "MP.litmus",
            "Mine.litmus",
            "SB.litmus",
            "T000.litmus"
        ]
    );
    assert_eq!(
        read(&folder, "d/@all"),
        "T000.litmus\nSB.litmus\nMP.litmus\nMine.litmus\n"
    );
}

#[test]
fn another_cycle_of_the_same_name_is_kept() {
    let folder = folder(&[]);
    succeed(
        &folder,
        "diy -arch X86 -cycle PodWR,Fre,PodWR,Fre -name N -o d",
    );
    let first = read(&folder, "d/N.litmus");
    for arch in ["X86", "X86", "PPC"] {
        succeed(
            &folder,
            &format!("diy -arch {arch} -cycle PodWW,Rfe,PodRR,Fre -name N -o d"),
        );
    }
    assert_eq!(
        files_in(&folder, "d"),
        ["@all", "N.litmus", "N.litmus.~1~", "N.litmus.~2~"]
    );
    assert_eq!(read(&folder, "d/N.litmus.~1~"), first);
}
