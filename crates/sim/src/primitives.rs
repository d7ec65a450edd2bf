//! The sets and relations that a skeleton gives a model, before any choice is made.

use crate::EventKind;
use crate::ids::by_thread;
use crate::paths::{Action, Pairing};
use crate::relation::{Matrix, Row};
use crate::skeleton::{EventOrigin, PlacedAction, Skeleton, SkeletonEvent};
use litmuskit_arch::UnorderedSteps;
use litmuskit_cat::Primitive;
use litmuskit_format::ThreadId;

impl Skeleton<'_> {
    /// A primitive that no choice affects. `by_cell` is the result of [`Self::by_cell`].
    pub fn primitive<R: Row>(&self, primitive: Primitive, by_cell: &[R]) -> Matrix<R> {
        match primitive {
            Primitive::Reads => self.of_kind(EventKind::reads),
            Primitive::Writes => self.of_kind(EventKind::writes),
            Primitive::Fences => self.of_kind(|kind| kind == EventKind::Fence),
            Primitive::RegisterReads => self.of_kind(|kind| kind == EventKind::RegisterRead),
            Primitive::RegisterWrites => self.of_kind(|kind| kind == EventKind::RegisterWrite),
            Primitive::Branches => self.of_kind(|kind| kind == EventKind::Branch),
            Primitive::Decisions => self.of_kind(|kind| kind == EventKind::Decision),
            Primitive::InitialWrites => Matrix::diagonal(self.initial_writes()),
            Primitive::Identity => Matrix::diagonal(self.all_events()),
            Primitive::ProgramOrder => self.program_order(),
            Primitive::Internal => self.internal(),
            Primitive::External => self.external(),
            Primitive::SameLocation => self.same_location(by_cell),
            Primitive::SameAccess => self.same_access(),
            Primitive::SameInstance => self.equivalence(|action| Some(action.instance)),
            Primitive::Address => self.dependencies(|action| action.address.flow),
            Primitive::Data => self.dependencies(|action| action.data.flow),
            Primitive::Control => self.dependencies(|action| action.control.flow),
            Primitive::PickAddress => self.dependencies(|action| action.address.flow_or_pick()),
            Primitive::PickData => self.dependencies(|action| action.data.flow_or_pick()),
            Primitive::PickControl => self.dependencies(|action| action.control.flow_or_pick()),
            Primitive::ValueData => self.value_data(),
            Primitive::Atomic => self.paired(|pairing| matches!(pairing, Pairing::Atomic(_))),
            Primitive::Reserved => self.paired(|pairing| matches!(pairing, Pairing::Reserved(_))),
            Primitive::IntrinsicAddress => self.intrinsic(|action| action.address.inside.data),
            Primitive::IntrinsicValue => self.intrinsic(|action| action.data.inside.data),
            Primitive::IntrinsicControl => {
                self.intrinsic(|action| action.address.inside.control | action.data.inside.control)
            }
            Primitive::ReadsFrom | Primitive::FinalWrites | Primitive::DifferentValues => {
                unreachable!("the search supplies these")
            }
        }
    }

    pub fn all_events<R: Row>(&self) -> R {
        R::of(self.event_ids())
    }

    fn initial_writes<R: Row>(&self) -> R {
        R::of(0..self.memory.cells.len())
    }

    fn of_kind<R: Row>(&self, test: fn(EventKind) -> bool) -> Matrix<R> {
        Matrix::diagonal(self.select(|event| test(event.kind)))
    }

    fn program_order<R: Row>(&self) -> Matrix<R> {
        let mut po = Matrix::EMPTY;
        for (thread, _) in by_thread(self.paths) {
            let mut later = R::of(self.thread_events(thread).iter());
            for PlacedAction { action, events, .. } in self.actions_of(thread) {
                later = later & !R::of(events.iter());
                // Future writes may come in any order, so they lead to nothing.
                let is_future_write = action.future.is_some() && action.kind.writes();
                if is_future_write {
                    continue;
                }
                for event in events.iter() {
                    po[event] = later;
                }
            }
            self.remove_unordered(&mut po, thread);
        }
        po.inverse()
    }

    /// Takes out of program order the pairs that the language leaves unordered: those from a step
    /// in `start..middle` to a step in `middle..end`, within one evaluation of their expression.
    fn remove_unordered<R: Row>(&self, po: &mut Matrix<R>, thread: ThreadId) {
        let actions = &self.paths[thread.index()].actions;
        let code = &self.program.threads[thread.index()];
        for &UnorderedSteps { start, middle, end } in &code.unordered {
            for (first, action) in actions.iter().enumerate() {
                if !(start..middle).contains(&action.step) {
                    continue;
                }
                let mut unordered = R::NONE;
                for next in first + 1..actions.len() {
                    // The evaluation is over once the path leaves its steps or goes back.
                    let step = actions[next].step;
                    if step <= actions[next - 1].step || step >= end {
                        break;
                    }
                    if step >= middle {
                        unordered = unordered | R::of(self.events_of(thread, next).iter());
                    }
                }
                for event in self.events_of(thread, first).iter() {
                    po[event] = po[event] & !unordered;
                }
            }
        }
    }

    fn internal<R: Row>(&self) -> Matrix<R> {
        let mut matrix = Matrix::EMPTY;
        for (thread, _) in by_thread(self.paths) {
            let own = R::of(self.thread_events(thread).iter());
            matrix.insert_product(own, own);
        }
        matrix
    }

    /// The initial writes count as one more thread.
    fn external<R: Row>(&self) -> Matrix<R> {
        let all: R = self.all_events();
        let initial: R = self.initial_writes();
        let mut matrix = Matrix::product(initial, all & !initial);
        for (thread, _) in by_thread(self.paths) {
            let own = R::of(self.thread_events(thread).iter());
            matrix.insert_product(own, all & !own);
        }
        matrix
    }

    fn same_location<R: Row>(&self, by_cell: &[R]) -> Matrix<R> {
        let mut matrix = self.equivalence(|action| action.register);
        for &on_one_cell in by_cell {
            matrix.insert_product(on_one_cell, on_one_cell);
        }
        matrix
    }

    fn same_access<R: Row>(&self) -> Matrix<R> {
        let mut matrix = Matrix::diagonal(self.initial_writes());
        for PlacedAction { action, events, .. } in self.actions() {
            if action.extent.is_some() {
                let parts = R::of(events.iter());
                matrix.insert_product(parts, parts);
            }
        }
        matrix
    }

    /// The pairs of events of one thread whose actions have the same key.
    fn equivalence<R: Row, K: PartialEq>(&self, key: impl Fn(&Action) -> Option<K>) -> Matrix<R> {
        let class_of = |event: &SkeletonEvent| {
            let EventOrigin { thread, action } = event.origin?;
            Some((thread, key(action)?))
        };
        let mut matrix = Matrix::EMPTY;
        for event in self.event_ids() {
            let class = class_of(&self.events[event]);
            if class.is_some() {
                matrix[event] = self.select(|other| class_of(other) == class);
            }
        }
        matrix
    }

    /// From each action's `sources`, as bits that index its path's sources, to the action.
    fn dependencies<R: Row>(&self, sources: impl Fn(&Action) -> u128) -> Matrix<R> {
        let mut matrix = Matrix::EMPTY;
        for placed in self.actions() {
            let path = self.paths[placed.thread.index()];
            for bit in sources(placed.action).members() {
                let from = self.events_of(placed.thread, path.sources[bit]);
                matrix.insert_product(R::of(from.iter()), R::of(placed.events.iter()));
            }
        }
        matrix
    }

    /// From each action's `sources`, as bits that count from the first action of its instruction,
    /// to the action.
    fn intrinsic<R: Row>(&self, sources: impl Fn(&Action) -> u32) -> Matrix<R> {
        let mut matrix = Matrix::EMPTY;
        for placed in self.actions() {
            let actions = &self.paths[placed.thread.index()].actions;
            let first = actions.partition_point(|other| other.instance < placed.action.instance);
            for bit in sources(placed.action).members() {
                let from = self.events_of(placed.thread, first + bit);
                matrix.insert_product(R::of(from.iter()), R::of(placed.events.iter()));
            }
        }
        matrix
    }

    /// From each read to the writes whose values are computed from it.
    fn value_data<R: Row>(&self) -> Matrix<R> {
        let mut matrix = Matrix::EMPTY;
        for PlacedAction { action, events, .. } in self.actions() {
            if action.kind.writes() {
                let reads = self.reads_behind([action.value]);
                matrix.insert_product(reads, R::of(events.iter()));
            }
        }
        matrix
    }

    /// From a read to the write that is tied to it, where their tie passes a test.
    fn paired<R: Row>(&self, test: fn(Pairing) -> bool) -> Matrix<R> {
        let mut matrix = Matrix::EMPTY;
        for PlacedAction { action, events, .. } in self.actions() {
            if !action.pairing.is_some_and(test) {
                continue;
            }
            for write in events.iter() {
                if let Some(read) = self.read_of(write) {
                    matrix.insert(read, write);
                }
            }
        }
        matrix
    }
}
