//! Any text reads as a log, of records and errors.
#![no_main]

use litmuskit::format::{Source, log};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::new("fuzz", text);
    for record in log::read(&source).flatten() {
        record.to_string();
    }
});
