//! Collects the results of tests, and groups those that fail.

use std::collections::BTreeSet;

use litmuskit_format::Source;
use litmuskit_translate::causes::{Trial, group};
use litmuskit_translate::{Operation, Order, Translation};

use super::conclusion::{Conclusion, Finding};
use super::{Counterexample, Judge, Judgement};
use crate::check::{CheckVerdict, Coverage};
use crate::{Environment, Error, Loaded};

/// What was found about the translations that one translator makes of one test.
#[derive(Debug)]
pub struct Attempt {
    /// The translator's position among those of the [`Tally`].
    pub translator: usize,
    /// The worst that was found.
    pub judgement: Judgement,
    /// Which of several translations that is about, as a clause, if there are several.
    pub circumstances: Option<String>,
}

impl Attempt {
    pub(super) fn undecided(translator: usize, error: Error) -> Self {
        Self {
            translator,
            judgement: Judgement::Undecided(error),
            circumstances: None,
        }
    }
}

/// A translation that was judged.
#[derive(Clone, Debug)]
pub struct Kept {
    /// Its name, which is the source's with whatever tells it from the source's other translations.
    pub name: String,
    /// Its text.
    pub text: Source,
}

impl Kept {
    /// Its text as a file. Instructions are spelt as other tools for litmus tests read them, which is
    /// not always how a compiler does. One that cannot be read stays as it is.
    pub fn file(&self) -> String {
        match Loaded::parse(self.text.clone()) {
            Ok(loaded) if loaded.test.arch.is_assembly() => loaded.test.to_string(),
            _ => self.text.text().to_owned(),
        }
    }

    pub(super) fn of(translation: &Translation) -> Self {
        Self {
            name: translation.name.clone(),
            text: translation.text(),
        }
    }
}

/// All that was found about one test.
#[derive(Debug, Default)]
pub struct TestResult {
    /// Its name.
    pub name: String,
    /// Its accesses and fences.
    pub operations: Vec<Operation>,
    /// There are none if its behaviour is undefined, since any translation is then right.
    pub attempts: Vec<Attempt>,
    /// Its translations.
    pub translations: Vec<Kept>,
}

/// A translation that is wrong.
struct Failure {
    counterexample: Box<Counterexample>,
    circumstances: Option<String>,
}

/// A test that a translator has been judged on.
struct Decided {
    /// Its position among the tests of the tally.
    test: usize,
    failure: Option<Failure>,
}

struct Translator {
    /// What findings call it.
    name: String,
    decided: Vec<Decided>,
}

struct TalliedTest {
    name: String,
    operations: Vec<Operation>,
}

impl TalliedTest {
    /// A test without one makes a better example, since older standards promise less of a consume.
    fn has_consume(&self) -> bool {
        let is_consume =
            |own: &Operation| own.order == Order::Consume || own.failure == Some(Order::Consume);
        self.operations.iter().any(is_consume)
    }
}

/// The results so far.
pub struct Tally {
    translators: Vec<Translator>,
    tests: Vec<TalliedTest>,
    /// How many tests passed with every translator.
    passed: usize,
    failed: usize,
    undefined: usize,
    unchecked: usize,
}

impl Tally {
    /// An empty one, for translators that findings call by these names.
    pub fn new(names: Vec<String>) -> Self {
        let translator = |name| Translator {
            name,
            decided: Vec::new(),
        };
        Self {
            translators: names.into_iter().map(translator).collect(),
            tests: Vec::new(),
            passed: 0,
            failed: 0,
            undefined: 0,
            unchecked: 0,
        }
    }

    /// Counts a test that did not get as far as a translation.
    pub fn add_unchecked(&mut self) {
        self.unchecked += 1;
    }

    /// Counts a test, and gives the errors that left any of its translations undecided.
    pub fn add(&mut self, result: TestResult) -> Vec<Error> {
        if result.attempts.is_empty() {
            self.undefined += 1;
            return Vec::new();
        }
        let test = self.tests.len();
        self.tests.push(TalliedTest {
            name: result.name,
            operations: result.operations,
        });
        let mut errors = Vec::new();
        let mut has_failed = false;
        for attempt in result.attempts {
            let failure = match attempt.judgement {
                Judgement::Sound => None,
                Judgement::Unsound(counterexample) => Some(Failure {
                    counterexample,
                    circumstances: attempt.circumstances,
                }),
                Judgement::Undecided(error) => {
                    errors.push(error);
                    continue;
                }
            };
            has_failed |= failure.is_some();
            let decided = &mut self.translators[attempt.translator].decided;
            decided.push(Decided { test, failure });
        }
        if has_failed {
            self.failed += 1;
        } else if errors.is_empty() {
            self.passed += 1;
        } else {
            self.unchecked += 1;
        }
        errors
    }

    /// How the check came out. A finding outranks whatever was left unchecked.
    pub fn conclude<E: Environment>(&self, judge: &Judge<E>, coverage: Coverage) -> Conclusion {
        let mut findings = Vec::new();
        for translator in &self.translators {
            findings.extend(self.findings_of(translator, judge));
        }
        let is_whole = coverage == Coverage::EveryTest && self.unchecked == 0;
        let verdict = if self.failed > 0 {
            CheckVerdict::Fail
        } else if is_whole && self.passed > 0 {
            CheckVerdict::Pass
        } else {
            CheckVerdict::Incomplete
        };
        Conclusion {
            verdict,
            tests: self.passed + self.failed,
            failed: self.failed,
            undefined: self.undefined,
            unchecked: self.unchecked,
            left_out: 0,
            missing_entries: BTreeSet::new(),
            findings,
            idle_fences: Vec::new(),
            coverage,
        }
    }

    fn findings_of<E: Environment>(
        &self,
        translator: &Translator,
        judge: &Judge<E>,
    ) -> Vec<Finding> {
        let mut trials = Vec::new();
        for decided in &translator.decided {
            trials.push(Trial {
                operations: &self.tests[decided.test].operations,
                has_failed: decided.failure.is_some(),
            });
        }
        let mut findings = Vec::new();
        for group in group(&trials) {
            let mut names = Vec::new();
            let mut failures = Vec::new();
            for &index in &group.tests {
                let decided = &translator.decided[index];
                let test = &self.tests[decided.test];
                names.push(test.name.clone());
                if let Some(failure) = &decided.failure {
                    failures.push((failure, test));
                }
            }
            // Of equal ones this takes the first, and a suite has its plainest first.
            let smallest = failures.into_iter().min_by_key(|(failure, test)| {
                let threads = failure.counterexample.source.test.threads.len();
                (threads, test.operations.len(), test.has_consume())
            });
            let (failure, _) = smallest.expect("a group has tests, which have all failed");
            findings.push(Finding {
                translator: translator.name.clone(),
                suspect: group.suspect,
                tests: names,
                circumstances: failure.circumstances.clone(),
                example: judge.explain(&failure.counterexample),
            });
        }
        findings
    }
}
