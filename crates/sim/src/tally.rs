//! Collects the final states of a test's executions, and the flags that they raise.

use crate::counts::Counts;
use crate::graph::Skeleton;
use crate::hangs::in_text;
use crate::loops::{Followed, follow};
use crate::races::{defines_races, shows_races_unfinished};
use crate::search::{Halt, Leaf, SearchFlow, SearchGoal, Selection, Visitor};
use crate::space::{Query, Space, Use};
use crate::study::Study;
use crate::survey::Interests;
use crate::symmetry::Symmetry;
use crate::{AllowedState, Error, MOST_STATES, Mode, Outcome};
use litmuskit_arch::Compare;
use litmuskit_arch::ir::Word;
use litmuskit_cat::{Check, Plan};
use litmuskit_format::{Name, Prop};

/// What a search is to collect. Each kind also collects the flags that it meets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Collecting {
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

    /// What it comes to on a skeleton, where some thread may not have finished.
    fn on(self, skeleton: &Skeleton) -> Self {
        if self == Self::Flags && !skeleton.is_finished() {
            Self::Races
        } else {
            self
        }
    }
}

/// The states and flags found so far.
#[derive(Default)]
pub(crate) struct Tally {
    states: Counts,
    flags: Vec<Name>,
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    /// Whether a check raises a flag that is wanted, and that has not been seen yet.
    fn lacks_flag_of(&self, collecting: Collecting, check: &Check) -> bool {
        let Some(flag) = &check.flag else {
            return false;
        };
        if self.flags.contains(flag) {
            return false;
        }
        collecting != Collecting::Races || defines_races(check)
    }

    /// Whether none of the plan's checks at these indices could add a flag.
    pub fn has_all_flags(&self, collecting: Collecting, plan: &Plan, checks: &[usize]) -> bool {
        let mut checks = checks.iter().map(|&check| &plan.checks[check]);
        !checks.any(|check| self.lacks_flag_of(collecting, check))
    }

    /// Adds what is wanted of an execution.
    #[inline]
    pub fn add(&mut self, collecting: Collecting, leaf: &mut dyn Leaf) -> Result<(), Error> {
        if collecting == Collecting::Races && !shows_races_unfinished(leaf)? {
            return Ok(());
        }
        for position in 0..leaf.flags().len() {
            let check = leaf.flags()[position];
            if self.lacks_flag_of(collecting, &leaf.plan().checks[check])
                && leaf.raises(position)
                && let Some(flag) = &leaf.plan().checks[check].flag
            {
                self.flags.push(flag.clone());
            }
        }
        if !collecting.wants_states() {
            return Ok(());
        }
        let weight = leaf.weight();
        self.states.add(leaf.state()?, weight);
        Error::check_limit(self.states.len(), MOST_STATES, "final states")
    }

    /// Adds what another search has found.
    pub fn absorb(&mut self, other: Self) {
        self.flags.extend(other.flags);
        self.flags.sort();
        self.flags.dedup();
        self.states.absorb(other.states);
    }

    /// Adds the states of the executions that others have stood for.
    pub fn spread(&mut self, symmetry: &Symmetry) -> Result<(), Error> {
        self.states = symmetry.spread(std::mem::take(&mut self.states))?;
        Ok(())
    }
}

/// Fills a tally from one search.
struct Collector {
    collecting: Collecting,
    tally: Tally,
}

impl Visitor for Collector {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        let collecting = self.collecting.on(leaf.skeleton());
        // The search cannot apply the filter to an execution that may yet be finished.
        if self.collecting == Collecting::Flags && leaf.is_filtered_out() {
            return Ok(());
        }
        self.tally.add(collecting, leaf)?;
        match collecting {
            Collecting::EveryState => Ok(()),
            Collecting::OneState => Err(Halt::Satisfied),
            _ if self.wants(leaf.skeleton(), leaf.plan(), leaf.flags()) => Ok(()),
            _ => Err(Halt::NextSkeleton),
        }
    }

    fn wants(&self, skeleton: &Skeleton, plan: &Plan, flags: &[usize]) -> bool {
        let collecting = self.collecting.on(skeleton);
        collecting.wants_states() || !self.tally.has_all_flags(collecting, plan, flags)
    }

    fn knows(&self, state: &[Word], plan: &Plan, flags: &[usize]) -> bool {
        let tally = &self.tally;
        tally.states.has(state) && tally.has_all_flags(self.collecting, plan, flags)
    }

    fn is_done(&self, plan: &Plan, flags: &[usize]) -> bool {
        !self.collecting.wants_states() && self.tally.has_all_flags(self.collecting, plan, flags)
    }
}

/// The searches for one answer.
struct Count<'s, 'a> {
    space: &'s mut Space<'a>,
    all: Tally,
    /// Whether the time has run out.
    is_partial: bool,
}

