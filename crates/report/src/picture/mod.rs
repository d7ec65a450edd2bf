//! Pictures of executions: a column of events for each thread, and the edges between them.

mod dot;
mod layout;
mod svg;

use crate::why::edge_name;
use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_cat::Pair;
use litmuskit_format::ThreadId;
use litmuskit_sim::{Edge, Execution, Explanation, Kind, Verdict};

/// An event, at its place in the grid.
#[derive(Clone, Debug)]
struct Node {
    event: usize,
    label: String,
    is_fence: bool,
    column: usize,
    row: usize,
}

/// An edge between two nodes, by their positions in the picture's list.
#[derive(Clone, Debug)]
struct Arrow {
    from: usize,
    to: usize,
    label: String,
    on_cycle: bool,
}

impl Arrow {
    /// Colours that stay apart for readers who confuse red and green. Every edge is labelled as
    /// well.
    fn colour(&self) -> &'static str {
        match self.label.trim_end_matches("^-1") {
            "po" => "#3b4252",
            "rfe" | "rfi" => "#c2410c",
            "coe" | "coi" => "#0369a1",
            "fre" | "fri" => "#6d28d9",
            "addr" | "data" | "ctrl" | "rmw" => "#047857",
            _ => "#be185d",
        }
    }
}

/// A picture of one execution.
#[derive(Clone, Debug)]
pub struct Picture {
    title: String,
    /// A line under the title.
    pub caption: String,
    columns: Vec<String>,
    nodes: Vec<Node>,
    arrows: Vec<Arrow>,
}

/// The pairs that no two others imply.
fn immediate(pairs: &[Pair]) -> impl Iterator<Item = Pair> {
    let is_implied = |&(a, b): &Pair| {
        pairs.iter().any(|&(from, via)| {
            from == a && via != a && via != b && pairs.binary_search(&(via, b)).is_ok()
        })
    };
    pairs.iter().copied().filter(move |pair| !is_implied(pair))
}

impl Picture {
    /// Draws an execution with `cycle` highlighted. Besides program order, communication,
    /// dependencies and what the model shows, it has the model's relations named in `also`.
    pub fn new(
        title: impl Into<String>,
        program: &Program,
        execution: &Execution,
        cycle: &[Edge],
        also: &[String],
    ) -> Self {
        let on_cycle = |event: usize| {
            cycle
                .iter()
                .any(|edge| edge.from == event || edge.to == event)
        };
        let visible = execution.visible().collect_vec();
        let events = (0..execution.events.len())
            .filter(|event| visible.contains(event) || on_cycle(*event))
            .collect_vec();
        let threads = events
            .iter()
            .map(|&event| execution.events[event].thread)
            .dedup()
            .collect_vec();
        let mut nodes: Vec<Node> = Vec::new();
        for event in events {
            let own = &execution.events[event];
            let column = threads
                .iter()
                .position(|&thread| thread == own.thread)
                .unwrap_or_default();
            let row = nodes
                .last()
                .filter(|above| above.column == column)
                .map_or(0, |above| above.row + 1);
            nodes.push(Node {
                event,
                label: own.describe(program),
                is_fence: own.kind == Kind::Fence,
                column,
                row,
            });
        }
        let heading = |thread: &Option<ThreadId>| {
            thread.map_or("initial".into(), |thread| thread.to_string())
        };
        let state = (!execution.state.is_empty()).then(|| {
            program
                .places()
                .into_iter()
                .zip(program.values(&execution.state))
        });
        let caption = state
            .into_iter()
            .flatten()
            .map(|(place, value)| format!("{place}={value};"))
            .join(" ");
        let mut picture = Self {
            title: title.into(),
            caption,
            columns: threads.iter().map(heading).collect(),
            nodes,
            arrows: Vec::new(),
        };
        cycle
            .iter()
            .for_each(|edge| picture.add_cycle_edge(execution, edge));
        picture.add_relations(execution, also);
        picture
    }

    /// The pictures of an explanation: its witness with any cycle that makes it weak, or each
    /// broken axiom's cycle.
    pub fn of_explanation(
        name: &str,
        program: &Program,
        explanation: &Explanation,
        also: &[String],
    ) -> Vec<Self> {
        match &explanation.verdict {
            Verdict::Allowed(execution) => vec![Self::of_allowed(name, program, execution, also)],
            Verdict::Forbidden(reasons) => Vec::from_iter(reasons.iter().map(|reason| {
                Self::new(
                    format!("{name}: forbidden by {}", reason.axiom.name),
                    program,
                    &reason.execution,
                    &reason.cycle,
                    also,
                )
            })),
            Verdict::Unreachable => Vec::new(),
        }
    }

