//! Reads Power instructions.

use super::instruction::width_letter;
use super::{
    Address, BinaryOp, Cond, Fence, Gpr, ImmediateOp, Instruction, Macro, Operand, UnaryOp,
};
use crate::ir::Width;
use crate::risc::{self, numbered};
use litmuskit_format::{Scanner, Syntax, SyntaxError};
use std::ops::RangeInclusive;

type Result<T> = std::result::Result<T, SyntaxError>;

const SIGNED: RangeInclusive<i64> = -0x8000..=0x7fff;
const UNSIGNED: RangeInclusive<i64> = 0..=0xffff;

const REFUSED: &[(&str, &[&str])] = &[
    ("cache management", &["dcb", "icb"]),
    ("page tables", &["tlb", "slb", "ptesync"]),
    (
        "calls and special registers",
        &["bl", "bctr", "bdn", "mt", "mf"],
    ),
    ("multiple-word accesses", &["lmw", "stmw", "lq", "stq"]),
    (
        "vectors and floating point",
        &["lv", "stv", "lxv", "stxv", "lf", "stf"],
    ),
];

pub(super) fn instruction(text: &mut Scanner) -> Result<Instruction> {
    let (mnemonic, span) = risc::mnemonic(text)?;
    let written = text.slice(span);
    let found = Parser(text).instruction(&mnemonic)?;
    let found =
        found.ok_or_else(|| span.error(risc::unknown_instruction(&mnemonic, written, REFUSED)))?;
    let updates_badly = match &found {
        Instruction::Load {
            update: true,
            to,
            address,
            ..
        } => [to, &Gpr::Number(0)].contains(&address.base()),
        Instruction::Store {
            update: true,
            address,
            ..
        } => *address.base() == Gpr::Number(0),
        _ => false,
    };
    if updates_badly {
        return Err(span.error(Syntax::invalid(
            "the base of an update form cannot be r0, or the register loaded",
        )));
    }
    Ok(found)
}

/// Splits the letter of a width from the start of `rest`.
fn width(rest: &str) -> Option<(Width, &str)> {
    Width::ALL
        .into_iter()
        .find_map(|width| Some((width, rest.strip_prefix(width_letter(width))?)))
}

/// Whether the end of a load's or a store's mnemonic says "update", and "indexed".
fn form(rest: &str) -> Option<(bool, bool)> {
    ["", "u", "x", "ux"]
        .contains(&rest)
        .then(|| (rest.starts_with('u'), rest.ends_with('x')))
}

struct Parser<'a, 'b>(&'a mut Scanner<'b>);

impl Parser<'_, '_> {
    /// Assemblers also write a register as its bare number.
    fn register(&mut self) -> Result<Gpr> {
        Gpr::parse(self.0, |name| {
            numbered(name, "r", 32).or_else(|| numbered(name, "", 32))
        })
    }

    fn next_register(&mut self) -> Result<Gpr> {
        self.0.expect(",")?;
        self.register()
    }

    fn next_number(&mut self, range: RangeInclusive<i64>) -> Result<i32> {
        self.0.expect(",")?;
        Ok(self.0.integer_in(range)? as i32)
    }

    /// A condition field and its comma, if one is named; `bare` also takes a number for one.
    fn field(&mut self, bare: bool) -> u8 {
        let field = |text: &mut Scanner| {
            let name = text.dotted_word()?;
            numbered(name, "cr", 8)
                .or(numbered(name, "", 8).filter(|_| bare))
                .filter(|_| text.eat(","))
        };
        self.0.attempt(field).unwrap_or(0)
    }

    fn address(&mut self, indexed: bool) -> Result<Address> {
        if indexed {
            return Ok(Address::Indexed(
                self.next_register()?,
                self.next_register()?,
            ));
        }
        self.0.expect(",")?;
        let displacement = if self.0.sees("(") {
            0
        } else {
            self.0.integer_in(SIGNED)? as i16
        };
        if !self.0.eat("(") {
            return Ok(Address::Displaced(displacement, self.next_register()?));
        }
        let base = self.register()?;
        self.0.expect(")")?;
        Ok(Address::Displaced(displacement, base))
    }

