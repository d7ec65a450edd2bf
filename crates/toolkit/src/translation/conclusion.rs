//! How a check of translations came out, as text and as JSON.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use litmuskit_format::Value;
use litmuskit_report::why::Why;
use litmuskit_report::words::{counted, listing};
use litmuskit_sim::Mode;
use serde::Serialize;

use super::judge::Addition;
use super::{Counterexample, Judge};
use crate::check::{CheckVerdict, Coverage};
use crate::models::Models;
use crate::{Environment, Error, Loaded};

/// A source or its translation, and what its model says of a state.
#[derive(Debug, Serialize)]
struct Side {
    name: String,
    text: String,
    model: String,
    /// Nothing, if the finding is about no state of this test.
    state: Option<String>,
    /// A finding stands even if there was no time to explain it.
    explanation: Option<Why>,
}

impl Side {
    fn new<E: Environment>(models: &Models<E>, loaded: &Loaded, state: Option<&[Value]>) -> Self {
        let mut side = Self {
            name: loaded.test.name.clone(),
            text: loaded.source.text().to_owned(),
            model: models.name(loaded.test.arch),
            state: None,
            explanation: None,
        };
        if let Some(values) = state
            && let Ok(program) = models.lower(loaded)
        {
            let places = program.places();
            let parts = places.iter().zip(values);
            let mut parts = parts.map(|(place, value)| format!("{place}={value};"));
            side.state = Some(parts.join(" "));
            side.explanation = models.explain_state(loaded, &places, values).ok();
        }
        side
    }
}

/// The smallest test of a finding.
#[derive(Debug, Serialize)]
pub(super) struct Example {
    source: Side,
    translation: Side,
    /// The place beside the source's locations that the translation changes, if that is the finding.
    overwritten: Option<String>,
}

impl<E: Environment> Judge<'_, E> {
    pub(super) fn explain(&self, counterexample: &Counterexample) -> Example {
        let source = |state| Side::new(self.source, &counterexample.source, state);
        let translation = |state| Side::new(self.target, &counterexample.translation, state);
        match &counterexample.addition {
            Addition::State {
                in_source,
                in_translation,
            } => Example {
                source: source(Some(in_source)),
                translation: translation(Some(in_translation)),
                overwritten: None,
            },
            Addition::Overwrite {
                place,
                in_translation,
            } => Example {
                source: source(None),
                translation: translation(Some(in_translation)),
                overwritten: Some(place.to_string()),
            },
            Addition::Undefined => {
                let mut translation = translation(None);
                translation.explanation = self.why_undefined(&counterexample.translation).ok();
                Example {
                    source: source(None),
                    translation,
                    overwritten: None,
                }
            }
        }
    }

    fn why_undefined(&self, translation: &Loaded) -> Result<Why, Error> {
        let simulation = self.target.simulation(translation, Mode::States)?;
        simulation.account_for(&simulation.outcome()?)
    }
}

/// The tests that seem to fail for one reason, and the smallest of them in full.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The compiler or the mapping.
    pub translator: String,
    /// What they all have, and tests that pass mostly lack.
    pub suspect: Option<String>,
    /// Their names.
    pub tests: Vec<String>,
    /// Which of the smallest test's translations is shown, if it has several.
    pub circumstances: Option<String>,
    #[serde(flatten)]
    pub(super) example: Example,
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Example {
            source,
            translation,
            overwritten,
        } = &self.example;
        let tests = counted(self.tests.len(), "test");
        writeln!(f, "{} adds a behaviour to {tests}.", self.translator)?;
        if let Some(suspect) = &self.suspect {
            writeln!(f, "Each has {suspect}.")?;
        }
        if self.tests.len() > 1 {
            writeln!(f, "The smallest is this:")?;
        }
        f.write_str(&listing(&source.text))?;
        match &self.circumstances {
            Some(circumstances) => writeln!(f, "It becomes this, {circumstances}:")?,
            None => writeln!(f, "It becomes this:")?,
        }
        f.write_str(&listing(&translation.text))?;

        let model = &source.model;
        match (&source.state, overwritten) {
            (Some(state), _) => writeln!(f, "Under {model}, the source cannot end in {state}")?,
            (None, Some(place)) => writeln!(
                f,
                "The source cannot change {place}, which stands for a neighbouring object."
            )?,
            (None, None) => writeln!(f, "Under {model}, the source is well defined.")?,
        }
        if let Some(why) = &source.explanation {
            why.fmt(f)?;
        }
        let model = &translation.model;
        match &translation.state {
            Some(state) => writeln!(f, "Under {model}, the translation can, as {state}")?,
            None => writeln!(f, "Under {model}, the translation is not.")?,
        }
        if let Some(why) = &translation.explanation {
            why.fmt(f)?;
        }
        Ok(())
    }
}

