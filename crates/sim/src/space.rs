//! The skeletons of a test: every way of taking one path through each thread.

use crate::memory::Memory;
use crate::paths::{Bound, End, Path, Paths, explore};
use crate::search::{Flow, Goal, Halt, Job, Leaf, Pace, Share, Visitor};
use crate::skeleton::Skeleton;
use crate::{Error, Options, Simulator};
use litmuskit_arch::Program;
use litmuskit_arch::ir::Word;
use litmuskit_format::{Span, ThreadId};
use std::time::Instant;

/// How many steps a search takes on one thread before it starts again on several.
const PATIENCE: u64 = 200_000;
const STACK_BYTES: usize = 8 << 20;

/// A place where a thread stops short of its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stop {
    /// The thread.
    pub thread: ThreadId,
    /// The jump that closes its loop.
    pub span: Span,
}

pub(crate) struct Space<'a> {
    simulator: &'a Simulator,
    pub program: &'a Program,
    options: &'a Options,
    paths: Paths,
    memory: Memory,
    deadline: Option<Instant>,
    /// A loop whose bound some allowed execution reaches.
    pub cut: Option<Stop>,
}

/// Which skeletons a search takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    /// Those that count: every thread finishes, with no idle round.
    Counted,
    /// Those where every thread finishes, and some has an idle round.
    Redundant,
    /// Those where some thread stops in a loop, or at a lock.
    Unfinished,
    /// Those where this thread takes this path, and no other has an idle round.
    Through(usize, usize),
}

/// Turns the end of a search into its error, if it had one.
pub(crate) fn outcome(flow: Flow) -> Result<(), Error> {
    if let Err(Halt::Failed(error)) = flow { Err(*error) } else { Ok(()) }
}

impl<'a> Space<'a> {
    pub fn new(simulator: &'a Simulator, program: &'a Program, options: &'a Options) -> Result<Self, Error> {
        simulator.admit(program)?;
        let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let (failed_rounds, in_detail) = (simulator.has_flags, simulator.looks_inside);
        let mut bound = Bound { unroll: 0, whole_rounds: options.unroll.saturating_add(1), failed_rounds, in_detail };
        // Each further round multiplies the paths, so the bound is raised only while it is reached.
        loop {
            let paths = explore(program, bound)?;
            let mut space =
                Self { simulator, program, options, memory: Memory::of(program, &paths), paths, deadline, cut: None };
            space.cut = space.survey()?;
            if space.cut.is_none() || bound.unroll == options.unroll {
                return Ok(space);
            }
            bound.unroll = bound.unroll.saturating_add(1 + bound.unroll / 4).min(options.unroll);
        }
    }

    /// Searches on this thread alone.
    pub fn search(&self, selection: Selection, goal: Goal, visitor: &mut dyn Visitor) -> Flow {
        self.search_within(u64::MAX, selection, goal, visitor)
    }

    /// The same, giving up after `patience` steps.
    pub fn search_within(&self, patience: u64, selection: Selection, goal: Goal, visitor: &mut dyn Visitor) -> Flow {
        self.search_at(&mut Pace { patience, ..Pace::new(self.deadline) }, selection, goal, visitor)
    }

    /// Searches with a visitor from `start`; if that takes long, afresh on several threads, with a visitor each.
    pub fn search_widely<V: Visitor + Send>(
        &self,
        selection: Selection,
        goal: Goal,
        start: impl Fn() -> V + Sync,
    ) -> Result<Vec<V>, Error> {
        let parts = self.options.threads.max(1) as u64;
        let part = |share: Share, patience: u64| {
            let mut visitor = start();
            let flow = self.search_at(
                &mut Pace { share, patience, ..Pace::new(self.deadline) },
                selection,
                goal,
                &mut visitor,
            );
            (visitor, flow)
        };
        let results = match part(Share::WHOLE, if parts > 1 { PATIENCE } else { u64::MAX }) {
            (_, Err(Halt::Large)) => std::thread::scope(|scope| {
                let spawn = |index| {
                    let share = Share { index, of: parts };
                    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
                    thread.spawn_scoped(scope, move || part(share, u64::MAX)).map_err(|_| share)
                };
                let join = |thread: Result<std::thread::ScopedJoinHandle<_>, Share>| match thread {
                    Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    Err(share) => part(share, u64::MAX),
                };
                Vec::from_iter((0..parts).map(spawn)).into_iter().map(join).collect()
            }),
            whole => vec![whole],
        };
        results.into_iter().map(|(visitor, flow)| outcome(flow).map(|()| visitor)).collect()
    }

