//! Puts off the stores of a retry loop until the round that succeeds.
//!
//! ```text
//! do { node->next = top_seen; } while (!compare_exchange(&top, &top_seen, node));
//! ```
//!
//! Each failed round here writes, so the simulator would have to search it. But the next round
//! overwrites that before the node is shown to any other thread. So the value is kept in a register,
//! and is stored once, just before the compare-exchange that succeeds. Failed rounds then only read.
//!
//! That is another program, and it stands for the first only if that one store happens before each
//! access of another thread to its place. It is tagged, so that a flag of the model can see to this.
//! docs/loops.md has the argument. Nothing but a pass may be concluded from the new program.

mod rewrite;

use super::tags::{COPY, DEFERRED, MemoryOrder, NON_ATOMIC};
use crate::analysis::Values;
use crate::ir::{
    BinOp, LifeChange, LoadKind, MemoryAccess, Op, Operand, Reg, Step, StopReason, StoreKind, Tags,
    Width, Word,
};
use crate::{Program, Thread};
use litmuskit_format::ThreadId;
use rewrite::Deferral;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// The program with the stores of its retry loops put off, if it has any that can be.
pub fn with_deferred_stores(program: &Program) -> Option<Program> {
    // A thread that stops the program may leave a loop waiting for ever, without a fault and without
    // the store that would raise the flag.
    let discards =
        |step: &Step| matches!(step.op, Op::Stop { reason, .. } if reason == StopReason::Discarded);
    if program
        .threads
        .iter()
        .any(|code| code.steps.iter().any(discards))
    {
        return None;
    }
    let mut deferral = find_deferral(program)?;
    let mut program = program.clone();
    let tag = Tags(1u64.checked_shl(program.tags.len() as u32)?);
    program.tags.push(DEFERRED.into());
    loop {
        deferral.apply(&mut program.threads[deferral.thread.index()], tag)?;
        match find_deferral(&program) {
            Some(next) => deferral = next,
            None => return Some(program),
        }
    }
}

/// A compare-exchange in a loop.
struct Attempt {
    /// The step that chooses whether it succeeds.
    choice: usize,
    /// The step before which a store is to be made, if it does. No write and no branch is between
    /// the two, but a fence that may publish the store is.
    commit: usize,
    /// The innermost loop around it.
    body: RangeInclusive<usize>,
}

impl Attempt {
    /// Those of a thread whose loops have a plain store.
    fn all_of(code: &Thread) -> Vec<Self> {
        let loops: Vec<_> = code.loops().collect();
        let targets = code.targets();
        let mut attempts = Vec::new();
        for (choice, step) in code.steps.iter().enumerate() {
            let around = loops.iter().filter(|body| body.contains(&choice));
            if matches!(step.op, Op::Choose { .. })
                && let Some(body) = around.max_by_key(|body| (body.start(), body.end()))
                && code.steps[body.clone()].iter().any(is_plain_store)
            {
                let can_be_passed = |op: &Op| {
                    matches!(
                        op,
                        Op::Fence { .. } | Op::Load { .. } | Op::Move { .. } | Op::Binary { .. }
                    )
                };
                let mut commit = choice;
                let mut first = choice;
                while !targets.contains(&first) && can_be_passed(&code.steps[first - 1].op) {
                    first -= 1;
                    if matches!(code.steps[first].op, Op::Fence { .. }) {
                        commit = first;
                    }
                }
                let body = body.clone();
                attempts.push(Self {
                    choice,
                    commit,
                    body,
                });
            }
        }
        attempts
    }
}

fn is_plain_store(step: &Step) -> bool {
    matches!(step.op, Op::Store { kind, .. } if kind == StoreKind::Plain)
}

fn find_deferral(program: &Program) -> Option<Deferral> {
    let mut values = None;
    for (thread, code) in program.thread_ids().zip(&program.threads) {
        for attempt in Attempt::all_of(code) {
            let values = values.get_or_insert_with(|| Values::of(program));
            let inquiry = Inquiry {
                program,
                values,
                thread,
                code,
                attempt: &attempt,
            };
            let found = attempt
                .body
                .clone()
                .find_map(|step| inquiry.deferral_of(step));
            if found.is_some() {
                return found;
            }
        }
    }
    None
}

