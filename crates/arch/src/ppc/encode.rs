//! Power machine code. Registers print as bare numbers, which every assembler takes.

use super::{
    Address, BinaryOp, Cond, Fence, ImmediateOp, Instruction, Operand, UnaryOp,
    instruction::width_letter,
};
use crate::encoder::{
    Assembly, Conventions, Encoder, Label, Machine, Operands, Primitive, unencodable,
};
use crate::ir::Width;
use litmuskit_format::Syntax;

/// The encoder.
pub struct Power;

/// The condition fields that a function may overwrite, as a mask with `cr0` at the top.
const FREE_FIELDS: u32 = 0b1100_0111;
const SCRATCH: Machine = 10;

static CONVENTIONS: Conventions = Conventions {
    host: "powerpc64",
    c_condition: "defined(__powerpc64__) || defined(_ARCH_PPC64)",
    call: 3,
    memory: 12,
    frame: 11,
    scratch: SCRATCH,
    pool: &[
        9, 8, 7, 6, 5, 4, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
    ],
    fixed: &[0],
    preserved: &[
        14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
    ],
    flags: 32..56,
    flag_clobbers: &["cr0", "cr1", "cr5", "cr6", "cr7", "xer"],
    directives: [
        &[".machine \"push\"", ".machine \"any\""],
        &[".machine \"pop\""],
    ],
    cache_line: 128,
    flushes: true,
};

/// An instruction with two registers and sixteen bits.
fn d_form(opcode: u32, first: Machine, second: Machine, low: i32) -> u32 {
    opcode << 26 | u32::from(first) << 21 | u32::from(second) << 16 | low as u32 & 0xffff
}

/// An instruction with three registers, under the primary opcode 31.
fn x_form(extended: u32, first: Machine, second: Machine, third: Machine) -> u32 {
    d_form(31, first, second, 0) | u32::from(third) << 11 | extended << 1
}

fn rotate_word(opcode: u32, to: Machine, from: Machine, [shift, begin, end]: [u32; 3]) -> u32 {
    d_form(opcode, from, to, 0) | (shift % 32) << 11 | begin << 6 | end << 1
}

/// `rldicl`, or `rldicr` if `clear_right`. The top bit of each six-bit number is kept apart from
/// the rest.
fn rotate_double(clear_right: bool, to: Machine, from: Machine, shift: u32, edge: u32) -> u32 {
    let (shift, kind) = (shift % 64, u32::from(clear_right));
    d_form(30, from, to, 0)
        | (shift % 32) << 11
        | (edge % 32) << 6
        | (edge / 32) << 5
        | kind << 2
        | (shift / 32) << 1
}

fn field(number: u8) -> Result<Machine, Syntax> {
    let free = FREE_FIELDS >> (7 - number) & 1 == 1;
    free.then_some(number)
        .ok_or_else(|| Syntax::unsupported("the condition fields cr2 to cr4 on hardware"))
}

fn dot(record: bool) -> &'static str {
    if record { "." } else { "" }
}

impl Encoder for Power {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn register_name(&self, register: Machine) -> String {
        format!("r{register}")
    }

