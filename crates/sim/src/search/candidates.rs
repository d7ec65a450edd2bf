//! What there is to choose from on one skeleton, and so the upper bounds of the plan's inputs.

use super::SearchGoal;
use crate::EventId;
use crate::ids::CellId;
use crate::paths::Future;
use crate::relation::{Bounds, Inputs, LeafBound, Matrix, Open, Row};
use crate::skeleton::Skeleton;
use crate::valuation::Valuation;
use litmuskit_cat::{Choice, Node, Primitive};

pub(super) use crate::relation::{LASTS, READS, choice_bit as bit};

#[derive(Clone)]
pub(super) struct Candidates<'a, R: Row> {
    pub skeleton: &'a Skeleton<'a>,
    pub by_cell: Vec<R>,
    /// Each read, with the writes that it may read from.
    pub reads: Vec<(EventId, R)>,
    /// Each observed cell, with the writes that may be its last.
    pub lasts: Vec<(CellId, R)>,
    /// The results of the first choice points, where an earlier search has chosen them.
    pub chosen: Vec<Matrix<R>>,
    /// The future writes that each stand for any number, and so are in no order.
    unordered: R,
    /// What is never taken as wholly chosen. In a part of an execution that is `rf`, since the rest
    /// could add to what depends on it. So whatever the model subtracts, it takes to be everything.
    pub never_closed: Open,
}

pub(super) fn is_single<R: Row>(mut set: R) -> bool {
    !set.is_none() && {
        set.pop();
        set.is_none()
    }
}

/// Whether the threads can still be on their paths, and end in a state that is sought.
pub(super) fn is_viable(valuation: &mut Valuation, skeleton: &Skeleton, goal: SearchGoal) -> bool {
    valuation.on_paths() != Ok(false)
        && goal
            .props(skeleton.program)
            .all(|prop| valuation.decide(prop) != Some(false))
}

/// Whether values alone can rule anything out.
pub(super) fn is_constrained(skeleton: &Skeleton, goal: SearchGoal) -> bool {
    goal.props(skeleton.program).next().is_some()
        || skeleton
            .paths
            .iter()
            .any(|path| !path.constraints.is_empty())
}

impl<'a, R: Row> Candidates<'a, R> {
    /// Nothing, if values alone show that the skeleton has no execution that is sought.
    pub fn of(skeleton: &'a Skeleton<'a>, goal: SearchGoal) -> Option<Self> {
        let (by_cell, writes) = (
            skeleton.by_cell::<R>(),
            skeleton.select::<R>(|event| event.kind.writes()),
        );
        let reads = skeleton
            .event_ids()
            .zip(&skeleton.events)
            .filter(|(_, event)| event.kind.reads());
        let reads = reads
            .filter_map(|(read, event)| Some((read, by_cell[event.cell?].without(read) & writes)));
        // A thread that stopped early would have written more, so memory has no final state.
        let is_whole = skeleton
            .paths
            .iter()
            .all(|path| matches!(path.end, crate::paths::End::Finished));
        let lasts = R::of(skeleton.observed_cells().filter(|_| is_whole))
            .members()
            .map(CellId::new)
            .map(|cell| {
                let later = by_cell[cell].without(cell.initial_write()) & writes;
                (
                    cell,
                    if later.is_none() {
                        R::only(cell.initial_write())
                    } else {
                        later
                    },
                )
            });
        let (reads, lasts) = (reads.collect(), lasts.collect());
        let mut candidates = Self {
            skeleton,
            by_cell,
            reads,
            lasts,
            chosen: Vec::new(),
            unordered: R::NONE,
            never_closed: 0,
        };
        if goal.is_partial {
            candidates.unordered = skeleton.futures(Future::Writes);
            candidates.never_closed = READS;
        }
        (!is_constrained(skeleton, goal) || candidates.narrow(goal)).then_some(candidates)
    }

    /// Drops each candidate whose value is enough to rule it out, and says whether every choice has
    /// one left.
    fn narrow(&mut self, goal: SearchGoal) -> bool {
        let skeleton = self.skeleton;
        let mut valuation = Valuation::new(skeleton);
        let fits = |valuation: &mut Valuation| is_viable(valuation, skeleton, goal);
        Self::narrow_each(&mut self.reads, &mut valuation, Valuation::set_source, fits)
            && Self::narrow_each(&mut self.lasts, &mut valuation, Valuation::set_last, fits)
            && fits(&mut valuation)
    }

