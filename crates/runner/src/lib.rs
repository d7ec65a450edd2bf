//! Runs litmus tests on real processors.
