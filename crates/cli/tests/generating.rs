//! The generator: against a plain enumeration, against the simulator, and as a command.

use crate::tools::{Output, own_model, parse, record, run, sc, shipped};
use itertools::Itertools;
use litmuskit::arch::{Test, architecture};
use litmuskit::commands::diy::generate;
use litmuskit::format::log::Observation;
use litmuskit::generate::{
    Cycle, CycleQuery, Generator, Mode, Observers, descriptive_name, parse_list,
};
use std::collections::HashSet;
use std::path::Path;

fn generator(arch: &str) -> Generator {
    Generator::new(architecture(arch).unwrap(), None).unwrap()
}

fn diy(arguments: &[&str]) -> Output {
    run(Path::new("."), "diy", arguments)
}

#[track_caller]
fn assert_forbidden_by_sc(test: &Test) {
    let observation = record(sc(test), test).observation();
    assert_eq!(observation, Observation::Never, "{test}");
}

fn is_allowed_by_own_model(test: &Test) -> bool {
    record(own_model(test), test).satisfying > 0
}

#[test]
fn the_shipped_batches_are_what_the_configurations_give() {
    for (name, count) in [("X", 58), ("PPC", 209)] {
        let tests = generate(Path::new(name)).unwrap();
        assert_eq!(tests.len(), count);
        for test in tests {
            let shipped = shipped(&format!("{name}/{}", test.name));
            assert_eq!(shipped, test.to_string());
        }
    }
}

#[test]
fn every_built_in_batch_is_forbidden_by_sc_and_has_tests_that_its_model_allows() {
    for name in ["X", "PPC", "AArch64", "RISCV"] {
        let tests = generate(Path::new(name)).unwrap();
        let mut allowed = 0;
        for test in &tests {
            assert_forbidden_by_sc(test);
            if is_allowed_by_own_model(test) {
                allowed += 1;
            }
        }
        assert!(3 * allowed > tests.len(), "only {allowed} of {name}");
    }
}

/// Critical cycles of up to six edges, found by trying every sequence.
#[test]
fn enumeration_equals_trying_every_sequence() {
    let words = generator("PPC").vocabulary();
    let edges = ["Rfe", "Fre", "Coe", "PodWW", "PodRR", "SyncdWR", "DpAddrdW"];
    let is_external = |edge: &str| ["Rfe", "Fre", "Coe"].contains(&edge);
    // External and internal edges alternate, except that Rfe may follow Fre or Coe.
    let may_follow = |a: &str, b: &str| {
        is_external(a) != is_external(b) || (["Fre", "Coe"].contains(&a) && b == "Rfe")
    };
    let mut expected = HashSet::new();
    for length in 2..=6 {
        for sequence in std::iter::repeat_n(edges, length).multi_cartesian_product() {
            let mut neighbours = sequence.iter().circular_tuple_windows();
            if !neighbours.all(|(a, b)| may_follow(a, b)) {
                continue;
            }
            if let Ok(cycle) = Cycle::parse(&sequence.join(" "), words)
                && cycle.locations() > 1
            {
                expected.insert(cycle);
            }
        }
    }
    let query = CycleQuery {
        safe: parse_list(&edges.join(","), words).unwrap().concat(),
        mode: Mode::Critical,
        ..CycleQuery::default()
    };
    let found = query.run(words, |_| true).unwrap().cycles;
    assert_eq!(found.len(), 26);
    assert_eq!(expected.len(), 26);
    assert_eq!(HashSet::from_iter(found), expected);
}

