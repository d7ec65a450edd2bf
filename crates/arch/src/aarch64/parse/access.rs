//! Reads the AArch64 instructions that access memory, and their addresses.

use super::{Parser, Result};
use crate::aarch64::{Address, AtomicOp, Extend, Gpr, Instruction, Offset, Register, ZERO};
use crate::ir::Width;
use crate::vocabulary::Ordering;
use litmuskit_format::Syntax;

/// Splits an atomic operation's `a`, `l` or `al` from what follows it.
fn ordering(rest: &str) -> (Ordering, &str) {
    let after_a = rest.strip_prefix('a');
    let after_l = after_a.unwrap_or(rest).strip_prefix('l');
    (
        Ordering::from_bits(after_a.is_some(), after_l.is_some()),
        after_l.or(after_a).unwrap_or(rest),
    )
}

/// The width that the end of a mnemonic states, if it can be read as one. Without a letter the
/// register decides.
fn narrow(letter: &str) -> Option<Option<Width>> {
    match letter {
        "" => Some(None),
        "b" => Some(Some(Width::Byte)),
        "h" => Some(Some(Width::Half)),
        _ => None,
    }
}

impl Parser<'_, '_> {
    fn next_address(&mut self, width: Width) -> Result<Address> {
        self.0.expect(",")?;
        self.0.expect("[")?;
        let (start, base) = (self.0.start(), self.sized(Some(Width::Double))?.gpr);
        if base == ZERO {
            return self.invalid(start, "the zero register cannot be a base");
        }
        let mut offset = Offset::Immediate(0);
        if self.0.eat(",") {
            offset = if self.sees_number() {
                Offset::Immediate(self.number(-512..=32760)? as i32)
            } else {
                self.index(width)?
            };
        }
        self.0.expect("]")?;
        let offset = match offset {
            Offset::Immediate(by) if self.0.eat("!") => Offset::PreIndex(by),
            Offset::Immediate(0) if self.0.eat(",") => {
                Offset::PostIndex(self.number(-512..=504)? as i32)
            }
            offset => offset,
        };
        Ok(Address { base, offset })
    }

    fn index(&mut self, width: Width) -> Result<Offset> {
        let (start, index) = (self.0.start(), self.register()?);
        let (mut extend, mut count) = (None, 0);
        if self.0.eat(",") {
            let named = |name: &str| {
                if name == "lsl" {
                    Some(None)
                } else {
                    Extend::named(name).map(Some)
                }
            };
            extend = self.word("a shift or an extension", named)?;
            count = if self.sees_number() {
                self.number(0..=3)? as u32
            } else {
                0
            };
        }
        // Published tests name the whole X register where only its low half is extended.
        let width_used = extend.map_or(Width::Double, Extend::width);
        if !(Width::Word..=index.width).contains(&width_used) || extend == Some(Extend::Uxtx) {
            return self.invalid(
                start,
                "an index is an X register, or a W register with SXTW or UXTW",
            );
        }
        if count != 0 && count != width.bytes().ilog2() {
            return self.invalid(
                start,
                "an index can be scaled only by the size of the access",
            );
        }
        Ok(Offset::Register(index, extend, count as u8))
    }

    /// An address that may have no offset.
    fn next_base(&mut self) -> Result<Gpr> {
        let start = self.0.start();
        match self.next_address(Width::Byte)? {
            Address {
                base,
                offset: Offset::Immediate(0),
            } => Ok(base),
            _ => self.invalid(start, "this instruction's address takes no offset"),
        }
    }

    /// The address of `LDAPUR` or `STLUR`.
    fn next_unscaled(&mut self) -> Result<Address> {
        let start = self.0.start();
        match self.next_address(Width::Byte)? {
            address @ Address {
                offset: Offset::Immediate(-256..=255),
                ..
            } => Ok(address),
            _ => self.invalid(
                start,
                "this instruction's offset must be a constant from -256 to 255",
            ),
        }
    }

    /// The register that an access reads or writes, and the width of the access.
    fn data(&mut self, stated: Option<Width>) -> Result<(Register, Width)> {
        let register = self.sized(stated)?;
        let width = stated.unwrap_or(register.width);
        Ok((register, width))
    }

