//! Reads the AArch64 instructions that access memory, and their addresses.

use super::{Parser, Result};
use crate::aarch64::{Address, AtomicOp, Extend, Gpr, Instruction, Offset, Register, ZERO};
use crate::ir::Width;
use crate::vocabulary::Ordering::{self, Acquire, AcquirePc, Plain, Release};
use std::ops::RangeInclusive;

/// The offsets that some instruction can have in brackets: from the least of a pair of `X`
/// registers to the greatest of a single one.
const OFFSETS: RangeInclusive<i64> = -512..=32760;
/// The same after the brackets, where pairs reach furthest both ways.
const POST_INDEX_OFFSETS: RangeInclusive<i64> = -512..=504;

/// Takes any `b` or `h` off the end of a mnemonic, and gives the width that it states.
fn take_width(mnemonic: &mut &str) -> Option<Width> {
    for (letter, width) in [('b', Width::Byte), ('h', Width::Half)] {
        if let Some(stem) = mnemonic.strip_suffix(letter) {
            *mnemonic = stem;
            return Some(width);
        }
    }
    None
}

/// Takes any `a`, `l` or `al` off the end of an atomic operation's mnemonic.
fn take_ordering(mnemonic: &mut &str) -> Ordering {
    let release = mnemonic.ends_with('l');
    *mnemonic = mnemonic.strip_suffix('l').unwrap_or(mnemonic);
    let acquire = mnemonic.ends_with('a');
    *mnemonic = mnemonic.strip_suffix('a').unwrap_or(mnemonic);
    Ordering::from_bits(acquire, release)
}

/// The operation of a mnemonic such as `ldadd`, where `prefix` is its `ld` or its `st`.
fn atomic_op_after(prefix: &str, mnemonic: &str) -> Option<AtomicOp> {
    let name = mnemonic.strip_prefix(prefix)?;
    AtomicOp::named(name).filter(|op| *op != AtomicOp::Swap)
}

/// The addresses that a load or a store of one register takes.
#[derive(Clone, Copy)]
enum Addressing {
    /// All of them.
    Any,
    /// Only `[base]`.
    BaseOnly,
    /// `[base,#offset]`, with an offset of nine bits.
    Unscaled,
}

/// The register that an access reads or writes.
struct DataRegister {
    register: Register,
    /// The width of the access.
    width: Width,
}

impl Parser<'_, '_> {
    pub(super) fn access(&mut self, mnemonic: &str) -> Result<Option<Instruction>> {
        use Addressing::{Any, BaseOnly, Unscaled};
        let mut stem = mnemonic;
        let stated = take_width(&mut stem);
        let instruction = match (stem, stated) {
            ("ldur", None) => self.ldur()?,
            ("ldr" | "ldur", _) => self.load(Plain, stated, Any)?,
            ("ldar", _) => self.load(Acquire, stated, BaseOnly)?,
            ("ldapr", _) => self.load(AcquirePc, stated, BaseOnly)?,
            ("ldapur", _) => self.load(AcquirePc, stated, Unscaled)?,

            ("ldrs" | "ldurs", Some(width)) => self.signed_load(Plain, width, Any)?,
            ("ldrsw" | "ldursw", None) => self.signed_load(Plain, Width::Word, Any)?,
            ("ldapurs", Some(width)) => self.signed_load(AcquirePc, width, Unscaled)?,
            ("ldapursw", None) => self.signed_load(AcquirePc, Width::Word, Unscaled)?,

            ("str" | "stur", _) => self.store(Plain, stated, Any)?,
            ("stlr", _) => self.store(Release, stated, BaseOnly)?,
            ("stlur", _) => self.store(Release, stated, Unscaled)?,

            ("ldlar", _) => {
                let DataRegister { register, width } = self.data_register(stated)?;
                Instruction::LoadLimited {
                    width,
                    to: register,
                    base: self.next_base()?,
                }
            }
            ("stllr", _) => {
                let DataRegister { register, width } = self.data_register(stated)?;
                Instruction::StoreLimited {
                    width,
                    from: register,
                    base: self.next_base()?,
                }
            }

            ("ldp" | "ldpsw" | "stp" | "ldnp" | "stnp", None) => self.pair(stem)?,
            ("ldxr" | "ldaxr", _) => {
                let DataRegister { register, width } = self.data_register(stated)?;
                Instruction::LoadExclusive {
                    acquire: stem == "ldaxr",
                    width,
                    to: register,
                    base: self.next_base()?,
                }
            }
            ("stxr" | "stlxr", _) => {
                let status = self.status_register()?;
                let DataRegister { register, width } = self.data_register(stated)?;
                Instruction::StoreExclusive {
                    release: stem == "stlxr",
                    width,
                    status,
                    from: register,
                    base: self.next_base()?,
                }
            }
            ("ldxp" | "ldaxp", None) => Instruction::LoadExclusivePair {
                acquire: stem == "ldaxp",
                to: self.halves()?,
                base: self.next_base()?,
            },
            ("stxp" | "stlxp", None) => Instruction::StoreExclusivePair {
                release: stem == "stlxp",
                status: self.status_register()?,
                from: self.halves()?,
                base: self.next_base()?,
            },
            _ => return self.atomic(stem, stated),
        };
        Ok(Some(instruction))
    }

