//! Where the result for one file goes, and what is printed about it.

use std::fmt::Display;
use std::path::Path;

use litmuskit_toolkit::hardening::Repaired;
use litmuskit_toolkit::revising::Revised;
use litmuskit_toolkit::subject::is_program;
use serde::Serialize;

use crate::shell::folder::Folder;
use crate::shell::output::{json_line, stem_after};
use crate::shell::{Problem, warn};

/// The result for one file.
pub(super) enum Product {
    /// A test in assembly. Only a cheapest repair is printed with its summary.
    Hardened {
        repaired: Box<Repaired>,
        shows_summary: bool,
    },
    /// A test or a program in C.
    Revised(Revised),
}

/// Where a result goes.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Delivery {
    /// It has been written in the file at this path.
    File(String),
    /// This test is to be printed.
    Text(String),
    /// This diff is to be printed.
    Diff(String),
}

/// A line of `-json`.
#[derive(Serialize)]
struct JsonLine<'a, Summary> {
    #[serde(flatten)]
    summary: &'a Summary,
    #[serde(flatten)]
    delivery: &'a Delivery,
}

impl Delivery {
    fn file(path: &Path) -> Self {
        Self::File(path.display().to_string())
    }

    /// What is printed for it, with a summary if there is one.
    fn in_words(self, summary: Option<&dyn Display>) -> String {
        let summary = summary.map(ToString::to_string).unwrap_or_default();
        match self {
            Self::File(_) => summary,
            // `patch` passes over what comes before a diff.
            Self::Diff(diff) => summary + &diff,
            Self::Text(text) if summary.is_empty() => text,
            Self::Text(text) => {
                // The summary is a comment, so that what is printed is still a test.
                let comment = summary.replace("*)", "* )").replace("(*", "( *");
                let line_break = if text.ends_with('\n') { "" } else { "\n" };
                format!("{text}{line_break}(*\n{comment}*)\n")
            }
        }
    }
}

impl Product {
    /// Writes it in the folder, if there is one, and gives what is to be printed.
    pub fn deliver(self, folder: Option<&mut Folder>, as_json: bool) -> Result<String, Problem> {
        match self {
            Self::Hardened {
                repaired,
                shows_summary,
            } => {
                let Repaired {
                    test,
                    summary,
                    warning,
                } = *repaired;
                if let Some(warning) = warning {
                    warn(warning);
                }
                let delivery = match folder {
                    Some(folder) => Delivery::file(&folder.write_test(&test)?),
                    None => Delivery::Text(test.to_string()),
                };
                printed(&summary, shows_summary, delivery, as_json)
            }
            Self::Revised(Revised { text, summary, .. }) => {
                if !summary.complete {
                    warn(Problem::about(
                        &summary.original,
                        "some of its checks were INCOMPLETE, so the result holds only as far as they went",
                    ));
                }
                let delivery = deliver_text(&summary.original, text, folder)?;
                printed(&summary, true, delivery, as_json)
            }
        }
    }
}

/// Delivers the edited text of a test, or the diff for a program, under the name of its `original`.
fn deliver_text(
    original: &str,
    text: String,
    folder: Option<&mut Folder>,
) -> Result<Delivery, Problem> {
    let stem = stem_after(original);
    Ok(match (folder, is_program(original)) {
        (Some(folder), true) => Delivery::file(&folder.write(&format!("{stem}.diff"), text)?),
        (Some(folder), false) => {
            Delivery::file(&folder.write_listed(format!("{stem}.litmus"), text)?)
        }
        (None, true) => Delivery::Diff(text),
        (None, false) => Delivery::Text(text),
    })
}

fn printed(
    summary: &(impl Display + Serialize),
    shows_summary: bool,
    delivery: Delivery,
    as_json: bool,
) -> Result<String, Problem> {
    if as_json {
        let delivery = &delivery;
        return json_line(&JsonLine { summary, delivery });
    }
    Ok(delivery.in_words(shows_summary.then_some(summary)))
}
