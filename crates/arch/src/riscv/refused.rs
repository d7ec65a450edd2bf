//! The RISC-V instructions that tests cannot use, by what their mnemonics start with.

use crate::risc::RefusedFeature;

pub(super) const REFUSED: &[RefusedFeature] = &[
    RefusedFeature {
        name: "page tables",
        prefixes: &["sfence", "hfence", "sinval"],
    },
    RefusedFeature {
        name: "control registers and traps",
        prefixes: &["csr", "ecall", "ebreak", "mret", "sret", "wfi"],
    },
    RefusedFeature {
        name: "cache management",
        prefixes: &["cbo", "prefetch"],
    },
    RefusedFeature {
        name: "calls and code addresses",
        prefixes: &["jal", "jr", "call", "tail", "auipc", "la", "lla"],
    },
    RefusedFeature {
        name: "atomics beyond the A extension",
        prefixes: &["amo"],
    },
    RefusedFeature {
        name: "vectors and floating point",
        prefixes: &[
            "v", "fl", "fs", "fm", "fadd", "fc", "fdiv", "feq", "fg", "fn", "fabs", "frcsr",
            "frrm", "frflags", "fround",
        ],
    },
    RefusedFeature {
        name: "compressed instructions",
        prefixes: &["c.", "cm."],
    },
    RefusedFeature {
        name: "the bit-manipulation extensions",
        prefixes: &[
            "andn", "orn", "xnor", "clz", "ctz", "cpop", "max", "min", "rol", "ror", "rev8",
            "brev8", "orc.b", "bclr", "bext", "binv", "bset", "clmul", "pack", "sh1add", "sh2add",
            "sh3add", "add.uw", "slli.uw", "czero",
        ],
    },
    RefusedFeature {
        name: "reservations of other sizes, and waiting on one",
        prefixes: &["lr.", "sc.", "wrs."],
    },
    RefusedFeature {
        name: "locality hints",
        prefixes: &["ntl."],
    },
    RefusedFeature {
        name: "counters, traps and guests",
        prefixes: &[
            "rdcycle",
            "rdtime",
            "rdinstret",
            "unimp",
            "hlv",
            "hsv",
            "hinval",
        ],
    },
];
