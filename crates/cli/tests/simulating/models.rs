//! Which model a test gets, which tests a model takes, and what the library's names mean.

use super::{
    OWN, SB, case, case_path, load, model, record, refusal, small_kernel, summary, try_model,
};
use litmuskit::commands::memevents;
use litmuskit::models::{ModelOptions, Models};
use litmuskit::shell::parse_options;
use litmuskit::sim::{Options, Verdict};

fn named(name: &str) -> Models {
    Models::named(name).unwrap()
}

fn from_case(name: &str) -> Models {
    Models::named(case_path(name)).unwrap()
}

fn count_races(models: &Models, text: &str) -> usize {
    let loaded = load(text).unwrap();
    let simulator = models.race_simulator_for(&loaded).unwrap();
    let program = models.lower(&loaded).unwrap();
    let found = simulator.races(&program, &Options::default()).unwrap();
    found.races.len()
}

#[test]
fn a_built_in_model_takes_only_its_own_architecture_and_sc_takes_all() {
    let power = "PPC one { 0:r2=x; } P0; lwz r1,0(r2); exists (0:r1=0)";
    let x86_64 = "X86_64 one {} P0; movl (x),%eax; exists (0:rax=0)";
    let tests = [
        ("X86", SB.to_owned()),
        ("X86_64", x86_64.to_owned()),
        ("PPC", power.to_owned()),
        ("AArch64", case("sb-dmb")),
        ("RISCV", case("ztso")),
        ("C", case("mp-rlx")),
    ];
    let models = [
        ("tso", "X86"),
        ("x86tso", "X86"),
        ("power", "PPC"),
        ("ppc", "PPC"),
        ("aarch64", "AArch64"),
        ("riscv", "RISCV"),
        ("ztso", "RISCV"),
        ("rc11", "C"),
        ("cpp20", "C"),
    ];
    for (arch, text) in &tests {
        record(&named("sc"), text);
        for (name, family) in models {
            if arch.trim_end_matches("_64") == family {
                record(&named(name), text);
            } else {
                let wanted = format!("test: the model is for {family}, but the test is for {arch}");
                assert_eq!(refusal(&named(name), text), wanted);
            }
        }
    }
}

#[test]
fn a_file_is_for_the_architecture_of_its_header_or_else_of_what_it_includes() {
    for text in [
        "riscv \"mine\"",
        "RISCV",
        "\"RISC-V as I see it\"",
        "\"mine\" include \"riscv.cat\"",
        "MIPS",
    ] {
        let problem = refusal(&model(text), SB);
        assert!(problem.contains("but the test is for X86"), "{text}");
    }
    for text in [
        "\"mine\"",
        "Mine",
        "X86 TSO",
        "\"Cheap\" include \"fences.cat\"",
        "X86 include \"riscv.cat\"",
    ] {
        record(&model(text), SB);
    }
}

#[test]
fn a_model_with_primitives_of_its_own_refuses_the_atomics_of_c11_and_assembly() {
    let models = small_kernel();
    assert!(refusal(&models, &case("mp-rlx")).contains("ignores the order `RLX`"));
    assert!(refusal(&models, &case("sb-dmb")).contains("the test is in assembly"));
}

#[test]
fn standard_c_allows_load_buffering_and_rc11_does_not() {
    let text = case("c-default-model");
    assert_eq!(summary(&record(&OWN, &text)), "Sometimes 4");
    let options = ModelOptions {
        c11: true,
        ..ModelOptions::default()
    };
    let c11 = Models::new(&options).unwrap();
    assert_eq!(summary(&record(&c11, &text)), "Sometimes 4");
    assert_eq!(summary(&record(&named("rc11"), &text)), "Never 3");
    for option in ["-c11", "--c11", "-j2"] {
        parse_options::<memevents::Options>(["memevents", option, "t.litmus"].map(Into::into))
            .unwrap();
    }
}

/// Load buffering, where each thread runs `body`. In it, `own` is the location to load `r` from,
/// `out` is the other one, and `RLX` is the relaxed order.
fn load_buffering(body: &str) -> String {
    let thread = |number: usize, own: &str, other: &str| {
        let body = body
            .replace("out", other)
            .replace("own", own)
            .replace("RLX", "memory_order_relaxed");
        format!("P{number}(atomic_int *x, atomic_int *y, int *d) {{ {body} }}")
    };
    format!(
        "C LB {{}} {} {} exists (0:r=1 /\\ 1:r=1)",
        thread(0, "x", "y"),
        thread(1, "y", "x")
    )
}

