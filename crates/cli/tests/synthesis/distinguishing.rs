//! `litmuskit distinguish`, on models whose differences are known.

use super::{json, model_text, size_of_test};
use crate::tools::{command, files_in, folder_of, write};
use tempfile::TempDir;

fn size_between(folder: &TempDir, arguments: &str) -> Option<usize> {
    let output = command(folder, &format!("litmuskit distinguish {arguments} -json"));
    let size = size_of_test(&json(&output));
    output.assert_status(i32::from(size.is_some()));
    size
}

#[test]
fn sc_and_tso_differ_first_at_four_accesses() {
    let folder = folder_of(&[]);
    let output = command(&folder, "litmuskit distinguish sc tso -size 3");
    output.assert_status(0);
    output.assert_stdout_has("fences              MFence SFence LFence");
    assert_eq!(
        output.last_line(),
        "SAME up to 3 accesses: no such test tells them apart"
    );

    let output = command(&folder, "litmuskit distinguish sc tso -o out");
    output.assert_status(1);
    output.assert_stdout_has(
        "No test of up to 6 accesses has a state that sc allows and tso forbids",
    );
    output.assert_stdout_has("breaks the axiom `sequential-consistency`");
    assert_eq!(
        output.last_line(),
        "DIFFERENT: a test of 4 accesses tells them apart"
    );
    assert_eq!(files_in(&folder, "out"), ["@all", "tso+not+sc.litmus"]);
    command(&folder, "memevents out").assert_stdout_has("Sometimes");
    command(&folder, "memevents -model sc out").assert_stdout_has("Never");
}

/// Each of RVWMO's thirteen rules and two further axioms, as riscv.cat writes it.
const RVWMO: [&str; 15] = [
    "[M]; po-loc; [W]",
    "(po-loc \\ (po-loc; [W]; po-loc)) & (fr; rf)",
    "[Atomic]; rfi",
    "synchronised = fence",
    "[Acquire]; po; [M]",
    "[M]; po; [Release]",
    "[RCsc]; po; [RCsc]",
    "| rmw",
    "dependent = addr",
    "| data |",
    "ctrl; [W]",
    "(addr | data); rfi",
    "addr; po; [W]",
    "po-loc | ca | rf",
    "rmw & (fre; coe)",
];

#[test]
fn twelve_parts_of_rvwmo_have_a_test_and_the_others_imply_three() {
    let folder = folder_of(&[]);
    let whole = model_text("riscv");
    let mut implied = Vec::new();
    for (number, rule) in (1..).zip(RVWMO) {
        assert_eq!(whole.matches(rule).count(), 1, "{rule}");
        let without = match rule.split_once(" = ") {
            Some((name, _)) => format!("{name} = 0"),
            None if rule.ends_with('|') => "|".into(),
            None if rule.starts_with('|') => String::new(),
            None => "0".into(),
        };
        write(&folder, "less.cat", &whole.replace(rule, &without));
        if size_between(&folder, "riscv less.cat").is_none() {
            implied.push(number);
        }
    }
    assert_eq!(implied, [1, 2, 8]);
}

#[test]
fn a_difference_that_no_state_shows_is_none() {
    // This forbids one of the two orders of a thread's first two writes, and the other gives the same states.
    let lenient = "\"Any order\"\ninclude \"cos.cat\"\n";
    let hidden = format!("{lenient}irreflexive po; [W \\ FW]; co; [W \\ FW]\n");
    let shown = format!("{lenient}irreflexive po; co\n");
    let folder = folder_of(&[
        ("any.cat", lenient),
        ("hidden.cat", &hidden),
        ("shown.cat", &shown),
    ]);
    assert_eq!(
        size_between(&folder, "hidden.cat any.cat -arch PPC -size 5"),
        None
    );
    assert_eq!(
        size_between(&folder, "shown.cat any.cat -arch PPC"),
        Some(2)
    );
}

#[test]
fn a_model_that_chooses_a_total_order_equals_its_axioms() {
    let total = "\"Interleavings\"
        with order from linearisations(M, po | IW * (M \\ IW) | loc & (W \\ FW) * FW)
        let earlier = [W]; (order & loc)
        empty rf \\ order
        empty rf & (earlier; earlier)
        empty rmw & (order; [W]; (order & loc))";
    let loose = total.replace(
        "linearisations(M, po |",
        "linearisations(M, po \\ (W * R) | po-loc |",
    );
    let folder = folder_of(&[("total.cat", total), ("loose.cat", &loose)]);
    command(
        &folder,
        "litmuskit distinguish sc total.cat -arch X86 -size 4",
    )
    .assert_status(0);
    assert_eq!(
        size_between(&folder, "total.cat loose.cat -arch X86 -size 4"),
        Some(4)
    );
}

