//! Evaluates names, functions, definitions and matches.

use super::builtin::Builtin;
use super::value::{Function, Kind, Scope, Value};
use super::{Evaluator, Result, Stop, fail, mistyped, within_limit};
use crate::graph::{EMPTY, IDENTITY};
use crate::syntax::{At, Definitions, Expr, Form, Pattern, Symbol};
use crate::{Fault, Primitive};
use litmuskit_format::Syntax;
use std::rc::Rc;

const MOST_DEPTH: usize = 2000;
const MOST_STEPS: usize = 5_000_000;
const MOST_NODES: usize = 200_000;
const MOST_STATEMENTS: usize = 20_000;
const MOST_LEVELS: usize = 12;

impl<'m> Evaluator<'m> {
    /// Runs `work` one level deeper, within the limits that stop a model that recurses for ever.
    pub(super) fn deeper<T>(
        &mut self,
        at: At,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.steps += 1;
        within_limit(at, self.depth, MOST_DEPTH, "levels of calls")?;
        within_limit(
            at,
            self.plan.bindings.len() + self.plan.checks.len(),
            MOST_STATEMENTS,
            "definitions and checks",
        )?;
        within_limit(at, self.steps, MOST_STEPS, "steps of evaluation")?;
        within_limit(at, self.graph.len(), MOST_NODES, "operations")?;
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        within_limit(
            at,
            self.graph.deepest as usize,
            MOST_DEPTH,
            "operations in a row",
        )?;
        result
    }