    /// The picture of an execution that the model allows, with any cycle that makes it weak.
    pub fn of_allowed(
        name: &str,
        program: &Program,
        execution: &Execution,
        also: &[String],
    ) -> Self {
        let cycle = execution.sc_cycle();
        let title = format!(
            "{name}: allowed{}",
            if cycle.is_empty() { "" } else { ", but not SC" }
        );
        Self::new(title, program, execution, &cycle, also)
    }

    fn position(&self, event: usize) -> Option<usize> {
        self.nodes.iter().position(|node| node.event == event)
    }

    fn add(
        &mut self,
        execution: &Execution,
        [from, to]: [usize; 2],
        relation: &str,
        inverse: bool,
        on_cycle: bool,
    ) {
        let label = edge_name(
            relation,
            [from, to].map(|event| execution.events[event].thread),
            inverse,
        );
        if let Some((from, to)) = self.position(from).zip(self.position(to))
            && !self
                .arrows
                .iter()
                .any(|arrow| (arrow.from, arrow.to) == (from, to) && arrow.label == label)
        {
            self.arrows.push(Arrow {
                from,
                to,
                label,
                on_cycle,
            });
        }
    }

    /// Program order is highlighted a step at a time, down its column.
    fn add_cycle_edge(&mut self, execution: &Execution, edge: &Edge) {
        if edge.relation == "po" && !edge.inverse {
            let steps = self
                .nodes
                .iter()
                .map(|node| node.event)
                .filter(|event| (edge.from..=edge.to).contains(event));
            steps
                .tuple_windows()
                .collect_vec()
                .into_iter()
                .for_each(|(a, b)| self.add(execution, [a, b], "po", false, true));
        } else {
            self.add(
                execution,
                [edge.from, edge.to],
                &edge.relation,
                edge.inverse,
                true,
            );
        }
    }

    fn add_relations(&mut self, execution: &Execution, also: &[String]) {
        let mut edges: Vec<(Pair, &str)> = Vec::new();
        let neighbours = execution
            .visible()
            .tuple_windows()
            .filter(|&(a, b)| execution.events[a].thread == execution.events[b].thread);
        let is_ordered = |pair: &Pair| {
            execution
                .relation("po")
                .is_none_or(|po| po.binary_search(pair).is_ok())
        };
        edges.extend(
            neighbours
                .map(|(a, b)| (a as u16, b as u16))
                .filter(is_ordered)
                .map(|pair| (pair, "po")),
        );
        let (communication, co) = (
            execution.communication(),
            execution.relation("co").unwrap_or_default(),
        );
        // Only the first write after an event is drawn, since `co` leads from there to the rest.
        let is_first = |&&((from, to), name): &&(Pair, &str)| {
            name == "rf"
                || !communication.iter().any(|&(other, own)| {
                    own == name && other.0 == from && co.binary_search(&(other.1, to)).is_ok()
                })
        };
        edges.extend(communication.iter().filter(is_first));
        for name in ["addr", "data", "rmw"] {
            edges.extend(
                execution
                    .relation(name)
                    .into_iter()
                    .flatten()
                    .map(|&pair| (pair, name)),
            );
        }
        let controlled = execution
            .relation("ctrl")
            .into_iter()
            .flatten()
            .filter(|pair| self.position(pair.1.into()).is_some());
        edges.extend(
            controlled
                .dedup_by(|a, b| a.0 == b.0)
                .map(|&pair| (pair, "ctrl")),
        );
        let is_drawn =
            |name: &str| ["po", "rf", "co", "fr", "addr", "data", "ctrl", "rmw"].contains(&name);
        let shown = execution
            .plan
            .shown
            .iter()
            .filter(|shown| !shown.is_set)
            .map(|shown| (shown.name.as_str(), execution.node(shown.node)));
        let asked = also
            .iter()
            .filter_map(|name| Some((name.as_str(), execution.relation(name)?)));
        for (name, pairs) in shown.chain(asked).filter(|(name, _)| !is_drawn(name)) {
            edges.extend(
                immediate(pairs)
                    .filter(|(a, b)| a != b)
                    .map(|pair| (pair, name)),
            );
        }
        edges.into_iter().for_each(|((from, to), name)| {
            self.add(execution, [from.into(), to.into()], name, false, false)
        });
    }
}
