//! Writes an export as one archive, for `litmus -o tests.tar`.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use litmuskit_emit::Export;

use crate::shell::Problem;
use crate::shell::folder::{digest, move_aside};
use crate::shell::output::{folder_of, write_whole};

/// The last file of an archive. It has the digest of the others, which shows a later export that
/// nothing in the archive is the user's work.
const SEAL: &str = ".litmuskit-export";

/// What `-o` writes, if not a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Archive {
    /// A .tar file.
    Plain,
    /// A .tgz or .tar.gz file.
    Compressed,
}

impl Archive {
    /// The kind that a path asks for. One that ends in a slash is always a folder.
    pub fn named(path: &Path) -> Option<Self> {
        let name = path.to_string_lossy().to_lowercase();
        if name.ends_with(".tar") {
            Some(Self::Plain)
        } else if name.ends_with(".tgz") || name.ends_with(".tar.gz") {
            Some(Self::Compressed)
        } else {
            None
        }
    }

    /// Writes an export's files at the top of an archive. Whatever is at `path` is moved aside,
    /// unless it is an earlier export that nobody has changed.
    pub fn write(self, export: &Export, path: &Path) -> Result<(), Problem> {
        let bytes = self.pack(export).map_err(Problem::file(path))?;
        let folder = folder_of(path);
        fs::create_dir_all(folder).map_err(Problem::file(folder))?;
        let is_in_the_way = fs::symlink_metadata(path).is_ok();
        if is_in_the_way && !self.is_sealed(path).unwrap_or(false) {
            move_aside(path, "is no archive that litmus wrote")?;
        }
        write_whole(path, bytes)
    }

    fn pack(self, export: &Export) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        let mut sealed = String::new();
        for file in export.files() {
            append(&mut archive, file.name, &file.text)?;
            sealed += &file.text;
        }
        append(&mut archive, SEAL, &digest(sealed))?;
        let plain = archive.into_inner()?;
        if self == Self::Plain {
            return Ok(plain);
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        io::copy(&mut plain.as_slice(), &mut encoder)?;
        encoder.finish()
    }

    /// Whether the file at `path` is an archive that ends with the digest of the rest of it.
    fn is_sealed(self, path: &Path) -> io::Result<bool> {
        if !path.is_file() {
            return Ok(false);
        }
        let file = fs::File::open(path)?;
        let reader: Box<dyn Read> = match self {
            Self::Plain => Box::new(file),
            Self::Compressed => Box::new(GzDecoder::new(file)),
        };
        let mut sealed = String::new();
        let mut ends_with_seal = false;
        for entry in tar::Archive::new(reader).entries()? {
            let mut entry = entry?;
            let text = io::read_to_string(&mut entry)?;
            ends_with_seal = entry.path()? == Path::new(SEAL) && text == digest(&sealed);
            sealed += &text;
        }
        Ok(ends_with_seal)
    }
}

/// Adds a file. It has the time of the export, so that `make` rebuilds what an older one left.
fn append(archive: &mut tar::Builder<Vec<u8>>, name: &str, text: &str) -> io::Result<()> {
    let age_of_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    let mut header = tar::Header::new_ustar();
    header.set_size(text.len() as u64);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(age_of_epoch.as_secs());
    archive.append_data(&mut header, name, text.as_bytes())
}
