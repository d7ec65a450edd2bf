//! Finds the functions in a file of assembly.

use rustc_hash::FxHashMap;

use crate::statement::split_label;

/// A file of assembly for an ELF system.
pub struct CompilerOutput<'a> {
    /// The text of each function, from after its label to its `.size`.
    functions: FxHashMap<&'a str, &'a str>,
    /// For each label of an entry in Power's table of contents, the address that the entry holds.
    entries: FxHashMap<&'a str, &'a str>,
}

/// A function whose end has not come yet.
struct OpenFunction<'a> {
    symbol: &'a str,
    /// Where its text starts in the file.
    start: usize,
}

impl<'a> CompilerOutput<'a> {
    /// Reads a file.
    pub fn new(text: &'a str) -> Self {
        let mut functions = FxHashMap::default();
        let mut entries = FxHashMap::default();
        let mut open: Option<OpenFunction> = None;
        let mut last_label = "";
        let mut line_start = 0;
        for whole_line in text.split_inclusive('\n') {
            let line = whole_line.trim();
            if let Some((label, _)) = split_label(line) {
                last_label = label;
                // A label that starts with a dot or a digit is local to its function.
                if label.starts_with(char::is_alphabetic) && !label.contains('.') {
                    let start = line_start + whole_line.len();
                    open = Some(OpenFunction {
                        symbol: label,
                        start,
                    });
                }
            } else if line.starts_with(".size") {
                if let Some(OpenFunction { symbol, start }) = open.take() {
                    functions.insert(symbol, &text[start..line_start]);
                }
            } else if let Some(address) = address_in(line) {
                entries.insert(last_label, address);
            }
            line_start += whole_line.len();
        }
        Self { functions, entries }
    }

    /// The text of a function.
    pub(super) fn function(&self, symbol: &str) -> Option<&'a str> {
        self.functions.get(symbol).copied()
    }

    /// The address that the entry with this label holds.
    pub(super) fn entry(&self, label: &str) -> Option<&'a str> {
        self.entries.get(label).copied()
    }
}

/// The operand of `.quad x`, or the last of `.tc x[TC],x`.
fn address_in(line: &str) -> Option<&str> {
    let operands = line.strip_prefix(".quad").or(line.strip_prefix(".tc"))?;
    operands.rsplit(',').next().map(str::trim)
}
