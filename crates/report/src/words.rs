//! Small pieces of English that messages share.

/// A number with its noun, whose plural is regular: `1 test`, `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 {
        format!("1 {noun}")
    } else {
        format!("{count} {noun}s")
    }
}
