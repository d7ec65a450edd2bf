//! Relations on at most 64 events, each operation written as its definition.

/// Bit `b` of row `a` says whether `a` is related to `b`. A set is its identity relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation(Vec<u64>);

impl Relation {
    pub fn empty(events: usize) -> Self {
        assert!(events <= 64, "the reference takes at most 64 events");
        Self(vec![0; events])
    }

    pub fn of(events: usize, is_related: impl Fn(usize, usize) -> bool) -> Self {
        let mut relation = Self::empty(events);
        for a in 0..events {
            for b in (0..events).filter(|&b| is_related(a, b)) {
                relation.insert(a, b);
            }
        }
        relation
    }

    pub fn set(events: usize, is_member: impl Fn(usize) -> bool) -> Self {
        let mut set = Self::empty(events);
        for event in (0..events).filter(|&event| is_member(event)) {
            set.insert(event, event);
        }
        set
    }

    pub fn insert(&mut self, a: usize, b: usize) {
        self.0[a] |= 1 << b;
    }

    pub fn has(&self, a: usize, b: usize) -> bool {
        (self.0[a] >> b) & 1 == 1
    }

    fn events(&self) -> usize {
        self.0.len()
    }

    /// The events of a set.
    pub fn members(&self) -> Vec<usize> {
        (0..self.events())
            .filter(|&event| self.has(event, event))
            .collect()
    }

    pub fn pairs(&self) -> Vec<(u16, u16)> {
        let all = itertools::iproduct!(0..self.events(), 0..self.events());
        all.filter(|&(a, b)| self.has(a, b))
            .map(|(a, b)| (a as u16, b as u16))
            .collect()
    }

    fn row_by_row(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let rows = self.0.iter().zip(&other.0);
        Self(rows.map(|(&own, &others)| combine(own, others)).collect())
    }

    pub fn union(&self, other: &Self) -> Self {
        self.row_by_row(other, |own, others| own | others)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.row_by_row(other, |own, others| own & others)
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.row_by_row(other, |own, others| own & !others)
    }

    pub fn sequence(&self, other: &Self) -> Self {
        let mut result = Self::empty(self.events());
        for a in (0..self.events()).filter(|&a| self.0[a] != 0) {
            for middle in (0..self.events()).filter(|&middle| self.has(a, middle)) {
                result.0[a] |= other.0[middle];
            }
        }
        result
    }

    /// Relates each member of this set to each member of the other.
    pub fn product(&self, other: &Self) -> Self {
        let members_of_other = other.0.iter().fold(0, |all, row| all | row);
        let mut result = Self::empty(self.events());
        for a in (0..self.events()).filter(|&a| self.0[a] != 0) {
            result.0[a] = members_of_other;
        }
        result
    }

    pub fn inverse(&self) -> Self {
        Self::of(self.events(), |a, b| self.has(b, a))
    }

    /// Warshall's algorithm.
    pub fn closure(&self) -> Self {
        let mut result = self.clone();
        for middle in (0..self.events()).filter(|&middle| self.0[middle] != 0) {
            for a in 0..self.events() {
                if result.has(a, middle) {
                    result.0[a] |= result.0[middle];
                }
            }
        }
        result
    }

    pub fn domain(&self) -> Self {
        Self::set(self.events(), |event| self.0[event] != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&row| row == 0)
    }

    pub fn is_irreflexive(&self) -> bool {
        self.members().is_empty()
    }

    pub fn is_acyclic(&self) -> bool {
        self.closure().is_irreflexive()
    }
}
