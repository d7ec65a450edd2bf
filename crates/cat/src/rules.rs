//! A model's rules: its axioms, and the arms of the unions that they are built from.
//!
//! Only an arm that makes an axiom harder to meet is a rule, so leaving a rule out can only allow more. To find
//! those, the model is compiled once with a mark of its own added to each arm, and the plan is
//! followed down from the axioms.

use crate::syntax::{At, Pattern, Statement};
use crate::{Model, ModelError, Node, NodeId, Plan, Task, eval};
use itertools::Itertools;
use litmuskit_format::{Name, Source, Span};
use rustc_hash::FxHashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// How many of a model's questions are answered to see its rules.
const MOST_ANSWERS: usize = 64;

/// The name that a [model without a rule](Model::without) gives to what that rule would hold. No
/// model can write it.
pub const LEFT_OUT: &str = "left out";

/// What a rule is a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    /// It is a whole axiom, or a call of a procedure that has axioms.
    Axiom,
    /// It is one operand of `|`.
    Arm,
}

/// Where a rule is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RuleSite {
    pub at: At,
    pub kind: RuleKind,
}

/// How a model is to be read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Reading {
    /// As it is written.
    #[default]
    Whole,
    /// With a mark in each arm.
    Marked {
        /// Whether an arm or an axiom counts though it is empty, as it may be only for these answers.
        even_empty: bool,
    },
    /// Without one rule.
    Without(RuleSite),
}

/// One rule of a model. It prints as its name, such as `tso.cat:17`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub(crate) site: RuleSite,
    file: Arc<Source>,
    /// The name of the axiom or the definition that it is, or is in.
    pub owner: Name,
    /// Its line, from 1.
    pub line: usize,
    /// Its column, from 1, if it is not the first rule of its line.
    pub column: Option<usize>,
    /// Its last column, if another rule starts where it does.
    pub last_column: Option<usize>,
}

impl Rule {
    /// Whether it is an axiom or an arm.
    pub fn kind(&self) -> RuleKind {
        self.site.kind
    }

    /// Its file, without the folders.
    pub fn file_name(&self) -> &str {
        let name = Path::new(self.file.name()).file_name();
        name.and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// The bytes of its file that hold its relation, or its set.
    pub fn span(&self) -> Span {
        self.site.at.span
    }

    /// That text, on one line.
    pub fn text(&self) -> String {
        self.file.slice(self.span()).split_whitespace().join(" ")
    }

    /// The column of a byte of its file, counted from the start of its line.
    fn column_of(&self, byte: usize) -> usize {
        let start = self.span().range().start;
        let before = &self.file.text()[..start];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        self.file.text()[line_start..byte].chars().count()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file_name(), self.line)?;
        if let Some(column) = self.column {
            write!(f, ":{column}")?;
        }
        if let Some(last) = self.last_column {
            write!(f, "-{last}")?;
        }
        Ok(())
    }
}

/// The tag that marks the arm with this index among the sites of a compilation.
pub(crate) fn mark(index: usize) -> String {
    format!("arm {index}")
}

impl Model {
    /// Its rules, in the order of its files and lines. The first file is taken to be a standard
    /// library, whose unions only give names to things.
    pub fn rules(&self) -> Result<Vec<Rule>, ModelError> {
        let mut marked = self.read_as(Reading::Marked { even_empty: false });
        let mut compiled = eval::compile(&marked, &[])?;
        // herd7's library takes sets apart to list the orders of writes, and answering that they are empty
        // would leave `co` empty.
        if compiled.plan.question.is_some() {
            marked = marked.with_lazy_orders();
            compiled = eval::compile(&marked, &[])?;
        }
        // The same may happen to any arm of a model that still asks.
        if compiled.plan.question.is_some() {
            marked = marked.read_as(Reading::Marked { even_empty: true });
            compiled = eval::compile(&marked, &[])?;
        }
        let mut answers = Vec::new();
        while answers.len() < MOST_ANSWERS
            && let Some(answer) = compiled.plan.question.and_then(|own| own.simplest_answer())
        {
            answers.push(answer);
            compiled = eval::compile(&marked, &answers)?;
        }

        let tags = tags_that_forbid(&compiled.plan);
        let mut rules = Vec::new();
        for (index, &site) in compiled.sites.iter().enumerate() {
            let forbids = site.kind == RuleKind::Axiom || tags.contains(mark(index).as_str());
            if forbids && site.at.file > 0 {
                rules.push(self.rule_at(site));
            }
        }
        // Of two that start together, the one that holds the other comes first.
        rules.sort_by_key(|rule| {
            let bytes = rule.span().range();
            (rule.site.at.file, bytes.start, std::cmp::Reverse(bytes.end))
        });
        tell_apart(&mut rules);
        Ok(rules)
    }

