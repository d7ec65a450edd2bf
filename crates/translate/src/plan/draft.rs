//! Writes the steps of a plan, from those of a source's thread.

use std::cell::OnceCell;

use itertools::Itertools;
use litmuskit_arch::analysis::Values;
use litmuskit_arch::ir::{
    BinOp, LoadKind, Loc, MemoryAccess, Op, Operand, Reg, Step, StoreKind, Tags, Width, Word,
};
use litmuskit_arch::{InitialRegister, Type};
use litmuskit_format::ThreadId;

use super::update::{OperandAt, Stretch, Update, is_atomic_write};
use super::{Habits, Plan, PlannedOperation};
use crate::error::{Result, TranslateError};
use crate::layout::Layout;
use crate::machine::Extension;
use crate::operation::{Operation, OperationKind, Order};

/// A read-modify-write that has been planned, and whose own steps are still being gone through.
#[derive(Clone, Copy)]
struct OpenUpdate {
    end: usize,
    /// What it has read, extended as the source's load would have it.
    old: Operand,
    /// What a choice among its cases comes to.
    choice: Operand,
}

/// The inputs of an operation.
#[derive(Default)]
struct Inputs {
    address: Option<Operand>,
    value: Option<Operand>,
    expected: Option<Operand>,
}

struct Draft<'a> {
    layout: &'a Layout<'a>,
    thread: ThreadId,
    source: &'a [Step],
    habits: Habits,
    plan: Plan,
    /// How many registers are in use. It may pass what a [`Reg`] holds, which is then an error.
    registers: usize,
    /// The first of the registers that the plan adds to the initial state.
    first_holder: usize,
    open: Option<OpenUpdate>,
    values: OnceCell<Values>,
}

/// A plan that still has its idle branches, and does not know what final states need.
pub fn draft(layout: &Layout, thread: ThreadId, habits: Habits) -> Result<Plan> {
    let code = &layout.source.threads[thread.index()];
    let mut draft = Draft {
        layout,
        thread,
        source: &code.steps,
        habits,
        plan: Plan {
            steps: Vec::new(),
            operations: Vec::new(),
            initial: code.initial.clone(),
            at_end: Vec::new(),
            refusal: None,
        },
        registers: code.registers,
        first_holder: code.initial.len(),
        open: None,
        values: OnceCell::new(),
    };
    let mut new_index = Vec::with_capacity(code.steps.len() + 1);
    for index in 0..code.steps.len() {
        new_index.push(draft.plan.steps.len());
        draft.add_source_step(index);
    }
    new_index.push(draft.plan.steps.len());
    for step in &mut draft.plan.steps {
        if let Op::Branch { target, .. } | Op::Jump { target } = &mut step.op {
            *target = new_index[*target];
        }
    }

    // The last register is the one that nothing reads.
    draft.new_register();
    if draft.registers > usize::from(u16::MAX) {
        return Err(TranslateError::unsupported("mapping so long a thread"));
    }
    draft.plan.at_end = vec![0; draft.registers];
    Ok(draft.plan)
}

