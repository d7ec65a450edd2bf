//! One machine for all the parts of all the executions of a program.
//!
//! A *part* has a prefix of each thread, and the initial writes of what those access. It has every
//! event of an access or none. Its inputs must hold no pair that the whole execution lacks. Most
//! operations only grow with their operands, so their values on the part are lower bounds too. A
//! difference needs more: its right side must be *settled*, which is to have just the same pairs of
//! the part's events as it will have in the end.
//!
//! While events may still be added, these are settled:
//!
//! - Tags, kinds, `id`, `IW`, `po`, `loc`, `int`, `ext`, `sm`, `same-instance`, `amo` and `lxsx`.
//!   The inputs must hold all their pairs of the part's events. No other input is relied on, so
//!   `rf`, a choice, `FW` or a dependency may hold any subset of its pairs.
//! - What is computed pair by pair from settled nodes: `|`, `&`, `\`, `*` and `^-1`.
//! - What passes through a third event, if the nodes are settled and that event must be in the
//!   part. So it is if it comes just before one of the part's events in a relation that *looks
//!   back*, as `po` does, or just after one in the inverse of such a relation.
//!
//! By induction on its rounds, the same holds of a fixpoint. Once no more events will come, a node
//! is settled when all that it is computed from is decided.

use super::store::Store;
use super::{NodeState, TapeMachine};
use crate::model::Foresight;
use crate::relation::{EVENTS, LASTS, Matrix, Open, READS, Row, choice_bit};
use litmuskit_cat::{Node, NodeId, Primitive, Task};

impl<R: Row> TapeMachine<R> {
    /// A machine for the plan of a foresight. Every input starts empty. Every node that is not
    /// surely empty waits for [`EVENTS`] at least.
    pub fn growing(foresight: &Foresight) -> Self {
        let plan = &foresight.plan;
        let count = plan.essential_nodes().len();
        let mut analysis = Analysis {
            foresight,
            growths: vec![Growth::EMPTY; count],
        };
        analysis.run(plan.essential_tasks());

        let mut nodes = Vec::with_capacity(count);
        for (id, growth) in (0..).map(NodeId).zip(&analysis.growths) {
            // The variables of a fixpoint are solved together, so none is left out.
            let is_variable = matches!(plan.nodes[id.index()], Node::Variable(..));
            let is_empty = foresight.is_empty(id) && !is_variable;
            let waits = if is_empty { 0 } else { growth.waits | EVENTS };
            nodes.push(NodeState {
                settles_after: if growth.is_settled { 0 } else { waits },
                is_empty,
                is_set: foresight.is_set(id),
                ..NodeState::new(foresight.same_as(id), waits)
            });
        }
        Self::with_nodes(nodes, Store::new(vec![Matrix::EMPTY; count], |_| true))
    }
}

/// How a node behaves as an execution grows.
#[derive(Clone, Copy, PartialEq)]
struct Growth {
    /// The decisions that it depends on.
    waits: Open,
    /// Whether it is settled in every part.
    is_settled: bool,
    /// Whether a part has every event that it leads from to one of the part's.
    looks_back: bool,
    /// Whether a part has every event that it leads to from one of the part's.
    looks_ahead: bool,
}

impl Growth {
    const EMPTY: Self = Self {
        waits: 0,
        is_settled: true,
        looks_back: true,
        looks_ahead: true,
    };

    const fn unsettled(waits: Open) -> Self {
        Self {
            waits,
            is_settled: false,
            looks_back: false,
            looks_ahead: false,
        }
    }

    fn of_primitive(primitive: Primitive) -> Self {
        use Primitive::*;
        let settled = |looks_back, looks_ahead| Self {
            looks_back,
            looks_ahead,
            ..Self::EMPTY
        };
        match primitive {
            FinalWrites => Self::unsettled(LASTS),
            ReadsFrom | DifferentValues => Self::unsettled(READS),
            ProgramOrder | Atomic | Reserved => settled(true, false),
            SameLocation | SameObject | Internal | External | SameInstance => settled(false, false),
            Identity | SameAccess => settled(true, true),
            _ if primitive.is_set() => settled(true, true),
            _ => Self::unsettled(0),
        }
    }

