//! The interface through which instructions state their meaning.

mod control;

pub use control::Label;

use super::{
    BinOp, Caption, Control, LifeChange, LoadKind, Loc, MarkKind, MemoryAccess, Op, Operand, Reg,
    Step, StopReason, StoreKind, Success, Tags, Width, Word,
};
use crate::lower::PointerUse;
use crate::{NamedRegister, Thread, Type, UnorderedSteps};
use control::LabelEntry;
use litmuskit_format::{Name, Span, Syntax, SyntaxError, limits};

/// The names that all of a test's threads share.
#[derive(Default)]
pub(crate) struct SharedNames {
    /// The name of each [`Loc`], by its index.
    pub locations: Vec<Name>,
    /// The name of each bit of [`Tags`].
    pub tags: Vec<Name>,
}

/// The index of `name` among `names`, to which it is added if it is new.
fn intern(names: &mut Vec<Name>, name: &str) -> usize {
    if let Some(index) = names.iter().position(|known| known == name) {
        return index;
    }
    names.push(name.into());
    names.len() - 1
}

impl SharedNames {
    /// The location of that name. A test with too many locations is refused later, so past the
    /// limit any number will do.
    pub fn location(&mut self, name: &str) -> Loc {
        if self.locations.len() > limits::LOCATIONS {
            return Loc(0);
        }
        let index = intern(&mut self.locations, name);
        Loc(index as u16)
    }
}

/// A type that the code declares.
#[derive(Clone, Copy)]
pub(crate) struct DeclaredType {
    /// What has the type: a variable's register, or a location's address.
    pub holder: Operand,
    pub ty: Type,
}

/// Some bits of a step's result, which the architecture does not define.
pub(crate) struct Undefined {
    /// The index of the step.
    pub step: usize,
    /// A mask of the bits.
    pub bits: u64,
    /// What messages call them.
    pub what: &'static str,
}

/// Collects the IR of one thread.
///
/// Methods that compute something return it in a temporary, which lasts until the end of the
/// instruction.
pub struct Builder<'a> {
    names: &'a mut SharedNames,
    /// The steps so far. Until [`finish`](Self::finish), jumps hold the numbers of labels.
    steps: Vec<Step>,
    labels: Vec<LabelEntry>,
    /// Becomes [`Thread::variables`].
    variables: Vec<NamedRegister>,
    /// Every register that has served as a temporary. Each instruction reuses them from the start.
    temporaries: Vec<Reg>,
    /// Putting this back to what it was frees the temporaries taken since.
    pub(crate) temporaries_in_use: usize,
    /// Becomes [`Thread::unordered`].
    unordered: Vec<UnorderedSteps>,
    /// The types that the code declares, of variables and of the locations at constant addresses.
    pub(crate) types: Vec<DeclaredType>,
    /// The results that have undefined bits, to be checked once the whole program is known.
    pub(crate) undefined: Vec<Undefined>,
    /// The uses of C pointers, to be checked once the locations have their types.
    pub(crate) pointer_uses: Vec<PointerUse>,
    /// Whether a C read must convert its value, since memory may have been written at another type.
    pub(crate) converts_reads: bool,
    /// Whether operations are left out, since nothing can reach them.
    pub(crate) is_muted: bool,
    /// What the next accesses are.
    pub(crate) caption: Caption,
    /// Becomes [`Thread::name`].
    pub(crate) name: Name,
    /// How many registers are numbered so far. It may pass what a [`Reg`] holds, and the thread is
    /// then refused.
    register_count: usize,
    /// The index of the line that the next operations come from.
    line: usize,
    /// The text that the next operations come from. It starts as the whole instruction.
    pub span: Span,
}

impl<'a> Builder<'a> {
    /// A builder for a thread of `line_count` lines, on a machine with `machine_registers`.
    pub(crate) fn new(
        names: &'a mut SharedNames,
        machine_registers: u16,
        line_count: usize,
    ) -> Self {
        Self {
            names,
            steps: Vec::with_capacity(2 * line_count),
            labels: Vec::new(),
            variables: Vec::new(),
            temporaries: Vec::new(),
            temporaries_in_use: 0,
            unordered: Vec::new(),
            types: Vec::new(),
            undefined: Vec::new(),
            pointer_uses: Vec::new(),
            converts_reads: false,
            is_muted: false,
            caption: Caption::None,
            name: Name::default(),
            register_count: machine_registers.into(),
            line: 0,
            span: Span::default(),
        }
    }

