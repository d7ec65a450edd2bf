//! The AArch64 instructions that tests cannot use, by what their mnemonics start with.

use crate::risc::RefusedFeature;

pub(super) const REFUSED: &[RefusedFeature] = &[
    RefusedFeature {
        name: "page tables",
        prefixes: &["tlbi", "at"],
    },
    RefusedFeature {
        name: "memory tags",
        prefixes: &["stg", "stzg", "st2g", "stz2g", "ldg", "irg", "addg"],
    },
    RefusedFeature {
        name: "instruction fetch and cache management",
        prefixes: &["ic", "dc", "prfm"],
    },
    RefusedFeature {
        name: "system registers and exceptions",
        prefixes: &["msr", "mrs", "svc", "hvc", "eret", "udf", "brk", "wf"],
    },
    RefusedFeature {
        name: "arithmetic with carry",
        prefixes: &["adc", "sbc", "ngc"],
    },
    RefusedFeature {
        name: "counts of bits other than leading zeros",
        prefixes: &["cls", "ctz", "cnt"],
    },
    RefusedFeature {
        name: "absolute values, minima and maxima of registers",
        prefixes: &["abs", "smin", "smax", "umin", "umax"],
    },
    RefusedFeature {
        name: "calls and code addresses",
        prefixes: &["bl", "br", "adr", "gcs", "pac", "aut", "xpac"],
    },
    RefusedFeature {
        name: "ordered accesses to pairs",
        prefixes: &["ldiapp", "stilp", "ldap", "stlp"],
    },
    RefusedFeature {
        name: "vectors",
        prefixes: &[
            "ld1", "ld2", "ld3", "ld4", "st1", "st2", "st3", "st4", "movi", "dup", "ptrue",
            "while", "index", "fmov",
        ],
    },
    RefusedFeature {
        name: "unprivileged accesses",
        prefixes: &["ldtr", "sttr"],
    },
    RefusedFeature {
        name: "accesses of 64 bytes",
        prefixes: &["ld64b", "st64b"],
    },
    RefusedFeature {
        name: "other atomic operations on 128 bits or on page tables",
        prefixes: &["swpp", "ldclrp", "ldsetp", "rcw"],
    },
    RefusedFeature {
        name: "copying and setting memory",
        prefixes: &["cpy", "sete", "setg", "setm", "setp"],
    },
    RefusedFeature {
        name: "pointer authentication",
        prefixes: &["ldra", "reta"],
    },
    RefusedFeature {
        name: "transactions",
        prefixes: &["tstart", "tcommit", "tcancel", "ttest"],
    },
    RefusedFeature {
        name: "checksums",
        prefixes: &["crc32"],
    },
    RefusedFeature {
        name: "changes to single flags",
        prefixes: &["rmif", "setf", "cfinv", "axflag", "xaflag"],
    },
    RefusedFeature {
        name: "branches with a hint, or on `NV`",
        prefixes: &["bc.", "b.nv"],
    },
    RefusedFeature {
        name: "arithmetic on tagged pointers, and on the length of vectors",
        prefixes: &[
            "gmi", "subg", "subp", "cmpp", "addpl", "addspl", "addsvl", "addvl", "rdvl", "rdsvl",
            "dec", "inc", "sqdec", "sqinc", "uqdec", "uqinc",
        ],
    },
    RefusedFeature {
        name: "system instructions",
        prefixes: &[
            "sys", "hlt", "smc", "dcps", "drps", "prf", "sb", "ssbb", "pssbb", "esb", "psb", "tsb",
            "clrbhb", "chkfeat", "smstart", "smstop",
        ],
    },
    RefusedFeature {
        name: "floating point and vectors",
        prefixes: &["fcvt", "fjcvt", "smov", "umov", "last", "clast"],
    },
    RefusedFeature {
        name: "clearing a bit field",
        prefixes: &["bfc"],
    },
];
