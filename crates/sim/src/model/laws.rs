//! What the axioms of a plan are proved to imply.
//!
//! A law says that some [patterns](super::pattern) never occur. It is proved by finding, for each,
//! an axiom that fails on the pairs which its relation must hold wherever the pattern occurs. A law
//! that is not proved may still be true.

use super::bracket::Brackets;
use super::implied::{Premises, implied};
use super::pattern::Maker::{Nobody, Thread, Unknown};
use super::pattern::{Members, Occurrence, Pattern};
use crate::relation::{Matrix, Row, passes};
use litmuskit_cat::{Check, Choice, Node, NodeId, Plan, Primitive, Task, Test};

/// The ways to break coherence.
const INCOHERENT: [Pattern; 6] = [
    // CoWW
    Pattern {
        po: Some([0, 1]),
        co: &[[1, 0]],
        ..Pattern::of(&[Thread(0), Thread(0)])
    },
    // CoRW1
    Pattern {
        po: Some([0, 1]),
        rf: &[[1, 0]],
        ..Pattern::of(&[Thread(0), Thread(0)])
    },
    // CoRW2
    Pattern {
        po: Some([0, 1]),
        rf: &[[2, 0]],
        co: &[[1, 2]],
        ..Pattern::of(&[Thread(0), Thread(0), Unknown])
    },
    // CoWR
    Pattern {
        po: Some([0, 1]),
        rf: &[[2, 1]],
        co: &[[2, 0]],
        ..Pattern::of(&[Thread(0), Thread(0), Unknown])
    },
    // CoRR
    Pattern {
        po: Some([0, 1]),
        rf: &[[2, 0], [3, 1]],
        co: &[[3, 2]],
        ..Pattern::of(&[Thread(0), Thread(0), Unknown, Unknown])
    },
    // An update reads from a later write. This also covers CoRR where its first read is the write
    // that the second reads from.
    Pattern {
        rf: &[[1, 0]],
        co: &[[0, 1]],
        ..Pattern::of(&[Thread(0), Unknown])
    },
];

/// Event 1 comes between an update and the write that it reads from.
const BROKEN_UPDATE: Pattern = Pattern {
    rf: &[[2, 0]],
    co: &[[2, 1], [1, 0], [2, 0]],
    ..Pattern::of(&[Thread(0), Unknown, Unknown])
};

/// Another thread's write comes between a write and the one that its read reads from.
const fn broken_pair(tie: Primitive) -> Pattern {
    Pattern {
        rf: &[[3, 0]],
        co: &[[3, 2], [2, 1], [3, 1]],
        tie: Some((tie, [0, 1])),
        ..Pattern::of(&[Thread(0), Thread(0), Thread(1), Unknown])
    }
}

/// The initial write, and any other.
const INITIAL_AND_LATER: Pattern = Pattern {
    co: &[[0, 1]],
    ..Pattern::of(&[Nobody, Thread(0)])
};

/// Any write, and the final one.
const EARLIER_AND_FINAL: Pattern = Pattern {
    co: &[[0, 1]],
    last: Some(1),
    ..Pattern::of(&[Unknown, Thread(0)])
};

/// What holds in every execution that a plan allows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Laws {
    /// The choice point that orders all the writes of each location, from the initial one. It may
    /// order other events too, and its base may demand more. Without one, there are no laws but
    /// [`Self::orders`].
    pub co: Option<usize>,
    /// Whether CoWW, CoRW1, CoRW2, CoWR and CoRR are forbidden, and so is an update that reads from
    /// a later write.
    pub is_coherent: bool,
    /// Whether no other thread's write comes between the write of an `amo` or `lxsx` pair and the
    /// one that its read reads from.
    pub atomic_pairs: bool,
    /// Whether no write, of any thread, comes between an update and the write that it reads from.
    pub atomic_updates: bool,
    /// Whether the final write of a location is the last in [`Self::co`].
    pub final_is_last: bool,
    /// The nodes that have no cycle.
    pub orders: Vec<NodeId>,
    /// The axioms, as indices of the plan's checks, that hold in every execution that keeps the
    /// laws of coherence and atomicity above.
    pub implied: Vec<usize>,
}

impl Laws {
    pub fn of(plan: &Plan) -> Self {
        let mut laws = Self {
            orders: orders(plan),
            ..Self::default()
        };
        let mut prover = Prover::new(plan);
        laws.co = (0..plan.choices.len()).find(|&index| prover.demands(index, INITIAL_AND_LATER));
        let Some(co) = laws.co else {
            return laws;
        };
        laws.final_is_last = prover.demands(co, EARLIER_AND_FINAL);
        let mut forbids = |pattern: Pattern| prover.forbids(co, pattern);
        laws.is_coherent = INCOHERENT.into_iter().all(&mut forbids);
        laws.atomic_updates = forbids(BROKEN_UPDATE);
        laws.atomic_pairs =
            forbids(broken_pair(Primitive::Atomic)) && forbids(broken_pair(Primitive::Reserved));
        let nothing = Premises {
            is_empty: &|_| false,
            lacks_updates: false,
        };
        laws.implied = laws.implied_given(plan, &nothing);
        laws
    }

    /// [`Self::implied`], with the further axioms that are implied in some executions, or that are
    /// about nothing in them.
    pub fn implied_given(&self, plan: &Plan, premises: &Premises) -> Vec<usize> {
        implied(plan, self, premises)
    }
}

