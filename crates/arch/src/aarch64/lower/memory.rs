//! The meaning of AArch64's addresses, and of its exclusive and atomic accesses.

use super::{extended, get, set, whole};
use crate::aarch64::{Address, AtomicOp, Extend, Gpr, Offset, Register, ZERO};
use crate::ir::{Access, BinOp, Builder, LoadKind, Operand, StoreKind, Success, Width};
use crate::vocabulary::Ordering;

pub(super) fn ordering_tag(ordering: Ordering) -> &'static [&'static str] {
    match ordering {
        Ordering::Plain => &[],
        Ordering::Acquire | Ordering::AcquireRelease => &["A"],
        Ordering::AcquirePc => &["Q"],
        Ordering::Release => &["L"],
    }
}

/// The address accessed, and what the base becomes if it changes.
pub(super) fn effective(ir: &mut Builder, address: &Address) -> (Operand, Option<Operand>) {
    let base = whole(ir, &address.base);
    let offset = match &address.offset {
        Offset::Immediate(by) | Offset::PreIndex(by) | Offset::PostIndex(by) => {
            i64::from(*by).into()
        }
        Offset::Register(index, extend, count) => {
            let index = extended(ir, index, extend.unwrap_or(Extend::Uxtx));
            ir.binary(BinOp::ShiftLeft, index, i64::from(*count))
        }
    };
    let sum = ir.binary(BinOp::Add, base, offset);
    match address.offset {
        Offset::PreIndex(_) => (sum, Some(sum)),
        Offset::PostIndex(_) => (base, Some(sum)),
        _ => (sum, None),
    }
}

pub(super) fn write_back(ir: &mut Builder, address: &Address, new_base: Option<Operand>) {
    if let Some(value) = new_base {
        let base = address.base.reg(ir);
        ir.assign(base, value);
    }
}

pub(super) fn pair(ir: &mut Builder, at: Operand, width: Width, non_temporal: bool) -> [Access; 2] {
    [0, width.bytes()].map(|offset| {
        let address = ir.binary(BinOp::Add, at, i64::from(offset));
        ir.access(address, width, &["NT"][..usize::from(non_temporal)])
    })
}

/// What one register holds, or two `W` registers as the halves of a double word.
fn joined(ir: &mut Builder, registers: &[Register]) -> Operand {
    let [low, high] = registers else {
        return whole(ir, &registers[0].gpr);
    };
    let (low, high) = (get(ir, low), get(ir, high));
    let high = ir.binary(BinOp::ShiftLeft, high, 32);
    ir.binary(BinOp::Or, low, high)
}

/// The reverse of [`joined`].
fn set_each(ir: &mut Builder, registers: &[Register], value: Operand) {
    for (register, shift) in registers.iter().zip([0, 32]) {
        let part = ir.binary(BinOp::ShiftRight, value, shift);
        set(ir, register, part);
    }
}

pub(super) fn load_exclusive(
    ir: &mut Builder,
    acquire: bool,
    width: Width,
    to: &[Register],
    base: &Gpr,
) {
    let base = whole(ir, base);
    let access = ir.access(base, width, &["X", "EX", "A"][..2 + usize::from(acquire)]);
    let value = ir.load(access, LoadKind::Reserve);
    set_each(ir, to, value);
}

pub(super) fn store_exclusive(
    ir: &mut Builder,
    release: bool,
    width: Width,
    status: &Register,
    from: &[Register],
    base: &Gpr,
) {
    let (base, value) = (whole(ir, base), joined(ir, from));
    let access = ir.access(base, width, &["X", "EX", "L"][..2 + usize::from(release)]);
    let stored = ir.store_conditional(access, value, Success::Independent);
    let failed = ir.binary(BinOp::Eq, stored, 0);
    set(ir, status, failed);
}

/// What the read and the write of an atomic instruction share.
#[derive(Clone, Copy)]
struct Atomic {
    address: Operand,
    width: Width,
    ordering: Ordering,
}

impl Atomic {
    /// A read whose value is not returned does not acquire.
    fn read(self, ir: &mut Builder, returns: bool) -> Operand {
        let tags: &[&str] = match (returns, self.ordering.acquires()) {
            (false, _) => &["X", "NoRet"],
            (true, false) => &["X"],
            (true, true) => &["X", "A"],
        };
        let access = ir.access(self.address, self.width, tags);
        ir.load(access, LoadKind::Atomic)
    }

