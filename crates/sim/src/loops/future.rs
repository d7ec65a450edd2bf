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

use super::cycles::may_allow_cycle;
use super::once;
use crate::ids::by_thread;
use crate::paths::{
    Action, Dependencies, End, Extent, Future, Path, PathWalk, Paths, Term, Terms, reachable,
};
use crate::search::{Halt, Leaf, SearchGoal};
use crate::skeleton::Skeleton;
use crate::space::{CodePoint, Selection, Space, check_for_error};
use crate::{Error, EventKind};
use itertools::Itertools;
use litmuskit_arch::analysis::Values;
use litmuskit_arch::ir::{MarkKind, MemoryAccess, Op, Width, Word};
use litmuskit_arch::{Program, Thread};
use litmuskit_cat::Plan;
use litmuskit_format::{Span, ThreadId};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// How many sequences of events on locks may follow one cut.
const MOST_SEQUENCES: usize = 1000;

/// Where a cut thread would go on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Continuation {
    /// The jump that closes its loop.
    span: Span,
    /// The step that it would run next.
    step: usize,
    /// What all that follows depends on, however it goes on.
    control: Dependencies,
}

impl Continuation {
    pub fn of(walk: &PathWalk, span: Span) -> Self {
        let outside_every_scope = match walk.scopes.first() {
            Some(outermost) => outermost.outside,
            None => walk.control,
        };
        Self {
            span,
            step: walk.step,
            control: outside_every_scope,
        }
    }
}

/// A loop whose bound some allowed execution may pass.
pub(super) fn passed_bound(space: &Space) -> Result<Option<CodePoint>, Error> {
    let has_cuts = space.each_path().any(|(_, path)| cut_loop(path).is_some());
    if !has_cuts {
        return Ok(None);
    }
    if let Some(passed) = find_cut(space, Selection::Cut)? {
        return Ok(Some(passed));
    }
    let has_futures = space.each_path().any(|(_, path)| path.has_future());
    if !has_futures {
        return Ok(None);
    }
    find_cut(space, Selection::WithFutures)
}

/// A loop at which a thread is cut, in the first allowed execution of a selection.
fn find_cut(space: &Space, selection: Selection) -> Result<Option<CodePoint>, Error> {
    // What the filter asks may need a thread to go on, so it is left out.
    let goal = SearchGoal {
        ignores_filter: true,
        is_partial: true,
        ..SearchGoal::default()
    };
    let mut cut = None;
    let mut keep = |leaf: &mut dyn Leaf| {
        cut = first_cut(leaf.skeleton());
        Err(Halt::Satisfied)
    };
    let flow = space.search(selection, goal, &mut keep);
    check_for_error(flow)?;
    Ok(cut)
}

/// The loop of the first thread of a skeleton that is cut.
fn first_cut(skeleton: &Skeleton) -> Option<CodePoint> {
    by_thread(skeleton.paths).find_map(|(thread, path)| {
        let span = cut_loop(path)?;
        Some(CodePoint { thread, span })
    })
}

/// The jump that closes the loop at whose bound a path ends, if it does.
fn cut_loop(path: &Path) -> Option<Span> {
    match path.end {
        End::Cut(Continuation { span, .. }) | End::Continuing(span) => Some(span),
        _ => None,
    }
}

impl Paths {
    /// Gives each cut path its twins, if the future can matter under the model's `plan`.
    pub(crate) fn add_futures(
        &mut self,
        plan: &Plan,
        program: &Program,
        values: &Values,
    ) -> Result<(), Error> {
        let read_places = self.places(EventKind::reads);
        let locks = self.places(|kind| kind == EventKind::Mark);
        if !may_allow_cycle(plan, read_places.len() + locks.len()) {
            return Ok(());
        }
        for (thread, paths) in by_thread(&mut self.threads) {
            let mut forecast = Forecast {
                program,
                thread,
                code: &program.threads[thread.index()],
                values,
                read_places: &read_places,
                locks: &locks,
                terms: &mut self.terms,
            };
            let twins = forecast.twins(paths)?;
            paths.extend(twins);
        }
        Ok(())
    }

    /// The memory of the actions, on any path, whose kinds pass a test.
    fn places(&self, test: fn(EventKind) -> bool) -> BTreeSet<Extent> {
        self.actions()
            .filter(|action| test(action.kind))
            .filter_map(|action| action.extent)
            .collect()
    }
}

/// A cut path, with the actions of `ending` after its own.
fn twin(path: &Path, continuation: Continuation, ending: &[Action]) -> Path {
    let mut twin = Path {
        end: End::Continuing(continuation.span),
        ..path.clone()
    };
    let next_instance = path.actions.last().map_or(0, |action| action.instance + 1);
    for (instance, action) in (next_instance..).zip(ending) {
        twin.actions.push(Action {
            instance,
            control: continuation.control,
            ..action.clone()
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
        Op::Mark { kind, .. } => matches!(kind, MarkKind::Changes | MarkKind::Waits),
        _ => false,
    }
}

/// Works out what one thread may still do, from wherever it is cut.
struct Forecast<'a> {
    program: &'a Program,
    thread: ThreadId,
    code: &'a Thread,
    values: &'a Values,
    /// The places that some path of any thread reads.
    read_places: &'a BTreeSet<Extent>,
    /// The locks that some path of any thread uses.
    locks: &'a BTreeSet<Extent>,
    terms: &'a mut Terms,
}

impl Forecast<'_> {
    /// The twins of those of the thread's paths that are cut.
    fn twins(&mut self, paths: &[Path]) -> Result<Vec<Path>, Error> {
        // Many paths are cut at the same step.
        let mut endings_by_step = BTreeMap::new();
        let mut twins = Vec::new();
        for path in paths {
            let End::Cut(continuation) = path.end else {
                continue;
            };
            let endings = match endings_by_step.entry(continuation.step) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(vacant) => vacant.insert(self.endings(continuation.step)?),
            };
            for ending in endings {
                twins.push(twin(path, continuation, ending));
            }
        }
        Ok(twins)
    }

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
