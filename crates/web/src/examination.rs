//! What some models say of a test or a program: the states, the verdict, why, and a picture.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use litmuskit_format::Quantifier;
use litmuskit_format::log::Record;
use litmuskit_report::html::{AllowedByModel, HeatMap, Illustration, Prediction};
use litmuskit_report::words::counted;
use litmuskit_sim::Mode;
use litmuskit_toolkit::pictures::{PictureRequest, Shown, draw};
use litmuskit_toolkit::simulation::Simulation;
use litmuskit_toolkit::subject::Subject;
use litmuskit_toolkit::verification::{Verdict, Verification};
use litmuskit_toolkit::{Caution, Error, Loaded};
use serde::Serialize;

use crate::json;
use crate::problem::Problem;
use crate::workbench::{ModelChoice, PageModels, Workbench, subject};

/// The most states that are sent to the page, which must draw them at once.
const MOST_STATES: usize = 500;

/// Whether what a text asks about can happen.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Possible,
    Impossible,
    /// It has a fault, whatever it asks about.
    Faulty,
    /// The search was cut before it could tell.
    Unknown,
}

/// What one model says.
#[derive(Serialize)]
struct Opinion {
    model: String,
    /// The word that a command prints: `Ok`, `No`, `PASS` and so on.
    verdict: &'static str,
    tone: Tone,
    /// What that means here.
    summary: String,
    why: String,
    picture: Option<Illustration>,
    #[serde(skip)]
    record: Option<Record>,
}

#[derive(Default, Serialize)]
struct Examination<'a> {
    /// The model of the text's architecture, if the text could be read.
    usual_model: Option<&'static str>,
    /// For each model, what it says, unless it has a problem instead.
    opinions: Vec<Option<Opinion>>,
    /// The states of a test, with a column for each model.
    map: Option<HeatMap<'a>>,
    /// How many further states there are.
    states_left_out: usize,
    problems: Vec<Problem>,
}

impl Examination<'_> {
    /// Notes a problem, which both models may have met.
    fn note(&mut self, problem: impl Into<Problem>) {
        let problem = problem.into();
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// The value of a result, whose error is noted instead.
    fn absorb<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.note(error)).ok()
    }

    fn opinion(&mut self, subject: &Subject, models: &PageModels) -> Result<Opinion, Error> {
        match subject.test() {
            Some(loaded) => self.opinion_of_test(loaded, models),
            None => {
                let has_races = models.simulator(subject.arch())?.defines_races();
                let verification = Verification::of(subject, models, 1)?;
                Ok(opinion_of_program(verification, has_races))
            }
        }
    }

    fn opinion_of_test(&mut self, loaded: &Loaded, models: &PageModels) -> Result<Opinion, Error> {
        let simulation = models.simulation(loaded, Mode::States)?;
        let outcome = simulation.outcome()?;
        let model = models.name(loaded.test.arch);
        for warning in simulation.warnings(&outcome) {
            // A fault in the test itself is the same under any model.
            let is_of_model = !matches!(warning.cause, Caution::Test(_));
            let problem = Problem::from(warning);
            self.note(if is_of_model {
                problem.under(&model)
            } else {
                problem
            });
        }
        let record = simulation.record(&outcome);
        // The states stand even if they cannot be explained.
        let why = self.absorb(simulation.account_for(&outcome));
        let picture = self.absorb(illustrate(&simulation)).flatten();
        let Gist { tone, summary } = Gist::of(&record);
        Ok(Opinion {
            model,
            verdict: record.verdict(),
            tone,
            summary,
            why: why.map(|why| why.to_string()).unwrap_or_default(),
            picture,
            record: Some(record),
        })
    }
}

/// The answer to a request to examine a text, as JSON.
pub fn answer(workbench: &mut Workbench, text: &str, choices: &[ModelChoice]) -> Vec<u8> {
    let mut examination = Examination::default();
    let subject = examination.absorb(subject(text));
    examination.usual_model = subject.as_ref().map(|own| own.arch().default_model());
    for choice in choices {
        let models = examination.absorb(workbench.models(choice));
        for warning in models.iter().flat_map(|models| models.warnings()) {
            examination.note(warning);
        }
        let mut opinion = None;
        if let Some((subject, models)) = subject.as_ref().zip(models) {
            let result = examination.opinion(subject, &models);
            opinion = examination.absorb(result);
        }
        examination.opinions.push(opinion);
    }

    let take_record = |opinion: &mut Option<Opinion>| opinion.as_mut()?.record.take();
    let records: Vec<_> = examination.opinions.iter_mut().map(take_record).collect();
    let mut prediction = Prediction::default();
    if let Some(loaded) = subject.as_ref().and_then(Subject::test)
        && let Some(record) = union(&records)
    {
        let model = String::new();
        prediction.allowed = Some(AllowedByModel { model, record });
        // Interleavings say nothing of a language whose races and locks only its own model knows.
        if loaded.test.arch.is_assembly() {
            prediction.sc = workbench.sc.states(loaded).ok();
        }
        let columns: Vec<_> = records.iter().map(Option::as_ref).collect();
        let mut map = HeatMap::of(&prediction, &columns);
        examination.states_left_out = map.truncate(MOST_STATES);
        examination.map = Some(map);
    }
    json(&examination)
}

