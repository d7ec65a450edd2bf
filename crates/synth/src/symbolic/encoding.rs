//! Turns a model's plan into gates over a candidate.
//!
//! The plan's tasks give each node a bound. Gates are then made from the checks downwards, for one pair
//! of one node at a time, so the many pairs that a product or `po` has and no check needs cost nothing.

use itertools::Itertools;
use litmuskit_cat::{Check, Fixpoint, Node, NodeId, Plan, Question, Task, Test};
use litmuskit_format::log::Record;
use rustc_hash::FxHashMap;

use super::bound::Bound;
use super::relation::Relation;
use super::{Chooser, Decision, Events};
use crate::circuit::{Bit, Circuit};
use crate::error::Result;

/// A slot has an access and a fence, so a chain along program order has this many steps for each.
const ROUNDS_FOR_EACH_SLOT: usize = 2;

/// What a model says of a candidate, with some decisions at its choice points.
pub struct Verdict {
    /// Whether the decisions make sense and every axiom holds.
    pub allows: Bit,
    /// Whether the flag for undefined behaviour is raised.
    pub is_undefined: Bit,
    pub decisions: Vec<Decision>,
}

/// A plan that is being turned into gates.
pub struct Encoding<'a> {
    pub(super) circuit: &'a mut Circuit,
    pub(super) events: &'a Events<'a>,
    pub(super) plan: &'a Plan,
    bounds: Vec<Bound>,
    /// For each node, all its pairs if they have been made together.
    whole: Vec<Option<Relation>>,
    /// For each other node, those that have been asked for.
    asked: Vec<FxHashMap<[usize; 2], Bit>>,
    pub(super) chooses_freely: bool,
    pub(super) decisions: Vec<Decision>,
    /// What must hold for the decisions to make sense.
    pub(super) conditions: Vec<Bit>,
}

impl<'a> Encoding<'a> {
    pub fn new(
        circuit: &'a mut Circuit,
        events: &'a Events<'a>,
        plan: &'a Plan,
        chooser: Chooser,
    ) -> Result<Self> {
        let nodes = plan.essential_nodes().len();
        let mut encoding = Self {
            circuit,
            events,
            plan,
            bounds: vec![Bound::default(); nodes],
            whole: vec![None; nodes],
            asked: vec![FxHashMap::default(); nodes],
            chooses_freely: matches!(chooser, Chooser::Solver),
            decisions: match chooser {
                Chooser::Solver => vec![Decision::default(); plan.choices.len()],
                Chooser::Given(decisions) => decisions,
            },
            conditions: Vec::new(),
        };
        encoding.run(plan.essential_tasks())?;
        Ok(encoding)
    }

    pub fn verdict(mut self) -> Verdict {
        let mut raised = Vec::new();
        for check in &self.plan.checks {
            match check.flag.as_deref() {
                None => {
                    let holds = self.holds(check);
                    self.conditions.push(holds);
                }
                Some(Record::UNDEFINED) => raised.push(self.holds(check)),
                Some(_) => {}
            }
        }
        Verdict {
            allows: self.circuit.all(self.conditions),
            is_undefined: self.circuit.any(raised),
            decisions: self.decisions,
        }
    }

    /// Whether the set that the plan's question is about has anything in it.
    pub fn has_answer(mut self) -> Bit {
        match self.plan.question {
            Some(Question::Contents(node)) => self.has_pair(node),
            _ => Bit::FALSE,
        }
    }

    fn run(&mut self, tasks: &[Task]) -> Result<()> {
        for &task in tasks {
            match task {
                Task::Compute(node) => self.prepare(node)?,
                Task::Solve(index) => self.solve(index)?,
                Task::Assign(variable, value) => {
                    let relation = self.relation(value);
                    self.set_whole(variable, relation);
                }
            }
        }
        Ok(())
    }

    fn set_whole(&mut self, node: NodeId, relation: Relation) {
        self.bounds[node.index()] = Bound::of(&relation, self.events.len());
        self.whole[node.index()] = Some(relation);
    }

    /// Gives a node its bound, and forgets what it held in an earlier round of a fixpoint.
    fn prepare(&mut self, id: NodeId) -> Result<()> {
        let relation = match &self.plan.nodes[id.index()] {
            Node::Primitive(primitive) => self.events.primitive(self.circuit, *primitive),
            Node::Tag(tag) => self.events.tag(self.circuit, tag),
            Node::Chosen(index) => self.choose(*index)?,
            node => {
                self.bounds[id.index()] =
                    Bound::of_operation(node, &self.bounds, self.events.len());
                self.whole[id.index()] = None;
                self.asked[id.index()].clear();
                return Ok(());
            }
        };
        self.set_whole(id, relation);
        Ok(())
    }

    /// Repeats the body of a `let rec` until a round changes nothing. A [`Side`](crate::Side) has only those that grow.
    fn solve(&mut self, index: usize) -> Result<()> {
        let fixpoint = &self.plan.fixpoints[index];
        // If no pair depends on itself, as when all go forward in program order, the very gates stop changing.
        self.restart(fixpoint);
        let slots = self.events.candidate.slots.len();
        for _ in 0..ROUNDS_FOR_EACH_SLOT * slots * fixpoint.variables.len() {
            if self.round(fixpoint)? == self.values(fixpoint) {
                return Ok(());
            }
        }
        // Otherwise the solver must show that the last round has added nothing in any candidate.
        self.restart(fixpoint);
        loop {
            let before = self.round(fixpoint)?;
            let mut gains = Vec::new();
            for (new, old) in self.values(fixpoint).iter().zip(&before) {
                for cell in new.cells() {
                    gains.push(self.circuit.and(cell.bit, !old.get(cell.from, cell.to)));
                }
            }
            let has_gained = self.circuit.any(gains);
            if !self.circuit.can_hold(&[has_gained])? {
                // The earlier gates say the same, and are fewer.
                for (&variable, old) in fixpoint.variables.iter().zip(before) {
                    self.set_whole(variable, old);
                }
                return Ok(());
            }
        }
    }

