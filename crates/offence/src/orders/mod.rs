//! Chooses the memory orders and the fences of C, by edits to the user's own text.
//!
//! Each choice is a piece of text, so one in a function or a macro holds for all its uses. Whether an
//! edited text is right is for an [`Examiner`] to say, which reads it anew.

mod finding;
mod site;

pub use site::Dialect;

use crate::Error;
use crate::learning::{Proposal, Trial, cheapest_solution};
use crate::minimal::MOST_REPAIRS;
use fixedbitset::FixedBitSet;
use itertools::Itertools;
use litmuskit_arch::c::{MemoryOrder, Orderings, WrittenFunction};
use litmuskit_format::{Edit, Source, Span};
use site::{Site, is_weaker, join};

/// What an examination has come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Examined {
    /// The text meets the goal.
    Passes,
    /// It does not.
    Fails,
    /// It does so as far as it could be searched.
    Undecided,
}

/// Judges edited forms of one text.
pub trait Examiner {
    /// Why there is no result.
    type Error: From<Error>;

    /// Whether the edited text is still valid C, with orders that its operations can have.
    fn is_valid(&self, edits: &[Edit]) -> bool;

    /// Whether it meets the goal.
    fn examine(&self, edits: &[Edit]) -> Result<Examined, Self::Error>;

    /// The same, where it soon leaves that undecided.
    fn glance_at(&self, edits: &[Edit]) -> Result<Examined, Self::Error>;
}

/// One order that is changed, or one fence that is added.
#[derive(Clone, Debug)]
pub struct OrderChange {
    /// Where.
    pub span: Span,
    /// The change, in words.
    pub what: String,
    /// What it adds to the cost, or takes from it.
    pub cost: u32,
}

/// The changes to a text.
#[derive(Clone, Debug)]
pub struct Revision {
    /// The edits that make them.
    pub edits: Vec<Edit>,
    /// Each of them, in the order of the text.
    pub changes: Vec<OrderChange>,
    /// Whether every examination that it rests on was complete.
    pub is_complete: bool,
}

/// A text in C whose orders are to be chosen.
pub struct Reviser<'a, E> {
    /// The text.
    pub source: &'a Source,
    /// Its memory orders.
    pub orderings: &'a Orderings,
    /// Its functions.
    pub functions: &'a [WrittenFunction],
    /// Whose primitives it uses.
    pub dialect: Dialect,
    /// Whether the files that it includes may be edited too.
    pub edits_headers: bool,
    /// What judges it.
    pub examiner: &'a E,
}

/// That a site is to be at least as strong as some order.
#[derive(Clone, Copy)]
struct Raise {
    site: usize,
    order: MemoryOrder,
}

/// The sites of a text, and the examination of orders for them.
struct Choices<'a, E> {
    reviser: &'a Reviser<'a, E>,
    sites: Vec<Site>,
}

impl<E: Examiner> Choices<'_, E> {
    fn as_written(&self) -> Vec<MemoryOrder> {
        self.sites.iter().map(|site| site.order).collect()
    }

    fn edits(&self, orders: &[MemoryOrder]) -> Vec<Edit> {
        site::edits(&self.sites, orders, self.reviser.source)
    }

    fn is_valid(&self, orders: &[MemoryOrder]) -> bool {
        self.reviser.examiner.is_valid(&self.edits(orders))
    }

    fn examine(&self, orders: &[MemoryOrder]) -> Result<Examined, E::Error> {
        self.reviser.examiner.examine(&self.edits(orders))
    }

    fn raised(&self, raises: impl IntoIterator<Item = Raise>) -> Vec<MemoryOrder> {
        let mut orders = self.as_written();
        for raise in raises {
            orders[raise.site] = join(orders[raise.site], raise.order);
        }
        orders
    }

    fn cost(&self, raise: Raise) -> u32 {
        let site = &self.sites[raise.site];
        site.cost(join(site.order, raise.order)) - site.cost(site.order)
    }

    fn revision(&self, orders: &[MemoryOrder], is_complete: bool) -> Revision {
        let mut changes = Vec::new();
        for (site, &order) in self.sites.iter().zip(orders) {
            if order != site.order {
                changes.push(OrderChange {
                    span: site.span,
                    what: site.describe(order, self.reviser.source),
                    cost: site.cost(order).abs_diff(site.cost(site.order)),
                });
            }
        }
        changes.sort_by_key(|change| change.span);
        Revision {
            edits: self.edits(orders),
            changes,
            is_complete,
        }
    }
}

