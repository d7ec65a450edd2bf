//! The runs of a campaign or an experiment, kept on disk so that either can be killed at any moment
//! and resumed.
//!
//! A run's log appears whole or not at all, so the logs that exist are exactly the runs that have
//! finished. A manifest says what they are logs of. It holds the text of each test, because a hash
//! covers neither the condition nor the filter, and may change from one release to the next.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;
use litmuskit_format::Source;
use litmuskit_format::log::Record;
use litmuskit_runner::os;
use litmuskit_toolkit::Loaded;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::shell::inputs::read_log;
use crate::shell::output::write_durably;
use crate::shell::{Problem, Status};

/// The version of the manifest's layout.
const VERSION: u32 = 2;
const LOCK: &str = ".lock";

/// The sole right to run tests for a folder, until it is dropped.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Takes a folder's lock, making the folder if need be.
    pub fn take(folder: &Path) -> Result<Self, Problem> {
        fs::create_dir_all(folder).map_err(Problem::file(folder))?;
        let path = folder.join(LOCK);
        let file = File::options()
            .append(true)
            .create(true)
            .open(&path)
            .map_err(Problem::file(&path))?;
        // Some file systems have no locks, which is no reason not to run.
        if let Err(TryLockError::WouldBlock) = os::try_lock(&file) {
            let reason = "another campaign or experiment is running in this folder";
            return Err(Problem::about(folder, reason));
        }
        Ok(Self { _file: file })
    }
}

/// The tests that share a log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedRun {
    /// The name of its log.
    pub log: String,
    /// Every setting that is not built in.
    pub settings: String,
    /// The names of its tests.
    pub tests: Vec<String>,
}

/// A plan of what is to be run, as a folder keeps it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    runs: Vec<PlannedRun>,
    /// The text of each test, by name.
    tests: IndexMap<String, String>,
}

/// Why a finished log cannot count for a plan.
#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    /// The manifest does not have the log, or there is no manifest.
    #[error("nothing says what it is a log of")]
    Unknown,
    /// The plan does not have the log.
    #[error("there is no such run any more")]
    Dropped,
    /// The run had other settings.
    #[error("its settings were `{then}`, and are now `{now}`")]
    Settings {
        /// Those of the log.
        then: String,
        /// Those of the plan.
        now: String,
    },
    /// The run had another list of tests.
    #[error("it has another list of tests")]
    Tests,
    /// The test of this name is not what it was.
    #[error("the test {0} has changed since")]
    Edited(String),
}

impl Conflict {
    /// The error for a folder whose `log` has this conflict.
    pub fn refuse(&self, log: &Path) -> Problem {
        let message = format!(
            "this log is of other tests, runs or settings: {self}; choose another folder with -o, \
             or remove the log to have its run done again"
        );
        Problem::about(log, message)
    }
}

/// A test's text, and after it that of each header that it includes.
fn whole_text(loaded: &Loaded) -> String {
    loaded.source.files().map(|file| file.text).join("\n")
}

/// A test's text without what cannot bear on a run: its layout, its comments and its description.
fn essence(text: &str) -> Option<String> {
    let mut test = Loaded::parse(Source::new("a stored test", text)).ok()?.test;
    test.doc = None;
    Some(test.to_string())
}

fn are_the_same_test(one: &str, other: &str) -> bool {
    if one == other {
        return true;
    }
    match (essence(one), essence(other)) {
        (Some(one), Some(other)) => one == other,
        _ => false,
    }
}

/// The part of a manifest that every version has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// The manifest at `path`, if there is one and it is of this `version`. One from a later release is
/// an error.
pub fn read_manifest<Layout: DeserializeOwned>(
    path: &Path,
    version: u32,
) -> Result<Option<Layout>, Problem> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result.map_err(Problem::file(path))?,
    };
    let damaged = |error| Problem::about(path, format!("this file is damaged: {error}"));
    let versioned: Versioned = serde_json::from_slice(&bytes).map_err(damaged)?;
    let found = versioned.version;
    if found > VERSION {
        let message = format!("it is of version {found}, from a later release");
        return Err(Problem::about(path, message));
    }
    if found != version {
        return Ok(None);
    }
    serde_json::from_slice(&bytes).map(Some).map_err(damaged)
}

impl Manifest {
    /// A plan of runs, whose tests are among `tests`.
    pub fn new(runs: Vec<PlannedRun>, tests: &[&Loaded]) -> Self {
        let texts = tests
            .iter()
            .map(|loaded| (loaded.test.name.clone(), whole_text(loaded)));
        Self {
            version: VERSION,
            runs,
            tests: texts.collect(),
        }
    }

