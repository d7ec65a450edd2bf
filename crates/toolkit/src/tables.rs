//! The tables with which an experiment or a campaign ends.

use std::fmt;

use itertools::Itertools;
use litmuskit_report::tables::{Batch, Column, Tables};

use crate::report::ReportContents;

/// A table for each batch of tests. It prints with a heading, and with the violations.
#[derive(Debug)]
pub struct Tabulation<'a> {
    title: &'a str,
    /// The tables.
    pub tables: Tables<'a>,
    /// The names of the tests that were hardened, and yet showed a state that is not SC.
    pub violations: Vec<String>,
}

impl<'a> Tabulation<'a> {
    /// The tables of a report's tests and columns.
    pub fn of(contents: &'a ReportContents) -> Self {
        let tests = contents.tests.iter();
        let names = tests.map(|loaded| loaded.test.name.as_str()).collect_vec();
        let columns = contents.columns.iter();
        let tables = Tables {
            batches: Batch::sort(&names),
            columns: columns
                .map(|results| Column::new(&results.name, &results.records))
                .collect(),
        };
        let violations = tables
            .violations()
            .map(|cell| cell.test.to_string())
            .unique()
            .collect();
        Self {
            title: contents.title,
            tables,
            violations,
        }
    }
}

impl fmt::Display for Tabulation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Several batches are an experiment's, whose conditions require SC.
        let counted = if self.tables.batches.len() > 1 {
            "are not SC"
        } else {
            "the condition looks for"
        };
        let title = self.title;
        writeln!(
            f,
            "{title}: Ok or No, and the outcomes that {counted} / all outcomes"
        )?;
        write!(f, "\n{}", self.tables)?;
        if !self.violations.is_empty() {
            writeln!(
                f,
                "VIOLATION: hardened, but not SC: {}",
                self.violations.join(" ")
            )?;
        }
        Ok(())
    }
}
