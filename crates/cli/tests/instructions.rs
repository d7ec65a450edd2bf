//! The meaning of Power, AArch64 and RISC-V instructions, with results worked out from the
//! architectures' manuals.

use crate::tools::{own_model, parse, record};
use litmuskit::arch::parse_test;
use litmuskit::format::Source;
use litmuskit::format::log::Observation;

/// A test of one thread, whose lines are separated by `;`.
pub fn text(arch: &str, init: &str, code: &str, condition: &str) -> String {
    let rows = code.replace(';', ";\n");
    format!("{arch} T\n{{ {init} }}\n P0;\n{rows};\nforall ({condition})\n")
}

/// One thread, whose lines are separated by `;`, always ends with `condition` true.
fn check(arch: &str, init: &str, code: &str, condition: &str) {
    let test = parse(&text(arch, init, code, condition));
    let record = record(own_model(&test), &test);
    assert_eq!(record.observation(), Observation::Always, "{test}{record}");
}

#[test]
fn power() {
    let check = |init, code, condition| check("PPC", init, code, condition);
    check(
        "x=-1; 0:r2=x; int64_t 0:r1; int64_t 0:r3;",
        "lwz r1,0(r2); lwa r3,0(r2)",
        r"0:r1=0xffffffff /\ 0:r3=-1",
    );
    check(
        "0:r0=8; 0:r2=x; x=3;",
        "lwzx r1,r0,r2; addi r3,r0,1; add r4,r0,r3",
        r"0:r1=3 /\ 0:r3=1 /\ 0:r4=9",
    );
    check(
        "int t[2]; 0:r2=t;",
        "li r1,7; stwu r1,4(r2); LWZ 3,0(2)",
        r"t[1]=7 /\ 0:r3=7 /\ 0:r2=t+4",
    );
    check(
        "int64_t 0:r2;",
        "lis r1,0x1234; ori r1,r1,0x5678; rlwinm r2,r1,8,24,31; srwi r3,r1,16",
        r"0:r2=0x12 /\ 0:r3=0x1234",
    );
    check(
        "0:r1=5; 0:r2=7;",
        "subf r3,r1,r2; sub r4,r1,r2; divw r5,r2,r3; nand r6,r1,r2",
        r"0:r3=2 /\ 0:r4=-2 /\ 0:r5=3 /\ 0:r6=-6",
    );
    check(
        "0:r1=-8; 0:r2=64;",
        "srad r3,r1,r2; sld r4,r1,r2; srawi r5,r1,1",
        r"0:r3=-1 /\ 0:r4=0 /\ 0:r5=-4",
    );
    check(
        "0:r1=-1;",
        "cmpwi cr3,r1,0; cmplwi r1,0; blt A; li r2,1; A: mcrf cr0,cr3; blt- B; li r3,1; B:",
        r"0:r2=1 /\ 0:r3=0",
    );
    check(
        "0:r1=6;",
        "andi. r2,r1,1; beq A; li r3,1; A: blr; li r4,1",
        r"0:r3=0 /\ 0:r4=0",
    );
    check(
        "%a=x; 0:r2=l;",
        "li r1,4; LOCK(r2); STA(r1,%a); FNOX(r3,r0,%a); UNLOCK(r2)",
        r"0:r3=4 /\ x=4 /\ l=0",
    );
}

#[test]
fn aarch64() {
    let check = |init, code, condition| check("AArch64", init, code, condition);
    check(
        "int8_t x=-2; 0:X1=x; int64_t 0:X0; int64_t 0:X2;",
        "LDRSB W0,[X1]; ldrsb x2,[x1]",
        r"0:X0=0xfffffffe /\ 0:X2=-2",
    );
    check(
        "int t[4]; 0:X1=t;",
        "MOV W2,#1; MOV W3,#2; STP W2,W3,[X1,#4]!; LDR W4,[X1],#4; LDR W5,[X1]",
        r"0:X4=1 /\ 0:X5=2 /\ t[2]=2",
    );
    check(
        "int t[4]; t[2]=9; 0:X1=t; 0:X2=2;",
        "LDR W0,[X1,W2,SXTW #2]",
        "0:X0=9",
    );
    check(
        "uint64_t 0:X0;",
        "MOVZ X0,#1,LSL #32; MOVK X0,#0xff; ADD X0,X0,X0,LSR #32",
        "0:X0=0x100000100",
    );
    check(
        "",
        "MOV W0,#-1; CMP W0,#1; CSET W1,LT; CSET W2,HI; CSNEG W3,W0,W0,GE; CSETM W4,LE",
        r"0:X1=1 /\ 0:X2=1 /\ 0:X3=1 /\ 0:W4=-1",
    );
    check(
        "",
        "MOV W0,#4; TBZ W0,#2,A; MOV W1,#1; A: SUBS W0,W0,#4; BEQ B; MOV W2,#1; B:",
        r"0:X1=1 /\ 0:X2=0",
    );
    check(
        "x=6; 0:X1=x;",
        "MOV W0,#3; LDCLRAL W0,W2,[X1]; STADD W0,[X1]; MOV W3,#-5; LDSMIN W3,W4,[X1]",
        r"0:X2=6 /\ 0:X4=7 /\ x=-5",
    );
    check(
        "x=1; 0:X1=x;",
        "MOV W2,#5; CAS W0,W2,[X1]; MOV W3,W0; CASAL W0,W2,[X1]",
        r"0:X3=1 /\ 0:X0=1 /\ x=5",
    );
}

