//! A model, as a search uses it.

use litmuskit_cat::{Node, Plan, Primitive, Question, Task};
use litmuskit_format::log::Record;
use litmuskit_sim::Simulator;

use crate::error::{Error, Result};

/// How many times a model may take a set apart. Each such set must be empty in every test.
const MOST_QUESTIONS: usize = 64;

/// What a model does if it takes apart a set that may have events.
pub(crate) const TAKES_APART: &str = "takes a set of events apart, other than by `generate_orders`";

/// One of the two models of a search.
pub struct Side<'a> {
    /// What confirms a test.
    pub(crate) simulator: &'a Simulator,
    /// The plans that end in a question, each of which is answered with the empty set.
    pub(crate) questions: Vec<Plan>,
    /// The plan that those answers lead to.
    pub(crate) plan: Plan,
}

impl<'a> Side<'a> {
    /// Compiles a model for a SAT solver.
    pub fn new(simulator: &'a Simulator) -> Result<Self> {
        let mut model = simulator.model().clone();
        let mut plan = model.compile(&[])?;
        // herd7's library lists the orders of each location's writes, which no circuit can.
        if plan.question.is_some() {
            model = model.with_lazy_orders();
            plan = model.compile(&[])?;
        }
        let mut questions = Vec::new();
        let mut answers = Vec::new();
        while let Some(question) = plan.question {
            if questions.len() == MOST_QUESTIONS || matches!(question, Question::Pick(_)) {
                return Err(Error::Unsupported(TAKES_APART));
            }
            questions.push(plan);
            answers.extend(question.simplest_answer());
            plan = model.compile(&answers)?;
        }
        if questions.iter().chain([&plan]).any(has_shrinking_fixpoint) {
            return Err(Error::Unsupported("has a `let rec` that may shrink"));
        }
        Ok(Self {
            simulator,
            questions,
            plan,
        })
    }

    /// The nodes that its checks and its questions need.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        let plans = self.questions.iter().chain([&self.plan]);
        plans.flat_map(Plan::essential_nodes)
    }

    pub(crate) fn primitives(&self) -> impl Iterator<Item = Primitive> {
        self.nodes().filter_map(|node| match *node {
            Node::Primitive(primitive) => Some(primitive),
            _ => None,
        })
    }

    /// Whether it can call the behaviour of a test undefined.
    pub(crate) fn has_undefined_behaviour(&self) -> bool {
        let mut checks = self.plan.checks.iter();
        checks.any(|check| check.flag.as_deref() == Some(Record::UNDEFINED))
    }
}

/// Whether the checks or the question of a plan need a `let rec` that is not known to grow.
fn has_shrinking_fixpoint(plan: &Plan) -> bool {
    let mut pending = plan.essential_tasks().to_vec();
    while let Some(task) = pending.pop() {
        if let Task::Solve(index) = task {
            let fixpoint = &plan.fixpoints[index];
            if !fixpoint.is_monotone {
                return true;
            }
            pending.extend(&fixpoint.body);
        }
    }
    false
}
