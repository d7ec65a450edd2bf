//! Finds out whether any execution passes a loop's bound.
//!
//! Cut such an execution where each thread passes the bound. If what led some thread there holds no
//! later write of a cut thread, that is an execution by itself, and the plain search finds it.
//!
//! But a prefix of an allowed execution need not be allowed: a round may be taken only thanks to a
//! store that comes after the loop. That takes a cycle of program order and `rf`. Unless the model
//! rules those out, each cut path gets twins that end in *future writes*, one for each store that
//! the thread can still reach and each place that some thread reads. A future write has only what
//! every run of its store would have: it follows the path in program order, has the store's tags,
//! and depends on the branches that reach to the end of the thread. If the store runs only
//! [`once`], the write has one value and a place in coherence order. If not, it has neither. There
//! is a twin for each sequence in which the thread may go on to take and release locks.
//!
//! Each edge that the model sees is thus in the whole execution too. If the model forbids every
//! execution through the twins, it forbids every execution that passes the bound.

use super::{Bound, once};
use crate::model::may_allow_cycle;
use crate::place::ThreadStep;
use crate::search::{Halt, Leaf, SearchFlow, SearchGoal, Selection, Visitor};
use crate::space::{Query, Space, Use};
use crate::study::Study;
use crate::threads::{Action, End, Explorer, Extent, Future, PathWalk, Term, Terms, reachable};
use crate::{Error, EventKind};
use itertools::Itertools;
use litmuskit_arch::analysis::Values;
use litmuskit_arch::ir::{MemoryAccess, Op, Width, Word};
use litmuskit_arch::{Program, Thread};
use litmuskit_format::ThreadId;
use std::collections::BTreeSet;

/// How many sequences of events on locks may follow one cut.
const MOST_SEQUENCES: usize = 1000;

/// The places that some thread may read.
fn read_places(study: &Study) -> BTreeSet<Extent> {
    study.places(|op| matches!(op, Op::Load { .. }))
}

/// The locks that some thread may use.
fn locks(study: &Study) -> BTreeSet<Extent> {
    study.places(|op| matches!(op, Op::Mark { .. }))
}

/// Keeps the loop at which a thread is cut, in the first execution that it is shown.
struct FirstCut(Option<ThreadStep>);

impl Visitor for FirstCut {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        self.0 = leaf.skeleton().cut();
        Err(Halt::Satisfied)
    }
}

/// A loop whose bound some execution may pass thanks to future writes. The space must have been
/// surveyed, and no execution found to pass it without them.
pub(super) fn passed_bound(space: &Space) -> Result<Option<ThreadStep>, Error> {
    // Until some thread is cut, the survey allows for every write that is still to come. So it has
    // followed any such execution at least that far.
    if !space.tree.has_reached_cut {
        return Ok(None);
    }
    let study = space.study;
    let places = read_places(study).len() + locks(study).len();
    if !may_allow_cycle(&study.simulator.whole, places) {
        return Ok(None);
    }
    let bound = Bound {
        has_futures: true,
        ..space.tree.bound
    };
    let goal = SearchGoal {
        ignores_filter: true,
        seeks_cuts: true,
        ..SearchGoal::default()
    };
    let query = Query::new(Selection::Cut, goal, Use::Examples);
    let searched = Space::new(study, bound)?.search(query, || FirstCut(None));
    Ok(searched.visitors()?.into_iter().find_map(|first| first.0))
}

