//! Asks whether a waiting thread would stay in its loop, once its attempts stop failing by chance.
//!
//! A weak compare-exchange, a conditional store or an attempt at a lock may fail although it could
//! succeed, but not for ever. Nor is it bound to fail ever. So the loop is run on the values that
//! memory is left with, and each attempt succeeds if it can. The thread is stuck if it then neither
//! leaves the loop nor changes anything.

use crate::Error;
use crate::search::Leaf;
use crate::threads::{Extent, Wait, extent_at};
use litmuskit_arch::Thread;
use litmuskit_arch::ir::{BinOp, LoadKind, MarkKind, MemoryAccess, Op, Operand, Width, Word};
use litmuskit_format::ThreadId;
use rustc_hash::FxHashSet;

/// How many different states of the thread are run. A loop that has more is taken to be left.
const MOST_RUNS: usize = 100_000;

/// The thread, at one step of its loop.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Run {
    step: usize,
    registers: Vec<Word>,
    reservation: Option<Extent>,
}

impl Run {
    fn get(&self, operand: Operand) -> Word {
        match operand {
            Operand::Reg(reg) => self.registers[reg.index()],
            Operand::Const(word) => word,
        }
    }
}

/// Why a loop is not run further.
enum Stop {
    /// The thread gets out of it, or does something.
    Escapes,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Whether the thread that has ended in this `wait` stays in its loop for ever.
pub(super) fn is_stuck(leaf: &mut dyn Leaf, thread: ThreadId, wait: &Wait) -> Result<bool, Error> {
    let code = leaf.skeleton().program.threads[thread.index()].clone();
    let is_free = |op: &Op| matches!(op, Op::Choose { .. } | Op::StoreConditional { .. });
    // With no free choice, the round in the execution is the only one that the values allow.
    if !code.steps[wait.body.clone()]
        .iter()
        .any(|step| is_free(&step.op))
    {
        return Ok(true);
    }
    let mut start = Run {
        step: wait.head,
        registers: vec![Word::Int(0); code.registers],
        reservation: None,
    };
    for live in &wait.registers {
        start.registers[live.reg.index()] = leaf.value(live.term)?;
    }
    let mut runner = LoopRunner { leaf, code, wait };
    match runner.repeats_round(start) {
        Ok(repeats) => Ok(repeats),
        Err(Stop::Escapes) => Ok(false),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// Runs one loop on the final memory of an execution.
struct LoopRunner<'a> {
    leaf: &'a mut dyn Leaf,
    code: Thread,
    wait: &'a Wait,
}

impl LoopRunner<'_> {
    /// Runs the loop until it comes round, and says whether it takes the jump that closed the waiting
    /// round.
    fn repeats_round(&mut self, mut run: Run) -> Result<bool, Stop> {
        // A round that is measured from a load may be closed by any jump back.
        let is_from_load = self.wait.head != *self.wait.body.start();
        let mut seen = FxHashSet::default();
        let mut repeats = false;
        while seen.insert(run.clone()) {
            if !self.wait.body.contains(&run.step) || seen.len() > MOST_RUNS {
                return Err(Stop::Escapes);
            }
            let step = run.step;
            run = self.successor(run)?.ok_or(Stop::Escapes)?;
            repeats |= run.step <= step && (step == self.wait.jump || is_from_load);
        }
        Ok(repeats)
    }

    /// Whether the way that a thread has just chosen passes the test that follows the choice, if
    /// there is one.
    fn is_borne_out(&mut self, mut run: Run) -> Result<bool, Stop> {
        while self.wait.body.contains(&run.step) {
            let step = run.step;
            let op = &self.code.steps[step].op;
            if matches!(op, Op::Choose { .. }) {
                break;
            }
            let is_test = matches!(op, Op::Assume { .. } | Op::Mark { .. });
            match self.successor(run)? {
                None => return Ok(false),
                Some(next) if is_test || next.step <= step => break,
                Some(next) => run = next,
            }
        }
        Ok(true)
    }

    /// Runs one step. Nothing, if the values rule out the way that the thread is on.
    fn successor(&mut self, mut run: Run) -> Result<Option<Run>, Stop> {
        let op = self.code.steps[run.step].op.clone();
        let [left, right] = op.operands().map(|operand| run.get(operand));
        let holds = left != Word::Int(0);
        run.step += 1;
        let result = match op {
            Op::Move { .. } | Op::Pick { .. } => left,
            Op::Binary { op, .. } => op.apply(left, right).ok_or(Stop::Escapes)?,
            Op::Load { access, kind, .. } => {
                let extent = self.extent(left, access.width)?;
                if kind == LoadKind::Reserve {
                    run.reservation = Some(extent);
                }
                self.leaf.final_value(extent)?.ok_or(Stop::Escapes)?
            }
            Op::Store { access, .. } => {
                self.store(access, left, right)?;
                return Ok(Some(run));
            }
            Op::StoreConditional { access, .. } => {
                // Sooner or later it succeeds if it can, and a failure only puts that off.
                let succeeds = run.reservation.take() == Some(self.extent(left, access.width)?);
                if succeeds {
                    self.store(access, left, right)?;
                }
                Word::Int(succeeds.into())
            }
            Op::Mark { kind, .. } if self.can_mark(kind, left)? => right,
            Op::Choose { to } => {
                // An attempt succeeds on the way that 1 stands for.
                let mut attempt = run.clone();
                attempt.registers[to.index()] = Word::Int(1);
                Word::Int(self.is_borne_out(attempt)?.into())
            }
            Op::Assume { .. } if holds => return Ok(Some(run)),
            Op::Assume { .. } | Op::Mark { .. } => return Ok(None),
            Op::Branch { .. } if !holds => return Ok(Some(run)),
            Op::Branch { target, .. } | Op::Jump { target } => {
                run.step = target;
                return Ok(Some(run));
            }
            Op::DropReservation => {
                run.reservation = None;
                return Ok(Some(run));
            }
            Op::Fence { .. } => return Ok(Some(run)),
            Op::Lifetime { .. } | Op::Stop { .. } => return Err(Stop::Escapes),
        };
        if let Some(reg) = op.written() {
            run.registers[reg.index()] = result;
        }
        Ok(Some(run))
    }

    fn extent(&self, address: Word, width: Option<Width>) -> Result<Extent, Stop> {
        extent_at(self.leaf.skeleton().program, address, width).ok_or(Stop::Escapes)
    }

    /// Lets a store pass if it leaves memory as it is.
    fn store(&mut self, access: MemoryAccess, address: Word, value: Word) -> Result<(), Stop> {
        let extent = self.extent(address, access.width)?;
        let stored = BinOp::ZeroExtend.apply(value, Word::Int(8 * i64::from(extent.bytes)));
        if stored.is_some() && stored == self.leaf.final_value(extent)? {
            Ok(())
        } else {
            Err(Stop::Escapes)
        }
    }

    /// Whether an event on a lock can happen, without changing anything.
    fn can_mark(&self, kind: MarkKind, address: Word) -> Result<bool, Stop> {
        let is_held = self.leaf.skeleton().is_held(self.extent(address, None)?);
        match kind {
            MarkKind::Looks { finds_held } => Ok(finds_held == is_held),
            MarkKind::Tries if is_held => Ok(false),
            _ => Err(Stop::Escapes),
        }
    }
}
