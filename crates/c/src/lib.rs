//! The syntax of C, from text to a tree. What the tree means is for `litmuskit-arch` to say.
//!
//! The preprocessor is this crate's own, and not the user's compiler's, for two reasons. It must run
//! where there are no processes, as in a browser. And each token must remember where it was written,
//! so that a repair can edit the user's own text.

mod extents;
pub mod lex;
pub mod limits;
mod literal;
pub mod parse;
pub mod preprocess;
mod print;
pub mod syntax;

pub use extents::Extents;

use litmuskit_format::SyntaxError;

type Result<T> = std::result::Result<T, SyntaxError>;
