//! Any text is refused, or is a model that a test can be simulated and explained with.
#![no_main]

use litmuskit::arch::{Lower, parse_test};
use litmuskit::cat::Library;
use litmuskit::format::Source;
use litmuskit::shell::builtin;
use litmuskit::sim::{Options, Simulator};
use std::time::Duration;

struct BuiltIn;

impl Library for BuiltIn {
    fn include(&self, name: &str, _: &Source) -> Result<Source, String> {
        builtin::get(&format!("models/lib/{name}")).ok_or_else(String::new)
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files = vec![
        builtin::get("models/lib/stdlib.cat").unwrap(),
        Source::new("fuzz", text),
    ];
    let Ok(simulator) = Simulator::new(files, &BuiltIn, Vec::new()) else {
        return;
    };
    let program = parse_test(&Source::new(
        "X006",
        include_str!("../../litmus-tests/X006.litmus"),
    ))
    .unwrap()
    .lower()
    .unwrap();
    let options = Options {
        timeout: Some(Duration::from_millis(50)),
        ..Options::default()
    };
    let _ = simulator.simulate(&program, &options);
    let _ = simulator.explain(&program, &program.condition, &options);
});
