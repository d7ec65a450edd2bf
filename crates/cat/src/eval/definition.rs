//! Evaluates `let` and `let rec`.

use super::value::{Function, NameScope, NodeKind, Value};
use super::{Evaluator, Interruption, Result, fail, within_limit};
use crate::Fault;
use crate::syntax::{At, Definition, Definitions, Form, Pattern};
use litmuskit_format::Syntax;
use std::rc::Rc;

/// How deeply `let rec` may nest.
const MOST_LEVELS: usize = 12;

impl<'m> NameScope<'m> {
    /// Binds the names of a pattern to a value, or to its parts. `at` is the place of the value.
    pub(super) fn bind_pattern(
        &mut self,
        pattern: &Pattern,
        value: Value<'m>,
        at: At,
    ) -> Result<()> {
        match (pattern, value) {
            (Pattern::Name(name), value) => self.bind(*name, value),
            (Pattern::Tuple(names), Value::Tuple(parts)) if names.len() == parts.len() => {
                for (name, part) in names.iter().zip(parts.iter()) {
                    self.bind(*name, part.clone());
                }
            }
            (Pattern::Tuple(names), _) => {
                let message = format!("expected a tuple of {}", names.len());
                return fail(at, Syntax::invalid(message));
            }
        }
        Ok(())
    }

    /// Binds the functions of a `let rec`, each of which binds them all again when it is called.
    pub(super) fn bind_functions(&mut self, definitions: &'m Definitions) {
        let outer = self.clone();
        for Definition { pattern, value } in &definitions.each {
            if let Pattern::Name(name) = pattern
                && let Form::Function { parameter, body } = &value.form
            {
                let function = Function {
                    parameter,
                    body,
                    scope: outer.clone(),
                    siblings: Some(definitions),
                };
                self.bind(*name, Value::Function(Rc::new(function)));
            }
        }
    }
}

fn is_of_function(definition: &Definition) -> bool {
    matches!(definition.pattern, Pattern::Name(_))
        && matches!(definition.value.form, Form::Function { .. })
}

impl<'m> Evaluator<'m> {
    /// Adds definitions to a scope.
    pub(super) fn define(
        &mut self,
        definitions: &'m Definitions,
        scope: &mut NameScope<'m>,
    ) -> Result<()> {
        let each = &definitions.each;
        if definitions.recursive && each.iter().all(is_of_function) {
            scope.bind_functions(definitions);
            return Ok(());
        }
        let values = if definitions.recursive {
            self.solve(each, scope)?
        } else {
            let evaluate = |definition: &'m Definition| self.eval(&definition.value, scope);
            each.iter().map(evaluate).collect::<Result<_>>()?
        };
        for (definition, value) in each.iter().zip(values) {
            scope.bind_pattern(&definition.pattern, value, definition.value.at)?;
        }
        Ok(())
    }

    /// The same for a `let` statement. An unbound name in it is a fault only once what it defines
    /// is used, since published models have such definitions.
    pub(super) fn define_for_later(
        &mut self,
        definitions: &'m Definitions,
        scope: &mut NameScope<'m>,
    ) -> Result<()> {
        if definitions.recursive {
            if let Err(interruption) = self.define(definitions, scope) {
                self.put_off(interruption, &definitions.each, scope)?;
            }
            return Ok(());
        }
        // The definitions of one `let` do not see each other, and each stands or falls alone.
        let outer = scope.clone();
        for definition in &definitions.each {
            match self.eval(&definition.value, &outer) {
                Ok(value) => scope.bind_pattern(&definition.pattern, value, definition.value.at)?,
                Err(interruption) => {
                    self.put_off(interruption, std::slice::from_ref(definition), scope)?;
                }
            }
        }
        Ok(())
    }

    /// Leaves an unbound name to be reported by whatever uses these definitions. Any other
    /// interruption is passed on.
    fn put_off(
        &mut self,
        interruption: Box<Interruption>,
        definitions: &[Definition],
        scope: &mut NameScope<'m>,
    ) -> Result<()> {
        let Interruption::Fault(at, Fault::Unbound(name)) = *interruption else {
            return Err(interruption);
        };
        for definition in definitions {
            for &defined in definition.pattern.names() {
                scope.bind(defined, Value::Unbound(at, name.clone()));
            }
        }
        let fault = self.model.error(at, Fault::Unbound(name));
        if !self.plan.unused_faults.contains(&fault) {
            self.plan.unused_faults.push(fault);
        }
        Ok(())
    }

    /// The value of each variable of a `let rec` of sets and relations.
    fn solve(
        &mut self,
        equations: &'m [Definition],
        scope: &NameScope<'m>,
    ) -> Result<Vec<Value<'m>>> {
        let at = equations[0].value.at;
        let level = self.level;
        within_limit(at, level + 1, MOST_LEVELS, "levels of `let rec`")?;
        self.level += 1;
        let solution = self.fixpoint(equations, level, scope);
        self.level -= 1;
        solution
    }

    /// Sets up the equations again and again, until it is settled which variables are sets and
    /// which relations. They are inside `level` other `let rec`.
    fn fixpoint(
        &mut self,
        equations: &'m [Definition],
        level: usize,
        scope: &NameScope<'m>,
    ) -> Result<Vec<Value<'m>>> {
        let mut kinds = vec![NodeKind::Either; equations.len()];
        loop {
            let are_sets = kinds.iter().map(|&kind| kind == NodeKind::Set);
            let index = self.graph.open_fixpoint(level, are_sets);
            let variables = &self.graph.fixpoints[index].variables;
            let mut inner = scope.clone();
            for (equation, &kind, &variable) in itertools::izip!(equations, &kinds, variables) {
                let unknown = Value::Node(kind, variable);
                inner.bind_pattern(&equation.pattern, unknown, equation.value.at)?;
            }

            let mut definitions = Vec::new();
            let mut is_settled = true;
            for (equation, kind) in equations.iter().zip(&mut kinds) {
                let value = self.eval(&equation.value, &inner)?;
                let found = self.node(&value, *kind, equation.value.at)?;
                is_settled &= found.kind == *kind;
                *kind = found.kind;
                definitions.push(found.node);
            }
            if is_settled {
                let solutions = self.graph.close_fixpoint(index, definitions);
                let typed = kinds.into_iter().zip(solutions);
                return Ok(typed.map(|(kind, node)| Value::Node(kind, node)).collect());
            }
        }
    }
}
