//! Brings a campaign's folder from version 1 of the manifest to the present one.
//!
//! Version 1 knew a test only by its name and hash. Its logs say what the condition was, so that is
//! checked here, and the manifest then takes the texts of the tests as they are now. Nothing is
//! written until every check has passed. The logs of [some tests](super::rehashed) get their
//! present hashes, so that new runs add up with them. The manifest is written last, so an upgrade
//! that is killed is simply done again.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use litmuskit_format::log::{Comparison, Record};
use litmuskit_toolkit::Loaded;
use serde::Deserialize;

use super::rehashed::had_another_hash;
use crate::hardware::runs::{Conflict, Manifest, PlannedRun, read_manifest};
use crate::models::Models;
use crate::shell::inputs::read_log;
use crate::shell::output::write_durably;
use crate::shell::{Problem, Status, guard, note};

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

/// A test that is what it was, but whose hash is now herdtools7's.
struct Rehashed {
    name: String,
    old: String,
    new: String,
}

/// A log that has the old hashes of some tests.
struct OutdatedLog {
    log: PathBuf,
    rehashed: Vec<Rehashed>,
}

/// Whether a run shows a test's places, and only states that its model allows. Where hashes cannot
/// tell, that is what remains to show an edit. A test that cannot be simulated shows none.
fn could_have_given(loaded: &Loaded, run: &Record, models: &Models) -> bool {
    let Ok(allowed) = guard(loaded.source.name(), || models.states(loaded)) else {
        return true;
    };
    let run = Record {
        hash: None,
        ..run.clone()
    };
    Comparison::new(&run, &allowed).is_ok_and(|comparison| !comparison.is_violation())
}

/// Checks that a finished run, which gave `records`, was of these very tests. Gives those whose
/// hashes have changed.
fn verify(
    run: &RunV1,
    records: &[Record],
    tests: &HashMap<&str, &Loaded>,
    models: &Models,
) -> Result<Vec<Rehashed>, Conflict> {
    let records: HashMap<_, _> = records
        .iter()
        .map(|record| (&record.name, record))
        .collect();
    let mut rehashed = Vec::new();
    for stored in &run.tests {
        let loaded = tests.get(stored.name.as_str()).ok_or(Conflict::Tests)?;
        let test = &loaded.test;
        // A test that could not be run has no result that might be stale.
        let Some(record) = records.get(&stored.name) else {
            continue;
        };
        if record.condition != test.condition.to_string() {
            return Err(Conflict::Edited(stored.name.clone()));
        }
        let hash = test.hash();
        if hash == stored.hash {
            continue;
        }
        if !had_another_hash(loaded) || !could_have_given(loaded, record, models) {
            return Err(Conflict::Edited(stored.name.clone()));
        }
        rehashed.push(Rehashed {
            name: stored.name.clone(),
            old: stored.hash.clone(),
            new: hash,
        });
    }
    Ok(rehashed)
}

/// Changes a log's `Hash=` lines, and nothing else of it.
fn rehash(log: &Path, tests: &[Rehashed]) -> Result<(), Problem> {
    let changes: HashMap<_, _> = tests
        .iter()
        .map(|test| (format!("Hash={}", test.old), &test.new))
        .collect();
    let old_text = fs::read_to_string(log).map_err(Problem::file(log))?;
    let mut text = String::new();
    for line in old_text.split_inclusive('\n') {
        match changes.get(line.trim_end()) {
            Some(new) => text += &format!("Hash={new}\n"),
            None => text += line,
        }
    }
    write_durably(log, text)
}

/// Upgrades the folder whose manifest is at `path`, if that is of version 1. `tests` are the
/// campaign's. Says whether it did.
pub fn from_version_1(path: &Path, tests: &[&Loaded]) -> Result<bool, Problem> {
    let Some(manifest) = read_manifest::<ManifestV1>(path, 1)? else {
        return Ok(false);
    };
    let by_name = tests
        .iter()
        .map(|loaded| (loaded.test.name.as_str(), *loaded))
        .collect();
    let models = Models::default();
    let mut finished = Vec::new();
    let mut logs_to_rehash = Vec::new();
    for run in manifest.runs {
        let log = path.with_file_name(&run.log);
        if !log.exists() {
            continue;
        }
        // A damaged entry counts against the campaign when its logs are added up.
        let records = read_log(&log, &mut Status::Done)?.records;
        let rehashed =
            verify(&run, &records, &by_name, &models).map_err(|conflict| conflict.refuse(&log))?;
        if !rehashed.is_empty() {
            logs_to_rehash.push(OutdatedLog { log, rehashed });
        }
        let names = run.tests.into_iter().map(|test| test.name).collect();
        finished.push(PlannedRun {
            log: run.log,
            settings: run.settings,
            tests: names,
        });
    }
    for OutdatedLog { log, rehashed } in &logs_to_rehash {
        rehash(log, rehashed)?;
        let names = rehashed.iter().map(|test| &test.name).join(", ");
        note(format_args!(
            "note: {} now has the present hashes of {names}",
            log.display()
        ));
    }
    write_durably(path, Manifest::new(finished, tests).to_json()?)?;
    Ok(true)
}
