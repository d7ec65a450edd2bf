//! Non-temporal stores, pairs, LORegions, Zalasr and branches to an offset, through the commands.

use crate::instructions::text;
use crate::tools::{Output, finish, folder, parse, prepare_line};

fn run(command: &str, test: &str) -> Output {
    let folder = folder(&[("t.litmus", test)]);
    finish(&mut prepare_line(&folder, &format!("{command} t.litmus")))
}

#[track_caller]
fn assert_observation(command: &str, test: &str, observation: &str) {
    run(command, test).assert_stdout_has(&format!("Observation T {observation}"));
}

/// A test of two threads, whose instructions are separated by `;`.
fn two_threads(arch: &str, init: &str, threads: [&str; 2], outcome: &str) -> String {
    let mut rows = String::new();
    for instruction in threads[0].split(';') {
        rows += &format!("{instruction} | ;\n");
    }
    for instruction in threads[1].split(';') {
        rows += &format!(" | {instruction};\n");
    }
    format!("{arch} T\n{{ {init} }}\nP0 | P1;\n{rows}exists ({outcome})\n")
}

fn x86_message(writer: &str) -> String {
    let reader = "movl (y),%eax; movl (x),%ebx";
    two_threads(
        "X86_64",
        "0:rax=1;",
        [writer, reader],
        r"1:rax=1 /\ 1:rbx=0",
    )
}

fn arm_message(writer: &str, reader: &str) -> String {
    let init = "0:X0=1; 0:X1=x; 0:X2=y; 1:X1=x; 1:X2=y;";
    two_threads("AArch64", init, [writer, reader], r"1:X0=1 /\ 1:X3=0")
}

#[test]
fn a_non_temporal_store_needs_a_fence() {
    for (writer, observation) in [
        ("movnti %eax,(x); movl $1,(y)", "Sometimes"),
        ("movl $1,(x); movnti %eax,(y)", "Sometimes"),
        ("movnti %eax,(x); lfence; movl $1,(y)", "Sometimes"),
        ("movnti %eax,(x); sfence; movl $1,(y)", "Never"),
        ("movl $1,(x); mfence; movnti %eax,(y)", "Never"),
        ("movnti %eax,(x); lock incl (z); movnti %eax,(y)", "Never"),
        ("movnti %eax,(x); xchgl %eax,(y)", "Never"),
    ] {
        assert_observation("memevents", &x86_message(writer), observation);
    }
}

#[test]
fn limited_ordering_needs_one_region() {
    let test = arm_message("STR W0,[X1]; STLLR W0,[X2]", "LDLAR W0,[X2]; LDR W3,[X1]");
    assert_observation("memevents", &test, "Sometimes");
    assert_observation("memevents -variant one-loregion", &test, "Never");
}

#[test]
fn weak_instructions_are_hardened() {
    let tests = [
        x86_message("movnti %eax,(x); movl $1,(y)"),
        arm_message("STR W0,[X1]; STLLR W0,[X2]", "LDLAR W0,[X2]; LDR W3,[X1]"),
        // The offset would be wrong after a fence had been added.
        arm_message(
            "STR W0,[X1]; STR W0,[X2]",
            "B .+4; LDR W0,[X2]; CBZ W0,.+8; LDR W3,[X1]",
        ),
    ];
    for test in &tests {
        for technique in ["fence", "atom", "lock", "minimal"] {
            let hardened = run(&format!("offence -technique {technique}"), test);
            run("memevents", &hardened.stdout).assert_stdout_has(" Never ");
        }
    }
}

#[test]
fn cmpxchg8b_compares_and_exchanges_both_halves() {
    let init = "uint64_t x=0x200000001; 0:EAX=1; 0:EBX=3; 0:ECX=4;";
    let code = "LOCK CMPXCHG8B [x]; MOV ESI,EDX; LOCK CMPXCHG8B [x]";
    let test = text("X86", init, code, r"0:ESI=2 /\ x=0x400000003");
    assert_observation("memevents", &test, "Always");
}

const PAIR_INIT: &str = "uint64_t x[2]; 0:X0=x; 1:X0=x; 0:X4=1; 0:X5=1;";

