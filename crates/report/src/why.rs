//! Explanations, witnesses and races, as text and as JSON.

use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_cat::{Pair, Test};
use litmuskit_format::{Name, Source, ThreadId};
use litmuskit_sim::{Edge, Execution, Explanation, Kind, Race, Reason, Verdict};
use serde::Serialize;
use std::fmt::{self, Display};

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
    pub event: usize,
    /// Its thread; none for an initial write.
    pub thread: Option<ThreadId>,
    /// What kind of event it is.
    pub kind: Kind,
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
    /// `allowed`, `forbidden` or `unreachable`.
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
    pub fn step(self, execution: &Execution, index: usize) -> Step {
        let event = &execution.events[index];
        Step {
            event: index,
            thread: event.thread,
            kind: event.kind,
            action: event.describe(self.program),
            line: event.thread.map(|_| self.source.line(event.span)),
            code: self.source.slice(event.span).split_whitespace().join(" "),
            unexplained: false,
            races: false,
        }
    }

    /// An execution as a table, with the events `racing` marked.
    pub fn witness(self, execution: &Execution, racing: &[usize]) -> Witness {
        let step = |turn: litmuskit_sim::Turn| Step {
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
        let demands = format!("{}{test}", if reason.axiom.negated { "~" } else { "" });
        let execution = &reason.execution;
        let events = (0..execution.events.len())
            .map(|index| self.step(execution, index))
            .collect();
        let [rf, co] =
            ["rf", "co"].map(|name| execution.relation(name).unwrap_or_default().to_vec());
        Violation {
            axiom: reason.axiom.name.clone(),
            demands,
            cycle: self.links(execution, &reason.cycle),
            events,
            rf,
            co,
        }
    }

    /// An explanation of `outcome`, in words.
    pub fn why(self, outcome: impl Display, explanation: &Explanation) -> Why {
        let (verdict, witness, reasons) = match &explanation.verdict {
            Verdict::Allowed(execution) => ("allowed", Some(execution), &[][..]),
            Verdict::Forbidden(reasons) => ("forbidden", None, &reasons[..]),
            Verdict::Unreachable => ("unreachable", None, &[][..]),
        };
        Why {
            outcome: outcome.to_string(),
            verdict,
            witness: witness.map(|execution| self.witness(execution, &[])),
            weak_cycle: witness.map_or(Vec::new(), |execution| {
                self.links(execution, &execution.sc_cycle())
            }),
            reasons: reasons
                .iter()
                .map(|reason| self.violation(reason))
                .collect(),
            bounded: explanation.cut.is_some() && witness.is_none(),
            may_have_other_reasons: explanation.may_have_other_reasons,
        }
    }

    /// A race, in words.
    pub fn race(self, race: &Race) -> RaceReport {
        RaceReport {
            file: self.source.name().into(),
            location: race.execution.events[race.events[0]]
                .place(self.program)
                .unwrap_or_default(),
            accesses: race.events.map(|event| self.step(&race.execution, event)),
            witness: self.witness(&race.execution, &race.events),
        }
    }
}

impl Step {
    fn head(&self) -> String {
        format!(
            "{} {}",
            self.thread
                .map_or("initial".into(), |thread| thread.to_string()),
            self.action
        )
    }

    fn origin(&self) -> String {
        self.line
            .map_or(String::new(), |line| format!("line {line}: {}", self.code))
    }
}

/// The name of an edge, as papers write it: `rfe` between threads, `rfi` within one.
pub(crate) fn edge_name(relation: &str, threads: [Option<ThreadId>; 2], inverse: bool) -> String {
    let scope = match relation {
        "rf" | "co" | "fr" if threads[0] == threads[1] => "i",
        "rf" | "co" | "fr" => "e",
        _ => "",
    };
    format!("{relation}{scope}{}", if inverse { "^-1" } else { "" })
}

impl Link {
    fn label(&self) -> String {
        match &self.fence {
            Some(fence) => format!("po, through {}", fence.action),
            None => edge_name(
                &self.relation,
                [self.from.thread, self.to.thread],
                self.inverse,
            ),
        }
    }
}

