//! The meaning of x86 instructions.

use super::{
    BinaryOp, CARRY, Cc, Fence, Gpr, Kind, Memory, OVERFLOW, Operand, SIGN, UnaryOp, ZERO,
};
use crate::ir::{self, BinOp, Builder, LoadKind, StoreKind, Width, Word};

pub(super) fn instruction(kind: &Kind, ir: &mut Builder) {
    match kind {
        Kind::Nop | Kind::Pause => {}
        Kind::Ret => ir.exit(),
        Kind::Fence(Fence::Full) => ir.fence(&["MFENCE"]),
        Kind::Fence(Fence::Store) => ir.fence(&["SFENCE"]),
        Kind::Fence(Fence::Load) => ir.fence(&["LFENCE"]),
        Kind::Jump(cc, label) => {
            let target = ir.label(label);
            match cc.map(|cc| condition(ir, cc)) {
                Some(holds) => ir.branch(holds, target),
                None => ir.jump(target),
            }
        }
        Kind::Binary {
            op,
            lock,
            size,
            to,
            from,
        } => {
            let (to, from) = if *op == BinaryOp::Xchg && from.is_memory() {
                (from, to)
            } else {
                (to, from)
            };
            let alu = Alu {
                width: size.width,
                locked: *lock || *op == BinaryOp::Xchg,
            };
            let (to, from) = (place(ir, to), place(ir, from));
            alu.binary(ir, *op, to, from);
        }
        Kind::Unary {
            op,
            lock,
            size,
            operand,
        } => {
            let operand = place(ir, operand);
            Alu {
                width: size.width,
                locked: *lock,
            }
            .unary(ir, *op, operand);
        }
        Kind::Extend {
            signed,
            width,
            to,
            from,
        } => {
            let from = place(ir, from);
            let value = Alu {
                width: *width,
                locked: false,
            }
            .read(ir, from);
            let value = if *signed {
                ir.sign_extend(value, *width)
            } else {
                value
            };
            set_register(ir, *to, value);
        }
    }
}

/// An operand with its address worked out, which happens before the instruction changes any
/// register.
#[derive(Clone, Copy)]
enum Place {
    Register(Gpr),
    Memory(ir::Operand),
    Immediate(i64),
}

fn place(ir: &mut Builder, operand: &Operand) -> Place {
    match operand {
        Operand::Register(gpr) => Place::Register(*gpr),
        Operand::Immediate(value) => Place::Immediate(*value),
        Operand::Memory(memory) => Place::Memory(address(ir, memory)),
    }
}

fn address(ir: &mut Builder, memory: &Memory) -> ir::Operand {
    let symbol = memory
        .symbol
        .as_ref()
        .map_or(0.into(), |name| ir.location(name));
    let mut sum = ir.binary(BinOp::Add, symbol, i64::from(memory.displacement));
    for (gpr, scale) in memory
        .base
        .map(|base| (base, 1))
        .into_iter()
        .chain(memory.index)
    {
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
        let kept = ir.binary(
            BinOp::And,
            gpr.reg(),
            !(((1i64 << gpr.width.bits()) - 1) << gpr.shift()),
        );
        let placed = ir.binary(BinOp::ShiftLeft, value, i64::from(gpr.shift()));
        value = ir.binary(BinOp::Or, kept, placed);
    }
    ir.assign(gpr.reg(), value);
}

fn condition(ir: &mut Builder, cc: Cc) -> ir::Operand {
    let positive = match cc {
        Cc::Equal | Cc::NotEqual => ZERO.into(),
        Cc::Below | Cc::AboveOrEqual => CARRY.into(),
        Cc::Sign | Cc::NotSign => SIGN.into(),
        Cc::Overflow | Cc::NotOverflow => OVERFLOW.into(),
        Cc::Less | Cc::GreaterOrEqual => ir.binary(BinOp::Xor, SIGN, OVERFLOW),
        Cc::BelowOrEqual | Cc::Above => ir.binary(BinOp::Or, CARRY, ZERO),
        Cc::LessOrEqual | Cc::Greater => {
            let less = condition(ir, Cc::Less);
            ir.binary(BinOp::Or, less, ZERO)
        }
    };
    use Cc::*;
    let negated = matches!(
        cc,
        NotEqual | AboveOrEqual | NotSign | NotOverflow | GreaterOrEqual | Above | Greater
    );
    if negated {
        ir.binary(BinOp::Eq, positive, 0)
    } else {
        positive
    }
}

