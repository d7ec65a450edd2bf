//! A thread's control flow, line by line.

use fixedbitset::FixedBitSet;
use litmuskit_arch::ir::{LoadKind, Op, Step};
use litmuskit_arch::{Line, Thread};
use litmuskit_format::Item;
use smallvec::SmallVec;
use std::collections::HashMap;

/// Which lines of a thread may follow which. Labels are lines too.
pub(crate) struct Flow<'a> {
    successors: Vec<SmallVec<[usize; 2]>>,
    steps: Vec<&'a [Step]>,
}

impl<'a> Flow<'a> {
    pub fn of(lines: &[Line], code: &'a Thread) -> Self {
        let mut steps: Vec<&[Step]> = vec![&[]; lines.len()];
        for own in code.steps.chunk_by(|a, b| a.line == b.line) {
            steps[own[0].line] = own;
        }
        let label = |(index, line): (usize, &Line)| {
            if let Item::Label(name) = &line.item {
                Some((name.clone(), index))
            } else {
                None
            }
        };
        let labels: HashMap<_, _> = lines.iter().enumerate().filter_map(label).collect();
        let successors = lines.iter().enumerate().map(|(index, line)| {
            let falls_through = index + 1 < lines.len()
                && !matches!(
                    steps[index],
                    [Step {
                        op: Op::Jump { .. },
                        ..
                    }]
                );
            let target = match line.item.clone() {
                Item::Instruction(mut instruction) => instruction
                    .operation_mut()
                    .target_mut()
                    .map(|name| labels[name]),
                Item::Label(_) => None,
            };
            falls_through
                .then_some(index + 1)
                .into_iter()
                .chain(target)
                .collect()
        });
        Self {
            successors: successors.collect(),
            steps,
        }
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
            if !reached.put(line) && passes(line) {
                pending.extend(&self.successors[line]);
            }
        }
        reached
    }

    /// The lines from a reserved load to its conditional store, both included, where those are
    /// separate instructions. Code that takes a reservation of its own cannot go there.
    pub fn reservations(&self) -> FixedBitSet {
        let has =
            |line: usize, test: fn(&Op) -> bool| self.steps[line].iter().any(|step| test(&step.op));
        let reserves = |line| {
            has(line, |op| {
                matches!(
                    op,
                    Op::Load {
                        kind: LoadKind::Reserve,
                        ..
                    }
                )
            })
        };
        let stores = |line| has(line, |op| matches!(op, Op::StoreConditional { .. }));
        let onwards = |from| self.reach(from, |line| !stores(line) && !reserves(line));
        let ends = |line: usize| stores(line) && !reserves(line);
        let mut inside = FixedBitSet::with_capacity(self.successors.len());
        for start in (0..self.successors.len()).filter(|line| reserves(*line) && !stores(*line)) {
            let between =
                |line: &usize| ends(*line) || (!reserves(*line) && onwards(*line).ones().any(ends));
            inside.extend(onwards(start).ones().filter(between).chain([start]));
        }
        inside
    }
}
