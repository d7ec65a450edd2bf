//! `offence -technique minimal` and `weakest` on C.

use super::{MODELS, fault_of, program, run_on};
use crate::tools::{command, folder_of, read, shipped_file};
use itertools::Itertools;

const MESSAGE: &str = "C MP
{}
P0(int *data, atomic_int *flag) {
\t*data = 1;  // The payload.
\tatomic_store_explicit(flag, 1, memory_order_relaxed);
}
P1(int *data, atomic_int *flag) {
\tint r = 0;
\tif (__atomic_load_n(flag, __ATOMIC_RELAXED))
\t\tr = *data;
}
exists (1:r=2)
";

const BUFFERING: &str = "C SB
{}
P0(atomic_int *x, atomic_int *y) {
    atomic_store_explicit(x, 1, memory_order_relaxed);
    int r = atomic_load_explicit(y, memory_order_relaxed);
}
P1(atomic_int *x, atomic_int *y) {
    atomic_store_explicit(y, 1, memory_order_relaxed); int r = atomic_load_explicit(x, memory_order_relaxed);
}
exists (0:r=0 /\\ 1:r=0)
";

#[test]
fn a_repair_ends_a_race_under_either_goal_and_changes_nothing_else() {
    let saved = format!(
        "\u{feff}{}",
        MESSAGE.replace('\n', "\r\n").replace("  //", "\u{a0} //")
    );
    let wanted = saved
        .replace("order_relaxed", "order_release")
        .replace("_RELAXED", "_ACQUIRE");
    for goal in ["sc", "condition"] {
        let folder = folder_of(&[("MP.litmus", &saved)]);
        let output = command(
            &folder,
            &format!("offence -technique minimal -goal {goal} -o out MP.litmus"),
        );
        output.assert_stdout_has("MP.litmus: cost 2\n");
        assert_eq!(read(&folder, "out/MP.litmus"), wanted);
    }
}

#[test]
fn fences_are_added_where_they_are_cheaper() {
    let folder = folder_of(&[("SB.litmus", BUFFERING)]);
    command(&folder, "offence -technique minimal -o out SB.litmus").assert_stdout_has("cost 10\n");
    let fence = "atomic_thread_fence(memory_order_seq_cst);";
    let wanted = BUFFERING.replace("\n    int r", &format!("\n    {fence}\n    int r"));
    let wanted = wanted.replace("); int r", &format!("); {fence} int r"));
    assert_eq!(read(&folder, "out/SB.litmus"), wanted);
}

#[test]
fn the_kernel_gets_its_own_barriers() {
    let test = "C SB\n{}
P0(int *x, int *y) { WRITE_ONCE(*x, 1); int r = READ_ONCE(*y); }
P1(int *x, int *y) { int r = xchg_relaxed(y, 1); r = READ_ONCE(*x); }
exists (0:r=0 /\\ 1:r=0)
";
    let cases = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/cli/tests/cases");
    let folder = folder_of(&[("SB.litmus", test)]);
    let arguments = [
        "-I",
        cases.to_str().unwrap(),
        "-conf",
        "small-kernel.cfg",
        "-technique",
        "minimal",
        "SB.litmus",
    ];
    let output = crate::tools::run(folder.path(), "offence", &arguments);
    output.assert_stdout_has("WRITE_ONCE(*x, 1); smp_mb(); int r");
    output.assert_stdout_has("int r = xchg(y, 1); r");
}

#[test]
fn a_program_gets_a_diff_in_which_a_shared_line_is_one_choice() {
    let header = "atomic_int taken;
void lock(void) { while (atomic_exchange_explicit(&taken, 1, memory_order_relaxed)) {} }
void unlock(void) { atomic_store_explicit(&taken, 0, memory_order_relaxed); }
";
    let body = "lock(); count++; unlock();";
    let main = program("#include \"lock.h\"\nint count;", body, body);
    let folder = folder_of(&[("main.c", &main), ("lock.h", header)]);
    let output = command(&folder, "offence -technique minimal main.c");
    output.assert_stdout_has("main.c: cost 2\n");
    output.assert_stdout_has("--- lock.h\n+++ lock.h\n");
    output.assert_stdout_has(
        "\n+void unlock(void) { atomic_store_explicit(&taken, 0, memory_order_release); }\n",
    );
    assert!(!output.stdout.contains("--- main.c"), "{output}");
}