#[test]
fn every_condition_witnesses_its_cycle() {
    let common = "Rfe Fre Coe Rfi Fri Coi Pod** Pos**";
    for (arch, more, size) in [
        ("X86", "Exch A MFencedWR", 4),
        ("X86_64", "Exch", 5),
        (
            "X86_64",
            "A Cmpxchg Xadd Lock.Add Lock.And Lock.Or Lock.Xor",
            4,
        ),
        (
            "C",
            "DpAddr DpDatadW DpCtrl FenceScdWR [Rlx,Rfe,Acq] [Rlx,Fre,Rlx] [Rel,Coe,Rlx] \
             [Acq,Exch,Rel] [Rlx,Fetch.Add,Rlx]",
            4,
        ),
        ("PPC", "LxSx A R DpAddrsR DpDatadW DpCtrlIsyncdR", 4),
        (
            "RISCV",
            "Exch LxSx Amo X XAqRl AR DpAddrdW DpDatasW DpCtrlFenceIdR",
            4,
        ),
        (
            "AArch64",
            "LxSx Amo XAL Q L DpAddrCseldR DpDataCseldW DpCtrlIsbCseldR",
            4,
        ),
        ("AArch64", "[Rfe,Amo] [Amo,Rfe]", 3),
        (
            "RISCV",
            "Hat Exch Detour** [RfLeave,Pod**,RfBack|FrBack|CoBack]",
            4,
        ),
        (
            "AArch64",
            "Rfeh0w0 Rfew0b1 Frew0h2 Coeh2w0 PosWRb0h0 [Amo,Rfe] X.h0 L.h2 DpDatadWb1h0",
            4,
        ),
        (
            "PPC",
            "Rfeh0w0 Rfew0b1 Frew0h2 Coeh2w0 LxSxh2h2 DpAddrdRh2b3",
            4,
        ),
        ("X86_64", "Rfeh0w0 Rfew0b1 Frew0h2 Coeh2w0 Exchb1b1 Ah2", 4),
    ] {
        for observers in [Observers::Accept, Observers::Force, Observers::Local] {
            let mut generator = generator(arch);
            generator.observers = observers;
            let words = generator.vocabulary();
            let safe = parse_list(&format!("{common} {more}"), words)
                .unwrap()
                .concat();
            let query = CycleQuery {
                safe,
                mode: Mode::Free,
                size: 1..=size,
                one_location: true,
                ..CycleQuery::default()
            };
            let cycles = query
                .run(words, |cycle| observers.suffice_for(cycle, words))
                .unwrap()
                .cycles;
            assert!(cycles.len() > 100);
            let step = if observers == Observers::Accept { 1 } else { 7 };
            for cycle in cycles.iter().step_by(step) {
                assert_eq!(Cycle::parse(&cycle.spell(words), words).as_ref(), Ok(cycle));
                let test = generator.test(cycle, "T").unwrap();
                assert_forbidden_by_sc(&test);
            }
        }
    }
}

#[test]
fn edges_order_what_they_say() {
    for (arch, edges, name, allowed) in [
        ("PPC", "Fre LwSyncdWW Rfe DpAddrdR", "MP+lwsync+addr", false),
        ("PPC", "LwSyncdWW Rfe DpCtrldR Fre", "MP+lwsync+ctrl", true),
        ("PPC", "FencedWW Rfe CtrldR Fre", "MP+sync+ctrlisync", false),
        (
            "C",
            "Rlx PodWW Rel Rfe Rlx CtrldR Rlx Fre",
            "MP+porlxrel+ctrlrlxrlx",
            true,
        ),
        (
            "PPC",
            "Rfe LwSyncdRR Fre Rfe LwSyncdRR Fre",
            "IRIW+lwsyncs",
            true,
        ),
        ("PPC", "Pod** Rfe DpDatadW Wse", "S+po+data", true),
        ("X86", "A PodWR Fre A PodWR Fre", "SB+poanas", false),
        (
            "X86",
            "PodWR Cmpxchg Coe PodWR Xadd Coe",
            "2+2W+po-cmpxchg+po-xadd",
            false,
        ),
        (
            "C",
            "Rlx PodWW Rel Rfe Acq PodRR Rlx Fre",
            "MP+porlxrel+poacqrlx",
            false,
        ),
        (
            "C",
            "Rlx PodWW Rel Rfe Rlx DpAddrdR Rlx Fre",
            "MP+porlxrel+addrrlxrlx",
            true,
        ),
        (
            "C",
            "Rlx FencedWR Rlx Fre Rlx FencedWR Rlx Fre",
            "SB+fencescrlxrlxs",
            false,
        ),
        (
            "C",
            "Rlx FenceARdWR Rlx Fre Rlx FenceARdWR Rlx Fre",
            "SB+fencearrlxrlxs",
            true,
        ),
        (
            "C",
            "Rlx PodWW Rel Rfe Rlx Fetch.Add Rlx Rfe Con PodRR Rlx Fre",
            "ISA2+porlxrel+fetch.addrlxrlx+poconrlx",
            false,
        ),
        ("AArch64", "PodWW L Rfe A PodRR Fre", "MP+popl+poap", false),
        ("AArch64", "PodWRLQ FreQL PodWRLQ FreQL", "SB+polqs", true),
        (
            "AArch64",
            "DMB.STdWW Rfe DpAddrCseldR Fre",
            "MP+dmb.st+addrcsel",
            true,
        ),
        (
            "AArch64",
            "DMB.STdWW Rfe A Amo.LdAdd PodWR Fre",
            "MP+dmb.st+amo.ldaddap-po",
            false,
        ),
        (
            "AArch64",
            "DMB.STdWW Rfe Amo.Cas PodWR Fre",
            "MP+dmb.st+amo.cas-po",
            true,
        ),
        (
            "RISCV",
            "Fence.tsodWR Fre Fence.tsodWR Fre",
            "SB+fence.tsos",
            true,
        ),
        (
            "RISCV",
            "Fence.w.rdWR Fre Fence.w.rdWR Fre",
            "SB+fence.w.rs",
            false,
        ),
        (
            "RISCV",
            "PodWW Rl Rfe Aq PodRR Fre",
            "MP+poprl+poaqp",
            false,
        ),
    ] {
        let generator = generator(arch);
        let cycle = Cycle::parse(edges, generator.vocabulary()).unwrap();
        assert_eq!(descriptive_name(&cycle, generator.vocabulary()), name);
        let test = generator.test(&cycle, name).unwrap();
        assert_eq!(is_allowed_by_own_model(&test), allowed, "{test}");
    }
}