    fn load(
        &mut self,
        ordering: Ordering,
        stated: Option<Width>,
        addressing: Addressing,
    ) -> Result<Instruction> {
        let DataRegister { register, width } = self.data_register(stated)?;
        let address = self.next_address_of(addressing, width)?;
        Ok(Instruction::load(ordering, width, register, address))
    }

    /// `LDUR`, which is `LDR` to all but hashes.
    fn ldur(&mut self) -> Result<Instruction> {
        let mut load = self.load(Plain, None, Addressing::Any)?;
        if let Instruction::Load {
            is_ldur, address, ..
        } = &mut load
        {
            *is_ldur = matches!(address.offset, Offset::Immediate(_));
        }
        Ok(load)
    }

    fn signed_load(
        &mut self,
        ordering: Ordering,
        width: Width,
        addressing: Addressing,
    ) -> Result<Instruction> {
        // The register must be wider than the access.
        let to = self.register_x_if(width == Width::Word)?;
        let address = self.next_address_of(addressing, width)?;
        Ok(Instruction::signed_load(ordering, width, to, address))
    }

    fn store(
        &mut self,
        ordering: Ordering,
        stated: Option<Width>,
        addressing: Addressing,
    ) -> Result<Instruction> {
        let DataRegister { register, width } = self.data_register(stated)?;
        let address = self.next_address_of(addressing, width)?;
        Ok(Instruction::store(ordering, width, register, address))
    }

