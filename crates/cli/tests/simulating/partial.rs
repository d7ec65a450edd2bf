//! What is made of a search that its time limit stops.

use super::pruning::stores;
use super::{OWN, SB, load};
use crate::tools::{command, folder_of, write};
use litmuskit::sim::{Deadline, Mode, Progress};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// A test that no search can count. The load keeps its coherence orders from being multiplied out.
fn endless() -> String {
    stores(8, 6).replace("MOV [x],$3 ", "XCHG [x],EAX ")
}

#[test]
fn a_search_reports_its_progress_and_keeps_what_it_has_found() {
    let loaded = load(&endless()).unwrap();
    let mut simulation = OWN.simulation(&loaded, Mode::Executions).unwrap();
    let seen = Arc::new(AtomicU64::new(0));
    let counter = seen.clone();
    simulation.options.progress = Progress::to(move |advance| {
        counter.fetch_add(advance.executions, Ordering::Relaxed);
    });
    simulation.options.deadline = Deadline::when(move || seen.load(Ordering::Relaxed) > 1000);
    simulation.options.keeps_partial = true;

    let outcome = simulation.outcome().unwrap();
    let record = simulation.record(&outcome);
    assert!(record.is_partial && !record.rows.is_empty(), "{record}");
    assert!(simulation.requiring(&record).is_err());
    assert!(simulation.warnings(&outcome).is_empty());
}

#[test]
fn no_command_takes_a_partial_result_for_a_verdict() {
    let root = folder_of(&[("long.litmus", &endless()), ("SB.litmus", SB)]);
    let output = command(
        &root,
        "memevents -timeout 0.3 -explain long.litmus SB.litmus",
    );
    output.assert_status(2);
    output.assert_stderr_has("long.litmus: the search was stopped by its time limit");
    assert!(output.stdout.starts_with("Partial stores: "), "{output}");
    assert_eq!(output.stdout.matches("\nObservation ").count(), 1);

    write(&root, "model.log", &output.stdout);
    let run = command(&root, "memevents SB.litmus").stdout;
    write(&root, "run.log", &run.replace(" SB ", " stores "));
    let compared = command(&root, "litmuskit compare run.log model.log");
    compared.assert_status(2);
    compared.assert_stdout_has("INCOMPLETE");

    let output = command(&root, "memevents -timeout 0.1 -json long.litmus");
    output.assert_status(2);
    let json: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(json["verdict"], "Partial");
    assert_eq!(json["complete"], false);
    assert!(json["observation"].is_null());
}
