//! Writes a test again, with repairs made.

use crate::repair::{Change, Repair, Side, ThreadLine};
use itertools::Itertools;
use litmuskit_arch::idioms::{AfterBranch, Code, Idioms, Refusal, Written, Zeroing, rewrite};
use litmuskit_arch::ir::Reg;
use litmuskit_arch::vocabulary::AccessForm;
use litmuskit_arch::{Instruction, Line, Program, Test};
use litmuskit_format::{LineItem, Located, ThreadId};
use std::collections::{BTreeSet, HashMap};

/// The test with these repairs made. `program` is the test, lowered.
pub(crate) fn apply<'a>(
    test: &Test,
    program: &Program,
    idioms: &dyn Idioms,
    repairs: impl IntoIterator<Item = &'a Repair>,
) -> Result<Test, Located<Refusal>> {
    let mut changes: HashMap<ThreadLine, Vec<&Change>> = HashMap::new();
    let mut sources = BTreeSet::new();
    for repair in repairs {
        changes.entry(repair.at).or_default().push(&repair.change);
        if let Change::AddressFrom(line) = repair.change {
            sources.insert(ThreadLine { line, ..repair.at });
        }
    }
    let mut writer = Writer {
        idioms,
        sources,
        zeros: HashMap::new(),
    };
    rewrite(test, program, idioms, |code, thread, index, line| {
        if index == 0 {
            writer.start_thread(code, thread)?;
        }
        let at = ThreadLine {
            thread,
            line: index,
        };
        let changes = changes.get(&at).map(Vec::as_slice).unwrap_or_default();
        writer.line(code, at, line, changes)
    })
}

/// Writes the lines of a test, one after another.
struct Writer<'a> {
    idioms: &'a dyn Idioms,
    /// The loads that some address is made to depend on.
    sources: BTreeSet<ThreadLine>,
    /// For each of those, a register that always holds 0 and carries the dependency.
    zeros: HashMap<ThreadLine, Reg>,
}

impl Writer<'_> {
    fn start_thread(&mut self, code: &mut Code, thread: ThreadId) -> Written {
        for &source in &self.sources {
            if source.thread == thread {
                self.zeros.insert(source, code.zeroed()?);
            }
        }
        Ok(())
    }

    /// Writes a line with its changes.
    fn line(&self, code: &mut Code, at: ThreadLine, line: &Line, changes: &[&Change]) -> Written {
        self.fences(code, changes, Side::Before);
        match &line.item {
            LineItem::Label(name) => code.place(name.clone()),
            LineItem::Instruction(instruction) => {
                self.access(code, at, instruction, changes)?;
                self.dependencies(code, at, instruction, changes)?;
            }
        }
        self.fences(code, changes, Side::After);
        Ok(())
    }

    /// Writes the fences on one side of a line, each once.
    fn fences(&self, code: &mut Code, changes: &[&Change], wanted: Side) {
        let fences = changes.iter().filter_map(|change| match **change {
            Change::Fence(side, fence) if side == wanted => Some(fence),
            _ => None,
        });
        for fence in fences.sorted().dedup() {
            code.push(self.idioms.fence(fence));
        }
    }

    /// Writes an instruction with the changes that are to the access itself.
    fn access(
        &self,
        code: &mut Code,
        at: ThreadLine,
        instruction: &Instruction,
        changes: &[&Change],
    ) -> Written {
        let mut instruction = instruction.clone();
        let mut form = None;
        let mut is_offset = false;
        for &change in changes {
            match change {
                &Change::AddressFrom(line) => {
                    // Each sum replaces the last, so any number of dependencies fit in the same
                    // scratch registers.
                    if is_offset {
                        code.release();
                    }
                    is_offset = true;
                    let zero = self.zeros[&ThreadLine { line, ..at }];
                    instruction = self.idioms.offset(code, &instruction, zero)?;
                }
                &Change::Form(new) => form = Some(combined(form, new)),
                Change::Lock(lock) => return self.idioms.locked(code, &instruction, lock),
                Change::Fence(..) | Change::BranchAfter => {}
            }
        }
        if let Some(form) = form {
            return self.idioms.perform(code, &instruction, form);
        }
        code.push(instruction);
        Ok(())
    }

    /// Writes, after a load, the start of each dependency that is to come from it.
    fn dependencies(
        &self,
        code: &mut Code,
        at: ThreadLine,
        load: &Instruction,
        changes: &[&Change],
    ) -> Written {
        let loaded = || {
            let missing = Refusal::Missing("dependency from this instruction");
            self.idioms.loaded(load).ok_or(missing)
        };
        if let Some(&zero) = self.zeros.get(&at) {
            self.idioms
                .zero(code, zero, loaded()?, Zeroing::Arithmetic)?;
        }
        if changes.contains(&&Change::BranchAfter) {
            self.idioms
                .branch_on(code, loaded()?, AfterBranch::Nothing)?;
        }
        Ok(())
    }
}

/// The form of an access that is given another. Two of one sort add up their orderings, and
/// otherwise the new one replaces the old.
fn combined(old: Option<AccessForm>, new: AccessForm) -> AccessForm {
    match (old, new) {
        (Some(AccessForm::Single(old)), AccessForm::Single(new)) => {
            AccessForm::Single(old.with(new))
        }
        (Some(AccessForm::Amo(old)), AccessForm::Amo(new)) => AccessForm::Amo(old.with(new)),
        _ => new,
    }
}
