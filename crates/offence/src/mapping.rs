//! The techniques that protect each fragile pair as a table says, and strengthen that where it is
//! not enough.

use crate::accesses::{AccessPair, Accesses, StaticAccess};
use crate::critical::critical_pairs;
use crate::fences::{Fencer, WantedFence};
use crate::flow::{is_conditional_store, is_reserving_load};
use crate::fragile::is_fragile;
use crate::judge::Judge;
use crate::repair::{Change, PlacedFence, Repair, tidy};
use crate::{Error, Goal};
use itertools::Itertools;
use litmuskit_arch::idioms::{Hardening, Idioms, Mapping};
use litmuskit_arch::vocabulary::FenceId;

/// What a mapping does for one pair.
struct Remedy {
    /// The stronger forms that its accesses take.
    forms: Vec<Repair>,
    /// The fence that it wants between them.
    fence: Option<FenceId>,
}

/// One mapping, for one program.
pub(crate) struct Planner<'a> {
    accesses: &'a Accesses<'a>,
    hardening: &'static Hardening,
    full_fence: FenceId,
    mapping: &'a Mapping,
    critical: Vec<AccessPair>,
}

impl<'a> Planner<'a> {
    pub fn new(accesses: &'a Accesses<'a>, idioms: &dyn Idioms, mapping: &'a Mapping) -> Self {
        Self {
            accesses,
            hardening: idioms.hardening(),
            full_fence: idioms.vocabulary().full_fence,
            mapping,
            critical: critical_pairs(accesses),
        }
    }

    /// What the table asks for the fragile pairs.
    pub fn table(&self) -> Vec<Repair> {
        let mut repairs = Vec::new();
        let mut wanted = Vec::new();
        for &pair in &self.critical {
            if !is_fragile(self.accesses, self.hardening, pair) {
                continue;
            }
            let remedy = self.remedy(pair);
            repairs.extend(remedy.forms);
            if let Some(fence) = remedy.fence {
                wanted.push(WantedFence { pair, fence });
            }
        }
        let mut fencer = Fencer::new(self.accesses, self.full_fence);
        fencer.existing = Some(self.hardening);
        repairs.extend(fencer.fence(wanted));
        tidy(repairs, self.full_fence)
    }

    /// The table's repairs, strengthened until the simulator finds no execution that is not SC.
    ///
    /// Rounds of [reserves](Self::reserves) are added until that is so. Then each added repair that
    /// turns out not to be needed is taken away again.
    pub fn checked_repairs(&self, judge: &Judge) -> Result<Vec<Repair>, Error> {
        let mut repairs = self.table();
        if judge.meets(Goal::Sc, &repairs)? {
            return Ok(repairs);
        }
        let from_table = repairs.len();
        for mut round in self.reserves(&repairs) {
            round.retain(|repair| judge.can_write(repair) && !repairs.contains(repair));
            if round.is_empty() {
                continue;
            }
            repairs.append(&mut round);
            if !judge.meets(Goal::Sc, &repairs)? {
                continue;
            }
            for index in (from_table..repairs.len()).rev() {
                let removed = repairs.remove(index);
                if !judge.meets(Goal::Sc, &repairs)? {
                    repairs.insert(index, removed);
                }
            }
            return Ok(repairs);
        }
        Err(Error::StaysWeak)
    }

    /// Repairs that go beyond `table`, in rounds: the mapping's stronger accesses, and then full
    /// fences; each first in the critical pairs, and then in all. Other pairs can matter because a
    /// load that is made atomic writes too, which can make them critical.
    fn reserves(&self, table: &[Repair]) -> [Vec<Repair>; 4] {
        let every_pair = self.accesses.pairs().collect_vec();
        let rounds = [
            self.stronger_forms(&self.critical),
            self.stronger_forms(&every_pair),
            self.full_fences(&self.critical, table),
            self.full_fences(&every_pair, table),
        ];
        rounds.map(|round| tidy(round, self.full_fence))
    }

    fn stronger_forms(&self, pairs: &[AccessPair]) -> Vec<Repair> {
        let remedies = pairs.iter().map(|&pair| self.remedy(pair));
        remedies.flat_map(|remedy| remedy.forms).collect()
    }

    /// A full fence wherever `table` has a fence, and wherever else these pairs need one.
    fn full_fences(&self, pairs: &[AccessPair], table: &[Repair]) -> Vec<Repair> {
        let fence = self.full_fence;
        let mut fencer = Fencer::new(self.accesses, fence);
        for gap in table.iter().filter_map(Repair::gap) {
            fencer.placed.push(PlacedFence { gap, fence });
        }
        fencer.fence_fully(pairs)
    }

    fn remedy(&self, pair: AccessPair) -> Remedy {
        let first = &self.accesses[pair.first];
        let second = &self.accesses[pair.second];
        let protection = (self.mapping.protect)(first.dir, second.dir);
        let mut forms = Vec::new();
        for (access, form) in [(first, protection.first), (second, protection.second)] {
            let Some(form) = form else {
                continue;
            };
            // An atomic access inside someone's reservation would break it, so a fence has to do.
            if self.is_inside_other_reservation(access) {
                return Remedy {
                    forms: Vec::new(),
                    fence: Some(self.full_fence),
                };
            }
            forms.push(Repair::of_access(access, Change::Form(form)));
        }
        Remedy {
            forms,
            fence: protection.fence,
        }
    }

    /// Whether an access stands between a reserved load and its conditional store.
    fn is_inside_other_reservation(&self, access: &StaticAccess) -> bool {
        let is_own = is_reserving_load(access.op) || is_conditional_store(access.op);
        self.accesses.is_in_reservation(access) && !is_own
    }
}
