//! The search over the executions that a memory model allows.
