//! Reads a mapping's TOML file.

use indexmap::IndexMap;
use itertools::Itertools;
use litmuskit_arch::{ARCHITECTURES, Arch, architecture};
use litmuskit_format::{Source, Span, Syntax, SyntaxError};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::selector::{Selector, fence_names};
use super::{Entry, Operand, Table};
use crate::machine::{MACHINES, Machine};
use crate::operation::Order;
use crate::template::pieces;

type Result<T> = std::result::Result<T, SyntaxError>;

/// The most bytes in a file. Every entry is tried on every operation when it is read.
const MOST_BYTES: usize = 64 << 10;

/// The names of the tables that say what operations become.
const ROWS: [&str; 8] = [
    "load",
    "store",
    "exchange",
    "fetch",
    "compare-exchange",
    "load-reserved",
    "store-conditional",
    "fence",
];

/// What a file says.
pub struct MappingFile {
    pub from: Arch,
    pub to: &'static Machine,
    pub rows: IndexMap<&'static str, Table>,
    /// By their names, in lower case.
    pub parts: IndexMap<String, Table>,
}

fn span_of<T>(spanned: &Spanned<T>) -> Span {
    Span::new(spanned.span())
}

fn invalid<T>(at: &Spanned<T>, rule: impl AsRef<str>) -> SyntaxError {
    span_of(at).error(Syntax::invalid(rule.as_ref()))
}

fn given_twice(key: &Spanned<DeString>) -> SyntaxError {
    let name = key.get_ref().as_ref().into();
    span_of(key).error(Syntax::Duplicate {
        kind: "the key",
        name,
    })
}

impl MappingFile {
    pub fn parse(source: &Source) -> Result<Self> {
        if source.text().len() > MOST_BYTES {
            let limit = Syntax::Limit {
                what: "bytes in a mapping",
                limit: MOST_BYTES,
            };
            return Err(Span::default().error(limit));
        }
        let top = DeTable::parse(source.text()).map_err(|error| {
            let span = Span::new(error.span().unwrap_or_default());
            span.error(Syntax::invalid(error.message()))
        })?;
        let top = top.get_ref();
        let mut keys = top
            .keys()
            .duplicates_by(|key| key.get_ref().to_ascii_lowercase());
        if let Some(key) = keys.next() {
            return Err(given_twice(key));
        }

        let from = architecture_at(top, "from")?.into_inner();
        let to = architecture_at(top, "to")?;
        let mut machines = MACHINES.into_iter();
        let machine = machines.find(|own| own.arch.name() == to.get_ref().name());
        let mut file = Self {
            from,
            to: machine.ok_or_else(|| invalid(&to, "x86 as a target is X86_64"))?,
            rows: IndexMap::new(),
            parts: IndexMap::new(),
        };
        for (key, value) in top {
            let name = key.get_ref().to_ascii_lowercase();
            if let Some(row) = ROWS.into_iter().find(|row| *row == name) {
                file.rows.insert(row, table(value, from)?);
            } else if name == "parts" {
                file.read_parts(value)?;
            } else if name != "from" && name != "to" {
                let rows = ROWS.join(", ");
                let rule = format!("unknown key `{name}`: a mapping has from, to, parts, {rows}");
                return Err(invalid(key, rule));
            }
        }
        Ok(file)
    }

    fn read_parts(&mut self, value: &Spanned<DeValue>) -> Result<()> {
        let Some(parts) = value.get_ref().as_table() else {
            return Err(invalid(value, "`parts` must be a table"));
        };
        for (key, value) in parts {
            let name = key.get_ref().to_ascii_lowercase();
            if Operand::named(&name).is_some() {
                return Err(invalid(key, format!("`{name}` is the name of an operand")));
            }
            if self.parts.insert(name, table(value, self.from)?).is_some() {
                return Err(given_twice(key));
            }
        }
        Ok(())
    }
}

fn architecture_at(top: &DeTable, name: &str) -> Result<Spanned<Arch>> {
    let found = top
        .iter()
        .find(|(key, _)| key.get_ref().eq_ignore_ascii_case(name));
    let Some((_, value)) = found else {
        let rule = format!("a mapping must start with two architectures, and this has no `{name}`");
        return Err(Span::default().error(Syntax::invalid(rule)));
    };
    match value.get_ref().as_str().and_then(architecture) {
        Some(arch) => Ok(Spanned::new(value.span(), arch)),
        None => {
            let known = ARCHITECTURES.iter().map(|arch| arch.name()).join(", ");
            Err(invalid(value, format!("`{name}` must be one of {known}")))
        }
    }
}

/// Reads a string that is for every operation, or a table of strings by their selectors.
fn table(value: &Spanned<DeValue>, from: Arch) -> Result<Table> {
    let Some(entries) = value.get_ref().as_table() else {
        return Ok(Table(vec![entry(Selector::default(), value)?]));
    };
    let mut table = Vec::new();
    for (key, value) in entries {
        let selector = Selector::parse(key.get_ref(), from);
        let selector = selector.map_err(|word| invalid(key, unknown_word(&word, from)))?;
        table.push(entry(selector, value)?);
    }
    Ok(Table(table))
}

fn unknown_word(word: &str, from: Arch) -> String {
    let mut strengths = Order::ALL.map(|order| order.word().to_owned()).to_vec();
    strengths.extend(fence_names(from).map(String::from));
    format!(
        "unknown word `{word}`: a key has some of any, {}, 8, 16, 32, 64, add, sub, and, or, xor, \
         used, unused",
        strengths.join(", ")
    )
}

fn entry(selector: Selector, value: &Spanned<DeValue>) -> Result<Entry> {
    let Some(text) = value.get_ref().as_str() else {
        let rule = "expected instructions in quotes; a key with a dot or a space needs quotes too";
        return Err(invalid(value, rule));
    };
    let statements = text
        .split([';', '\n'])
        .map(str::trim)
        .filter(|own| !own.is_empty());
    let statements = statements.map(String::from).collect_vec();
    for statement in &statements {
        pieces(statement).map_err(|error| invalid(value, error.to_string()))?;
    }
    Ok(Entry {
        selector,
        statements,
        span: span_of(value),
    })
}
