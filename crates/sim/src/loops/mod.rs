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
//!   execution ([`evidence`]). The same goes for a round that only renews the load before it
//!   ([`renewal`]).
//! - A *counted* round belongs to a loop that the thread's own values bound. It simply runs
//!   ([`polling`]).
//! - Any other round counts towards the bound on unrolling. The answer is cut unless no execution
//!   can pass that bound, even by reading what a cut thread would have written later ([`future`]).

mod evidence;
mod future;
mod heads;
mod idle;
mod imprint;
mod observer;
mod once;
mod polling;
mod probes;
mod renewal;
mod rounds;
mod sensitivity;
mod uses;

pub(crate) use heads::Heads;
pub(crate) use idle::{IdleRound, RoundSeen};
pub(crate) use observer::{Observed, Observer};
pub(crate) use rounds::Visit;
pub(crate) use sensitivity::Sensitivity;

use crate::check::{early_fault, fault_in_spare_round};
use crate::space::Space;
use crate::study::Study;
use crate::survey::{AtCut, Findings, Interests, survey};
use crate::tally::Tally;
use crate::{CodePoint, Error};
use litmuskit_arch::ir::{BinOp, Op, Operand, Word};
use std::cell::Cell;

/// How many rounds of one loop are followed, to see whether it ends: in any test, and at least.
const MOST_ROUNDS: u32 = 128;
const FEWEST_ROUNDS: u32 = 16;
/// An execution that passes a bound is found at once if that takes at most so many steps for each
/// round.
const STEPS_AT_ONCE: u64 = 200;
/// It is found late if that takes more than so many.
const STEPS_WHEN_LATE: u64 = 50_000;
/// How often a bound is raised after it was passed late.
const MOST_LATE_RAISES: u32 = 3;

/// How far loops are followed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    /// How many times a loop may go back after a round that is neither idle nor counted.
    pub unroll: u32,
    /// Which doubtful rounds are followed.
    pub doubtful: Doubtful,
    /// How many rounds of a polling loop are left as they are.
    pub whole_rounds: u32,
    /// Whether a cut thread gets the writes that it may still make.
    pub has_futures: bool,
}

/// Which doubtful rounds are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubtful {
    /// None.
    Dropped,
    /// None, but the survey watches for one that writes, and gives up if an execution has it. Many
    /// such a round is idle only for values that it never meets.
    Watched,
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
    /// Whether it has none in any execution that counts.
    pub fn follows_none(self) -> bool {
        matches!(self, Self::Dropped | Self::Watched)
    }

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

/// The executions of a test, with its loops followed as far as they need to be or may be.
pub(crate) struct Followed<'a> {
    pub space: Space<'a>,
    /// What its executions that stop short have shown.
    pub findings: Findings,
}

impl Followed<'_> {
    /// A loop that has not been followed far enough.
    pub fn cut(&self) -> Option<CodePoint> {
        let cut = self.findings.doubt()?;
        Some(cut.in_text(self.space.study.program))
    }
}

/// Follows the loops of a test, and surveys it.
pub(crate) fn follow<'a>(
    study: &'a Study<'a>,
    interests: Interests,
) -> Result<Followed<'a>, Error> {
    let options = study.options;
    let first = Bound {
        unroll: options.unroll,
        doubtful: Doubtful::Dropped,
        whole_rounds: options.unroll.saturating_add(1),
        has_futures: false,
    };
    let pursuit = Pursuit {
        study,
        interests,
        has_watched_in_vain: Cell::new(false),
    };
    if options.outlasts_loops
        && let Some(followed) = pursuit.outlast(first)?
    {
        return Ok(followed);
    }
    pursuit.settle_doubts(first, AtCut::GoOn)
}

