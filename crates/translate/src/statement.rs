//! Assembly as text, cut into labels and instructions, and the ways that it has to name a place.

use litmuskit_arch::{Arch, Instruction};
use litmuskit_format::{Comments, Scanner, Syntax, ThreadId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The size of every instruction, on the machines whose compilers branch to an offset.
const INSTRUCTION_BYTES: isize = 4;

/// The one prefix that may be a statement by itself.
const LOCK_PREFIX: &str = "lock";

/// A label or an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Label(String),
    Instruction(String),
}

impl Statement {
    fn label(&self) -> Option<&str> {
        match self {
            Self::Label(name) => Some(name),
            Self::Instruction(_) => None,
        }
    }

    /// The last operand of an instruction, which is where a branch has its target.
    fn last_operand(&self) -> Option<&str> {
        let Self::Instruction(text) = self else {
            return None;
        };
        let (_, operand) = text.rsplit_once([',', ' ', '\t'])?;
        Some(operand)
    }

    fn set_last_operand(&mut self, operand: &str) {
        let old_length = self.last_operand().map_or(0, str::len);
        if let Self::Instruction(text) = self {
            text.truncate(text.len() - old_length);
            *text += operand;
        }
    }
}

/// Whether a character can be part of a symbol.
pub fn is_in_symbol(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// The label that a statement starts with, and what follows its colon.
pub fn split_label(text: &str) -> Option<(&str, &str)> {
    let length = text.find(|character| !is_in_symbol(character))?;
    let rest = text[length..].strip_prefix(':')?;
    (length > 0).then(|| (&text[..length], rest.trim_start()))
}

/// Adds the statements of a text that has no comments. Semicolons and line breaks part them.
pub fn add_statements(text: &str, statements: &mut Vec<Statement>) {
    // A tab would spoil the columns of a test.
    let text = text.replace('\t', " ");
    for piece in text.split([';', '\n']) {
        let mut rest = piece.trim();
        while let Some((label, after)) = split_label(rest) {
            statements.push(Statement::Label(label.into()));
            rest = after;
        }
        match statements.last_mut() {
            _ if rest.is_empty() => {}
            Some(Statement::Instruction(prefix)) if prefix.eq_ignore_ascii_case(LOCK_PREFIX) => {
                prefix.extend([" ", rest]);
            }
            _ => statements.push(Statement::Instruction(rest.into())),
        }
    }
}

/// Reads one instruction, which must be all of a text.
pub fn parse_instruction(arch: Arch, text: &str) -> Result<Instruction, Syntax> {
    let scanner = &mut Scanner::new(text, Comments::Litmus);
    let parsed = arch.parse(scanner, ThreadId(0));
    let instruction = parsed.map_err(|located| located.error)?;
    if !scanner.at_end() {
        return Err(scanner.expected("the end of the instruction").error);
    }
    Ok(instruction)
}

/// The position of the statement that the one at `position` branches to, if it does. It may name a
/// label, the nearest numbered one as `1f` or `1b`, or an offset as `$+4` or `.+4`.
fn target_of(
    statements: &[Statement],
    position: usize,
    named: &FxHashMap<&str, usize>,
) -> Option<usize> {
    let operand = statements[position].last_operand()?;
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if let Some(number) = operand
        .strip_suffix(['f', 'F'])
        .filter(|own| is_number(own))
    {
        return (position..statements.len()).find(|&at| statements[at].label() == Some(number));
    }
    if let Some(number) = operand
        .strip_suffix(['b', 'B'])
        .filter(|own| is_number(own))
    {
        return (0..position).rfind(|&at| statements[at].label() == Some(number));
    }
    if is_number(operand) {
        return None;
    }
    // On x86, `$-4` is a constant, but a constant is never the last operand of two.
    if let Some(offset) = operand.strip_prefix(['$', '.'])
        && offset.starts_with(['+', '-'])
    {
        return at_offset(statements, position, offset.parse().ok()?);
    }
    named.get(operand).copied()
}

/// The position of the instruction that is so many bytes from the one at `position`.
fn at_offset(statements: &[Statement], position: usize, bytes: isize) -> Option<usize> {
    if bytes % INSTRUCTION_BYTES != 0 {
        return None;
    }
    let count = (bytes / INSTRUCTION_BYTES).unsigned_abs();
    let is_instruction = |&at: &usize| statements.get(at).and_then(Statement::label).is_none();
    if bytes >= 0 {
        (position..=statements.len())
            .filter(is_instruction)
            .nth(count)
    } else {
        (0..=position).rev().filter(is_instruction).nth(count)
    }
}

/// Gives each place that is branched to a label that no other thread has, and drops all other labels.
pub fn with_own_labels(mut statements: Vec<Statement>, thread: ThreadId) -> Vec<Statement> {
    let mut named = FxHashMap::default();
    for (position, statement) in statements.iter().enumerate() {
        if let Some(name) = statement.label() {
            named.insert(name, position);
        }
    }
    let targets: Vec<Option<usize>> = (0..statements.len())
        .map(|position| target_of(&statements, position, &named))
        .collect();
    let mut places: Vec<usize> = targets.iter().flatten().copied().collect();
    places.sort_unstable();
    places.dedup();
    let label_at = |position: usize| {
        let number = places.binary_search(&position).ok()?;
        Some(format!("L{}_{number}", thread.0))
    };

    for (statement, target) in statements.iter_mut().zip(targets) {
        if let Some(label) = target.and_then(label_at) {
            statement.set_last_operand(&label);
        }
    }
    let count = statements.len();
    let mut labelled = Vec::with_capacity(count);
    for (position, statement) in statements.into_iter().enumerate() {
        if let Some(label) = label_at(position) {
            labelled.push(Statement::Label(label));
        }
        if statement.label().is_none() {
            labelled.push(statement);
        }
    }
    if let Some(label) = label_at(count) {
        labelled.push(Statement::Label(label));
    }
    labelled
}

/// Drops the labels that no instruction names.
pub fn drop_unused_labels(statements: &mut Vec<Statement>) {
    let operands = statements.iter().filter_map(Statement::last_operand);
    let used: FxHashSet<String> = operands.map(String::from).collect();
    statements.retain(|statement| statement.label().is_none_or(|name| used.contains(name)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    fn resolved(text: &str) -> String {
        let mut statements = Vec::new();
        add_statements(text, &mut statements);
        let spell = |statement| match statement {
            Statement::Label(name) => format!("{name}:"),
            Statement::Instruction(text) => text,
        };
        let labelled = with_own_labels(statements, ThreadId(3));
        labelled.into_iter().map(spell).join("; ")
    }

    #[test]
    fn a_number_means_the_nearest_label_in_its_direction() {
        assert_eq!(
            resolved("1: lr a; bne a,1f; bnez b,1b; 1: 1: li a,1; j 1b"),
            "L3_0:; lr a; bne a,L3_1; bnez b,L3_0; L3_1:; L3_2:; li a,1; j L3_2"
        );
    }

    #[test]
    fn an_offset_counts_instructions_and_no_labels() {
        assert_eq!(
            resolved("bne- 7,$+8; .L1: nop; b .-8; b .+4"),
            "L3_0:; bne- 7,L3_1; nop; L3_1:; b L3_0; b L3_2; L3_2:"
        );
    }

    #[test]
    fn a_lock_prefix_joins_its_instruction() {
        assert_eq!(
            resolved("lock; incl (x)\nlock\n\tdecl (x)"),
            "lock incl (x); lock decl (x)"
        );
    }
}