    fn search_at(&self, pace: &mut Pace, selection: Selection, goal: Goal, visitor: &mut dyn Visitor) -> Flow {
        let takes = |thread: usize, index: usize, path: &Path| match selection {
            Selection::Counted => matches!(path.end, End::Finished) && !path.is_redundant,
            Selection::Redundant => matches!(path.end, End::Finished),
            Selection::Unfinished => !matches!(path.end, End::Wild { .. }),
            Selection::Through(own, wanted) if own == thread => index == wanted,
            Selection::Through(..) => !path.is_redundant,
        };
        let options = Vec::from_iter(self.paths.threads.iter().enumerate().map(|(thread, paths)| {
            let taken = paths.iter().enumerate().filter(|&(index, path)| takes(thread, index, path));
            taken.map(|(_, path)| path).collect::<smallvec::SmallVec<[_; 2]>>()
        }));
        let count = options.iter().fold(1u64, |count, paths| count.saturating_mul(paths.len() as u64));
        let mut chosen = Vec::with_capacity(options.len());
        for number in 0..count {
            let mut rest = number;
            chosen.clear();
            chosen.extend(options.iter().map(|paths| {
                let digit = rest % paths.len() as u64;
                rest /= paths.len() as u64;
                paths[digit as usize]
            }));
            pace.route = (0, 1);
            let is_selected = match selection {
                Selection::Redundant => chosen.iter().any(|path| path.is_redundant),
                Selection::Unfinished => chosen.iter().any(|path| !matches!(path.end, End::Finished)),
                _ => true,
            };
            if !is_selected || !pace.enter(number, count) {
                continue;
            }
            let skeleton = &Skeleton::new(self.program, &self.memory, &self.paths.terms, &chosen);
            Job { simulator: self.simulator, skeleton, goal, visitor: Some(&mut *visitor), pace: &mut *pace }.run()?;
        }
        Ok(())
    }

    /// Every path, with its thread and its position there.
    fn each_path(&self) -> impl Iterator<Item = (usize, usize, &Path)> {
        let threads = self.paths.threads.iter().enumerate();
        threads.flat_map(|(thread, paths)| paths.iter().enumerate().map(move |(index, path)| (thread, index, path)))
    }

    pub fn has_wait_loops(&self) -> bool {
        self.paths.waits
    }

    /// Whether a thread can take a path. What the filter asks of the others may need it to go on, so that is left out.
    fn is_taken(&self, thread: usize, index: usize) -> Result<bool, Error> {
        let goal = Goal { ignores_filter: true, ..Goal::default() };
        let flow = self.search(Selection::Through(thread, index), goal, &mut |_: &mut dyn Leaf| Err(Halt::Satisfied));
        let is_taken = matches!(flow, Err(Halt::Satisfied));
        outcome(flow).map(|()| is_taken)
    }

    /// Looks at the paths that stop early. If the model allows a wild access, that is an error. Gives a loop
    /// whose bound is reached, if there is one.
    fn survey(&self) -> Result<Option<Stop>, Error> {
        let mut cut = None;
        for (thread, index, path) in self.each_path().filter(|(.., path)| !path.is_redundant) {
            let id = ThreadId(thread as u16);
            match path.end {
                End::Wild { span, address, bytes } => {
                    let mut report = |leaf: &mut dyn Leaf| {
                        let address = leaf.value(address)?;
                        let misaligned = matches!(address, Word::Address(loc, offset)
                            if offset % i64::from(bytes) != 0 && (0..self.program.locations[loc.index()].size().into()).contains(&offset));
                        Err(Error::WildPointer {
                            thread: id,
                            span,
                            address: self.program.value(address).to_string(),
                            misaligned,
                        }
                        .into())
                    };
                    outcome(self.search(Selection::Through(thread, index), Goal::default(), &mut report))?;
                }
                End::Cut(span) if cut.is_none() && self.is_taken(thread, index)? => {
                    cut = Some(Stop { thread: id, span })
                }
                _ => {}
            }
        }
        Ok(cut)
    }

    /// For a test with no execution: the wait loops that some thread reaches, and gets no further than.
    pub fn stuck(&self) -> Result<Vec<Stop>, Error> {
        if !self.paths.waits {
            return Ok(Vec::new());
        }
        let mut furthest: Vec<Option<(usize, Option<Span>)>> = vec![None; self.program.threads.len()];
        for (thread, index, path) in self.each_path().filter(|(.., path)| !path.is_redundant) {
            let progress = match path.end {
                End::Waiting(span) => (path.actions.len(), Some(span)),
                End::Blocked => (path.actions.len(), None),
                _ => (usize::MAX, None),
            };
            if furthest[thread] < Some(progress) && self.is_taken(thread, index)? {
                furthest[thread] = Some(progress);
            }
        }
        Ok((0..)
            .zip(furthest)
            .filter_map(|(thread, end)| Some(Stop { thread: ThreadId(thread), span: end?.1? }))
            .collect())
    }
}
