//! How x86 writes the accesses and locks of generated and hardened tests.

use super::ordering::{FENCES, HARDENING, VOCABULARY};
use super::{
    Action, Address, BinaryOp, CARRY_FLAG, Cond, Flavour, Gpr, OVERFLOW_FLAG, Operand, SIGN_FLAG,
    Size, UnaryOp, ZERO_FLAG,
};
use crate::Instruction as AnyInstruction;
use crate::idioms::{
    AfterBranch, Code, Hardening, Idioms, ONLY_OWN, Refusal, RmwRequest, Written, Zeroing,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::{AccessForm, FenceId, Vocabulary};
use litmuskit_format::Name;

const NO_DEPENDENCIES: Refusal = Refusal::Missing("dependency idioms");

/// The registers that new code takes first: `eax`, `ebx`, `ecx`, `edx`, `esi` and `edi`.
const FIRST_REGISTERS: [u16; 6] = [0, 3, 1, 2, 6, 7];

fn action_of(instruction: &AnyInstruction) -> &Action {
    let AnyInstruction::X86(own) = instruction else {
        unreachable!("{ONLY_OWN}")
    };
    &own.action
}

/// Whether an instruction is locked, by a prefix or by being `xchg`.
fn is_atomic(action: &Action) -> bool {
    match action {
        Action::Binary { op, lock, .. } => *lock || *op == BinaryOp::Xchg,
        Action::Unary { lock, .. } => *lock,
        _ => false,
    }
}

/// The operand in memory that an instruction changes, where it is neither a `mov` nor atomic.
struct UnlockedTarget<'a> {
    operand: &'a mut Operand,
    width: Width,
    /// Whether the instruction reads it first.
    is_read: bool,
}

impl<'a> UnlockedTarget<'a> {
    fn of(action: &'a mut Action) -> Option<Self> {
        if is_atomic(action) {
            return None;
        }
        let target = match action {
            Action::Binary { op, size, to, .. }
                if *op != BinaryOp::Mov && !op.only_sets_flags() =>
            {
                Self {
                    operand: to,
                    width: size.width,
                    is_read: true,
                }
            }
            Action::Unary {
                op, size, operand, ..
            } => Self {
                operand,
                width: size.width,
                is_read: !matches!(op, UnaryOp::Set(_)),
            },
            _ => return None,
        };
        target.operand.is_memory().then_some(target)
    }
}

/// Whether an instruction sets a register of `address`, besides its destination. `xadd` sets its
/// source, and `cmpxchg` the accumulator.
fn changes_address(action: &Action, address: &Address) -> bool {
    let Action::Binary { op, from, size, .. } = action else {
        return false;
    };
    let changed = match (op, from) {
        (BinaryOp::Xadd, Operand::Register(source)) => *source,
        (BinaryOp::Cmpxchg, _) => Gpr::accumulator(size.width),
        _ => return false,
    };
    address
        .registers()
        .any(|used| used.gpr.number == changed.number)
}

impl Flavour {
    /// `op to, from`. In Intel syntax it states its size only if that is not 32 bits.
    fn binary(self, op: BinaryOp, width: Width, to: Operand, from: Operand) -> AnyInstruction {
        let suffix = self == Self::Att || width != Width::Word;
        self.instruction(Action::Binary {
            op,
            lock: false,
            size: Size { width, suffix },
            to,
            from,
        })
    }

    fn mov(self, width: Width, to: Operand, from: Operand) -> AnyInstruction {
        self.binary(BinaryOp::Mov, width, to, from)
    }

    fn compare_with_zero(self, width: Width, operand: Operand) -> AnyInstruction {
        self.binary(BinaryOp::Cmp, width, operand, Operand::Immediate(0))
    }

    /// Fails if the flavour has no registers as wide as `width`.
    fn check_width(self, width: Width) -> Written {
        if !Gpr::accumulator(width).exists_in(self) {
            return Err(Refusal::Missing("64-bit registers"));
        }
        Ok(())
    }

    /// The low `width` of a register, if the flavour has a name for that.
    fn low_part(self, reg: Reg, width: Width) -> Written<Operand> {
        self.check_width(width)?;
        let gpr = Gpr::new(reg.0 as u8, width);
        if !gpr.exists_in(self) {
            return Err(Refusal::NoRegister);
        }
        Ok(Operand::Register(gpr))
    }

    /// Writes a plain store as an exchange with memory, through the register `through`.
    fn exchange(self, code: &mut Code, store: &AnyInstruction, through: Reg) -> Written {
        let Action::Binary {
            op: BinaryOp::Mov,
            size,
            to: to @ Operand::Memory(_),
            from,
            ..
        } = action_of(store)
        else {
            return Err(Refusal::NO_ATOMIC_FORM);
        };
        let register = self.low_part(through, size.width)?;
        code.push(self.mov(size.width, register.clone(), from.clone()));
        code.push(self.binary(BinaryOp::Xchg, size.width, to.clone(), register));
        Ok(())
    }

