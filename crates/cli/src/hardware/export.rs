//! Exports tests as C, for `litmus -o` and for an experiment that this machine cannot run.

use crate::shell::folder::Folder;
use crate::shell::inputs::Loaded;
use crate::shell::{Problem, guard};
use litmuskit_runner::Export;

/// What an export's Makefile builds.
const PROGRAM: &str = "run.exe";

/// Adds a test to an export.
pub fn add(export: &mut Export, loaded: &Loaded) -> Result<(), Problem> {
    guard(loaded.source.name(), || {
        export
            .add(&loaded.test)
            .map_err(Problem::within(&loaded.source))
    })
}

/// Writes an export's files. `prefix` is empty, or else a subfolder with its slash.
pub fn write(export: &Export, folder: &mut Folder, prefix: &str) -> Result<(), Problem> {
    let mut has_changed = false;
    for (name, text) in export.files() {
        let name = format!("{prefix}{name}");
        has_changed |=
            std::fs::read(folder.path().join(&name)).ok().as_deref() != Some(text.as_bytes());
        folder.write(&name, text)?;
    }
    // The user's compiler wrote it, so it is not ours to remove. Left as it is, it would run the
    // old tests.
    let program = format!("{prefix}{PROGRAM}");
    if has_changed && folder.path().join(&program).is_file() {
        folder.move_aside(&program, "was built from an earlier export")?;
    }
    Ok(())
}
