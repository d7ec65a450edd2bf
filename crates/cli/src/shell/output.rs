//! Writes results so that nothing is lost: a full disk is noticed, and files appear whole, under
//! safe names.

use super::Problem;
use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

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
        let out = BufWriter::with_capacity(1 << 16, io::stdout());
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
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Prints a value as one line of JSON.
    pub fn json(&mut self, value: &impl serde::Serialize) -> Result<(), Problem> {
        self.print(json_line(value)?)
    }

    /// Hands on what was printed so far.
    pub fn flush(&mut self) -> Result<(), Problem> {
        self.attempt(|out| super::batch::without_progress(|| out.flush()))
    }

    /// Hands on the rest.
    pub fn finish(mut self) -> Result<(), Problem> {
        self.flush()
    }
}

/// A value as one line of JSON, with its newline.
pub fn json_line(value: &impl serde::Serialize) -> Result<String, Problem> {
    Ok(serde_json::to_string(value).map_err(Problem::new)? + "\n")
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
    let folder = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new()
        .prefix(".litmuskit-")
        .make_in(folder, create)?;
    fill(file.as_file_mut())?;
    file.persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}

/// A test's name as part of a file's name: it cannot leave a folder, hide, or pass for an option,
/// an index or a comment.
pub fn file_stem(name: &str) -> String {
    let is_safe = |index: usize, c: char| {
        c.is_alphanumeric() || c == '_' || index > 0 && "+-.,=@[]~".contains(c)
    };
    name.char_indices()
        .map(|(index, c)| if is_safe(index, c) { c } else { '_' })
        .collect()
}
