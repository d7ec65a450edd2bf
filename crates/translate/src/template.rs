//! Texts with placeholders in braces, such as `mov {to:32},{left:32}`.

use litmuskit_arch::ir::Width;

/// A name in braces, perhaps with a number of bits after a colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placeholder<'a> {
    pub name: &'a str,
    pub width: Option<Width>,
}

/// A part of a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Placeholder(Placeholder<'a>),
}

/// Why a text is no template.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTemplate {
    #[error("a `{{` is not closed")]
    Unclosed,
    #[error("`{0}` is no width: a register has 8, 16, 32 or 64 bits")]
    Width(String),
}

/// The width that has this many bits, in decimal.
pub fn width_named(bits: &str) -> Option<Width> {
    let bits: u32 = bits.parse().ok()?;
    Width::ALL.into_iter().find(|width| width.bits() == bits)
}

/// Takes a template apart.
pub fn pieces(template: &str) -> Result<Vec<Piece<'_>>, BadTemplate> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((text, from_name)) = rest.split_once('{') {
        let (inside, after) = from_name.split_once('}').ok_or(BadTemplate::Unclosed)?;
        if !text.is_empty() {
            pieces.push(Piece::Text(text));
        }
        pieces.push(Piece::Placeholder(placeholder(inside)?));
        rest = after;
    }
    if !rest.is_empty() {
        pieces.push(Piece::Text(rest));
    }
    Ok(pieces)
}

fn placeholder(inside: &str) -> Result<Placeholder<'_>, BadTemplate> {
    let Some((name, bits)) = inside.split_once(':') else {
        let name = inside.trim();
        return Ok(Placeholder { name, width: None });
    };
    let width = width_named(bits.trim()).ok_or_else(|| BadTemplate::Width(bits.into()))?;
    Ok(Placeholder {
        name: name.trim(),
        width: Some(width),
    })
}

/// Fills in a template that is known to be well formed.
pub fn fill(template: &str, mut text_of: impl FnMut(Placeholder) -> String) -> String {
    let mut text = String::with_capacity(template.len());
    for piece in pieces(template).expect("the template has been checked") {
        match piece {
            Piece::Text(own) => text += own,
            Piece::Placeholder(placeholder) => text += &text_of(placeholder),
        }
    }
    text
}
