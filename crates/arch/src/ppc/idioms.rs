//! How Power writes the accesses, dependencies and locks of generated and hardened tests.

use super::ordering::{FENCES, HARDENING, VOCABULARY};
use super::{
    Address, BinaryOp, BranchCondition, Cond, ConditionField, Fence, GPR_COUNT, Gpr, ImmediateOp,
    Instruction, Macro, Operand, Ppc, R0, UnaryOp,
};
use crate::Instruction as AnyInstruction;
use crate::idioms::{
    AfterBranch, Code, Hardening, Idioms, ONLY_OWN, Refusal, Retry, RmwRequest, StoreOutcome,
    Written, Zeroing,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::{AccessForm, FenceId, RmwKind, Vocabulary};
use litmuskit_format::Name;

const CR0: ConditionField = ConditionField::CR0;

fn own(instruction: &AnyInstruction) -> &Instruction {
    let AnyInstruction::Ppc(own) = instruction else {
        unreachable!("{ONLY_OWN}")
    };
    own
}

fn binary(op: BinaryOp, to: &Gpr, left: &Gpr, right: &Gpr) -> Instruction {
    Instruction::Binary {
        op,
        record: false,
        to: to.clone(),
        left: left.clone(),
        right: right.clone(),
    }
}

fn unary(op: UnaryOp, to: &Gpr, from: &Gpr) -> Instruction {
    Instruction::Unary {
        op,
        record: false,
        to: to.clone(),
        from: from.clone(),
    }
}

/// `addi register,register,value`.
fn add_to(register: &Gpr, value: i32) -> Instruction {
    Instruction::Immediate {
        op: ImmediateOp::Addi,
        record: false,
        to: register.clone(),
        from: register.clone(),
        value,
    }
}

/// `li to,value`.
fn load_immediate(to: &Gpr, value: i32) -> Instruction {
    Instruction::LoadImmediate {
        shifted: false,
        to: to.clone(),
        value,
    }
}

/// `cmpw` or `cmpwi`.
fn compare_words(field: ConditionField, left: &Gpr, right: Operand) -> Instruction {
    Instruction::Compare {
        signed: true,
        width: Width::Word,
        field,
        left: left.clone(),
        right,
    }
}

/// `bne label`.
fn branch_unless_equal(label: &Name) -> Instruction {
    Instruction::Branch {
        condition: Some(BranchCondition::NOT_EQUAL),
        label: label.clone(),
    }
}

/// Writes code that puts `value` in a scratch register, and gives that register.
fn constant(code: &mut Code, value: i32) -> Written<Gpr> {
    let to = Gpr::from(code.scratch()?);
    code.push(load_immediate(&to, value));
    Ok(to)
}

/// Gives a register that has `value`, and writes any code that puts it there. With `zero`, the value
/// is computed from that register.
fn value_register(code: &mut Code, value: i64, zero: Option<Gpr>) -> Written<Gpr> {
    let preset = code.preset_constant(value, i16::MAX.into())?.map(Gpr::from);
    let Some(zero) = zero else {
        return preset.map_or_else(|| constant(code, value as i32), Ok);
    };
    code.push(match preset {
        Some(preset) => binary(BinaryOp::Add, &zero, &zero, &preset),
        None => add_to(&zero, value as i32),
    });
    Ok(zero)
}

/// A condition field that holds nothing of use here.
fn free_field(code: &Code) -> Written<ConditionField> {
    let is_free = |field: &ConditionField| !field.bits().into_iter().any(|bit| code.is_in_use(bit));
    let mut fields = (0..ConditionField::COUNT).map(ConditionField);
    fields.find(is_free).ok_or(Refusal::FlagsLive)
}

/// Writes code that changes `cr0`, and keeps what it held in another field if that still matters.
fn keeping_cr0(code: &mut Code, write: impl FnOnce(&mut Code) -> Written) -> Written {
    let is_live = CR0.bits().into_iter().any(|bit| code.is_live_before(bit));
    if !is_live {
        return write(code);
    }
    let spare = free_field(code)?;
    code.push(Instruction::MoveField {
        to: spare,
        from: CR0,
    });
    write(code)?;
    code.push(Instruction::MoveField {
        to: CR0,
        from: spare,
    });
    Ok(())
}

/// An address as the sum of two registers, which is the only form that reserved accesses take.
struct IndexedAddress {
    /// It is `r0` if there is none.
    base: Gpr,
    index: Gpr,
}

impl IndexedAddress {
    /// The same address as `address`. A displacement is first put in a scratch register.
    fn of(code: &mut Code, address: &Address) -> Written<Self> {
        Ok(match address.clone() {
            Address::Indexed(base, index) => Self { base, index },
            Address::Displaced(displacement, R0) => Self {
                base: R0,
                index: constant(code, displacement.into())?,
            },
            Address::Displaced(0, index) => Self { base: R0, index },
            Address::Displaced(displacement, index) => Self {
                base: constant(code, displacement.into())?,
                index,
            },
        })
    }

    /// The address of a macro. What a macro calls its index is the machine's base.
    fn of_macro(index: Option<Gpr>, address: Gpr) -> Self {
        Self {
            base: index.unwrap_or(R0),
            index: address,
        }
    }

    /// What a macro at this address has for its index.
    fn macro_index(&self) -> Option<Gpr> {
        (self.base != R0).then(|| self.base.clone())
    }

    /// Whether the address depends on what `register` holds.
    fn uses(&self, register: &Gpr) -> bool {
        *register == self.index || (*register == self.base && self.base != R0)
    }

    fn load_reserve(&self, width: Width, to: &Gpr) -> Instruction {
        Instruction::LoadReserve {
            width,
            to: to.clone(),
            base: self.base.clone(),
            index: self.index.clone(),
        }
    }

    fn store_conditional(&self, width: Width, from: &Gpr) -> Instruction {
        Instruction::StoreConditional {
            width,
            from: from.clone(),
            base: self.base.clone(),
            index: self.index.clone(),
        }
    }
}

/// Loads `old` and stores `new`, if the two can be atomic.
fn exchange(
    code: &mut Code,
    width: Width,
    old: &Gpr,
    new: &Gpr,
    address: &IndexedAddress,
) -> Written {
    let pair = [
        address.load_reserve(width, old),
        address.store_conditional(width, new),
    ];
    if code.retry == Retry::Always {
        code.attempts(&pair, branch_on_outcome);
        return Ok(());
    }
    // The store sets a condition bit, which no final state shows.
    let status = Gpr::from(code.status()?);
    code.push(load_immediate(&status, 1));
    code.attempts(&pair, branch_on_outcome);
    if code.retry == Retry::Never {
        let failed = code.label("Fail");
        code.push(branch_unless_equal(&failed));
        code.push(load_immediate(&status, 0));
        code.place(failed);
    } else {
        // A thread whose attempts have all failed does not come here.
        code.push(load_immediate(&status, 0));
    }
    Ok(())
}

/// The branch that is taken if a conditional store has just had this outcome.
fn branch_on_outcome(outcome: StoreOutcome, label: Name) -> Instruction {
    if outcome == StoreOutcome::Failure {
        return branch_unless_equal(&label);
    }
    let condition = Some(BranchCondition {
        cond: Cond::Eq,
        field: CR0,
    });
    Instruction::Branch { condition, label }
}

/// `FNO`, written out.
fn fetch_no_op(code: &mut Code, width: Width, to: &Gpr, address: &IndexedAddress) -> Written {
    // The store and any retry need the address again, so the value must not land on it yet.
    let through = if address.uses(to) {
        code.scratch()?.into()
    } else {
        to.clone()
    };
    exchange(code, width, &through, &through, address)?;
    if through != *to {
        code.push(unary(UnaryOp::Mr, to, &through));
    }
    Ok(())
}

/// `STA`, written out.
fn store_atomic(code: &mut Code, width: Width, from: &Gpr, address: &IndexedAddress) -> Written {
    let old = code.scratch()?.into();
    exchange(code, width, &old, from, address)
}

/// `LOCK`, written out.
fn take_lock(code: &mut Code, lock: Gpr) -> Written {
    let address = IndexedAddress::of_macro(None, lock);
    let value = Gpr::from(code.scratch()?);
    let retry = code.start_loop();
    code.push(address.load_reserve(Width::Word, &value));
    code.push(compare_words(CR0, &value, Operand::Immediate(0)));
    code.push(branch_unless_equal(&retry));
    code.push(load_immediate(&value, 1));
    code.push(address.store_conditional(Width::Word, &value));
    code.push(branch_unless_equal(&retry));
    code.push(Instruction::Fence(Fence::ISync));
    Ok(())
}

/// `UNLOCK`, written out.
fn release_lock(code: &mut Code, lock: Gpr) -> Written {
    code.push(Instruction::Fence(Fence::LwSync));
    // `r0` can hold an address only as an index.
    let address = if lock == R0 {
        Address::Indexed(R0, lock)
    } else {
        Address::Displaced(0, lock)
    };
    let from = constant(code, 0)?;
    code.push(Instruction::Store {
        width: Width::Word,
        update: false,
        from,
        address,
    });
    Ok(())
}

/// Writes what an update form does to its base: moves it to the address.
fn update_base(code: &mut Code, address: &Address) {
    match address {
        Address::Indexed(base, index) => code.push(binary(BinaryOp::Add, base, base, index)),
        Address::Displaced(displacement, base) => code.push(add_to(base, (*displacement).into())),
    }
}

/// Writes a plain load as an atomic one that extends with zeros. A word uses the macro. Other
/// widths have none, and are written out.
fn atomic_load(code: &mut Code, width: Width, to: &Gpr, address: &Address) -> Written {
    let address = IndexedAddress::of(code, address)?;
    if width != Width::Word {
        return fetch_no_op(code, width, to, &address);
    }
    code.push(Instruction::Macro(Macro::FetchNoOp {
        to: to.clone(),
        index: address.macro_index(),
        address: address.index,
    }));
    Ok(())
}

/// The same for a plain store.
fn atomic_store(code: &mut Code, width: Width, from: &Gpr, address: &Address) -> Written {
    let address = IndexedAddress::of(code, address)?;
    if width != Width::Word {
        return store_atomic(code, width, from, &address);
    }
    code.push(Instruction::Macro(Macro::StoreAtomic {
        from: from.clone(),
        index: address.macro_index(),
        address: address.index,
    }));
    Ok(())
}

/// Writes a plain load or store as an atomic one, with all else that it does.
fn write_as_atomic(code: &mut Code, access: &Instruction) -> Written {
    match access {
        Instruction::Load {
            width,
            signed,
            update,
            to,
            address,
        } => {
            if *update {
                // The base changes first, since the load may overwrite the index.
                update_base(code, address);
                let at_base = Address::Displaced(0, address.base().clone());
                atomic_load(code, *width, to, &at_base)?;
            } else {
                atomic_load(code, *width, to, address)?;
            }
            if *signed {
                let extension = match width {
                    Width::Half => UnaryOp::Extsh,
                    _ => UnaryOp::Extsw,
                };
                code.push(unary(extension, to, to));
            }
        }
        Instruction::Store {
            width,
            update,
            from,
            address,
        } => {
            // The base changes last, since it may be the register stored.
            atomic_store(code, *width, from, address)?;
            if *update {
                update_base(code, address);
            }
        }
        _ => unreachable!("the caller passes only plain accesses"),
    }
    Ok(())
}

/// Writes code that adds `zero` to one of the registers of an address, into a scratch register that
/// then takes its place.
fn add_dependency(code: &mut Code, register: &mut Gpr, zero: &Gpr) -> Written {
    let sum = Gpr::from(code.scratch()?);
    code.push(binary(BinaryOp::Add, &sum, register, zero));
    *register = sum;
    Ok(())
}

/// Makes the address of a plain access depend on `zero`.
fn make_dependent(code: &mut Code, address: &mut Address, zero: Gpr) -> Written {
    match address {
        Address::Displaced(_, R0) => Err(Refusal::Missing("dependent form of an absolute address")),
        Address::Displaced(0, base) => {
            *address = Address::Indexed(zero, base.clone());
            Ok(())
        }
        Address::Displaced(_, base) => add_dependency(code, base, &zero),
        Address::Indexed(_, index) => add_dependency(code, index, &zero),
    }
}

impl Idioms for Ppc {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn hardening(&self) -> &'static Hardening {
        &HARDENING
    }

    /// `r0` is left out, since it cannot be a base.
    fn registers(&self) -> Vec<Reg> {
        (1..GPR_COUNT.into()).map(Reg).collect()
    }

    fn register_name(&self, reg: Reg) -> Name {
        smol_str::format_smolstr!("r{}", reg.0)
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
            signed: false,
            update: false,
            to: to.into(),
            address: Address::Displaced(0, base),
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
        let from = value_register(code, value, zero.map(Gpr::from))?;
        let base = code.address(location)?.into();
        let store = Instruction::Store {
            width,
            update: false,
            from,
            address: Address::Displaced(0, base),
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
        if let Instruction::Load { address, .. } | Instruction::Store { address, .. } = &mut access
            && let Address::Displaced(displacement, _) = address
        {
            *displacement = bytes.into();
            return Ok(access.into());
        }
        Err(Refusal::NO_SUCH_FORM)
    }

    fn fence(&self, fence: FenceId) -> AnyInstruction {
        Instruction::Fence(FENCES[usize::from(fence.0)]).into()
    }

    fn loaded(&self, instruction: &AnyInstruction) -> Option<Reg> {
        match own(instruction) {
            Instruction::Load { to, .. }
            | Instruction::LoadReserve { to, .. }
            | Instruction::Macro(Macro::FetchNoOp { to, .. }) => to.fixed(),
            _ => None,
        }
    }

    fn zero(&self, code: &mut Code, to: Reg, from: Reg, _: Zeroing) -> Written {
        let from = Gpr::from(from);
        code.push(binary(BinaryOp::Xor, &to.into(), &from, &from));
        Ok(())
    }

    fn offset(
        &self,
        code: &mut Code,
        access: &AnyInstruction,
        zero: Reg,
    ) -> Written<AnyInstruction> {
        let mut access = own(access).clone();
        let zero = Gpr::from(zero);
        match &mut access {
            Instruction::Load {
                update, address, ..
            }
            | Instruction::Store {
                update, address, ..
            } if !*update => make_dependent(code, address, zero)?,
            Instruction::LoadReserve { index, .. }
            | Instruction::StoreConditional { index, .. } => add_dependency(code, index, &zero)?,
            Instruction::Macro(
                Macro::FetchNoOp { address, .. } | Macro::StoreAtomic { address, .. },
            ) => add_dependency(code, address, &zero)?,
            _ => return Err(Refusal::NO_DEPENDENT_FORM),
        }
        Ok(access.into())
    }

    fn branch_on(&self, code: &mut Code, from: Reg, then: AfterBranch) -> Written {
        let field = free_field(code)?;
        let from = Gpr::from(from);
        code.push(compare_words(field, &from, Operand::Register(from.clone())));
        let condition = Some(BranchCondition {
            cond: Cond::Eq,
            field,
        });
        code.branch_to_next(|label| Instruction::Branch { condition, label });
        if then == AfterBranch::InstructionFence {
            code.push(Instruction::Fence(Fence::ISync));
        }
        Ok(())
    }

    fn perform(&self, code: &mut Code, access: &AnyInstruction, form: AccessForm) -> Written {
        let access = own(access);
        let is_plain = matches!(access, Instruction::Load { .. } | Instruction::Store { .. });
        match form {
            AccessForm::Atomic { .. } if is_plain => {
                keeping_cr0(code, |code| write_as_atomic(code, access))?;
            }
            AccessForm::PLAIN | AccessForm::Atomic { .. } => code.push(access.clone()),
            AccessForm::Reserved => {
                let Instruction::Load {
                    width,
                    signed: false,
                    update: false,
                    to,
                    address,
                } = access
                else {
                    return Err(Refusal::NO_SUCH_FORM);
                };
                let address = IndexedAddress::of(code, address)?;
                code.push(address.load_reserve(*width, to));
            }
            _ => return Err(Refusal::NO_SUCH_FORM),
        }
        Ok(())
    }

    fn update(&self, code: &mut Code, store: &AnyInstruction, update: RmwRequest) -> Written {
        let Instruction::Store {
            width,
            from,
            address,
            ..
        } = own(store)
        else {
            return Err(Refusal::NO_SUCH_OPERATION);
        };
        if update.kind != RmwKind::Exclusive {
            return Err(Refusal::NO_SUCH_OPERATION);
        }
        let address = IndexedAddress::of(code, address)?;
        exchange(code, *width, &update.old.into(), from, &address)
    }

    fn locked(&self, code: &mut Code, access: &AnyInstruction, lock: &str) -> Written {
        let lock = Gpr::from(code.address(lock)?);
        keeping_cr0(code, |code| {
            code.push(Instruction::Macro(Macro::Lock(lock.clone())));
            Ok(())
        })?;
        code.push(access.clone());
        code.push(Instruction::Macro(Macro::Unlock(lock)));
        Ok(())
    }

    fn expand(&self, code: &mut Code, instruction: &AnyInstruction) -> Written {
        let Instruction::Macro(call) = own(instruction) else {
            code.push(instruction.clone());
            return Ok(());
        };
        match call.clone() {
            Macro::FetchNoOp { to, index, address } => {
                let address = IndexedAddress::of_macro(index, address);
                fetch_no_op(code, Width::Word, &to, &address)
            }
            Macro::StoreAtomic {
                from,
                index,
                address,
            } => {
                let address = IndexedAddress::of_macro(index, address);
                store_atomic(code, Width::Word, &from, &address)
            }
            Macro::Lock(lock) => take_lock(code, lock),
            Macro::Unlock(lock) => release_lock(code, lock),
        }
    }
}
