//! The techniques that protect each fragile pair as a table says, and strengthen that where it is
//! not enough.

use crate::accesses::Accesses;
use crate::critical::{Pair, critical_pairs};
use crate::fragile::{is_fragile, is_open};
use crate::repair::{Change, Gap, Repair};
use itertools::Itertools;
use litmuskit_arch::idioms::{Hardening, Idioms, Mapping};
use litmuskit_arch::ir::{LoadKind, Op};
use litmuskit_arch::vocabulary::FenceId;

/// One mapping, for one program.
pub(crate) struct Planner<'a> {
    accesses: &'a Accesses<'a>,
    hardening: &'static Hardening,
    full_fence: FenceId,
    mapping: &'a Mapping,
    critical: Vec<Pair>,
}

impl<'a> Planner<'a> {
    pub fn new(accesses: &'a Accesses<'a>, idioms: &dyn Idioms, mapping: &'a Mapping) -> Self {
        let (hardening, full_fence) = (idioms.hardening(), idioms.vocabulary().full_fence);
        Self {
            accesses,
            hardening,
            full_fence,
            mapping,
            critical: critical_pairs(accesses),
        }
    }

    /// What the table asks for the fragile pairs.
    pub fn table(&self) -> Vec<Repair> {
        let fragile = self
            .critical
            .iter()
            .copied()
            .filter(|pair| is_fragile(self.accesses, self.hardening, *pair));
        let (mut repairs, mut wanted) = (Vec::new(), Vec::new());
        for pair in fragile {
            let (forms, fence) = self.protect(pair);
            repairs.extend(forms);
            wanted.extend(fence.map(|fence| (pair, fence)));
        }
        repairs.extend(place(
            self.accesses,
            wanted,
            self.full_fence,
            Some(self.hardening),
            Vec::new(),
        ));
        tidy(repairs, self.full_fence)
    }

    /// Repairs that go beyond `table`, in rounds: the mapping's stronger accesses, and then full
    /// fences; each first in the critical pairs, and then in all. A load that is made atomic writes
    /// too, which can make more pairs critical.
    pub fn reserves(&self, table: &[Repair]) -> Vec<Vec<Repair>> {
        let Accesses { all, later, .. } = self.accesses;
        let pairs = later
            .iter()
            .enumerate()
            .flat_map(|(first, later)| later.iter().map(move |&second| Pair { first, second }));
        let every = pairs
            .filter(|pair| !self.accesses.same_cell(&all[pair.first], &all[pair.second]))
            .collect_vec();
        let forms = |pairs: &[Pair]| {
            pairs
                .iter()
                .flat_map(|pair| self.protect(*pair).0)
                .collect()
        };
        let fences = |pairs: &[Pair]| {
            let upgrades = table
                .iter()
                .filter_map(Repair::fence)
                .map(|(gap, _)| (gap, self.full_fence))
                .collect();
            place(
                self.accesses,
                pairs.iter().map(|pair| (*pair, self.full_fence)).collect(),
                self.full_fence,
                None,
                upgrades,
            )
        };
        [
            forms(&self.critical),
            forms(&every),
            fences(&self.critical),
            fences(&every),
        ]
        .map(|round| tidy(round, self.full_fence))
        .into()
    }

    /// The stronger accesses that a pair gets, and the fence that it wants.
    fn protect(&self, pair: Pair) -> (Vec<Repair>, Option<FenceId>) {
        let (first, second) = (
            &self.accesses.all[pair.first],
            &self.accesses.all[pair.second],
        );
        let protection = (self.mapping.protect)(first.dir, second.dir);
        let forms = [(first, protection.first), (second, protection.second)].into_iter();
        let forms = forms
            .filter_map(|(access, form)| Some((access, form?)))
            .collect_vec();
        // An atomic access inside someone's reservation would break it, so a fence has to do.
        let is_reserved = |op: &Op| {
            matches!(
                op,
                Op::Load {
                    kind: LoadKind::Reserve,
                    ..
                } | Op::StoreConditional { .. }
            )
        };
        if forms.iter().any(|(access, _)| {
            self.accesses.is_in_reservation(access) && !is_reserved(self.accesses.op(access))
        }) {
            return (Vec::new(), Some(self.full_fence));
        }
        let repairs = forms.into_iter().map(|(access, form)| Repair {
            thread: access.thread,
            line: access.line,
            change: Change::Form(form),
        });
        (repairs.collect(), protection.fence)
    }
}

/// Adds fences to `placed` until each pair has the one it wants, or a full one, on every path.
/// Taking pairs by their second access and fencing as late as possible gives the fewest in
/// straight-line code.
pub(crate) fn place(
    accesses: &Accesses,
    mut wanted: Vec<(Pair, FenceId)>,
    full_fence: FenceId,
    existing: Option<&Hardening>,
    mut placed: Vec<(Gap, FenceId)>,
) -> Vec<Repair> {
    wanted.sort_by_key(|(pair, fence)| (*fence != full_fence, pair.second));
    for (pair, fence) in wanted {
        let enough = placed
            .iter()
            .filter(|(_, other)| *other == fence || *other == full_fence);
        if is_open(
            accesses,
            existing,
            pair,
            &enough.map(|(gap, _)| *gap).collect_vec(),
        ) {
            let (first, second) = (&accesses.all[pair.first], &accesses.all[pair.second]);
            // A fence stays out of a loop that it would only slow down.
            let spins = accesses
                .flow(first.thread)
                .reach(second.line, |line| line != first.line)
                .contains(second.line);
            let gap = if spins {
                Gap::after(first.thread, first.line)
            } else {
                Gap::before(first.thread, second.line)
            };
            placed.push((gap, fence));
        }
    }
    placed
        .into_iter()
        .map(|(gap, fence)| gap.fence(fence))
        .collect()
}

/// Puts repairs in the order of the code, each once, with one full fence where a gap has different
/// ones.
pub(crate) fn tidy(repairs: Vec<Repair>, full_fence: FenceId) -> Vec<Repair> {
    let mut tidied: Vec<Repair> = Vec::with_capacity(repairs.len());
    for repair in repairs
        .into_iter()
        .sorted_by_key(|repair| (repair.thread, repair.line))
    {
        let same_line = tidied
            .iter_mut()
            .rev()
            .take_while(|other| (other.thread, other.line) == (repair.thread, repair.line));
        let gap = repair.fence().map(|(gap, _)| gap);
        match (
            same_line.into_iter().find(|other| {
                **other == repair || (gap.is_some() && other.fence().map(|(gap, _)| gap) == gap)
            }),
            gap,
        ) {
            (Some(other), Some(gap)) if *other != repair => *other = gap.fence(full_fence),
            (Some(_), _) => {}
            (None, _) => tidied.push(repair),
        }
    }
    tidied
}

/// The first of the `reserves` that make `table` pass, less every repair that it turns out not to
/// need.
pub(crate) fn strengthen<E>(
    table: &[Repair],
    reserves: Vec<Vec<Repair>>,
    mut passes: impl FnMut(&[Repair]) -> Result<bool, E>,
) -> Result<Option<Vec<Repair>>, E> {
    let mut repairs = table.to_vec();
    for mut round in reserves {
        round.retain(|repair| !repairs.contains(repair));
        repairs.extend_from_slice(&round);
        if !round.is_empty() && passes(&repairs)? {
            for index in (table.len()..repairs.len()).rev() {
                let removed = repairs.remove(index);
                if !passes(&repairs)? {
                    repairs.insert(index, removed);
                }
            }
            return Ok(Some(repairs));
        }
    }
    Ok(None)
}
