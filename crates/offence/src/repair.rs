//! The changes that can be made to a test, and making them.

use itertools::Itertools;
use litmuskit_arch::idioms::{Code, Idioms, Refusal, Written, rewrite};
use litmuskit_arch::ir::Reg;
use litmuskit_arch::vocabulary::{AccessForm, FenceId};
use litmuskit_arch::{Instruction, Program, Test};
use litmuskit_format::{Item, Located, Name, Span, ThreadId};
use std::collections::HashMap;

/// A lighter fence costs 2, and anything else on the scale 1.
pub(crate) const FULL_FENCE_COST: u32 = 3;

/// The place just before or just after a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Gap {
    pub thread: ThreadId,
    pub line: usize,
    pub is_after: bool,
}

impl Gap {
    pub fn before(thread: ThreadId, line: usize) -> Self {
        Self {
            thread,
            line,
            is_after: false,
        }
    }

    pub fn after(thread: ThreadId, line: usize) -> Self {
        Self {
            thread,
            line,
            is_after: true,
        }
    }

    pub fn fence(self, fence: FenceId) -> Repair {
        let change = if self.is_after {
            Change::FenceAfter(fence)
        } else {
            Change::FenceBefore(fence)
        };
        Repair {
            thread: self.thread,
            line: self.line,
            change,
        }
    }
}

/// What is done to one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// A fence goes before it.
    FenceBefore(FenceId),
    /// A fence goes after it.
    FenceAfter(FenceId),
    /// Its access takes a stronger form.
    Form(AccessForm),
    /// Its address is made to depend on the value that the line at this index loads.
    AddressFrom(usize),
    /// A branch on the value that it loads goes after it.
    BranchAfter,
    /// It runs with the lock at this location held.
    Lock(Name),
}

/// One change to one line of a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    /// The thread.
    pub thread: ThreadId,
    /// The index of the line in its thread, labels included.
    pub line: usize,
    /// The change.
    pub change: Change,
}

/// A repair, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    /// The thread.
    pub thread: ThreadId,
    /// The text of the instruction or label that it is made at.
    pub span: Span,
    /// What is done, such as "lwsync after `stw r1,0(r2)`".
    pub what: String,
    /// 3 for a full fence, 2 for a lighter one, 1 for a dependency or an acquire or release. Atomic
    /// accesses and locks are outside this scale.
    pub cost: Option<u32>,
}

impl Repair {
    pub(crate) fn fence(&self) -> Option<(Gap, FenceId)> {
        match self.change {
            Change::FenceBefore(fence) => Some((Gap::before(self.thread, self.line), fence)),
            Change::FenceAfter(fence) => Some((Gap::after(self.thread, self.line), fence)),
            _ => None,
        }
    }

    pub(crate) fn cost(&self, idioms: &dyn Idioms) -> Option<u32> {
        match self.change {
            Change::FenceBefore(fence) | Change::FenceAfter(fence) => {
                Some(if fence == idioms.vocabulary().full_fence {
                    FULL_FENCE_COST
                } else {
                    2
                })
            }
            Change::Form(AccessForm::Single(_)) | Change::AddressFrom(_) | Change::BranchAfter => {
                Some(1)
            }
            Change::Form(_) | Change::Lock(_) => None,
        }
    }

    pub(crate) fn describe(&self, test: &Test, idioms: &dyn Idioms) -> Described {
        let lines = &test.threads[self.thread.index()];
        let text = |line: usize| match &lines[line].item {
            Item::Label(name) => format!("`{name}:`"),
            Item::Instruction(instruction) => format!("`{instruction}`"),
        };
        let here = text(self.line);
        let what = match &self.change {
            Change::FenceBefore(fence) => format!("{} before {here}", idioms.fence(*fence)),
            Change::FenceAfter(fence) => format!("{} after {here}", idioms.fence(*fence)),
            Change::Form(AccessForm::Single(ordering)) if ordering.acquires() => {
                format!("acquire on {here}")
            }
            Change::Form(AccessForm::Single(_)) => format!("release on {here}"),
            Change::Form(_) => format!("atomic form of {here}"),
            Change::AddressFrom(source) => {
                format!("address dependency from {} to {here}", text(*source))
            }
            Change::BranchAfter => format!("control dependency from {here}"),
            Change::Lock(lock) => format!("lock {lock} around {here}"),
        };
        Described {
            thread: self.thread,
            span: lines[self.line].span,
            what,
            cost: self.cost(idioms),
        }
    }
}

