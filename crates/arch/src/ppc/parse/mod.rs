//! Reads Power instructions.

mod condition;
mod refused;
mod rotation;

use super::{
    Address, BinaryOp, ConditionField, Fence, GPR_COUNT, Gpr, ImmediateOp, Instruction, Macro,
    Operand, R0, UnaryOp,
};
use crate::ir::Width;
use crate::risc::{self, Mnemonic, numbered, width_of_letter};
use litmuskit_format::{Scanner, Syntax, SyntaxError};
use refused::REFUSED;
use std::ops::RangeInclusive;

type Result<T> = std::result::Result<T, SyntaxError>;

// The numbers that can be written for a constant of 16 bits.
const SIGNED: RangeInclusive<i64> = -0x8000..=0x7fff;
const UNSIGNED: RangeInclusive<i64> = 0..=0xffff;
const SIGNED_OR_UNSIGNED: RangeInclusive<i64> = -0x8000..=0xffff;
const NEGATED_SIGNED: RangeInclusive<i64> = -0x7fff..=0x8000;

/// The constants of `pli`, which have 34 bits.
const PREFIXED: RangeInclusive<i64> = -0x2_0000_0000..=0x1_ffff_ffff;

// The counts of shifts, and the numbers of bits.
const BITS_OF_WORD: RangeInclusive<i64> = 0..=31;
const BITS_OF_DOUBLE: RangeInclusive<i64> = 0..=63;

pub(super) fn instruction(text: &mut Scanner) -> Result<Instruction> {
    let mnemonic = Mnemonic::parse(text)?;
    let mut parser = Parser { text };
    let Some(instruction) = parser.instruction(&mnemonic.name)? else {
        return Err(mnemonic.unknown(REFUSED));
    };
    if is_invalid_update(&instruction) {
        let rule = "the base of an update form cannot be r0, or the register loaded";
        return Err(mnemonic.span.error(Syntax::invalid(rule)));
    }
    Ok(instruction)
}

/// Whether an access updates a base that it cannot.
fn is_invalid_update(instruction: &Instruction) -> bool {
    match instruction {
        Instruction::Load {
            update: true,
            to,
            address,
            ..
        } => *address.base() == R0 || address.base() == to,
        Instruction::Store {
            update: true,
            address,
            ..
        } => *address.base() == R0,
        _ => false,
    }
}

/// A mnemonic from the letter of its width onwards, such as the `wzx` of `lwzx`.
struct SizedSuffix<'a> {
    width: Width,
    /// What follows that letter.
    rest: &'a str,
}

impl<'a> SizedSuffix<'a> {
    /// What follows `prefix` in a mnemonic, if that is the letter of a width.
    fn after(prefix: &str, mnemonic: &'a str) -> Option<Self> {
        let (letter, rest) = mnemonic.strip_prefix(prefix)?.split_at_checked(1)?;
        let width = width_of_letter(letter)?;
        Some(Self { width, rest })
    }
}

/// How a plain load or store has its address, which the end of its mnemonic says.
#[derive(Clone, Copy)]
struct AddressForm {
    /// Whether the base gets the address: `u`.
    update: bool,
    /// Whether the offset is a register: `x`.
    indexed: bool,
}

impl AddressForm {
    fn named(suffix: &str) -> Option<Self> {
        if !matches!(suffix, "" | "u" | "x" | "ux") {
            return None;
        }
        Some(Self {
            update: suffix.starts_with('u'),
            indexed: suffix.ends_with('x'),
        })
    }
}

/// The number of a register. Assemblers also write one as its bare number.
fn register_number(name: &str) -> Option<u8> {
    numbered(name, "r", GPR_COUNT).or_else(|| numbered(name, "", GPR_COUNT))
}

/// Reads a condition field by its name, such as `cr1`.
fn named_field(text: &mut Scanner) -> Option<ConditionField> {
    numbered(text.dotted_word()?, "cr", ConditionField::COUNT).map(ConditionField)
}

/// Reads a condition field by its name or by its bare number.
fn named_or_bare_field(text: &mut Scanner) -> Option<ConditionField> {
    if let Some(field) = text.attempt(named_field) {
        return Some(field);
    }
    numbered(text.dotted_word()?, "", ConditionField::COUNT).map(ConditionField)
}

/// Reads the operands of one instruction. A method that starts with `next_` reads a comma first,
/// and one that returns `None` has not recognised its mnemonic.
struct Parser<'a, 'b> {
    text: &'a mut Scanner<'b>,
}