impl Explorer<'_> {
    /// Ends a path at the bound of the loop that the step `jump` closes, or if cut threads have
    /// futures, ends each of its twins.
    pub(crate) fn cut(&mut self, walk: &PathWalk, jump: usize) {
        if !self.bound.has_futures {
            self.end(walk.clone(), End::Cut { jump });
            return;
        }
        let mut forecast = Forecast {
            program: self.study.program,
            thread: self.thread,
            code: self.code,
            values: self.study.values(),
            read_places: &read_places(self.study),
            locks: &locks(self.study),
            terms: self.terms,
        };
        match forecast.endings(walk.step) {
            Ok(endings) => {
                for ending in endings {
                    self.end(twin(walk, ending), End::Cut { jump });
                }
            }
            Err(error) => self.error = Some(error),
        }
    }

    /// A walk that stops to wait, with the special fences that it would have to pass if it went on.
    ///
    /// A model sees no critical section whose end is missing, and so would allow more to a thread that
    /// waits inside one than to a thread that leaves it.
    pub(crate) fn with_sections_closed(&self, walk: &PathWalk) -> PathWalk {
        let mut closed = walk.clone();
        let end = self.code.steps.len();
        for (index, step) in self.code.steps.iter().enumerate().skip(walk.step) {
            let Op::Fence { tags } = step.op else {
                continue;
            };
            let is_other = |op: &Op| !std::ptr::eq(op, &step.op);
            let ends_thread = |other: usize| {
                other != index && self.code.steps[other].op.successors(other).contains(&end)
            };
            let is_avoidable = reachable(self.code, walk.step, is_other).any(ends_thread);
            let fence = Action {
                control: walk.lasting_control(),
                ..Action::new(EventKind::Fence, tags, index, closed.instance + 1)
            };
            let before = closed.path.actions_from(0);
            if !is_avoidable && self.study.sensitivity.notices(before, [&fence]) {
                closed.instance += 1;
                closed.path.push(fence);
            }
        }
        closed
    }
}

/// A cut walk, with the actions of `ending` after its own.
fn twin(walk: &PathWalk, ending: Vec<Action>) -> PathWalk {
    let mut twin = walk.clone();
    for (instance, action) in (walk.instance + 1..).zip(ending) {
        twin.path.push(Action {
            instance,
            control: walk.lasting_control(),
            ..action
        });
    }
    twin
}

/// An event that takes or releases a lock.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct LockChange {
    step: usize,
    lock: Extent,
}

/// A thread that has gone on from its cut, as far as locks are concerned.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct LockHistory {
    /// The step that it runs next.
    step: usize,
    changes: Vec<LockChange>,
}

fn changes_lock(op: &Op) -> bool {
    match op {
        Op::Mark { kind, .. } => !kind.only_looks(),
        _ => false,
    }
}

/// Works out what one thread may still do, from wherever it is cut.
struct Forecast<'a> {
    program: &'a Program,
    thread: ThreadId,
    code: &'a Thread,
    values: &'a Values,
    /// The places that some thread may read.
    read_places: &'a BTreeSet<Extent>,
    /// The locks that some thread may use.
    locks: &'a BTreeSet<Extent>,
    terms: &'a mut Terms,
}

