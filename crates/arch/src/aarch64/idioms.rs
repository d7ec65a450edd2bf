//! How AArch64 writes the accesses, dependencies and locks of generated and hardened tests.

use super::ordering::{self, HARDENING, VOCABULARY};
use super::{
    AArch64, Address, AtomicOp, Barrier, BinaryOp, Cond, Extend, FLAGS, Gpr, Instruction, Offset,
    Operand, Register, SelectOp, Shift, ZERO,
};
use crate::Instruction as AnyInstruction;
use crate::idioms::{
    AfterBranch, Code, Hardening, Idioms, ONLY_OWN, Refusal, RmwRequest, StoreOutcome, Written,
    Zeroing,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::Ordering::{self, Acquire, AcquirePc, Plain, Release};
use crate::vocabulary::{AccessForm, Combine, FenceId, RmwKind, Vocabulary};
use litmuskit_format::Name;

/// `X29`. New code keeps off it and off `X30`, the link register.
const FRAME_POINTER: u16 = 29;

/// The largest constant of an `ADD`.
const LARGEST_IMMEDIATE: i64 = 0xfff;

fn own(instruction: &AnyInstruction) -> &Instruction {
    let AnyInstruction::AArch64(own) = instruction else {
        unreachable!("{ONLY_OWN}")
    };
    own
}

/// `MOV to,#value`.
fn move_constant(to: &Register, value: i64) -> Instruction {
    Instruction::Move {
        to: to.clone(),
        from: Operand::constant(value),
    }
}

/// Gives a register that has `value`, and writes any code that puts it there. With `zero`, the value
/// is computed from that register.
fn value_register(
    code: &mut Code,
    value: i64,
    zero: Option<Reg>,
    width: Width,
) -> Written<Register> {
    let preset = code.preset_constant(value, LARGEST_IMMEDIATE)?;
    let preset = preset.map(|preset| Register::holding(preset, width));
    if let Some(zero) = zero {
        let to = Register::holding(zero, width);
        let value = preset.map_or(Operand::constant(value), Operand::plain);
        code.push(Instruction::binary(
            BinaryOp::Add,
            to.clone(),
            to.clone(),
            value,
        ));
        return Ok(to);
    }
    if let Some(preset) = preset {
        return Ok(preset);
    }
    let to = Register::holding(code.scratch()?, width);
    code.push(move_constant(&to, value));
    Ok(to)
}

/// `MOV to,from`, on `X` registers.
fn copy_address(to: &Gpr, from: &Gpr) -> Instruction {
    Instruction::Move {
        to: Register::x(to.clone()),
        from: Operand::plain(Register::x(from.clone())),
    }
}

/// `op to,base,offset`, on `X` registers.
fn address_arithmetic(op: BinaryOp, to: &Gpr, base: &Gpr, offset: Operand) -> Instruction {
    Instruction::binary(
        op,
        Register::x(to.clone()),
        Register::x(base.clone()),
        offset,
    )
}

/// `to = base + bytes`, by `SUB` if that is negative.
fn add_constant(to: &Gpr, base: &Gpr, bytes: i32) -> Instruction {
    let op = if bytes < 0 {
        BinaryOp::Sub
    } else {
        BinaryOp::Add
    };
    address_arithmetic(op, to, base, Operand::constant(bytes.abs().into()))
}

/// `CBNZ register,label`.
fn branch_unless_zero(register: Register, label: Name) -> Instruction {
    Instruction::BranchOnZero {
        negated: true,
        register,
        bit: None,
        label,
    }
}

/// The index of an address, with its extension and its shift, as an operand of `ADD`.
fn index_operand(index: Register, extend: Option<Extend>, count: u8) -> Operand {
    let Some(extend) = extend else {
        return Operand::Shifted(index, Shift::Lsl, count);
    };
    let index = Register::holding(index.gpr, extend.width());
    Operand::Extended(index, extend, (count != 0).then_some(count))
}

/// The address in one register, as ordered and atomic accesses need it. Any change to the base is
/// made here.
fn base_only(code: &mut Code, address: &Address) -> Written<Gpr> {
    let base = &address.base;
    if !address.has_offset() {
        return Ok(base.clone());
    }
    let sum = Gpr::from(code.scratch()?);
    match address.offset.clone() {
        Offset::Immediate(bytes) => code.push(add_constant(&sum, base, bytes)),
        Offset::PreIndex(bytes) => {
            code.push(add_constant(&sum, base, bytes));
            code.push(add_constant(base, base, bytes));
        }
        Offset::PostIndex(bytes) => {
            code.push(copy_address(&sum, base));
            code.push(add_constant(base, base, bytes));
        }
        Offset::Register(index, extend, count) => {
            let index = index_operand(index, extend, count);
            code.push(address_arithmetic(BinaryOp::Add, &sum, base, index));
        }
    }
    Ok(sum)
}

/// Changes an address to the same one with no offset, by way of [`base_only`].
fn remove_offset(code: &mut Code, address: &mut Address) -> Written {
    let base = base_only(code, address)?;
    *address = Address::new(base, 0);
    Ok(())
}

/// A loop that loads `old` and stores `new` until the two are atomic.
struct ExclusiveLoop {
    width: Width,
    /// The ordering of the load.
    read: Ordering,
    /// The ordering of the store.
    write: Ordering,
    old: Register,
    new: Register,
    base: Gpr,
}

impl ExclusiveLoop {
    fn write_to(self, code: &mut Code) -> Written {
        let pair = |status: Reg| {
            let load = Instruction::LoadExclusive {
                acquire: self.read.acquires(),
                width: self.width,
                to: self.old,
                base: self.base.clone(),
            };
            let store = Instruction::StoreExclusive {
                release: self.write.releases(),
                width: self.width,
                status: Register::w(status),
                from: self.new,
                base: self.base,
            };
            [load, store]
        };
        code.exclusive_pair(pair, |status, outcome, label| Instruction::BranchOnZero {
            negated: outcome == StoreOutcome::Failure,
            register: Register::w(status),
            bit: None,
            label,
        })
    }
}

/// Writes a plain load or store as a loop of exclusive accesses, with these orderings.
fn write_as_loop(code: &mut Code, access: Instruction, read: Ordering, write: Ordering) -> Written {
    let exchange = match access {
        // `LDXR` extends with zeros, and `STXR` needs the base after the load.
        Instruction::Load {
            width,
            signed: false,
            to,
            address,
            ..
        } if to.gpr != address.base => {
            let base = base_only(code, &address)?;
            ExclusiveLoop {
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
            address,
            ..
        } => {
            let base = base_only(code, &address)?;
            let old = Register::holding(code.scratch()?, width);
            ExclusiveLoop {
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

/// Writes an access with `more` ordering, of which it takes the part that applies to it.
fn write_ordered(code: &mut Code, mut access: Instruction, more: Ordering) -> Written {
    match &mut access {
        Instruction::Load {
            ordering,
            width,
            signed,
            to,
            address,
            is_ldur,
        } if more.acquires() => {
            *is_ldur = false;
            let is_pc_enough = more == AcquirePc && *ordering != Acquire;
            *ordering = if is_pc_enough { AcquirePc } else { Acquire };
            remove_offset(code, address)?;
            if *signed {
                write_load_then_extension(code, *ordering, *width, to, address);
                return Ok(());
            }
        }
        Instruction::Store {
            ordering, address, ..
        } if more.releases() => {
            *ordering = Release;
            remove_offset(code, address)?;
        }
        Instruction::LoadLimited { width, to, base } if more.acquires() => {
            access = Instruction::load(Acquire, *width, to.clone(), Address::new(base.clone(), 0));
        }
        Instruction::StoreLimited { width, from, base } if more.releases() => {
            access =
                Instruction::store(Release, *width, from.clone(), Address::new(base.clone(), 0));
        }
        Instruction::LoadExclusive { acquire, .. }
        | Instruction::LoadExclusivePair { acquire, .. } => *acquire |= more.acquires(),
        Instruction::StoreExclusive { release, .. }
        | Instruction::StoreExclusivePair { release, .. } => *release |= more.releases(),
        Instruction::Atomic { to: None, .. } if more.acquires() => {
            return Err(Refusal::Missing("acquire form of this access"));
        }
        Instruction::CompareSwap { ordering, .. }
        | Instruction::CompareSwapPair { ordering, .. }
        | Instruction::Atomic { ordering, .. } => *ordering = ordering.with(more),
        _ if more == Plain => {}
        _ => return Err(Refusal::NO_SUCH_FORM),
    }
    code.push(access);
    Ok(())
}

/// Writes a load that extends the sign as two instructions, since `LDAR` and `LDAPR` do not.
fn write_load_then_extension(
    code: &mut Code,
    ordering: Ordering,
    width: Width,
    to: &Register,
    address: &Address,
) {
    let loaded = Register::w(to.gpr.clone());
    code.push(Instruction::load(
        ordering,
        width,
        loaded.clone(),
        address.clone(),
    ));
    let extend = match width {
        Width::Byte => Extend::Sxtb,
        Width::Half => Extend::Sxth,
        _ => Extend::Sxtw,
    };
    code.push(Instruction::Extend {
        extend,
        to: to.clone(),
        from: loaded,
    });
}

/// Writes `LDP` or one of its kin as two loads.
fn split_load_pair(
    code: &mut Code,
    signed: bool,
    to: &[Register; 2],
    address: &Address,
) -> Written {
    let mut base = base_only(code, address)?;
    if base == to[0].gpr {
        // The first load would overwrite the base of the second.
        let copy = Gpr::from(code.scratch()?);
        code.push(copy_address(&copy, &base));
        base = copy;
    }
    let width = if signed { Width::Word } else { to[0].width };
    for (register, address) in to.iter().zip(pair_addresses(base, width)) {
        code.push(Instruction::Load {
            ordering: Plain,
            width,
            signed,
            to: register.clone(),
            address,
            is_ldur: false,
        });
    }
    Ok(())
}

/// Writes `STP` or `STNP` as two stores.
fn split_store_pair(code: &mut Code, from: &[Register; 2], address: &Address) -> Written {
    let base = base_only(code, address)?;
    let width = from[0].width;
    for (register, address) in from.iter().zip(pair_addresses(base, width)) {
        code.push(Instruction::store(Plain, width, register.clone(), address));
    }
    Ok(())
}

/// The addresses of two adjacent accesses of `width`, the first at `base`.
fn pair_addresses(base: Gpr, width: Width) -> [Address; 2] {
    let first = Address::new(base.clone(), 0);
    let second = Address::new(base, width.bytes() as i32);
    [first, second]
}

fn atomic_op(combine: Combine) -> Written<AtomicOp> {
    match combine {
        Combine::Add => Ok(AtomicOp::Add),
        Combine::Xor => Ok(AtomicOp::Eor),
        Combine::Set => Ok(AtomicOp::Set),
        Combine::Clear => Ok(AtomicOp::Clear),
        Combine::Subtract => Err(Refusal::NO_SUCH_OPERATION),
    }
}

impl Idioms for AArch64 {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn hardening(&self) -> &'static Hardening {
        &HARDENING
    }

    fn registers(&self) -> Vec<Reg> {
        (0..FRAME_POINTER).map(Reg).collect()
    }

    fn register_name(&self, reg: Reg) -> Name {
        smol_str::format_smolstr!("{}", Register::x(reg))
    }

    fn load(
        &self,
        code: &mut Code,
        to: Reg,
        location: &str,
        width: Width,
    ) -> Written<AnyInstruction> {
        let to = Register::holding(to, width);
        let base = code.address(location)?;
        Ok(Instruction::load(Plain, width, to, Address::new(base, 0)).into())
    }

    fn store(
        &self,
        code: &mut Code,
        value: i64,
        zero: Option<Reg>,
        location: &str,
        width: Width,
    ) -> Written<AnyInstruction> {
        let from = value_register(code, value, zero, width)?;
        let base = code.address(location)?;
        Ok(Instruction::store(Plain, width, from, Address::new(base, 0)).into())
    }

    fn displace(
        &self,
        _: &mut Code,
        access: &AnyInstruction,
        bytes: u8,
    ) -> Written<AnyInstruction> {
        let mut access = own(access).clone();
        let (Instruction::Load { address, .. } | Instruction::Store { address, .. }) = &mut access
        else {
            return Err(Refusal::NO_SUCH_FORM);
        };
        address.offset = Offset::Immediate(bytes.into());
        Ok(access.into())
    }

    fn fence(&self, fence: FenceId) -> AnyInstruction {
        Instruction::Barrier(ordering::barrier(fence)).into()
    }

    fn loaded(&self, instruction: &AnyInstruction) -> Option<Reg> {
        let register = match own(instruction) {
            Instruction::Load { to, .. } | Instruction::LoadExclusive { to, .. } => to,
            Instruction::LoadExclusivePair { to, .. } => &to[0],
            Instruction::CompareSwap { expected, .. } => expected,
            Instruction::CompareSwapPair { expected, .. } => &expected[0],
            Instruction::Atomic { to, .. } => to.as_ref()?,
            _ => return None,
        };
        if register.is_zero() {
            None
        } else {
            register.gpr.fixed()
        }
    }

    fn zero(&self, code: &mut Code, to: Reg, from: Reg, by: Zeroing) -> Written {
        let to = Register::w(to);
        let from = Register::w(from);
        let same = Operand::plain(from.clone());
        if by == Zeroing::Arithmetic {
            code.push(Instruction::binary(BinaryOp::Eor, to, from, same));
            return Ok(());
        }
        if FLAGS.into_iter().any(|flag| code.is_in_use(flag)) {
            return Err(Refusal::FlagsLive);
        }
        // Compare the register with itself, and let that choose between 0 and 0.
        code.push(Instruction::Binary {
            op: BinaryOp::Sub,
            flags: true,
            to: Register::w(ZERO),
            left: from,
            right: same,
        });
        code.push(Instruction::Select {
            op: SelectOp::Keep,
            to,
            then: Register::w(ZERO),
            otherwise: Register::w(ZERO),
            cond: Cond::Eq,
            is_alias: false,
        });
        Ok(())
    }

    fn offset(
        &self,
        code: &mut Code,
        access: &AnyInstruction,
        zero: Reg,
    ) -> Written<AnyInstruction> {
        let mut access = own(access).clone();
        let zero = Register::w(zero);
        let base = match &mut access {
            Instruction::Load {
                ordering, address, ..
            }
            | Instruction::Store {
                ordering, address, ..
            } => {
                // Only a plain access can have an index.
                if *ordering == Plain && !address.has_offset() {
                    address.offset = Offset::Register(zero, Some(Extend::Sxtw), 0);
                    // `LDUR` has no form with an index, but `LDR` means the same.
                    if let Instruction::Load { is_ldur, .. } = &mut access {
                        *is_ldur = false;
                    }
                    return Ok(access.into());
                }
                remove_offset(code, address)?;
                &mut address.base
            }
            Instruction::LoadExclusive { base, .. }
            | Instruction::StoreExclusive { base, .. }
            | Instruction::CompareSwap { base, .. }
            | Instruction::LoadExclusivePair { base, .. }
            | Instruction::StoreExclusivePair { base, .. }
            | Instruction::CompareSwapPair { base, .. }
            | Instruction::Atomic { base, .. } => base,
            _ => return Err(Refusal::NO_DEPENDENT_FORM),
        };
        let sum = Gpr::from(code.scratch()?);
        let index = Operand::Extended(zero, Extend::Sxtw, None);
        code.push(address_arithmetic(BinaryOp::Add, &sum, base, index));
        *base = sum;
        Ok(access.into())
    }

    fn branch_on(&self, code: &mut Code, from: Reg, then: AfterBranch) -> Written {
        code.branch_to_next(|label| branch_unless_zero(Register::w(from), label));
        if then == AfterBranch::InstructionFence {
            code.push(Instruction::Barrier(Barrier::Instruction));
        }
        Ok(())
    }

    fn perform(&self, code: &mut Code, access: &AnyInstruction, form: AccessForm) -> Written {
        let access = own(access).clone();
        match form {
            AccessForm::Single(ordering) => write_ordered(code, access, ordering),
            AccessForm::Atomic { read, write } => write_as_loop(code, access, read, write),
            _ => Err(Refusal::NO_SUCH_FORM),
        }
    }

    fn update(&self, code: &mut Code, store: &AnyInstruction, update: RmwRequest) -> Written {
        let Instruction::Store {
            width,
            from,
            address,
            ..
        } = own(store).clone()
        else {
            return Err(Refusal::NO_ATOMIC_FORM);
        };
        if update.read == AcquirePc {
            return Err(Refusal::Missing("atomic operation with an acquire-PC read"));
        }
        let base = base_only(code, &address)?;
        let old = Register::holding(update.old, width);
        let ordering = update.read.with(update.write);
        let (op, to) = match update.kind {
            RmwKind::Exclusive => {
                let exchange = ExclusiveLoop {
                    width,
                    read: update.read,
                    write: update.write,
                    old,
                    new: from,
                    base,
                };
                return exchange.write_to(code);
            }
            RmwKind::CompareSwap => {
                let from_expected =
                    match code.preset_constant(update.expected, LARGEST_IMMEDIATE)? {
                        Some(preset) => Operand::plain(Register::holding(preset, width)),
                        None => Operand::constant(update.expected),
                    };
                code.push(Instruction::Move {
                    to: old.clone(),
                    from: from_expected,
                });
                code.push(Instruction::CompareSwap {
                    ordering,
                    width,
                    expected: old,
                    new: from,
                    base,
                });
                return Ok(());
            }
            RmwKind::Swap => (AtomicOp::Swap, Some(old)),
            RmwKind::Fetch(combine) => (atomic_op(combine)?, Some(old)),
            RmwKind::Blind(combine) => (atomic_op(combine)?, None),
        };
        code.push(Instruction::Atomic {
            op,
            ordering,
            width,
            from,
            to,
            base,
        });
        Ok(())
    }

    fn locked(&self, code: &mut Code, access: &AnyInstruction, lock: &str) -> Written {
        let base = Gpr::from(code.address(lock)?);
        let value = Register::w(code.scratch()?);
        let status = Register::w(code.scratch()?);
        let width = Width::Word;
        // Wait for a 0, and change it to 1.
        let retry = code.start_loop();
        code.push(Instruction::LoadExclusive {
            acquire: true,
            width,
            to: value.clone(),
            base: base.clone(),
        });
        code.push(branch_unless_zero(value.clone(), retry.clone()));
        code.push(move_constant(&value, 1));
        code.push(Instruction::StoreExclusive {
            release: false,
            width,
            status: status.clone(),
            from: value,
            base: base.clone(),
        });
        code.push(branch_unless_zero(status, retry));

        code.push(access.clone());
        let unlock = Instruction::store(Release, width, Register::w(ZERO), Address::new(base, 0));
        code.push(unlock);
        Ok(())
    }

    fn split(&self, code: &mut Code, instruction: &AnyInstruction) -> Written {
        match own(instruction) {
            Instruction::LoadPair {
                signed,
                to,
                address,
                ..
            } => split_load_pair(code, *signed, to, address),
            Instruction::StorePair { from, address, .. } => split_store_pair(code, from, address),
            _ => {
                code.push(instruction.clone());
                Ok(())
            }
        }
    }
}
