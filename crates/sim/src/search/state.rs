//! Where a search stands, and how it gets back to where it stood.

use super::assurance::Experience;
use super::coherence::Enforced;
use super::constraints::{Constraint, Need};
use super::feedback::Feedback;
use super::grow::{Prospect, Stand};
use super::judge::Judge;
use super::order::PartialOrder;
use super::pace::Descent;
use super::sample::Sampler;
use super::{Halt, Job, SearchFlow, Strategy};
use crate::EventId;
use crate::graph::{Graph, NoRoom, Skeleton};
use crate::ids::CellId;
use crate::relation::{Matrix, Open, Row};
use crate::threads::{Joiner, StretchId, Tree};
use crate::valuation::Valuation;
use litmuskit_arch::Compare;
use litmuskit_arch::ir::{Tags, Word};
use litmuskit_cat::Answer;
use litmuskit_format::{Prop, ThreadId};

/// Some threads, a bit each.
pub(super) type Threads = u64;

/// Something that a search has changed, with what it needs to undo that.
pub(super) enum Change<R> {
    /// A read has got its write.
    Source(EventId),
    /// A cell has got its last write.
    Last(CellId),
    Excluded {
        read: EventId,
        writes: R,
    },
    Need {
        constraint: usize,
        need: Need,
    },
    Thread {
        thread: ThreadId,
        stretch: StretchId,
        stand: Stand,
    },
}

/// All that is needed to get back to some point of a search.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint<R> {
    changes: usize,
    events: usize,
    constraints: usize,
    co: usize,
    other_order: usize,
    loans: usize,
    live: Threads,
    promised: R,
    final_writes: R,
    open: Open,
    descent: Descent,
}

/// One thread's search, with rows of type `R`.
pub(super) struct Search<'a, R: Row> {
    pub job: Job<'a>,
    pub graph: Graph<'a, R>,
    pub valuation: Valuation,
    pub trail: Vec<Change<R>>,
    /// Only a sample has one.
    pub sampler: Option<Sampler>,

    /// The threads that have not ended.
    pub live: Threads,
    pub stands: Vec<Stand>,
    /// For each stretch, where it can lead, once that has been asked.
    pub prospects: Vec<Option<Prospect>>,
    pub feedback: Feedback,
    /// The threads that write after a join, if the executions that are sought keep to those.
    pub joiners: &'a [Joiner],
    /// The tags of the reads that may take only one of their [causes](Self::causes).
    pub caused_tags: Vec<Tags>,
    /// The conditions that threads have gone past without their being decided.
    pub constraints: Vec<Constraint>,
    /// What the final state must satisfy: all of these.
    pub props: Vec<&'a Prop<Compare>>,
    /// Whether they are demanded of what lies below.
    pub demands_props: bool,

    /// The reads that have their writes.
    pub assigned: R,
    /// Those whose writes may have changed since the judge was told.
    pub stale_reads: R,
    /// For each read, writes that it is known not to take.
    pub excluded: Vec<R>,
    /// The reads that hold nothing back, since they may take what their own threads lead to.
    pub promised: R,
    pub final_writes: R,
    /// The events of the rounds that must read the last writes.
    pub waiting: R,
    pub enforced: Enforced,
    /// What is known of coherence order, if the model has one that the search knows.
    pub co: PartialOrder<R>,
    /// The same for any other order, while it is being chosen.
    pub other_order: PartialOrder<R>,

    /// The answers to the model's questions so far.
    pub answers: Vec<Answer>,
    /// The results of the first choice points, where they were chosen to answer a question.
    pub chosen: Vec<Matrix<R>>,
    pub judge: Option<Box<Judge<R>>>,
    /// What is still to be chosen.
    pub open: Open,
    /// Whether the judge has been asked about the choices as they are.
    pub is_judged: bool,
    /// How much more looking ahead has saved than it has cost, in runs of the model.
    pub credit: i32,
    pub experience: Experience,
    /// Whether the model is known to allow all that lies below.
    pub is_assured: bool,
    /// Whether the skeleton in hand is a part of a longer execution.
    pub is_prefix: bool,
    /// How many executions each of its own stands for.
    pub weight: u64,
    pub state: Vec<Word>,
}

impl From<NoRoom> for Halt {
    fn from(_: NoRoom) -> Self {
        Self::NoRoom
    }
}

/// Adds the parts of a proposition that must all hold.
fn add_conjuncts<'a>(prop: &'a Prop<Compare>, conjuncts: &mut Vec<&'a Prop<Compare>>) {
    if let Prop::And(parts) = prop {
        for part in parts {
            add_conjuncts(part, conjuncts);
        }
    } else {
        conjuncts.push(prop);
    }
}

