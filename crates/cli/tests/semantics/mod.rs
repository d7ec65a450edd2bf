//! Tests of the corners of each instruction set: what orders, what is refused, and what is hashed.

mod addresses;
mod c;
mod dependencies;
mod hashes;
mod labels;
mod undefined;

use crate::instructions::text as one_thread;
use crate::simulating::case;
use crate::tools::{own_model, parse, record};
use litmuskit::format::Source;
use litmuskit::format::log::Observation;
use litmuskit::models::Models;
use litmuskit::sim::Mode;
use litmuskit::toolkit::Loaded;

/// A case in which some text, which must be there, is replaced.
fn varied(name: &str, replacements: &[(&str, &str)]) -> String {
    let mut text = case(name);
    for (old, new) in replacements {
        assert!(text.contains(old), "{name} has no `{old}`");
        text = text.replace(old, new);
    }
    text
}

/// Checks the complete verdict under the architecture's own model.
#[track_caller]
fn check(text: &str, wanted: Observation) {
    let test = parse(text);
    let record = record(own_model(&test), &test);
    assert_eq!(record.observation(), wanted, "{test}{record}");
}

/// Checks that a test gets no verdict, and what the error says.
#[track_caller]
fn check_refused(text: &str, cause: &str) {
    let loaded = Loaded::parse(Source::new("test", text));
    let result = loaded.and_then(|loaded| Models::default().record(&loaded, Mode::States));
    let problem = match result {
        Ok(record) => panic!("{text}\nis not refused:\n{record}"),
        Err(problem) => problem.to_string(),
    };
    assert!(problem.contains(cause), "{text}\ngives: {problem}");
}
