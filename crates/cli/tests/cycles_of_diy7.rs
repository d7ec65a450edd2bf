//! What users of diy7, diyone7 and diycross7 type. Names and cycles are as those tools give them.

use crate::tools::{Output, command, folder, own_model, parse, record, run, sc, shipped_file};
use itertools::Itertools;
use litmuskit::arch::Test;
use litmuskit::commands::diy::generate;
use litmuskit::toolkit::runnable::check_runnable;
use std::path::Path;

fn diy(options: &str, last: &[&str]) -> Output {
    let mut arguments = options.split_whitespace().collect_vec();
    arguments.extend(last);
    run(Path::new("."), "diy", &arguments)
}

/// The test of one cycle.
#[track_caller]
fn one(options: &str, cycle: &str) -> Output {
    let output = diy(options, &["-cycle", cycle]);
    output.assert_status(0);
    output
}

#[track_caller]
fn cycles(options: &str) -> Vec<String> {
    let output = diy(options, &["-cycleonly", "true"]);
    output.assert_status(0);
    output.stdout.lines().map(str::to_owned).collect()
}

fn is_allowed(test: &Test) -> bool {
    record(own_model(test), test).satisfying > 0
}

fn is_allowed_by_sc(test: &Test) -> bool {
    record(sc(test), test).satisfying > 0
}

/// Checks the test of a cycle, which its architecture's model may allow but SC must not.
#[track_caller]
fn assert_test(options: &str, cycle: &str, name: &str, threads: usize, allowed: bool) {
    let test = parse(&one(options, cycle).stdout);
    assert_eq!(test.name, name);
    assert_eq!(test.threads.len(), threads, "{test}");
    assert_eq!(is_allowed(&test), allowed, "{test}");
    assert!(!is_allowed_by_sc(&test), "{test}");
}

#[test]
fn detours_and_hats_give_their_names_threads_and_verdicts() {
    let riscv = "-arch RISCV";
    for (options, cycle, name, threads, allowed) in [
        (
            riscv,
            "FencedWW Rfe DpAddrdR Fre",
            "MP+fence.iorw.iorw+addr",
            2,
            false,
        ),
        (
            riscv,
            "Fence.w.wdWW Rfe DpAddrdR FrLeave RfBack DpAddrdR Fre",
            "MP+fence.w.w+addr-[fr-rf]-addr",
            3,
            false,
        ),
        (
            riscv,
            "Fence.w.wdWW Rfe DpAddrdR DetourR PodRR Fre",
            "MP+fence.w.w+addr-[fr-rf]-po",
            3,
            true,
        ),
        (
            riscv,
            "PodRW Rfe FrLeave PodWR FrBack Rfe",
            "LB+[fr-po-fr]+po",
            3,
            true,
        ),
        (
            riscv,
            "PodWW Rfe FrLeave PodWW RfLeave PodRR FrBack RfBack PodRR Fre",
            "MP+po+[fr-po-[rf-po-fr]-rf]-po",
            4,
            true,
        ),
        (
            riscv,
            "PodWW Rfe FrLeave Rfe PodRW RfBack PodRR Fre",
            "MP+po+[fr-rfe-po-rf]-po",
            4,
            true,
        ),
        (
            riscv,
            "Rmw PodWR Hat Rmw PodWR Hat",
            "RR+RR+rmw-pos",
            2,
            true,
        ),
        (
            "-arch X86",
            "Rmw PodWR Hat Rmw PodWR Hat",
            "RR+RR+rmw-pos",
            2,
            false,
        ),
        (
            riscv,
            "PodRR PosRW Rfe Aq PodRW PosWW Rfe",
            "LB+poWaqp-pos+poR-pos",
            2,
            true,
        ),
    ] {
        assert_test(options, cycle, name, threads, allowed);
    }
}

