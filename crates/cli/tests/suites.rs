//! The suites for checking translations: what they cover, and that their tests can tell.

use crate::tools::{own_model, parse, record, states};
use itertools::{Itertools, iproduct};
use litmuskit::arch::{Test, architecture};
use litmuskit::generate::suite::{SuiteError, SuiteTest, translation_suite};
use litmuskit::generate::{Cycle, Generator, descriptive_name};
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

const ORDERS: [&str; 6] = [
    "relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst",
];
const READ_ORDERS: [&str; 4] = ["relaxed", "consume", "acquire", "seq_cst"];
const WRITE_ORDERS: [&str; 3] = ["relaxed", "release", "seq_cst"];
const TYPES: [&str; 4] = [
    "_Atomic int8_t",
    "_Atomic int16_t",
    "atomic_int",
    "_Atomic int64_t",
];

static FOR_COMPILERS: LazyLock<Vec<SuiteTest>> = LazyLock::new(|| suite("C", 6));

fn is_forbidden(test: &Test) -> bool {
    record(own_model(test), test).satisfying == 0
}

fn suite(arch: &str, size: usize) -> Vec<SuiteTest> {
    translation_suite(architecture(arch).unwrap(), size, &mut is_forbidden).unwrap()
}

#[track_caller]
fn starting_with<'a>(suite: &'a [SuiteTest], name: &str) -> &'a SuiteTest {
    let found = suite.iter().find(|test| test.name.starts_with(name));
    found.unwrap_or_else(|| panic!("the suite has no {name}"))
}

/// What a statement does with its operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Use {
    Used,
    Unused,
    /// It is a compare-exchange that the condition expects to fail.
    Failing,
}

/// An atomic operation, as a test's text has it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Call {
    function: String,
    orders: Vec<String>,
    usage: Use,
}

impl Call {
    fn new(function: &str, orders: &[&str], usage: Use) -> Self {
        Self {
            function: function.into(),
            orders: orders.iter().map(ToString::to_string).collect(),
            usage,
        }
    }
}

/// A call, and what is around it.
struct CallSite {
    call: Call,
    location_type: String,
    /// The order of its thread's fence.
    fence: Option<String>,
}

fn orders_in(line: &str) -> Vec<&str> {
    let tails = line.split("memory_order_").skip(1);
    tails
        .map(|tail| tail.split([',', ')']).next().unwrap())
        .collect()
}

fn call_sites(text: &str) -> Vec<CallSite> {
    let mut sites = Vec::new();
    for (thread, function) in text.split("\nP").skip(1).enumerate() {
        let signature = function.lines().next().unwrap();
        let fence_line = function.lines().find(|line| line.contains("thread_fence"));
        for line in function.lines() {
            let Some((start, arguments)) = line.split_once("_explicit(") else {
                continue;
            };
            let (assignment, name) = start.split_once("atomic_").unwrap();
            let usage = match assignment.split_whitespace().nth(1) {
                None => Use::Unused,
                Some(local) => {
                    let is_zero = text.contains(&format!("{thread}:{local}=0"));
                    if name.starts_with("compare") && is_zero {
                        Use::Failing
                    } else {
                        Use::Used
                    }
                }
            };
            let pointer = format!("* {}", &arguments[..1]);
            let (before_pointer, _) = signature.split_once(&pointer).unwrap();
            let location_type = before_pointer.rsplit(['(', ',']).next().unwrap();
            sites.push(CallSite {
                call: Call::new(name, &orders_in(line), usage),
                location_type: location_type.trim().into(),
                fence: fence_line.map(|line| orders_in(line)[0].into()),
            });
        }
    }
    sites
}

/// Every call that C has for an atomic integer.
fn every_call() -> Vec<Call> {
    let mut calls = Vec::new();
    for order in READ_ORDERS {
        calls.push(Call::new("load", &[order], Use::Used));
    }
    for order in WRITE_ORDERS {
        calls.push(Call::new("store", &[order], Use::Unused));
    }
    let updates = [
        "exchange",
        "fetch_add",
        "fetch_sub",
        "fetch_and",
        "fetch_or",
        "fetch_xor",
    ];
    for (function, order, usage) in iproduct!(updates, ORDERS, [Use::Used, Use::Unused]) {
        calls.push(Call::new(function, &[order], usage));
    }
    let comparisons = ["compare_exchange_strong", "compare_exchange_weak"];
    let uses = [Use::Used, Use::Unused, Use::Failing];
    for (function, success, failure, usage) in iproduct!(comparisons, ORDERS, READ_ORDERS, uses) {
        calls.push(Call::new(function, &[success, failure], usage));
    }
    calls
}

