//! Evaluates names, functions and matches.

use super::builtin::Builtin;
use super::value::{Function, NameScope, Value};
use super::{ELEMENTS_PER_STEP, Evaluator, Interruption, Result, fail, mistyped};
use crate::graph::IDENTITY;
use crate::syntax::{At, Conditional, Expr, Form, Operator, SetMatch, Symbol, TagClause};
use crate::{Fault, Primitive};
use litmuskit_format::Syntax;
use std::rc::Rc;

/// Where the two parts of a call are written.
#[derive(Clone, Copy)]
struct CallSite {
    function: At,
    argument: At,
}

impl<'m> Evaluator<'m> {
    pub(super) fn eval(&mut self, expr: &'m Expr, scope: &NameScope<'m>) -> Result<Value<'m>> {
        self.deeper(expr.at, |this| this.eval_form(expr, scope))
    }

    /// The value, or nothing if the expression has a fault.
    pub(super) fn attempt(
        &mut self,
        expr: &'m Expr,
        scope: &NameScope<'m>,
    ) -> Result<Option<Value<'m>>> {
        match self.eval(expr, scope) {
            Ok(value) => Ok(Some(value)),
            Err(interruption) if matches!(*interruption, Interruption::Fault(..)) => Ok(None),
            Err(interruption) => Err(interruption),
        }
    }

    fn eval_each(&mut self, exprs: &'m [Expr], scope: &NameScope<'m>) -> Result<Vec<Value<'m>>> {
        exprs.iter().map(|expr| self.eval(expr, scope)).collect()
    }

    fn eval_form(&mut self, expr: &'m Expr, scope: &NameScope<'m>) -> Result<Value<'m>> {
        match &expr.form {
            Form::Empty => Ok(Value::EMPTY),
            Form::Universe => Ok(Value::set(IDENTITY)),
            Form::Name(name) => self.look_up(*name, expr.at, scope),
            Form::Tag(tag) if self.plan.declared_tags.contains(tag) => Ok(Value::Tag(tag.clone())),
            Form::Tag(tag) => fail(expr.at, Syntax::unknown("tag", tag.clone())),
            Form::Tuple(parts) => {
                let parts = self.eval_each(parts, scope)?;
                Ok(Value::Tuple(parts.into()))
            }
            Form::Explicit(elements) => {
                let elements = self.eval_each(elements, scope)?;
                self.set_of(elements, expr.at)
            }
            Form::Unary(operator, operand) => {
                let value = self.eval(operand, scope)?;
                self.unary(*operator, &value, operand.at)
            }
            Form::Chain(operator, operands) => {
                let mut values = self.eval_each(operands, scope)?;
                if *operator == Operator::Union {
                    self.read_arms(&mut values, operands);
                }
                self.chain(*operator, values, operands)
            }
            Form::Apply { function, argument } => {
                let site = CallSite {
                    function: function.at,
                    argument: argument.at,
                };
                let function = self.eval(function, scope)?;
                let argument = self.eval(argument, scope)?;
                self.apply(&function, argument, site)
            }
            Form::Function { parameter, body } => {
                let function = Function {
                    parameter,
                    body,
                    scope: scope.clone(),
                    siblings: None,
                };
                Ok(Value::Function(Rc::new(function)))
            }
            Form::Let { definitions, body } => {
                let mut inner = scope.clone();
                self.define(definitions, &mut inner)?;
                self.eval(body, &inner)
            }
            Form::MatchTag { subject, clauses } => self.match_tag(subject, clauses, expr.at, scope),
            Form::MatchSet(matching) => self.match_set(matching, scope),
            Form::Try { attempt, fallback } => match self.attempt(attempt, scope)? {
                Some(value) => Ok(value),
                None => self.eval(fallback, scope),
            },
            Form::If(conditional) => self.conditional(conditional, expr.at, scope),
        }
    }

    /// What a name means: the model's own definition, or else a primitive, a built-in function or
    /// a tag of an architecture.
    fn look_up(&mut self, symbol: Symbol, at: At, scope: &NameScope<'m>) -> Result<Value<'m>> {
        let name = self.model.symbols.name(symbol);
        if self.model.has_lazy_orders && Builtin::named(name) == Some(Builtin::OrdersByLocation) {
            return Ok(Value::Builtin(Builtin::OrdersByLocation));
        }
        match scope.get(symbol) {
            Some(Value::Unbound(at, name)) => return fail(*at, Fault::Unbound(name.clone())),
            Some(value) => return Ok(value.clone()),
            None => {}
        }
        if let Some(primitive) = Primitive::named(name) {
            let node = self.graph.primitive(primitive);
            if primitive.is_set() {
                return Ok(Value::set(node));
            }
            return Ok(Value::relation(node));
        }
        if let Some(builtin) = Builtin::named(name) {
            return Ok(Value::Builtin(builtin));
        }
        if self.model.context.tags.contains(&name.as_str()) {
            return Ok(Value::set(self.graph.tag(name)));
        }
        fail(at, Fault::Unbound(name.clone()))
    }

    fn conditional(
        &mut self,
        conditional: &'m Conditional,
        at: At,
        scope: &NameScope<'m>,
    ) -> Result<Value<'m>> {
        let left = self.eval(&conditional.left, scope)?;
        let right = self.eval(&conditional.right, scope)?;
        let holds = self.compare(conditional.comparison, &left, &right, at)?;
        if holds {
            self.eval(&conditional.if_true, scope)
        } else {
            self.eval(&conditional.if_false, scope)
        }
    }

    /// `at` is the place of the whole `match`.
    fn match_tag(
        &mut self,
        subject: &'m Expr,
        clauses: &'m [TagClause],
        at: At,
        scope: &NameScope<'m>,
    ) -> Result<Value<'m>> {
        let tag = match self.eval(subject, scope)? {
            Value::Tag(tag) => tag,
            other => return mistyped(subject.at, "a tag", &other),
        };
        let matches = |clause: &&TagClause| clause.tag.as_ref().is_none_or(|own| *own == tag);
        match clauses.iter().find(matches) {
            Some(clause) => self.eval(&clause.result, scope),
            None => fail(at, Fault::NoClause(tag)),
        }
    }

    fn match_set(&mut self, matching: &'m SetMatch, scope: &NameScope<'m>) -> Result<Value<'m>> {
        let at = matching.set.at;
        let set = self.eval(&matching.set, scope)?;
        let mut elements = self.elements(&set, at)?;
        if elements.is_empty() {
            return self.eval(&matching.if_empty, scope);
        }
        self.steps += elements.len() / ELEMENTS_PER_STEP;
        let first = elements.remove(0);
        let rest = match set {
            Value::Node(..) => self.set_of(elements, at)?,
            _ if elements.is_empty() => Value::EMPTY,
            // They are distinct already.
            _ => Value::Values(elements.into()),
        };
        let mut inner = scope.clone();
        inner.bind(matching.element, first);
        inner.bind(matching.rest, rest);
        self.eval(&matching.otherwise, &inner)
    }

    fn apply(
        &mut self,
        function: &Value<'m>,
        argument: Value<'m>,
        site: CallSite,
    ) -> Result<Value<'m>> {
        match function {
            Value::Function(function) => {
                let mut inner = function.scope.clone();
                if let Some(siblings) = function.siblings {
                    inner.bind_functions(siblings);
                }
                inner.bind_pattern(function.parameter, argument, site.argument)?;
                self.eval(function.body, &inner)
            }
            Value::Builtin(builtin) => self.builtin(*builtin, argument, site.argument),
            Value::Mapping(function) => {
                let mut images = Vec::new();
                for element in self.elements(&argument, site.argument)? {
                    let apply = |this: &mut Self| this.apply(function, element, site);
                    images.push(self.deeper(site.function, apply)?);
                }
                self.set_of(images, site.function)
            }
            other => mistyped(site.function, "a function", other),
        }
    }
}
