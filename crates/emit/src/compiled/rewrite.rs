//! Edits the statements and declarations of one copy of a test's functions.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use litmuskit_arch::Program;
use litmuskit_c::syntax::StorageClass;
use litmuskit_c::syntax::{BaseType, Declaration, Declared, Derivation, Expr, Form, Initialiser};
use litmuskit_c::syntax::{Jump, Label, Loop, NodeId, Specifiers, Statement, StatementForm};
use litmuskit_format::{Name, ThreadId};

use super::edits::Edits;
use super::shared::{SharedNames, enumerators, is_prototype, refusal};
use super::{CompiledCode, CompiledForm};
use crate::EmitError;

/// One thread, in one form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ThreadCopy {
    pub thread: usize,
    pub form: CompiledForm,
}

/// What the uses of a block's name become.
#[derive(Clone)]
pub(super) enum Local {
    /// They stay as they are.
    Unchanged,
    /// This text.
    Written(String),
}

/// The tokens of a test, on their way to being one copy of its code.
pub struct Rewrite<'a> {
    pub(super) program: &'a Program,
    pub(super) code: &'a CompiledCode,
    pub(super) names: &'a SharedNames<'a>,
    /// None for the declarations that all copies share.
    pub(super) copy: Option<ThreadCopy>,
    pub edits: Edits<'a>,
    /// The positions of the functions that the edited code names.
    pub functions: BTreeSet<usize>,
    /// Whether it calls through a pointer.
    pub calls_indirectly: bool,
    /// The locations that it names, and that only a parameter or the initial state declares.
    pub implied_locations: BTreeSet<Name>,
    /// The variables of the final state that are not kept, but left as the locals that they are.
    pub(super) plain_results: Vec<Name>,
    /// The `return` statements of the thread's own function.
    pub(super) returns: Vec<Range<usize>>,
    /// How many expressions so far may access shared memory.
    pub(super) accesses: usize,
    /// The blocks that are open, the innermost last.
    pub(super) scopes: Vec<HashMap<Name, Local>>,
    /// Whether the function in hand is the thread's own, whose variables conditions can name.
    is_observable: bool,
    /// The labels of that function so far.
    labels: HashSet<Name>,
}

impl<'a> Rewrite<'a> {
    pub fn new(
        program: &'a Program,
        code: &'a CompiledCode,
        names: &'a SharedNames<'a>,
        edits: Edits<'a>,
        copy: Option<ThreadCopy>,
    ) -> Self {
        Self {
            program,
            code,
            names,
            copy,
            edits,
            functions: BTreeSet::new(),
            calls_indirectly: false,
            implied_locations: BTreeSet::new(),
            plain_results: Vec::new(),
            returns: Vec::new(),
            accesses: 0,
            scopes: Vec::new(),
            is_observable: false,
            labels: HashSet::new(),
        }
    }

    pub(super) fn tokens_of(&self, node: NodeId) -> Range<usize> {
        self.names.unit.extents.of(node)
    }

    pub(super) fn is_folded(&self) -> bool {
        self.copy
            .is_some_and(|copy| copy.form == CompiledForm::Folded)
    }

    /// The position of a name among the thread's kept variables.
    pub(super) fn kept_variable(&self, name: &str) -> Option<usize> {
        if self.plain_results.iter().any(|own| own == name) {
            return None;
        }
        let variables = &self.code.threads[self.copy?.thread].variables;
        variables.iter().position(|own| own.name == name)
    }

    /// Edits the body of the function at this position.
    pub fn function(&mut self, position: usize, is_observable: bool) -> Result<(), EmitError> {
        let function = self.names.functions[position].function;
        self.is_observable = is_observable;
        self.labels.clear();
        self.scopes = vec![HashMap::new()];
        for parameter in function.parameters() {
            if let Some(name) = &parameter.declarator.name {
                let local = match self.kept_as(name) {
                    Some(index) => kept_local(index, &self.names.spelling(name)),
                    None => Local::Unchanged,
                };
                self.define(name, local);
            }
        }
        self.block(&function.body)?;
        self.scopes.clear();
        Ok(())
    }

