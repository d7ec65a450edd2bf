//! Reads the conditional branches, and whatever else names bits or fields of the condition register.

use super::{Parser, Result, named_field, named_or_bare_field};
use crate::ppc::{
    BranchCondition, Cond, ConditionBit, ConditionField, ConditionOp, Instruction, SetOp,
};
use crate::risc;
use litmuskit_format::{Scanner, Syntax};

/// The names of the bits of a field, in their order. The last is not modelled.
const BIT_NAMES: [&str; 4] = ["lt", "gt", "eq", "so"];
/// The conditions that those bits are set, and that they are clear.
const WHEN_SET: [Cond; 3] = [Cond::Lt, Cond::Gt, Cond::Eq];
const WHEN_CLEAR: [Cond; 3] = [Cond::Ge, Cond::Le, Cond::Ne];

/// Where in a field the bit of that name is.
fn position_of(name: &str) -> Option<u8> {
    let is_name = |known: &&str| known.eq_ignore_ascii_case(name);
    Some(BIT_NAMES.iter().position(is_name)? as u8)
}

/// Reads a bit by its name: `4*cr1+eq`, or `eq` alone for that of `cr0`.
fn named_bit(text: &mut Scanner) -> Option<ConditionBit> {
    let mut field = ConditionField::CR0;
    if text.eat("4") {
        text.expect("*").ok()?;
        field = named_field(text)?;
        text.expect("+").ok()?;
    }
    Some(ConditionBit::of(field, position_of(text.word()?)?))
}

impl Parser<'_, '_> {
    pub(super) fn on_conditions(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let instruction = match mnemonic {
            "mcrf" => self.move_field()?,
            "mfcr" | "mfocrf" => {
                let to = self.register()?;
                let mut field = None;
                if mnemonic == "mfocrf" || self.text.sees(",") {
                    self.text.expect(",")?;
                    field = Some(self.mask_of_one_field()?);
                }
                Instruction::MoveFromConditions { to, field }
            }
            "mtcr" => Instruction::MoveToConditions {
                fields: u8::MAX,
                from: self.register()?,
            },
            "mtcrf" => Instruction::MoveToConditions {
                fields: self.text.integer_in(0..=u8::MAX.into())? as u8,
                from: self.next_register()?,
            },
            "mtocrf" => Instruction::MoveToConditions {
                fields: self.mask_of_one_field()?.mask(),
                from: self.next_register()?,
            },
            "isel" | "isellt" | "iselgt" | "iseleq" => Instruction::Select {
                to: self.register()?,
                then: self.next_register()?,
                otherwise: self.next_register()?,
                bit: match position_of(&mnemonic["isel".len()..]) {
                    Some(position) => ConditionBit::of(ConditionField::CR0, position),
                    None => self.next_bit()?,
                },
            },
            "crset" => self.logic_on_itself(ConditionOp::Eqv)?,
            "crclr" => self.logic_on_itself(ConditionOp::Xor)?,
            "crmove" => self.logic_on_one_bit(ConditionOp::Or)?,
            "crnot" => self.logic_on_one_bit(ConditionOp::Nor)?,
            "bdnz" | "bdz" => {
                self.skip_hint();
                Instruction::BranchOnCount {
                    when_zero: mnemonic == "bdz",
                    label: risc::label(self.text)?,
                }
            }
            _ if let Some(op) = ConditionOp::named(mnemonic) => Instruction::ConditionLogic {
                op,
                to: self.bit()?,
                left: self.next_bit()?,
                right: self.next_bit()?,
            },
            _ if let Some(op) = SetOp::named(mnemonic) => Instruction::SetFromBit {
                op,
                to: self.register()?,
                bit: self.next_bit()?,
            },
            _ if let Some(rest) = mnemonic.strip_prefix('b') => return self.branch(rest),
            _ => return Ok(None),
        };
        Ok(Some(instruction))
    }

    fn bit(&mut self) -> Result<ConditionBit> {
        let start = self.text.start();
        let bit = match self.text.attempt(named_bit) {
            Some(bit) => bit,
            None => ConditionBit(self.text.integer_in(0..=31)? as u8),
        };
        if BIT_NAMES[bit.position()] == "so" {
            let feature = "the overflow bit of a condition field";
            return Err(self.text.since(start).error(Syntax::unsupported(feature)));
        }
        Ok(bit)
    }