#[test]
fn a_wide_pair_is_atomic_unless_it_is_only_loaded() {
    let torn = r"1:X2=1 /\ 1:X3=0 /\ 1:X9=0";
    for writer in [
        "CASP X2,X3,X4,X5,[X0]",
        "LDXP X2,X3,[X0]; STXP W9,X4,X5,[X0]",
    ] {
        for (reader, observation) in [
            ("LDAR X2,[X0]; LDR X3,[X0,#8]", "Never"),
            ("CASP X2,X3,X4,X5,[X0]", "Never"),
            ("LDXP X2,X3,[X0]; STXP W9,X2,X3,[X0]", "Never"),
            ("LDAXP X2,X3,[X0]", "Sometimes"),
        ] {
            let test = two_threads("AArch64", PAIR_INIT, [writer, reader], torn);
            assert_observation("memevents", &test, observation);
        }
    }
}

#[test]
fn no_store_comes_between_the_read_and_the_write_of_either_half() {
    for update in [
        "CASP X2,X3,X4,X5,[X0]",
        "LDXP X2,X3,[X0]; STXP W9,X4,X5,[X0]",
    ] {
        for (offset, lost) in [(0, r"0:X2=0 /\ x[0]=1"), (8, r"0:X3=0 /\ x[1]=1")] {
            let store = format!("MOV X1,#2; STR X1,[X0,#{offset}]");
            let test = two_threads("AArch64", PAIR_INIT, [update, &store], lost);
            assert_observation("memevents", &test, "Never");
        }
    }
}

#[test]
fn the_runner_keeps_the_registers_of_casp_paired() {
    let test = text(
        "AArch64",
        "uint64_t x[2]; 0:X4=x;",
        "CASP X0,X1,X14,X15,[X4]",
        "0:X0=0",
    );
    run("litmus -S", &test).assert_stdout_has("CASP X12,X13,X10,X11,[X4]");
}

#[test]
fn zalasr_keeps_a_release_before_an_acquire() {
    let init = "0:x5=1; 1:x5=1; 0:x6=x; 0:x7=y; 1:x6=y; 1:x7=x;";
    let thread = "sw.rl x5,0(x6); lw.aq x8,0(x7)";
    let test = two_threads("RISCV", init, [thread; 2], r"0:x8=0 /\ 1:x8=0");
    assert_observation("memevents -model riscv-total.cat", &test, "Sometimes");
    assert_observation("memevents -variant zalasr", &test, "Never");
}

#[test]
fn a_branch_can_go_to_an_offset() {
    let code = "L: ADD W1,W1,#2; HINT #20; SUBS W0,W0,#1; B.GT .-12; B .+8; MOV W1,#0";
    let test = text("AArch64", "0:X0=2;", code, "0:X1=4");
    assert_observation("memevents", &test, "Always");
    let read = parse(&test);
    assert_eq!(parse(&read.to_string()).hash(), read.hash());
    let power = text("PPC", "", "b $+8; li r1,1; addi r1,r1,2", "0:r1=2");
    assert_observation("memevents", &power, "Always");
}

#[test]
fn what_cannot_be_modelled_is_refused_by_name() {
    for (arch, init, code, message) in [
        ("AArch64", "", "B .+8", "outside its thread"),
        ("AArch64", "", "B .+6; NOP", "middle of an instruction"),
        ("X86", "", "JMP .+2", "not supported: a branch to an offset"),
        ("AArch64", "", "HINT #2", "not supported: `HINT #2`"),
        (
            "AArch64",
            "uint64_t x[4]; 0:X0=x+8;",
            "LDXP X2,X3,[X0]",
            "aligned to 16 bytes",
        ),
        (
            "AArch64",
            "0:X0=pte_x;",
            "LDR X1,[X0]",
            "not supported: page-table entries",
        ),
        (
            "X86",
            "",
            "MOV EAX,[phy_x]",
            "not supported: page-table entries",
        ),
        (
            "AArch64",
            "",
            "UZP1 V0.4S,V1.4S,V2.4S",
            "not supported: floating point and vectors",
        ),
        (
            "X86_64",
            "",
            "popcntq %rax,%rbx",
            "not supported: the instruction `popcntq`",
        ),
        (
            "X86_64",
            "",
            "lock cmpxchg16b (x)",
            "not supported: atomic accesses of 128 bits",
        ),
        (
            "PPC",
            "",
            "lwbrx r1,0,r2",
            "not supported: byte-reversed accesses",
        ),
        (
            "RISCV",
            "",
            "clz x5,x6",
            "not supported: the bit-manipulation",
        ),
    ] {
        let output = run("memevents", &text(arch, init, code, "true"));
        output.assert_status(2);
        output.assert_stderr_has(message);
    }
}
