//! The events of one path through each thread: all of an execution but its choices.

use crate::Kind;
use crate::memory::{Memory, element};
use crate::paths::{Action, Dependencies, Expr, Future, Pairing, Path, Term, Terms};
use crate::relation::{Matrix, Row};
use litmuskit_arch::Program;
use litmuskit_cat::Primitive;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub kind: Kind,
    /// Its thread and its action; none for an initial write.
    pub origin: Option<(usize, &'a Action)>,
    pub cell: Option<usize>,
}

/// Event `i` is the initial write of cell `i`. Each thread's events follow, in program order.
pub(crate) struct Skeleton<'a> {
    pub program: &'a Program,
    pub memory: &'a Memory,
    pub terms: &'a Terms,
    pub paths: &'a [&'a Path],
    pub events: Vec<Event<'a>>,
    /// The first event of each action, thread after thread, and then the number of events.
    starts: Vec<usize>,
    /// Where each thread begins in `starts`.
    threads: Vec<usize>,
    /// The events of each load on these paths.
    pub loads: Vec<Range<u16>>,
    /// The final value of each slot that is a register, if its thread got far enough to tell.
    pub registers: Vec<Option<Term>>,
}

impl<'a> Skeleton<'a> {
    pub fn new(
        program: &'a Program,
        memory: &'a Memory,
        terms: &'a Terms,
        paths: &'a [&'a Path],
    ) -> Self {
        let actions: usize = paths.iter().map(|path| path.actions.len()).sum();
        let mut events = Vec::with_capacity(memory.cells.len() + actions);
        events.extend((0..memory.cells.len()).map(|cell| Event {
            kind: Kind::Write,
            origin: None,
            cell: Some(cell),
        }));
        let (mut starts, mut threads) = (
            Vec::with_capacity(actions + 1),
            Vec::with_capacity(paths.len() + 1),
        );
        let (mut loads, mut registers) = (
            vec![0..0; terms.loads as usize],
            vec![None; program.slots.len()],
        );
        for (thread, path) in paths.iter().enumerate() {
            threads.push(starts.len());
            for action in &path.actions {
                let (start, event) = (
                    events.len(),
                    Event {
                        kind: action.kind,
                        origin: Some((thread, action)),
                        cell: None,
                    },
                );
                match action.extent {
                    Some(extent) => events.extend(memory.cells_of(extent).map(|cell| Event {
                        cell: Some(cell),
                        ..event
                    })),
                    None => events.push(event),
                }
                starts.push(start);
                if let Some(load) = action.load {
                    loads[load.0 as usize] = start as u16..events.len() as u16;
                }
            }
            path.finals
                .iter()
                .for_each(|&(slot, term)| registers[slot] = Some(term));
        }
        threads.push(starts.len());
        starts.push(events.len());
        Self {
            program,
            memory,
            terms,
            paths,
            events,
            starts,
            threads,
            loads,
            registers,
        }
    }

    fn events_of(&self, thread: usize, action: usize) -> Range<usize> {
        let index = self.threads[thread] + action;
        self.starts[index]..self.starts[index + 1]
    }

    pub fn thread_events(&self, thread: usize) -> Range<usize> {
        self.starts[self.threads[thread]]..self.starts[self.threads[thread + 1]]
    }

    /// Every action, with its thread and its events.
    fn actions(&self) -> impl Iterator<Item = (usize, &'a Action, Range<usize>)> {
        self.paths
            .iter()
            .enumerate()
            .flat_map(move |(thread, path)| {
                path.actions
                    .iter()
                    .enumerate()
                    .map(move |(index, action)| (thread, action, self.events_of(thread, index)))
            })
    }

    /// The cells of the memory that final states hold.
    pub fn observed_cells(&self) -> impl Iterator<Item = usize> {
        let extents = self
            .program
            .slots
            .iter()
            .filter_map(|slot| element(self.program, slot.storage));
        extents.flat_map(|extent| self.memory.cells_of(extent))
    }

    /// The reads that the paths' constraints are computed from.
    pub fn deciding_reads<R: Row>(&self) -> R {
        self.reads_behind(
            self.paths
                .iter()
                .flat_map(|path| &path.constraints)
                .map(|constraint| constraint.0),
        )
    }

    /// The reads that some terms are computed from.
    fn reads_behind<R: Row>(&self, terms: impl IntoIterator<Item = Term>) -> R {
        let mut pending = Vec::from_iter(terms);
        let mut reads = R::NONE;
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(term) = pending.pop() {
            match term {
                Term::Expr(index) if seen.insert(index) => match self.terms.get(index) {
                    Expr::Load(load) => {
                        reads = reads | R::of(self.loads[load.0 as usize].clone().map(usize::from))
                    }
                    Expr::Binary(_, left, right, _) => pending.extend([left, right]),
                    Expr::Unknown | Expr::Symbol { .. } => {}
                },
                _ => {}
            }
        }
        reads
    }

    pub fn thread(&self, event: usize) -> Option<usize> {
        self.events[event].origin.map(|(thread, _)| thread)
    }

    pub fn futures<R: Row>(&self, future: Future) -> R {
        self.select(|event| {
            event
                .origin
                .is_some_and(|(_, action)| action.future == Some(future))
        })
    }

    /// For each event, whether it is in an idle round.
    pub fn idle_events(&self) -> Vec<bool> {
        let mut is_idle = vec![false; self.events.len()];
        for (thread, path) in self.paths.iter().enumerate() {
            for action in path
                .idle_rounds
                .iter()
                .flat_map(|round| round.actions.clone())
            {
                is_idle[self.events_of(thread, action)].fill(true);
            }
        }
        is_idle
    }

    /// The read that a write is atomic with.
    pub fn read_of(&self, write: usize) -> Option<usize> {
        let Event { kind, origin, cell } = self.events[write];
        let (thread, action) = origin?;
        match action.pairing {
            Some(pairing) => self
                .events_of(thread, pairing.read())
                .find(|&read| self.events[read].cell == cell),
            None => (kind == Kind::Update).then_some(write),
        }
    }

    pub fn select<R: Row>(&self, test: impl Fn(&Event) -> bool) -> R {
        R::of((0..self.events.len()).filter(|&index| test(&self.events[index])))
    }

    pub fn tagged<R: Row>(&self, tag: &str) -> R {
        let Some(index) = self.program.tags.iter().position(|name| name == tag) else {
            return R::NONE;
        };
        self.select(|event| {
            event
                .origin
                .is_some_and(|(_, action)| action.tags.has(index))
        })
    }

    /// The events on each cell.
    pub fn by_cell<R: Row>(&self) -> Vec<R> {
        let mut sets = vec![R::NONE; self.memory.cells.len()];
        for (index, event) in self.events.iter().enumerate() {
            if let Some(cell) = event.cell {
                sets[cell] = sets[cell].with(index);
            }
        }
        sets
    }

    /// A primitive that no choice affects.
    pub fn primitive<R: Row>(&self, primitive: Primitive, by_cell: &[R]) -> Matrix<R> {
        let of_kind =
            |test: fn(Kind) -> bool| Matrix::diagonal(self.select(|event| test(event.kind)));
        let mut matrix = Matrix::EMPTY;
        match primitive {
            Primitive::Reads => return of_kind(Kind::reads),
            Primitive::Writes => return of_kind(Kind::writes),
            Primitive::Fences => return of_kind(|kind| kind == Kind::Fence),
            Primitive::InitialWrites => return Matrix::diagonal(R::of(0..self.memory.cells.len())),
            Primitive::Identity => return Matrix::diagonal(R::of(0..self.events.len())),
            Primitive::SameLocation => {
                matrix = self.equivalence(|action| action.register);
                by_cell
                    .iter()
                    .for_each(|&class| class.members().for_each(|event| matrix[event] = class));
            }
            Primitive::Internal | Primitive::External | Primitive::ProgramOrder => {
                return self.by_thread(primitive);
            }
            Primitive::Address => return self.dependencies(|action| action.address.flow),
            Primitive::Data => return self.dependencies(|action| action.data.flow),
            Primitive::Control => return self.dependencies(|action| action.control.flow),
            Primitive::PickAddress => return self.dependencies(|action| picks(action.address)),
            Primitive::PickData => return self.dependencies(|action| picks(action.data)),
            Primitive::PickControl => return self.dependencies(|action| picks(action.control)),
            Primitive::ValueData => {
                for (_, action, writes) in
                    self.actions().filter(|(_, action, _)| action.kind.writes())
                {
                    for read in self.reads_behind::<R>([action.value]).members() {
                        matrix[read] = matrix[read] | R::of(writes.clone());
                    }
                }
            }
            Primitive::Atomic | Primitive::Reserved => {
                for (_, action, events) in self.actions() {
                    if matches!(
                        (primitive, action.pairing),
                        (Primitive::Atomic, Some(Pairing::Atomic(_)))
                            | (Primitive::Reserved, Some(Pairing::Reserved(_)))
                    ) {
                        events.for_each(|write| {
                            self.read_of(write)
                                .into_iter()
                                .for_each(|read| matrix.insert(read, write))
                        });
                    }
                }
            }
            Primitive::SameAccess => {
                matrix = Matrix::diagonal(R::of(0..self.memory.cells.len()));
                for (_, _, events) in self
                    .actions()
                    .filter(|(_, action, _)| action.extent.is_some())
                {
                    events
                        .clone()
                        .for_each(|event| matrix[event] = R::of(events.clone()));
                }
            }
            Primitive::SameInstance => return self.equivalence(|action| Some(action.instance)),
            Primitive::RegisterReads => return of_kind(|kind| kind == Kind::RegisterRead),
            Primitive::RegisterWrites => return of_kind(|kind| kind == Kind::RegisterWrite),
            Primitive::Branches => return of_kind(|kind| kind == Kind::Branch),
            Primitive::Decisions => return of_kind(|kind| kind == Kind::Decision),
            Primitive::IntrinsicAddress => {
                return self.intrinsic(|action| action.address.inside.data);
            }
            Primitive::IntrinsicValue => return self.intrinsic(|action| action.data.inside.data),
            Primitive::IntrinsicControl => {
                return self
                    .intrinsic(|action| (action.address.inside | action.data.inside).control);
            }
            Primitive::ReadsFrom | Primitive::FinalWrites | Primitive::DifferentValues => {
                unreachable!("the search supplies these")
            }
        }
        matrix
    }

    /// The pairs of events of one thread whose actions have the same key.
    fn equivalence<R: Row, K: PartialEq>(&self, key: impl Fn(&Action) -> Option<K>) -> Matrix<R> {
        let key = |event: &Event| {
            event
                .origin
                .and_then(|(thread, action)| Some((thread, key(action)?)))
        };
        let mut matrix = Matrix::EMPTY;
        for (index, event) in self
            .events
            .iter()
            .enumerate()
            .filter(|(_, event)| key(event).is_some())
        {
            matrix[index] = self.select(|other| key(other) == key(event));
        }
        matrix
    }

    fn intrinsic<R: Row>(&self, sources: impl Fn(&Action) -> u32) -> Matrix<R> {
        let mut matrix = Matrix::<R>::EMPTY;
        for (thread, action, events) in self.actions() {
            let first = self.paths[thread]
                .actions
                .partition_point(|other| other.instance < action.instance);
            for from in sources(action)
                .members()
                .flat_map(|source| self.events_of(thread, first + source))
            {
                matrix[from] = matrix[from] | R::of(events.clone());
            }
        }
        matrix
    }

    fn by_thread<R: Row>(&self, primitive: Primitive) -> Matrix<R> {
        let (mut matrix, all) = (Matrix::EMPTY, R::of(0..self.events.len()));
        if primitive == Primitive::External {
            let initial = R::of(0..self.memory.cells.len());
            matrix = Matrix::product(initial, all & !initial);
        }
        for (thread, path) in self.paths.iter().enumerate() {
            let own = R::of(self.thread_events(thread));
            let mut later = own;
            for (index, action) in path.actions.iter().enumerate() {
                let events = self.events_of(thread, index);
                later = later & !R::of(events.clone());
                let row = match primitive {
                    Primitive::Internal => own,
                    Primitive::External => all & !own,
                    // Future writes may come in any order.
                    _ if action.future.is_some() && action.kind.writes() => R::NONE,
                    _ => later,
                };
                events.for_each(|event| matrix[event] = row);
            }
            if primitive == Primitive::ProgramOrder {
                self.unorder(&mut matrix, thread);
            }
        }
        matrix
    }

    /// Takes out of program order the pairs that the language leaves unordered.
    fn unorder<R: Row>(&self, po: &mut Matrix<R>, thread: usize) {
        let actions = &self.paths[thread].actions;
        for &[start, middle, end] in &self.program.threads[thread].unordered {
            for first in
                (0..actions.len()).filter(|&first| (start..middle).contains(&actions[first].step))
            {
                let same_round = (first + 1..actions.len()).take_while(|&next| {
                    (actions[next - 1].step + 1..end).contains(&actions[next].step)
                });
                let others = R::of(
                    same_round
                        .filter(|&next| actions[next].step >= middle)
                        .flat_map(|next| self.events_of(thread, next)),
                );
                self.events_of(thread, first)
                    .for_each(|event| po[event] = po[event] & !others);
            }
        }
    }

    fn dependencies<R: Row>(&self, sources: impl Fn(&Action) -> u128) -> Matrix<R> {
        let mut matrix = Matrix::<R>::EMPTY;
        for (thread, action, events) in self.actions() {
            for source in sources(action).members() {
                for from in self.events_of(thread, self.paths[thread].sources[source]) {
                    matrix[from] = matrix[from] | R::of(events.clone());
                }
            }
        }
        matrix
    }
}

fn picks(dependencies: Dependencies) -> u128 {
    dependencies.flow | dependencies.pick
}
