//! The options that users of herd7 and litmus7 type.

use crate::tools::{Output, files_in, finish, folder, prepare_line, read, shipped, write};
use tempfile::TempDir;

/// A folder with SB, MP and these files.
fn with_mp(files: &[(&str, &str)]) -> TempDir {
    let folder = folder(files);
    write(&folder, "MP.litmus", &shipped("classic/x86/MP"));
    folder
}

fn run(folder: &TempDir, line: &str) -> Output {
    finish(&mut prepare_line(folder, line))
}

#[test]
fn kinds_and_conditions_change_the_question_and_keep_the_hash() {
    let kinds = "\u{feff}# kinds\r\n\r\nSB\tFORBID # why\r\nMP ---\r\n";
    let conds = "SB \"forall\n (x=1)\"\nMP ~exists (1:EAX=1)\n";
    let folder = with_mp(&[("kinds", kinds), ("conds", conds)]);
    let changed = run(
        &folder,
        "memevents -kinds kinds -conds conds SB.litmus MP.litmus",
    );
    changed.assert_stdout_has("Condition ~exists (x=1)");
    changed.assert_stdout_has("Condition ~exists (1:EAX=1)");
    let plain = run(&folder, "memevents SB.litmus").stdout;
    changed.assert_stdout_has(
        plain
            .lines()
            .find(|line| line.starts_with("Hash="))
            .unwrap(),
    );
}

#[test]
fn a_fault_in_a_list_is_shown_in_its_place() {
    for (option, text, message) in [
        ("-kinds", "\nSB Maybe\n", "found `Maybe`"),
        ("-conds", "\nSB \"exists (x=1)\n", "never closed"),
        ("-conds", "\nSB \"exists (7:EAX=1)\"\n", "7"),
    ] {
        let output = run(
            &folder(&[("list", text)]),
            &format!("memevents {option} list SB.litmus"),
        );
        output.assert_status(2);
        output.assert_stderr_has(message);
        output.assert_stderr_has("list:2");
    }
}

#[test]
fn names_choose_among_tests() {
    let folder = with_mp(&[("names", "MP\n"), ("bad.litmus", "X86 bad\nnonsense")]);
    for option in ["-names names", "-oknames MP", "-nonames SB,bad"] {
        let output = run(&folder, &format!("memevents {option} ."));
        output.assert_status(0);
        output.assert_stdout_has("Test MP");
        assert!(!output.stdout.contains("Test SB"), "{output}");
    }
    run(&folder, "memevents -excl names MP.litmus").assert_stderr_has("leave out every test");
}

#[test]
fn checks_can_be_skipped() {
    let model = "include \"cos.cat\"\nprocedure p(r) = acyclic r end\ncall p(po | rf | ca) as all";
    let folder = with_mp(&[("m.cat", model), ("c.cfg", "skipchecks tso\ntimeout none")]);
    for (options, observation) in [
        ("-skipchecks total-store-order", "Sometimes"),
        ("-skipchecks coherence,atomicity", "Never"),
        ("-conf c.cfg", "Sometimes"),
        ("-through invalid", "Sometimes"),
        ("-through none -timeout none", "Never"),
        ("-model m.cat", "Never"),
        ("-model m.cat -skipcheck all", "Sometimes"),
        ("-model uniproc.cat", "Sometimes"),
        ("-model x86tso-mixed.cat", "Never"),
    ] {
        let output = run(&folder, &format!("memevents {options} MP.litmus"));
        output.assert_stdout_has(&format!("Observation MP {observation}"));
    }
    let misspelt = run(&folder, "memevents -skipchecks tos MP.litmus");
    misspelt.assert_status(2);
    misspelt.assert_stderr_has("no check `tos`");
}

#[test]
fn includes_come_from_the_working_folder_too() {
    let files = [
        ("models/m.cat", "include \"mine.cat\""),
        ("mine.cat", "include \"sc.cat\""),
    ];
    let folder = folder(&files);
    run(&folder, "memevents -model models/m.cat SB.litmus").assert_stdout_has("SB Never");
    run(&folder, "memevents -model arm.cat SB.litmus").assert_stderr_has("with -I");
}

#[test]
fn a_primitive_that_the_model_ignores_can_be_drawn() {
    let test = "X86 D\n{}\nP0;\nMOV EAX,[x];\nMOV [y],EAX;\nexists (y=0)";
    let folder = folder(&[("D.litmus", test)]);
    run(
        &folder,
        "memevents -show prop -doshow data -dot -o out D.litmus",
    )
    .assert_status(0);
    assert!(read(&folder, "out/D.dot").contains("data"));
}

#[test]
fn other_real_options_are_refused_by_name() {
    for (line, message) in [
        (
            "memevents -view gv",
            "not supported: herd7's option `-view`",
        ),
        ("memevents -v", "not supported: herd7's option `-v`"),
        ("litmus -hexa", "not supported: litmus7's option `-hexa`"),
    ] {
        let output = run(&folder(&[]), &format!("{line} SB.litmus"));
        output.assert_status(2);
        output.assert_stderr_has(message);
    }
}

#[test]
fn an_export_can_be_an_archive() {
    let folder = folder(&[("out/x.tar", "the user's own")]);
    for name in ["x.tar", "x.tar", "x.tgz", "x.tgz"] {
        let options = "-mach x86_64 -mem direct -ccopts -pthread";
        run(
            &folder,
            &format!("litmus {options} -o out/{name} SB.litmus"),
        )
        .assert_status(0);
    }
    assert_eq!(files_in(&folder, "out"), ["x.tar", "x.tar.~1~", "x.tgz"]);
    assert_eq!(read(&folder, "out/x.tar.~1~"), "the user's own");
    let file = std::fs::File::open(folder.path().join("out/x.tar")).unwrap();
    tar::Archive::new(file)
        .unpack(folder.path().join("unpacked"))
        .unwrap();
    assert!(read(&folder, "unpacked/Makefile").contains("run.exe"));
}
