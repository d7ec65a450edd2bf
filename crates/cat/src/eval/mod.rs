//! Runs a model's statements once, on symbolic sets and relations, to build its plan.

mod builtin;
mod expression;
mod operator;
mod value;

use crate::graph::{EMPTY, Graph, IDENTITY};
use crate::syntax::{At, Definitions, Expr, Pattern, Statement, Symbol};
use crate::{
    Answer, Binding, Check, Choice, Fault, Model, ModelError, Node, NodeId, Pair, Plan, Question,
    Test,
};
use litmuskit_format::{Name, Syntax};
use rustc_hash::FxHashMap;
use value::{Kind, Scope, Value};

/// Why evaluation stopped early.
enum Stop {
    /// The model is wrong, which `try` can catch.
    Fault(At, Fault),
    /// It takes too much.
    Limit(At, &'static str, usize),
    /// It needs an answer that was not given.
    Ask(Question),
}

type Result<T> = std::result::Result<T, Box<Stop>>;

fn fail<T>(at: At, fault: impl Into<Fault>) -> Result<T> {
    Err(Box::new(Stop::Fault(at, fault.into())))
}

fn mistyped<T>(at: At, expected: &'static str, found: &Value) -> Result<T> {
    fail(
        at,
        Fault::Type {
            expected,
            found: found.describe(),
        },
    )
}

fn within_limit(at: At, count: usize, limit: usize, what: &'static str) -> Result<()> {
    if count > limit {
        Err(Box::new(Stop::Limit(at, what, limit)))
    } else {
        Ok(())
    }
}

struct Evaluator<'m> {
    model: &'m Model,
    graph: Graph,
    plan: Plan,
    answers: std::slice::Iter<'m, Answer>,
    answered: FxHashMap<NodeId, &'m [Pair]>,
    /// How many `let rec` are being set up.
    level: usize,
    depth: usize,
    steps: usize,
}

pub(crate) fn compile(model: &Model, answers: &[Answer]) -> std::result::Result<Plan, ModelError> {
    let mut evaluator = Evaluator {
        model,
        graph: Graph::new(),
        plan: Plan::default(),
        answers: answers.iter(),
        answered: FxHashMap::default(),
        level: 0,
        depth: 0,
        steps: 0,
    };
    match evaluator
        .run(&model.statements, &mut Scope::default())
        .map_err(|stop| *stop)
    {
        Ok(()) => {}
        Err(Stop::Ask(question)) => evaluator.plan.question = Some(question),
        Err(Stop::Fault(at, fault)) => return Err(model.error(at, fault)),
        Err(Stop::Limit(at, what, limit)) => {
            return Err(model.error(at, Syntax::Limit { what, limit }.into()));
        }
    }
    Ok(crate::schedule::schedule(&evaluator.graph, evaluator.plan))
}

fn binding(name: &Name, value: &Value) -> Option<Binding> {
    let &Value::Node(kind, node) = value else {
        return None;
    };
    Some(Binding {
        name: name.clone(),
        node,
        is_set: kind == Kind::Set,
    })
}

impl<'m> Evaluator<'m> {
    /// The pairs that a node holds in the execution at hand.
    fn contents(&mut self, node: NodeId, at: At) -> Result<Vec<Pair>> {
        if let Some(pairs) = self
            .graph
            .known(node)
            .or_else(|| self.answered.get(&node).copied())
        {
            return Ok(pairs.to_vec());
        }
        if self.graph.facts(node).open != 0 {
            return fail(
                at,
                Syntax::unsupported("taking apart a set that its own `let rec` is defining"),
            );
        }
        match self.answers.next() {
            Some(Answer::Contents(pairs)) => {
                Ok(self.answered.entry(node).or_insert(pairs).to_vec())
            }
            _ => Err(Box::new(Stop::Ask(Question::Contents(node)))),
        }
    }

    fn run(&mut self, statements: &'m [Statement], scope: &mut Scope<'m>) -> Result<()> {
        statements
            .iter()
            .try_for_each(|statement| self.statement(statement, scope))
    }

    fn statement(&mut self, statement: &'m Statement, scope: &mut Scope<'m>) -> Result<()> {
        match statement {
            Statement::Let(definitions) => {
                self.define_for_later(definitions, scope)?;
                self.record(definitions, scope);
            }
            Statement::Check {
                test,
                negated,
                subject,
                name,
                flag,
            } => {
                let node = self.subject(*test, subject, scope)?;
                self.plan.checks.push(Check {
                    test: *test,
                    negated: *negated,
                    node,
                    name: name.clone(),
                    flag: flag.clone(),
                });
            }
            Statement::Enum(name, tags) => {
                for (tag, set) in tags {
                    scope.bind(*set, Value::Node(Kind::Set, self.graph.tag(tag)));
                    self.plan.declared_tags.push(tag.clone());
                }
                scope.bind(
                    *name,
                    Value::Values(
                        tags.iter()
                            .map(|(tag, _)| Value::Tag(tag.clone()))
                            .collect(),
                    ),
                );
            }
            Statement::Procedure(name, parameter, body) => {
                scope.bind(*name, Value::Procedure(parameter, body, scope.clone()))
            }
            Statement::Call(procedure, argument) => match self.eval(procedure, scope)? {
                Value::Procedure(parameter, body, mut inner) => {
                    let value = self.eval(argument, scope)?;
                    self.bind(parameter, value, argument.at, &mut inner)?;
                    self.deeper(procedure.at, |this| this.run(body, &mut inner))?;
                }
                other => return mistyped(procedure.at, "a procedure", &other),
            },
            Statement::Show(subject, name) => {
                // Published models show names that only some architectures define.
                let value = self.attempt(subject, scope)?;
                self.plan.shown.retain(|shown| shown.name != *name);
                self.plan
                    .shown
                    .extend(value.and_then(|value| binding(name, &value)));
            }
            Statement::Unshow(name) => self.plan.shown.retain(|shown| shown.name != *name),
            Statement::Forall(name, set, body) => {
                let value = self.eval(set, scope)?;
                for element in self.elements(&value, set.at)? {
                    let mut inner = scope.clone();
                    inner.bind(*name, element);
                    self.deeper(set.at, |this| this.run(body, &mut inner))?;
                }
            }
            Statement::With(name, set) => {
                let options = self.eval(set, scope)?;
                scope.bind(
                    *name,
                    self.deeper(set.at, |this| this.choose(options, set.at))?,
                );
                self.record_name(*name, scope);
            }
            Statement::Block(body) => self.run(body, scope)?,
            Statement::Include(..) => unreachable!("loading a model replaces its includes"),
        }
        Ok(())
    }