#[test]
fn one_cycle_gets_the_observer_that_three_writes_need() {
    let output = diy(&["-arch", "X86_64", "-cycle", "Rfe PosRW Coe PodWW Rfe PodRW"]);
    output.assert_status(0);
    let test = parse(&output.stdout);
    assert_eq!(test.threads.len(), 4);
    assert_forbidden_by_sc(&test);
}

#[test]
fn nothing_is_lost_silently() {
    let relaxing = |edges| {
        diy(&[
            "-cycleonly",
            "true",
            "-safe",
            "Fre,Coe,PodWW",
            "-relax",
            edges,
        ])
    };
    let output = relaxing("PodWR,PodRW");
    output.assert_status(0);
    output.assert_stdout_has(": PodWR Fre PodWR Fre\n");
    assert_eq!(
        output.stderr,
        "warning: no cycle uses the relaxed candidate PodRW\n"
    );

    let output = relaxing("PodRW");
    output.assert_status(2);
    assert_eq!(output.stdout, "");
    output.assert_stderr_has("no cycle can use PodRW");

    let output = diy(&["-cycleonly", "true", "-safe", "Rfe,Coe,PodWW,PosRW,PodRW"]);
    assert!(output.stderr.starts_with("left out "), "{output}");
}

#[test]
fn a_configuration_reads_the_same_however_it_was_saved_and_its_faults_are_placed() {
    let folder = tempfile::tempdir().unwrap();
    let diy = |text: &str| {
        std::fs::write(folder.path().join("my file.conf"), text).unwrap();
        run(
            folder.path(),
            "diy",
            &["-conf", "my file.conf", "-cycleonly", "true", "-name", "T"],
        )
    };
    let clean = diy("-arch X86\n-name U\n-safe Fre,Coe,PodWW\n-relax PodWR\n");
    assert!(clean.stdout.starts_with("T000: "));
    let untidy = "\u{feff}# mine\r\n\r\n  -arch\tx86 # old\r\n\
                  -safe \"Fre, Wse\" -safe\u{a0}PodWW\r\n--relax PodWR";
    assert_eq!(diy(untidy), clean);
    for (text, cause) in [
        ("-arch X86\n-safe Fre,SyncdWW\n", "`SyncdWW` is not an edge"),
        ("-arch X86\n-safe [Rfi,PodRR\n", "brackets"),
        ("-arch X86\n-nproc 3\n", "'-nprocs'"),
        ("-arch X86\n-size 100000\n", "1..=64"),
        ("# x\n-arch Z80\n", "unknown architecture"),
        ("-arch X86\n-type uint64_t\n", "64-bit registers"),
    ] {
        let output = diy(text);
        output.assert_status(2);
        output.assert_stderr_has(cause);
        output.assert_stderr_has("my file.conf:2:");
    }
    for (cycle, cause) in [
        ("Rfe Rfe", "cannot follow"),
        ("Rfe PodRR Fre", "exactly once"),
        ("", "two external"),
    ] {
        let output = run(folder.path(), "diy", &["-cycle", cycle]);
        output.assert_status(2);
        output.assert_stderr_has(cause);
    }
}

