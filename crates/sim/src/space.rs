//! The skeletons of a test: every way of taking one path through each thread.

use crate::budget::StepBudget;
use crate::loops::{Bound, Doubtful, Sensitivity, Standing};
use crate::memory::Memory;
use crate::paths::{End, Path, Paths, explore};
use crate::search::{Halt, Job, Leaf, Pace, SearchFlow, SearchGoal, Share, Visitor};
use crate::skeleton::Skeleton;
use crate::{Error, Options, Simulator};
use litmuskit_arch::Program;
use litmuskit_arch::ir::Word;
use litmuskit_format::{Span, ThreadId};
use smallvec::SmallVec;

/// How many steps a search takes on one thread before it starts again on several.
const PATIENCE: u64 = 200_000;
const STACK_BYTES: usize = 8 << 20;

/// A place past which a thread was not followed in every way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodePoint {
    /// The thread.
    pub thread: ThreadId,
    /// The jump that closes its loop, or its conditional store.
    pub span: Span,
}

pub(crate) struct Space<'a> {
    pub simulator: &'a Simulator,
    pub program: &'a Program,
    options: &'a Options,
    budget: StepBudget,
    pub bound: Bound,
    paths: Paths,
    memory: Memory,
    /// A loop that has not been followed far enough.
    pub cut: Option<CodePoint>,
}

/// One path of one thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PathId {
    pub thread: ThreadId,
    index: usize,
}

/// Which skeletons a search takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    /// Those of the answer: every thread finishes, on a path that is in the answer.
    Answer,
    /// Those where every thread finishes, some with a round on trial, and none with a spare one.
    OnTrial,
    /// Those where every thread finishes, but some on a path that is not in the answer.
    Redundant,
    /// Those where some thread stops in a loop, or at a lock.
    Unfinished,
    /// Those where one thread takes this path, and no other has a spare round.
    Through(PathId),
    /// Those where some thread is cut, and none has a spare round.
    Cut,
    /// The same, where each cut thread has its future writes, and there are some.
    WithFutures,
}

impl Selection {
    /// Whether a skeleton of the selection can have this path.
    fn takes(self, id: PathId, path: &Path) -> bool {
        let is_finished = matches!(path.end, End::Finished);
        match self {
            Self::Through(own) if own.thread == id.thread && own != id => false,
            Self::WithFutures => {
                path.standing != Standing::Spare && !matches!(path.end, End::Cut(_))
            }
            _ if path.is_only_with_futures() => false,
            Self::Answer => is_finished && path.standing == Standing::InAnswer,
            Self::OnTrial => is_finished && path.standing != Standing::Spare,
            Self::Redundant => is_finished,
            Self::Unfinished => !matches!(path.end, End::Wild { .. }),
            Self::Through(_) | Self::Cut => path.standing != Standing::Spare,
        }
    }

    /// Whether it has the skeleton of these paths, each of which it takes.
    fn has(self, paths: &[&Path], doubtful: Doubtful) -> bool {
        let on_trial = || {
            paths
                .iter()
                .filter(|path| path.standing == Standing::OnTrial)
                .count()
        };
        let fits_trial = || doubtful != Doubtful::OneOnTrial || on_trial() <= 1;
        match self {
            Self::Answer => true,
            Self::OnTrial => on_trial() > 0 && fits_trial(),
            Self::Redundant => paths.iter().any(|path| path.standing != Standing::InAnswer),
            Self::Unfinished => paths.iter().any(|path| !matches!(path.end, End::Finished)),
            Self::Through(_) => fits_trial(),
            Self::Cut => paths.iter().any(|path| matches!(path.end, End::Cut(_))) && fits_trial(),
            Self::WithFutures => paths.iter().any(|path| path.has_future()) && fits_trial(),
        }
    }
}

/// Turns the end of a search into its error, if it had one.
pub(crate) fn check_for_error(flow: SearchFlow) -> Result<(), Error> {
    if let Err(Halt::Failed(error)) = flow {
        Err(*error)
    } else {
        Ok(())
    }
}