    /// The text of its manifest.
    pub fn to_json(&self) -> Result<Vec<u8>, Problem> {
        serde_json::to_vec(self).map_err(Problem::new)
    }

    /// Checks that a run which was finished under the `stored` plan is one of this plan's.
    fn admit(&self, finished: &PlannedRun, stored: &Manifest) -> Result<(), Conflict> {
        let planned = self
            .runs
            .iter()
            .find(|run| run.log == finished.log)
            .ok_or(Conflict::Dropped)?;
        if planned.settings != finished.settings {
            return Err(Conflict::Settings {
                then: finished.settings.clone(),
                now: planned.settings.clone(),
            });
        }
        if planned.tests != finished.tests {
            return Err(Conflict::Tests);
        }
        for name in &planned.tests {
            match (stored.tests.get(name), self.tests.get(name)) {
                (Some(then), Some(now)) if are_the_same_test(then, now) => {}
                _ => return Err(Conflict::Edited(name.clone())),
            }
        }
        Ok(())
    }
}

/// A plan, and the logs of those of its runs that have finished.
#[derive(Debug)]
pub struct StoredRuns<'a> {
    manifest: PathBuf,
    plan: Manifest,
    _lock: &'a Lock,
}

impl<'a> StoredRuns<'a> {
    /// Takes up a plan whose logs go beside `manifest`. Every log that is there already must be one
    /// of its runs.
    pub fn open(manifest: &Path, plan: Manifest, lock: &'a Lock) -> Result<Self, Problem> {
        let runs = Self {
            manifest: manifest.into(),
            plan,
            _lock: lock,
        };
        let stored = match read_manifest(manifest, VERSION)? {
            Some(stored) => stored,
            None => Manifest::new(Vec::new(), &[]),
        };
        for run in &stored.runs {
            if runs.is_done(run)
                && let Err(conflict) = runs.plan.admit(run, &stored)
            {
                return Err(conflict.refuse(&runs.log(run)));
            }
        }
        for run in runs.all() {
            let was_planned = stored.runs.iter().any(|earlier| earlier.log == run.log);
            if runs.is_done(run) && !was_planned {
                return Err(Conflict::Unknown.refuse(&runs.log(run)));
            }
        }
        if let Some(folder) = manifest.parent() {
            fs::create_dir_all(folder).map_err(Problem::file(folder))?;
        }
        write_durably(manifest, runs.plan.to_json()?)?;
        Ok(runs)
    }

    /// Every run of the plan.
    pub fn all(&self) -> &[PlannedRun] {
        &self.plan.runs
    }

    fn log(&self, run: &PlannedRun) -> PathBuf {
        self.manifest.with_file_name(&run.log)
    }

    /// Whether a run has finished.
    pub fn is_done(&self, run: &PlannedRun) -> bool {
        self.log(run).exists()
    }

    /// Keeps the results of a run that was not interrupted. One with no result at all is left to be
    /// done again.
    pub fn keep(&self, run: &PlannedRun, records: &[Record]) -> Result<(), Problem> {
        if records.is_empty() {
            return Ok(());
        }
        write_durably(&self.log(run), records.iter().join(""))
    }

    /// The results of a run. A test that has none, having failed now or before a restart, is
    /// reported.
    pub fn results(&self, run: &PlannedRun, status: &mut Status) -> Vec<Record> {
        let mut records = Vec::new();
        if self.is_done(run) {
            match read_log(&self.log(run), status) {
                Ok(log) => records = log.records,
                Err(problem) => status.report(problem),
            }
        }
        let present: HashSet<_> = records.iter().map(|record| &record.name).collect();
        let absent = run
            .tests
            .iter()
            .filter(|name| !present.contains(name))
            .join(", ");
        if !absent.is_empty() {
            status.report(Problem::new(format!(
                "the run {} has no result for {absent}",
                run.log
            )));
        }
        records
    }

    /// Removes the logs and the manifest, once their results are kept elsewhere.
    pub fn discard(self) -> Result<(), Problem> {
        for run in self.all().iter().filter(|run| self.is_done(run)) {
            fs::remove_file(self.log(run)).map_err(Problem::file(self.log(run)))?;
        }
        fs::remove_file(&self.manifest).map_err(Problem::file(&self.manifest))
    }
}
