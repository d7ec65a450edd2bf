//! The meaning of x86 instructions.

use super::{
    Action, Address, BinaryOp, CARRY_FLAG, Cond, Fence, Gpr, OVERFLOW_FLAG, Operand, SIGN_FLAG,
    ScaledRegister, UnaryOp, ZERO_FLAG,
};
use crate::carry::Calculation;
use crate::ir::{self, BinOp, Builder, LoadKind, StoreKind, Width, Word};

pub(super) fn instruction(action: &Action, ir: &mut Builder) {
    match action {
        Action::Nop | Action::Pause => {}
        Action::Ret => ir.exit(),
        Action::Fence(Fence::Full) => ir.fence(&["MFENCE"]),
        Action::Fence(Fence::Store) => ir.fence(&["SFENCE"]),
        Action::Fence(Fence::Load) => ir.fence(&["LFENCE"]),
        Action::Jump(None, label) => {
            let target = ir.label(label);
            ir.jump(target);
        }
        Action::Jump(Some(cond), label) => {
            let target = ir.label(label);
            let holds = condition(ir, *cond);
            ir.branch(holds, target);
        }
        Action::Binary {
            op,
            lock,
            size,
            to,
            from,
        } => {
            let mut to = resolve(ir, to);
            let mut from = resolve(ir, from);
            // `xchg` is locked even without the prefix. Its memory, if it has any, is taken as its
            // destination.
            let is_exchange = *op == BinaryOp::Xchg;
            if is_exchange && matches!(from, ResolvedOperand::Memory(_)) {
                std::mem::swap(&mut to, &mut from);
            }
            let operation = SizedOperation {
                width: size.width,
                locked: *lock || is_exchange,
            };
            operation.binary(ir, *op, to, from);
        }
        Action::Unary {
            op,
            lock,
            size,
            operand,
        } => {
            let operand = resolve(ir, operand);
            let operation = SizedOperation {
                width: size.width,
                locked: *lock,
            };
            operation.unary(ir, *op, operand);
        }
        Action::Extend {
            signed,
            width,
            to,
            from,
        } => {
            let from = resolve(ir, from);
            let operation = SizedOperation {
                width: *width,
                locked: false,
            };
            let mut value = operation.read(ir, from);
            if *signed {
                value = ir.sign_extend(value, *width);
            }
            set_register(ir, *to, value);
        }
    }
}

/// An operand with its address worked out, which happens before the instruction changes any
/// register.
#[derive(Clone, Copy)]
enum ResolvedOperand {
    Register(Gpr),
    Memory(ir::Operand),
    Immediate(i64),
}

fn resolve(ir: &mut Builder, operand: &Operand) -> ResolvedOperand {
    match operand {
        Operand::Register(gpr) => ResolvedOperand::Register(*gpr),
        Operand::Immediate(value) => ResolvedOperand::Immediate(*value),
        Operand::Memory(address) => ResolvedOperand::Memory(sum_of_parts(ir, address)),
    }
}

fn sum_of_parts(ir: &mut Builder, address: &Address) -> ir::Operand {
    let location = match &address.symbol {
        Some(name) => ir.location(name),
        None => 0.into(),
    };
    let mut sum = ir.binary(BinOp::Add, location, i64::from(address.displacement));
    for ScaledRegister { gpr, scale } in address.registers() {
        // A 32-bit sum wraps, so a 32-bit register with its top bit set counts backwards.
        let value = ir.sign_extend(gpr.reg(), gpr.width);
        let scaled = ir.binary(BinOp::Mul, value, i64::from(scale));
        sum = ir.binary(BinOp::Add, sum, scaled);
    }
    sum
}

/// Writing 32 bits of a register clears the rest; writing fewer keeps it.
fn set_register(ir: &mut Builder, gpr: Gpr, value: ir::Operand) {
    let mut value = ir.zero_extend(value, gpr.width);
    if gpr.width < Width::Word {
        let written_bits = (gpr.width.mask() << gpr.shift()) as i64;
        let kept = ir.binary(BinOp::And, gpr.reg(), !written_bits);
        let placed = ir.binary(BinOp::ShiftLeft, value, i64::from(gpr.shift()));
        value = ir.binary(BinOp::Or, kept, placed);
    }
    ir.assign(gpr.reg(), value);
}

