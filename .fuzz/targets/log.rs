//! Any text reads as a log, of records and errors.
#![no_main]

use litmuskit::format::{Source, log};

libfuzzer_sys::fuzz_target!(|text: &str| {
    log::read(&Source::new("fuzz", text))
        .flatten()
        .for_each(|record| drop(record.to_string()));
});