impl Draft<'_> {
    fn new_register(&mut self) -> Reg {
        self.registers += 1;
        Reg((self.registers - 1) as u16)
    }

    fn refuse(&mut self, feature: &str) {
        self.plan
            .refusal
            .get_or_insert_with(|| TranslateError::unsupported(feature));
    }

    /// Adds a step as a line by itself.
    fn push(&mut self, op: Op) {
        let line = self.plan.steps.len();
        self.plan.steps.push(Step {
            line,
            ..Step::unwritten(op)
        });
    }

    /// The register that has a location's address from the start.
    fn holder(&mut self, loc: Loc) -> Reg {
        let word = Word::Address(loc, 0);
        let mut holders = self.plan.initial[self.first_holder..].iter();
        if let Some(known) = holders.find(|own| own.word == word) {
            return known.reg;
        }
        let reg = self.new_register();
        self.plan.initial.push(InitialRegister { reg, word });
        reg
    }

    /// A register that holds an operand.
    fn in_register(&mut self, operand: Operand) -> Reg {
        match operand {
            Operand::Reg(reg) => reg,
            Operand::Const(Word::Address(loc, offset)) => {
                let holder = self.holder(loc);
                let sum = self.binary(BinOp::Add, holder.into(), offset.into());
                self.in_register(sum)
            }
            Operand::Const(_) => {
                let to = self.new_register();
                self.push(Op::Move { to, value: operand });
                to
            }
        }
    }

    fn assign(&mut self, to: Reg, mut value: Operand) {
        if matches!(value, Operand::Const(Word::Address(..))) {
            value = self.in_register(value).into();
        }
        self.push(Op::Move { to, value });
    }

    /// Computes `left op right` in a new register, unless it is a constant or `left` itself.
    fn binary(&mut self, op: BinOp, left: Operand, right: Operand) -> Operand {
        if let Operand::Const(Word::Int(number)) = right {
            if op.keeps_left(number) {
                return left;
            }
            if let Some(result) = left
                .constant()
                .and_then(|own| op.apply(own, Word::Int(number)))
            {
                return result.into();
            }
            // A machine extends only from 8, 16 or 32 bits. Otherwise the bits go up and come down.
            let is_extension = matches!(op, BinOp::ZeroExtend | BinOp::SignExtend);
            if is_extension && Extension::of(op, right).is_none() {
                let count = Operand::from(i64::from(u64::BITS) - number);
                let raised = self.binary(BinOp::ShiftLeft, left, count);
                let is_signed = op == BinOp::SignExtend;
                let down = if is_signed {
                    BinOp::ShiftRightSigned
                } else {
                    BinOp::ShiftRight
                };
                return self.binary(down, raised, count);
            }
        }
        let left = self.in_register(left).into();
        let right = match Extension::of(op, right) {
            Some(_) => right,
            None => self.in_register(right).into(),
        };
        let to = self.new_register();
        self.push(Op::Binary {
            to,
            op,
            left,
            right,
        });
        to.into()
    }

    fn extended(&mut self, value: Operand, Extension { is_signed, width }: Extension) -> Operand {
        let op = if is_signed {
            BinOp::SignExtend
        } else {
            BinOp::ZeroExtend
        };
        self.binary(op, value, i64::from(width.bits()).into())
    }

    /// The size of an access, and how a load of the source extends it. An access of C may have no size
    /// of its own. It then has its location's type.
    fn extension_of(&mut self, access: MemoryAccess, step: usize) -> Extension {
        if let Some(width) = access.width {
            return Extension {
                is_signed: false,
                width,
            };
        }
        let type_of = |loc: Loc| self.layout.locations[loc.index()].ty;
        let types = match access.address {
            Operand::Const(Word::Address(loc, _)) => vec![type_of(loc)],
            _ => {
                let values = self.values.get_or_init(|| Values::of(self.layout.source));
                values
                    .address(self.thread, step)
                    .locations()
                    .map(type_of)
                    .collect()
            }
        };
        if !types.iter().map(|ty| (ty.width, ty.signed)).all_equal() {
            self.refuse("mapping an access that may be to locations of several types");
        }
        let ty = types.first().unwrap_or(&Type::UNDECLARED);
        Extension {
            is_signed: ty.signed,
            width: ty.width,
        }
    }

    /// Adds an operation as one line, and gives the register of its result.
    fn add_operation(&mut self, operation: Operation, inputs: Inputs) -> Operand {
        let address = inputs.address.map(|operand| self.in_register(operand));
        let value = inputs.value.map(|operand| self.in_register(operand));
        let expected = inputs.expected.map(|operand| self.in_register(operand));
        let has_result = !matches!(operation.kind, OperationKind::Store | OperationKind::Fence);
        let result = has_result.then(|| self.new_register());
        let scratch = (0..self.habits.scratch)
            .map(|_| self.new_register())
            .collect_vec();

        // The steps say what the operation needs and sets, and that it is an event.
        let tags = Tags::default();
        let mut ops = vec![Op::Fence { tags }];
        if let Some(address) = address {
            let access = MemoryAccess {
                address: address.into(),
                width: operation.width,
                tags,
            };
            if let Some(value) = value {
                ops.push(Op::Store {
                    access,
                    value: value.into(),
                    kind: StoreKind::Plain,
                });
            }
            if let Some(expected) = expected {
                ops.push(Op::Assume {
                    condition: expected.into(),
                });
            }
            if let Some(to) = result {
                ops.push(Op::Load {
                    to,
                    access,
                    kind: LoadKind::Plain,
                });
            }
        }
        ops.extend(scratch.iter().map(|&to| Op::Choose { to }));

        let step = self.plan.steps.len();
        for op in ops {
            self.plan.steps.push(Step {
                line: step,
                ..Step::unwritten(op)
            });
        }
        self.plan.operations.push(PlannedOperation {
            operation,
            step,
            address,
            value,
            expected,
            result,
            scratch,
        });
        result.map_or(0.into(), Operand::from)
    }

    /// Adds an access that is no read-modify-write, and gives its result as the target leaves it.
    fn add_access(&mut self, kind: OperationKind, index: usize, value: Option<Operand>) -> Operand {
        let access = *self.source[index]
            .op
            .access()
            .expect("the step is an access");
        let operation = Operation {
            width: Some(self.extension_of(access, index).width),
            ..Operation::new(kind, Order::of(self.layout.source, access.tags))
        };
        let address = Some(access.address);
        self.add_operation(
            operation,
            Inputs {
                address,
                value,
                expected: None,
            },
        )
    }

    fn add_fence(&mut self, tags: Tags) {
        let program = self.layout.source;
        let mut operation = Operation::new(OperationKind::Fence, Order::of(program, tags));
        if program.machine_registers > 0 {
            // A fence that has no tag orders no memory.
            let Some(name) = program.tag_names(tags).next() else {
                return;
            };
            operation.fence = Some(name.to_ascii_lowercase().into());
        }
        self.add_operation(operation, Inputs::default());
    }

    fn add_source_step(&mut self, index: usize) {
        self.open = self.open.filter(|open| index < open.end);
        let stretch = Stretch {
            steps: self.source,
            start: index,
        };
        if self.open.is_none()
            && let Some(update) = stretch.update()
        {
            self.open = Some(self.add_update(&update));
        }
        let op = &self.source[index].op;
        match (op.clone(), self.open) {
            // The operation has been done, so these only pass on what it found.
            (
                Op::Load {
                    to,
                    kind: LoadKind::Atomic,
                    ..
                },
                Some(open),
            ) => self.assign(to, open.old),
            (Op::Choose { to }, Some(open)) => self.assign(to, open.choice),
            (Op::Assume { .. }, Some(_)) => {}
            (_, Some(_)) if is_atomic_write(op) => {}
            (op, _) => self.add_ordinary_step(op, index),
        }
    }

    fn add_ordinary_step(&mut self, op: Op, index: usize) {
        match op {
            Op::Move { to, value } | Op::Pick { to, value, .. } => self.assign(to, value),
            Op::Binary {
                to,
                op,
                left,
                right,
            } => {
                let result = self.binary(op, left, right);
                self.assign(to, result);
            }
            Op::Load {
                to,
                access,
                kind: kind @ (LoadKind::Plain | LoadKind::Reserve),
            } => {
                let is_plain = kind == LoadKind::Plain;
                let kind = if is_plain {
                    OperationKind::Load
                } else {
                    OperationKind::LoadReserved
                };
                let loaded = self.add_access(kind, index, None);
                let extension = self.extension_of(access, index);
                let value = self.extended(loaded, extension);
                self.assign(to, value);
            }
            Op::Store { value, .. } => {
                self.add_access(OperationKind::Store, index, Some(value));
            }
            Op::StoreConditional { stored, value, .. } => {
                let status = self.add_access(OperationKind::StoreConditional, index, Some(value));
                let status = self.extended(
                    status,
                    Extension {
                        is_signed: false,
                        width: Width::Word,
                    },
                );
                let has_stored = self.binary(BinOp::Eq, status, 0.into());
                self.assign(stored, has_stored);
            }
            Op::Fence { tags } => self.add_fence(tags),
            Op::Branch {
                condition: Operand::Const(Word::Int(0)),
                ..
            } => {}
            Op::Branch {
                condition: Operand::Const(_),
                target,
                ..
            }
            | Op::Jump { target } => {
                self.push(Op::Jump { target });
            }
            Op::Branch { .. } => self.push(op),
            Op::Lifetime { .. } => self.refuse("mapping allocations, or locals that are shared"),
            Op::Stop { reason, .. } => {
                self.refuse(&format!("mapping a thread that {}", reason.words()));
            }
            Op::DropReservation => self.refuse("mapping an instruction that drops a reservation"),
            Op::Mark { .. } => self.refuse("mapping the locks of a macro file"),
            Op::Load { .. } | Op::Choose { .. } | Op::Assume { .. } => {
                self.refuse("mapping a choice or an assumption");
            }
        }
    }

    /// Computes an operand of a read-modify-write before its read.
    fn hoisted(&mut self, stretch: Stretch, at: OperandAt) -> Operand {
        let Some(step) = stretch.definition(at) else {
            return at.operand;
        };
        let [left, right] = self.source[step].op.operands();
        let left = self.hoisted(
            stretch,
            OperandAt {
                operand: left,
                step,
            },
        );
        let Op::Binary { op, .. } = self.source[step].op else {
            return left;
        };
        let right = self.hoisted(
            stretch,
            OperandAt {
                operand: right,
                step,
            },
        );
        self.binary(op, left, right)
    }

    fn add_update(&mut self, update: &Update) -> OpenUpdate {
        let program = self.layout.source;
        let stretch = Stretch {
            steps: self.source,
            start: update.start,
        };
        let read_step =
            (update.start..update.end).find(|&at| self.source[at].op.access().is_some());
        let extension = self.extension_of(update.read, read_step.unwrap_or(update.start));
        let order_of = |access: MemoryAccess| Order::of(program, access.tags);
        let operation = Operation {
            width: Some(extension.width),
            failure: update.failed_read.map(order_of),
            ..Operation::new(
                update.kind,
                order_of(update.read).with(order_of(update.write)),
            )
        };

        let mut inputs = Inputs {
            address: Some(update.read.address),
            ..Inputs::default()
        };
        if update.kind == OperationKind::OtherUpdate {
            self.refuse(
                "mapping a read-modify-write that is no exchange, sum or bitwise operation",
            );
        } else {
            inputs.value = Some(self.hoisted(stretch, update.value));
        }
        let comparable = Extension {
            is_signed: self.habits.expects_signed,
            ..extension
        };
        if let Some(expected) = update.expected {
            let expected = self.hoisted(stretch, expected);
            inputs.expected = Some(self.extended(expected, comparable));
        }
        let expected = inputs.expected;
        let result = self.add_operation(operation, inputs);

        // In C the choice is whether it wrote. On AArch64 the choices are the processor's, and 1 is
        // the plainest: no write after a failure, and a result that comes from memory.
        let mut choice = 1.into();
        if let Some(expected) = expected.filter(|_| update.failed_read.is_some()) {
            let found = self.extended(result, comparable);
            choice = self.binary(BinOp::Eq, found, expected);
        }
        OpenUpdate {
            end: update.end,
            old: self.extended(result, extension),
            choice,
        }
    }
}
