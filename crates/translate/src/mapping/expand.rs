//! Works out what each operation becomes, with the parts written out, and checks that.

use itertools::iproduct;
use litmuskit_arch::ir::{Op, Width};
use litmuskit_arch::{Line, lower_column};
use litmuskit_format::{Span, Syntax, SyntaxError, ThreadId};

use super::file::MappingFile;
use super::selector::fence_names;
use super::{Entry, Operand, Origin, Sequence, Template};
use crate::machine::{Machine, Register, RegisterSet};
use crate::operation::{Combination, Operation, OperationKind, Order};
use crate::statement::{
    Statement, add_statements, parse_instruction, split_label, with_own_labels,
};
use crate::template::{Piece, Placeholder, pieces};

type Result<T> = std::result::Result<T, SyntaxError>;

/// How deeply parts may name parts.
const MOST_DEPTH: usize = 8;

/// How many parts one operation may name in all, and how many statements it may become.
const MOST_PIECES: usize = 256;

/// Every operation that a test of the file's source can have, as far as selectors tell them apart.
pub fn all_operations(file: &MappingFile) -> Vec<Operation> {
    use OperationKind::*;
    let is_c = !file.from.is_assembly();
    let mut kinds = vec![
        Load,
        Store,
        Exchange,
        CompareExchange,
        LoadReserved,
        StoreConditional,
    ];
    kinds.extend(Combination::ALL.map(Fetch));
    let mut operations = Vec::new();
    for (kind, order, width) in iproduct!(kinds, Order::ALL, Width::ALL) {
        let uses: &[_] = if kind.is_update() {
            &[Some(true), Some(false)]
        } else {
            &[None]
        };
        for &is_used in uses {
            let width = Some(width);
            operations.push(Operation {
                width,
                is_used,
                ..Operation::new(kind, order)
            });
        }
    }
    if is_c {
        operations.extend(Order::ALL.map(|order| Operation::new(Fence, order)));
    }
    for name in fence_names(file.from) {
        operations.push(Operation {
            fence: Some(name),
            ..Operation::new(Fence, Order::Plain)
        });
    }
    operations
}

/// Why an operation has no sequence.
enum Stopped {
    /// A table has no entry for it.
    NoEntry,
    Fault(SyntaxError),
}

struct Expansion<'a> {
    file: &'a MappingFile,
    operation: &'a Operation,
    /// How many parts and statements there have been.
    pieces: usize,
}

/// What an operation becomes, unless the file does not say.
pub fn expand(file: &MappingFile, operation: &Operation) -> Result<Option<Sequence>> {
    let row = file.rows.get(operation.kind.row());
    let Some(entry) = row.and_then(|row| row.entry_for(operation)) else {
        return Ok(None);
    };
    let mut expansion = Expansion {
        file,
        operation,
        pieces: 0,
    };
    match expansion.templates(entry, 0) {
        Ok(templates) => Ok(Some(Sequence {
            templates,
            span: entry.span,
        })),
        Err(Stopped::NoEntry) => Ok(None),
        Err(Stopped::Fault(error)) => Err(error),
    }
}

