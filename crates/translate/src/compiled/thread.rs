//! Turns a compiled function into the thread of a test: its slots become registers, and what is then
//! left without a purpose is dropped.
//!
//! No other thread can see a slot, and a processor passes dependencies through its own stores as it
//! does through registers. So the thread has the same behaviours as the function.

use std::ops::Range;

use litmuskit_arch::Type;
use litmuskit_arch::analysis::{Demand, DemandFor};
use litmuskit_arch::ir::{BinOp, Loc, Op, Operand, Reg, Step, Width, Word};
use litmuskit_format::LineItem;

use super::constants::{Constants, Fact, RESULTS, STACK, Slots, find_facts};
use super::dialect::{NewOperand, StackPointer};
use super::function::{Function, Request};
use super::symbols::held_by;
use crate::error::{Result, TranslateError};
use crate::machine::{Extension, RegisterSet};
use crate::registers::{Allocation, Role, allocate, copied_by};
use crate::statement::{Statement, drop_unused_labels};
use crate::translation::{
    KnownAccess, ResultRegister, StartingRegister, TranslatedThread, shown_type,
};

/// The size of an argument on the stack, and the room that each result has.
const WORD_BYTES: i64 = 8;

/// A register of the IR that holds an address when the function starts.
struct Argument {
    reg: Reg,
    loc: Loc,
}

/// A slot that a result is stored in.
struct ResultSlot {
    source: Reg,
    slot: Reg,
    ty: Type,
}

/// What becomes of one instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    Dropped,
    /// It stays, but for any holder that it names.
    Kept,
    /// Each of its steps that is needed becomes a move.
    Moves,
    /// It gets another operand in the place of its memory.
    NewOperand(Fact),
}

/// An instruction or a label.
struct PlannedLine {
    steps: Range<usize>,
    treatment: Treatment,
}

/// Reads one thread.
pub fn read(request: &Request) -> Result<TranslatedThread> {
    let function = Function::read(request)?;
    let mut slots = Slots::new(function.code.registers, request.target.byte_order);
    let arguments = arguments_of(request, &function, &mut slots);
    let results = result_slots(request, &mut slots);
    let mut at_start = Constants::new();
    for argument in &arguments {
        at_start.start_with(argument.reg, Word::Address(argument.loc, 0));
    }
    let facts = find_facts(&function.code.steps, &at_start, &mut slots)?;

    let mut reader = Reader::new(request, &function, facts, slots.register_count());
    reader.refuse_bad_lines()?;
    reader.use_slots()?;
    let mut at_end = vec![0; reader.roles.len()];
    for result in &results {
        at_end[result.slot.index()] = result.ty.width.mask();
    }
    let steps = reader.steps.clone();
    let demand = Demand::of(&steps, at_end.clone(), DemandFor::ValuesAndDependencies);
    reader.choose_treatments(&demand)?;

    let machine = request.target.dialect.machine;
    let reserved = RegisterSet::default();
    let allocation = allocate(machine, &reader.steps, &demand, &reader.roles, reserved)?;
    let mut thread = TranslatedThread {
        statements: reader.write(&demand, &allocation)?,
        accesses: reader.known_accesses(),
        ..TranslatedThread::default()
    };
    for &Argument { reg, loc } in &arguments {
        if demand.at_start[reg.index()] == 0 {
            continue;
        }
        if loc == STACK || loc == RESULTS {
            // Code that clears a register by `xor` depends on it, but has no use for the address.
            let of_values = Demand::of(&steps, at_end.clone(), DemandFor::Values);
            if of_values.at_start[reg.index()] == 0 {
                continue;
            }
            let feature = "a local that is shared, or whose place on the stack is computed";
            return Err(TranslateError::unsupported(feature));
        }
        let register = allocation.register_of(reg);
        let word = Word::Address(loc, 0);
        thread.initial.push(StartingRegister { register, word });
    }
    for ResultSlot { source, slot, ty } in results {
        let register = allocation.register_of(slot);
        thread.results.push(ResultRegister {
            source,
            register,
            ty,
        });
    }
    Ok(thread)
}

