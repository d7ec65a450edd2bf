//! Finds, from a model's text alone, whether its checks can come to depend on some names.
//!
//! Compiling follows one answer to each question, so it never sees the rest of a `match`. This
//! looks at every branch. It may say yes when no execution gets there, but never says no wrongly.

use super::{Definitions, Expr, Form, Statement, Symbol};
use rustc_hash::FxHashSet;

/// The names whose values may depend on those that are sought, at some point of a model.
#[derive(Clone)]
pub(crate) struct Reach(FxHashSet<Symbol>);

impl Reach {
    pub fn new(sought: impl IntoIterator<Item = Symbol>) -> Self {
        Self(sought.into_iter().collect())
    }

    /// Whether a check or a choice among the statements depends on a name that is sought.
    pub fn affects(&mut self, statements: &[Statement]) -> bool {
        statements
            .iter()
            .any(|statement| self.affects_one(statement))
    }

    /// The same for one statement, whose definitions are noted for those after it.
    fn affects_one(&mut self, statement: &Statement) -> bool {
        match statement {
            Statement::Let(definitions) => {
                self.define(definitions);
                false
            }
            Statement::Procedure {
                name,
                parameter,
                body,
            } => {
                let is_reached = self.hiding(parameter.names()).affects(body);
                self.set(*name, is_reached);
                false
            }
            Statement::Check(check) => self.reaches(&check.subject),
            Statement::Call {
                procedure,
                argument,
                ..
            } => self.reaches(procedure) || self.reaches(argument),
            Statement::Forall { name, set, body } => {
                self.reaches(set) || self.hiding(&[*name]).affects(body)
            }
            Statement::With { name, set } => {
                let is_reached = self.reaches(set);
                self.set(*name, is_reached);
                is_reached
            }
            Statement::Block(body) => self.affects(body),
            Statement::Enum { .. }
            | Statement::Show { .. }
            | Statement::Unshow(_)
            | Statement::Include { .. } => false,
        }
    }

    fn set(&mut self, name: Symbol, is_reached: bool) {
        if is_reached {
            self.0.insert(name);
        } else {
            self.0.remove(&name);
        }
    }

    /// The same, where these names are bound anew. What they are bound to is looked at where it is
    /// written.
    fn hiding(&self, names: &[Symbol]) -> Self {
        Self::new(self.0.iter().copied().filter(|name| !names.contains(name)))
    }

    fn define(&mut self, definitions: &Definitions) {
        let values = definitions.each.iter().map(|definition| &definition.value);
        let mut reached: Vec<bool> = values.map(|value| self.reaches(value)).collect();
        // The definitions of a `let rec` may all use each other.
        if definitions.recursive && reached.contains(&true) {
            reached.fill(true);
        }
        for (definition, is_reached) in definitions.each.iter().zip(reached) {
            for &name in definition.pattern.names() {
                self.set(name, is_reached);
            }
        }
    }

    /// Whether an expression's value may depend on a name that is sought.
    fn reaches(&self, expr: &Expr) -> bool {
        let any = |parts: &[Expr]| parts.iter().any(|part| self.reaches(part));
        match &expr.form {
            Form::Empty | Form::Universe | Form::Tag(_) => false,
            Form::Name(name) => self.0.contains(name),
            Form::Tuple(parts) | Form::Explicit(parts) | Form::Chain(_, parts) => any(parts),
            Form::Unary(_, operand) => self.reaches(operand),
            Form::Apply { function, argument } => self.reaches(function) || self.reaches(argument),
            Form::Try { attempt, fallback } => self.reaches(attempt) || self.reaches(fallback),
            Form::If(conditional) => {
                self.reaches(&conditional.left)
                    || self.reaches(&conditional.right)
                    || self.reaches(&conditional.if_true)
                    || self.reaches(&conditional.if_false)
            }
            Form::Function { parameter, body } => self.hiding(parameter.names()).reaches(body),
            Form::Let { definitions, body } => {
                let mut inner = self.clone();
                inner.define(definitions);
                inner.reaches(body)
            }
            Form::MatchTag { subject, clauses } => {
                self.reaches(subject) || clauses.iter().any(|clause| self.reaches(&clause.result))
            }
            Form::MatchSet(matching) => {
                let inner = self.hiding(&[matching.element, matching.rest]);
                self.reaches(&matching.set)
                    || self.reaches(&matching.if_empty)
                    || inner.reaches(&matching.otherwise)
            }
        }
    }
}