impl<'a> Space<'a> {
    /// Runs the threads into their paths, within a bound. Whether that is enough is for
    /// [`crate::loops`] to say.
    pub fn explore(
        simulator: &'a Simulator,
        program: &'a Program,
        options: &'a Options,
        budget: StepBudget,
        bound: Bound,
        sensitivity: &Sensitivity,
    ) -> Result<Self, Error> {
        let paths = explore(simulator, program, bound, sensitivity, &options.deadline)?;
        let memory = Memory::of(program, &paths);
        Ok(Self {
            simulator,
            program,
            options,
            budget,
            bound,
            paths,
            memory,
            cut: None,
        })
    }

    fn pace(&self) -> Pace {
        Pace::new(self.options.deadline.clone(), self.budget.clone())
    }

    /// Searches on this thread alone.
    pub fn search(
        &self,
        selection: Selection,
        goal: SearchGoal,
        visitor: &mut dyn Visitor,
    ) -> SearchFlow {
        self.search_within(u64::MAX, selection, goal, visitor)
    }

    /// The same, giving up after `patience` steps.
    pub fn search_within(
        &self,
        patience: u64,
        selection: Selection,
        goal: SearchGoal,
        visitor: &mut dyn Visitor,
    ) -> SearchFlow {
        self.search_at(
            &mut Pace {
                patience,
                ..self.pace()
            },
            selection,
            goal,
            visitor,
        )
    }

    /// Searches with a visitor from `start`; if that takes long, afresh on several threads, with a
    /// visitor each.
    pub fn search_widely<V: Visitor + Send>(
        &self,
        selection: Selection,
        goal: SearchGoal,
        start: impl Fn() -> V + Sync,
    ) -> Result<Vec<V>, Error> {
        // Threads repeat some of each other's steps, so the count would depend on their number.
        let parts = if self.budget.is_limited() {
            1
        } else {
            self.options.threads.max(1) as u64
        };
        let part = |share: Share, patience: u64| {
            let mut visitor = start();
            let flow = self.search_at(
                &mut Pace {
                    share,
                    patience,
                    ..self.pace()
                },
                selection,
                goal,
                &mut visitor,
            );
            (visitor, flow)
        };
        let patience = if parts > 1 { PATIENCE } else { u64::MAX };
        let results = match part(Share::WHOLE, patience) {
            (_, Err(Halt::Large)) if parts > 1 => std::thread::scope(|scope| {
                let spawn = |index| {
                    let share = Share { index, of: parts };
                    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
                    thread
                        .spawn_scoped(scope, move || part(share, u64::MAX))
                        .map_err(|_| share)
                };
                let join = |thread: Result<std::thread::ScopedJoinHandle<_>, Share>| match thread {
                    Ok(thread) => thread
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    Err(share) => part(share, u64::MAX),
                };
                Vec::from_iter((0..parts).map(spawn))
                    .into_iter()
                    .map(join)
                    .collect()
            }),
            whole => vec![whole],
        };
        results
            .into_iter()
            .map(|(visitor, flow)| check_for_error(flow).map(|()| visitor))
            .collect()
    }

    /// The paths of each thread that a selection takes.
    fn taken(&self, selection: Selection) -> Vec<SmallVec<[&Path; 2]>> {
        let mut taken = vec![SmallVec::new(); self.paths.threads.len()];
        for (id, path) in self
            .each_path()
            .filter(|&(id, path)| selection.takes(id, path))
        {
            taken[id.thread.index()].push(path);
        }
        taken
    }

    /// At least as many as the skeletons that a selection has.
    pub fn count_skeletons(&self, selection: Selection) -> u64 {
        combinations(&self.taken(selection))
    }

    fn search_at(
        &self,
        pace: &mut Pace,
        selection: Selection,
        goal: SearchGoal,
        visitor: &mut dyn Visitor,
    ) -> SearchFlow {
        let flow = self.search_skeletons(pace, selection, goal, visitor);
        if !matches!(flow, Err(Halt::Failed(_))) {
            pace.finish()?;
        }
        flow
    }