/// The function's parameters, its stack pointer and the holders that it names.
fn arguments_of(request: &Request, function: &Function, slots: &mut Slots) -> Vec<Argument> {
    let dialect = request.target.dialect;
    let mut arguments = Vec::new();
    let parameters = request.function.parameters.iter().copied();
    for (index, loc) in parameters.chain([RESULTS]).enumerate() {
        let reg = match index.checked_sub(dialect.arguments.len()) {
            None => Reg(dialect.arguments[index].into()),
            Some(on_stack) => {
                let offset = request.target.stack_arguments + WORD_BYTES * on_stack as i64;
                slots.stored(STACK, offset, Width::Double)
            }
        };
        arguments.push(Argument { reg, loc });
    }

    let stack_pointer = match dialect.stack_pointer {
        StackPointer::General(register) => Some(Reg(register.into())),
        StackPointer::Symbolic(name) => function.code.variable(name),
    };
    if let Some(reg) = stack_pointer {
        arguments.push(Argument { reg, loc: STACK });
    }
    for variable in &function.code.variables {
        if let Some(loc) = held_by(&variable.name) {
            let reg = variable.reg;
            arguments.push(Argument { reg, loc });
        }
    }
    arguments
}

fn result_slots(request: &Request, slots: &mut Slots) -> Vec<ResultSlot> {
    let source = request.symbols.layout.source;
    let mut results = Vec::new();
    for (index, result) in (0..).zip(&request.function.results) {
        let shown = shown_type(source, request.id, result.reg);
        results.push(ResultSlot {
            source: result.reg,
            slot: slots.stored(RESULTS, WORD_BYTES * index, result.ty.width),
            ty: if shown.width <= result.ty.width {
                shown
            } else {
                result.ty
            },
        });
    }
    results
}

struct Reader<'a> {
    request: &'a Request<'a>,
    function: &'a Function,
    facts: Vec<Fact>,
    /// The function's steps, as they are changed. Each stays at its index.
    steps: Vec<Step>,
    lines: Vec<PlannedLine>,
    roles: Vec<Role>,
}

impl<'a> Reader<'a> {
    fn new(request: &'a Request, function: &'a Function, facts: Vec<Fact>, count: usize) -> Self {
        let code = &function.code;
        let mut roles = vec![Role::Variable; count];
        roles[..code.registers].fill(Role::Hidden);
        for register in 0..request.target.dialect.machine.register_count {
            roles[usize::from(register)] = Role::Fixed(register);
        }
        for variable in &code.variables {
            roles[variable.reg.index()] = Role::Variable;
        }

        let first_step = |line: usize| code.steps.partition_point(|step| step.line < line);
        let plan = |line: usize| PlannedLine {
            steps: first_step(line)..first_step(line + 1),
            treatment: Treatment::Kept,
        };
        Self {
            request,
            function,
            facts,
            steps: code.steps.clone(),
            lines: (0..function.lines.len()).map(plan).collect(),
            roles,
        }
    }

    fn is_reached(&self, line: usize) -> bool {
        let facts = &self.facts[self.lines[line].steps.clone()];
        facts.first().is_some_and(|fact| *fact != Fact::Unreached)
    }

    fn refuse_bad_lines(&self) -> Result<()> {
        let mut bad_lines = self.function.bad_lines.iter();
        match bad_lines.find(|bad| self.is_reached(bad.index)) {
            Some(bad) => Err(bad.error.clone()),
            None => Ok(()),
        }
    }

    fn new_register(&mut self) -> Result<Reg> {
        let number = u16::try_from(self.roles.len());
        let name = self.request.target.arch().name();
        self.roles.push(Role::Hidden);
        number
            .map(Reg)
            .map_err(|_| TranslateError::NoRegister(name))
    }

