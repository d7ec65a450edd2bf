//! Power as a target.

use litmuskit_arch::ir::{BinOp, Width};
use litmuskit_arch::ppc::Ppc;

use super::{Extension, Machine, RegisterSet};

pub static POWER: Machine = Machine {
    arch: &Ppc,
    register_count: 32,
    // As a base, `r0` is the number 0.
    special: RegisterSet::of(&[0]),
    implied: RegisterSet::of(&[]),
    expects_signed: false,
    has_partial_writes: false,
    operand: |register, _| format!("r{register}"),
    copy: "mr {to},{left}",
    constant,
    extension,
    binary,
    branch: "cmpdi {left},0; bne {label}",
    jump: "b {label}",
};

/// An instruction holds 16 bits, so a larger number is put together from the top.
fn constant(number: i64) -> String {
    if i16::try_from(number).is_ok() {
        return format!("li {{to}},{number}");
    }
    let high = constant(number >> u16::BITS);
    let low = number as u16;
    format!("{high}; sldi {{to}},{{to}},16; ori {{to}},{{to}},{low}")
}

fn extension(Extension { is_signed, width }: Extension) -> &'static str {
    match width {
        Width::Byte if is_signed => "extsb {to},{left}",
        Width::Byte => "clrldi {to},{left},56",
        Width::Half if is_signed => "extsh {to},{left}",
        Width::Half => "clrldi {to},{left},48",
        _ if is_signed => "extsw {to},{left}",
        _ => "clrldi {to},{left},32",
    }
}

fn binary(op: BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add => "add {to},{left},{right}",
        BinOp::Sub => "subf {to},{right},{left}",
        BinOp::Mul => "mulld {to},{left},{right}",
        BinOp::And => "and {to},{left},{right}",
        BinOp::Or => "or {to},{left},{right}",
        BinOp::Xor => "xor {to},{left},{right}",
        // The count of these has seven bits, where the IR's has six.
        BinOp::ShiftLeft => "clrldi {to},{right},58; sld {to},{left},{to}",
        BinOp::ShiftRight => "clrldi {to},{right},58; srd {to},{left},{to}",
        BinOp::ShiftRightSigned => "clrldi {to},{right},58; srad {to},{left},{to}",
        // A comparison selects and does not branch, so that its result depends on its operands.
        BinOp::Eq => "cmpd {left},{right}; li {to},1; isel {to},0,{to},2; xori {to},{to},1",
        BinOp::Ne => "cmpd {left},{right}; li {to},1; isel {to},0,{to},2",
        BinOp::Less => "cmpd {left},{right}; li {to},1; isel {to},0,{to},0; xori {to},{to},1",
        BinOp::LessUnsigned => {
            "cmpld {left},{right}; li {to},1; isel {to},0,{to},0; xori {to},{to},1"
        }
        _ => return None,
    })
}
