//! The child's first thread: it starts the teams, and is then their watchdog.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use itertools::Itertools;

use super::budget::Budget;
use super::code::CodeCache;
use super::library::Stop;
use super::team::Team;
use super::{CodePlace, CountedState, Failure, Job, Observations, lock};
use crate::Fault;
use crate::os::{self, CaughtFault, ChildThread, WantsMore};
use crate::settings::Affinity;

/// How often the watchdog wakes. It takes a core from the test each time.
const TICK: Duration = Duration::from_millis(20);
/// How many ticks the teams get to stop when asked, before what they have seen is reported anyway.
const GRACE_TICKS: u32 = 15;
/// How many looks are taken at the threads of a team that is stuck.
const HANG_SAMPLES: usize = 200;

/// What a leader says when it has finished, and any thread when it has failed.
type Ending = Result<(), Failure>;

/// A team, as the watchdog sees it.
struct WatchedTeam {
    team: &'static Team<'static>,
    threads: Vec<ChildThread>,
    /// How often its cores had met when that was last seen to change.
    meetings: u64,
    /// The process's processor time then.
    last_progress: Duration,
}

/// The running teams.
pub struct Crew {
    job: &'static Job<'static>,
    code: &'static CodeCache,
    budget: &'static Budget,
    teams: Vec<WatchedTeam>,
    endings: Receiver<Ending>,
}

/// Gives a value the life of the child, whose threads are never joined.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Crew {
    /// Starts every team that there is room for.
    pub fn start(job: &'static Job<'static>) -> Result<Crew, Failure> {
        os::catch_faults()?;
        let (sender, endings) = mpsc::channel();
        let mut crew = Crew {
            job,
            code: leak(CodeCache::default()),
            budget: leak(Budget::new(job)),
            teams: Vec::new(),
            endings,
        };
        for (number, cpus) in job.teams.iter().enumerate() {
            let seed = job.seed.wrapping_add(number as u64);
            let team = match Team::new(job, crew.code, crew.budget, seed) {
                // The teams share one budget, so fewer of them still collect all the outcomes.
                Err(Failure::NoRoom) if number > 0 => break,
                team => leak(team?),
            };
            let mut threads = Vec::new();
            for (core, &cpu) in cpus.iter().enumerate() {
                let sender = sender.clone();
                let thread = ChildThread::spawn(move || serve(team, core, cpu, &sender))?;
                threads.push(thread);
            }
            crew.teams.push(WatchedTeam {
                team,
                threads,
                meetings: 0,
                last_progress: Duration::ZERO,
            });
        }
        Ok(crew)
    }

    /// Waits until the teams have finished, or one of them has failed.
    pub fn watch(mut self, wants_more: WantsMore) -> Result<Observations, Failure> {
        let mut running = self.teams.len();
        let mut ticks_since_stop = 0;
        while running > 0 && ticks_since_stop < GRACE_TICKS {
            if let Ok(ending) = self.endings.recv_timeout(TICK) {
                ending?;
                running -= 1;
                continue;
            }
            if let Some(caught) = os::first_fault() {
                return Err(self.place_fault(caught));
            }
            if !wants_more() {
                self.budget.stop();
                ticks_since_stop += 1;
            }
            self.check_progress(running)?;
        }
        let mut observations = self.observations();
        observations.was_interrupted = ticks_since_stop > 0;
        Ok(observations)
    }

    /// What says which part of the test the instruction at an address is.
    fn locator(&self) -> impl Fn(usize) -> Option<CodePlace> {
        let line_tables = self.job.binary.and_then(|own| own.library.line_tables());
        move |address| match &line_tables {
            Some(line_tables) => line_tables.locate(address),
            None => self.code.locate(address),
        }
    }

    fn place_fault(&self, caught: CaughtFault) -> Failure {
        if let Some(Stop { place, fault }) = self.job.binary.and_then(|own| own.library.stop()) {
            return Failure::Fault { place, fault };
        }
        let fault = caught.fault;
        let locate = self.locator();
        match locate(caught.instruction) {
            Some(place) => Failure::Fault { place, fault },
            None => Failure::System(format!(
                "the harness was hit by a fault: some thread {fault}"
            )),
        }
    }

    /// Fails if the cores of some team have not met for too long. That is counted in processor
    /// time, so that a loaded or suspended machine is not taken for a hung test.
    fn check_progress(&mut self, running_teams: usize) -> Result<(), Failure> {
        let now = os::processor_time()?;
        // Every thread of every running team adds to the process's time.
        let busy_threads = running_teams * self.job.space.cores;
        let limit = self.job.settings.watchdog * busy_threads as u32;
        for watched in &mut self.teams {
            let meetings = watched.team.barrier.meetings();
            if meetings != watched.meetings || watched.team.is_done.load(Ordering::Acquire) {
                watched.meetings = meetings;
                watched.last_progress = now;
            }
        }
        let is_stuck = |watched: &&WatchedTeam| now - watched.last_progress > limit;
        match self.teams.iter().find(is_stuck) {
            Some(stuck) => Err(self.place_hang(&stuck.threads)),
            None => Ok(()),
        }
    }

    /// Finds the loop that a team is stuck in, by looking at its threads until one is seen in it
    /// often.
    fn place_hang(&self, threads: &[ChildThread]) -> Failure {
        let locate = self.locator();
        let samples = threads.iter().cycle().take(HANG_SAMPLES);
        let times_seen = samples
            .filter_map(|thread| locate(thread.sample_instruction()))
            .filter(|place| self.job.prepared.threads[place.thread].loops)
            .counts();
        // A line of the test tells the user more than the code around it does.
        let likeliest = times_seen
            .into_iter()
            .max_by_key(|(place, count)| (place.line.is_some(), *count));
        let Some((place, _)) = likeliest else {
            return Failure::System("its threads have stopped making progress".into());
        };
        let fault = Fault::Hang(self.job.settings.watchdog.as_secs_f64());
        Failure::Fault { place, fault }
    }

    /// What the teams have seen so far.
    fn observations(&self) -> Observations {
        let mut all = Observations {
            states: Vec::new(),
            best_arm: None,
            folded_instances: 0,
            teams: self.teams.len(),
            was_interrupted: false,
        };
        for watched in &self.teams {
            let findings = lock(&watched.team.findings);
            for seen in &findings.histogram.seen {
                all.states.push(CountedState::new(&seen.state, seen.count));
            }
            all.folded_instances += findings.folded_instances;
            if all.best_arm.is_none() {
                all.best_arm.clone_from(&findings.best_arm);
            }
        }
        all
    }
}

/// The life of the thread that is one core of a team.
fn serve(team: &Team, core: usize, cpu: usize, endings: &Sender<Ending>) {
    // If the watchdog no longer listens, the process is about to end.
    let tell = |ending: Ending| _ = endings.send(ending);
    if team.job.ways.pins
        && team.job.settings.affinity != Affinity::Unpinned
        && let Err(error) = os::pin(cpu)
    {
        tell(Err(Failure::System(format!("CPU {cpu}: {error}"))));
        return;
    }
    if core == 0 {
        tell(team.lead());
    } else {
        team.follow(core);
    }
}
