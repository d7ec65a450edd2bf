//! `litmuskit report`: what its data says. The page itself is checked in a browser, by
//! .ci/checks/report.

use crate::tools::{command, folder_of, read, write};
use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::inflate::decompress_to_vec_zlib;
use serde_json::{Value, json};

/// Store buffering, with `fence` as a row between its stores and its loads. It requires SC.
pub fn sb(name: &str, fence: &str) -> String {
    format!(
        r"X86 {name}
        {{}}
        P0          | P1          ;
        MOV [x],$1  | MOV [y],$1  ;
        {fence}
        MOV EAX,[y] | MOV EAX,[x] ;
        forall (0:EAX=1 \/ 1:EAX=1)"
    )
}

/// A log's entry for a run of that test, with 90 outcomes that are SC and so many that are not.
pub fn entry(name: &str, weak: u64) -> String {
    let mut rows = Vec::new();
    if weak > 0 {
        rows.push(format!("{weak} *>0:EAX=0; 1:EAX=0;"));
    }
    rows.push("90 :>0:EAX=1; 1:EAX=0;".into());
    let states = rows.len();
    let rows = rows.join("\n");
    let verdict = if weak > 0 { "No" } else { "Ok" };
    format!(
        "Test {name} Required\n\
         Histogram ({states} states)\n\
         {rows}\n\
         {verdict}\n\n\
         Witnesses\n\
         Positive: 90, Negative: {weak}\n\
         Condition forall (0:EAX=1 \\/ 1:EAX=1) is validated\n\
         Observation {name} Sometimes 90 {weak}\n\n"
    )
}

/// The JSON that a report's page holds.
pub fn data_of(page: &str) -> Value {
    let (_, rest) = page.split_once("type=\"application/json\">").unwrap();
    let (data, _) = rest.split_once("</script>").unwrap();
    serde_json::from_str(data).unwrap()
}

struct Report {
    /// The exit status of the command that made it.
    status: i32,
    page: String,
    /// The page's data, with each test's details unpacked.
    data: Value,
}

/// The report on SB under this name, on its fenced form, and on a log unless that is empty.
fn report(name: &str, log: &str) -> Report {
    let initial = sb(name, "");
    let fenced = sb(&format!("{name}-F"), "MFENCE | MFENCE ;");
    let folder = folder_of(&[("a.litmus", &initial), ("b.litmus", &fenced)]);
    if !log.is_empty() {
        write(&folder, "box.log", log);
    }
    let status = command(&folder, "litmuskit report .").status;
    let page = read(&folder, "report.html");
    let mut data = data_of(&page);
    unpack_details(&mut data);
    Report { status, page, data }
}

/// Adds to each test the fields that the page keeps compressed.
fn unpack_details(data: &mut Value) {
    let encoded = data["packs"][0].as_str().unwrap();
    let compressed = BASE64_STANDARD.decode(encoded).unwrap();
    let text = decompress_to_vec_zlib(&compressed).unwrap();
    let details: Value = serde_json::from_slice(&text).unwrap();
    for test in data["tests"].as_array_mut().unwrap() {
        let name = test["name"].as_str().unwrap();
        let own = details[name].as_object().unwrap().clone();
        test.as_object_mut().unwrap().extend(own);
    }
}

#[test]
fn states_are_classified_and_changes_marked() {
    let log = entry("SB", 7) + &entry("SB-F", 0);
    let Report { status, data, .. } = report("SB", &log);
    assert_eq!(status, 0);
    assert_eq!(data["conclusion"]["tone"], "passed");
    assert_eq!(data["columns"], json!([{"name": "box", "note": null}]));
    let states = data["tests"][0]["map"]["states"].as_array().unwrap();
    let kinds = Vec::from_iter(states.iter().map(|state| &state["kind"]));
    assert_eq!(kinds, ["weak", "sc", "sc", "sc"]);
    let hits = Vec::from_iter(states.iter().map(|state| &state["hits"][0]));
    assert_eq!(hits, [7, 0, 90, 0]);
    assert_eq!(
        data["tests"][1]["listing"]["threads"][0],
        json!([" MOV [x],$1", "+MFENCE", " MOV EAX,[y]"])
    );
}

#[test]
fn a_state_that_the_model_lacks_is_forbidden() {
    let log = entry("SB", 7) + &entry("SB-F", 1);
    let data = report("SB", &log).data;
    assert_eq!(data["tests"][1]["map"]["states"][0]["kind"], "forbidden");
}

#[test]
fn results_of_another_test_of_the_same_name_are_not_judged_by_this_one() {
    let log = entry("SB-F", 1).replace("Observation", "Hash=0123\nObservation");
    let Report { status, data, .. } = report("SB", &log);
    assert_eq!(status, 2);
    assert_eq!(data["tests"][1]["cells"], json!([null]));
}

#[test]
fn with_no_log_the_model_is_the_column() {
    let Report { status, data, .. } = report("SB", "");
    assert_eq!(status, 0);
    assert_eq!(data["columns"][0]["name"], "tso (model, not hardware)");
    assert_eq!(data["tests"][0]["cells"][0]["verdict"], "No");
    assert_eq!(data["tests"][1]["cells"][0]["verdict"], "Ok");
}

#[test]
fn names_stay_text() {
    let name = "</script><script>alert(1)</script>";
    let Report { page, data, .. } = report(name, &entry(name, 1));
    assert_eq!(data["tests"][0]["name"], name);
    assert_eq!(page.matches("<script").count(), 2);
}
