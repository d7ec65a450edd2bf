//! Rebuilds the commands when a file is added to the folder that they embed.

fn main() {
    println!("cargo::rerun-if-changed=configs");
}