#[test]
fn shorthands_give_the_cycles_of_what_they_stand_for() {
    let cycles = |more: &[&str]| {
        let common = [
            "-arch",
            "PPC",
            "-mode",
            "critical",
            "-nprocs",
            "3",
            "-safe",
            "Fre Coe SyncdWR SyncdWW",
            "-cycleonly",
            "true",
        ];
        let output = diy(&[&common, more].concat());
        output.assert_status(0);
        output.stdout
    };
    for (short, long) in [
        ("ACLwSyncdRR", "[Rfe,LwSyncdRR]"),
        (
            "BCLwSyncd** ABCSyncdRW",
            "[LwSyncd*W,Rfe] [Rfe,SyncdRW,Rfe]",
        ),
        ("[Rfe?,PodRR|PodWW]", "PodRR PodWW [Rfe,PodRR]"),
    ] {
        assert_eq!(
            cycles(&["-relax", short]),
            cycles(&["-relax", long]),
            "{short}"
        );
    }
    assert_eq!(
        cycles(&["-relax", "PodW*", "-maxrelax", "2"]),
        cycles(&["-relax", "PodW*", "-mix", "true"])
    );
    assert!(cycles(&["-relax", "PodW*"]).contains("PodWW"));
    let rest = cycles(&["-relax", "PodW*", "-reject", "[Fre,PodWW] [Coe,PodWW]"]);
    assert!(rest.contains("PodWR"), "{rest}");
    assert!(!rest.contains("PodWW"), "{rest}");
}

#[test]
fn a_test_in_c_has_its_types_its_orders_and_its_dependencies() {
    let cycle = "PodWW Rel Rfe Con DpDatadW Rlx Rfe Acq DpCtrldR Acq Exch Rel PodWR Fre";
    let output = diy(&["-arch", "C", "-type", "uint8_t", "-cycle", cycle]);
    output.assert_status(0);
    for part in [
        "volatile uint8_t x; _Atomic uint8_t y;",
        "  *x = 1;\n  atomic_store_explicit(y, 1, memory_order_release);\n",
        "  uint8_t r0 = atomic_load_explicit(y, memory_order_consume);\n",
        "  atomic_store_explicit(z, 1 + (r0 & 128), memory_order_relaxed);\n",
        "  uint8_t r2 = 0;\n  if (r0 == 1) {\n",
        "    r1 = atomic_exchange_explicit(a, 1, memory_order_acq_rel);\n    r2 = *x;\n  }\n",
    ] {
        output.assert_stdout_has(part);
    }
    assert_forbidden_by_sc(&parse(&output.stdout));
}

#[test]
fn what_c_cannot_express_is_refused() {
    for (cycle, cause) in [
        ("PodWW Rel Rfe PodRR Fre", "all the accesses to a location"),
        ("PodWW Acq Rfe Acq PodRR Fre", "a write is Rlx, Rel or Sc"),
        (
            "PodWW Rel Rfe AR PodRR Fre",
            "a read is Rlx, Con, Acq or Sc",
        ),
        ("PodWW Rfe Exch PodWR Fre", "a read-modify-write goes from"),
        ("PodWW Sc Rfe Sc Exch Rlx PodWR Fre", "from Sc to Sc"),
    ] {
        let output = diy(&["-arch", "C", "-cycle", cycle]);
        output.assert_status(2);
        output.assert_stderr_has(cause);
    }
    let output = diy(&["-arch", "C", "-type", "u8", "-cycle", "PodWR Fre PodWR Fre"]);
    output.assert_status(2);
    output.assert_stderr_has("unknown type `u8`");
}

#[test]
fn an_annotation_in_brackets_does_not_change_the_order_of_cycles() {
    let cycles = |safe| {
        let output = diy(&[
            "-arch",
            "C",
            "-size",
            "4",
            "-cycleonly",
            "true",
            "-safe",
            safe,
        ]);
        output.assert_status(0);
        output.stdout
    };
    assert_eq!(
        cycles("Pod** [Rlx,Rfe,Rlx] [Rlx,Fre,Rlx] [Rlx,Coe,Rlx]"),
        cycles("Pod** RfeRlxRlx FreRlxRlx CoeRlxRlx")
    );
}
