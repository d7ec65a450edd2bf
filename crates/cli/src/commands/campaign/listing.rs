//! `campaign -list`: prints each cell, with the log that it runs in or the reason why it does not.

use std::collections::HashMap;

use itertools::iproduct;
use serde::Serialize;

use super::matrix::{CampaignRun, Matrix};
use crate::shell::Problem;
use crate::shell::output::Stdout;

/// A line of `-json`.
#[derive(Serialize)]
struct JsonLine<'a> {
    /// The log that the cell runs in, unless it is skipped.
    log: Option<&'a str>,
    preset: &'a str,
    profile: String,
    shape: String,
    /// Why it is skipped, if it is.
    skipped: Option<&'a str>,
    test: &'a str,
}

/// Prints a matrix, which has these runs.
pub fn list(matrix: &Matrix, runs: &[CampaignRun], json: bool) -> Result<(), Problem> {
    let mut logs = HashMap::new();
    for run in runs {
        logs.insert((&run.preset.name, &run.profile.0), run.log.as_str());
    }

    let mut out = Stdout::default();
    let mut all_cells = 0;
    let mut running_cells = 0;
    for (test, preset, profile) in iproduct!(&matrix.tests, &matrix.presets, &matrix.profiles) {
        let name = &test.loaded.test.name;
        let skipped = matrix.skip(test, preset, profile);
        let mut log = None;
        all_cells += 1;
        if skipped.is_none() {
            // A cell that is not skipped gives its preset and profile a run.
            log = Some(logs[&(&preset.name, &profile.0)]);
            running_cells += 1;
        }
        if json {
            out.json(&JsonLine {
                log,
                preset: &preset.name,
                profile: profile.to_string(),
                shape: preset.shape.to_string(),
                skipped: skipped.as_deref(),
                test: name,
            })?;
            continue;
        }
        let fate = match log {
            Some(log) => format!("runs in {log}"),
            None => format!("skipped: {}", skipped.unwrap_or_default()),
        };
        let preset = &preset.name;
        out.print(format_args!(
            "{name:<12} {preset:<20} {profile:<16} {fate}\n"
        ))?;
    }
    if !json {
        let runs = runs.len();
        out.print(format_args!(
            "{running_cells} of {all_cells} cells run, in {runs} runs\n"
        ))?;
    }
    out.finish()
}
