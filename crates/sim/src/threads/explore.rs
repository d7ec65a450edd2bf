//! Runs a thread symbolically, until a loaded value or a free choice decides which way it goes.

use super::walk::Held;
use super::{Condition, End, PathLengths, PathWalk, Term, Terms};
use crate::loops::{Bound, Heads};
use crate::study::Study;
use crate::{Error, EventKind, MOST_EVENTS};
use litmuskit_arch::Thread;
use litmuskit_arch::ir::{BinOp, Control, Op, Word};
use litmuskit_format::{Span, ThreadId};
use smallvec::SmallVec;

/// How many operations one path may run. A loop that takes more is cut.
const MOST_OPERATIONS: usize = 1_000_000;
/// How many operations may be run to get from one fork to the next, on all ways out of a poll.
const MOST_WORK: usize = 50_000_000;
/// How many ways one fork may have.
const MOST_WAYS: usize = 20_000;
const MOST_TERMS: usize = 2_000_000;
const MOST_TERM_DEPTH: u16 = 1000;
/// How many of a path's latest conditions are asked whether they settle a new one.
const MOST_RECALLED: usize = 16;
/// The limits are looked at once in this many operations.
const BATCH: usize = 64;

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

/// One way in which a thread goes on from a fork.
#[derive(Clone)]
pub(crate) struct Way {
    pub walk: PathWalk,
    /// How it ends, if it goes no further.
    pub end: Option<End>,
}

/// A point past which a walk does not go on in just one way.
pub(crate) struct Parting {
    /// How much of the path the ways have in common.
    pub common: PathLengths,
    /// The step at which they part.
    pub step: usize,
    /// A thread that has ended has one, and one that cannot go on has none.
    pub ways: Vec<Way>,
    /// Whether the conditions that set the ways apart are all about the common part. If not, a way
    /// has to be taken before they can be tested.
    pub is_guarded: bool,
}

impl Parting {
    /// That of a way which has ended.
    pub fn at_end(way: Way) -> Self {
        Self {
            common: way.walk.lengths(),
            step: way.walk.step,
            ways: vec![way],
            is_guarded: true,
        }
    }
}

/// The values that a load may have returned, divided by whether they make a term hold.
struct Division {
    /// The position of the load on its path.
    load: usize,
    holding: SmallVec<[Word; 4]>,
    failing: SmallVec<[Word; 4]>,
}

/// Runs the walks of one thread.
pub(crate) struct Explorer<'a> {
    pub study: &'a Study<'a>,
    pub thread: ThreadId,
    pub code: &'a Thread,
    pub heads: Option<&'a Heads>,
    pub bound: Bound,
    pub terms: &'a mut Terms,
    /// The ways that the move in hand has set aside.
    ways: Vec<Way>,
    /// A limit that the move has passed, in working them out.
    pub error: Option<Error>,
    work: usize,
}

impl<'a> Explorer<'a> {
    pub fn new(study: &'a Study<'a>, thread: ThreadId, bound: Bound, terms: &'a mut Terms) -> Self {
        // Only the terms that this explorer makes count against its limit.
        terms.deepest = 0;
        Self {
            study,
            thread,
            code: &study.program.threads[thread.index()],
            heads: study.heads(thread),
            bound,
            terms,
            ways: Vec::new(),
            error: None,
            work: 0,
        }
    }

    /// The walk that is about to run the thread's first step.
    pub fn start(&mut self) -> PathWalk {
        let mut walk = PathWalk::new(self.code, self.study.simulator.looks_inside);
        self.arrive(&mut walk, None);
        walk
    }

    pub fn span(&self, step: usize) -> Span {
        self.code.steps[step].span
    }

    /// Runs a walk to the next fork that the search has a say in, or to its end.
    pub fn run(&mut self, walk: PathWalk) -> Result<Parting, Error> {
        let parting = self.run_to_any_fork(walk)?;
        if parting.is_guarded {
            Ok(parting)
        } else {
            self.run_out_of_poll(parting)
        }
    }

