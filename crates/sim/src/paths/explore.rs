//! Runs each thread symbolically, forking wherever a loaded value decides which way it goes.

use super::registers::Intrinsic;
use super::{Action, Dependencies, End, Path, Paths, Term, Terms, reachable};
use crate::Deadline;
use crate::loops::{Bound, Continuation, Heads, Sensitivity, Standing, Token, Visit};
use crate::{Error, EventKind, MOST_EVENTS, Simulator};
use litmuskit_arch::analysis::Values;
use litmuskit_arch::ir::{BinOp, Control, Op, Operand, Tags, Word};
use litmuskit_arch::{Program, Storage, Thread};
use litmuskit_format::{Span, ThreadId};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::cell::OnceCell;

/// How many operations one path may run. A loop that takes more is cut.
const MOST_STEPS: usize = 1_000_000;
/// How many operations all the paths of a test may run.
const MOST_WORK: usize = 50_000_000;
/// What keeping an action counts as, so that the same limit bounds memory.
const KEPT_ACTION_WORK: usize = 50;
const MOST_PATHS: usize = 20_000;
const MOST_TERMS: usize = 2_000_000;
const MOST_TERM_DEPTH: u16 = 1000;

/// What a register holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Held {
    pub term: Term,
    pub on: Dependencies,
    /// The registers, modulo 64, whose constants at the head of a loop it was computed from.
    pub counters: u64,
}

impl From<Term> for Held {
    fn from(term: Term) -> Self {
        Self {
            term,
            on: Dependencies::default(),
            counters: 0,
        }
    }
}

/// A stretch of code that depends on a branch.
#[derive(Clone, Copy)]
pub(crate) struct ControlScope {
    /// The step at which it ends.
    pub until: usize,
    /// What control goes back to there.
    pub outside: Dependencies,
}

/// An atomic write.
#[derive(Clone, Copy)]
pub(crate) struct Rewrite {
    pub action: usize,
    /// The term that is not 0 if it stores what was read.
    pub keeps_value: Term,
}

/// A read that a later write may be atomic with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TiedRead {
    pub action: usize,
    /// What it returned.
    pub term: Term,
}

/// The way that a walk goes, where a term decides it.
pub(crate) struct Decision {
    /// Whether the term is not 0 that way.
    pub holds: bool,
    /// The walk on which the term is 0, if it can go both ways.
    pub other: Option<PathWalk>,
}

impl Decision {
    fn forced(holds: bool) -> Self {
        Self { holds, other: None }
    }
}

/// A thread, part of the way along a path.
#[derive(Clone)]
pub(crate) struct PathWalk {
    pub path: Path,
    pub step: usize,
    /// The step that ran before, until the walk has arrived at this one.
    pub previous: Option<usize>,
    pub registers: Vec<Held>,
    pub control: Dependencies,
    /// The innermost is last.
    pub scopes: Vec<ControlScope>,
    /// The last atomic load, and the load that holds the reservation.
    pub atomic: Option<TiedRead>,
    pub reservation: Option<TiedRead>,
    pub visits: Vec<Visit>,
    /// How many times something other than the thread's own values decided its way.
    pub decisions: u32,
    /// How many actions there were after the last one that is sure to change memory.
    pub last_change: usize,
    pub rewrites: Vec<Rewrite>,
    /// Whether rounds of polling were taken out.
    pub is_shortened: bool,
    /// Whether to make events of registers and branches too.
    pub in_detail: bool,
    instance: u32,
    /// The first action of the instruction in hand.
    pub instruction_start: usize,
    steps: usize,
}

pub(crate) struct Explorer<'a> {
    pub program: &'a Program,
    pub thread: ThreadId,
    pub code: &'a Thread,
    pub bound: Bound,
    pub sensitivity: &'a Sensitivity<'a>,
    deadline: &'a Deadline,
    pub terms: &'a mut Terms,
    values: &'a OnceCell<Values>,
    pub heads: Option<Heads>,
    /// Walks that were set aside at a fork, about to run their `step`.
    pub pending: Vec<PathWalk>,
    done: Vec<Path>,
    /// The finished paths that had rounds of polling taken out.
    pub shortened: FxHashSet<Vec<Token>>,
    work: &'a mut usize,
    pub waits: bool,
}

