//! Has the target read what an operation becomes, so that a fault is found at its line of the file.

use litmuskit_arch::ir::{Op, Step, Width};
use litmuskit_arch::{Line, lower_column};
use litmuskit_format::{Syntax, SyntaxError, ThreadId};

use super::{Operand, Sequence};
use crate::machine::{Machine, Register, RegisterSet};
use crate::statement::{Statement, add_statements, parse_instruction, with_own_labels};

type Result<T> = std::result::Result<T, SyntaxError>;

/// What the target makes of a sequence.
#[derive(Default)]
pub struct Reading {
    /// Whether each of its statements is a fence.
    pub are_fences: Vec<bool>,
    /// The registers that it names itself.
    pub named_registers: RegisterSet,
    /// The size of its widest access.
    pub widest: Option<Width>,
}

impl Reading {
    pub fn of(machine: &Machine, sequence: &Sequence) -> Result<Self> {
        let mut reading = Self::default();
        if !machine.arch.is_assembly() {
            for template in &sequence.templates {
                reading
                    .are_fences
                    .push(template.text.contains("thread_fence"));
            }
            return Ok(reading);
        }
        // What it uses with either of two sets of operands, it must name itself.
        let count = Operand::ALL.len() as Register;
        let first = machine.register_count - 2 * count;
        let texts = filled(machine, sequence, first);
        let steps = lower(machine, sequence, &texts)?;
        let other_steps = lower(machine, sequence, &filled(machine, sequence, first + count))?;
        let other_registers = general_registers(machine, &other_steps);
        for register in general_registers(machine, &steps) {
            if other_registers.contains(&register) {
                reading.named_registers.insert(register);
            }
        }

        let accesses = steps.iter().filter_map(|step| step.op.access());
        reading.widest = accesses.filter_map(|access| access.width).max();
        for text in &texts {
            reading.are_fences.push(is_fence(machine, text));
        }
        Ok(reading)
    }
}

/// The statements of a sequence whose operands are the registers from `first` on.
fn filled(machine: &Machine, sequence: &Sequence, first: Register) -> Vec<String> {
    let register_of = |operand: Operand| first + operand as Register;
    let templates = sequence.templates.iter();
    templates
        .map(|own| own.filled(machine, register_of))
        .collect()
}

fn is_fence(machine: &Machine, text: &str) -> bool {
    // A label, or a `lock` by itself, is no instruction.
    let Ok(instruction) = parse_instruction(machine.arch, text) else {
        return false;
    };
    // A branch cannot be lowered without its label.
    let Ok(lowered) = lower_column(machine.arch, &[Line::instruction(instruction)], Vec::new())
    else {
        return false;
    };
    matches!(&lowered.code.steps[..], [step] if matches!(step.op, Op::Fence { .. }))
}

fn lower(machine: &Machine, sequence: &Sequence, texts: &[String]) -> Result<Vec<Step>> {
    let mut statements = Vec::new();
    for text in texts {
        add_statements(text, &mut statements);
    }
    let mut lines = Vec::new();
    for statement in with_own_labels(statements, ThreadId(0)) {
        lines.push(match statement {
            Statement::Label(name) => Line::label(name),
            Statement::Instruction(text) => match parse_instruction(machine.arch, &text) {
                Ok(instruction) => Line::instruction(instruction),
                Err(reason) => {
                    let cause = Syntax::invalid(format!("in `{text}`: {reason}"));
                    return Err(sequence.span.error(cause));
                }
            },
        });
    }
    let lowered = lower_column(machine.arch, &lines, Vec::new());
    let lowered = lowered.map_err(|located| sequence.span.error(located.error))?;
    let own_name = lowered.code.variables.first().map(|own| &own.name);
    if let Some(name) = own_name.or(lowered.locations.first()) {
        let rule = format!("an entry cannot have a location or a register of its own: `{name}`");
        return Err(sequence.span.error(Syntax::invalid(rule)));
    }
    Ok(lowered.code.steps)
}

fn general_registers(machine: &Machine, steps: &[Step]) -> Vec<Register> {
    let ops = steps.iter().map(|step| &step.op);
    let registers = ops.flat_map(|op| op.read().chain(op.written()));
    let general = registers.filter(|reg| reg.0 < machine.register_count.into());
    general.map(|reg| reg.0 as Register).collect()
}
