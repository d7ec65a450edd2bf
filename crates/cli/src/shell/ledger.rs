//! The record, kept in an output folder, of the files that the commands wrote there.
//!
//! It is the only proof that a file is ours to replace or remove, and holds a digest so that a file
//! which a user has since edited is theirs. An entry is added before its file is written, so a
//! command that is killed leaves no file unrecorded. Losing an entry is safe: its file is then
//! merely kept. Commands may share a folder, as shards do, so each use of the ledger takes a lock.

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Component, Path};

/// The ledger's name in its folder.
pub const FILE_NAME: &str = ".written-by-litmuskit";

/// The digest by which contents are recognised.
pub fn digest(contents: impl AsRef<[u8]>) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(contents).into()))
}

/// One writing of one file: a line of JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The file's path below the folder.
    pub file: String,
    /// The set of results that it belongs to, which is replaced as a whole.
    pub set: String,
    /// The digest of what was written.
    pub digest: String,
}

impl Entry {
    fn line(&self) -> io::Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }

    /// A folder may have come from anywhere, so its ledger is not trusted to point inside it.
    fn stays_inside(&self) -> bool {
        Path::new(&self.file)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
    }
}

/// A folder's ledger.
#[derive(Debug)]
pub struct Ledger {
    file: File,
}

impl Ledger {
    /// Opens the ledger at `path`, making it if need be.
    pub fn open(path: &Path) -> io::Result<Self> {
        if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other(
                "this must be a plain file, since it is written to",
            ));
        }
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        Ok(Self { file })
    }

    fn locked<T>(&mut self, step: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        // Some file systems have no locks, which is no reason not to write.
        let _ = self.file.lock();
        let result = step(&mut self.file);
        let _ = self.file.unlock();
        result
    }

    /// Every entry, the oldest first.
    pub fn entries(&mut self) -> io::Result<Vec<Entry>> {
        self.locked(read)
    }

    /// Adds an entry.
    pub fn add(&mut self, entry: &Entry) -> io::Result<()> {
        self.locked(|file| file.write_all(entry.line()?.as_bytes()))
    }

    /// Drops the entries that `is_wanted` refuses.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(&Entry) -> bool) -> io::Result<()> {
        self.locked(|file| {
            let mut text = String::new();
            for entry in read(file)? {
                if is_wanted(&entry) {
                    text += &entry.line()?;
                }
            }
            file.set_len(0)?;
            file.write_all(text.as_bytes())
        })
    }
}

fn read(file: &mut File) -> io::Result<Vec<Entry>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let lines = bytes.split(|byte| *byte == b'\n');
    let entries = lines.filter_map(|line| serde_json::from_slice::<Entry>(line).ok());
    Ok(entries.filter(Entry::stays_inside).collect())
}
