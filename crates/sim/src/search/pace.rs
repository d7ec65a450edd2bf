//! Keeps a search to its limits, and to its share of the work when several threads search.

use super::{Halt, SearchFlow};
use crate::budget::StepBudget;
use crate::{Deadline, Error};

/// One of several equal parts of a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Share {
    pub index: u64,
    pub of: u64,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, of: 1 };

    /// Whether the subtree at the end of the choices that hash to `route` is in this part.
    pub fn owns(self, route: u64) -> bool {
        (route >> 32) % self.of == self.index
    }
}

pub(crate) struct Pace {
    pub deadline: Deadline,
    pub budget: StepBudget,
    /// After how many ticks to give up with [`Halt::Large`].
    pub patience: u64,
    pub ticks: u64,
    /// How many steps of the budget a tick counts as, on the skeleton in hand.
    pub tick_cost: u64,
    pub share: Share,
    /// A hash of the choices so far, and about how many subtrees there are at this depth.
    pub route: (u64, u64),
}

impl Pace {
    /// The search is divided where it has about this many subtrees for each part.
    const SUBTREES: u64 = 200;

    /// The limits are looked at once in this many ticks.
    const BATCH: u64 = 64;

    pub fn new(deadline: Deadline, budget: StepBudget) -> Self {
        Self {
            deadline,
            budget,
            patience: u64::MAX,
            ticks: 0,
            tick_cost: 1,
            share: Share::WHOLE,
            route: (0, 1),
        }
    }

    #[inline]
    pub fn tick(&mut self) -> SearchFlow {
        self.ticks += 1;
        if self.ticks.is_multiple_of(Self::BATCH) {
            self.check_limits()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn check_limits(&self) -> SearchFlow {
        if self.deadline.has_passed() {
            return Err(Error::Timeout.into());
        }
        self.budget.spend(Self::BATCH * self.tick_cost)?;
        if self.ticks > self.patience {
            return Err(Halt::Large);
        }
        Ok(())
    }

    /// Charges the budget for the ticks since the last full batch, once the search is over.
    pub fn finish(&self) -> Result<(), Error> {
        let ticks = self.ticks % Self::BATCH;
        self.budget.spend(ticks * self.tick_cost)
    }

    fn is_divided(&self) -> bool {
        self.share.of == 1 || self.route.1 >= Self::SUBTREES * self.share.of
    }

    /// Goes down the branch `option` of `options`, and says whether anything below is in this part.
    /// The caller puts `route` back afterwards.
    #[inline]
    pub fn enter(&mut self, option: u64, options: u64) -> bool {
        if self.is_divided() {
            return true;
        }
        let hash =
            (self.route.0.rotate_left(23) ^ (option + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.route = (hash, self.route.1.saturating_mul(options));
        !self.is_divided() || self.share.owns(hash)
    }

    /// Whether a leaf is in this part.
    #[inline]
    pub fn owns_leaf(&self) -> bool {
        self.is_divided() || self.share.owns(self.route.0)
    }
}
