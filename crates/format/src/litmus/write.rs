//! Writes a .litmus file.

use super::{Dialect, Init, LineItem, Style, Test};
use crate::Place;
use itertools::Itertools;
use std::fmt;
use std::ops::Range;

/// Columns of cells, kept in one buffer, that print as the padded table of a test.
#[derive(Default)]
pub(super) struct Table {
    /// The text of every cell, column by column. A caller appends a cell's text here.
    pub text: String,
    /// Where each cell ends in `text`, column by column.
    ends: Vec<usize>,
    /// Where each column starts in `ends`.
    columns: Vec<usize>,
}

/// A column of a [`Table`] that is about to be printed.
struct TableColumn {
    /// The indices of its cells.
    cells: Range<usize>,
    /// The length of its longest cell.
    width: usize,
}

impl Table {
    /// Makes the cells from here on a new column.
    pub fn start_column(&mut self) {
        self.columns.push(self.ends.len());
    }

    /// Makes a cell of what was added to `text` since the last one.
    pub fn end_cell(&mut self) {
        self.ends.push(self.text.len());
    }

    fn cell(&self, index: usize) -> &str {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.text[start..self.ends[index]]
    }

    fn measure_columns(&self) -> Vec<TableColumn> {
        let bounds = self.columns.iter().copied().chain([self.ends.len()]);
        let mut columns = Vec::with_capacity(self.columns.len());
        for (start, end) in bounds.tuple_windows() {
            let lengths = (start..end).map(|index| self.cell(index).len());
            columns.push(TableColumn {
                cells: start..end,
                width: lengths.max().unwrap_or(0),
            });
        }
        columns
    }

    /// The table, with `|` between the cells of a row and `;` after the last.
    pub fn render(&self) -> String {
        let columns = self.measure_columns();
        let heights = columns.iter().map(|column| column.cells.len());
        let row_count = heights.max().unwrap_or(0);
        // Each cell has a space on either side and a separator, and each row has a line break.
        let padded_widths = columns.iter().map(|column| column.width + 3);
        let row_length = padded_widths.sum::<usize>() + 1;
        let mut out = String::with_capacity(row_count * row_length);
        for row in 0..row_count {
            for column in &columns {
                let cell = match column.cells.clone().nth(row) {
                    Some(index) => self.cell(index),
                    None => "",
                };
                out.push(' ');
                out.push_str(cell);
                out.extend(std::iter::repeat_n(' ', column.width - cell.len() + 1));
                out.push('|');
            }
            // The last separator is a `;` instead.
            out.pop();
            out.push_str(";\n");
        }
        out
    }
}

impl fmt::Display for Init {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.declared.name {
            write!(f, "{name} ")?;
        }
        if self.declared.pointer {
            f.write_str("*")?;
        }
        write!(f, "{}", self.place)?;
        if let Some(length) = self.declared.length {
            write!(f, "[{length}]")?;
        }
        match (&self.spelling, &self.value) {
            (Some(spelling), _) => write!(f, "={spelling}"),
            (None, Some(value)) => write!(f, "={value}"),
            (None, None) => Ok(()),
        }
    }
}

impl<D: Dialect> Test<D> {
    /// Prints the initial state, with a line for each run of entries that belong to one thread or
    /// to none.
    fn write_initial_state(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = |init: &&Init| match init.place {
            Place::Register(thread, _) => Some(thread),
            _ => None,
        };
        writeln!(f, "{{")?;
        for (_, entries) in &self.init.iter().chunk_by(owner) {
            writeln!(f, "{};", entries.format("; "))?;
        }
        writeln!(f, "}}")
    }

    /// Prints the threads: as a table, or as functions one after another.
    fn write_code(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::default();
        for (number, lines) in self.threads.iter().enumerate() {
            if !self.arch.has_functions() {
                table.start_column();
                table.text += &format!("P{number}");
                table.end_cell();
            }
            for line in lines {
                match &line.item {
                    LineItem::Label(name) => table.text.extend([name, ":"]),
                    LineItem::Instruction(instruction) => {
                        D::print(instruction, Style::Source, &mut table.text);
                    }
                }
                table.end_cell();
            }
        }
        if self.arch.has_functions() {
            f.write_str(&table.text)
        } else {
            f.write_str(&table.render())
        }
    }
}

impl<D: Dialect> fmt::Display for Test<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}", self.arch.name(), self.name)?;
        if let Some(doc) = &self.doc {
            writeln!(f, "\"{doc}\"")?;
        }
        for (key, value) in &self.info {
            writeln!(f, "{key}={value}")?;
        }
        for directive in &self.directives {
            writeln!(f, "{}", directive.text)?;
        }
        self.write_initial_state(f)?;
        self.write_code(f)?;
        if !self.locations.is_empty() {
            let places = self.locations.iter().map(|(place, _)| place);
            writeln!(f, "locations [{};]", places.format("; "))?;
        }
        if let Some(filter) = &self.filter {
            writeln!(f, "filter ({filter})")?;
        }
        writeln!(f, "{}", self.condition)
    }
}
