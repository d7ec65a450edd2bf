//! Gives names to the numeric labels of assemblers: `1:`, which `1f` reaches forwards and `1b`
//! backwards.
//!
//! A number may be defined many times, and what a branch means depends on where it stands. With a
//! name for each definition, no tool that prints, moves or adds code needs to know of that.

use super::{Dialect, Line, LineItem, Test};
use crate::{Name, Syntax, SyntaxError};
use smol_str::format_smolstr;
use std::collections::HashSet;

/// The definition of a numeric label, such as `1:`.
struct NumericLabel {
    number: u64,
    /// Its index among the thread's lines.
    line: usize,
}

/// A branch's target, such as `1f`.
struct NumericTarget {
    number: u64,
    forwards: bool,
}

impl NumericTarget {
    fn parse(target: &str) -> Option<Self> {
        let digits = target.strip_suffix(['f', 'b'])?;
        Some(Self {
            number: digits.parse().ok()?,
            forwards: target.ends_with('f'),
        })
    }

    /// The line of the label that it means, when it is written at `line`.
    fn resolve(&self, line: usize, definitions: &[NumericLabel]) -> Result<usize, Syntax> {
        let mut lines = definitions
            .iter()
            .filter(|label| label.number == self.number)
            .map(|label| label.line);
        let found = if self.forwards {
            lines.find(|&at| at > line)
        } else {
            lines.rfind(|&at| at < line)
        };
        found.ok_or_else(|| {
            let side = if self.forwards { "after" } else { "before" };
            let number = self.number;
            let rule = format!("the thread has no label `{number}:` {side} this branch");
            Syntax::invalid(rule)
        })
    }
}

/// A source of names that no label has.
pub(super) struct FreshNames {
    taken: HashSet<Name>,
    /// How many names have been tried.
    count: usize,
}

impl FreshNames {
    /// A new name for a label that had this number.
    pub fn next(&mut self, number: u64) -> Name {
        loop {
            let name = format_smolstr!("L{number}_{}", self.count);
            self.count += 1;
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }
}

impl<D: Dialect> Test<D> {
    /// Renames the numeric labels, and the branches to them.
    pub(super) fn name_local_labels(&mut self) -> Result<(), SyntaxError> {
        let is_numeric = |name: &mut Name| name.starts_with(|first: char| first.is_ascii_digit());
        if !self.labels_and_targets().any(is_numeric) {
            return Ok(());
        }
        let mut names = self.fresh_names();
        for lines in &mut self.threads {
            name_in_thread::<D>(lines, &mut names)?;
        }
        Ok(())
    }

    pub(super) fn fresh_names(&mut self) -> FreshNames {
        // A misspelt target must stay unknown, so targets are taken too.
        let taken = self.labels_and_targets().map(|name| name.clone()).collect();
        FreshNames { taken, count: 0 }
    }

    /// Every name that the code defines as a label or goes to.
    pub(super) fn labels_and_targets(&mut self) -> impl Iterator<Item = &mut Name> {
        self.threads.iter_mut().flatten().filter_map(label_of::<D>)
    }
}

/// The label that a line defines or goes to.
pub(super) fn label_of<D: Dialect>(line: &mut Line<D::Instruction>) -> Option<&mut Name> {
    match &mut line.item {
        LineItem::Label(name) => Some(name),
        LineItem::Instruction(instruction) => D::target_mut(instruction),
    }
}

/// A branch to a numeric label, by their lines.
struct NumericBranch {
    from: usize,
    to: usize,
}

/// Renames the numeric labels of one thread, and the branches to them.
fn name_in_thread<D: Dialect>(
    lines: &mut [Line<D::Instruction>],
    names: &mut FreshNames,
) -> Result<(), SyntaxError> {
    let mut definitions = Vec::new();
    for (line, entry) in lines.iter().enumerate() {
        if let Some(name) = entry.defined_label()
            && let Ok(number) = name.parse()
        {
            definitions.push(NumericLabel { number, line });
        }
    }
    let branches = numeric_branches::<D>(lines, &definitions)?;
    for label in &definitions {
        let to_label = branches.iter().filter(|branch| branch.to == label.line);
        let users = Vec::from_iter(to_label.map(|branch| branch.from));
        let is_repeated = definitions
            .iter()
            .any(|other| other.number == label.number && other.line != label.line);
        // A number that is defined once, and never reached by `f` or `b`, is a name like any other.
        // It stays, since the test's hash depends on it.
        if users.is_empty() && !is_repeated {
            continue;
        }
        let name = names.next(label.number);
        for line in users.into_iter().chain([label.line]) {
            if let Some(old) = label_of::<D>(&mut lines[line]) {
                old.clone_from(&name);
            }
        }
    }
    Ok(())
}

/// The branches of a thread whose targets are like `1f` or `1b`.
fn numeric_branches<D: Dialect>(
    lines: &mut [Line<D::Instruction>],
    definitions: &[NumericLabel],
) -> Result<Vec<NumericBranch>, SyntaxError> {
    let defined = lines.iter().filter_map(Line::defined_label);
    let defined: HashSet<Name> = defined.cloned().collect();
    let mut branches = Vec::new();
    for (from, entry) in lines.iter_mut().enumerate() {
        let span = entry.span;
        // A label that is itself called `1f` comes first.
        if let Some(name) = label_of::<D>(entry)
            && !defined.contains(name)
            && let Some(target) = NumericTarget::parse(name)
        {
            let to = target
                .resolve(from, definitions)
                .map_err(|error| span.error(error))?;
            branches.push(NumericBranch { from, to });
        }
    }
    Ok(branches)
}
