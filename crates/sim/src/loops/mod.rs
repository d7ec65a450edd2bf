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

mod evidence;
mod future;
mod imprint;
mod once;
mod polling;
mod rounds;
mod sensitivity;
mod uses;

pub(crate) use future::Continuation;
pub(crate) use polling::Token;
pub(crate) use rounds::{Heads, IdleRound, Visit};
pub(crate) use sensitivity::Sensitivity;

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
    /// This many with each imprint in a row of idle rounds, and further ones on trial.
    Counted(u32),
    /// They count towards the bound on unrolling, like any others. That needs no trial, but it cuts
    /// a loop that can go on having them.
    Unrolled,
}

/// How a path stands to the answer. Each is further from it than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// Its executions are those of the answer.
    Counted,
    /// It has a doubtful round too many, and is searched to see whether that adds anything.
    OnTrial,
    /// It has an idle round that adds no state, and is searched only for flags and races.
    Spare,
}

/// The skeletons of a test, with its loops followed as far as they need to be or may be.
pub(crate) fn follow<'a>(
    simulator: &'a Simulator,
    program: &'a Program,
    options: &'a Options,
) -> Result<Space<'a>, Error> {
    simulator.admit(program)?;
    let sensitivity = Sensitivity::new(simulator, program);
    let mut bound = Bound {
        unroll: 0,
        doubtful: Doubtful::Dropped,
        whole_rounds: options.unroll.saturating_add(1),
        spare_rounds: simulator.has_flags,
    };
    loop {
        let space = Space::explore(simulator, program, options, bound, &sensitivity);
        let (mut space, next) = match space.and_then(|space| assess(space, options.unroll)) {
            Err(Error::Limit { .. })
                if matches!(bound.doubtful, Doubtful::OneOnTrial | Doubtful::Counted(_)) =>
            {
                bound.doubtful = Doubtful::Unrolled;
                continue;
            }
            result => result?,
        };
        match next {
            Next::Done => return Ok(space),
            Next::Unroll => {
                // Each further round multiplies the paths, so the bound rises slowly.
                let raised = bound.unroll.saturating_add(1 + bound.unroll / 4);
                bound.unroll = raised.min(options.unroll);
            }
            Next::Widen(Doubt {
                stop,
                wanted: Doubtful::Counted(rounds),
            }) if rounds > options.unroll => {
                space.cut.get_or_insert(stop);
                return Ok(space);
            }
            // An answer that is cut anyway gains nothing from a trial.
            Next::Widen(Doubt {
                wanted: Doubtful::Counted(_),
                ..
            }) if space.cut.is_some() => {
                bound.doubtful = Doubtful::Unrolled;
            }
            Next::Widen(Doubt { wanted, .. }) => bound.doubtful = wanted,
        }
    }
}

/// What a space needs before it can give the answer.
enum Next {
    Done,
    /// A higher bound on unrolling.
    Unroll,
    /// More doubtful rounds.
    Widen(Doubt),
}

fn assess(mut space: Space, most_unrolled: u32) -> Result<(Space, Next), Error> {
    space.refuse_wild_accesses()?;
    space.cut = future::passed_bound(&space)?;
    if space.cut.is_some() && space.bound.unroll < most_unrolled {
        return Ok((space, Next::Unroll));
    }
    let next = evidence::doubt(&space)?.map_or(Next::Done, Next::Widen);
    Ok((space, next))
}
