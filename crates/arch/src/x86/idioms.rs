//! How x86 writes the accesses and locks of generated and hardened tests.

use super::ordering::{FENCES, HARDENING, INTEL_VOCABULARY, VOCABULARY};
use super::{
    Action, Address, BinaryOp, CARRY_FLAG, Cond, Flavour, Gpr, OVERFLOW_FLAG, Operand, SIGN_FLAG,
    Size, UnaryOp, ZERO_FLAG,
};
use crate::Instruction as AnyInstruction;
use crate::idioms::{
    AfterBranch, Code, Hardening, Idioms, ONLY_OWN, Refusal, RmwRequest, Written, Zeroing,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::{AccessForm, Combine, FenceId, RmwKind, Vocabulary};
use litmuskit_format::Name;

const NO_DEPENDENCIES: Refusal = Refusal::Missing("dependency idioms");

/// The registers that new code takes first: `eax`, `ebx`, `ecx`, `edx`, `esi` and `edi`.
const FIRST_REGISTERS: [u16; 6] = [0, 3, 1, 2, 6, 7];

/// `eax`, which `cmpxchg` compares with memory.
const ACCUMULATOR: Reg = Reg(0);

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
        Action::Unary { lock, .. } | Action::CompareExchangePair { lock, .. } => *lock,
        _ => false,
    }
}

/// The parts of a `mov` to memory.
struct PlainStore {
    width: Width,
    memory: Operand,
    value: Operand,
}