#[test]
fn standard_c_computes_no_value_from_itself() {
    for (stored, wanted) in [
        ("r", "Never 1"),
        ("r == 1", "Never 1"),
        ("r & 1", "Never 1"),
        ("(r ^ r) + 1", "Sometimes 4"),
    ] {
        let body = format!(
            "int r = atomic_load_explicit(own, RLX); atomic_store_explicit(out, {stored}, RLX);"
        );
        assert_eq!(
            summary(&record(&OWN, &load_buffering(&body))),
            wanted,
            "{stored}"
        );
    }
}

#[test]
fn a_plain_read_of_standard_c_reads_an_earlier_write_and_races_are_still_found() {
    let guarded = record(&OWN, &load_buffering("int r = *own; if (r) *out = 1;"));
    assert_eq!(summary(&guarded), "Never 1");
    assert_eq!(guarded.verdict(), "No");
    assert_eq!(
        record(&OWN, &load_buffering("int r = *own; *out = 1;")).verdict(),
        "Undef"
    );
}

#[test]
fn races_leave_out_cycles_of_dependencies() {
    let text = load_buffering(
        "int r = atomic_load_explicit(own, RLX);
         if (r) { atomic_store_explicit(out, 1, RLX); *d = 1; }",
    );
    assert_eq!(record(&OWN, &text).verdict(), "Undef");
    assert_eq!(count_races(&OWN, &text), 0);
    let free = load_buffering(
        "int r = atomic_load_explicit(own, RLX);
         atomic_store_explicit(out, 1, RLX);
         if (r) *d = 1;",
    );
    assert_eq!(count_races(&OWN, &free), 1);
}

#[test]
fn a_later_store_continues_a_release_sequence_only_in_rc11() {
    let text = "C sequence {}
        P0(atomic_int *d, atomic_int *f) {
            atomic_store_explicit(d, 1, memory_order_relaxed);
            atomic_store_explicit(f, 1, memory_order_release);
            atomic_store_explicit(f, 2, memory_order_relaxed);
        }
        P1(atomic_int *d, atomic_int *f) {
            int a = atomic_load_explicit(f, memory_order_acquire);
            int b = atomic_load_explicit(d, memory_order_relaxed);
        }
        exists (1:a=2 /\\ 1:b=0)";
    assert!(record(&OWN, text).holds());
    assert!(!record(&named("rc11"), text).holds());
    let added = text.replace(
        "atomic_store_explicit(f, 2",
        "atomic_fetch_add_explicit(f, 1",
    );
    assert!(!record(&OWN, &added).holds());
}

#[test]
fn ztso_orders_all_but_a_store_before_a_load() {
    let buffering = |store: &str| {
        format!(
            "RISCV SB {{ 0:a0=x; 0:a1=y; 0:t0=1; 1:a0=y; 1:a1=x; 1:t0=1; }}
             P0          | P1          ;
             {store}     | {store}     ;
             lw t1,0(a1) | lw t1,0(a1) ;
             exists (0:t1=0 /\\ 1:t1=0)"
        )
    };
    assert_eq!(summary(&record(&OWN, &case("ztso"))), "Sometimes 4");
    for name in ["ztso", "riscv-tso.cat"] {
        assert_eq!(summary(&record(&named(name), &case("ztso"))), "Never 3");
        assert_eq!(
            summary(&record(&named(name), &buffering("sw t0,0(a0)"))),
            "Sometimes 4"
        );
        assert_eq!(
            summary(&record(&named(name), &buffering("amoswap.w x0,t0,(a0)"))),
            "Never 3"
        );
    }
}

