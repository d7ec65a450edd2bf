//! The Power instructions that tests cannot use, by what their mnemonics start with.

use crate::risc::RefusedFeature;

pub(super) const REFUSED: &[RefusedFeature] = &[
    RefusedFeature {
        name: "cache management",
        prefixes: &["dcb", "icb"],
    },
    RefusedFeature {
        name: "page tables",
        prefixes: &["tlb", "slb", "ptesync"],
    },
    RefusedFeature {
        name: "calls and special registers",
        prefixes: &["bl", "bctr", "bd", "mt", "mf", "mcrx"],
    },
    RefusedFeature {
        name: "prefixed instructions other than `pli`",
        prefixes: &["padd", "pl", "pst"],
    },
    RefusedFeature {
        name: "masked rotations by a register",
        prefixes: &["rlwnm", "rldc"],
    },
    RefusedFeature {
        name: "counts of ones and of trailing zeros",
        prefixes: &["popcnt", "cnttz"],
    },
    RefusedFeature {
        name: "multiple-word accesses",
        prefixes: &["lmw", "stmw", "lq", "stq"],
    },
    RefusedFeature {
        name: "vectors and floating point",
        prefixes: &["lv", "stv", "lxv", "stxv", "lf", "stf"],
    },
    RefusedFeature {
        name: "vectors and floating point",
        prefixes: &[
            "v", "xs", "xv", "xx", "lx", "stx", "pmx", "dmx", "bcd", "fa", "fc", "fd", "fm", "fn",
            "fre", "fri", "frs", "fs", "ft", "dadd", "dcf", "dcm", "dct", "dde", "ddiv", "den",
            "diex", "dmul", "dqua", "drd", "dri", "drr", "drs", "dsc", "dss", "dst", "dsub",
            "dtst", "dxex",
        ],
    },
    RefusedFeature {
        name: "the overflow bit",
        prefixes: &[
            "addo", "addco", "addeo", "addmeo", "addzeo", "addex", "subo", "subfo", "subfco",
            "subfeo", "subfmeo", "subfzeo", "nego", "mullwo", "mulldo", "divwo", "divwuo", "divdo",
            "divduo", "bso", "bns", "bun", "bnu",
        ],
    },
    RefusedFeature {
        name: "calls and absolute branches",
        prefixes: &[
            "ba", "bca", "bcl", "bcctr", "beqa", "beql", "beqctr", "bnea", "bnel", "bnectr",
            "bgea", "bgel", "bgectr", "bgta", "bgtl", "bgtctr", "addpcis", "lnia",
        ],
    },
    RefusedFeature {
        name: "extended products and quotients",
        prefixes: &["divde", "divwe", "maddhd"],
    },
    RefusedFeature {
        name: "byte-reversed accesses",
        prefixes: &["lhbrx", "lwbrx", "ldbrx", "sthbrx", "stwbrx", "stdbrx"],
    },
    RefusedFeature {
        name: "atomic memory operations",
        prefixes: &["lwat", "ldat", "stwat", "stdat"],
    },
    RefusedFeature {
        name: "string and device accesses",
        prefixes: &[
            "lsw", "stsw", "lbzcix", "lhzcix", "lwzcix", "ldcix", "stbcix", "sthcix", "stwcix",
            "stdcix", "eciwx", "ecowx", "icswx", "copy", "paste", "cpabort", "pbt",
        ],
    },
    RefusedFeature {
        name: "operations on bytes, digits and scattered bits",
        prefixes: &[
            "cmpb", "cmpeqb", "cmprb", "bperm", "brh", "brw", "brd", "cfuged", "cntlzdm", "pdepd",
            "pextd", "prty", "addg6s", "cbcdtd", "cdtbcd", "setb", "darn",
        ],
    },
    RefusedFeature {
        name: "traps, transactions and system calls",
        prefixes: &[
            "tw", "td", "trap", "tabort", "tbegin", "tend", "tcheck", "sc", "rfi", "hrfi", "attn",
            "hash", "wait", "stop", "msg",
        ],
    },
    RefusedFeature {
        name: "other barriers and hints",
        prefixes: &[
            "msync", "mbar", "phwsync", "yield", "miso", "mdoio", "mdoom",
        ],
    },
];
