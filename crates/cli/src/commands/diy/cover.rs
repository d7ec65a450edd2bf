//! Delivers the suite of `diy -cover`.

use std::path::Path;

use litmuskit_arch::Test;
use litmuskit_report::words::counted;
use litmuskit_toolkit::synthesis::{NEEDS, WEAKENS};
use serde::Serialize;

use super::DiySettings;
use crate::commands::synthesis::cover::{Request, suite};
use crate::shell::folder::{Folder, INDEX};
use crate::shell::inputs::Inputs;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, note};

/// A line of `-json`.
#[derive(Serialize)]
struct JsonLine<'a> {
    name: &'a str,
    /// The rules that it needs, unless it is a weak sibling.
    needs: Vec<&'a str>,
    /// The tests of which it is one.
    weakens: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
}

impl<'a> JsonLine<'a> {
    fn of(test: &'a Test) -> Self {
        let words = |key| {
            test.info(key)
                .unwrap_or_default()
                .split_whitespace()
                .collect()
        };
        Self {
            name: &test.name,
            needs: words(NEEDS),
            weakens: words(WEAKENS),
            file: None,
            test: None,
        }
    }
}

/// Makes a covering suite for a model, and writes or prints it.
pub(super) fn run(model: &Path, settings: &DiySettings, json: bool) -> Result<Status, Problem> {
    let understood = DiySettings {
        arch: settings.arch.clone(),
        output: settings.output.clone(),
        stdout: settings.stdout,
        size: settings.size,
        ..DiySettings::default()
    };
    if *settings != understood {
        return Err(Problem::new(
            "-cover makes no cycles, so it takes only -arch, -size, -o, -stdout and -json",
        ));
    }
    let mut folder = None;
    if settings.stdout != Some(true) {
        let path = settings.output.as_deref().unwrap_or(Path::new("."));
        folder = Some(Folder::create(path, "diy", &Inputs::default())?);
    }
    let request = Request {
        model,
        arch: settings.arch.as_deref(),
        size: settings.size,
    };
    let mut status = Status::Done;
    let tests = suite(&request, &mut status)?;

    let mut out = Stdout::default();
    for test in &tests {
        let mut line = JsonLine::of(test);
        match &mut folder {
            Some(folder) => line.file = Some(folder.write_test(test)?.display().to_string()),
            None if json => line.test = Some(test.to_string()),
            None => out.print(test)?,
        }
        if json {
            out.json(&line)?;
        }
    }
    if let Some(folder) = folder {
        let index = folder.path().join(INDEX);
        folder.finish_tests(status)?;
        let written = counted(tests.len(), "test");
        note(format!("wrote {written}, listed in {}", index.display()));
    }
    out.finish()?;
    Ok(status)
}
