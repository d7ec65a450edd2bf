//! Tests of the format, the cat language and the simulator.

mod c;
mod cases;
mod cat;
mod explaining;
mod files;
mod format;
mod machines;
mod models;
mod pruning;
mod races;

pub use cases::{case, path as case_path};

use litmuskit::format::Source;
use litmuskit::format::log::Record;
use litmuskit::models::Models;
use litmuskit::sim::Mode;
use litmuskit::toolkit::{Error, Loaded};
use std::sync::LazyLock;

pub static OWN: LazyLock<Models> = LazyLock::new(Models::default);

const SB: &str = "X86 SB
{ }
 P0          | P1          ;
 MOV [x],$1  | MOV [y],$1  ;
 MOV EAX,[y] | MOV EAX,[x] ;
exists (0:EAX=0 /\\ 1:EAX=0)
";

pub fn load(text: &str) -> Result<Loaded, Error> {
    Loaded::parse(Source::new("test", text))
}

pub fn try_record(models: &Models, text: &str) -> Result<Record, Error> {
    models.record(&load(text)?, Mode::Executions)
}

pub fn record(models: &Models, text: &str) -> Record {
    try_record(models, text).unwrap_or_else(|problem| panic!("{problem} in\n{text}"))
}

/// The observation and the number of states, such as `Never 3`, after `Loop` if the search was cut.
pub fn summary(record: &Record) -> String {
    format!(
        "{}{:?} {}",
        if record.cut { "Loop " } else { "" },
        record.observation(),
        record.rows.len()
    )
}

pub fn try_model(text: &str) -> Result<Models, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model.cat"), text).unwrap();
    Models::named(folder.path().join("model.cat"))
}

pub fn model(text: &str) -> Models {
    try_model(text).unwrap_or_else(|problem| panic!("{problem} in\n{text}"))
}

/// A test from its columns of code.
pub fn table(head: &str, columns: &[Vec<String>], tail: &str) -> String {
    let row = |cell: &dyn Fn(usize) -> String| {
        Vec::from_iter((0..columns.len()).map(cell)).join(" | ") + " ;\n"
    };
    let rows = 0..columns.iter().map(Vec::len).max().unwrap();
    let code: String = rows
        .map(|line| row(&|thread| columns[thread].get(line).cloned().unwrap_or_default()))
        .collect();
    format!(
        "{head}\n{}{code}{tail}\n",
        row(&|thread| format!("P{thread}"))
    )
}