/// Arithmetic at one width. Its values are zero-extended from that width.
#[derive(Clone, Copy)]
struct Alu {
    width: Width,
    locked: bool,
}

impl Alu {
    fn access(self, ir: &mut Builder, address: ir::Operand) -> ir::Access {
        ir.access(address, self.width, if self.locked { &["X"] } else { &[] })
    }

    fn read(self, ir: &mut Builder, place: Place) -> ir::Operand {
        match place {
            Place::Immediate(value) => ir.zero_extend(value, self.width),
            Place::Register(gpr) if gpr.width == Width::Double => ir.copy(gpr.reg()),
            Place::Register(gpr) => {
                let shifted = ir.binary(BinOp::ShiftRight, gpr.reg(), i64::from(gpr.shift()));
                ir.zero_extend(shifted, gpr.width)
            }
            Place::Memory(address) => {
                let access = self.access(ir, address);
                ir.load(
                    access,
                    if self.locked {
                        LoadKind::Atomic
                    } else {
                        LoadKind::Plain
                    },
                )
            }
        }
    }

    fn write(self, ir: &mut Builder, place: Place, value: ir::Operand) {
        match place {
            Place::Register(gpr) => set_register(ir, gpr, value),
            Place::Memory(address) => {
                let access = self.access(ir, address);
                ir.store(access, value, StoreKind::Plain);
            }
            Place::Immediate(_) => unreachable!("the parser refuses a constant as a destination"),
        }
    }

