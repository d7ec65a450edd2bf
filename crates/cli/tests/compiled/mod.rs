//! `litmus` on tests in C, with the `cc` that Rust links with.
//!
//! Other tests run meanwhile, so these keep to one CPU, and need no weak outcome from the machine.
#![cfg(target_os = "linux")]

mod compilers;
mod meaning;
mod mishaps;

use crate::tools::shipped;

/// Store buffering with release and acquire.
fn store_buffering() -> String {
    shipped("c/SB+rel+acq")
}

/// A test with this code, whose first line is the third of the file.
fn test_of(name: &str, code: &str) -> String {
    format!("C {name}\n{{}}\n{code}\nexists (x=0)\n")
}