#[test]
fn options_for_one_cycle_give_their_names_threads_and_verdicts() {
    let mixed = "-arch AArch64 -variant Mixed";
    let one_location = "-arch RISCV -oneloc";
    for (options, cycle, name, threads, allowed) in [
        (one_location, "PosWW Wse", "CoWW", 1, false),
        (one_location, "Rfe PosRW", "CoRW1", 1, false),
        (one_location, "PosWR Fre", "CoWR0", 1, false),
        (
            mixed,
            "PodWW L Rfe A h0 PodRR Fre",
            "MP+pow0l.w0+poa.h0w0",
            2,
            false,
        ),
        (
            mixed,
            "PodWR h2 Amo.LdAdd h2 Rfe PodRR Fre",
            "MP+pow0h2-amo.ldaddh2h2+pow0w0",
            2,
            true,
        ),
        (
            "-arch X86_64 -variant Mixed",
            "h2 PodWR h0 Fre PodWR Fre",
            "SB+poh2h0+pow0w0",
            2,
            true,
        ),
        (
            "-arch PPC -sufname +Z",
            "PodWW Rfe PodRR Fre",
            "MP+Z",
            2,
            true,
        ),
    ] {
        assert_test(options, cycle, name, threads, allowed);
    }
}

#[test]
fn searches_with_detours_hats_and_annotations_give_the_cycles_of_diy7() {
    let detours = "-arch RISCV -num false -size 6 -safe Rfe,Fre,PodWW,DpAddrdR -relax";
    let expected = [
        "MP+po+[fr-rf]-addr: PodWW Rfe FrLeave RfBack DpAddrdR Fre",
        "MP+po+addr-[fr-rf]: PodWW Rfe DpAddrdR FrLeave RfBack Fre",
        "MP+po+addr-[fr-rf]-addr: PodWW Rfe DpAddrdR FrLeave RfBack DpAddrdR Fre",
    ];
    assert_eq!(
        cycles(&format!("{detours} [FrLeave,RfBack] -nprocs 3")),
        expected
    );
    assert_eq!(cycles(&format!("{detours} DetourRR -nprocs 3")), expected);
    // The detour has a thread of its own.
    diy(detours, &["DetourRR", "-nprocs", "2", "-cycleonly"]).assert_status(2);

    assert_eq!(
        cycles("-arch RISCV -num false -nprocs 2 -safe Rfe,Fre,Hat,PodWR,Rmw -size 5"),
        [
            "RR+WR+rmw-po+po: Exch PodWR Fre PodWR Hat",
            "SB: PodWR Fre PodWR Fre"
        ]
    );
    // One relaxation may stand on a read and on a write of one cycle.
    let atomic = cycles("-arch RISCV -num false -nprocs 2 -safe Rfe,PodRW -relax X");
    assert!(
        atomic.iter().any(|line| line.contains("PodRWXX")),
        "{atomic:?}"
    );
    // A search puts no acquire on a write.
    let acquiring = cycles("-arch RISCV -size 5 -safe Rfe,Fre,PodWW,PodRR -relax Aq");
    assert_eq!(acquiring.len(), 2, "{acquiring:?}");
}

#[test]
fn a_cross_product_has_each_cycle_once_in_the_order_of_its_lists() {
    let expected = [
        "IRIW+addrs: Rfe DpAddrdR Fre Rfe DpAddrdR Fre",
        "IRIW+lwsync+addr: Rfe LwSyncdRR Fre Rfe DpAddrdR Fre",
        "IRIW+lwsyncs: Rfe LwSyncdRR Fre Rfe LwSyncdRR Fre",
    ];
    let lists = "Rfe DpdR,LwSyncdRR Fre Rfe DpdR,LwSyncdRR Fre";
    assert_eq!(cycles(&format!("-cross -arch PPC {lists}")), expected);
    let quoted = diy("-cycleonly true -cross", &[&lists.replace(',', ", ")]);
    assert_eq!(quoted.stdout.lines().collect_vec(), expected);
    assert_eq!(cycles("-cross PodWW,SyncdWW Rfe allRR Fre").len(), 16);
    assert_eq!(cycles("-cross Pod** Rfe,Coe Pod** Fre").len(), 2);
}

#[test]
fn the_parts_of_a_location_follow_the_order_of_bytes() {
    let cycle = "w0 PodWW h2 Rfe w0 PodRR h0 Fre";
    for (arch, value) in [
        ("AArch64", "=16842752 "),
        ("RISCV", "=16842752 "),
        ("PPC", "=257 "),
    ] {
        let output = one(&format!("-arch {arch} -variant Mixed"), cycle);
        output.assert_stdout_has(value);
        output.assert_stdout_has("Variant=mixed\n");
        assert!(is_allowed(&parse(&output.stdout)), "{output}");
    }
    let wide = "b3 PodWW w4 Rfe b5 PodRW q0 Coe";
    let output = one("-arch AArch64 -variant FullMixed -type uint64_t", wide);
    output.assert_stdout_has("x=72340172854853889");
    assert!(is_allowed(&parse(&output.stdout)), "{output}");

    let disjoint = one(
        "-arch PPC -variant Mixed,MixedDisjoint",
        "PodWW h0 Rfe h2 PodRR Fre",
    );
    assert!(is_allowed_by_sc(&parse(&disjoint.stdout)));
}

