//! Splits an instruction that makes several accesses, where a technique must treat them apart.
//!
//! Making `INC [n]` atomic as a whole would remove states that SC has, and no fence can go between
//! its load and its store.

use crate::Error;
use crate::accesses::Accesses;
use crate::critical::critical_pairs;
use crate::repair::{Change, Repair, ThreadLine};
use litmuskit_arch::Test;
use litmuskit_arch::idioms::{Idioms, rewrite};
use litmuskit_format::LineItem;
use std::collections::HashSet;

/// The test with an instruction for each access, on the lines that need it; nothing if none may.
/// `planned` are the repairs that the test would get as it stands.
pub(crate) fn split(
    test: &Test,
    accesses: &Accesses,
    idioms: &dyn Idioms,
    planned: &[Repair],
) -> Result<Option<Test>, Error> {
    let lines = lines_to_split(accesses, planned);
    if lines.is_empty() {
        return Ok(None);
    }
    let split = rewrite(
        test,
        accesses.program,
        idioms,
        |code, thread, index, line| {
            let at = ThreadLine {
                thread,
                line: index,
            };
            match &line.item {
                LineItem::Instruction(instruction) if lines.contains(&at) => {
                    idioms.split(code, instruction)?;
                }
                LineItem::Instruction(instruction) => code.push(instruction.clone()),
                LineItem::Label(name) => code.place(name.clone()),
            }
            Ok(())
        },
    )?;
    Ok(Some(split))
}

/// The lines whose accesses are to be changed, and those that hold both accesses of a critical
/// pair.
fn lines_to_split(accesses: &Accesses, planned: &[Repair]) -> HashSet<ThreadLine> {
    let mut lines = HashSet::new();
    for repair in planned {
        if matches!(repair.change, Change::Form(_) | Change::Lock(_)) {
            lines.insert(repair.at);
        }
    }
    for pair in critical_pairs(accesses) {
        let first = &accesses[pair.first];
        let second = &accesses[pair.second];
        if first.line == second.line && first.step != second.step {
            lines.insert(ThreadLine::of(first));
        }
    }
    lines
}