/// The call sites of the tests for compilers whose names start so.
fn sites_in(name: &str) -> Vec<CallSite> {
    let tests = FOR_COMPILERS
        .iter()
        .filter(|test| test.name.starts_with(name));
    tests.flat_map(|test| call_sites(&test.text)).collect()
}

#[track_caller]
fn assert_at_every_width(sites: &[CallSite], call: &Call) {
    let matching = sites.iter().filter(|site| site.call == *call);
    let types: HashSet<&str> = matching.map(|site| site.location_type.as_str()).collect();
    assert!(
        types.is_superset(&TYPES.into()),
        "{call:?} only at {types:?}"
    );
}

#[test]
fn the_suite_for_compilers_has_every_operation_at_every_width_and_beside_every_fence() {
    assert!((5000..=12_000).contains(&FOR_COMPILERS.len()));
    let sites = sites_in("");
    for call in every_call() {
        assert_at_every_width(&sites, &call);
        let matching = sites.iter().filter(|site| site.call == call);
        let fences: HashSet<&str> = matching.filter_map(|site| site.fence.as_deref()).collect();
        assert_eq!(fences, ORDERS.into(), "{call:?}");
    }
    let calls: HashSet<Call> = sites.into_iter().map(|site| site.call).collect();
    for (order, usage) in iproduct!(ORDERS, [Use::Used, Use::Unused]) {
        assert!(calls.contains(&Call::new("flag_test_and_set", &[order], usage)));
    }
    for order in WRITE_ORDERS {
        assert!(calls.contains(&Call::new("flag_clear", &[order], Use::Unused)));
    }
}

#[test]
fn an_operation_whose_own_order_does_the_work_is_there_at_every_width() {
    let acquiring = ["consume", "acquire", "acq_rel", "seq_cst"].as_slice();
    let releasing = ["release", "acq_rel", "seq_cst"].as_slice();
    for (place, is_read, orders) in [
        ("MP+porlxrel+poacqrlx+P0b", false, releasing),
        ("MP+porlxrel+poacqrlx+P1a", true, acquiring),
        ("LB+poacqrlx+porlxrel+P0a", true, acquiring),
        ("LB+poacqrlx+porlxrel+P1b", false, releasing),
        ("SB+poscscs+P0a", false, &["seq_cst"]),
        ("SB+poscscs+P0b", true, &["seq_cst"]),
    ] {
        let sites = sites_in(place);
        for call in every_call() {
            let fails = call.usage == Use::Failing;
            let order = &call.orders[usize::from(fails)];
            let is_single = ["load", "store"].contains(&call.function.as_str());
            // A store overwrites it there, and then nothing shows that it did not fail spuriously.
            let is_weak_and_unused = call.function.ends_with("weak") && call.usage == Use::Unused;
            if is_weak_and_unused && place == "SB+poscscs+P0b" {
                continue;
            }
            if !is_single && (is_read || !fails) && orders.contains(&order.as_str()) {
                assert_at_every_width(&sites, &call);
            }
        }
    }
}

/// Weakening every order must show, or the test would pass a compiler that ignored them.
#[test]
fn each_test_in_c_is_free_of_races_and_just_forbids_its_outcome() {
    assert!(FOR_COMPILERS.iter().map(|test| &test.name).all_unique());
    for SuiteTest { name, text } in FOR_COMPILERS.iter() {
        let test = parse(text);
        assert_eq!(test.name, *name);
        let options = litmuskit::sim::Options::states();
        let outcome = own_model(&test).record(&test, &options).unwrap();
        assert!(outcome.flags.is_empty(), "{text}");
        assert_eq!(
            outcome.satisfying > 0,
            name.starts_with("Extreme"),
            "{text}"
        );

        // Coherence needs no order, and a guarded test would race without one.
        if name.starts_with("Co") || name.starts_with("Extreme") || name.contains("guarded") {
            continue;
        }
        let mut relaxed = text.clone();
        for order in ORDERS {
            relaxed = relaxed.replace(&format!("order_{order}"), "order_relaxed");
        }
        let relaxed = parse(&relaxed);
        let outcome = own_model(&relaxed).record(&relaxed, &options).unwrap();
        assert!(outcome.satisfying > 0, "{text}");
    }
}

