//! Labels, and the branches and jumps that go to them.

use super::Builder;
use crate::ir::{Control, Op, Operand};
use litmuskit_format::{Name, Span, Syntax, SyntaxError};

/// A place in the code that can be jumped to before it is known where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(usize);

/// What is known of a [`Label`] so far.
pub(super) struct LabelEntry {
    /// What the test calls it. A label that an instruction makes for itself has no name.
    name: Option<Name>,
    /// The index of the step that it is bound to.
    step: Option<usize>,
    /// The text to blame if the test never defines it.
    first_use: Span,
}

impl LabelEntry {
    /// The index of its step, in a thread of `step_count` steps.
    pub fn resolve(&self, step_count: usize) -> Result<usize, SyntaxError> {
        match (self.step, &self.name) {
            (Some(step), _) => Ok(step),
            (None, None) => Ok(step_count),
            (None, Some(name)) => Err(self.first_use.error(Syntax::unknown("label", name.clone()))),
        }
    }
}

impl Builder<'_> {
    /// The label that the test calls `name`.
    pub fn label(&mut self, name: &str) -> Label {
        let is_named = |entry: &LabelEntry| entry.name.as_deref() == Some(name);
        if let Some(index) = self.labels.iter().position(is_named) {
            return Label(index);
        }
        let label = self.fresh_label();
        self.labels[label.0].name = Some(name.into());
        label
    }

    /// A label of the instruction's own. Until it is bound, it stands for the end of the thread.
    pub fn fresh_label(&mut self) -> Label {
        self.labels.push(LabelEntry {
            name: None,
            step: None,
            first_use: self.span,
        });
        Label(self.labels.len() - 1)
    }

    /// Whether `label` has its place already, so that a jump to it goes back.
    pub fn is_bound(&self, label: Label) -> bool {
        self.labels[label.0].step.is_some()
    }

    /// Puts `label` at the next operation.
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0].step = Some(self.steps.len());
    }

    /// Puts the test's label `name` at the next operation.
    pub fn define(&mut self, name: &str) -> Result<(), Syntax> {
        let label = self.label(name);
        if self.is_bound(label) {
            return Err(Syntax::Duplicate {
                kind: "label",
                name: name.into(),
            });
        }
        self.bind(label);
        Ok(())
    }

    /// A machine's branch, taken unless `condition` is 0. All that follows depends on the
    /// condition.
    pub fn branch(&mut self, condition: impl Into<Operand>, target: Label) {
        self.push(Op::Branch {
            condition: condition.into(),
            target: target.0,
            control: Control::Rest,
        });
    }

    /// A branch on whose condition only the operations before `until` depend; without `until`, none
    /// do.
    pub fn local_branch(
        &mut self,
        condition: impl Into<Operand>,
        target: Label,
        until: Option<Label>,
    ) {
        let control = match until {
            Some(label) => Control::Until(label.0),
            None => Control::None,
        };
        self.push(Op::Branch {
            condition: condition.into(),
            target: target.0,
            control,
        });
    }

    /// Goes to `target`.
    pub fn jump(&mut self, target: Label) {
        self.push(Op::Jump { target: target.0 });
    }

    /// Ends the thread.
    pub fn exit(&mut self) {
        let end = self.fresh_label();
        self.jump(end);
    }

    /// A choice inside one instruction, which makes no control dependency: `then` unless
    /// `condition` is 0.
    pub fn when(
        &mut self,
        condition: Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let taken = self.fresh_label();
        let end = self.fresh_label();
        self.local_branch(condition, taken, None);
        otherwise(self);
        self.jump(end);
        self.bind(taken);
        then(self);
        self.bind(end);
    }
}
