//! Writes a .litmus file.

use super::{Dialect, Init, Item, Style, Test};
use crate::Place;
use itertools::Itertools;
use std::fmt;

/// Columns of cells, kept in one buffer, that print as the padded table of a test.
#[derive(Default)]
pub(super) struct Table {
    pub text: String,
    /// Where each cell ends in `text`, column by column.
    ends: Vec<usize>,
    /// Where each column starts in `ends`.
    columns: Vec<usize>,
}

impl Table {
    pub fn start_column(&mut self) {
        self.columns.push(self.ends.len());
    }

    /// Makes a cell of what was added to `text` since the last one.
    pub fn end_cell(&mut self) {
        self.ends.push(self.text.len());
    }

    fn cell(&self, index: usize) -> &str {
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn render(&self) -> String {
        let bounds = self
            .columns
            .iter()
            .copied()
            .chain([self.ends.len()])
            .tuple_windows();
        let columns = bounds
            .map(|(start, end)| {
                (
                    start..end,
                    (start..end)
                        .map(|index| self.cell(index).len())
                        .max()
                        .unwrap_or(0),
                )
            })
            .collect_vec();
        let rows = columns
            .iter()
            .map(|(cells, _)| cells.len())
            .max()
            .unwrap_or(0);
        let mut out = String::with_capacity(
            rows * (columns.iter().map(|(_, width)| width + 3).sum::<usize>() + 1),
        );
        for row in 0..rows {
            for (cells, width) in &columns {
                let cell = cells.clone().nth(row).map_or("", |index| self.cell(index));
                out.push(' ');
                out.push_str(cell);
                out.extend(std::iter::repeat_n(' ', width - cell.len() + 1));
                out.push('|');
            }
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
        write!(
            f,
            "{}{}",
            if self.declared.pointer { "*" } else { "" },
            self.place
        )?;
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
                    Item::Label(name) => table.text.extend([name, ":"]),
                    Item::Instruction(instruction) => {
                        D::print(instruction, Style::Source, &mut table.text)
                    }
                }
                table.end_cell();
            }
        }
        f.write_str(&if self.arch.has_functions() {
            table.text
        } else {
            table.render()
        })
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
        writeln!(f, "{{")?;
        let owner = |init: &&Init| {
            if let Place::Register(thread, _) = init.place {
                Some(thread)
            } else {
                None
            }
        };
        for (_, entries) in &self.init.iter().chunk_by(owner) {
            writeln!(f, "{};", entries.format("; "))?;
        }
        writeln!(f, "}}")?;
        self.write_code(f)?;
        if !self.locations.is_empty() {
            writeln!(
                f,
                "locations [{};]",
                self.locations.iter().map(|(place, _)| place).format("; ")
            )?;
        }
        if let Some(filter) = &self.filter {
            writeln!(f, "filter ({filter})")?;
        }
        writeln!(f, "{}", self.condition)
    }
}
