//! The list of architectures. A new one adds a line to each of the two lists here.

use crate::c::{Setting, parse_code};
use crate::{Arch, Operation, Test};
use litmuskit_format::{ArchitectureName, Source, Syntax, SyntaxError, architecture_name};

/// Every architecture.
#[rustfmt::skip]
pub static ARCHITECTURES: &[Arch] = &[
    &crate::x86::X86, &crate::x86::X86_64,
    &crate::c::C,
    &crate::ppc::Ppc,
    &crate::aarch64::AArch64,
    &crate::riscv::RiscV,
];

/// Declares [`Instruction`], with a variant for each architecture's own type of instruction.
macro_rules! instructions {
    ($($variant:ident($type:ty),)*) => {
        /// An instruction of any architecture.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Instruction {
            $(#[doc = concat!("One of ", stringify!($variant), ".")] $variant($type),)*
        }

        impl Instruction {
            /// The instruction, behind the trait that all share.
            pub fn operation(&self) -> &dyn Operation {
                match self { $(Self::$variant(instruction) => instruction,)* }
            }

            /// The instruction, to be changed.
            pub fn operation_mut(&mut self) -> &mut dyn Operation {
                match self { $(Self::$variant(instruction) => instruction,)* }
            }
        }

        $(impl From<$type> for Instruction {
            fn from(instruction: $type) -> Self {
                Self::$variant(instruction)
            }
        })*
    };
}

instructions! {
    X86(crate::x86::Instruction),
    C(crate::c::Function),
    Ppc(crate::ppc::Instruction),
    AArch64(crate::aarch64::Instruction),
    RiscV(crate::riscv::Instruction),
}

/// The architecture of that name, in either letter case.
pub fn architecture(name: &str) -> Option<Arch> {
    ARCHITECTURES
        .iter()
        .copied()
        .find(|arch| arch.name().eq_ignore_ascii_case(name))
}

/// Reads a .litmus file of any architecture. One in C can include only the standard headers.
pub fn parse_test(source: &Source) -> Result<Test, SyntaxError> {
    let mut test = read_layout(source)?;
    if !test.arch.is_assembly() {
        parse_code(&mut test, &mut source.clone(), Setting::default())?;
    }
    Ok(test)
}

/// The same with the macros and headers of a setting. Those that are included are added to `source`.
pub fn parse_test_with(source: &mut Source, setting: Setting) -> Result<Test, SyntaxError> {
    let mut test = read_layout(source)?;
    if !test.arch.is_assembly() {
        parse_code(&mut test, source, setting)?;
    }
    Ok(test)
}

/// Reads all of a test but the inside of its functions.
fn read_layout(source: &Source) -> Result<Test, SyntaxError> {
    let ArchitectureName { name, span } = architecture_name(source)?;
    let Some(arch) = architecture(name) else {
        return Err(span.error(Syntax::unknown("architecture", name)));
    };
    Test::parse(arch, source)
}
