//! Lends this system's files, clock and terminal, and the embedded configs folder, to the toolkit.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use include_dir::{Dir, include_dir};
use litmuskit_format::{Source, limits};
use litmuskit_sim::{Deadline, Progress};
use litmuskit_toolkit::{Environment, PathKind};

use super::inputs::read_text;
use super::watch::watch;

static CONFIGS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/configs");

/// The operating system, as the toolkit's [`Environment`].
#[derive(Clone, Copy, Debug, Default)]
pub struct System;

impl Environment for System {
    fn built_in(&self) -> &'static Dir<'static> {
        &CONFIGS
    }

    fn kind_of(&self, path: &Path) -> Option<PathKind> {
        if fs::metadata(path).ok()?.is_dir() {
            Some(PathKind::Folder)
        } else {
            Some(PathKind::File)
        }
    }

    fn read(&self, path: &Path) -> io::Result<Source> {
        read_text(path, limits::FILE_BYTES)
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        // Messages show this path. On Windows the standard library would start it with `\\?\`.
        dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }

    fn deadline_after(&self, limit: Duration) -> Deadline {
        let start = Instant::now();
        Deadline::when(move || start.elapsed() > limit)
    }

    fn progress(&self, test: &str) -> Progress {
        watch(test)
    }
}
