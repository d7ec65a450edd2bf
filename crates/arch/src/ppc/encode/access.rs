//! The machine code of Power's plain loads and stores.

use super::word::{d_form, x_form};
use crate::encoder::{Assembly, MachineRegister, Operands, PRIMITIVES_ENCODE};
use crate::ir::Width;
use crate::ppc::Address;

/// A load or a store at one width, with the opcodes of its forms that do not update their base.
#[derive(Clone, Copy)]
pub struct PlainAccess {
    mnemonic: &'static str,
    /// Its form with a displacement.
    displaced: DisplacedForm,
    /// The extended opcode of its indexed form.
    indexed: u32,
}

/// How an access with a displacement is encoded.
#[derive(Clone, Copy)]
enum DisplacedForm {
    /// The D form, under this primary opcode. The form that updates has the next one.
    D(u32),
    /// The DS form, whose displacement is a multiple of 4. Its two low bits choose the instruction
    /// instead: they are `plain`, or `updating` if it has a form that updates.
    Ds {
        opcode: u32,
        plain: u32,
        updating: Option<u32>,
    },
}

/// What an indexed form adds to its extended opcode in order to update its base.
const INDEXED_UPDATE: u32 = 32;

const LBZ: PlainAccess = PlainAccess::d_form("lbz", 34, 87);
const LHZ: PlainAccess = PlainAccess::d_form("lhz", 40, 279);
const LHA: PlainAccess = PlainAccess::d_form("lha", 42, 343);
const LWZ: PlainAccess = PlainAccess::d_form("lwz", 32, 23);
const STB: PlainAccess = PlainAccess::d_form("stb", 38, 215);
const STH: PlainAccess = PlainAccess::d_form("sth", 44, 407);
const STW: PlainAccess = PlainAccess::d_form("stw", 36, 151);
const LWA: PlainAccess = PlainAccess {
    mnemonic: "lwa",
    displaced: DisplacedForm::Ds {
        opcode: 58,
        plain: 2,
        updating: None,
    },
    indexed: 341,
};
pub const LD: PlainAccess = PlainAccess {
    mnemonic: "ld",
    displaced: DisplacedForm::Ds {
        opcode: 58,
        plain: 0,
        updating: Some(1),
    },
    indexed: 21,
};
pub const STD: PlainAccess = PlainAccess {
    mnemonic: "std",
    displaced: DisplacedForm::Ds {
        opcode: 62,
        plain: 0,
        updating: Some(1),
    },
    indexed: 149,
};

impl PlainAccess {
    const fn d_form(mnemonic: &'static str, primary: u32, indexed: u32) -> Self {
        Self {
            mnemonic,
            displaced: DisplacedForm::D(primary),
            indexed,
        }
    }

    /// The load of a width. Only those of half words and words can be `signed`.
    pub fn load(width: Width, signed: bool) -> Self {
        match width {
            Width::Byte => LBZ,
            Width::Half if signed => LHA,
            Width::Half => LHZ,
            Width::Word if signed => LWA,
            Width::Word => LWZ,
            Width::Double => LD,
        }
    }

    pub fn store(width: Width) -> Self {
        match width {
            Width::Byte => STB,
            Width::Half => STH,
            Width::Word => STW,
            Width::Double => STD,
        }
    }

    /// Emits the access between `data` and a test's `address`, if the machine has such a form.
    pub fn emit(
        self,
        data: MachineRegister,
        address: &Address,
        update: bool,
        names: &mut dyn Operands,
        out: &mut Assembly,
    ) -> Option<()> {
        let base = names.gpr(address.base());
        if update && base == 0 {
            return None;
        }
        let name = self.mnemonic;
        let suffix = if update { "u" } else { "" };
        match address {
            Address::Indexed(_, index) => {
                let index = names.gpr(index);
                let extended = if update {
                    self.indexed + INDEXED_UPDATE
                } else {
                    self.indexed
                };
                let word = x_form(extended, data, base, index);
                out.word(word, format_args!("{name}{suffix}x {data},{base},{index}"));
            }
            Address::Displaced(offset, _) => {
                let word = self.displaced_word(data, base, (*offset).into(), update)?;
                out.word(word, format_args!("{name}{suffix} {data},{offset}({base})"));
            }
        }
        Some(())
    }

    /// Emits one of the runner's own accesses, at `offset(base)`.
    pub fn emit_own(
        self,
        data: MachineRegister,
        base: MachineRegister,
        offset: i32,
        out: &mut Assembly,
    ) {
        let update = false;
        let word = self
            .displaced_word(data, base, offset, update)
            .expect(PRIMITIVES_ENCODE);
        let name = self.mnemonic;
        out.word(word, format_args!("{name} {data},{offset}({base})"));
    }

    fn displaced_word(
        self,
        data: MachineRegister,
        base: MachineRegister,
        offset: i32,
        update: bool,
    ) -> Option<u32> {
        match self.displaced {
            DisplacedForm::D(opcode) if update => Some(d_form(opcode + 1, data, base, offset)),
            DisplacedForm::D(opcode) => Some(d_form(opcode, data, base, offset)),
            DisplacedForm::Ds { .. } if offset % 4 != 0 => None,
            DisplacedForm::Ds {
                opcode,
                plain,
                updating,
            } => {
                let low_bits = if update { updating? } else { plain };
                Some(d_form(opcode, data, base, offset) | low_bits)
            }
        }
    }
}
