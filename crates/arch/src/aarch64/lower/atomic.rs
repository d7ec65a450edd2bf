//! The meaning of AArch64's exclusive and atomic accesses.
//!
//! Most of them take either one register, or two `W` registers as the halves of a double word. Both
//! are passed here as a slice.

use super::{get, set, whole};
use crate::aarch64::{AtomicOp, Gpr, Register};
use crate::ir::{BinOp, Builder, LoadKind, Operand, StoreKind, Success, Width};
use crate::vocabulary::Ordering;

/// What one register holds, or a pair.
fn get_joined(ir: &mut Builder, registers: &[Register]) -> Operand {
    let [low, high] = registers else {
        return whole(ir, &registers[0].gpr);
    };
    let low = get(ir, low);
    let high = get(ir, high);
    let placed = ir.binary(BinOp::ShiftLeft, high, 32);
    ir.binary(BinOp::Or, low, placed)
}

/// Gives one register a value, or a pair its halves.
fn set_joined(ir: &mut Builder, registers: &[Register], value: Operand) {
    set(ir, &registers[0], value);
    if let [_, high] = registers {
        let high_half = ir.binary(BinOp::ShiftRight, value, 32);
        set(ir, high, high_half);
    }
}

pub(super) fn exclusive_read_tags(acquire: bool) -> &'static [&'static str] {
    if acquire {
        &["X", "EX", "A"]
    } else {
        &["X", "EX"]
    }
}

pub(super) fn exclusive_write_tags(release: bool) -> &'static [&'static str] {
    if release {
        &["X", "EX", "L"]
    } else {
        &["X", "EX"]
    }
}

pub(super) fn load_exclusive(
    ir: &mut Builder,
    acquire: bool,
    width: Width,
    to: &[Register],
    base: &Gpr,
) {
    let address = whole(ir, base);
    let access = ir.access(address, width, exclusive_read_tags(acquire));
    let value = ir.load(access, LoadKind::Reserve);
    set_joined(ir, to, value);
}

pub(super) fn store_exclusive(
    ir: &mut Builder,
    release: bool,
    width: Width,
    status: &Register,
    from: &[Register],
    base: &Gpr,
) {
    let address = whole(ir, base);
    let value = get_joined(ir, from);
    let access = ir.access(address, width, exclusive_write_tags(release));
    let stored = ir.store_conditional(access, value, Success::Independent);
    let failed = ir.is_zero(stored);
    set(ir, status, failed);
}

/// Where the value that an atomic instruction writes comes from. `data` does not say, so a tag
/// does.
#[derive(Clone, Copy)]
pub(super) enum WrittenValue {
    /// Only from registers.
    FromRegisters,
    /// From the instruction's own read, and perhaps from registers too.
    FromRead,
}

/// The write of an atomic instruction. `data` passes only through registers.
pub(super) const ATOMIC_STORE: StoreKind = StoreKind::Atomic {
    own_read_in_data: false,
};

/// Those of an atomic instruction's read. If it never `returns` its value, it does not acquire.
pub(super) fn read_tags(ordering: Ordering, returns: bool) -> &'static [&'static str] {
    if !returns {
        &["X", "NoRet"]
    } else if ordering.acquires() {
        &["X", "A"]
    } else {
        &["X"]
    }
}

/// Those of its write.
pub(super) fn write_tags(ordering: Ordering, origin: WrittenValue) -> &'static [&'static str] {
    let releases = ordering.releases();
    match origin {
        WrittenValue::FromRegisters if releases => &["X", "L"],
        WrittenValue::FromRegisters => &["X"],
        WrittenValue::FromRead if releases => &["X", "L", "FromRead"],
        WrittenValue::FromRead => &["X", "FromRead"],
    }
}

/// What the read and the write of an atomic instruction share.
#[derive(Clone, Copy)]
pub(super) struct AtomicAccess {
    address: Operand,
    width: Width,
    ordering: Ordering,
}

impl AtomicAccess {
    pub fn new(ir: &mut Builder, ordering: Ordering, width: Width, base: &Gpr) -> Self {
        Self {
            address: whole(ir, base),
            width,
            ordering,
        }
    }

    fn read(self, ir: &mut Builder, returns: bool) -> Operand {
        let tags = read_tags(self.ordering, returns);
        let access = ir.access(self.address, self.width, tags);
        ir.load(access, LoadKind::Atomic)
    }

