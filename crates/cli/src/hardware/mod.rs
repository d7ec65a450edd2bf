//! What the commands that run tests, or judge their results, share.

pub mod archive;
pub mod check;
mod compiled;
pub mod export;
pub mod launch;
mod machine;
mod options;
pub mod publish;
pub mod runs;

pub use machine::TestMachine;
pub use options::{SettingOptions, test_layers};
