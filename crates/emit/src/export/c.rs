//! Writes texts, values and propositions as C.

use itertools::Itertools;
use litmuskit_arch::Compare;
use litmuskit_arch::ir::Word;
use litmuskit_format::Prop;

/// The `location` of a `struct value` that is a plain number.
const NO_LOCATION: i64 = -1;
/// The `location` of a `struct value` that no run can give.
const UNRESOLVED_LOCATION: i64 = -2;

/// A string literal that holds exactly `text`.
pub fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            b'"' => literal += "\\\"",
            b'\\' => literal += "\\\\",
            b'\n' => literal += "\\n",
            // Two question marks could start a trigraph.
            b' '..=b'~' if byte != b'?' => literal.push(char::from(byte)),
            _ => literal += &format!("\\{byte:03o}"),
        }
    }
    literal.push('"');
    literal
}

/// The fields of a `struct value`, without braces.
pub fn value(word: Word) -> String {
    let (location, number) = match word {
        Word::Address(loc, offset) => (i64::from(loc.0), offset),
        Word::Int(number) => (NO_LOCATION, number),
        Word::Unresolved(number) => (UNRESOLVED_LOCATION, number.into()),
    };
    // C reads a negative literal as the negation of a positive one, which this one would overflow.
    if number == i64::MIN {
        format!("{location}, INT64_MIN")
    } else {
        format!("{location}, {number}")
    }
}

/// A proposition as an expression over the macros of `driver.h`.
pub fn expression(prop: &Prop<Compare>) -> String {
    match prop {
        Prop::Atom(Compare::Is(slot, word)) => format!("IS({slot}, {})", value(*word)),
        Prop::Atom(Compare::Same(left, right)) => format!("SAME({left}, {right})"),
        Prop::Not(inner) => format!("!{}", expression(inner)),
        Prop::And(parts) if parts.is_empty() => "1".into(),
        Prop::And(parts) => format!("({})", parts.iter().map(expression).join(" && ")),
        Prop::Or(parts) if parts.is_empty() => "0".into(),
        Prop::Or(parts) => format!("({})", parts.iter().map(expression).join(" || ")),
        Prop::Implies(sides) => {
            let premise = expression(&sides[0]);
            let conclusion = expression(&sides[1]);
            format!("(!{premise} || {conclusion})")
        }
    }
}

/// A constant array of `struct {kind}`, called `{id}_{kind}`. Each entry is one element's fields.
pub fn array(kind: &str, id: &str, entries: &[String]) -> String {
    let declaration = format!("static const struct {kind} {id}_{kind}");
    // C has no empty arrays, so this one gets an entry that is never read.
    if entries.is_empty() {
        return format!("{declaration}[1];\n");
    }
    let mut text = format!("{declaration}[] = {{\n");
    for entry in entries {
        text += &format!("    {{{entry}}},\n");
    }
    text + "};\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        assert_eq!(
            super::string("a\"b\\c\n??/é"),
            r#""a\"b\\c\n\077\077/\303\251""#
        );
    }
}