    /// Runs a `let` statement. An unbound name in it is a fault only once what it defines is used,
    /// since published models have such definitions.
    fn define_for_later(
        &mut self,
        definitions: &'m Definitions,
        scope: &mut Scope<'m>,
    ) -> Result<()> {
        if definitions.recursive {
            let result = self.define(definitions, scope);
            let patterns = definitions.each.iter().map(|(pattern, _)| pattern);
            return result.or_else(|stop| self.put_off(stop, patterns, scope));
        }
        // The definitions of one `let` do not see each other, and each stands or falls alone.
        let outer = scope.clone();
        for (pattern, expr) in &definitions.each {
            match self.eval(expr, &outer) {
                Ok(value) => self.bind(pattern, value, expr.at, scope)?,
                Err(stop) => self.put_off(stop, [pattern], scope)?,
            }
        }
        Ok(())
    }

    /// Leaves an unbound name to be reported by whatever uses the names of `patterns`.
    fn put_off(
        &mut self,
        stop: Box<Stop>,
        patterns: impl IntoIterator<Item = &'m Pattern>,
        scope: &mut Scope<'m>,
    ) -> Result<()> {
        let Stop::Fault(at, Fault::Unbound(name)) = *stop else {
            return Err(stop);
        };
        for &defined in patterns.into_iter().flat_map(Pattern::names) {
            scope.bind(defined, Value::Unbound(at, name.clone()));
        }
        let fault = self.model.error(at, Fault::Unbound(name));
        if !self.plan.unused_faults.contains(&fault) {
            self.plan.unused_faults.push(fault);
        }
        Ok(())
    }

    fn record(&mut self, definitions: &Definitions, scope: &Scope) {
        for (pattern, _) in &definitions.each {
            if let Pattern::Name(name) = pattern {
                self.record_name(*name, scope);
            }
        }
    }

    fn record_name(&mut self, name: Symbol, scope: &Scope) {
        if self.depth == 0 {
            self.plan.bindings.extend(
                scope
                    .get(name)
                    .and_then(|value| binding(self.model.symbols.name(name), value)),
            );
        }
    }

    /// The node that a check is about.
    fn subject(&mut self, test: Test, subject: &'m Expr, scope: &Scope<'m>) -> Result<NodeId> {
        let value = self.eval(subject, scope)?;
        let node = match value {
            Value::Node(_, node) if test == Test::Empty => node,
            Value::Values(_) | Value::Lazy(_) if test == Test::Empty => {
                if self.elements(&value, subject.at)?.is_empty() {
                    EMPTY
                } else {
                    IDENTITY
                }
            }
            _ => self.relation(&value, subject.at)?,
        };
        Ok(match *self.graph.node(node) {
            Node::Closure(inner) if test != Test::Irreflexive => inner,
            _ => node,
        })
    }

    /// What `with` binds its name to.
    fn choose(&mut self, options: Value<'m>, at: At) -> Result<Value<'m>> {
        let (kind, choices) = match &options {
            Value::Lazy(choices) => (Kind::Relation, choices.to_vec()),
            _ => {
                let mut elements = self.elements(&options, at)?;
                match self.nodes(&elements) {
                    Some((kind, nodes)) => (kind, vec![Choice::OneOf(nodes)]),
                    None => {
                        return match self.answers.next() {
                            Some(&Answer::Pick(index)) => Ok(elements.swap_remove(index)),
                            _ => Err(Box::new(Stop::Ask(Question::Pick(elements.len())))),
                        };
                    }
                }
            }
        };
        let mut all = EMPTY;
        for choice in choices {
            let chosen = match choice {
                Choice::OneOf(nodes) if nodes.len() == 1 => nodes[0],
                choice => self.graph.choose(choice),
            };
            all = self.graph.union(all, chosen);
        }
        Ok(Value::Node(kind, all))
    }

    /// The nodes of values that are all sets of events, or all relations.
    fn nodes(&self, values: &[Value]) -> Option<(Kind, Vec<NodeId>)> {
        let mut kind = Kind::Either;
        let node = |value: &Value| match *value {
            Value::Node(own, node) => operator::unify(kind, own)
                .map(|both| kind = both)
                .map(|()| node),
            _ => None,
        };
        let nodes = values.iter().map(node).collect::<Option<_>>()?;
        Some((kind, nodes))
    }
}
