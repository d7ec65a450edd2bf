//! Running tests elsewhere: exports for no operating system, and the ways of other systems on this one.

use crate::tools::{command, files_in, folder_of, read, shipped_file, write};

const VIRT: &str = include_str!("../../../configs/platforms/riscv64-virt.toml");

/// A test of one thread, whose `x5` points to a location.
fn riscv(initial: &str, code: &str) -> String {
    let code = code.replace(';', ";\n");
    format!("RISCV T\n{{ 0:x5=x; {initial} }}\nP0;\n{code};\nlocations [0:x6;]")
}

#[test]
fn an_export_for_a_platform_has_its_settings_and_by_default_the_covering_suite() {
    let folder = folder_of(&[]);
    command(
        &folder,
        "litmus -o out -platform aarch64-virt -s 30 -r 2 -a 1",
    )
    .assert_status(0);
    let header = read(&folder, "out/board.h");
    assert!(
        header.contains("OUTCOMES 60u\n#define CORES 1\n"),
        "{header}"
    );
    assert!(read(&folder, "out/tests.c").contains("\"aarch64+"));
    assert!(files_in(&folder, "out").contains(&"start.S".into()));
}

#[test]
fn a_log_that_lacks_some_of_its_batch_is_incomplete() {
    let entry = "Test T Required\nHistogram (1 states)\n5 :>0:x6=0;\nOk\nPositive: 5, Negative: 0\nCondition forall (true)\n";
    let folder = folder_of(&[
        ("t.litmus", &riscv("", "nop")),
        ("whole.log", &format!("Tests in this batch: 1\n{entry}")),
        ("short.log", &format!("Tests in this batch: 2\n{entry}")),
    ]);
    write(
        &folder,
        "model.log",
        &command(&folder, "memevents t.litmus").stdout,
    );
    command(&folder, "litmuskit compare whole.log model.log").assert_status(0);
    let output = command(&folder, "litmuskit compare short.log model.log");
    output.assert_status(2);
    output.assert_stderr_has("only 1 of these 2 tests have a result");
    assert!(output.last_line().starts_with("INCOMPLETE"), "{output}");
}

#[test]
fn a_platform_may_be_written_in_capitals() {
    let folder = folder_of(&[("board.toml", &VIRT.to_uppercase())]);
    command(&folder, "litmus -o out -platform board.toml").assert_status(0);
    let header = read(&folder, "out/board.h");
    assert!(header.contains("EMULATED_ON \"QEMU'S HOST\""), "{header}");
    assert!(header.contains("CLOCK_ADDRESS 0x200bff8"), "{header}");
}

#[test]
fn what_a_platform_cannot_run_is_refused_by_name() {
    let waits_in_reservation = "lr.w x6,(x5);L:;lw x7,0(x5);beq x7,x0,L;sc.w x7,x6,(x5)";
    for (platform, test, cause) in [
        ("riscv64", riscv("", waits_in_reservation), "a loop between"),
        ("riscv32", riscv("", "ld x6,0(x5)"), "`ld x6,0(x5)` on RV32"),
        ("riscv32", riscv("", "addw x6,x6,x6"), "on RV32"),
        (
            "riscv32",
            riscv("x=-1;", "lw x6,0(x5);srli x6,x6,1"),
            "more than 32 bits",
        ),
        (
            "riscv32",
            riscv("x=2147483647;", "lw x6,0(x5);addi x6,x6,1"),
            "more than 32 bits",
        ),
        (
            "riscv32",
            riscv("0:x6=4294967296;", "nop"),
            "more than 32 bits",
        ),
        (
            "riscv64",
            riscv("", "sw x5,0(x5);lw x6,0(x5)"),
            "pointer in 32 bits",
        ),
        (
            "aarch64",
            riscv("", "nop"),
            "a test for RISCV on a platform for AArch64",
        ),
        ("riscv64", shipped_file("c/SB+sc.litmus"), "a test in C"),
    ] {
        let folder = folder_of(&[("t.litmus", &test)]);
        let output = command(
            &folder,
            &format!("litmus -o out -platform {platform}-virt t.litmus"),
        );
        output.assert_status(2);
        output.assert_stderr_has(cause);
    }
}

#[test]
fn a_platform_that_cannot_work_is_refused_at_its_line() {
    for (old, new, line, cause) in [
        ("\"riscv64\"", "\"z80\"", 2, "expected one of `riscv64`"),
        ("0x8000_0000", "0x8000_0001", 3, "multiple of 4,096"),
        ("[0, 1, 2", "[0, 1, 1", 4, "listed twice"),
        ("\"together\"", "\"psci-hvc\"", 5, "only AArch64"),
        (", ready = 0x20", "", 6, "`status` needs"),
        ("0x10_0000,", "0x8000_1000,", 7, "is in the memory"),
        ("hertz", "rate", 8, "unknown field `rate`"),
        ("qemu's host", "a\\nTest", 9, "one line"),
    ] {
        let folder = folder_of(&[("board.toml", &VIRT.replace(old, new))]);
        let output = command(&folder, "litmus -o out -platform board.toml");
        output.assert_status(2);
        output.assert_stderr_has(cause);
        output.assert_stderr_has(&format!("board.toml:{line}:"));
        assert_eq!(files_in(&folder, "."), ["board.toml"]);
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod imitated {
    use crate::tools::{Output, finish, folder_of, prepare_line};

    /// Runs one thread, whose `rax` points to a location of 64 bits, in the ways of macOS.
    fn as_on_a_mac(code: &str) -> Output {
        let code = code.replace(';', ";\n");
        let test = format!(
            "X86_64 T\n{{ int64_t x; int64_t 0:rbx; 0:rax=x; }}\nP0;\n{code};\nlocations [0:rbx;]"
        );
        let folder = folder_of(&[("t.litmus", &test)]);
        let mut litmus = prepare_line(&folder, "litmus -s 100 -r 1 -watchdog 0.1 t.litmus");
        finish(litmus.env("LITMUSKIT_IMITATE", "macos"))
    }

    #[test]
    fn in_high_memory_only_a_pointer_in_32_bits_is_refused() {
        let output = as_on_a_mac("movq %rax,(%rax);movq (%rax),%rbx");
        output.assert_status(0);
        output.assert_stdout_has("0:rbx=x;");
        for code in [
            "movl %eax,%ebx",
            "movl %eax,(%rax);movq (%rax),%rbx",
            "movq %rax,(%rax);movl (%rax),%ebx",
            "movq $1,(%eax)",
            "movq $1,x(%ecx)",
        ] {
            let output = as_on_a_mac(code);
            output.assert_status(2);
            output.assert_stderr_has("keeps a pointer in 32 bits");
        }
    }

    #[test]
    fn a_process_that_is_started_afresh_places_faults_and_hangs() {
        let output = as_on_a_mac("nop;movq 8(%rax),%rbx");
        output.assert_stderr_has("P0 follows a wild pointer");
        output.assert_stderr_has("t.litmus:5");
        as_on_a_mac("L:;cmpq $0,(%rax);je L").assert_stderr_has("P0 hangs");
    }
}
