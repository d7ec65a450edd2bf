//! `memevents` and `races` as commands: arguments, exit codes and the files that they write.

use super::SB;
use crate::tools::{Output, command, files_in, finish, folder_of, prepare, read, run};
use std::fs::File;
use std::process::Stdio;
use tempfile::TempDir;

/// SB under another name.
fn named(name: &str) -> String {
    SB.replace("X86 SB", &format!("X86 {name}"))
}

fn memevents(root: &TempDir, arguments: &[&str]) -> Output {
    run(root.path(), "memevents", arguments)
}

/// The names of the tests in a log.
fn names(log: &str) -> Vec<&str> {
    log.lines()
        .filter_map(|line| line.strip_prefix("Test ")?.split(' ').next())
        .collect()
}

#[test]
fn a_bad_test_costs_only_itself_and_results_keep_their_order() {
    let root = folder_of(&[
        ("a b/one.litmus", &named("one")),
        ("a b/bad.litmus", &SB.replace("MOV [y]", "MOO [y]")),
        ("a b/deep/two.litmus", &named("two")),
        ("a b/deep/@all", "two.litmus"),
        (
            "a b/@all",
            "\u{feff}# a comment\r\n\r\n deep/@all \r\nbad.litmus\nabsent.litmus\n\
             one.litmus # the last\n",
        ),
    ]);
    for jobs in ["1", "3"] {
        let output = memevents(&root, &["-j", jobs, "a b/@all", "a b/deep"]);
        output.assert_status(2);
        assert_eq!(names(&output.stdout), vec!["two", "one", "two"]);
        output.assert_stderr_has("unknown instruction `MOO`");
        output.assert_stderr_has("bad.litmus:4:16");
        output.assert_stderr_has("absent.litmus");
    }
    let shard = memevents(&root, &["-shard", "2/2", "a b/one.litmus", "a b/deep"]);
    assert_eq!(names(&shard.stdout), ["two"]);
}

#[test]
fn bad_usage_and_endless_input_exit_with_2() {
    let root = folder_of(&[
        ("t.litmus", SB),
        ("@loop", "@loop"),
        ("empty/.keep", ""),
        ("c.cfg", "strictskip true"),
        ("loop.cfg", "conf loop.cfg"),
        ("loop.cat", "let rec f x = f x let a = f po"),
        ("long.cat", &format!("acyclic po{}", "; po".repeat(100_000))),
        ("many.cat", &"let a = po\n".repeat(200_000)),
        ("loop.def", "f(x) f(x)"),
        ("c.litmus", "C c {} P0(int *x) { f(x); }"),
    ]);
    let assert_refused = |arguments: &str, cause: &str| {
        let output = command(&root, &format!("memevents {arguments}"));
        output.assert_status(2);
        assert!(output.stdout.is_empty(), "{output}");
        output.assert_stderr_has(cause);
    };
    let limit = "which is the limit";
    assert_refused("-modle sc t.litmus", "a similar argument exists: '--model'");
    assert_refused("-model pso t.litmus", "unknown model `pso`");
    assert_refused(
        "-variant vmsa t.litmus",
        "not supported: the variant `vmsa`",
    );
    assert_refused("-conf c.cfg t.litmus", "the key `strictskip`");
    assert_refused("-conf loop.cfg t.litmus", limit);
    assert_refused("-model loop.cat t.litmus", limit);
    assert_refused("-model long.cat t.litmus", limit);
    assert_refused("-model many.cat t.litmus", limit);
    assert_refused("-macros loop.def c.litmus", limit);
    assert_refused("-show prop -doshow nothing -o out t.litmus", "`nothing`");
    assert_refused("@loop", "names itself");
    assert_refused("empty", "no tests");
    if cfg!(unix) {
        assert_refused("/dev/zero", limit);
    }
}

fn hashes(log: &str) -> Vec<&str> {
    log.lines()
        .filter(|line| line.starts_with("Hash="))
        .collect()
}

