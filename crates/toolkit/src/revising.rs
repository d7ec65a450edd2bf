//! Raises or lowers the memory orders of a test or a program in C, in the user's own text.

use std::fmt;

use litmuskit_arch::c::{Headers, Inclusion, Lowered, Provisions, Setting, written_functions_of};
use litmuskit_format::{Edit, Source, Syntax};
use litmuskit_offence::Goal;
use litmuskit_offence::orders::{Dialect, Examined, Examiner, Reviser, Revision};
use litmuskit_sim::Options;
use serde::Serialize;
use similar::TextDiff;

use crate::hardening::TIME_LIMIT;
use crate::models::Models;
use crate::subject::Subject;
use crate::verification::{Demand, Gap, Searched, verify};
use crate::{Cause, Environment, Error};

/// How many steps a search may take that is only a glance. Most faults are found in far fewer.
const STEPS_IN_GLANCE: u64 = 4000;

/// Which way orders are changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// They are raised, and fences are added, at the least cost that meets a goal. Without one, that is
    /// SC for a test, and for a program only that it passes its check.
    Raise(Option<Goal>),
    /// They are lowered for as long as the check passes.
    Lower,
}

/// One change to a text.
#[derive(Debug, Serialize)]
pub struct ChangeLine {
    /// The file.
    pub file: String,
    /// The line of its text as it was.
    pub line: usize,
    /// The change, in words.
    pub what: String,
    /// What it costs, or saves.
    pub cost: u32,
}

/// What was done to one file.
#[derive(Debug, Serialize)]
pub struct RevisionSummary {
    /// The name of the file.
    pub original: String,
    /// Each change.
    pub repairs: Vec<ChangeLine>,
    /// What they cost together, or save.
    pub cost: u32,
    /// Whether every check went past every loop.
    pub complete: bool,
    #[serde(skip)]
    direction: Direction,
}

/// A revised text, and an account of it.
#[derive(Debug)]
pub struct Revised {
    /// The whole of a test, or the diff for a program.
    pub text: String,
    /// The whole of either, without any header that it includes.
    pub edited: String,
    /// What was done.
    pub summary: RevisionSummary,
}

/// Prints the cost, and then each change on a line.
impl fmt::Display for RevisionSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { original, cost, .. } = self;
        match (self.direction, self.repairs.is_empty()) {
            (Direction::Raise(_), true) => writeln!(f, "{original}: cost 0, no repair is needed")?,
            (Direction::Raise(_), false) => writeln!(f, "{original}: cost {cost}")?,
            (Direction::Lower, true) => writeln!(f, "{original}: no order can be lowered")?,
            (Direction::Lower, false) => writeln!(f, "{original}: saves {cost}")?,
        }
        for ChangeLine {
            file,
            line,
            what,
            cost,
        } in &self.repairs
        {
            writeln!(f, "  {file}:{line}: {what} ({cost})")?;
        }
        Ok(())
    }
}

/// The headers of a text, with some edits.
struct EditedHeaders<'a> {
    originals: &'a dyn Headers,
    source: &'a Source,
    edits: &'a [Edit],
}

impl Headers for EditedHeaders<'_> {
    fn find(&self, inclusion: Inclusion) -> Result<Option<Source>, Syntax> {
        let Some(header) = self.originals.find(inclusion)? else {
            return Ok(None);
        };
        let known = self.source.files().find(|file| file.name == header.name());
        Ok(Some(known.map_or(header, |file| {
            Source::new(file.name, file.edited(self.edits))
        })))
    }
}

/// Checks edited forms of a subject.
struct Checker<'a, E> {
    subject: &'a Subject,
    models: &'a Models<E>,
    options: Options,
    demand: Demand,
    /// Whether the subject has a compare-exchange that fails with an order which no load can have.
    has_bad_failure: bool,
}

/// A reason why a revision has no result, which may not have been placed yet.
enum Failure {
    Placed(Error),
    OfWhole(litmuskit_offence::Error),
}

impl From<litmuskit_offence::Error> for Failure {
    fn from(error: litmuskit_offence::Error) -> Self {
        Self::OfWhole(error)
    }
}