impl Parser<'_, '_> {
    fn register(&mut self) -> Result<Gpr> {
        Gpr::parse(self.text, register_number)
    }

    fn next_register(&mut self) -> Result<Gpr> {
        self.text.expect(",")?;
        self.register()
    }

    fn next_number(&mut self, range: RangeInclusive<i64>) -> Result<i32> {
        self.text.expect(",")?;
        Ok(self.text.integer_in(range)? as i32)
    }

    /// Reads a field with `read_field`, and its comma, if both come next. If not, it is `cr0`.
    fn optional_field(
        &mut self,
        read_field: fn(&mut Scanner) -> Option<ConditionField>,
    ) -> ConditionField {
        let field = self.text.attempt(|text| {
            let field = read_field(text)?;
            text.eat(",").then_some(field)
        });
        field.unwrap_or(ConditionField::CR0)
    }

    fn next_address(&mut self, form: AddressForm) -> Result<Address> {
        if form.indexed {
            let base = self.next_register()?;
            let index = self.next_register()?;
            return Ok(Address::Indexed(base, index));
        }
        self.text.expect(",")?;
        let displacement = if self.text.sees("(") {
            0
        } else {
            self.text.integer_in(SIGNED)? as i16
        };
        // Both `0(r2)` and `0,r2` are read.
        let base = if self.text.eat("(") {
            let base = self.register()?;
            self.text.expect(")")?;
            base
        } else {
            self.next_register()?
        };
        Ok(Address::Displaced(displacement, base))
    }

    fn instruction(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let instruction = match mnemonic {
            "nop" => Instruction::Nop,
            "blr" => Instruction::Return,
            "sync" if self.text.sees_integer() => match self.text.integer_in(0..=1)? {
                0 => Instruction::Fence(Fence::Sync),
                _ => Instruction::Fence(Fence::LwSync),
            },
            "li" => Instruction::LoadImmediate {
                shifted: false,
                to: self.register()?,
                value: self.next_number(i32::MIN.into()..=i32::MAX.into())?,
            },
            "lis" => Instruction::LoadImmediate {
                shifted: true,
                to: self.register()?,
                value: self.next_number(SIGNED_OR_UNSIGNED)?,
            },
            "pli" => {
                let to = self.register()?;
                self.text.expect(",")?;
                let value = self.text.integer_in(PREFIXED)?;
                Instruction::LoadPrefixed { to, value }
            }
            "subi" => Instruction::Immediate {
                op: ImmediateOp::Addi,
                record: false,
                to: self.register()?,
                from: self.next_register()?,
                value: -self.next_number(NEGATED_SIGNED)?,
            },
            "b" => Instruction::Branch {
                condition: None,
                label: risc::label(self.text)?,
            },
            "mtctr" => Instruction::MoveToCount(self.register()?),
            "maddld" => Instruction::MultiplyAdd {
                to: self.register()?,
                factors: [self.next_register()?, self.next_register()?],
                addend: self.next_register()?,
            },
            "fno" | "fnox" | "sta" | "stax" | "lock" | "unlock" => {
                Instruction::Macro(self.macro_call(mnemonic)?)
            }
            _ if let Some(fence) = Fence::named(mnemonic) => Instruction::Fence(fence),
            _ if let Some(suffix) = SizedSuffix::after("l", mnemonic) => return self.load(suffix),
            _ if let Some(suffix) = SizedSuffix::after("st", mnemonic) => {
                return self.store(suffix);
            }
            _ if mnemonic.starts_with("cmp") => return self.compare(mnemonic),
            _ if let Some(found) = self.on_conditions(mnemonic)? => found,
            _ => return self.arithmetic(mnemonic),
        };
        Ok(Some(instruction))
    }

    fn load(&mut self, SizedSuffix { width, rest }: SizedSuffix) -> Result<Option<Instruction>> {
        if rest == "arx" {
            return self.load_reserve(width).map(Some);
        }
        // A load of less than a double word says how it extends: `z` with zeros, `a` with the sign.
        // The machine has no `lba` of any form, and no `lwau`.
        let signed = rest.starts_with('a');
        let form_suffix = match width {
            Width::Double => Some(rest),
            Width::Word if rest == "au" => None,
            Width::Word | Width::Half => rest.strip_prefix(['z', 'a']),
            Width::Byte => rest.strip_prefix('z'),
        };
        let Some(form) = form_suffix.and_then(AddressForm::named) else {
            return Ok(None);
        };
        Ok(Some(Instruction::Load {
            width,
            signed,
            update: form.update,
            to: self.register()?,
            address: self.next_address(form)?,
        }))
    }

