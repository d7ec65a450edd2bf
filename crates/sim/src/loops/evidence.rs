//! Asks the model whether one more doubtful round adds anything.
//!
//! An execution's *outline* is what is left of it without its idle rounds: the other events, the
//! write that each of them reads, and the final state. A read of a round's write counts as a read
//! of the write that the round took the value from. If each allowed execution with a round on trial
//! has the outline of one in the answer, then it stays allowed without that round, with the same
//! state. Any execution at all that needs the round is evidence against, whether or not its state
//! is new.

use super::{Doubtful, IdleRound, Standing};
use crate::ids::{CellId, by_thread};
use crate::memory::observed_elements;
use crate::paths::{Action, End, Extent, Path};
use crate::search::{Halt, Leaf, SearchFlow, SearchGoal, Visitor};
use crate::skeleton::{EventOrigin, Skeleton};
use crate::space::{CodePoint, Selection, Space};
use crate::{Error, EventId};
use litmuskit_arch::ir::Word;
use litmuskit_format::ThreadId;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;

/// How many outlines are kept.
const MOST_OUTLINES: usize = 4_000_000;
/// How many skeletons with several rounds on trial are searched.
const MOST_SKELETONS: u64 = 100_000;

/// That a loop's doubtful rounds have not been followed far enough.
pub(super) struct Doubt {
    /// The loop.
    pub place: CodePoint,
    /// How far to follow them next.
    pub wanted: Doubtful,
}

/// Nothing, if the doubtful rounds that a space leaves out add no state.
///
/// A round weakens a chain of order if it frees a register, has a special fence, or makes a write
/// that its own thread reads. Such rounds may matter only together, as when each breaks one of two
/// chains, so they are tried together. Any other leaves each chain as it was, and it is enough that
/// the model lets one go at a time.
pub(super) fn doubt(space: &Space) -> Result<Option<Doubt>, Error> {
    let doubtful = space.bound.doubtful;
    if !space.has_wait_loops() || doubtful == Doubtful::Unrolled {
        return Ok(None);
    }
    let are_tried_together = matches!(doubtful, Doubtful::Admitted(_));
    if !are_tried_together && let Some(waiting) = waiting_paths(space).find(Waiting::weakens_order)
    {
        return Ok(Some(waiting.doubt(Doubtful::Admitted(0))));
    }
    if doubtful == Doubtful::Dropped {
        let visible = visible_round(space);
        return Ok(visible.map(|waiting| waiting.doubt(Doubtful::OneOnTrial)));
    }
    try_rounds(space)
}

/// A path that ends at an idle round.
struct Waiting<'a> {
    thread: ThreadId,
    path: &'a Path,
    round: &'a IdleRound,
}

impl Waiting<'_> {
    /// Whether its round weakens a chain of order in a way that shows without a search.
    fn weakens_order(&self) -> bool {
        self.round.frees || self.round.has_special_fence
    }

    /// The doubt that its loop needs to be followed as `wanted` says.
    fn doubt(&self, wanted: Doubtful) -> Doubt {
        let place = CodePoint {
            thread: self.thread,
            span: self.round.span,
        };
        Doubt { place, wanted }
    }
}

/// The paths that count and end at an idle round. These have each round that can be the first one
/// left out of its thread. If those can go, so can the rest, in turn.
fn waiting_paths<'a>(space: &'a Space) -> impl Iterator<Item = Waiting<'a>> {
    space.each_path().filter_map(|(id, path)| {
        let is_waiting = matches!(path.end, End::Waiting(_));
        if !is_waiting || path.standing != Standing::InAnswer {
            return None;
        }
        Some(Waiting {
            thread: id.thread,
            path,
            round: path.idle_rounds.last()?,
        })
    })
}

/// A round that the model may notice, or whose write something may read. If there is none, all idle
/// rounds can be taken out of an execution at once, and there is nothing to ask the model.
fn visible_round<'a>(space: &'a Space) -> Option<Waiting<'a>> {
    let readings = LazyCell::new(|| Readings::of(space));
    waiting_paths(space).find(|Waiting { path, round, .. }| {
        round.is_noticed || (round.writes && readings.may_take_from_round(path, round))
    })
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
        for extent in observed_elements(space.program) {
            readings.insert(Reading {
                extent,
                words: None,
            });
        }
        for (_, path) in space.each_path() {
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
fn try_rounds(space: &Space) -> Result<Option<Doubt>, Error> {
    let is_on_trial =
        |path: &Path| path.standing == Standing::OnTrial && matches!(path.end, End::Finished);
    if !space.each_path().any(|(_, path)| is_on_trial(path)) {
        return Ok(None);
    }
    let doubtful = space.bound.doubtful;
    let are_tried_together = doubtful != Doubtful::OneOnTrial;
    if are_tried_together && space.count_skeletons(Selection::OnTrial) > MOST_SKELETONS {
        return Err(Error::Limit {
            what: "ways to take doubtful rounds",
            limit: MOST_SKELETONS as usize,
        });
    }

    // The filter would only hide evidence.
    let goal = SearchGoal {
        ignores_filter: true,
        ..SearchGoal::default()
    };
    let mut in_answer = FxHashSet::default();
    for Outlines(part) in space.search_widely(Selection::Answer, goal, Outlines::default)? {
        in_answer.extend(part);
    }
    let start = || Trial {
        in_answer: &in_answer,
        doubtful,
        doubt: None,
    };
    let parts = space.search_widely(Selection::OnTrial, goal, start)?;
    Ok(parts.into_iter().find_map(|trial| trial.doubt))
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
        let is_idle = skeleton.idle_events();
        // Events inside instructions exist only where a dependency passes, which a round can
        // change. So they are left out too.
        let is_kept = |&id: &EventId| {
            let event = &skeleton.events[id];
            event.origin.is_some() && !is_idle[id] && !event.kind.is_internal()
        };
        let kept: Vec<EventId> = skeleton.event_ids().filter(is_kept).collect();
        let describe = |&id: &EventId| {
            let event = &skeleton.events[id];
            let EventOrigin { thread, action } = event.origin?;
            let write = original_source(leaf, &is_idle, id);
            let position = write.and_then(|write| kept.binary_search(&write).ok());
            Some(KeptEvent {
                thread,
                step: action.step as u32,
                cell: event.cell,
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
fn original_source(leaf: &dyn Leaf, is_idle: &[bool], read: EventId) -> Option<EventId> {
    let mut write = leaf.source(read)?;
    // A model with no coherence may let such writes read each other in a circle, so the chain is
    // followed no further than there are events.
    for _ in 0..is_idle.len() {
        if !is_idle[write] {
            return Some(write);
        }
        let its_read = leaf.skeleton().read_of(write)?;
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
    let is_idle = skeleton.idle_events();
    skeleton.event_ids().any(|read| {
        let Some(write) = leaf.source(read) else {
            return false;
        };
        !is_idle[read] && is_idle[write] && skeleton.thread(write) == skeleton.thread(read)
    })
}

/// The loop of the last idle round of the first path that is on trial.
fn loop_on_trial(skeleton: &Skeleton) -> Option<CodePoint> {
    let mut paths = by_thread(skeleton.paths);
    let (thread, path) = paths.find(|(_, path)| path.standing == Standing::OnTrial)?;
    let span = path.idle_rounds.last()?.span;
    Some(CodePoint { thread, span })
}
