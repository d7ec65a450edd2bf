//! Tells an x86 instruction that tests cannot use from a word that is no instruction.

use super::SuffixedOp;
use crate::risc::{RefusedFeature, refusal_among};
use iced_x86::Mnemonic;
use litmuskit_format::Syntax;

const REFUSED: &[RefusedFeature] = &[
    RefusedFeature {
        name: "non-temporal accesses other than `movnti`",
        prefixes: &["movnt", "vmovnt", "movdir"],
    },
    RefusedFeature {
        name: "cache flushes",
        prefixes: &["clflush", "clwb"],
    },
    RefusedFeature {
        name: "string instructions",
        prefixes: &["rep", "stos", "lods", "scas", "movsl"],
    },
    RefusedFeature {
        name: "atomic accesses of 128 bits",
        prefixes: &["cmpxchg16b"],
    },
    RefusedFeature {
        name: "conditions on parity",
        prefixes: &["jp", "jnp", "setp", "setnp", "cmovp", "cmovnp"],
    },
    RefusedFeature {
        name: "transactions",
        prefixes: &["xacquire", "xrelease", "xbegin", "xend", "xabort"],
    },
];

/// The error for a `mnemonic` that is not read, which the test has as `written`.
pub(super) fn refusal(mnemonic: &str, written: &str) -> Syntax {
    if let Some(refusal) = refusal_among(REFUSED, mnemonic, written) {
        return refusal;
    }
    match SuffixedOp::named(mnemonic, machine_mnemonic) {
        Some(_) => Syntax::unsupported(format!("the instruction `{written}`")),
        None => Syntax::unknown("instruction", written),
    }
}

/// The machine's operation of that name, in Intel's spelling.
fn machine_mnemonic(name: &str) -> Option<Mnemonic> {
    let mut real = Mnemonic::values().filter(|&own| own != Mnemonic::INVALID);
    real.find(|own| format!("{own:?}").eq_ignore_ascii_case(name))
}
