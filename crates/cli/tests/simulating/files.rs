//! `memevents` and `races` as commands: arguments, exit codes and the files that they write.

use super::SB;
use crate::tools::run;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const MEMEVENTS: &str = env!("CARGO_BIN_EXE_memevents");

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), text).unwrap();
    }
    root
}

fn named(name: &str) -> String {
    SB.replace("X86 SB", &format!("X86 {name}"))
}

fn memevents(root: &Path, arguments: &[&str]) -> (i32, String, String) {
    run(root, MEMEVENTS, arguments)
}

fn names(log: &str) -> Vec<&str> {
    log.lines()
        .filter_map(|line| line.strip_prefix("Test ")?.split(' ').next())
        .collect()
}

#[test]
fn a_bad_test_costs_only_itself_and_results_keep_their_order() {
    let root = folder(&[
        ("a b/one.litmus", &named("one")),
        ("a b/bad.litmus", &SB.replace("MOV [y]", "MOO [y]")),
        ("a b/deep/two.litmus", &named("two")),
        ("a b/deep/@all", "two.litmus"),
        (
            "a b/@all",
            "\u{feff}# a comment\r\n\r\n deep/@all \r\nbad.litmus\nabsent.litmus\none.litmus # the last\n",
        ),
    ]);
    for jobs in ["1", "3"] {
        let (status, out, errors) = memevents(root.path(), &["-j", jobs, "a b/@all", "a b/deep"]);
        assert_eq!((status, names(&out)), (2, vec!["two", "one", "two"]));
        assert!(
            errors.contains("unknown instruction `MOO`")
                && errors.contains("bad.litmus:4:16")
                && errors.contains("absent.litmus")
        );
    }
    assert_eq!(
        names(
            &memevents(
                root.path(),
                &["-shard", "2/2", "a b/one.litmus", "a b/deep"]
            )
            .1
        ),
        ["two"]
    );
}

#[test]
fn bad_usage_and_endless_input_exit_with_2() {
    let root = folder(&[
        ("t.litmus", SB),
        ("@loop", "@loop"),
        ("empty/.keep", ""),
        ("c.cfg", "through all"),
        ("loop.cfg", "conf loop.cfg"),
        ("loop.cat", "let rec f x = f x let a = f po"),
        ("long.cat", &format!("acyclic po{}", "; po".repeat(100_000))),
        ("many.cat", &"let a = po\n".repeat(200_000)),
        ("loop.def", "f(x) f(x)"),
        ("c.litmus", "C c {} P0(int *x) { f(x); }"),
    ]);
    for (arguments, wanted) in [
        (
            &["-modle", "sc", "t.litmus"][..],
            "a similar argument exists: '--model'",
        ),
        (&["-model", "pso", "t.litmus"], "unknown model `pso`"),
        (
            &["-variant", "vmsa", "t.litmus"],
            "not supported: the variant `vmsa`",
        ),
        (&["-conf", "c.cfg", "t.litmus"], "the key `through`"),
        (&["-conf", "loop.cfg", "t.litmus"], "which is the limit"),
        (&["-model", "loop.cat", "t.litmus"], "which is the limit"),
        (&["-model", "long.cat", "t.litmus"], "which is the limit"),
        (&["-model", "many.cat", "t.litmus"], "which is the limit"),
        (&["-macros", "loop.def", "c.litmus"], "which is the limit"),
        (
            &[
                "-show", "prop", "-doshow", "nothing", "-o", "out", "t.litmus",
            ],
            "`nothing`",
        ),
        (&["@loop"], "names itself"),
        (&["empty"], "no tests"),
        (&["/dev/zero"], "which is the limit"),
    ] {
        let (status, out, errors) = memevents(root.path(), arguments);
        assert!(
            status == 2 && out.is_empty() && errors.contains(wanted),
            "{arguments:?}: {errors}"
        );
    }
}

