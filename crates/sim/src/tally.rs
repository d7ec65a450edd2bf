//! Collects the final states of a test's executions, and the flags that they raise.

use crate::races::{defines_races, raises_other_flags};
use crate::search::{Halt, Leaf, SearchFlow, SearchGoal, Visitor};
use crate::space::{CodePoint, Selection, Space, check_for_error};
use crate::{Error, Mode};
use litmuskit_arch::ir::Word;
use litmuskit_arch::{Program, Test};
use litmuskit_cat::{Check, Plan};
use litmuskit_format::Name;
use litmuskit_format::log::{Origin, Record, Row};
use rustc_hash::FxHashMap;

/// How many different final states a test may have.
const MOST_STATES: usize = 4_000_000;

/// What a model allows a test to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Its final states, in no particular order.
    pub states: Vec<AllowedState>,
    /// The flags that some execution raises, in order.
    pub flags: Vec<Name>,
    /// A loop whose bound was reached. If there is one, there may be more states.
    pub cut: Option<CodePoint>,
    /// The places where a thread can wait for ever, in order: the jump that closes a loop, or a
    /// call to take a lock.
    pub hangs: Vec<CodePoint>,
    /// Whether the deadline passed first. Then all that is listed is allowed, but there may be more
    /// of everything, and there is no verdict.
    pub is_partial: bool,
    /// A conditional store to other bytes than were reserved. Here it always fails, but a processor
    /// whose reservations cover more may let it succeed, and so show more states.
    pub stray_store: Option<CodePoint>,
}

/// A final state that a model allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedState {
    /// The words of the program's shown slots.
    pub words: Box<[Word]>,
    /// How many executions were counted for it.
    pub count: u64,
}

impl Outcome {
    /// The entry of a log for it. `program` is `test`, lowered.
    pub fn record(&self, test: &Test, program: &Program) -> Record {
        let row = |state: &AllowedState| Row {
            values: program.values(&state.words),
            count: state.count,
            satisfies: program.satisfies(&state.words),
        };
        let mut rows: Vec<Row> = self.states.iter().map(row).collect();
        rows.sort_unstable_by(|a, b| a.values.cmp(&b.values));

        let mut record = Record::new(test, Origin::Model, program.places(), rows);
        record.flags = self.flags.clone();
        record.cut = self.cut.is_some();
        if let Some(store) = self.stray_store {
            let thread = store.thread.to_string();
            record.info.push((Record::STRAY_STORE.into(), thread));
        }
        record
    }
}

/// What a search is to collect. Each kind also collects the flags that it meets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Collecting {
    EveryState,
    /// The first state that it finds.
    OneState,
    /// Flags alone.
    Flags,
    /// The flags of races alone, in executions that never end.
    Races,
}

impl Collecting {
    fn wants_states(self) -> bool {
        matches!(self, Self::EveryState | Self::OneState)
    }
}

/// The states and flags found so far.
struct Tally {
    collecting: Collecting,
    /// How many executions were seen to end in each state.
    states: FxHashMap<Box<[Word]>, u64>,
    flags: Vec<Name>,
}

impl Tally {
    fn new(collecting: Collecting) -> Self {
        Self {
            collecting,
            states: FxHashMap::default(),
            flags: Vec::new(),
        }
    }

    /// Whether a check raises a flag that is wanted, and that has not been seen yet.
    fn lacks_flag_of(&self, check: &Check) -> bool {
        let Some(flag) = &check.flag else {
            return false;
        };
        if self.flags.contains(flag) {
            return false;
        }
        self.collecting != Collecting::Races || defines_races(check)
    }

    /// Whether none of the plan's checks at these indices could add a flag.
    fn has_all_flags(&self, plan: &Plan, checks: &[usize]) -> bool {
        checks
            .iter()
            .all(|&check| !self.lacks_flag_of(&plan.checks[check]))
    }

    /// Runs a search, and adds what it finds.
    fn gather(
        &mut self,
        space: &Space,
        selection: Selection,
        goal: SearchGoal,
        collecting: Collecting,
    ) -> Result<(), Error> {
        // Each part starts with the flags that are known, so that it does not look for them again.
        let start = || Tally {
            flags: self.flags.clone(),
            ..Tally::new(collecting)
        };
        for part in space.search_widely(selection, goal, start)? {
            self.flags.extend(part.flags);
            if self.states.is_empty() {
                self.states = part.states;
                continue;
            }
            for (state, count) in part.states {
                *self.states.entry(state).or_default() += count;
            }
        }
        self.flags.sort();
        self.flags.dedup();
        Ok(())
    }