    pub(super) fn access(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let stem = |stems: &[&str]| {
            stems
                .iter()
                .find_map(|stem| narrow(mnemonic.strip_prefix(stem)?))
        };
        let signed = |stems: &[&str]| {
            stems
                .iter()
                .find_map(|stem| match mnemonic.strip_prefix(stem)? {
                    "w" => Some(Width::Word),
                    letter => narrow(letter)?,
                })
        };
        let bare = |base| Address {
            base,
            offset: Offset::Immediate(0),
        };
        Ok(Some(match mnemonic.as_bytes() {
            [b'l', b'd', ..] | [b's', b't' | b'w', ..] | [b'c', b'a', ..] => {
                if let Some(stated) = stem(&["ldr", "ldur"]) {
                    let (to, width) = self.data(stated)?;
                    let address = self.next_address(width)?;
                    let is_ldur =
                        mnemonic == "ldur" && matches!(address.offset, Offset::Immediate(_));
                    Instruction::Load {
                        ordering: Ordering::Plain,
                        width,
                        signed: false,
                        to,
                        address,
                        is_ldur,
                    }
                } else if let Some(stated) = stem(&["str", "stur"]) {
                    let (from, width) = self.data(stated)?;
                    Instruction::Store {
                        ordering: Ordering::Plain,
                        width,
                        from,
                        address: self.next_address(width)?,
                    }
                } else if let Some(stated) = stem(&["ldar", "ldapr"]) {
                    let ordering = if mnemonic.starts_with("ldar") {
                        Ordering::Acquire
                    } else {
                        Ordering::AcquirePc
                    };
                    let (to, width) = self.data(stated)?;
                    let address = bare(self.next_base()?);
                    Instruction::Load {
                        ordering,
                        width,
                        signed: false,
                        to,
                        address,
                        is_ldur: false,
                    }
                } else if let Some(stated) = stem(&["stlr"]) {
                    let (from, width) = self.data(stated)?;
                    Instruction::Store {
                        ordering: Ordering::Release,
                        width,
                        from,
                        address: bare(self.next_base()?),
                    }
                } else if let Some(stated) = stem(&["ldapur"]) {
                    let ((to, width), address) = (self.data(stated)?, self.next_unscaled()?);
                    Instruction::Load {
                        ordering: Ordering::AcquirePc,
                        width,
                        signed: false,
                        to,
                        address,
                        is_ldur: false,
                    }
                } else if let Some(stated) = stem(&["stlur"]) {
                    let (from, width) = self.data(stated)?;
                    Instruction::Store {
                        ordering: Ordering::Release,
                        width,
                        from,
                        address: self.next_unscaled()?,
                    }
                } else if let Some(stated) = stem(&["ldxr", "ldaxr"]) {
                    let (to, width) = self.data(stated)?;
                    Instruction::LoadExclusive {
                        acquire: mnemonic.starts_with("lda"),
                        width,
                        to,
                        base: self.next_base()?,
                    }
                } else if let Some(stated) = stem(&["stxr", "stlxr"]) {
                    let status = self.sized(Some(Width::Word))?;
                    self.0.expect(",")?;
                    let ((from, width), base) = (self.data(stated)?, self.next_base()?);
                    Instruction::StoreExclusive {
                        release: mnemonic.starts_with("stl"),
                        width,
                        status,
                        from,
                        base,
                    }
                } else if let Some(width) = signed(&["ldrs", "ldurs"]) {
                    let (to, address) = (self.wider_than(width)?, self.next_address(width)?);
                    Instruction::Load {
                        ordering: Ordering::Plain,
                        width,
                        signed: true,
                        to,
                        address,
                        is_ldur: false,
                    }
                } else if let Some(width) = signed(&["ldapurs"]) {
                    let (to, address) = (self.wider_than(width)?, self.next_unscaled()?);
                    Instruction::Load {
                        ordering: Ordering::AcquirePc,
                        width,
                        signed: true,
                        to,
                        address,
                        is_ldur: false,
                    }
                } else if matches!(mnemonic, "ldp" | "ldpsw" | "stp" | "ldnp" | "stnp") {
                    self.pair(mnemonic)?
                } else if matches!(mnemonic, "ldxp" | "ldaxp") {
                    let (to, base) = (self.halves()?, self.next_base()?);
                    Instruction::LoadExclusivePair {
                        acquire: mnemonic == "ldaxp",
                        to,
                        base,
                    }
                } else if matches!(mnemonic, "stxp" | "stlxp") {
                    let status = self.sized(Some(Width::Word))?;
                    self.0.expect(",")?;
                    let (from, base) = (self.halves()?, self.next_base()?);
                    Instruction::StoreExclusivePair {
                        release: mnemonic == "stlxp",
                        status,
                        from,
                        base,
                    }
                } else if let Some((ordering, "")) = mnemonic.strip_prefix("casp").map(ordering) {
                    let expected = self.halves()?;
                    self.0.expect(",")?;
                    Instruction::CompareSwapPair {
                        ordering,
                        expected,
                        new: self.halves()?,
                        base: self.next_base()?,
                    }
                } else {
                    return self.atomic(mnemonic);
                }
            }
            _ => return Ok(None),
        }))
    }

