//! How RISC-V writes the accesses, dependencies and locks of generated and hardened tests.

use super::ordering::{self, HARDENING, VOCABULARY};
use super::{AmoOp, BinaryOp, Cond, GPR_COUNT, Gpr, Instruction, Operand, RiscV, ZERO};
use crate::Instruction as AnyInstruction;
use crate::idioms::{
    AfterBranch, Code, Hardening, Idioms, ONLY_OWN, Refusal, RmwRequest, StoreOutcome, Written,
    Zeroing,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::Ordering::{self, Acquire, Plain, Release};
use crate::vocabulary::{AccessForm, Combine, FenceId, RmwKind, Vocabulary};
use litmuskit_format::Name;

/// `t0`, the first register to which the calling convention gives no special use.
const FIRST_FREE_REGISTER: u16 = 5;

/// The largest constant of an `ori`.
const LARGEST_IMMEDIATE: i64 = 0x7ff;

fn own(instruction: &AnyInstruction) -> &Instruction {
    let AnyInstruction::RiscV(own) = instruction else {
        unreachable!("{ONLY_OWN}")
    };
    own
}

/// `bnez register,label`.
fn branch_unless_zero(register: Gpr, label: Name) -> Instruction {
    Instruction::Branch {
        cond: Cond::Ne,
        left: register,
        right: ZERO,
        label,
    }
}

/// The fields that every access has, to be changed.
struct AccessFields<'a> {
    base: &'a mut Gpr,
    ordering: &'a mut Ordering,
}

fn access_fields(access: &mut Instruction) -> Written<AccessFields<'_>> {
    match access {
        Instruction::Load { base, ordering, .. }
        | Instruction::Store { base, ordering, .. }
        | Instruction::LoadReserve { base, ordering, .. }
        | Instruction::StoreConditional { base, ordering, .. }
        | Instruction::Amo { base, ordering, .. } => Ok(AccessFields { base, ordering }),
        _ => Err(Refusal::Missing("such form of this instruction")),
    }
}

/// The address in one register, as atomic instructions need it.
fn atomic_base(code: &mut Code, width: Width, offset: i16, base: &Gpr) -> Written<Gpr> {
    if width < Width::Word {
        return Err(Refusal::Missing("atomic access to a byte or a half word"));
    }
    if offset == 0 {
        return Ok(base.clone());
    }
    let sum = Gpr::from(code.scratch()?);
    let offset = Operand::Immediate(offset);
    code.push(Instruction::binary(BinaryOp::Add, &sum, base, offset));
    Ok(sum)
}

/// A loop that loads `old` and stores `new` until the two are atomic.
struct ExchangeLoop {
    width: Width,
    /// The ordering of the load.
    read: Ordering,
    /// The ordering of the store.
    write: Ordering,
    old: Gpr,
    new: Gpr,
    base: Gpr,
}

impl ExchangeLoop {
    fn write_to(self, code: &mut Code) -> Written {
        let pair = |status: Reg| {
            let load = Instruction::LoadReserve {
                width: self.width,
                ordering: self.read,
                to: self.old,
                base: self.base.clone(),
            };
            let store = Instruction::StoreConditional {
                width: self.width,
                ordering: self.write,
                status: status.into(),
                from: self.new,
                base: self.base,
            };
            [load, store]
        };
        code.exclusive_pair(pair, |status, outcome, label| Instruction::Branch {
            cond: match outcome {
                StoreOutcome::Success => Cond::Eq,
                StoreOutcome::Failure => Cond::Ne,
            },
            left: status.into(),
            right: ZERO,
            label,
        })
    }
}

/// Gives a register that has `value`, and writes any code that puts it there. With `zero`, the value
/// is computed from that register.
fn value_register(code: &mut Code, value: i64, zero: Option<Reg>) -> Written<Gpr> {
    let operand = match code.preset_constant(value, LARGEST_IMMEDIATE)? {
        Some(preset) if zero.is_none() => return Ok(preset.into()),
        Some(preset) => Operand::Register(preset.into()),
        None => Operand::Immediate(value as i16),
    };
    let to = match zero {
        Some(zero) => Gpr::from(zero),
        None => Gpr::from(code.scratch()?),
    };
    let zero = zero.map_or(ZERO, Gpr::from);
    code.push(Instruction::binary(BinaryOp::Or, &to, &zero, operand));
    Ok(to)
}

