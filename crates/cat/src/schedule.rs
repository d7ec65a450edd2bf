//! Puts the graph in an order of evaluation, leaving out what nothing uses and hoisting out of each
//! fixpoint what does not depend on its variables.

use crate::graph::Graph;
use crate::{Choice, Fixpoint, Node, NodeId, Plan, Question, Task};

/// Fills in the nodes, tasks, fixpoints and choices of a plan whose other parts refer to `graph`.
pub(crate) fn schedule(graph: &Graph, mut plan: Plan) -> Plan {
    let mut scheduler = Scheduler {
        graph,
        renamed: vec![None; graph.len()],
        nodes: Vec::new(),
        fixpoints: Vec::new(),
        levels: vec![Vec::new(); 65],
    };
    for check in &mut plan.checks {
        check.node = scheduler.place(check.node);
    }
    for (choice, node) in &graph.choices {
        let node = scheduler.place(*node);
        let choice = match choice {
            &Choice::Order {
                set,
                base,
                by_location,
            } => Choice::Order {
                set: scheduler.place(set),
                base: scheduler.place(base),
                by_location,
            },
            Choice::OneOf(options) => Choice::OneOf(
                options
                    .iter()
                    .map(|&option| scheduler.place(option))
                    .collect(),
            ),
        };
        plan.choices.push((choice, node));
    }
    if let Some(Question::Contents(node)) = &mut plan.question {
        *node = scheduler.place(*node);
        (plan.bindings, plan.shown) = Default::default();
    }
    plan.essential_node_count = scheduler.nodes.len();
    plan.essential_task_count = scheduler.levels[0].len();
    for binding in plan.bindings.iter_mut().chain(&mut plan.shown) {
        binding.node = scheduler.place(binding.node);
    }
    Plan {
        nodes: scheduler.nodes,
        tasks: scheduler.levels.swap_remove(0),
        fixpoints: scheduler.fixpoints,
        ..plan
    }
}

struct Scheduler<'a> {
    graph: &'a Graph,
    renamed: Vec<Option<NodeId>>,
    nodes: Vec<Node>,
    fixpoints: Vec<Fixpoint>,
    /// The tasks outside any fixpoint, then those of the fixpoint that is open at each level.
    levels: Vec<Vec<Task>>,
}

impl Scheduler<'_> {
    fn rename(&mut self, old: NodeId, node: Node) -> NodeId {
        let new = NodeId(self.nodes.len() as u32);
        self.nodes.push(node);
        self.renamed[old.index()] = Some(new);
        new
    }

    /// Adds a task to the innermost fixpoint whose variables `node` depends on.
    fn push(&mut self, node: NodeId, task: Task) {
        self.levels[64 - self.graph.facts(node).open.leading_zeros() as usize].push(task);
    }

    fn place(&mut self, id: NodeId) -> NodeId {
        if let Some(new) = self.renamed[id.index()] {
            return new;
        }
        let mut node = self.graph.node(id).clone();
        match node {
            Node::Solved(variable) if self.renamed[variable.index()].is_none() => {
                if let Node::Variable(index, _) = *self.graph.node(variable) {
                    let solve = Task::Solve(self.fixpoint(index));
                    self.push(id, solve);
                }
            }
            Node::Chosen(index) => self.graph.choices[index]
                .0
                .inputs()
                .into_iter()
                .for_each(|input| _ = self.place(input)),
            _ => {}
        }
        node.operands_mut()
            .for_each(|operand| *operand = self.place(*operand));
        let new = self.rename(id, node);
        self.push(id, Task::Compute(new));
        new
    }

    fn fixpoint(&mut self, index: usize) -> usize {
        let equations = &self.graph.fixpoints[index];
        let (new_index, level) = (self.fixpoints.len(), equations.level + 1);
        self.fixpoints.push(Fixpoint::default());
        let rename = |(position, &old)| self.rename(old, Node::Variable(new_index, position));
        let variables = Vec::from_iter(equations.variables.iter().enumerate().map(rename));
        let outer = std::mem::take(&mut self.levels[level]);
        for (&variable, &definition) in variables.iter().zip(&equations.definitions) {
            let value = self.place(definition);
            self.levels[level].push(Task::Assign(variable, value));
        }
        let body = std::mem::replace(&mut self.levels[level], outer);
        let (mut inputs, mut inside) = (Vec::new(), variables.clone());
        for &task in &body {
            match task {
                Task::Compute(node) => {
                    inside.push(node);
                    inputs.extend(self.nodes[node.index()].operands());
                }
                Task::Assign(_, value) => inputs.push(value),
                Task::Solve(inner) => {
                    inside.extend(&self.fixpoints[inner].variables);
                    inputs.extend(&self.fixpoints[inner].inputs);
                }
            }
        }
        inside.sort();
        inputs.sort();
        inputs.dedup();
        inputs.retain(|input| inside.binary_search(input).is_err());
        let is_monotone = equations
            .definitions
            .iter()
            .all(|&node| self.graph.facts(node).opposed == 0);
        self.fixpoints[new_index] = Fixpoint {
            variables,
            body,
            inputs,
            is_monotone,
        };
        new_index
    }
}
