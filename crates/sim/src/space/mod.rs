//! The executions of a test within one bound on loops, and the ways of searching them.
//!
//! No one way suits every test, and a search cannot tell beforehand how long it will be. So it goes
//! in stages, each of which starts afresh and gives up after so many steps. What a stage has wasted
//! is small beside the next. Only counts of steps decide, so a result never depends on a clock.

mod worker;

use crate::loops::{Bound, Doubtful, RoundSeen};
use crate::memory::Memory;
use crate::model::may_allow_cycle;
use crate::search::{Claims, Halt, SearchFlow, SearchGoal, Selection, Strategy, Visitor, room_for};
use crate::study::Study;
use crate::symmetry::{Symmetry, may_have_classes};
use crate::threads::{CellSet, Census, Reach, Tree};
use crate::{Error, MOST_EVENTS};
use worker::{Stage, Worker};

/// A test with up to so many combinations of paths is first searched by guessing them.
const MOST_GUESSED: u64 = 32;
/// One with up to so many may be over before a sample would be, so that is tried first.
const MOST_BEFORE_SAMPLE: u64 = 2000;
/// How many times the patience of the first stage a search has on one thread, before it starts again
/// on several.
const PATIENCE_ALONE: u64 = 8;
/// The same for a sample, at most.
const PATIENCE_OF_SAMPLE: u64 = 100;
/// Each turn of the two strategies has this many times the patience of the one before.
const PATIENCE_GROWTH: u64 = 4;
/// Rows with room for this many events are tried before any that are wider.
const USUAL_ROOM: usize = 64;

/// What a visitor makes of the executions that it is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// It keeps some, so it must be shown the same ones in the same order on any machine.
    Examples,
    /// The same, where it has to see them all.
    EachInOrder,
    /// It needs each of them once, in any order.
    Each,
    /// It counts them by their states, so that one may stand for all that are like it.
    Counts,
    /// It notes what they have, such as states or flags. One may stand for all that are like it, and
    /// may be shown again.
    Features,
    /// It looks for a fault. One may stand for all that are like it, but their states are of no help.
    Faults,
}

/// What to search for.
#[derive(Clone, Copy)]
pub(crate) struct Query<'q> {
    pub selection: Selection,
    pub goal: SearchGoal<'q>,
    pub purpose: Use,
    /// After how many steps to give up with [`Halt::Large`].
    pub patience: u64,
}

impl<'q> Query<'q> {
    pub fn new(selection: Selection, goal: SearchGoal<'q>, purpose: Use) -> Self {
        Self {
            selection,
            goal,
            purpose,
            patience: u64::MAX,
        }
    }
}

/// What a search has come to.
pub(crate) struct Searched<V> {
    /// One for each thread. If one of them ended the search, it is the only one.
    pub visitors: Vec<V>,
    pub flow: SearchFlow,
    /// The symmetry by which some executions have stood for others.
    pub symmetry: Option<Symmetry>,
    /// How many steps it took, if it ran on one thread.
    pub steps: u64,
    /// The cells that have been seen to get some value twice.
    twinned: CellSet,
}

impl<V> Searched<V> {
    /// The visitors, unless the search has failed.
    pub fn visitors(self) -> Result<Vec<V>, Error> {
        match self.flow {
            Err(Halt::Failed(error)) => Err(*error),
            _ => Ok(self.visitors),
        }
    }
}

/// The threads of a test, to be run within one bound.
pub(crate) struct Space<'a> {
    pub study: &'a Study<'a>,
    pub tree: Tree,
    pub census: Census,
    memory: Memory,
    reach: Option<Reach>,
    /// How many events the rows of a search have room for. It grows as that turns out too little.
    room: usize,
}

impl<'a> Space<'a> {
    pub fn new(study: &'a Study<'a>, bound: Bound) -> Result<Self, Error> {
        let mut tree = Tree::new(study, bound);
        let census = Census::take(study, &mut tree)?;
        let memory = Memory::of(study, &tree, &census)?;
        let most_events = census.most_actions + memory.cells.len();
        let room = if census.is_complete && census.combinations == 1 {
            room_for(most_events)
        } else if census.is_complete {
            room_for(most_events.min(USUAL_ROOM))
        } else {
            USUAL_ROOM
        };
        Ok(Self {
            study,
            tree,
            census,
            memory,
            reach: None,
            room,
        })
    }

    /// Whether it has so few paths that they are first searched by guessing.
    pub fn is_small(&self) -> bool {
        self.has_few(self.census.combinations)
    }

    fn has_few(&self, combinations: u64) -> bool {
        self.census.is_complete && combinations <= MOST_GUESSED && self.study.options.patience > 0
    }