#[test]
fn aarch64_bits_products_and_pairs() {
    let check = |init, code, condition| check("AArch64", init, code, condition);
    check(
        "0:X0=0x12345678;",
        "REV W1,W0; REV16 W2,W0; RBIT W3,W0; ROR W4,W0,#4; UBFX W5,W0,#8,#12; SBFIZ W6,W0,#4,#4; \
         BFI W0,W5,#16,#8",
        r"0:X1=0x78563412 /\ 0:X2=0x34127856 /\ 0:X3=0x1e6a2c48 /\ 0:W4=0x81234567
          /\ 0:X5=0x456 /\ 0:W6=-128 /\ 0:X0=0x12565678",
    );
    check(
        "0:X0=7; 0:X1=-2;",
        "MADD W2,W0,W1,W0; MNEG W3,W0,W1; SDIV W4,W0,W1; UDIV W5,W0,WZR",
        r"0:W2=-7 /\ 0:X3=14 /\ 0:W4=-3 /\ 0:X5=0 /\ 0:XZR=0",
    );
    check(
        "int t[2]={1,2}; 0:X9=t; 0:X2=3; 0:X3=4;",
        "CASP W0,W1,W2,W3,[X9]; CASPAL W0,W1,W2,W3,[X9]; L: LDAXP W4,W5,[X9]; STXP W6,W5,W4,[X9]; \
         CBNZ W6,L; LDAPUR W7,[X9,#4]",
        r"0:X0=1 /\ 0:X1=2 /\ t[0]=4 /\ 0:X7=3",
    );
}

#[test]
fn an_address_dependency_does_not_order_a_non_temporal_load() {
    for (load, observation) in [
        ("LDP", Observation::Never),
        ("LDNP", Observation::Sometimes),
    ] {
        let test = parse(&format!(
            "AArch64 MP
             {{ int t[2]; 0:X0=1; 0:X1=t; 0:X2=y; 1:X1=t; 1:X2=y; }}
             P0           | P1                ;
             STR W0,[X1]  | LDR W0,[X2]       ;
             STLR W0,[X2] | EOR X3,X0,X0      ;
                          | ADD X1,X1,X3      ;
                          | {load} W4,W5,[X1] ;
             exists (1:X0=1 /\\ 1:X4=0)"
        ));
        assert_eq!(
            record(own_model(&test), &test).observation(),
            observation,
            "{load}"
        );
    }
}

#[test]
fn a_store_exclusive_fails_after_clrex() {
    check(
        "AArch64",
        "0:X1=x; 0:X2=1;",
        "LDXR W0,[X1]; CLREX; STXR W3,W2,[X1]",
        r"0:X3=1 /\ x=0",
    );
}

/// Load buffering, in which the first thread has a fence, and the second has `code` between its
/// load and its store. The load is into register 1, and the store is of register 3.
fn load_buffering(arch: &str, code: &str) -> Observation {
    let (load, fence, store, prefix) = match arch {
        "PPC" => ("lwz r1,0(r2)", "sync", "stw r3,0(r4)", "r"),
        _ => ("LDR W1,[X2]", "DMB SY", "STR W3,[X4]", "X"),
    };
    let mut rows = format!("{load} | {load};\n{fence} | ;\n");
    for line in code.split(';') {
        rows += &format!(" | {line};\n");
    }
    let test = parse(&format!(
        "{arch} LB
         {{ 0:{prefix}2=x; 0:{prefix}3=1; 0:{prefix}4=y; 1:{prefix}2=y; 1:{prefix}3=1; 1:{prefix}4=x; }}
         P0 | P1;
         {rows}{store} | {store};
         exists (0:{prefix}1=1 /\\ 1:{prefix}1=1)"
    ));
    record(own_model(&test), &test).observation()
}

