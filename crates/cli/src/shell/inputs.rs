//! Finds and reads the tests that a command line names.

use super::{Problem, guard};
use litmuskit_arch::{Test, parse_test};
use litmuskit_format::{Source, Span, Syntax, limits};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// How many tests one command line may name, indexes included.
const MOST_TESTS: usize = 2_000_000;

/// Reads a text file of at most [`limits::FILE_BYTES`].
pub fn read(path: &Path) -> Result<Source, Problem> {
    read_up_to(path, limits::FILE_BYTES)
}

/// Reads a text file of at most `limit` bytes.
pub fn read_up_to(path: &Path, limit: u64) -> Result<Source, Problem> {
    let mut bytes = Vec::with_capacity(8192);
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(Problem::file(path))?;
    if bytes.len() as u64 > limit {
        return Err(Problem::file(path)(io::Error::other(format!(
            "larger than {} MiB, which is the limit",
            limit >> 20
        ))));
    }
    Ok(Source::new(
        path.to_string_lossy(),
        String::from_utf8_lossy(&bytes),
    ))
}

/// A test, and the text that its spans refer to.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The text.
    pub source: Source,
    /// The test.
    pub test: Test,
}

impl Loaded {
    /// Reads a test from a file.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(read(path)?)
    }

    /// Reads a test from a text.
    pub fn parse(source: Source) -> Result<Self, Problem> {
        let test = guard(source.name(), || {
            parse_test(&source).map_err(Problem::within(&source))
        })?;
        Ok(Self { source, test })
    }
}

/// The test files that a command line names, in order, and what could not be found.
#[derive(Debug, Default)]
pub struct Inputs {
    /// The tests.
    pub tests: Vec<PathBuf>,
    /// The indexes that listed them.
    pub indexes: Vec<PathBuf>,
    is_one_file: bool,
    problems: Vec<Problem>,
    open_indexes: Vec<PathBuf>,
}

impl Inputs {
    /// The test file that was the only argument, if one was.
    pub fn lone_file(&self) -> Option<&Path> {
        if self.is_one_file {
            self.tests.first().map(PathBuf::as_path)
        } else {
            None
        }
    }

    /// Expands arguments, each a file, a folder or an index. What cannot be expanded is reported,
    /// and worsens `status`; the rest is still listed.
    pub fn expand(arguments: &[PathBuf], status: &mut super::Status) -> Self {
        let mut inputs = Self::default();
        for argument in arguments {
            let before = (inputs.tests.len(), inputs.problems.len());
            inputs.add(argument, 0);
            if before == (inputs.tests.len(), inputs.problems.len()) {
                inputs.problems.push(Problem::new(format!(
                    "{}: there are no tests in it",
                    argument.display()
                )));
            }
        }
        inputs.is_one_file = arguments.len() == 1 && inputs.tests == arguments;
        inputs
            .problems
            .drain(..)
            .for_each(|problem| _ = status.absorb::<()>(Err(problem)));
        inputs
    }

    fn add(&mut self, path: &Path, depth: usize) {
        let result = if self.tests.len() + self.indexes.len() > MOST_TESTS {
            if !self.problems.is_empty() {
                return;
            }
            Err(Problem::new(Syntax::Limit {
                what: "tests",
                limit: MOST_TESTS,
            }))
        } else if path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
        {
            self.add_index(path, depth)
        } else if !is_test(path) && path.is_dir() {
            self.add_folder(path)
        } else {
            self.tests.push(path.into());
            Ok(())
        };
        self.problems.extend(result.err());
    }

    /// Takes every test below a folder, in order of name. Links to folders are not followed, so
    /// this ends.
    fn add_folder(&mut self, folder: &Path) -> Result<(), Problem> {
        let entry = |entry: io::Result<fs::DirEntry>| {
            entry.and_then(|entry| Ok((entry.path(), entry.file_type()?.is_dir())))
        };
        let entries: io::Result<Vec<_>> =
            fs::read_dir(folder).and_then(|entries| entries.map(entry).collect());
        let mut entries = entries.map_err(Problem::file(folder))?;
        entries.retain(|(path, _)| {
            !path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        });
        entries.sort();
        for (path, is_folder) in entries {
            if is_folder {
                self.add_folder(&path)?;
            } else if is_test(&path) {
                self.tests.push(path);
            }
        }
        Ok(())
    }

    fn add_index(&mut self, path: &Path, depth: usize) -> Result<(), Problem> {
        let index = read(path)?;
        let identity = path.canonicalize().map_err(Problem::file(path))?;
        if self.open_indexes.contains(&identity) {
            return Err(Problem::at(
                &index,
                Span::default(),
                "this index names itself, directly or through others",
            ));
        }
        if depth == limits::INCLUDE_DEPTH {
            let limit = Syntax::Limit {
                what: "indexes within indexes",
                limit: limits::INCLUDE_DEPTH,
            };
            return Err(Problem::at(&index, Span::default(), limit));
        }
        self.indexes.push(path.into());
        self.open_indexes.push(identity);
        for line in index.text().lines() {
            let entry = line
                .split(" #")
                .flat_map(|part| part.split("\t#"))
                .next()
                .unwrap_or_default()
                .trim();
            if !entry.is_empty() && !entry.starts_with('#') {
                self.add(&path.with_file_name(entry), depth + 1);
            }
        }
        self.open_indexes.pop();
        Ok(())
    }
}

pub(super) fn is_test(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("litmus"))
}
