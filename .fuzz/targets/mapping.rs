//! Any text is refused, or is a mapping that tests can be checked with.
#![no_main]

use litmuskit::format::Source;
use litmuskit::models::{ModelOptions, Models};
use litmuskit::toolkit::Loaded;
use litmuskit::toolkit::translation::Judge;
use litmuskit::toolkit::translation::mapping::MappingCheck;
use std::sync::LazyLock;
use std::time::Duration;

const TESTS: [&str; 2] = [
    include_str!("../../litmus-tests/X006.litmus"),
    include_str!("../../litmus-tests/c/SB+sc.litmus"),
];

static MODELS: LazyLock<Models> = LazyLock::new(|| {
    let options = ModelOptions {
        timeout: Some(Duration::from_millis(50)),
        ..ModelOptions::default()
    };
    Models::new(&options).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(check) = MappingCheck::new(Source::new("fuzz", text)) else {
        return;
    };
    let judge = Judge::new(&MODELS, check.from(), &MODELS, check.to()).unwrap();
    for test in TESTS {
        let loaded = Loaded::parse(Source::new("test", test)).unwrap();
        let _ = check.check(&judge, &loaded);
    }
});
