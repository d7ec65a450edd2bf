//! Finds and reads the tests and the logs that a command line names.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use litmuskit_format::{Source, Span, Syntax, limits};
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::logs::Log;
use litmuskit_toolkit::subject::Subject;

use super::{Problem, Status, guard};
use crate::models::Models;

/// How many tests one command line may name, indexes included.
const MOST_TESTS: usize = 2_000_000;
/// Logs are far larger than tests; places in a text are counted in 32 bits.
const MOST_LOG_BYTES: u64 = 2 << 30;
/// Nearly every test fits in this much, and so takes a single read.
const USUAL_FILE_BYTES: usize = 8192;

/// Reads a text file of at most `limit` bytes.
pub(super) fn read_text(path: &Path, limit: u64) -> io::Result<Source> {
    let mut bytes = Vec::with_capacity(USUAL_FILE_BYTES);
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let mebibytes = limit >> 20;
        let message = format!("larger than {mebibytes} MiB, which is the limit");
        return Err(io::Error::other(message));
    }
    // The strict check is much the faster.
    let text = match str::from_utf8(&bytes) {
        Ok(text) => text.into(),
        Err(_) => String::from_utf8_lossy(&bytes),
    };
    Ok(Source::new(path.to_string_lossy(), text))
}

/// Reads a test, an index or a list of tests' names.
pub fn read(path: &Path) -> Result<Source, Problem> {
    read_text(path, limits::FILE_BYTES).map_err(Problem::file(path))
}

/// Reads a test, with the macros and the headers that the options give to C.
pub fn read_test_for(path: &Path, models: &Models) -> Result<Loaded, Problem> {
    parse_test_for(read_test_text(path)?, models)
}

/// The first half of that, which gives the test's text.
pub fn read_test_text(path: &Path) -> Result<Source, Problem> {
    if has_extension(path, "c") {
        return Err(Problem::about(
            path,
            "this takes litmus tests; `litmuskit check` takes C programs",
        ));
    }
    read(path)
}

/// The second half.
pub fn parse_test_for(source: Source, models: &Models) -> Result<Loaded, Problem> {
    let name = source.name().to_owned();
    guard(name, || {
        models.with_setting(|setting| Loaded::parse_with(source, setting))
    })
}

/// Reads a test or a C program.
pub fn read_subject(path: &Path, models: &Models) -> Result<Subject, Problem> {
    let source = read(path)?;
    guard(path.display(), || {
        models.with_setting(|setting| Subject::parse(source, setting))
    })
}

/// Reads a log. A damaged entry is reported and worsens `status`; a log with no entry is an error.
pub fn read_log(path: &Path, status: &mut Status) -> Result<Log, Problem> {
    let mut source = read_text(path, MOST_LOG_BYTES).map_err(Problem::file(path))?;
    // A log may have been captured from a terminal.
    if source.text().contains('\x1b') {
        source = Source::new(source.name(), console::strip_ansi_codes(source.text()));
    }
    Ok(Log::parse(&source, |error| status.report(error))?)
}

/// Whether a path ends in a dot and `extension`, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Whether a path is named as a test is.
pub fn is_test(path: &Path) -> bool {
    has_extension(path, "litmus")
}

/// Whether a path is named as an index is.
pub fn is_index(path: &Path) -> bool {
    name_starts_with(path, b'@')
}

fn name_starts_with(path: &Path, first: u8) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().first() == Some(&first)
}

/// The test files that a command line names, in order.
#[derive(Debug, Default)]
pub struct Inputs {
    /// The tests.
    pub tests: Vec<PathBuf>,
    /// The indexes that listed them.
    pub indexes: Vec<PathBuf>,
    /// Whether the only argument was a test's file.
    pub is_one_file: bool,
}

impl Inputs {
    /// Expands arguments, each a file, a folder or an index. What cannot be expanded is reported,
    /// and worsens `status`; the rest is still listed.
    pub fn expand(arguments: &[PathBuf], status: &mut Status) -> Self {
        Self::expand_by(Expansion::default(), arguments, status)
    }

    /// The same, where a folder gives its C programs too.
    pub fn expand_with_programs(arguments: &[PathBuf], status: &mut Status) -> Self {
        let expansion = Expansion {
            takes_programs: true,
            ..Expansion::default()
        };
        Self::expand_by(expansion, arguments, status)
    }

