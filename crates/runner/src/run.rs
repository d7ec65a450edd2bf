//! From a test and settings to a record: checks the test, chooses the CPUs and runs the harness.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use litmuskit_arch::encoder::Encoder;
use litmuskit_arch::{ByteOrder, Test};
use litmuskit_emit::{Areas, Code, Prepared, ThreadForm, Usage, emit_thread};
use litmuskit_format::log::Record;
use litmuskit_format::{LineItem, Located, Span, ThreadId, Value};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::compiled::Binary;
use crate::harness::{self, CodePlace, Failure, Job, ThreadSwitch};
use crate::record::record;
use crate::settings::{Affinity, Fold, Settings};
use crate::tune::{ArmSpace, ThreadTraits};
use crate::{Cause, CompiledTest, Host, RunError, Ways, os};

/// More copies of a test than this would only use memory.
const MOST_TEAMS: usize = 32;

/// How to run tests. It holds no state, so any number of runs may share it, at once or in turn.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    /// The machine.
    pub host: &'a Host,
    /// The settings.
    pub settings: &'a Settings,
    /// Asked many times a second. Once it says yes, a run ends early with what it has seen.
    pub stop: &'a (dyn Fn() -> bool + Sync),
}

impl Runner<'_> {
    /// Runs a test. Given the states that it has under SC, as logs show them, the tuner seeks all
    /// the others; otherwise it seeks what the condition asks about.
    pub fn run(
        &self,
        test: &Test,
        sc_states: Option<&HashSet<Vec<Value>>>,
    ) -> Result<Record, RunError> {
        if !test.arch.is_assembly() {
            let compiled = self.compile(&[test]).remove(0)?;
            return self.run_compiled(&compiled, sc_states);
        }
        let prepared = self.admit(test)?;
        self.run_prepared(test, &prepared, None, sc_states, ThreadSwitch::Fenced)
    }

    /// The same for a test that has been [compiled](Self::compile), which is quicker for many.
    pub fn run_compiled(
        &self,
        compiled: &CompiledTest,
        sc_states: Option<&HashSet<Vec<Value>>>,
    ) -> Result<Record, RunError> {
        let CompiledTest { prepared, binary } = compiled;
        let test = &prepared.test;
        self.run_prepared(
            test,
            prepared,
            Some(binary),
            sc_states,
            ThreadSwitch::Fenced,
        )
    }

    /// Runs a test, which is given both as it was written and as it has been admitted.
    fn run_prepared(
        &self,
        test: &Test,
        prepared: &Prepared,
        binary: Option<&Binary>,
        sc_states: Option<&HashSet<Vec<Value>>>,
        switch: ThreadSwitch,
    ) -> Result<Record, RunError> {
        let start = Instant::now();
        let settings = self.settings;
        let cpus = self.host.cpus(settings);
        let space = arm_space(prepared, settings, cpus.len()).map_err(Cause::anywhere)?;
        let seed = settings.seed.unwrap_or_else(fresh_seed);
        let job = Job {
            prepared,
            binary,
            encoder: self.encoder_for(test)?,
            settings,
            sc_states,
            teams: share_out(cpus, space.cores, self.host.quota, settings, seed),
            space,
            seed,
            switch,
            ways: self.host.ways,
        };
        let observations =
            harness::run(&job, self.stop).map_err(|failure| place_failure(&job, failure))?;
        let mut record = record(test, self.host, &job, &observations);
        record.seconds = Some(start.elapsed().as_secs_f64());
        Ok(record)
    }

    /// This processor's encoder, or why a test cannot run here.
    fn encoder_for(&self, test: &Test) -> Result<&'static dyn Encoder, RunError> {
        match self.host.encoder_for(test) {
            Some(encoder) => Ok(encoder),
            None if !os::RUNS_TESTS => Err(Cause::OtherSystem.anywhere()),
            None if test.arch.is_assembly() => {
                Err(Cause::OtherProcessor(test.arch.name()).anywhere())
            }
            None if self.host.ways.forks => Err(Cause::OtherSystem.anywhere()),
            None => Err(Cause::CElsewhere.anywhere()),
        }
    }

    /// Checks all that can be checked of a test before a process is started.
    pub(crate) fn admit(&self, test: &Test) -> Result<Prepared, RunError> {
        prepare(test, self.encoder_for(test)?, self.host.ways)
    }
}