    fn write(self, ir: &mut Builder, value: Operand, origin: WrittenValue) {
        let tags = write_tags(self.ordering, origin);
        let access = ir.access(self.address, self.width, tags);
        ir.store(access, value, ATOMIC_STORE);
    }

    /// `SWP`, `LDADD` and their kin.
    pub fn read_modify_write(
        self,
        ir: &mut Builder,
        op: AtomicOp,
        from: &Register,
        to: Option<&Register>,
    ) {
        let to = to.filter(|to| !to.is_zero());
        let old = self.read(ir, to.is_some());
        let operand = whole(ir, &from.gpr);
        let new = modified(ir, op, self.width, old, operand);
        let origin = match op {
            AtomicOp::Swap => WrittenValue::FromRegisters,
            _ => WrittenValue::FromRead,
        };
        self.write(ir, new, origin);
        if let Some(to) = to {
            set(ir, to, old);
        }
    }

    /// `CAS` and `CASP`, after which `expected` has the old value.
    pub fn compare_swap(self, ir: &mut Builder, expected: &[Register], new: &[Register]) {
        let returns = !expected.iter().all(Register::is_zero);
        let wanted = get_joined(ir, expected);
        let new = get_joined(ir, new);
        let wanted = ir.zero_extend(wanted, self.width);
        let old = self.read(ir, returns);
        let is_equal = ir.binary(BinOp::Eq, old, wanted);
        let succeed = |ir: &mut Builder| {
            let picked = ir.pick(new, is_equal);
            self.write(ir, picked, WrittenValue::FromRegisters);
            if returns {
                return_either(ir, expected, wanted, old);
            }
        };
        let fail = |ir: &mut Builder| {
            self.perhaps_write_back(ir, old, is_equal);
            set_joined(ir, expected, old);
        };
        ir.when(is_equal, succeed, fail);
    }

    /// When the comparison fails, the processor may write back the `old` value that it read. A
    /// later load can then take the value from that write, before other threads see it.
    fn perhaps_write_back(self, ir: &mut Builder, old: Operand, is_equal: Operand) {
        let write_back = |ir: &mut Builder| {
            let picked = ir.pick(old, is_equal);
            self.write(ir, picked, WrittenValue::FromRead);
        };
        let only_reads = ir.choose();
        ir.when(only_reads, |_| {}, write_back);
    }
}

/// Sets `expected` after a comparison that succeeded. The value that was `wanted` is then equal to
/// the `old` one, and the processor may return either. So the result depends on the read in some
/// executions, and in others on the register, with only a pick dependency on the read.
fn return_either(ir: &mut Builder, expected: &[Register], wanted: Operand, old: Operand) {
    let take_from_memory = |ir: &mut Builder| set_joined(ir, expected, old);
    let keep_registers = |ir: &mut Builder| {
        for register in expected {
            // One register is cut to the width of the access. Each of a pair stays as it is.
            let own = if expected.len() == 1 {
                wanted
            } else {
                get(ir, register)
            };
            let kept = ir.pick(own, old);
            set(ir, register, kept);
        }
    };
    let is_from_memory = ir.choose();
    ir.when(is_from_memory, take_from_memory, keep_registers);
}

/// What an atomic operation writes, when it has read `old`, which is zero-extended from `width`.
fn modified(
    ir: &mut Builder,
    op: AtomicOp,
    width: Width,
    old: Operand,
    operand: Operand,
) -> Operand {
    let signed = |ir: &mut Builder, op| {
        let old = ir.sign_extend(old, width);
        let operand = ir.sign_extend(operand, width);
        ir.binary(op, old, operand)
    };
    let unsigned = |ir: &mut Builder, op| {
        let operand = ir.zero_extend(operand, width);
        ir.binary(op, old, operand)
    };
    match op {
        AtomicOp::Swap => operand,
        AtomicOp::Add => ir.binary(BinOp::Add, old, operand),
        AtomicOp::Eor => ir.binary(BinOp::Xor, old, operand),
        AtomicOp::Set => ir.binary(BinOp::Or, old, operand),
        AtomicOp::Clear => {
            let kept_bits = ir.invert(operand);
            ir.binary(BinOp::And, old, kept_bits)
        }
        AtomicOp::Smax => signed(ir, BinOp::Max),
        AtomicOp::Smin => signed(ir, BinOp::Min),
        AtomicOp::Umax => unsigned(ir, BinOp::MaxUnsigned),
        AtomicOp::Umin => unsigned(ir, BinOp::MinUnsigned),
    }
}
