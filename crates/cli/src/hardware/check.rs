//! Judges hardware results by a model's, for `compare` and `litmus -check`.

use crate::shell::output::Stdout;
use crate::shell::{Problem, Status};
use litmuskit_format::Value;
use litmuskit_format::log::{Comparison, Record};
use serde::Serialize;

/// A state that the processor showed and the model forbids.
#[derive(Serialize)]
struct Forbidden {
    test: String,
    state: String,
    count: u64,
    explanation: Option<String>,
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
    /// Judges one test. `explain` may say why a state, given in the order of `observed`'s places, is forbidden.
    pub fn add(
        &mut self,
        observed: &Record,
        model: &Record,
        mut explain: impl FnMut(&[Value]) -> Option<String>,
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
        self.forbidden.extend(comparison.unlisted.iter().map(|row| Forbidden {
            test: name.clone(),
            state: observed.state(row).to_string(),
            count: row.count,
            explanation: explain(&row.values),
        }));
        Ok(())
    }

    /// Prints the forbidden states and one last line. `status` says whether anything went unchecked, which is never a
    /// pass; a violation outranks it.
    pub fn conclude(&self, status: Status, json: bool, out: &mut Stdout) -> Result<Status, Problem> {
        let Self { tests, failed, allowed, seen, .. } = self;
        let (verdict, status, finding) = match status {
            _ if *failed > 0 => {
                ("FAIL", Status::Violation, format!("{failed} of {tests} tests showed a forbidden state"))
            }
            Status::Done => ("PASS", status, format!("no forbidden state in {tests} tests")),
            _ => (
                "INCOMPLETE",
                status,
                format!("no forbidden state in {tests} tests, but the errors above left others unchecked"),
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
            explanation
                .iter()
                .flat_map(|text| text.lines())
                .try_for_each(|line| out.print(format_args!("    {line}\n")))?;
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