    /// Changes the steps to what the thread will do: a slot is a register, and a step that is never
    /// reached does nothing.
    fn use_slots(&mut self) -> Result<()> {
        let nowhere = self.new_register()?;
        let has_memory_operands = self.request.target.dialect.replace_memory.is_some();
        for (step, fact) in self.steps.iter_mut().zip(&self.facts) {
            match (*fact, &mut step.op) {
                (Fact::Unreached, op) => {
                    *op = Op::Move {
                        to: nowhere,
                        value: 0.into(),
                    }
                }
                (Fact::Slot(slot), &mut Op::Load { to, access, .. }) => {
                    let width = access.width.unwrap_or(Width::Double);
                    step.op = Extension {
                        is_signed: false,
                        width,
                    }
                    .op(to, slot.into());
                }
                (Fact::Slot(slot), &mut Op::Store { value, .. }) => {
                    step.op = Op::Move { to: slot, value };
                }
                (Fact::AddressBits(number), op) if let Some(to) = op.written() => {
                    *op = Op::Move {
                        to,
                        value: number.into(),
                    };
                }
                (Fact::Shared(loc, offset), Op::Load { access, .. } | Op::Store { access, .. })
                    if has_memory_operands =>
                {
                    access.address = Operand::Const(Word::Address(loc, offset));
                }
                _ => {}
            }
        }
        for line in 0..self.lines.len() {
            let facts = &self.facts[self.lines[line].steps.clone()];
            if facts
                .iter()
                .any(|fact| matches!(fact, Fact::Slot(_) | Fact::AddressBits(_)))
            {
                self.give_own_temporaries(line)?;
            }
        }
        Ok(())
    }

    /// All instructions share their temporaries. Those of one that may become moves must be its own,
    /// since they then need registers.
    fn give_own_temporaries(&mut self, line: usize) -> Result<()> {
        let machine_registers = usize::from(self.request.target.arch().register_count());
        let temporaries = machine_registers..self.function.code.registers;
        let range = self.lines[line].steps.clone();
        for index in range.clone() {
            let Some(old) = self.steps[index].op.written() else {
                continue;
            };
            if temporaries.contains(&old.index()) && self.roles[old.index()] == Role::Hidden {
                let new = self.new_register()?;
                for step in &mut self.steps[range.clone()] {
                    step.op
                        .rename_registers(|reg| if reg == old { new } else { reg });
                }
            }
        }
        Ok(())
    }

    fn choose_treatments(&mut self, demand: &Demand) -> Result<()> {
        for line in 0..self.lines.len() {
            let treatment = self.treatment_of(line, demand)?;
            self.lines[line].treatment = treatment;
            if treatment != Treatment::Moves {
                continue;
            }
            for index in self.lines[line].steps.clone() {
                // Each step is now an instruction by itself, so it gets a line that no other has.
                self.steps[index].line = self.lines.len() + index;
                if let Some(written) = self.steps[index].op.written()
                    && demand.needs(index)
                    && self.roles[written.index()] == Role::Hidden
                {
                    self.roles[written.index()] = Role::Variable;
                }
            }
        }
        Ok(())
    }

    fn treatment_of(&self, line: usize, demand: &Demand) -> Result<Treatment> {
        let range = self.lines[line].steps.clone();
        if matches!(self.function.statements[line], Statement::Label(_)) {
            return Ok(Treatment::Kept);
        }
        let needed = || range.clone().filter(|&index| demand.needs(index));
        let facts = || needed().map(|index| self.facts[index]);
        if needed().next().is_none() {
            return Ok(Treatment::Dropped);
        }

        let can_replace_memory = self.request.target.dialect.replace_memory.is_some();
        let mut all_facts = self.facts[range.clone()].iter().copied();
        let slot = all_facts.find(|fact| matches!(fact, Fact::Slot(_)));
        let has_address_bits = needed().any(|index| self.needs_address_bits(index, demand));
        if slot.is_none() && !has_address_bits {
            let shared = facts().find(|fact| matches!(fact, Fact::Shared(..)));
            let shared = shared.filter(|_| can_replace_memory);
            return Ok(shared.map_or(Treatment::Kept, Treatment::NewOperand));
        }
        if needed().all(|index| self.is_move(index)) {
            return Ok(Treatment::Moves);
        }
        match slot {
            Some(fact) if can_replace_memory && !has_address_bits => {
                Ok(Treatment::NewOperand(fact))
            }
            _ => Err(TranslateError::unsupported(
                "such a use of the bits of an address",
            )),
        }
    }

    /// Whether a step gives bits of an address that are used. When x86 sets the low byte of a register
    /// that held an address, it keeps the other bytes, but nothing looks at them.
    fn needs_address_bits(&self, index: usize, demand: &Demand) -> bool {
        if !matches!(self.facts[index], Fact::AddressBits(_)) {
            return false;
        }
        match self.function.code.steps[index].op {
            Op::Binary {
                op: BinOp::And,
                right: Operand::Const(Word::Int(mask)),
                ..
            } => demand.results[index] & mask as u64 != 0,
            _ => true,
        }
    }

