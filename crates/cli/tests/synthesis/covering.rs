//! `diy -cover`, `litmuskit coverage`, and the suites that are built in.

use super::json;
use crate::tools::{Output, command, files_in, folder, folder_of, parse, read, run, write};
use itertools::Itertools;
use serde_json::Value;
use std::path::{Path, PathBuf};

const MODELS: [&str; 8] = [
    "aarch64", "cpp20", "power", "rc11", "riscv", "sc", "tso", "ztso",
];

fn suite_folder(model: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("configs/suites")
        .join(model)
}

fn rules(output: &Output) -> Vec<Value> {
    json(output)["rules"].as_array().unwrap().clone()
}

fn rule_with_text(output: &Output, text: &str) -> Value {
    let own = rules(output)
        .into_iter()
        .filter(|rule| rule["text"] == text);
    own.exactly_one().unwrap()
}

#[test]
fn the_built_in_suites_have_true_labels_and_miss_no_rule() {
    for model in MODELS {
        let suite = suite_folder(model);
        let arguments = ["coverage", "-json", "-size", "4", "-model", model, "@all"];
        let output = run(&suite, "litmuskit", &arguments);
        output.assert_status(0);
        let rules = rules(&output);
        let verdicts = run(&suite, "memevents", &["-model", model, "@all"]);
        let index = std::fs::read_to_string(suite.join("@all")).unwrap();
        assert!(index.lines().count() <= 300);
        for file in index.lines() {
            let test = parse(&std::fs::read_to_string(suite.join(file)).unwrap());
            let name = &test.name;
            let Some(labels) = test.info("Needs") else {
                assert!(test.info("Weakens").is_some(), "{name}");
                verdicts.assert_stdout_has(&format!("Observation {name} Sometimes"));
                continue;
            };
            if !test.doc.as_ref().unwrap().ends_with("to be well defined") {
                verdicts.assert_stdout_has(&format!("Observation {name} Never"));
            }
            let needs_it = |rule: &&Value| {
                rule["tests"]
                    .as_array()
                    .unwrap()
                    .contains(&name.as_str().into())
            };
            let mut needed = rules
                .iter()
                .filter(needs_it)
                .map(|rule| rule["rule"].as_str().unwrap());
            assert_eq!(
                needed.join(" "),
                labels,
                "{name} is stale: run `just suites`"
            );
        }
    }
}

#[test]
fn a_suite_has_only_instructions_that_can_be_run() {
    let folder = folder_of(&[]);
    let output = command(&folder, "diy -cover riscv -size 4 -o suite");
    output.assert_status(0);
    output.assert_stderr_has("[M]; po-loc; [W], in overlapping");
    command(&folder, "litmus -S suite").assert_status(0);
    let output = command(&folder, "litmuskit coverage -json suite");
    assert_ne!(
        rule_with_text(&output, "[Acquire]; po; [M]")["tests"],
        Value::Array(Vec::new())
    );
    assert_eq!(
        rule_with_text(&output, "(addr | data); rfi")["tests"],
        Value::Array(Vec::new())
    );
}

#[test]
fn rules_are_the_axioms_and_the_arms_that_forbid() {
    let model = "X86 \"Parts\"
include \"cos.cat\"
let unused = po | rf
let excused = W * R | 0 * R
let kept = po \\ excused
procedure ordered(r) = acyclic r end
call ordered(kept | rfe | co)
flag ~empty rfi | coi as seen
acyclic po-loc | fr | rf as coherence";
    let folder = folder(&[("parts.cat", model)]);
    let output = command(
        &folder,
        "litmuskit coverage -json -model parts.cat SB.litmus",
    );
    let described = |rule: &Value| format!("{} {}", rule["rule"], rule["text"]).replace('"', "");
    let expected = [
        "parts.cat:7 kept | rfe | co",
        "parts.cat:7:14 kept",
        "parts.cat:7:21 rfe",
        "parts.cat:7:27 co",
        "parts.cat:9 po-loc | fr | rf",
        "parts.cat:9:9 po-loc",
        "parts.cat:9:18 fr",
        "parts.cat:9:23 rf",
    ];
    assert_eq!(rules(&output).iter().map(described).collect_vec(), expected);
}

#[test]
fn a_model_that_lists_its_own_orders_has_the_rules_about_them() {
    let model = "X86 \"Own orders\"
let rec combine sets = match sets with
    || {} -> {0}
    || first ++ rest -> let others = combine rest in map (fun one -> one) others
    end
let generate_orders(events, base) = combine (partition events)
with co from generate_orders(W, co0)
acyclic po | rf | co | rf^-1; co";
    let folder = folder(&[("own.cat", model)]);
    let output = command(&folder, "litmuskit coverage -json -model own.cat SB.litmus");
    assert_eq!(
        rule_with_text(&output, "co")["owner"],
        rule_with_text(&output, "po")["owner"]
    );
    rule_with_text(&output, "rf^-1; co");
}