/// The test with these repairs made.
pub(crate) fn apply<'a>(
    test: &Test,
    program: &Program,
    idioms: &dyn Idioms,
    repairs: impl IntoIterator<Item = &'a Repair>,
) -> Result<Test, Located<Refusal>> {
    let by_line = repairs
        .into_iter()
        .map(|repair| ((repair.thread, repair.line), &repair.change))
        .into_group_map();
    let source = |(&(thread, _), changes): (&(ThreadId, usize), &Vec<&Change>)| {
        changes
            .iter()
            .filter_map(|change| {
                if let Change::AddressFrom(line) = change {
                    Some((thread, *line))
                } else {
                    None
                }
            })
            .collect_vec()
    };
    let sources = by_line
        .iter()
        .flat_map(source)
        .sorted()
        .dedup()
        .collect_vec();
    // For each load that an address depends on, a register that always holds 0 and carries the
    // dependency.
    let mut zeros = HashMap::new();
    rewrite(test, program, idioms, |code, thread, index, line| {
        if index == 0 {
            for &(_, source) in sources.iter().filter(|(owner, _)| *owner == thread) {
                zeros.insert((thread, source), code.zeroed()?);
            }
        }
        let changes = by_line.get(&(thread, index)).map_or(&[][..], Vec::as_slice);
        let fences = |code: &mut Code, pick: fn(&Change) -> Option<FenceId>| {
            changes
                .iter()
                .filter_map(|change| pick(change))
                .sorted()
                .dedup()
                .for_each(|fence| code.push(idioms.fence(fence)));
        };
        fences(code, |change| {
            if let Change::FenceBefore(fence) = change {
                Some(*fence)
            } else {
                None
            }
        });
        match &line.item {
            Item::Label(name) => code.place(name.clone()),
            Item::Instruction(instruction) => {
                access(code, idioms, instruction, changes, |source| {
                    zeros[&(thread, source)]
                })?;
                let loaded = || {
                    idioms
                        .loaded(instruction)
                        .ok_or(Refusal::Missing("dependency from this instruction"))
                };
                if let Some(&zero) = zeros.get(&(thread, index)) {
                    idioms.zero(code, zero, loaded()?, false)?;
                }
                if changes.contains(&&Change::BranchAfter) {
                    idioms.branch_on(code, loaded()?, false)?;
                }
            }
        }
        fences(code, |change| {
            if let Change::FenceAfter(fence) = change {
                Some(*fence)
            } else {
                None
            }
        });
        Ok(())
    })
}

/// Writes an instruction with the changes that are to the access itself.
fn access(
    code: &mut Code,
    idioms: &dyn Idioms,
    instruction: &Instruction,
    changes: &[&Change],
    zero: impl Fn(usize) -> Reg,
) -> Written {
    let (mut instruction, mut form, mut is_offset) = (instruction.clone(), None, false);
    for change in changes {
        match (change, form) {
            (Change::AddressFrom(source), _) => {
                // Each sum replaces the last, so any number of dependencies fit in the same scratch
                // registers.
                if std::mem::replace(&mut is_offset, true) {
                    code.release();
                }
                instruction = idioms.offset(code, &instruction, zero(*source))?;
            }
            (Change::Form(AccessForm::Single(more)), Some(AccessForm::Single(old))) => {
                form = Some(AccessForm::Single(old.with(*more)))
            }
            (Change::Form(AccessForm::Amo(more)), Some(AccessForm::Amo(old))) => {
                form = Some(AccessForm::Amo(old.with(*more)))
            }
            (Change::Form(new), _) => form = Some(*new),
            (Change::Lock(lock), _) => return idioms.locked(code, &instruction, lock),
            _ => {}
        }
    }
    match form {
        Some(form) => return idioms.perform(code, &instruction, form),
        None => code.push(instruction),
    }
    Ok(())
}
