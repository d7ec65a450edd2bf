//! Brings a campaign's folder from version 1 of the manifest to the present one.
//!
//! Version 1 knew a test only by its name and hash. Its logs say what the condition was, so that is checked here, and
//! the manifest then takes the texts of the tests as they are now. Nothing is written until every check has passed.
//! The manifest is written last, so an upgrade that is killed is simply done again.

use crate::hardware::logs;
use crate::hardware::runs::{Conflict, Plan, Run, read_manifest};
use crate::shell::inputs::Loaded;
use crate::shell::output::write_durably;
use crate::shell::{Problem, Status};
use litmuskit_format::log::Record;
use serde::Deserialize;
use std::collections::HashMap;
use std::path::Path;

#[derive(Deserialize)]
struct ManifestV1 {
    runs: Vec<RunV1>,
}

#[derive(Deserialize)]
struct RunV1 {
    log: String,
    settings: String,
    tests: Vec<TestV1>,
}

/// Stored as a pair.
#[derive(Deserialize)]
struct TestV1 {
    name: String,
    hash: String,
}

/// Checks that a finished run, which gave `records`, was of these very tests.
fn verify(run: &RunV1, records: &[Record], tests: &HashMap<&str, &Loaded>) -> Result<(), Conflict> {
    let records: HashMap<_, _> = records.iter().map(|record| (&record.name, record)).collect();
    for stored in &run.tests {
        let test = &tests.get(stored.name.as_str()).ok_or(Conflict::Tests)?.test;
        // A test that could not be run has no result that might be stale.
        let Some(record) = records.get(&stored.name) else { continue };
        if record.condition != test.condition.to_string() || test.hash() != stored.hash {
            return Err(Conflict::Edited(stored.name.clone()));
        }
    }
    Ok(())
}

/// Upgrades the folder whose manifest is at `path`, if that is of version 1. `tests` are the campaign's.
/// Says whether it did.
pub fn from_version_1(path: &Path, tests: &[&Loaded]) -> Result<bool, Problem> {
    let Some(manifest) = read_manifest::<ManifestV1>(path, 1)? else { return Ok(false) };
    let by_name = tests.iter().map(|loaded| (loaded.test.name.as_str(), *loaded)).collect();
    let mut finished = Vec::new();
    for run in manifest.runs {
        let log = path.with_file_name(&run.log);
        if !log.exists() {
            continue;
        }
        // A damaged entry counts against the campaign when its logs are added up.
        let records = logs::read(&log, &mut Status::Done)?;
        verify(&run, &records, &by_name).map_err(|conflict| conflict.refuse(&log))?;
        let names = run.tests.into_iter().map(|test| test.name).collect();
        finished.push(Run { log: run.log, settings: run.settings, tests: names });
    }
    write_durably(path, Plan::new(finished, tests).to_json()?)?;
    Ok(true)
}
