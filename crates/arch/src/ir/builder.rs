//! The interface through which instructions state their meaning.

use super::{
    Access, BinOp, Control, LoadKind, Loc, MarkKind, Op, Operand, Reg, Step, StoreKind, Success,
    Tags, Width, Word,
};
use crate::c::Macros;
use crate::lower::PointerUse;
use crate::{Thread, Type};
use litmuskit_format::{Name, Span, Syntax, SyntaxError, limits};

/// The names that all of a test's threads share.
#[derive(Default)]
pub(crate) struct Names {
    pub locations: Vec<Name>,
    pub tags: Vec<Name>,
}

fn intern(names: &mut Vec<Name>, name: &str) -> usize {
    names
        .iter()
        .position(|known| known == name)
        .unwrap_or_else(|| {
            names.push(name.into());
            names.len() - 1
        })
}

impl Names {
    /// A test with too many locations is refused later, so here their numbers only need to stay
    /// bounded.
    pub fn location(&mut self, name: &str) -> Loc {
        if self.locations.len() > limits::LOCATIONS {
            return Loc(0);
        }
        Loc(intern(&mut self.locations, name) as u16)
    }
}

/// A place in the code that can be jumped to before it is known where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

struct LabelEntry {
    name: Option<Name>,
    at: Option<usize>,
    first_use: Span,
}

/// Some bits of a step's result, which the architecture does not define.
pub(crate) struct Undefined {
    pub step: usize,
    pub bits: u64,
    /// What messages call them.
    pub what: &'static str,
}

