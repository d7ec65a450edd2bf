//! Runs one stage of a search, on one thread or on several.

use super::Query;
use crate::memory::Memory;
use crate::search::{Claims, Halt, Job, Pace, SearchFlow, Strategy, Twins, Visitor};
use crate::study::Study;
use crate::symmetry::Symmetry;
use crate::threads::{CellSet, Census, Reach, Tree};
use std::sync::Arc;

const STACK_BYTES: usize = 8 << 20;

/// One attempt at a search.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub strategy: Strategy,
    pub patience: u64,
    pub threads: usize,
    /// Whether it leaves most executions out, and so can only find something.
    pub is_sample: bool,
}

/// What each thread of one stage is given.
pub(super) struct Worker<'a> {
    pub study: &'a Study<'a>,
    pub memory: &'a Memory,
    pub census: &'a Census,
    pub reach: Option<&'a Reach>,
    pub symmetry: Option<&'a Symmetry>,
    pub query: Query<'a>,
    pub stage: Stage,
    pub room: usize,
    pub claims: Option<Arc<Claims>>,
    pub distrusted: Option<CellSet>,
}

/// What one has done.
pub(super) struct Work {
    pub flow: SearchFlow,
    pub steps: u64,
    pub twins: Twins,
}

impl Worker<'_> {
    pub fn work(&self, tree: &mut Tree, visitor: &mut dyn Visitor) -> Work {
        let mut pace = Pace::new(self.study, self.stage.patience, self.claims.clone());
        let mut twins = Twins::default();
        let job = Job {
            study: self.study,
            memory: self.memory,
            census: self.census,
            reach: self.reach,
            symmetry: self.symmetry,
            selection: self.query.selection,
            goal: self.query.goal,
            strategy: self.stage.strategy,
            is_sample: self.stage.is_sample,
            visitor: Some(visitor),
            pace: &mut pace,
            distrusted: self.distrusted,
            twins: &mut twins,
        };
        let mut flow = job.run(tree, self.room);
        if !matches!(flow, Err(Halt::Failed(_)))
            && let Err(error) = pace.finish()
        {
            flow = Err(error.into());
        }
        if flow.is_err()
            && let Some(claims) = &self.claims
        {
            claims.call_off();
        }
        Work {
            flow,
            steps: pace.ticks,
            twins,
        }
    }

    /// Works on this thread and on one more for each of `others`, each with a copy of the tree.
    pub fn work_together<V: Visitor>(
        &self,
        tree: &mut Tree,
        own: &mut V,
        others: &mut [V],
    ) -> Work {
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for visitor in others {
                let mut copy = tree.clone();
                let work = move || (self.work(&mut copy, visitor), copy);
                let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
                // A thread that cannot be started claims nothing, so the others do its part.
                threads.extend(builder.spawn_scoped(scope, work));
            }
            let mut work = self.work(tree, own);
            for thread in threads {
                let joined = thread.join();
                let (other, copy) = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                tree.learn_from(&copy);
                work.twins = work.twins.union(other.twins);
                // A thread that was called off has only run out of patience.
                let is_news = match &work.flow {
                    Ok(()) => true,
                    Err(halt) => matches!(halt, Halt::Large) && other.flow.is_err(),
                };
                if is_news {
                    work.flow = other.flow;
                }
            }
            work
        })
    }
}
