//! Finds the minimal assignments that have a property which every stronger one has too.
//!
//! An assignment gives each slot one of its strengths. The search keeps the minimal assignments
//! that are not known to lack the property, and asks about one of them. If it has the property, it
//! is an answer, since all below it are known to lack it. If not, it is strengthened for as long as
//! it still lacks it, which settles a whole region at once. So the space is never enumerated.

use std::cmp::Reverse;

/// A set of guarantees, one to a bit. One that includes another is at least as strong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Strength(pub u64);

impl Strength {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// A strength for each slot.
pub(super) type Assignment = Vec<Strength>;

fn includes(strong: &[Strength], weak: &[Strength]) -> bool {
    std::iter::zip(strong, weak).all(|(strong, weak)| strong.includes(*weak))
}

/// The minimal assignments that `holds` for. Each slot lists its strengths, with
/// [`Strength::NONE`] among them.
pub(super) fn minimal_assignments<E>(
    slots: &[Vec<Strength>],
    holds: impl FnMut(&[Strength]) -> Result<bool, E>,
) -> Result<Vec<Assignment>, E> {
    let mut slots = slots.to_vec();
    for strengths in &mut slots {
        strengths.sort_by_key(|strength| Reverse(strength.0.count_ones()));
    }
    let mut search = MinimalSearch {
        open: vec![vec![Strength::NONE; slots.len()]],
        slots,
        holds,
        holding: Vec::new(),
        minimal: Vec::new(),
    };
    while let Some(candidate) = search.open.last().cloned() {
        if search.ask(&candidate)? {
            search.open.pop();
            search.minimal.push(candidate);
        } else {
            let maximal = search.grow(candidate)?;
            search.rule_out(&maximal);
        }
    }
    Ok(search.minimal)
}

struct MinimalSearch<F> {
    /// Each slot's strengths, the strongest first.
    slots: Vec<Vec<Strength>>,
    holds: F,
    /// The assignments that were asked about, and have the property.
    holding: Vec<Assignment>,
    /// The answers so far.
    minimal: Vec<Assignment>,
    /// The other minimal assignments among those that are not known to lack the property.
    open: Vec<Assignment>,
}

impl<E, F: FnMut(&[Strength]) -> Result<bool, E>> MinimalSearch<F> {
    fn ask(&mut self, assignment: &[Strength]) -> Result<bool, E> {
        if self.holding.iter().any(|known| includes(assignment, known)) {
            return Ok(true);
        }
        let holds = (self.holds)(assignment)?;
        if holds {
            self.holding.push(assignment.to_vec());
        }
        Ok(holds)
    }

    /// A maximal assignment that lacks the property, above one that does. One pass is enough: a
    /// strength that gave the property still gives it when other slots have grown.
    fn grow(&mut self, mut assignment: Assignment) -> Result<Assignment, E> {
        for slot in 0..self.slots.len() {
            let current = assignment[slot];
            for strength in self.slots[slot].clone() {
                if !strength.includes(current) {
                    continue;
                }
                assignment[slot] = strength;
                if strength == current || !self.ask(&assignment)? {
                    break;
                }
            }
        }
        Ok(assignment)
    }

    /// Replaces each open assignment that `lacking` includes by the least ways to get out from
    /// under it.
    fn rule_out(&mut self, lacking: &[Strength]) {
        let is_settled = |open: &mut Assignment| includes(lacking, open);
        let settled: Vec<Assignment> = self.open.extract_if(.., is_settled).collect();
        let mut escapes = Vec::new();
        for assignment in &settled {
            for (slot, strengths) in self.slots.iter().enumerate() {
                for &strength in strengths {
                    if strength.includes(assignment[slot]) && !lacking[slot].includes(strength) {
                        let mut escape = assignment.clone();
                        escape[slot] = strength;
                        escapes.push(escape);
                    }
                }
            }
        }
        // With the weakest first, each comes after all that it includes.
        escapes.sort_by_key(|escape| guarantees(escape));
        for escape in escapes {
            let mut known = self.minimal.iter().chain(&self.open);
            if !known.any(|weaker| includes(&escape, weaker)) {
                self.open.push(escape);
            }
        }
    }
}

fn guarantees(assignment: &[Strength]) -> u32 {
    let counts = assignment.iter().map(|strength| strength.0.count_ones());
    counts.sum()
}
