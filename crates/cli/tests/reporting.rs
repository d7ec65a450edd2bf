//! `litmuskit report`: what its data says. The page itself is checked in a browser, by
//! .ci/checks/report.

use crate::tools::run;
use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::inflate::decompress_to_vec_zlib;
use serde_json::{Value, json};

pub fn sb(name: &str, fence: &str) -> String {
    format!(
        "X86 {name}\n{{}}\nP0|P1;\nMOV [x],$1|MOV [y],$1;\n{fence}MOV EAX,[y]|MOV EAX,[x];\nforall (0:EAX=1 \\/ 1:EAX=1)\n"
    )
}

pub fn entry(name: &str, weak: u64) -> String {
    let (states, row, verdict) = if weak > 0 {
        (2, format!("{weak} *>0:EAX=0; 1:EAX=0;\n"), "No")
    } else {
        (1, String::new(), "Ok")
    };
    format!(
        "Test {name} Required\nHistogram ({states} states)\n{row}90 :>0:EAX=1; 1:EAX=0;\n{verdict}\n\nWitnesses\nPositive: 90, Negative: {weak}\n\
         Condition forall (0:EAX=1 \\/ 1:EAX=1) is validated\nObservation {name} Sometimes 90 {weak}\n\n"
    )
}

pub fn data_of(page: &str) -> Value {
    let (_, rest) = page.split_once("type=\"application/json\">").unwrap();
    let (data, _) = rest.split_once("</script>").unwrap();
    serde_json::from_str(data).unwrap()
}

/// The exit status, the page, and its data with each test's details unpacked.
fn report(name: &str, log: &str) -> (i32, String, Value) {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("a.litmus", &sb(name, "")),
        ("b.litmus", &sb(&format!("{name}-F"), "MFENCE|MFENCE;\n")),
        ("box.log", &log.into()),
    ];
    for (file, text) in files.into_iter().filter(|(_, text)| !text.is_empty()) {
        std::fs::write(folder.path().join(file), text).unwrap();
    }
    let (status, _, _) = run(folder.path(), "litmuskit", &["report", "."]);
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    let mut data = data_of(&page);
    let packed = BASE64_STANDARD
        .decode(data["packs"][0].as_str().unwrap())
        .unwrap();
    let details: Value = serde_json::from_slice(&decompress_to_vec_zlib(&packed).unwrap()).unwrap();
    for test in data["tests"].as_array_mut().unwrap() {
        let own = details[test["name"].as_str().unwrap()]
            .as_object()
            .unwrap()
            .clone();
        test.as_object_mut().unwrap().extend(own);
    }
    (status, page, data)
}

#[test]
fn states_are_classified_and_changes_marked() {
    let (status, _, data) = report("SB", &(entry("SB", 7) + &entry("SB-F", 0)));
    assert_eq!(
        (status, &data["conclusion"]["tone"], &data["columns"]),
        (0, &json!("passed"), &json!(["box"]))
    );
    let states = data["tests"][0]["map"]["states"].as_array().unwrap();
    let kinds = Vec::from_iter(states.iter().map(|state| {
        (
            state["kind"].as_str().unwrap(),
            state["hits"][0].as_u64().unwrap(),
        )
    }));
    assert_eq!(kinds, [("weak", 7), ("sc", 0), ("sc", 90), ("sc", 0)]);
    assert_eq!(
        data["tests"][1]["listing"]["threads"][0],
        json!([" MOV [x],$1", "+MFENCE", " MOV EAX,[y]"])
    );
}

#[test]
fn a_state_that_the_model_lacks_is_forbidden() {
    let (_, _, data) = report("SB", &(entry("SB", 7) + &entry("SB-F", 1)));
    assert_eq!(data["tests"][1]["map"]["states"][0]["kind"], "forbidden");
}

#[test]
fn results_of_another_test_of_the_same_name_are_not_judged_by_this_one() {
    let (status, _, data) = report(
        "SB",
        &entry("SB-F", 1).replace("Observation", "Hash=0123\nObservation"),
    );
    assert_eq!((status, &data["tests"][1]["cells"]), (2, &json!([null])));
}

#[test]
fn with_no_log_the_model_is_the_column() {
    let (status, _, data) = report("SB", "");
    assert_eq!(
        (status, &data["columns"]),
        (0, &json!(["tso (model, not hardware)"]))
    );
    assert_eq!(
        [0, 1].map(|test| data["tests"][test]["cells"][0]["verdict"].as_str().unwrap()),
        ["No", "Ok"]
    );
}

#[test]
fn names_stay_text() {
    let name = "</script><script>alert(1)</script>";
    let (_, page, data) = report(name, &entry(name, 1));
    assert_eq!(data["tests"][0]["name"], name);
    assert_eq!(page.matches("<script").count(), 2);
}
