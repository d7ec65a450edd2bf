//! Says why an outcome is allowed or forbidden.

mod interleaving;
mod proof;
mod unfold;

pub use interleaving::Turn;

use crate::examples::Examples;
use crate::search::{Axioms, Halt, SearchGoal, Selection};
use crate::space::{Query, Space, Use};
use crate::study::Study;
use crate::survey::Interests;
use crate::{CodePoint, Error, EventId, Execution, Options, Simulator, Wanted, loops};
use litmuskit_arch::{Compare, Program};
use litmuskit_cat::{Check, Pair, Test};
use litmuskit_format::{Name, Prop};

/// How many candidates that break the same axiom are compared, for the shortest cycle.
const COMPARED: usize = 8;
/// How many steps the search for candidates that break one axiom may take.
const PATIENCE: u64 = 500_000;

/// Two events, and the name of a relation that leads from one to the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelledPair<'a> {
    /// The event that it leaves.
    pub from: EventId,
    /// The event that it reaches.
    pub to: EventId,
    /// The relation.
    pub relation: &'a str,
}

impl<'a> LabelledPair<'a> {
    /// A pair of the relation with this name.
    pub fn new((from, to): Pair, relation: &'a str) -> Self {
        Self {
            from: EventId(from),
            to: EventId(to),
            relation,
        }
    }
}

/// One step of a cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The event that it leaves.
    pub from: EventId,
    /// The event that it reaches.
    pub to: EventId,
    /// The relation: `po`, `addr`, `data`, `ctrl`, `rf`, `co`, `fr`, or another that cannot be
    /// unfolded.
    pub relation: Name,
    /// Whether the relation goes the other way, from `to` to `from`.
    pub inverse: bool,
    /// For program order, a fence that it passes through, and that the model relies on.
    pub fence: Option<EventId>,
    /// The model's names for relations that it is part of here, from the innermost.
    pub within: Vec<Name>,
}

/// Why some candidate executions are not allowed.
#[derive(Clone, Debug)]
pub struct Reason {
    /// The first axiom that they break.
    pub axiom: Check,
    /// One of them.
    pub execution: Execution,
    /// A shortest cycle of it that breaks the axiom. For an `empty` axiom it may be a path that
    /// does not close, and for a negated one it is empty.
    pub cycle: Vec<Edge>,
}

/// Whether an outcome can happen, and why.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It can, as in this execution.
    Allowed(Execution),
    /// Candidate executions reach it, but each breaks an axiom. The model's last axioms come first.
    Forbidden(Vec<Reason>),
    /// No choice of writes for the reads gives it, whatever the axioms.
    Unreachable,
}

/// The answer to "why?".
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The answer.
    pub verdict: Verdict,
    /// A loop whose bound was reached. If there is one, only `Allowed` is certain.
    pub cut: Option<CodePoint>,
    /// Whether there were too many candidates to be sure that every reason is listed.
    pub may_have_other_reasons: bool,
}

/// Some of the executions that meet a goal.
struct Sample {
    executions: Vec<Execution>,
    /// Whether the search ran out of patience.
    gave_up: bool,
}

/// Searches among the candidate executions that have one outcome.
struct Inquiry<'a> {
    space: Space<'a>,
    outcome: &'a Prop<Compare>,
}

impl Inquiry<'_> {
    /// Up to `most` of those that stand so to the axioms, found within `patience` steps.
    fn sample(&mut self, axioms: Axioms, most: usize, patience: u64) -> Result<Sample, Error> {
        let goal = SearchGoal {
            outcome: Some(self.outcome),
            axioms,
            ..SearchGoal::default()
        };
        let query = Query {
            patience,
            ..Query::new(Selection::Answer, goal, Use::Examples)
        };
        let start = || Examples::new(Wanted::Outcome(self.outcome), most);
        let searched = self.space.search(query, start);
        let gave_up = matches!(searched.flow, Err(Halt::Large));
        let executions = Examples::of(searched)?;
        Ok(Sample {
            executions,
            gave_up,
        })
    }

    /// One of those that stand so to the axioms, however long it takes to find.
    fn find(&mut self, axioms: Axioms) -> Result<Option<Execution>, Error> {
        let mut sample = self.sample(axioms, 1, u64::MAX)?;
        Ok(sample.executions.pop())
    }
}

impl Reason {
    /// Why an execution breaks the axiom at an index of its plan's checks.
    fn new(execution: Execution, index: usize) -> Self {
        let axiom = execution.plan.checks[index].clone();
        let cycle = unfold::cycle(&execution, &axiom);
        Self {
            axiom,
            execution,
            cycle,
        }
    }
}

impl Simulator {
    /// Says why the model allows or forbids the final states that satisfy `prop`.
    pub fn explain(
        &self,
        program: &Program,
        prop: &Prop<Compare>,
        options: &Options,
    ) -> Result<Explanation, Error> {
        let study = Study::new(self, program, options)?;
        let followed = loops::follow(&study, Interests::default())?;
        let cut = followed.cut();
        let mut inquiry = Inquiry {
            space: followed.space,
            outcome: prop,
        };
        let mut explanation = Explanation {
            verdict: Verdict::Unreachable,
            cut,
            may_have_other_reasons: false,
        };
        if let Some(witness) = inquiry.find(Axioms::Kept)? {
            explanation.verdict = Verdict::Allowed(witness);
            return Ok(explanation);
        }
        let Some(example) = inquiry.find(Axioms::Ignored)? else {
            return Ok(explanation);
        };

        // A model that asks questions may have a different number of checks for each execution.
        let checks = &example.plan.checks;
        let most_checks = checks.len().max(self.whole.checks.len());
        let mut reasons = Vec::new();
        for index in (0..most_checks).rev() {
            let is_flag = checks.get(index).is_some_and(|check| check.flag.is_some());
            if is_flag {
                continue;
            }
            let sample = inquiry.sample(Axioms::FirstBroken(index), COMPARED, PATIENCE)?;
            let mut candidates = sample.executions;
            if candidates.is_empty() && sample.gave_up {
                explanation.may_have_other_reasons = true;
                // The example breaks some axiom, so there is always one reason to give.
                if first_broken(&example) == Some(index) {
                    candidates.push(example.clone());
                }
            }
            let shortest = candidates
                .into_iter()
                .map(|execution| Reason::new(execution, index))
                .min_by_key(|reason| reason.cycle.len());
            if let Some(reason) = shortest {
                reasons.push(reason);
            }
        }
        explanation.verdict = Verdict::Forbidden(reasons);
        Ok(explanation)
    }
}

/// The index, among its plan's checks, of the first axiom that an execution breaks.
fn first_broken(execution: &Execution) -> Option<usize> {
    let is_broken = |axiom: &Check| has_property(execution, axiom) == axiom.negated;
    let mut checks = execution.plan.checks.iter();
    checks.position(|check| check.flag.is_none() && is_broken(check))
}

/// Whether a check's relation has the check's property.
fn has_property(execution: &Execution, check: &Check) -> bool {
    let pairs = execution.node(check.node);
    match check.test {
        Test::Empty => pairs.is_empty(),
        Test::Irreflexive => pairs.iter().all(|(a, b)| a != b),
        Test::Acyclic => {
            let unlabelled = pairs.iter().map(|&pair| LabelledPair::new(pair, ""));
            let pairs: Vec<_> = unlabelled.collect();
            proof::shortest_cycle(&pairs, execution.events.len()).is_empty()
        }
    }
}
