//! What the simulator can say of addresses, whose bits it does not know, and of parts of locations.

use super::{check, check_refused, one_thread};
use litmuskit::format::log::Observation::{Always, Never, Sometimes};

#[test]
fn an_offset_wraps_in_a_register_of_32_bits() {
    let back = "MOV EDI,ESI; ADD ESI,$4; ADD ESI,$-4; CMP ESI,EDI; SETE AL";
    let text = one_thread("X86", "int t[2]; 0:ESI=t;", back, r"0:EAX=1 /\ 0:ESI=t");
    check(&text, Always);
    let text = one_thread(
        "AArch64",
        "int t[2]={5,6}; 0:X1=t+4;",
        "MOV W2,#-4; ADD W1,W1,W2; LDR W0,[X1]",
        "0:X0=5",
    );
    check(&text, Always);
}

#[test]
fn a_state_cannot_show_part_of_an_address() {
    for condition in ["0:al=0", "0:ah=0", "0:ax=0"] {
        let text = one_thread("X86_64", "0:rax=x;", "nop", condition);
        check_refused(&text, "the bits of an address");
    }
    let text = one_thread("AArch64", "uint8_t 0:X1; 0:X0=x;", "MOV X1,X0", "0:X1=0");
    check_refused(&text, "the bits of an address");
    check(&one_thread("X86_64", "0:rax=x;", "nop", "0:eax=x"), Always);
}

#[test]
fn on_power_the_parts_of_a_write_reach_a_thread_together() {
    for (between, observation) in [
        ("xor r5,r3,r3", Never),
        ("lwsync", Never),
        ("nop", Sometimes),
    ] {
        let text = format!(
            "PPC halves {{ 0:r1=0x10001; 0:r2=x; 1:r2=x; }}
             P0           | P1            ;
             stw r1,0(r2) | lhz r3,2(r2)  ;
                          | {between}     ;
                          | lhzx r4,r5,r2 ;
             exists (1:r3=1 /\\ 1:r4=0)"
        );
        check(&text, observation);
    }
    let passed_on = "PPC WRC { 0:r1=0x10001; 0:r2=x; 1:r2=x; 1:r6=y; 2:r2=x; 2:r6=y; }
        P0           | P1           | P2            ;
        stw r1,0(r2) | lhz r3,2(r2) | lwz r3,0(r6)  ;
                     | lwsync       | xor r5,r3,r3  ;
                     | stw r3,0(r6) | lhzx r4,r5,r2 ;
        exists (2:r3=1 /\\ 2:r4=0)";
    check(passed_on, Never);
    check(&passed_on.replace("lwsync", "nop"), Sometimes);
}