    fn instruction(
        &self,
        test: &crate::Instruction,
        names: &mut dyn Operands,
        out: &mut Assembly,
    ) -> Result<(), Syntax> {
        let crate::Instruction::Ppc(instruction) = test else {
            return Err(unencodable(test));
        };
        let by_width = |opcodes: [u32; 4], width: &Width| opcodes[width.bytes().ilog2() as usize];
        match instruction {
            Instruction::Nop => out.word(d_form(24, 0, 0, 0), "nop"),
            Instruction::Return => self.primitive(Primitive::Jump(names.exit()), out),
            Instruction::Fence(Fence::Sync) => out.word(x_form(598, 0, 0, 0), "sync"),
            Instruction::Fence(Fence::LwSync) => out.word(x_form(598, 1, 0, 0), "lwsync"),
            Instruction::Fence(Fence::Eieio) => out.word(x_form(854, 0, 0, 0), "eieio"),
            Instruction::Fence(Fence::ISync) => out.word(19 << 26 | 150 << 1, "isync"),
            Instruction::Branch {
                condition: None,
                label,
            } => self.primitive(Primitive::Jump(names.label(label)), out),
            Instruction::Branch {
                condition: Some((cond, number)),
                label,
            } => {
                branch(*cond, field(*number)?, names.label(label), out);
            }
            Instruction::Load {
                width,
                signed,
                update,
                to,
                address,
            } => {
                let (kind, opcodes) = match (signed, width) {
                    (true, Width::Half) => ("a", (42, 343)),
                    (true, _) => ("a", (58, 341)),
                    (false, Width::Double) => ("", (58, 21)),
                    (false, _) => (
                        "z",
                        (
                            by_width([34, 40, 32, 0], width),
                            by_width([87, 279, 23, 0], width),
                        ),
                    ),
                };
                let stem = format!("l{}{kind}", width_letter(*width));
                let access = Access {
                    stem,
                    opcodes,
                    update: *update,
                    data: names.gpr(to),
                };
                let clashes = *update && to == address.base();
                access
                    .emit(address, names, out)
                    .filter(|()| !clashes)
                    .ok_or_else(|| unencodable(test))?;
            }
            Instruction::Store {
                width,
                update,
                from,
                address,
            } => {
                let opcodes = (
                    by_width([38, 44, 36, 62], width),
                    by_width([215, 407, 151, 149], width),
                );
                let stem = format!("st{}", width_letter(*width));
                let access = Access {
                    stem,
                    opcodes,
                    update: *update,
                    data: names.gpr(from),
                };
                access
                    .emit(address, names, out)
                    .ok_or_else(|| unencodable(test))?;
            }
            Instruction::LoadReserve {
                width,
                to,
                base,
                index,
            } => {
                let [to, base, index] = [to, base, index].map(|gpr| names.gpr(gpr));
                let word = x_form(by_width([52, 116, 20, 84], width), to, base, index);
                out.word(
                    word,
                    format_args!("l{}arx {to},{base},{index}", width_letter(*width)),
                );
            }
            Instruction::StoreConditional {
                width,
                from,
                base,
                index,
            } => {
                let [from, base, index] = [from, base, index].map(|gpr| names.gpr(gpr));
                let word = x_form(by_width([694, 726, 150, 214], width), from, base, index) | 1;
                out.word(
                    word,
                    format_args!("st{}cx. {from},{base},{index}", width_letter(*width)),
                );
            }
            Instruction::LoadImmediate { shifted, to, value } => {
                constant(
                    names.gpr(to),
                    i64::from(if *shifted { value << 16 } else { *value }),
                    out,
                );
            }
            Instruction::Unary {
                op,
                record,
                to,
                from,
            } => {
                let [to, from] = [to, from].map(|gpr| names.gpr(gpr));
                let word = match op {
                    UnaryOp::Mr => x_form(444, from, to, from),
                    UnaryOp::Not => x_form(124, from, to, from),
                    UnaryOp::Neg => x_form(104, to, from, 0),
                    UnaryOp::Extsb => x_form(954, from, to, 0),
                    UnaryOp::Extsh => x_form(922, from, to, 0),
                    UnaryOp::Extsw => x_form(986, from, to, 0),
                };
                out.word(
                    word | u32::from(*record),
                    format_args!("{}{} {to},{from}", op.name(), dot(*record)),
                );
            }
            Instruction::Binary {
                op,
                record,
                to,
                left,
                right,
            } => {
                let [to, left, right] = [to, left, right].map(|gpr| names.gpr(gpr));
                let word = binary(*op, to, left, right) | u32::from(*record);
                out.word(
                    word,
                    format_args!("{}{} {to},{left},{right}", op.name(), dot(*record)),
                );
            }
            Instruction::Immediate {
                op,
                record,
                to,
                from,
                value,
            } => {
                let [to, from] = [to, from].map(|gpr| names.gpr(gpr));
                let word =
                    immediate(*op, *record, to, from, *value).ok_or_else(|| unencodable(test))?;
                out.word(
                    word,
                    format_args!("{}{} {to},{from},{value}", op.name(), dot(*record)),
                );
            }
            Instruction::Rotate {
                insert,
                record,
                to,
                from,
                shift,
                begin,
                end,
            } => {
                let [to, from] = [to, from].map(|gpr| names.gpr(gpr));
                let (opcode, name) = if *insert {
                    (20, "rlwimi")
                } else {
                    (21, "rlwinm")
                };
                let word = rotate_word(opcode, to, from, [*shift, *begin, *end].map(u32::from))
                    | u32::from(*record);
                out.word(
                    word,
                    format_args!("{name}{} {to},{from},{shift},{begin},{end}", dot(*record)),
                );
            }
            Instruction::Compare {
                signed,
                width,
                field: number,
                left,
                right,
            } => {
                let (number, left) = (field(*number)?, names.gpr(left));
                let first = number << 2 | u8::from(*width == Width::Double);
                let (word, suffix, right) = match right {
                    Operand::Register(right) => {
                        let right = names.gpr(right);
                        (
                            x_form(if *signed { 0 } else { 32 }, first, left, right),
                            "",
                            right.into(),
                        )
                    }
                    Operand::Immediate(value) => (
                        d_form(10 + u32::from(*signed), first, left, *value),
                        "i",
                        *value,
                    ),
                };
                let (kind, width) = (if *signed { "" } else { "l" }, width_letter(*width));
                out.word(
                    word,
                    format_args!("cmp{kind}{width}{suffix} {number},{left},{right}"),
                );
            }
            Instruction::MoveField { to, from } => {
                out.word(
                    d_form(19, field(*to)? << 2, field(*from)? << 2, 0),
                    format_args!("mcrf {to},{from}"),
                );
            }
            Instruction::Macro(_) => return Err(unencodable(test)),
        }
        Ok(())
    }

