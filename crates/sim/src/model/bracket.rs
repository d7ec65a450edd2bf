//! Evaluates a plan on classes of events, giving each node the pairs that it must hold and those
//! that it may hold.
//!
//! The classes divide up the events of any execution that is of interest. A class may have any
//! number of events, or none, unless it is *single*: then it has exactly one. An upper bound
//! follows paths through any class. A lower bound follows them only through single ones, since
//! nothing says that the others have an event to pass through. A difference swaps the bounds of its
//! right side.

use crate::relation::{Matrix, Row};
use litmuskit_cat::{Choice, Fixpoint, Node, NodeId, Plan, Primitive, Task};

/// Some pairs of events, by their classes.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ClassPairs<R: Row> {
    /// Pairs of two different events, which may be of one class.
    pub distinct: Matrix<R>,
    /// Pairs of an event with itself.
    pub selves: R,
}

impl<R: Row> ClassPairs<R> {
    pub const NONE: Self = Self::set(R::NONE);

    pub const fn set(selves: R) -> Self {
        Self {
            distinct: Matrix::EMPTY,
            selves,
        }
    }

    /// Pairs of which none relates an event to itself.
    pub fn irreflexive(distinct: Matrix<R>) -> Self {
        Self {
            distinct,
            selves: R::NONE,
        }
    }

    pub fn product(left: R, right: R) -> Self {
        Self {
            distinct: Matrix::product(left, right),
            selves: left & right,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.selves.is_none() && self.is_set()
    }

    pub fn is_set(&self) -> bool {
        self.distinct.is_empty()
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.difference(other).is_empty()
    }

    /// The classes that it relates in either way.
    pub fn merged(&self) -> Matrix<R> {
        self.distinct.union(&Matrix::diagonal(self.selves))
    }

    pub fn domain(&self) -> R {
        self.distinct.domain() | self.selves
    }

    pub fn range(&self) -> R {
        self.distinct.range() | self.selves
    }

    pub fn union(&self, other: &Self) -> Self {
        Self {
            distinct: self.distinct.union(&other.distinct),
            selves: self.selves | other.selves,
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self {
            distinct: self.distinct.intersection(&other.distinct),
            selves: self.selves & other.selves,
        }
    }

    pub fn difference(&self, other: &Self) -> Self {
        Self {
            distinct: self.distinct.difference(&other.distinct),
            selves: self.selves & !other.selves,
        }
    }

    fn inverse(&self) -> Self {
        Self {
            distinct: self.distinct.inverse(),
            selves: self.selves,
        }
    }

    /// Its pairs of different events that end at the one event of a class in `singles`.
    fn onto(&self, singles: R) -> Matrix<R> {
        let ending_there = self.distinct.select(!R::NONE, singles);
        ending_there.difference(&Matrix::diagonal(singles))
    }

    /// `self ; other`, given the paths on which both take a step to a different event.
    fn sequence(&self, other: &Self, two_steps: &Matrix<R>) -> Self {
        let first_step = self.distinct.select(!R::NONE, other.selves);
        let second_step = other.distinct.select(self.selves, !R::NONE);
        Self {
            distinct: two_steps.union(&first_step).union(&second_step),
            selves: (self.selves & other.selves) | two_steps.loops(),
        }
    }

    /// What `self ; other` must hold, if each must hold its own pairs.
    fn sure_sequence(&self, other: &Self, singles: R) -> Self {
        let onward = other.distinct.difference(&Matrix::diagonal(singles));
        self.sequence(other, &self.onto(singles).sequence(&onward))
    }

    /// What `self+` must hold, likewise.
    fn sure_closure(&self, singles: R) -> Self {
        let mut closure = *self;
        loop {
            let longer = closure.union(&closure.sure_sequence(&closure, singles));
            if longer == closure {
                return closure;
            }
            closure = longer;
        }
    }
}

/// What a node holds in every execution of interest.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Bracket<R: Row> {
    /// It holds every such pair.
    pub must: ClassPairs<R>,
    /// It holds no other pair.
    pub may: ClassPairs<R>,
}

impl<R: Row> Bracket<R> {
    pub const EMPTY: Self = Self::at_most(ClassPairs::NONE);

    pub const fn at_most(may: ClassPairs<R>) -> Self {
        Self {
            must: ClassPairs::NONE,
            may,
        }
    }

    /// That of a set.
    pub fn set(must: R, may: R) -> Self {
        Self {
            must: ClassPairs::set(must),
            may: ClassPairs::set(may),
        }
    }
}

/// The classes, and what the leaves of a plan hold on them.
pub(super) trait Universe<R: Row> {
    /// Every class.
    fn all(&self) -> R;

    /// The classes that have exactly one event.
    fn singles(&self) -> R;

    fn primitive(&self, primitive: Primitive) -> Bracket<R>;

    fn tag(&self, name: &str) -> Bracket<R>;

