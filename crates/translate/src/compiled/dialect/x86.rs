//! The assembly of x86-64, in AT&T's syntax.

use litmuskit_arch::Instruction;
use litmuskit_arch::x86::{Action, Address, Gpr, Operand};
use litmuskit_emit::LoneThreads;

use super::{
    Dialect, NewOperand, Rewriter, Rewritten, StackPointer, Words, is_function, unknown_callee,
};
use crate::machine::X86_64;
use crate::statement::is_in_symbol;

pub static X86: Dialect = Dialect {
    machine: &X86_64,
    options: &["-masm=att"],
    comment: "#",
    return_instruction: "ret",
    // rdi, rsi, rdx, rcx, r8 and r9.
    arguments: &[7, 6, 2, 1, 8, 9],
    // The return address comes first.
    stack_arguments: 8,
    stack_pointer: StackPointer::General(4),
    rewrite,
    replace_memory: Some(replace_memory),
};

/// What follows a symbol to name its entry in the global offset table.
const TABLE_ENTRY: &str = "@GOTPCREL(%rip)";

fn rewrite(words: Words, rewriter: &mut Rewriter) -> Rewritten {
    let operands = words.operands;
    Ok(Some(match words.mnemonic {
        "push" | "pushq" => format!("movq {operands},-8(%rsp); leaq -8(%rsp),%rsp"),
        "pop" | "popq" => format!("leaq 8(%rsp),%rsp; movq -8(%rsp),{operands}"),
        "leave" | "leaveq" => "leaq 8(%rbp),%rsp; movq (%rbp),%rbp".into(),
        "call" | "callq" => return Err(unknown_callee(operands)),
        "jmp" if is_function(operands) => return Err(unknown_callee(operands)),
        "lock" if let Some(mnemonic) = fence_on_stack(Words::of(operands)) => {
            format!("lock {mnemonic} $0,({})", rewriter.symbols.stack)
        }
        _ if operands.contains(LoneThreads::LOCATION_PREFIX) => with_location(words, rewriter)?,
        _ => return Ok(None),
    }))
}

/// The mnemonic of a locked instruction that leaves a word of the stack as it is.
fn fence_on_stack(words: Words<'_>) -> Option<&str> {
    let changes_nothing = ["or", "add"]
        .iter()
        .any(|own| words.mnemonic.starts_with(own));
    let is_on_stack = words.operand(1).ends_with("(%rsp)");
    (changes_nothing && words.operand(0) == "$0" && is_on_stack).then_some(words.mnemonic)
}

/// Puts the name of a location in the place of its symbol.
fn with_location(words: Words, rewriter: &Rewriter) -> Result<String, litmuskit_format::Syntax> {
    let is_in_sum = |character| is_in_symbol(character) || matches!(character, '+' | '-');
    let mut sums = words.operands.split(|character| !is_in_sum(character));
    let written = sums.find(|own| own.contains(LoneThreads::LOCATION_PREFIX));
    let written = written.unwrap_or_default();
    let reference = rewriter.symbols.resolve(written.trim_start_matches('$'))?;
    let name = rewriter.symbols.layout.name(reference.loc);
    let address = format!("{name}{:+}", reference.offset);

    let takes_address = written.starts_with('$') || words.operands.contains(TABLE_ENTRY);
    let destination = words.last_operand();
    if !takes_address {
        Ok(words.replacing(written, &address))
    } else if words.mnemonic.starts_with("mov") && destination.starts_with('%') {
        Ok(format!("lea {address},{destination}"))
    } else {
        let feature = "an address as a constant, other than in a move to a register";
        Err(litmuskit_format::Syntax::unsupported(feature))
    }
}

fn replace_memory(instruction: &Instruction, new: NewOperand) -> Option<Instruction> {
    let Instruction::X86(instruction) = instruction else {
        return None;
    };
    let mut instruction = instruction.clone();
    let width = match &instruction.action {
        Action::Binary { size, .. } | Action::Unary { size, .. } => size.width,
        Action::Extend { width, .. } => *width,
        _ => return None,
    };
    let operand = match &mut instruction.action {
        Action::Binary { to, .. } if to.is_memory() => to,
        Action::Binary { from, .. } | Action::Extend { from, .. } => from,
        Action::Unary { operand, .. } => operand,
        _ => return None,
    };
    *operand = match new {
        NewOperand::Register(register) => Operand::Register(Gpr::new(register, width)),
        NewOperand::Location { name, offset } => Operand::Memory(Address {
            symbol: Some(name.into()),
            displacement: offset.try_into().ok()?,
            ..Address::default()
        }),
    };
    Some(instruction.into())
}
