//! Reads rotations by a constant, and the mnemonics that stand for some of them.

use super::{BITS_OF_DOUBLE, BITS_OF_WORD, Parser, Result};
use crate::ppc::{DoubleRotation, DoubleRotationOp, Instruction, Rotation};
use litmuskit_format::Syntax;
use std::ops::RangeInclusive;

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

    /// A count or the number of a bit, which gcc may write as a sum such as `31-16`.
    fn next_bit_number(&mut self, range: RangeInclusive<i64>) -> Result<u8> {
        self.text.expect(",")?;
        let mut ahead = self.text.clone();
        let is_sum = ahead.integer().is_ok() && (ahead.sees("+") || ahead.sees("-"));
        if !is_sum {
            return Ok(self.text.integer_in(range)? as u8);
        }
        let start = self.text.start();
        let mut sum = 0;
        while self.text.sees_integer() {
            sum += self.text.integer_in(-64..=64)?;
        }
        if !range.contains(&sum) {
            let rule = format!("this must come to a number from 0 to {}", range.end());
            return Err(self.text.since(start).error(Syntax::invalid(rule)));
        }
        Ok(sum as u8)
    }

    fn next_word_rotation(&mut self, stem: &str) -> Result<Rotation> {
        let count = self.next_bit_number(BITS_OF_WORD)?;
        let rotation = |shift, begin, end| Rotation { shift, begin, end };
        Ok(match stem {
            "rotlwi" => rotation(count, 0, 31),
            "rotrwi" => rotation((32 - count) % 32, 0, 31),
            "clrrwi" => rotation(0, 0, 31 - count),
            _ if self.text.rest().matches(',').count() == 1 => self.next_mask(count)?,
            _ => {
                let begin = self.next_bit_number(BITS_OF_WORD)?;
                let end = self.next_bit_number(BITS_OF_WORD)?;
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
        let count = self.next_bit_number(BITS_OF_DOUBLE)?;
        let rotation = |op, shift, edge| DoubleRotation { op, shift, edge };
        Ok(match DoubleRotationOp::named(stem) {
            Some(op) => rotation(op, count, self.next_bit_number(BITS_OF_DOUBLE)?),
            None if stem == "rotldi" => rotation(DoubleRotationOp::Rldicl, count, 0),
            None if stem == "rotrdi" => rotation(DoubleRotationOp::Rldicl, (64 - count) % 64, 0),
            // `clrrdi`.
            None => rotation(DoubleRotationOp::Rldicr, 0, 63 - count),
        })
    }
}
