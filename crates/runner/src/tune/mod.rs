//! Chooses the levers for each trial, from what earlier trials showed.
//!
//! There are far too many arms to try each, so this bandit breeds them. It keeps the few arms that
//! give the most weak outcomes a second, which are its *leaders*, and for every state the arm that
//! shows it most often, which is that state's *champion*. Its time is split between four
//! [`TrialPurpose`]s; while new states keep turning up, most goes to finding more.

mod arm;
mod draw;
mod plan;
mod timing;

use std::sync::Arc;
use std::time::Duration;

use rand::{Rng, SeedableRng};

pub use plan::{FoldPlan, Lane};
pub use timing::Timing;

use crate::settings::{Fold, Levers};
use arm::Arm;
use draw::Random;

/// How many of the best arms are kept.
const LEADERS: usize = 6;
/// The weight of the latest trial in an arm's running rate. Cores move under a guest, so old rates
/// go stale.
const FRESHNESS: f64 = 0.35;
/// What is left of a champion's rate each time that another arm shows its state. Luck fades, so
/// that one fluke does not hold the title for ever.
const CHAMPION_DECAY: f64 = 0.99;
/// States count as still turning up until the run is this many times as old as at the last new one.
const FINDING_PATIENCE: f64 = 4.0;
/// The most states that are drawn, to take the rarest of them.
const MOST_RARITY_DRAWS: usize = 32;

/// How often a random arm is folded, for a test that may be but does not have to be.
const OPTIONAL_FOLD_CHANCE: f64 = 0.7;
/// How often a trial that could change its parent's arm tries it again instead.
const REPEAT_CHANCE: f64 = 0.1;

/// How many batches a random arm runs, unless it is folded.
const EXPLORING_BATCHES: u64 = 6;
/// How long trials last that have a parent, whose speed is known.
const SHORT_TRIAL_SECONDS: f64 = 15e-6;
const USUAL_TRIAL_SECONDS: f64 = 60e-6;
const LONG_TRIAL_SECONDS: f64 = 300e-6;
/// A run of a set number of outcomes has about this many trials at least, so that even a short one
/// tries many arms.
const FEWEST_TRIALS: u64 = 256;

/// A trial is taken to last at least this long, so that rates stay finite.
const SHORTEST_SECONDS: f64 = 1e-7;
/// A trial is charged at most this long. One that the system interrupted says nothing about its
/// purpose's appetite.
const MOST_CHARGED_SECONDS: f64 = 1e-3;
/// What each trial is charged for being set up.
const SETUP_SECONDS: f64 = 3e-6;

/// What the tuner knows of one thread.
#[derive(Clone, Debug, Default)]
pub struct ThreadTraits {
    /// At how many places it can be cut; at most 32.
    pub cuts: usize,
    /// The locations that it may read.
    pub reads: Vec<usize>,
    /// The locations that it may write.
    pub writes: Vec<usize>,
}

/// The arms that make sense for a test on a machine.
#[derive(Clone, Debug)]
pub struct ArmSpace {
    /// The test's threads; at least one.
    pub threads: Vec<ThreadTraits>,
    /// How many locations it has.
    pub locations: usize,
    /// How many cores run it.
    pub cores: usize,
    /// Whether threads share cores.
    pub folded: bool,
    /// What the user has pinned.
    pub levers: Levers,
}

impl ArmSpace {
    fn cuts_threads(&self) -> bool {
        self.folded && self.levers.fold != Some(Fold::Threads)
    }
}

/// How much the user cares for a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    /// As much as for any other.
    Ordinary,
    /// No interleaving explains it.
    Weak,
    /// It is what the test asks about.
    Target,
}

/// A state that showed in a trial.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    /// Its number. States are numbered from 0 in the order in which they first show.
    pub state: usize,
    /// How often it showed.
    pub count: u64,
    pub interest: Interest,
}

/// Why a trial is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TrialPurpose {
    /// Try a random arm.
    Explore,
    /// Try an arm near one that showed a rare state: its neighbours tend to be rare too.
    Rare,
    /// Try an arm near a leader.
    Refine,
    /// Run the best leader.
    Exploit,
}

impl TrialPurpose {
    /// In the order in which they become possible.
    const ALL: [Self; 4] = [Self::Explore, Self::Rare, Self::Refine, Self::Exploit];
}

