//! Instruction sets: their syntax, meaning, idioms and encoding.
//!
//! All knowledge of an architecture lives in its folder, behind the traits of this crate.
//! Everything else works on the common [`ir`], which [`Lower::lower`] gives for any test.

pub mod analysis;
mod architecture;
mod bit_field;
mod carry;
pub mod encoder;
pub mod idioms;
pub mod ir;
mod lower;
mod object;
mod program;
mod registry;
mod risc;
pub mod vocabulary;

pub mod aarch64;
pub mod c;
pub mod ppc;
pub mod riscv;
pub mod x86;

pub use architecture::{Arch, Architecture, ByteOrder, Operation, RegisterView};
pub use lower::{LoneColumn, Lower, PAIR_TAGS, first_wide_pair, lower_column};
pub use object::{Duration, Field, Object};
pub use program::{
    Column, Compare, InitialRegister, Location, NamedRegister, Program, Slot, Storage, Thread,
    Type, UnorderedSteps,
};
pub use registry::{ARCHITECTURES, Instruction, architecture, parse_test, parse_test_with};

/// A litmus test of any architecture.
pub type Test = litmuskit_format::Test<Arch>;
/// A label or an instruction of any architecture.
pub type Line = litmuskit_format::Line<Instruction>;