    fn restart(&mut self, fixpoint: &Fixpoint) {
        for &variable in &fixpoint.variables {
            self.set_whole(variable, Relation::default());
        }
    }

    fn values(&mut self, fixpoint: &Fixpoint) -> Vec<Relation> {
        let variables = fixpoint.variables.iter();
        variables.map(|&own| self.relation(own)).collect()
    }

    /// Runs the body of a `let rec`, and gives what its variables held before.
    fn round(&mut self, fixpoint: &Fixpoint) -> Result<Vec<Relation>> {
        let before = self.values(fixpoint);
        self.run(&fixpoint.body)?;
        Ok(before)
    }

    /// All the pairs of a node.
    pub(super) fn relation(&mut self, node: NodeId) -> Relation {
        self.relation_where(node, |_, _| true)
    }

    fn relation_where(&mut self, node: NodeId, keep: impl Fn(usize, usize) -> bool) -> Relation {
        let pairs = self.bounds[node.index()].pairs();
        let pairs = pairs.filter(|&(from, to)| keep(from, to)).collect_vec();
        let mut relation = Relation::default();
        for (from, to) in pairs {
            let bit = self.cell(node, from, to);
            relation.add(self.circuit, from, to, bit);
        }
        relation
    }

    /// Whether a node holds a pair.
    pub(super) fn cell(&mut self, node: NodeId, from: usize, to: usize) -> Bit {
        let index = node.index();
        if !self.bounds[index].has(from, to) {
            return Bit::FALSE;
        }
        if let Some(whole) = &self.whole[index] {
            return whole.get(from, to);
        }
        if let Some(&known) = self.asked[index].get(&[from, to]) {
            return known;
        }
        let bit = self.new_cell(node, from, to);
        self.asked[index].insert([from, to], bit);
        bit
    }

    fn new_cell(&mut self, node: NodeId, from: usize, to: usize) -> Bit {
        match self.plan.nodes[node.index()] {
            Node::Union(one, other) => {
                let first = self.cell(one, from, to);
                let second = self.cell(other, from, to);
                self.circuit.or(first, second)
            }
            Node::Intersection(one, other) => self.both([one, other], [from, from], [to, to]),
            Node::Product(rows, columns) => self.both([rows, columns], [from, to], [from, to]),
            Node::Difference(kept, removed) => {
                let first = self.cell(kept, from, to);
                let second = self.cell(removed, from, to);
                self.circuit.and(first, !second)
            }
            Node::Sequence(first, second) => {
                let middles = self.bounds[first.index()].after(from);
                let onward = &self.bounds[second.index()];
                let mut paths = Vec::new();
                for middle in middles.filter(|&own| onward.has(own, to)).collect_vec() {
                    paths.push(self.both([first, second], [from, middle], [middle, to]));
                }
                self.circuit.any(paths)
            }
            Node::Inverse(operand) => self.cell(operand, to, from),
            Node::Solved(variable) => self.cell(variable, from, to),
            Node::Domain(operand) => self.has_pair_where(operand, |start, _| start == from),
            Node::Range(operand) => self.has_pair_where(operand, |_, end| end == to),
            Node::Closure(operand) => {
                let closure = self.relation(operand).closure(self.circuit);
                self.whole[node.index()].insert(closure).get(from, to)
            }
            _ => unreachable!("every other node is whole or empty"),
        }
    }

    /// Whether each of two nodes holds its own pair. The second is not looked at if the first never does.
    fn both(&mut self, nodes: [NodeId; 2], from: [usize; 2], to: [usize; 2]) -> Bit {
        let first = self.cell(nodes[0], from[0], to[0]);
        if first == Bit::FALSE {
            return first;
        }
        let second = self.cell(nodes[1], from[1], to[1]);
        self.circuit.and(first, second)
    }

    fn has_pair_where(&mut self, node: NodeId, keep: impl Fn(usize, usize) -> bool) -> Bit {
        let relation = self.relation_where(node, keep);
        self.circuit.any(relation.cells().map(|cell| cell.bit))
    }

    fn has_pair(&mut self, node: NodeId) -> Bit {
        self.has_pair_where(node, |_, _| true)
    }

    fn has_cycle(&mut self, node: NodeId) -> Bit {
        let paths = self.bounds[node.index()].closure();
        let on_cycles = self.relation_where(node, |from, to| paths.has(to, from));
        on_cycles.has_cycle(self.circuit)
    }

    fn holds(&mut self, check: &Check) -> Bit {
        let fails = match (check.test, &self.plan.nodes[check.node.index()]) {
            (Test::Acyclic, _) => self.has_cycle(check.node),
            (Test::Irreflexive, &Node::Closure(operand)) => self.has_cycle(operand),
            (Test::Irreflexive, _) => self.has_pair_where(check.node, |from, to| from == to),
            (Test::Empty, _) => self.has_pair(check.node),
        };
        fails.being(check.negated)
    }
}
