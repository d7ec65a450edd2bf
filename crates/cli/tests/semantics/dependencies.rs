//! Which dependencies enter, cross and leave atomic, conditional and non-temporal accesses.

use super::{case, check, varied};
use crate::simulating::model;
use crate::tools::{parse, record};
use litmuskit::format::log::Observation::{Never, Sometimes};

#[test]
fn a_successful_conditional_store_on_power_depends_on_its_reserved_load() {
    for (letter, store, ty) in [
        ("b", "stb", "int8_t"),
        ("h", "sth", "int16_t"),
        ("w", "stw", "int"),
        ("d", "std", "long"),
    ] {
        let declared = format!("{{ {ty} y;");
        let flag = format!("{store} r1,0(r3)");
        let reserve = format!("l{letter}arx");
        let conditional = format!("st{letter}cx.");
        let sized = [
            ("{", &*declared),
            ("stw r1,0(r3)", &flag),
            ("lwarx", &reserve),
            ("stwcx.", &conditional),
        ];
        check(&varied("ppc-xchg-acquire", &sized), Never);
    }
    // It is only a control dependency, which a load may pass.
    check(&varied("ppc-xchg-acquire", &[("isync", "")]), Sometimes);
}

#[test]
fn so_does_the_branch_inside_a_macro() {
    let macro_call = [
        ("lwarx r4,r0,r2", "FNO(r4,r2)"),
        ("stwcx. r1,r0,r2", ""),
        ("bne L0", ""),
    ];
    check(&varied("ppc-xchg-acquire", &macro_call), Never);
}

#[test]
fn it_also_depends_on_the_registers_of_the_store() {
    check(&case("ppc-stwcx-data"), Never);
    let constant = ("1:r6=z;", "1:r6=z; 1:r1=1;");
    let text = varied(
        "ppc-stwcx-data",
        &[constant, ("stwcx. r4,r0,r6", "stwcx. r1,r0,r6")],
    );
    check(&text, Sometimes);
    let address = ("stwcx. r4,r0,r6", "xor r8,r4,r4 ;\n | stwcx. r1,r8,r6");
    check(&varied("ppc-stwcx-data", &[constant, address]), Never);
}

#[test]
fn a_failed_conditional_store_on_power_depends_on_nothing() {
    let text = varied("ppc-stwcx-data", &[("bne", "beq"), ("z=1", "z=0")]);
    check(&text, Sometimes);
}

/// Atomic operations whose read orders nothing by itself, each with what it leaves after reading 1.
const BLIND: [(&str, &str); 6] = [
    ("STADD W0", "1:X3=3"),
    ("STSET W0", "1:X3=3"),
    ("STEOR W0", "1:X3=3"),
    ("STCLR W0", "1:X3=1"),
    ("STUMIN W0", "1:X3=1"),
    ("LDADDA W0,WZR", "1:X3=3"),
];

#[test]
fn a_load_may_take_its_value_early_from_an_atomic_operation() {
    for (operation, outcome) in BLIND {
        let text = varied(
            "a64-stadd-forward",
            &[("STADD W0", operation), ("1:X3=3", outcome)],
        );
        check(&text, Sometimes);
    }
    let text = varied("a64-stadd-forward", &[("LDR W3", "LDAR W3")]);
    check(&text, Never);
}

#[test]
fn but_what_depends_on_that_load_waits_for_the_operation() {
    for (operation, outcome) in BLIND {
        let text = varied(
            "a64-ldadd-forward-addr",
            &[("STADD W0", operation), ("1:X3=3", outcome)],
        );
        check(&text, Never);
    }
    let twice = [
        (
            "STLR W0,[X2] | LDR W3",
            "STLR W0,[X2] | STADD W0,[X1] ;\n | LDR W3",
        ),
        ("1:X3=3", "1:X3=5"),
    ];
    check(&varied("a64-ldadd-forward-addr", &twice), Never);
    let control = [("EOR W5,W3,W3", "CBZ W3,L ;\n | L: ISB")];
    check(&varied("a64-ldadd-forward-addr", &control), Never);
}

#[test]
fn unless_its_write_does_not_come_from_its_read() {
    let swap = [("STADD W0", "SWP W0,W6"), ("1:X3=3", "1:X6=1")];
    check(&varied("a64-ldadd-forward-addr", &swap), Sometimes);
}

