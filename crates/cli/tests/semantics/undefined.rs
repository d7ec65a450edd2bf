//! What an architecture calls unpredictable, invalid or undefined gets no verdict.

use super::{check, check_refused, one_thread};
use litmuskit::format::log::Observation::Always;

#[test]
fn unpredictable_overlaps_of_registers_on_aarch64_are_refused() {
    for code in [
        "LDR X1,[X1],#8",
        "LDR W1,[X1,#4]!",
        "LDRB W1,[X1],#1",
        "LDRSH X1,[X1,#2]!",
        "LDRSW X1,[X1],#4",
        "LDR W%r,[%r],#4",
        "STR X1,[X1],#8",
        "STRH W1,[X1,#2]!",
        "LDP X2,X2,[X1]",
        "LDP XZR,XZR,[X1]",
        "LDNP W2,W2,[X1]",
        "LDPSW X2,X2,[X1]",
        "LDP X1,X2,[X1],#16",
        "LDP X2,X1,[X1,#16]!",
        "LDPSW X2,X1,[X1],#8",
        "STP X1,X2,[X1],#16",
        "STP W2,W1,[X1,#8]!",
        "LDXP W2,W2,[X1]",
        "LDAXP W2,W2,[X1]",
        "STXR W2,X2,[X1]",
        "STLXRB W1,W2,[X1]",
        "STXRH WZR,WZR,[X1]",
        "STXP W2,W2,W3,[X1]",
        "STLXP W3,W2,W3,[X1]",
        "STXP W1,W2,W3,[X1]",
    ] {
        let text = one_thread("AArch64", "long t[4]; 0:X1=t;", code, "true");
        check_refused(&text, "leaves unpredictable");
    }
    for code in [
        "CASP W3,W4,W6,W7,[X1]",
        "CASPAL W2,W4,W6,W7,[X1]",
        "CASP W2,W3,W6,W6,[X1]",
    ] {
        let text = one_thread("AArch64", "long t[4]; 0:X1=t;", code, "true");
        check_refused(&text, "an even register");
    }
}

#[test]
fn overlaps_that_have_a_meaning_keep_it() {
    for (code, condition) in [
        ("LDR X1,[X1,#8]", "0:X1=2"),
        ("LDP X1,X2,[X1]", r"0:X1=1 /\ 0:X2=2"),
        ("MOV X2,#7; STP X2,X2,[X1],#8", r"t={7,7} /\ 0:X1=t+8"),
        ("STR X1,[X1]", "t[0]=t"),
        ("MOV X2,#7; SWP X2,X2,[X1]", r"0:X2=1 /\ t[0]=7"),
        ("MOV X2,#1; CAS X2,X2,[X1]", r"0:X2=1 /\ t[0]=1"),
    ] {
        let text = one_thread("AArch64", "long t[2]={1,2}; 0:X1=t;", code, condition);
        check(&text, Always);
    }
}

#[test]
fn invalid_forms_on_power_are_refused() {
    for mnemonic in ["lbz", "lhz", "lha", "lwz", "ld"] {
        for code in [
            format!("{mnemonic}u r1,0(r1)"),
            format!("{mnemonic}ux r2,r0,r1"),
        ] {
            let text = one_thread("PPC", "0:r1=x;", &code, "true");
            check_refused(&text, "the base of an update form");
        }
    }
    for code in [
        "lwaux r1,r1,r2",
        "stbu r1,0(r0)",
        "sthux r1,r0,r1",
        "stwu r1,0(r0)",
        "stdux r1,r0,r1",
    ] {
        let text = one_thread("PPC", "0:r1=x;", code, "true");
        check_refused(&text, "the base of an update form");
    }
}

fn x86(code: &str, condition: &str) -> String {
    one_thread("X86_64", "int x=-1; 0:rax=-1; 0:rcx=2;", code, condition)
}

#[test]
fn a_flag_that_a_shift_leaves_undefined_cannot_be_used() {
    for shift in [
        "shrl $3,%eax",
        "shlq $2,%rax",
        "sarw $2,%ax",
        "shrl %cl,%eax",
        "shll $34,(x)",
    ] {
        for user in [
            "setg %bl",
            "seto %bl",
            "cmovl %ecx,%ebx",
            "jle L; movl $1,%ebx; L:",
            "shll $0,%edx; setno %bl",
        ] {
            let text = x86(&format!("{shift}; {user}"), "0:rbx=1");
            check_refused(&text, "using the overflow flag");
        }
    }
    for shift in ["shlb $8,%al", "shrw $17,%ax", "shrb %cl,%al"] {
        for user in ["setc %bl", "incl %edx; seta %bl"] {
            let text = x86(&format!("{shift}; {user}"), "0:rbx=1");
            check_refused(&text, "using the carry flag");
        }
    }
    let text = x86("L: seto %bl; decl %ecx; shrl $2,%eax; jne L", "0:rbx=1");
    check_refused(&text, "test:6: not supported");
    let text = one_thread("X86", "", "SHR EAX,$3; SETG BL", "0:EBX=1");
    check_refused(&text, "using the overflow flag");
}

#[test]
fn the_flags_that_a_shift_does_define_can_be() {
    for code in [
        "shrl $1,%eax; seto %bl",
        "shrl $33,%eax; seto %bl",
        "shrl $3,%eax; seta %dl; setc %bl",
        "shll %cl,%eax; sets %bl",
        "sarb $9,%al; setc %bl",
        "shlb $7,%al; setc %bl",
        "shrl $3,%eax; cmpl $1,%eax; setg %bl",
        "shll $3,%eax; shrl $1,%eax; seto %bl",
    ] {
        check(&x86(code, "0:rbx=1"), Always);
    }
}

fn power(code: &str, condition: &str) -> String {
    one_thread(
        "PPC",
        "long x; 0:r1=6; 0:r2=3; 0:r9=x; long 0:r8;",
        code,
        condition,
    )
}

#[test]
fn the_high_word_of_a_quotient_of_words_cannot_be_used() {
    for divide in ["divw", "divwu"] {
        for code in [
            " r8,r1,r2",
            " r3,r1,r2; std r3,0(r9)",
            " r3,r1,r2; srdi r4,r3,1",
            " r3,r1,r2; cmpdi r3,2; beq L; li r4,1; L:",
            ". r3,r1,r2; beq L; li r4,1; L:",
            " r3,r1,r2; lbzx r4,r3,r9",
        ] {
            let text = power(&format!("{divide}{code}"), r"0:r8=2 \/ 0:r4=1");
            check_refused(&text, "using the high word");
        }
        for code in [
            " r3,r1,r2; extsw r8,r3",
            ". r3,r1,r2; clrldi r8,r3,32",
            " r3,r1,r2; add r3,r3,r3; srwi r8,r3,1",
            " r3,r1,r2; stw r3,4(r9); ld r8,0(r9)",
            " r3,r1,r2; cmpwi r3,2; bne L; li r8,2; L:",
        ] {
            check(&power(&format!("{divide}{code}"), "0:r8=2"), Always);
        }
    }
}

#[test]
fn a_quotient_that_overflows_on_power_has_no_value() {
    for code in [
        "lis r1,0x8000; li r2,-1; divw r3,r1,r2",
        "li r1,1; sldi r1,r1,63; li r2,-1; divd r3,r1,r2",
    ] {
        check_refused(&power(code, "0:r3=0"), "this has no value");
    }
    let text = power(
        "li r2,-1; divw r3,r1,r2; divd r4,r1,r2",
        r"0:r3=-6 /\ 0:r4=-6",
    );
    check(&text, Always);
}
