//! Writes results so that nothing is lost: a full disk is noticed, and files appear whole, under
//! safe names.

use super::Problem;
use super::progress::without_progress;
use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

const BUFFER_BYTES: usize = 1 << 16;

/// The marks that a file's name may keep, anywhere but at its start.
const SAFE_MARKS: &str = "+-.,=@[]~";

/// Standard output, buffered unless it is a terminal. Call [`finish`](Self::finish), so that a full
/// disk is noticed.
///
/// A reader that goes away, as `head` does, is no error and stops nothing: what is printed
/// afterwards is dropped. So a check still reaches its exit status, and a folder is still finished.
/// A command that only prints may stop once [`is_unread`](Self::is_unread).
pub struct Stdout {
    out: BufWriter<io::Stdout>,
    is_terminal: bool,
    is_unread: bool,
}

impl Default for Stdout {
    fn default() -> Self {
        let out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout());
        Self {
            out,
            is_terminal: io::stdout().is_terminal(),
            is_unread: false,
        }
    }
}

impl Stdout {
    /// Whether the reader has been found to be gone.
    pub fn is_unread(&self) -> bool {
        self.is_unread
    }

    /// Takes a step of writing, unless the reader is gone.
    fn attempt(
        &mut self,
        step: impl FnOnce(&mut BufWriter<io::Stdout>) -> io::Result<()>,
    ) -> Result<(), Problem> {
        if self.is_unread {
            return Ok(());
        }
        match step(&mut self.out) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.is_unread = true;
                Ok(())
            }
            result => result.map_err(Problem::file("standard output")),
        }
    }

    /// Prints a text as it is.
    pub fn print(&mut self, text: impl Display) -> Result<(), Problem> {
        self.attempt(|out| write!(out, "{text}"))?;
        if self.is_terminal {
            self.flush()?;
        }
        Ok(())
    }

    /// Prints a value as one line of JSON.
    pub fn json(&mut self, value: &impl serde::Serialize) -> Result<(), Problem> {
        self.print(json_line(value)?)
    }

    /// Prints a result in the one or the other way, as `-json` says.
    pub fn result(
        &mut self,
        result: &(impl Display + serde::Serialize),
        json: bool,
    ) -> Result<(), Problem> {
        if json {
            self.json(result)
        } else {
            self.print(result)
        }
    }

    /// Hands on what was printed so far.
    pub fn flush(&mut self) -> Result<(), Problem> {
        self.attempt(|out| without_progress(|| out.flush()))
    }

    /// Hands on the rest.
    pub fn finish(mut self) -> Result<(), Problem> {
        self.flush()
    }
}

/// A value as one line of JSON, with its newline.
pub fn json_line(value: &impl serde::Serialize) -> Result<String, Problem> {
    let json = serde_json::to_string(value).map_err(Problem::new)?;
    Ok(json + "\n")
}

/// Writes a file that appears whole or not at all.
pub fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Problem> {
    replace(path, |file| file.write_all(contents.as_ref())).map_err(Problem::file(path))
}

/// The same even if the machine goes down, as one under test may. This is slow, so it is for
/// measurements.
pub fn write_durably(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Problem> {
    let fill = |file: &mut fs::File| {
        file.write_all(contents.as_ref())?;
        file.sync_all()
    };
    replace(path, fill).map_err(Problem::file(path))
}

/// Fills a new file beside `path`, and then renames it.
fn replace(path: &Path, fill: impl FnOnce(&mut fs::File) -> io::Result<()>) -> io::Result<()> {
    // The library's own way to make it would let only its owner read it.
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new()
        .prefix(".litmuskit-")
        .make_in(folder_of(path), create)?;
    fill(file.as_file_mut())?;
    file.persist(path)?;
    Ok(())
}

/// The folder that a file is in, which for a bare name is the current one.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}

/// A test's name as part of a file's name: it cannot leave a folder, hide, or pass for an option,
/// an index or a comment.
pub fn file_stem(name: &str) -> String {
    let mut stem = String::with_capacity(name.len());
    for character in name.chars() {
        let is_safe_mark = !stem.is_empty() && SAFE_MARKS.contains(character);
        if character.is_alphanumeric() || is_safe_mark {
            stem.push(character);
        } else {
            stem.push('_');
        }
    }
    stem
}

/// The [`file_stem`] for a result that is named after the file at a path.
pub fn stem_after(path: impl AsRef<Path>) -> String {
    let own = path.as_ref().file_stem().unwrap_or_default();
    file_stem(&own.to_string_lossy())
}
