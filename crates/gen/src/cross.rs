//! The cycles that take one candidate from each of several lists in turn.

use crate::candidate::Candidate;
use crate::cycle::{Cycle, CycleError, MOST_EDGES, ShapeError, Shaping};
use crate::edge::Edge;
use crate::enumerate::{Enumeration, MOST_CYCLES};
use itertools::Itertools;
use litmuskit_arch::vocabulary::Vocabulary;
use rustc_hash::FxHashSet;

/// The lists whose cross product is wanted.
#[derive(Clone, Debug)]
pub struct CrossQuery {
    /// The choices for each position of a cycle.
    pub lists: Vec<Vec<Candidate>>,
    /// Whether a cycle may stay on one location.
    pub one_location: bool,
    /// What else a cycle may be.
    pub shaping: Shaping,
}

/// Why a cross product cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CrossError {
    /// It is too large.
    #[error("the lists make more than {MOST_CYCLES} sequences: give fewer choices")]
    TooMany,
    /// No choice makes a cycle. This is what is wrong with one of them.
    #[error("the lists make no cycle: {0}")]
    NoCycle(CycleError),
}

impl CrossQuery {
    /// The cycles for which `keep` holds, each once. The choice from the last list changes fastest.
    pub fn run(
        &self,
        words: &Vocabulary,
        keep: impl Fn(&Cycle) -> bool,
    ) -> Result<Enumeration, CrossError> {
        if self.lists.len() > MOST_EDGES {
            return Err(CrossError::NoCycle(ShapeError::TooLong.into()));
        }
        let mut product = Product {
            query: self,
            words,
            edges: Vec::new(),
            steps: 0,
            cycles: Vec::new(),
            seen: FxHashSet::default(),
            mismatch: None,
            fault: None,
        };
        product.choose_from(&self.lists)?;
        if product.cycles.is_empty() {
            return Err(CrossError::NoCycle(product.reason_for_none()));
        }
        let found = product.cycles.len();
        let cycles = product.cycles.into_iter().filter(keep).collect_vec();
        Ok(Enumeration {
            left_out: found - cycles.len(),
            cycles,
            unused: Vec::new(),
        })
    }
}

/// A depth-first walk through the choices.
struct Product<'a> {
    query: &'a CrossQuery,
    words: &'a Vocabulary,
    /// The edges that have been chosen.
    edges: Vec<Edge>,
    steps: usize,
    cycles: Vec<Cycle>,
    seen: FxHashSet<Cycle>,
    /// The latest neighbours that did not fit.
    mismatch: Option<[Edge; 2]>,
    /// What was wrong with the latest sequence whose neighbours all did.
    fault: Option<ShapeError>,
}

impl Product<'_> {
    fn choose_from(&mut self, lists: &[Vec<Candidate>]) -> Result<(), CrossError> {
        self.steps += 1;
        if self.steps > MOST_CYCLES {
            return Err(CrossError::TooMany);
        }
        let [list, later @ ..] = lists else {
            self.close();
            return Ok(());
        };
        let length = self.edges.len();
        for candidate in list {
            if !candidate.is_usual(self.words) {
                self.fault = Some(ShapeError::Unusual);
            } else if self.fits_before(candidate.first()) {
                self.edges.extend_from_slice(candidate.edges());
                self.choose_from(later)?;
                self.edges.truncate(length);
            }
        }
        Ok(())
    }

    /// Whether an edge can follow those that have been chosen. If not, that is noted.
    fn fits_before(&mut self, next: Edge) -> bool {
        match self.edges.last() {
            Some(&last) if !last.fits_before(next) => {
                self.mismatch = Some([last, next]);
                false
            }
            _ => true,
        }
    }

    fn close(&mut self) {
        let Some(&first) = self.edges.first() else {
            return;
        };
        if !self.fits_before(first) {
            return;
        }
        match Cycle::close_as(self.edges.clone(), self.words, self.query.shaping) {
            Err(fault) => self.fault = Some(fault),
            Ok(cycle) if cycle.locations() == 1 && !self.query.one_location => {
                self.fault = Some(ShapeError::OneLocation);
            }
            Ok(cycle) => {
                if self.seen.insert(cycle.clone()) {
                    self.cycles.push(cycle);
                }
            }
        }
    }

    fn reason_for_none(&self) -> CycleError {
        if self.fault.is_none()
            && let Some([last, next]) = self.mismatch
        {
            return CycleError::Mismatch(last.name(self.words), next.name(self.words));
        }
        self.fault.unwrap_or(ShapeError::OneThread).into()
    }
}
