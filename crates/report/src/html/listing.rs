//! A test's code, with what hardening changed marked.

use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_format::Item;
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

fn lines(test: &Test) -> impl Iterator<Item = Vec<String>> {
    let text = |line: &litmuskit_arch::Line| match &line.item {
        Item::Label(name) => format!("{name}:"),
        Item::Instruction(instruction) => instruction.to_string(),
    };
    test.threads
        .iter()
        .map(move |thread| thread.iter().map(text).collect())
}

fn marked(old: &[String], new: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for (tag, old_range, new_range) in capture_diff_slices(Algorithm::Myers, old, new)
        .iter()
        .map(|op| op.as_tag_tuple())
    {
        let is_same = tag == DiffTag::Equal;
        lines.extend(
            old[old_range]
                .iter()
                .filter(|_| !is_same)
                .map(|line| format!("-{line}")),
        );
        lines.extend(
            new[new_range]
                .iter()
                .map(|line| format!("{}{line}", if is_same { ' ' } else { '+' })),
        );
    }
    lines
}

impl Listing {
    pub fn of(test: &Test, original: Option<&Test>) -> Self {
        let mut originals = lines(original.unwrap_or(test));
        Self {
            arch: test.arch.name(),
            init: test.init.iter().map(|init| format!("{init};")).join(" "),
            threads: lines(test)
                .map(|new| marked(&originals.next().unwrap_or_default(), &new))
                .collect(),
            condition: test.condition.to_string(),
        }
    }
}
