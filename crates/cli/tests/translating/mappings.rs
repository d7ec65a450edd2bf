//! `litmuskit mapping`: what it finds, what it says of fences, and what it refuses.

use super::{MESSAGE_PASSING, built_in, changed};
use crate::tools::{Output, command, files_in, folder, folder_of, read};

/// The output for a mapping, which is in m.toml beside SB.litmus and MP.litmus.
fn check(mapping: &str, arguments: &str) -> Output {
    let folder = folder(&[("m.toml", mapping), ("MP.litmus", MESSAGE_PASSING)]);
    command(
        &folder,
        format!("litmuskit mapping m.toml {arguments}").trim(),
    )
}

#[test]
fn the_mappings_from_x86_pass_and_need_every_fence() {
    for name in ["x86-to-aarch64", "x86-to-riscv"] {
        let output = check(&built_in(name), "");
        output.assert_status(0);
        assert!(output.stdout.starts_with("PASS"), "{output}");
        assert!(!output.stdout.contains("left out"), "{output}");
    }
}

#[test]
fn plain_loads_are_not_enough_for_x86() {
    let mapping = changed(&built_in("x86-to-aarch64"), "]; DMB ISHLD", "]");
    let output = check(&mapping, "");
    output.assert_status(1);
    output.assert_stdout_has("Each has a load (plain; 8, 16, 32, 64 bits).");
    output.assert_stdout_has("Under tso, the source cannot end in");
    output.assert_stdout_has("breaks the axiom");
    output.assert_stdout_has("Under aarch64, the translation can");
    output.assert_stdout_has("An execution that has it");
    assert!(
        output.last_line().starts_with("FAIL: 1 finding"),
        "{output}"
    );
}

#[test]
fn exclusives_need_a_barrier_after_them_for_xchg() {
    let sound = built_in("x86-to-aarch64");
    let swap = "SWPAL{size} {value},{result},[{address}]";
    let exclusives = "1: LDAXR{size} {result},[{address}]; \
                      STLXR{size} {scratch:32},{value},[{address}]; CBNZ {scratch:32},1b";
    let output = check(&changed(&sound, swap, exclusives), "");
    output.assert_status(1);
    output.assert_stdout_has("Each has an exchange");
    let with_barrier = format!("{exclusives}; DMB ISH");
    check(&changed(&sound, swap, &with_barrier), "").assert_status(0);
}

#[test]
fn a_fault_at_one_width_is_found_and_named() {
    let one_width = "store = { 16 = \"STRH {value},[{address}]\", any = \"DMB ISHST; STR{size} {value},[{address}]\" } #";
    let mapping = changed(&built_in("x86-to-aarch64"), "store =", one_width);
    let output = check(&mapping, "");
    output.assert_status(1);
    output.assert_stdout_has("Each has a store (plain; 16 bits).");
}

#[test]
fn an_access_must_leave_its_neighbours_alone() {
    let too_wide = "store = { 8 = \"DMB ISHST; STRH {value},[{address}]\", any = \"DMB ISHST; STR{size} {value},[{address}]\" } #";
    let mapping = changed(&built_in("x86-to-aarch64"), "store =", too_wide);
    let output = check(&mapping, "");
    output.assert_status(1);
    output.assert_stdout_has("Each has a store (plain; 8 bits).");
    output.assert_stdout_has("[1], which stands for a neighbouring object.");

    let unmasked = changed(&built_in("c-to-riscv"), "and t4,t4,t2", "");
    let output = check(&unmasked, "-size 2");
    output.assert_status(1);
    output.assert_stdout_has("stands for a neighbouring object");
}