/// Asks which stores can be put off until one attempt.
struct Inquiry<'a> {
    program: &'a Program,
    values: &'a Values,
    thread: ThreadId,
    code: &'a Thread,
    attempt: &'a Attempt,
}

/// A point on some way through a thread.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    step: usize,
    /// Whether a store has been put off, and is still to be made.
    is_owing: bool,
    /// The registers that follow from the last choice. They tell where a failed attempt leads.
    known: BTreeMap<Reg, Word>,
}

impl Inquiry<'_> {
    /// The access of a plain load or store that orders nothing, if it has only one address.
    fn simple_access(&self, step: usize) -> Option<MemoryAccess> {
        let op = &self.code.steps[step].op;
        let is_plain_load = matches!(op, Op::Load { kind, .. } if *kind == LoadKind::Plain);
        let access = op
            .access()
            .filter(|_| is_plain_load || is_plain_store(&self.code.steps[step]))?;
        let &[address] = self.values.address(self.thread, step).words()? else {
            return None;
        };
        let has_tag = |wanted: &str| self.program.tag_names(access.tags).any(|tag| tag == wanted);
        let orders_nothing = has_tag(NON_ATOMIC) || has_tag(MemoryOrder::Relaxed.tag());
        // What is copied may have no value, which a register cannot say.
        let is_simple =
            orders_nothing && !has_tag(COPY) && !has_tag(DEFERRED) && !self.code.is_unordered(step);
        is_simple.then_some(MemoryAccess {
            address: address.into(),
            ..*access
        })
    }

    /// That of a store in the loop, and of all that are like it there.
    fn deferral_of(&self, store: usize) -> Option<Deferral> {
        let is_store = |step: usize| is_plain_store(&self.code.steps[step]);
        let access = self.simple_access(store).filter(|_| is_store(store))?;
        if self.may_be_made_elsewhere(access) {
            return None;
        }
        let is_alike = |&step: &usize| is_store(step) && self.simple_access(step) == Some(access);
        let mut stores: Vec<usize> = self.attempt.body.clone().filter(is_alike).collect();
        let mut loads = self.loads_while_owing(access, &stores);
        if loads.is_none() {
            // If the place is where the compare-exchange keeps what it expects, the first value is
            // stored before the loop.
            stores.push((0..*self.attempt.body.start()).rfind(is_alike)?);
            loads = self.loads_while_owing(access, &stores);
        }
        Some(Deferral {
            thread: self.thread,
            choice: self.attempt.choice,
            commit: self.attempt.commit,
            access,
            stores,
            loads: loads?,
        })
    }

    /// Whether another thread may allocate the object of an access. An early store could then be a
    /// fault where a later one is none.
    fn may_be_made_elsewhere(&self, access: MemoryAccess) -> bool {
        let others = self
            .program
            .thread_ids()
            .filter(|&other| other != self.thread);
        for other in others {
            for (index, step) in self.program.threads[other.index()].steps.iter().enumerate() {
                let begins_life =
                    matches!(step.op, Op::Lifetime { change, .. } if change == LifeChange::Begins);
                if begins_life && self.may_be_in_object(other, index, access) {
                    return true;
                }
            }
        }
        false
    }

    /// Whether some thread's step may be about the object of an access.
    fn may_be_in_object(&self, thread: ThreadId, step: usize, access: MemoryAccess) -> bool {
        let mut objects = self.values.address(thread, step).locations();
        objects.any(
            |loc| matches!(access.address, Operand::Const(Word::Address(own, _)) if own == loc),
        )
    }

    /// Whether a load or a store may touch any byte of an access.
    fn may_overlap(&self, step: usize, access: MemoryAccess) -> bool {
        let bytes =
            |access: &MemoryAccess| i64::from(access.width.unwrap_or(Width::Double).bytes());
        let own_bytes = self.code.steps[step].op.access().map_or(0, bytes);
        let Some(addresses) = self.values.address(self.thread, step).words() else {
            return self.may_be_in_object(self.thread, step, access);
        };
        addresses
            .iter()
            .any(|&address| match (address, access.address) {
                (Word::Address(own_loc, own), Operand::Const(Word::Address(loc, offset))) => {
                    own_loc == loc && own < offset + bytes(&access) && offset < own + own_bytes
                }
                _ => false,
            })
    }

    /// The loads that come between some stores of an access and the attempt that succeeds. Nothing,
    /// unless each way from those stores leads there, and each way to there or to such a load has one.
    fn loads_while_owing(&self, access: MemoryAccess, stores: &[usize]) -> Option<Vec<usize>> {
        let mut owing_loads = BTreeSet::new();
        let mut settled_steps = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![Point::default()];
        while let Some(mut point) = pending.pop() {
            if !seen.insert(point.clone()) {
                continue;
            }
            let step = point.step;
            if !point.is_owing {
                settled_steps.insert(step);
            }
            let Some(Step { op, .. }) = self.code.steps.get(step) else {
                if point.is_owing {
                    return None;
                }
                continue;
            };
            if stores.contains(&step) {
                point.is_owing = true;
            } else if point.is_owing && self.reads_back(step, access)? {
                owing_loads.insert(step);
            }
            pending.extend(self.points_after(op, point));
        }
        let is_always_owing = |step: &usize| !settled_steps.contains(step);
        let is_sound =
            is_always_owing(&self.attempt.choice) && owing_loads.iter().all(is_always_owing);
        is_sound.then(|| owing_loads.into_iter().collect())
    }

    /// Whether a step reads just what an access has stored. Nothing, if that store cannot be put off
    /// past the step.
    fn reads_back(&self, step: usize, access: MemoryAccess) -> Option<bool> {
        let op = &self.code.steps[step].op;
        match op {
            Op::Load { .. } if self.may_overlap(step, access) => {
                let own = self.simple_access(step)?;
                (own.address == access.address && own.width == access.width).then_some(true)
            }
            Op::Store { .. } if self.may_overlap(step, access) => None,
            // Any other store could well publish the place, and the flag would be raised.
            Op::Store { .. } => self.simple_access(step).map(|_| false),
            Op::StoreConditional { .. } | Op::Mark { .. } | Op::Lifetime { .. } => None,
            _ => Some(false),
        }
    }

    /// Where a thread may be after the operation at a point.
    fn points_after(&self, op: &Op, mut point: Point) -> Vec<Point> {
        let step = point.step;
        let value_of = |operand: Operand| match operand {
            Operand::Const(word) => Some(word),
            Operand::Reg(reg) => point.known.get(&reg).copied(),
        };
        let [left, right] = op.operands().map(value_of);
        let result = match *op {
            Op::Choose { to } => {
                let is_attempt = step == self.attempt.choice;
                let with_case = |succeeds: bool| Point {
                    step: step + 1,
                    is_owing: point.is_owing && !(is_attempt && succeeds),
                    known: BTreeMap::from([(to, Word::Int(succeeds.into()))]),
                };
                return vec![with_case(false), with_case(true)];
            }
            Op::Move { .. } => left,
            Op::Binary { op: BinOp::And, .. } if right == Some(Word::Int(0)) => right,
            Op::Binary { op, .. } => left.zip(right).and_then(|(a, b)| op.apply(a, b)),
            _ => None,
        };
        let mut next_steps: Vec<usize> = op.successors(step).collect();
        if let Op::Branch { target, .. } = *op
            && let Some(condition) = left
        {
            let is_taken = condition != Word::Int(0);
            next_steps = vec![if is_taken { target } else { step + 1 }];
        }
        if let Some(reg) = op.written() {
            match result {
                Some(word) => point.known.insert(reg, word),
                None => point.known.remove(&reg),
            };
        }
        // Forgetting keeps the points few, where ways multiply or a loop counts.
        if next_steps.len() > 1 || next_steps.iter().any(|&next| next <= step) {
            point.known.clear();
        }
        let at = |step| Point {
            step,
            ..point.clone()
        };
        next_steps.into_iter().map(at).collect()
    }
}
