//! Any text is refused, or is a machine file, or the settings of a test's header.
#![no_main]

use litmuskit::runner::settings::{Layers, Origin};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut layers = Layers::default();
    let _ = layers.machine_file("fuzz", text);
    let _ = layers.assignments(text, &Origin::CommandLine);
    layers.given();
});