/// Prints rows of cells, with each column as wide as its widest.
fn columns(f: &mut fmt::Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
    };
    let widths = (0..).map_while(width).collect_vec();
    rows.iter().try_for_each(|row| {
        let line = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{cell:width$}"))
            .join("   ");
        writeln!(f, "    {}", line.trim_end())
    })
}

fn write_cycle(f: &mut fmt::Formatter<'_>, cycle: &[Link]) -> fmt::Result {
    let mut rows = Vec::new();
    for link in cycle {
        let label = link.label();
        let is_telling = |name: &&Name| {
            !label.starts_with(name.as_str()) && !matches!(name.as_str(), "ca" | "com" | "po-loc")
        };
        let within = link.within.iter().filter(is_telling).take(3).join(", ");
        let notes = link
            .fence
            .iter()
            .map(Step::origin)
            .chain((!within.is_empty()).then(|| format!("(in {within})")));
        rows.push(vec![link.from.head(), link.from.origin()]);
        rows.push(vec![
            format!("  -> {label}"),
            notes.collect_vec().join("  "),
        ]);
    }
    if let Some((first, last)) = cycle.first().zip(cycle.last()) {
        rows.push(vec![
            last.to.head(),
            if last.to.event == first.from.event {
                "(the start again)".into()
            } else {
                last.to.origin()
            },
        ]);
    }
    columns(f, &rows)
}

impl Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = self
            .0
            .iter()
            .filter_map(|step| step.thread)
            .sorted()
            .dedup()
            .collect_vec();
        let mut rows = vec![threads.iter().map(ToString::to_string).collect_vec()];
        for step in &self.0 {
            let marks = [(step.unexplained, " (!)"), (step.races, " <- race")]
                .map(|(is, mark)| if is { mark } else { "" })
                .concat();
            let cell = |&thread| {
                if step.thread == Some(thread) {
                    format!("{}{marks}", step.action)
                } else {
                    String::new()
                }
            };
            rows.push(threads.iter().map(cell).chain([step.origin()]).collect());
        }
        columns(f, &rows)?;
        if self.0.iter().any(|step| step.unexplained) {
            writeln!(
                f,
                "    (!) no interleaving of the threads explains this read together with the others"
            )?;
        }
        Ok(())
    }
}

impl Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = if self.bounded {
            ", as far as loops were followed"
        } else {
            ""
        };
        writeln!(
            f,
            "  The outcome {} is {}{bound}.",
            self.outcome, self.verdict
        )?;
        if let Some(witness) = &self.witness {
            write!(f, "  An execution that has it:\n{witness}")?;
        } else if self.reasons.is_empty() && !self.may_have_other_reasons {
            writeln!(
                f,
                "  No choice of a write for each read gives it, so no axiom is needed to rule it out."
            )?;
        }
        if !self.weak_cycle.is_empty() {
            writeln!(
                f,
                "  It is not sequentially consistent, because of this cycle:"
            )?;
            write_cycle(f, &self.weak_cycle)?;
        }
        for (index, reason) in self.reasons.iter().enumerate() {
            let which = match (self.reasons.len(), index) {
                (1, _) if !self.may_have_other_reasons => "Every candidate execution breaks",
                (_, 0) => "Some candidate executions break",
                _ => "Others break",
            };
            writeln!(
                f,
                "  {which} the axiom `{}` ({}){}",
                reason.axiom,
                reason.demands,
                if reason.cycle.is_empty() { "." } else { ":" }
            )?;
            write_cycle(f, &reason.cycle)?;
        }
        if self.may_have_other_reasons {
            writeln!(
                f,
                "  There were too many candidates to try them all, so others may break other axioms."
            )?;
        }
        Ok(())
    }
}

impl Display for RaceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Race on {}", self.location)?;
        let row = |step: &Step| {
            let verb = if step.kind.writes() {
                "writes"
            } else {
                "reads"
            };
            let thread = step.thread.unwrap_or_default();
            vec![
                format!("{thread} {verb}"),
                format!("{}:{}", self.file, step.line.unwrap_or_default()),
                step.code.clone(),
            ]
        };
        columns(f, &self.accesses.each_ref().map(row))?;
        write!(f, "  Witness:\n{}", self.witness)
    }
}