#[test]
fn a_tests_variant_reaches_the_model_and_one_that_nothing_uses_is_refused() {
    let switched = from_case("variant.cat");
    assert_eq!(
        summary(&record(&switched, &case("variant-line"))),
        "Never 3"
    );
    assert_eq!(summary(&record(&switched, SB)), "Sometimes 4");
    let problem = refusal(&OWN, &case("rv-lrscdiffok"));
    assert!(
        problem.contains("the variant `lrscdiffok`, which the model does not use"),
        "{problem}"
    );

    let with = |variant: &str| ModelOptions {
        variant: vec![variant.into()],
        ..ModelOptions::default()
    };
    assert!(refusal(&Models::new(&with("typo")).unwrap(), SB).contains("`typo`"));
    let with_model = ModelOptions {
        model: Some("tso".into()),
        ..with("typo")
    };
    assert!(Models::new(&with_model).is_err());
    for known in ["mixed", "Telechat"] {
        record(&Models::new(&with(known)).unwrap(), SB);
    }
}

#[test]
fn the_librarys_names_mean_what_they_do_to_herd7() {
    assert_eq!(
        summary(&record(&from_case("total.cat"), &case("variant-line"))),
        "Never 0"
    );
    let reflexive = model("with order from linearisations(M, 0) call total(order?, M)");
    assert_eq!(record(&reflexive, SB).rows.len(), 4);

    // The models of C11 name the events of mutexes, which no test here has.
    assert_eq!(
        record(&model("empty LK | LS"), &case("mp-rlx")).rows.len(),
        4
    );

    let same = |a: &str, b: &str| {
        model(&format!(
            "include \"filters.cat\"
             flag ~empty {a} as some
             flag ~empty {a} \\ {b} | {b} \\ {a} as differs"
        ))
    };
    let exchange = SB.replace("MOV [x],$1 ", "XCHG [x],EBX");
    assert_eq!(record(&same("atom", "[X]"), &exchange).flags, ["some"]);
    assert_eq!(record(&same("NDATA", "ADDR"), &case("rsw")).flags, ["some"]);
}

#[test]
fn register_events_exist_if_any_answer_to_a_question_needs_them() {
    for name in ["inside.cat", "inside-direct.cat"] {
        assert_eq!(record(&from_case(name), SB).flags, ["has-regs"], "{name}");
    }
    // A name that is bound anew is no longer about registers, so this model can take a C test.
    let hidden = model("let f(B) = match B with || {} -> 0 || e ++ Wreg -> Wreg end empty f(F)");
    record(&hidden, &case("mp-rlx"));
}

#[test]
fn only_the_word_race_makes_a_flag_define_races() {
    let quiet = "X86 apart {}
        P0         | P1         ;
        MOV [x],$1 | MOV [y],$1 ;
        MOV [x],$2 | MOV [y],$2 ;
        exists (x=1)";
    assert_eq!(count_races(&from_case("grace.cat"), quiet), 0);
    for name in ["race", "data-race", "unsequencedRace", "RACE_1"] {
        let flagging = model(&format!("include \"cos.cat\" flag ~empty po as {name}"));
        assert_eq!(count_races(&flagging, quiet), 2, "{name}");
    }
}

#[test]
fn an_unbound_name_is_a_fault_only_if_its_definition_is_used() {
    let models = from_case("unused-name.cat");
    assert_eq!(summary(&record(&models, SB)), "Never 3");
    let faults = models
        .simulator_for(&load(SB).unwrap())
        .unwrap()
        .unused_faults();
    assert_eq!(
        Vec::from_iter(faults.iter().map(ToString::to_string)),
        ["unbound name `leftover`"]
    );

    record(&model("let good = po and bad = bad\nacyclic good"), SB);
    record(&model("let bad = leftover\nacyclic try bad with po"), SB);
    let used =
        try_model("let bad = leftover\nlet rec worse = bad | worse\nacyclic worse").unwrap_err();
    assert!(
        used.to_string()
            .ends_with("model.cat:1: unbound name `leftover`"),
        "{used}"
    );
}

#[test]
fn an_address_that_an_exchange_returned_can_be_explained() {
    let models = small_kernel();
    let loaded = load(&case("explain-panic")).unwrap();
    let program = models.lower(&loaded).unwrap();
    let simulator = models.simulator_for(&loaded).unwrap();
    let explanation = simulator
        .explain(&program, &program.condition, &Options::default())
        .unwrap();
    assert!(matches!(explanation.verdict, Verdict::Forbidden(reasons) if !reasons.is_empty()));
}
