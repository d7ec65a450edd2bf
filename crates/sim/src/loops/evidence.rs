//! Asks the model whether one more doubtful round adds anything.
//!
//! An execution's *outline* is what is left of it without its idle rounds: the other events, the
//! write that each of them reads, and the final state. A read of a round's write counts as a read
//! of the write that the round took the value from. If each allowed execution with a round on trial
//! has the outline of one in the answer, then it stays allowed without that round, with the same
//! state. Any execution at all that needs the round is evidence against, whether or not its state
//! is new.

use super::{Bound, Doubtful, IdleRound, RoundSeen, Standing};
use crate::graph::Skeleton;
use crate::ids::CellId;
use crate::memory::observed_elements;
use crate::model::may_allow_cycle;
use crate::place::ThreadStep;
use crate::relation::Row;
use crate::search::{Axioms, Halt, Leaf, SearchFlow, SearchGoal, Selection, Visitor};
use crate::space::{Query, Space, Use};
use crate::threads::{Action, End, Ending, Extent, Path};
use crate::{Error, EventId};
use litmuskit_arch::ir::Word;
use litmuskit_cat::Test;
use litmuskit_format::ThreadId;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// How many outlines are kept.
const MOST_OUTLINES: usize = 4_000_000;
/// How many steps a search with several rounds on trial may take.
const MOST_TRIAL_STEPS: u64 = 20_000_000;

/// That a loop's doubtful rounds have not been followed far enough.
pub(super) struct Doubt {
    /// The loop.
    pub place: ThreadStep,
    /// How far to follow them next.
    pub wanted: Doubtful,
}

/// Nothing, if the doubtful rounds that a space leaves out add no state. Unless its census is
/// complete, it must have been surveyed, so that its tree has seen each round that can be the first
/// one left out of a thread. If those can go, so can the rest, in turn.
///
/// A round weakens a chain of order if it frees a register, has a special fence, or makes a write
/// that its own thread reads. Such rounds may matter only together, as when each breaks one of two
/// chains, so they are tried together. Any other leaves each chain as it was, and it is enough that
/// the model lets one go at a time.
pub(super) fn doubt(space: &mut Space) -> Result<Option<Doubt>, Error> {
    let doubtful = space.tree.bound.doubtful;
    if space.tree.rounds.is_empty() || doubtful == Doubtful::Unrolled {
        return Ok(None);
    }
    let are_tried_together = matches!(doubtful, Doubtful::Admitted(_));
    let mut rounds = space.tree.rounds.iter();
    if !are_tried_together && let Some(round) = rounds.find(|round| round.weakens_order) {
        return Ok(Some(Doubt {
            place: round.place,
            wanted: Doubtful::Admitted(0),
        }));
    }
    if !doubtful.follows_none() {
        return try_rounds(space);
    }
    // If nothing can read a round's writes and the model never misses one, then all idle rounds can
    // be taken out of an execution at once.
    let mut place = if space.is_watching() {
        round_that_may_escape_watch(space)
    } else {
        round_that_may_be_read(space)
    };
    if place.is_none() {
        place = round_that_may_be_missed(space)?;
    }
    Ok(place.map(|place| Doubt {
        place,
        wanted: Doubtful::OneOnTrial,
    }))
}

/// The same space, or one that [watches](Doubtful::Watched) for rounds that write, if those could
/// otherwise not be dropped. A small one is soon put on trial.
pub(super) fn with_watch(mut space: Space) -> Result<Space, Error> {
    if space.tree.bound.doubtful != Doubtful::Dropped || space.is_small() {
        return Ok(space);
    }
    let watching = Bound {
        doubtful: Doubtful::Watched,
        ..space.tree.bound
    };
    if round_that_may_be_read(&space).is_some() {
        return Space::new(space.study, watching);
    }
    // Such a round may lie further on. No stretch so far has one, so they are all as they would be.
    if !space.census.is_complete {
        space.tree.bound = watching;
    }
    Ok(space)
}

/// A round that writes, if the survey may have missed it. A thread may come to a loop's bound thanks
/// to its own future, and the survey does not show what lies beyond.
fn round_that_may_escape_watch(space: &Space) -> Option<ThreadStep> {
    let writing = space.tree.rounds.iter().find(|round| round.writes)?;
    let may_be_cut =
        space.tree.has_reached_cut && may_allow_cycle(&space.study.simulator.whole, usize::MAX);
    may_be_cut.then_some(writing.place)
}

/// The paths that have been run to their ends.
fn endings<'a>(space: &'a Space) -> impl Iterator<Item = (ThreadId, &'a Ending)> {
    let stretches = space.tree.stretches();
    stretches.filter_map(|stretch| Some((stretch.thread, stretch.ending()?)))
}