    /// Goes on to the line at that index, and frees the temporaries of the one before.
    pub(crate) fn start_line(&mut self, line: usize, span: Span) {
        self.line = line;
        self.span = span;
        self.temporaries_in_use = 0;
    }

    /// The finished thread, with each label replaced by the index of its step.
    pub(crate) fn finish(mut self) -> Result<Thread, SyntaxError> {
        self.check_limits()
            .map_err(|error| self.span.error(error))?;
        let step_count = self.steps.len();
        for step in &mut self.steps {
            if let Op::Branch { target, .. } | Op::Jump { target } = &mut step.op {
                *target = self.labels[*target].resolve(step_count)?;
            }
            if let Op::Branch { control, .. } = &mut step.op
                && let Control::Until(until) = control
            {
                *until = self.labels[*until].resolve(step_count)?;
            }
        }
        Ok(Thread {
            name: self.name,
            steps: self.steps,
            registers: self.register_count,
            initial: Vec::new(),
            variables: self.variables,
            unordered: self.unordered,
        })
    }

    /// Fails if there are more tags or registers than their types can number.
    fn check_limits(&self) -> Result<(), Syntax> {
        if self.names.tags.len() > Tags::CAPACITY {
            return Err(Syntax::Limit {
                what: "tags",
                limit: Tags::CAPACITY,
            });
        }
        let most_registers = usize::from(u16::MAX);
        if self.register_count > most_registers {
            return Err(Syntax::Limit {
                what: "values",
                limit: most_registers,
            });
        }
        Ok(())
    }

    fn push(&mut self, op: Op) {
        if self.is_muted {
            return;
        }
        let is_named = op.access().is_some()
            || matches!(op, Op::Mark { .. } | Op::Lifetime { .. } | Op::Stop { .. });
        let mut caption = Caption::None;
        if is_named {
            caption = self.caption.clone();
        }
        self.steps.push(Step {
            op,
            line: self.line,
            span: self.span,
            caption,
        });
    }

    /// The names that all the threads share.
    pub(crate) fn shared_names(&mut self) -> &mut SharedNames {
        self.names
    }

    /// A register that nothing else uses.
    pub(crate) fn fresh_register(&mut self) -> Reg {
        let reg = Reg(self.register_count as u16);
        self.register_count += 1;
        reg
    }

