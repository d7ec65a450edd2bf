//! Finds the ways in which a thread can come by the address of a load.
//!
//! Each is a *probe*: the loads and the computations that the address is made from, with no branch,
//! and then the load itself. A thread that runs only that makes the same accesses, if its loads take
//! the same writes.

use litmuskit_arch::Thread;
use litmuskit_arch::ir::{LoadKind, Op, Operand, Reg, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// How many loads a probe may have. Each multiplies the ways of running it.
const MOST_LOADS: usize = 4;
/// How many points are looked at, for the probes of one load.
const MOST_POINTS: usize = 1000;

/// Some operations in a row. Each writes a register of its own, and those are numbered in order, so
/// that probes which do the same are equal.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Probe(pub Vec<Op>);

impl Probe {
    /// Whether it begins by doing all that another does.
    pub fn includes(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }
}

/// A point on a way back from the load.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Point {
    /// The step that has been looked at last.
    step: usize,
    /// The registers whose values before that step are needed.
    needed: BTreeSet<Reg>,
    /// The steps that the probe has so far, from the load backwards.
    kept: Vec<usize>,
}

/// Follows the code of one thread backwards.
pub(super) struct Slicer<'a> {
    code: &'a Thread,
    predecessors: Vec<Vec<usize>>,
}

impl<'a> Slicer<'a> {
    pub fn new(code: &'a Thread) -> Self {
        let mut predecessors = vec![Vec::new(); code.steps.len() + 1];
        for (index, step) in code.steps.iter().enumerate() {
            for next in step.op.successors(index) {
                predecessors[next].push(index);
            }
        }
        Self { code, predecessors }
    }

    /// All the probes of a load. Nothing, if they are too many or too long, or if one of them would
    /// follow no pointer. Only the thread's own past could then say that its access is in order.
    pub fn probes_of(&self, load: usize) -> Option<Vec<Probe>> {
        let mut probes = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![Point {
            step: load,
            needed: self.code.steps[load].op.read().collect(),
            kept: vec![load],
        }];
        while let Some(point) = pending.pop() {
            if !seen.insert(point.clone()) {
                continue;
            }
            let loads = self.loads_among(&point.kept);
            if loads > MOST_LOADS || seen.len() > MOST_POINTS {
                return None;
            }
            if point.needed.is_empty() || point.step == 0 {
                if loads < 2 {
                    return None;
                }
                probes.push(self.probe_from(&point.kept));
            }
            if !point.needed.is_empty() {
                for &earlier in &self.predecessors[point.step] {
                    pending.push(self.step_back(point.clone(), earlier)?);
                }
            }
        }
        Some(probes)
    }

    fn loads_among(&self, steps: &[usize]) -> usize {
        let is_load = |&&step: &&usize| matches!(self.code.steps[step].op, Op::Load { .. });
        steps.iter().filter(is_load).count()
    }

    /// The point before an earlier step. Nothing, if a probe cannot do what that does for the address.
    fn step_back(&self, mut point: Point, step: usize) -> Option<Point> {
        point.step = step;
        let op = &self.code.steps[step].op;
        if let Op::Fence { .. } = op {
            // A probe that lacks a fence can only raise more flags, so one may stand for its rounds.
            if !point.kept.contains(&step) && !self.code.is_unordered(step) {
                point.kept.push(step);
            }
            return Some(point);
        }
        let Some(written) = op.written().filter(|reg| point.needed.contains(reg)) else {
            return Some(point);
        };
        let can_be_copied = matches!(op, Op::Move { .. } | Op::Binary { .. } | Op::Load { .. });
        // An address that is computed from its own earlier value, as along a list, has probes without end.
        let is_repeated = point.kept.contains(&step);
        if !can_be_copied || is_repeated || self.code.is_unordered(step) {
            return None;
        }
        point.needed.remove(&written);
        point.needed.extend(op.read());
        point.kept.push(step);
        Some(point)
    }

    /// The probe that runs some steps, which are given from the last backwards.
    fn probe_from(&self, kept: &[usize]) -> Probe {
        let initial = self.code.initial.iter();
        let mut held: FxHashMap<Reg, Operand> =
            initial.map(|own| (own.reg, own.word.into())).collect();
        let mut operations = Vec::new();
        for &step in kept.iter().rev() {
            let renamed = |operand: Operand| match operand {
                Operand::Reg(reg) => held.get(&reg).copied().unwrap_or(Word::Int(0).into()),
                constant => constant,
            };
            let fresh = Reg(operations.len() as u16);
            let mut op = self.code.steps[step].op.clone();
            let written = op.written();
            match &mut op {
                Op::Move { to, value } => {
                    held.insert(*to, renamed(*value));
                    continue;
                }
                Op::Binary {
                    to, left, right, ..
                } => {
                    *to = fresh;
                    *left = renamed(*left);
                    *right = renamed(*right);
                }
                Op::Load { to, access, kind } => {
                    *to = fresh;
                    access.address = renamed(access.address);
                    *kind = LoadKind::Plain;
                }
                _ => {}
            }
            if let Some(reg) = written {
                held.insert(reg, fresh.into());
            }
            operations.push(op);
        }
        Probe(operations)
    }
}