    /// Whether a step can be written without a change to the flags.
    fn is_move(&self, index: usize) -> bool {
        let op = &self.steps[index].op;
        let is_transfer = match *op {
            Op::Move { value, .. } => !matches!(value, Operand::Const(Word::Address(..))),
            Op::Binary {
                op, left, right, ..
            } => left.reg().is_some() && Extension::of(op, right).is_some(),
            _ => false,
        };
        let target = self.request.target;
        let flags = target.dialect.machine.register_count.into()..target.arch().register_count();
        let mut registers = op.read().chain(op.written());
        is_transfer && !registers.any(|reg| flags.contains(&reg.0))
    }

    fn write(&self, demand: &Demand, allocation: &Allocation) -> Result<Vec<Statement>> {
        let machine = self.request.target.dialect.machine;
        let mut out = Vec::new();
        for (line, planned) in self.lines.iter().enumerate() {
            match planned.treatment {
                Treatment::Dropped => {}
                Treatment::Kept if self.goes_straight_on(line, demand) => {}
                Treatment::Kept => out.push(self.with_holders(line, allocation)),
                Treatment::NewOperand(fact) => out.push(self.with_operand(line, fact, allocation)?),
                Treatment::Moves => {
                    for index in planned.steps.clone().filter(|&index| demand.needs(index)) {
                        let is_copy = copied_by(&self.steps, demand, index).is_some();
                        machine.write(&self.steps[index].op, is_copy, allocation, &mut out)?;
                    }
                }
            }
        }
        drop_unused_labels(&mut out);
        Ok(out)
    }

    /// Whether a line only jumps over what has been dropped, as the last return does.
    fn goes_straight_on(&self, line: usize, demand: &Demand) -> bool {
        let range = self.lines[line].steps.clone();
        let [
            Step {
                op: Op::Jump { target },
                ..
            },
        ] = self.steps[range.clone()]
        else {
            return false;
        };
        target >= range.end && !(range.end..target).any(|index| demand.needs(index))
    }

    fn with_holders(&self, line: usize, allocation: &Allocation) -> Statement {
        let machine = self.request.target.dialect.machine;
        let mut statement = self.function.statements[line].clone();
        let steps = &self.steps[self.lines[line].steps.clone()];
        for reg in steps.iter().flat_map(|step| step.op.read()) {
            let mut variables = self.function.code.variables.iter();
            if let Some(holder) = variables.find(|variable| variable.reg == reg)
                && let Statement::Instruction(text) = &mut statement
            {
                let register = (machine.operand)(allocation.register_of(reg), Width::Double);
                *text = text.replace(holder.name.as_str(), &register);
            }
        }
        statement
    }

    fn with_operand(&self, line: usize, fact: Fact, allocation: &Allocation) -> Result<Statement> {
        let symbols = &self.request.symbols;
        let operand = match fact {
            Fact::Slot(slot) => NewOperand::Register(allocation.register_of(slot)),
            Fact::Shared(loc, offset) => {
                let laid_out = symbols.layout.locations.get(loc.index());
                let name = laid_out.map_or(&symbols.stack, |own| &own.name);
                NewOperand::Location { name, offset }
            }
            _ => unreachable!("only an access has an operand in memory"),
        };
        let replace = self.request.target.dialect.replace_memory;
        let replaced = match (&self.function.lines[line].item, replace) {
            (LineItem::Instruction(instruction), Some(replace)) => replace(instruction, operand),
            _ => None,
        };
        let refusal = || TranslateError::unsupported("such an instruction on memory");
        Ok(Statement::Instruction(
            replaced.ok_or_else(refusal)?.to_string(),
        ))
    }

    fn known_accesses(&self) -> Vec<KnownAccess> {
        let location_count = self.request.symbols.layout.locations.len();
        let mut accesses = Vec::new();
        for (step, fact) in self.steps.iter().zip(&self.facts) {
            if let Fact::Shared(loc, _) = *fact
                && let Some(width) = step.op.access().and_then(|access| access.width)
                && loc.index() < location_count
            {
                accesses.push(KnownAccess { loc, width });
            }
        }
        accesses
    }
}
