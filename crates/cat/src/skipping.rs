//! Leaves checks out of a model, to see the executions that only they forbid.

use crate::Model;
use crate::syntax::{CheckStatement, Statement};
use litmuskit_format::Name;

/// The checks that a model does without.
#[derive(Clone, Debug, Default)]
pub struct Skipped {
    /// The axioms, flags and calls that have these names after `as`.
    pub names: Vec<Name>,
    /// Whether every axiom is among them. That leaves the flags.
    pub all_axioms: bool,
}

impl Skipped {
    pub(crate) fn has(&self, name: &Name) -> bool {
        self.names.contains(name)
    }

    pub(crate) fn covers(&self, check: &CheckStatement) -> bool {
        self.has(&check.name) || (self.all_axioms && check.flag.is_none())
    }
}

impl Model {
    /// The same model without some checks.
    pub fn skipping(mut self, skipped: Skipped) -> Self {
        self.skipped = skipped;
        self
    }

    /// The names by which its checks can be skipped, in the order of its files.
    pub fn check_names(&self) -> Vec<Name> {
        let mut names = Vec::new();
        add_check_names(&self.statements, &mut names);
        names
    }
}

fn add_check_names(statements: &[Statement], names: &mut Vec<Name>) {
    // A check with no name goes by its text, which is several words.
    let is_word = |name: &Name| !name.contains(' ');
    for statement in statements {
        match statement {
            Statement::Check(CheckStatement { name, .. })
            | Statement::Call {
                name: Some(name), ..
            } if is_word(name) && !names.contains(name) => names.push(name.clone()),
            Statement::Block(body)
            | Statement::Forall { body, .. }
            | Statement::Procedure { body, .. } => add_check_names(body, names),
            _ => {}
        }
    }
}
