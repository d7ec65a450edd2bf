//! Any text is refused, or is a test that reads back from its own printing and can be simulated.
#![no_main]

use litmuskit::arch::{Lower, parse_test};
use litmuskit::format::Source;
use litmuskit::models::Models;
use litmuskit::shell::System;
use litmuskit::sim::Options;
use litmuskit::toolkit::Environment;
use std::sync::LazyLock;
use std::time::Duration;

static MODELS: LazyLock<Models> = LazyLock::new(Models::default);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(test) = parse_test(&Source::new("fuzz", text)) else {
        return;
    };
    let Ok(program) = test.lower() else { return };
    let again = parse_test(&Source::new("printed", test.to_string()))
        .unwrap_or_else(|error| panic!("{error} in\n{test}"));
    assert_eq!(again.hash(), test.hash(), "{test}");
    let options = Options {
        deadline: System.deadline_after(Duration::from_millis(20)),
        ..Options::default()
    };
    let simulator = MODELS.simulator(test.arch).unwrap();
    if let Ok(outcome) = simulator.simulate(&program, &options) {
        outcome.record(&test, &program).to_string();
    }
});
