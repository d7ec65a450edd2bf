//! Finds the places where a thread can wait for ever.
//!
//! It can if some allowed execution has each thread finished or waiting, where a loop's last round
//! reads only the last writes in coherence order, and a lock that is waited for is held (Lahav,
//! Namakonov, Oberhauser, Podkopaev and Vafeiadis, "Making weak memory models fair", 2021). Writes
//! by which waiting threads put back the value that was there do not count.

mod fairness;

use crate::graph::Skeleton;
use crate::place::ThreadStep;
use crate::races::has_open_section;
use crate::search::{Halt, Leaf, SearchFlow, SearchGoal, Selection, Visitor};
use crate::space::{Query, Use};
use crate::study::Study;
use crate::survey::Interests;
use crate::threads::End;
use crate::{CodePoint, Error, Execution, Options, Simulator, loops};
use litmuskit_arch::Program;
use litmuskit_cat::Plan;
use std::collections::BTreeSet;

/// A place where a thread can wait for ever, and an execution in which it does.
#[derive(Clone, Debug)]
pub struct Hang {
    /// The jump that closes its loop, or its call to take a lock.
    pub place: CodePoint,
    /// Each thread has finished or is waiting. The last events of one that waits in a loop are a
    /// round that it would repeat. It has no final state.
    pub execution: Execution,
    /// Where each waiting thread of that execution is, the one at `place` among them.
    pub waiting: Vec<CodePoint>,
}

/// The hangs of a test.
#[derive(Clone, Debug)]
pub struct Hangs {
    /// One for each place, in order.
    pub hangs: Vec<Hang>,
    /// A loop whose bound was reached. If there is one, there may be more hangs.
    pub cut: Option<CodePoint>,
}

/// Where each waiting thread of a skeleton is.
pub(crate) fn waiting_places(skeleton: &Skeleton) -> impl Iterator<Item = ThreadStep> {
    skeleton.endings().filter_map(|(thread, ending)| {
        let step = match &ending.end {
            End::Waiting(wait) => wait.jump,
            End::Blocked { step, .. } => *step,
            _ => return None,
        };
        Some(ThreadStep { thread, step })
    })
}

/// Whether no waiting thread will ever go on, in an execution that [`Selection::Short`] takes and
/// that is not broken off.
pub(crate) fn waits_for_ever(leaf: &mut dyn Leaf) -> Result<bool, Error> {
    // A thread that has been discarded might have gone on to end the wait.
    let is_discarded = leaf
        .skeleton()
        .has_end(|end| matches!(end, End::Stopped { .. }));
    if is_discarded || !leaf.waits_on_last_writes()? {
        return Ok(false);
    }
    for thread in leaf.skeleton().program.thread_ids() {
        let ending = leaf.skeleton().stretch(thread).ending();
        if let Some(End::Waiting(wait)) = ending.map(|ending| ending.end.clone())
            && !fairness::is_stuck(leaf, thread, &wait)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The places in the text of some steps, in order and each once.
pub(crate) fn in_text(program: &Program, steps: &BTreeSet<ThreadStep>) -> Vec<CodePoint> {
    let places: BTreeSet<CodePoint> = steps.iter().map(|step| step.in_text(program)).collect();
    places.into_iter().collect()
}

/// Collects an execution for each of some places.
struct Witnesses {
    /// Those that have none yet.
    wanted: Vec<CodePoint>,
    hangs: Vec<Hang>,
}

impl Visitor for Witnesses {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        if leaf.is_filtered_out() || !waits_for_ever(leaf)? || has_open_section(leaf) {
            return Ok(());
        }
        let skeleton = leaf.skeleton();
        let waiting = in_text(skeleton.program, &waiting_places(skeleton).collect());
        let execution = leaf.execution()?;
        for place in self.wanted.extract_if(.., |place| waiting.contains(place)) {
            self.hangs.push(Hang {
                place,
                execution: execution.clone(),
                waiting: waiting.clone(),
            });
        }
        Halt::once_satisfied(self.wanted.is_empty())?;
        Err(Halt::NextSkeleton)
    }

    fn wants(&self, skeleton: &Skeleton, _: &Plan, _: &[usize]) -> bool {
        let is_wanted = |place: ThreadStep| self.wanted.contains(&place.in_text(skeleton.program));
        !skeleton.is_broken_off() && waiting_places(skeleton).any(is_wanted)
    }
}

impl Simulator {
    /// Every place where a thread can wait for ever in some execution that the model allows.
    pub fn hangs(&self, program: &Program, options: &Options) -> Result<Hangs, Error> {
        let study = Study::new(self, program, options)?;
        let interests = Interests {
            hangs: true,
            ..Interests::default()
        };
        let mut followed = loops::follow(&study, interests)?;
        let places = in_text(program, &followed.findings.hangs);
        let mut hangs = Vec::new();
        if !places.is_empty() {
            let selection = Selection::Short { with_answer: false };
            let query = Query::new(selection, SearchGoal::default(), Use::Examples);
            let start = || Witnesses {
                wanted: places.clone(),
                hangs: Vec::new(),
            };
            for witnesses in followed.space.search(query, start).visitors()? {
                hangs.extend(witnesses.hangs);
            }
        }
        hangs.sort_by_key(|hang| hang.place);
        let cut = followed.cut();
        Ok(Hangs { hangs, cut })
    }
}
