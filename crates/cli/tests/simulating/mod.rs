//! Tests of the format, the cat language and the simulator.

mod branching;
mod c;
mod cases;
mod cat;
mod explaining;
mod files;
mod format;
mod machines;
mod models;
mod partial;
mod power;
mod pruning;
mod races;

pub use cases::{case, path as case_path};

use itertools::Itertools;
use litmuskit::format::Source;
use litmuskit::format::log::Record;
use litmuskit::models::{ModelOptions, Models};
use litmuskit::sim::Mode;
use litmuskit::toolkit::{Error, Loaded};
use std::sync::LazyLock;

/// Gives each test the model of its own architecture.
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
    let prefix = if record.cut { "Loop " } else { "" };
    format!(
        "{prefix}{} {}",
        record.observation().word(),
        record.rows.len()
    )
}

/// The model with this text, read from a file called model.cat.
pub fn try_model(text: &str) -> Result<Models, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model.cat"), text).unwrap();
    Models::named(folder.path().join("model.cat"))
}

pub fn model(text: &str) -> Models {
    try_model(text).unwrap_or_else(|problem| panic!("{problem} in\n{text}"))
}

/// The model, macros and bell file that a .cfg file among the cases names.
pub fn configured(name: &str) -> Models {
    let options = ModelOptions {
        conf: vec![case_path(name)],
        ..ModelOptions::default()
    };
    Models::new(&options).unwrap()
}

pub fn small_kernel() -> Models {
    configured("small-kernel.cfg")
}

/// The message with which a test is refused.
fn refusal(models: &Models, text: &str) -> String {
    try_record(models, text).unwrap_err().to_string()
}

/// A test from its columns of code.
pub fn table(head: &str, columns: &[Vec<String>], tail: &str) -> String {
    let mut names = (0..columns.len()).map(|thread| format!("P{thread}"));
    let mut text = format!("{head}\n{} ;\n", names.join(" | "));
    let height = columns.iter().map(Vec::len).max().unwrap();
    for row in 0..height {
        let mut cells = columns
            .iter()
            .map(|column| column.get(row).map_or("", String::as_str));
        text += &format!("{} ;\n", cells.join(" | "));
    }
    text + tail + "\n"
}
