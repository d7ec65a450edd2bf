//! How `experiment` and `campaign` end: with tables on standard output, and those and the report in
//! their folder.

use litmuskit_toolkit::report::ReportContents;
use litmuskit_toolkit::tables::Tabulation;

use crate::commands::report;
use crate::models::Models;
use crate::shell::batch::jobs;
use crate::shell::folder::Folder;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, note};

/// The name of the tables in a folder.
pub const TABLES: &str = "tables.txt";

/// Prints the tables of `contents`, keeps them in `folder` with the report, and removes what is
/// stale there. A hardened test that was not SC is a violation, which outranks any other `status`.
pub fn conclude(
    contents: &ReportContents,
    mut folder: Folder,
    json: bool,
    mut status: Status,
) -> Result<Status, Problem> {
    let tabulation = Tabulation::of(contents);
    let text = tabulation.to_string();
    folder.write(TABLES, &text)?;
    let page = report::page(
        contents.clone(),
        &Models::default(),
        jobs(None),
        &mut status,
    )?;
    folder.write(report::FILE_NAME, page)?;
    folder.remove_stale()?;

    let mut out = Stdout::default();
    if json {
        for cell in tabulation.tables.cells() {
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
    if tabulation.violations.is_empty() {
        Ok(status)
    } else {
        Ok(Status::Violation)
    }
}