impl<'a, R: Row> Search<'a, R> {
    pub fn new(job: Job<'a>, tree: &'a mut Tree) -> Self {
        let program = job.study.program;
        let filter = program.filter.iter().filter(|_| !job.goal.ignores_filter);
        let mut props = Vec::new();
        for prop in filter.chain(job.goal.outcome) {
            add_conjuncts(prop, &mut props);
        }
        Self {
            graph: Graph::new(Skeleton::new(program, job.memory, tree, R::BITS)),
            valuation: Valuation::new(R::BITS, job.memory.cells.len()),
            trail: Vec::with_capacity(R::BITS),
            sampler: job.is_sample.then(Sampler::new),
            live: 0,
            stands: vec![Stand::NEW; program.threads.len()],
            prospects: Vec::new(),
            feedback: Feedback::default(),
            joiners: &[],
            caused_tags: Vec::new(),
            constraints: Vec::new(),
            props,
            demands_props: job.selection.is_finished(),
            assigned: R::NONE,
            stale_reads: R::NONE,
            excluded: vec![R::NONE; R::BITS],
            promised: R::NONE,
            final_writes: R::NONE,
            waiting: R::NONE,
            enforced: Enforced::default(),
            co: PartialOrder::new(),
            other_order: PartialOrder::new(),
            answers: Vec::new(),
            chosen: Vec::new(),
            judge: None,
            open: !0,
            is_judged: false,
            credit: super::consult::first_credit(job.strategy),
            experience: Experience::default(),
            is_assured: false,
            is_prefix: false,
            weight: 1,
            state: Vec::with_capacity(program.slots.len()),
            job,
        }
    }

    /// Goes through the whole search, and leaves the tree with nothing lent.
    pub fn run(mut self) -> SearchFlow {
        let flow = self.start();
        self.graph.skeleton.tree.take_back(0);
        flow
    }

    fn start(&mut self) -> SearchFlow {
        if self.job.strategy != Strategy::Guessing {
            self.foresee()?;
        }
        for cell in self.job.memory.observed() {
            self.graph.add_cell(cell)?;
        }
        if !self.start_threads()? {
            Ok(())
        } else if self.job.is_sample {
            self.sample()
        } else {
            self.grow()
        }
    }

    #[inline]
    pub fn checkpoint(&self) -> Checkpoint<R> {
        Checkpoint {
            changes: self.trail.len(),
            events: self.graph.len(),
            constraints: self.constraints.len(),
            co: self.co.changes(),
            other_order: self.other_order.changes(),
            loans: self.graph.skeleton.tree.loans(),
            live: self.live,
            promised: self.promised,
            final_writes: self.final_writes,
            open: self.open,
            descent: self.job.pace.descent(),
        }
    }

    #[inline]
    pub fn restore(&mut self, checkpoint: &Checkpoint<R>) {
        while self.trail.len() > checkpoint.changes
            && let Some(change) = self.trail.pop()
        {
            self.undo(change);
        }
        self.constraints.truncate(checkpoint.constraints);
        self.co.undo_to(checkpoint.co);
        self.other_order.undo_to(checkpoint.other_order);
        self.graph.truncate(checkpoint.events);
        let tree = &mut *self.graph.skeleton.tree;
        if tree.loans() != checkpoint.loans {
            tree.take_back(checkpoint.loans);
            self.prospects.truncate(tree.len());
            self.valuation.fit(tree.terms.len());
        }
        self.live = checkpoint.live;
        self.promised = checkpoint.promised;
        self.final_writes = checkpoint.final_writes;
        self.open = checkpoint.open;
        self.job.pace.return_to(checkpoint.descent);
    }

    #[inline]
    fn undo(&mut self, change: Change<R>) {
        match change {
            Change::Source(read) => {
                self.valuation.take_back(read);
                self.assigned = self.assigned.without(read);
                self.stale_reads = self.stale_reads.with(read);
            }
            Change::Last(cell) => self.valuation.set_last(cell, None),
            Change::Excluded { read, writes } => self.excluded[read] = writes,
            Change::Need { constraint, need } => self.constraints[constraint].need = need,
            Change::Thread {
                thread,
                stretch,
                stand,
            } => {
                self.graph.skeleton.place(thread, stretch);
                self.stands[thread.index()] = stand;
            }
        }
    }

    /// Sets the writes that a read is known not to take.
    #[inline]
    pub fn set_excluded(&mut self, read: EventId, writes: R) {
        let old = std::mem::replace(&mut self.excluded[read], writes);
        if old != writes {
            self.trail.push(Change::Excluded { read, writes: old });
        }
    }

    /// Adds to them.
    #[inline]
    pub fn exclude(&mut self, read: EventId, writes: R) {
        self.set_excluded(read, self.excluded[read] | writes);
    }

    /// The reads that have no write yet.
    #[inline]
    pub fn unassigned(&self) -> R {
        self.graph.reads & !self.assigned
    }
}