    fn search_skeletons(
        &self,
        pace: &mut Pace,
        selection: Selection,
        goal: SearchGoal,
        visitor: &mut dyn Visitor,
    ) -> SearchFlow {
        let options = self.taken(selection);
        let count = combinations(&options);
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
            if !selection.has(&chosen, self.bound.doubtful) || !pace.enter(number, count) {
                pace.tick()?;
                continue;
            }
            let skeleton = &Skeleton::new(self.program, &self.memory, &self.paths.terms, &chosen);
            Job {
                simulator: self.simulator,
                skeleton,
                goal,
                visitor: Some(&mut *visitor),
                pace: &mut *pace,
            }
            .run()?;
        }
        Ok(())
    }

    pub fn each_path(&self) -> impl Iterator<Item = (PathId, &Path)> {
        (0..)
            .map(ThreadId)
            .zip(&self.paths.threads)
            .flat_map(|(thread, paths)| {
                paths
                    .iter()
                    .enumerate()
                    .map(move |(index, path)| (PathId { thread, index }, path))
            })
    }

    pub fn has_wait_loops(&self) -> bool {
        self.paths.waits
    }

    /// Whether a thread can take a path. What the filter asks of the others may need it to go on,
    /// so that is left out.
    fn is_taken(&self, id: PathId) -> Result<bool, Error> {
        let goal = SearchGoal {
            ignores_filter: true,
            ..SearchGoal::default()
        };
        let flow = self.search(Selection::Through(id), goal, &mut |_: &mut dyn Leaf| {
            Err(Halt::Satisfied)
        });
        let is_taken = matches!(flow, Err(Halt::Satisfied));
        check_for_error(flow).map(|()| is_taken)
    }

    /// Gives an error if the model allows an access outside every location.
    pub fn refuse_wild_accesses(&self) -> Result<(), Error> {
        for (id, path) in self.each_path() {
            let End::Wild {
                span,
                address,
                bytes,
            } = path.end
            else {
                continue;
            };
            let mut report = |leaf: &mut dyn Leaf| {
                let address = leaf.value(address)?;
                let misaligned = self.is_misaligned(address, bytes);
                let address = self.program.value(address).to_string();
                Err(Error::WildPointer {
                    thread: id.thread,
                    span,
                    address,
                    misaligned,
                }
                .into())
            };
            check_for_error(self.search(
                Selection::Through(id),
                SearchGoal::default(),
                &mut report,
            ))?;
        }
        Ok(())
    }

    /// Whether an address is inside a location, but is no multiple of `bytes`.
    fn is_misaligned(&self, address: Word, bytes: u32) -> bool {
        let Word::Address(loc, offset) = address else {
            return false;
        };
        let size = i64::from(self.program.locations[loc.index()].size());
        (0..size).contains(&offset) && offset % i64::from(bytes) != 0
    }

    /// A conditional store that an allowed execution makes to other bytes than it has reserved.
    pub fn stray_store(&self) -> Result<Option<CodePoint>, Error> {
        for (id, path) in self.each_path() {
            if let Some(span) = path.stray_store
                && self.is_taken(id)?
            {
                return Ok(Some(CodePoint {
                    thread: id.thread,
                    span,
                }));
            }
        }
        Ok(None)
    }

    /// For a test with no execution: the wait loops that some thread reaches, and gets no further
    /// than.
    pub fn stuck(&self) -> Result<Vec<CodePoint>, Error> {
        if !self.paths.waits {
            return Ok(Vec::new());
        }
        let mut furthest: Vec<Option<(usize, Option<Span>)>> =
            vec![None; self.program.threads.len()];
        for (id, path) in self
            .each_path()
            .filter(|(_, path)| path.standing == Standing::InAnswer)
        {
            let progress = match path.end {
                End::Waiting(span) => (path.actions.len(), Some(span)),
                End::Blocked => (path.actions.len(), None),
                _ => (usize::MAX, None),
            };
            if furthest[id.thread.index()] < Some(progress) && self.is_taken(id)? {
                furthest[id.thread.index()] = Some(progress);
            }
        }
        Ok((0..)
            .zip(furthest)
            .filter_map(|(thread, end)| {
                Some(CodePoint {
                    thread: ThreadId(thread),
                    span: end?.1?,
                })
            })
            .collect())
    }
}

fn combinations(options: &[SmallVec<[&Path; 2]>]) -> u64 {
    options
        .iter()
        .map(|paths| paths.len() as u64)
        .fold(1, u64::saturating_mul)
}
