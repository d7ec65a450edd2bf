//! Decides how far loops are followed, and whether that was far enough.
//!
//! The promise is that an answer with no cut has every state that any number of rounds can give.
//! docs/loops.md has the argument. In short, take an allowed execution with the fewest rounds for
//! its state. Each of its rounds is of one of three kinds.
//!
//! - An *idle* round leaves memory and the live registers with the values that they had
//!   ([`rounds`]). If nothing can use it, and the model cannot notice that it is gone
//!   ([`sensitivity`]), the execution had no need of it. Otherwise it is *doubtful*: such rounds
//!   are searched, in every way that leaves a different [`imprint`], until repeating them adds no
//!   execution ([`evidence`]).
//! - A *counted* round belongs to a loop that the thread's own values bound. It simply runs
//!   ([`polling`]).
//! - Any other round counts towards the bound on unrolling. The answer is cut unless no execution
//!   can pass that bound, even by reading what a cut thread would have written later ([`future`]).

mod cycles;
mod evidence;
mod future;
mod heads;
mod imprint;
mod once;
mod polling;
mod rounds;
mod sensitivity;
mod uses;

pub(crate) use future::Continuation;
pub(crate) use heads::Heads;
pub(crate) use polling::Token;
pub(crate) use rounds::{IdleRound, Visit};
pub(crate) use sensitivity::Sensitivity;

use crate::budget::StepBudget;
use crate::space::Space;
use crate::{Error, Options, Simulator};
use evidence::Doubt;
use litmuskit_arch::Program;

/// How far loops are followed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    /// How many times a loop may go back after a round that is neither idle nor counted.
    pub unroll: u32,
    /// Which doubtful rounds are followed.
    pub doubtful: Doubtful,
    /// How many rounds of a polling loop are left as they are.
    pub whole_rounds: u32,
    /// Whether to keep paths with one idle round that adds no state, since it may race.
    pub spare_rounds: bool,
}

/// Which doubtful rounds are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubtful {
    /// None.
    Dropped,
    /// One in the whole execution, on trial. That is enough for rounds that cannot help each other.
    OneOnTrial,
    /// In a row of idle rounds, this many with each imprint are admitted to the answer, and further
    /// ones are on trial.
    Admitted(u32),
    /// They count towards the bound on unrolling, like any others. That needs no trial, but it cuts
    /// a loop that can go on having them.
    Unrolled,
}

impl Doubtful {
    /// Whether any round is put on trial.
    fn has_trial(self) -> bool {
        matches!(self, Self::OneOnTrial | Self::Admitted(_))
    }
}

/// How a path stands to the answer. Each is further from it than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// Its executions are those of the answer.
    InAnswer,
    /// It has a doubtful round too many, and is searched to see whether that adds anything.
    OnTrial,
    /// It has an idle round that adds no state, and is searched only for flags and races.
    Spare,
}

/// The skeletons of a test, with its loops followed as far as they need to be or may be.
///
/// It starts with the least bound, and explores the test afresh with a wider one for as long as the
/// last was not enough.
pub(crate) fn follow<'a>(
    simulator: &'a Simulator,
    program: &'a Program,
    options: &'a Options,
) -> Result<Space<'a>, Error> {
    simulator.admit(program)?;
    let sensitivity = Sensitivity::new(simulator, program);
    let budget = StepBudget::of(options);
    let attempt = |bound| {
        let budget = budget.clone();
        let mut space = Space::explore(simulator, program, options, budget, bound, &sensitivity)?;
        let need = assess(&mut space, options.unroll)?;
        Ok(Attempt { space, need })
    };
    let mut bound = Bound {
        unroll: 0,
        doubtful: Doubtful::Dropped,
        whole_rounds: options.unroll.saturating_add(1),
        spare_rounds: simulator.has_flags,
    };
    loop {
        let Attempt { mut space, need } = match attempt(bound) {
            Ok(attempt) => attempt,
            // The trial was too large, so its rounds are unrolled instead.
            Err(Error::Limit { .. }) if bound.doubtful.has_trial() => {
                bound.doubtful = Doubtful::Unrolled;
                continue;
            }
            Err(error) => return Err(error),
        };
        match need {
            Need::Nothing => return Ok(space),
            Need::MoreUnrolling => {
                // Each further round multiplies the paths, so the bound rises slowly.
                let raised = bound.unroll.saturating_add(1 + bound.unroll / 4);
                bound.unroll = raised.min(options.unroll);
            }
            Need::MoreDoubtfulRounds(doubt) => match doubt.wanted {
                // That is more rounds than the caller allows, so the answer is cut at this loop.
                Doubtful::Admitted(rounds) if rounds > options.unroll => {
                    space.cut.get_or_insert(doubt.place);
                    return Ok(space);
                }
                // An answer that is cut anyway gains nothing from a trial.
                Doubtful::Admitted(_) if space.cut.is_some() => bound.doubtful = Doubtful::Unrolled,
                wanted => bound.doubtful = wanted,
            },
        }
    }
}

/// A test, explored within one bound.
struct Attempt<'a> {
    space: Space<'a>,
    need: Need,
}

/// What a space needs before it can give the answer.
enum Need {
    Nothing,
    /// A higher bound on unrolling.
    MoreUnrolling,
    MoreDoubtfulRounds(Doubt),
}

/// Works out what a space needs, and notes in it any loop whose bound may be passed.
fn assess(space: &mut Space, most_unrolled: u32) -> Result<Need, Error> {
    space.refuse_wild_accesses()?;
    space.cut = future::passed_bound(space)?;
    if space.cut.is_some() && space.bound.unroll < most_unrolled {
        return Ok(Need::MoreUnrolling);
    }
    match evidence::doubt(space)? {
        Some(doubt) => Ok(Need::MoreDoubtfulRounds(doubt)),
        None => Ok(Need::Nothing),
    }
}
