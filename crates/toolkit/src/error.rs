//! What can go wrong, and where.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use litmuskit_cat::ModelError;
use litmuskit_format::log::{Mismatch, SumError};
use litmuskit_format::{Located, Name, Source, Span, Syntax};
use litmuskit_gen::suite::SuiteError;
use litmuskit_sim::Unrequirable;
use litmuskit_translate::TranslateError;
use litmuskit_translate::compiled::{EmitCause, UnknownTarget};

use crate::Caution;
use crate::check::Doubt;
use crate::models::BadValue;
use crate::translation::compiling::CompilerError;

/// What an error or a warning is about.
#[derive(Clone, Debug)]
pub enum Site {
    /// No one file, as when options do not go together.
    Nowhere,
    /// The whole of the file, or of the log, that has this name.
    Whole(String),
    /// A place in a text.
    At {
        /// The text, so that the place can be shown.
        file: Box<Source>,
        /// The place.
        span: Span,
    },
}

impl Site {
    /// The site of a span. The default span stands for the whole file.
    pub fn of(file: &Source, span: Span) -> Site {
        // In an empty file that span is the only place, and showing it says what is wrong.
        if span == Span::default() && !file.text().is_empty() {
            return Site::Whole(file.name().to_owned());
        }
        // The span may be in a file that this one includes.
        let own = file.file_at(span);
        Site::At {
            file: Box::new(Source::new(own.name, own.text)),
            span: Span::new(own.range_of(span)),
        }
    }
}

/// A cause, and what it is about. It prints as `file:line: cause`, or as much of that as is known.
#[derive(Clone, Debug)]
pub struct Placed<C> {
    /// Where.
    pub site: Site,
    /// What.
    pub cause: C,
}

impl<C> Placed<C> {
    /// One that is about no file.
    pub fn nowhere(cause: impl Into<C>) -> Self {
        Self {
            site: Site::Nowhere,
            cause: cause.into(),
        }
    }

    /// One that is about the whole of the file, or of the log, that has this name.
    pub fn about(name: impl Display, cause: impl Into<C>) -> Self {
        Self {
            site: Site::Whole(name.to_string()),
            cause: cause.into(),
        }
    }

    /// One that is about a span of a text.
    pub fn at(file: &Source, span: Span, cause: impl Into<C>) -> Self {
        Self {
            site: Site::of(file, span),
            cause: cause.into(),
        }
    }

    /// For `map_err`: places another library's error in the text that it is about.
    pub fn within<E: Into<C>>(file: &Source) -> impl Fn(Located<E>) -> Self {
        |located| Self::at(file, located.span, located.error)
    }
}

impl<C: Display> Display for Placed<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.site {
            Site::Nowhere => {}
            Site::Whole(name) => write!(f, "{name}: ")?,
            Site::At { file, span } => write!(f, "{}:{}: ", file.name(), file.line(*span))?,
        }
        self.cause.fmt(f)
    }
}

impl<C: Display + fmt::Debug> std::error::Error for Placed<C> {}

/// Why there is no result, and what that is about.
pub type Error = Placed<Cause>;

