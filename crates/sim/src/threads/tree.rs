//! All that the threads can do, as far as anyone has asked.
//!
//! A *stretch* is what a thread does between two forks. It is run when it is first wanted, and then
//! kept, so that a search which comes the same way again only evaluates terms. A stretch is a
//! function of the way to it. So it makes no difference which stretches have been run, and once the
//! tree is full, further ones are forgotten as the search backs out of them.

use super::term::TermCounts;
use super::{
    Action, Condition, ControlScope, Dependencies, End, Explorer, Parting, Path, PathLengths,
    PathWalk, Term, Terms, Way, reachable,
};
use crate::Error;
use crate::loops::{Bound, RoundSeen, Standing};
use crate::study::Study;
use litmuskit_arch::{Storage, Thread};
use litmuskit_format::ThreadId;
use smallvec::SmallVec;
use std::ops::Range;

/// How many actions the tree holds for good, counting those of each path that it keeps whole.
const MOST_KEPT: usize = 800_000;
/// What keeping a way counts as, besides its actions.
const WAY_WEIGHT: usize = 20;

/// A stretch, by its position in its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StretchId(u32);

impl StretchId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The stretches that follow one fork.
#[derive(Clone, Copy)]
pub(crate) struct StretchRange {
    start: u32,
    end: u32,
}

impl StretchRange {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = StretchId> {
        (self.start..self.end).map(StretchId)
    }
}

/// An action, by its position in its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ActionId(u32);

/// The end of a path.
#[derive(Clone)]
pub(crate) struct Ending {
    pub end: End,
    pub path: Path,
}

/// What comes after a stretch.
#[derive(Clone)]
pub(crate) enum Next {
    /// It has not been run yet, and begins so.
    Unrun(Box<Seed>),
    /// One of these, whose guard holds. If several do, each is an execution of its own.
    Fork(StretchRange),
    End(Box<Ending>),
    /// Nothing: no values let the thread go on.
    Impossible,
    /// It is past a limit. That is an error only if a search comes this way.
    Refused(Box<Error>),
}

/// What a stretch is run from.
#[derive(Clone)]
pub(crate) struct Seed {
    way: Way,
    /// How much of the way's path belongs to earlier stretches, or to its guard.
    before: PathLengths,
}

/// An observed register.
#[derive(Clone, Copy)]
pub(crate) struct FinalRegister {
    pub slot: usize,
    /// What it ends with, unless the thread may yet change it.
    pub term: Option<Term>,
}

/// What a thread does from one fork to the next.
#[derive(Clone)]
pub(crate) struct Stretch {
    pub thread: ThreadId,
    pub standing: Standing,
    /// The conditions for taking it, which are about earlier stretches.
    pub guard: Range<usize>,
    /// The rest is known only once it has been run.
    pub next: Next,
    actions: Range<u32>,
    /// The further conditions that must hold, without a fork, for the thread to get through it.
    pub conditions: Range<usize>,
    pub finals: SmallVec<[FinalRegister; 2]>,
    /// The step at which it stops.
    pub step: usize,
    /// How many rounds have counted towards the bound on unrolling by then.
    pub unrolled: u32,
    /// What the thread's next action depends on through branches, whichever way it goes.
    control: Dependencies,
    /// Where parts of that end. The innermost is last.
    scopes: Vec<ControlScope>,
}

impl Stretch {
    #[inline]
    pub fn actions(&self) -> impl ExactSizeIterator<Item = ActionId> + use<> {
        self.actions.clone().map(ActionId)
    }

    /// What every later run of a step of its thread's `code` depends on through branches.
    pub fn control_at(&self, code: &Thread, step: usize) -> Dependencies {
        for scope in &self.scopes {
            // The scope ends when the thread first comes to any step from its end on.
            let inside = reachable(code, self.step, |_| true).filter(|&own| own < scope.until);
            let next_steps = inside.flat_map(|own| code.steps[own].op.successors(own));
            let mut exits = next_steps.filter(|&next| next >= scope.until);
            let leads_to_step = |exit| reachable(code, exit, |_| true).any(|later| later == step);
            if self.step >= scope.until || exits.any(leads_to_step) {
                return scope.outside;
            }
        }
        self.control
    }

    #[inline]
    pub fn ending(&self) -> Option<&Ending> {
        match &self.next {
            Next::End(ending) => Some(ending),
            _ => None,
        }
    }
}

/// A stretch that was run when the tree was full, and how things stood before that.
#[derive(Clone)]
struct Loan {
    stretch: StretchId,
    seed: Box<Seed>,
    stretches: usize,
    actions: usize,
    conditions: usize,
    terms: TermCounts,
}

