//! Asks the model whether one more doubtful round adds anything.
//!
//! An execution's *outline* is what is left of it without its idle rounds: the other events, the
//! write that each of them reads, and the final state. A read of a round's write counts as a read
//! of the write that the round took the value from. If each allowed execution with a round on trial
//! has the outline of one that is counted, then it stays allowed without that round, with the same
//! state. Any execution at all that needs the round is evidence against, whether or not its state
//! is new.

use super::{Doubtful, IdleRound, Standing};
use crate::Error;
use crate::paths::{Action, End, Extent, Path};
use crate::search::{Flow, Goal, Halt, Leaf, Visitor};
use crate::skeleton::Skeleton;
use crate::space::{CodePoint, Selection, Space};
use litmuskit_arch::ir::Word;
use litmuskit_format::ThreadId;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;

/// How many outlines are kept, and how many skeletons with several rounds on trial are searched.
const MOST_OUTLINES: usize = 4_000_000;
const MOST_SKELETONS: u64 = 100_000;

/// A loop whose doubtful rounds have not been followed far enough.
pub(super) struct Doubt {
    pub stop: CodePoint,
    pub wanted: Doubtful,
}

/// Nothing, if the doubtful rounds that a space leaves out add no state.
///
/// A round weakens a chain of order if it frees a register, has a special fence, or makes a write
/// that its own thread reads. Such rounds may matter only together, as when each breaks one of two
/// chains, so they are tried together. Any other leaves each chain as it was, and it is enough that
/// the model lets one go at a time.
pub(super) fn doubt(space: &Space) -> Result<Option<Doubt>, Error> {
    if !space.has_wait_loops() || space.bound.doubtful == Doubtful::Unrolled {
        return Ok(None);
    }
    if !matches!(space.bound.doubtful, Doubtful::Counted(_))
        && let Some(waiting) = waiting_rounds(space)
            .find(|Waiting { round, .. }| round.frees || round.has_special_fence)
    {
        return Ok(Some(Doubt {
            stop: waiting.stop(),
            wanted: Doubtful::Counted(0),
        }));
    }
    if space.bound.doubtful == Doubtful::Dropped {
        return Ok(visible_round(space).map(|stop| Doubt {
            stop,
            wanted: Doubtful::OneOnTrial,
        }));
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
    fn stop(&self) -> CodePoint {
        CodePoint {
            thread: self.thread,
            span: self.round.span,
        }
    }
}

/// Each round that can be the first idle one of its thread. If those can go, so can the rest, in
/// turn.
fn waiting_rounds<'a>(space: &'a Space) -> impl Iterator<Item = Waiting<'a>> {
    let waiting = space.each_path().filter(|(_, path)| {
        matches!(path.end, End::Waiting(_)) && path.standing == Standing::Counted
    });
    waiting.filter_map(|(id, path)| {
        Some(Waiting {
            thread: id.thread,
            path,
            round: path.idle_rounds.last()?,
        })
    })
}

/// A loop with a round that the model may notice, or whose write something may read. If there is
/// none, all idle rounds can be taken out of an execution at once, and there is nothing to ask the
/// model.
fn visible_round(space: &Space) -> Option<CodePoint> {
    let readings = LazyCell::new(|| Readings::of(space));
    let is_visible = |Waiting { path, round, .. }: &Waiting| {
        round.is_noticed || round.writes && readings.may_take(path, round)
    };
    waiting_rounds(space)
        .find(is_visible)
        .map(|waiting| waiting.stop())
}

/// A place that is read outside idle rounds, and the values that the reader can go on with.
#[derive(PartialEq, Eq, Hash)]
struct Reading<'a> {
    extent: Extent,
    /// None, if they may be any.
    words: Option<&'a [Word]>,
}

/// Every reading of a test. The final state reads the places that it observes.
struct Readings<'a>(FxHashSet<Reading<'a>>);

impl<'a> Readings<'a> {
    fn of(space: &'a Space) -> Self {
        let mut readings = FxHashSet::default();
        for extent in space
            .program
            .slots
            .iter()
            .filter_map(|slot| crate::memory::element(space.program, slot.storage))
        {
            readings.insert(Reading {
                extent,
                words: None,
            });
        }
        for (_, path) in space.each_path() {
            for (index, action) in path.actions.iter().enumerate() {
                if let Some(extent) = action
                    .extent
                    .filter(|_| action.kind.reads() && !path.is_idle(index))
                {
                    readings.insert(Reading {
                        extent,
                        words: path.loaded_by(action),
                    });
                }
            }
        }
        Self(readings)
    }

    /// Whether some reading may take its value from a write of the round. Each of those writes what
    /// a read of the round has returned, at the same place.
    fn may_take(&self, path: &Path, round: &IdleRound) -> bool {
        let may_take_from = |write: &Action| {
            let Some(extent) = write.extent else {
                return false;
            };
            let read = write
                .pairing
                .map_or(write, |pairing| &path.actions[pairing.read()]);
            let written = path.loaded_by(read);
            self.0
                .iter()
                .filter(|reading| reading.extent.overlaps(extent))
                .any(|reading| match (reading.words, written) {
                    (Some(taken), Some(written)) if reading.extent == extent => {
                        taken.iter().any(|word| written.contains(word))
                    }
                    _ => true,
                })
        };
        path.actions[round.actions.clone()]
            .iter()
            .filter(|action| action.kind.writes())
            .any(may_take_from)
    }
}

