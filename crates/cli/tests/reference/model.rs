//! Evaluates a compiled model on one whole execution, trying every way of making its choices.

use super::execution::Execution;
use super::relation::Relation;
use itertools::Itertools;
use litmuskit::arch::ARCHITECTURES;
use litmuskit::cat::{
    Answer, Check, Choice, ChoicePoint, Context, IncludeError, Library, Model, Node, NodeId, Plan,
    Question, Task, Test,
};
use litmuskit::format::{Name, Source};
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Is given the flags of an allowed execution, and says whether to look for more.
type Visit<'a> = &'a mut dyn FnMut(&[Name]) -> ControlFlow<()>;

pub struct ReferenceModel {
    model: Model,
    /// What the model compiles to, for each list of answers to its questions so far.
    plans: RefCell<HashMap<Vec<Answer>, Rc<Plan>>>,
}

/// The folders that a model's files are looked for in.
struct Folders(Vec<PathBuf>);

impl Folders {
    fn read(&self, name: &str) -> Source {
        let mut candidates = self.0.iter().map(|folder| folder.join(name));
        let path = candidates.find(|path| path.exists());
        Source::new(name, std::fs::read_to_string(path.expect(name)).unwrap())
    }
}

impl Library for Folders {
    fn include(&self, name: &str, _including: &Source) -> Result<Source, IncludeError> {
        Ok(self.read(name))
    }
}

impl ReferenceModel {
    /// The model that `files` make, each of which is in `folder` or is built in.
    pub fn load(folder: &Path, files: &[&str]) -> Self {
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("configs/models");
        let folders = Folders(vec![folder.into(), built_in.join("lib"), built_in]);
        let mut sources = vec![folders.read("stdlib.cat")];
        sources.extend(files.iter().map(|name| folders.read(name)));
        let tags = ARCHITECTURES.iter().flat_map(|arch| arch.tags());
        let context = Context {
            variants: Vec::new(),
            tags: tags.copied().collect(),
        };
        let model = Model::load(sources, &folders, context).unwrap();
        Self {
            model,
            plans: RefCell::default(),
        }
    }

    pub(super) fn allows(&self, execution: &Execution) -> bool {
        let mut stop = |_: &[Name]| ControlFlow::Break(());
        self.each_allowed(execution, &mut stop).is_break()
    }

    /// Visits each way to make the model's choices so that every axiom holds, with its flags.
    pub(super) fn each_allowed(&self, execution: &Execution, visit: Visit) -> ControlFlow<()> {
        self.each_allowed_after(execution, &[], &[], visit)
    }

    /// The same, for the rest of the choices.
    fn each_allowed_after(
        &self,
        execution: &Execution,
        answers: &[Answer],
        chosen: &[Relation],
        visit: Visit,
    ) -> ControlFlow<()> {
        let plan = self.plan(answers);
        let mut evaluation = Evaluation {
            plan: &plan,
            execution,
            chosen,
            values: vec![None; plan.nodes.len()],
        };
        if let Some(ChoicePoint { choice, .. }) = plan.choices.get(chosen.len()) {
            for option in evaluation.options(choice) {
                let chosen = [chosen, &[option]].concat();
                self.each_allowed_after(execution, answers, &chosen, visit)?;
            }
            return ControlFlow::Continue(());
        }
        if !evaluation.keeps_axioms() {
            return ControlFlow::Continue(());
        }
        let next_answers = match plan.question {
            None => return visit(&evaluation.flags()),
            Some(Question::Pick(count)) => (0..count).map(Answer::Pick).collect(),
            Some(Question::Contents(node)) => {
                vec![Answer::Contents(evaluation.value(node).pairs())]
            }
        };
        for answer in next_answers {
            let answers = [answers, &[answer]].concat();
            self.each_allowed_after(execution, &answers, chosen, visit)?;
        }
        ControlFlow::Continue(())
    }

    fn plan(&self, answers: &[Answer]) -> Rc<Plan> {
        let mut plans = self.plans.borrow_mut();
        let plan = plans
            .entry(answers.to_vec())
            .or_insert_with(|| Rc::new(self.model.compile(answers).unwrap()));
        plan.clone()
    }
}

/// The values of a plan's nodes in one execution.
struct Evaluation<'a> {
    plan: &'a Plan,
    execution: &'a Execution<'a>,
    /// The options taken for the plan's first choices.
    chosen: &'a [Relation],
    /// The value of each node that has been computed.
    values: Vec<Option<Relation>>,
}