impl Count<'_, '_> {
    /// Runs a search, and adds what it finds.
    fn gather(&mut self, query: Query, collecting: Collecting) -> Result<(), Error> {
        if self.is_partial {
            return Ok(());
        }
        // Each part starts with the flags that are known, so that it does not look for them again.
        let start = || Collector {
            collecting,
            tally: Tally {
                states: Counts::default(),
                flags: self.all.flags.clone(),
            },
        };
        let searched = self.space.search(query, start);
        self.is_partial = self.space.study.is_partial(searched.flow)?;
        let mut found = Tally::default();
        for collector in searched.visitors {
            found.absorb(collector.tally);
        }
        if collecting == Collecting::EveryState
            && let Some(symmetry) = &searched.symmetry
        {
            found.spread(symmetry)?;
        }
        self.all.absorb(found);
        Ok(())
    }

    fn gather_flags(&mut self, selection: Selection) -> Result<(), Error> {
        let query = Query::new(selection, SearchGoal::default(), Use::Features);
        self.gather(query, Collecting::Flags)
    }

    /// Adds one state that satisfies the test's proposition and one that does not, where they
    /// exist.
    fn gather_verdict(&mut self) -> Result<(), Error> {
        let study = self.space.study;
        let holds = &study.program.condition;
        let fails = holds.clone().negated();
        for outcome in [holds, &fails] {
            // The values of a test with few paths are soon tried, so only others are analysed.
            if !self.space.is_small() && is_beyond_values(study, outcome) {
                continue;
            }
            let goal = SearchGoal {
                outcome: Some(outcome),
                ..SearchGoal::default()
            };
            let query = Query::new(Selection::Answer, goal, Use::Features);
            self.gather(query, Collecting::OneState)?;
        }
        if study.simulator.has_flags {
            self.gather_flags(Selection::Answer)?;
        }
        Ok(())
    }

    fn gather_answer(&mut self, mode: Mode) -> Result<(), Error> {
        let purpose = match mode {
            Mode::Executions => Use::Counts,
            Mode::States => Use::Features,
            Mode::Verdict => return self.gather_verdict(),
        };
        let goal = SearchGoal {
            skips_known: mode == Mode::States,
            ..SearchGoal::default()
        };
        let query = Query::new(Selection::Answer, goal, purpose);
        self.gather(query, Collecting::EveryState)
    }
}

/// Whether an outcome needs some place to end with a value that nothing can put there.
fn is_beyond_values(study: &Study, outcome: &Prop<Compare>) -> bool {
    let mut decide_atom = |atom: &Compare| {
        let Compare::Is(index, wanted) = *atom else {
            return None;
        };
        let slot = &study.program.slots[index];
        let possible = study.values().at_end(slot.storage).words()?;
        let is_possible = possible.iter().any(|&word| slot.view(word) == wanted);
        (!is_possible).then_some(false)
    };
    outcome.decide(&mut decide_atom) == Some(false)
}

/// Searches a test for as much of the answer as its options ask for.
pub(crate) fn tally(study: &Study) -> Result<Outcome, Error> {
    let mode = study.options.mode;
    let has_flags = study.simulator.has_flags;
    let interests = Interests {
        hangs: study.options.finds_hangs,
        races: has_flags,
        counts: mode == Mode::Executions,
        faults: false,
    };
    let Followed {
        mut space,
        findings,
    } = follow(study, interests)?;
    let cut = findings.doubt();
    let mut count = Count {
        space: &mut space,
        all: findings.tally,
        is_partial: findings.is_partial,
    };
    if !findings.has_counted {
        count.gather_answer(mode)?;
    }
    // The failed rounds of a wait loop add no state, but they may raise a flag.
    if has_flags && count.space.has_rounds_outside_answer() {
        count.gather_flags(count.space.outside_answer())?;
    }

    let program = study.program;
    Ok(Outcome {
        states: allowed_states(count.all.states, mode)?,
        flags: count.all.flags,
        cut: cut.map(|cut| cut.in_text(program)),
        hangs: in_text(program, &findings.hangs),
        is_partial: count.is_partial,
        stray_store: findings.stray_store.map(|store| store.in_text(program)),
    })
}

fn allowed_states(counts: Counts, mode: Mode) -> Result<Vec<AllowedState>, Error> {
    let mut states = Vec::with_capacity(counts.len());
    let mut total: u64 = 0;
    for (words, count) in counts.into_sorted() {
        // The other modes skip executions, so their counts would mean nothing.
        let count = if mode == Mode::Executions { count } else { 1 };
        total = total.saturating_add(count);
        states.push(AllowedState { words, count });
    }
    if total == u64::MAX {
        return Err(Error::TooManyToCount);
    }
    Ok(states)
}
