//! Finds the stores that run at most once, although they stand in a loop.
//!
//! The store of a compare-and-swap that is retried is such a one: when it runs, the loop ends. To
//! see that, one round is run symbolically, with nothing known of the registers or of memory.

use crate::threads::{Term, Terms, reachable};
use litmuskit_arch::Thread;
use litmuskit_arch::ir::{BinOp, Op, Operand};
use litmuskit_format::Span;
use std::collections::BTreeSet;

/// How many operations are run before a store is taken to repeat.
const MOST_WORK: usize = 2000;

/// The size of the widest load, whose value can be any word.
const WORD_BYTES: u32 = 8;

/// One way through a round, part of the way along.
#[derive(Clone)]
struct PartialRound {
    /// The step that it runs next.
    step: usize,
    registers: Vec<Term>,
    /// The terms that are not 0 on the way here.
    known: Vec<Term>,
    /// Whether it has run the store in question.
    has_stored: bool,
}

/// Whether the store at a step may run twice in one execution.
pub(super) fn may_repeat(code: &Thread, store: usize) -> bool {
    let leads_to_store = |step: usize| reachable(code, step, |_| true).any(|later| later == store);
    if !leads_to_store(store + 1) {
        return false;
    }
    let mut runner = RoundRunner {
        code,
        store,
        terms: Terms::default(),
    };
    let mut pending = Vec::new();
    for step in entries(code, store) {
        pending.push(runner.start_at(step));
    }
    for _ in 0..MOST_WORK {
        let Some(round) = pending.pop() else {
            return false;
        };
        let step = round.step;
        for next in runner.successors(round) {
            let goes_back = next.step <= step;
            if next.has_stored && goes_back && leads_to_store(next.step) {
                return true;
            }
            // A round that has missed the store can only come to it by one of the entries.
            let has_missed = !next.has_stored && next.step > store;
            let has_ended = next.step >= code.steps.len();
            if !goes_back && !has_missed && !has_ended {
                pending.push(next);
            }
        }
    }
    true
}

/// Steps such that each way to the store passes one of them, and goes only forward from there.
///
/// They are the last start of a loop up to the store, and each step from there to the store that is
/// jumped to from before that start.
fn entries(code: &Thread, store: usize) -> BTreeSet<usize> {
    let mut last_start = 0;
    for (from, step) in code.steps.iter().enumerate() {
        if let Some(target) = step.op.target()
            && target <= from
            && target <= store
        {
            last_start = last_start.max(target);
        }
    }
    let mut entries = BTreeSet::from([last_start]);
    for step in &code.steps[..last_start] {
        if let Some(target) = step.op.target()
            && (last_start..=store).contains(&target)
        {
            entries.insert(target);
        }
    }
    entries
}

/// Runs rounds symbolically, to see where they can go after one store.
struct RoundRunner<'a> {
    code: &'a Thread,
    /// The step of that store.
    store: usize,
    terms: Terms,
}

impl RoundRunner<'_> {
    fn start_at(&mut self, step: usize) -> PartialRound {
        let registers = (0..self.code.registers).map(|_| self.any_value()).collect();
        PartialRound {
            step,
            registers,
            known: Vec::new(),
            has_stored: false,
        }
    }

    /// A value of which nothing is known but that it equals itself, as that of a fresh load.
    fn any_value(&mut self) -> Term {
        let (_, term) = self.terms.load(WORD_BYTES);
        term
    }

    /// Runs one step, and gives each way in which the round can go on.
    fn successors(&mut self, mut round: PartialRound) -> Vec<PartialRound> {
        let op = &self.code.steps[round.step].op;
        let [left, right] = op.operands().map(|operand| match operand {
            Operand::Reg(reg) => round.registers[reg.index()],
            Operand::Const(word) => Term::Const(word),
        });
        let is_the_store = round.step == self.store;
        round.step += 1;
        let result = match *op {
            Op::Move { .. } | Op::Pick { .. } => left,
            Op::Binary { op, .. } => self.terms.binary(op, left, right, Span::default()),
            Op::Jump { target } => {
                round.step = target;
                return vec![round];
            }
            Op::Assume { .. } => return Vec::from_iter(self.assuming(round, left)),
            Op::Branch { target, .. } => return self.branch(round, left, target),
            // If a conditional store fails, it has not run, and that round is of no interest.
            Op::StoreConditional { .. } if is_the_store => Term::from(1),
            _ => self.any_value(),
        };
        if let Some(reg) = op.written() {
            round.registers[reg.index()] = result;
        }
        round.has_stored |= is_the_store;
        vec![round]
    }

    /// The round that takes a branch and the one that does not, as far as they are possible.
    fn branch(&mut self, round: PartialRound, condition: Term, target: usize) -> Vec<PartialRound> {
        let zero = Term::from(0);
        let opposite = self
            .terms
            .binary(BinOp::Eq, condition, zero, Span::default());
        let jumped = PartialRound {
            step: target,
            ..round.clone()
        };
        let taken = self.assuming(jumped, condition);
        let not_taken = self.assuming(round, opposite);
        [taken, not_taken].into_iter().flatten().collect()
    }

    /// The round on which `term` is not 0, unless there plainly is none.
    fn assuming(&self, mut round: PartialRound, term: Term) -> Option<PartialRound> {
        let refutes = |&known: &Term| self.terms.follows(term, known) == Some(false);
        if term == Term::from(0) || round.known.iter().any(refutes) {
            return None;
        }
        round.known.push(term);
        Some(round)
    }
}