    fn expand_by(mut expansion: Expansion, arguments: &[PathBuf], status: &mut Status) -> Self {
        for argument in arguments {
            let found_before = expansion.found();
            expansion.add(argument);
            if expansion.found() == found_before {
                let problem = Problem::about(argument, "there are no tests in it");
                expansion.problems.push(problem);
            }
        }
        for problem in expansion.problems {
            status.report(problem);
        }
        let mut inputs = expansion.inputs;
        inputs.is_one_file = arguments.len() == 1 && inputs.tests == arguments;
        inputs
    }

    /// Files of any kind that a command reads, and that it must therefore not overwrite.
    pub fn of_files(files: &[PathBuf]) -> Self {
        Self {
            tests: files.to_vec(),
            ..Self::default()
        }
    }

    /// The test file that was the only argument, if one was.
    pub fn lone_file(&self) -> Option<&Path> {
        self.is_one_file.then(|| self.tests[0].as_path())
    }

    /// The tests and the indexes.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.tests.iter().chain(&self.indexes)
    }
}

/// Arguments while they are being expanded.
#[derive(Default)]
struct Expansion {
    inputs: Inputs,
    problems: Vec<Problem>,
    /// Whether the C programs in a folder are listed with its tests.
    takes_programs: bool,
    /// The canonical paths of the indexes that are being read, the outermost first.
    open_indexes: Vec<PathBuf>,
}

impl Expansion {
    /// How many tests and problems there are so far.
    fn found(&self) -> usize {
        self.inputs.tests.len() + self.problems.len()
    }

    fn add(&mut self, path: &Path) {
        if self.inputs.tests.len() + self.inputs.indexes.len() > MOST_TESTS {
            // Every further path comes here too, and one message will do.
            if self.problems.is_empty() {
                self.problems.push(Problem::new(Syntax::Limit {
                    what: "tests",
                    limit: MOST_TESTS,
                }));
            }
            return;
        }
        // Looking at the name first saves asking the system about each test of a long index.
        let result = if is_index(path) {
            self.add_index(path)
        } else if !is_test(path) && path.is_dir() {
            self.add_folder(path)
        } else {
            self.inputs.tests.push(path.into());
            Ok(())
        };
        if let Err(problem) = result {
            self.problems.push(problem);
        }
    }

    /// Takes every test below a folder, in order of name. Links to folders are not followed, so
    /// this ends.
    fn add_folder(&mut self, folder: &Path) -> Result<(), Problem> {
        for entry in visible_entries(folder).map_err(Problem::file(folder))? {
            if entry.is_folder {
                self.add_folder(&entry.path)?;
            } else if is_test(&entry.path)
                || (self.takes_programs && has_extension(&entry.path, "c"))
            {
                self.inputs.tests.push(entry.path);
            }
        }
        Ok(())
    }

    fn add_index(&mut self, path: &Path) -> Result<(), Problem> {
        let index = read(path)?;
        let identity = path.canonicalize().map_err(Problem::file(path))?;
        if self.open_indexes.contains(&identity) {
            let message = "this index names itself, directly or through others";
            return Err(Problem::at(&index, Span::default(), message));
        }
        if self.open_indexes.len() == limits::INCLUDE_DEPTH {
            let limit = Syntax::Limit {
                what: "indexes within indexes",
                limit: limits::INCLUDE_DEPTH,
            };
            return Err(Problem::at(&index, Span::default(), limit));
        }
        self.inputs.indexes.push(path.into());
        self.open_indexes.push(identity);
        for line in index.text().lines() {
            let entry = without_comment(line).trim();
            if !entry.is_empty() {
                self.add(&path.with_file_name(entry));
            }
        }
        self.open_indexes.pop();
        Ok(())
    }
}

/// A line of an index up to its comment. A `#` inside a file's name starts none.
fn without_comment(line: &str) -> &str {
    for (start, _) in line.match_indices('#') {
        let before = &line[..start];
        if before.trim().is_empty() || before.ends_with([' ', '\t']) {
            return before;
        }
    }
    line
}

struct FolderEntry {
    path: PathBuf,
    /// A link to a folder is none.
    is_folder: bool,
}

/// What a folder holds that is not hidden, in order of name.
fn visible_entries(folder: &Path) -> io::Result<Vec<FolderEntry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if !name_starts_with(&path, b'.') {
            let is_folder = entry.file_type()?.is_dir();
            entries.push(FolderEntry { path, is_folder });
        }
    }
    entries.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(entries)
}
