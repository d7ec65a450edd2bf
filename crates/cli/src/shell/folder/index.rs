//! A [`Folder`] of tests, and the index that lists them.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use litmuskit_arch::Test;
use litmuskit_report::words::counted;

use super::{Folder, digest};
use crate::shell::inputs::{Inputs, is_test};
use crate::shell::output::file_stem;
use crate::shell::{Problem, Status, note};

/// The name of an index that a command writes.
pub const INDEX: &str = "@all";

/// The name of the file that a test is written in.
pub fn test_file(test: &Test) -> String {
    file_stem(&test.name) + ".litmus"
}

impl Folder {
    /// Like [`create`](Self::create), for a command that makes a test from each of `inputs`. A
    /// batch replaces all the earlier results called `set`. A file that is given alone replaces
    /// only the last batch and its own result, so that a shell's loop over files keeps every
    /// result.
    pub fn create_for_rewriting(path: &Path, set: &str, inputs: &Inputs) -> Result<Self, Problem> {
        let mut folder = Self::create(path, set, inputs)?;
        // The result of a file that is given alone is a set of its own, named after the file.
        let alone = format!("{set} of ");
        if let Some(file) = inputs.lone_file() {
            folder.begin(format!("{alone}{}", file.display()));
            folder.adds_one_test = true;
            return Ok(folder);
        }
        for entry in folder.earlier.values().flatten() {
            if entry.set.starts_with(&alone) {
                folder.begun.insert(entry.set.clone());
            }
        }
        Ok(folder)
    }

    /// The same for a command that makes a single test from nothing but its options, which `set`
    /// names.
    pub fn create_for_adding(path: &Path, set: &str) -> Result<Self, Problem> {
        let mut folder = Self::create(path, set, &Inputs::default())?;
        folder.adds_one_test = true;
        Ok(folder)
    }

    /// Writes a test under its own name, and lists it for the index.
    pub fn write_test(&mut self, test: &Test) -> Result<PathBuf, Problem> {
        self.write_listed(test_file(test), test.to_string())
    }

    /// The same for the text of a test, under the name of a file.
    pub fn write_listed(&mut self, name: String, text: String) -> Result<PathBuf, Problem> {
        let path = self.write(&name, text)?;
        self.tests.push(name);
        Ok(path)
    }

    /// Like [`finish`](Self::finish), and also lists the tests in the [`INDEX`].
    pub fn finish_tests(mut self, status: Status) -> Result<(), Problem> {
        if self.got_nowhere(status) {
            return self.finish(status);
        }
        let mut listed = Vec::new();
        if self.adds_one_test {
            listed = self.still_listed();
        }
        listed.append(&mut self.tests);
        let index: String = listed.iter().map(|name| format!("{name}\n")).collect();
        self.write(INDEX, index)?;
        self.remove_stale()?;
        self.note_unlisted_tests(&listed)
            .map_err(Problem::file(&self.path))
    }

    /// What an earlier command listed in the index, less what this one replaces or has read, and
    /// what is gone.
    fn still_listed(&self) -> Vec<String> {
        let Ok(index) = fs::read_to_string(self.path.join(INDEX)) else {
            return Vec::new();
        };
        if !self.wrote_earlier(INDEX, &digest(&index)) {
            return Vec::new();
        }
        let mut names = Vec::new();
        for name in index.lines() {
            let is_stale = self
                .earlier_set(name)
                .is_none_or(|set| self.begun.contains(set));
            if !is_stale && !self.is_in_use(name) && self.path.join(name).is_file() {
                names.push(name.into());
            }
        }
        names
    }

    /// A command that is given the folder takes every test in it, and not only those of the index.
    fn note_unlisted_tests(&self, listed: &[String]) -> io::Result<()> {
        let listed: HashSet<_> = listed.iter().collect();
        let mut unlisted = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let is_known = listed.contains(&name) || self.protected.contains(Path::new(&name));
            if is_test(Path::new(&name)) && !is_known {
                unlisted.push(name);
            }
        }
        if let Some(first) = unlisted.iter().min() {
            let folder = self.path.display();
            let tests = counted(unlisted.len(), "test");
            note(format_args!(
                "note: {folder} also holds {tests} that {INDEX} does not list, such as {first}"
            ));
        }
        Ok(())
    }
}