    fn primitive(&self, primitive: Primitive, out: &mut Assembly) {
        match primitive {
            Primitive::Constant { to, value } => constant(to, value, out),
            Primitive::Address {
                to,
                mut base,
                offset,
            } => {
                let (high, low) = ((offset + 0x8000) >> 16, offset as i16);
                if high != 0 {
                    // Not `to`, which may be r0: as a base that means 0.
                    out.word(
                        d_form(15, SCRATCH, base, high),
                        format_args!("addis {SCRATCH},{base},{high}"),
                    );
                    base = SCRATCH;
                }
                out.word(
                    d_form(14, to, base, low.into()),
                    format_args!("addi {to},{base},{low}"),
                );
            }
            Primitive::Add { to, from } => out.word(
                x_form(266, to, to, from),
                format_args!("add {to},{to},{from}"),
            ),
            Primitive::Load { to, base, offset } => {
                out.word(
                    d_form(58, to, base, offset),
                    format_args!("ld {to},{offset}({base})"),
                );
            }
            Primitive::Store { from, base, offset } => {
                out.word(
                    d_form(62, from, base, offset),
                    format_args!("std {from},{offset}({base})"),
                );
            }
            Primitive::Jump(to) => out.word_jump(to, 18 << 26, 2..26, "b "),
            Primitive::Branch { test, if_zero, to } => {
                out.word(d_form(11, 1, test, 0), format_args!("cmpdi 0,{test},0"));
                branch(if if_zero { Cond::Eq } else { Cond::Ne }, 0, to, out);
            }
            Primitive::ReadFlags(to) => out.word(x_form(19, to, 0, 0), format_args!("mfcr {to}")),
            Primitive::WriteFlags(from) => {
                out.word(
                    x_form(144, from, 0, 0) | FREE_FIELDS << 12,
                    format_args!("mtcrf {FREE_FIELDS},{from}"),
                );
            }
            Primitive::Flush(base) => {
                out.word(x_form(86, 0, 0, base), format_args!("dcbf 0,{base}"))
            }
            Primitive::DropReservation(base) => {
                out.word(
                    x_form(214, base, 0, base) | 1,
                    format_args!("stdcx. {base},0,{base}"),
                );
            }
            Primitive::Return => out.word(d_form(19, 20, 0, 16 << 1), "blr"),
        }
    }
}

/// A plain load or store.
struct Access {
    stem: String,
    /// The primary opcode of its form with a displacement, and the extended opcode of its indexed
    /// form.
    opcodes: (u32, u32),
    update: bool,
    data: Machine,
}

impl Access {
    fn emit(self, address: &Address, names: &mut dyn Operands, out: &mut Assembly) -> Option<()> {
        let Self {
            stem,
            opcodes: (primary, extended),
            data,
            ..
        } = self;
        let (update, suffix) = if self.update { (1, "u") } else { (0, "") };
        let base = names.gpr(address.base());
        match address {
            Address::Indexed(_, index) => {
                let index = names.gpr(index);
                let word = x_form(extended + 32 * update, data, base, index);
                out.word(word, format_args!("{stem}{suffix}x {data},{base},{index}"));
            }
            Address::Displaced(offset, _) => {
                let word = d_form(primary, data, base, (*offset).into());
                // Under the opcodes 58 and 62 the two low bits of the displacement choose the
                // instruction.
                let word = match (primary, stem == "lwa") {
                    (58 | 62, _) if offset % 4 != 0 => return None,
                    (58, true) => (!self.update).then_some(word | 2)?,
                    (58 | 62, _) => word | update,
                    _ => word | update << 26,
                };
                out.word(word, format_args!("{stem}{suffix} {data},{offset}({base})"));
            }
        }
        (!self.update || base != 0).then_some(())
    }
}