/// A record with the states that any of some has, if there is any record.
fn union(records: &[Option<Record>]) -> Option<Record> {
    let mut records = records.iter().flatten();
    let first = records.next()?;
    let mut known: HashSet<_> = first.rows.iter().map(|row| &row.values).collect();
    let mut all = first.clone();
    for row in records.flat_map(|record| &record.rows) {
        if known.insert(&row.values) {
            all.rows.push(row.clone());
        }
    }
    Some(all)
}

/// A verdict in plain words.
struct Gist {
    tone: Tone,
    summary: String,
}

impl Gist {
    fn of(record: &Record) -> Self {
        let is_sought = |satisfies| record.quantifier.seeks(satisfies);
        let is_found = record.rows.iter().any(|row| is_sought(row.satisfies));
        let is_forall = record.quantifier == Quantifier::Forall;
        let (mut tone, sentence) = match (is_found, is_forall) {
            _ if record.is_undefined() => (Tone::Faulty, "Its behaviour is undefined."),
            (true, false) => (Tone::Possible, "The outcome can happen."),
            (true, true) => (Tone::Possible, "The condition can fail."),
            _ if record.cut => (Tone::Unknown, "What it looks for was not found."),
            (false, false) => (Tone::Impossible, "The outcome cannot happen."),
            (false, true) => (
                Tone::Impossible,
                "The condition holds in every final state.",
            ),
        };
        let mut summary = sentence.to_owned();
        let states = counted(record.rows.len(), "final state");
        if record.cut {
            summary += &format!(" A loop was cut, so the test has at least {states}.");
        } else if !record.is_undefined() {
            summary += &format!(" The test has {states}.");
        }
        if !record.hangs.is_empty() {
            tone = Tone::Faulty;
            summary += " A thread can wait for ever.";
        }
        for flag in record
            .flags
            .iter()
            .filter(|flag| *flag != Record::UNDEFINED)
        {
            summary += &format!(" The model raises the flag {flag}.");
        }
        Self { tone, summary }
    }
}

/// An execution that has the outcome which a test looks for, or else a cycle that forbids it.
fn illustrate(simulation: &Simulation) -> Result<Option<Illustration>, Error> {
    let is_forall = simulation.loaded.test.condition.quantifier == Quantifier::Forall;
    let request = PictureRequest {
        shown: if is_forall {
            Shown::Others
        } else {
            Shown::Satisfying
        },
        most: NonZeroUsize::MIN,
        relations: &[],
    };
    let drawn = draw(simulation, request)?;
    Ok(drawn.pictures.first().map(|picture| Illustration {
        svg: picture.svg(),
        caption: "The outcome that the condition looks for".into(),
    }))
}

/// What a check has come to, under a model that may not say what races are.
fn opinion_of_program(verification: Verification, has_races: bool) -> Opinion {
    let passed = if has_races {
        "No execution has a false assertion, a race, a hang or a bad pointer."
    } else {
        "No execution has a false assertion, a hang or a bad pointer. This model does not define races."
    };
    let mut opinion = Opinion {
        model: verification.model,
        verdict: "PASS",
        tone: Tone::Impossible,
        summary: passed.into(),
        why: String::new(),
        picture: None,
        record: None,
    };
    match verification.verdict {
        Verdict::Pass => {}
        Verdict::Incomplete(gap) => {
            opinion.verdict = "INCOMPLETE";
            opinion.tone = Tone::Unknown;
            opinion.summary = format!("There is no fault so far, but {gap}.");
        }
        Verdict::Fail { failure, witness } => {
            opinion.verdict = "FAIL";
            opinion.tone = Tone::Faulty;
            opinion.summary = format!("Some execution has {}.", failure.summary);
            opinion.why = failure.to_string();
            opinion.picture = Some(Illustration {
                svg: witness.picture().svg(),
                caption: "The execution that fails".into(),
            });
        }
    }
    opinion
}
