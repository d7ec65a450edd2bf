//! Puts explanations, witnesses, races and hangs into words. The results print as text, and
//! serialise as JSON.

mod failure;
mod hang;
mod story;
mod text;

pub use failure::{Failure, FailureKind};
pub use hang::{HangReport, RepeatedRead, Waiter};
pub use story::{Beat, SourceLine, Story, thread_label};

use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_cat::{Pair, Test};
use litmuskit_format::{Name, Source, Span, ThreadId};
use litmuskit_sim::{
    Edge, EventId, EventKind, Execution, Explanation, Race, Reason, Turn, Verdict,
};
use serde::Serialize;
use std::fmt::Display;

/// A test's text and its meaning, by which events are put into words.
#[derive(Clone, Copy, Debug)]
pub struct Narrator<'a> {
    /// The text.
    pub source: &'a Source,
    /// The meaning.
    pub program: &'a Program,
}

/// An event, in words.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// Its number in its execution.
    pub event: EventId,
    /// Its thread; none for an initial write.
    pub thread: Option<ThreadId>,
    /// What kind of event it is.
    pub kind: EventKind,
    /// What it does: `W x=1`.
    pub action: String,
    /// Its line in the test.
    pub line: Option<usize>,
    /// Its text there.
    pub code: String,
    /// Whether it is a read that no interleaving explains.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unexplained: bool,
    /// Whether it is one of the two accesses of a race.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub races: bool,
}

/// An edge of a cycle, in words.
#[derive(Clone, Debug, Serialize)]
pub struct Link {
    /// The event that it leaves.
    pub from: Step,
    /// The event that it reaches.
    pub to: Step,
    /// Its relation: `po`, `addr`, `rf`.
    pub relation: Name,
    /// Whether the relation goes the other way.
    pub inverse: bool,
    /// The fence that it passes through.
    pub fence: Option<Step>,
    /// The model's names for relations that it is part of, from the innermost.
    pub within: Vec<Name>,
}

/// A broken axiom, in words.
#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    /// Its name.
    pub axiom: Name,
    /// What it demands: `acyclic`, `irreflexive` or `empty`, perhaps after `~`.
    pub demands: String,
    /// The edges that break it.
    pub cycle: Vec<Link>,
    /// The events of the candidate execution, by number.
    pub events: Vec<Step>,
    /// Its `rf`, as pairs of those numbers.
    pub rf: Vec<Pair>,
    /// Its `co`.
    pub co: Vec<Pair>,
}

/// An execution as a table of steps, with a column for each thread.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Witness(pub Vec<Step>);

/// Why an outcome is allowed or forbidden. It prints as indented lines, which readers of logs pass
/// over.
#[derive(Clone, Debug, Serialize)]
pub struct Why {
    /// The outcome.
    pub outcome: String,
    /// `allowed`, `forbidden` or `unreachable`; or `undefined`, if the test has a race.
    pub verdict: &'static str,
    /// For an allowed outcome, an execution that has it.
    pub witness: Option<Witness>,
    /// The cycle that makes the witness not sequentially consistent, if it is not.
    pub weak_cycle: Vec<Link>,
    /// For a forbidden outcome, each axiom that some candidate execution breaks first.
    pub reasons: Vec<Violation>,
    /// Whether a loop's bound was reached, beyond which nothing is known.
    pub bounded: bool,
    /// Whether there were too many candidates to be sure that every reason is listed.
    pub may_have_other_reasons: bool,
    /// For an undefined outcome, the first race.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub race: Option<RaceReport>,
    /// Executions in which threads wait for ever.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hangs: Vec<HangReport>,
}

impl Why {
    /// A verdict with nothing to back it yet.
    fn bare(outcome: impl Display, verdict: &'static str) -> Self {
        Self {
            outcome: outcome.to_string(),
            verdict,
            witness: None,
            weak_cycle: Vec::new(),
            reasons: Vec::new(),
            bounded: false,
            may_have_other_reasons: false,
            race: None,
            hangs: Vec::new(),
        }
    }
}

/// Two accesses that race.
#[derive(Clone, Debug, Serialize)]
pub struct RaceReport {
    /// The file that they are in.
    pub file: String,
    /// The memory that they are on.
    pub location: String,
    /// The two.
    pub accesses: [Step; 2],
    /// An execution in which they race.
    pub witness: Witness,
}