/// A round whose write something outside idle rounds may read.
fn round_that_may_be_read(space: &Space) -> Option<ThreadStep> {
    let writing = space.tree.rounds.iter().find(|round| round.writes)?;
    if !space.census.is_complete {
        return Some(writing.place);
    }
    let readings = Readings::of(space);
    endings(space).find_map(|(thread, Ending { end, path })| {
        let is_first_left_out =
            matches!(end, End::Waiting(_)) && path.standing == Standing::InAnswer;
        let round = path.idle_rounds.last().filter(|_| is_first_left_out)?;
        let may_be_read = round.writes && readings.may_take_from_round(path, round);
        may_be_read.then(|| RoundSeen::of(thread, round).place)
    })
}

/// Notes whether it has been shown anything.
struct Sighting(bool);

impl Visitor for Sighting {
    fn visit(&mut self, _: &mut dyn Leaf) -> SearchFlow {
        self.0 = true;
        Err(Halt::Satisfied)
    }
}

/// A round without which the model may forbid an execution that it allows with it.
///
/// What is left of such an execution keeps every axiom but those that notice the rounds. So if no
/// candidate without rounds breaks only those, there is none.
fn round_that_may_be_missed(space: &mut Space) -> Result<Option<ThreadStep>, Error> {
    let Some(noticed) = space.possible_rounds().find(|round| round.noticed_by != 0) else {
        return Ok(None);
    };
    let place = noticed.place;
    let spared = space
        .possible_rounds()
        .fold(0, |all, round| all | round.noticed_by);
    let simulator = space.study.simulator;
    // The search takes the model's orders for granted, so none of them may be among those axioms.
    let is_plain = |index: usize| {
        let check = simulator.whole.checks.get(index);
        check.is_some_and(|check| check.test == Test::Empty && !check.negated)
    };
    let has_these_checks = Arc::ptr_eq(&space.study.foresight()?.plan, &simulator.whole);
    if !has_these_checks || !spared.members().all(is_plain) {
        return Ok(Some(place));
    }
    for index in spared.members() {
        let goal = SearchGoal {
            axioms: Axioms::Broken { index, spared },
            ..SearchGoal::default()
        };
        let query = Query::new(Selection::Answer, goal, Use::Counts);
        let sightings = space.search(query, || Sighting(false)).visitors()?;
        if sightings.iter().any(|sighting| sighting.0) {
            return Ok(Some(place));
        }
    }
    Ok(None)
}

/// A place that is read outside idle rounds, and the values that the reader can go on with.
#[derive(PartialEq, Eq, Hash)]
struct Reading<'a> {
    extent: Extent,
    /// None, if they may be any.
    words: Option<&'a [Word]>,
}

impl Reading<'_> {
    /// Whether it may take its value from a write to `extent` of one of these words, or of any.
    fn may_take(&self, extent: Extent, written: Option<&[Word]>) -> bool {
        // Values can be compared only if they are of the very same bytes.
        if self.extent == extent
            && let Some(taken) = self.words
            && let Some(written) = written
        {
            return taken.iter().any(|word| written.contains(word));
        }
        self.extent.overlaps(extent)
    }
}

/// Every reading of a test. The final state reads the places that it observes.
struct Readings<'a>(FxHashSet<Reading<'a>>);

impl<'a> Readings<'a> {
    fn of(space: &'a Space) -> Self {
        let mut readings = FxHashSet::default();
        for extent in observed_elements(space.study.program) {
            readings.insert(Reading {
                extent,
                words: None,
            });
        }
        for (_, Ending { path, .. }) in endings(space) {
            for (index, action) in path.actions.iter().enumerate() {
                if action.kind.reads()
                    && !path.is_idle(index)
                    && let Some(extent) = action.extent
                {
                    let words = path.loaded_by(action);
                    readings.insert(Reading { extent, words });
                }
            }
        }
        Self(readings)
    }

    /// Whether some reading may take its value from a write of an idle round of a path.
    fn may_take_from_round(&self, path: &Path, round: &IdleRound) -> bool {
        let actions = &path.actions[round.actions.clone()];
        actions
            .iter()
            .filter(|action| action.kind.writes())
            .any(|write| self.may_take_from_write(path, write))
    }

    fn may_take_from_write(&self, path: &Path, write: &Action) -> bool {
        let Some(extent) = write.extent else {
            return false;
        };
        // The round is idle, so the write stores what its own read has returned. An update is its
        // own read.
        let read = match write.pairing {
            Some(pairing) => &path.actions[pairing.read()],
            None => write,
        };
        let written = path.loaded_by(read);
        self.0
            .iter()
            .any(|reading| reading.may_take(extent, written))
    }
}