#[test]
fn require_writes_safely_and_keeps_the_hash() {
    let root = folder(&[
        ("in/a.litmus", &named("../../escape")),
        ("in/SB.litmus", &SB.replace("0:EAX", "0:eax")),
        ("twin.litmus", SB),
    ]);
    let (status, _, errors) = memevents(
        root.path(),
        &["-model", "sc", "-require", "-o", "out", "in", "twin.litmus"],
    );
    assert!(status == 2 && errors.contains("same name"), "{errors}");
    assert_eq!(
        fs::read_to_string(root.path().join("out/@all")).unwrap(),
        "SB.litmus\n_._.._escape.litmus\n"
    );
    let [original, sc, tso] = [["tso", "in"], ["sc", "out/@all"], ["tso", "out/@all"]]
        .map(|[model, tests]| memevents(root.path(), &["-model", model, tests]).1);
    assert!(sc.matches("Always 3 0").count() == 2 && tso.matches("Sometimes 3 1").count() == 2);
    let hashes = |log: &str| {
        Vec::from_iter(
            log.lines()
                .filter(|line| line.starts_with("Hash="))
                .map(String::from),
        )
    };
    assert_eq!(hashes(&original), hashes(&sc));
    let (status, _, errors) = memevents(root.path(), &["-require", "-o", "in", "in/SB.litmus"]);
    assert!(status == 2 && errors.contains("one of the inputs"));
    assert!(
        fs::read_to_string(root.path().join("in/SB.litmus"))
            .unwrap()
            .contains("exists")
    );
}

#[test]
fn a_test_with_no_execution_warns_and_names_the_loop() {
    let root = folder(&[(
        "t.litmus",
        "X86 stuck {}\nP0 | P1 ;\nMOV [y],1 | L: CMP [x],0 ;\n | JE L ;\nexists (y=1)",
    )]);
    let (status, out, errors) = memevents(root.path(), &["t.litmus"]);
    assert!(status == 0 && out.contains("States 0") && out.contains("Never 0 0"));
    assert!(
        errors.contains("P1 can never leave this loop") && errors.contains("t.litmus:4"),
        "{errors}"
    );
}

#[test]
fn json_and_pictures() {
    let root = folder(&[("t.litmus", SB)]);
    let out = memevents(
        root.path(),
        &[
            "-json", "-explain", "-show", "all", "-o", "pictures", "t.litmus",
        ],
    )
    .1;
    let json: serde_json::Value = serde_json::from_str(&out).unwrap();
    assert_eq!(
        json["states"][0],
        serde_json::json!({"state": {"0:EAX": 0, "1:EAX": 0}, "count": 1, "satisfies": true})
    );
    assert_eq!(
        (&json["observation"], &json["explanation"]["verdict"]),
        (&"Sometimes".into(), &"allowed".into())
    );
    let files = fs::read_dir(root.path().join("pictures"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    assert_eq!(
        files
            .filter(|path| path.extension() == Some("svg".as_ref()))
            .count(),
        4
    );
}

#[test]
fn races_exits_with_1_for_a_race_and_never_passes_a_partial_answer() {
    let endless = "C t {} P0(atomic_int *x) { while (atomic_fetch_add(x, 1) < 50) ; }";
    let root = folder(&[
        ("racy.litmus", SB),
        ("partial.litmus", endless),
        ("safe.litmus", &endless.replace("50", "1")),
    ]);
    let races = |name| {
        run(
            root.path(),
            env!("CARGO_BIN_EXE_litmuskit"),
            &["races", name],
        )
    };
    assert_eq!(
        ["racy.litmus", "partial.litmus", "safe.litmus"].map(|name| races(name).0),
        [1, 2, 0]
    );
    assert!(
        races("partial.litmus")
            .1
            .contains("Partial: the loop on line 1")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_not() {
    let root = folder(&[("t.litmus", SB)]);
    let run = |out: Stdio| {
        Command::new(MEMEVENTS)
            .arg(root.path())
            .stdout(out)
            .output()
            .unwrap()
    };
    let full = run(fs::File::create("/dev/full").unwrap().into());
    assert!(
        full.status.code() == Some(2)
            && String::from_utf8_lossy(&full.stderr).contains("standard output")
    );
    let closed = run(std::io::pipe().unwrap().1.into());
    assert!(closed.status.success() && closed.stderr.is_empty());
}