    /// Runs a walk until it forks or ends. A fork in a round that may yet be taken out of the path
    /// is given as an unguarded one at the start of that round.
    pub(crate) fn run_to_any_fork(&mut self, mut walk: PathWalk) -> Result<Parting, Error> {
        loop {
            let common = walk.lengths();
            let step = walk.step;
            if step == self.code.steps.len() {
                self.check_limits(&walk)?;
                let end = Some(End::Finished);
                return Ok(Parting::at_end(Way { walk, end }));
            }
            let poll = walk.long_poll(self.bound.whole_rounds);
            let goes_on = self.advance(&mut walk)?;
            if goes_on && self.ways.is_empty() {
                continue;
            }
            if let Some(error) = self.error.take() {
                return Err(error);
            }
            self.check_limits(&walk)?;
            // A fork over a large array is one operation, but takes as long as many.
            if self.ways.len() >= BATCH && self.study.options.deadline.has_passed() {
                return Err(Error::Timeout);
            }
            if goes_on {
                self.ways.insert(0, Way { walk, end: None });
            }
            if let [Way { end: None, .. }] = self.ways[..] {
                walk = self.ways.remove(0).walk;
                continue;
            }
            let ways = std::mem::take(&mut self.ways);
            let poll = poll.filter(|_| ways.len() > 1);
            return Ok(Parting {
                common: poll.map_or(common, |poll| poll.lengths),
                step: poll.map_or(step, |poll| poll.head),
                ways,
                is_guarded: poll.is_none(),
            });
        }
    }

    /// Makes one move: takes a walk into its step, or runs that. Says whether the walk goes on.
    fn advance(&mut self, walk: &mut PathWalk) -> Result<bool, Error> {
        if let Some(previous) = walk.previous.take() {
            walk.close_scopes();
            if self.starts_instruction(previous, walk.step) {
                walk.start_instruction();
            }
            if self.heads.is_some() {
                return Ok(self.arrive(walk, Some(previous)));
            }
        }

        walk.operations += 1;
        self.work += 1;
        if self.work.is_multiple_of(BATCH) {
            if self.study.options.deadline.has_passed() {
                return Err(Error::Timeout);
            }
            self.check_limits(walk)?;
        }
        if walk.operations > MOST_OPERATIONS {
            self.cut(walk, walk.step);
            return Ok(false);
        }
        if walk.in_detail {
            Ok(self.step_in_detail(walk))
        } else {
            Ok(self.step(walk))
        }
    }

    /// Whether a step begins another run of an instruction, when it follows `previous`.
    fn starts_instruction(&self, previous: usize, step: usize) -> bool {
        previous >= step || !self.code.steps[previous].is_of_one_text(&self.code.steps[step])
    }

    pub(crate) fn check_ways(&self, count: usize) -> Result<(), Error> {
        Error::check_limit(count, MOST_WAYS, "ways out of one loop")
    }

    fn check_limits(&self, walk: &PathWalk) -> Result<(), Error> {
        Error::check_limit(walk.path.actions.len(), MOST_EVENTS, "events")?;
        Error::check_limit(
            walk.path.sources.len(),
            u128::BITS as usize,
            "loads on one path through a thread",
        )?;
        Error::check_limit(self.work, MOST_WORK, "operations in one loop")?;
        Error::check_limit(self.terms.len(), MOST_TERMS, "operations on loaded values")?;
        Error::check_limit(
            self.terms.deepest.into(),
            MOST_TERM_DEPTH.into(),
            "operations in a row on a loaded value",
        )
    }

    /// Sets a walk aside as a way that ends here.
    pub fn end(&mut self, walk: PathWalk, end: End) {
        let end = Some(end);
        self.ways.push(Way { walk, end });
    }

    /// Sets a walk aside as a way that goes on.
    pub fn set_aside(&mut self, walk: PathWalk) {
        self.ways.push(Way { walk, end: None });
    }