impl PlainStore {
    fn of(instruction: &AnyInstruction) -> Written<Self> {
        match action_of(instruction) {
            Action::Binary {
                op: BinaryOp::Mov,
                size,
                to: memory @ Operand::Memory(_),
                from,
                ..
            } => Ok(Self {
                width: size.width,
                memory: memory.clone(),
                value: from.clone(),
            }),
            Action::StreamingStore { size, to, from } => Ok(Self {
                width: size.width,
                memory: to.clone(),
                value: Operand::Register(*from),
            }),
            _ => Err(Refusal::NO_ATOMIC_FORM),
        }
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
    /// In Intel syntax an instruction states its size only if that is not 32 bits.
    fn size(self, width: Width) -> Size {
        let suffix = self == Self::Att || width != Width::Word;
        Size { width, suffix }
    }

    /// `op to, from`.
    fn binary(self, op: BinaryOp, width: Width, to: Operand, from: Operand) -> AnyInstruction {
        self.instruction(Action::Binary {
            op,
            lock: false,
            size: self.size(width),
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
        let store = PlainStore::of(store)?;
        let register = self.low_part(through, store.width)?;
        code.push(self.mov(store.width, register.clone(), store.value));
        code.push(self.binary(BinaryOp::Xchg, store.width, store.memory, register));
        Ok(())
    }

    /// `lock op memory, from`, on the memory that a store writes.
    fn with_lock(self, op: BinaryOp, store: &PlainStore, from: Operand) -> AnyInstruction {
        self.instruction(Action::Binary {
            op,
            lock: true,
            size: self.size(store.width),
            to: store.memory.clone(),
            from,
        })
    }

    /// Writes a store as a `lock xadd` of its value, through the register `through`.
    fn fetch_add(self, code: &mut Code, store: &PlainStore, through: Reg) -> Written {
        let register = self.low_part(through, store.width)?;
        code.push(self.mov(store.width, register.clone(), store.value.clone()));
        code.push(self.with_lock(BinaryOp::Xadd, store, register));
        Ok(())
    }

    /// Writes a store of a constant as a locked operation that returns nothing.
    fn combine(self, code: &mut Code, store: &PlainStore, combine: Combine) -> Written {
        let Operand::Immediate(operand) = store.value else {
            return Err(Refusal::NO_SUCH_OPERATION);
        };
        let (op, operand) = match combine {
            Combine::Add => (BinaryOp::Add, operand),
            Combine::Subtract => (BinaryOp::Sub, operand),
            Combine::Xor => (BinaryOp::Xor, operand),
            Combine::Set => (BinaryOp::Or, operand),
            Combine::Clear => (BinaryOp::And, !operand),
        };
        code.push(self.with_lock(op, store, Operand::Immediate(operand)));
        Ok(())
    }

    /// Writes a store as a `lock cmpxchg`. That works through the accumulator, so an earlier result
    /// there is set aside and brought back.
    fn compare_swap(self, code: &mut Code, store: &PlainStore, update: RmwRequest) -> Written {
        let width = store.width;
        let mut is_accumulator_free = update.old == ACCUMULATOR;
        let mut new = code.scratch()?;
        if new == ACCUMULATOR {
            is_accumulator_free = true;
            new = code.scratch()?;
        }
        let new = self.low_part(new, width)?;
        let accumulator = self.low_part(ACCUMULATOR, width)?;
        let mut saved = None;
        if !is_accumulator_free {
            let aside = self.low_part(code.scratch()?, width)?;
            code.push(self.mov(width, aside.clone(), accumulator.clone()));
            saved = Some(aside);
        }

        let expected = Operand::Immediate(update.expected);
        code.push(self.mov(width, accumulator.clone(), expected));
        code.push(self.mov(width, new.clone(), store.value.clone()));
        code.push(self.with_lock(BinaryOp::Cmpxchg, store, new));

        if update.old != ACCUMULATOR {
            let old = self.low_part(update.old, width)?;
            code.push(self.mov(width, old, accumulator.clone()));
        }
        if let Some(aside) = saved {
            code.push(self.mov(width, accumulator, aside));
        }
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
        if *self == Self::Att {
            &VOCABULARY
        } else {
            &INTEL_VOCABULARY
        }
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
        code: &mut Code,
        value: i64,
        zero: Option<Reg>,
        location: &str,
        width: Width,
    ) -> Written<AnyInstruction> {
        self.check_width(width)?;
        if zero.is_some() {
            return Err(NO_DEPENDENCIES);
        }
        let mut from = Operand::Immediate(value);
        // The 32-bit flavour has no registers to spare, and no constant that is too large.
        if *self == Self::Att
            && let Some(preset) = code.preset_constant(value, i32::MAX.into())?
        {
            from = self.low_part(preset, width)?;
        }
        Ok(self.mov(width, Operand::location(location), from))
    }

    fn displace(
        &self,
        code: &mut Code,
        access: &AnyInstruction,
        bytes: u8,
    ) -> Written<AnyInstruction> {
        let mut action = action_of(access).clone();
        let Action::Binary { to, from, .. } = &mut action else {
            return Err(Refusal::NO_SUCH_FORM);
        };
        for operand in [to, from] {
            // herd7 reads an offset only from a register.
            if bytes != 0
                && let Operand::Memory(address) = operand
                && let Some(location) = address.symbol.take()
            {
                let base = code.address(&location)?;
                address.base = Some(Gpr::new(base.0 as u8, Width::Double));
                address.displacement = bytes.into();
            }
        }
        Ok(self.instruction(action))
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
        let mut parts = PlainStore::of(store)?;
        // The register of a constant may be the accumulator, and `lock and` needs the complement.
        if let Some(gpr) = parts.value.register()
            && let Some(value) = code.constant_in(Reg(gpr.number.into()))
        {
            parts.value = Operand::Immediate(value);
        }
        match update.kind {
            RmwKind::Swap => self.exchange(code, store, update.old),
            RmwKind::CompareSwap => self.compare_swap(code, &parts, update),
            RmwKind::Fetch(Combine::Add) => self.fetch_add(code, &parts, update.old),
            RmwKind::Blind(combine) => self.combine(code, &parts, combine),
            RmwKind::Fetch(_) | RmwKind::Exclusive => Err(Refusal::NO_SUCH_OPERATION),
        }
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
        // The store that releases the lock could pass a non-temporal one.
        if matches!(action_of(access), Action::StreamingStore { .. }) {
            code.push(self.instruction(Action::Fence(super::Fence::Store)));
        }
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
