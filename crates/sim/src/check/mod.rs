//! Looks for anything that is wrong with a program, and ends at the first execution that shows it.

mod fault;
mod inspect;
mod unset;

pub use fault::Fault;
pub(crate) use inspect::{fault_at_end, inspect};

use crate::examples::Examples;
use crate::graph::Skeleton;
use crate::loops::{Observed, follow};
use crate::search::{Halt, Leaf, SearchFlow, SearchGoal, Selection, Visitor};
use crate::space::{Query, Space, Use};
use crate::study::Study;
use crate::survey::Interests;
use crate::tally::tally;
use crate::{CodePoint, Error, Execution, Options, Simulator, Wanted};
use litmuskit_arch::Program;
use litmuskit_cat::Plan;
use litmuskit_format::Span;

/// How many steps the search for an [`early_fault`] may take.
const EARLY_STEPS: u64 = 2000;
/// The same for a [`fault_in_spare_round`], which is enough for a sample.
const SPARE_ROUND_STEPS: u64 = 10_000;

/// A fault, and an execution that the model allows and that has it.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The fault.
    pub fault: Fault,
    /// The execution.
    pub execution: Execution,
}

/// The result of a check.
#[derive(Clone, Debug)]
pub enum Checked {
    /// No execution has a fault.
    Passed,
    /// One has.
    Failed(Box<Finding>),
    /// None was found, but this loop could not be followed to its end.
    Cut(CodePoint),
}

/// Keeps the first fault of a search.
struct Inspector {
    selection: Selection,
    finding: Option<Finding>,
}

impl Visitor for Inspector {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        self.finding = inspect(leaf, self.selection)?;
        Halt::once_satisfied(self.finding.is_some())
    }

    // The survey has seen to every fault that raises no flag.
    fn wants(&self, _: &Skeleton, _: &Plan, flags: &[usize]) -> bool {
        !flags.is_empty()
    }

    fn is_done(&self, _: &Plan, flags: &[usize]) -> bool {
        flags.is_empty()
    }
}

fn first_fault(space: &mut Space, query: Query) -> Result<Option<Finding>, Error> {
    let start = || Inspector {
        selection: query.selection,
        finding: None,
    };
    let mut inspectors = space.search(query, start).visitors()?.into_iter();
    Ok(inspectors.find_map(|inspector| inspector.finding))
}

/// The first fault that a flag shows, among some executions.
fn seek_flagged_fault(space: &mut Space, selection: Selection) -> Result<Option<Finding>, Error> {
    first_fault(
        space,
        Query::new(selection, SearchGoal::default(), Use::Faults),
    )
}

/// The first fault that a short search finds within a bound that is too low. The survey takes the longer
/// ways first, but most faults show in short executions too.
pub(crate) fn early_fault(space: &mut Space) -> Result<Option<Finding>, Error> {
    let query = Query {
        patience: EARLY_STEPS,
        ..Query::new(Selection::Answer, SearchGoal::default(), Use::Examples)
    };
    first_fault(space, query)
}

/// The first fault that a short search finds in the failed rounds of wait loops. That is where a thread
/// most often uses what another has freed, but the survey leaves those rounds out.
pub(crate) fn fault_in_spare_round(space: &mut Space) -> Result<Option<Finding>, Error> {
    // A beginning may lead only to states that the filter rejects.
    if space.study.program.filter.is_some() {
        return Ok(None);
    }
    let query = Query {
        patience: SPARE_ROUND_STEPS,
        ..Query::new(Selection::Beginnings, SearchGoal::default(), Use::Faults)
    };
    first_fault(space, query)
}

/// An execution of a kind that must not happen.
fn unwanted_execution(space: &mut Space, unwanted: Wanted) -> Result<Option<Finding>, Error> {
    let goal = SearchGoal {
        outcome: unwanted.outcome(),
        ..SearchGoal::default()
    };
    let query = Query::new(Selection::Answer, goal, Use::Examples);
    let searched = space.search(query, || Examples::new(unwanted, 1));
    let execution = Examples::of(searched)?.into_iter().next();
    // An outcome cannot be ruled out if some place ends with no value. The search for states says where.
    let lacks_state = |execution: &Execution| execution.state.len() < space.study.program.shown();
    if unwanted.outcome().is_some() && execution.as_ref().is_some_and(lacks_state) {
        return Err(tally(space.study)
            .err()
            .unwrap_or(Error::NoValue(Span::default())));
    }
    Ok(execution.map(|execution| Finding {
        fault: Fault::Outcome,
        execution,
    }))
}

fn check(study: &Study, unwanted: Option<Wanted>) -> Result<Checked, Error> {
    let has_flags = study.simulator.has_flags;
    let interests = Interests {
        hangs: true,
        races: false,
        counts: has_flags,
        faults: true,
    };
    let mut followed = follow(study, interests)?;
    let cut = followed.cut();
    let space = &mut followed.space;
    let mut finding = followed.findings.finding;
    if finding.is_none() && has_flags && !followed.findings.has_counted {
        finding = seek_flagged_fault(space, Selection::Answer)?;
    }
    // The failed rounds of a wait loop add no state, but they may raise a flag.
    if finding.is_none() && has_flags && space.has_rounds_outside_answer() {
        finding = seek_flagged_fault(space, space.outside_answer())?;
    }
    if finding.is_none()
        && let Some(unwanted) = unwanted
    {
        finding = unwanted_execution(space, unwanted)?;
    }
    Ok(match (finding, cut) {
        (Some(finding), _) => Checked::Failed(Box::new(finding)),
        (None, Some(cut)) => Checked::Cut(cut),
        (None, None) => Checked::Passed,
    })
}

/// The result of a check in which an observer stands in for failed rounds, if that can be trusted.
fn check_observed(study: &Study, unwanted: Option<Wanted>) -> Result<Option<Checked>, Error> {
    let Some(Observed { program, observer }) = Observed::of(study)? else {
        return Ok(None);
    };
    let observed = Study::new(study.simulator, &program, study.options)?.with_observer(&observer);
    let is_real = |finding: &Finding| {
        let mut events = finding.execution.events.iter();
        observer.spared == 0 && events.all(|event| event.thread != Some(observer.thread))
    };
    // An error may be the observer's own. Any other will come again.
    let checked = check(&observed, unwanted).ok();
    Ok(checked.filter(|checked| match checked {
        Checked::Passed => true,
        Checked::Failed(finding) => is_real(finding),
        Checked::Cut(_) => false,
    }))
}

impl Simulator {
    /// Looks for an execution with a fault, a flag or a hang, or of an `unwanted` kind.
    pub fn check(
        &self,
        program: &Program,
        unwanted: Option<Wanted>,
        options: &Options,
    ) -> Result<Checked, Error> {
        let study = Study::new(self, program, options)?;
        match check_observed(&study, unwanted)? {
            Some(checked) => Ok(checked),
            None => check(&study, unwanted),
        }
    }
}
