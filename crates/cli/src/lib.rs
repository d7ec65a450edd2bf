//! The litmuskit commands.

pub mod commands;
pub mod hardware;
pub mod models;
pub mod shell;

pub use litmuskit_arch as arch;
pub use litmuskit_cat as cat;
pub use litmuskit_format as format;
pub use litmuskit_gen as generate;
pub use litmuskit_offence as offence;
pub use litmuskit_report as report;
pub use litmuskit_runner as runner;
pub use litmuskit_sim as sim;