/// An access with `more` ordering than it has.
fn with_ordering(mut access: Instruction, more: Ordering) -> Written<Instruction> {
    let ordering = access_fields(&mut access)?.ordering;
    *ordering = ordering.with(more);
    Ok(access)
}

/// Writes a plain load as an `amoor` of 0, and a plain store as an `amoswap`. Any other access is
/// atomic already.
fn write_as_amo(code: &mut Code, access: Instruction) -> Written {
    match access {
        Instruction::Load {
            width,
            signed,
            ordering,
            to,
            offset,
            base,
        } => {
            let base = atomic_base(code, width, offset, &base)?;
            code.push(Instruction::Amo {
                op: AmoOp::Or,
                width,
                ordering,
                to: to.clone(),
                from: ZERO,
                base,
            });
            if !signed {
                // The operation has extended the sign of the word, so clear the high half again.
                for shift in [BinaryOp::Sll, BinaryOp::Srl] {
                    code.push(Instruction::binary(shift, &to, &to, Operand::Immediate(32)));
                }
            }
        }
        Instruction::Store {
            width,
            ordering,
            from,
            offset,
            base,
        } => {
            let base = atomic_base(code, width, offset, &base)?;
            code.push(Instruction::Amo {
                op: AmoOp::Swap,
                width,
                ordering,
                to: ZERO,
                from,
                base,
            });
        }
        // An `sc` acquires only if it also releases.
        Instruction::StoreConditional {
            ordering: Ordering::Acquire,
            ..
        } => code.push(with_ordering(access, Ordering::Release)?),
        _ => code.push(access),
    }
    Ok(())
}

/// Writes a plain load or store as a loop of `lr` and `sc`, with these orderings.
fn write_as_loop(code: &mut Code, access: Instruction, read: Ordering, write: Ordering) -> Written {
    let exchange = match access {
        // `lr` extends the sign, and `sc` needs the base after the load.
        Instruction::Load {
            width,
            signed: true,
            to,
            offset,
            base,
            ..
        } if to != base => {
            let base = atomic_base(code, width, offset, &base)?;
            ExchangeLoop {
                width,
                read,
                write,
                old: to.clone(),
                new: to,
                base,
            }
        }
        Instruction::Store {
            width,
            from,
            offset,
            base,
            ..
        } => {
            let base = atomic_base(code, width, offset, &base)?;
            let old = code.scratch()?.into();
            ExchangeLoop {
                width,
                read,
                write,
                old,
                new: from,
                base,
            }
        }
        _ => return Err(Refusal::NO_SUCH_FORM),
    };
    exchange.write_to(code)
}

