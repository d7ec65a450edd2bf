//! What the tests of the generator, offence and the report share.

use litmuskit::arch::{Lower, Test, parse_test};
use litmuskit::format::log::Record;
use litmuskit::format::{Source, Value};
use litmuskit::models::Models;
use litmuskit::sim::{Options, Simulator, Wanted};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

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
    let unroll = test.info("Unroll").map_or(2, |bound| bound.parse().unwrap());
    let record = model
        .record(&parse(&test.to_string()), &Options { unroll, ..Options::states() })
        .unwrap_or_else(|error| panic!("{error} in\n{test}"));
    assert!(!record.cut, "the search was cut in\n{test}");
    record
}

pub fn states(model: &Simulator, test: &Test) -> Vec<Vec<Value>> {
    record(model, test).rows.into_iter().map(|row| row.values).collect()
}

pub fn has_weak_execution(test: &Test) -> bool {
    own_model(test).witness(&test.lower().unwrap(), Wanted::NonSc, &Options::states()).unwrap().execution.is_some()
}

/// Runs one of the commands in a folder, and gives its exit status, standard output and standard error.
pub fn run(folder: &Path, program: &str, arguments: &[&str]) -> (i32, String, String) {
    let path = Path::new(env!("CARGO_BIN_EXE_diy")).with_file_name(program);
    let output = Command::new(path).args(arguments).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}
