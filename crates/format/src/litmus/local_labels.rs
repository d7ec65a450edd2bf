//! Gives names to the numeric labels of assemblers: `1:`, which `1f` reaches forwards and `1b`
//! backwards.
//!
//! A number may be defined many times, and what a branch means depends on where it stands. With a
//! name for each definition, no tool that prints, moves or adds code needs to know of that.

use super::{Dialect, Item, Line, Test};
use crate::{Name, Syntax, SyntaxError};
use smol_str::format_smolstr;
use std::collections::HashSet;

/// A numeric label, at its line.
struct Definition {
    number: u64,
    line: usize,
}

/// A branch's target, such as `1f`.
struct Reference {
    number: u64,
    forwards: bool,
}

fn number(digits: &str) -> Option<u64> {
    digits.parse().ok()
}

impl Reference {
    fn parse(target: &str) -> Option<Self> {
        match target.strip_suffix('f') {
            Some(digits) => Some(Self {
                number: number(digits)?,
                forwards: true,
            }),
            None => Some(Self {
                number: number(target.strip_suffix('b')?)?,
                forwards: false,
            }),
        }
    }

    /// The line of the label that it means, when it is written at `line`.
    fn resolve(&self, line: usize, definitions: &[Definition]) -> Result<usize, Syntax> {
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
            Syntax::invalid(format!(
                "the thread has no label `{}:` {side} this branch",
                self.number
            ))
        })
    }
}

/// A source of names that no label has.
struct FreshNames {
    taken: HashSet<Name>,
    count: usize,
}

impl FreshNames {
    fn next(&mut self, number: u64) -> Name {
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
        let is_numeric = |name: &Name| name.starts_with(|first: char| first.is_ascii_digit());
        let mentions_number = |line: &mut Line<D::Instruction>| match &mut line.item {
            Item::Label(name) => is_numeric(name),
            Item::Instruction(instruction) => {
                D::target_mut(instruction).is_some_and(|target| is_numeric(target))
            }
        };
        if !self.threads.iter_mut().flatten().any(mentions_number) {
            return Ok(());
        }
        // A misspelt target must stay unknown, so targets are taken too.
        let taken = self
            .threads
            .iter_mut()
            .flatten()
            .filter_map(|line| label_of::<D>(line).cloned())
            .collect();
        let mut names = FreshNames { taken, count: 0 };
        for lines in &mut self.threads {
            name_in_thread::<D>(lines, &mut names)?;
        }
        Ok(())
    }
}

/// The label that a line defines or goes to.
fn label_of<D: Dialect>(line: &mut Line<D::Instruction>) -> Option<&mut Name> {
    match &mut line.item {
        Item::Label(name) => Some(name),
        Item::Instruction(instruction) => D::target_mut(instruction),
    }
}

/// A branch to a numeric label, by their lines.
struct Branch {
    from: usize,
    to: usize,
}

fn name_in_thread<D: Dialect>(
    lines: &mut [Line<D::Instruction>],
    names: &mut FreshNames,
) -> Result<(), SyntaxError> {
    let mut defined = HashSet::new();
    let mut definitions = Vec::new();
    for (line, entry) in lines.iter().enumerate() {
        let Item::Label(name) = &entry.item else {
            continue;
        };
        defined.insert(name.clone());
        if let Some(number) = number(name) {
            definitions.push(Definition { number, line });
        }
    }

    let mut branches = Vec::new();
    for (from, entry) in lines.iter_mut().enumerate() {
        let span = entry.span;
        let undefined = label_of::<D>(entry).filter(|target| !defined.contains(*target));
        if let Some(reference) = undefined.and_then(|target| Reference::parse(target)) {
            let to = reference
                .resolve(from, &definitions)
                .map_err(|error| span.error(error))?;
            branches.push(Branch { from, to });
        }
    }

    for label in &definitions {
        let users = Vec::from_iter(
            branches
                .iter()
                .filter(|branch| branch.to == label.line)
                .map(|branch| branch.from),
        );
        let is_repeated = definitions
            .iter()
            .any(|other| other.number == label.number && other.line != label.line);
        // Such a number is a name like any other, and the test's hash depends on it.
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
