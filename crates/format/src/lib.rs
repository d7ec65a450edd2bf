//! The .litmus container, conditions, states and logs. Knows no instruction set.

pub mod by_name;
mod condition;
mod edit;
mod error;
pub mod limits;
mod litmus;
pub mod log;
mod scanner;
mod source;
mod state;

pub use condition::{Atom, Condition, Prop, Quantifier, Term};
pub use edit::Edit;
pub use error::{Syntax, SyntaxError};
pub use litmus::{
    ArchitectureName, BranchOffset, Declared, Dialect, Directive, Init, Line, LineItem,
    ObservedPlace, Style, Test, architecture_name, name_of_test,
};
pub use scanner::{Comments, Scanner};
pub use source::{Located, Source, SourceFile, Span};
pub use state::{Place, ThreadId, Value};

/// A short name that is cheap to clone: a location, a register, a label.
pub type Name = smol_str::SmolStr;