impl Narrator<'_> {
    /// An event, in words.
    pub fn step(self, execution: &Execution, id: EventId) -> Step {
        let event = &execution.events[id];
        Step {
            event: id,
            thread: event.thread,
            kind: event.kind,
            action: event.describe(self.program),
            line: event.thread.map(|_| self.source.line(event.span)),
            code: self.code(event.span),
            unexplained: false,
            races: false,
        }
    }

    /// Some of the test's text, on one line.
    fn code(self, span: Span) -> String {
        self.source.slice(span).split_whitespace().join(" ")
    }

    /// An execution as a table, with the events `racing` marked.
    pub fn witness(self, execution: &Execution, racing: &[EventId]) -> Witness {
        let step = |turn: Turn| Step {
            unexplained: turn.is_unexplained,
            races: racing.contains(&turn.event),
            ..self.step(execution, turn.event)
        };
        Witness(execution.interleaving().into_iter().map(step).collect())
    }

    fn links(self, execution: &Execution, edges: &[Edge]) -> Vec<Link> {
        let link = |edge: &Edge| Link {
            from: self.step(execution, edge.from),
            to: self.step(execution, edge.to),
            relation: edge.relation.clone(),
            inverse: edge.inverse,
            fence: edge.fence.map(|fence| self.step(execution, fence)),
            within: edge.within.clone(),
        };
        edges.iter().map(link).collect()
    }

    fn violation(self, reason: &Reason) -> Violation {
        let test = match reason.axiom.test {
            Test::Acyclic => "acyclic",
            Test::Irreflexive => "irreflexive",
            Test::Empty => "empty",
        };
        let negation = if reason.axiom.negated { "~" } else { "" };
        let execution = &reason.execution;
        let events = execution.event_ids().map(|id| self.step(execution, id));
        let pairs_of = |name| execution.relation(name).unwrap_or_default().to_vec();
        Violation {
            axiom: reason.axiom.name.clone(),
            demands: format!("{negation}{test}"),
            cycle: self.links(execution, &reason.cycle),
            events: events.collect(),
            rf: pairs_of("rf"),
            co: pairs_of("co"),
        }
    }

    /// An explanation of `outcome`, in words.
    pub fn why(self, outcome: impl Display, explanation: &Explanation) -> Why {
        let unreachable = Why {
            bounded: explanation.cut.is_some(),
            may_have_other_reasons: explanation.may_have_other_reasons,
            ..Why::bare(outcome, "unreachable")
        };
        match &explanation.verdict {
            Verdict::Unreachable => unreachable,
            Verdict::Allowed(execution) => Why {
                verdict: "allowed",
                witness: Some(self.witness(execution, &[])),
                weak_cycle: self.links(execution, &execution.sc_cycle()),
                // A witness stands however far loops were followed.
                bounded: false,
                ..unreachable
            },
            Verdict::Forbidden(reasons) => {
                let violations = reasons.iter().map(|reason| self.violation(reason));
                Why {
                    verdict: "forbidden",
                    reasons: violations.collect(),
                    ..unreachable
                }
            }
        }
    }

    /// Says that `outcome` is beside the point, since a race makes behaviour undefined.
    pub fn undefined(self, outcome: impl Display, race: &Race) -> Why {
        Why {
            race: Some(self.race(race)),
            ..Why::bare(outcome, "undefined")
        }
    }

    /// A race, in words.
    pub fn race(self, race: &Race) -> RaceReport {
        let first = &race.execution.events[race.events[0]];
        RaceReport {
            file: self.source.name().into(),
            location: first.place(self.program).unwrap_or_default(),
            accesses: race.events.map(|event| self.step(&race.execution, event)),
            witness: self.witness(&race.execution, &race.events),
        }
    }
}

/// The name of an event's thread: `P0`, or `initial` for an initial write.
pub(crate) fn thread_name(thread: Option<ThreadId>) -> String {
    match thread {
        Some(thread) => thread.to_string(),
        None => "initial".into(),
    }
}

/// The name of an edge, as papers write it: `rfe` between threads, `rfi` within one. `threads` are
/// those of its two events.
pub(crate) fn edge_name(relation: &str, threads: [Option<ThreadId>; 2], inverse: bool) -> String {
    let mut name = relation.to_owned();
    if matches!(relation, "rf" | "co" | "fr") {
        let is_internal = threads[0] == threads[1];
        name.push(if is_internal { 'i' } else { 'e' });
    }
    if inverse {
        name.push_str("^-1");
    }
    name
}