/// A fence of a sound mapping, without which every test still passes.
#[derive(Debug, Serialize)]
pub struct IdleFence {
    /// The line of the mapping that has it.
    pub line: usize,
    /// The instruction.
    pub fence: String,
    /// Whether it comes `before` or `after` the access, or stands `for` a fence.
    pub position: &'static str,
    /// The row of the operations that do not need it.
    pub row: &'static str,
    /// Their orders, or the names of the source's fences.
    pub strengths: Vec<String>,
}

/// How a check of translations came out. It prints as its findings and one last line.
#[derive(Debug, Serialize)]
pub struct Conclusion {
    /// The verdict.
    pub verdict: CheckVerdict,
    /// How many tests passed or failed.
    pub tests: usize,
    /// How many of those failed.
    pub failed: usize,
    /// How many others have undefined behaviour, so that any translation of them is right.
    pub undefined: usize,
    /// How many others could not be compiled, read or simulated to the end.
    pub unchecked: usize,
    /// How many tests of a generated suite have an operation that the mapping has no entry for.
    pub left_out: usize,
    /// Those operations, in words.
    pub missing_entries: BTreeSet<String>,
    /// The findings.
    pub findings: Vec<Finding>,
    /// The fences that a mapping which passes can do without, each by itself.
    pub idle_fences: Vec<IdleFence>,
    #[serde(skip)]
    pub(super) coverage: Coverage,
}

impl Conclusion {
    fn write_idle_fences(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.idle_fences.is_empty() {
            return Ok(());
        }
        writeln!(
            f,
            "No test needs these fences. Each was left out by itself, so one may stand in for another:"
        )?;
        for idle in &self.idle_fences {
            let IdleFence {
                line,
                fence,
                position,
                row,
                strengths,
            } = idle;
            let strengths = strengths.join(", ");
            writeln!(f, "  line {line}: `{fence}` {position} {row} ({strengths})")?;
        }
        Ok(())
    }

    /// The first clause of the last line.
    fn headline(&self) -> String {
        let tests = counted(self.tests, "test");
        match self.verdict {
            CheckVerdict::Pass => format!("PASS: no added behaviour in {tests}"),
            CheckVerdict::Fail => {
                let findings = counted(self.findings.len(), "finding");
                format!("FAIL: {findings}, in {} of {tests}", self.failed)
            }
            CheckVerdict::Incomplete if self.tests == 0 => "INCOMPLETE: no test was checked".into(),
            CheckVerdict::Incomplete => format!("INCOMPLETE: no added behaviour in {tests}"),
        }
    }
}

impl Display for Conclusion {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (number, finding) in (1..).zip(&self.findings) {
            writeln!(f, "Finding {number}: {finding}")?;
        }
        self.write_idle_fences(f)?;
        if !self.missing_entries.is_empty() {
            let missing = self.missing_entries.iter().join("; ");
            writeln!(f, "The mapping has no entry for: {missing}.")?;
        }

        f.write_str(&self.headline())?;
        let mut clause = |tests: usize, what: &str| {
            if tests == 0 {
                return Ok(());
            }
            write!(f, "; {} {what}", counted(tests, "test"))
        };
        clause(self.unchecked, "could not be checked")?;
        clause(self.left_out, "left out for want of an entry")?;
        clause(
            self.undefined,
            "had undefined behaviour, and so could not fail",
        )?;
        if self.coverage == Coverage::SomeUnchecked && self.unchecked == 0 {
            f.write_str("; the errors above left others unchecked")?;
        }
        writeln!(f)
    }
}
