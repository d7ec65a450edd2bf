//! Searches the executions in which some thread stops short of its end.
//!
//! They show whether a loop's bound is passed, whether an access is wild or a conditional store
//! stray, and where threads can wait for ever. Such a search goes through the beginnings of all other
//! executions too, so it counts those on its way if they are wanted.

use crate::Error;
use crate::check::{Finding, fault_at_end, inspect};
use crate::graph::Skeleton;
use crate::hangs::{waiting_places, waits_for_ever};
use crate::place::ThreadStep;
use crate::races::has_open_section;
use crate::search::{Halt, Leaf, SearchFlow, SearchGoal, Selection, Visitor};
use crate::space::{Query, Space, Use};
use crate::tally::{Collecting, Tally};
use crate::threads::End;
use litmuskit_cat::Plan;
use std::collections::BTreeSet;

/// What a survey looks for, besides wild accesses and stray stores.
#[derive(Clone, Copy, Default)]
pub(crate) struct Interests {
    pub hangs: bool,
    /// The races of executions that never end.
    pub races: bool,
    /// The states of the answer, with their executions counted.
    pub counts: bool,
    /// The first fault of any kind, in place of all those. With `counts`, the executions of the answer
    /// are inspected too.
    pub faults: bool,
}

impl Interests {
    fn selection(self) -> Selection {
        Selection::Short {
            with_answer: self.counts,
        }
    }
}

/// What a survey does about an execution that passes a loop's bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AtCut {
    /// It ends there, with all else unfinished.
    Stop,
    /// It goes on, since the bound is known to be passed.
    GoOn,
}

/// What a survey has found.
#[derive(Default)]
pub(crate) struct Findings {
    /// A loop whose bound may be passed.
    pub cut: Option<ThreadStep>,
    /// Whether it has ended at a round that was watched for.
    pub has_watched_round: bool,
    pub stray_store: Option<ThreadStep>,
    pub hangs: BTreeSet<ThreadStep>,
    /// The places where a thread waits in an execution that the model finds ill-formed, as one with
    /// a critical section that has no end. It may be that the whole section would forbid that.
    pub doubtful_hangs: BTreeSet<ThreadStep>,
    /// The flags, and the states if they were counted.
    pub tally: Tally,
    /// The fault at which it has ended, if it looks for those.
    pub finding: Option<Finding>,
    pub has_counted: bool,
    /// Whether the time ran out.
    pub is_partial: bool,
    /// How many steps it took to find the cut.
    pub steps: u64,
}

struct Surveyor {
    interests: Interests,
    at_cut: AtCut,
    findings: Findings,
}

/// Surveys a space.
pub(crate) fn survey(
    space: &mut Space,
    interests: Interests,
    at_cut: AtCut,
) -> Result<Findings, Error> {
    let goal = SearchGoal {
        seeks_cuts: at_cut == AtCut::Stop,
        ..SearchGoal::default()
    };
    let purpose = if interests.faults {
        Use::Faults
    } else if interests.counts {
        Use::Counts
    } else {
        Use::Features
    };
    let start = || Surveyor {
        interests,
        at_cut,
        findings: Findings::default(),
    };
    let searched = space.search(Query::new(interests.selection(), goal, purpose), start);

    let mut all = Findings {
        is_partial: space.study.is_partial(searched.flow)?,
        has_counted: interests.counts,
        steps: searched.steps,
        ..Findings::default()
    };
    for Surveyor { findings, .. } in searched.visitors {
        all.cut = all.cut.or(findings.cut);
        all.has_watched_round |= findings.has_watched_round;
        all.finding = all.finding.or(findings.finding);
        all.note_stray_store(findings.stray_store);
        all.hangs.extend(findings.hangs);
        all.doubtful_hangs.extend(findings.doubtful_hangs);
        all.tally.absorb(findings.tally);
    }
    if let Some(symmetry) = &searched.symmetry {
        all.tally.spread(symmetry)?;
        let with_peers = |place: ThreadStep| {
            let peers = symmetry.peers(place.thread).into_iter();
            peers.map(move |thread| ThreadStep { thread, ..place })
        };
        all.hangs = all.hangs.into_iter().flat_map(with_peers).collect();
        all.stray_store = all.stray_store.into_iter().flat_map(with_peers).min();
    }
    Ok(all)
}

