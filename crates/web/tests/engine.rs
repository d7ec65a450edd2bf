//! The engine's answers, as the page gets them.

use litmuskit_web::Engine;
use serde_json::{Value, json};

const OPENING: &str = include_str!("../site/opening.litmus");

fn ask(request: &Value) -> Value {
    let answer = Engine::default().answer(request.to_string().as_bytes());
    serde_json::from_slice(&answer).unwrap()
}

fn examine(text: &str, models: &Value) -> Value {
    ask(&json!({"action": "examine", "text": text, "models": models}))
}

/// The part of a text that has a `from` and a `to`.
fn part(text: &str, stretch: &Value) -> String {
    let units: Vec<u16> = text.encode_utf16().collect();
    let position = |key: &str| stretch[key].as_u64().unwrap() as usize;
    String::from_utf16(&units[position("from")..position("to")]).unwrap()
}

#[test]
fn two_models_share_one_table_of_states() {
    let answer = examine(OPENING, &json!([{"name": "sc"}, {}]));
    assert_eq!(answer["opinions"][0]["verdict"], "No");
    assert_eq!(answer["opinions"][1]["verdict"], "Ok");
    assert_eq!(answer["opinions"][1]["model"], "tso");
    let states = answer["map"]["states"].as_array().unwrap();
    assert_eq!(states.len(), 4);
    assert_eq!(states[0]["kind"], "weak");
    assert_eq!(states[0]["sought"], true);
    assert_eq!(states[0]["hits"], json!([0, 1]));
}

#[test]
fn a_problem_is_placed_in_its_own_text_as_javascript_counts() {
    let test = format!("(* é 😀 *)\n{}", OPENING.replace("MOV EAX,[y]", "FROB EAX"));
    let model = "\"😀\"\nacyclic po | nonsense";
    let answer = examine(&test, &json!([{"name": "first.cat", "text": model}]));
    let problems = answer["problems"].as_array().unwrap();
    assert_eq!(problems[0]["spot"]["file"], "test.litmus");
    assert!(part(&test, &problems[0]["spot"]).starts_with("FROB"));
    assert_eq!(problems[1]["spot"]["file"], "first.cat");
    assert_eq!(part(model, &problems[1]["spot"]), "nonsense");
}

#[test]
fn a_repair_marks_what_is_new_and_removes_the_outcome() {
    let answer = ask(&json!({"action": "repair", "text": OPENING, "model": {}}));
    let text = answer["done"]["text"].as_str().unwrap();
    let marks = answer["done"]["marks"].as_array().unwrap();
    let words: Vec<_> = marks.iter().map(|mark| part(text, mark)).collect();
    assert_eq!(words, ["MFENCE", "MFENCE"]);
    assert_eq!(examine(text, &json!([{}]))["opinions"][0]["verdict"], "No");
}

#[test]
fn a_program_is_checked_and_repaired_in_its_own_text() {
    let sound = include_str!("../../../litmus-tests/programs/seqlock.c");
    let broken = format!("#define VALIDATE memory_order_relaxed\n{sound}");
    assert_eq!(
        examine(&broken, &json!([{}]))["opinions"][0]["verdict"],
        "FAIL"
    );
    let answer = ask(&json!({"action": "repair", "text": broken, "model": {}}));
    let text = answer["done"]["text"].as_str().unwrap();
    assert_eq!(
        part(text, &answer["done"]["marks"][0]),
        "memory_order_acquire"
    );
    assert_eq!(
        examine(text, &json!([{}]))["opinions"][0]["verdict"],
        "PASS"
    );
}

#[test]
fn a_verdict_says_no_more_than_was_found() {
    let summary = |answer: &Value, model: usize| answer["opinions"][model]["summary"].to_string();
    let answer = examine("int main(void) { return 0; }", &json!([{}, {"name": "sc"}]));
    assert!(summary(&answer, 0).contains("a race"));
    assert!(summary(&answer, 1).contains("does not define races"));

    let stuck = "X86 Stuck\n{}\nP0;\nL:;\nCMP [x],$0;\nJE L;\nexists (x=1)";
    let answer = examine(stuck, &json!([{}]));
    assert_eq!(answer["opinions"][0]["tone"], "faulty");
    assert!(
        answer["problems"][0]["message"]
            .to_string()
            .contains("under tso, P0 can wait")
    );

    let flagging = json!([{"name": "first.cat", "text": "\"F\"\nflag ~empty po as ordered"}]);
    assert!(summary(&examine(OPENING, &flagging), 0).contains("the flag ordered"));
}

#[test]
fn a_cycle_gives_a_test_or_a_reason() {
    let generate = |cycle| ask(&json!({"action": "generate", "architecture": "C", "cycle": cycle}));
    let answer = generate("PodWW Rfe PodRR Fre");
    assert!(answer["done"].as_str().unwrap().starts_with("C MP"));
    assert_eq!(generate("PodWW PodRR")["problem"]["severity"], "error");
}