#[test]
fn unrolled_pairs_have_no_loop_and_the_condition_asks_that_they_succeed() {
    for (arch, load) in [("RISCV", "lr.w"), ("AArch64", "LDXR"), ("PPC", "lwarx")] {
        for (option, attempts) in [("-ua 0", 1), ("-ua 1", 1), ("-unrollatomic 3", 3)] {
            let options = format!("-arch {arch} {option}");
            // If the store could fail unnoticed, SC would allow this.
            let output = one(&options, "LxSx PodWR Fre PodWR Hat");
            assert_eq!(output.stdout.matches(load).count(), attempts, "{output}");
            assert!(!output.stdout.contains("Loop"), "{output}");
            let test = parse(&output.stdout);
            assert!(!is_allowed_by_sc(&test), "{test}");
            assert!(is_allowed(&test), "{test}");
        }
    }
}

#[test]
fn constants_in_the_initial_state_change_no_state() {
    for (arch, cycle) in [
        ("RISCV", "PodWW Rfe DpDatadW Coe"),
        ("PPC", "PodWW Rfe DpDatadW Coe"),
        ("AArch64", "PodWR Amo.Cas Rfe DpDatadW Coe"),
        ("X86_64", "PodWR Cmpxchg Rfe PodRR Lock.And Coe"),
    ] {
        let plain = parse(&one(&format!("-arch {arch}"), cycle).stdout);
        let preset = parse(&one(&format!("-arch {arch} -variant ConstsInInit"), cycle).stdout);
        assert!(preset.init.len() > plain.init.len(), "{preset}");
        let states = |test: &Test| crate::tools::states(own_model(test), test).len();
        assert_eq!(states(&preset), states(&plain), "{preset}");
        assert_eq!(is_allowed(&preset), is_allowed(&plain), "{preset}");
    }
}

#[test]
fn a_test_that_no_processor_can_run_gets_a_warning() {
    let cycle = "PodWW Rl Rfe Aq PodRR Fre";
    let output = one("-arch RISCV", cycle);
    output.assert_stderr_has("warning: no processor can run MP+poprl+poaqp: `sw.rl");
    output.assert_stderr_has("-variant AsAmo");

    let output = one("-arch RISCV -variant AsAmo", cycle);
    assert_eq!(output.stderr, "");
    output.assert_stdout_has("amoswap.w.rl x0,");
    output.assert_stdout_has("amoor.w.aq ");
    assert!(!is_allowed(&parse(&output.stdout)));

    let search = "diy -arch RISCV -size 5 -safe Rfe,Fre,PodWW,PodRR,Aq,Rl -o out";
    let output = command(&folder(&[]), search);
    output.assert_status(0);
    output.assert_stderr_has(", or 3 more of these tests");
    // A macro is no instruction, but stands for some.
    assert_eq!(one("-arch PPC", "A PodWR A Fre PodWR Fre").stderr, "");
}

#[test]
fn what_diy7_has_besides_is_refused_by_name() {
    for (line, message) in [
        ("-hexa", "not supported: -hexa"),
        ("-v", "not supported: -v,"),
        ("-realdep true", "not supported: -realdep"),
        ("-variant ConstsInInit,kvm", "not supported: -variant KVM"),
        ("-mode thin", "not supported: -mode thin"),
        ("-cond unicond", "not supported: -cond unicond"),
        ("-obstype loop", "not supported: -obstype loop"),
        ("-cumul Sync", "a list of fences is not supported"),
        ("-arch ARM", "not supported: the architecture `ARM`"),
        ("-o tests.tar", "not supported: writing an archive"),
        ("-safe Store", "not supported: `Store`"),
        ("-arch C -variant Mixed", "not supported: mixed sizes on C"),
        ("-safe Rfeq0w0", "too small to have the part q0"),
    ] {
        let folder = folder(&[("t.conf", &format!("# mine\n{line}\n"))]);
        let in_file = command(&folder, "diy -conf t.conf");
        in_file.assert_stderr_has("t.conf:2:");
        for output in [in_file, command(&folder, &format!("diy {line}"))] {
            output.assert_status(2);
            output.assert_stderr_has(message);
            assert!(!output.stderr.contains("similar"), "{output}");
        }
    }
}