    /// `data` does not say whether `value` is computed from the read, so a tag does.
    fn write(self, ir: &mut Builder, value: Operand, is_from_read: bool) {
        let tags: &[&str] = match (is_from_read, self.ordering.releases()) {
            (false, false) => &["X"],
            (false, true) => &["X", "L"],
            (true, false) => &["X", "FromRead"],
            (true, true) => &["X", "L", "FromRead"],
        };
        let access = ir.access(self.address, self.width, tags);
        ir.store(
            access,
            value,
            StoreKind::Atomic {
                own_read_in_data: false,
            },
        );
    }
}

/// `SWP`, `LDADD` and their kin.
pub(super) fn read_modify_write(
    ir: &mut Builder,
    op: AtomicOp,
    ordering: Ordering,
    width: Width,
    from: &Register,
    to: Option<&Register>,
    base: &Gpr,
) {
    let to = to.filter(|to| to.gpr != ZERO);
    let atomic = Atomic {
        address: whole(ir, base),
        width,
        ordering,
    };
    let old = atomic.read(ir, to.is_some());
    let operand = whole(ir, &from.gpr);
    let new = combined(ir, op, width, old, operand);
    atomic.write(ir, new, op != AtomicOp::Swap);
    if let Some(to) = to {
        set(ir, to, old);
    }
}

/// When the comparison succeeds both values are equal, and the processor may return either. So the
/// result depends on the read in some executions, and in others on the register, with only a pick
/// dependency on the read.
///
/// When it fails, the processor may write back what it read. A later load can then take the value
/// from that write, before other threads see it.
pub(super) fn compare_swap(
    ir: &mut Builder,
    ordering: Ordering,
    width: Width,
    expected: &[Register],
    new: &[Register],
    base: &Gpr,
) {
    let returns = expected.iter().any(|register| register.gpr != ZERO);
    let atomic = Atomic {
        address: whole(ir, base),
        width,
        ordering,
    };
    let wanted = joined(ir, expected);
    let new = joined(ir, new);
    let wanted = ir.zero_extend(wanted, width);
    let old = atomic.read(ir, returns);
    let equal = ir.binary(BinOp::Eq, old, wanted);
    let keep = |ir: &mut Builder| {
        for register in expected {
            let own = if expected.len() == 1 {
                wanted
            } else {
                get(ir, register)
            };
            let kept = ir.pick(own, old);
            set(ir, register, kept);
        }
    };
    let succeed = |ir: &mut Builder| {
        let picked = ir.pick(new, equal);
        atomic.write(ir, picked, false);
        if returns {
            let from_memory = ir.choose();
            ir.when(from_memory, |ir| set_each(ir, expected, old), keep);
        }
    };
    let write_back = |ir: &mut Builder| {
        let picked = ir.pick(old, equal);
        atomic.write(ir, picked, true);
    };
    let fail = |ir: &mut Builder| {
        let only_reads = ir.choose();
        ir.when(only_reads, |_| {}, write_back);
        set_each(ir, expected, old);
    };
    ir.when(equal, succeed, fail);
}

fn combined(
    ir: &mut Builder,
    op: AtomicOp,
    width: Width,
    old: Operand,
    operand: Operand,
) -> Operand {
    let (core, old, operand) = match op {
        AtomicOp::Swap => return operand,
        AtomicOp::Add => (BinOp::Add, old, operand),
        AtomicOp::Eor => (BinOp::Xor, old, operand),
        AtomicOp::Set => (BinOp::Or, old, operand),
        AtomicOp::Clear => (BinOp::And, old, ir.binary(BinOp::Xor, operand, -1)),
        AtomicOp::Smax => (
            BinOp::Max,
            ir.sign_extend(old, width),
            ir.sign_extend(operand, width),
        ),
        AtomicOp::Smin => (
            BinOp::Min,
            ir.sign_extend(old, width),
            ir.sign_extend(operand, width),
        ),
        AtomicOp::Umax => (BinOp::MaxUnsigned, old, ir.zero_extend(operand, width)),
        AtomicOp::Umin => (BinOp::MinUnsigned, old, ir.zero_extend(operand, width)),
    };
    ir.binary(core, old, operand)
}
