//! What the results come to. It says only what happened, and also what was not checked.

mod caveats;
mod column;
mod hardening;
mod processor;

use super::summary::TestSummary;
use itertools::Itertools;
use serde::Serialize;

/// How a finding bears on the whole, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Tone {
    /// A check could have failed, and did not.
    Passed,
    /// Something was left unchecked.
    Open,
    /// Something was seen that should not be.
    Failed,
}

/// One thing that the results show, or fail to show.
#[derive(Serialize)]
struct Finding<'a> {
    tone: Tone,
    /// Its few words in the headline, if it has a place there.
    #[serde(skip)]
    brief: Option<String>,
    /// A sentence, without its full stop.
    text: String,
    /// The tests to link to after it.
    tests: Vec<&'a str>,
}

impl<'a> Finding<'a> {
    fn new(tone: Tone, text: String) -> Self {
        Self {
            tone,
            brief: None,
            text,
            tests: Vec::new(),
        }
    }

    /// The same, with a place in the headline.
    fn headed(self, brief: impl Into<String>) -> Self {
        Self {
            brief: Some(brief.into()),
            ..self
        }
    }

    /// The same, with links to these tests.
    fn about(self, entries: &[&TestSummary<'a>]) -> Self {
        Self {
            tests: entries.iter().map(|entry| entry.name).collect(),
            ..self
        }
    }
}

/// The top of the page.
#[derive(Serialize)]
pub(super) struct Conclusion<'a> {
    headline: String,
    /// That of the worst finding.
    tone: Tone,
    /// The failures come first.
    findings: Vec<Finding<'a>>,
    /// A sentence for each column.
    columns: Vec<String>,
}

impl<'a> Conclusion<'a> {
    /// The conclusion of the tables, whose columns have these headings.
    pub fn of(entries: &[TestSummary<'a>], columns: &[&str]) -> Self {
        let mut findings = hardening::findings(entries, columns.len());
        findings.extend(processor::findings(entries, columns));
        findings.extend(caveats::findings(entries));
        findings.sort_by_key(|finding| finding.tone != Tone::Failed);
        let tone = findings
            .iter()
            .map(|finding| finding.tone)
            .max()
            .unwrap_or(Tone::Open);
        // Good news has no place in a headline beside a failure.
        let has_failure = tone == Tone::Failed;
        let headline = findings
            .iter()
            .filter(|finding| !has_failure || finding.tone == Tone::Failed)
            .filter_map(|finding| finding.brief.as_ref())
            .unique()
            .map(|brief| format!("{brief}."))
            .join(" ");
        let columns = columns
            .iter()
            .enumerate()
            .map(|(index, name)| column::sentence(entries, index, name))
            .collect();
        Self {
            headline,
            tone,
            findings,
            columns,
        }
    }
}