    /// Runs one operation, and says whether the walk goes on.
    pub fn step(&mut self, walk: &mut PathWalk) -> bool {
        let step = &self.code.steps[walk.step];
        let next = walk.step + 1;
        match step.op {
            Op::Move { to, value } => walk.registers[to.index()] = walk.get(value),
            Op::Binary {
                to,
                op,
                left,
                right,
            } => {
                let left = walk.get(left);
                let right = walk.get(right);
                walk.registers[to.index()] = Held {
                    term: self.terms.binary(op, left.term, right.term, step.span),
                    on: left.on | right.on,
                    counters: left.counters | right.counters,
                };
            }
            Op::Pick { to, value, by } => {
                let mut value = walk.get(value);
                let by = walk.get(by);
                value.on.pick |= by.on.flow_or_pick();
                if walk.in_detail {
                    value.on.inside.control |= walk.act_inside(EventKind::Decision, None, by);
                }
                walk.registers[to.index()] = value;
            }
            Op::Choose { to } => {
                walk.decisions += 1;
                let mut other = walk.clone();
                other.registers[to.index()] = Term::from(0).into();
                other.go(next);
                self.set_aside(other);
                walk.registers[to.index()] = Term::from(1).into();
            }
            Op::DropReservation => walk.reservation = None,
            Op::Fence { tags } => {
                walk.act(EventKind::Fence, tags);
            }
            Op::Assume { condition } => {
                let decision = self.decide(walk, walk.get(condition).term);
                if !decision.is_some_and(|decision| decision.holds) {
                    return false;
                }
            }
            Op::Jump { target } => {
                walk.go(target);
                return true;
            }
            Op::Branch {
                condition,
                target,
                control,
            } => return self.branch(walk, walk.get(condition), target, control),
            Op::Load { access, .. }
            | Op::Store { access, .. }
            | Op::StoreConditional { access, .. } => return self.access(walk, access),
            Op::Mark { address, tags, .. } | Op::Lifetime { address, tags, .. } => {
                return self.access_whole(walk, address, tags);
            }
            Op::Stop { reason, value } => {
                let stopped = End::Stopped {
                    step: walk.step,
                    reason,
                    value: walk.get(value).term,
                };
                self.end(walk.clone(), stopped);
                return false;
            }
        }
        walk.go(next);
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
        if condition.term.is_constant() {
            walk.note_branch(target, condition.counters);
        }
        let Some(Decision { holds, other }) = self.decide(walk, condition.term) else {
            return false;
        };
        if let Some(mut other) = other {
            other.go(next);
            self.set_aside(other);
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
        let mut recent = walk.path.conditions.iter().rev().take(MOST_RECALLED);
        if let Some(holds) = recent.find_map(|known| self.terms.follows(term, known.term)) {
            return Some(Decision::forced(holds));
        }
        let span = self.span(walk.step);
        let holding = Condition { term, span };
        let failing = Condition {
            term: self.terms.binary(BinOp::Eq, term, 0.into(), span),
            span,
        };

        let division = self.divide(walk, term);
        if let Some(division) = &division {
            let may_hold = !division.holding.is_empty();
            let may_fail = !division.failing.is_empty();
            if !may_hold && !may_fail {
                return None;
            }
            if may_hold != may_fail {
                let condition = if may_hold { holding } else { failing };
                walk.path.conditions.push(condition);
                return Some(Decision::forced(may_hold));
            }
        }
        let mut other = walk.clone();
        walk.path.conditions.push(holding);
        other.path.conditions.push(failing);
        if let Some(division) = division {
            walk.path.loads[division.load].words = Some(division.holding);
            other.path.loads[division.load].words = Some(division.failing);
        }
        Some(Decision {
            holds: true,
            other: Some(other),
        })
    }

    /// Divides the values of the one load that a term depends on, if they are known.
    fn divide(&self, walk: &PathWalk, term: Term) -> Option<Division> {
        let id = self.terms.sole_load(term)?;
        let position = walk.path.loads.iter().rposition(|load| load.id == id)?;
        let load = &walk.path.loads[position];
        let words = match &load.words {
            Some(narrowed) => narrowed,
            None => self.study.values().loaded(self.thread, load.step).words()?,
        };
        let mut division = Division {
            load: position,
            holding: SmallVec::new(),
            failing: SmallVec::new(),
        };
        for &word in words {
            // A word for which the term has no value goes both ways, so that the search reports it.
            let value = self.terms.given(term, word);
            if value != Some(Word::Int(0)) {
                division.holding.push(word);
            }
            if value.is_none_or(|value| value == Word::Int(0)) {
                division.failing.push(word);
            }
        }
        Some(division)
    }
}