    fn next_bit(&mut self) -> Result<ConditionBit> {
        self.text.expect(",")?;
        self.bit()
    }

    fn mask_of_one_field(&mut self) -> Result<ConditionField> {
        let start = self.text.start();
        let mask = self.text.integer_in(0..=u8::MAX.into())? as u8;
        if !mask.is_power_of_two() {
            let rule = "this mask must have exactly one field";
            return Err(self.text.since(start).error(Syntax::invalid(rule)));
        }
        Ok(ConditionField(mask.leading_zeros() as u8))
    }

    fn move_field(&mut self) -> Result<Instruction> {
        let to = self.optional_field(named_or_bare_field);
        let Some(from) = named_or_bare_field(self.text) else {
            return Err(self.text.expected("a condition field"));
        };
        Ok(Instruction::MoveField { to, from })
    }

    /// `op bit,bit,bit`, where the bit is written once.
    fn logic_on_itself(&mut self, op: ConditionOp) -> Result<Instruction> {
        let to = self.bit()?;
        Ok(Instruction::ConditionLogic {
            op,
            to,
            left: to,
            right: to,
        })
    }

    /// `op to,from,from`, where `from` is written once.
    fn logic_on_one_bit(&mut self, op: ConditionOp) -> Result<Instruction> {
        let to = self.bit()?;
        let from = self.next_bit()?;
        Ok(Instruction::ConditionLogic {
            op,
            to,
            left: from,
            right: from,
        })
    }

    /// A hint of which way a branch goes changes nothing that a test can see.
    fn skip_hint(&mut self) {
        if !self.text.eat("-") {
            self.text.eat("+");
        }
    }

    /// A conditional branch or return, whose mnemonic is `b` and then `rest`.
    fn branch(&mut self, rest: &str) -> Result<Option<Instruction>> {
        let returns = rest.ends_with("lr");
        let test = rest.strip_suffix("lr").unwrap_or(rest);
        let cond = Cond::named(test);
        if cond.is_none() && !matches!(test, "c" | "t" | "f") {
            return Ok(None);
        }
        self.skip_hint();
        let condition = match cond {
            Some(cond) if returns => {
                let field = self.text.attempt(named_or_bare_field);
                let field = field.unwrap_or(ConditionField::CR0);
                BranchCondition { cond, field }
            }
            Some(cond) => {
                let field = self.optional_field(named_or_bare_field);
                BranchCondition { cond, field }
            }
            None => self.condition_on_bit(test)?,
        };
        if returns {
            // A last operand of `bclr` is only a hint of where it goes.
            if test == "c" && self.text.sees(",") {
                self.next_number(0..=3)?;
            }
            return Ok(Some(Instruction::ReturnIf(condition)));
        }
        if cond.is_none() {
            self.text.expect(",")?;
        }
        Ok(Some(Instruction::Branch {
            condition: Some(condition),
            label: risc::label(self.text)?,
        }))
    }

    /// The condition of `bt`, `bf` or `bc`, whose second letter is `test`.
    fn condition_on_bit(&mut self, test: &str) -> Result<BranchCondition> {
        let conds = match test {
            "t" => WHEN_SET,
            "f" => WHEN_CLEAR,
            _ => self.branch_options()?,
        };
        let bit = self.bit()?;
        Ok(BranchCondition {
            cond: conds[bit.position()],
            field: bit.field(),
        })
    }

    /// Reads the first operand of `bc`, whose two low bits are a hint, and its comma.
    fn branch_options(&mut self) -> Result<[Cond; 3]> {
        let start = self.text.start();
        let conds = match self.text.integer_in(0..=31)? {
            4..=7 => WHEN_CLEAR,
            12..=15 => WHEN_SET,
            _ => {
                let feature = "a `bc` that does not simply test a bit";
                return Err(self.text.since(start).error(Syntax::unsupported(feature)));
            }
        };
        self.text.expect(",")?;
        Ok(conds)
    }
}