    /// What is chosen at the choice point at `index`, given the brackets so far.
    fn choice(&self, index: usize, choice: &Choice, brackets: &Brackets<R>) -> Bracket<R>;
}

/// The bracket of each essential node of a plan.
pub(super) struct Brackets<R: Row>(Vec<Bracket<R>>);

impl<R: Row> std::ops::Index<NodeId> for Brackets<R> {
    type Output = Bracket<R>;
    fn index(&self, node: NodeId) -> &Bracket<R> {
        &self.0[node.index()]
    }
}

impl<R: Row> Brackets<R> {
    /// Room for a plan's brackets. One means nothing until its task has [run](Self::run).
    pub fn blank(plan: &Plan) -> Self {
        Self(vec![Bracket::EMPTY; plan.essential_nodes().len()])
    }

    pub fn of(plan: &Plan, universe: &impl Universe<R>) -> Self {
        let mut brackets = Self::blank(plan);
        brackets.run(plan, plan.essential_tasks(), universe);
        brackets
    }

    /// Runs some tasks from outside any fixpoint.
    pub fn run(&mut self, plan: &Plan, tasks: &[Task], universe: &impl Universe<R>) {
        self.run_round(plan, tasks, universe, true);
    }

    /// Says whether a variable has changed.
    fn run_round(
        &mut self,
        plan: &Plan,
        tasks: &[Task],
        universe: &impl Universe<R>,
        is_monotone: bool,
    ) -> bool {
        let mut has_changed = false;
        for &task in tasks {
            match task {
                Task::Compute(node) => self.0[node.index()] = self.compute(plan, node, universe),
                Task::Solve(index) => self.solve(plan, &plan.fixpoints[index], universe),
                Task::Assign(variable, definition) => {
                    // Unless the equations are monotone, a variable may lose what it has had. Its
                    // bracket then covers every round, the first included, in which it is empty.
                    let mut bracket = self[variable];
                    bracket.may = bracket.may.union(&self[definition].may);
                    if is_monotone {
                        bracket.must = bracket.must.union(&self[definition].must);
                    }
                    has_changed |= bracket != self[variable];
                    self.0[variable.index()] = bracket;
                }
            }
        }
        has_changed
    }

    /// The brackets of the variables only grow, so this ends.
    fn solve(&mut self, plan: &Plan, fixpoint: &Fixpoint, universe: &impl Universe<R>) {
        for variable in &fixpoint.variables {
            self.0[variable.index()] = Bracket::EMPTY;
        }
        let mut is_changing = true;
        while is_changing {
            is_changing = self.run_round(plan, &fixpoint.body, universe, fixpoint.is_monotone);
        }
    }

    fn compute(&self, plan: &Plan, id: NodeId, universe: &impl Universe<R>) -> Bracket<R> {
        let singles = universe.singles();
        match plan.nodes[id.index()] {
            Node::Empty => Bracket::EMPTY,
            Node::Primitive(primitive) => universe.primitive(primitive),
            Node::Tag(ref name) => universe.tag(name),
            // Its pairs are one execution's answer to a question, and may be any.
            Node::Literal(_) => {
                Bracket::at_most(ClassPairs::product(universe.all(), universe.all()))
            }
            Node::Chosen(index) => universe.choice(index, &plan.choices[index].choice, self),
            Node::Variable(..) => self[id],
            Node::Solved(variable) => self[variable],
            Node::Union(a, b) => Bracket {
                must: self[a].must.union(&self[b].must),
                may: self[a].may.union(&self[b].may),
            },
            Node::Intersection(a, b) => Bracket {
                must: self[a].must.intersection(&self[b].must),
                may: self[a].may.intersection(&self[b].may),
            },
            Node::Difference(a, b) => Bracket {
                must: self[a].must.difference(&self[b].may),
                may: self[a].may.difference(&self[b].must),
            },
            Node::Product(a, b) => Bracket {
                must: ClassPairs::product(self[a].must.selves, self[b].must.selves),
                may: ClassPairs::product(self[a].may.range(), self[b].may.range()),
            },
            Node::Inverse(a) => Bracket {
                must: self[a].must.inverse(),
                may: self[a].may.inverse(),
            },
            Node::Sequence(a, b) => {
                let two_steps = self[a].may.distinct.sequence(&self[b].may.distinct);
                Bracket {
                    must: self[a].must.sure_sequence(&self[b].must, singles),
                    may: self[a].may.sequence(&self[b].may, &two_steps),
                }
            }
            Node::Closure(a) => {
                let distinct = self[a].may.distinct.closure();
                let selves = self[a].may.selves | distinct.loops();
                Bracket {
                    must: self[a].must.sure_closure(singles),
                    may: ClassPairs { distinct, selves },
                }
            }
            Node::Domain(a) => {
                let Bracket { must, may } = &self[a];
                Bracket::set(must.selves | must.onto(singles).domain(), may.domain())
            }
            Node::Range(a) => {
                let Bracket { must, may } = &self[a];
                let reached = must.inverse().onto(singles).domain();
                Bracket::set(must.selves | reached, may.range())
            }
        }
    }
}
