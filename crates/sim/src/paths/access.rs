//! Runs loads and stores symbolically. An address that is loaded forks the path, once for each
//! place that it may be, so that every event of a path has a known location.

use super::explore::{Decision, Explorer, Held, PathWalk, Rewrite, TiedRead};
use super::{Dependencies, End, Extent, Load, Pairing, Term};
use crate::EventKind;
use litmuskit_arch::ir::{
    BinOp, LoadKind, Loc, MarkKind, MemoryAccess, Op, StoreKind, Success, Width, Word,
};

impl Explorer<'_> {
    /// Runs the walk's step, which has an address, and says whether the walk goes on.
    pub(super) fn access(&mut self, walk: &mut PathWalk) -> bool {
        let access = match self.code.steps[walk.step].op {
            Op::Mark { address, tags, .. } => MemoryAccess {
                address,
                width: None,
                tags,
            },
            ref op => *op
                .access()
                .unwrap_or_else(|| unreachable!("only steps with an address come here")),
        };
        let address = walk.get(access.address).term;
        let mut rest = match address {
            Term::Const(word) if let Some(extent) = self.extent(word, access.width) => {
                self.perform(walk, &access, extent);
                return true;
            }
            _ => walk.clone(),
        };
        let span = self.span(walk.step);
        let (candidates, may_be_wild) = if let Term::Const(_) = address {
            (Vec::new(), true)
        } else {
            self.candidates(walk, access.width)
        };
        for extent in candidates {
            let word = Word::Address(extent.loc, extent.offset.into());
            let is_there = self
                .terms
                .binary(BinOp::Eq, address, Term::Const(word), span);
            match self.decide(&mut rest, is_there) {
                Some(Decision { holds: false, .. }) => {}
                Some(Decision { other, .. }) => {
                    self.perform(&mut rest, &access, extent);
                    self.pending.push(rest);
                    let Some(elsewhere) = other else {
                        return false;
                    };
                    rest = elsewhere;
                }
                None => return false,
            }
        }
        if may_be_wild {
            self.end(
                rest,
                End::Wild {
                    span,
                    address,
                    bytes: access.width.map_or(1, Width::bytes),
                },
            );
        }
        false
    }

    /// The bytes that an access at `address` covers, if they are aligned and inside a location.
    fn extent(&self, address: Word, width: Option<Width>) -> Option<Extent> {
        let Word::Address(loc, offset) = address else {
            return None;
        };
        let location = &self.program.locations[loc.index()];
        let (offset, bytes) = (
            u32::try_from(offset).ok()?,
            width.unwrap_or(location.width).bytes(),
        );
        (offset % bytes == 0 && offset.checked_add(bytes)? <= location.size()).then_some(Extent {
            loc,
            offset,
            bytes,
        })
    }

    /// The good places that the walk's access may go, and whether it may go anywhere else.
    fn candidates(&self, walk: &PathWalk, width: Option<Width>) -> (Vec<Extent>, bool) {
        let possible = self.values().address(self.thread, walk.step);
        if let Some(words) = possible.words() {
            let good = Vec::from_iter(words.iter().filter_map(|&word| self.extent(word, width)));
            let may_be_wild = good.len() < words.len();
            return (good, may_be_wild);
        }
        let offsets = |loc: Loc| {
            (0..self.program.locations[loc.index()].size())
                .map(move |offset| Word::Address(loc, offset.into()))
        };
        (
            possible
                .locations()
                .flat_map(offsets)
                .filter_map(|word| self.extent(word, width))
                .collect(),
            true,
        )
    }

    fn perform(&mut self, walk: &mut PathWalk, access: &MemoryAccess, extent: Extent) {
        match self.code.steps[walk.step].op {
            Op::Load { to, kind, .. } => {
                let index = walk.start_access(EventKind::Read, access, extent);
                let (load, term) = self.terms.load(extent.bytes);
                walk.path.actions[index].load = Some(load);
                walk.path.loads.push(Load {
                    id: load,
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
                    walk.path.stray_store.get_or_insert(self.span(walk.step));
                }
                walk.registers[stored.index()] = Term::from(0).into();
                if let Some(TiedRead { action: read, term }) = reservation {
                    walk.decisions += 1;
                    let mut failed = walk.clone();
                    failed.go(walk.step + 1);
                    self.pending.push(failed);
                    let index = walk.start_access(EventKind::Write, access, extent);
                    walk.path.actions[index].pairing = Some(Pairing::Reserved(read));
                    self.write(walk, index, value, Some(term));
                    walk.registers[stored.index()] = walk.succeeded(success, read, index);
                }
            }
            Op::Mark {
                to, value, kind, ..
            } => {
                if kind == MarkKind::Waits {
                    self.end(walk.clone(), End::Blocked);
                }
                walk.start_access(EventKind::Mark, access, extent);
                if kind != MarkKind::Looks {
                    walk.last_change = walk.path.actions.len();
                }
                walk.registers[to.index()] = walk.sourced(walk.get(value).term);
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
            return self.write(walk, index, value, None);
        };
        let own = walk.source_bit(read);
        if kind == StoreKind::Fused {
            value.on.flow &= !own;
            value.on.pick &= !own;
            value.on.inside.data &= !1u32.wrapping_shl((read - walk.instruction_start) as u32);
            walk.path.actions[read].kind = EventKind::Update;
            walk.path.actions[read].tags = access.tags;
            self.write(walk, read, value, Some(term));
        } else {
            if matches!(
                kind,
                StoreKind::Atomic {
                    own_read_in_data: false
                }
            ) {
                weaken_to_pick(&mut value.on, own);
            }
            let index = walk.start_access(EventKind::Write, access, extent);
            walk.path.actions[index].pairing = Some(Pairing::Atomic(read));
            self.write(walk, index, value, Some(term));
        }
    }

    /// Gives the action at `index` its value. `read` is what the read that it is tied to returned.
    fn write(&mut self, walk: &mut PathWalk, index: usize, value: Held, read: Option<Term>) {
        let (action, span) = (&mut walk.path.actions[index], self.span(walk.step));
        let bits = action
            .extent
            .map_or(64, |extent| 8 * i64::from(extent.bytes));
        (action.value, action.data) = (
            self.terms
                .binary(BinOp::ZeroExtend, value.term, bits.into(), span),
            value.on,
        );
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
    fn source_bit(&self, read: usize) -> u128 {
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