/// How many rounds a loop that ends may be expected to have. It has one for each write that it has to
/// retry after, for each element that it scans, or for each step towards some number in the test.
fn plausible_rounds(space: &Space) -> u32 {
    if !space.census.is_complete {
        return MOST_ROUNDS;
    }
    let program = space.study.program;
    let mut words = Vec::new();
    let mut elements = 0;
    for location in &program.locations {
        words.extend(&location.initial);
        elements += location.initial.len();
    }
    for code in &program.threads {
        words.extend(code.initial.iter().map(|initial| initial.word));
    }
    for op in space.study.operations() {
        // The second operand of an extension is no value, but a width.
        if matches!(
            op,
            Op::Binary {
                op: BinOp::ZeroExtend | BinOp::SignExtend,
                ..
            }
        ) {
            continue;
        }
        for operand in op.operands() {
            if let Operand::Const(word) = operand {
                words.push(word);
            }
        }
    }
    let small_number = |word: Word| match word {
        Word::Int(number) => u32::try_from(number.unsigned_abs()).ok(),
        _ => None,
    };
    let numbers = words.into_iter().filter_map(small_number);
    let largest = numbers.filter(|&number| number <= MOST_ROUNDS).max();
    let things = u32::try_from(space.census.most_actions + elements).unwrap_or(MOST_ROUNDS);
    let rounds = things.saturating_add(largest.unwrap_or(0));
    rounds.clamp(FEWEST_ROUNDS, MOST_ROUNDS)
}

/// The attempts at one test.
struct Pursuit<'a> {
    study: &'a Study<'a>,
    interests: Interests,
    /// Whether an execution has had a round that was watched for. It is there within each higher bound.
    has_watched_in_vain: Cell<bool>,
}

