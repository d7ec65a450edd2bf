//! The .litmus container, conditions, states and logs.
