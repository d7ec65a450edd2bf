//! Judges a processor's results by a model's.

use std::fmt;

use litmuskit_format::log::{Comparison, Gap, Handicap, Record, Row};
use litmuskit_report::why::Why;
use litmuskit_report::words::counted;
use serde::Serialize;

use crate::{Cause, Error};

/// How many forbidden states of one test are explained. The rest are only listed.
const MOST_EXPLAINED: usize = 8;

/// Why a run neither passes nor fails.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// What was to be judged is itself a model's entry, and what it leaves out has not been judged.
    #[error("its entry in the first log {}", describe(*.0))]
    PartialRun(Gap),
    /// The model's entry does not list its states.
    #[error("the model's entry {}", describe(*.0))]
    PartialModel(Gap),
    /// The run showed this state, which the model might have past its bound on loops.
    #[error("the model's search stopped at its loop bound without finding {0}")]
    PastLoopBound(String),
    /// The run showed this state, which a conditional store that the model fails might give.
    #[error("the model lacks {0} but its entry {gap}", gap = describe(Gap::StrayStore))]
    StrayStore(String),
}

fn describe(gap: Gap) -> &'static str {
    match gap {
        Gap::Speedcheck => "was made with -speedcheck, so it does not list every allowed state",
        Gap::NoStates => {
            "lists no state at all, as one made with herd7's -speedcheck may; `litmus -check` can \
             tell"
        }
        Gap::LoopBound => "stopped at a loop's bound",
        Gap::TimeLimit => "stopped at its time limit",
        Gap::StrayStore => {
            "has a conditional store fail away from its reservation, where a processor may succeed"
        }
    }
}

/// Why a comparison neither passes nor fails its test, if that is so.
fn find_doubt(observed: &Record, model: &Record, comparison: &Comparison) -> Option<Doubt> {
    if comparison.is_violation() {
        return None;
    }
    if let Some(gap) = observed.gap() {
        return Some(Doubt::PartialRun(gap));
    }
    // With `LoopBound` or `StrayStore`, what the search did find is allowed, so only a state that
    // it did not find is in doubt.
    let unlisted = comparison.unlisted.first();
    let unlisted_state = unlisted.map(|row| observed.state(row).to_string());
    match model.gap()? {
        Gap::LoopBound => unlisted_state.map(Doubt::PastLoopBound),
        Gap::StrayStore => unlisted_state.map(Doubt::StrayStore),
        gap => Some(Doubt::PartialModel(gap)),
    }
}

/// A state that the processor showed and the model forbids.
#[derive(Debug, Serialize)]
struct ForbiddenState {
    test: String,
    state: String,
    count: u64,
    explanation: Option<Why>,
}

/// How many of the judged tests were unable to fail in some way, for each reason.
#[derive(Debug, Default, Serialize)]
struct HandicapCounts {
    emulated: usize,
    one_cpu: usize,
    folded: usize,
    interrupted: usize,
    undefined: usize,
}

impl HandicapCounts {
    fn add(&mut self, observed: &Record, model: &Record) {
        for handicap in observed.handicaps() {
            match handicap {
                Handicap::Emulated => self.emulated += 1,
                Handicap::OneCpu => self.one_cpu += 1,
                Handicap::Folded => self.folded += 1,
                Handicap::Interrupted => self.interrupted += 1,
            }
        }
        if model.is_undefined() {
            self.undefined += 1;
        }
    }
}

/// Prints what the runs could not show, as clauses that each start with a semicolon.
impl fmt::Display for HandicapCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut clause = |tests: usize, what: &str| {
            if tests == 0 {
                return Ok(());
            }
            write!(f, "; {} {what}", counted(tests, "test"))
        };
        clause(
            self.emulated,
            "ran under an emulator, and so could not show what a real processor does",
        )?;
        clause(
            self.one_cpu,
            "ran on one CPU, and so could not show any weak outcome",
        )?;
        clause(
            self.folded,
            "ran folded, and so could not show what takes a core for each thread",
        )?;
        clause(self.interrupted, "stopped early")?;
        clause(
            self.undefined,
            "had undefined behaviour, and so could not show a forbidden state",
        )
    }
}

/// What a check has found so far.
#[derive(Debug, Default, Serialize)]
pub struct HardwareCheck {
    /// How many tests were judged.
    tests: usize,
    /// How many of those showed a forbidden state.
    failed: usize,
    /// How many states the model allows them.
    allowed: usize,
    /// How many of those showed.
    seen: usize,
    limits: HandicapCounts,
    forbidden: Vec<ForbiddenState>,
}

