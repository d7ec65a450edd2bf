//! Pictures of executions: a column of events for each thread, and the edges between them.

mod dot;
mod edges;
mod layout;
mod routes;
mod svg;

use crate::why::{edge_name, thread_label, thread_name};
use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_sim::{
    Edge, EventId, EventKind, Execution, Explanation, LabelledPair, Reason, Verdict,
};

/// An event, at its place in the grid.
#[derive(Clone, Debug)]
struct EventBox {
    event: EventId,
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
    /// Whether it is part of the cycle that is highlighted.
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

/// What an arrow is drawn for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A pair of a relation, which is not highlighted.
    Background,
    /// A step of the cycle.
    Cycle,
    /// A step of the cycle that goes against its relation.
    CycleInverse,
}

/// A picture of one execution.
#[derive(Clone, Debug)]
pub struct Picture {
    title: String,
    /// A line under the title.
    pub caption: String,
    /// The heading of each column.
    columns: Vec<String>,
    /// Column by column, from the top.
    nodes: Vec<EventBox>,
    arrows: Vec<Arrow>,
}

/// The final state of an execution, as logs print it. It is empty if the execution has none.
pub(crate) fn final_state(program: &Program, execution: &Execution) -> String {
    if execution.state.is_empty() {
        return String::new();
    }
    let values = program.values(&execution.state);
    std::iter::zip(program.places(), values)
        .map(|(place, value)| format!("{place}={value};"))
        .join(" ")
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
        let mut picture = Self {
            title: title.into(),
            caption: final_state(program, execution),
            columns: Vec::new(),
            nodes: Vec::new(),
            arrows: Vec::new(),
        };
        picture.add_nodes(program, execution, cycle);
        // The cycle comes first, so that an edge that is in both is the highlighted one.
        for edge in cycle {
            picture.add_cycle_edge(execution, edge);
        }
        let is_drawn = |event| picture.position(event).is_some();
        for pair in edges::background(execution, also, is_drawn) {
            picture.add_arrow(execution, pair, Role::Background);
        }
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
        let of_reason = |reason: &Reason| {
            let title = format!("{name}: forbidden by {}", reason.axiom.name);
            Self::new(title, program, &reason.execution, &reason.cycle, also)
        };
        match &explanation.verdict {
            Verdict::Allowed(execution) => vec![Self::of_allowed(name, program, execution, also)],
            Verdict::Forbidden(reasons) => reasons.iter().map(of_reason).collect(),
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
        let title = if cycle.is_empty() {
            format!("{name}: allowed")
        } else {
            format!("{name}: allowed, but not SC")
        };
        Self::new(title, program, execution, &cycle, also)
    }

    /// Adds the visible events and those of the cycle, with a column for each thread that has any.
    fn add_nodes(&mut self, program: &Program, execution: &Execution, cycle: &[Edge]) {
        let mut events = execution.visible().collect_vec();
        for edge in cycle {
            events.extend([edge.from, edge.to]);
        }
        events.sort();
        events.dedup();
        for of_one_thread in events.chunk_by(|&a, &b| execution.same_thread(a, b)) {
            let column = self.columns.len();
            let thread = execution.events[of_one_thread[0]].thread;
            let heading = thread.map(|thread| thread_label(program, thread));
            self.columns
                .push(heading.unwrap_or_else(|| thread_name(None)));
            for (row, &id) in of_one_thread.iter().enumerate() {
                let event = &execution.events[id];
                self.nodes.push(EventBox {
                    event: id,
                    label: event.describe(program),
                    is_fence: event.kind == EventKind::Fence,
                    column,
                    row,
                });
            }
        }
    }

    /// Where an event is in the list of nodes, if it is drawn.
    fn position(&self, event: EventId) -> Option<usize> {
        self.nodes.iter().position(|node| node.event == event)
    }

    /// Adds an arrow, unless one of its events is not drawn or the picture has it already.
    fn add_arrow(&mut self, execution: &Execution, pair: LabelledPair, role: Role) {
        let Some(from) = self.position(pair.from) else {
            return;
        };
        let Some(to) = self.position(pair.to) else {
            return;
        };
        let threads = [pair.from, pair.to].map(|event| execution.events[event].thread);
        let is_inverse = role == Role::CycleInverse;
        let label = edge_name(pair.relation, threads, is_inverse);
        let is_same = |arrow: &Arrow| arrow.from == from && arrow.to == to && arrow.label == label;
        if !self.arrows.iter().any(is_same) {
            self.arrows.push(Arrow {
                from,
                to,
                label,
                on_cycle: role != Role::Background,
            });
        }
    }

    fn add_cycle_edge(&mut self, execution: &Execution, edge: &Edge) {
        let Edge { from, to, .. } = *edge;
        let relation = edge.relation.as_str();
        let whole = LabelledPair { from, to, relation };
        if edge.inverse {
            self.add_arrow(execution, whole, Role::CycleInverse);
        } else if relation == "po" {
            // Program order is highlighted a step at a time, down its column.
            let events = self.nodes.iter().map(|node| node.event);
            let passed = events.filter(|event| (from..=to).contains(event));
            for &[from, to] in passed.collect_vec().array_windows() {
                let step = LabelledPair { from, to, relation };
                self.add_arrow(execution, step, Role::Cycle);
            }
        } else {
            self.add_arrow(execution, whole, Role::Cycle);
        }
    }
}
