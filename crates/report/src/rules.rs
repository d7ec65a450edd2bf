//! The table of a model's rules, with the tests that need each.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::columns;
use crate::words::{counted, counted_accesses};

/// The most characters of a rule that a table in text shows.
const MOST_TEXT: usize = 48;

/// What a processor's run shows about a rule, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// No test that needs the rule was run.
    NotRun,
    /// One was, but none has a weak sibling for it.
    NoSibling,
    /// One has, and that was not run.
    SiblingNotRun,
    /// It was, and its outcome never showed.
    SiblingUnseen,
    /// Its outcome showed under an emulator.
    SiblingEmulated,
    /// Its outcome showed, so the processor does reorder where the rule does not stop it.
    SiblingSeen,
    /// A test that needs the rule showed a state that the model forbids.
    Forbidden,
}

impl Evidence {
    fn words(self) -> &'static str {
        match self {
            Self::NotRun => "not run",
            Self::NoSibling => "kept; it has no sibling",
            Self::SiblingNotRun => "kept; sibling not run",
            Self::SiblingUnseen => "kept; sibling unseen",
            Self::SiblingEmulated => "kept; sibling seen (emulated)",
            Self::SiblingSeen => "kept; sibling seen",
            Self::Forbidden => "FORBIDDEN STATE",
        }
    }
}

/// What a search has found about a rule that none of the tests needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Search {
    /// A test of so many accesses does.
    Missed(usize),
    /// No test of up to so many does.
    NoneUpTo(usize),
}

/// One rule.
#[derive(Clone, Debug, Serialize)]
pub struct RuleRow {
    /// Its name, which is its file and its place there.
    pub rule: String,
    /// Its line.
    pub line: usize,
    /// Whether it is a whole axiom, and not an arm of a union.
    pub is_axiom: bool,
    /// The name of the axiom or the definition that it is, or is in.
    pub owner: String,
    /// Its relation or its set, as written.
    pub text: String,
    /// The names of the tests that need it.
    pub tests: Vec<String>,
    /// Those of the tests that could not be simulated to the end without it.
    pub undecided: Vec<String>,
    /// What each log shows about it.
    pub runs: Vec<Evidence>,
    /// What a search has found, if there was one.
    pub search: Option<Search>,
}

impl RuleRow {
    /// The cells of its row, with its text as it is given.
    fn cells(&self, text: String) -> Vec<String> {
        let text = if self.is_axiom {
            "(the axiom)".into()
        } else {
            text
        };
        let mut tests = match self.search {
            _ if !self.tests.is_empty() => self.tests.len().to_string(),
            None => "none".into(),
            Some(Search::Missed(accesses)) => format!("MISSED ({})", counted_accesses(accesses)),
            Some(Search::NoneUpTo(accesses)) => format!("none can, up to {accesses}"),
        };
        if !self.undecided.is_empty() {
            tests += &format!("; {} undecided", self.undecided.len());
        }
        let mut cells = vec![self.rule.clone(), shortened(&self.owner), text, tests];
        for evidence in &self.runs {
            cells.push(
                if self.tests.is_empty() {
                    ""
                } else {
                    evidence.words()
                }
                .into(),
            );
        }
        cells
    }
}

fn shortened(text: &str) -> String {
    if text.chars().count() <= MOST_TEXT {
        return text.to_owned();
    }
    text.chars().take(MOST_TEXT - 3).collect::<String>() + "..."
}

/// The rules of one model. It prints as a table, and then a summary.
#[derive(Clone, Debug, Serialize)]
pub struct RuleTable {
    /// The model's name.
    pub model: String,
    /// How many tests were looked at.
    pub tests: usize,
    /// The names of the logs.
    pub logs: Vec<String>,
    /// The rules.
    pub rules: Vec<RuleRow>,
}

/// A table as the page draws it.
#[derive(Serialize)]
pub(crate) struct DrawnTable<'a> {
    model: &'a str,
    summary: Vec<String>,
    headings: Vec<String>,
    rows: Vec<DrawnRow<'a>>,
}

#[derive(Serialize)]
struct DrawnRow<'a> {
    cells: Vec<String>,
    /// One test that needs the rule.
    example: Option<&'a String>,
    is_forbidden: bool,
}

impl RuleTable {
    /// How many rules a search has shown that the tests miss.
    pub fn missed(&self) -> usize {
        self.count(|rule| matches!(rule.search, Some(Search::Missed(_))))
    }

    /// Whether some log has a forbidden state of a test that needs a rule.
    pub fn has_forbidden_state(&self) -> bool {
        self.count(|rule| rule.runs.contains(&Evidence::Forbidden)) > 0
    }

    fn count(&self, test: impl Fn(&RuleRow) -> bool) -> usize {
        self.rules.iter().filter(|rule| test(rule)).count()
    }

    fn headings(&self) -> Vec<String> {
        let own = ["Rule", "In", "Is", "Tests"].map(String::from);
        own.into_iter().chain(self.logs.iter().cloned()).collect()
    }

    /// A sentence for the tests, and one for each log.
    fn summary(&self) -> Vec<String> {
        let needed = self.count(|rule| !rule.tests.is_empty());
        let all = counted(self.rules.len(), "rule");
        let tests = counted(self.tests, "test");
        let mut first = format!(
            "Of the {all} of {}, {needed} are needed by the {tests}.",
            self.model
        );
        let searched = self.count(|rule| rule.search.is_some());
        if searched > 0 {
            let missed = self.missed();
            let beyond = searched - missed;
            first += &format!(" They miss {missed}, and the search found no test for {beyond}.");
        }
        let mut sentences = vec![first];
        for (index, log) in self.logs.iter().enumerate() {
            let with = |evidence| self.count(|rule| rule.runs[index] == evidence);
            let seen = with(Evidence::SiblingSeen);
            let mut sentence = format!(
                "In {log}, a processor showed a weak sibling's outcome for {seen} of those {needed}. The run says little about the rest."
            );
            if with(Evidence::Forbidden) > 0 {
                let rules = counted(with(Evidence::Forbidden), "rule");
                sentence = format!("In {log}, a forbidden state showed in the tests of {rules}.");
            }
            sentences.push(sentence);
        }
        sentences
    }

    pub(crate) fn drawn(&self) -> DrawnTable<'_> {
        let mut rows = Vec::new();
        for rule in &self.rules {
            rows.push(DrawnRow {
                cells: rule.cells(rule.text.clone()),
                example: rule.tests.first(),
                is_forbidden: rule.runs.contains(&Evidence::Forbidden),
            });
        }
        DrawnTable {
            model: &self.model,
            summary: self.summary(),
            headings: self.headings(),
            rows,
        }
    }
}

impl Display for RuleTable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut rows = vec![self.headings()];
        rows.extend(
            self.rules
                .iter()
                .map(|rule| rule.cells(shortened(&rule.text))),
        );
        let widths = columns::widths(&rows);
        for row in &rows {
            writeln!(f, "{}", columns::line(row, &widths))?;
        }
        for sentence in self.summary() {
            writeln!(f, "{sentence}")?;
        }
        Ok(())
    }
}