/// An arm with what it last achieved.
#[derive(Clone, Debug)]
struct RatedArm {
    arm: Arc<Arm>,
    /// Wanted outcomes a second.
    rate: f64,
    /// Instances a second.
    speed: f64,
}

impl RatedArm {
    /// The rating that one trial gives its arm, having shown `count` wanted outcomes.
    fn after(trial: &Trial, seconds: f64, count: u64) -> RatedArm {
        RatedArm {
            arm: trial.arm.clone(),
            rate: count as f64 / seconds,
            speed: trial.instances as f64 / seconds,
        }
    }

    fn has_same_arm(&self, other: &RatedArm) -> bool {
        Arc::ptr_eq(&self.arm, &other.arm)
    }

    /// Takes in a later rating of the same arm.
    fn refresh(&mut self, latest: &RatedArm) {
        self.rate += FRESHNESS * (latest.rate - self.rate);
        self.speed = latest.speed;
    }
}

/// What the tuner knows of a state.
struct KnownState {
    interest: Interest,
    /// In how many trials it has shown or been sought.
    trials: u64,
    champion: RatedArm,
}

impl KnownState {
    /// The lower this is, the more the state deserves to be sought.
    fn commonness(&self) -> u64 {
        match self.interest {
            Interest::Ordinary => 2 * self.trials,
            Interest::Weak | Interest::Target => self.trials,
        }
    }

    /// Notes that an arm has shown the state, at this rate.
    fn challenge(&mut self, challenger: RatedArm) {
        self.trials += 1;
        if self.champion.has_same_arm(&challenger) {
            self.champion.refresh(&challenger);
        } else if challenger.rate > self.champion.rate {
            self.champion = challenger;
        } else {
            self.champion.rate *= CHAMPION_DECAY;
        }
    }
}

/// One experiment to run.
pub struct Trial {
    /// The levers.
    pub arm: Arc<Arm>,
    /// How many instances to run.
    pub instances: u64,
    purpose: TrialPurpose,
}

/// The bandit.
pub struct Tuner {
    space: ArmSpace,
    /// The same with folds, once they are allowed for a test that does not need them.
    folded_space: Option<ArmSpace>,
    random: Random,
    /// The number of outcomes asked for, if that and not time is what runs out.
    outcomes: Option<u64>,
    /// By state number.
    states: Vec<KnownState>,
    /// The highest interest seen so far, and `Weak` at least. Leaders are rated by such outcomes.
    wanted: Interest,
    /// The best first.
    leaders: Vec<RatedArm>,
    /// For each purpose, what it has spent divided by its share at the time. The lowest is due.
    accounts: [f64; TrialPurpose::ALL.len()],
    /// The part of the budget spent, in seconds or in outcomes.
    spent: f64,
    /// What had been spent when a state was last new.
    spent_at_last_new: f64,
}

/// Choosing a trial.
impl Tuner {
    /// A tuner that has seen nothing.
    pub fn new(space: ArmSpace, seed: u64, outcomes: Option<u64>) -> Tuner {
        Tuner {
            space,
            folded_space: None,
            random: Random::seed_from_u64(seed),
            outcomes,
            states: Vec::new(),
            wanted: Interest::Weak,
            leaders: Vec::new(),
            accounts: [0.0; _],
            spent: 0.0,
            spent_at_last_new: 0.0,
        }
    }

    /// Lets later trials fold the test although each of its threads has a core.
    pub fn allow_folds(&mut self) {
        self.folded_space = Some(ArmSpace {
            folded: true,
            ..self.space.clone()
        });
    }

    /// The next trial.
    pub fn next_trial(&mut self) -> Trial {
        let purpose = self.due_purpose();
        let parent = self.choose_parent(purpose);
        let arm = self.breed(purpose, parent.as_ref());

        let batch = u64::from(arm.batch);
        let mut instances = match parent {
            Some(parent) => (parent.speed * self.seconds_for(purpose)) as u64,
            None if arm.plan.folded => batch,
            None => batch * EXPLORING_BATCHES,
        };
        if let Some(outcomes) = self.outcomes {
            instances = instances.min(outcomes / FEWEST_TRIALS);
        }
        let batches = instances.div_ceil(batch).max(1);
        Trial {
            arm,
            instances: batches * batch,
            purpose,
        }
    }

