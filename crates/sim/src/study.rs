//! What is worked out about one test under one model, at most once, and only if it is needed.

use crate::budget::StepBudget;
use crate::loops::{Heads, Observer, Sensitivity};
use crate::model::{EventClass, Foresight, Visibility, axioms_against_detaching, visibilities};
use crate::place::ThreadStep;
use crate::relation::Row;
use crate::search::{Halt, SearchFlow};
use crate::simulator::Compiled;
use crate::threads::{Action, Destinations, Extent, Joiner};
use crate::{Error, EventKind, Options, Simulator};
use litmuskit_arch::analysis::Values;
use litmuskit_arch::ir::{LoadKind, Op, StoreKind, Tags};
use litmuskit_arch::{Program, Thread};
use litmuskit_format::ThreadId;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};

/// A test, its model and its options, which all the searches for one answer share.
pub(crate) struct Study<'a> {
    pub simulator: &'a Simulator,
    pub program: &'a Program,
    pub options: &'a Options,
    /// Whether what was found is wanted even if the time runs out.
    pub keeps_partial: bool,
    pub budget: StepBudget,
    pub sensitivity: Sensitivity<'a>,
    /// Whether some step takes a lock, or makes another event that only the model understands.
    pub has_marks: bool,
    /// Whether program order leaves some store unordered with another step of its thread.
    pub has_unordered_stores: bool,
    /// The thread that stands in for failed rounds, if the program has been given one.
    observer: Option<&'a Observer>,
    heads: Vec<Option<Heads>>,
    values: OnceLock<Values>,
    foresight: OnceLock<Result<Foresight, Error>>,
    visibilities: OnceLock<Vec<Visibility>>,
    joiners: OnceLock<Vec<Joiner>>,
    /// Whether a round of some classes [may raise a flag](Self::may_flag).
    flagging: Mutex<FxHashMap<Vec<EventClass>, bool>>,
}

impl<'a> Study<'a> {
    /// It fails if the model would misread the test.
    pub fn new(
        simulator: &'a Simulator,
        program: &'a Program,
        options: &'a Options,
    ) -> Result<Self, Error> {
        simulator.admit(program)?;
        let heads = program
            .thread_ids()
            .map(|thread| Heads::of(program, thread));
        let mut steps = program.threads.iter().flat_map(|code| &code.steps);
        let has_unordered_store = |code: &Thread| {
            let mut steps = code
                .unordered
                .iter()
                .flat_map(|both| &code.steps[both.start..both.end]);
            steps.any(|step| step.op.is_store())
        };
        Ok(Self {
            has_marks: steps.any(|step| matches!(step.op, Op::Mark { .. })),
            has_unordered_stores: program.threads.iter().any(has_unordered_store),
            simulator,
            program,
            options,
            keeps_partial: false,
            budget: StepBudget::of(options),
            sensitivity: Sensitivity::new(simulator, program),
            observer: None,
            heads: heads.collect(),
            values: OnceLock::new(),
            foresight: OnceLock::new(),
            visibilities: OnceLock::new(),
            joiners: OnceLock::new(),
            flagging: Mutex::default(),
        })
    }

    /// The same study, of a program that has been given an observer.
    pub fn with_observer(mut self, observer: &'a Observer) -> Self {
        self.observer = Some(observer);
        self.sensitivity.spared = observer.spared;
        self
    }

    /// The thread of its observer, if it has one.
    #[inline]
    pub fn observing_thread(&self) -> Option<ThreadId> {
        self.observer.map(|observer| observer.thread)
    }

    /// Whether a search has run out of time, where what it had found is still wanted. Any other
    /// failure is an error.
    pub fn is_partial(&self, flow: SearchFlow) -> Result<bool, Error> {
        match flow {
            Err(Halt::Failed(error)) if *error == Error::Timeout && self.keeps_partial => Ok(true),
            Err(Halt::Failed(error)) => Err(*error),
            _ => Ok(false),
        }
    }

    /// The heads of a thread's loops, if it has any.
    pub fn heads(&self, thread: ThreadId) -> Option<&Heads> {
        self.heads[thread.index()].as_ref()
    }

    pub fn values(&self) -> &Values {
        self.values.get_or_init(|| Values::of(self.program))
    }

    /// Where a step may go, if it has an address.
    pub fn destinations(&self, thread: ThreadId, step: usize) -> Option<Destinations> {
        let op = &self.program.threads[thread.index()].steps[step].op;
        if op.access().is_none() && !matches!(op, Op::Mark { .. } | Op::Lifetime { .. }) {
            return None;
        }
        let possible = self.values().address(thread, step);
        Some(Destinations::of(self.program, possible, op))
    }

    /// Every place that an operation which passes a test may access.
    pub fn places(&self, test: impl Fn(&Op) -> bool) -> BTreeSet<Extent> {
        let mut places = BTreeSet::new();
        for (thread, code) in self.program.thread_ids().zip(&self.program.threads) {
            for (index, step) in code.steps.iter().enumerate() {
                if test(&step.op)
                    && let Some(destinations) = self.destinations(thread, index)
                {
                    places.extend(destinations.extents);
                }
            }
        }
        places
    }

