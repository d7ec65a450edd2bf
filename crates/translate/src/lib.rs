//! Translates a litmus test into a test of another architecture, in one of two ways.
//!
//! [`compiled`] reads back the assembly that a compiler makes of a test in C. A [`Mapping`] is a table
//! of what each access and fence becomes. Both give a [`Translation`], which is an ordinary test and
//! knows how its final states stand to the source's. [`causes`] groups the tests whose translations
//! turn out to be wrong. Nothing here needs an operating system. `docs/translations.md` is the manual.

pub mod causes;
pub mod compiled;
mod error;
mod layout;
mod machine;
pub mod mapping;
mod operation;
mod plan;
mod registers;
mod statement;
mod template;
mod translation;

pub use error::TranslateError;
pub use mapping::Mapping;
pub use operation::{Combination, Operation, OperationKind, Order};
pub use plan::operations_of;
pub use translation::{StateMap, Translation};
