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
mod topology;
mod tune;

pub use compiled::{COMPILED_TOGETHER, CompiledTest};
pub use compiler::{CompileError, Compiler};
pub use error::{Cause, Fault, RunError};
pub use host::Host;
pub use run::Runner;
pub use settings::Settings;
pub use topology::{Shape, ShapeError, Topology};
