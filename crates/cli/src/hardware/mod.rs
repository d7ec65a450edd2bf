//! What the commands that run tests, or judge their results, share.

pub mod check;
pub mod export;
pub mod launch;
mod options;
pub mod publish;
pub mod runs;
mod target;

pub use options::{SettingOptions, test_layers};
pub use target::Target;