/// Analyses a test for a processor and its system, and refuses one that they cannot run.
pub(crate) fn prepare(
    test: &Test,
    encoder: &dyn Encoder,
    ways: Ways,
) -> Result<Prepared, RunError> {
    let mut prepared = Prepared::new(test).map_err(Located::widen)?;
    prepared.cache_line = encoder.conventions().cache_line.max(ways.least_cache_line);
    if prepared.addresses.need_low_memory && !ways.has_low_memory {
        return Err(Cause::NarrowPointer.anywhere());
    }
    if prepared.mixes_sizes && prepared.program.byte_order != ByteOrder::Little {
        return Err(Cause::ByteOrder.anywhere());
    }
    let Code::Assembly(code) = &prepared.code else {
        return Ok(prepared);
    };
    // Here an instruction that cannot be encoded still gets an error with its place.
    let areas = Areas::of(&prepared);
    for thread in 0..prepared.threads.len() {
        let form = ThreadForm::whole(thread);
        if let Err(error) = emit_thread(&prepared, code, form, &areas.starts, Usage::Run) {
            let cause = litmuskit_emit::Cause::Test(error.error);
            return Err(error.span.error(Cause::Code(cause)));
        }
    }
    Ok(prepared)
}

/// What the tuner may choose from, for a test on so many CPUs.
pub(crate) fn arm_space(
    prepared: &Prepared,
    settings: &Settings,
    cpus: usize,
) -> Result<ArmSpace, Cause> {
    let threads = prepared.threads.len();
    if cpus == 0 {
        return Err(Cause::NoCpus);
    }
    if threads > cpus && settings.levers.fold == Some(Fold::Never) {
        return Err(Cause::TooFewCpus { threads, cpus });
    }
    let traits = prepared.threads.iter().map(|thread| ThreadTraits {
        cuts: thread.cuts,
        reads: thread.reads.clone(),
        writes: thread.writes.clone(),
    });
    Ok(ArmSpace {
        threads: traits.collect(),
        locations: prepared.program.locations.len(),
        cores: threads.min(cpus),
        folded: threads > cpus || settings.levers.fold == Some(Fold::Always),
        levers: settings.levers,
    })
}

/// A random seed of 32 bits, which is short enough to be typed again.
fn fresh_seed() -> u64 {
    RandomState::new().hash_one(0) >> 32
}

/// Shares CPUs, given with neighbours next to each other, out among teams of `cores` each. Together
/// they keep to any `quota` of busy CPUs, or the system would stop them all for part of each period. But one team always
/// gets its cores, since folding would hide more.
fn share_out(
    mut cpus: Vec<usize>,
    cores: usize,
    quota: Option<usize>,
    settings: &Settings,
    seed: u64,
) -> Vec<Vec<usize>> {
    let mut teams = MOST_TEAMS.min(cpus.len() / cores);
    if settings.instances > 0 {
        teams = teams.min(settings.instances);
    } else if let Some(quota) = quota {
        teams = teams.min(quota / cores).max(1);
    }
    let teams_of_neighbours = match settings.affinity {
        _ if settings.levers.placement.is_some() => teams,
        Affinity::Close | Affinity::Unpinned => teams,
        Affinity::Auto => teams / 2,
        Affinity::Random => 0,
    };
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    cpus[teams_of_neighbours * cores..].shuffle(&mut random);
    let groups = cpus.chunks(cores).take(teams);
    groups.map(<[usize]>::to_vec).collect()
}

