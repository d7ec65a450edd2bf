//! Rebuilds the commands when a file is added to the folder that they embed, and gives them the
//! same room for their stack on every system.

use std::env;

/// What Linux and macOS give the main thread. Input that nests or recurses up to the limits
/// needs more than 1 MiB.
const STACK_BYTES: usize = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=configs");

    // Windows takes the size from the program's file, where the linker puts 1 or 2 MiB.
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "msvc");
        if is_msvc {
            println!("cargo::rustc-link-arg=/STACK:{STACK_BYTES}");
        } else {
            println!("cargo::rustc-link-arg=-Wl,--stack,{STACK_BYTES}");
        }
    }
}
