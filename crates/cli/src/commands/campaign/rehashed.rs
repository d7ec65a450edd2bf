//! Which tests had another hash when manifests were of version 1.
//!
//! Their hashes have since been made herdtools7's. The old ones cannot be computed any more, so for
//! these tests alone a hash that differs does not show an edit. The list is kept narrow for that
//! reason. It leaves out C, which version 1 could not run.

use litmuskit_arch::Arch;
use litmuskit_format::{Dialect, LineItem, Place, Style};
use litmuskit_toolkit::Loaded;

/// The header lines that hashes now cover.
const HEADER_KEYS: [&str; 3] = ["MemoryType", "MT", "CacheType"];

fn is_respelt_on_aarch64(mnemonic: &str, operands: &str, written: &str) -> bool {
    match mnemonic {
        "ldur" | "sbfm" | "ubfm" => true,
        "mneg" | "smull" | "smnegl" | "umull" | "umnegl" => true,
        // It is printed as `MUL` if it adds the zero register, but `MUL` itself is as it was.
        "mul" => written.to_ascii_lowercase().contains("madd"),
        "movk" | "movn" | "movz" => operands.contains("lsl"),
        "cset" | "csetm" | "cinc" | "csinc" | "csinv" => ["ge", "lt", "al", "nv"]
            .iter()
            .any(|condition| operands.ends_with(condition)),
        // A comparison with an extended register.
        "subs" => operands.starts_with("wzr") || operands.starts_with("xzr"),
        _ => false,
    }
}

fn is_respelt_on_riscv(mnemonic: &str, operands: &str) -> bool {
    match mnemonic {
        "fence" => operands.is_empty(),
        "sext.w" | "lr.w.rl" | "lr.d.rl" | "sc.w.aq" | "sc.d.aq" => true,
        _ => false,
    }
}

fn is_respelt_on_x86(mnemonic: &str, operands: &str) -> bool {
    let is_between_registers = !operands.contains(['(', '[']);
    mnemonic.starts_with("cmovb") || (mnemonic.starts_with("cmpxchg") && is_between_registers)
}

/// Whether hashes now spell an instruction in another way, given how it is printed, which undoes
/// aliases, and how it was written.
fn is_respelt(arch: Arch, printed: &str, written: &str) -> bool {
    let printed = printed.to_ascii_lowercase();
    let (mnemonic, operands) = printed.split_once(' ').unwrap_or((&printed, ""));
    match arch.name() {
        "AArch64" => is_respelt_on_aarch64(mnemonic, operands, written),
        "RISCV" => is_respelt_on_riscv(mnemonic, operands),
        "X86" | "X86_64" => is_respelt_on_x86(mnemonic, operands),
        _ => false,
    }
}

/// Whether a test holds anything that gave it another hash then.
pub fn had_another_hash(loaded: &Loaded) -> bool {
    let test = &loaded.test;
    // Such a line replaces the hash, then as now.
    if test.info("Hash").is_some() {
        return false;
    }
    if HEADER_KEYS.iter().any(|key| test.info(key).is_some()) {
        return true;
    }
    let initialised = test.init.iter().map(|init| &init.place);
    let observed = test.observed().into_iter().map(|mention| mention.place);
    let mut places = initialised.chain(observed);
    let is_symbolic =
        |place: &Place| matches!(place, Place::Register(_, name) if name.starts_with('%'));
    if places.any(is_symbolic) {
        return true;
    }
    test.threads.iter().flatten().any(|line| {
        let LineItem::Instruction(instruction) = &line.item else {
            return false;
        };
        let mut printed = String::new();
        Arch::print(instruction, Style::Source, &mut printed);
        is_respelt(test.arch, &printed, loaded.source.slice(line.span))
    })
}