    /// The same for the reads or for the cells, to each of which `set` gives a write.
    fn narrow_each<Chooser: Copy>(
        entries: &mut [(Chooser, R)],
        valuation: &mut Valuation<'a>,
        set: fn(&mut Valuation<'a>, Chooser, Option<EventId>),
        fits: impl Fn(&mut Valuation<'a>) -> bool,
    ) -> bool {
        for (chooser, writes) in entries {
            for write in writes.events() {
                set(valuation, *chooser, Some(write));
                if !fits(valuation) {
                    *writes = writes.without(write);
                }
            }
            let only = writes.events().next().filter(|_| is_single(*writes));
            set(valuation, *chooser, only);
            if writes.is_none() {
                return false;
            }
        }
        true
    }

    /// The classes that an order of `set` is chosen over.
    pub fn classes(&self, set: &Matrix<R>, by_location: bool) -> smallvec::SmallVec<[R; 8]> {
        let members = set.range() & !self.unordered;
        let classes = if by_location {
            &self.by_cell[..]
        } else {
            std::slice::from_ref(&members)
        };
        classes
            .iter()
            .map(|&class| class & members)
            .filter(|class| !class.is_none())
            .collect()
    }

    fn open<Chooser>(entries: &[(Chooser, R)], bit: Open) -> Open {
        if entries.iter().all(|&(_, writes)| is_single(writes)) {
            0
        } else {
            bit
        }
    }

    /// Every order of `class` that agrees with `base` lies within the first; the second says if
    /// there is only one.
    fn orders(class: R, base: Option<&Matrix<R>>) -> (Matrix<R>, bool) {
        let square = Matrix::product(class, class);
        let forced = base.map_or(Matrix::EMPTY, |base| base.intersection(&square).closure());
        let bound = square
            .difference(&Matrix::diagonal(class))
            .difference(&forced.inverse());
        (bound, base.is_some() && bound == forced)
    }
}

/// The pairs of accesses whose values differ.
pub(super) fn different_values<R: Row>(
    skeleton: &Skeleton,
    valuation: &mut Valuation,
) -> Matrix<R> {
    let value = |index: EventId| match skeleton.events[index].kind {
        kind if kind.writes() => Some((index, valuation.written(index).ok()?)),
        kind if kind.reads() => Some((index, valuation.read(index).ok()?)),
        _ => None,
    };
    let values = Vec::from_iter(skeleton.event_ids().filter_map(value));
    Matrix::from_pairs(values.iter().flat_map(|a| {
        values
            .iter()
            .filter(move |b| a.1 != b.1)
            .map(move |b| (a.0, b.0))
    }))
}

impl<R: Row> Inputs<R> for Candidates<'_, R> {
    fn events(&self) -> R {
        self.skeleton.all_events()
    }

    fn leaf(&self, node: &Node) -> LeafBound<R> {
        let (upper, open) = match node {
            Node::Tag(tag) => (Matrix::diagonal(self.skeleton.tagged(tag)), 0),
            Node::Primitive(Primitive::ReadsFrom) => {
                let pairs = self
                    .reads
                    .iter()
                    .flat_map(|&(read, writes)| writes.events().map(move |write| (write, read)));
                (
                    Matrix::from_pairs(pairs),
                    Self::open(&self.reads, READS) | self.never_closed,
                )
            }
            Node::Primitive(Primitive::FinalWrites) => (
                Matrix::diagonal(self.lasts.iter().fold(R::NONE, |all, last| all | last.1)),
                Self::open(&self.lasts, LASTS),
            ),
            Node::Primitive(Primitive::DifferentValues)
                if Self::open(&self.reads, READS) | self.never_closed != 0 =>
            {
                (Matrix::product(self.events(), self.events()), READS)
            }
            Node::Primitive(Primitive::DifferentValues) => {
                let mut valuation = Valuation::new(self.skeleton);
                for &(read, writes) in &self.reads {
                    valuation.set_source(read, writes.events().next());
                }
                (different_values(self.skeleton, &mut valuation), 0)
            }
            Node::Primitive(primitive) => (self.skeleton.primitive(*primitive, &self.by_cell), 0),
            _ => unreachable!("the plan computes every other node"),
        };
        LeafBound { upper, open }
    }

    fn choice(&self, index: usize, choice: &Choice, bounds: &Bounds<R>) -> LeafBound<R> {
        if let Some(chosen) = self.chosen.get(index) {
            return LeafBound::exact(*chosen);
        }
        let (bound, inputs, is_forced) = match *choice {
            Choice::OneOf(ref options) => {
                let bound = options.iter().fold(Matrix::EMPTY, |all, &option| {
                    all.union(bounds.value(option))
                });
                let inputs = options
                    .iter()
                    .fold(0, |open, &option| open | bounds.open(option));
                (
                    bound,
                    inputs,
                    !options.is_empty()
                        && options.iter().all(|&option| *bounds.value(option) == bound),
                )
            }
            Choice::Order {
                set,
                base,
                by_location,
            } => {
                let inputs = bounds.open(set) | bounds.open(base);
                let each = self.classes(bounds.value(set), by_location).into_iter();
                let each = each
                    .map(|class| Self::orders(class, (inputs == 0).then(|| bounds.value(base))));
                let (bound, is_forced) = each.fold((Matrix::EMPTY, true), |all, one| {
                    (all.0.union(&one.0), all.1 && one.1)
                });
                (bound, inputs, is_forced)
            }
        };
        let open = if is_forced && inputs == 0 {
            0
        } else {
            inputs | bit(index)
        };
        LeafBound { upper: bound, open }
    }
}