    /// The same model without one of its rules.
    pub fn without(&self, rule: &Rule) -> Self {
        self.read_as(Reading::Without(rule.site))
    }

    fn read_as(&self, reading: Reading) -> Self {
        let mut model = self.clone();
        model.reading = reading;
        model
    }

    fn rule_at(&self, site: RuleSite) -> Rule {
        let file = self.files[site.at.file].clone();
        Rule {
            site,
            owner: self.owner(&self.statements, site.at).unwrap_or_default(),
            line: file.line(site.at.span),
            column: None,
            last_column: None,
            file,
        }
    }

    /// The name of the one of some statements that has a place in it.
    fn owner(&self, statements: &[Statement], at: At) -> Option<Name> {
        let owner_in = |statement: &Statement| match statement {
            Statement::Let(definitions) => {
                let mut each = definitions.each.iter();
                match &each.find(|own| own.value.at.contains(at))?.pattern {
                    Pattern::Name(name) => Some(self.symbols.name(*name).clone()),
                    Pattern::Tuple(_) => None,
                }
            }
            Statement::Check(check) if check.subject.at.contains(at) => Some(check.name.clone()),
            Statement::Call {
                procedure,
                argument,
                ..
            } if argument.at.contains(at) => {
                Some(self.files[at.file].slice(procedure.at.span).into())
            }
            Statement::Block(body)
            | Statement::Forall { body, .. }
            | Statement::Procedure { body, .. } => self.owner(body, at),
            _ => None,
        };
        statements.iter().find_map(owner_in)
    }
}

/// Gives columns to the rules, which are in order, whose lines are not names enough.
fn tell_apart(rules: &mut [Rule]) {
    let share_line = |a: &Rule, b: &Rule| a.site.at.file == b.site.at.file && a.line == b.line;
    for line in rules.chunk_by_mut(share_line) {
        let mut last_column = None;
        for rule in &mut line[1..] {
            let bytes = rule.span().range();
            rule.column = Some(rule.column_of(bytes.start) + 1);
            if rule.column == last_column {
                rule.last_column = Some(rule.column_of(bytes.end));
            }
            last_column = rule.column;
        }
    }
}

/// A node, and whether it is one whose growth can make an axiom fail or one whose shrinking can.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Influence {
    node: NodeId,
    forbids: bool,
}

/// The tags that can make an axiom of a plan fail by having more events.
fn tags_that_forbid(plan: &Plan) -> FxHashSet<&str> {
    let mut pending = Vec::new();
    for axiom in plan.axioms() {
        pending.push(Influence {
            node: axiom.node,
            forbids: !axiom.negated,
        });
    }
    let mut seen = FxHashSet::default();
    let mut tags = FxHashSet::default();
    while let Some(influence) = pending.pop() {
        if !seen.insert(influence) {
            continue;
        }
        let Influence { node, forbids } = influence;
        let alike = |node| Influence { node, forbids };
        match &plan.nodes[node.index()] {
            Node::Tag(tag) if forbids => {
                tags.insert(tag.as_str());
            }
            &Node::Difference(kept, removed) => {
                pending.push(alike(kept));
                pending.push(Influence {
                    node: removed,
                    forbids: !forbids,
                });
            }
            &Node::Variable(fixpoint, _) => {
                for &task in &plan.fixpoints[fixpoint].body {
                    if let Task::Assign(variable, value) = task
                        && variable == node
                    {
                        pending.push(alike(value));
                    }
                }
            }
            other => pending.extend(other.operands().map(alike)),
        }
    }
    tags
}