pub(crate) fn explore(
    simulator: &Simulator,
    program: &Program,
    bound: Bound,
    sensitivity: &Sensitivity,
    deadline: &Deadline,
) -> Result<Paths, Error> {
    let mut paths = Paths {
        threads: Vec::with_capacity(program.threads.len()),
        terms: Terms::default(),
        waits: false,
    };
    let values = OnceCell::new();
    let mut work = 0;
    for (number, code) in (0..).zip(&program.threads) {
        let thread = ThreadId(number);
        let mut explorer = Explorer {
            program,
            thread,
            code,
            bound,
            sensitivity,
            deadline,
            terms: &mut paths.terms,
            values: &values,
            heads: Heads::of(program, thread),
            pending: Vec::new(),
            done: Vec::with_capacity(1),
            shortened: FxHashSet::default(),
            work: &mut work,
            waits: false,
        };
        let mut walk = PathWalk::new(code, simulator.looks_inside);
        explorer.arrive(&mut walk, None);
        explorer.follow(walk)?;
        while let Some(walk) = explorer.pending.pop() {
            explorer.follow(walk)?;
        }
        paths.waits |= explorer.waits;
        paths.threads.push(explorer.done);
    }
    if paths
        .threads
        .iter()
        .flatten()
        .any(|path| matches!(path.end, End::Cut(_)))
    {
        paths.add_futures(
            &simulator.whole,
            program,
            values.get_or_init(|| Values::of(program)),
        )?;
    }
    paths.prune(program);
    Ok(paths)
}

impl PathWalk {
    fn new(code: &Thread, in_detail: bool) -> Self {
        let mut registers = vec![Held::from(Term::from(0)); code.registers];
        for initial in &code.initial {
            registers[initial.reg.index()].term = Term::Const(initial.word);
        }
        let path = Path {
            actions: Vec::with_capacity(code.steps.len().min(6)),
            sources: Vec::new(),
            constraints: Vec::new(),
            finals: Vec::new(),
            end: End::Finished,
            loads: Vec::new(),
            idle_rounds: Vec::new(),
            standing: Standing::InAnswer,
            needs_future: false,
            stray_store: None,
        };
        Self {
            path,
            step: 0,
            previous: None,
            registers,
            control: Dependencies::default(),
            scopes: Vec::new(),
            atomic: None,
            reservation: None,
            visits: Vec::new(),
            decisions: 0,
            last_change: 0,
            rewrites: Vec::new(),
            is_shortened: false,
            in_detail,
            instance: 0,
            instruction_start: 0,
            steps: 0,
        }
    }

    /// Starts a stretch of control that lasts until a step. It holds open each scope that it is in,
    /// so those that would have ended no later become part of it. A loop thus adds none.
    fn open_scope(&mut self, until: usize) {
        let mut outside = self.control;
        while let Some(merged) = self.scopes.pop_if(|scope| scope.until <= until) {
            outside = merged.outside;
        }
        self.scopes.push(ControlScope { until, outside });
    }

    pub fn get(&self, operand: Operand) -> Held {
        match operand {
            Operand::Reg(reg) => self.registers[reg.index()],
            Operand::Const(word) => Term::Const(word).into(),
        }
    }

    pub fn go(&mut self, step: usize) {
        (self.previous, self.step) = (Some(self.step), step);
    }

    /// Adds an action with no address or value yet.
    pub fn act(&mut self, kind: EventKind, tags: Tags) -> &mut Action {
        let action = Action {
            control: self.control,
            ..Action::new(kind, tags, self.step, self.instance)
        };
        self.path.actions.push_mut(action)
    }

    /// `term`, as something that depends on the last action.
    pub fn sourced(&mut self, term: Term) -> Held {
        let flow = 1u128.wrapping_shl(self.path.sources.len() as u32);
        self.path.sources.push(self.path.actions.len() - 1);
        Held {
            term,
            on: Dependencies {
                flow,
                pick: 0,
                inside: Intrinsic {
                    data: self.last_bit(),
                    control: 0,
                },
            },
            counters: 0,
        }
    }
}

