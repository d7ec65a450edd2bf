//! The models that tests are simulated with: built in, or read from files.

use crate::shell::System;

pub use litmuskit_toolkit::models::ModelOptions;

/// The toolkit's [`Models`](litmuskit_toolkit::models::Models), with this system's files and clock.
///
/// `Models::default()` gives each architecture its own model, `Models::named("sc")` one built-in
/// model or file for all, and `Models::new` whatever some [`ModelOptions`] say.
pub type Models = litmuskit_toolkit::models::Models<System>;
