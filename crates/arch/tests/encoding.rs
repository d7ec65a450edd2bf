//! Instructions that can be simulated, but that no processor has.

use litmuskit_arch::encoder::{Assembly, CodeLabel, MachineRegister, Operands};
use litmuskit_arch::ir::Reg;
use litmuskit_arch::parse_test;
use litmuskit_format::{LineItem, Source, Syntax};

/// Lets every register play itself, for code that names nothing else.
struct SameRegisters;

impl Operands for SameRegisters {
    fn register(&mut self, reg: Reg) -> MachineRegister {
        reg.0 as MachineRegister
    }

    fn variable(&mut self, _: &str) -> MachineRegister {
        unreachable!("the code has no symbolic register")
    }

    fn location(&self, _: &str) -> i32 {
        unreachable!("the code names no location")
    }

    fn label(&mut self, _: &str) -> CodeLabel {
        unreachable!("the code has no label")
    }

    fn exit(&self) -> CodeLabel {
        unreachable!("the code does not return")
    }
}

fn encode_x86_64(instruction: &str) -> Result<(), Syntax> {
    let text = format!("X86_64 t\n{{}}\nP0;\n{instruction};\n");
    let test = parse_test(&Source::new("test", text)).unwrap();
    let LineItem::Instruction(instruction) = &test.threads[0][0].item else {
        unreachable!("the code has no label")
    };
    let encoder = test.arch.encoder().unwrap();
    encoder.instruction(instruction, &mut SameRegisters, &mut Assembly::default())
}

#[test]
fn the_registers_of_an_x86_address_must_be_equally_wide() {
    assert_eq!(encode_x86_64("movl (%rcx,%rbx,8),%eax"), Ok(()));
    assert_eq!(encode_x86_64("movl (%ecx,%ebx,8),%eax"), Ok(()));
    for instruction in [
        "movl (%ecx,%rbx,8),%eax",
        "movl (%rcx,%ebx,8),%eax",
        "movl (%cx,%rbx,8),%eax",
    ] {
        let refusal = encode_x86_64(instruction).unwrap_err().to_string();
        assert!(refusal.contains("no single instruction"), "{refusal}");
    }
}
