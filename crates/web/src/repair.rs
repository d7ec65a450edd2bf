//! The cheapest repair of a test or a program, as a new text with its changes marked.

use litmuskit_offence::Technique;
use litmuskit_toolkit::hardening::Hardening;
use litmuskit_toolkit::revising::{Direction, revise};
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use crate::problem::{Problem, Stretch};
use crate::workbench::{ModelChoice, Workbench, subject};

#[derive(Serialize)]
pub struct Repair {
    text: String,
    /// The words of that text which are new.
    marks: Vec<Stretch>,
    /// Each change, in words. Its line is one of the old text.
    changes: Vec<String>,
    cost: u32,
    /// Whether its checks went past every loop.
    complete: bool,
}

pub fn repair(
    workbench: &mut Workbench,
    text: &str,
    choice: &ModelChoice,
) -> Result<Repair, Problem> {
    let subject = subject(text)?;
    let models = workbench.models(choice)?;
    let Some(loaded) = subject.test().filter(|_| subject.arch().is_assembly()) else {
        let revised = revise(&subject, &models, Direction::Raise(None))?;
        let changes = revised.summary.repairs.iter();
        return Ok(Repair {
            marks: new_words(text, &revised.edited),
            text: revised.edited,
            changes: changes
                .map(|own| format!("line {}: {}", own.line, own.what))
                .collect(),
            cost: revised.summary.cost,
            complete: revised.summary.complete,
        });
    };
    let mut repaired = Hardening::new(&models, &workbench.sc).repair(loaded, Technique::Minimal)?;
    // It takes the place of the original, and the new name would only look like a change.
    repaired.test.name.clone_from(&loaded.test.name);
    let new_text = repaired.test.to_string();
    let changes = repaired.summary.repairs.iter();
    Ok(Repair {
        // A test is printed afresh, so it is set beside the original as that would be printed.
        marks: new_words(&loaded.test.to_string(), &new_text),
        text: new_text,
        changes: changes
            .map(|own| format!("P{}: {}", own.thread, own.what))
            .collect(),
        cost: repaired.summary.cost.unwrap_or_default(),
        complete: repaired.summary.complete,
    })
}

/// The words that a new text has and an old one lacks, but for the rules of a table.
fn new_words(old: &str, new: &str) -> Vec<Stretch> {
    let mut marks = Vec::new();
    let mut from = 0;
    for change in TextDiff::from_words(old, new).iter_all_changes() {
        if change.tag() == ChangeTag::Delete {
            continue;
        }
        let word = change.value();
        let to = from + word.encode_utf16().count();
        if change.tag() == ChangeTag::Insert && word.contains(char::is_alphanumeric) {
            marks.push(Stretch { from, to });
        }
        from = to;
    }
    marks
}
