//! From the text of a compiled function to instructions that a test can have, and their IR.

use litmuskit_arch::{Line, Thread, lower_column};
use litmuskit_emit::LoneFunction;
use litmuskit_format::{Syntax, ThreadId};

use super::dialect::{Dialect, Rewriter, Words};
use super::library::LibraryBody;
use super::symbols::Symbols;
use super::target::Target;
use crate::error::{Result, TranslateError};
use crate::statement::{Statement, add_statements, parse_instruction, with_own_labels};

/// The directives that put bytes among the instructions. No others change what the code does.
const DATA_DIRECTIVES: [&str; 16] = [
    ".byte", ".short", ".half", ".hword", ".word", ".long", ".int", ".quad", ".xword", ".dword",
    ".2byte", ".4byte", ".8byte", ".inst", ".insn", ".value",
];

/// The directives that make the assembler leave lines out, repeat them, or read others. They start
/// so.
const CONTROL_DIRECTIVES: [&str; 6] = [".if", ".rept", ".irp", ".macro", ".include", ".fill"];

/// One thread to be read.
pub struct Request<'a> {
    pub id: ThreadId,
    /// The assembly of its function.
    pub text: &'a str,
    pub function: &'a LoneFunction,
    pub symbols: Symbols<'a>,
    pub target: &'a Target,
    pub body: LibraryBody,
}

/// A line that cannot be read. That is an error only if the thread can come to it, since compilers
/// put data after a function's last instruction.
pub struct BadLine {
    pub index: usize,
    pub error: TranslateError,
}

/// A function as the compiler wrote it, stack and all.
pub struct Function {
    pub statements: Vec<Statement>,
    /// The same, parsed. A bad line is a return here.
    pub lines: Vec<Line>,
    pub bad_lines: Vec<BadLine>,
    pub code: Thread,
}

/// An instruction that could not be rewritten, and so stays as it is.
struct Refused {
    text: String,
    reason: Syntax,
}

impl Function {
    pub fn read(request: &Request) -> Result<Self> {
        let dialect = request.target.dialect;
        let arch = dialect.machine.arch;
        let mut refusals = Vec::new();
        let rewritten = rewritten_statements(request, dialect, &mut refusals);
        let statements = with_own_labels(rewritten, request.id);

        let mut lines = Vec::with_capacity(statements.len());
        let mut bad_lines = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            let text = match statement {
                Statement::Label(name) => {
                    lines.push(Line::label(name));
                    continue;
                }
                Statement::Instruction(text) => text,
            };
            let mut parsed = match refusals.iter().find(|refused| refused.text == *text) {
                Some(refused) => Err(refused.reason.clone()),
                None => parse_instruction(arch, text),
            };
            if let Err(reason) = parsed {
                let line = text.replace('\t', " ");
                let error = TranslateError::Unreadable { line, reason };
                bad_lines.push(BadLine { index, error });
                parsed = parse_instruction(arch, dialect.return_instruction);
            }
            lines.push(Line::instruction(parsed?));
        }

        let known = request
            .symbols
            .layout
            .locations
            .iter()
            .map(|own| own.name.clone());
        let known: Vec<_> = known.chain([request.symbols.stack.clone()]).collect();
        let known_count = known.len();
        let lowered = lower_column(arch, &lines, known).map_err(|located| located.error)?;
        if let Some(other) = lowered.locations.get(known_count) {
            return Err(TranslateError::unsupported(format!("the symbol `{other}`")));
        }
        Ok(Self {
            statements,
            lines,
            bad_lines,
            code: lowered.code,
        })
    }
}

fn rewritten_statements(
    request: &Request,
    dialect: &Dialect,
    refusals: &mut Vec<Refused>,
) -> Vec<Statement> {
    let mut written = Vec::new();
    for line in request.text.lines() {
        let code = line
            .split(dialect.comment)
            .next()
            .unwrap_or_default()
            .trim();
        // On every target, a line that starts with `#` is a comment.
        if !code.starts_with('#') && !is_idle_directive(code) {
            add_statements(code, &mut written);
        }
    }

    let mut rewriter = Rewriter {
        symbols: &request.symbols,
        body: request.body,
        labels: Vec::new(),
        table_entries: Vec::new(),
    };
    let mut statements = Vec::with_capacity(written.len());
    for statement in written {
        let text = match &statement {
            Statement::Label(name) => {
                rewriter.labels.push(name.clone());
                statements.push(statement);
                continue;
            }
            Statement::Instruction(text) => text,
        };
        match (dialect.rewrite)(Words::of(text), &mut rewriter) {
            Ok(Some(replacement)) => add_statements(&replacement, &mut statements),
            Ok(None) => statements.push(statement),
            Err(reason) => {
                let text = text.clone();
                refusals.push(Refused { text, reason });
                statements.push(statement);
            }
        }
        rewriter.labels.clear();
    }
    statements
}

/// Whether a line is a directive that has no bearing on what the function does.
fn is_idle_directive(line: &str) -> bool {
    let name = Words::of(line).mnemonic;
    let is_directive = name.starts_with('.') && !name.contains(':');
    let is_control = || CONTROL_DIRECTIVES.iter().any(|own| name.starts_with(own));
    is_directive && !DATA_DIRECTIVES.contains(&name) && !is_control()
}