    /// The purpose that is furthest behind its share, among those that are possible yet.
    fn due_purpose(&mut self) -> TrialPurpose {
        let last_possible = if !self.leaders.is_empty() {
            TrialPurpose::Exploit
        } else if !self.states.is_empty() {
            TrialPurpose::Rare
        } else {
            TrialPurpose::Explore
        };
        let possible = last_possible as usize + 1;

        let mut due = TrialPurpose::Explore;
        for &purpose in &TrialPurpose::ALL[..possible] {
            if self.accounts[purpose as usize] < self.accounts[due as usize] {
                due = purpose;
            }
        }
        // A purpose that is not possible yet saves nothing up.
        let lowest_account = self.accounts[due as usize];
        self.accounts[possible..].fill(lowest_account);
        due
    }

    /// The arm that a trial's is made from, if any.
    fn choose_parent(&mut self, purpose: TrialPurpose) -> Option<RatedArm> {
        match purpose {
            TrialPurpose::Explore => None,
            TrialPurpose::Rare => Some(self.rare_champion()),
            TrialPurpose::Refine => {
                // The better of two draws favours the better leaders.
                let first = self.random.random_range(0..self.leaders.len());
                let second = self.random.random_range(0..self.leaders.len());
                Some(self.leaders[first.min(second)].clone())
            }
            TrialPurpose::Exploit => Some(self.leaders[0].clone()),
        }
    }

    /// The champion of the rarest of a few states.
    fn rare_champion(&mut self) -> RatedArm {
        let most_draws = (self.states.len() / 2).clamp(1, MOST_RARITY_DRAWS);
        let draws = self.random.random_range(1..=most_draws);
        let drawn = (0..draws).map(|_| self.random.random_range(0..self.states.len()));
        let rarest = drawn
            .min_by_key(|number| self.states[*number].commonness())
            .expect("there is at least one draw");
        // Being picked counts too, or a state that showed by a fluke would be picked for ever.
        self.states[rarest].trials += 1;
        self.states[rarest].champion.clone()
    }

    fn breed(&mut self, purpose: TrialPurpose, parent: Option<&RatedArm>) -> Arc<Arm> {
        // A mutation stays in the space of its parent.
        let folds = match parent {
            Some(parent) => parent.arm.plan.folded,
            None => self.random.random_bool(OPTIONAL_FOLD_CHANCE),
        };
        let space = match &self.folded_space {
            Some(folded_space) if folds => folded_space,
            _ => &self.space,
        };
        let Some(parent) = parent else {
            return Arc::new(Arm::random(space, &mut self.random));
        };
        if purpose == TrialPurpose::Exploit || self.random.random_bool(REPEAT_CHANCE) {
            return parent.arm.clone();
        }
        Arc::new(parent.arm.mutated(space, &mut self.random))
    }

    /// How long a trial should last. Every trial runs at least one batch.
    fn seconds_for(&self, purpose: TrialPurpose) -> f64 {
        let may_fold = self.space.folded || self.folded_space.is_some();
        match purpose {
            // Which state a folded arm gives is mostly settled by its plan, so one batch tells.
            TrialPurpose::Rare if self.is_still_finding() && may_fold => 0.0,
            TrialPurpose::Rare if self.is_still_finding() => SHORT_TRIAL_SECONDS,
            TrialPurpose::Exploit => LONG_TRIAL_SECONDS,
            _ => USUAL_TRIAL_SECONDS,
        }
    }

    fn is_still_finding(&self) -> bool {
        self.spent < FINDING_PATIENCE * self.spent_at_last_new
    }
}

/// Learning from a trial.
impl Tuner {
    /// The arm that gives the most weak outcomes, if any arm has given one.
    pub fn best(&self) -> Option<&Arm> {
        self.leaders.first().map(|leader| &*leader.arm)
    }

    /// Learns from a trial. `sightings` has each state that showed once, by rising number.
    pub fn record(&mut self, trial: &Trial, elapsed: Duration, sightings: &[Sighting]) {
        let seconds = elapsed.as_secs_f64().max(SHORTEST_SECONDS);
        self.charge(trial, seconds);
        for sighting in sightings {
            self.note_sighting(sighting, RatedArm::after(trial, seconds, sighting.count));
        }
        let wanted_count = sightings
            .iter()
            .filter(|sighting| sighting.interest == self.wanted)
            .map(|sighting| sighting.count)
            .sum();
        self.rank(RatedArm::after(trial, seconds, wanted_count));
    }

