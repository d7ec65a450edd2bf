//! A thread's control flow, line by line.

use fixedbitset::FixedBitSet;
use litmuskit_arch::ir::{LoadKind, Op, Step};
use litmuskit_arch::{Line, Thread};
use litmuskit_format::{LineItem, Name};
use smallvec::SmallVec;
use std::collections::HashMap;

pub(crate) fn is_reserving_load(op: &Op) -> bool {
    matches!(op, Op::Load { kind, .. } if *kind == LoadKind::Reserve)
}

pub(crate) fn is_conditional_store(op: &Op) -> bool {
    matches!(op, Op::StoreConditional { .. })
}

/// The label that a line may jump to.
fn target_of(line: &Line) -> Option<Name> {
    let LineItem::Instruction(instruction) = &line.item else {
        return None;
    };
    // An instruction shows its target only to those who may change it.
    let mut copy = instruction.clone();
    copy.operation_mut().target_mut().cloned()
}

/// Which lines of a thread may follow which. Labels are lines too.
pub(crate) struct ControlFlow<'a> {
    /// For each line, those that may come straight after it.
    successors: Vec<SmallVec<[usize; 2]>>,
    /// For each line, the steps that it is lowered to.
    steps: Vec<&'a [Step]>,
}

impl<'a> ControlFlow<'a> {
    /// That of the thread with these lines, which are lowered to `code`.
    pub fn of(lines: &[Line], code: &'a Thread) -> Self {
        let mut steps: Vec<&[Step]> = vec![&[]; lines.len()];
        for of_one_line in code.steps.chunk_by(|a, b| a.line == b.line) {
            steps[of_one_line[0].line] = of_one_line;
        }
        let mut labels = HashMap::new();
        for (index, line) in lines.iter().enumerate() {
            if let LineItem::Label(name) = &line.item {
                labels.insert(name, index);
            }
        }
        let mut successors = vec![SmallVec::new(); lines.len()];
        for (index, line) in lines.iter().enumerate() {
            let always_jumps = matches!(steps[index], [step] if matches!(step.op, Op::Jump { .. }));
            if !always_jumps && index + 1 < lines.len() {
                successors[index].push(index + 1);
            }
            if let Some(label) = target_of(line) {
                successors[index].push(labels[&label]);
            }
        }
        Self { successors, steps }
    }

    /// The operations of a line.
    pub fn steps(&self, line: usize) -> &'a [Step] {
        self.steps[line]
    }

    /// The lines that can be entered after leaving `from`, when only lines that `passes` accepts
    /// can be left again.
    pub fn reach(&self, from: usize, passes: impl Fn(usize) -> bool) -> FixedBitSet {
        let mut reached = FixedBitSet::with_capacity(self.successors.len());
        let mut pending = self.successors[from].to_vec();
        while let Some(line) = pending.pop() {
            let was_reached = reached.put(line);
            if !was_reached && passes(line) {
                pending.extend(&self.successors[line]);
            }
        }
        reached
    }

    /// The lines that may come after one.
    pub fn lines_after(&self, line: usize) -> FixedBitSet {
        self.reach(line, |_| true)
    }

    pub fn is_in_loop(&self, line: usize) -> bool {
        self.lines_after(line).contains(line)
    }

    /// The lines from a reserved load to its conditional store, both included, where those are
    /// separate instructions. Code that takes a reservation of its own cannot go there.
    pub fn reservations(&self) -> FixedBitSet {
        let ops_of = |line: usize| self.steps[line].iter().map(|step| &step.op);
        let reserves = |line| ops_of(line).any(is_reserving_load);
        let stores = |line| ops_of(line).any(is_conditional_store);
        let is_start = |line| reserves(line) && !stores(line);
        let is_end = |line| stores(line) && !reserves(line);
        // The lines that a reservation held after `from` lasts into.
        let still_held = |from| self.reach(from, |line| !stores(line) && !reserves(line));

        let lines = self.successors.len();
        let mut inside = FixedBitSet::with_capacity(lines);
        for start in (0..lines).filter(|&line| is_start(line)) {
            inside.insert(start);
            for line in still_held(start).ones() {
                let leads_to_end = || !reserves(line) && still_held(line).ones().any(is_end);
                if is_end(line) || leads_to_end() {
                    inside.insert(line);
                }
            }
        }
        inside
    }
}
