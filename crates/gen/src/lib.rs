//! Litmus tests from cycles of relaxations.