impl<'a> Pursuit<'a> {
    /// Raises a bound until no execution passes it. Nothing, if some loop need not end.
    ///
    /// A search for an execution that passes a bound takes the longer ways first, so it usually finds
    /// one at once if there is one. Where it does not, each further round may multiply the work. So
    /// the bound rises the more slowly, the longer the last search took, and only so often after a
    /// long one.
    fn outlast(&self, first: Bound) -> Result<Option<Followed<'a>>, Error> {
        let mut bound = first;
        let mut late_raises = 0;
        let mut most_rounds = None;
        let mut so_far = Tally::default();
        loop {
            let mut followed = match self.settle_doubts(bound, AtCut::Stop) {
                Ok(followed) => followed,
                Err(Error::Limit { .. }) if bound.unroll > first.unroll => return Ok(None),
                Err(error) => return Err(error),
            };
            let findings = &mut followed.findings;
            if findings.cut.is_none() || findings.finding.is_some() {
                if findings.is_partial && findings.tally.is_empty() {
                    findings.tally = so_far;
                }
                return Ok(Some(followed));
            }
            so_far = std::mem::take(&mut findings.tally);
            let most_rounds = *most_rounds.get_or_insert_with(|| plausible_rounds(&followed.space));
            let steps = followed.findings.steps;
            let rounds = bound.unroll;
            let more = if steps <= STEPS_AT_ONCE * (u64::from(rounds) + 1) {
                rounds
            } else if steps <= STEPS_WHEN_LATE {
                rounds / 4
            } else {
                late_raises += 1;
                0
            };
            // Doubtful rounds can be repeated without end, so no bound outlasts them.
            let is_doubted = followed.space.tree.bound.doubtful == Doubtful::Unrolled;
            if is_doubted || rounds >= most_rounds || late_raises > MOST_LATE_RAISES {
                return Ok(None);
            }
            bound.unroll = most_rounds.min(rounds + more.max(1));
        }
    }

    /// Follows doubtful rounds further for as long as that is not enough. If it is to stop at a cut,
    /// what it has then found is incomplete.
    fn settle_doubts(&self, mut bound: Bound, at_cut: AtCut) -> Result<Followed<'a>, Error> {
        loop {
            let (mut followed, doubt) = match self.attempt(bound, at_cut) {
                Ok(attempt) => attempt,
                // The trial was too large, so its rounds are unrolled instead.
                Err(Error::Limit { .. }) if bound.doubtful.has_trial() => {
                    bound.doubtful = Doubtful::Unrolled;
                    continue;
                }
                Err(error) => return Err(error),
            };
            let Some(doubt) = doubt else {
                return Ok(followed);
            };
            bound.doubtful = match doubt.wanted {
                // That is more rounds than the caller allows, so the answer is cut at this loop.
                Doubtful::Admitted(rounds) if rounds > self.study.options.unroll => {
                    if at_cut == AtCut::Stop {
                        Doubtful::Unrolled
                    } else {
                        followed.findings.cut.get_or_insert(doubt.place);
                        return Ok(followed);
                    }
                }
                // An answer that is cut anyway gains nothing from a trial.
                Doubtful::Admitted(_) if followed.findings.cut.is_some() => Doubtful::Unrolled,
                wanted => wanted,
            };
        }
    }

    /// Surveys the test within one bound, and says how far its doubtful rounds need to be followed.
    fn attempt(
        &self,
        bound: Bound,
        at_cut: AtCut,
    ) -> Result<(Followed<'a>, Option<evidence::Doubt>), Error> {
        let mut space = Space::new(self.study, bound)?;
        if !self.has_watched_in_vain.get() {
            space = evidence::with_watch(space)?;
        }
        let mut findings = self.survey(&mut space, at_cut)?;
        if findings.has_watched_round {
            self.has_watched_in_vain.set(true);
            space = Space::new(self.study, bound)?;
            findings = self.survey(&mut space, at_cut)?;
        }
        let is_stopped = findings.cut.is_some() && at_cut == AtCut::Stop;
        let is_given_up = findings.is_partial || findings.finding.is_some() || is_stopped;
        let mut doubt = None;
        if !is_given_up {
            match evidence::doubt(&mut space) {
                Ok(found) => doubt = found,
                Err(error) => findings.is_partial = self.study.is_partial(Err(error.into()))?,
            }
        }
        Ok((Followed { space, findings }, doubt))
    }

    /// Surveys a space, if anything can come of that.
    fn survey(&self, space: &mut Space, at_cut: AtCut) -> Result<Findings, Error> {
        let fates = space.census.fates;
        let mut interests = self.interests;
        // A small test is soon searched twice, and its answer alone needs less setting up.
        interests.counts &= !space.is_small();
        let wants_waits = fates.may_wait && (interests.hangs || interests.races);
        let wants_rest = wants_waits || fates.may_fault || fates.may_stray || space.is_watching();
        if !(fates.may_be_cut || wants_rest) {
            return Ok(Findings::default());
        }

        // The survey of a large test may take long, and faults are sought elsewhere only after it.
        let seeks_early_fault =
            interests.faults && space.tree.bound.unroll == self.study.options.unroll;
        if seeks_early_fault
            && !space.census.is_complete
            && space.has_rounds_outside_answer()
            && let Some(finding) = fault_in_spare_round(space)?
        {
            return Ok(Findings {
                finding: Some(finding),
                ..Findings::default()
            });
        }

        let mut findings = survey(space, interests, AtCut::Stop)?;
        if findings.finding.is_some() || findings.has_watched_round {
            return Ok(findings);
        }
        if findings.cut.is_none() {
            if !findings.is_partial {
                match future::passed_bound(space) {
                    Ok(cut) => {
                        // Future writes may have any value, so they often pass every bound.
                        findings.cut = cut;
                        findings.steps = u64::MAX;
                    }
                    Err(error) => findings.is_partial = self.study.is_partial(Err(error.into()))?,
                }
            }
            return Ok(findings);
        }
        if at_cut == AtCut::Stop {
            if seeks_early_fault {
                findings.finding = early_fault(space)?;
            }
            return Ok(findings);
        }

        // The first survey has stopped at the cut, and may have missed anything.
        let cut = findings.cut;
        interests.counts = false;
        let wants_rest = wants_rest || interests.races || interests.faults;
        findings = if wants_rest || !space.census.is_complete {
            survey(space, interests, AtCut::GoOn)?
        } else {
            Findings::default()
        };
        findings.cut = cut;
        Ok(findings)
    }
}
