//! Runs loads and stores symbolically. An address that is loaded forks the path, once for each place that it
//! may be, so that every event of a path has a known location.

use super::explore::{Explorer, Held, Walk};
use super::{End, Extent, Pairing, Term};
use crate::Kind;
use litmuskit_arch::ir::{Access, BinOp, LoadKind, Loc, MarkKind, Op, StoreKind, Width, Word};

impl Explorer<'_> {
    /// Runs the walk's step, which has an address, and says whether the walk goes on.
    pub(super) fn access(&mut self, walk: &mut Walk) -> bool {
        let access = match self.code.steps[walk.step].op {
            Op::Mark { address, tags, .. } => Access { address, width: None, tags },
            ref op => *op.access().unwrap_or_else(|| unreachable!("only steps with an address come here")),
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
        let (candidates, may_be_wild) =
            if let Term::Const(_) = address { (Vec::new(), true) } else { self.candidates(walk, access.width) };
        for extent in candidates {
            let word = Word::Address(extent.loc, extent.offset.into());
            let is_there = self.terms.binary(BinOp::Eq, address, Term::Const(word), span);
            match self.decide(&mut rest, is_there) {
                Some((false, _)) => {}
                Some((true, elsewhere)) => {
                    self.perform(&mut rest, &access, extent);
                    self.pending.push(rest);
                    let Some(elsewhere) = elsewhere else { return false };
                    rest = elsewhere;
                }
                None => return false,
            }
        }
        if may_be_wild {
            self.end(rest, End::Wild { span, address, bytes: access.width.map_or(1, Width::bytes) });
        }
        false
    }

    /// The bytes that an access at `address` covers, if they are aligned and inside a location.
    fn extent(&self, address: Word, width: Option<Width>) -> Option<Extent> {
        let Word::Address(loc, offset) = address else { return None };
        let location = &self.program.locations[loc.index()];
        let (offset, bytes) = (u32::try_from(offset).ok()?, width.unwrap_or(location.width).bytes());
        (offset % bytes == 0 && offset.checked_add(bytes)? <= location.size()).then_some(Extent { loc, offset, bytes })
    }

    /// The good places that the walk's access may go, and whether it may go anywhere else.
    fn candidates(&self, walk: &Walk, width: Option<Width>) -> (Vec<Extent>, bool) {
        let possible = self.values().address(self.thread, walk.step);
        if let Some(words) = possible.words() {
            let good = Vec::from_iter(words.iter().filter_map(|&word| self.extent(word, width)));
            let may_be_wild = good.len() < words.len();
            return (good, may_be_wild);
        }
        let offsets = |loc: Loc| {
            (0..self.program.locations[loc.index()].size()).map(move |offset| Word::Address(loc, offset.into()))
        };
        (possible.locations().flat_map(offsets).filter_map(|word| self.extent(word, width)).collect(), true)
    }

    fn perform(&mut self, walk: &mut Walk, access: &Access, extent: Extent) {
        let address = walk.get(access.address).on;
        let start = |walk: &mut Walk, kind| {
            let action = walk.act(kind, access.tags);
            (action.extent, action.address) = (Some(extent), address);
        };
        let on_extent = |held: Option<(usize, Term)>, walk: &Walk| {
            held.filter(|&(read, _)| walk.path.actions[read].extent == Some(extent))
        };
        match self.code.steps[walk.step].op {
            Op::Load { to, kind, .. } => {
                start(walk, Kind::Read);
                let (index, (load, term)) = (walk.path.actions.len() - 1, self.terms.load(extent.bytes));
                walk.path.actions[index].load = Some(load);
                walk.loads.push((load, walk.step, None));
                walk.registers[to.index()] = walk.sourced(term);
                match kind {
                    LoadKind::Plain => {}
                    LoadKind::Atomic => walk.atomic = Some((index, term)),
                    LoadKind::Reserve => walk.reservation = Some((index, term)),
                }
            }
            Op::Store { value, kind, .. } => {
                let (value, read) =
                    (walk.get(value), on_extent(walk.atomic.take_if(|_| kind != StoreKind::Plain), walk));
                match read {
                    Some((read, term)) if kind == StoreKind::Fused => {
                        let own = walk
                            .path
                            .sources
                            .iter()
                            .position(|&source| source == read)
                            .map_or(0, |bit| 1u128.wrapping_shl(bit as u32));
                        let mut value = value;
                        (value.on.flow, value.on.pick) = (value.on.flow & !own, value.on.pick & !own);
                        value.on.inside.data &= !1u32.wrapping_shl((read - walk.instruction_start) as u32);
                        (walk.path.actions[read].kind, walk.path.actions[read].tags) = (Kind::Update, access.tags);
                        self.write(walk, read, value, Some(term));
                    }
                    _ => {
                        start(walk, Kind::Write);
                        let index = walk.path.actions.len() - 1;
                        walk.path.actions[index].pairing = read.map(|(read, _)| Pairing::Atomic(read));
                        self.write(walk, index, value, read.map(|(_, term)| term));
                    }
                }
            }
            Op::StoreConditional { stored, value, dependent, .. } => {
                let (value, reservation) = (walk.get(value), on_extent(walk.reservation.take(), walk));
                walk.registers[stored.index()] = Term::from(0).into();
                if let Some((read, term)) = reservation {
                    walk.decisions += 1;
                    let mut failed = walk.clone();
                    failed.go(walk.step + 1);
                    self.pending.push(failed);
                    start(walk, Kind::Write);
                    let index = walk.path.actions.len() - 1;
                    walk.path.actions[index].pairing = Some(Pairing::Reserved(read));
                    self.write(walk, index, value, Some(term));
                    walk.registers[stored.index()] =
                        if dependent { walk.sourced(1.into()) } else { Term::from(1).into() };
                }
            }
            Op::Mark { to, value, kind, .. } => {
                if kind == MarkKind::Waits {
                    self.end(walk.clone(), End::Blocked);
                }
                start(walk, Kind::Mark);
                if kind != MarkKind::Looks {
                    walk.last_change = walk.path.actions.len();
                }
                walk.registers[to.index()] = walk.sourced(walk.get(value).term);
            }
            _ => unreachable!("only steps with an address come here"),
        }
        walk.go(walk.step + 1);
    }

    /// Gives the action at `index` its value. `read` is what the read that it is tied to returned.
    fn write(&mut self, walk: &mut Walk, index: usize, value: Held, read: Option<Term>) {
        let (action, span) = (&mut walk.path.actions[index], self.span(walk.step));
        let bits = action.extent.map_or(64, |extent| 8 * i64::from(extent.bytes));
        (action.value, action.data) = (self.terms.binary(BinOp::ZeroExtend, value.term, bits.into(), span), value.on);
        match read {
            Some(read) if self.loops.is_some() => {
                walk.rewrites.push((index, self.terms.binary(BinOp::Eq, action.value, read, span)))
            }
            _ => walk.last_change = index + 1,
        }
    }
}