    /// `LDP`, `STP` and their kin.
    fn pair(&mut self, mnemonic: &str) -> Result<Instruction> {
        let signed = mnemonic == "ldpsw";
        let non_temporal = mnemonic.ends_with("np");
        let first = self.register_x_if(signed)?;
        let second = self.next_register(first.width)?;
        let start = self.text.start();
        let address = self.next_address(first.width)?;
        match address.offset {
            Offset::Register(..) => Err(self.invalid(start, "a pair's offset must be a constant")),
            Offset::PreIndex(_) | Offset::PostIndex(_) if non_temporal => {
                Err(self.invalid(start, "this instruction cannot change its base"))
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

    /// `CAS`, `SWP`, `LDADD` and their kin. `stem` is the mnemonic without the letter of the width
    /// that it has `stated`.
    fn atomic(&mut self, mut stem: &str, stated: Option<Width>) -> Result<Option<Instruction>> {
        let ordering = take_ordering(&mut stem);
        let instruction = match stem {
            "cas" => {
                let DataRegister { register, width } = self.data_register(stated)?;
                let new = self.next_register(register.width)?;
                Instruction::CompareSwap {
                    ordering,
                    width,
                    expected: register,
                    new,
                    base: self.next_base()?,
                }
            }
            "casp" if stated.is_none() => {
                let expected = self.halves()?;
                let width = expected[0].width;
                Instruction::CompareSwapPair {
                    ordering,
                    expected,
                    new: [self.next_register(width)?, self.next_register(width)?],
                    base: self.next_base()?,
                }
            }
            "swp" => self.fetching_atomic(AtomicOp::Swap, ordering, stated)?,
            _ if let Some(op) = atomic_op_after("ld", stem) => {
                self.fetching_atomic(op, ordering, stated)?
            }
            // An operation that returns nothing has no acquire form.
            _ if let Some(op) = atomic_op_after("st", stem)
                && !ordering.acquires() =>
            {
                let DataRegister { register, width } = self.data_register(stated)?;
                Instruction::Atomic {
                    op,
                    ordering,
                    width,
                    from: register,
                    to: None,
                    base: self.next_base()?,
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(instruction))
    }

    /// An atomic operation that returns the old value.
    fn fetching_atomic(
        &mut self,
        op: AtomicOp,
        ordering: Ordering,
        stated: Option<Width>,
    ) -> Result<Instruction> {
        let DataRegister { register, width } = self.data_register(stated)?;
        let to = self.next_register(register.width)?;
        Ok(Instruction::Atomic {
            op,
            ordering,
            width,
            from: register,
            to: Some(to),
            base: self.next_base()?,
        })
    }

    /// The register of an access. It decides the width, unless the mnemonic has `stated` one.
    fn data_register(&mut self, stated: Option<Width>) -> Result<DataRegister> {
        let register = match stated {
            Some(width) => self.register_for(width)?,
            None => self.register()?,
        };
        let width = stated.unwrap_or(register.width);
        Ok(DataRegister { register, width })
    }

    /// The register that says whether a store-exclusive failed, and the comma after it.
    fn status_register(&mut self) -> Result<Register> {
        let status = self.register_for(Width::Word)?;
        self.text.expect(",")?;
        Ok(status)
    }

    /// The two registers of an atomic access to a pair.
    fn halves(&mut self) -> Result<[Register; 2]> {
        let first = self.register()?;
        let second = self.next_register(first.width)?;
        Ok([first, second])
    }

    /// The address of an access of `width`, which must be one that `addressing` allows.
    fn next_address_of(&mut self, addressing: Addressing, width: Width) -> Result<Address> {
        match addressing {
            Addressing::Any => self.next_address(width),
            Addressing::BaseOnly => Ok(Address::new(self.next_base()?, 0)),
            Addressing::Unscaled => self.next_unscaled_address(),
        }
    }

    /// An address that must have no offset.
    fn next_base(&mut self) -> Result<Gpr> {
        let start = self.text.start();
        let address = self.next_address(Width::Byte)?;
        if address.has_offset() {
            return Err(self.invalid(start, "this instruction's address takes no offset"));
        }
        Ok(address.base)
    }

    /// The address of `LDAPUR` or `STLUR`.
    fn next_unscaled_address(&mut self) -> Result<Address> {
        let start = self.text.start();
        let address = self.next_address(Width::Byte)?;
        if !matches!(address.offset, Offset::Immediate(-256..=255)) {
            let rule = "this instruction's offset must be a constant from -256 to 255";
            return Err(self.invalid(start, rule));
        }
        Ok(address)
    }

    /// Any address. An index in it may be scaled by `width`.
    fn next_address(&mut self, width: Width) -> Result<Address> {
        self.text.expect(",")?;
        self.text.expect("[")?;
        let start = self.text.start();
        let base = self.register_for(Width::Double)?.gpr;
        if base == ZERO {
            return Err(self.invalid(start, "the zero register cannot be a base"));
        }
        let mut offset = Offset::Immediate(0);
        if self.text.eat(",") {
            offset = if self.sees_number() {
                Offset::Immediate(self.number(OFFSETS)? as i32)
            } else {
                self.index(width)?
            };
        }
        self.text.expect("]")?;
        if let Offset::Immediate(bytes) = offset {
            if self.text.eat("!") {
                offset = Offset::PreIndex(bytes);
            } else if bytes == 0 && self.text.eat(",") {
                offset = Offset::PostIndex(self.number(POST_INDEX_OFFSETS)? as i32);
            }
        }
        Ok(Address { base, offset })
    }

    /// A register as an offset, with any extension and shift.
    fn index(&mut self, width: Width) -> Result<Offset> {
        let start = self.text.start();
        let index = self.register()?;
        let mut extend = None;
        let mut count = 0;
        if self.text.eat(",") {
            if !self.text.keyword("lsl") {
                extend = Some(self.word("a shift or an extension", Extend::named)?);
            }
            if self.sees_number() {
                count = self.number(0..=3)? as u32;
            }
        }
        let is_allowed = match extend {
            None | Some(Extend::Sxtx) => index.width == Width::Double,
            // Published tests name the whole X register where only its low half is extended.
            Some(Extend::Sxtw | Extend::Uxtw) => true,
            Some(_) => false,
        };
        if !is_allowed {
            let rule = "an index is an X register, or a W register with SXTW or UXTW";
            return Err(self.invalid(start, rule));
        }
        if count != 0 && count != width.log2_bytes() {
            let rule = "an index can be scaled only by the size of the access";
            return Err(self.invalid(start, rule));
        }
        Ok(Offset::Register(index, extend, count as u8))
    }
}