    /// Whether its survey watches for rounds that write.
    pub fn is_watching(&self) -> bool {
        self.tree.bound.doubtful == Doubtful::Watched
    }

    /// The idle rounds that have been seen, but for those that are watched for. A space is kept only
    /// if no execution has one of those.
    pub fn possible_rounds(&self) -> impl Iterator<Item = &RoundSeen> {
        let rounds = self.tree.rounds.iter();
        rounds.filter(|round| !(round.writes && self.is_watching()))
    }

    /// Whether a thread has been seen to go on after a round that is left out of the answer. Unless
    /// the census is complete, that takes a survey.
    pub fn has_rounds_outside_answer(&self) -> bool {
        self.possible_rounds().any(|round| round.is_followed)
    }

    /// The selection of the executions that have such rounds. A flag is about a pair of events, so it
    /// needs two spare rounds only if each of the pair may be in one.
    pub fn outside_answer(&self) -> Selection {
        let has_writes = self.possible_rounds().any(|round| round.writes);
        let needs_two = has_writes || self.study.may_flag_two_onlookers();
        // A wait that can end is the beginning of a longer execution, which has all that it shows. That
        // may also have only states that the filter rejects.
        let needs_last_writes =
            self.study.can_read_last_writes() || self.study.program.filter.is_some();
        Selection::OutsideAnswer {
            most_spare: if needs_two { 2 } else { 1 },
            needs_last_writes,
        }
    }

    /// Searches with visitors from `start`.
    pub fn search<V: Visitor>(&mut self, mut query: Query, start: impl Fn() -> V) -> Searched<V> {
        query.goal.axioms = query.goal.axioms.sparing(self.study.sensitivity.spared);
        // Threads repeat some of each other's steps, so a count of them would depend on their number.
        let needs_order = matches!(query.purpose, Use::Examples | Use::EachInOrder);
        let may_share = !needs_order && !self.study.budget.is_limited();
        let threads = if may_share {
            self.study.options.threads.max(1)
        } else {
            1
        };
        let searched = self.search_in_stages(query, threads, &start);
        // Which of several threads first finds something is a matter of chance.
        let is_by_chance = match &searched.flow {
            Err(Halt::Failed(error)) => !matches!(**error, Error::Timeout),
            flow => matches!(flow, Err(Halt::Satisfied)),
        };
        if is_by_chance && searched.visitors.len() > 1 {
            return self.search_in_stages(query, 1, &start);
        }
        searched
    }

    fn search_in_stages<V: Visitor>(
        &mut self,
        query: Query,
        threads: usize,
        start: &impl Fn() -> V,
    ) -> Searched<V> {
        let mut searched = Searched {
            visitors: Vec::new(),
            flow: Ok(()),
            symmetry: None,
            steps: 0,
            twinned: CellSet::NONE,
        };
        for mut stage in self.stages(query, threads) {
            if stage.strategy != Strategy::Guessing
                && let Err(error) = self.prepare(query, &mut searched.symmetry)
            {
                searched.flow = Err(error.into());
                break;
            }
            stage.patience = stage.patience.min(query.patience - searched.steps);
            self.run_with_room(stage, query, &mut searched, start);
            if !matches!(searched.flow, Err(Halt::Large)) || searched.steps >= query.patience {
                break;
            }
        }
        searched
    }

    /// The stages of a search. The last, if there is one, never gives up.
    fn stages(&self, query: Query, threads: usize) -> impl Iterator<Item = Stage> + use<> {
        let first_patience = self.study.options.patience;
        let patience_alone = first_patience.saturating_mul(PATIENCE_ALONE);
        let census = &self.census;
        let combinations = match query.selection {
            Selection::Answer => census.answers,
            _ => census.combinations,
        };
        let is_straight = census.is_complete && census.combinations == 1;
        // The second strategy is for skipping what adds no state, and differs from the first only
        // where there are conditions.
        let needs_all = matches!(
            query.purpose,
            Use::EachInOrder | Use::Each | Use::Counts | Use::Faults
        );
        let is_about_states = !matches!(
            query.selection,
            Selection::OutsideAnswer { .. } | Selection::Cut
        );
        let has_conditions = !is_straight || !self.tree.conditions.is_empty();
        let takes_turns = !needs_all && is_about_states && has_conditions;

        let mut opening = Vec::new();
        let alone = |strategy, patience| Stage {
            strategy,
            patience,
            threads: 1,
            is_sample: false,
        };
        if self.has_few(combinations) {
            let may_gain = takes_turns
                || !is_straight
                || (uses_symmetry(query) && may_have_classes(self.study.program));
            let patience = match threads {
                _ if may_gain => first_patience,
                1 => u64::MAX,
                _ => patience_alone,
            };
            opening.push(alone(Strategy::Guessing, patience));
        }
        if query.purpose == Use::Faults {
            if census.is_complete && combinations <= MOST_BEFORE_SAMPLE {
                opening.push(alone(Strategy::Causal, first_patience));
            }
            opening.push(Stage {
                is_sample: true,
                ..alone(
                    Strategy::Causal,
                    first_patience.saturating_mul(PATIENCE_OF_SAMPLE),
                )
            });
        } else if !takes_turns && threads > 1 && patience_alone > 0 && !is_straight {
            opening.push(alone(Strategy::Causal, patience_alone));
        }
        let later = (0..).map(move |turn: u32| {
            if !takes_turns {
                return Stage {
                    strategy: Strategy::Causal,
                    patience: u64::MAX,
                    threads,
                    is_sample: false,
                };
            }
            let growth = PATIENCE_GROWTH.saturating_pow(1 + turn / 2);
            let patience = first_patience.max(1).saturating_mul(growth);
            Stage {
                strategy: [Strategy::Causal, Strategy::StateFirst][turn as usize % 2],
                patience,
                threads: if patience > patience_alone {
                    threads
                } else {
                    1
                },
                is_sample: false,
            }
        });
        opening.into_iter().chain(later)
    }

