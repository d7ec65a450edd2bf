//! Runs statements, which add checks, choices and names to the plan.

use super::value::{NameScope, NodeKind, Procedure, Value};
use super::{Evaluator, Result, ask, mistyped};
use crate::graph::{EMPTY, IDENTITY};
use crate::syntax::{At, CheckStatement, DeclaredTag, Expr, Pattern, Statement, Symbol};
use crate::{Answer, Binding, Check, Choice, Node, NodeId, Question, Test};
use litmuskit_format::Name;

/// What the plan keeps of a name for a value: nothing, unless it is a set of events or a relation.
fn binding(name: &Name, value: &Value) -> Option<Binding> {
    let &Value::Node(kind, node) = value else {
        return None;
    };
    Some(Binding {
        name: name.clone(),
        node,
        is_set: kind == NodeKind::Set,
    })
}

impl<'m> Evaluator<'m> {
    /// Runs statements, and adds what they define to the scope.
    pub(super) fn run(
        &mut self,
        statements: &'m [Statement],
        scope: &mut NameScope<'m>,
    ) -> Result<()> {
        for statement in statements {
            self.statement(statement, scope)?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'m Statement, scope: &mut NameScope<'m>) -> Result<()> {
        match statement {
            Statement::Let(definitions) => {
                self.define_for_later(definitions, scope)?;
                for definition in &definitions.each {
                    if let Pattern::Name(name) = definition.pattern {
                        self.record_name(name, scope);
                    }
                }
            }
            Statement::Check(check) if self.model.skipped.covers(check) => {}
            Statement::Check(check) => self.check(check, scope)?,
            Statement::Enum { name, tags } => self.declare_tags(*name, tags, scope),
            Statement::Procedure {
                name,
                parameter,
                body,
            } => {
                let procedure = Procedure {
                    parameter,
                    body,
                    scope: scope.clone(),
                };
                scope.bind(*name, Value::Procedure(procedure));
            }
            Statement::Call {
                name: Some(name), ..
            } if self.model.skipped.has(name) => {}
            Statement::Call {
                procedure,
                argument,
                ..
            } => self.call(procedure, argument, scope)?,
            Statement::Show { subject, name } => self.show(subject, name, scope)?,
            Statement::Unshow(name) => self.unshow(name),
            Statement::Forall { name, set, body } => {
                let value = self.eval(set, scope)?;
                for element in self.elements(&value, set.at)? {
                    let mut inner = scope.clone();
                    inner.bind(*name, element);
                    self.deeper(set.at, |this| this.run(body, &mut inner))?;
                }
            }
            Statement::With { name, set } => {
                let options = self.eval(set, scope)?;
                let chosen = self.deeper(set.at, |this| this.choose(&options, set.at))?;
                scope.bind(*name, chosen);
                self.record_name(*name, scope);
            }
            Statement::Block(body) => self.run(body, scope)?,
            Statement::Include { .. } => unreachable!("loading a model replaces its includes"),
        }
        Ok(())
    }

    /// Adds a name that has just been defined to the plan, unless it is local to a procedure or a
    /// `forall`.
    fn record_name(&mut self, name: Symbol, scope: &NameScope) {
        if self.depth == 0
            && let Some(value) = scope.get(name)
            && let Some(binding) = binding(self.model.symbols.name(name), value)
        {
            self.plan.bindings.push(binding);
        }
    }

    fn check(&mut self, check: &'m CheckStatement, scope: &NameScope<'m>) -> Result<()> {
        let value = self.eval(&check.subject, scope)?;
        let mut node = self.subject(check.test, &value, check.subject.at)?;
        // A closure is acyclic, or empty, exactly when its operand is.
        if check.test != Test::Irreflexive
            && let Node::Closure(operand) = *self.graph.node(node)
        {
            node = operand;
        }
        if check.flag.is_none() && !self.read_axiom(node, check.subject.at) {
            return Ok(());
        }
        self.plan.checks.push(Check {
            test: check.test,
            negated: check.negated,
            node,
            name: check.name.clone(),
            flag: check.flag.clone(),
        });
        Ok(())
    }

    /// The node on which to test a value. Only `empty` takes anything but a relation.
    fn subject(&mut self, test: Test, value: &Value<'m>, at: At) -> Result<NodeId> {
        if test == Test::Empty {
            if let Value::Node(_, node) = *value {
                return Ok(node);
            }
            // The answer is known by now, so any node that gives the same will do.
            if value.is_set_of_values() {
                let is_empty = self.elements(value, at)?.is_empty();
                return Ok(if is_empty { EMPTY } else { IDENTITY });
            }
        }
        self.relation(value, at)
    }

    /// Runs an `enum`, which names the set of its tags, and for each the events that carry it.
    fn declare_tags(&mut self, name: Symbol, tags: &[DeclaredTag], scope: &mut NameScope<'m>) {
        let mut values = Vec::new();
        for DeclaredTag { tag, set } in tags {
            let events = self.graph.tag(tag);
            scope.bind(*set, Value::set(events));
            self.plan.declared_tags.push(tag.clone());
            values.push(Value::Tag(tag.clone()));
        }
        scope.bind(name, Value::Values(values.into()));
    }

    fn call(&mut self, callee: &'m Expr, argument: &'m Expr, scope: &NameScope<'m>) -> Result<()> {
        let procedure = match self.eval(callee, scope)? {
            Value::Procedure(procedure) => procedure,
            other => return mistyped(callee.at, "a procedure", &other),
        };
        let value = self.eval(argument, scope)?;
        let mut inner = procedure.scope;
        inner.bind_pattern(procedure.parameter, value, argument.at)?;
        let outer = self.outermost_call;
        self.outermost_call = outer.or(Some(argument.at));
        let result = self.deeper(callee.at, |this| this.run(procedure.body, &mut inner));
        self.outermost_call = outer;
        result
    }

    fn show(&mut self, subject: &'m Expr, name: &Name, scope: &NameScope<'m>) -> Result<()> {
        // Published models show names that only some architectures define.
        let value = self.attempt(subject, scope)?;
        self.unshow(name);
        if let Some(value) = value
            && let Some(binding) = binding(name, &value)
        {
            self.plan.shown.push(binding);
        }
        Ok(())
    }

    fn unshow(&mut self, name: &Name) {
        self.plan.shown.retain(|shown| shown.name != *name);
    }

    /// What `with` binds its name to. A choice among sets of events or among relations is left to
    /// the search. Any other takes an answer.
    fn choose(&mut self, options: &Value<'m>, at: At) -> Result<Value<'m>> {
        if let Value::Lazy(choices) = options {
            let mut union = EMPTY;
            for choice in choices.iter() {
                let chosen = self.choice_point(choice.clone());
                union = self.graph.union(union, chosen);
            }
            return Ok(Value::relation(union));
        }
        let mut elements = self.elements(options, at)?;
        if let Some(kind) = common_kind(&elements) {
            let node_of = |element: &Value| match *element {
                Value::Node(_, node) => Some(node),
                _ => None,
            };
            let nodes = elements.iter().filter_map(node_of).collect();
            let chosen = self.choice_point(Choice::OneOf(nodes));
            return Ok(Value::Node(kind, chosen));
        }
        match self.answers.next() {
            Some(&Answer::Pick(index)) => Ok(elements.swap_remove(index)),
            _ => ask(Question::Pick(elements.len())),
        }
    }

    /// The node that holds the result of a choice.
    fn choice_point(&mut self, choice: Choice) -> NodeId {
        match choice {
            Choice::OneOf(options) if options.len() == 1 => options[0],
            choice => self.graph.choose(choice),
        }
    }
}

/// The kind of some values, if they are all sets of events or all relations.
fn common_kind(values: &[Value]) -> Option<NodeKind> {
    let mut common = NodeKind::Either;
    for value in values {
        let &Value::Node(kind, _) = value else {
            return None;
        };
        common = common.unify(kind)?;
    }
    Some(common)
}