impl Error {
    /// For `map_err`: names the file that could not be read.
    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        |error| Self::about(path.display(), Cause::Read(error))
    }

    /// For `map_err`: places an error of the simulator in its model, or else in `test`.
    pub fn simulating(test: &Source) -> impl Fn(litmuskit_sim::Error) -> Self {
        |error| match error {
            litmuskit_sim::Error::Model(error) => error.into(),
            error => Self::at(test, error.span(), error),
        }
    }

    /// Whether it is that a search ran out of time.
    pub fn is_timeout(&self) -> bool {
        matches!(self.cause, Cause::Simulation(litmuskit_sim::Error::Timeout))
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::at(&error.file, error.span, error.fault)
    }
}

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// A file could not be read.
    #[error(transparent)]
    Read(io::Error),
    /// A text is wrong, or asks for what is not supported.
    #[error(transparent)]
    Syntax(#[from] Syntax),
    /// A model is wrong.
    #[error(transparent)]
    Model(#[from] litmuskit_cat::Fault),
    /// The simulator gave no answer.
    #[error(transparent)]
    Simulation(#[from] litmuskit_sim::Error),
    /// A test could not be hardened.
    #[error(transparent)]
    Hardening(#[from] litmuskit_offence::Error),
    /// Orders are to be lowered in a text that is not known to be right.
    #[error(
        "its orders can be lowered only if it passes as it is, and `litmuskit check` shows why it does not"
    )]
    DoesNotPass,
    /// A test cannot be made to require its states.
    #[error(transparent)]
    Unrequirable(#[from] Unrequirable),
    /// Two results of a test cannot be added up.
    #[error(transparent)]
    Sum(#[from] SumError),

    /// A file of this kind, which is never built in, was not found.
    #[error("there is no such {0}, here or in a folder of -I")]
    NoSuchFile(&'static str),
    /// A name is neither that of a file nor that of a built-in one.
    #[error(
        "unknown {kind} `{name}`: there is no such file, and those built in are {}",
        built_in.join(", ")
    )]
    UnknownName {
        /// What it should have named.
        kind: &'static str,
        /// The name.
        name: String,
        /// The names that are built in.
        built_in: Vec<&'static str>,
    },
    /// The same for a model.
    #[error(
        "unknown model `{name}`: there is no such file, and those built in are {}; for a file of \
         herd7's library, give its folder with -I",
        built_in.join(", ")
    )]
    UnknownModel {
        /// The name.
        name: String,
        /// The names that are built in.
        built_in: Vec<&'static str>,
    },
    /// A check that is to be skipped is not in the model.
    #[error("the model has no check `{name}` to skip; it has [{}]", checks.join(", "))]
    UnknownCheck {
        /// The name that was given.
        name: String,
        /// The names of the model's checks.
        checks: Vec<Name>,
    },
    /// A test calls this, and no macro file was named. The kernel's scripts look for the first words.
    #[error(
        "Unknown macro {0}: if this is a test of the Linux kernel, add `-conf linux-kernel.cfg`, and \
         run in the kernel's tools/memory-model or name that folder with -I"
    )]
    NoMacroFile(Name),
    /// A model's file has nothing in it, so it would allow everything.
    #[error("the model is empty")]
    EmptyModel,
    /// A bell file was named, but no model.
    #[error("a bell file needs a model: add -model")]
    BellWithoutModel,
    /// A .cfg file has this key, which may change results in other tools.
    #[error("the key `{0}` is unknown, or not supported")]
    UnknownKey(String),
    /// A .cfg file gives a key a value that it does not take.
    #[error("`{value}` is no value for `{key}`: {reason}")]
    Value {
        /// The key.
        key: String,
        /// What it was given.
        value: String,
        /// What it takes.
        reason: BadValue,
    },
    /// This state was to be explained, but it has other places than the test shows.
    #[error("`{0}` is not a state of this test")]
    ForeignState(String),

    /// There is no suite for translations.
    #[error(transparent)]
    Suite(#[from] SuiteError),
    /// A test cannot be translated by a mapping.
    #[error(transparent)]
    Translation(#[from] TranslateError),
    /// A test in assembly was given to a compiler.
    #[error("only a test in C can be compiled; `litmuskit mapping` translates the others")]
    NotInC,
    /// A test cannot be written for a compiler.
    #[error(transparent)]
    Uncompilable(#[from] EmitCause),
    /// A compiler gave no assembly.
    #[error(transparent)]
    Compiler(CompilerError),
    /// A compiler is for a target that is not supported.
    #[error(transparent)]
    Target(#[from] UnknownTarget),
    /// The code of the compilers with these commands cannot be mixed.
    #[error("`{}` and `{}` compile for different targets, so check each by itself", .0[0], .0[1])]
    OtherTargets([String; 2]),
    /// What a compiler made of a test cannot be read back.
    #[error("in the output of `{command}`: {reason}")]
    UnreadableOutput {
        /// The compiler's command.
        command: String,
        /// Why.
        reason: TranslateError,
    },
    /// A source or its translation may have more states than were found.
    #[error("{0}")]
    StatesUnknown(Caution),
    /// A translation has no final state, though its source has one.
    #[error("no execution of it ends, so there is no state to compare")]
    TranslationNeverEnds,

    /// A search for tests has no answer.
    #[error(transparent)]
    Search(litmuskit_synth::Error),
    /// Tests are to be made for some models, which do not say in what language.
    #[error("the headers of the models name no one architecture that all are for: add -arch")]
    NoCommonArchitecture,
    /// A model has no rule of this name.
    #[error("the model has no rule `{0}`: `litmuskit coverage` lists its rules")]
    UnknownRule(String),

    /// A log has no entry at all.
    #[error("there are no results in this log")]
    EmptyLog,
    /// A processor's log was given where a model's is needed.
    #[error("this log has histograms; the hardware's log comes first, and the model's second")]
    NotAModelsLog,
    /// A model's log says different things of one test.
    #[error("it has {entries} entries for {test} that differ, so none is used")]
    Disagreement {
        /// The test's name.
        test: String,
        /// How many entries it has.
        entries: usize,
    },
    /// A run and a model's entry of the same name are not of the same test.
    #[error("{test} differs from the model's test of that name: {mismatch}")]
    OtherTest {
        /// The name.
        test: String,
        /// How they differ.
        mismatch: Mismatch,
    },
    /// The run of the test that has this name counted nothing.
    #[error("{0} has no outcomes to check")]
    NoOutcomes(String),
    /// A run can be said neither to keep to the model nor to break it.
    #[error("{test} is undecided: {doubt}")]
    Undecided {
        /// The test's name.
        test: String,
        /// Why.
        doubt: Doubt,
    },
    /// A log that was brought back to an experiment is of other tests.
    #[error("none of the experiment's tests is in it")]
    UnrelatedLog,

    /// A report has neither tests nor results.
    #[error("there is nothing to report on")]
    NothingToReport,
    /// An earlier test of a report has this name, and other code.
    #[error("another test is called {0}, so this one is left out")]
    Namesake(String),
    /// A result for the test of this name is of other code than the report has.
    #[error("its {0} is not the test of that name here (the hashes differ), so it is left out")]
    OtherHash(String),
}
