//! The folder that a campaign keeps its logs in, and resumes from.
//!
//! A run's log appears whole or not at all, so the logs that exist are exactly the runs that have finished. The sum is
//! always made afresh from them. A manifest says which campaign they belong to.

use crate::shell::Problem;
use crate::shell::output::write_whole;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The version of a folder's layout.
const VERSION: u32 = 1;
const LOCK: &str = ".lock";
const MANIFEST: &str = "campaign.json";

/// One run, as the manifest describes it.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Planned {
    /// The name of its log.
    pub log: String,
    pub preset: String,
    pub profile: String,
    /// Every setting that is not built in.
    pub settings: String,
    /// The name and hash of each of its tests.
    pub tests: Vec<(String, String)>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Manifest<Runs> {
    version: u32,
    runs: Runs,
}

/// A campaign's folder, which no other process is working in.
pub struct Folder {
    path: PathBuf,
    _lock: fs::File,
}

impl Folder {
    /// Opens the folder of a campaign with these runs, making it if need be.
    pub fn open(path: &Path, runs: &[Planned]) -> Result<Self, Problem> {
        let refuse = |reason: &str| Problem::file(path)(io::Error::other(reason));
        let lock =
            fs::create_dir_all(path).and_then(|()| fs::File::create(path.join(LOCK))).map_err(Problem::file(path))?;
        // This kind of lock is not inherited, so it ends with this process and not with a test's, which dies a little
        // later. Some file systems have no locks, which is no reason not to run.
        if let Err(Errno::AGAIN | Errno::ACCESS) = fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive) {
            return Err(refuse("another campaign is running in this folder"));
        }
        let manifest = path.join(MANIFEST);
        let is_same = match fs::read(&manifest) {
            Ok(text) => {
                let found = serde_json::from_slice::<Manifest<Vec<Planned>>>(&text);
                found.is_ok_and(|found| found.version == VERSION && found.runs == runs)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => !runs.iter().any(|run| path.join(&run.log).exists()),
            Err(error) => return Err(Problem::file(&manifest)(error)),
        };
        if !is_same {
            return Err(refuse(
                "this folder holds a campaign with other tests, runs or settings: choose another with -o",
            ));
        }
        write_whole(&manifest, serde_json::to_vec(&Manifest { version: VERSION, runs }).map_err(Problem::new)?)?;
        Ok(Self { path: path.into(), _lock: lock })
    }

    /// The path of a file in it.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }
}