/// 1 if the flags satisfy a condition, and otherwise 0.
fn condition(ir: &mut Builder, cond: Cond) -> ir::Operand {
    let negation_of = |ir: &mut Builder, opposite| {
        let holds = condition(ir, opposite);
        ir.is_zero(holds)
    };
    match cond {
        Cond::Equal => ZERO_FLAG.into(),
        Cond::Below => CARRY_FLAG.into(),
        Cond::Sign => SIGN_FLAG.into(),
        Cond::Overflow => OVERFLOW_FLAG.into(),
        Cond::Less => ir.binary(BinOp::Xor, SIGN_FLAG, OVERFLOW_FLAG),
        Cond::BelowOrEqual => ir.binary(BinOp::Or, CARRY_FLAG, ZERO_FLAG),
        Cond::LessOrEqual => {
            let less = condition(ir, Cond::Less);
            ir.binary(BinOp::Or, less, ZERO_FLAG)
        }
        Cond::NotEqual => negation_of(ir, Cond::Equal),
        Cond::AboveOrEqual => negation_of(ir, Cond::Below),
        Cond::NotSign => negation_of(ir, Cond::Sign),
        Cond::NotOverflow => negation_of(ir, Cond::Overflow),
        Cond::GreaterOrEqual => negation_of(ir, Cond::Less),
        Cond::Above => negation_of(ir, Cond::BelowOrEqual),
        Cond::Greater => negation_of(ir, Cond::LessOrEqual),
    }
}

/// What a sum or a difference does to the carry flag.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CarryFlag {
    Set,
    /// It is left as it is, as by `inc` and `dec`.
    Kept,
}

/// What all the steps of one instruction share. Its values are zero-extended from its width.
#[derive(Clone, Copy)]
struct SizedOperation {
    width: Width,
    /// Whether its read and its write of memory are one atomic operation.
    locked: bool,
}

impl SizedOperation {
    fn access(self, ir: &mut Builder, address: ir::Operand) -> ir::MemoryAccess {
        let tags: &[&str] = if self.locked { &["X"] } else { &[] };
        ir.access(address, self.width, tags)
    }

    fn read(self, ir: &mut Builder, operand: ResolvedOperand) -> ir::Operand {
        match operand {
            ResolvedOperand::Immediate(value) => ir.zero_extend(value, self.width),
            // The value must outlast any change that the instruction makes to the register.
            ResolvedOperand::Register(gpr) if gpr.width == Width::Double => ir.copy(gpr.reg()),
            ResolvedOperand::Register(gpr) => {
                let shifted = ir.binary(BinOp::ShiftRight, gpr.reg(), i64::from(gpr.shift()));
                ir.zero_extend(shifted, gpr.width)
            }
            ResolvedOperand::Memory(address) => {
                let access = self.access(ir, address);
                let kind = if self.locked {
                    LoadKind::Atomic
                } else {
                    LoadKind::Plain
                };
                ir.load(access, kind)
            }
        }
    }

    fn write(self, ir: &mut Builder, operand: ResolvedOperand, value: ir::Operand) {
        match operand {
            ResolvedOperand::Register(gpr) => set_register(ir, gpr, value),
            ResolvedOperand::Memory(address) => {
                let access = self.access(ir, address);
                ir.store(access, value, StoreKind::Plain);
            }
            ResolvedOperand::Immediate(_) => {
                unreachable!("the parser refuses a constant as a destination")
            }
        }
    }

    /// Writes an operand that the instruction has just read.
    fn rewrite(self, ir: &mut Builder, operand: ResolvedOperand, value: ir::Operand) {
        let ResolvedOperand::Memory(address) = operand else {
            return self.write(ir, operand, value);
        };
        let access = self.access(ir, address);
        let kind = if self.locked {
            StoreKind::Atomic {
                own_read_in_data: true,
            }
        } else {
            StoreKind::Unlocked
        };
        ir.store(access, value, kind);
    }