/// The stretches of all the threads of a test, within one bound on loops.
#[derive(Clone)]
pub(crate) struct Tree {
    pub bound: Bound,
    pub terms: Terms,
    /// The first stretch of each thread comes first.
    stretches: Vec<Stretch>,
    pub actions: Vec<Action>,
    pub conditions: Vec<Condition>,
    /// The idle rounds at which paths of the answer have been seen to stop, each sort once.
    pub rounds: Vec<RoundSeen>,
    /// Whether a search has taken some thread to a loop's bound, with or without cause.
    pub has_reached_cut: bool,
    weight: usize,
    loans: Vec<Loan>,
}

impl Tree {
    pub fn new(study: &Study, bound: Bound) -> Self {
        let threads = &study.program.threads;
        let mut tree = Self {
            bound,
            terms: Terms::default(),
            stretches: Vec::with_capacity(threads.len()),
            actions: Vec::with_capacity(4 * threads.len()),
            conditions: Vec::new(),
            rounds: Vec::new(),
            has_reached_cut: false,
            weight: 0,
            loans: Vec::new(),
        };
        for thread in study.program.thread_ids() {
            let walk = Explorer::new(study, thread, bound, &mut tree.terms).start();
            let seed = Seed {
                way: Way { walk, end: None },
                before: PathLengths::default(),
            };
            tree.plant(thread, seed, 0..0);
        }
        tree
    }

    /// The first stretch of a thread.
    pub fn root(thread: ThreadId) -> StretchId {
        StretchId(thread.index() as u32)
    }

    pub fn len(&self) -> usize {
        self.stretches.len()
    }

    #[inline]
    pub fn get(&self, id: StretchId) -> &Stretch {
        &self.stretches[id.index()]
    }

    #[inline]
    pub fn action(&self, id: ActionId) -> &Action {
        &self.actions[id.0 as usize]
    }