impl<E: Environment> Checker<'_, E> {
    fn edited(&self, edits: &[Edit]) -> Result<Subject, Error> {
        let source = self.subject.source();
        let text = Source::new(source.name(), source.own_file().edited(edits));
        self.models.with_setting(|setting| {
            let headers = &EditedHeaders {
                originals: setting.headers,
                source,
                edits,
            };
            Subject::parse(text, Setting { headers, ..setting })
        })
    }

    /// What comes of checking an edited form. It is an error if the time runs out.
    fn check(&self, edits: &[Edit], options: &Options) -> Result<Examined, Error> {
        match verify(&self.edited(edits)?, self.models, options, self.demand)? {
            Searched::Pass => Ok(Examined::Passes),
            Searched::Fail(..) => Ok(Examined::Fails),
            Searched::Incomplete(Gap::Timeout) => Err(Error::about(
                self.subject.source().name(),
                litmuskit_sim::Error::Timeout,
            )),
            Searched::Incomplete(_) => Ok(Examined::Undecided),
        }
    }
}

impl<E: Environment> Examiner for Checker<'_, E> {
    type Error = Failure;

    fn is_valid(&self, edits: &[Edit]) -> bool {
        let lower = |subject: Subject| self.models.lower_subject(&subject, &Provisions::default());
        let lowered = self.edited(edits).and_then(lower);
        lowered.is_ok_and(|lowered| self.has_bad_failure || !lowered.orderings.has_bad_failure)
    }

    fn examine(&self, edits: &[Edit]) -> Result<Examined, Failure> {
        self.check(edits, &self.options).map_err(Failure::Placed)
    }

    fn glance_at(&self, edits: &[Edit]) -> Result<Examined, Failure> {
        let options = Options {
            most_steps: Some(STEPS_IN_GLANCE),
            ..self.options.clone()
        };
        self.check(edits, &options).map_err(Failure::Placed)
    }
}

/// Changes the orders of a test or a program in C.
pub fn revise(
    subject: &Subject,
    models: &Models<impl Environment>,
    direction: Direction,
) -> Result<Revised, Error> {
    let source = subject.source();
    let dialect = if models.has_macro("smp_mb") {
        Dialect::Kernel
    } else {
        Dialect::C11
    };
    if direction == Direction::Lower && (subject.arch().is_assembly() || dialect == Dialect::Kernel)
    {
        let feature =
            Syntax::unsupported("-technique weakest for anything but the memory orders of C11");
        return Err(Error::about(source.name(), feature));
    }
    let demand = match (direction, subject) {
        (Direction::Raise(Some(Goal::Sc)), _) | (Direction::Raise(None), Subject::Test(_)) => {
            Demand::Sc
        }
        _ => Demand::Condition,
    };
    let Lowered { orderings, .. } = models.lower_subject(subject, &Provisions::default())?;
    let checker = Checker {
        subject,
        models,
        options: models.within(models.check_options(subject), TIME_LIMIT),
        demand,
        has_bad_failure: orderings.has_bad_failure,
    };
    let functions = match subject {
        Subject::Test(loaded) => written_functions_of(&loaded.test, source),
        Subject::Program(loaded) => loaded.program.written_functions(source),
    };
    let reviser = Reviser {
        source,
        orderings: &orderings,
        functions: &functions,
        dialect,
        edits_headers: subject.test().is_none(),
        examiner: &checker,
    };
    let revision = match direction {
        Direction::Raise(_) => reviser.cheapest(),
        Direction::Lower if checker.check(&[], &checker.options)? == Examined::Passes => {
            reviser.weakest()
        }
        Direction::Lower => return Err(Error::about(source.name(), Cause::DoesNotPass)),
    };
    match revision {
        Ok(revision) => Ok(revised(subject, &revision, direction)),
        Err(Failure::Placed(error)) => Err(error),
        Err(Failure::OfWhole(error)) => Err(Error::about(source.name(), error)),
    }
}

fn revised(subject: &Subject, revision: &Revision, direction: Direction) -> Revised {
    let source = subject.source();
    let repairs = revision.changes.iter().map(|change| ChangeLine {
        file: source.file_at(change.span).name.to_owned(),
        line: source.line(change.span),
        what: change.what.clone(),
        cost: change.cost,
    });
    let edited = source.own_file().edited(&revision.edits);
    let text = match subject {
        Subject::Test(_) => edited.clone(),
        Subject::Program(_) => diff(source, &revision.edits),
    };
    let summary = RevisionSummary {
        original: source.name().to_owned(),
        repairs: repairs.collect(),
        cost: revision.changes.iter().map(|change| change.cost).sum(),
        complete: revision.is_complete,
        direction,
    };
    Revised {
        text,
        edited,
        summary,
    }
}

/// The edits to a text and its headers, as `patch -p0` takes them.
fn diff(source: &Source, edits: &[Edit]) -> String {
    let mut whole = String::new();
    for file in source.files() {
        let edited = file.edited(edits);
        let lines = TextDiff::from_lines(file.saved, &edited);
        whole += &lines
            .unified_diff()
            .header(file.name, file.name)
            .to_string();
    }
    whole
}
