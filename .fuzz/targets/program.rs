//! Any text is refused, or is a C program that can be checked.
#![no_main]

use litmuskit::arch::c::Setting;
use litmuskit::format::Source;
use litmuskit::models::{ModelOptions, Models};
use litmuskit::toolkit::subject::Subject;
use litmuskit::toolkit::verification::Verification;
use std::sync::LazyLock;
use std::time::Duration;

static MODELS: LazyLock<Models> = LazyLock::new(|| {
    let options = ModelOptions {
        timeout: Some(Duration::from_millis(20)),
        ..ModelOptions::default()
    };
    Models::new(&options).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let subject = Subject::parse(Source::new("fuzz.c", text), Setting::default());
    match subject.and_then(|subject| Verification::of(&subject, &MODELS, 1)) {
        Ok(verification) => verification.to_string(),
        Err(error) => error.to_string(),
    };
});