#[test]
fn two_faults_are_two_findings() {
    let mapping = changed(&built_in("c-to-aarch64"), "\"LDEOR{order}", "\"LDEOR");
    let mapping = changed(&mapping, "= \"DMB ISHLD\"", "= \"DMB ISHST\"");
    let output = check(&mapping, "-size 4 -json");
    output.assert_status(1);
    let conclusion: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    let findings = conclusion["findings"].as_array().unwrap();
    let suspects: Vec<&str> = findings
        .iter()
        .map(|finding| finding["suspect"].as_str().unwrap())
        .collect();
    assert_eq!(suspects.len(), 2, "{suspects:?}");
    assert!(
        suspects.contains(&"a fence (consume, acquire)"),
        "{suspects:?}"
    );
    let is_xor = |suspect: &&str| suspect.starts_with("a fetch-xor");
    assert!(suspects.iter().any(is_xor), "{suspects:?}");
}

#[test]
fn a_wrong_value_is_found_too() {
    let mapping = changed(
        &built_in("x86-to-riscv"),
        "or = \"or\", xor",
        "or = \"xor\", xor",
    );
    check(&mapping, "").assert_status(1);
    let mapping = changed(&built_in("c-to-aarch64"), "NEG {scratch}", "MVN {scratch}");
    let output = check(&mapping, "-size 2");
    output.assert_status(1);
    output.assert_stdout_has("a fetch-sub");
}

#[test]
fn a_fence_that_no_test_needs_is_named_with_its_line() {
    let mapping = changed(
        &built_in("x86-to-aarch64"),
        "{value},[{address}]\"\nexchange",
        "{value},[{address}]; DMB ISHLD\"\nexchange",
    );
    let line = mapping
        .lines()
        .position(|line| line.starts_with("store"))
        .unwrap()
        + 1;
    let output = check(&mapping, "");
    output.assert_status(0);
    let listed: Vec<&str> = output
        .stdout
        .lines()
        .filter(|line| line.starts_with("  line"))
        .collect();
    assert_eq!(
        listed,
        [format!("  line {line}: `DMB ISHLD` after store (plain)")]
    );
}

#[test]
fn a_larger_size_needs_a_fence_that_a_smaller_one_does_not() {
    let mapping = built_in("x86-to-riscv");
    check(&mapping, "-size 3").assert_stdout_has("`fence r,rw` after load");
    assert!(!check(&mapping, "-size 4").stdout.contains("No test needs"));
}

#[test]
fn a_suite_leaves_out_what_has_no_entry_but_a_named_test_is_not_checked() {
    let mapping = r#"
        from = "X86"
        to = "RISCV"
        load = { 32 = "lw {result},0({address}); fence r,rw" }
        store = { 32 = "fence w,w; sw {value},0({address})" }
    "#;
    let output = check(mapping, "");
    output.assert_status(0);
    output.assert_stdout_has("fence (lfence, mfence, sfence)");
    output.assert_stdout_has("load (plain; 8, 16 bits)");
    assert!(output.last_line().contains("left out"), "{output}");

    let loads_only = changed(mapping, "store =", "# store =");
    let output = check(&loads_only, "SB.litmus");
    output.assert_status(2);
    output.assert_stderr_has("the mapping has no entry for a plain store of 32 bits");
    assert!(output.last_line().starts_with("INCOMPLETE"), "{output}");
}

#[test]
fn a_bad_test_is_counted_and_does_not_cost_its_batch() {
    let output = check(&built_in("c-to-power"), "SB.litmus MP.litmus m.toml");
    output.assert_status(2);
    output.assert_stderr_has("with a mapping from C");
    let expected = "INCOMPLETE: no added behaviour in 1 test; 2 tests could not be checked";
    assert_eq!(output.last_line(), expected);
}