/// Whether a model sees any pair in `data`.
fn has_data(text: &str) -> bool {
    let models = model("enum Accesses = 'once || 'noreturn\nflag ~empty data as has-data\n");
    let test = parse(text);
    let record = record(models.simulator(test.arch).unwrap(), &test);
    record.to_string().contains("Flag has-data")
}

#[test]
fn data_relates_the_read_and_the_write_of_one_instruction_only_in_the_kernel_and_under_lock() {
    for (text, wanted) in [
        (
            "AArch64 T { 0:X1=x; }
             P0               ;
             LDADD W0,W2,[X1] ;
             exists x=0",
            false,
        ),
        (
            "AArch64 T { x=1; 0:X1=x; }
             P0             ;
             CAS W0,W2,[X1] ;
             exists x=0",
            false,
        ),
        (
            "AArch64 T { 0:X1=x; }
             P0               ;
             LDR W0,[X1]      ;
             LDADD W0,W2,[X1] ;
             exists x=0",
            true,
        ),
        (
            "RISCV T { 0:a0=x; }
             P0                  ;
             amoadd.w t0,t1,(a0) ;
             exists x=0",
            false,
        ),
        (
            "X86_64 T { }
             P0            ;
             lock incl (x) ;
             exists x=0",
            true,
        ),
        (
            "X86_64 T { }
             P0       ;
             incl (x) ;
             exists x=0",
            false,
        ),
        (
            "X86_64 T { }
             P0            ;
             movl (y),%eax ;
             addl %eax,(x) ;
             exists x=0",
            true,
        ),
        (
            "C T { }\nP0(atomic_int *x) { atomic_fetch_add(x, 1); }\nexists x=0",
            false,
        ),
        // The kernel's model carries a dependency from that read through `data; rfi`.
        (
            "C T { }\nP0(int *x) { __atomic_op(x, +, 1); }\nexists x=0",
            true,
        ),
    ] {
        assert_eq!(has_data(text), wanted, "{text}");
    }
}

#[test]
fn every_form_of_failed_compare_and_swap_may_write_back() {
    for form in ["CAS", "CASA", "CASL", "CASAL"] {
        for (size, ty) in [("", "int"), ("B", "int8_t"), ("H", "int16_t")] {
            let declared = format!("{{ {ty} y;");
            let swap = format!("{form}{size} WZR");
            let store = format!("STLR{size} W0");
            let load = format!("LDR{size} W3");
            let sized = [
                ("{", &*declared),
                ("CAS WZR", &swap),
                ("STLR W0", &store),
                ("LDR W3", &load),
            ];
            // With both orderings there is still no barrier, since a read into WZR does not
            // acquire.
            check(&varied("a64-failed-cas", &sized), Sometimes);
        }
    }
    let pair = [
        ("{", "{ long y;"),
        ("STLR W0", "STLR X0"),
        ("CAS WZR,W0", "CASP W6,W7,W8,W9"),
        ("LDR W3", "LDR X3"),
    ];
    let unfenced = [&pair[..], &[("DMB LD", "DMB ST")]].concat();
    check(&varied("a64-failed-cas", &unfenced), Sometimes);
    check(&varied("a64-failed-cas", &pair), Never);
}

#[test]
fn what_is_written_back_depends_on_the_read() {
    let address = [
        ("DMB LD", "EOR W5,W3,W3"),
        ("LDR W4,[X2]", "LDR W4,[X2,W5,SXTW]"),
    ];
    check(&varied("a64-failed-cas", &address), Never);
}

#[test]
fn a_plain_acquire_into_the_zero_register_still_acquires() {
    check(&case("a64-ldar-wzr"), Never);
}

#[test]
fn a_dependency_passes_through_a_non_temporal_load() {
    check(&case("a64-ldnp-chain"), Never);
    let twice = [(
        "LDR W7,[X8,W5,SXTW]",
        "ADD X9,X2,W6,SXTW ;\n | LDNP W5,W6,[X9] ;\n | LDR W7,[X8,W5,SXTW]",
    )];
    check(&varied("a64-ldnp-chain", &twice), Never);
    let text = varied("a64-ldnp-chain", &[("LDR W7,[X8,W5,SXTW]", "LDR W7,[X8]")]);
    check(&text, Sometimes);
    let text = varied(
        "a64-ldnp-chain",
        &[("LDR W7,[X8,W5,SXTW]", "DMB LD ;\n | LDR W7,[X8]")],
    );
    check(&text, Never);
}