    pub(super) fn eval(&mut self, expr: &'m Expr, scope: &Scope<'m>) -> Result<Value<'m>> {
        self.deeper(expr.at, |this| this.form(expr, scope))
    }

    /// The value, or nothing if the expression has a fault.
    pub(super) fn attempt(
        &mut self,
        expr: &'m Expr,
        scope: &Scope<'m>,
    ) -> Result<Option<Value<'m>>> {
        match self.eval(expr, scope) {
            Err(stop) if matches!(*stop, Stop::Fault(..)) => Ok(None),
            result => result.map(Some),
        }
    }

    fn each(&mut self, exprs: &'m [Expr], scope: &Scope<'m>) -> Result<Vec<Value<'m>>> {
        exprs.iter().map(|expr| self.eval(expr, scope)).collect()
    }

    fn form(&mut self, expr: &'m Expr, scope: &Scope<'m>) -> Result<Value<'m>> {
        match &expr.form {
            Form::Empty => Ok(Value::Node(Kind::Either, EMPTY)),
            Form::Universe => Ok(Value::Node(Kind::Set, IDENTITY)),
            Form::Name(name) => self.look_up(*name, expr.at, scope),
            Form::Tag(tag) if self.plan.declared_tags.contains(tag) => Ok(Value::Tag(tag.clone())),
            Form::Tag(tag) => fail(expr.at, Syntax::unknown("tag", tag.clone())),
            Form::Tuple(parts) => Ok(Value::Tuple(self.each(parts, scope)?.into())),
            Form::Explicit(parts) => self
                .each(parts, scope)
                .and_then(|elements| self.set_of(elements, expr.at)),
            Form::Unary(operator, operand) => self
                .eval(operand, scope)
                .and_then(|value| self.unary(*operator, &value, operand.at)),
            Form::Chain(operator, operands) => self
                .each(operands, scope)
                .and_then(|values| self.chain(*operator, values, operands)),
            Form::Apply(parts) => {
                let (function, argument) =
                    (self.eval(&parts[0], scope)?, self.eval(&parts[1], scope)?);
                self.apply(&function, argument, [parts[0].at, parts[1].at])
            }
            Form::Function(parameter, body) => Ok(Value::Function(Rc::new(Function {
                parameter,
                body,
                scope: scope.clone(),
                siblings: None,
            }))),
            Form::Let(definitions, body) => {
                let mut inner = scope.clone();
                self.define(definitions, &mut inner)?;
                self.eval(body, &inner)
            }
            Form::MatchTag(subject, clauses) => match self.eval(subject, scope)? {
                Value::Tag(tag) => match clauses
                    .iter()
                    .find(|(own, _)| own.as_ref().is_none_or(|own| *own == tag))
                {
                    Some((_, result)) => self.eval(result, scope),
                    None => fail(expr.at, Fault::NoClause(tag)),
                },
                other => mistyped(subject.at, "a tag", &other),
            },
            Form::MatchSet(parts, names) => self.match_set(parts, *names, scope),
            Form::Try(parts) => self
                .attempt(&parts[0], scope)?
                .map_or_else(|| self.eval(&parts[1], scope), Ok),
            Form::If(comparison, parts) => {
                let sides = self.each(&parts[..2], scope)?;
                let holds = self.compare(*comparison, &sides[0], &sides[1], expr.at)?;
                self.eval(&parts[if holds { 2 } else { 3 }], scope)
            }
        }
    }

    fn look_up(&mut self, symbol: Symbol, at: At, scope: &Scope<'m>) -> Result<Value<'m>> {
        let name = self.model.symbols.name(symbol);
        Ok(if let Some(value) = scope.get(symbol) {
            if let Value::Unbound(at, name) = value {
                return fail(*at, Fault::Unbound(name.clone()));
            }
            value.clone()
        } else if let Some(primitive) = Primitive::named(name) {
            Value::Node(
                if primitive.is_set() {
                    Kind::Set
                } else {
                    Kind::Relation
                },
                self.graph.primitive(primitive),
            )
        } else if let Some(builtin) = Builtin::named(name) {
            Value::Builtin(builtin)
        } else if self.model.context.tags.contains(&name.as_str()) {
            Value::Node(Kind::Set, self.graph.tag(name))
        } else {
            return fail(at, Fault::Unbound(name.clone()));
        })
    }

    fn match_set(
        &mut self,
        parts: &'m [Expr; 3],
        [element, rest]: [Symbol; 2],
        scope: &Scope<'m>,
    ) -> Result<Value<'m>> {
        let set = self.eval(&parts[0], scope)?;
        let mut elements = self.elements(&set, parts[0].at)?;
        if elements.is_empty() {
            return self.eval(&parts[1], scope);
        }
        self.steps += elements.len() / 16;
        let mut inner = scope.clone();
        inner.bind(element, elements.remove(0));
        let others = match set {
            Value::Node(..) => self.set_of(elements, parts[0].at)?,
            _ if elements.is_empty() => Value::Node(Kind::Either, EMPTY),
            _ => Value::Values(elements.into()),
        };
        inner.bind(rest, others);
        self.eval(&parts[2], &inner)
    }

    /// `at` has the places of the function and of its argument.
    pub(super) fn apply(
        &mut self,
        function: &Value<'m>,
        argument: Value<'m>,
        at: [At; 2],
    ) -> Result<Value<'m>> {
        match function {
            Value::Function(function) => {
                let mut inner = function.scope.clone();
                if let Some(siblings) = function.siblings {
                    bind_functions(siblings, &mut inner);
                }
                self.bind(function.parameter, argument, at[1], &mut inner)?;
                self.eval(function.body, &inner)
            }
            Value::Builtin(builtin) => self.builtin(*builtin, argument, at[1]),
            Value::Mapping(function) => {
                let elements = self.elements(&argument, at[1])?.into_iter();
                let images = elements
                    .map(|element| self.deeper(at[0], |this| this.apply(function, element, at)));
                let images = images.collect::<Result<_>>()?;
                self.set_of(images, at[0])
            }
            other => mistyped(at[0], "a function", other),
        }
    }

    pub(super) fn bind(
        &self,
        pattern: &Pattern,
        value: Value<'m>,
        at: At,
        scope: &mut Scope<'m>,
    ) -> Result<()> {
        match (pattern, value) {
            (Pattern::Name(name), value) => scope.bind(*name, value),
            (Pattern::Tuple(names), Value::Tuple(values)) if names.len() == values.len() => {
                names
                    .iter()
                    .zip(values.iter())
                    .for_each(|(name, value)| scope.bind(*name, value.clone()));
            }
            (Pattern::Tuple(names), _) => {
                return fail(
                    at,
                    Syntax::invalid(format!("expected a tuple of {}", names.len())),
                );
            }
        }
        Ok(())
    }

    pub(super) fn define(
        &mut self,
        definitions: &'m Definitions,
        scope: &mut Scope<'m>,
    ) -> Result<()> {
        let each = &definitions.each;
        let values = if !definitions.recursive {
            each.iter()
                .map(|(_, expr)| self.eval(expr, scope))
                .collect::<Result<_>>()?
        } else if each.iter().all(|definition| {
            matches!(
                definition,
                (
                    Pattern::Name(_),
                    Expr {
                        form: Form::Function(..),
                        ..
                    }
                )
            )
        }) {
            bind_functions(definitions, scope);
            return Ok(());
        } else {
            within_limit(
                each[0].1.at,
                self.level + 1,
                MOST_LEVELS,
                "levels of `let rec`",
            )?;
            self.level += 1;
            let solution = self.fixpoint(each, scope);
            self.level -= 1;
            solution?
        };
        each.iter()
            .zip(values)
            .try_for_each(|((pattern, expr), value)| self.bind(pattern, value, expr.at, scope))
    }

    /// Sets up the equations again and again, until it is settled which variables are sets and
    /// which relations.
    fn fixpoint(
        &mut self,
        equations: &'m [(Pattern, Expr)],
        scope: &Scope<'m>,
    ) -> Result<Vec<Value<'m>>> {
        let mut kinds = vec![Kind::Either; equations.len()];
        loop {
            let index = self
                .graph
                .open_fixpoint(self.level - 1, kinds.iter().map(|&kind| kind == Kind::Set));
            let mut inner = scope.clone();
            for (((pattern, expr), &kind), &variable) in equations
                .iter()
                .zip(&kinds)
                .zip(&self.graph.fixpoints[index].variables)
            {
                self.bind(pattern, Value::Node(kind, variable), expr.at, &mut inner)?;
            }
            let (mut definitions, mut settled) = (Vec::new(), true);
            for ((_, expr), kind) in equations.iter().zip(&mut kinds) {
                let value = self.eval(expr, &inner)?;
                let (found, node) = self.node(&value, *kind, expr.at)?;
                settled &= std::mem::replace(kind, found) == found;
                definitions.push(node);
            }
            if settled {
                let solved = self.graph.close_fixpoint(index, definitions);
                return Ok(kinds
                    .into_iter()
                    .zip(solved)
                    .map(|(kind, node)| Value::Node(kind, node))
                    .collect());
            }
        }
    }
}

/// Binds the functions of a `let rec`, each of which binds them all again when it is called.
fn bind_functions<'m>(definitions: &'m Definitions, scope: &mut Scope<'m>) {
    let outer = scope.clone();
    for (pattern, expr) in &definitions.each {
        if let (Pattern::Name(name), Form::Function(parameter, body)) = (pattern, &expr.form) {
            let function = Function {
                parameter,
                body,
                scope: outer.clone(),
                siblings: Some(definitions),
            };
            scope.bind(*name, Value::Function(Rc::new(function)));
        }
    }
}
