//! Runs loads and stores symbolically. An address that is loaded forks the path, once for each
//! place that it may be, so that every event of a path has a known location.

use super::explore::{Decision, Explorer};
use super::walk::{Held, KnownAddress, PathWalk, Rewrite, TiedRead};
use super::{Dependencies, End, Extent, Load, Pairing, Path, Term};
use crate::EventKind;
use litmuskit_arch::analysis::Possible;
use litmuskit_arch::ir::{
    BinOp, LifeChange, LoadKind, MarkKind, MemoryAccess, Op, Operand, StoreKind, Success, Tags,
    Width, Word,
};
use litmuskit_arch::{Duration, Program};

/// The bytes that an access at `address` covers, if they are aligned and inside a location.
pub(crate) fn extent_at(program: &Program, address: Word, width: Option<Width>) -> Option<Extent> {
    let Word::Address(loc, offset) = address else {
        return None;
    };
    let location = &program.locations[loc.index()];
    let offset = u32::try_from(offset).ok()?;
    let width = width.unwrap_or_else(|| location.width_at(offset));
    let bytes = width.bytes();
    location
        .has_room(offset, width)
        .then_some(Extent { loc, offset, bytes })
}

/// The bytes that an operation is about at `address`, if that is a good address for it. The life of
/// an object starts and ends at its first byte, and only one that was allocated can be freed.
fn extent_for(program: &Program, op: &Op, address: Word) -> Option<Extent> {
    let Op::Lifetime { change, .. } = *op else {
        return extent_at(
            program,
            address,
            op.access().and_then(|access| access.width),
        );
    };
    let Word::Address(loc, 0) = address else {
        return None;
    };
    let object = program.locations[loc.index()].object.as_ref()?;
    let is_good = change != LifeChange::IsFreed || object.duration == Duration::Allocated;
    is_good.then_some(Extent {
        loc,
        offset: 0,
        bytes: 0,
    })
}

/// Whether an access is to a field of its object, or to memory that has none of its width.
fn is_usual(program: &Program, op: &Op, extent: Extent) -> bool {
    let location = &program.locations[extent.loc.index()];
    let width = op.access().and_then(|access| access.width);
    let Some((object, width)) = location.object.as_ref().zip(width) else {
        return true;
    };
    location.field(extent.offset, extent.bytes).is_some() || !object.has_width(width)
}

/// Where an access may go.
pub(crate) struct Destinations {
    /// The good places.
    pub extents: Vec<Extent>,
    /// Whether it may go anywhere else.
    pub may_be_wild: bool,
}

impl Destinations {
    /// Those of an operation whose address is one of the `possible` ones.
    pub fn of(program: &Program, possible: &Possible, op: &Op) -> Self {
        let extent = |address| extent_for(program, op, address);
        if let Some(words) = possible.words() {
            let mut extents: Vec<Extent> = words.iter().copied().filter_map(extent).collect();
            // Most of the others are out of an array's bounds, and would split the fields that they hit.
            if words.len() > 1 {
                extents.retain(|&extent| is_usual(program, op, extent));
            }
            let may_be_wild = extents.len() < words.len();
            return Self {
                extents,
                may_be_wild,
            };
        }
        let mut extents = Vec::new();
        for loc in possible.locations() {
            let location = &program.locations[loc.index()];
            let offsets = match op.access().and_then(|access| access.width) {
                Some(width) => location.offsets_for(width),
                None => (0..location.size()).collect(),
            };
            let addresses = offsets
                .into_iter()
                .map(|offset| Word::Address(loc, offset.into()));
            extents.extend(addresses.filter_map(extent));
        }
        Self {
            extents,
            may_be_wild: true,
        }
    }
}