/// Places a failure in the test that was run, whose macros have been written out.
fn place_failure(job: &Job, failure: Failure) -> RunError {
    match failure {
        Failure::Fault { place, fault } => {
            let thread = ThreadId(place.thread as u16);
            span_of(job, place).error(Cause::Fault(thread, fault))
        }
        Failure::States(limit) => Cause::States(limit).anywhere(),
        Failure::NoRoom => Cause::Code(litmuskit_emit::Cause::NoRoom).anywhere(),
        Failure::NoExecutableMemory => Cause::NoExecutableMemory.anywhere(),
        Failure::System(message) => Cause::System(message).anywhere(),
    }
}

fn span_of(job: &Job, place: CodePlace) -> Span {
    if let Some(binary) = job.binary {
        let origin = place.line.map(|line| binary.library.source.origin(line));
        return origin.and_then(|origin| origin.span).unwrap_or_default();
    }
    let lines = &job.prepared.test.threads[place.thread];
    if let Some(line) = place.line {
        return lines[line].span;
    }
    // A thread caught between two rounds of a loop is at one of its labels.
    let label = lines
        .iter()
        .find(|line| matches!(line.item, LineItem::Label(_)));
    label.map(|line| line.span).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use itertools::Itertools;
    use litmuskit_arch::parse_test;
    use litmuskit_format::Source;

    use super::*;

    /// Two readers that disagree on the order of two writes: TSO forbids it. It is exactly what
    /// appears if a thread can read the stores of the one before it on its core while they are
    /// still in the buffer.
    const IRIW: &str = r"X86 IRIW
        {}
        P0         | P1         | P2          | P3          ;
        MOV [x],$1 | MOV [y],$1 | MOV EAX,[x] | MOV EAX,[y] ;
                   |            | MOV EBX,[y] | MOV EBX,[x] ;
        exists (2:EAX=1 /\ 2:EBX=0 /\ 3:EAX=1 /\ 3:EBX=0)";

    #[test]
    #[cfg_attr(
        not(all(target_arch = "x86_64", target_os = "linux")),
        ignore = "it runs x86 code"
    )]
    fn a_fold_without_its_fence_is_caught() {
        let test = parse_test(&Source::new("IRIW", IRIW)).unwrap();
        let host = Host::detect();
        let sightings = |switch, seconds| {
            let settings = Settings {
                avail: 2,
                time: Some(Duration::from_secs(seconds)),
                until_seen: true,
                ..Settings::default()
            };
            let runner = Runner {
                host: &host,
                settings: &settings,
                stop: &|| false,
            };
            let prepared = runner.admit(&test).unwrap();
            let record = runner.run_prepared(&test, &prepared, None, None, switch);
            record.unwrap().satisfying
        };
        if host.topology.cpus().len() >= 2 {
            assert!(sightings(ThreadSwitch::Unfenced, 60) > 0);
        } else {
            // One CPU sees its own stores in order, so there a sighting would be made up, fence or
            // no fence.
            assert_eq!(sightings(ThreadSwitch::Unfenced, 1), 0);
        }
        assert_eq!(sightings(ThreadSwitch::Fenced, 1), 0);
    }

    #[test]
    fn copies_get_cpus_of_their_own() {
        let share = |settings: Settings| share_out((0..9).collect(), 2, None, &settings, 5);

        let teams = share(Settings::default());
        assert_eq!(teams[..2], [[0, 1], [2, 3]]);
        assert_eq!(teams.len(), 4);
        assert!(teams.iter().flatten().all_unique());

        let one_close = Settings {
            instances: 1,
            affinity: Affinity::Close,
            ..Settings::default()
        };
        assert_eq!(share(one_close), [[0, 1]]);

        let too_many = Settings {
            instances: 99,
            ..Settings::default()
        };
        assert_eq!(share(too_many).len(), 4);
    }

    #[test]
    fn a_quota_limits_the_copies_and_not_the_cores_of_one() {
        let share = |quota| share_out((0..64).collect(), 4, Some(quota), &Settings::default(), 5);
        assert_eq!(share(9).len(), 2);
        assert_eq!(share(1).concat().len(), 4);
    }
}