fn branch(cond: Cond, field: u8, to: Label, out: &mut Assembly) {
    let (bit, if_set) = match cond {
        Cond::Lt | Cond::Ge => (0, cond == Cond::Lt),
        Cond::Gt | Cond::Le => (1, cond == Cond::Gt),
        Cond::Eq | Cond::Ne => (2, cond == Cond::Eq),
    };
    let word = d_form(16, if if_set { 12 } else { 4 }, 4 * field + bit, 0);
    out.word_jump(to, word, 2..16, format_args!("b{} {field},", cond.name()));
}

fn constant(to: Machine, value: i64, out: &mut Assembly) {
    let or = |opcode, name, bits: u16, out: &mut Assembly| {
        if bits != 0 {
            out.word(
                d_form(opcode, to, to, bits.into()),
                format_args!("{name} {to},{to},{bits}"),
            );
        }
    };
    if let Ok(value) = i16::try_from(value) {
        return out.word(
            d_form(14, to, 0, value.into()),
            format_args!("li {to},{value}"),
        );
    }
    if let Ok(value) = i32::try_from(value) {
        out.word(
            d_form(15, to, 0, value >> 16),
            format_args!("lis {to},{}", value >> 16),
        );
    } else {
        constant(to, value >> 32, out);
        out.word(
            rotate_double(true, to, to, 32, 31),
            format_args!("sldi {to},{to},32"),
        );
        or(25, "oris", (value >> 16) as u16, out);
    }
    or(24, "ori", value as u16, out);
}

fn binary(op: BinaryOp, to: Machine, left: Machine, right: Machine) -> u32 {
    let arithmetic = |extended| x_form(extended, to, left, right);
    let logical = |extended| x_form(extended, left, to, right);
    match op {
        BinaryOp::Add => arithmetic(266),
        BinaryOp::Sub => x_form(40, to, right, left),
        BinaryOp::Subf => arithmetic(40),
        BinaryOp::Mullw => arithmetic(235),
        BinaryOp::Mulld => arithmetic(233),
        BinaryOp::Divw => arithmetic(491),
        BinaryOp::Divwu => arithmetic(459),
        BinaryOp::Divd => arithmetic(489),
        BinaryOp::Divdu => arithmetic(457),
        BinaryOp::And => logical(28),
        BinaryOp::Andc => logical(60),
        BinaryOp::Nand => logical(476),
        BinaryOp::Or => logical(444),
        BinaryOp::Orc => logical(412),
        BinaryOp::Nor => logical(124),
        BinaryOp::Xor => logical(316),
        BinaryOp::Eqv => logical(284),
        BinaryOp::Slw => logical(24),
        BinaryOp::Srw => logical(536),
        BinaryOp::Sraw => logical(792),
        BinaryOp::Sld => logical(27),
        BinaryOp::Srd => logical(539),
        BinaryOp::Srad => logical(794),
    }
}

fn immediate(op: ImmediateOp, record: bool, to: Machine, from: Machine, value: i32) -> Option<u32> {
    let arithmetic = |opcode| (!record).then(|| d_form(opcode, to, from, value));
    // Only `andi.` and `andis.` set `cr0`, and they always do.
    let logical = |opcode| (record == (opcode >= 28)).then(|| d_form(opcode, from, to, value));
    let n = value as u32;
    let shift = match op {
        ImmediateOp::Addi => return arithmetic(14),
        ImmediateOp::Addis => return arithmetic(15),
        ImmediateOp::Mulli => return arithmetic(7),
        ImmediateOp::Ori => return logical(24),
        ImmediateOp::Oris => return logical(25),
        ImmediateOp::Xori => return logical(26),
        ImmediateOp::Xoris => return logical(27),
        ImmediateOp::Andi => return logical(28),
        ImmediateOp::Andis => return logical(29),
        ImmediateOp::Slwi => rotate_word(21, to, from, [n, 0, 31 - n]),
        ImmediateOp::Srwi => rotate_word(21, to, from, [32 - n, n, 31]),
        ImmediateOp::Clrlwi => rotate_word(21, to, from, [0, n, 31]),
        ImmediateOp::Srawi => x_form(824, from, to, n as u8),
        ImmediateOp::Sldi => rotate_double(true, to, from, n, 63 - n),
        ImmediateOp::Srdi => rotate_double(false, to, from, 64 - n, n),
        ImmediateOp::Clrldi => rotate_double(false, to, from, 0, n),
        ImmediateOp::Sradi => x_form(826 + n / 32, from, to, n as u8 % 32),
    };
    Some(shift | u32::from(record))
}