    fn load_reserve(&mut self, width: Width) -> Result<Instruction> {
        let load = Instruction::LoadReserve {
            width,
            to: self.register()?,
            base: self.next_register()?,
            index: self.next_register()?,
        };
        // A last operand is only a hint that the reservation is for a lock.
        if self.text.sees(",") {
            self.next_number(0..=1)?;
        }
        Ok(load)
    }

    fn store(&mut self, SizedSuffix { width, rest }: SizedSuffix) -> Result<Option<Instruction>> {
        let store = match AddressForm::named(rest) {
            Some(form) => Instruction::Store {
                width,
                update: form.update,
                from: self.register()?,
                address: self.next_address(form)?,
            },
            None if rest == "cx." => Instruction::StoreConditional {
                width,
                from: self.register()?,
                base: self.next_register()?,
                index: self.next_register()?,
            },
            None => return Ok(None),
        };
        Ok(Some(store))
    }

    /// The instructions whose mnemonics may end in `.`, to set `cr0`.
    fn arithmetic(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let record = mnemonic.ends_with('.');
        let stem = mnemonic.strip_suffix('.').unwrap_or(mnemonic);
        let instruction = match stem {
            "subic" => Instruction::Immediate {
                op: ImmediateOp::Addic,
                record,
                to: self.register()?,
                from: self.next_register()?,
                value: -self.next_number(NEGATED_SIGNED)?,
            },
            _ if let Some(op) = UnaryOp::named(stem) => Instruction::Unary {
                op,
                record,
                to: self.register()?,
                from: self.next_register()?,
            },
            _ if let Some(op) = BinaryOp::named(stem)
                && (op.can_record() || !record) =>
            {
                Instruction::Binary {
                    op,
                    record,
                    to: self.register()?,
                    left: self.next_register()?,
                    right: self.next_register()?,
                }
            }
            _ if let Some(op) = ImmediateOp::named(stem)
                && op.has_form(record) =>
            {
                Instruction::Immediate {
                    op,
                    record,
                    to: self.register()?,
                    from: self.next_register()?,
                    value: self.next_number(constants_of(op))?,
                }
            }
            _ => return self.rotation(stem, record),
        };
        Ok(Some(instruction))
    }

    /// `cmpw`, `cmpldi` and their kin. An `l` makes the comparison unsigned.
    fn compare(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let signed = !mnemonic.starts_with("cmpl");
        let prefix = if signed { "cmp" } else { "cmpl" };
        let Some(SizedSuffix { width, rest }) = SizedSuffix::after(prefix, mnemonic) else {
            return Ok(None);
        };
        if width < Width::Word || !matches!(rest, "" | "i") {
            return Ok(None);
        }
        // With only two operands, a bare number at the start is a register.
        let has_three_operands = self.text.rest().matches(',').count() == 2;
        let field = if has_three_operands {
            self.optional_field(named_or_bare_field)
        } else {
            self.optional_field(named_field)
        };
        let left = self.register()?;
        let right = if rest == "i" {
            let range = if signed { SIGNED } else { UNSIGNED };
            Operand::Immediate(self.next_number(range)?)
        } else {
            Operand::Register(self.next_register()?)
        };
        Ok(Some(Instruction::Compare {
            signed,
            width,
            field,
            left,
            right,
        }))
    }

    fn macro_call(&mut self, name: &str) -> Result<Macro> {
        self.text.expect("(")?;
        let first = self.register()?;
        let index = if name.ends_with('x') {
            Some(self.next_register()?)
        } else {
            None
        };
        let call = match name {
            "lock" => Macro::Lock(first),
            "unlock" => Macro::Unlock(first),
            "fno" | "fnox" => Macro::FetchNoOp {
                to: first,
                index,
                address: self.next_register()?,
            },
            _ => Macro::StoreAtomic {
                from: first,
                index,
                address: self.next_register()?,
            },
        };
        self.text.expect(")")?;
        Ok(call)
    }
}

/// The constants that an operation takes.
fn constants_of(op: ImmediateOp) -> RangeInclusive<i64> {
    use ImmediateOp::*;
    match op {
        Addi | Mulli | Addic | Subfic => SIGNED,
        Addis => SIGNED_OR_UNSIGNED,
        Andi | Andis | Ori | Oris | Xori | Xoris => UNSIGNED,
        Slwi | Srwi | Srawi | Clrlwi => BITS_OF_WORD,
        Sldi | Srdi | Sradi | Clrldi | Extswsli => BITS_OF_DOUBLE,
    }
}
