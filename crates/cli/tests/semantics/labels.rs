//! Numeric labels, as assemblers have them.

use super::{case, check, check_refused, one_thread};
use crate::tools::{command, folder_of, parse};
use litmuskit::format::log::Observation::{Always, Never};

/// Each counts down from 3 in a loop, and then skips to the second label of the same number.
const COUNTERS: [(&str, &str, &str); 5] = [
    (
        "X86",
        "MOV ECX,$3; 1: INC EAX; DEC ECX; JNE 1b; JMP 1f; INC EAX; 1:",
        "0:EAX=3",
    ),
    (
        "X86_64",
        "movl $3,%ecx; 0: incl %eax; decl %ecx; jne 0b; jmp 0f; incl %eax; 0:",
        "0:rax=3",
    ),
    (
        "PPC",
        "li r1,3; 1: addi r2,r2,1; cmpw r2,r1; bne- 1b; beq 0,1f; li r2,9; 1:",
        "0:r2=3",
    ),
    (
        "AArch64",
        "MOV W1,#3; 12: ADD W2,W2,#1; SUBS W1,W1,#1; B.NE 12b; CBZ W1,12f; MOV W2,#9; 12:",
        "0:X2=3",
    ),
    (
        "RISCV",
        "li t0,3; 1: addi t1,t1,1; bne t0,t1,1b; j 1f; li t1,9; 1: j 1f; li t1,8; 1:",
        "0:t1=3",
    ),
];

#[test]
fn a_branch_goes_to_the_nearest_label_of_its_number() {
    check(&case("numeric-label"), Always);
    for (arch, code, condition) in COUNTERS {
        let text = one_thread(arch, "", code, condition);
        check(&text, Always);
        let test = parse(&text);
        assert_eq!(parse(&test.to_string()).hash(), test.hash());
    }
}

#[test]
fn the_names_that_they_get_are_new() {
    let text = one_thread("RISCV", "", "j 1f; L1_0: li t0,1; 1:", "0:t0=0");
    check(&text, Always);
    let text = one_thread("RISCV", "", "j L1_0; j 1f; 1:", "true");
    check_refused(&text, "unknown label `L1_0`");
}

#[test]
fn a_number_that_is_used_as_a_name_stays_one() {
    let text = one_thread("RISCV", "", "j 1; li t0,1; 1: j 2f; li t0,2; 2f:", "0:t0=0");
    check(&text, Always);
    assert!(parse(&text).to_string().contains("j 1 "));
}

#[test]
fn a_branch_with_no_label_on_its_side_is_an_error() {
    let text = one_thread("RISCV", "", "1: nop; j 1f", "true");
    check_refused(&text, "test:5: the thread has no label `1:` after");
    let text = one_thread("PPC", "", "b 1b; 1:", "true");
    check_refused(&text, "test:4: the thread has no label `1:` before");
    check_refused(
        "RISCV T {}
         P0   | P1 ;
         j 1f |    ;
              | 1: ;",
        "no label `1:` after",
    );
}

#[test]
fn a_test_with_them_is_hardened_and_assembled() {
    let text = "PPC MP { 0:r1=1; 0:r2=x; 0:r3=y; 1:r2=x; 1:r3=y; }
        P0           | P1              ;
        stw r1,0(r2) | 1: lwz r4,0(r3) ;
        b 1f         | cmpwi r4,0      ;
        li r1,0      | beq 1b          ;
        1:           | b 1f            ;
        stw r1,0(r3) | 1: lwz r5,0(r2) ;
        exists (1:r5=0)";
    let folder = folder_of(&[("MP.litmus", text)]);
    for technique in ["minimal", "fence", "atom"] {
        let line = format!("offence -technique {technique} MP.litmus");
        let hardened = command(&folder, &line);
        hardened.assert_status(0);
        check(&hardened.stdout, Never);
    }
    let listing = command(&folder, "litmus -S MP.litmus");
    listing.assert_status(0);
    listing.assert_stdout_has("<- beq L1_1");
}