#[test]
fn a_model_that_finds_dependencies_from_registers_is_searched_too() {
    let by_primitives = "AArch64 \"Given\"
        include \"cos.cat\"
        acyclic po-loc | ca | rf
        acyclic addr | data | ctrl; [W] | [M]; fencerel(DMB.SY); [M] | rfe | ca";
    let definitions = "let flow = (iico_data | rf-reg)+
        let addr = [R]; flow; [ADDR]; iico_data+; [M]
        let data = [R]; flow; [DATA]; iico_data+; [W]
        let ctrl = [R]; flow; [BCC]; po
        acyclic po-loc";
    let by_registers = by_primitives.replace("acyclic po-loc", definitions);
    let folder = folder_of(&[("given.cat", by_primitives), ("found.cat", &by_registers)]);
    command(&folder, "litmuskit distinguish given.cat found.cat -size 4").assert_status(0);
    for (lost, instruction) in [("[ADDR]", "SXTW"), ("[DATA]", "EOR"), ("[BCC]", "CBNZ")] {
        write(&folder, "less.cat", &by_registers.replace(lost, "0"));
        let output = command(&folder, "litmuskit distinguish found.cat less.cat -size 4");
        output.assert_status(1);
        output.assert_stdout_has(instruction);
    }
}

#[test]
fn c_models_differ_in_states_or_in_races() {
    let rc11 = model_text("rc11");
    let blind = rc11.replace("undefined_unless empty race as data-race", "");
    let folder = folder_of(&[("blind.cat", &blind)]);
    assert_eq!(size_between(&folder, "rc11 cpp20 -size 4"), Some(4));
    let output = command(&folder, "litmuskit distinguish blind.cat rc11 -size 3");
    output.assert_status(1);
    output.assert_stdout_has(
        "This test of 2 accesses is undefined under rc11, and not under blind.cat",
    );
}

#[test]
fn a_dependency_may_start_at_the_status_of_a_conditional_store() {
    let from_reads = model_text("riscv").replace("dependent = addr", "dependent = [R]; addr");
    let folder = folder_of(&[("reads.cat", &from_reads)]);
    assert_eq!(size_between(&folder, "riscv reads.cat -size 5"), Some(5));
}

#[test]
fn a_fence_may_come_before_a_branch() {
    let with_rule = |rule: &str| {
        format!("PPC \"Fences\"\ninclude \"cos.cat\"\nacyclic fencerel(SYNC) | {rule} | rf | ca")
    };
    let folder = folder_of(&[
        ("after.cat", &with_rule("ctrl; [ISYNC]; po")),
        ("anywhere.cat", &with_rule("ctrl & fencerel(ISYNC)")),
    ]);
    let output = command(
        &folder,
        "litmuskit distinguish anywhere.cat after.cat -size 2",
    );
    output.assert_status(1);
    let position = |instruction| output.stdout.find(instruction).unwrap();
    assert!(position(" isync ") < position(" beq "), "{output}");
}

#[test]
fn in_c_one_location_may_have_accesses_of_both_kinds() {
    let with_race = |ends: &str| {
        format!("C \"Races\"\nundefined_unless empty (W \\ IW) * R & loc & ext & ({ends})")
    };
    let folder = folder_of(&[
        ("both.cat", &with_race("NA * NA")),
        ("either.cat", &with_race("NA * NA | NA * A")),
    ]);
    assert_eq!(
        size_between(&folder, "both.cat either.cat -size 2"),
        Some(2)
    );
}

#[test]
fn a_rule_can_be_left_out_by_its_name() {
    let folder = folder_of(&[]);
    let line = model_text("tso")
        .lines()
        .position(|own| own.contains("as atomicity"))
        .unwrap()
        + 1;
    for name in [format!("tso.cat:{line}"), line.to_string()] {
        assert_eq!(
            size_between(&folder, &format!("tso -without {name}")),
            Some(3)
        );
    }
}

#[test]
fn what_cannot_be_searched_is_refused_by_name() {
    let apart = "X86 \"Apart\"\nforall class in partition(W) do empty class & R end";
    let folder = folder_of(&[
        ("apart.cat", apart),
        ("broken.cat", "\"Broken\"\nacyclic po |\n"),
    ]);
    for (arguments, cause) in [
        ("tso apart.cat", "takes a set of events apart"),
        ("tso broken.cat", "broken.cat:"),
        ("tso power", "add -arch"),
        ("sc sc", "add -arch"),
        ("tso sc -arch PPC", "PPC"),
        ("tso sc -arch Z80", "must be one of"),
        ("tso sc -size 11", "1..=10"),
        ("tso -without tso.cat:1", "no rule `tso.cat:1`"),
        ("tso nothing", "unknown model"),
    ] {
        let output = command(&folder, &format!("litmuskit distinguish {arguments}"));
        output.assert_status(2);
        output.assert_stderr_has(cause);
    }
}

#[test]
fn a_search_that_runs_out_of_time_is_incomplete() {
    let folder = folder_of(&[]);
    let output = command(
        &folder,
        "litmuskit distinguish power power -size 10 -timeout 0.000001",
    );
    output.assert_status(2);
    assert!(output.last_line().starts_with("INCOMPLETE"), "{output}");
}
