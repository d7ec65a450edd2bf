//! Works out what each operation becomes, with the parts written out.

use itertools::iproduct;
use litmuskit_arch::ir::Width;
use litmuskit_format::{Syntax, SyntaxError};

use super::file::MappingFile;
use super::selector::fence_names;
use super::{Entry, Operand, Origin, Sequence, Template};
use crate::operation::{Combination, Operation, OperationKind, Order};
use crate::statement::split_label;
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
            widest: None,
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
