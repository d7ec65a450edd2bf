//! Looks a little way ahead in each thread, to see which searches a test needs and how large.
//!
//! Most threads have few stretches, and then the answers are exact. For the others they come from
//! the code, and err on the side of "may".

use super::locks::is_free_of_deadlock;
use super::{End, Next, StretchId, Tree};
use crate::Error;
use crate::loops::Standing;
use crate::study::Study;
use litmuskit_arch::ir::{MarkKind, Op};
use litmuskit_format::ThreadId;
use smallvec::{SmallVec, smallvec};

/// How many stretches of one thread are looked at.
const MOST_STRETCHES: usize = 600;
/// The same once another thread has had more, so that the census cannot be complete.
const MOST_AFTER_MISS: usize = 60;

/// What a thread, or any of several, may come to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fates {
    pub may_be_cut: bool,
    /// It may use a bad address, or come to a step that stops it.
    pub may_fault: bool,
    /// In a loop or at a lock.
    pub may_wait: bool,
    /// It may make a conditional store to other bytes than it has reserved.
    pub may_stray: bool,
    /// It may take a path that is not in the answer.
    pub may_leave_answer: bool,
}

impl Fates {
    /// Whether it may come to anything that the answer alone does not show.
    pub fn may_stop_short(self) -> bool {
        self.may_be_cut || self.may_fault || self.may_wait || self.may_stray
    }

    fn add(&mut self, other: Self) {
        self.may_be_cut |= other.may_be_cut;
        self.may_fault |= other.may_fault;
        self.may_wait |= other.may_wait;
        self.may_stray |= other.may_stray;
        self.may_leave_answer |= other.may_leave_answer;
    }

    /// What one step may lead to, as far as can be told without running the thread.
    pub fn of_step(study: &Study, thread: ThreadId, step: usize) -> Self {
        let op = &study.program.threads[thread.index()].steps[step].op;
        let closes_loop = op.target().is_some_and(|target| target <= step);
        let takes_lock = matches!(op, Op::Mark { kind, .. } if *kind == MarkKind::Waits);
        let destinations = study.destinations(thread, step);
        let may_be_wild = destinations.is_some_and(|places| places.may_be_wild);
        Self {
            may_be_cut: closes_loop,
            may_fault: may_be_wild || matches!(op, Op::Stop { .. }),
            may_wait: closes_loop || takes_lock,
            may_stray: matches!(op, Op::StoreConditional { .. }),
            may_leave_answer: closes_loop,
        }
    }
}

/// What is known of one thread.
#[derive(Clone, Copy, Default)]
struct ThreadCensus {
    fates: Fates,
    /// How many paths finish in the answer.
    answers: u64,
    /// How many paths there are.
    paths: u64,
    /// How many actions the longest has.
    most_actions: usize,
}

/// What is known of a test before any search.
pub(crate) struct Census {
    /// Whether every stretch has been run. If not, the numbers below mean nothing.
    pub is_complete: bool,
    pub fates: Fates,
    pub fates_by_thread: SmallVec<[Fates; 8]>,
    /// How many ways there are to take a path of the answer from each thread.
    pub answers: u64,
    /// How many there are to take any path from each.
    pub combinations: u64,
    /// How many actions the largest of those has.
    pub most_actions: usize,
}

impl Census {
    pub fn take(study: &Study, tree: &mut Tree) -> Result<Self, Error> {
        let mut census = Self {
            is_complete: true,
            fates: Fates::default(),
            fates_by_thread: SmallVec::new(),
            answers: 1,
            combinations: 1,
            most_actions: 0,
        };
        for thread in study.program.thread_ids() {
            let mut own = ThreadCensus::default();
            let allowance = if census.is_complete {
                MOST_STRETCHES
            } else {
                MOST_AFTER_MISS
            };
            if !own.count(study, tree, thread, allowance)? {
                census.is_complete = false;
                for step in 0..study.program.threads[thread.index()].steps.len() {
                    own.fates.add(Fates::of_step(study, thread, step));
                }
            }
            census.fates.add(own.fates);
            census.fates_by_thread.push(own.fates);
            census.answers = census.answers.saturating_mul(own.answers);
            census.combinations = census.combinations.saturating_mul(own.paths);
            census.most_actions += own.most_actions;
        }
        if census.is_complete && census.fates.may_wait {
            census.fates.may_wait = !is_free_of_deadlock(study.program, tree);
        }
        Ok(census)
    }
}

impl ThreadCensus {
    /// Runs a thread's stretches, nearest first, and says whether it came to the end of them within
    /// an allowance.
    fn count(
        &mut self,
        study: &Study,
        tree: &mut Tree,
        thread: ThreadId,
        allowance: usize,
    ) -> Result<bool, Error> {
        let mut queue: SmallVec<[StretchId; 8]> = smallvec![Tree::root(thread)];
        let mut position = 0;
        while let Some(&id) = queue.get(position) {
            position += 1;
            if queue.len() > allowance || tree.is_full() {
                return Ok(false);
            }
            tree.run(study, id)?;
            match &tree.get(id).next {
                Next::Fork(ways) => queue.extend(ways.iter()),
                Next::End(ending) => {
                    let is_in_answer = ending.path.standing == Standing::InAnswer;
                    self.paths += 1;
                    self.most_actions = self.most_actions.max(ending.path.actions.len());
                    self.fates.may_stray |= ending.path.stray_store.is_some();
                    self.fates.may_leave_answer |= !is_in_answer;
                    match ending.end {
                        End::Finished => self.answers += u64::from(is_in_answer),
                        End::Waiting(_) | End::Blocked { .. } => self.fates.may_wait = true,
                        End::Cut { .. } => self.fates.may_be_cut = true,
                        End::Wild { .. } | End::Stopped { .. } => self.fates.may_fault = true,
                    }
                }
                Next::Impossible => {}
                Next::Unrun(_) | Next::Refused(_) => return Ok(false),
            }
        }
        Ok(true)
    }
}