    fn define(&mut self, name: &Name, local: Local) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.clone(), local);
        }
    }

    /// The kept variable that a declaration here is of. A condition's name means the outermost.
    fn kept_as(&self, name: &Name) -> Option<usize> {
        let mut outer_scopes = self.scopes.iter().rev().skip(1);
        if !self.is_observable || outer_scopes.any(|scope| scope.contains_key(name)) {
            return None;
        }
        self.kept_variable(name)
    }

    pub(super) fn block(&mut self, body: &[Statement]) -> Result<(), EmitError> {
        self.scopes.push(HashMap::new());
        for statement in body {
            self.statement(statement)?;
        }
        self.scopes.pop();
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), EmitError> {
        let tokens = self.tokens_of(statement.id);
        if self.is_observable && matches!(statement.form, StatementForm::Jump(Jump::Return(_))) {
            self.returns.push(tokens.clone());
        }
        match &statement.form {
            StatementForm::Expr(expr, _) | StatementForm::Jump(Jump::Return(Some(expr))) => {
                self.full_expression(expr)?;
            }
            StatementForm::Declaration(declaration) if is_announcement(declaration) => {
                self.edits.remove(tokens.start..tokens.end - 1);
            }
            StatementForm::Declaration(declaration) => self.declaration(declaration)?,
            StatementForm::Block(body) => self.block(body)?,
            StatementForm::If(choice) => {
                self.full_expression(&choice.test)?;
                self.statement(&choice.then)?;
                if let Some(otherwise) = &choice.otherwise {
                    self.statement(otherwise)?;
                }
            }
            StatementForm::Loop(repeated) => self.repetition(repeated)?,
            StatementForm::Switch(value, body) => {
                self.full_expression(value)?;
                self.statement(body)?;
            }
            StatementForm::Jump(Jump::Goto(label)) if self.labels.contains(label) => {
                self.yield_before(tokens);
            }
            StatementForm::Labelled(label, inner) => {
                if let Label::Named(name) = label {
                    self.labels.insert(name.clone());
                }
                self.statement(inner)?;
                // Before C23, a label needs a statement that is no declaration.
                let inner_tokens = self.tokens_of(inner.id);
                if inner_tokens.is_empty() || matches!(inner.form, StatementForm::Declaration(_)) {
                    self.edits.append(inner_tokens.start - 1, ";");
                }
            }
            StatementForm::Assertion(_) | StatementForm::Jump(_) => {}
        }
        Ok(())
    }

    /// A folded thread yields in each round, or a spinner would never let its writer run. That is
    /// after the loop's test, so a loop that need not wait does not yield.
    fn repetition(&mut self, repeated: &Loop) -> Result<(), EmitError> {
        let clauses = [&repeated.test_before, &repeated.step, &repeated.test_after];
        for clause in clauses.into_iter().flatten() {
            self.full_expression(clause)?;
        }
        self.statement(&repeated.body)?;
        match &repeated.test_after {
            Some(test) if self.is_folded() => {
                let tokens = self.tokens_of(test.id);
                self.edits.wrap(tokens, "litmus_yield_if(", ")");
            }
            _ => self.yield_before(self.tokens_of(repeated.body.id)),
        }
        Ok(())
    }

    fn yield_before(&mut self, statement: Range<usize>) {
        if self.is_folded() {
            self.edits.wrap(statement, "{ litmus_yield();", "}");
        }
    }

    /// Edits an expression that is no part of another. A folded thread may be cut before it.
    fn full_expression(&mut self, expr: &Expr) -> Result<(), EmitError> {
        let accesses_before = self.accesses;
        self.expression(expr)?;
        if self.is_folded() && self.accesses > accesses_before {
            self.edits
                .wrap(self.tokens_of(expr.id), "(litmus_cut(),", ")");
        }
        Ok(())
    }

    /// Edits each value of an initialiser by `edit`.
    pub(super) fn initialiser(
        &mut self,
        initialiser: &Initialiser,
        edit: fn(&mut Self, &Expr) -> Result<(), EmitError>,
    ) -> Result<(), EmitError> {
        match initialiser {
            // A string may stand for the elements of an array, and so must stay as it is.
            Initialiser::Value(value) if matches!(value.form, Form::String(_)) => Ok(()),
            Initialiser::Value(value) => edit(self, value),
            Initialiser::List(entries) => {
                for entry in entries {
                    self.initialiser(&entry.initialiser, edit)?;
                }
                Ok(())
            }
        }
    }

    fn declaration(&mut self, declaration: &Declaration) -> Result<(), EmitError> {
        let specifiers = &declaration.specifiers;
        for constant in enumerators(&specifiers.base) {
            self.define(&constant, Local::Unchanged);
        }
        for declared in &declaration.declared {
            let name = declared.declarator.name.clone().unwrap_or_default();
            match specifiers.storage {
                StorageClass::Typedef => self.define(&name, Local::Unchanged),
                StorageClass::Static => self.static_local(&name, declared)?,
                _ => self.automatic(&name, specifiers, declared)?,
            }
        }
        Ok(())
    }

    /// Its declaration stays, to carry its type. One that no thread comes to has no location.
    fn static_local(&mut self, name: &Name, declared: &Declared) -> Result<(), EmitError> {
        let thread = self.copy.map(|copy| ThreadId(copy.thread as u16));
        let found = self.code.findings.static_locals.iter().find(|own| {
            own.declarator == declared.declarator.id
                && own.thread.is_none_or(|own| Some(own) == thread)
        });
        let Some(found) = found else {
            self.define(name, Local::Unchanged);
            return Ok(());
        };
        // Its initialiser may give an array its length, but must stay a constant.
        if let Some(initialiser) = &declared.initialiser {
            let copy = self.copy.take();
            let scopes = std::mem::take(&mut self.scopes);
            self.initialiser(initialiser, Self::expression)?;
            self.copy = copy;
            self.scopes = scopes;
        }
        let carrier = self.names.spelling(name);
        let text = format!("litmus_shared({}, {carrier})", found.location.0);
        self.define(name, Local::Written(text));
        Ok(())
    }

    fn automatic(
        &mut self,
        name: &Name,
        specifiers: &Specifiers,
        declared: &Declared,
    ) -> Result<(), EmitError> {
        let tokens = self.tokens_of(declared.id);
        let mut spelling = self.names.spelling(name);
        let mut local = Local::Unchanged;
        // A test may declare a name twice in one block, and C may not.
        if self.scopes.last().is_some_and(|own| own.contains_key(name)) {
            spelling = format!("litmus_{name}_{}", tokens.start);
            self.edits.replace(tokens.start, &spelling);
            local = Local::Written(spelling.clone());
        }
        let kept = self.kept_as(name);
        if let Some(index) = kept {
            local = kept_local(index, &spelling);
        }
        self.define(name, local);

        let Some(initialiser) = &declared.initialiser else {
            // The variables of a thread's own function start as 0.
            let is_array = matches!(
                declared.declarator.derivations.last(),
                Some(Derivation::Array(_))
            );
            if self.is_observable && kept.is_none() && !is_array {
                self.edits.append(tokens.end - 1, "= {0}");
            }
            return Ok(());
        };
        self.initialiser(initialiser, Self::full_expression)?;
        let Some(index) = kept else {
            return Ok(());
        };
        let Some(value) = only_value(initialiser) else {
            let feature = "empty braces as the value of a variable that a condition names";
            return Err(refusal(declared.declarator.span, feature));
        };
        // A variable whose type is inferred cannot be named in its own initialiser.
        let opening = match specifiers.base {
            BaseType::Inferred => format!("litmus_keep_inferred({index},"),
            _ => format!("litmus_keep({index}, {spelling},"),
        };
        self.edits.wrap(self.tokens_of(value.id), &opening, ")");
        Ok(())
    }
}

/// A kept variable is in `litmus_self`. Its declaration, as `carrier`, only gives its type.
fn kept_local(index: usize, carrier: &str) -> Local {
    Local::Written(format!("litmus_variable({index}, {carrier})"))
}

/// Whether a declaration in a block only announces what is defined outside.
fn is_announcement(declaration: &Declaration) -> bool {
    is_prototype(declaration) || declaration.specifiers.storage == StorageClass::Extern
}

/// The value that a number or a pointer starts with, which may be in braces.
fn only_value(initialiser: &Initialiser) -> Option<&Expr> {
    match initialiser {
        Initialiser::Value(value) => Some(value),
        Initialiser::List(entries) => only_value(&entries.first()?.initialiser),
    }
}
