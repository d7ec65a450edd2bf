//! Judges hardware results by a model's, for `compare` and `litmus -check`.

use crate::models::Models;
use crate::shell::inputs::Loaded;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status};
use litmuskit_format::log::{Comparison, Record, Row};
use litmuskit_report::why::Why;
use serde::Serialize;

/// How many forbidden states of one test are explained. The rest are only listed.
const MOST_EXPLAINED: usize = 8;

/// A state that the processor showed and the model forbids.
#[derive(Serialize)]
struct Forbidden {
    test: String,
    state: String,
    count: u64,
    explanation: Option<Why>,
}

/// What has been found so far.
#[derive(Default, Serialize)]
pub struct Check {
    /// The tests that were judged, and those among them that failed.
    tests: usize,
    failed: usize,
    allowed: usize,
    seen: usize,
    forbidden: Vec<Forbidden>,
}

impl Check {
    /// Judges one test. Given the test itself and the model, it also finds out why a state is forbidden.
    pub fn add(
        &mut self,
        observed: &Record,
        model: &Record,
        source: Option<(&Models, &Loaded)>,
    ) -> Result<(), Problem> {
        let name = &observed.name;
        let differs = |mismatch| Problem::new(format!("{name} differs from the model's test of that name: {mismatch}"));
        let comparison = Comparison::new(observed, model).map_err(differs)?;
        if observed.rows.is_empty() {
            return Err(Problem::new(format!("{name} has no outcomes to check")));
        }
        if let (false, [row, ..]) = (comparison.complete, &comparison.unlisted[..]) {
            let state = observed.state(row);
            return Err(Problem::new(format!(
                "{name} is undecided: the model's search stopped at its loop bound without finding {state}"
            )));
        }
        self.tests += 1;
        self.failed += usize::from(comparison.is_violation());
        self.allowed += comparison.allowed;
        self.seen += comparison.seen;
        let explain = |row: &Row| {
            let (models, loaded) = source?;
            // The violation stands even if it cannot be explained.
            models.explain_state(loaded, &observed.places, &row.values).inspect_err(Problem::warn).ok()
        };
        self.forbidden.extend(comparison.unlisted.iter().enumerate().map(|(index, row)| Forbidden {
            test: name.clone(),
            state: observed.state(row).to_string(),
            count: row.count,
            explanation: if index < MOST_EXPLAINED { explain(row) } else { None },
        }));
        Ok(())
    }

    /// Prints the forbidden states and one last line. `status` says whether anything went unchecked, which is never a
    /// pass; a violation outranks it.
    pub fn conclude(&self, status: Status, json: bool, out: &mut Stdout) -> Result<Status, Problem> {
        let Self { tests, failed, allowed, seen, .. } = self;
        let tests = format!("{tests} {}", if *tests == 1 { "test" } else { "tests" });
        let (verdict, status, finding) = match status {
            _ if *failed > 0 => ("FAIL", Status::Violation, format!("{failed} of {tests} showed a forbidden state")),
            Status::Done => ("PASS", status, format!("no forbidden state in {tests}")),
            _ => (
                "INCOMPLETE",
                status,
                format!("no forbidden state in {tests}, but the errors above left others unchecked"),
            ),
        };
        if json {
            #[derive(Serialize)]
            struct Conclusion<'a> {
                verdict: &'a str,
                #[serde(flatten)]
                check: &'a Check,
            }
            return out.json(&Conclusion { verdict, check: self }).map(|()| status);
        }
        for Forbidden { test, state, count, explanation } in &self.forbidden {
            out.print(format_args!("Forbidden state in {test}, seen {count} times: {state}\n"))?;
            explanation.iter().try_for_each(|why| out.print(format_args!("{why}\n")))?;
        }
        // Rounded down, so that 100% means all.
        let share = (1000 * seen).checked_div(*allowed).unwrap_or(0);
        out.print(format_args!(
            "{verdict}: {finding}; saw {seen} of {allowed} allowed states ({}.{}%)\n",
            share / 10,
            share % 10
        ))?;
        Ok(status)
    }
}
