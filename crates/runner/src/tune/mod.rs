//! Chooses the levers for each trial, from what earlier trials showed.
//!
//! There are far too many arms to try each, so this bandit breeds them. It keeps the few arms that
//! give the most weak outcomes a second, and for every state the arm that shows it most often. Its
//! time is split between four [`Purpose`]s; while new states keep turning up, most goes to finding
//! more.

mod arm;
mod plan;

use std::sync::Arc;
use std::time::Duration;

use rand::{Rng, SeedableRng};

pub use arm::Arm;
pub use plan::Timing;

use crate::settings::{Fold, Levers};

type Random = rand_pcg::Pcg64Mcg;

/// How many of the best arms are kept.
const LEADERS: usize = 6;
/// The weight of the latest trial in an arm's running rate. Cores move under a guest, so old rates
/// go stale.
const FRESHNESS: f64 = 0.35;

/// What the tuner knows of one thread.
#[derive(Clone, Debug, Default)]
pub struct ThreadFacts {
    /// At how many places it can be cut; at most 32.
    pub cuts: usize,
    /// The locations that it may read.
    pub reads: Vec<usize>,
    /// The locations that it may write.
    pub writes: Vec<usize>,
}

/// The arms that make sense for a test on a machine.
#[derive(Clone, Debug)]
pub struct Space {
    /// The test's threads; at least one.
    pub threads: Vec<ThreadFacts>,
    /// How many locations it has.
    pub locations: usize,
    /// How many cores run it.
    pub cores: usize,
    /// Whether threads share cores.
    pub folded: bool,
    /// What the user has pinned.
    pub levers: Levers,
}

impl Space {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    /// Try a random arm.
    Explore,
    /// Try an arm near one that showed a rare state: its neighbours tend to be rare too.
    Rare,
    /// Try an arm near a leader.
    Refine,
    /// Run the best leader.
    Exploit,
}

/// An arm with what it last achieved.
#[derive(Clone, Debug)]
struct Rated {
    arm: Arc<Arm>,
    /// Wanted outcomes a second.
    rate: f64,
    /// Instances a second.
    speed: f64,
}

impl Rated {
    fn refresh(&mut self, latest: &Rated) {
        self.rate += FRESHNESS * (latest.rate - self.rate);
        self.speed = latest.speed;
    }
}

struct State {
    interest: Interest,
    /// In how many trials it has shown or been sought.
    trials: u64,
    champion: Rated,
}

/// One experiment to run.
pub struct Trial {
    /// The levers.
    pub arm: Arc<Arm>,
    /// How many instances to run.
    pub instances: u64,
    purpose: Purpose,
}

/// The bandit.
pub struct Tuner {
    space: Space,
    /// The same with folds, once they are allowed for a test that does not need them.
    folds: Option<Space>,
    random: Random,
    /// The number of outcomes asked for, if that and not time is what runs out.
    outcomes: Option<u64>,
    /// By state number.
    states: Vec<State>,
    /// Best first, by outcomes of the highest interest seen so far.
    leaders: Vec<Rated>,
    wanted: Interest,
    /// For each purpose, what it has spent divided by its share at the time.
    accounts: [f64; 4],
    /// The part of the budget spent, in seconds or outcomes, and where it stood when a state was
    /// last new.
    spent: f64,
    last_new: f64,
}

impl Tuner {
    /// A tuner that has seen nothing.
    pub fn new(space: Space, seed: u64, outcomes: Option<u64>) -> Tuner {
        Tuner {
            space,
            folds: None,
            random: Random::seed_from_u64(seed),
            outcomes,
            states: Vec::new(),
            leaders: Vec::new(),
            wanted: Interest::Weak,
            accounts: [0.0; 4],
            spent: 0.0,
            last_new: 0.0,
        }
    }

    /// Lets later trials fold the test although each of its threads has a core.
    pub fn allow_folds(&mut self) {
        self.folds.get_or_insert_with(|| Space {
            folded: true,
            ..self.space.clone()
        });
    }

    /// The arm that gives the most weak outcomes, if any arm has given one.
    pub fn best(&self) -> Option<&Arm> {
        self.leaders.first().map(|leader| &*leader.arm)
    }

    fn still_finding(&self) -> bool {
        self.spent < 4.0 * self.last_new
    }

    fn share(&self, purpose: Purpose) -> f64 {
        let search = if self.still_finding() { 0.9 } else { 0.2 };
        match purpose {
            Purpose::Explore => search * 0.3,
            Purpose::Rare => search * 0.7,
            Purpose::Refine => (1.0 - search) * 0.3,
            Purpose::Exploit => (1.0 - search) * 0.7,
        }
    }

