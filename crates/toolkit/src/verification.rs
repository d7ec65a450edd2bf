//! Whether anything is wrong with a program or a test: PASS, FAIL with a witness, or INCOMPLETE.

use std::fmt;

use litmuskit_arch::Program;
use litmuskit_arch::c::{Lowered, Provisions, with_deferred_stores};
use litmuskit_arch::ir::{StopReason, Word};
use litmuskit_format::{Source, Span, Syntax};
use litmuskit_report::picture::Picture;
use litmuskit_report::why::{Failure, Narrator, SourceLine};
use litmuskit_sim::{Checked, Execution, Fault, Finding, Options, Wanted, sought_outcome};
use serde::Serialize;

use crate::models::Models;
use crate::subject::Subject;
use crate::{Environment, Error};

/// How many objects or threads one place in a loop can be made to provide.
const MOST_INSTANCES: u32 = 32;
/// How many different sizes can be provided for allocations whose size is no constant.
const MOST_SIZES: usize = 8;

/// Why a search that has found no fault proves nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "cause", rename_all = "kebab-case")]
pub enum Gap {
    /// A loop here could not be followed to its end.
    Loop(SourceLine),
    /// A loop makes too many objects or threads here.
    Instances(SourceLine),
    /// An allocation here has too many different sizes.
    Sizes(SourceLine),
    /// The time ran out.
    Timeout,
    /// The search is past one of the simulator's limits.
    Limit {
        /// Which.
        limit: String,
    },
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loop(line) => write!(
                f,
                "the loop at {line} may go on past its bound; raise -unroll to see further"
            ),
            Self::Instances(line) => write!(
                f,
                "{line} may make more objects or threads than can be followed"
            ),
            Self::Sizes(line) => write!(
                f,
                "allocations such as that at {line} have more than {MOST_SIZES} sizes"
            ),
            Self::Timeout => write!(f, "the search was stopped by its time limit"),
            Self::Limit { limit } => write!(f, "the search has met {limit}"),
        }
    }
}

/// An execution that has a fault.
#[derive(Clone, Debug)]
pub struct Witness {
    title: String,
    program: Program,
    execution: Execution,
}

impl Witness {
    /// Draws it. For a long execution that takes more time than it took to find.
    pub fn picture(&self) -> Picture {
        let cycle = self.execution.sc_cycle();
        Picture::new(
            self.title.clone(),
            &self.program,
            &self.execution,
            &cycle,
            &[],
        )
    }
}

/// What a check has come to.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "verdict", rename_all = "UPPERCASE")]
pub enum Verdict {
    /// No execution that the model allows has a fault.
    Pass,
    /// One has.
    Fail {
        /// The fault, in words.
        #[serde(flatten)]
        failure: Failure,
        /// The execution.
        #[serde(skip)]
        witness: Box<Witness>,
    },
    /// None was found, but not all executions were seen.
    Incomplete(Gap),
}

/// The result of checking one file.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    /// The file's name.
    pub input: String,
    /// The model's.
    pub model: String,
    /// The result.
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input, model, .. } = self;
        match &self.verdict {
            Verdict::Pass => writeln!(f, "PASS {input} under {model}"),
            Verdict::Fail { failure, .. } => writeln!(f, "FAIL {input} under {model}: {failure}"),
            Verdict::Incomplete(gap) => writeln!(
                f,
                "INCOMPLETE {input} under {model}: no fault so far, but {gap}"
            ),
        }
    }
}

impl Verification {
    /// Checks a program or a test, on up to so many threads.
    pub fn of(
        subject: &Subject,
        models: &Models<impl Environment>,
        threads: usize,
    ) -> Result<Self, Error> {
        let options = Options {
            threads,
            ..models.check_options(subject)
        };
        let source = subject.source();
        let verdict = match verify(subject, models, &options, Demand::Condition)? {
            Searched::Pass => Verdict::Pass,
            Searched::Fail(finding, program) => failed(source, *program, *finding),
            Searched::Incomplete(gap) => Verdict::Incomplete(gap),
        };
        Ok(Self {
            input: source.name().to_owned(),
            model: models.name(subject.arch()),
            verdict,
        })
    }
}

/// What is demanded of executions, besides that they have no fault.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    /// That none has the outcome which a test is about.
    Condition,
    /// That each is sequentially consistent.
    Sc,
}

/// What a thread has stopped for want of.
enum Want {
    Instance,
    Size(u64),
}

