//! One column of the tables in a sentence.

use crate::html::summary::{CellSummary, TestSummary};
use crate::tables::tally;
use crate::words::counted;
use itertools::Itertools;
use litmuskit_format::log::{Handicap, Origin};

/// How many of these results left SC, if that is known of any. `noun` says what their tests are.
fn share_not_sc(cells: &[&CellSummary], noun: &str) -> Option<String> {
    let known = cells
        .iter()
        .filter_map(|cell| cell.kept_to_sc)
        .collect_vec();
    if known.is_empty() {
        return None;
    }
    let weak = known.iter().filter(|kept| !**kept).count();
    let verb = if cells.iter().any(|cell| cell.origin == Origin::Model) {
        "can have"
    } else {
        "showed"
    };
    let tests = counted(known.len(), noun);
    Some(format!(
        "{weak} of {tests} {verb} an outcome that is not SC"
    ))
}

/// The sentence for the column with this index and heading.
pub(super) fn sentence(entries: &[TestSummary], column: usize, heading: &str) -> String {
    let mut initial = Vec::new();
    let mut hardened = Vec::new();
    for entry in entries {
        let Some(cell) = entry.cell(column) else {
            continue;
        };
        if entry.original.is_some() {
            hardened.push(cell);
        } else {
            initial.push(cell);
        }
    }
    let cells = [initial.as_slice(), hardened.as_slice()].concat();
    let verdicts = cells.iter().map(|cell| cell.verdict).collect_vec();
    let mut clauses = vec![tally(&verdicts, entries.len())];

    let noun = if hardened.is_empty() {
        "test"
    } else {
        "initial test"
    };
    for (cells, noun) in [(&initial, noun), (&hardened, "hardened test")] {
        if let Some(share) = share_not_sc(cells, noun) {
            clauses.push(share);
        }
    }
    let folded = cells.iter().filter(|cell| cell.folded).count();
    if folded > 0 {
        let tests = counted(folded, "test");
        clauses.push(format!(
            "{tests} ran folded, wholly or in part, with threads sharing cores"
        ));
    }
    let interrupted = cells
        .iter()
        .filter(|cell| cell.handicaps.contains(&Handicap::Interrupted))
        .count();
    if interrupted > 0 {
        clauses.push(format!("{} stopped early", counted(interrupted, "test")));
    }
    format!("{heading}: {}.", clauses.join("; "))
}