    /// Appends the operation that `op` makes for a new temporary, and returns that temporary.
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
        let reg = self.temporaries[self.temporaries_in_use];
        self.temporaries_in_use += 1;
        reg
    }

    /// The register of a name that the test chose: a C variable, or a symbolic register with its
    /// `%`.
    pub fn variable(&mut self, name: &str) -> Reg {
        if let Some(variable) = self.variables.iter().find(|known| known.name == name) {
            return variable.reg;
        }
        let reg = self.fresh_register();
        self.variables.push(NamedRegister {
            name: name.into(),
            reg,
        });
        reg
    }

    /// Whether the code so far, or the initial state, names this variable.
    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|known| known.name == name)
    }

    /// The index that the next operation will have.
    pub fn position(&self) -> usize {
        self.steps.len()
    }

    /// Says that program order does not relate the operations in `start..middle` to those from
    /// `middle` up to here.
    pub fn leave_unordered(&mut self, start: usize, middle: usize) {
        let has_access = |steps: &[Step]| steps.iter().any(|step| step.op.access().is_some());
        if has_access(&self.steps[middle..]) && has_access(&self.steps[start..middle]) {
            let end = self.steps.len();
            self.unordered.push(UnorderedSteps { start, middle, end });
        }
    }

    /// Leaves only the executions in which `condition` is not 0.
    pub fn assume(&mut self, condition: Operand) {
        self.push(Op::Assume { condition });
    }

    /// The address of a named location.
    pub fn location(&mut self, name: &str) -> Operand {
        let loc = self.names.location(name);
        Operand::Const(Word::Address(loc, 0))
    }

    /// The set of the given tags.
    pub fn tags(&mut self, names: &[&str]) -> Tags {
        let mut bits = 0;
        for name in names.iter().filter(|_| !self.is_muted) {
            // A test with too many tags is refused by `finish`. Until then, any bit will do.
            let index = intern(&mut self.names.tags, name);
            bits |= 1 << (index % Tags::CAPACITY);
        }
        Tags(bits)
    }

    /// An access of `width` at `address`, with the given tags.
    pub fn access(
        &mut self,
        address: impl Into<Operand>,
        width: Width,
        tags: &[&str],
    ) -> MemoryAccess {
        MemoryAccess {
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

    /// 1 if `value` is 0, and otherwise 0.
    pub fn is_zero(&mut self, value: impl Into<Operand>) -> Operand {
        self.binary(BinOp::Eq, value, 0)
    }

    /// `value` with every bit inverted.
    pub fn invert(&mut self, value: impl Into<Operand>) -> Operand {
        self.binary(BinOp::Xor, value, -1)
    }

    /// The highest bit of a `value` that is zero-extended from `width`.
    pub fn top_bit(&mut self, value: impl Into<Operand>, width: Width) -> Operand {
        self.binary(BinOp::ShiftRight, value, i64::from(width.bits() - 1))
    }

    /// 1 for a `truth` of 0, and 0 for one of 1.
    pub fn negate(&mut self, truth: impl Into<Operand>) -> Operand {
        self.binary(BinOp::Xor, truth, 1)
    }

    /// `value`, which also depends on whatever `source` depends on.
    pub fn depending_on(&mut self, value: impl Into<Operand>, source: Operand) -> Operand {
        let dependent_zero = self.binary(BinOp::And, source, 0);
        self.binary(BinOp::Or, value, dependent_zero)
    }

    /// The low `width` of `value`, with zeros above.
    pub fn zero_extend(&mut self, value: impl Into<Operand>, width: Width) -> Operand {
        self.binary(BinOp::ZeroExtend, value, i64::from(width.bits()))
    }

    /// The low `width` of `value`, with its sign above.
    pub fn sign_extend(&mut self, value: impl Into<Operand>, width: Width) -> Operand {
        self.binary(BinOp::SignExtend, value, i64::from(width.bits()))
    }

    /// A `value` that is zero-extended from `width`, rotated within that by a `count` up to it.
    pub fn rotate_left(&mut self, value: Operand, count: Operand, width: Width) -> Operand {
        let rest = self.binary(BinOp::Sub, i64::from(width.bits()), count);
        let high = self.binary(BinOp::ShiftLeft, value, count);
        let low = self.binary(BinOp::ShiftRight, value, rest);
        let both = self.binary(BinOp::Or, high, low);
        self.zero_extend(both, width)
    }

    /// How many of the highest bits in the low `width` of `value` are 0.
    pub fn leading_zeros(&mut self, value: impl Into<Operand>, width: Width) -> Operand {
        // The extension shows analyses that the bits above do not matter.
        let counted = self.zero_extend(value, width);
        self.binary(BinOp::LeadingZeros, counted, i64::from(width.bits()))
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
    pub fn load(&mut self, access: MemoryAccess, kind: LoadKind) -> Operand {
        self.compute(|to| Op::Load { to, access, kind })
    }

    /// Writes the low bytes of `value` to memory.
    pub fn store(&mut self, access: MemoryAccess, value: impl Into<Operand>, kind: StoreKind) {
        self.push(Op::Store {
            access,
            value: value.into(),
            kind,
        });
    }

    /// Tries to store under the thread's reservation. The result is 1 if it did, else 0.
    pub fn store_conditional(
        &mut self,
        access: MemoryAccess,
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

    /// Gives up the thread's reservation, so that a conditional store fails until there is another.
    pub fn drop_reservation(&mut self) {
        self.push(Op::DropReservation);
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

    /// Starts or ends the life of the object at `address`.
    pub(crate) fn change_life(&mut self, address: Operand, tags: &[&str], change: LifeChange) {
        let tags = self.tags(tags);
        self.push(Op::Lifetime {
            address,
            tags,
            change,
        });
    }

    /// Ends the thread short of its end.
    pub(crate) fn stop(&mut self, reason: StopReason, value: impl Into<Operand>) {
        let value = value.into();
        self.push(Op::Stop { reason, value });
    }

    /// 0 in some executions and 1 in others.
    pub fn choose(&mut self) -> Operand {
        self.compute(|to| Op::Choose { to })
    }
}
