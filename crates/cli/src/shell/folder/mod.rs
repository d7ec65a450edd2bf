//! A folder that a command writes its results in, with nothing lost and nothing stale.
//!
//! Results come in sets, such as the tests of `diy` or the pictures of one test. Writing a set
//! again removes what is left of the old one. Only the ledger says what may be
//! removed or overwritten: any other file that is in the way is moved aside, and an input is never
//! touched.

mod index;
mod ledger;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use litmuskit_report::words::counted;

pub use index::{INDEX, test_file};
pub use ledger::digest;

use super::inputs::{Inputs, is_test};
use super::output::write_whole;
use super::{Problem, Status, note, warn};
use ledger::{Ledger, LedgerEntry};

/// A folder that a command writes its results in.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// The names in it that are the command's own inputs.
    protected: HashSet<PathBuf>,
    /// The names of those and of the files written, in lower case and with slashes.
    lower_case_names: HashSet<String>,
    ledger: Ledger,
    /// The ledger's entries from before this command, by file. A file has several if a command was
    /// killed.
    earlier: HashMap<String, Vec<LedgerEntry>>,
    /// The set that is being written.
    set: String,
    /// All the sets that have been begun, whose earlier results are stale.
    begun: HashSet<String>,
    /// Whether the command makes a single test, which joins those that are there.
    adds_one_test: bool,
    /// The files that this command has written.
    written: HashMap<String, LedgerEntry>,
    /// The files of the tests among them, in order.
    tests: Vec<String>,
}

/// The digest of a plain file, if there is one at `path` that can be read.
fn digest_of_file(path: &Path) -> Option<String> {
    if !fs::symlink_metadata(path).ok()?.is_file() {
        return None;
    }
    let contents = fs::read(path).ok()?;
    Some(digest(contents))
}

/// Renames a file as `cp --backup=numbered` would, so that no command takes it for a result, and
/// says why.
pub fn move_aside(path: &Path, reason: &str) -> Result<(), Problem> {
    let mut number = 1;
    let backup = loop {
        let backup = path.with_added_extension(format!("~{number}~"));
        if fs::symlink_metadata(&backup).is_err() {
            break backup;
        }
        number += 1;
    };
    fs::rename(path, &backup).map_err(Problem::file(path))?;
    let message = format!(
        "{} {reason}, so it is kept as {}",
        path.display(),
        backup.display()
    );
    warn(Problem::new(message));
    Ok(())
}

/// The inputs that lie below a folder, relative to it.
fn inputs_below(folder: &Path, inputs: &Inputs) -> io::Result<HashSet<PathBuf>> {
    let mut below = HashSet::new();
    // An empty folder holds no input, which saves resolving thousands of paths.
    if fs::read_dir(folder)?.next().is_none() {
        return Ok(below);
    }
    let folder = folder.canonicalize()?;
    for input in inputs.files() {
        if let Ok(real) = input.canonicalize()
            && let Ok(relative) = real.strip_prefix(&folder)
        {
            below.insert(relative.into());
        }
    }
    Ok(below)
}

impl Folder {
    /// Makes the folder if need be, to write the results called `set`. None of `inputs` will be
    /// touched.
    pub fn create(path: &Path, set: &str, inputs: &Inputs) -> Result<Self, Problem> {
        fs::create_dir_all(path).map_err(Problem::file(path))?;
        let protected = inputs_below(path, inputs).map_err(Problem::file(path))?;
        let ledger_path = path.join(ledger::FILE_NAME);
        let mut ledger = Ledger::open(&ledger_path).map_err(Problem::file(&ledger_path))?;
        let entries = ledger.entries().map_err(Problem::file(&ledger_path))?;
        let lower_case = |name: &PathBuf| name.to_string_lossy().replace('\\', "/").to_lowercase();
        Ok(Self {
            path: path.into(),
            lower_case_names: protected.iter().map(lower_case).collect(),
            protected,
            ledger,
            earlier: entries
                .into_iter()
                .into_group_map_by(|entry| entry.file.clone()),
            set: set.into(),
            begun: HashSet::from([set.into()]),
            adds_one_test: false,
            written: HashMap::new(),
            tests: Vec::new(),
        })
    }

