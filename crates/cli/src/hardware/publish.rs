//! How `experiment` and `campaign` end: with tables on standard output, and those and the report in
//! their folder.

use crate::commands::report::{self, Contents};
use crate::models::Models;
use crate::shell::batch::jobs;
use crate::shell::folder::Folder;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, note};
use itertools::Itertools;
use litmuskit_report::tables::{Batch, Column, Tables};

/// The name of the tables in a folder.
pub const TABLES: &str = "tables.txt";

/// Prints the tables of `contents`, keeps them in `folder` with the report, and removes what is
/// stale there. A hardened test that was not SC is a violation, which outranks any other `status`.
pub fn conclude(
    contents: Contents,
    mut folder: Folder,
    json: bool,
    mut status: Status,
) -> Result<Status, Problem> {
    let names = contents
        .tests
        .iter()
        .map(|loaded| loaded.test.name.as_str())
        .collect_vec();
    let columns = contents.columns.clone();
    let tables = Tables {
        batches: Batch::sort(&names),
        columns: columns
            .iter()
            .map(|(name, records)| Column::new(name, records))
            .collect(),
    };
    let found = if tables.batches.len() > 1 {
        "are not SC"
    } else {
        "the condition looks for"
    };
    let mut text = format!(
        "{}: Ok or No, and the outcomes that {found} / all outcomes\n\n{tables}",
        contents.title
    );
    let broken = tables.violations().map(|cell| cell.test).unique().join(" ");
    if !broken.is_empty() {
        text += &format!("VIOLATION: hardened, but not SC: {broken}\n");
    }
    folder.write(TABLES, &text)?;
    let page = report::page(contents, &Models::default(), jobs(None), &mut status)?;
    folder.write(report::FILE_NAME, page)?;
    folder.remove_stale()?;

    let mut out = Stdout::default();
    if json {
        for cell in tables.cells() {
            out.json(&cell)?;
        }
    } else {
        out.print(text)?;
    }
    out.finish()?;
    note(format_args!(
        "The results are in {}",
        folder.path().display()
    ));
    Ok(if broken.is_empty() {
        status
    } else {
        Status::Violation
    })
}
