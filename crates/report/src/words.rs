//! Small pieces of English that messages share.

/// A number with its noun, whose plural is regular: `1 test`, `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 {
        format!("1 {noun}")
    } else {
        format!("{count} {noun}s")
    }
}

/// The same for accesses.
pub fn counted_accesses(count: usize) -> String {
    if count == 1 {
        "1 access".into()
    } else {
        format!("{count} accesses")
    }
}

/// A test's text with the numbers of its lines, which explanations refer to.
pub fn listing(text: &str) -> String {
    let mut listing = String::new();
    for (number, line) in (1..).zip(text.trim_end().lines()) {
        listing += format!("  {number:>4}  {line}").trim_end();
        listing.push('\n');
    }
    listing
}