    fn set_zero_and_sign(self, ir: &mut Builder, calculation: Calculation) {
        let is_zero = calculation.is_zero(ir);
        ir.assign(ZERO_FLAG, is_zero);
        let sign = ir.top_bit(calculation.result, self.width);
        ir.assign(SIGN_FLAG, sign);
    }

    /// `left op right`, with no flags set yet.
    fn calculate(
        self,
        ir: &mut Builder,
        op: BinOp,
        left: ir::Operand,
        right: ir::Operand,
    ) -> Calculation {
        let mut result = ir.binary(op, left, right);
        // Only the logical operations keep within the width of their operands.
        if !matches!(op, BinOp::And | BinOp::Or | BinOp::Xor) {
            result = ir.zero_extend(result, self.width);
        }
        Calculation {
            op,
            width: self.width,
            left,
            right,
            result,
        }
    }

    /// Adds or subtracts, and sets the flags.
    fn arithmetic(
        self,
        ir: &mut Builder,
        op: BinOp,
        left: ir::Operand,
        right: ir::Operand,
        carry_flag: CarryFlag,
    ) -> ir::Operand {
        let calculation = self.calculate(ir, op, left, right);
        self.set_zero_and_sign(ir, calculation);
        if carry_flag == CarryFlag::Set {
            let carry = calculation.wraps(ir);
            ir.assign(CARRY_FLAG, carry);
        }
        let overflow = calculation.overflows(ir);
        ir.assign(OVERFLOW_FLAG, overflow);
        calculation.result
    }

    /// Does `And`, `Or` or `Xor`, and sets the flags.
    fn logic(
        self,
        ir: &mut Builder,
        op: BinOp,
        left: ir::Operand,
        right: ir::Operand,
    ) -> ir::Operand {
        let calculation = self.calculate(ir, op, left, right);
        self.set_zero_and_sign(ir, calculation);
        ir.assign(CARRY_FLAG, 0);
        ir.assign(OVERFLOW_FLAG, 0);
        calculation.result
    }

    /// Shifts, and sets the flags unless the count is 0.
    fn shift(
        self,
        ir: &mut Builder,
        op: BinOp,
        mut value: ir::Operand,
        count: ir::Operand,
    ) -> ir::Operand {
        // Below 64 bits the count has five bits, even for a byte, so it can pass the width.
        let count_mask = if self.width == Width::Double { 63 } else { 31 };
        let count = ir.binary(BinOp::And, count, count_mask);
        let largest_count = match count {
            ir::Operand::Const(Word::Int(constant)) => constant,
            _ => count_mask,
        };
        if op == BinOp::ShiftRightSigned {
            value = ir.sign_extend(value, self.width);
        }
        let shift = self.calculate(ir, op, value, count);
        let set_flags = |ir: &mut Builder| {
            self.set_zero_and_sign(ir, shift);
            self.set_carry_of_shift(ir, shift, largest_count);
            self.set_overflow_of_shift(ir, shift, largest_count);
        };
        ir.when(count, set_flags, |_| {});
        shift.result
    }

    /// The carry flag gets the last bit shifted out. `shl` and `shr` define it only for a count
    /// below the width.
    fn set_carry_of_shift(self, ir: &mut Builder, shift: Calculation, largest_count: i64) {
        let one_less = ir.binary(BinOp::Sub, shift.right, 1);
        let mut last_out = ir.binary(shift.op, shift.left, one_less);
        if shift.op == BinOp::ShiftLeft {
            last_out = ir.top_bit(last_out, self.width);
        }
        let mut carry = ir.binary(BinOp::And, last_out, 1);
        if shift.op != BinOp::ShiftRightSigned && largest_count >= self.width.bits().into() {
            let what = "the carry flag of a shift whose count may reach the width";
            carry = ir.undefined(carry, 1, what);
        }
        ir.assign(CARRY_FLAG, carry);
    }

