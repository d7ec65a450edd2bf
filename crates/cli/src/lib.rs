//! The litmuskit commands.