    /// The register of a load that extends the sign.
    fn wider_than(&mut self, width: Width) -> Result<Register> {
        self.sized((width == Width::Word).then_some(Width::Double))
    }

    /// The two registers of an atomic access to a pair.
    fn halves(&mut self) -> Result<[Register; 2]> {
        let (start, first) = (self.0.start(), self.register()?);
        if first.width == Width::Double {
            return Err(self
                .0
                .since(start)
                .error(Syntax::unsupported("atomic accesses of 128 bits")));
        }
        Ok([first, self.next(Width::Word)?])
    }

    fn pair(&mut self, mnemonic: &str) -> Result<Instruction> {
        let (signed, non_temporal) = (mnemonic == "ldpsw", mnemonic.ends_with("np"));
        let first = self.sized(signed.then_some(Width::Double))?;
        let second = self.next(first.width)?;
        let (start, address) = (self.0.start(), self.next_address(first.width)?);
        match address.offset {
            Offset::Register(..) => self.invalid(start, "a pair's offset must be a constant"),
            Offset::PreIndex(_) | Offset::PostIndex(_) if non_temporal => {
                self.invalid(start, "this instruction cannot change its base")
            }
            _ if mnemonic.starts_with("st") => Ok(Instruction::StorePair {
                non_temporal,
                from: [first, second],
                address,
            }),
            _ => Ok(Instruction::LoadPair {
                signed,
                non_temporal,
                to: [first, second],
                address,
            }),
        }
    }

    fn atomic(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        let operation = |length: usize| {
            let (name, rest) = mnemonic[2..].split_at_checked(length)?;
            Some((
                Some(AtomicOp::named(name).filter(|op| *op != AtomicOp::Swap)?),
                rest,
            ))
        };
        let (op, rest) = match mnemonic.split_at_checked(3) {
            Some(("cas", rest)) => (None, rest),
            Some(("swp", rest)) => (Some(AtomicOp::Swap), rest),
            _ if let Some(found) = operation(3)
                .or(operation(4))
                .filter(|_| matches!(&mnemonic[..2], "ld" | "st")) =>
            {
                found
            }
            _ => return Ok(None),
        };
        let ((ordering, letter), returns) = (ordering(rest), !mnemonic.starts_with("st"));
        let Some(stated) = narrow(letter).filter(|_| returns || !ordering.acquires()) else {
            return Ok(None);
        };
        let (from, width) = self.data(stated)?;
        Ok(Some(match op {
            Some(op) => {
                let to = returns.then(|| self.next(from.width)).transpose()?;
                Instruction::Atomic {
                    op,
                    ordering,
                    width,
                    from,
                    to,
                    base: self.next_base()?,
                }
            }
            None => {
                let new = self.next(from.width)?;
                Instruction::CompareSwap {
                    ordering,
                    width,
                    expected: from,
                    new,
                    base: self.next_base()?,
                }
            }
        }))
    }
}