    /// Writes a loop that exchanges 1 with a lock until it gets 0. It changes the flags.
    fn take_lock(self, code: &mut Code, lock: &str) -> Written {
        let through = code.scratch()?;
        let retry = code.start_loop();
        let store_one = self.store(code, 1, None, lock, Width::Word)?;
        self.exchange(code, &store_one, through)?;
        let old = self.low_part(through, Width::Word)?;
        code.push(self.compare_with_zero(Width::Word, old));
        code.push(self.instruction(Action::Jump(Some(Cond::NotEqual), retry)));
        Ok(())
    }

    /// Writes code that keeps the zero flag in a scratch byte, and gives that byte. Comparing it
    /// with 0 brings the flag back.
    fn save_zero_flag(self, code: &mut Code) -> Written<Operand> {
        let scratch = code.scratch()?;
        let saved = self.low_part(scratch, Width::Byte)?;
        code.push(self.instruction(Action::Unary {
            op: UnaryOp::Set(Cond::NotEqual),
            lock: false,
            size: Size {
                width: Width::Byte,
                suffix: false,
            },
            operand: saved.clone(),
        }));
        Ok(saved)
    }
}

impl Idioms for Flavour {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn hardening(&self) -> &'static Hardening {
        &HARDENING
    }

    fn registers(&self) -> Vec<Reg> {
        let mut registers = Vec::from(FIRST_REGISTERS.map(Reg));
        if *self == Self::Att {
            registers.extend((8..=15).map(Reg));
        }
        registers
    }

    fn register_name(&self, reg: Reg) -> Name {
        self.canonical_name(reg.0 as u8)
    }

    fn load(&self, _: &mut Code, to: Reg, location: &str, width: Width) -> Written<AnyInstruction> {
        let to = self.low_part(to, width)?;
        Ok(self.mov(width, to, Operand::location(location)))
    }

    fn store(
        &self,
        _: &mut Code,
        value: i64,
        zero: Option<Reg>,
        location: &str,
        width: Width,
    ) -> Written<AnyInstruction> {
        self.check_width(width)?;
        if zero.is_some() {
            return Err(NO_DEPENDENCIES);
        }
        let to = Operand::location(location);
        Ok(self.mov(width, to, Operand::Immediate(value)))
    }

    fn fence(&self, fence: FenceId) -> AnyInstruction {
        self.instruction(Action::Fence(FENCES[usize::from(fence.0)]))
    }

    fn loaded(&self, _: &AnyInstruction) -> Option<Reg> {
        None
    }

    fn zero(&self, _: &mut Code, _: Reg, _: Reg, _: Zeroing) -> Written {
        Err(NO_DEPENDENCIES)
    }

    fn offset(&self, _: &mut Code, _: &AnyInstruction, _: Reg) -> Written<AnyInstruction> {
        Err(NO_DEPENDENCIES)
    }

    fn branch_on(&self, _: &mut Code, _: Reg, _: AfterBranch) -> Written {
        Err(NO_DEPENDENCIES)
    }

    fn perform(&self, code: &mut Code, access: &AnyInstruction, form: AccessForm) -> Written {
        if form == AccessForm::PLAIN || is_atomic(action_of(access)) {
            code.push(access.clone());
            return Ok(());
        }
        let through = code.scratch()?;
        self.exchange(code, access, through)
    }

    fn update(&self, code: &mut Code, store: &AnyInstruction, update: RmwRequest) -> Written {
        self.exchange(code, store, update.old)
    }

    /// Taking the lock changes the flags. The zero flag alone, which is what most branches need,
    /// can be set aside.
    fn locked(&self, code: &mut Code, access: &AnyInstruction, lock: &str) -> Written {
        let lost_flags = [SIGN_FLAG, CARRY_FLAG, OVERFLOW_FLAG];
        if lost_flags.into_iter().any(|flag| code.is_live_before(flag)) {
            return Err(Refusal::FlagsLive);
        }
        if code.is_live_before(ZERO_FLAG) {
            let saved = self.save_zero_flag(code)?;
            self.take_lock(code, lock)?;
            code.push(self.compare_with_zero(Width::Byte, saved));
        } else {
            self.take_lock(code, lock)?;
        }
        code.push(access.clone());
        let release = self.store(code, 0, None, lock, Width::Word)?;
        code.push(release);
        Ok(())
    }

    /// An unlocked change to memory becomes a load, the same change to a register, and a store.
    /// `setcc` is split too, though it only writes, so that every store that is left is a `mov`.
    fn split(&self, code: &mut Code, instruction: &AnyInstruction) -> Written {
        let mut change = action_of(instruction).clone();
        let Some(UnlockedTarget {
            operand,
            width,
            is_read,
        }) = UnlockedTarget::of(&mut change)
        else {
            code.push(instruction.clone());
            return Ok(());
        };
        let scratch = code.scratch()?;
        let register = self.low_part(scratch, width)?;
        let memory = std::mem::replace(operand, register.clone());
        // The store needs the address as it was before the change.
        if let Operand::Memory(address) = &memory
            && changes_address(&change, address)
        {
            let what = "way to split an instruction that changes its own address";
            return Err(Refusal::Missing(what));
        }
        if is_read {
            code.push(self.mov(width, register.clone(), memory.clone()));
        }
        code.push(self.instruction(change));
        code.push(self.mov(width, memory, register));
        Ok(())
    }
}