    /// Puts a trial's cost on the account of its purpose.
    fn charge(&mut self, trial: &Trial, seconds: f64) {
        let cost = if self.outcomes.is_some() {
            trial.instances as f64
        } else {
            seconds.min(MOST_CHARGED_SECONDS) + SETUP_SECONDS
        };
        self.spent += cost;
        self.accounts[trial.purpose as usize] += cost / self.share(trial.purpose);
    }

    /// A purpose's share of the budget for now. `docs/runner.md` has them as a table.
    fn share(&self, purpose: TrialPurpose) -> f64 {
        let seeking_states = if self.is_still_finding() { 0.9 } else { 0.2 };
        let raising_the_rate = 1.0 - seeking_states;
        match purpose {
            TrialPurpose::Explore => seeking_states * 0.3,
            TrialPurpose::Rare => seeking_states * 0.7,
            TrialPurpose::Refine => raising_the_rate * 0.3,
            TrialPurpose::Exploit => raising_the_rate * 0.7,
        }
    }

    /// Notes a state, given the rate at which the trial's arm showed it.
    fn note_sighting(&mut self, sighting: &Sighting, rated: RatedArm) {
        // The leaders were rated by outcomes that now matter less.
        if sighting.interest > self.wanted {
            self.wanted = sighting.interest;
            self.leaders.clear();
        }
        if let Some(known) = self.states.get_mut(sighting.state) {
            known.challenge(rated);
            return;
        }
        // Sightings come by rising number, so a new state's is the next one.
        self.states.push(KnownState {
            interest: sighting.interest,
            trials: 1,
            champion: rated,
        });
        self.spent_at_last_new = self.spent;
    }

    /// Brings the leaders up to date with an arm's latest rating.
    fn rank(&mut self, latest: RatedArm) {
        let mut leaders = self.leaders.iter_mut();
        if let Some(leader) = leaders.find(|leader| leader.has_same_arm(&latest)) {
            leader.refresh(&latest);
        } else if latest.rate > 0.0 {
            self.leaders.push(latest);
        }
        self.leaders
            .sort_by(|one, other| other.rate.total_cmp(&one.rate));
        self.leaders.truncate(LEADERS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Layout;

    const BEST_BATCH: u32 = 200;

    /// What a made-up machine shows, on which only sparse batches of about [`BEST_BATCH`] do well.
    fn sightings(trial: &Trial) -> Vec<Sighting> {
        let distance = u64::from(trial.arm.batch.abs_diff(BEST_BATCH));
        let mut weak = trial.instances / (2 + distance / 8);
        if trial.arm.layout != Layout::Sparse {
            weak /= 4;
        }
        let mut sightings = vec![Sighting {
            state: 0,
            count: trial.instances - weak,
            interest: Interest::Ordinary,
        }];
        if weak > 0 {
            sightings.push(Sighting {
                state: 1,
                count: weak,
                interest: Interest::Weak,
            });
        }
        sightings
    }

    #[test]
    fn it_finds_a_narrow_optimum_and_keeps_exploring() {
        let traits = ThreadTraits {
            cuts: 1,
            reads: vec![0],
            writes: vec![1],
        };
        let space = ArmSpace {
            threads: vec![traits; 2],
            locations: 2,
            cores: 2,
            folded: false,
            levers: Levers::default(),
        };
        let mut tuner = Tuner::new(space, 7, None);
        let mut late = 0;
        let mut late_and_good = 0;
        for round in 0..4000 {
            let trial = tuner.next_trial();
            let elapsed = Duration::from_nanos(trial.instances * 20);
            tuner.record(&trial, elapsed, &sightings(&trial));
            if round < 2000 {
                continue;
            }
            late += trial.instances;
            if trial.arm.batch.abs_diff(BEST_BATCH) < 16 && trial.arm.layout == Layout::Sparse {
                late_and_good += trial.instances;
            }
        }
        let most_but_not_all = late / 2..late * 19 / 20;
        assert!(
            most_but_not_all.contains(&late_and_good),
            "{late_and_good} of {late}"
        );
    }
}
