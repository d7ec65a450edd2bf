//! Exports tests as C, for `litmus -o` and for an experiment that this machine cannot run.

use std::fs;
use std::path::Path;

use litmuskit_emit::{BareMetal, Export, Platform};
use litmuskit_runner::Settings;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::builtin::Shelf;

use crate::shell::folder::Folder;
use crate::shell::{Problem, System, guard};

/// An empty export for the platform that an argument names, with the settings that it can take.
pub fn for_platform(name: &Path, settings: &Settings) -> Result<Export, Problem> {
    let file = Shelf::PLATFORMS.find(&System, name)?;
    let platform = Platform::parse(&file).map_err(Problem::within(&file))?;
    if settings.time.is_some() || settings.until_seen {
        return Err(Problem::new(
            "with -platform, each test is run a fixed number of times: give -s and -r, and neither -time nor -until-seen",
        ));
    }
    if !settings.cpus.is_empty() {
        return Err(Problem::new(
            "with -platform, the `cores` of its file say which to use, and -p does not",
        ));
    }
    Ok(Export::for_bare_metal(BareMetal {
        platform,
        outcomes: settings.size.saturating_mul(settings.runs),
        most_cores: (settings.avail > 0).then_some(settings.avail),
    }))
}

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
    let program = format!("{prefix}{}", export.program());
    if has_changed && folder.path().join(&program).is_file() {
        folder.move_aside(&program, "was built from an earlier export")?;
    }
    Ok(())
}