/// The trial of sets of raises.
struct Raising<'a, E> {
    choices: &'a Choices<'a, E>,
    raises: Vec<Raise>,
    /// What came of the last proposal.
    last: Examined,
}

impl<E: Examiner> Raising<'_, E> {
    fn orders(&self, set: &FixedBitSet) -> Vec<MemoryOrder> {
        self.choices
            .raised(set.ones().map(|index| self.raises[index]))
    }
}

impl<E: Examiner> Trial for Raising<'_, E> {
    type Error = E::Error;

    fn propose(&mut self, set: &FixedBitSet) -> Result<Proposal, E::Error> {
        self.last = self.choices.examine(&self.orders(set))?;
        Ok(match self.last {
            Examined::Fails => Proposal::Fails,
            Examined::Passes | Examined::Undecided => Proposal::Passes,
        })
    }

    fn passes(&mut self, set: &FixedBitSet) -> Result<bool, E::Error> {
        let edits = self.choices.edits(&self.orders(set));
        Ok(self.choices.reviser.examiner.glance_at(&edits)? != Examined::Fails)
    }

    fn is_dear(&self, repair: usize) -> bool {
        self.raises[repair].order == MemoryOrder::SeqCst
    }

    fn includes(&self, dear: usize, cheap: usize) -> bool {
        self.raises[dear].site == self.raises[cheap].site
    }
}

impl<'a, E: Examiner> Reviser<'a, E> {
    fn choices(&'a self, mut sites: Vec<Site>) -> Choices<'a, E> {
        let own_file = self.source.own_file();
        sites.retain(|site| self.edits_headers || own_file.has(site.span));
        Choices {
            reviser: self,
            sites,
        }
    }

    /// The cheapest raising of orders, and adding of fences, with which the text meets its goal.
    pub fn cheapest(&'a self) -> Result<Revision, E::Error> {
        let mut sites = finding::order_sites(self.orderings, self.source);
        for function in self.functions {
            sites.extend(finding::gap_sites(function, self.dialect, self.source));
            if self.dialect == Dialect::Kernel {
                sites.extend(finding::kernel_sites(function, self.source));
            }
        }
        let choices = self.choices(sites);
        let mut raises = Vec::new();
        for (index, site) in choices.sites.iter().enumerate() {
            raises.extend(
                site.raises()
                    .into_iter()
                    .map(|order| Raise { site: index, order }),
            );
        }
        if raises.len() > MOST_REPAIRS {
            return Err(Error::TooManyRepairs(MOST_REPAIRS).into());
        }
        raises.retain(|&raise| choices.is_valid(&choices.raised([raise])));
        raises.sort_by_key(|&raise| choices.cost(raise));

        let costs = raises
            .iter()
            .map(|&raise| choices.cost(raise))
            .collect_vec();
        let mut trial = Raising {
            choices: &choices,
            raises,
            last: Examined::Fails,
        };
        let solution = cheapest_solution(&mut trial, &costs)?.ok_or(Error::StaysFaulty)?;
        Ok(choices.revision(&trial.orders(&solution), trial.last == Examined::Passes))
    }

    /// Lowers each order in turn as far as the text still passes, which it must at first. A weaker
    /// text allows no less, so what cannot be lowered in its turn cannot be lowered afterwards.
    pub fn weakest(&'a self) -> Result<Revision, E::Error> {
        let choices = self.choices(finding::order_sites(self.orderings, self.source));
        let mut orders = choices.as_written();
        let mut is_complete = true;
        for index in 0..orders.len() {
            let written = orders[index];
            // They come in an order in which none is weaker than one before it.
            let candidates = MemoryOrder::ALL
                .into_iter()
                .filter(|&order| order != MemoryOrder::Consume);
            for order in candidates.filter(|&order| is_weaker(order, written)) {
                let mut lowered = orders.clone();
                lowered[index] = order;
                if !choices.is_valid(&lowered) {
                    continue;
                }
                let examined = choices.examine(&lowered)?;
                is_complete &= examined != Examined::Undecided;
                if examined == Examined::Passes {
                    orders = lowered;
                    break;
                }
            }
        }
        Ok(choices.revision(&orders, is_complete))
    }
}
