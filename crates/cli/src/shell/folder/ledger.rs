//! The record, kept in an output folder, of the files that the commands wrote there.
//!
//! It is the only proof that a file is ours to replace or remove, and holds a digest so that a file
//! which a user has since edited is theirs. An entry is added before its file is written, so a
//! command that is killed leaves no file unrecorded. Losing an entry is safe: its file is then
//! merely kept. Commands may share a folder, as shards do, so each use of the ledger takes a lock.

use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path};

/// The ledger's name in its folder.
pub const FILE_NAME: &str = ".written-by-litmuskit";

/// The digest by which contents are recognised.
pub fn digest(contents: impl AsRef<[u8]>) -> String {
    let number = u128::from_be_bytes(Md5::digest(contents).into());
    format!("{number:032x}")
}

/// One writing of one file: a line of JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LedgerEntry {
    /// The file's path below the folder.
    pub file: String,
    /// The set of results that it belongs to, which is replaced as a whole.
    pub set: String,
    /// The digest of what was written.
    pub digest: String,
}

impl LedgerEntry {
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
        // It is not opened for appending, since Windows would then refuse to shorten it.
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        Ok(Self { file })
    }

    /// Takes a step while no other command can use the ledger.
    fn locked<T>(&mut self, step: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        // Some file systems have no locks, which is no reason not to write.
        let _ = self.file.lock();
        let result = step(&mut self.file);
        let _ = self.file.unlock();
        result
    }

    /// Every entry, the oldest first.
    pub fn entries(&mut self) -> io::Result<Vec<LedgerEntry>> {
        self.locked(read)
    }

    /// Adds an entry.
    pub fn add(&mut self, entry: &LedgerEntry) -> io::Result<()> {
        let line = entry.line()?;
        self.locked(|file| {
            file.seek(SeekFrom::End(0))?;
            file.write_all(line.as_bytes())
        })
    }

    /// Drops the entries that `is_wanted` refuses.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(&LedgerEntry) -> bool) -> io::Result<()> {
        self.locked(|file| {
            let mut text = String::new();
            for entry in read(file)? {
                if is_wanted(&entry) {
                    text += &entry.line()?;
                }
            }
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(text.as_bytes())
        })
    }
}

fn read(file: &mut File) -> io::Result<Vec<LedgerEntry>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    // A line that cannot be read was cut short by a kill, and its file was then never written.
    let lines = bytes.split(|byte| *byte == b'\n');
    let entries = lines.filter_map(|line| serde_json::from_slice::<LedgerEntry>(line).ok());
    Ok(entries.filter(LedgerEntry::stays_inside).collect())
}