/// Collects the IR of one thread.
///
/// Methods that compute something return it in a temporary, which lasts until the end of the
/// instruction.
pub struct Builder<'a> {
    names: &'a mut Names,
    steps: Vec<Step>,
    labels: Vec<LabelEntry>,
    variables: Vec<(Name, Reg)>,
    temporaries: Vec<Reg>,
    /// Putting this back to what it was frees the temporaries taken since.
    pub(crate) temporaries_in_use: usize,
    unordered: Vec<[usize; 3]>,
    /// The types that the code declares, of variables and of the locations at constant addresses.
    pub(crate) types: Vec<(Operand, Type)>,
    pub(crate) undefined: Vec<Undefined>,
    pub(crate) pointer_uses: Vec<PointerUse>,
    /// Whether a C read must convert its value, since memory may have been written at another type.
    pub(crate) converts_reads: bool,
    pub(crate) macros: &'a Macros,
    registers: usize,
    line: usize,
    /// The text that the next operations come from. It starts as the whole instruction.
    pub span: Span,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(
        names: &'a mut Names,
        macros: &'a Macros,
        registers: u16,
        lines: usize,
    ) -> Self {
        Self {
            names,
            steps: Vec::with_capacity(2 * lines),
            labels: Vec::new(),
            variables: Vec::new(),
            temporaries: Vec::new(),
            temporaries_in_use: 0,
            unordered: Vec::new(),
            types: Vec::new(),
            undefined: Vec::new(),
            pointer_uses: Vec::new(),
            converts_reads: false,
            macros,
            registers: registers.into(),
            line: 0,
            span: Span::default(),
        }
    }

    pub(crate) fn start_line(&mut self, line: usize, span: Span) {
        (self.line, self.span, self.temporaries_in_use) = (line, span, 0);
    }

    /// Turns labels into indices.
    pub(crate) fn finish(mut self) -> Result<Thread, SyntaxError> {
        if self.registers > u16::MAX.into() || self.names.tags.len() > 64 {
            let (what, limit) = if self.names.tags.len() > 64 {
                ("tags", 64)
            } else {
                ("values", u16::MAX.into())
            };
            return Err(self.span.error(Syntax::Limit { what, limit }));
        }
        let end = self.steps.len();
        let resolve = |label: &mut usize| {
            let entry: &LabelEntry = &self.labels[*label];
            *label = match (entry.at, &entry.name) {
                (Some(at), _) => at,
                (None, None) => end,
                (None, Some(name)) => {
                    return Err(entry
                        .first_use
                        .error(Syntax::unknown("label", name.clone())));
                }
            };
            Ok(())
        };
        for step in &mut self.steps {
            if let Op::Branch { target, .. } | Op::Jump { target } = &mut step.op {
                resolve(target)?;
            }
            if let Op::Branch {
                control: Control::Until(until),
                ..
            } = &mut step.op
            {
                resolve(until)?;
            }
        }
        let Self {
            steps,
            registers,
            variables,
            unordered,
            ..
        } = self;
        Ok(Thread {
            steps,
            registers,
            initial: Vec::new(),
            variables,
            unordered,
        })
    }

    fn push(&mut self, op: Op) {
        self.steps.push(Step {
            op,
            line: self.line,
            span: self.span,
        });
    }

    /// A register that nothing else uses.
    pub(crate) fn fresh_register(&mut self) -> Reg {
        self.registers += 1;
        Reg((self.registers - 1) as u16)
    }

    fn compute(&mut self, op: impl FnOnce(Reg) -> Op) -> Operand {
        let to = self.temporary();
        self.push(op(to));
        to.into()
    }

    /// A register that is free until the end of this instruction.
    pub fn temporary(&mut self) -> Reg {
        if self.temporaries_in_use == self.temporaries.len() {
            let fresh = self.fresh_register();
            self.temporaries.push(fresh);
        }
        self.temporaries_in_use += 1;
        self.temporaries[self.temporaries_in_use - 1]
    }

    /// The register of a name that the test chose: a C variable, or a symbolic register with its
    /// `%`.
    pub fn variable(&mut self, name: &str) -> Reg {
        self.variables
            .iter()
            .find(|(known, _)| known == name)
            .map(|&(_, reg)| reg)
            .unwrap_or_else(|| {
                let reg = self.fresh_register();
                self.variables.push((name.into(), reg));
                reg
            })
    }

    /// Whether the code so far, or the initial state, names this variable.
    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|(known, _)| known == name)
    }

    /// The index that the next operation will have.
    pub fn position(&self) -> usize {
        self.steps.len()
    }

    /// Takes out of program order the pairs from an operation in `start..middle` to one since
    /// `middle`.
    pub fn leave_unordered(&mut self, start: usize, middle: usize) {
        let acts = |steps: &[Step]| steps.iter().any(|step| step.op.access().is_some());
        if acts(&self.steps[middle..]) && acts(&self.steps[start..middle]) {
            self.unordered.push([start, middle, self.steps.len()]);
        }
    }

    /// Leaves only the executions in which `condition` is not 0.
    pub fn assume(&mut self, condition: Operand) {
        self.push(Op::Assume { condition });
    }

    /// The address of a named location.
    pub fn location(&mut self, name: &str) -> Operand {
        Operand::Const(Word::Address(self.names.location(name), 0))
    }

    /// The set of the given tags.
    pub fn tags(&mut self, names: &[&str]) -> Tags {
        Tags(names.iter().fold(0, |bits, name| {
            bits | 1 << (intern(&mut self.names.tags, name) % 64)
        }))
    }

    /// An access of `width` at `address`, with the given tags.
    pub fn access(&mut self, address: impl Into<Operand>, width: Width, tags: &[&str]) -> Access {
        Access {
            address: address.into(),
            width: Some(width),
            tags: self.tags(tags),
        }
    }

    /// `to = value`.
    pub fn assign(&mut self, to: Reg, value: impl Into<Operand>) {
        self.push(Op::Move {
            to,
            value: value.into(),
        });
    }

    /// The value as it is now, safe from later changes to its register.
    pub fn copy(&mut self, value: impl Into<Operand>) -> Operand {
        self.compute(|to| Op::Move {
            to,
            value: value.into(),
        })
    }

    /// `left op right`. When that is simply one of the operands, it is returned as it is, not
    /// copied.
    pub fn binary(
        &mut self,
        op: BinOp,
        left: impl Into<Operand>,
        right: impl Into<Operand>,
    ) -> Operand {
        match (left.into(), right.into()) {
            (Operand::Const(left), Operand::Const(right))
                if let Some(result) = op.apply(left, right) =>
            {
                Operand::Const(result)
            }
            (left, Operand::Const(Word::Int(right))) if op.keeps_left(right) => left,
            (left, right) => self.compute(|to| Op::Binary {
                to,
                op,
                left,
                right,
            }),
        }
    }

    /// The low `width` of `value`, with zeros above.
    pub fn zero_extend(&mut self, value: impl Into<Operand>, width: Width) -> Operand {
        self.binary(BinOp::ZeroExtend, value, i64::from(width.bits()))
    }

    /// The low `width` of `value`, with its sign above.
    pub fn sign_extend(&mut self, value: impl Into<Operand>, width: Width) -> Operand {
        self.binary(BinOp::SignExtend, value, i64::from(width.bits()))
    }

    /// `value`, but for some `bits` that the architecture leaves undefined. A test that may use
    /// those is refused, so they can hold anything. `what` names them.
    pub fn undefined(
        &mut self,
        value: impl Into<Operand>,
        bits: u64,
        what: &'static str,
    ) -> Operand {
        self.undefined.push(Undefined {
            step: self.position(),
            bits,
            what,
        });
        self.copy(value)
    }

    /// `value`, with a pick dependency on whatever `by` depends on.
    pub fn pick(&mut self, value: impl Into<Operand>, by: impl Into<Operand>) -> Operand {
        self.compute(|to| Op::Pick {
            to,
            value: value.into(),
            by: by.into(),
        })
    }

    /// Reads memory. The result is zero-extended.
    pub fn load(&mut self, access: Access, kind: LoadKind) -> Operand {
        self.compute(|to| Op::Load { to, access, kind })
    }

    /// Writes the low bytes of `value` to memory.
    pub fn store(&mut self, access: Access, value: impl Into<Operand>, kind: StoreKind) {
        self.push(Op::Store {
            access,
            value: value.into(),
            kind,
        });
    }

    /// Tries to store under the thread's reservation. The result is 1 if it did, else 0.
    pub fn store_conditional(
        &mut self,
        access: Access,
        value: impl Into<Operand>,
        success: Success,
    ) -> Operand {
        self.compute(|stored| Op::StoreConditional {
            stored,
            access,
            value: value.into(),
            success,
        })
    }

    /// A fence with the given tags.
    pub fn fence(&mut self, tags: &[&str]) {
        let tags = self.tags(tags);
        self.push(Op::Fence { tags });
    }

    /// An event at `address` that is neither read nor write. The result is `value`, dependent on
    /// the event.
    pub fn mark(
        &mut self,
        address: Operand,
        tags: &[&str],
        value: impl Into<Operand>,
        kind: MarkKind,
    ) -> Operand {
        let tags = self.tags(tags);
        self.compute(|to| Op::Mark {
            to,
            address,
            tags,
            value: value.into(),
            kind,
        })
    }

    /// 0 in some executions and 1 in others.
    pub fn choose(&mut self) -> Operand {
        self.compute(|to| Op::Choose { to })
    }

    /// The label that the test calls `name`.
    pub fn label(&mut self, name: &str) -> Label {
        self.labels
            .iter()
            .position(|entry| entry.name.as_deref() == Some(name))
            .map(Label)
            .unwrap_or_else(|| {
                let label = self.fresh_label();
                self.labels[label.0].name = Some(name.into());
                label
            })
    }

    /// A label of the instruction's own. Until it is bound, it stands for the end of the thread.
    pub fn fresh_label(&mut self) -> Label {
        self.labels.push(LabelEntry {
            name: None,
            at: None,
            first_use: self.span,
        });
        Label(self.labels.len() - 1)
    }

    /// Whether `label` has its place already, so that a jump to it goes back.
    pub fn is_bound(&self, label: Label) -> bool {
        self.labels[label.0].at.is_some()
    }

    /// Puts `label` at the next operation.
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0].at = Some(self.steps.len());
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
        let control = until.map_or(Control::None, |label| Control::Until(label.0));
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
        let (taken, end) = (self.fresh_label(), self.fresh_label());
        self.local_branch(condition, taken, None);
        otherwise(self);
        self.jump(end);
        self.bind(taken);
        then(self);
        self.bind(end);
    }
}