#[test]
fn a_source_with_a_race_cannot_fail_and_a_translation_with_one_does() {
    let racy = changed(
        MESSAGE_PASSING,
        "atomic_load_explicit(x, memory_order_relaxed)",
        "*x",
    );
    let folder = folder_of(&[("racy.litmus", &racy)]);
    let output = command(&folder, "litmuskit mapping c-to-power racy.litmus");
    output.assert_status(2);
    output.assert_stdout_has("1 test had undefined behaviour");

    let plain = r#"
        from = "X86"
        to = "C"
        load = "{result} = *(int *) {address}"
        store = "*(int *) {address} = {value}"
    "#;
    let output = check(plain, "SB.litmus");
    output.assert_status(1);
    output.assert_stdout_has("because of a race");
}

#[test]
fn a_translation_that_never_ends_does_not_pass() {
    let mapping = changed(
        &built_in("c-to-aarch64"),
        "any = \"STLR",
        "any = \"1: B 1b; STLR",
    );
    let output = check(&mapping, "MP.litmus");
    output.assert_status(2);
    output.assert_stderr_has("no execution of it ends");
}

#[test]
fn the_kept_translation_is_an_ordinary_test_with_its_sources_byte_order() {
    let mixed = "X86_64 Mixed\n{ int x=0x0102; }\nP0;\nmovzbl (x),%eax;\nforall (0:rax=2)";
    let to_power = changed(&built_in("c-to-power"), "from = \"C\"", "from = \"X86_64\"");
    let folder = folder_of(&[("Mixed.litmus", mixed), ("m.toml", &to_power)]);
    command(&folder, "litmuskit mapping m.toml -o out Mixed.litmus").assert_status(0);
    assert_eq!(files_in(&folder, "out"), ["@all", "Mixed.litmus"]);
    command(&folder, "memevents out/@all").assert_stdout_has("Observation Mixed Always");

    let big = changed(&read(&folder, "out/Mixed.litmus"), "Endian=little\n", "");
    let odd = changed(&read(&folder, "out/Mixed.litmus"), "little", "middle");
    let folder = folder_of(&[("big.litmus", &big), ("odd.litmus", &odd)]);
    command(&folder, "memevents big.litmus").assert_stdout_has("Observation Mixed Never");
    command(&folder, "memevents odd.litmus").assert_stderr_has("`little` or `big`");
}

#[test]
fn a_fault_in_a_mapping_is_refused_at_its_line() {
    for (entry, cause) in [
        ("load = \"LDZ {result},[{address}]\"", "LDZ"),
        (
            "load = \"LDR {value},[{address}]\"",
            "a load has no `{value}`",
        ),
        ("load = \"LDR {result},[{adress}]\"", "adress"),
        ("load = \"LDR {result,[X0]\"", "not closed"),
        ("load = { aquire = \"\" }", "unknown word `aquire`"),
        ("lod = \"\"", "unknown key `lod`"),
        ("load = 3", "expected instructions in quotes"),
        ("load = \"B 1f\"", "1f"),
        (
            "parts = { a = \"{a}\" }\nload = \"{a}\"",
            "parts within parts",
        ),
    ] {
        let output = check(&format!("from = \"C\"\nto = \"AArch64\"\n{entry}\n"), "");
        output.assert_status(2);
        output.assert_stderr_has(cause);
        output.assert_stderr_has("m.toml:3:");
    }
    let output = command(&folder_of(&[]), "litmuskit mapping c-to-arm");
    output.assert_status(2);
    output.assert_stderr_has("c-to-aarch64, c-to-power");
    check(&built_in("c-to-x86"), "-size 8").assert_stderr_has("from 2 to 7");
    check(&built_in("c-to-x86"), "-target-model power").assert_status(2);
}

#[test]
fn an_ordinary_file_gives_the_same_result_as_a_clean_one() {
    let clean = built_in("c-to-riscv");
    let expected = check(&clean, "-size 3");
    expected.assert_status(0);
    for text in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("    ", "\t").replace(" = ", "\t=\t"),
        clean.to_uppercase(),
    ] {
        let output = check(&text, "-size 3");
        assert_eq!(
            output.stdout.to_lowercase(),
            expected.stdout.to_lowercase(),
            "{output}"
        );
    }
}