/// Searches the executions with a round on trial, for one that calls for more such rounds.
fn try_rounds(space: &mut Space) -> Result<Option<Doubt>, Error> {
    if !space.has_rounds_outside_answer() {
        return Ok(None);
    }
    // The filter would only hide evidence.
    let goal = SearchGoal {
        ignores_filter: true,
        ..SearchGoal::default()
    };
    let mut in_answer = FxHashSet::default();
    let query = Query::new(Selection::Answer, goal, Use::Each);
    for Outlines(part) in space.search(query, Outlines::default).visitors()? {
        in_answer.extend(part);
    }

    let doubtful = space.tree.bound.doubtful;
    let mut query = Query::new(Selection::OnTrial, goal, Use::Each);
    if doubtful != Doubtful::OneOnTrial {
        // Whether it is too long must not depend on the number of threads.
        query.purpose = Use::EachInOrder;
        query.patience = MOST_TRIAL_STEPS;
    }
    let start = || Trial {
        in_answer: &in_answer,
        doubtful,
        doubt: None,
    };
    let searched = space.search(query, start);
    if matches!(searched.flow, Err(Halt::Large)) {
        return Err(Error::Limit {
            what: "steps to try doubtful rounds",
            limit: MOST_TRIAL_STEPS as usize,
        });
    }
    let trials = searched.visitors()?;
    Ok(trials.into_iter().find_map(|trial| trial.doubt))
}

/// An event outside idle rounds. Its fields are narrow, since millions of these may be kept.
#[derive(PartialEq, Eq, Hash)]
struct KeptEvent {
    thread: ThreadId,
    step: u32,
    cell: Option<CellId>,
    /// The position, among such events, of the write that it reads. An initial write has none.
    source: Option<u16>,
}

/// What is left of an execution without its idle rounds.
#[derive(PartialEq, Eq, Hash)]
struct Outline {
    events: Box<[KeptEvent]>,
    /// None, if some value in it does not exist.
    state: Option<Box<[Word]>>,
}

impl Outline {
    fn of(leaf: &mut dyn Leaf) -> Self {
        let state = leaf.state().ok().map(Box::from);
        let skeleton = leaf.skeleton();
        // Events inside instructions exist only where a dependency passes, which a round can
        // change. So they are left out too.
        let is_kept = |&id: &EventId| {
            let event = &skeleton.events[id];
            event.origin.is_some() && !skeleton.is_idle(id) && !event.kind.is_internal()
        };
        let mut kept = skeleton.in_reading_order();
        kept.retain(is_kept);
        let describe = |&id: &EventId| {
            let write = original_source(leaf, id);
            let position = write.and_then(|write| kept.iter().position(|&own| own == write));
            Some(KeptEvent {
                thread: skeleton.thread(id)?,
                step: skeleton.action(id)?.step as u32,
                cell: skeleton.events[id].cell,
                source: position.map(|position| position as u16),
            })
        };
        Self {
            events: kept.iter().filter_map(describe).collect(),
            state,
        }
    }
}

/// The write that a read takes its value from, looking through the writes of idle rounds.
fn original_source(leaf: &dyn Leaf, read: EventId) -> Option<EventId> {
    let skeleton = leaf.skeleton();
    let mut write = leaf.source(read)?;
    // A model with no coherence may let such writes read each other in a circle, so the chain is
    // followed no further than there are events.
    for _ in skeleton.event_ids() {
        if !skeleton.is_idle(write) {
            return Some(write);
        }
        let its_read = skeleton.events[write].tied_to?;
        write = leaf.source(its_read)?;
    }
    None
}

/// Collects the outlines of the executions that count.
#[derive(Default)]
struct Outlines(FxHashSet<Outline>);

impl Visitor for Outlines {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        self.0.insert(Outline::of(leaf));
        Error::check_limit(self.0.len(), MOST_OUTLINES, "executions to compare")?;
        Ok(())
    }
}

/// Looks for an execution that shows a round on trial to matter.
struct Trial<'a> {
    /// The outlines of the executions that count.
    in_answer: &'a FxHashSet<Outline>,
    /// How far doubtful rounds are being followed.
    doubtful: Doubtful,
    /// What it has found.
    doubt: Option<Doubt>,
}

impl Visitor for Trial<'_> {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        let needs_round = !self.in_answer.contains(&Outline::of(leaf));
        let wanted = match self.doubtful {
            Doubtful::Admitted(rounds) if needs_round => {
                Doubtful::Admitted(rounds.saturating_add(1))
            }
            Doubtful::OneOnTrial if needs_round || reads_own_round(leaf) => Doubtful::Admitted(0),
            _ => return Ok(()),
        };
        self.doubt = loop_on_trial(leaf.skeleton()).map(|place| Doubt { place, wanted });
        Err(Halt::Satisfied)
    }
}

/// Whether a read outside idle rounds takes its value from an idle round of its own thread.
fn reads_own_round(leaf: &dyn Leaf) -> bool {
    let skeleton = leaf.skeleton();
    skeleton.event_ids().any(|read| {
        let Some(write) = leaf.source(read) else {
            return false;
        };
        let is_own = skeleton.thread(write) == skeleton.thread(read);
        is_own && !skeleton.is_idle(read) && skeleton.is_idle(write)
    })
}

/// The loop of the last idle round of the first path that is on trial.
fn loop_on_trial(skeleton: &Skeleton) -> Option<ThreadStep> {
    let mut endings = skeleton.endings();
    let (thread, ending) = endings.find(|(_, ending)| ending.path.standing == Standing::OnTrial)?;
    let step = ending.path.idle_rounds.last()?.jump;
    Some(ThreadStep { thread, step })
}
