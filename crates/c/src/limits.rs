//! The limits on what the preprocessor does. Input past one is refused.

/// How many tokens may be read or made in all, those inside macros and their arguments included.
pub const TOKENS: usize = 2_000_000;
/// How many times files may be included.
pub const INCLUSIONS: usize = 2000;
/// How long a token may be that `#` or `##` makes, in bytes.
pub const MADE_TOKEN_BYTES: usize = 4096;
