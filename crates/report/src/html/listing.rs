//! A test's code, with what hardening changed marked.

use itertools::Itertools;
use litmuskit_arch::{Line, Test};
use litmuskit_format::LineItem;
use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// A test, as the page shows it.
#[derive(Serialize)]
pub(super) struct Listing {
    arch: &'static str,
    init: String,
    /// Each thread's lines, after `+` if the original lacks the line, `-` if only the original has
    /// it, or a space.
    threads: Vec<Vec<String>>,
    condition: String,
}

fn texts_of(lines: &[Line]) -> Vec<String> {
    let text = |line: &Line| match &line.item {
        LineItem::Label(name) => format!("{name}:"),
        LineItem::Instruction(instruction) => instruction.to_string(),
    };
    lines.iter().map(text).collect()
}

/// The lines of two versions of a thread, each after the mark that says which has it.
fn marked(old: &[String], new: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut add = |mark: char, texts: &[String]| {
        lines.extend(texts.iter().map(|text| format!("{mark}{text}")));
    };
    for change in capture_diff_slices(Algorithm::Myers, old, new) {
        if change.tag() == DiffTag::Equal {
            add(' ', &new[change.new_range()]);
        } else {
            add('-', &old[change.old_range()]);
            add('+', &new[change.new_range()]);
        }
    }
    lines
}

impl Listing {
    /// The listing of a test, which may have been hardened from an `original`.
    pub fn of(test: &Test, original: Option<&Test>) -> Self {
        let original = original.unwrap_or(test);
        let mut threads = Vec::new();
        for (index, lines) in test.threads.iter().enumerate() {
            let old = match original.threads.get(index) {
                Some(lines) => texts_of(lines),
                None => Vec::new(),
            };
            threads.push(marked(&old, &texts_of(lines)));
        }
        Self {
            arch: test.arch.name(),
            init: test.init.iter().map(|init| format!("{init};")).join(" "),
            threads,
            condition: test.condition.to_string(),
        }
    }
}