impl HardwareCheck {
    /// Judges one run by the model's entry for its test. `explain` is asked why the first few
    /// forbidden states are; a violation stands even if it cannot say.
    pub fn add(
        &mut self,
        observed: &Record,
        model: &Record,
        mut explain: impl FnMut(&Row) -> Option<Why>,
    ) -> Result<(), Error> {
        let test = observed.name.clone();
        let comparison = match Comparison::new(observed, model) {
            Ok(comparison) => comparison,
            Err(mismatch) => return Err(Error::nowhere(Cause::OtherTest { test, mismatch })),
        };
        if observed.rows.iter().all(|row| row.count == 0) {
            return Err(Error::nowhere(Cause::NoOutcomes(test)));
        }
        if let Some(doubt) = find_doubt(observed, model, &comparison) {
            return Err(Error::nowhere(Cause::Undecided { test, doubt }));
        }

        self.tests += 1;
        if comparison.is_violation() {
            self.failed += 1;
        }
        self.allowed += comparison.allowed;
        self.seen += comparison.seen;
        self.limits.add(observed, model);
        for (index, row) in comparison.unlisted.iter().enumerate() {
            let mut explanation = None;
            if index < MOST_EXPLAINED {
                explanation = explain(row);
            }
            self.forbidden.push(ForbiddenState {
                test: test.clone(),
                state: observed.state(row).to_string(),
                count: row.count,
                explanation,
            });
        }
        Ok(())
    }

    /// How the check came out. That some test went unchecked is never a pass, but a violation
    /// outranks it.
    pub fn conclude(&self, coverage: Coverage) -> CheckResult<'_> {
        let verdict = if self.failed > 0 {
            CheckVerdict::Fail
        } else if coverage == Coverage::EveryTest && self.tests > 0 {
            CheckVerdict::Pass
        } else {
            CheckVerdict::Incomplete
        };
        CheckResult {
            verdict,
            coverage,
            check: self,
        }
    }
}

/// How much of what was asked for a check got to judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// All of it.
    EveryTest,
    /// Errors, which the user has been shown, left some tests unchecked.
    SomeUnchecked,
}

/// How a check came out, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum CheckVerdict {
    /// Every test was judged, and none showed a forbidden state.
    Pass,
    /// Some test showed one.
    Fail,
    /// None showed one, but not all were judged, or there were none.
    Incomplete,
}

/// How a check came out. It prints as the forbidden states and one last line.
#[derive(Debug, Serialize)]
pub struct CheckResult<'a> {
    /// The verdict.
    pub verdict: CheckVerdict,
    #[serde(skip)]
    coverage: Coverage,
    #[serde(flatten)]
    check: &'a HardwareCheck,
}

impl CheckResult<'_> {
    /// The first clause of the last line.
    fn finding(&self) -> String {
        let tests = counted(self.check.tests, "test");
        let failed = self.check.failed;
        match (self.verdict, self.coverage) {
            (CheckVerdict::Pass, _) => format!("PASS: no forbidden state in {tests}"),
            (CheckVerdict::Fail, _) => {
                format!("FAIL: {failed} of {tests} showed a forbidden state")
            }
            (CheckVerdict::Incomplete, Coverage::EveryTest) => {
                "INCOMPLETE: there was no test to check".into()
            }
            (CheckVerdict::Incomplete, Coverage::SomeUnchecked) => format!(
                "INCOMPLETE: no forbidden state in {tests}, but the errors above left others \
                 unchecked"
            ),
        }
    }
}

impl fmt::Display for CheckResult<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for forbidden in &self.check.forbidden {
            writeln!(
                f,
                "Forbidden state in {}, seen {} times: {}",
                forbidden.test, forbidden.count, forbidden.state
            )?;
            if let Some(why) = &forbidden.explanation {
                writeln!(f, "{why}")?;
            }
        }
        write!(f, "{}{}", self.finding(), self.check.limits)?;
        let HardwareCheck { seen, allowed, .. } = *self.check;
        // Rounded down, so that 100% means all.
        if let Some(thousandths) = (1000 * seen).checked_div(allowed) {
            let percentage = format!("{}.{}%", thousandths / 10, thousandths % 10);
            write!(f, "; saw {seen} of {allowed} allowed states ({percentage})")?;
        }
        writeln!(f)
    }
}