impl Findings {
    /// A place past which the answer is in doubt: a loop whose bound may be passed, or else one where
    /// it could not be settled whether a thread waits for ever.
    pub fn doubt(&self) -> Option<ThreadStep> {
        let mut unsettled = self.doubtful_hangs.difference(&self.hangs);
        self.cut.or(unsettled.next().copied())
    }

    /// Keeps the first in the text, so that it does not matter which was found first.
    fn note_stray_store(&mut self, store: Option<ThreadStep>) {
        self.stray_store = self.stray_store.into_iter().chain(store).min();
    }
}

impl Surveyor {
    /// Whether a skeleton may show a hang that is wanted, and is not known yet.
    fn may_hang_anew(&self, skeleton: &Skeleton) -> bool {
        let is_new = |place| !self.findings.hangs.contains(&place);
        self.interests.hangs && !skeleton.is_broken_off() && waiting_places(skeleton).any(is_new)
    }

    fn wants_races(&self, plan: &Plan, flags: &[usize]) -> bool {
        let tally = &self.findings.tally;
        self.interests.races && !tally.has_all_flags(Collecting::Races, plan, flags)
    }

    fn visit_unfinished(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        let is_kept = !leaf.is_filtered_out();
        if is_kept && let Some(fault) = fault_at_end(leaf)? {
            return Err(fault.as_error(leaf.skeleton().program).into());
        }
        // What the filter asks may need a cut thread to go on, so that it has no say here.
        if self.at_cut == AtCut::Stop
            && let Some(cut) = leaf.skeleton().cut()
        {
            self.findings.cut = Some(cut);
            return Err(Halt::Satisfied);
        }
        if !is_kept {
            return Ok(());
        }
        if self.interests.races {
            self.findings.tally.add(Collecting::Races, leaf)?;
        }
        if self.may_hang_anew(leaf.skeleton()) && waits_for_ever(leaf)? {
            let places = if has_open_section(leaf) {
                &mut self.findings.doubtful_hangs
            } else {
                &mut self.findings.hangs
            };
            places.extend(waiting_places(leaf.skeleton()));
        }
        Ok(())
    }
}

impl Visitor for Surveyor {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        let skeleton = leaf.skeleton();
        if skeleton.has_watched_round() {
            self.findings.has_watched_round = true;
            return Err(Halt::Satisfied);
        }
        let stray_store = skeleton.stray_store();
        self.findings.note_stray_store(stray_store);
        if self.interests.faults {
            self.findings.finding = inspect(leaf, self.interests.selection())?;
            Halt::once_satisfied(self.findings.finding.is_some())?;
        }
        let skeleton = leaf.skeleton();
        if !skeleton.is_finished() {
            self.visit_unfinished(leaf)?;
        } else if self.interests.counts && !self.interests.faults && skeleton.is_in_answer() {
            // The search applies the filter itself, unless there is a stray store.
            if stray_store.is_none() || !leaf.is_filtered_out() {
                self.findings.tally.add(Collecting::EveryState, leaf)?;
            }
            return Ok(());
        }
        if self.wants(leaf.skeleton(), leaf.plan(), leaf.flags()) {
            Ok(())
        } else {
            Err(Halt::NextSkeleton)
        }
    }

    fn wants(&self, skeleton: &Skeleton, plan: &Plan, flags: &[usize]) -> bool {
        let is_earlier = |store| self.findings.stray_store.is_none_or(|known| store < known);
        if skeleton.has_watched_round() || skeleton.stray_store().is_some_and(is_earlier) {
            return true;
        }
        if self.interests.faults && !flags.is_empty() {
            return true;
        }
        if skeleton.is_finished() {
            return !self.interests.faults && self.interests.counts && skeleton.is_in_answer();
        }
        skeleton.has_end(End::is_fault)
            || (self.at_cut == AtCut::Stop && skeleton.cut().is_some())
            || self.may_hang_anew(skeleton)
            || self.wants_races(plan, flags)
    }
}
