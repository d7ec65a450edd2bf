//! Finds the stores that run at most once, although they stand in a loop.
//!
//! The store of a compare-and-swap that is retried is such a one: when it runs, the loop ends. To
//! see that, one round is run symbolically, with nothing known of the registers or of memory.

use crate::paths::{Term, Terms, reachable};
use litmuskit_arch::Thread;
use litmuskit_arch::ir::{BinOp, Op, Operand};
use litmuskit_format::Span;
use std::collections::BTreeSet;

/// How many operations are run before a store is taken to repeat.
const MOST_WORK: usize = 2000;

/// Part of a round.
#[derive(Clone)]
struct Run {
    step: usize,
    registers: Vec<Term>,
    /// The terms that are not 0 on the way here.
    known: Vec<Term>,
    has_stored: bool,
}

/// Whether the store at a step may run twice in one execution.
pub(super) fn may_repeat(code: &Thread, store: usize) -> bool {
    let leads_to_store = |step: usize| reachable(code, step, |_| true).any(|later| later == store);
    if !leads_to_store(store + 1) {
        return false;
    }
    let mut rounds = Rounds {
        code,
        store,
        terms: Terms::default(),
    };
    let mut pending = Vec::from_iter(
        entries(code, store)
            .into_iter()
            .map(|step| rounds.start(step)),
    );
    for _ in 0..MOST_WORK {
        let Some(run) = pending.pop() else {
            return false;
        };
        let step = run.step;
        for next in rounds.successors(run) {
            let goes_back = next.step <= step;
            if next.has_stored && goes_back && leads_to_store(next.step) {
                return true;
            }
            // A run that has missed the store can only come to it by one of the entries.
            let has_missed = !next.has_stored && next.step > store;
            if !goes_back && !has_missed && next.step < code.steps.len() {
                pending.push(next);
            }
        }
    }
    true
}

/// Steps such that each way to the store passes one of them, and goes only forward from there.
fn entries(code: &Thread, store: usize) -> BTreeSet<usize> {
    let jumps = || {
        code.steps
            .iter()
            .enumerate()
            .filter_map(|(from, step)| Some((from, step.op.target()?)))
    };
    let starts = jumps()
        .filter(|&(from, to)| to <= from && to <= store)
        .map(|(_, to)| to);
    let last_start = starts.max().unwrap_or(0);
    let past_the_start =
        jumps().filter(|&(from, to)| from < last_start && (last_start..=store).contains(&to));
    past_the_start
        .map(|(_, to)| to)
        .chain([last_start])
        .collect()
}

struct Rounds<'a> {
    code: &'a Thread,
    store: usize,
    terms: Terms,
}

impl Rounds<'_> {
    fn start(&mut self, step: usize) -> Run {
        let registers = (0..self.code.registers).map(|_| self.any_value()).collect();
        Run {
            step,
            registers,
            known: Vec::new(),
            has_stored: false,
        }
    }

    fn any_value(&mut self) -> Term {
        self.terms.load(8).1
    }

    fn successors(&mut self, mut run: Run) -> Vec<Run> {
        let op = &self.code.steps[run.step].op;
        let [left, right] = op.operands().map(|operand| match operand {
            Operand::Reg(reg) => run.registers[reg.index()],
            Operand::Const(word) => Term::Const(word),
        });
        let is_the_store = run.step == self.store;
        run.step += 1;
        let result = match *op {
            Op::Move { .. } | Op::Pick { .. } => left,
            Op::Binary { op, .. } => self.terms.binary(op, left, right, Span::default()),
            Op::Jump { target } => {
                return vec![Run {
                    step: target,
                    ..run
                }];
            }
            Op::Assume { .. } => return Vec::from_iter(self.assuming(run, left)),
            Op::Branch { target, .. } => {
                let is_zero = self
                    .terms
                    .binary(BinOp::Eq, left, 0.into(), Span::default());
                let taken = self.assuming(
                    Run {
                        step: target,
                        ..run.clone()
                    },
                    left,
                );
                return taken
                    .into_iter()
                    .chain(self.assuming(run, is_zero))
                    .collect();
            }
            // If a conditional store fails, it has not run, and that run is of no interest.
            Op::StoreConditional { .. } if is_the_store => 1.into(),
            _ => self.any_value(),
        };
        if let Some(reg) = op.written() {
            run.registers[reg.index()] = result;
        }
        run.has_stored |= is_the_store;
        vec![run]
    }

    /// The run on which `term` is not 0, unless there plainly is none.
    fn assuming(&self, mut run: Run, term: Term) -> Option<Run> {
        let is_refuted = run
            .known
            .iter()
            .any(|&known| self.terms.follows(term, known) == Some(false));
        if is_refuted || term == Term::from(0) {
            return None;
        }
        run.known.push(term);
        Some(run)
    }
}