#[test]
fn an_unused_exchange_that_becomes_a_store_shows() {
    let name = "MP+porlxrel+fenceacqrlxrlx+P1a-exchange.release.unused";
    let text = &starting_with(&FOR_COMPILERS, name).text;
    assert!(is_forbidden(&parse(text)));
    assert!(!is_forbidden(&parse(
        &text.replace("atomic_exchange", "atomic_store")
    )));
}

#[test]
fn a_final_value_alone_shows_the_place_of_an_unused_operation() {
    let mut checked = 0;
    for SuiteTest { name, text } in FOR_COMPILERS.iter() {
        // In these, the operation and one store are all the accesses to a location.
        let is_beside_a_store = name.starts_with("MP+porlxrel+poacqrlx+P1");
        if is_beside_a_store && name.contains(".unused") && !name.contains("weak") {
            let test = parse(text);
            let outcome = record(own_model(&test), &test);
            let location = outcome.places.len() - 1;
            let finals = outcome.rows.iter().map(|row| &row.values[location]);
            assert_eq!(finals.unique().count(), 2, "{text}");
            checked += 1;
        }
    }
    assert!(checked > 200);
}

#[test]
fn a_lost_update_shows() {
    let name = "MP+porlxrel+poacqrlx+P1b-fetch_add.relaxed.unused";
    let text = &starting_with(&FOR_COMPILERS, name).text;
    let atomic = "atomic_fetch_add_explicit(x, 12,";
    let split = "atomic_store_explicit(x, atomic_load_explicit(x, memory_order_relaxed) + 12,";
    let test = parse(text);
    let broken = parse(&text.replace(atomic, split));
    let model = own_model(&test);
    assert!(states(model, &broken).len() > states(model, &test).len());
}

/// The choices for one part of a cycle, each with a bit for every guarantee that it gives.
type Choices = &'static [(&'static str, u8)];

/// What may be chosen for each part of a cycle.
struct Repertoire {
    arch: &'static str,
    reads: Choices,
    writes: Choices,
    /// For an edge of program order with these directions.
    links: fn(&str) -> Choices,
}

impl Repertoire {
    /// The names of the minimal forbidden cycles of a shape, found by trying every one.
    fn skeleton_names(&self, shape: &str) -> Vec<String> {
        let generator = Generator::new(architecture(self.arch).unwrap(), None).unwrap();
        let words = generator.vocabulary();
        let (edges, slots): (Vec<&str>, Vec<Choices>) = shape
            .split(' ')
            .map(|part| match part {
                "R" => ("", self.reads),
                "W" => ("", self.writes),
                "RR" | "RW" | "WR" | "WW" => (part, (self.links)(part)),
                _ => (part, [("", 0)].as_slice()),
            })
            .unzip();
        let mut forbidden = Vec::new();
        for choices in slots.into_iter().multi_cartesian_product() {
            let mut text = String::new();
            for ((choice, _), edge) in choices.iter().zip(&edges) {
                // The name of a dependency leaves out its source.
                let edge = if choice.starts_with("Dp") {
                    &edge[1..]
                } else {
                    edge
                };
                text.extend([choice, edge, " "]);
            }
            let cycle = Cycle::parse(&text, words).unwrap();
            if is_forbidden(&generator.test(&cycle, "T").unwrap()) {
                let bits = choices.iter().map(|(_, bits)| *bits).collect_vec();
                forbidden.push((bits, cycle));
            }
        }
        let is_below = |weak: &[u8], strong: &[u8]| {
            weak != strong
                && weak
                    .iter()
                    .zip(strong)
                    .all(|(weak, strong)| weak & !strong == 0)
        };
        let mut names = Vec::new();
        for (bits, cycle) in &forbidden {
            if !forbidden.iter().any(|(other, _)| is_below(other, bits)) {
                names.push(descriptive_name(cycle, words));
            }
        }
        names
    }
}

