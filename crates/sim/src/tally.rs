//! Collects the final states of a test's executions, and the flags that they raise.

use crate::races::{defines_races, raises_other_flags};
use crate::search::{Flow, Goal, Halt, Leaf, Visitor};
use crate::space::{CodePoint, Selection, Space};
use crate::{Error, Mode};
use litmuskit_arch::ir::Word;
use litmuskit_arch::{Program, Test};
use litmuskit_cat::Plan;
use litmuskit_format::Name;
use litmuskit_format::log::{Origin, Record, Row};
use rustc_hash::FxHashMap;

/// How many different final states a test may have.
const MOST_STATES: usize = 4_000_000;

/// What a model allows a test to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Each final state, as the words of the program's shown slots, with how many executions were
    /// counted for it. They are in no particular order.
    pub states: Vec<(Box<[Word]>, u64)>,
    /// The flags that some execution raises, in order.
    pub flags: Vec<Name>,
    /// A loop whose bound was reached. If there is one, there may be more states.
    pub cut: Option<CodePoint>,
    /// For a test with no execution, the wait loops that can never be left.
    pub stuck: Vec<CodePoint>,
    /// A conditional store to other bytes than were reserved. Here it always fails, but a processor
    /// whose reservations cover more may let it succeed, and so show more states.
    pub stray_store: Option<CodePoint>,
}

impl Outcome {
    /// The entry of a log for it. `program` is `test`, lowered.
    pub fn record(&self, test: &Test, program: &Program) -> Record {
        let row = |(state, count): &(Box<[Word]>, u64)| Row {
            values: program.values(state),
            count: *count,
            satisfies: program.satisfies(state),
        };
        let mut rows = Vec::from_iter(self.states.iter().map(row));
        rows.sort_unstable_by(|a, b| a.values.cmp(&b.values));
        let mut record = Record::new(test, Origin::Model, program.places(), rows);
        if let Some(stop) = self.stray_store {
            record
                .info
                .push((Record::STRAY_STORE.into(), stop.thread.to_string()));
        }
        Record {
            flags: self.flags.clone(),
            cut: self.cut.is_some(),
            ..record
        }
    }
}

/// What a search is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    EveryState,
    OneState,
    Flags,
    /// The flags of races, in executions that never end.
    Races,
}

struct Tally {
    purpose: Purpose,
    states: FxHashMap<Box<[Word]>, u64>,
    flags: Vec<Name>,
}

impl Tally {
    fn is_new(&self, plan: &Plan, check: usize) -> bool {
        let check = &plan.checks[check];
        check
            .flag
            .as_ref()
            .is_some_and(|flag| !self.flags.contains(flag))
            && (self.purpose != Purpose::Races || defines_races(check))
    }

    fn has_all(&self, plan: &Plan, flags: &[usize]) -> bool {
        !flags.iter().any(|&check| self.is_new(plan, check))
    }

    /// Runs a search for `purpose`, and adds what it finds.
    fn gather(
        &mut self,
        space: &Space,
        selection: Selection,
        goal: Goal,
        purpose: Purpose,
    ) -> Result<(), Error> {
        let start = || Tally {
            purpose,
            states: FxHashMap::default(),
            flags: self.flags.clone(),
        };
        for part in space.search_widely(selection, goal, start)? {
            self.flags.extend(part.flags);
            if self.states.is_empty() {
                self.states = part.states;
            } else {
                part.states
                    .into_iter()
                    .for_each(|(state, count)| *self.states.entry(state).or_default() += count);
            }
        }
        self.flags.sort();
        self.flags.dedup();
        Ok(())
    }
}

impl Visitor for Tally {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> Flow {
        if self.purpose == Purpose::Races && raises_other_flags(leaf) {
            return Ok(());
        }
        for flag in 0..leaf.flags().len() {
            let check = leaf.flags()[flag];
            if self.is_new(leaf.plan(), check) && leaf.raises(flag) {
                self.flags.extend(leaf.plan().checks[check].flag.clone());
            }
        }
        if matches!(self.purpose, Purpose::Flags | Purpose::Races) {
            return if self.has_all(leaf.plan(), leaf.flags()) {
                Err(Halt::NextSkeleton)
            } else {
                Ok(())
            };
        }
        let state = leaf.state()?;
        if let Some(count) = self.states.get_mut(state) {
            *count += 1;
        } else if self.states.insert(state.into(), 1).is_none() && self.states.len() > MOST_STATES {
            return Err(Error::Limit {
                what: "final states",
                limit: MOST_STATES,
            }
            .into());
        }
        if self.purpose == Purpose::OneState {
            Err(Halt::Satisfied)
        } else {
            Ok(())
        }
    }

    fn wants(&self, plan: &Plan, flags: &[usize]) -> bool {
        !matches!(self.purpose, Purpose::Flags | Purpose::Races) || !self.has_all(plan, flags)
    }

    fn knows(&self, state: &[Word], plan: &Plan, flags: &[usize]) -> bool {
        self.states.contains_key(state) && self.has_all(plan, flags)
    }
}

pub(crate) fn tally(space: &Space, mode: Mode, has_flags: bool) -> Result<Outcome, Error> {
    let cut = space.cut;
    let mut all = Tally {
        purpose: Purpose::EveryState,
        states: FxHashMap::default(),
        flags: Vec::new(),
    };
    if mode == Mode::Verdict {
        for outcome in [
            space.program.condition.clone(),
            space.program.condition.clone().negated(),
        ] {
            let mut first = Tally {
                purpose: Purpose::OneState,
                states: FxHashMap::default(),
                flags: Vec::new(),
            };
            let goal = Goal {
                outcome: Some(&outcome),
                ..Goal::default()
            };
            crate::space::outcome(space.search(Selection::Counted, goal, &mut first))?;
            all.states.extend(first.states);
            all.flags.extend(first.flags);
        }
        if has_flags {
            all.gather(space, Selection::Counted, Goal::default(), Purpose::Flags)?;
        }
    } else {
        all.gather(
            space,
            Selection::Counted,
            Goal {
                skips_known: mode == Mode::States,
                ..Goal::default()
            },
            Purpose::EveryState,
        )?;
    }
    if has_flags && space.has_wait_loops() {
        all.gather(space, Selection::Redundant, Goal::default(), Purpose::Flags)?;
        all.gather(
            space,
            Selection::Unfinished,
            Goal::default(),
            Purpose::Races,
        )?;
    }
    let stuck = if all.states.is_empty() && cut.is_none() {
        space.stuck()?
    } else {
        Vec::new()
    };
    let count = |count| if mode == Mode::Executions { count } else { 1 };
    let states = all
        .states
        .into_iter()
        .map(|(state, executions)| (state, count(executions)))
        .collect();
    Ok(Outcome {
        states,
        flags: all.flags,
        cut,
        stuck,
        stray_store: space.stray_store()?,
    })
}