impl<'a> Explorer<'a> {
    pub fn values(&self) -> &'a Values {
        self.values.get_or_init(|| Values::of(self.program))
    }

    pub fn span(&self, step: usize) -> Span {
        self.code.steps[step].span
    }

    fn follow(&mut self, mut walk: PathWalk) -> Result<(), Error> {
        while walk.step < self.code.steps.len() {
            (walk.steps, *self.work) = (walk.steps + 1, *self.work + 1);
            if self.work.is_multiple_of(64) {
                self.check_limits(&walk)?;
            }
            if walk.steps > MOST_STEPS {
                let continuation = Continuation::of(&walk, self.span(walk.step));
                self.end(walk, End::Cut(continuation));
                return Ok(());
            }
            if let Some(previous) = walk.previous.take() {
                while let Some(scope) = walk.scopes.pop_if(|scope| scope.until <= walk.step) {
                    walk.control = scope.outside;
                }
                let origin = |step: usize| (self.code.steps[step].line, self.span(step));
                if previous >= walk.step || origin(previous) != origin(walk.step) {
                    (walk.instance, walk.instruction_start) =
                        (walk.instance + 1, walk.path.actions.len());
                    if walk.in_detail {
                        for held in &mut walk.registers {
                            held.on.inside = Intrinsic::default();
                        }
                    }
                }
                if self.heads.is_some() && !self.arrive(&mut walk, Some(previous)) {
                    return Ok(());
                }
            }
            let op = &self.code.steps[walk.step].op;
            let goes_on = if walk.in_detail {
                self.step_in_detail(&mut walk, op)
            } else {
                self.step(&mut walk)
            };
            if !goes_on {
                return Ok(());
            }
        }
        self.check_limits(&walk)?;
        self.end(walk, End::Finished);
        Ok(())
    }

    fn check_limits(&self, walk: &PathWalk) -> Result<(), Error> {
        if self.deadline.has_passed() {
            return Err(Error::Timeout);
        }
        Error::check_limit(walk.path.actions.len(), MOST_EVENTS, "events")?;
        Error::check_limit(
            walk.path.sources.len(),
            u128::BITS as usize,
            "loads on one path through a thread",
        )?;
        Error::check_limit(
            self.done.len() + self.pending.len(),
            MOST_PATHS,
            "paths through one thread",
        )?;
        Error::check_limit(*self.work, MOST_WORK, "operations on all paths")?;
        Error::check_limit(self.terms.len(), MOST_TERMS, "operations on loaded values")?;
        Error::check_limit(
            self.terms.deepest.into(),
            MOST_TERM_DEPTH.into(),
            "operations in a row on a loaded value",
        )
    }

    pub fn end(&mut self, mut walk: PathWalk, end: End) {
        *self.work += KEPT_ACTION_WORK * walk.path.actions.len();
        // Where a path stops early, a register is final only if nothing later can set it.
        let mut set_later = Vec::new();
        if !matches!(end, End::Finished) {
            let later = reachable(self.code, walk.step, |_| true);
            set_later.extend(later.filter_map(|step| self.code.steps[step].op.written()));
        }
        for (index, slot) in self.program.slots.iter().enumerate() {
            if let Storage::Register(thread, reg) = slot.storage
                && thread == self.thread
                && !set_later.contains(&reg)
            {
                walk.path
                    .finals
                    .push((index, walk.registers[reg.index()].term));
            }
        }
        let may_repeat = walk.is_shortened
            && walk.path.standing == Standing::InAnswer
            && matches!(end, End::Finished);
        if !(may_repeat && self.is_repeat(&walk)) {
            self.done.push(Path { end, ..walk.path });
        }
    }

    /// Runs one operation, and says whether the walk goes on.
    pub fn step(&mut self, walk: &mut PathWalk) -> bool {
        let step = &self.code.steps[walk.step];
        let (to, held) = match step.op {
            Op::Move { to, value } => (to, walk.get(value)),
            Op::Binary {
                to,
                op,
                left,
                right,
            } => {
                let (left, right) = (walk.get(left), walk.get(right));
                let term = self.terms.binary(op, left.term, right.term, step.span);
                (
                    to,
                    Held {
                        term,
                        on: left.on | right.on,
                        counters: left.counters | right.counters,
                    },
                )
            }
            Op::Pick { to, value, by } => {
                let (mut value, by) = (walk.get(value), walk.get(by));
                value.on.pick |= by.on.flow | by.on.pick;
                if walk.in_detail {
                    value.on.inside.control |= walk.act_inside(EventKind::Decision, None, by);
                }
                (to, value)
            }
            Op::Choose { to } => {
                walk.decisions += 1;
                let mut other = walk.clone();
                other.registers[to.index()] = Term::from(0).into();
                other.go(walk.step + 1);
                self.pending.push(other);
                (to, Term::from(1).into())
            }
            Op::Fence { tags } => {
                walk.act(EventKind::Fence, tags);
                walk.go(walk.step + 1);
                return true;
            }
            Op::Assume { condition } => {
                let decision = self.decide(walk, walk.get(condition).term);
                let holds = decision.is_some_and(|decision| decision.holds);
                walk.go(walk.step + 1);
                return holds;
            }
            Op::Jump { target } => {
                walk.go(target);
                return true;
            }
            Op::Branch {
                condition,
                target,
                control,
            } => {
                return self.branch(walk, walk.get(condition), target, control);
            }
            Op::Load { .. } | Op::Store { .. } | Op::StoreConditional { .. } | Op::Mark { .. } => {
                return self.access(walk);
            }
        };
        walk.registers[to.index()] = held;
        walk.go(walk.step + 1);
        true
    }

    fn branch(
        &mut self,
        walk: &mut PathWalk,
        condition: Held,
        target: usize,
        control: Control,
    ) -> bool {
        if let Control::Until(until) = control {
            walk.open_scope(until);
        }
        if control != Control::None {
            if walk.in_detail {
                walk.act_inside(EventKind::Branch, None, condition);
            }
            walk.control = walk.control | condition.on;
        }
        let next = walk.step + 1;
        if target == next {
            walk.go(next);
            return true;
        }
        if let Term::Const(_) = condition.term {
            for visit in &mut walk.visits {
                visit.note_branch(walk.step, target, condition.counters);
            }
        }
        let Some(Decision { holds, other }) = self.decide(walk, condition.term) else {
            return false;
        };
        if let Some(mut other) = other {
            other.go(next);
            self.pending.push(other);
        }
        walk.go(if holds { target } else { next });
        true
    }

    /// Sends the walk one of the ways that `term` can decide. If it can go neither, there is
    /// nothing.
    pub fn decide(&mut self, walk: &mut PathWalk, term: Term) -> Option<Decision> {
        if let Term::Const(word) = term {
            return Some(Decision::forced(word != Word::Int(0)));
        }
        walk.decisions += 1;
        let mut recent = walk.path.constraints.iter().rev().take(16);
        if let Some(holds) = recent.find_map(|&(known, _)| self.terms.follows(term, known)) {
            return Some(Decision::forced(holds));
        }
        let span = self.span(walk.step);
        let opposite = self.terms.binary(BinOp::Eq, term, 0.into(), span);
        let mut narrowed = None;
        if let Some(load) = self.terms.sole_load(term)
            && let Some(index) = walk.path.loads.iter().rposition(|entry| entry.id == load)
            && let entry = &walk.path.loads[index]
            && let Some(words) = entry
                .words
                .as_deref()
                .or_else(|| self.values().loaded(self.thread, entry.step).words())
        {
            // A word for which the term has no value goes both ways, so that the search reports it.
            let allows = |zero: bool| {
                let fits = |word: &Word| {
                    self.terms
                        .given(term, *word)
                        .is_none_or(|value| (value == Word::Int(0)) == zero)
                };
                words.iter().copied().filter(fits).collect::<SmallVec<_>>()
            };
            let (yes, no) = (allows(false), allows(true));
            if yes.is_empty() || no.is_empty() {
                walk.path
                    .constraints
                    .push((if no.is_empty() { term } else { opposite }, span));
                return (!words.is_empty()).then_some(Decision::forced(no.is_empty()));
            }
            narrowed = Some((index, yes, no));
        }
        let mut other = walk.clone();
        walk.path.constraints.push((term, span));
        other.path.constraints.push((opposite, span));
        if let Some((index, yes, no)) = narrowed {
            walk.path.loads[index].words = Some(yes);
            other.path.loads[index].words = Some(no);
        }
        Some(Decision {
            holds: true,
            other: Some(other),
        })
    }
}