    /// Their numbers, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = StretchId> + use<> {
        (0..self.stretches.len() as u32).map(StretchId)
    }

    /// The stretches that it holds.
    pub fn stretches(&self) -> impl Iterator<Item = &Stretch> {
        self.stretches.iter()
    }

    /// Whether the stretches that are run from now on are only lent.
    pub fn is_full(&self) -> bool {
        self.weight > MOST_KEPT
    }

    /// How many stretches are lent.
    #[inline]
    pub fn loans(&self) -> usize {
        self.loans.len()
    }

    /// Whether a stretch and some actions will keep their numbers, not having been lent.
    pub fn keeps(&self, stretch: StretchId, actions: [ActionId; 2]) -> bool {
        self.loans.first().is_none_or(|first| {
            let is_kept = |action: ActionId| (action.0 as usize) < first.actions;
            stretch.index() < first.stretches && actions.into_iter().all(is_kept)
        })
    }

    /// Forgets the stretches that were lent since there were so many, and all that came with them.
    pub fn take_back(&mut self, loans: usize) {
        while self.loans.len() > loans
            && let Some(loan) = self.loans.pop()
        {
            self.stretches.truncate(loan.stretches);
            self.actions.truncate(loan.actions);
            self.conditions.truncate(loan.conditions);
            self.terms.truncate(loan.terms);
            self.stretches[loan.stretch.index()].next = Next::Unrun(loan.seed);
        }
    }

    /// Runs a stretch, unless that is done already. It fails only if the time is up.
    #[inline]
    pub fn run(&mut self, study: &Study, id: StretchId) -> Result<(), Error> {
        if matches!(self.get(id).next, Next::Unrun(_)) {
            self.run_afresh(study, id)?;
        }
        Ok(())
    }

    #[cold]
    fn run_afresh(&mut self, study: &Study, id: StretchId) -> Result<(), Error> {
        let stretch = &mut self.stretches[id.index()];
        let thread = stretch.thread;
        let Next::Unrun(seed) = std::mem::replace(&mut stretch.next, Next::Impossible) else {
            unreachable!("a stretch is run once");
        };
        if self.is_full() {
            self.loans.push(Loan {
                stretch: id,
                seed: seed.clone(),
                stretches: self.stretches.len(),
                actions: self.actions.len(),
                conditions: self.conditions.len(),
                terms: self.terms.counts(),
            });
        }
        let Seed { way, before } = *seed;
        let parting = if way.end.is_some() {
            Ok(Parting::at_end(way))
        } else {
            Explorer::new(study, thread, self.bound, &mut self.terms).run(way.walk)
        };
        match parting {
            Ok(parting) => self.record(study, id, before, parting),
            Err(error) => {
                // Whoever comes this way again gets the same error.
                self.stretches[id.index()].next = Next::Refused(Box::new(error.clone()));
                if error == Error::Timeout {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Fills in a stretch that began with so much of its path `before` it.
    fn record(&mut self, study: &Study, id: StretchId, before: PathLengths, mut parting: Parting) {
        let thread = self.get(id).thread;
        let Some(first) = parting.ways.first() else {
            return;
        };
        let is_end = parting.ways.len() == 1 && first.end.is_some();
        let walk = &first.walk;
        let common = if is_end {
            walk.lengths()
        } else {
            parting.common
        };

        let first_action = self.actions.len() as u32;
        let actions = walk.path.actions_in(before.actions..common.actions);
        self.actions.extend(actions.cloned());
        let conditions = &walk.path.conditions[before.conditions..common.conditions];
        let conditions = self.keep_conditions(conditions);
        let stretch = &mut self.stretches[id.index()];
        stretch.actions = first_action..self.actions.len() as u32;
        stretch.conditions = conditions;
        stretch.finals = final_registers(study, thread, walk, parting.step);
        stretch.step = parting.step;
        // The ways of a fork are alike in these, unless they have run on through a poll.
        stretch.unrolled = parting
            .ways
            .iter()
            .map(|way| way.walk.unrolled)
            .min()
            .unwrap_or(0);
        if parting.is_guarded {
            stretch.control = walk.control;
            stretch.scopes = walk.scopes.clone();
        }

        for way in &parting.ways {
            self.note_round(thread, way);
            self.weight += WAY_WEIGHT + way.walk.path.actions.len();
        }
        let next = match parting.ways.pop_if(|_| is_end) {
            Some(Way {
                walk,
                end: Some(end),
            }) => {
                let path = walk.path;
                Next::End(Box::new(Ending { end, path }))
            }
            _ => Next::Fork(self.plant_ways(thread, parting)),
        };
        self.stretches[id.index()].next = next;
    }

    fn keep_conditions(&mut self, conditions: &[Condition]) -> Range<usize> {
        let start = self.conditions.len();
        self.conditions.extend_from_slice(conditions);
        start..self.conditions.len()
    }

    /// Adds a stretch for each way of a fork.
    fn plant_ways(&mut self, thread: ThreadId, parting: Parting) -> StretchRange {
        let start = self.stretches.len() as u32;
        for way in parting.ways {
            let mut before = parting.common;
            let conditions = &way.walk.path.conditions;
            if parting.is_guarded {
                before.conditions = conditions.len();
            }
            let guard = &conditions[parting.common.conditions..before.conditions];
            let guard = self.keep_conditions(guard);
            self.plant(thread, Seed { way, before }, guard);
        }
        let end = self.stretches.len() as u32;
        StretchRange { start, end }
    }

    fn plant(&mut self, thread: ThreadId, seed: Seed, guard: Range<usize>) {
        self.stretches.push(Stretch {
            thread,
            standing: seed.way.walk.path.standing,
            guard,
            next: Next::Unrun(Box::new(seed)),
            actions: 0..0,
            conditions: 0..0,
            finals: SmallVec::new(),
            step: 0,
            unrolled: 0,
            control: Dependencies::default(),
            scopes: Vec::new(),
        });
    }

    /// Remembers the round at which a way waits, if it does.
    fn note_round(&mut self, thread: ThreadId, way: &Way) {
        let path = &way.walk.path;
        if matches!(way.end, Some(End::Waiting(_)))
            && path.standing == Standing::InAnswer
            && let Some(round) = path.idle_rounds.last()
        {
            self.add_round(RoundSeen::of(thread, round));
        }
    }

    /// Adds what has been seen in a copy of it.
    pub fn learn_from(&mut self, copy: &Self) {
        for &round in &copy.rounds {
            self.add_round(round);
        }
        self.has_reached_cut |= copy.has_reached_cut;
    }

    /// Keeps the rounds in order, so that it does not matter which was seen first.
    fn add_round(&mut self, round: RoundSeen) {
        if let Err(position) = self.rounds.binary_search(&round) {
            self.rounds.insert(position, round);
        }
    }
}

/// The observed registers of a walk that stands at a step.
fn final_registers(
    study: &Study,
    thread: ThreadId,
    walk: &PathWalk,
    step: usize,
) -> SmallVec<[FinalRegister; 2]> {
    let code = &study.program.threads[thread.index()];
    let ahead = &code.steps[earliest_step_from(code, step)..];
    let mut finals = SmallVec::new();
    for (slot, place) in study.program.slots.iter().enumerate() {
        if let Storage::Register(owner, reg) = place.storage
            && owner == thread
        {
            let may_change = ahead.iter().any(|step| step.op.written() == Some(reg));
            let term = (!may_change).then_some(walk.registers[reg.index()].term);
            finals.push(FinalRegister { slot, term });
        }
    }
    finals
}

/// A step before which a thread that is at `step` can never be again.
fn earliest_step_from(code: &Thread, step: usize) -> usize {
    let mut earliest = step;
    // Going up the code, each jump back brings the jumps between its two ends into reach.
    for (index, step) in code.steps.iter().enumerate().rev() {
        if index < earliest {
            break;
        }
        if let Some(target) = step.op.target() {
            earliest = earliest.min(target);
        }
    }
    earliest
}
