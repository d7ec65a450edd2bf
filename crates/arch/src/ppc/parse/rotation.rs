//! Reads rotations by a constant, and the mnemonics that stand for some of them.

use super::{BITS_OF_DOUBLE, BITS_OF_WORD, Parser, Result};
use crate::ppc::{DoubleRotation, DoubleRotationOp, Instruction, Rotation};
use litmuskit_format::Syntax;

impl Parser<'_, '_> {
    /// A rotation, whose mnemonic is `stem`, with a `.` after it if `record`.
    pub(super) fn rotation(&mut self, stem: &str, record: bool) -> Result<Option<Instruction>> {
        let instruction = match stem {
            "rlwinm" | "rlwimi" | "rotlwi" | "rotrwi" | "clrrwi" => Instruction::Rotate {
                insert: stem == "rlwimi",
                record,
                to: self.register()?,
                from: self.next_register()?,
                rotation: self.next_word_rotation(stem)?,
            },
            "rldicl" | "rldicr" | "rldic" | "rldimi" | "rotldi" | "rotrdi" | "clrrdi" => {
                Instruction::RotateDouble {
                    record,
                    to: self.register()?,
                    from: self.next_register()?,
                    rotation: self.next_double_rotation(stem)?,
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(instruction))
    }

    fn next_word_rotation(&mut self, stem: &str) -> Result<Rotation> {
        let count = self.next_number(BITS_OF_WORD)? as u8;
        let rotation = |shift, begin, end| Rotation { shift, begin, end };
        Ok(match stem {
            "rotlwi" => rotation(count, 0, 31),
            "rotrwi" => rotation((32 - count) % 32, 0, 31),
            "clrrwi" => rotation(0, 0, 31 - count),
            _ if self.text.rest().matches(',').count() == 1 => self.next_mask(count)?,
            _ => {
                let begin = self.next_number(BITS_OF_WORD)? as u8;
                let end = self.next_number(BITS_OF_WORD)? as u8;
                rotation(count, begin, end)
            }
        })
    }

    /// Reads the bits that a rotation by `shift` keeps, where they are written as one number.
    fn next_mask(&mut self, shift: u8) -> Result<Rotation> {
        self.text.expect(",")?;
        let start = self.text.start();
        let mask = self.text.integer_in(i32::MIN.into()..=u32::MAX.into())? as u32;
        if mask == u32::MAX {
            return Ok(Rotation {
                shift,
                begin: 0,
                end: 31,
            });
        }
        // A run begins at a one with a zero above it, and ends at a one with a zero below it.
        let beginnings = mask & !mask.rotate_right(1);
        let ends = mask & !mask.rotate_left(1);
        if beginnings.count_ones() != 1 {
            let rule = "a mask must be one run of ones, which may wrap round";
            return Err(self.text.since(start).error(Syntax::invalid(rule)));
        }
        Ok(Rotation {
            shift,
            begin: beginnings.leading_zeros() as u8,
            end: ends.leading_zeros() as u8,
        })
    }

    fn next_double_rotation(&mut self, stem: &str) -> Result<DoubleRotation> {
        let count = self.next_number(BITS_OF_DOUBLE)? as u8;
        let rotation = |op, shift, edge| DoubleRotation { op, shift, edge };
        Ok(match DoubleRotationOp::named(stem) {
            Some(op) => rotation(op, count, self.next_number(BITS_OF_DOUBLE)? as u8),
            None if stem == "rotldi" => rotation(DoubleRotationOp::Rldicl, count, 0),
            None if stem == "rotrdi" => rotation(DoubleRotationOp::Rldicl, (64 - count) % 64, 0),
            // `clrrdi`.
            None => rotation(DoubleRotationOp::Rldicr, 0, 63 - count),
        })
    }
}
