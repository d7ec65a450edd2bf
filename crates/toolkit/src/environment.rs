//! What a front end lends to the toolkit: files, a clock, and a place to show progress.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use include_dir::Dir;
use litmuskit_format::Source;
use litmuskit_sim::{Deadline, Progress};

/// What a path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathKind {
    /// Something that can be read, which may be a pipe.
    File,
    /// A folder.
    Folder,
}

/// The files and the clock of a front end: those of the operating system, say, or of an editor.
pub trait Environment {
    /// The project's `configs` folder, which the front end embeds. It must be whole: the toolkit
    /// panics if a model that it relies on is missing.
    fn built_in(&self) -> &'static Dir<'static>;

    /// What is at a path, if anything is.
    fn kind_of(&self, path: &Path) -> Option<PathKind>;

    /// The text of a file, named after its path.
    fn read(&self, path: &Path) -> io::Result<Source>;

    /// The one path that stands for all those of a file, so that a model includes the file once.
    fn canonical(&self, path: &Path) -> PathBuf;

    /// The deadline that passes this long from now.
    fn deadline_after(&self, limit: Duration) -> Deadline;

    /// Who hears how the searches for the test of this name are getting on. By default, nobody.
    fn progress(&self, _test: &str) -> Progress {
        Progress::default()
    }

    /// Whether there is something at a path that can be read.
    fn has_file(&self, path: &Path) -> bool {
        self.kind_of(path) == Some(PathKind::File)
    }
}
