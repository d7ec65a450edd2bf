//! The meaning of AArch64's addresses, and of its accesses that are neither exclusive nor atomic.

use super::{extended, set, whole};
use crate::aarch64::{Address, Extend, Offset, Register};
use crate::ir::{BinOp, Builder, LoadKind, MemoryAccess, Operand, StoreKind, Width};
use crate::vocabulary::Ordering;

/// An address, worked out.
struct EffectiveAddress<'a> {
    written: &'a Address,
    /// Where the access goes.
    accessed: Operand,
    /// What the base becomes, if it changes.
    new_base: Option<Operand>,
}

impl<'a> EffectiveAddress<'a> {
    fn of(ir: &mut Builder, address: &'a Address) -> Self {
        let base = whole(ir, &address.base);
        let offset = match &address.offset {
            Offset::Immediate(bytes) | Offset::PreIndex(bytes) | Offset::PostIndex(bytes) => {
                i64::from(*bytes).into()
            }
            Offset::Register(index, extend, count) => {
                let index = extended(ir, index, extend.unwrap_or(Extend::Uxtx));
                ir.binary(BinOp::ShiftLeft, index, i64::from(*count))
            }
        };
        let sum = ir.binary(BinOp::Add, base, offset);
        let (accessed, new_base) = match address.offset {
            Offset::PreIndex(_) => (sum, Some(sum)),
            Offset::PostIndex(_) => (base, Some(sum)),
            Offset::Immediate(_) | Offset::Register(..) => (sum, None),
        };
        Self {
            written: address,
            accessed,
            new_base,
        }
    }

    /// Changes the base, if the address does that. This must follow the access, whose address may
    /// be the base register itself.
    fn write_back(self, ir: &mut Builder) {
        if let Some(value) = self.new_base {
            let base = self.written.base.reg(ir);
            ir.assign(base, value);
        }
    }

    /// The two accesses of a pair, each of `width`.
    fn pair(&self, ir: &mut Builder, width: Width, non_temporal: bool) -> [MemoryAccess; 2] {
        let tags: &[&str] = if non_temporal { &["NT"] } else { &[] };
        let first = ir.access(self.accessed, width, tags);
        let next_address = ir.binary(BinOp::Add, self.accessed, i64::from(width.bytes()));
        let second = ir.access(next_address, width, tags);
        [first, second]
    }
}

fn ordering_tags(ordering: Ordering) -> &'static [&'static str] {
    match ordering {
        Ordering::Plain => &[],
        Ordering::Acquire | Ordering::AcquireRelease => &["A"],
        Ordering::AcquirePc => &["Q"],
        Ordering::Release => &["L"],
    }
}

pub(super) fn load(
    ir: &mut Builder,
    ordering: Ordering,
    width: Width,
    signed: bool,
    to: &Register,
    address: &Address,
) {
    let address = EffectiveAddress::of(ir, address);
    let access = ir.access(address.accessed, width, ordering_tags(ordering));
    let mut value = ir.load(access, LoadKind::Plain);
    if signed {
        value = ir.sign_extend(value, width);
    }
    address.write_back(ir);
    set(ir, to, value);
}

pub(super) fn store(
    ir: &mut Builder,
    ordering: Ordering,
    width: Width,
    from: &Register,
    address: &Address,
) {
    let address = EffectiveAddress::of(ir, address);
    let value = whole(ir, &from.gpr);
    let access = ir.access(address.accessed, width, ordering_tags(ordering));
    ir.store(access, value, StoreKind::Plain);
    address.write_back(ir);
}

/// Loads two values of `width`, which is less than that of the registers only for `LDPSW`.
pub(super) fn load_pair(
    ir: &mut Builder,
    width: Width,
    non_temporal: bool,
    to: &[Register; 2],
    address: &Address,
) {
    let address = EffectiveAddress::of(ir, address);
    // Both are read before either register is set, since one of those may be the base.
    let [first, second] = address.pair(ir, width, non_temporal);
    let first = ir.load(first, LoadKind::Plain);
    let second = ir.load(second, LoadKind::Plain);
    address.write_back(ir);
    for (register, value) in to.iter().zip([first, second]) {
        // This changes nothing in a register that is only as wide as the access.
        let value = ir.sign_extend(value, width);
        set(ir, register, value);
    }
}

pub(super) fn store_pair(
    ir: &mut Builder,
    non_temporal: bool,
    from: &[Register; 2],
    address: &Address,
) {
    let address = EffectiveAddress::of(ir, address);
    let accesses = address.pair(ir, from[0].width, non_temporal);
    for (register, access) in from.iter().zip(accesses) {
        let value = whole(ir, &register.gpr);
        ir.store(access, value, StoreKind::Plain);
    }
    address.write_back(ir);
}
