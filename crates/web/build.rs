//! Rebuilds the engine when a file is added to the folder that it embeds, and gives it as much stack as
//! the commands have.

use std::env;

/// Input that nests or recurses up to the limits needs more than the 1 MiB that is usual for WebAssembly.
const STACK_BYTES: usize = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=../../configs");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|name| name == "wasm32") {
        println!("cargo::rustc-link-arg=-zstack-size={STACK_BYTES}");
    }
}