#[test]
fn a_fault_that_no_order_mends_is_an_error() {
    let output = run_on(
        "t.c",
        &program("int x;", "x = 1;", "x = 2;"),
        "offence -technique minimal t.c",
    );
    output.assert_status(2);
    output.assert_stderr_has("no repair exists");
    let output = run_on("MP.litmus", MESSAGE, "offence -technique weakest MP.litmus");
    output.assert_status(2);
    output.assert_stderr_has("only if it passes as it is");
}

#[test]
fn an_implied_order_is_written_out_when_it_is_lowered() {
    let test = MESSAGE.replace(
        "atomic_store_explicit(flag, 1, memory_order_relaxed)",
        "atomic_store(flag, 1)",
    );
    let output = run_on(
        "MP.litmus",
        &test.replace("_RELAXED", "_SEQ_CST"),
        "offence -technique weakest MP.litmus",
    );
    output.assert_stdout_has("atomic_store_explicit(flag, 1, memory_order_release);");
    output.assert_stdout_has("__atomic_load_n(flag, __ATOMIC_ACQUIRE)");
}

/// Each way of giving the `HOLE`s of a text one of their `choices`, with what it costs.
fn fillings(text: &str, choices: &[&[(&str, u32)]]) -> Vec<(String, u32)> {
    let mut all = Vec::new();
    for orders in choices
        .iter()
        .map(|orders| orders.iter())
        .multi_cartesian_product()
    {
        let mut filled = text.to_owned();
        for (order, _) in &orders {
            filled = filled.replacen("HOLE", &format!("memory_order_{order}"), 1);
        }
        all.push((filled, orders.iter().map(|(_, cost)| cost).sum()));
    }
    all
}

#[test]
fn the_results_are_those_of_trying_every_order() {
    const LOAD: &[(&str, u32)] = &[("relaxed", 0), ("acquire", 1), ("seq_cst", 3)];
    const STORE: &[(&str, u32)] = &[("relaxed", 0), ("release", 1), ("seq_cst", 3)];
    const UPDATE: &[(&str, u32)] = &[
        ("relaxed", 0),
        ("acquire", 1),
        ("release", 1),
        ("acq_rel", 2),
        ("seq_cst", 3),
    ];
    let text = "C chain\n{}
P0(int *d, atomic_int *x) { *d = 1; atomic_store_explicit(x, 1, HOLE); }
P1(atomic_int *x, atomic_int *y) { if (atomic_exchange_explicit(x, 2, HOLE) == 1) atomic_store_explicit(y, 1, HOLE); }
P2(int *d, atomic_int *y) { int r = 1; if (atomic_load_explicit(y, HOLE)) r = *d; }
exists (2:r=0)
";
    let all = fillings(text, &[STORE, UPDATE, STORE, LOAD]);
    let passes = |(filled, _): &&(String, u32)| fault_of("t.litmus", filled, &MODELS[1]).is_none();
    let (cheapest, cost) = all
        .iter()
        .filter(passes)
        .min_by_key(|(_, cost)| cost)
        .unwrap();

    let raised = run_on(
        "t.litmus",
        &all[0].0,
        "offence -technique minimal -goal condition t.litmus",
    );
    raised.assert_stdout_has(cheapest);
    raised.assert_stdout_has(&format!("cost {cost}\n"));
    let strongest = &all[all.len() - 1].0;
    run_on("t.litmus", strongest, "offence -technique weakest t.litmus")
        .assert_stdout_has(cheapest);
}

#[test]
fn lowering_from_seq_cst_finds_the_orders_of_the_ring_buffer() {
    let original = shipped_file("programs/ring-buffer.c");
    let mut strong = original.clone();
    for order in ["relaxed", "acquire", "release"] {
        strong = strong.replace(&format!("memory_order_{order}"), "memory_order_seq_cst");
    }
    let output = run_on("t.c", &strong, "offence -technique weakest t.c");
    let added = output
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix('+'))
        .skip(1);
    let wanted = original
        .lines()
        .filter(|line| line.contains("memory_order_"));
    assert_eq!(added.collect_vec(), wanted.collect_vec());
}
