//! Lines up rows of text in columns.

use itertools::Itertools;

/// For each column, how many characters its widest cell has. Rows may differ in length.
pub(crate) fn widths(rows: &[Vec<String>]) -> Vec<usize> {
    let mut widths = Vec::new();
    for row in rows {
        widths.resize(widths.len().max(row.len()), 0);
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    widths
}

/// A row with its cells padded to these widths, and with no space at its end.
pub(crate) fn line(row: &[String], widths: &[usize]) -> String {
    let mut cells = row
        .iter()
        .zip(widths)
        .map(|(cell, &width)| format!("{cell:width$}"));
    cells.join("   ").trim_end().to_owned()
}
