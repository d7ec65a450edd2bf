//! Says why an outcome is allowed or forbidden.

mod interleaving;
mod unfold;

pub use interleaving::Turn;

use crate::search::{Axioms, Goal, Halt, Leaf};
use crate::space::{CodePoint, Selection, Space, outcome};
use crate::{Error, Execution, Options, Simulator};
use litmuskit_arch::{Compare, Program};
use litmuskit_cat::Check;
use litmuskit_format::{Name, Prop};

/// How many candidates that break the same axiom are compared, for the shortest cycle.
const COMPARED: usize = 8;
/// How many steps the search for candidates that break one axiom may take.
const PATIENCE: u64 = 500_000;

/// One step of a cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The event that it leaves.
    pub from: usize,
    /// The event that it reaches.
    pub to: usize,
    /// The relation: `po`, `addr`, `data`, `ctrl`, `rf`, `co`, `fr`, or another that cannot be
    /// unfolded.
    pub relation: Name,
    /// Whether the relation goes the other way, from `to` to `from`.
    pub inverse: bool,
    /// For program order, a fence that it passes through, and that the model relies on.
    pub fence: Option<usize>,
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

impl Space<'_> {
    /// Up to `most` executions that meet a goal, and whether the search ran out of `patience`.
    fn sample(
        &self,
        goal: Goal,
        most: usize,
        patience: u64,
    ) -> Result<(Vec<Execution>, bool), Error> {
        let mut found = Vec::new();
        let mut keep = |leaf: &mut dyn Leaf| {
            found.push(leaf.execution()?);
            if found.len() < most {
                Ok(())
            } else {
                Err(Halt::Satisfied)
            }
        };
        let flow = self.search_within(patience, Selection::Counted, goal, &mut keep);
        let gave_up = matches!(flow, Err(Halt::Large));
        outcome(flow).map(|()| (found, gave_up))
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
        let space = crate::loops::follow(self, program, options)?;
        let mut explanation = Explanation {
            verdict: Verdict::Unreachable,
            cut: space.cut,
            may_have_other_reasons: false,
        };
        let goal = |axioms| Goal {
            outcome: Some(prop),
            axioms,
            ..Goal::default()
        };
        if let Some(witness) = space.sample(goal(Axioms::Kept), 1, u64::MAX)?.0.pop() {
            return Ok(Explanation {
                verdict: Verdict::Allowed(witness),
                ..explanation
            });
        }
        let Some(any) = space.sample(goal(Axioms::Ignored), 1, u64::MAX)?.0.pop() else {
            return Ok(explanation);
        };
        let mut reasons = Vec::new();
        for index in (0..any.plan.checks.len().max(self.whole.checks.len())).rev() {
            if any
                .plan
                .checks
                .get(index)
                .is_some_and(|check| check.flag.is_some())
            {
                continue;
            }
            let (mut candidates, gave_up) =
                space.sample(goal(Axioms::FirstBroken(index)), COMPARED, PATIENCE)?;
            if candidates.is_empty() && gave_up {
                explanation.may_have_other_reasons = true;
                candidates.extend((first_broken(&any) == Some(index)).then(|| any.clone()));
            }
            let reason = |execution: Execution| {
                let axiom = execution.plan.checks[index].clone();
                Reason {
                    cycle: unfold::cycle(&execution, &axiom),
                    axiom,
                    execution,
                }
            };
            reasons.extend(
                candidates
                    .into_iter()
                    .map(reason)
                    .min_by_key(|reason| reason.cycle.len()),
            );
        }
        Ok(Explanation {
            verdict: Verdict::Forbidden(reasons),
            ..explanation
        })
    }
}

fn first_broken(execution: &Execution) -> Option<usize> {
    execution
        .plan
        .checks
        .iter()
        .position(|check| check.flag.is_none() && unfold::passes(execution, check) == check.negated)
}