    /// Writes a place that the instruction has just read.
    fn rewrite(self, ir: &mut Builder, place: Place, value: ir::Operand) {
        let Place::Memory(address) = place else {
            return self.write(ir, place, value);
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

    fn top_bit(self, ir: &mut Builder, value: ir::Operand) -> ir::Operand {
        ir.binary(BinOp::ShiftRight, value, i64::from(self.width.bits() - 1))
    }

    fn set_zero_and_sign(self, ir: &mut Builder, zero: ir::Operand, result: ir::Operand) {
        ir.assign(ZERO, zero);
        let sign = self.top_bit(ir, result);
        ir.assign(SIGN, sign);
    }

    /// Adds or subtracts, and sets the flags; the carry flag only if `carries`.
    fn arithmetic(
        self,
        ir: &mut Builder,
        op: BinOp,
        a: ir::Operand,
        b: ir::Operand,
        carries: bool,
    ) -> ir::Operand {
        let wide = ir.binary(op, a, b);
        let result = ir.zero_extend(wide, self.width);
        let subtracts = op == BinOp::Sub;
        // Two addresses have no difference, but they can be compared.
        let zero = if subtracts {
            ir.binary(BinOp::Eq, a, b)
        } else {
            ir.binary(BinOp::Eq, result, 0)
        };
        self.set_zero_and_sign(ir, zero, result);
        if carries {
            let (low, high) = if subtracts { (a, b) } else { (result, a) };
            let carry = ir.binary(BinOp::LessUnsigned, low, high);
            ir.assign(CARRY, carry);
        }
        let changed = ir.binary(BinOp::Xor, a, result);
        let other = ir.binary(BinOp::Xor, if subtracts { a } else { result }, b);
        let both = ir.binary(BinOp::And, changed, other);
        let overflow = self.top_bit(ir, both);
        ir.assign(OVERFLOW, overflow);
        result
    }

    fn logic(self, ir: &mut Builder, op: BinOp, a: ir::Operand, b: ir::Operand) -> ir::Operand {
        let result = ir.binary(op, a, b);
        let zero = ir.binary(BinOp::Eq, result, 0);
        self.set_zero_and_sign(ir, zero, result);
        ir.assign(CARRY, 0);
        ir.assign(OVERFLOW, 0);
        result
    }

    /// A count of 0 leaves the flags alone. Only a count of 1 defines the overflow flag, and `shl`
    /// and `shr` define the carry flag only for a count below the width.
    fn shift(
        self,
        ir: &mut Builder,
        op: BinOp,
        value: ir::Operand,
        count: ir::Operand,
    ) -> ir::Operand {
        let mask = if self.width == Width::Double { 63 } else { 31 };
        let count = ir.binary(BinOp::And, count, mask);
        let largest_count = match count {
            ir::Operand::Const(Word::Int(constant)) => constant,
            _ => mask,
        };
        let value = if op == BinOp::ShiftRightSigned {
            ir.sign_extend(value, self.width)
        } else {
            value
        };
        let wide = ir.binary(op, value, count);
        let result = ir.zero_extend(wide, self.width);
        let set_flags = |ir: &mut Builder| {
            let zero = ir.binary(BinOp::Eq, result, 0);
            self.set_zero_and_sign(ir, zero, result);
            let one_less = ir.binary(BinOp::Sub, count, 1);
            let almost = ir.binary(op, value, one_less);
            let last_out = if op == BinOp::ShiftLeft {
                self.top_bit(ir, almost)
            } else {
                almost
            };
            let mut carry = ir.binary(BinOp::And, last_out, 1);
            if op != BinOp::ShiftRightSigned && largest_count >= self.width.bits().into() {
                carry = ir.undefined(
                    carry,
                    1,
                    "the carry flag of a shift whose count may reach the width",
                );
            }
            ir.assign(CARRY, carry);
            let mut overflow = match op {
                BinOp::ShiftLeft => ir.binary(BinOp::Xor, SIGN, CARRY),
                BinOp::ShiftRight => self.top_bit(ir, value),
                _ => 0.into(),
            };
            if largest_count > 1 {
                overflow = ir.undefined(
                    overflow,
                    1,
                    "the overflow flag of a shift whose count may be over 1",
                );
            }
            ir.assign(OVERFLOW, overflow);
        };
        ir.when(count, set_flags, |_| {});
        result
    }

    fn binary(self, ir: &mut Builder, op: BinaryOp, to: Place, from: Place) {
        let source = match from {
            Place::Memory(address) if op == BinaryOp::Lea => address,
            _ => self.read(ir, from),
        };
        if matches!(op, BinaryOp::Mov | BinaryOp::Lea) {
            return self.write(ir, to, source);
        }
        let old = self.read(ir, to);
        let new = match op {
            BinaryOp::Add | BinaryOp::Xadd => self.arithmetic(ir, BinOp::Add, old, source, true),
            BinaryOp::Sub | BinaryOp::Cmp => self.arithmetic(ir, BinOp::Sub, old, source, true),
            BinaryOp::And | BinaryOp::Test => self.logic(ir, BinOp::And, old, source),
            BinaryOp::Or => self.logic(ir, BinOp::Or, old, source),
            BinaryOp::Xor => self.logic(ir, BinOp::Xor, old, source),
            BinaryOp::Shl => self.shift(ir, BinOp::ShiftLeft, old, source),
            BinaryOp::Shr => self.shift(ir, BinOp::ShiftRight, old, source),
            BinaryOp::Sar => self.shift(ir, BinOp::ShiftRightSigned, old, source),
            BinaryOp::Mov | BinaryOp::Lea | BinaryOp::Xchg => source,
            BinaryOp::Cmpxchg => return self.compare_exchange(ir, to, old, source),
            BinaryOp::Cmov(cc) => {
                let holds = condition(ir, cc);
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
    fn compare_exchange(self, ir: &mut Builder, to: Place, old: ir::Operand, new: ir::Operand) {
        let accumulator = Place::Register(Gpr::new(0, self.width));
        let expected = self.read(ir, accumulator);
        self.arithmetic(ir, BinOp::Sub, expected, old, true);
        let fail = |ir: &mut Builder| {
            self.write(ir, accumulator, old);
            if let Place::Memory(_) = to {
                self.rewrite(ir, to, old);
            }
        };
        ir.when(ZERO.into(), |ir| self.rewrite(ir, to, new), fail);
    }

    fn unary(self, ir: &mut Builder, op: UnaryOp, place: Place) {
        if let UnaryOp::Set(cc) = op {
            let holds = condition(ir, cc);
            return self.write(ir, place, holds);
        }
        let old = self.read(ir, place);
        let new = match op {
            UnaryOp::Inc => self.arithmetic(ir, BinOp::Add, old, 1.into(), false),
            UnaryOp::Dec => self.arithmetic(ir, BinOp::Sub, old, 1.into(), false),
            UnaryOp::Neg => self.arithmetic(ir, BinOp::Sub, 0.into(), old, true),
            _ => ir.binary(BinOp::Xor, old, -1),
        };
        self.rewrite(ir, place, new);
    }
}