impl Expansion<'_> {
    fn templates(
        &mut self,
        entry: &Entry,
        depth: usize,
    ) -> std::result::Result<Vec<Template>, Stopped> {
        let fault = |cause: Syntax| Stopped::Fault(entry.span.error(cause));
        self.pieces += 1 + entry.statements.len();
        if depth > MOST_DEPTH {
            return Err(fault(Syntax::Limit {
                what: "parts within parts",
                limit: MOST_DEPTH,
            }));
        }
        if self.pieces > MOST_PIECES {
            let what = "parts and statements for one operation";
            return Err(fault(Syntax::Limit {
                what,
                limit: MOST_PIECES,
            }));
        }

        let mut templates = Vec::new();
        for (index, statement) in entry.statements.iter().enumerate() {
            let origin = Origin {
                entry: entry.span,
                index,
            };
            let mut rest = statement.as_str();
            while let Some((label, after)) = split_label(rest) {
                templates.push(Template::new(format!("{label}:"), origin));
                rest = after;
            }
            let own_pieces = pieces(rest).unwrap_or_default();
            let mut text = String::new();
            for &piece in &own_pieces {
                let placeholder = match piece {
                    Piece::Text(own) => {
                        text += own;
                        continue;
                    }
                    Piece::Placeholder(placeholder) => placeholder,
                };
                let name = placeholder.name.to_ascii_lowercase();
                let Some(part) = self.file.parts.get(&name) else {
                    text += &self.operand_text(&name, placeholder).map_err(fault)?;
                    continue;
                };
                let chosen = part.entry_for(self.operation).ok_or(Stopped::NoEntry)?;
                let mut inner = self.templates(chosen, depth + 1)?;
                if own_pieces.len() == 1 {
                    templates.append(&mut inner);
                } else if inner.len() > 1 {
                    let rule =
                        format!("`{{{name}}}` is several statements, so it must stand alone");
                    return Err(fault(Syntax::invalid(rule)));
                }
                text.extend(inner.into_iter().map(|template| template.text));
            }
            if !text.trim().is_empty() {
                templates.push(Template::new(text, origin));
            }
        }
        Ok(templates)
    }

    /// The placeholder of an operand, with its width.
    fn operand_text(
        &self,
        name: &str,
        written: Placeholder,
    ) -> std::result::Result<String, Syntax> {
        let Some(operand) = Operand::named(name) else {
            return Err(Syntax::unknown("operand or part", written.name));
        };
        if !operand.is_of(self.operation.kind) {
            let row = self.operation.kind.row();
            return Err(Syntax::invalid(format!("a {row} has no `{{{name}}}`")));
        }
        let is_status =
            operand == Operand::Result && self.operation.kind == OperationKind::StoreConditional;
        let usual = match operand {
            Operand::Address => Width::Double,
            _ if is_status => Width::Word,
            _ => self.operation.width.unwrap_or(Width::Double),
        };
        Ok(format!(
            "{{{name}:{}}}",
            written.width.unwrap_or(usual).bits()
        ))
    }
}

/// Checks that the target can read a sequence, and notes which of its statements are fences. Gives
/// the registers that it names itself.
pub fn check(machine: &Machine, sequence: &mut Sequence) -> Result<RegisterSet> {
    if !machine.arch.is_assembly() {
        for template in &mut sequence.templates {
            template.is_fence = template.text.contains("thread_fence");
        }
        return Ok(RegisterSet::default());
    }
    // What it uses with either of two sets of operands, it must name itself.
    let count = Operand::ALL.len() as Register;
    let first = machine.register_count - 2 * count;
    let with_some = used_registers(machine, sequence, first)?;
    let with_others = used_registers(machine, sequence, first + count)?;
    let mut named = RegisterSet::default();
    for register in with_some
        .into_iter()
        .filter(|own| with_others.contains(own))
    {
        named.insert(register);
    }
    Ok(named)
}

/// The general registers that a sequence uses when its operands are those from `first` on.
fn used_registers(
    machine: &Machine,
    sequence: &mut Sequence,
    first: Register,
) -> Result<Vec<Register>> {
    let at_fault = |span: Span, text: &str, reason: Syntax| {
        span.error(Syntax::invalid(format!("in `{text}`: {reason}")))
    };
    let register_of = |operand: Operand| first + operand as Register;
    let mut statements = Vec::new();
    for template in &mut sequence.templates {
        let text = template.filled(machine, register_of);
        // A `lock` by itself is no instruction, and a branch needs its label resolved.
        let alone = parse_instruction(machine.arch, &text).map(|own| [Line::instruction(own)]);
        let lowered = alone
            .ok()
            .and_then(|own| lower_column(machine.arch, &own, Vec::new()).ok());
        let steps = lowered.map(|own| own.code.steps).unwrap_or_default();
        template.is_fence = matches!(&steps[..], [step] if matches!(step.op, Op::Fence { .. }));
        add_statements(&text, &mut statements);
    }

    let mut lines = Vec::new();
    for statement in with_own_labels(statements, ThreadId(0)) {
        lines.push(match statement {
            Statement::Label(name) => Line::label(name),
            Statement::Instruction(text) => {
                let parsed = parse_instruction(machine.arch, &text);
                Line::instruction(parsed.map_err(|error| at_fault(sequence.span, &text, error))?)
            }
        });
    }
    let lowered = lower_column(machine.arch, &lines, Vec::new());
    let lowered = lowered.map_err(|located| sequence.span.error(located.error))?;
    let own_name = lowered.code.variables.first().map(|own| &own.name);
    if let Some(name) = own_name.or(lowered.locations.first()) {
        let rule = format!("an entry cannot have a location or a register of its own: `{name}`");
        return Err(sequence.span.error(Syntax::invalid(rule)));
    }
    let ops = lowered.code.steps.iter().map(|step| &step.op);
    let registers = ops.flat_map(|op| op.read().chain(op.written()));
    let general = registers.filter(|reg| reg.0 < machine.register_count.into());
    Ok(general.map(|reg| reg.0 as Register).collect())
}