#[test]
fn a_cycle_that_cannot_be_is_refused_with_its_cause() {
    for (options, cycle, cause) in [
        ("", "PosWW Coe", "with -oneloc"),
        (
            "",
            "PodWW Rfe PodRR FrLeave Rfe Fre",
            "each Leave needs a Back",
        ),
        ("", "PodWW RfLeave PodRR FrBack", "besides Leave and Back"),
        ("", "PodWW Rfe PodRR Hat PodRR Fre", "need a write"),
        (
            "-variant Mixed",
            "PodWW h0 Rfe h2 PodRR Fre",
            "MixedDisjoint",
        ),
        (
            "-variant Mixed,MixedStrictOverlap",
            "PodWW h0 Rfe PodRR Fre",
            "w0 and w0",
        ),
        (
            "-variant Mixed",
            "PodWR h0 LxSx w0 Rfe PodRR Fre",
            "two parts",
        ),
    ] {
        let output = diy(options, &["-cycle", cycle]);
        output.assert_status(2);
        output.assert_stderr_has(cause);
    }
    for (line, cause) in [
        ("-cross PodWW Fre", "cannot follow"),
        ("-cross Rfe PosRR Fre", "needs -oneloc"),
        ("-safe Rfe -cross PodWR Fre PodWR Fre", "no -safe"),
        ("PodWR Fre PodWR Fre", "after -cycle"),
    ] {
        let output = diy("-cycleonly true", &line.split(' ').collect_vec());
        output.assert_status(2);
        output.assert_stderr_has(cause);
    }
}

/// For each means of ordering, some test is forbidden, and is allowed once that means is replaced.
#[test]
fn the_built_in_batches_catch_a_core_that_ignores_a_means_of_ordering() {
    let aarch64 = [
        ["DMB SY", ""],
        ["DMB LD", ""],
        ["DMB ST", ""],
        ["ISB ", " "],
        ["LDAR", "LDR"],
        ["STLR", "STR"],
        ["SWPAL", "SWP"],
        ["LDAXR", "LDXR"],
    ];
    let riscv = [
        ["fence rw,rw", ""],
        ["fence r,rw", ""],
        ["fence w,w", ""],
        ["fence.tso", ""],
        ["amoor.w.aq ", "amoor.w "],
        ["amoswap.w.rl", "amoswap.w"],
        ["amoswap.w.aqrl", "amoswap.w"],
        ["lr.w.aq", "lr.w"],
    ];
    for (name, weakenings) in [("AArch64", aarch64), ("RISCV", riscv)] {
        let mut tests = generate(Path::new(name)).unwrap();
        for test in &tests {
            assert_eq!(check_runnable(test), Ok(()));
        }
        tests.retain(|test| !is_allowed(test));
        for [strong, weak] in weakenings {
            let is_caught = |test: &Test| {
                let text = test.to_string();
                text.contains(strong) && is_allowed(&parse(&text.replace(strong, weak)))
            };
            assert!(tests.iter().any(is_caught), "{name} lacks {strong}");
        }
    }
}

#[test]
fn the_classic_tests_are_all_listed_under_their_own_names_and_can_run() {
    let mut names = Vec::new();
    for index in shipped_file("classic/@all").lines() {
        let arch = index.strip_suffix("/@all").unwrap();
        let files = shipped_file(&format!("classic/{index}"));
        let entries = std::fs::read_dir(format!("litmus-tests/classic/{arch}")).unwrap();
        assert_eq!(entries.count(), files.lines().count() + 1, "{index}");
        for file in files.lines() {
            let test = parse(&shipped_file(&format!("classic/{arch}/{file}")));
            assert_eq!(format!("{}.litmus", test.name), file);
            assert_eq!(check_runnable(&test), Ok(()));
            assert!(!is_allowed_by_sc(&test), "{test}");
            names.push(test.name);
        }
    }
    assert!(names.iter().all_unique());
    assert!(names.contains(&"Peterson-RISCV".into()));
}