    /// What holds of both. That is also what holds of their union.
    fn meet(self, other: Self) -> Self {
        Self {
            waits: self.waits | other.waits,
            is_settled: self.is_settled && other.is_settled,
            looks_back: self.looks_back && other.looks_back,
            looks_ahead: self.looks_ahead && other.looks_ahead,
        }
    }

    /// That of a node which also lies within another.
    fn within(self, other: Self) -> Self {
        Self {
            looks_back: self.looks_back || other.looks_back,
            looks_ahead: self.looks_ahead || other.looks_ahead,
            ..self
        }
    }

    /// That of a node which passes through a third event.
    fn through(self, is_in_part: bool) -> Self {
        Self {
            is_settled: self.is_settled && is_in_part,
            ..self
        }
    }
}

/// Works out the growth of each node of a plan.
struct Analysis<'a> {
    foresight: &'a Foresight,
    growths: Vec<Growth>,
}

impl Analysis<'_> {
    fn of(&self, node: NodeId) -> Growth {
        self.growths[node.index()]
    }

    /// Says whether a variable has changed. Less and less is known of each, so a fixpoint settles.
    fn run(&mut self, tasks: &[Task]) -> bool {
        let mut has_changed = false;
        for &task in tasks {
            match task {
                Task::Compute(node) => self.growths[node.index()] = self.compute(node),
                Task::Solve(index) => {
                    let mut is_changing = true;
                    while is_changing {
                        is_changing = self.run(&self.foresight.plan.fixpoints[index].body);
                    }
                }
                Task::Assign(variable, definition) => {
                    let growth = self.of(variable).meet(self.of(definition));
                    has_changed |= growth != self.of(variable);
                    self.growths[variable.index()] = growth;
                }
            }
        }
        has_changed
    }

    fn compute(&self, id: NodeId) -> Growth {
        let foresight = self.foresight;
        if foresight.is_empty(id) {
            return Growth::EMPTY;
        }
        if foresight.same_as(id) != id {
            return self.of(foresight.same_as(id));
        }
        let growth = self.of_operation(id);
        if foresight.is_set(id) {
            growth.within(Growth::EMPTY)
        } else {
            growth
        }
    }

    fn of_operation(&self, id: NodeId) -> Growth {
        let plan = &self.foresight.plan;
        let node = &plan.nodes[id.index()];
        let mut operands = node.operands().map(|operand| self.of(operand));
        let a = operands.next().unwrap_or(Growth::EMPTY);
        let b = operands.next().unwrap_or(a);
        let both = a.meet(b);
        match *node {
            Node::Empty | Node::Tag(_) => Growth::EMPTY,
            Node::Primitive(primitive) => Growth::of_primitive(primitive),
            Node::Literal(_) => unreachable!("only answers name events, and these are all empty"),
            Node::Chosen(index) => {
                let mut waits = choice_bit(index);
                for input in plan.choices[index].choice.inputs() {
                    waits |= self.of(input).waits;
                }
                Growth::unsettled(waits)
            }
            Node::Variable(..) => self.of(id),
            Node::Union(..) | Node::Solved(_) => both,
            Node::Intersection(..) => both.within(a).within(b),
            Node::Difference(..) => both.within(a),
            Node::Product(..) => Growth {
                looks_back: false,
                looks_ahead: false,
                ..both
            },
            Node::Inverse(_) => Growth {
                looks_back: a.looks_ahead,
                looks_ahead: a.looks_back,
                ..a
            },
            Node::Sequence(..) | Node::Closure(_) => both.through(a.looks_ahead || b.looks_back),
            Node::Domain(_) => a.through(a.looks_ahead),
            Node::Range(_) => a.through(a.looks_back),
        }
    }
}