impl Explorer<'_> {
    /// The same as [`access`](Self::access), for a step that takes whatever variable is there.
    pub(super) fn access_whole(
        &mut self,
        walk: &mut PathWalk,
        address: Operand,
        tags: Tags,
    ) -> bool {
        let access = MemoryAccess {
            address,
            width: None,
            tags,
        };
        self.access(walk, access)
    }

    /// Runs the walk's step, which has an address, and says whether the walk goes on.
    pub(super) fn access(&mut self, walk: &mut PathWalk, access: MemoryAccess) -> bool {
        let address = walk.get(access.address).term;
        let Some(word) = self.known_address(walk, address) else {
            self.fork_on_address(walk.clone(), &access, address);
            return false;
        };
        let extent = extent_for(self.study.program, &self.code.steps[walk.step].op, word);
        let Some(extent) = extent.filter(|&extent| self.is_foreseen(walk.step, extent)) else {
            self.end_wild(walk.clone(), address);
            return false;
        };
        self.perform(walk, &access, extent);
        true
    }

    /// Whether an extent is among the [`Destinations`] of a step, by which memory is divided into cells.
    fn is_foreseen(&self, step: usize, extent: Extent) -> bool {
        let op = &self.code.steps[step].op;
        let is_sole = || {
            matches!(
                self.study.values().address(self.thread, step).words(),
                Some([_])
            )
        };
        is_usual(self.study.program, op, extent) || is_sole()
    }

    /// An address that is a constant, or that an earlier access of the path has forked on.
    fn known_address(&self, walk: &PathWalk, address: Term) -> Option<Word> {
        if let Term::Const(word) = address {
            return Some(word);
        }
        let mut known = walk.known_addresses.iter();
        let found = known.rfind(|known| self.terms.same(known.term, address))?;
        Some(found.extent.address())
    }

    /// Sets aside a way for each place that a computed address may be.
    fn fork_on_address(&mut self, mut walk: PathWalk, access: &MemoryAccess, address: Term) {
        let span = self.span(walk.step);
        let possible = self.study.values().address(self.thread, walk.step);
        let op = &self.code.steps[walk.step].op;
        let destinations = Destinations::of(self.study.program, possible, op);
        let earlier_conditions = walk.path.conditions.len();
        for extent in destinations.extents {
            let there = Term::Const(extent.address());
            let is_there = self.terms.binary(BinOp::Eq, address, there, span);
            let Some(Decision { holds, other }) = self.decide(&mut walk, is_there) else {
                return;
            };
            if !holds {
                continue;
            }
            forget_other_places(&mut walk.path, earlier_conditions, is_there);
            walk.known_addresses.push(KnownAddress {
                term: address,
                extent,
            });
            self.perform(&mut walk, access, extent);
            self.set_aside(walk);
            let Some(elsewhere) = other else {
                return;
            };
            walk = elsewhere;
        }
        if destinations.may_be_wild {
            self.end_wild(walk, address);
        }
    }

    fn end_wild(&mut self, walk: PathWalk, address: Term) {
        // An observer lacks the tests that keep a real thread from following a bad pointer.
        if self.study.observing_thread() == Some(self.thread) {
            return self.end(walk, End::Finished);
        }
        let step = walk.step;
        self.end(walk, End::Wild { step, address });
    }

    fn perform(&mut self, walk: &mut PathWalk, access: &MemoryAccess, extent: Extent) {
        match self.code.steps[walk.step].op {
            Op::Load { to, kind, .. } => {
                let index = walk.start_access(EventKind::Read, access, extent);
                let (load, term) = self.terms.load(extent.bytes);
                let action = walk.path.action_mut(index);
                action.load = Some(load);
                action.is_tied_read = kind != LoadKind::Plain;
                walk.path.loads.push(Load {
                    id: load,
                    term,
                    step: walk.step,
                    words: None,
                });
                walk.registers[to.index()] = walk.sourced(term);
                let read = TiedRead {
                    action: index,
                    term,
                };
                match kind {
                    LoadKind::Plain => {}
                    LoadKind::Atomic => walk.atomic = Some(read),
                    LoadKind::Reserve => walk.reservation = Some(read),
                }
            }
            Op::Store { value, kind, .. } => {
                let value = walk.get(value);
                self.store(walk, access, extent, value, kind);
            }
            Op::StoreConditional {
                stored,
                value,
                success,
                ..
            } => {
                let value = walk.get(value);
                let held = walk.reservation.take();
                let reservation = held.filter(|read| walk.covers(read.action, extent));
                if held.is_some() && reservation.is_none() {
                    walk.path.stray_store.get_or_insert(walk.step);
                }
                walk.registers[stored.index()] = Term::from(0).into();
                if let Some(TiedRead { action: read, term }) = reservation {
                    walk.decisions += 1;
                    let mut failed = walk.clone();
                    failed.go(walk.step + 1);
                    self.set_aside(failed);
                    let index = walk.start_access(EventKind::Write, access, extent);
                    walk.path.action_mut(index).pairing = Some(Pairing::Reserved(read));
                    self.write(walk, index, value, Some(term));
                    walk.registers[stored.index()] = walk.succeeded(success, read, index);
                }
            }
            Op::Mark {
                to, value, kind, ..
            } => {
                if kind == MarkKind::Waits {
                    let blocked = End::Blocked {
                        step: walk.step,
                        lock: extent,
                    };
                    self.end(self.with_sections_closed(walk), blocked);
                }
                walk.start_access(EventKind::Mark, access, extent);
                if !kind.only_looks() {
                    walk.last_change = walk.path.actions.len();
                }
                walk.registers[to.index()] = walk.sourced(walk.get(value).term);
            }
            Op::Lifetime { .. } => {
                walk.act(EventKind::Fence, access.tags).life_of = Some(extent.loc);
                walk.last_change = walk.path.actions.len();
            }
            _ => unreachable!("only steps with an address come here"),
        }
        walk.go(walk.step + 1);
    }

    fn store(
        &mut self,
        walk: &mut PathWalk,
        access: &MemoryAccess,
        extent: Extent,
        mut value: Held,
        kind: StoreKind,
    ) {
        let is_atomic = matches!(kind, StoreKind::Atomic { .. } | StoreKind::Fused);
        let atomic = walk
            .atomic
            .take_if(|_| is_atomic)
            .filter(|read| walk.covers(read.action, extent));
        let Some(TiedRead { action: read, term }) = atomic else {
            if kind == StoreKind::Unlocked
                && let Some(&read) = walk.path.sources.last()
            {
                weaken_to_pick(&mut value.on, walk.source_bit(read));
            }
            let index = walk.start_access(EventKind::Write, access, extent);
            self.write(walk, index, value, None);
            return;
        };
        let own = walk.source_bit(read);
        if kind == StoreKind::Fused {
            // The search has not seen the read yet: nothing forks between the two halves of an
            // update, whose address is known from the first.
            value.on.flow &= !own;
            value.on.pick &= !own;
            value.on.inside.data &= !1u32.wrapping_shl((read - walk.instruction_start) as u32);
            let replaces = self.expected_by_update(walk, read);
            let update = walk.path.action_mut(read);
            update.kind = EventKind::Update;
            update.tags = access.tags;
            update.replaces = replaces;
            self.write(walk, read, value, Some(term));
        } else {
            if let StoreKind::Atomic { own_read_in_data } = kind
                && !own_read_in_data
            {
                weaken_to_pick(&mut value.on, own);
            }
            let index = walk.start_access(EventKind::Write, access, extent);
            walk.path.action_mut(index).pairing = Some(Pairing::Atomic(read));
            self.write(walk, index, value, Some(term));
        }
    }

    /// The one value that the read of a compare-exchange has returned, if that is known. The
    /// comparison is the last condition of its path.
    fn expected_by_update(&self, walk: &PathWalk, read: usize) -> Option<Word> {
        let comparison = walk.path.conditions.last()?;
        let expected = self
            .terms
            .equated_with(walk.path.actions[read].load?, comparison.term)?;
        if let Term::Const(word) = expected {
            return Some(word);
        }
        let id = self.terms.sole_load(expected)?;
        let load = walk.path.loads.iter().rfind(|load| load.id == id)?;
        match *load.words.as_deref()? {
            [only] => self.terms.given(expected, only),
            _ => None,
        }
    }

    /// Gives the action at `index` its value. `read` is what the read that it is tied to returned.
    fn write(&mut self, walk: &mut PathWalk, index: usize, value: Held, read: Option<Term>) {
        let span = self.span(walk.step);
        let action = walk.path.action_mut(index);
        let bits = action
            .extent
            .map_or(64, |extent| 8 * i64::from(extent.bytes));
        action.value = self
            .terms
            .binary(BinOp::ZeroExtend, value.term, bits.into(), span);
        action.data = value.on;
        match read {
            Some(read) if self.heads.is_some() => {
                let keeps_value = self.terms.binary(BinOp::Eq, action.value, read, span);
                walk.rewrites.push(Rewrite {
                    action: index,
                    keeps_value,
                });
            }
            _ => walk.last_change = index + 1,
        }
    }
}