    /// Every operation of the test.
    pub fn operations(&self) -> impl Iterator<Item = &'a Op> + use<'a> {
        let steps = self.program.threads.iter().flat_map(|code| &code.steps);
        steps.map(|step| &step.op)
    }

    /// What the model says of every execution of the test.
    pub fn foresight(&self) -> Result<&Foresight, Error> {
        let foresee = || {
            let has_pairs = self.operations().any(makes_pair);
            Foresight::of(self.simulator, self.program, &self.classes(), has_pairs)
        };
        let foresight = self.foresight.get_or_init(foresee);
        foresight.as_ref().map_err(Error::clone)
    }

    /// The threads that write after a join, under the model that [`Self::foresight`] leads to.
    pub fn joiners(&self, model: &Compiled) -> &[Joiner] {
        self.joiners.get_or_init(|| Joiner::all_of(self, model))
    }

    /// The reads that may take only a write which already leads to them.
    pub fn visibilities(&self) -> &[Visibility] {
        // Every plan begins with the checks of the first.
        let first = &self.simulator.simplest[0];
        let find = || visibilities(first, self.program, &self.classes());
        self.visibilities.get_or_init(find)
    }

    /// Whether an execution may raise a flag only because a thread has an idle round of these
    /// actions, and no observer would show that.
    pub fn may_flag<'r>(
        &self,
        thread: ThreadId,
        round: impl Iterator<Item = &'r Action> + Clone,
    ) -> bool {
        if !self.simulator.has_flags {
            return false;
        }
        if round.clone().any(|action| action.kind.writes()) {
            return self.may_flag_together(round.map(Action::class).collect());
        }
        let is_observed = |action: &Action| {
            let step = action.step;
            self.observer
                .is_some_and(|observer| observer.loads.contains(&ThreadStep { thread, step }))
        };
        // Without writes, the events can be taken out a class at a time. Rounds share those.
        let mut unobserved = round.filter(|action| !is_observed(action));
        unobserved.any(|action| self.may_flag_together(vec![action.class()]))
    }

    /// Whether an execution may raise a flag only because it has events of these classes.
    pub fn may_flag_together(&self, classes: Vec<EventClass>) -> bool {
        let ask_model = |classes: &Vec<EventClass>| match self.foresight() {
            Ok(foresight) => foresight.may_raise_with(classes),
            // The search will come upon the model's fault, and report it.
            Err(_) => true,
        };
        let mut known = self.flagging.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(classes).or_insert_with_key(ask_model)
    }

    /// Whether a thread is sure to be able to go on by reading the last writes. Under `cpp20` it is
    /// not, since a plain read needs a write that happens before it. That is so for any axiom which
    /// order can help to satisfy.
    pub fn can_read_last_writes(&self) -> bool {
        let is_spared =
            |&index: &usize| index < u64::BITS as usize && self.sensitivity.spared.has(index);
        let axioms = axioms_against_detaching(&self.simulator.whole);
        axioms.is_some_and(|axioms| axioms.iter().all(is_spared))
    }

    /// Whether a flag may relate two events, neither of which changes anything.
    pub fn may_flag_two_onlookers(&self) -> bool {
        let foresight = self.simulator.has_flags.then(|| self.foresight());
        foresight.is_some_and(|known| known.map_or(true, Foresight::may_flag_two_onlookers))
    }

    /// The classes of the accesses and fences that an execution may have.
    fn classes(&self) -> Vec<EventClass> {
        let mut classes = Vec::new();
        let mut add = |kind, tags, loc| {
            let class = EventClass {
                kind,
                tags,
                loc,
                is_initial: false,
            };
            if !classes.contains(&class) {
                classes.push(class);
            }
        };
        for (thread, code) in self.program.thread_ids().zip(&self.program.threads) {
            for (index, step) in code.steps.iter().enumerate() {
                for &kind in kinds_of(&step.op) {
                    let tags = tags_of(&step.op);
                    if matches!(step.op, Op::Fence { .. }) {
                        add(kind, tags, None);
                    }
                    for loc in self.values().address(thread, index).locations() {
                        add(kind, tags, Some(loc));
                    }
                }
            }
        }
        classes
    }
}

/// The kinds that an operation's event may have.
fn kinds_of(op: &Op) -> &'static [EventKind] {
    match op {
        Op::Load { .. } => &[EventKind::Read],
        Op::Store {
            kind: StoreKind::Fused,
            ..
        } => &[EventKind::Update, EventKind::Write],
        Op::Store { .. } | Op::StoreConditional { .. } => &[EventKind::Write],
        Op::Fence { .. } | Op::Lifetime { .. } => &[EventKind::Fence],
        Op::Mark { .. } => &[EventKind::Mark],
        _ => &[],
    }
}

fn tags_of(op: &Op) -> Tags {
    match op {
        Op::Fence { tags } | Op::Mark { tags, .. } | Op::Lifetime { tags, .. } => *tags,
        _ => op.access().map_or(Tags::default(), |access| access.tags),
    }
}

/// Whether an operation can be one half of a pair in `rmw`.
fn makes_pair(op: &Op) -> bool {
    match op {
        Op::Load { kind, .. } => *kind == LoadKind::Reserve,
        Op::Store { kind, .. } => matches!(kind, StoreKind::Atomic { .. }),
        _ => false,
    }
}