/// An axiom that demands a property, with the tasks that compute its relation once those are known.
struct Candidate<'a> {
    axiom: &'a Check,
    tasks: Option<Vec<Task>>,
}

/// Evaluates the parts of a plan on patterns.
struct Prover<'a> {
    plan: &'a Plan,
    /// The one that last ruled a pattern out comes first, since it is the likeliest to do so again.
    candidates: Vec<Candidate<'a>>,
    brackets: Brackets<Members>,
}

impl<'a> Prover<'a> {
    fn new(plan: &'a Plan) -> Self {
        let axioms = plan.axioms().filter(|axiom| !axiom.negated);
        let candidates = axioms.map(|axiom| Candidate { axiom, tasks: None });
        Self {
            plan,
            candidates: candidates.collect(),
            brackets: Brackets::blank(plan),
        }
    }

    /// Whether the choice point at `index` orders the two writes of a pattern by location, and
    /// always puts event 0 first.
    fn demands(&mut self, index: usize, pattern: Pattern) -> bool {
        let Choice::Order {
            set,
            base,
            by_location: true,
        } = self.plan.choices[index].choice
        else {
            return false;
        };
        let tasks = tasks_behind(self.plan, &[set, base]);
        let occurrence = Occurrence { pattern, co: None };
        self.brackets.run(self.plan, &tasks, &occurrence);
        let has_both = pattern.members() & !self.brackets[set].must.selves == 0;
        has_both && self.brackets[base].must.distinct[1].has(0_usize)
    }

    /// Whether every execution with a pattern breaks an axiom.
    fn forbids(&mut self, co: usize, pattern: Pattern) -> bool {
        let occurrence = Occurrence {
            pattern,
            co: Some(co),
        };
        let broken = (0..self.candidates.len()).find(|&index| self.breaks(&occurrence, index));
        if let Some(index) = broken {
            self.candidates[..=index].rotate_right(1);
            return true;
        }
        let cases = pattern.cases();
        !cases.is_empty() && cases.into_iter().all(|case| self.forbids(co, case))
    }

    /// Whether the candidate at `index` surely fails.
    fn breaks(&mut self, occurrence: &Occurrence, index: usize) -> bool {
        let Candidate { axiom, tasks } = &mut self.candidates[index];
        let tasks = tasks.get_or_insert_with(|| tasks_behind(self.plan, &[axiom.node]));
        self.brackets.run(self.plan, tasks, occurrence);

        // A class of one event has no pair of different events, and the other class may be empty.
        let members = occurrence.pattern.members();
        let must = &self.brackets[axiom.node].must;
        let distinct = must.distinct.difference(&Matrix::diagonal(members));
        let pairs = distinct.union(&Matrix::diagonal(must.selves));
        !passes(axiom.test, &pairs.select(members, members))
    }
}

/// The tasks that some nodes are computed by, not counting what choices are made from.
fn tasks_behind(plan: &Plan, nodes: &[NodeId]) -> Vec<Task> {
    let mut is_needed = vec![false; plan.essential_nodes().len()];
    for node in nodes {
        is_needed[node.index()] = true;
    }
    let mut tasks = Vec::new();
    for &task in plan.essential_tasks().iter().rev() {
        match task {
            Task::Compute(node) if is_needed[node.index()] => {
                for operand in plan.nodes[node.index()].operands() {
                    is_needed[operand.index()] = true;
                }
            }
            Task::Solve(index) => {
                let fixpoint = &plan.fixpoints[index];
                if !fixpoint.variables.iter().any(|own| is_needed[own.index()]) {
                    continue;
                }
                for input in &fixpoint.inputs {
                    is_needed[input.index()] = true;
                }
            }
            Task::Compute(_) | Task::Assign(..) => continue,
        }
        tasks.push(task);
    }
    tasks.reverse();
    tasks
}

/// The nodes that the axioms force to be acyclic.
fn orders(plan: &Plan) -> Vec<NodeId> {
    let mut is_reflexive = vec![false; plan.essential_nodes().len()];
    for (index, node) in plan.essential_nodes().iter().enumerate() {
        is_reflexive[index] = match *node {
            Node::Primitive(Primitive::Identity) => true,
            Node::Union(a, b) => is_reflexive[a.index()] || is_reflexive[b.index()],
            Node::Sequence(a, b) => is_reflexive[a.index()] && is_reflexive[b.index()],
            Node::Closure(a) => is_reflexive[a.index()],
            _ => false,
        };
    }

    let mut orders = Vec::new();
    let mut is_irreflexive = vec![false; is_reflexive.len()];
    for axiom in plan.axioms().filter(|axiom| !axiom.negated) {
        match axiom.test {
            Test::Acyclic => orders.push(axiom.node),
            Test::Irreflexive => is_irreflexive[axiom.node.index()] = true,
            Test::Empty => {}
        }
    }
    // Whatever an irreflexive relation includes is irreflexive too.
    for (index, node) in plan.essential_nodes().iter().enumerate().rev() {
        if !is_irreflexive[index] {
            continue;
        }
        match *node {
            Node::Closure(_) => orders.push(NodeId(index as u32)),
            Node::Union(a, b) => {
                is_irreflexive[a.index()] = true;
                is_irreflexive[b.index()] = true;
            }
            Node::Sequence(a, b) => {
                is_irreflexive[a.index()] |= is_reflexive[b.index()];
                is_irreflexive[b.index()] |= is_reflexive[a.index()];
            }
            _ => {}
        }
    }
    orders.sort_unstable();
    orders.dedup();
    orders
}