#[test]
fn a_test_needs_a_rule_without_which_it_could_use_a_bad_pointer() {
    let test = "C Published
{ int *p = 0; int x = 0; }
P0(int **p, int *x, atomic_int *ready) {
  *p = x;
  atomic_store_explicit(ready, 1, memory_order_release);
}
P1(int **p, atomic_int *ready) {
  int r0 = 0;
  if (atomic_load_explicit(ready, memory_order_acquire)) r0 = **p;
}
exists (1:r0=1)";
    let model = "C \"Plain\"\ninclude \"cos.cat\"\nacyclic po | rf | fr";
    let folder = folder_of(&[("p.litmus", test), ("m.cat", model)]);
    let output = command(&folder, "litmuskit coverage -json -model m.cat p.litmus");
    output.assert_status(0);
    assert_eq!(rule_with_text(&output, "fr")["tests"][0], "Published");
}

#[test]
fn a_search_says_which_rules_some_tests_miss() {
    let folder = folder(&[]);
    let output = command(&folder, "litmuskit coverage SB.litmus");
    output.assert_status(0);
    assert!(
        output.last_line().ends_with("0 are needed by the 1 test."),
        "{output}"
    );
    let output = command(&folder, "litmuskit coverage -json -size 4 SB.litmus");
    output.assert_status(1);
    assert_eq!(rule_with_text(&output, "mfence")["search"]["missed"], 4);
    assert_eq!(
        rule_with_text(&output, "[W]; po; [R & X]")["search"]["none_up_to"],
        4
    );
}

/// A log in which a processor shows all that a model allows the tests in `suite`.
fn log_like(folder: &tempfile::TempDir, model: &str) -> String {
    let mut log = String::new();
    for line in command(folder, &format!("memevents -model {model} suite"))
        .stdout
        .lines()
    {
        if let Some(count) = line.strip_prefix("States ") {
            log += &format!("Histogram ({count} states)\n");
        } else if line.ends_with(';') {
            log += &format!("1 :>{line}\n");
        } else {
            log += &format!("{line}\n");
        }
    }
    log
}

#[test]
fn a_log_says_for_which_rules_the_processor_showed_a_sibling() {
    let folder = folder_of(&[("uniproc.cat", "\"Weak\"\ninclude \"cos-opt.cat\"")]);
    command(&folder, "diy -cover tso -o suite").assert_status(0);
    for (model, evidence, status) in [
        ("tso", "sibling-seen", 0),
        ("sc", "sibling-unseen", 0),
        ("uniproc.cat", "forbidden", 1),
    ] {
        write(&folder, "run.log", &log_like(&folder, model));
        let output = command(&folder, "litmuskit coverage -json suite run.log");
        output.assert_status(status);
        assert_eq!(
            rule_with_text(&output, "mfence")["runs"][0],
            evidence,
            "{output}"
        );
    }
    write(&folder, "run.log", &log_like(&folder, "tso"));
    // A sibling that lacks a fence says nothing about a rule that counts none.
    let output = command(&folder, "litmuskit coverage -json suite run.log");
    assert_eq!(rule_with_text(&output, "rfe")["runs"][0], "no-sibling");

    let stale = read(&folder, "run.log").replacen("Hash=", "Hash=0", 1);
    write(&folder, "stale.log", &stale);
    let output = command(&folder, "litmuskit coverage suite stale.log");
    output.assert_status(2);
    output.assert_stderr_has("the hashes differ");

    command(&folder, "litmuskit report suite run.log -o page.html").assert_status(0);
    assert!(read(&folder, "page.html").contains("kept; sibling seen"));
}

#[test]
fn a_report_has_rules_only_if_they_are_asked_for() {
    let folder = folder(&[]);
    for (option, has_rules) in [("", false), (" -coverage", true)] {
        command(&folder, &format!("litmuskit report SB.litmus{option}")).assert_status(0);
        assert_eq!(read(&folder, "report.html").contains("tso.cat:"), has_rules);
    }
}

#[test]
fn options_that_do_not_go_with_a_cover_are_refused() {
    let folder = folder_of(&[("none.cat", "X86 \"No axioms\"")]);
    for (arguments, cause) in [
        ("tso -safe Rfe", "takes only -arch"),
        ("sc", "add -arch"),
        ("tso -arch PPC", "PPC"),
        ("tso -size 11", "at most 10"),
        ("none.cat", "no test needs any rule"),
    ] {
        let output = command(&folder, &format!("diy -stdout -cover {arguments}"));
        output.assert_status(2);
        output.assert_stderr_has(cause);
    }
    assert_eq!(files_in(&folder, "."), ["none.cat"]);
}
