//! Any text is refused, or is a model that a test can be simulated and explained with.
#![no_main]

use litmuskit::arch::{Lower, parse_test};
use litmuskit::cat::{IncludeError, Library};
use litmuskit::format::Source;
use litmuskit::shell::System;
use litmuskit::sim::{Options, Simulator};
use litmuskit::toolkit::Environment;
use litmuskit::toolkit::builtin::Shelf;
use std::time::Duration;

const X006: &str = include_str!("../../litmus-tests/X006.litmus");

struct BuiltIn;

impl Library for BuiltIn {
    fn include(&self, name: &str, _: &Source) -> Result<Source, IncludeError> {
        let found = Shelf::MODEL_LIBRARY.get(&System, name);
        found.ok_or(IncludeError::NotFound {
            searched: "built in",
        })
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files = vec![
        Shelf::MODEL_LIBRARY.get(&System, "stdlib.cat").unwrap(),
        Source::new("fuzz", text),
    ];
    let Ok(simulator) = Simulator::new(files, &BuiltIn, Vec::new()) else {
        return;
    };
    let test = parse_test(&Source::new("X006", X006)).unwrap();
    let program = test.lower().unwrap();
    let options = Options {
        deadline: System.deadline_after(Duration::from_millis(50)),
        ..Options::default()
    };
    let _ = simulator.simulate(&program, &options);
    let _ = simulator.explain(&program, &program.condition, &options);
});
