//! Writes results so that nothing is lost: files appear whole, inside their folder, and never over an input.

use super::Problem;
use super::inputs::Inputs;
use litmuskit_arch::Test;
use std::collections::HashSet;
use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

/// Standard output, buffered unless it is a terminal. Call [`finish`](Self::finish), so that a full disk is noticed.
///
/// A reader that goes away, as `head` does, is no error and stops nothing: what is printed afterwards is dropped. So a
/// check still reaches its exit status, and a folder is still finished. A command that only prints may stop once
/// [`is_unread`](Self::is_unread).
pub struct Stdout {
    out: BufWriter<io::Stdout>,
    is_terminal: bool,
    is_unread: bool,
}

impl Default for Stdout {
    fn default() -> Self {
        let out = BufWriter::with_capacity(1 << 16, io::stdout());
        Self { out, is_terminal: io::stdout().is_terminal(), is_unread: false }
    }
}

impl Stdout {
    /// Whether the reader has been found to be gone.
    pub fn is_unread(&self) -> bool {
        self.is_unread
    }

    fn attempt(&mut self, step: impl FnOnce(&mut BufWriter<io::Stdout>) -> io::Result<()>) -> Result<(), Problem> {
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
        if self.is_terminal { self.flush() } else { Ok(()) }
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
    let write = || {
        let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let create = |path: &Path| fs::File::create_new(path);
        let mut file = tempfile::Builder::new().prefix(".litmuskit-").make_in(folder, create)?;
        file.as_file_mut().write_all(contents.as_ref())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(Problem::file(path))
}

/// A test's name as part of a file's name: it cannot leave a folder, hide, or pass for an option, an index or a comment.
pub fn file_stem(name: &str) -> String {
    let is_safe = |index: usize, c: char| c.is_alphanumeric() || c == '_' || index > 0 && "+-.,=@[]~".contains(c);
    name.char_indices().map(|(index, c)| if is_safe(index, c) { c } else { '_' }).collect()
}

/// A folder that a command writes its results in.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// The names in it that are the command's own inputs.
    protected: HashSet<PathBuf>,
    written: HashSet<String>,
    index: String,
}

impl Folder {
    /// Makes the folder if need be. None of `inputs` will be overwritten.
    pub fn create(path: &Path, inputs: &Inputs) -> Result<Self, Problem> {
        let real = fs::create_dir_all(path).and_then(|()| path.canonicalize()).map_err(Problem::file(path))?;
        // An empty folder holds no input, which saves resolving thousands of paths.
        let is_empty = fs::read_dir(path).map_err(Problem::file(path))?.next().is_none();
        let inputs = inputs.tests.iter().chain(&inputs.indexes).filter(|_| !is_empty);
        let protected = inputs.filter_map(|input| Some(input.canonicalize().ok()?.strip_prefix(&real).ok()?.into()));
        Ok(Self { path: path.into(), protected: protected.collect(), written: HashSet::new(), index: String::new() })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes the file `name`, which must come from [`file_stem`] if a user chose it. Gives its path.
    pub fn write(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf, Problem> {
        let path = self.path.join(name);
        let refuse = |reason: &str| Err(Problem::file(&path)(io::Error::other(reason)));
        if self.protected.contains(Path::new(name)) {
            return refuse("this is one of the inputs, so it was not overwritten: choose another folder");
        }
        if !self.written.insert(name.into()) {
            return refuse("another test of this batch has the same name, so it was not overwritten");
        }
        write_whole(&path, contents)?;
        Ok(path)
    }

    /// Writes a test under its own name, and lists it for the index.
    pub fn write_test(&mut self, test: &Test) -> Result<PathBuf, Problem> {
        let name = file_stem(&test.name) + ".litmus";
        let path = self.write(&name, test.to_string())?;
        self.index.extend([&name, "\n"]);
        Ok(path)
    }

    /// Writes `@all`, which lists the tests that were written.
    pub fn write_index(&mut self) -> Result<PathBuf, Problem> {
        let index = std::mem::take(&mut self.index);
        self.write("@all", index)
    }
}
