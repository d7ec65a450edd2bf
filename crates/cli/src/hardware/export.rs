//! Exports tests as C, for `litmus -o` and for an experiment that this machine cannot run.

use std::fs;

use litmuskit_emit::Export;
use litmuskit_toolkit::Loaded;

use crate::shell::folder::Folder;
use crate::shell::{Problem, guard};

/// What an export's Makefile builds.
const PROGRAM: &str = "run.exe";

/// Adds a test to an export.
pub fn add(export: &mut Export, loaded: &Loaded) -> Result<(), Problem> {
    guard(loaded.source.name(), || {
        let added = export.add(&loaded.test);
        added.map_err(Problem::within(&loaded.source))
    })
}

/// Writes an export's files. `prefix` is empty, or else a subfolder with its slash.
pub fn write(export: &Export, folder: &mut Folder, prefix: &str) -> Result<(), Problem> {
    let mut has_changed = false;
    for file in export.files() {
        let name = format!("{prefix}{}", file.name);
        let old_contents = fs::read(folder.path().join(&name));
        if !old_contents.is_ok_and(|old| old == file.text.as_bytes()) {
            has_changed = true;
        }
        folder.write(&name, file.text)?;
    }
    // The user's compiler wrote it, so it is not ours to remove. Left as it is, it would run the
    // old tests.
    let program = format!("{prefix}{PROGRAM}");
    if has_changed && folder.path().join(&program).is_file() {
        folder.move_aside(&program, "was built from an earlier export")?;
    }
    Ok(())
}
