//! What the tests of several commands share.

use litmuskit::arch::{Lower, Test, parse_test};
use litmuskit::format::log::Record;
use litmuskit::format::{Source, Value};
use litmuskit::models::Models;
use litmuskit::sim::{Options, Simulator, Wanted};
use std::fmt;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

/// Store buffering, the smallest test that x86 can run in a way that is not SC.
pub const SB: &str = r"X86 SB
{}
P0          | P1          ;
MOV [x],$1  | MOV [y],$1  ;
MOV EAX,[y] | MOV EAX,[x] ;
exists (0:EAX=0 /\ 1:EAX=0)
";

static OWN: LazyLock<Models> = LazyLock::new(Models::default);
static SC: LazyLock<Models> = LazyLock::new(|| Models::named("sc").unwrap());

pub fn parse(text: &str) -> Test {
    parse_test(&Source::new("test", text)).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

pub fn own_model(test: &Test) -> &'static Simulator {
    OWN.simulator(test.arch).unwrap()
}

pub fn sc(test: &Test) -> &'static Simulator {
    SC.simulator(test.arch).unwrap()
}

/// The text of a test in litmus-tests, which is named without its extension.
pub fn shipped(name: &str) -> String {
    shipped_file(&format!("{name}.litmus"))
}

/// The text of any file there.
pub fn shipped_file(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("litmus-tests");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

/// A complete answer for a test as it reads back from its text.
pub fn record(model: &Simulator, test: &Test) -> Record {
    let unroll = match test.info("Unroll") {
        Some(bound) => bound.parse().unwrap(),
        None => 2,
    };
    let options = Options {
        unroll,
        ..Options::states()
    };
    let read_back = parse(&test.to_string());
    let record = model
        .record(&read_back, &options)
        .unwrap_or_else(|error| panic!("{error} in\n{test}"));
    assert!(!record.cut, "the search was cut in\n{test}");
    record
}

pub fn states(model: &Simulator, test: &Test) -> Vec<Vec<Value>> {
    let rows = record(model, test).rows;
    rows.into_iter().map(|row| row.values).collect()
}

/// Whether the test's own model allows an execution that is not SC.
pub fn has_weak_execution(test: &Test) -> bool {
    let program = test.lower().unwrap();
    let found = own_model(test).witness(&program, Wanted::NonSc, &Options::states());
    found.unwrap().execution.is_some()
}

/// How a command ended, and what it printed.
#[derive(Debug, PartialEq)]
pub struct Output {
    /// The command line, for the message of an assertion that fails.
    line: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The last line of standard output, where a check gives its verdict.
    pub fn last_line(&self) -> &str {
        self.stdout.lines().last().unwrap()
    }

    #[track_caller]
    pub fn assert_status(&self, status: i32) {
        assert_eq!(self.status, status, "{self}");
    }

    #[track_caller]
    pub fn assert_stdout_has(&self, part: &str) {
        assert!(self.stdout.contains(part), "no {part:?} from {self}");
    }

    #[track_caller]
    pub fn assert_stderr_has(&self, part: &str) {
        assert!(self.stderr.contains(part), "no {part:?} from {self}");
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "`{}`, which exited with {}", self.line, self.status)?;
        writeln!(f, "standard output:\n{}", self.stdout)?;
        write!(f, "standard error:\n{}", self.stderr)
    }
}

/// One of the project's commands, ready to run in a folder.
pub fn prepare(folder: &Path, program: &str, arguments: &[&str]) -> Command {
    // Cargo builds all the commands into one folder.
    let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    let path = Path::new(env!("CARGO_BIN_EXE_diy")).with_file_name(file);
    let mut command = Command::new(path);
    command.args(arguments).current_dir(folder);
    command
}

/// The same for a command line whose words hold no spaces.
pub fn prepare_line(folder: &TempDir, line: &str) -> Command {
    let words = Vec::from_iter(line.split(' '));
    prepare(folder.path(), words[0], &words[1..])
}

/// Runs a prepared command to its end.
pub fn finish(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    Output {
        line: format!("{command:?}"),
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Runs one of the commands in a folder.
pub fn run(folder: &Path, program: &str, arguments: &[&str]) -> Output {
    finish(&mut prepare(folder, program, arguments))
}

/// The same for a command line whose words hold no spaces.
pub fn command(folder: &TempDir, line: &str) -> Output {
    finish(&mut prepare_line(folder, line))
}

/// The exit status of a command line whose output goes into a pipe that nothing reads any more.
pub fn status_unread(folder: &TempDir, line: &str) -> i32 {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    finish(prepare_line(folder, line).stdout(writer)).status
}

/// A new folder that holds files with these names and texts.
pub fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        write(&folder, name, text);
    }
    folder
}

/// The same, with SB.litmus as well.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    folder_of(&[&[("SB.litmus", SB)], files].concat())
}

pub fn write(folder: &TempDir, name: &str, text: &str) {
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

pub fn read(folder: &TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name))
        .unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// The names in a subfolder that are not hidden, in order.
pub fn files_in(folder: &TempDir, subfolder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder.path().join(subfolder)).unwrap();
    let mut names = Vec::new();
    for entry in entries {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if !name.starts_with('.') {
            names.push(name);
        }
    }
    names.sort();
    names
}
