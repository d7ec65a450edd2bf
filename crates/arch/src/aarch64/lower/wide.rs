//! The meaning of AArch64's exclusive and atomic accesses to a pair of `X` registers.
//!
//! No value has 128 bits, so each is two accesses, which program order does not relate. Only the
//! high half takes a reservation or is tied to its read. The halves carry the [`PAIR_TAGS`], by
//! which the models' standard library ties the low half likewise, and makes the two one access.

use super::atomic::{
    ATOMIC_STORE, WrittenValue, exclusive_read_tags, exclusive_write_tags, read_tags, write_tags,
};
use super::{set, whole};
use crate::PAIR_TAGS;
use crate::aarch64::{Gpr, Register};
use crate::ir::{BinOp, Builder, LoadKind, MemoryAccess, Operand, StoreKind, Success, Width};
use crate::vocabulary::Ordering;

/// One thing for each half of a pair. The low half is the one at the lower address.
#[derive(Clone, Copy)]
struct Halves<T> {
    low: T,
    high: T,
}

/// The two accesses at a base, each with these tags and that of its half.
fn accesses(ir: &mut Builder, base: &Gpr, tags: &[&str]) -> Halves<MemoryAccess> {
    let [low_tag, high_tag] = PAIR_TAGS;
    let low = whole(ir, base);
    let high = ir.binary(BinOp::Add, low, i64::from(Width::Double.bytes()));
    Halves {
        low: ir.access(low, Width::Double, &[tags, &[low_tag]].concat()),
        high: ir.access(high, Width::Double, &[tags, &[high_tag]].concat()),
    }
}

fn get_pair(ir: &mut Builder, [low, high]: &[Register; 2]) -> Halves<Operand> {
    Halves {
        low: whole(ir, &low.gpr),
        high: whole(ir, &high.gpr),
    }
}

fn set_pair(ir: &mut Builder, [low, high]: &[Register; 2], values: Halves<Operand>) {
    set(ir, low, values.low);
    set(ir, high, values.high);
}

/// The values of a pair that is stored. It is written at once, so each half waits for both.
fn stored_pair(ir: &mut Builder, registers: &[Register; 2]) -> Halves<Operand> {
    let values = get_pair(ir, registers);
    Halves {
        low: ir.depending_on(values.low, values.high),
        high: ir.depending_on(values.high, values.low),
    }
}

/// Both values, with a pick dependency on `by`.
fn picked(ir: &mut Builder, values: Halves<Operand>, by: Operand) -> Halves<Operand> {
    Halves {
        low: ir.pick(values.low, by),
        high: ir.pick(values.high, by),
    }
}

/// Reads both halves. `kind` is that of the high one.
fn read(ir: &mut Builder, from: Halves<MemoryAccess>, kind: LoadKind) -> Halves<Operand> {
    let start = ir.position();
    let high = ir.load(from.high, kind);
    let middle = ir.position();
    let low = ir.load(from.low, LoadKind::Plain);
    ir.leave_unordered(start, middle);
    Halves { low, high }
}

/// Writes both halves, after a read of `LoadKind::Atomic`.
fn write(ir: &mut Builder, to: Halves<MemoryAccess>, values: Halves<Operand>) {
    let start = ir.position();
    ir.store(to.high, values.high, ATOMIC_STORE);
    let middle = ir.position();
    // The low half was read last. As in the high one, `data` must not relate that read to this.
    ir.store(to.low, values.low, StoreKind::Unlocked);
    ir.leave_unordered(start, middle);
}

pub(super) fn load_exclusive(ir: &mut Builder, acquire: bool, to: &[Register; 2], base: &Gpr) {
    let from = accesses(ir, base, exclusive_read_tags(acquire));
    let values = read(ir, from, LoadKind::Reserve);
    set_pair(ir, to, values);
}

pub(super) fn store_exclusive(
    ir: &mut Builder,
    release: bool,
    status: &Register,
    from: &[Register; 2],
    base: &Gpr,
) {
    let to = accesses(ir, base, exclusive_write_tags(release));
    let values = stored_pair(ir, from);
    let start = ir.position();
    let stored = ir.store_conditional(to.high, values.high, Success::Independent);
    let middle = ir.position();
    let store_low = |ir: &mut Builder| ir.store(to.low, values.low, StoreKind::Plain);
    ir.when(stored, store_low, |_| {});
    ir.leave_unordered(start, middle);
    let failed = ir.is_zero(stored);
    set(ir, status, failed);
}

/// `CASP`, after which `expected` has the old values. It has the choices that `CAS` has: where its
/// result comes from after a success, and whether it writes back after a failure.
pub(super) fn compare_swap(
    ir: &mut Builder,
    ordering: Ordering,
    expected: &[Register; 2],
    new: &[Register; 2],
    base: &Gpr,
) {
    let wanted = get_pair(ir, expected);
    let new = stored_pair(ir, new);
    // The first register of a pair is even, so it is never the zero register.
    let from = accesses(ir, base, read_tags(ordering, true));
    let old = read(ir, from, LoadKind::Atomic);
    let is_low_equal = ir.binary(BinOp::Eq, old.low, wanted.low);
    let is_high_equal = ir.binary(BinOp::Eq, old.high, wanted.high);
    let is_equal = ir.binary(BinOp::And, is_low_equal, is_high_equal);

    let write_picked = |ir: &mut Builder, values, origin| {
        let to = accesses(ir, base, write_tags(ordering, origin));
        let values = picked(ir, values, is_equal);
        write(ir, to, values);
    };
    let succeed = |ir: &mut Builder| {
        write_picked(ir, new, WrittenValue::FromRegisters);
        let keep_registers = |ir: &mut Builder| {
            let low = ir.pick(wanted.low, old.low);
            let high = ir.pick(wanted.high, old.high);
            set_pair(ir, expected, Halves { low, high });
        };
        let is_from_memory = ir.choose();
        ir.when(
            is_from_memory,
            |ir| set_pair(ir, expected, old),
            keep_registers,
        );
    };
    let fail = |ir: &mut Builder| {
        let only_reads = ir.choose();
        ir.when(
            only_reads,
            |_| {},
            |ir| write_picked(ir, old, WrittenValue::FromRead),
        );
        set_pair(ir, expected, old);
    };
    ir.when(is_equal, succeed, fail);
}