#[test]
fn dependencies_pass_through_the_bits_of_power_that_an_instruction_reads() {
    for code in [
        "cmpwi r1,0; iseleq r3,r3,r3",
        "cmpw r3,r3; iseleq r3,r3,r1",
        "addic r5,r1,0; addze r3,r3",
        "srawi r5,r1,1; addze r3,r3",
        "cmpwi cr1,r1,0; crmove 2,6; beq L; L:",
        "cmpwi cr1,r1,1; mfocrf r3,64; rlwinm r3,r3,7,31,31",
        "mtcrf 128,r1; beq L; L:",
        "mtctr r1; bdnz L; L:",
        "cmpwi r1,2; beqlr",
    ] {
        assert_eq!(load_buffering("PPC", code), Observation::Never, "{code}");
    }
    for code in [
        "addic r5,r1,0; addic r5,r3,0; addze r3,r3",
        "cmpwi cr1,r1,0; cmpwi r3,1; iseleq r3,r3,r3",
        "cmpwi r1,0; cmpwi cr1,r3,1; mfocrf r3,64; rlwinm r3,r3,7,31,31",
        "cmpwi r1,0; crmove 2,6; beq L; L:",
    ] {
        let observation = load_buffering("PPC", code);
        assert_eq!(observation, Observation::Sometimes, "{code}");
    }
}

#[test]
fn a_conditional_compare_depends_on_its_registers_only_if_it_compares() {
    for (compares, expected) in [
        ("CMP W1,#0; CCMP W3,#0,#0,EQ", Observation::Never),
        ("CMP W3,#1; CCMP W1,#0,#0,EQ", Observation::Never),
        ("CMP W3,#1; CCMP W1,#0,#0,NE", Observation::Sometimes),
    ] {
        let code = format!("{compares}; B.EQ L; L:");
        assert_eq!(load_buffering("AArch64", &code), expected, "{code}");
    }
}

#[test]
fn riscv() {
    let check = |init, code, condition| check("RISCV", init, code, condition);
    check(
        "x=-1; 0:a0=x; int64_t 0:t0; int64_t 0:t1;",
        "lw t0,(a0); lwu t1,0(a0)",
        r"0:t0=-1 /\ 0:t1=0xffffffff",
    );
    check(
        "int64_t 0:x6; int64_t 0:x7;",
        "lui x5,0x80000; addiw x6,x5,-1; srliw x7,x5,4; addi x0,x0,1; mv x8,zero",
        r"0:x6=0x7fffffff /\ 0:x7=0x8000000 /\ 0:x8=0",
    );
    check(
        "",
        "li t0,-1; sltz t1,t0; seqz t2,t0; bgtu t0,t1,A; li s0,1; A: bgez t0,B; li s1,1; B:",
        r"0:t1=1 /\ 0:t2=0 /\ 0:s0=0 /\ 0:s1=1",
    );
    check(
        "x=-1; 0:a0=x;",
        "li t0,3; amomax.w.aqrl t1,t0,(a0); li t0,-2; amominu.w t2,t0,(a0); fence",
        r"0:t1=-1 /\ 0:t2=3 /\ x=3",
    );
    check(
        "0:a0=x;",
        "li t0,2; L: lr.w t1,(a0); sc.w.rl t2,t0,(a0); bnez t2,L",
        r"x=2 /\ 0:t2=0",
    );
}

#[test]
fn what_is_not_modelled_is_refused_by_name() {
    for (arch, code, cause) in [
        ("PPC", "dcbf r0,r1", "not supported: cache management"),
        ("PPC", "lwz r1,0(r32)", "unknown register `r32`"),
        ("PPC", "addi r1,r1,40000", "out of range"),
        ("PPC", "frob r1", "unknown instruction `frob`"),
        ("AArch64", "TLBI VMALLE1", "not supported: page tables"),
        ("AArch64", "STG X0,[X1]", "not supported: memory tags"),
        ("AArch64", "LDR Q0,[X1]", "not supported: vectors"),
        ("AArch64", "LDAR W0,[X1,#4]", "takes no offset"),
        ("AArch64", "ADD W0,X1,#1", "must be a W register"),
        ("RISCV", "sfence.vma", "not supported: page tables"),
        ("RISCV", "lr.w x5,4(x6)", "out of range"),
    ] {
        let source = Source::new("test", text(arch, "", code, "true"));
        let error = parse_test(&source).unwrap_err().to_string();
        assert!(error.contains(cause), "{code}: {error}");
    }
}