    /// Adds one state that satisfies the test's proposition and one that does not, where they
    /// exist.
    fn gather_verdict(&mut self, space: &Space) -> Result<(), Error> {
        let holds = &space.program.condition;
        let fails = holds.clone().negated();
        for outcome in [holds, &fails] {
            let goal = SearchGoal {
                outcome: Some(outcome),
                ..SearchGoal::default()
            };
            let mut first = Tally::new(Collecting::OneState);
            let flow = space.search(Selection::Answer, goal, &mut first);
            check_for_error(flow)?;
            self.states.extend(first.states);
            self.flags.extend(first.flags);
        }
        Ok(())
    }

    fn add_flags(&mut self, leaf: &mut dyn Leaf) {
        for position in 0..leaf.flags().len() {
            let check = leaf.flags()[position];
            if self.lacks_flag_of(&leaf.plan().checks[check])
                && leaf.raises(position)
                && let Some(flag) = &leaf.plan().checks[check].flag
            {
                self.flags.push(flag.clone());
            }
        }
    }

    fn add_state(&mut self, state: &[Word]) -> Result<(), Error> {
        // Looking it up first saves copying a state that is already known.
        if let Some(count) = self.states.get_mut(state) {
            *count += 1;
            return Ok(());
        }
        self.states.insert(state.into(), 1);
        Error::check_limit(self.states.len(), MOST_STATES, "final states")
    }
}

impl Visitor for Tally {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        if self.collecting == Collecting::Races && raises_other_flags(leaf) {
            return Ok(());
        }
        self.add_flags(leaf);
        if !self.collecting.wants_states() {
            if self.has_all_flags(leaf.plan(), leaf.flags()) {
                return Err(Halt::NextSkeleton);
            }
            return Ok(());
        }
        self.add_state(leaf.state()?)?;
        if self.collecting == Collecting::OneState {
            return Err(Halt::Satisfied);
        }
        Ok(())
    }

    fn wants(&self, plan: &Plan, flags: &[usize]) -> bool {
        self.collecting.wants_states() || !self.has_all_flags(plan, flags)
    }

    fn knows(&self, state: &[Word], plan: &Plan, flags: &[usize]) -> bool {
        self.states.contains_key(state) && self.has_all_flags(plan, flags)
    }
}

/// Searches a space for as much of the answer as `mode` asks for.
pub(crate) fn tally(space: &Space, mode: Mode) -> Result<Outcome, Error> {
    let has_flags = space.simulator.has_flags;
    let anything = SearchGoal::default();
    let mut all = Tally::new(Collecting::EveryState);
    if mode == Mode::Verdict {
        all.gather_verdict(space)?;
        if has_flags {
            all.gather(space, Selection::Answer, anything, Collecting::Flags)?;
        }
    } else {
        let goal = SearchGoal {
            skips_known: mode == Mode::States,
            ..anything
        };
        all.gather(space, Selection::Answer, goal, Collecting::EveryState)?;
    }
    // The failed rounds of a wait loop add no state, but they may raise a flag.
    if has_flags && space.has_wait_loops() {
        all.gather(space, Selection::Redundant, anything, Collecting::Flags)?;
        all.gather(space, Selection::Unfinished, anything, Collecting::Races)?;
    }

    let has_no_execution = all.states.is_empty() && space.cut.is_none();
    let stuck = if has_no_execution {
        space.stuck()?
    } else {
        Vec::new()
    };
    let mut states: Vec<AllowedState> = all
        .states
        .into_iter()
        .map(|(words, count)| AllowedState { words, count })
        .collect();
    if mode != Mode::Executions {
        // These modes skip executions, so their counts would mean nothing.
        for state in &mut states {
            state.count = 1;
        }
    }
    Ok(Outcome {
        states,
        flags: all.flags,
        cut: space.cut,
        hangs: stuck,
        is_partial: false,
        stray_store: space.stray_store()?,
    })
}
