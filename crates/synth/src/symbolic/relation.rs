//! Relations whose pairs are bits, with their closures and cycles.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};

use crate::circuit::{Bit, Circuit};

/// A pair of events, and the bit that says whether a relation has it.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub from: usize,
    pub to: usize,
    pub bit: Bit,
}

/// A relation between the events of a candidate. A pair that it lacks in every candidate is not kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Relation {
    /// For each event, the later ends of its pairs.
    rows: Vec<BTreeMap<usize, Bit>>,
}

impl Relation {
    pub fn get(&self, from: usize, to: usize) -> Bit {
        let bit = self.rows.get(from).and_then(|row| row.get(&to));
        bit.copied().unwrap_or(Bit::FALSE)
    }

    /// Lets it also have a pair when a bit is set.
    pub fn add(&mut self, circuit: &mut Circuit, from: usize, to: usize, bit: Bit) {
        if bit == Bit::FALSE {
            return;
        }
        if self.rows.len() <= from {
            self.rows.resize_with(from + 1, BTreeMap::new);
        }
        let known = self.rows[from].entry(to).or_insert(Bit::FALSE);
        *known = circuit.or(*known, bit);
    }

    /// Lets it lack a pair when a bit is set.
    pub fn remove(&mut self, circuit: &mut Circuit, from: usize, to: usize, bit: Bit) {
        if let Some(known) = self.rows.get_mut(from).and_then(|row| row.get_mut(&to)) {
            *known = circuit.and(*known, !bit);
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell> + Clone {
        (0..self.rows.len()).flat_map(|from| self.cells_from(from))
    }

    pub fn cells_from(&self, from: usize) -> impl Iterator<Item = Cell> + Clone {
        let row = self.rows.get(from).into_iter().flatten();
        row.map(move |(&to, &bit)| Cell { from, to, bit })
    }

    /// Adds each path of two steps through an event, from those events that are `first` or later.
    fn bypass(&mut self, circuit: &mut Circuit, middle: usize, first: usize) {
        let is_other = |event: usize| event >= first && event != middle;
        let leaving = self.cells_from(middle).filter(|cell| is_other(cell.to));
        let leaving = leaving.collect_vec();
        let starts = (0..self.rows.len()).filter(|&from| is_other(from));
        let starts = starts.filter(|&from| self.get(from, middle) != Bit::FALSE);
        for (from, next) in iproduct!(starts.collect_vec(), &leaving) {
            let path = circuit.and(self.get(from, middle), next.bit);
            self.add(circuit, from, next.to, path);
        }
    }

    /// Its transitive closure, by Warshall's algorithm.
    pub fn closure(mut self, circuit: &mut Circuit) -> Self {
        for middle in 0..self.rows.len() {
            self.bypass(circuit, middle, 0);
        }
        self
    }

    /// Whether it has a cycle. Events are taken out one by one, and a cycle shrinks until it is a loop
    /// on its last. That takes a third of the gates of a closure.
    pub fn has_cycle(mut self, circuit: &mut Circuit) -> Bit {
        let mut loops = Vec::new();
        for event in 0..self.rows.len() {
            loops.push(self.get(event, event));
            self.bypass(circuit, event, event);
        }
        circuit.any(loops)
    }

    /// This relation, and then another.
    pub fn then(&self, circuit: &mut Circuit, next: &Self) -> Self {
        let mut both = Self::default();
        for first in self.cells() {
            for second in next.cells_from(first.to) {
                let path = circuit.and(first.bit, second.bit);
                both.add(circuit, first.from, second.to, path);
            }
        }
        both
    }

    pub fn union(mut self, circuit: &mut Circuit, other: &Self) -> Self {
        for cell in other.cells() {
            self.add(circuit, cell.from, cell.to, cell.bit);
        }
        self
    }
}
