//! Finds the sites of a text. Some of them may turn out to be none, as a gap before an `else` is.

use super::site::{Dialect, Form, Site};
use litmuskit_arch::c::{MemoryOrder, Orderings, Token};
use litmuskit_format::{Source, Span};

/// The memory orders that some thread can come to, written or implied.
pub(super) fn order_sites(orderings: &Orderings, source: &Source) -> Vec<Site> {
    let mut sites = Vec::new();
    for &span in &orderings.written {
        // One that a macro has put together, or that comes from an option, is written nowhere.
        if let Some(order) = MemoryOrder::named(source.slice(span)) {
            sites.push(Site {
                span,
                form: Form::Order,
                order,
            });
        }
    }
    for &call in &orderings.implied {
        let is_written =
            source.slice(call.name).starts_with("atomic_") && source.slice(call.closing) == ")";
        for position in (0..call.count).filter(|_| is_written) {
            sites.push(Site {
                span: call.name,
                form: Form::Implied { call, position },
                order: MemoryOrder::SeqCst,
            });
        }
    }
    sites
}

/// The blanks with which the line of a token starts.
fn indentation<'a>(token: &Token, source: &'a Source) -> &'a str {
    let file = source.file_at(token.span);
    let before = &file.text[..file.range_of(token.span).start];
    let line = before.rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

/// The room between two tokens. A fence there has a line of its own, if the second token has.
fn gap(previous: &Token, next: &Token, dialect: Dialect, source: &Source) -> Site {
    let mut before = String::new();
    let mut after = " ".to_owned();
    if next.starts_line {
        let own = indentation(next, source);
        after = format!("\n{own}");
        // The end of a block is further out than its statements.
        if next.is("}") {
            before = indentation(previous, source)
                .strip_prefix(own)
                .unwrap_or_default()
                .to_owned();
        }
    }
    let start = next.span.range().start;
    Site {
        span: Span::new(start..start),
        form: Form::Gap {
            dialect,
            before,
            after,
        },
        order: MemoryOrder::Relaxed,
    }
}

/// The gaps between the statements of a function.
pub(super) fn gap_sites(function: &[Token], dialect: Dialect, source: &Source) -> Vec<Site> {
    let mut sites = Vec::new();
    let mut parentheses = 0;
    for [previous, next] in function.array_windows() {
        parentheses += nesting(previous, "(", ")");
        if parentheses == 0 && [";", "{", "}"].iter().any(|end| previous.is(end)) {
            sites.push(gap(previous, next, dialect, source));
        }
    }
    sites
}

/// What a token adds to the depth of one kind of bracket.
fn nesting(token: &Token, opening: &str, closing: &str) -> i32 {
    i32::from(token.is(opening)) - i32::from(token.is(closing))
}

/// The tokens of the first argument, among those that follow the opening bracket of a call.
fn first_argument(rest: &[Token]) -> &[Token] {
    let mut depth = 0;
    for (position, token) in rest.iter().enumerate() {
        if depth == 0 && (token.is(",") || token.is(")")) {
            return &rest[..position];
        }
        depth += nesting(token, "(", ")");
    }
    &[]
}

/// The site of a `READ_ONCE` or a `WRITE_ONCE` of some place. One whose place has another call in it
/// has none, since their edits would overlap.
fn once_site(name: &Token, place: &[Token], source: &Source) -> Option<Site> {
    let has_call = place
        .array_windows()
        .any(|[callee, next]| callee.is_word() && next.is("("));
    let whole = place.first()?.span.to(place.last()?.span);
    let address = match place {
        _ if has_call => return None,
        [star, pointer] if star.is("*") => pointer.text.to_string(),
        _ => format!("&{}", source.slice(whole)),
    };
    Some(Site {
        span: name.span.to(whole),
        form: Form::Once { address },
        order: MemoryOrder::Relaxed,
    })
}

/// The site of a read-modify-write whose name ends in an order.
fn suffixed_site(name: &Token) -> Option<Site> {
    let (stem, suffix) = name.text.rsplit_once('_')?;
    let mut weaker = [
        MemoryOrder::Relaxed,
        MemoryOrder::Acquire,
        MemoryOrder::Release,
    ]
    .into_iter();
    Some(Site {
        span: name.span,
        order: weaker.find(|order| order.word() == suffix)?,
        form: Form::Suffixed { stem: stem.into() },
    })
}

/// The kernel's accesses in a function that have stronger twins.
pub(super) fn kernel_sites(function: &[Token], source: &Source) -> Vec<Site> {
    let mut sites = Vec::new();
    for (position, [name, next]) in function.array_windows().enumerate() {
        if !next.is("(") {
            continue;
        }
        let site = if name.is("READ_ONCE") || name.is("WRITE_ONCE") {
            once_site(name, first_argument(&function[position + 2..]), source)
        } else {
            suffixed_site(name)
        };
        if let Some(site) = site {
            sites.push(site);
        }
    }
    sites
}