    /// The next trial.
    pub fn next(&mut self) -> Trial {
        use Purpose::{Exploit, Explore, Rare, Refine};
        let open = if self.leaders.is_empty() {
            1 + usize::from(!self.states.is_empty())
        } else {
            4
        };
        let account = |purpose: &Purpose| self.accounts[*purpose as usize];
        let purposes = [Explore, Rare, Refine, Exploit].into_iter().take(open);
        let purpose = purposes
            .min_by(|a, b| account(a).total_cmp(&account(b)))
            .unwrap_or(Explore);
        // A purpose that is closed saves nothing up.
        let now = account(&purpose);
        self.accounts[open..].fill(now);

        let (parent, seconds) = match purpose {
            Explore => (None, 0.0),
            // Which state a folded arm gives is mostly settled by its plan, so one batch tells.
            Rare if self.still_finding() && (self.space.folded || self.folds.is_some()) => {
                (Some(self.rare_champion()), 0.0)
            }
            Rare => (
                Some(self.rare_champion()),
                if self.still_finding() { 15e-6 } else { 60e-6 },
            ),
            Refine => {
                let mut draw = || self.random.random_range(0..self.leaders.len());
                let leader = draw().min(draw());
                (Some(self.leaders[leader].clone()), 60e-6)
            }
            Exploit => (Some(self.leaders[0].clone()), 300e-6),
        };
        let folded = parent.as_ref().map_or_else(
            || self.random.random_bool(0.7),
            |parent| parent.arm.plan.folded,
        );
        let space = self
            .folds
            .as_ref()
            .filter(|_| folded)
            .unwrap_or(&self.space);
        let arm = match &parent {
            None => Arc::new(Arm::random(space, &mut self.random)),
            Some(parent) if purpose == Exploit || self.random.random_bool(0.1) => {
                parent.arm.clone()
            }
            Some(parent) => Arc::new(parent.arm.mutated(space, &mut self.random)),
        };
        let batch = u64::from(arm.batch);
        let instances = parent.map_or(batch * if arm.plan.folded { 1 } else { 6 }, |parent| {
            (parent.speed * seconds) as u64
        });
        // Even a short run tries many arms.
        let instances = instances.min(self.outcomes.map_or(u64::MAX, |outcomes| outcomes / 256));
        Trial {
            arm,
            instances: instances.div_ceil(batch).max(1) * batch,
            purpose,
        }
    }

    /// The champion of the rarest of a few states.
    fn rare_champion(&mut self) -> Rated {
        let draws = self
            .random
            .random_range(1..=(self.states.len() / 2).clamp(1, 32));
        let drawn = (0..draws).map(|_| self.random.random_range(0..self.states.len()));
        let rarity = |state: &State| {
            state.trials
                * if state.interest == Interest::Ordinary {
                    2
                } else {
                    1
                }
        };
        let rarest = drawn
            .min_by_key(|number| rarity(&self.states[*number]))
            .unwrap_or(0);
        // Being picked counts too, or a state that showed by a fluke would be picked for ever.
        self.states[rarest].trials += 1;
        self.states[rarest].champion.clone()
    }

    /// Learns from a trial. `seen` gives the count and interest of each state that showed, by
    /// rising state number; states are numbered in the order in which they first show.
    pub fn record(&mut self, trial: &Trial, elapsed: Duration, seen: &[(usize, u64, Interest)]) {
        let seconds = elapsed.as_secs_f64().max(1e-7);
        let rated = |count: u64| Rated {
            arm: trial.arm.clone(),
            rate: count as f64 / seconds,
            speed: trial.instances as f64 / seconds,
        };
        // A trial that the system interrupted says nothing about its purpose's appetite.
        let cost = if self.outcomes.is_some() {
            trial.instances as f64
        } else {
            seconds.min(1e-3) + 3e-6
        };
        self.spent += cost;
        self.accounts[trial.purpose as usize] += cost / self.share(trial.purpose);

        for &(number, count, interest) in seen {
            let latest = rated(count);
            if interest > self.wanted {
                self.wanted = interest;
                self.leaders.clear();
            }
            let Some(state) = self.states.get_mut(number) else {
                self.states.push(State {
                    interest,
                    trials: 1,
                    champion: latest,
                });
                self.last_new = self.spent;
                continue;
            };
            state.trials += 1;
            if Arc::ptr_eq(&state.champion.arm, &trial.arm) {
                state.champion.refresh(&latest);
            } else if latest.rate > state.champion.rate {
                state.champion = latest;
            } else {
                // Luck fades, so that one fluke does not hold the title for ever.
                state.champion.rate *= 0.99;
            }
        }

        let latest = rated(
            seen.iter()
                .filter(|state| state.2 == self.wanted)
                .map(|state| state.1)
                .sum(),
        );
        match self
            .leaders
            .iter_mut()
            .find(|leader| Arc::ptr_eq(&leader.arm, &trial.arm))
        {
            Some(leader) => leader.refresh(&latest),
            None if latest.rate > 0.0 => self.leaders.push(latest),
            None => {}
        }
        self.leaders.sort_by(|a, b| b.rate.total_cmp(&a.rate));
        self.leaders.truncate(LEADERS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Layout;

    #[test]
    fn it_finds_a_narrow_optimum_and_keeps_exploring() {
        let facts = ThreadFacts {
            cuts: 1,
            reads: vec![0],
            writes: vec![1],
        };
        let space = Space {
            threads: vec![facts; 2],
            locations: 2,
            cores: 2,
            folded: false,
            levers: Levers::default(),
        };
        let mut tuner = Tuner::new(space, 7, None);
        let (mut late, mut late_good) = (0, 0);
        for round in 0..4000 {
            let trial = tuner.next();
            // A made-up machine, on which only sparse batches of about 200 do well.
            let distance = u64::from(trial.arm.batch.abs_diff(200));
            let weak = trial.instances
                / (2 + distance / 8)
                / if trial.arm.layout == Layout::Sparse {
                    1
                } else {
                    4
                };
            let seen = [
                (0, trial.instances - weak, Interest::Ordinary),
                (1, weak, Interest::Weak),
            ];
            tuner.record(
                &trial,
                Duration::from_nanos(trial.instances * 20),
                &seen[..1 + usize::from(weak > 0)],
            );
            if round >= 2000 {
                late += trial.instances;
                late_good += if distance < 16 && trial.arm.layout == Layout::Sparse {
                    trial.instances
                } else {
                    0
                };
            }
        }
        assert!(
            (late / 2..late * 19 / 20).contains(&late_good),
            "{late_good} of {late}"
        );
    }
}