#[test]
fn the_search_for_skeletons_equals_trying_every_assignment() {
    let c = Repertoire {
        arch: "C",
        reads: &[("Rlx", 0), ("Acq", 1), ("Sc", 7)],
        writes: &[("Rlx", 0), ("Rel", 2), ("Sc", 7)],
        links: |_| {
            &[
                ("Pod", 0),
                ("FenceAcqd", 1),
                ("FenceReld", 2),
                ("FenceARd", 3),
                ("FenceScd", 7),
            ]
        },
    };
    let aarch64 = Repertoire {
        arch: "AArch64",
        reads: &[("", 0), ("Q", 1), ("A", 3)],
        writes: &[("", 0), ("L", 1)],
        links: |directions| match directions {
            "RR" => &[
                ("Pod", 0),
                ("DMB.LDd", 1),
                ("DpAddrd", 2),
                ("DpCtrlIsbd", 4),
                ("DMB.SYd", 255),
            ],
            "RW" => &[
                ("Pod", 0),
                ("DMB.LDd", 1),
                ("DpAddrd", 2),
                ("DpDatad", 4),
                ("DpCtrld", 8),
                ("DMB.SYd", 255),
            ],
            _ => &[("Pod", 0), ("DMB.STd", 1), ("DMB.SYd", 255)],
        },
    };
    let shapes = [
        "W WW W Rfe R RR R Fre",
        "W WW W Rfe R RW W Coe",
        "W WW W Coe W WR R Fre",
        "W WW W Coe W WW W Coe",
        "W WR R Fre W WR R Fre",
        "R RW W Rfe R RW W Rfe",
    ];
    for repertoire in [c, aarch64] {
        let names = shapes
            .iter()
            .flat_map(|shape| repertoire.skeleton_names(shape));
        let expected: BTreeSet<String> = names.collect();
        let mut found = BTreeSet::new();
        for test in suite(repertoire.arch, 4) {
            let others = ["Co", "Extreme", "+P0", "+P1", "guarded", "+int"];
            if !others.iter().any(|mark| test.name.contains(mark)) {
                found.insert(test.name);
            }
        }
        assert_eq!(found, expected);
    }
}

#[test]
fn suites_in_assembly_have_their_operations_and_the_smallest_tests_first() {
    for (arch, names) in [
        (
            "X86",
            [
                "SB+mfences+P0b-after.exch",
                "SB+mfences+P0b-unfenced+P0a-lock.and",
            ],
        ),
        (
            "X86_64",
            [
                "SB+mfences+P0b-after.cmpxchg.failing",
                "MP+P1b-cmpxchg.failing",
            ],
        ),
        ("PPC", ["IRIW+syncs", "WRC+lwsync+addr"]),
        ("AArch64", ["MP+dmb.st+addr", "SB+polas"]),
        (
            "RISCV",
            ["MP+fence.rw.w+addr", "CoRR+P1a-amo.xor.acq_rel.unused"],
        ),
    ] {
        let tests = suite(arch, 6);
        assert!(tests.iter().map(|test| &test.name).all_unique());
        for name in names {
            assert!(is_forbidden(&parse(&starting_with(&tests, name).text)));
        }
        let threads = tests.iter().map(|test| parse(&test.text).threads.len());
        assert!(threads.is_sorted());
    }
}

/// A condition that no execution could meet would be forbidden too, whatever the code did.
#[test]
fn locked_operations_of_x86_give_the_values_that_conditions_expect() {
    for arch in ["X86", "X86_64"] {
        let generator = Generator::new(architecture(arch).unwrap(), None).unwrap();
        for operation in [
            "Cmpxchg", "Xadd", "Lock.Add", "Lock.And", "Lock.Or", "Lock.Xor",
        ] {
            // The first thread lets this happen. The second has a result to keep, in eax.
            let edges = format!("Rfi PodRR Fre Rfi PodRR {operation} Coe");
            let cycle = Cycle::parse(&edges, generator.vocabulary()).unwrap();
            let test = generator.test(&cycle, "T").unwrap();
            assert!(!is_forbidden(&test), "{test}");
        }
    }
}

#[test]
fn a_size_past_the_limit_is_refused() {
    for size in [1, 8] {
        let result = translation_suite(architecture("C").unwrap(), size, &mut is_forbidden);
        assert_eq!(result, Err(SuiteError::Size(size)));
    }
}