    fn instruction(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        if let Some(access) = self.access(mnemonic)? {
            return Ok(Some(access));
        }
        let (stem, record) = mnemonic
            .strip_suffix('.')
            .map_or((mnemonic, false), |stem| (stem, true));
        Ok(Some(match mnemonic {
            "nop" => Instruction::Nop,
            "blr" => Instruction::Return,
            "sync" if self.0.sees_integer() => {
                Instruction::Fence(if self.0.integer_in(0..=1)? == 0 {
                    Fence::Sync
                } else {
                    Fence::LwSync
                })
            }
            "li" | "lis" => {
                let range = if mnemonic == "li" {
                    i32::MIN.into()..=i32::MAX.into()
                } else {
                    -0x8000..=0xffff
                };
                Instruction::LoadImmediate {
                    shifted: mnemonic == "lis",
                    to: self.register()?,
                    value: self.next_number(range)?,
                }
            }
            "b" => Instruction::Branch {
                condition: None,
                label: risc::label(self.0)?,
            },
            "subi" => {
                let (to, from, value) = (
                    self.register()?,
                    self.next_register()?,
                    self.next_number(-0x7fff..=0x8000)?,
                );
                Instruction::Immediate {
                    op: ImmediateOp::Addi,
                    record,
                    to,
                    from,
                    value: -value,
                }
            }
            "mcrf" => {
                let to = self.field(true);
                let from = self
                    .0
                    .dotted_word()
                    .and_then(|name| numbered(name, "cr", 8).or(numbered(name, "", 8)));
                Instruction::MoveField {
                    to,
                    from: from.ok_or_else(|| self.0.expected("a condition field"))?,
                }
            }
            "fno" | "fnox" | "sta" | "stax" | "lock" | "unlock" => {
                Instruction::Macro(self.macro_call(mnemonic)?)
            }
            _ if let Some(fence) = Fence::named(mnemonic) => Instruction::Fence(fence),
            _ if let Some(op) = BinaryOp::named(stem) => Instruction::Binary {
                op,
                record,
                to: self.register()?,
                left: self.next_register()?,
                right: self.next_register()?,
            },
            _ if let Some(op) = ImmediateOp::named(stem) => return self.immediate(op, record),
            _ if let Some(op) = UnaryOp::named(stem) => Instruction::Unary {
                op,
                record,
                to: self.register()?,
                from: self.next_register()?,
            },
            _ if let Some(rest) = mnemonic.strip_prefix("cmp") => return self.compare(rest),
            _ if let Some(cond) = mnemonic.strip_prefix('b').and_then(Cond::named) => {
                // A hint of which way the branch goes changes nothing that a test can see.
                let _ = self.0.eat("-") || self.0.eat("+");
                Instruction::Branch {
                    condition: Some((cond, self.field(true))),
                    label: risc::label(self.0)?,
                }
            }
            _ if stem == "rlwinm" || stem == "rlwimi" => {
                let (to, from) = (self.register()?, self.next_register()?);
                let mut bit = || self.next_number(0..=31).map(|bit| bit as u8);
                Instruction::Rotate {
                    insert: stem == "rlwimi",
                    record,
                    to,
                    from,
                    shift: bit()?,
                    begin: bit()?,
                    end: bit()?,
                }
            }
            _ => return Ok(None),
        }))
    }

    fn access(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        if let Some((width, rest)) = mnemonic.strip_prefix("st").and_then(width) {
            return Ok(match form(rest) {
                Some((update, indexed)) => Some(Instruction::Store {
                    width,
                    update,
                    from: self.register()?,
                    address: self.address(indexed)?,
                }),
                None if rest == "cx." => {
                    let (from, base, index) = (
                        self.register()?,
                        self.next_register()?,
                        self.next_register()?,
                    );
                    Some(Instruction::StoreConditional {
                        width,
                        from,
                        base,
                        index,
                    })
                }
                None => None,
            });
        }
        let Some((width, rest)) = mnemonic.strip_prefix('l').and_then(width) else {
            return Ok(None);
        };
        if rest == "arx" {
            let (to, base, index) = (
                self.register()?,
                self.next_register()?,
                self.next_register()?,
            );
            if self.0.sees(",") {
                // The hint that the reservation is for a lock.
                self.next_number(0..=1)?;
            }
            return Ok(Some(Instruction::LoadReserve {
                width,
                to,
                base,
                index,
            }));
        }
        let extension = match (width, rest.split_at_checked(1)) {
            (Width::Double, _) => Some((false, rest)),
            (_, Some(("z", rest))) => Some((false, rest)),
            (Width::Half | Width::Word, Some(("a", rest))) if mnemonic != "lwau" => {
                Some((true, rest))
            }
            _ => None,
        };
        let Some((signed, (update, indexed))) =
            extension.and_then(|(signed, rest)| Some((signed, form(rest)?)))
        else {
            return Ok(None);
        };
        Ok(Some(Instruction::Load {
            width,
            signed,
            update,
            to: self.register()?,
            address: self.address(indexed)?,
        }))
    }

    fn immediate(&mut self, op: ImmediateOp, record: bool) -> Result<Option<Instruction>> {
        use ImmediateOp::*;
        let (range, exists) = match op {
            Addi | Mulli => (SIGNED, !record),
            Addis => (-0x8000..=0xffff, !record),
            Andi | Andis => (UNSIGNED, record),
            Ori | Oris | Xori | Xoris => (UNSIGNED, !record),
            Slwi | Srwi | Srawi | Clrlwi => (0..=31, true),
            Sldi | Srdi | Sradi | Clrldi => (0..=63, true),
        };
        if !exists {
            return Ok(None);
        }
        let (to, from) = (self.register()?, self.next_register()?);
        Ok(Some(Instruction::Immediate {
            op,
            record,
            to,
            from,
            value: self.next_number(range)?,
        }))
    }

    /// `rest` is what follows `cmp`.
    fn compare(&mut self, rest: &str) -> Result<Option<Instruction>> {
        let signed = !rest.starts_with('l');
        let Some((width @ (Width::Word | Width::Double), rest @ ("" | "i"))) =
            width(&rest[usize::from(!signed)..])
        else {
            return Ok(None);
        };
        let field = self.field(self.0.rest().matches(',').count() == 2);
        let left = self.register()?;
        let right = match rest {
            "" => Operand::Register(self.next_register()?),
            _ => Operand::Immediate(self.next_number(if signed { SIGNED } else { UNSIGNED })?),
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
        self.0.expect("(")?;
        let first = self.register()?;
        let index = name
            .ends_with('x')
            .then(|| self.next_register())
            .transpose()?;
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
        self.0.expect(")")?;
        Ok(call)
    }
}
