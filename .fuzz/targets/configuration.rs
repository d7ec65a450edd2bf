//! Any text is refused, or is an index, a .cfg file of memevents, or a configuration of diy.
#![no_main]

use litmuskit::commands::diy::{DiySettings, Generation};
use litmuskit::models::{ModelOptions, Models};
use litmuskit::shell::Status;
use litmuskit::shell::inputs::Inputs;
use std::sync::LazyLock;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    // These files name others, which must stay inside the folder.
    let text = text.replace('/', "_").replace("..", "_");
    let path = FOLDER.path().join("@file");
    std::fs::write(&path, text).unwrap();
    let _ = Generation::new(Some(&path), DiySettings::default());
    let _ = Models::new(&ModelOptions {
        conf: vec![path.clone()],
        ..ModelOptions::default()
    });
    Inputs::expand(&[path], &mut Status::Done);
});
