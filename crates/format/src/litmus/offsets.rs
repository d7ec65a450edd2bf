//! Gives a label to the target of each branch to an offset, such as `B .+8`.
//!
//! An offset would go wrong as soon as a tool added an instruction. The hash covers the code as it
//! was written, so the test keeps that in a `Hash=` line.

use super::local_labels::{FreshNames, label_of};
use super::{Dialect, Line, LineItem, Test};
use crate::{Name, Scanner, Syntax, SyntaxError};
use smol_str::format_smolstr;
use std::collections::BTreeMap;

/// How many bytes a branch goes from its own start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BranchOffset(i64);

impl BranchOffset {
    /// Reads `.+8`, `.-4` or `.`, if that comes next. Power's assemblers also write `$+8`.
    pub fn parse(text: &mut Scanner) -> Result<Option<Self>, SyntaxError> {
        let mut ahead = text.clone();
        if !ahead.eat("$") && ahead.dotted_word() != Some(".") {
            return Ok(None);
        }
        // A `-` is left for the number to read as its sign.
        let mut bytes = 0;
        if ahead.sees("-") || ahead.eat("+") {
            bytes = ahead.integer_in(i32::MIN.into()..=i32::MAX.into())?;
        }
        *text = ahead;
        Ok(Some(Self(bytes)))
    }

    /// What a branch holds in place of a label until its test has been read. Hashes spell it so.
    pub fn target(self) -> Name {
        format_smolstr!(".{:+}", self.0)
    }

    /// The offset that a branch's target stands for, unless that is a label.
    pub(super) fn of_target(target: &str) -> Option<Self> {
        let number = target.strip_prefix('.')?;
        if !number.starts_with(['+', '-']) {
            return None;
        }
        number.parse().ok().map(Self)
    }

    /// The index of the line that it leads to from the branch at `from`, which may be one past the
    /// last.
    fn resolve<D: Dialect>(
        self,
        from: usize,
        lines: &[Line<D::Instruction>],
    ) -> Result<usize, Syntax> {
        let goes_back = self.0 < 0;
        let mut bytes_left = self.0.abs();
        let mut to = from;
        while bytes_left > 0 {
            let passed = if goes_back {
                to.checked_sub(1)
            } else {
                Some(to)
            };
            let Some(line) = passed.and_then(|index| lines.get(index)) else {
                return Err(Syntax::invalid("this branch goes outside its thread"));
            };
            bytes_left -= i64::from(length::<D>(line)?);
            to = if goes_back { to - 1 } else { to + 1 };
        }
        if bytes_left < 0 {
            return Err(Syntax::invalid(
                "this branch goes into the middle of an instruction",
            ));
        }
        Ok(to)
    }
}

/// How many bytes of code a line is.
fn length<D: Dialect>(line: &Line<D::Instruction>) -> Result<u32, Syntax> {
    let LineItem::Instruction(instruction) = &line.item else {
        return Ok(0);
    };
    D::length(instruction).ok_or_else(|| {
        Syntax::unsupported(
            "a branch to an offset, over code whose length an assembler chooses; give its target a label",
        )
    })
}

impl<D: Dialect> Test<D> {
    /// Makes each branch to an offset go to a label.
    pub(super) fn label_offsets(&mut self) -> Result<(), SyntaxError> {
        let is_offset = |name: &mut Name| BranchOffset::of_target(name).is_some();
        if !self.labels_and_targets().any(is_offset) {
            return Ok(());
        }
        self.pin_hash();
        let mut names = self.fresh_names();
        for lines in &mut self.threads {
            label_in_thread::<D>(lines, &mut names)?;
        }
        Ok(())
    }
}

fn label_in_thread<D: Dialect>(
    lines: &mut Vec<Line<D::Instruction>>,
    names: &mut FreshNames,
) -> Result<(), SyntaxError> {
    // The label to put before the line at each index.
    let mut labels = BTreeMap::new();
    for from in 0..lines.len() {
        let span = lines[from].span;
        let target = label_of::<D>(&mut lines[from]);
        let Some(offset) = target.and_then(|name| BranchOffset::of_target(name)) else {
            continue;
        };
        let to = offset
            .resolve::<D>(from, lines)
            .map_err(|error| span.error(error))?;
        let label = labels.entry(to).or_insert_with(|| Line {
            item: LineItem::Label(names.next(to as u64)),
            span,
        });
        if let Some(target) = label_of::<D>(&mut lines[from])
            && let Some(name) = label.defined_label()
        {
            target.clone_from(name);
        }
    }
    // From the last, so that the other indices stay true.
    for (index, label) in labels.into_iter().rev() {
        lines.insert(index, label);
    }
    Ok(())
}