    /// Whether the folder at `path` has a record of what was written in it.
    pub fn has_ledger(path: &Path) -> bool {
        path.join(ledger::FILE_NAME).exists()
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Goes on to write another set of results, which may be empty.
    pub fn begin(&mut self, set: String) {
        self.begun.insert(set.clone());
        self.set = set;
    }

    /// Takes the file `name`, if there is one, for an earlier result of the present set. This is
    /// for a folder that is known to have been written by a release that kept no ledger.
    pub fn adopt(&mut self, name: &str) -> Result<(), Problem> {
        let Some(digest) = digest_of_file(&self.path.join(name)) else {
            return Ok(());
        };
        let entry = LedgerEntry {
            file: name.into(),
            set: self.set.clone(),
            digest,
        };
        self.ledger.add(&entry).map_err(self.in_ledger())?;
        self.earlier.entry(name.into()).or_default().push(entry);
        Ok(())
    }

    /// For `map_err`: names the ledger as the file at fault.
    fn in_ledger(&self) -> impl Fn(io::Error) -> Problem + use<> {
        Problem::file(self.path.join(ledger::FILE_NAME))
    }

    /// Whether an earlier command wrote contents with this digest in the file `name`.
    fn wrote_earlier(&self, name: &str, digest: &str) -> bool {
        self.earlier
            .get(name)
            .is_some_and(|entries| entries.iter().any(|entry| entry.digest == digest))
    }

    /// Whether this command has written or read the file `name`.
    fn is_in_use(&self, name: &str) -> bool {
        self.written.contains_key(name) || self.protected.contains(Path::new(name))
    }

    /// The files that earlier commands wrote in the sets that `is_wanted` picks, and that this one
    /// has neither written nor read.
    pub fn leftovers(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let mut names = Vec::new();
        for (name, entries) in &self.earlier {
            if !self.is_in_use(name) && entries.last().is_some_and(|entry| is_wanted(&entry.set)) {
                names.push(name.clone());
            }
        }
        names.sort();
        names
    }

    /// [Moves aside](move_aside) its file `name`.
    pub fn move_aside(&self, name: &str, reason: &str) -> Result<(), Problem> {
        move_aside(&self.path.join(name), reason)
    }

    /// The set in which an earlier command last wrote the file `name`.
    fn earlier_set(&self, name: &str) -> Option<&String> {
        Some(&self.earlier.get(name)?.last()?.set)
    }

    /// Whether a single test would overwrite, in the file `name`, one that it is meant to join.
    fn holds_namesake(&self, name: &str) -> bool {
        let is_of_another_set = self
            .earlier_set(name)
            .is_some_and(|set| !self.begun.contains(set));
        self.adds_one_test && is_test(Path::new(name)) && is_of_another_set
    }

    /// Moves aside what is in the way of a file whose contents will have this digest, unless
    /// nothing would be lost.
    fn make_room(&self, name: &str, new_digest: &str) -> Result<(), Problem> {
        let path = self.path.join(name);
        // Writing fails on a folder of that name, and says so.
        if !fs::symlink_metadata(&path).is_ok_and(|found| !found.is_dir()) {
            return Ok(());
        }
        // Where letter case counts for nothing, as on Windows, it may be there under another name.
        if let Some(stored_name) = self.stored_name(name) {
            self.refuse_if_in_use(&stored_name)?;
        }
        match digest_of_file(&path) {
            Some(old) if old == new_digest => Ok(()),
            Some(_) if self.holds_namesake(name) => {
                self.move_aside(name, "is another test of the same name")
            }
            Some(old) if self.wrote_earlier(name, &old) => Ok(()),
            _ => self.move_aside(
                name,
                "is in the way, and is not known to be an unchanged result",
            ),
        }
    }

    /// The name under which the file system keeps the file `name`, if that has other letter cases.
    fn stored_name(&self, name: &str) -> Option<String> {
        let lower_case = name.to_lowercase();
        // Asking costs several system calls, which are saved unless a name in use may be the one.
        if !self.lower_case_names.contains(&lower_case) {
            return None;
        }
        let real_path = self.path.join(name).canonicalize().ok()?;
        let stored = Path::new(name).with_file_name(real_path.file_name()?);
        let stored = stored.to_str()?.replace('\\', "/");
        (stored.to_lowercase() == lower_case).then_some(stored)
    }

    /// Refuses to overwrite an input, or what this command has written.
    fn refuse_if_in_use(&self, name: &str) -> Result<(), Problem> {
        let reason = if self.protected.contains(Path::new(name)) {
            "this is one of the inputs, so it was not overwritten: choose another folder"
        } else if self.written.contains_key(name) {
            "another test of this batch has the same name, so it was not overwritten"
        } else {
            return Ok(());
        };
        Err(Problem::about(self.path.join(name), reason))
    }

    /// Writes the file `name`, which may be in a subfolder. What a user chose of the name must come
    /// from [`file_stem`](super::output::file_stem). Gives its path.
    pub fn write(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf, Problem> {
        let path = self.path.join(name);
        self.refuse_if_in_use(name)?;
        if let Some((subfolder, _)) = name.rsplit_once('/') {
            let subfolder = self.path.join(subfolder);
            fs::create_dir_all(&subfolder).map_err(Problem::file(&subfolder))?;
        }
        let entry = LedgerEntry {
            file: name.into(),
            set: self.set.clone(),
            digest: digest(&contents),
        };
        self.make_room(name, &entry.digest)?;
        self.ledger.add(&entry).map_err(self.in_ledger())?;
        write_whole(&path, contents)?;
        self.written.insert(name.into(), entry);
        self.lower_case_names.insert(name.to_lowercase());
        Ok(path)
    }

    /// Writes the file `name` and nothing else. It stays in the set that it was in, if any, so that
    /// the command which first wrote it still removes it when it is stale.
    pub fn refresh(mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), Problem> {
        if let Some(set) = self.earlier_set(name) {
            self.set = set.clone();
        }
        self.write(name, contents)?;
        self.forget(&HashSet::new())
    }

    /// Removes what earlier commands left of the sets that this one has begun.
    pub fn remove_stale(&mut self) -> Result<(), Problem> {
        let stale = self.leftovers(|set| self.begun.contains(set));
        let mut removed = 0;
        for name in &stale {
            let path = self.path.join(name);
            // A result that has been edited is the user's.
            if !digest_of_file(&path).is_some_and(|found| self.wrote_earlier(name, &found)) {
                continue;
            }
            fs::remove_file(&path).map_err(Problem::file(&path))?;
            removed += 1;
            if let Some((subfolder, _)) = name.rsplit_once('/') {
                // This fails, as it should, while anything else is in it.
                let _ = fs::remove_dir(self.path.join(subfolder));
            }
        }
        if removed > 0 {
            let files = counted(removed, "file");
            note(format_args!(
                "note: removed {files} that an earlier run wrote in {}",
                self.path.display()
            ));
        }
        self.forget(&stale.into_iter().collect())
    }

    /// Leaves the ledger with no entry for the files that are `gone`, and with one for each that
    /// was just written.
    fn forget(&mut self, gone: &HashSet<String>) -> Result<(), Problem> {
        let mut kept = HashSet::new();
        let is_wanted = |entry: &LedgerEntry| {
            let Some(ours) = self.written.get(&entry.file) else {
                return !gone.contains(&entry.file);
            };
            if ours.set != entry.set || ours.digest != entry.digest {
                return false;
            }
            // An earlier command may have written the very same, and one entry is enough.
            kept.insert(entry.file.clone())
        };
        self.ledger.retain(is_wanted).map_err(self.in_ledger())?;
        self.earlier.retain(|name, _| !gone.contains(name));
        Ok(())
    }

    /// Whether a command failed without any result. It then leaves the folder as it was, so that a
    /// mistyped name costs nothing.
    fn got_nowhere(&self, status: Status) -> bool {
        self.written.is_empty() && status != Status::Done
    }

    /// Ends a command that has come to `status`, and removes what is stale.
    pub fn finish(mut self, status: Status) -> Result<(), Problem> {
        if !self.got_nowhere(status) {
            return self.remove_stale();
        }
        if !self.leftovers(|set| self.begun.contains(set)).is_empty() {
            let folder = self.path.display();
            warn(Problem::new(format!(
                "nothing was written, so {folder} still holds an earlier run's results"
            )));
        }
        Ok(())
    }
}