/// Takes out the conditions from `first` on that an address is not at other places, if the last one
/// says that it `is_there`. They follow from that, and a fork over a large array would otherwise hold
/// the square of its size.
fn forget_other_places(path: &mut Path, first: usize, is_there: Term) {
    if let [_, .., last] = path.conditions[first..]
        && last.term == is_there
    {
        path.conditions.truncate(first);
        path.conditions.push(last);
        path.conditions.shrink_to_fit();
    }
}

/// Leaves only a pick dependency on the sources in `bits`.
fn weaken_to_pick(on: &mut Dependencies, bits: u128) {
    on.pick |= on.flow & bits;
    on.flow &= !bits;
}

impl PathWalk {
    /// Adds the action of an access, and gives its index.
    fn start_access(&mut self, kind: EventKind, access: &MemoryAccess, extent: Extent) -> usize {
        let address = self.get(access.address).on;
        let action = self.act(kind, access.tags);
        action.extent = Some(extent);
        action.address = address;
        self.path.actions.len() - 1
    }

    fn covers(&self, action: usize, extent: Extent) -> bool {
        self.path.actions[action].extent == Some(extent)
    }

    /// The bit that stands for a dependency on a read.
    pub(crate) fn source_bit(&self, read: usize) -> u128 {
        let position = self.path.sources.iter().rposition(|&source| source == read);
        position.map_or(0, |bit| 1u128.wrapping_shl(bit as u32))
    }

    /// The result of the conditional store `write`, which is the last action, and is tied to
    /// `read`.
    fn succeeded(&mut self, success: Success, read: usize, write: usize) -> Held {
        let one = Term::from(1);
        match success {
            Success::Independent => one.into(),
            Success::FromStore => self.sourced(one),
            Success::FromInputs => {
                let store = &self.path.actions[write];
                let mut result = Held::from(one);
                result.on = store.address | store.data;
                result.on.flow |= self.source_bit(read);
                result
            }
        }
    }
}
