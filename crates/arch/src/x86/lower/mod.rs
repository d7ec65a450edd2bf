//! The meaning of x86 instructions.

mod bits;
mod pair;
mod product;

use super::{
    Action, Address, BinaryOp, CARRY_FLAG, Cond, Fence, Gpr, OVERFLOW_FLAG, Operand, SIGN_FLAG,
    ScaledRegister, UnaryOp, ZERO_FLAG,
};
use crate::carry::{Calculation, ChainedCalculation};
use crate::ir::{self, BinOp, Builder, LoadKind, StoreKind, Width};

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
            let operation = SizedOperation::unlocked(*width);
            let mut value = operation.read(ir, from);
            if *signed {
                value = ir.sign_extend(value, *width);
            }
            set_register(ir, *to, value);
        }
        Action::MultiplyByConstant {
            size,
            to,
            from,
            factor,
        } => {
            let operation = SizedOperation::unlocked(size.width);
            let from = resolve(ir, from);
            let value = operation.read(ir, from);
            let product = operation.signed_product(ir, value, i64::from(*factor).into());
            set_register(ir, *to, product.low);
        }
        Action::Wide { op, size, operand } => {
            let operand = resolve(ir, operand);
            SizedOperation::unlocked(size.width).wide(ir, *op, operand);
        }
        Action::StreamingStore { size, to, from } => streaming_store(ir, size.width, to, *from),
        Action::CompareExchangePair { lock, operand } => pair::compare_exchange(ir, *lock, operand),
        Action::Convert(conversion) => {
            let source = conversion.source();
            let destination = conversion.destination();
            let mut value = ir.sign_extend(source.reg(), source.width);
            if destination.number != source.number {
                value = ir.binary(BinOp::ShiftRightSigned, value, 63);
            }
            set_register(ir, destination, value);
        }
    }
}

fn streaming_store(ir: &mut Builder, width: Width, to: &Operand, from: Gpr) {
    let ResolvedOperand::Memory(address) = resolve(ir, to) else {
        unreachable!("the parser lets `movnti` store only to memory")
    };
    let access = ir.access(address, width, &["NT"]);
    ir.store(access, from.reg(), StoreKind::Plain);
}

/// An operand with its address worked out, which happens before the instruction changes any
/// register.
#[derive(Clone, Copy, PartialEq, Eq)]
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

/// Leaves some flags undefined. `what` names them.
fn undefine(ir: &mut Builder, flags: &[ir::Reg], what: &'static str) {
    let anything = ir.undefined(0, 1, what);
    for &flag in flags {
        ir.assign(flag, anything);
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
    fn unlocked(width: Width) -> Self {
        Self {
            width,
            locked: false,
        }
    }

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

    /// The same, and also adds or subtracts the carry flag.
    fn arithmetic_with_carry(
        self,
        ir: &mut Builder,
        op: BinOp,
        left: ir::Operand,
        right: ir::Operand,
    ) -> ir::Operand {
        let chained = ChainedCalculation::new(ir, op, self.width, [left, right], CARRY_FLAG.into());
        let result = chained.whole.result;
        let is_zero = ir.is_zero(result);
        ir.assign(ZERO_FLAG, is_zero);
        let sign = ir.top_bit(result, self.width);
        ir.assign(SIGN_FLAG, sign);
        let overflow = chained.whole.overflows(ir);
        ir.assign(OVERFLOW_FLAG, overflow);
        ir.assign(CARRY_FLAG, chained.wraps);
        result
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

    fn binary(
        self,
        ir: &mut Builder,
        op: BinaryOp,
        mut to: ResolvedOperand,
        from: ResolvedOperand,
    ) {
        let source = match from {
            ResolvedOperand::Memory(address) if op == BinaryOp::Lea => address,
            _ => self.read(ir, from),
        };
        if matches!(op, BinaryOp::Mov | BinaryOp::Lea) {
            return self.write(ir, to, source);
        }
        if op.is_bit_test() && matches!(from, ResolvedOperand::Register(_)) {
            to = self.part_with_bit(ir, to, source);
        }
        // One operand for both sides lets the result of `xor %eax,%eax` be known without the value.
        let is_one_register = matches!(to, ResolvedOperand::Register(_)) && to == from;
        let cancels = matches!(op, BinaryOp::Xor | BinaryOp::Sub | BinaryOp::Sbb);
        let old = if cancels && is_one_register {
            source
        } else {
            self.read(ir, to)
        };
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
            BinaryOp::Rol | BinaryOp::Ror => self.rotate(ir, op, old, source),
            BinaryOp::Adc => self.arithmetic_with_carry(ir, BinOp::Add, old, source),
            BinaryOp::Sbb => self.arithmetic_with_carry(ir, BinOp::Sub, old, source),
            BinaryOp::Imul => self.signed_product(ir, old, source).low,
            BinaryOp::Bt | BinaryOp::Bts | BinaryOp::Btr | BinaryOp::Btc => {
                self.bit_test(ir, op, old, source)
            }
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
        if !op.only_sets_flags() {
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