/// Searches the executions with a round on trial, for one that calls for more such rounds.
fn try_rounds(space: &Space) -> Result<Option<Doubt>, Error> {
    let is_on_trial =
        |path: &Path| path.standing == Standing::OnTrial && matches!(path.end, End::Finished);
    if !space.each_path().any(|(_, path)| is_on_trial(path)) {
        return Ok(None);
    }
    if space.bound.doubtful != Doubtful::OneOnTrial
        && space.count_skeletons(Selection::OnTrial) > MOST_SKELETONS
    {
        return Err(Error::Limit {
            what: "ways to take doubtful rounds",
            limit: MOST_SKELETONS as usize,
        });
    }
    // The filter would only hide evidence.
    let goal = Goal {
        ignores_filter: true,
        ..Goal::default()
    };
    let mut counted = FxHashSet::default();
    for part in space.search_widely(Selection::Counted, goal, Outlines::default)? {
        counted.extend(part.0);
    }
    let start = || Trial {
        counted: &counted,
        doubtful: space.bound.doubtful,
        doubt: None,
    };
    let parts = space.search_widely(Selection::OnTrial, goal, start)?;
    Ok(parts.into_iter().find_map(|trial| trial.doubt))
}

/// An event outside idle rounds.
#[derive(PartialEq, Eq, Hash)]
struct KeptEvent {
    thread: u16,
    step: u32,
    cell: Option<u16>,
    /// The position, among such events, of the write that it reads. An initial write has none.
    source: Option<u16>,
}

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
        // change.
        let is_kept = |&event: &usize| {
            skeleton.thread(event).is_some()
                && !is_idle[event]
                && !skeleton.events[event].kind.is_internal()
        };
        let kept = Vec::from_iter((0..skeleton.events.len()).filter(is_kept));
        let describe = |&event: &usize| {
            let (thread, action) = skeleton.events[event].origin?;
            let source = original_source(leaf, &is_idle, event)
                .and_then(|write| kept.binary_search(&write).ok());
            Some(KeptEvent {
                thread: thread as u16,
                step: action.step as u32,
                cell: skeleton.events[event].cell.map(|cell| cell as u16),
                source: source.map(|position| position as u16),
            })
        };
        Self {
            events: kept.iter().filter_map(describe).collect(),
            state,
        }
    }
}

/// The write that a read takes its value from, looking through the writes of idle rounds.
fn original_source(leaf: &dyn Leaf, is_idle: &[bool], read: usize) -> Option<usize> {
    let earlier = |&write: &usize| leaf.source(leaf.skeleton().read_of(write)?);
    // A model with no coherence may let such writes read each other in a circle.
    let mut chain = std::iter::successors(leaf.source(read), earlier).take(is_idle.len());
    chain.find(|&write| !is_idle[write])
}

/// Collects the outlines of the executions that count.
#[derive(Default)]
struct Outlines(FxHashSet<Outline>);

impl Visitor for Outlines {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> Flow {
        self.0.insert(Outline::of(leaf));
        if self.0.len() > MOST_OUTLINES {
            return Err(Error::Limit {
                what: "executions to compare",
                limit: MOST_OUTLINES,
            }
            .into());
        }
        Ok(())
    }
}

/// Looks for an execution whose outline is not among those.
struct Trial<'a> {
    counted: &'a FxHashSet<Outline>,
    doubtful: Doubtful,
    doubt: Option<Doubt>,
}

impl Visitor for Trial<'_> {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> Flow {
        let is_needed = !self.counted.contains(&Outline::of(leaf));
        let wanted = match self.doubtful {
            Doubtful::Counted(rounds) if is_needed => Doubtful::Counted(rounds.saturating_add(1)),
            Doubtful::OneOnTrial if is_needed || forwards(leaf) => Doubtful::Counted(0),
            _ => return Ok(()),
        };
        self.doubt = loop_on_trial(leaf.skeleton()).map(|stop| Doubt { stop, wanted });
        Err(Halt::Satisfied)
    }
}

/// Whether a read outside idle rounds takes its value from a round of its own thread.
fn forwards(leaf: &dyn Leaf) -> bool {
    let skeleton = leaf.skeleton();
    let is_idle = skeleton.idle_events();
    (0..is_idle.len())
        .filter(|&read| !is_idle[read])
        .any(|read| {
            leaf.source(read).is_some_and(|write| {
                is_idle[write] && skeleton.thread(write) == skeleton.thread(read)
            })
        })
}

fn loop_on_trial(skeleton: &Skeleton) -> Option<CodePoint> {
    let mut paths = (0..).map(ThreadId).zip(skeleton.paths);
    let (thread, path) = paths.find(|(_, path)| path.standing == Standing::OnTrial)?;
    Some(CodePoint {
        thread,
        span: path.idle_rounds.last()?.span,
    })
}
