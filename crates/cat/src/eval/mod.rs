//! Runs a model's statements once, on symbolic sets and relations, to build its plan.

mod builtin;
mod definition;
mod expression;
mod listing;
mod operator;
mod rule;
mod statement;
mod value;

use crate::graph::Graph;
use crate::rules::RuleSite;
use crate::schedule::schedule;
use crate::syntax::At;
use crate::{Answer, Fault, Model, ModelError, NodeId, Pair, Plan, Question};
use litmuskit_format::Syntax;
use rustc_hash::FxHashMap;
use value::{NameScope, Value};

/// How deeply calls may nest, and how long a chain of operations may be.
const MOST_DEPTH: usize = 2000;
const MOST_STEPS: usize = 5_000_000;
const MOST_NODES: usize = 200_000;
/// How many definitions and checks a plan may have.
const MOST_STATEMENTS: usize = 20_000;
/// Going through this many elements of a set counts as one step.
const ELEMENTS_PER_STEP: usize = 16;

/// Why evaluation stopped early.
enum Interruption {
    /// The model is wrong, which `try` can catch.
    Fault(At, Fault),
    /// It needs more than `limit` of something. Nothing catches this.
    Limit {
        at: At,
        what: &'static str,
        limit: usize,
    },
    /// It needs an answer that was not given.
    Ask(Question),
}

type Result<T> = std::result::Result<T, Box<Interruption>>;

fn fail<T>(at: At, fault: impl Into<Fault>) -> Result<T> {
    Err(Box::new(Interruption::Fault(at, fault.into())))
}

fn mistyped<T>(at: At, expected: &'static str, found: &Value) -> Result<T> {
    let found = found.describe();
    fail(at, Fault::Type { expected, found })
}

fn ask<T>(question: Question) -> Result<T> {
    Err(Box::new(Interruption::Ask(question)))
}

/// Fails if there are more than `limit` of something.
fn within_limit(at: At, count: usize, limit: usize, what: &'static str) -> Result<()> {
    if count > limit {
        Err(Box::new(Interruption::Limit { at, what, limit }))
    } else {
        Ok(())
    }
}

struct Evaluator<'m> {
    model: &'m Model,
    graph: Graph,
    /// The checks and names so far, in terms of the graph's nodes.
    plan: Plan,
    /// The answers that have not been used yet.
    answers: std::slice::Iter<'m, Answer>,
    /// The contents of each node that has been asked about, so that it is asked about only once.
    answered: FxHashMap<NodeId, &'m [Pair]>,
    /// How many `let rec` are being set up.
    level: usize,
    /// How many calls of [`Self::deeper`] are under way.
    depth: usize,
    /// The work so far.
    steps: usize,
    /// The place of the argument of the outermost `call` that is under way.
    outermost_call: Option<At>,
    /// The rules that have been met, if the model is read with marks.
    sites: Vec<RuleSite>,
}

/// A plan, and the places of the rules that it has marks for.
pub(crate) struct Compilation {
    pub plan: Plan,
    pub sites: Vec<RuleSite>,
}

/// Compiles a model to its end, or to the first question that `answers` do not cover.
pub(crate) fn compile(
    model: &Model,
    answers: &[Answer],
) -> std::result::Result<Compilation, ModelError> {
    let mut evaluator = Evaluator {
        model,
        graph: Graph::new(),
        plan: Plan::default(),
        answers: answers.iter(),
        answered: FxHashMap::default(),
        level: 0,
        depth: 0,
        steps: 0,
        outermost_call: None,
        sites: Vec::new(),
    };
    let result = evaluator.run(&model.statements, &mut NameScope::default());
    if let Err(interruption) = result {
        match *interruption {
            Interruption::Ask(question) => evaluator.plan.question = Some(question),
            Interruption::Fault(at, fault) => return Err(model.error(at, fault)),
            Interruption::Limit { at, what, limit } => {
                return Err(model.error(at, Syntax::Limit { what, limit }.into()));
            }
        }
    }
    Ok(Compilation {
        plan: schedule(&evaluator.graph, evaluator.plan),
        sites: evaluator.sites,
    })
}

impl Evaluator<'_> {
    /// Runs `work` one level deeper, within the limits that stop a model that recurses for ever.
    fn deeper<T>(&mut self, at: At, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.steps += 1;
        let statements = self.plan.bindings.len() + self.plan.checks.len();
        within_limit(at, self.depth, MOST_DEPTH, "levels of calls")?;
        within_limit(at, statements, MOST_STATEMENTS, "definitions and checks")?;
        within_limit(at, self.steps, MOST_STEPS, "steps of evaluation")?;
        within_limit(at, self.graph.len(), MOST_NODES, "operations")?;

        self.depth += 1;
        let result = work(self);
        self.depth -= 1;

        let longest_chain = self.graph.deepest as usize;
        within_limit(at, longest_chain, MOST_DEPTH, "operations in a row")?;
        result
    }

    /// The pairs that a node holds in the execution at hand. Unless they are the same in every
    /// execution, this takes an answer.
    fn contents(&mut self, node: NodeId, at: At) -> Result<Vec<Pair>> {
        if let Some(pairs) = self.graph.known(node) {
            return Ok(pairs.to_vec());
        }
        if let Some(pairs) = self.answered.get(&node) {
            return Ok(pairs.to_vec());
        }
        if self.graph.facts(node).open != 0 {
            let what = "taking apart a set that its own `let rec` is defining";
            return fail(at, Syntax::unsupported(what));
        }
        let Some(Answer::Contents(pairs)) = self.answers.next() else {
            return ask(Question::Contents(node));
        };
        self.answered.insert(node, pairs);
        Ok(pairs.clone())
    }
}