    /// The overflow flag says whether the sign changed. Only a count of 1 defines it.
    fn set_overflow_of_shift(self, ir: &mut Builder, shift: Calculation, largest_count: i64) {
        let mut overflow = match shift.op {
            BinOp::ShiftLeft => ir.binary(BinOp::Xor, SIGN_FLAG, CARRY_FLAG),
            BinOp::ShiftRight => ir.top_bit(shift.left, self.width),
            _ => 0.into(),
        };
        if largest_count > 1 {
            let what = "the overflow flag of a shift whose count may be over 1";
            overflow = ir.undefined(overflow, 1, what);
        }
        ir.assign(OVERFLOW_FLAG, overflow);
    }

    fn binary(self, ir: &mut Builder, op: BinaryOp, to: ResolvedOperand, from: ResolvedOperand) {
        let source = match from {
            ResolvedOperand::Memory(address) if op == BinaryOp::Lea => address,
            _ => self.read(ir, from),
        };
        if matches!(op, BinaryOp::Mov | BinaryOp::Lea) {
            return self.write(ir, to, source);
        }
        let old = self.read(ir, to);
        let new = match op {
            BinaryOp::Add | BinaryOp::Xadd => {
                self.arithmetic(ir, BinOp::Add, old, source, CarryFlag::Set)
            }
            BinaryOp::Sub | BinaryOp::Cmp => {
                self.arithmetic(ir, BinOp::Sub, old, source, CarryFlag::Set)
            }
            BinaryOp::And | BinaryOp::Test => self.logic(ir, BinOp::And, old, source),
            BinaryOp::Or => self.logic(ir, BinOp::Or, old, source),
            BinaryOp::Xor => self.logic(ir, BinOp::Xor, old, source),
            BinaryOp::Shl => self.shift(ir, BinOp::ShiftLeft, old, source),
            BinaryOp::Shr => self.shift(ir, BinOp::ShiftRight, old, source),
            BinaryOp::Sar => self.shift(ir, BinOp::ShiftRightSigned, old, source),
            BinaryOp::Mov | BinaryOp::Lea | BinaryOp::Xchg => source,
            BinaryOp::Cmpxchg => return self.compare_exchange(ir, to, old, source),
            BinaryOp::Cmov(cond) => {
                // A move that is not made still writes its register, which clears any high half.
                let holds = condition(ir, cond);
                return ir.when(
                    holds,
                    |ir| self.write(ir, to, source),
                    |ir| self.write(ir, to, old),
                );
            }
        };
        if matches!(op, BinaryOp::Xchg | BinaryOp::Xadd) {
            self.write(ir, from, old);
        }
        if !matches!(op, BinaryOp::Cmp | BinaryOp::Test) {
            self.rewrite(ir, to, new);
        }
    }

    /// When the comparison fails, memory is still written, with the value that it had.
    fn compare_exchange(
        self,
        ir: &mut Builder,
        to: ResolvedOperand,
        old: ir::Operand,
        new: ir::Operand,
    ) {
        let accumulator = ResolvedOperand::Register(Gpr::accumulator(self.width));
        let expected = self.read(ir, accumulator);
        self.arithmetic(ir, BinOp::Sub, expected, old, CarryFlag::Set);
        let fail = |ir: &mut Builder| {
            self.write(ir, accumulator, old);
            if let ResolvedOperand::Memory(_) = to {
                self.rewrite(ir, to, old);
            }
        };
        let succeed = |ir: &mut Builder| self.rewrite(ir, to, new);
        ir.when(ZERO_FLAG.into(), succeed, fail);
    }

    fn unary(self, ir: &mut Builder, op: UnaryOp, operand: ResolvedOperand) {
        if let UnaryOp::Set(cond) = op {
            let holds = condition(ir, cond);
            return self.write(ir, operand, holds);
        }
        let old = self.read(ir, operand);
        let new = match op {
            UnaryOp::Inc => self.arithmetic(ir, BinOp::Add, old, 1.into(), CarryFlag::Kept),
            UnaryOp::Dec => self.arithmetic(ir, BinOp::Sub, old, 1.into(), CarryFlag::Kept),
            UnaryOp::Neg => self.arithmetic(ir, BinOp::Sub, 0.into(), old, CarryFlag::Set),
            UnaryOp::Not => ir.invert(old),
            UnaryOp::Set(_) => unreachable!("`set` is dealt with above"),
        };
        self.rewrite(ir, operand, new);
    }
}
