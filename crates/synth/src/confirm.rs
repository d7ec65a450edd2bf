//! Asks the simulator what two models say of a test.

use std::collections::HashSet;

use litmuskit_arch::{Lower, Program, Test};
use litmuskit_format::log::Record;
use litmuskit_sim::{Deadline, Options, Outcome, Simulator};

use crate::error::Result;

/// The options for finding the states of a test that a search has written.
pub fn options(deadline: &Deadline) -> Options {
    Options {
        finds_hangs: false,
        deadline: deadline.clone(),
        ..Options::states()
    }
}

pub fn lower(test: &Test) -> Result<Program> {
    Ok(test.lower().map_err(litmuskit_sim::Error::from)?)
}

pub fn is_undefined(outcome: &Outcome) -> bool {
    outcome.flags.iter().any(|flag| flag == Record::UNDEFINED)
}

/// Whether the condition of a program holds in some state.
pub fn has_outcome(program: &Program, outcome: &Outcome) -> bool {
    let mut states = outcome.states.iter();
    states.any(|state| program.satisfies(&state.words))
}

/// Whether a test may do more under one model than under another. One with undefined behaviour may do anything.
pub fn allows_more(lenient: &Outcome, strict: &Outcome) -> bool {
    if is_undefined(strict) {
        return false;
    }
    let known: HashSet<_> = strict.states.iter().map(|state| &state.words).collect();
    let mut states = lenient.states.iter();
    is_undefined(lenient) || states.any(|state| !known.contains(&state.words))
}

/// How a test tells two models apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// Only one allows the outcome that it asks about.
    Outcome,
    /// Both may, but only under one is its behaviour undefined.
    Definedness,
}

/// How a test shows that one model allows more than another, if it does.
pub fn difference(
    test: &Test,
    lenient: &Simulator,
    strict: &Simulator,
    deadline: &Deadline,
) -> Result<Option<Difference>> {
    let program = lower(test)?;
    let options = options(deadline);
    let fewer = strict.simulate(&program, &options)?;
    if is_undefined(&fewer) {
        return Ok(None);
    }
    let more = lenient.simulate(&program, &options)?;
    if has_outcome(&program, &more) && !has_outcome(&program, &fewer) {
        return Ok(Some(Difference::Outcome));
    }
    Ok(is_undefined(&more).then_some(Difference::Definedness))
}
