//! Puts the graph in an order of evaluation, leaving out what nothing uses and hoisting out of each
//! fixpoint what does not depend on its variables.

use crate::graph::Graph;
use crate::{Choice, ChoicePoint, Fixpoint, Node, NodeId, Plan, Question, Task};

/// How many levels of `let rec` a node's facts have room for.
const LEVELS: usize = u64::BITS as usize;

/// Fills in the nodes, tasks, fixpoints and choices of a plan whose other parts refer to `graph`.
pub(crate) fn schedule(graph: &Graph, mut plan: Plan) -> Plan {
    let mut scheduler = Scheduler {
        graph,
        renamed: vec![None; graph.len()],
        nodes: Vec::new(),
        fixpoints: Vec::new(),
        tasks: vec![Vec::new(); 1 + LEVELS],
    };
    for check in &mut plan.checks {
        check.node = scheduler.place(check.node);
    }
    for point in &graph.choices {
        let node = scheduler.place(point.node);
        let choice = scheduler.place_choice(&point.choice);
        plan.choices.push(ChoicePoint { choice, node });
    }
    if let Some(Question::Contents(node)) = &mut plan.question {
        *node = scheduler.place(*node);
        // Such a plan only leads to another, so nothing looks at its names.
        plan.bindings = Vec::new();
        plan.shown = Vec::new();
    }

    plan.essential_node_count = scheduler.nodes.len();
    plan.essential_task_count = scheduler.tasks[0].len();
    for binding in plan.bindings.iter_mut().chain(&mut plan.shown) {
        binding.node = scheduler.place(binding.node);
    }
    Plan {
        nodes: scheduler.nodes,
        tasks: scheduler.tasks.swap_remove(0),
        fixpoints: scheduler.fixpoints,
        ..plan
    }
}

/// Copies nodes from a graph to a plan, each after all that it needs.
struct Scheduler<'a> {
    graph: &'a Graph,
    /// For each node of the graph, its number in the plan once it has one.
    renamed: Vec<Option<NodeId>>,
    nodes: Vec<Node>,
    fixpoints: Vec<Fixpoint>,
    /// The tasks outside any fixpoint, then those of the fixpoint that is open at each level.
    tasks: Vec<Vec<Task>>,
}

impl Scheduler<'_> {
    /// Adds `node` to the plan as the copy of the graph's node `old`, and gives its new number.
    fn rename(&mut self, old: NodeId, node: Node) -> NodeId {
        let new = NodeId(self.nodes.len() as u32);
        self.nodes.push(node);
        self.renamed[old.index()] = Some(new);
        new
    }

    /// Adds a task to the innermost fixpoint whose variables the graph's `node` depends on.
    fn push(&mut self, node: NodeId, task: Task) {
        let open_levels = self.graph.facts(node).open;
        let list = match open_levels.checked_ilog2() {
            Some(innermost) => 1 + innermost as usize,
            None => 0,
        };
        self.tasks[list].push(task);
    }

    /// Copies a node of the graph unless that is done already, and gives its number in the plan.
    fn place(&mut self, id: NodeId) -> NodeId {
        if let Some(new) = self.renamed[id.index()] {
            return new;
        }
        let graph = self.graph;
        let mut node = graph.node(id).clone();
        // The first use of any of a fixpoint's solutions places the whole fixpoint.
        if let Node::Solved(variable) = node
            && self.renamed[variable.index()].is_none()
            && let Node::Variable(index, _) = *graph.node(variable)
        {
            let fixpoint = self.place_fixpoint(index);
            self.push(id, Task::Solve(fixpoint));
        }
        if let Node::Chosen(index) = node {
            let choice = &graph.choices[index].choice;
            self.place_choice(choice);
        }
        for operand in node.operands_mut() {
            *operand = self.place(*operand);
        }
        let new = self.rename(id, node);
        self.push(id, Task::Compute(new));
        new
    }

    /// Places the inputs of a choice, and gives the choice in terms of the plan's nodes.
    fn place_choice(&mut self, choice: &Choice) -> Choice {
        let mut choice = choice.clone();
        match &mut choice {
            Choice::Order { set, base, .. } => {
                *set = self.place(*set);
                *base = self.place(*base);
            }
            Choice::OneOf(options) => {
                for option in options {
                    *option = self.place(*option);
                }
            }
        }
        choice
    }

    /// Copies the graph's fixpoint at an index, and gives its index in the plan.
    fn place_fixpoint(&mut self, index: usize) -> usize {
        let equations = &self.graph.fixpoints[index];
        // It takes its index now, since the fixpoints inside it are placed before it is complete.
        let new_index = self.fixpoints.len();
        self.fixpoints.push(Fixpoint::default());
        let mut variables = Vec::new();
        for (position, &old) in equations.variables.iter().enumerate() {
            variables.push(self.rename(old, Node::Variable(new_index, position)));
        }

        // Another fixpoint of the same level may be open, if its equations use this one's solution.
        let list = 1 + equations.level;
        let other_tasks = std::mem::take(&mut self.tasks[list]);
        for (&variable, &definition) in variables.iter().zip(&equations.definitions) {
            let value = self.place(definition);
            self.tasks[list].push(Task::Assign(variable, value));
        }
        let body = std::mem::replace(&mut self.tasks[list], other_tasks);

        let is_monotone = equations
            .definitions
            .iter()
            .all(|&node| self.graph.facts(node).opposed == 0);
        self.fixpoints[new_index] = Fixpoint {
            inputs: self.inputs_of(&variables, &body),
            variables,
            body,
            is_monotone,
        };
        new_index
    }

    /// The nodes that a fixpoint's body uses and does not compute, in order.
    fn inputs_of(&self, variables: &[NodeId], body: &[Task]) -> Vec<NodeId> {
        let mut used = Vec::new();
        let mut inside = variables.to_vec();
        for &task in body {
            match task {
                Task::Compute(node) => {
                    inside.push(node);
                    used.extend(self.nodes[node.index()].operands());
                }
                Task::Assign(_, value) => used.push(value),
                Task::Solve(inner) => {
                    inside.extend(&self.fixpoints[inner].variables);
                    used.extend(&self.fixpoints[inner].inputs);
                }
            }
        }
        inside.sort();
        used.sort();
        used.dedup();
        used.retain(|node| inside.binary_search(node).is_err());
        used
    }
}