    /// Works out what a search that does not guess needs.
    fn prepare(&mut self, query: Query, symmetry: &mut Option<Symmetry>) -> Result<(), Error> {
        let study = self.study;
        if self.reach.is_none() {
            self.reach = Some(Reach::of(study, &self.memory, &self.census, &self.tree));
        }
        if symmetry.is_none() && uses_symmetry(query) && may_have_classes(study.program) {
            // Threads are ranked by coherence order, and a model that takes a set apart could tell
            // them by their numbers.
            let compiled = study.simulator.compiled(&study.foresight()?.answers)?;
            if compiled.plan.question.is_none() && compiled.facts().laws.co.is_some() {
                *symmetry = Symmetry::of(study, &self.memory, query.goal.outcome);
            }
        }
        Ok(())
    }

    /// Runs a stage, with rows as wide as it turns out to need, and presuming no more than is true.
    fn run_with_room<V: Visitor>(
        &mut self,
        stage: Stage,
        query: Query,
        searched: &mut Searched<V>,
        start: &impl Fn() -> V,
    ) {
        loop {
            if query.purpose != Use::Features {
                searched.visitors.clear();
            }
            let visitors = stage.threads.max(searched.visitors.len());
            searched.visitors.resize_with(visitors, start);
            let steps = self.run(stage, query, searched);
            match searched.flow {
                Err(Halt::Mistaken) => continue,
                Err(Halt::NoRoom) => {}
                _ => {
                    searched.steps += steps;
                    return;
                }
            }
            if let Err(error) = Error::check_limit(self.room + 1, MOST_EVENTS, "events") {
                searched.flow = Err(error.into());
                return;
            }
            self.room = room_for(self.room + 1);
        }
    }

    /// Runs a stage, and gives the steps that its first thread took.
    fn run<V: Visitor>(&mut self, stage: Stage, query: Query, searched: &mut Searched<V>) -> u64 {
        let claims = (stage.threads > 1).then(|| Claims::among(stage.threads));
        let worker = Worker {
            study: self.study,
            memory: &self.memory,
            census: &self.census,
            reach: self.reach.as_ref(),
            symmetry: searched.symmetry.as_ref(),
            query,
            stage,
            room: self.room,
            claims,
            distrusted: self.may_presume(stage, query).then_some(searched.twinned),
        };
        let [own, others @ ..] = &mut searched.visitors[..stage.threads] else {
            unreachable!("a stage has a thread");
        };
        let work = if others.is_empty() {
            worker.work(&mut self.tree, own)
        } else {
            worker.work_together(&mut self.tree, own, others)
        };
        // One thread may have seen what another has presumed not to be there.
        searched.flow = work.flow.and(work.twins.check());
        searched.twinned = searched.twinned.union(work.twins.seen);
        work.steps
    }

    /// Whether a stage may presume that a cell never gets a value twice. If one does, the stage must be
    /// sure to see that.
    fn may_presume(&self, stage: Stage, query: Query) -> bool {
        let study = self.study;
        query.selection == Selection::Short { with_answer: true }
            && stage.strategy == Strategy::Causal
            && self.tree.bound.doubtful.follows_none()
            && study.program.filter.is_none()
            && study.can_read_last_writes()
            && !may_allow_cycle(&study.simulator.whole, usize::MAX)
    }
}

fn uses_symmetry(query: Query) -> bool {
    matches!(query.purpose, Use::Counts | Use::Features | Use::Faults)
}
