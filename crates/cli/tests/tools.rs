//! What the tests of several commands share.

use litmuskit::arch::{Lower, Test, parse_test};
use litmuskit::format::log::Record;
use litmuskit::format::{Source, Value};
use litmuskit::models::Models;
use litmuskit::sim::{Options, Simulator, Wanted};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

pub const SB: &str = "X86 SB\n{}\nP0|P1;\nMOV [x],$1|MOV [y],$1;\nMOV EAX,[y]|MOV EAX,[x];\nexists (0:EAX=0 /\\ 1:EAX=0)\n";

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

/// A complete answer for a test as it reads back from its text.
pub fn record(model: &Simulator, test: &Test) -> Record {
    let unroll = test
        .info("Unroll")
        .map_or(2, |bound| bound.parse().unwrap());
    let record = model
        .record(
            &parse(&test.to_string()),
            &Options {
                unroll,
                ..Options::states()
            },
        )
        .unwrap_or_else(|error| panic!("{error} in\n{test}"));
    assert!(!record.cut, "the search was cut in\n{test}");
    record
}

pub fn states(model: &Simulator, test: &Test) -> Vec<Vec<Value>> {
    record(model, test)
        .rows
        .into_iter()
        .map(|row| row.values)
        .collect()
}

pub fn has_weak_execution(test: &Test) -> bool {
    own_model(test)
        .witness(&test.lower().unwrap(), Wanted::NonSc, &Options::states())
        .unwrap()
        .execution
        .is_some()
}

fn prepare(folder: &Path, program: &str, arguments: &[&str]) -> Command {
    let path = Path::new(env!("CARGO_BIN_EXE_diy")).with_file_name(program);
    let mut command = Command::new(path);
    command.args(arguments).current_dir(folder);
    command
}

/// Runs one of the commands in a folder, and gives its exit status, standard output and standard
/// error.
pub fn run(folder: &Path, program: &str, arguments: &[&str]) -> (i32, String, String) {
    let output = prepare(folder, program, arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

/// The same for a command line whose words hold no spaces.
pub fn command(folder: &TempDir, line: &str) -> (i32, String, String) {
    let words = Vec::from_iter(line.split(' '));
    run(folder.path(), words[0], &words[1..])
}

/// The exit status of a command line whose output goes into a pipe that nothing reads any more.
pub fn status_unread(folder: &TempDir, line: &str) -> i32 {
    let words = Vec::from_iter(line.split(' '));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = prepare(folder.path(), words[0], &words[1..])
        .stdout(writer)
        .output()
        .unwrap();
    output.status.code().unwrap()
}

/// A new folder that holds SB.litmus, and files with these names and texts.
pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "SB.litmus", SB);
    for (name, text) in files {
        write(&folder, name, text);
    }
    folder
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
    let mut names =
        Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}