impl Forecast<'_> {
    /// The actions that each twin of a path ends in, when it is cut at the step `start`.
    fn endings(&mut self, start: usize) -> Result<Vec<Vec<Action>>, Error> {
        let writes = self.future_writes(start);
        let mut endings = Vec::new();
        for sequence in self.lock_sequences(start)? {
            let mut ending = writes.clone();
            for LockChange { step, lock } in sequence {
                if let Op::Mark { tags, .. } = self.code.steps[step].op {
                    ending.push(Action {
                        extent: Some(lock),
                        future: Some(Future::Mark),
                        ..Action::new(EventKind::Mark, tags, step, 0)
                    });
                }
            }
            endings.push(ending);
        }
        Ok(endings)
    }

    /// A write for each store that can run from `start` on, and each place that it may touch and
    /// that some path reads.
    fn future_writes(&mut self, start: usize) -> Vec<Action> {
        let mut writes = Vec::new();
        for step in reachable(self.code, start, |_| true) {
            let (Op::Store { access, .. } | Op::StoreConditional { access, .. }) =
                self.code.steps[step].op
            else {
                continue;
            };
            for &place in self.read_places {
                if self.may_touch(step, access.width, place) {
                    writes.push(self.future_write(step, access, place));
                }
            }
        }
        writes
    }

    /// What stands for all that the store at a step may still write to a place.
    fn future_write(&mut self, step: usize, access: MemoryAccess, place: Extent) -> Action {
        let is_whole = self.is_whole(place, access.width);
        let future = if is_whole && !once::may_repeat(self.code, step) {
            Future::Write
        } else {
            Future::Writes
        };
        let value = match self.values.stored(self.thread, step).words() {
            Some(&[only]) if is_whole => Term::Const(only),
            _ if future == Future::Write => self.terms.symbol(place.bytes),
            _ => self.terms.unknown(),
        };
        Action {
            extent: Some(place),
            value,
            future: Some(future),
            ..Action::new(EventKind::Write, access.tags, step, 0)
        }
    }

    /// Whether a place is one element, which a store of `width` covers, and which is read in no
    /// other way.
    fn is_whole(&self, place: Extent, width: Option<Width>) -> bool {
        let element = self.program.locations[place.loc.index()].width;
        let is_one_element = place.bytes == element.bytes();
        let is_covered = width.is_none_or(|width| width == element);
        let is_read_otherwise = self
            .read_places
            .iter()
            .any(|&other| other != place && other.overlaps(place));
        is_one_element && is_covered && !is_read_otherwise
    }

    /// The sequences of changes to locks on the ways from `start` to the end of the thread. Those
    /// that repeat a change are left out, since they have the effect of shorter ones. A thread that
    /// cannot end gets the empty sequence.
    fn lock_sequences(&self, start: usize) -> Result<BTreeSet<Vec<LockChange>>, Error> {
        let mut sequences = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![LockHistory {
            step: start,
            changes: Vec::new(),
        }];
        while let Some(history) = pending.pop() {
            let end = self.code.steps.len();
            let mut can_end = history.step == end;
            for step in reachable(self.code, history.step, |op| !changes_lock(op)) {
                let op = &self.code.steps[step].op;
                if !changes_lock(op) {
                    can_end |= op.successors(step).contains(&end);
                    continue;
                }
                for next in self.after_change(&history, step) {
                    let is_new = seen.insert(next.clone());
                    if is_new {
                        pending.push(next);
                    }
                }
            }
            if can_end {
                sequences.insert(history.changes);
            }
            Error::check_limit(seen.len(), MOST_SEQUENCES, "ways to use locks after a loop")?;
        }
        if sequences.is_empty() {
            sequences.insert(Vec::new());
        }
        Ok(sequences)
    }

    /// The ways in which a history can go on through a step that changes a lock, without repeating
    /// a change.
    fn after_change(&self, history: &LockHistory, step: usize) -> Vec<LockHistory> {
        let unchanged = LockHistory {
            step: step + 1,
            changes: history.changes.clone(),
        };
        let may_change = |&lock: &Extent| self.may_touch(step, None, lock);
        let locks = self.locks.iter().copied().filter(may_change).collect_vec();
        // A lock that no path uses cannot matter.
        if locks.is_empty() {
            return vec![unchanged];
        }
        let mut histories = Vec::new();
        for lock in locks {
            let change = LockChange { step, lock };
            if !history.changes.contains(&change) {
                let mut longer = unchanged.clone();
                longer.changes.push(change);
                histories.push(longer);
            }
        }
        histories
    }

    /// Whether the access at a step may touch some byte of a place. Without a `width`, it is to one
    /// element.
    fn may_touch(&self, step: usize, width: Option<Width>, place: Extent) -> bool {
        let possible = self.values.address(self.thread, step);
        let Some(addresses) = possible.words() else {
            return possible.locations().any(|loc| loc == place.loc);
        };
        let element = self.program.locations[place.loc.index()].width;
        let bytes = width.unwrap_or(element).bytes();
        addresses.iter().any(|&address| {
            let Word::Address(loc, offset) = address else {
                return false;
            };
            let Ok(offset) = u32::try_from(offset) else {
                return false;
            };
            place.overlaps(Extent { loc, offset, bytes })
        })
    }
}
