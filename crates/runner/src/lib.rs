//! Runs litmus tests on real processors. `docs/runner.md` describes the design.
//!
//! ```no_run
//! use litmuskit_runner::{Host, Runner, Settings};
//! # fn demo(test: &litmuskit_arch::Test) -> Result<(), litmuskit_runner::RunError> {
//! let settings = Settings { until_seen: true, ..Settings::default() };
//! let runner = Runner { host: &Host::detect(), settings: &settings, stop: &|| false };
//! print!("{}", runner.run(test, None)?);
//! # Ok(()) }
//! ```
//!
//! On Windows and macOS, the program's `main` must start with [`serve_if_child`].

pub mod campaign;
mod compiled;
mod compiler;
mod error;
mod harness;
mod host;
pub mod os;
mod record;
mod run;
pub mod settings;
mod spawned;
mod topology;
mod tune;
mod ways;

pub use compiled::{COMPILED_TOGETHER, CompiledTest};
pub use compiler::{CompileError, Compiler};
pub use error::{Cause, Fault, RunError};
pub use host::Host;
pub use run::Runner;
pub use settings::Settings;
pub use spawned::serve_if_child;
pub use topology::{Shape, ShapeError, Topology};
pub use ways::Ways;