/// What was lacking, and where, if a finding is only that. A call that cannot be followed is refused.
fn want_of(
    finding: &Finding,
    program: &Program,
) -> Result<Option<(Want, Span)>, litmuskit_format::SyntaxError> {
    let Fault::Stop {
        place,
        reason,
        value,
    } = finding.fault
    else {
        return Ok(None);
    };
    let span = place.of(program).span;
    match (reason, value) {
        (StopReason::OutOfInstances, _) => Ok(Some((Want::Instance, span))),
        (StopReason::UnknownSize, Word::Int(bytes)) => Ok(Some((Want::Size(bytes as u64), span))),
        (StopReason::UnknownSize, _) => Err(span.error(Syntax::invalid(
            "the size of an allocation must be a number",
        ))),
        (StopReason::UnknownCallee, _) => Err(span.error(Syntax::unsupported(
            "a call through a pointer whose target is not known",
        ))),
        _ => Ok(None),
    }
}

/// A verdict, before any finding is put into words.
pub(crate) enum Searched {
    Pass,
    /// The finding is about this meaning of the subject.
    Fail(Box<Finding>, Box<Program>),
    Incomplete(Gap),
}

/// Checks a subject, and again with more provided for as long as its threads need more.
pub(crate) fn verify(
    subject: &Subject,
    models: &Models<impl Environment>,
    options: &Options,
    demand: Demand,
) -> Result<Searched, Error> {
    let source = subject.source();
    let mut provisions = Provisions::default();
    let mut shortage = None;
    loop {
        let Lowered { program, .. } = models.lower_subject(subject, &provisions)?;
        let narrator = Narrator {
            source,
            program: &program,
        };
        let outcome = subject
            .test()
            .map(|loaded| sought_outcome(&loaded.test, &program.condition));
        let unwanted = match demand {
            Demand::Condition => outcome.as_ref().map(Wanted::Outcome),
            Demand::Sc => Some(Wanted::NonSc),
        };
        if shortage.is_none() && passes_with_deferral(subject, &program, models, unwanted, options)
        {
            return Ok(Searched::Pass);
        }
        let simulator = models.check_simulator(subject, &program)?;
        let finding = match simulator.check(&program, unwanted, options) {
            Ok(Checked::Failed(finding)) => finding,
            Ok(Checked::Passed) => return Ok(shortage.map_or(Searched::Pass, Searched::Incomplete)),
            Ok(Checked::Cut(cut)) => {
                return Ok(Searched::Incomplete(Gap::Loop(
                    narrator.source_line(cut.span),
                )));
            }
            Err(litmuskit_sim::Error::Timeout) => {
                return Ok(Searched::Incomplete(shortage.unwrap_or(Gap::Timeout)));
            }
            Err(limit @ litmuskit_sim::Error::Limit { .. }) => {
                let limit = limit.to_string();
                return Ok(Searched::Incomplete(
                    shortage.unwrap_or(Gap::Limit { limit }),
                ));
            }
            Err(error) => return Err(Error::simulating(source)(error)),
        };
        let Some((want, span)) = want_of(&finding, &program).map_err(Error::within(source))? else {
            return Ok(Searched::Fail(finding, Box::new(program)));
        };
        match want {
            Want::Instance if provisions.instances < MOST_INSTANCES => provisions.instances *= 2,
            Want::Size(bytes) if provisions.sizes.len() < MOST_SIZES => {
                provisions.sizes.insert(bytes);
            }
            // One more search looks for a fault in the executions that need no more.
            Want::Instance => shortage = Some(Gap::Instances(narrator.source_line(span))),
            Want::Size(_) => shortage = Some(Gap::Sizes(narrator.source_line(span))),
        }
        provisions.are_final = shortage.is_some();
    }
}

/// Whether a program passes once the stores of its retry loops are put off, which is far less work
/// to find out. If not, that says nothing about the program itself.
fn passes_with_deferral(
    subject: &Subject,
    program: &Program,
    models: &Models<impl Environment>,
    unwanted: Option<Wanted>,
    options: &Options,
) -> bool {
    if subject.test().is_none()
        && let Some(deferred) = with_deferred_stores(program)
        && let Some(simulator) = models.deferral_simulator(subject)
    {
        return matches!(
            simulator.check(&deferred, unwanted, options),
            Ok(Checked::Passed)
        );
    }
    false
}

fn failed(source: &Source, program: Program, finding: Finding) -> Verdict {
    let narrator = Narrator {
        source,
        program: &program,
    };
    let failure = narrator.failure(&finding);
    let witness = Witness {
        title: format!("{}: {}", source.name(), failure.summary),
        program,
        execution: finding.execution,
    };
    Verdict::Fail {
        failure,
        witness: Box::new(witness),
    }
}
