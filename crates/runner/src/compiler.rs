//! Calls a compiler of C.
//!
//! Its command is a list of words, which no shell ever sees. The C goes to it in a file of a private
//! folder, so nothing that a test holds reaches a command line.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use itertools::Itertools;
use tempfile::TempDir;

use crate::settings::USUAL_COMPILER;

/// The name of the file that is compiled, which messages and line tables give.
pub(crate) const SOURCE_NAME: &str = "litmus-threads.c";
/// The level of optimisation, unless the command has one.
const USUAL_OPTIMISATION: &str = "-O2";
/// The options for a library to load. It gets line tables, with which faults are placed.
const LIBRARY_OPTIONS: [&str; 3] = ["-shared", "-fPIC", "-g1"];
/// How many of its lines are shown if a compiler fails and blames no line.
const MOST_MESSAGE_LINES: usize = 5;

/// Why a compiler made nothing that can be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CompileError {
    /// Its command could not be started.
    #[error(
        "a test in C needs a compiler, and `{command}` cannot be started: {reason}; -cc names another"
    )]
    Missing {
        /// The command.
        command: String,
        /// What the system said.
        reason: String,
    },
    /// It ended with a failure.
    #[error("the compiler `{command}` failed: {message}")]
    Failed {
        /// The command.
        command: String,
        /// Its first error, or else its first words.
        message: String,
        /// The lines of the file that it names from that error on, counted from 1.
        lines: Vec<usize>,
    },
    /// It claimed success, but its output is missing or is not for this process.
    #[error("what `{command}` built cannot be used on this machine: {reason}")]
    Unusable {
        /// The command.
        command: String,
        /// What the system said.
        reason: String,
    },
    /// There is nowhere to put its files.
    #[error("cannot write the compiler's input to a temporary folder: {0}")]
    Scratch(String),
}

impl From<io::Error> for CompileError {
    fn from(error: io::Error) -> Self {
        Self::Scratch(error.to_string())
    }
}

/// A file that a compiler has written. It is removed when this is dropped.
pub(crate) struct Product {
    pub path: PathBuf,
    _folder: TempDir,
}

/// A command that compiles as gcc and clang do.
#[derive(Clone, Debug)]
pub struct Compiler {
    words: Vec<String>,
}

impl Compiler {
    /// The compiler that these words start, at `-O2` unless they choose a level. With no words it is
    /// `cc`.
    pub fn new(words: &[String]) -> Self {
        let mut words = words.to_vec();
        if words.is_empty() {
            words.push(USUAL_COMPILER.into());
        }
        if !words.iter().any(|word| word.starts_with("-O")) {
            words.push(USUAL_OPTIMISATION.into());
        }
        Self { words }
    }

    /// Its command, for a reader.
    pub fn command(&self) -> String {
        self.words.join(" ")
    }

    /// The assembly that it makes of a text, given some more options.
    pub fn assembly(&self, text: &str, options: &[&str]) -> Result<String, CompileError> {
        let options = [options, &["-S"]].concat();
        let product = self.compile(text, &options, "litmus-threads.s")?;
        let assembly = fs::read_to_string(&product.path).map_err(|error| self.unusable(error))?;
        // The folder's name is another each time, and comments have it.
        let source = product.path.with_file_name(SOURCE_NAME);
        Ok(assembly.replace(&*source.to_string_lossy(), SOURCE_NAME))
    }

    /// The shared library that it makes of a text, given some more options.
    pub(crate) fn library(&self, text: &str, options: &[&str]) -> Result<Product, CompileError> {
        let options = [options, &LIBRARY_OPTIONS].concat();
        self.compile(text, &options, "litmus-threads.so")
    }

    /// The error for a product that is of no use.
    pub(crate) fn unusable(&self, reason: impl ToString) -> CompileError {
        CompileError::Unusable {
            command: self.command(),
            reason: reason.to_string(),
        }
    }

    fn compile(&self, text: &str, options: &[&str], name: &str) -> Result<Product, CompileError> {
        let folder = tempfile::Builder::new().prefix("litmus-").tempdir()?;
        let source = folder.path().join(SOURCE_NAME);
        let path = folder.path().join(name);
        fs::write(&source, text)?;
        let output = self.start(&source, options, &path)?;
        if !output.status.success() {
            return Err(self.failure(&output));
        }
        Ok(Product {
            path,
            _folder: folder,
        })
    }

    fn start(&self, source: &Path, options: &[&str], to: &Path) -> Result<Output, CompileError> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(options);
        command.arg("-o").arg(to).arg(source);
        // Its messages are searched for a word of English.
        command.env("LC_ALL", "C").stdin(Stdio::null());
        command.output().map_err(|error| CompileError::Missing {
            command: self.words[0].clone(),
            reason: error.to_string(),
        })
    }

    fn failure(&self, output: &Output) -> CompileError {
        const MARK: &str = "error: ";
        let said = String::from_utf8_lossy(&output.stderr);
        let is_placed_error = |line: &str| line.contains(MARK) && line_named_in(line).is_some();
        let from_error = said.lines().skip_while(|line| !is_placed_error(line));
        let from_error = from_error.collect_vec();
        let message = match from_error.first().and_then(|line| line.split_once(MARK)) {
            Some((_, message)) => message.to_owned(),
            None if said.trim().is_empty() => output.status.to_string(),
            None => said.lines().take(MOST_MESSAGE_LINES).join("; "),
        };
        CompileError::Failed {
            command: self.command(),
            message,
            lines: from_error.into_iter().filter_map(line_named_in).collect(),
        }
    }
}

/// The number in a message that starts `/path/litmus-threads.c:12:`.
fn line_named_in(message: &str) -> Option<usize> {
    let (_, after_name) = message.split_once(SOURCE_NAME)?;
    let (number, _) = after_name.strip_prefix(':')?.split_once(':')?;
    number.parse().ok()
}
