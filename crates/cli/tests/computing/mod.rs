//! Tests that `litmuskit check` gives C programs the meaning that C gives them.

mod cases;
pub mod programs;
mod random;

use crate::tools::{Output, command, folder_of};

/// What `litmuskit check` says of a program.
fn check(text: &str) -> Output {
    let folder = folder_of(&[("program.c", text)]);
    command(&folder, "litmuskit check -j 1 -timeout 60 program.c")
}
