//! The meaning of `cmpxchg8b`, which takes two pairs of 32-bit registers as numbers of 64 bits.

use super::{SizedOperation, resolve, set_register};
use crate::ir::{self, BinOp, Builder, Width};
use crate::x86::{Gpr, Operand, ZERO_FLAG};

/// The number whose halves two registers hold.
fn joined(ir: &mut Builder, [low, high]: [Gpr; 2]) -> ir::Operand {
    let low = ir.zero_extend(low.reg(), Width::Word);
    let placed = ir.binary(BinOp::ShiftLeft, high.reg(), 32);
    ir.binary(BinOp::Or, low, placed)
}

/// Only the zero flag changes. When the comparison fails, memory is still written, with the value
/// that it had.
pub(super) fn compare_exchange(ir: &mut Builder, locked: bool, memory: &Operand) {
    let width = Width::Double;
    let operation = SizedOperation { width, locked };
    let memory = resolve(ir, memory);
    let expected = joined(ir, Gpr::EXPECTED_PAIR);
    let new = joined(ir, Gpr::NEW_PAIR);
    let old = operation.read(ir, memory);
    let is_equal = ir.binary(BinOp::Eq, old, expected);
    ir.assign(ZERO_FLAG, is_equal);

    let succeed = |ir: &mut Builder| operation.rewrite(ir, memory, new);
    let fail = |ir: &mut Builder| {
        operation.rewrite(ir, memory, old);
        let [low, high] = Gpr::EXPECTED_PAIR;
        set_register(ir, low, old);
        let high_half = ir.binary(BinOp::ShiftRight, old, 32);
        set_register(ir, high, high_half);
    };
    ir.when(is_equal, succeed, fail);
}