impl Evaluation<'_> {
    fn keeps_axioms(&mut self) -> bool {
        let plan = self.plan;
        let mut axioms = plan.checks.iter().filter(|check| check.flag.is_none());
        axioms.all(|axiom| self.holds(axiom))
    }

    fn flags(&mut self) -> Vec<Name> {
        let mut flags = Vec::new();
        for check in &self.plan.checks {
            if let Some(flag) = &check.flag
                && self.holds(check)
            {
                flags.push(flag.clone());
            }
        }
        flags
    }

    fn holds(&mut self, check: &Check) -> bool {
        let relation = self.value(check.node);
        let has_property = match check.test {
            Test::Acyclic => relation.is_acyclic(),
            Test::Irreflexive => relation.is_irreflexive(),
            Test::Empty => relation.is_empty(),
        };
        has_property != check.negated
    }

    /// Every relation that a choice can give.
    fn options(&mut self, choice: &Choice) -> Vec<Relation> {
        match *choice {
            Choice::OneOf(ref options) => {
                options.iter().map(|&option| self.value(option)).collect()
            }
            Choice::Order {
                set,
                base,
                by_location,
            } => {
                let members = self.value(set).members();
                let base = self.value(base);
                let classes = if by_location {
                    self.grouped_by_cell(members)
                } else {
                    vec![members]
                };
                orders_of_each(self.execution.len(), &classes, &base)
            }
        }
    }

    fn grouped_by_cell(&self, events: Vec<usize>) -> Vec<Vec<usize>> {
        let groups = events
            .into_iter()
            .into_group_map_by(|&event| self.execution.cell(event));
        groups.into_values().collect()
    }

    fn value(&mut self, node: NodeId) -> Relation {
        if let Some(known) = &self.values[node.index()] {
            return known.clone();
        }
        let value = self.compute(node);
        self.values[node.index()] = Some(value.clone());
        value
    }

    fn compute(&mut self, node: NodeId) -> Relation {
        let events = self.execution.len();
        match self.plan.nodes[node.index()] {
            Node::Empty => Relation::empty(events),
            Node::Primitive(primitive) => self.execution.primitive(primitive),
            Node::Tag(ref tag) => self.execution.tagged(tag),
            Node::Literal(ref pairs) => {
                Relation::of(events, |a, b| pairs.contains(&(a as u16, b as u16)))
            }
            Node::Union(a, b) => self.value(a).union(&self.value(b)),
            Node::Intersection(a, b) => self.value(a).intersection(&self.value(b)),
            Node::Difference(a, b) => self.value(a).difference(&self.value(b)),
            Node::Sequence(a, b) => self.value(a).sequence(&self.value(b)),
            Node::Product(a, b) => self.value(a).product(&self.value(b)),
            Node::Inverse(a) => self.value(a).inverse(),
            Node::Closure(a) => self.value(a).closure(),
            Node::Domain(a) => self.value(a).domain(),
            Node::Range(a) => self.value(a).inverse().domain(),
            Node::Solved(variable) => self.value(variable),
            Node::Variable(fixpoint, _) => {
                self.solve(fixpoint);
                self.value(node)
            }
            Node::Chosen(index) => self.chosen[index].clone(),
        }
    }

    /// Starts the variables of a `let rec` empty, and repeats its equations until none changes.
    fn solve(&mut self, index: usize) {
        let fixpoint = &self.plan.fixpoints[index];
        for variable in &fixpoint.variables {
            self.values[variable.index()] = Some(Relation::empty(self.execution.len()));
        }
        let mut has_changed = true;
        while has_changed {
            has_changed = false;
            for &task in &fixpoint.body {
                match task {
                    Task::Compute(node) => self.values[node.index()] = Some(self.compute(node)),
                    Task::Solve(inner) => self.solve(inner),
                    Task::Assign(variable, node) => {
                        let value = Some(self.value(node));
                        has_changed |= self.values[variable.index()] != value;
                        self.values[variable.index()] = value;
                    }
                }
            }
        }
    }
}

/// Every union of one order for each class.
fn orders_of_each(events: usize, classes: &[Vec<usize>], base: &Relation) -> Vec<Relation> {
    let mut unions = vec![Relation::empty(events)];
    for class in classes {
        let own_orders = orders(events, class, base);
        let pairs = unions.iter().cartesian_product(&own_orders);
        unions = pairs.map(|(others, own)| others.union(own)).collect();
    }
    unions
}

/// Every strict total order of `class` that agrees with `base`.
fn orders(events: usize, class: &[usize], base: &Relation) -> Vec<Relation> {
    if class.is_empty() {
        return vec![Relation::empty(events)];
    }
    let mut all = Vec::new();
    for &first in class {
        if class.iter().any(|&other| base.has(other, first)) {
            continue;
        }
        let rest = class
            .iter()
            .copied()
            .filter(|&other| other != first)
            .collect_vec();
        for mut order in orders(events, &rest, base) {
            for &later in &rest {
                order.insert(first, later);
            }
            all.push(order);
        }
    }
    all
}
