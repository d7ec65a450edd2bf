//! How `experiment` and `campaign` end: with tables on standard output, and those and the report in their folder.

use crate::commands::report::{self, Contents, Results};
use crate::models::Models;
use crate::shell::batch::jobs;
use crate::shell::inputs::Loaded;
use crate::shell::output::{Stdout, write_whole};
use crate::shell::{Problem, Status, note};
use itertools::Itertools;
use litmuskit_report::tables::{Batch, Column, Tables};
use std::path::Path;

/// Prints the tables of `tests` in these named columns, and keeps them in `folder` with the report, which also shows the
/// single runs in `parts`. A hardened test that was not SC is a violation, which outranks any other `status`.
pub fn conclude(
    title: &str,
    tests: &[&Loaded],
    columns: &[Results],
    parts: Vec<Results>,
    folder: &Path,
    json: bool,
    mut status: Status,
) -> Result<Status, Problem> {
    let tables = Tables {
        batches: Batch::sort(&tests.iter().map(|loaded| loaded.test.name.as_str()).collect_vec()),
        columns: columns.iter().map(|(name, records)| Column::new(name, records)).collect(),
    };
    let broken = tables.violations().map(|cell| cell.test).unique().join(" ");
    let violation =
        if broken.is_empty() { String::new() } else { format!("VIOLATION: hardened, but not SC: {broken}\n") };
    let found = if tables.batches.len() > 1 { "are not SC" } else { "the condition looks for" };
    let text = format!("{title}: Ok or No, and the outcomes that {found} / all outcomes\n\n{tables}{violation}");
    write_whole(&folder.join("tables.txt"), &text)?;
    let contents = Contents { title, tests, columns: columns.to_vec(), parts };
    report::write(&folder.join(report::FILE_NAME), contents, &Models::default(), jobs(None), &mut status)?;
    let mut out = Stdout::default();
    if json { tables.cells().try_for_each(|cell| out.json(&cell)) } else { out.print(text) }?;
    out.finish()?;
    note(format_args!("The results are in {}", folder.display()));
    Ok(if broken.is_empty() { status } else { Status::Violation })
}