#[test]
fn require_writes_safely_and_keeps_the_hash() {
    let root = folder_of(&[
        ("in/a.litmus", &named("../../escape")),
        ("in/SB.litmus", &SB.replace("0:EAX", "0:eax")),
        ("twin.litmus", SB),
    ]);
    let output = command(&root, "memevents -model sc -require -o out in twin.litmus");
    output.assert_status(2);
    output.assert_stderr_has("same name");
    assert_eq!(read(&root, "out/@all"), "SB.litmus\n_._.._escape.litmus\n");

    let original = command(&root, "memevents -model tso in").stdout;
    let sc = command(&root, "memevents -model sc out/@all").stdout;
    let tso = command(&root, "memevents -model tso out/@all").stdout;
    assert_eq!(sc.matches("Always 3 0").count(), 2);
    assert_eq!(tso.matches("Sometimes 3 1").count(), 2);
    assert_eq!(hashes(&original), hashes(&sc));

    let output = command(&root, "memevents -require -o in in/SB.litmus");
    output.assert_status(2);
    output.assert_stderr_has("one of the inputs");
    assert!(read(&root, "in/SB.litmus").contains("exists"));
}

#[test]
fn a_test_with_no_execution_warns_and_names_the_loop() {
    let stuck = "X86 stuck {}
        P0        | P1           ;
        MOV [y],1 | L: CMP [x],0 ;
                  | JE L         ;
        exists (y=1)";
    let root = folder_of(&[("t.litmus", stuck)]);
    let output = memevents(&root, &["t.litmus"]);
    output.assert_status(0);
    output.assert_stdout_has("States 0");
    output.assert_stdout_has("Never 0 0");
    output.assert_stderr_has("P1 can wait here for ever");
    output.assert_stderr_has("t.litmus:4");
}

#[test]
fn json_and_pictures() {
    let root = folder_of(&[("t.litmus", SB)]);
    let output = command(
        &root,
        "memevents -json -explain -show all -o pictures t.litmus",
    );
    let json: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        json["states"][0],
        serde_json::json!({"state": {"0:EAX": 0, "1:EAX": 0}, "count": 1, "satisfies": true})
    );
    assert_eq!(json["observation"], "Sometimes");
    assert_eq!(json["explanation"]["verdict"], "allowed");
    let files = files_in(&root, "pictures");
    let pictures = files.iter().filter(|name| name.ends_with(".svg"));
    assert_eq!(pictures.count(), 4);
}

#[test]
fn races_exits_with_1_for_a_race_and_never_passes_a_partial_answer() {
    let endless = "C t {} P0(atomic_int *x) { while (atomic_fetch_add(x, 2) != 51) ; }";
    let root = folder_of(&[
        ("racy.litmus", SB),
        ("partial.litmus", endless),
        ("safe.litmus", &endless.replace("51", "50")),
    ]);
    command(&root, "litmuskit races racy.litmus").assert_status(1);
    command(&root, "litmuskit races safe.litmus").assert_status(0);
    let partial = command(&root, "litmuskit races partial.litmus");
    partial.assert_status(2);
    partial.assert_stdout_has("Partial: the loop on line 1");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_not() {
    let root = folder_of(&[("t.litmus", SB)]);
    let print_to = |stdout: Stdio| {
        let mut memevents = prepare(root.path(), "memevents", &[]);
        finish(memevents.arg(root.path()).stdout(stdout))
    };
    let full = print_to(File::create("/dev/full").unwrap().into());
    full.assert_status(2);
    full.assert_stderr_has("standard output");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = print_to(writer.into());
    closed.assert_status(0);
    assert_eq!(closed.stderr, "");
}

#[test]
fn undefined_behaviour_is_explained_by_its_race() {
    let racy = "C racy {}
        P0(int *x) { *x = 1; }
        P1(int *x, atomic_int *y) { int r = *x;
            int s = atomic_load(y); }
        exists (1:s=1)";
    let root = folder_of(&[("t.litmus", racy)]);
    let output = command(&root, "memevents -explain t.litmus");
    output.assert_status(0);
    output.assert_stdout_has("Behaviour is undefined, because of a race on x:");
    output.assert_stdout_has("t.litmus:3");
    assert!(!output.stdout.contains("unreachable"), "{output}");

    let output = command(&root, "memevents -explain -json t.litmus");
    let json: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(json["explanation"]["verdict"], "undefined");
    assert_eq!(json["explanation"]["race"]["accesses"][0]["line"], 2);
}