impl Idioms for RiscV {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn hardening(&self) -> &'static Hardening {
        &HARDENING
    }

    fn registers(&self) -> Vec<Reg> {
        (FIRST_FREE_REGISTER..GPR_COUNT.into()).map(Reg).collect()
    }

    fn register_name(&self, reg: Reg) -> Name {
        smol_str::format_smolstr!("x{}", reg.0)
    }

    fn load(
        &self,
        code: &mut Code,
        to: Reg,
        location: &str,
        width: Width,
    ) -> Written<AnyInstruction> {
        let base = code.address(location)?.into();
        let load = Instruction::Load {
            width,
            signed: true,
            ordering: Plain,
            to: to.into(),
            offset: 0,
            base,
        };
        Ok(load.into())
    }

    fn store(
        &self,
        code: &mut Code,
        value: i64,
        zero: Option<Reg>,
        location: &str,
        width: Width,
    ) -> Written<AnyInstruction> {
        let from = value_register(code, value, zero)?;
        let base = code.address(location)?.into();
        let store = Instruction::Store {
            width,
            ordering: Plain,
            from,
            offset: 0,
            base,
        };
        Ok(store.into())
    }

    fn displace(
        &self,
        _: &mut Code,
        access: &AnyInstruction,
        bytes: u8,
    ) -> Written<AnyInstruction> {
        let mut access = own(access).clone();
        let (Instruction::Load { offset, .. } | Instruction::Store { offset, .. }) = &mut access
        else {
            return Err(Refusal::NO_SUCH_FORM);
        };
        *offset = bytes.into();
        Ok(access.into())
    }

    fn as_amo(&self, form: AccessForm) -> AccessForm {
        match form {
            AccessForm::Single(ordering) if ordering != Plain => AccessForm::Amo(ordering),
            _ => form,
        }
    }

    fn fence(&self, fence: FenceId) -> AnyInstruction {
        ordering::fence(fence).into()
    }

    fn loaded(&self, instruction: &AnyInstruction) -> Option<Reg> {
        match own(instruction) {
            Instruction::Load { to, .. }
            | Instruction::LoadReserve { to, .. }
            | Instruction::Amo { to, .. }
                if *to != ZERO =>
            {
                to.fixed()
            }
            _ => None,
        }
    }

    fn zero(&self, code: &mut Code, to: Reg, from: Reg, _: Zeroing) -> Written {
        let from = Gpr::from(from);
        let same = Operand::Register(from.clone());
        code.push(Instruction::binary(BinaryOp::Xor, &to.into(), &from, same));
        Ok(())
    }

    fn offset(
        &self,
        code: &mut Code,
        access: &AnyInstruction,
        zero: Reg,
    ) -> Written<AnyInstruction> {
        let mut access = own(access).clone();
        let sum = Gpr::from(code.scratch()?);
        let base = access_fields(&mut access)?.base;
        let zero = Operand::Register(zero.into());
        code.push(Instruction::binary(BinaryOp::Add, &sum, base, zero));
        *base = sum;
        Ok(access.into())
    }

    fn branch_on(&self, code: &mut Code, from: Reg, then: AfterBranch) -> Written {
        code.branch_to_next(|label| branch_unless_zero(from.into(), label));
        if then == AfterBranch::InstructionFence {
            code.push(Instruction::FenceI);
        }
        Ok(())
    }

    fn perform(&self, code: &mut Code, access: &AnyInstruction, form: AccessForm) -> Written {
        let access = own(access).clone();
        match form {
            AccessForm::Single(more) => {
                code.push(with_ordering(access, more)?);
                Ok(())
            }
            AccessForm::Amo(more) => write_as_amo(code, with_ordering(access, more)?),
            AccessForm::Atomic { read, write } => write_as_loop(code, access, read, write),
            AccessForm::Reserved | AccessForm::Ordered(_) => Err(Refusal::NO_SUCH_FORM),
        }
    }

    fn update(&self, code: &mut Code, store: &AnyInstruction, update: RmwRequest) -> Written {
        let Instruction::Store {
            width,
            from,
            offset,
            base,
            ..
        } = own(store).clone()
        else {
            return Err(Refusal::NO_SUCH_OPERATION);
        };
        let base = atomic_base(code, width, offset, &base)?;
        let old = update.old.into();
        let op = match update.kind {
            RmwKind::Exclusive => {
                let exchange = ExchangeLoop {
                    width,
                    read: update.read,
                    write: update.write,
                    old,
                    new: from,
                    base,
                };
                return exchange.write_to(code);
            }
            RmwKind::Swap => AmoOp::Swap,
            RmwKind::Fetch(Combine::Add) => AmoOp::Add,
            RmwKind::Fetch(Combine::Xor) => AmoOp::Xor,
            RmwKind::Fetch(Combine::Set) => AmoOp::Or,
            _ => return Err(Refusal::NO_SUCH_OPERATION),
        };
        code.push(Instruction::Amo {
            op,
            width,
            ordering: update.read.with(update.write),
            to: old,
            from,
            base,
        });
        Ok(())
    }

    fn locked(&self, code: &mut Code, access: &AnyInstruction, lock: &str) -> Written {
        let base = Gpr::from(code.address(lock)?);
        let value = Gpr::from(code.scratch()?);
        let swap_with_lock = |ordering, register: Gpr| Instruction::Amo {
            op: AmoOp::Swap,
            width: Width::Word,
            ordering,
            to: register.clone(),
            from: register,
            base: base.clone(),
        };
        // Swap in 1 until a 0 comes out.
        let retry = code.start_loop();
        code.push(Instruction::LoadImmediate {
            to: value.clone(),
            value: 1,
        });
        code.push(swap_with_lock(Acquire, value.clone()));
        code.push(branch_unless_zero(value, retry));

        code.push(access.clone());
        code.push(swap_with_lock(Release, ZERO));
        Ok(())
    }
}
