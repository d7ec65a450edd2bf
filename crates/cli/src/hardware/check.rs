//! Judges hardware results by a model's, for `compare` and `litmus -check`.

use crate::models::Models;
use crate::shell::inputs::Loaded;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, guard};
use litmuskit_format::log::{Comparison, Gap, Handicap, Record, Row};
use litmuskit_report::why::Why;
use litmuskit_report::words::counted;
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

/// How many of the judged tests were unable to fail in some way, for each reason.
#[derive(Default, Serialize)]
struct Limits {
    emulated: usize,
    one_cpu: usize,
    folded: usize,
    interrupted: usize,
    undefined: usize,
}

impl Limits {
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

    /// What the runs could not show, as clauses of the verdict line.
    fn clauses(&self) -> Vec<String> {
        let all = [
            (
                self.emulated,
                "ran under an emulator, and so could not show what a real processor does",
            ),
            (
                self.one_cpu,
                "ran on one CPU, and so could not show any weak outcome",
            ),
            (
                self.folded,
                "ran folded, and so could not show what takes a core for each thread",
            ),
            (self.interrupted, "stopped early"),
            (
                self.undefined,
                "had undefined behaviour, and so could not show a forbidden state",
            ),
        ];
        let present = all.into_iter().filter(|(count, _)| *count > 0);
        present
            .map(|(count, what)| format!("{} {what}", counted(count, "test")))
            .collect()
    }
}

/// How a check came out.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Verdict {
    Pass,
    Fail,
    Incomplete,
}

/// The last line of `-json`.
#[derive(Serialize)]
struct Conclusion<'a> {
    verdict: Verdict,
    #[serde(flatten)]
    check: &'a Check,
}

/// What has been found so far.
#[derive(Default, Serialize)]
pub struct Check {
    /// The tests that were judged, and those among them that failed.
    tests: usize,
    failed: usize,
    allowed: usize,
    seen: usize,
    limits: Limits,
    forbidden: Vec<Forbidden>,
}

/// Why a comparison neither passes nor fails its test, if that is so.
fn why_undecided(observed: &Record, model: &Record, comparison: &Comparison) -> Option<String> {
    if comparison.is_violation() {
        return None;
    }
    // The first log may be a model's too, and what it leaves out has not been judged.
    if let Some(gap) = observed.gap() {
        return Some(format!("its entry in the first log {}", describe(gap)));
    }
    match model.gap()? {
        // What a cut search did find is allowed, so only a state that it did not find is in doubt.
        Gap::LoopBound => {
            let state = observed.state(comparison.unlisted.first()?);
            Some(format!(
                "the model's search stopped at its loop bound without finding {state}"
            ))
        }
        Gap::StrayStore => {
            let state = observed.state(comparison.unlisted.first()?);
            Some(format!(
                "the model lacks {state} but its entry {}",
                describe(Gap::StrayStore)
            ))
        }
        gap => Some(format!("the model's entry {}", describe(gap))),
    }
}

fn describe(gap: Gap) -> &'static str {
    match gap {
        Gap::Speedcheck => "was made with -speedcheck, so it does not list every allowed state",
        Gap::NoStates => {
            "lists no state at all, as one made with herd7's -speedcheck may; `litmus -check` can tell"
        }
        Gap::LoopBound => "stopped at a loop's bound",
        Gap::StrayStore => {
            "has a conditional store fail away from its reservation, where a processor may succeed"
        }
    }
}

/// Why a model forbids one state of a run. The violation stands even if it cannot be explained.
fn explain(models: &Models, loaded: &Loaded, observed: &Record, row: &Row) -> Option<Why> {
    let explanation = guard(loaded.source.name(), || {
        models.explain_state(loaded, &observed.places, &row.values)
    });
    explanation.inspect_err(Problem::warn).ok()
}

impl Check {
    /// Judges one test. Given the test itself and the model, it also finds out why a state is
    /// forbidden.
    pub fn add(
        &mut self,
        observed: &Record,
        model: &Record,
        source: Option<(&Models, &Loaded)>,
    ) -> Result<(), Problem> {
        let name = &observed.name;
        let differs = |mismatch| {
            Problem::new(format!(
                "{name} differs from the model's test of that name: {mismatch}"
            ))
        };
        let comparison = Comparison::new(observed, model).map_err(differs)?;
        if observed.rows.iter().all(|row| row.count == 0) {
            return Err(Problem::new(format!("{name} has no outcomes to check")));
        }
        if let Some(reason) = why_undecided(observed, model, &comparison) {
            return Err(Problem::new(format!("{name} is undecided: {reason}")));
        }
        self.tests += 1;
        self.failed += usize::from(comparison.is_violation());
        self.allowed += comparison.allowed;
        self.seen += comparison.seen;
        self.limits.add(observed, model);
        for (index, row) in comparison.unlisted.iter().enumerate() {
            let explanation = match source {
                Some((models, loaded)) if index < MOST_EXPLAINED => {
                    explain(models, loaded, observed, row)
                }
                _ => None,
            };
            let state = observed.state(row).to_string();
            self.forbidden.push(Forbidden {
                test: name.clone(),
                state,
                count: row.count,
                explanation,
            });
        }
        Ok(())
    }

    /// Prints the forbidden states and one last line. `status` says whether anything went
    /// unchecked, which is never a pass; a violation outranks it.
    pub fn conclude(
        &self,
        status: Status,
        json: bool,
        out: &mut Stdout,
    ) -> Result<Status, Problem> {
        let verdict = if self.failed > 0 {
            Verdict::Fail
        } else if status == Status::Done && self.tests > 0 {
            Verdict::Pass
        } else {
            Verdict::Incomplete
        };
        if json {
            out.json(&Conclusion {
                verdict,
                check: self,
            })?;
        } else {
            self.print_forbidden(out)?;
            out.print(format_args!("{}\n", self.verdict_line(verdict, status)))?;
        }
        Ok(match verdict {
            Verdict::Pass => Status::Done,
            Verdict::Fail => Status::Violation,
            Verdict::Incomplete => Status::Failed,
        })
    }

    fn print_forbidden(&self, out: &mut Stdout) -> Result<(), Problem> {
        for Forbidden {
            test,
            state,
            count,
            explanation,
        } in &self.forbidden
        {
            out.print(format_args!(
                "Forbidden state in {test}, seen {count} times: {state}\n"
            ))?;
            if let Some(why) = explanation {
                out.print(format_args!("{why}\n"))?;
            }
        }
        Ok(())
    }

    fn verdict_line(&self, verdict: Verdict, status: Status) -> String {
        let tests = counted(self.tests, "test");
        let finding = match verdict {
            Verdict::Pass => format!("PASS: no forbidden state in {tests}"),
            Verdict::Fail => format!("FAIL: {} of {tests} showed a forbidden state", self.failed),
            Verdict::Incomplete if status == Status::Done => {
                "INCOMPLETE: there was no test to check".into()
            }
            Verdict::Incomplete => {
                format!(
                    "INCOMPLETE: no forbidden state in {tests}, but the errors above left others unchecked"
                )
            }
        };
        let mut clauses = vec![finding];
        clauses.extend(self.limits.clauses());
        // Rounded down, so that 100% means all.
        if let Some(thousandths) = (1000 * self.seen).checked_div(self.allowed) {
            let share = format!("{}.{}%", thousandths / 10, thousandths % 10);
            clauses.push(format!(
                "saw {} of {} allowed states ({share})",
                self.seen, self.allowed
            ));
        }
        clauses.join("; ")
    }
}
