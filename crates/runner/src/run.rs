//! From a test and settings to a record: chooses the CPUs, runs the harness, and writes down how it
//! went.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use itertools::Itertools;
use litmuskit_arch::{ByteOrder, Test};
use litmuskit_format::log::{Origin, Record, Row};
use litmuskit_format::{Item, Located, Name, ThreadId, Value};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::emit::{self, Usage, Variant};
use crate::harness::{self, Failure, Geometry, Job, Report};
use crate::settings::{Affinity, Fold, Settings};
use crate::subject::Subject;
use crate::tune::Space;
use crate::{Cause, Host, RunError, host};

/// More copies of a test than this would only use memory.
const MAX_TEAMS: usize = 32;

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

impl Host {
    /// The CPUs that runs with these settings use, neighbours next to each other.
    pub fn cpus(&self, settings: &Settings) -> Vec<usize> {
        let mut cpus = match settings.preset {
            Some(shape) => self.topology.select(shape).unwrap_or_default(),
            None => self.topology.cpus(),
        };
        if !settings.cpus.is_empty() {
            cpus = settings
                .cpus
                .iter()
                .copied()
                .filter(|cpu| cpus.contains(cpu))
                .collect();
        }
        cpus.truncate(if settings.avail == 0 {
            usize::MAX
        } else {
            settings.avail
        });
        cpus
    }

    /// Whether a test is for this machine's processor.
    pub fn runs(&self, test: &Test) -> bool {
        host::SUPPORTED
            && test
                .arch
                .encoder()
                .is_some_and(|it| it.conventions().host == std::env::consts::ARCH)
    }
}

impl Runner<'_> {
    /// Runs a test. Given the states that it has under SC, as logs show them, the tuner seeks all
    /// the others; otherwise it seeks what the condition asks about.
    pub fn run(
        &self,
        test: &Test,
        sc_states: Option<&HashSet<Vec<Value>>>,
    ) -> Result<Record, RunError> {
        self.run_job(test, sc_states, true)
    }

    pub(crate) fn run_job(
        &self,
        test: &Test,
        sc_states: Option<&HashSet<Vec<Value>>>,
        fenced: bool,
    ) -> Result<Record, RunError> {
        let start = Instant::now();
        let (settings, subject) = (self.settings, &self.admit(test)?);
        let (threads, cpus) = (subject.flows.len(), self.host.cpus(settings));
        if cpus.is_empty() {
            return Err(Cause::NoCpus.anywhere());
        }
        if threads > cpus.len() && settings.levers.fold == Some(Fold::Never) {
            return Err(Cause::TooFewCpus {
                threads,
                cpus: cpus.len(),
            }
            .anywhere());
        }
        let space = Space {
            threads: subject.facts.clone(),
            locations: subject.program.locations.len(),
            cores: threads.min(cpus.len()),
            folded: threads > cpus.len() || settings.levers.fold == Some(Fold::Always),
            levers: settings.levers,
        };
        let seed = settings
            .seed
            .unwrap_or_else(|| RandomState::new().hash_one(0) >> 32);
        let teams = teams(cpus, space.cores, settings, seed);
        let job = Job {
            subject,
            settings,
            sc_states,
            space,
            teams,
            seed,
            fenced,
        };
        let report = harness::run(&job, self.stop).map_err(|failure| explain(subject, failure))?;
        let mut record = record(test, subject, &report);
        record.info = self.describe(test, &job, &report);
        record.seconds = Some(start.elapsed().as_secs_f64());
        Ok(record)
    }

    /// Checks all that can be checked before a process is started.
    fn admit(&self, test: &Test) -> Result<Subject, RunError> {
        if test.arch.encoder().is_some() && !self.host.runs(test) {
            return Err(if host::SUPPORTED {
                Cause::OtherProcessor(test.arch.name())
            } else {
                Cause::OtherSystem
            }
            .anywhere());
        }
        let subject = Subject::new(test)?;
        if subject.mixes_sizes && subject.program.byte_order != ByteOrder::Little {
            return Err(Cause::ByteOrder.anywhere());
        }
        let locations = Geometry::portable(&subject).locations;
        for thread in 0..subject.flows.len() {
            let variant = Variant {
                thread,
                cuts: 0,
                yields: false,
            };
            emit::thread(&subject, variant, &locations, Usage::Run).map_err(Located::widen)?;
        }
        Ok(subject)
    }

    /// The lines of a log that say how a result was got.
    fn describe(&self, test: &Test, job: &Job, report: &Report) -> Vec<(Name, String)> {
        let (threads, cores) = (job.space.threads.len(), job.space.cores);
        let folded = match cores {
            1 => format!("{threads} threads on 1 CPU, where no weak outcome can appear"),
            _ if job.space.folded => format!("{threads} threads on {cores} CPUs"),
            _ => "in part, to reach interleavings that whole threads did not".into(),
        };
        let cpus = job.teams.iter().map(|team| team.iter().join(",")).join(" ");
        let copied = ["Cycle", "Relax", "Safe", "Com", "Orig"]
            .map(|key| (key, test.info(key).map(str::to_owned)));
        let own = [
            ("Machine", Some(self.host.description.clone())),
            (
                "Emulated",
                self.host
                    .emulated_on
                    .as_ref()
                    .map(|real| format!("on {real}, whose reorderings these are")),
            ),
            (
                "Folded",
                (report.folded > 0 && threads > 1).then_some(folded),
            ),
            (
                "FoldedOutcomes",
                (report.folded > 0 && !job.space.folded).then(|| report.folded.to_string()),
            ),
            ("Interrupted", report.interrupted.then(|| "true".into())),
            ("Cpus", Some(cpus)),
            ("Seed", Some(job.seed.to_string())),
            ("Tuned", report.tuned.clone()),
        ];
        copied
            .into_iter()
            .chain(own)
            .filter_map(|(key, value)| Some((key.into(), value?)))
            .collect()
    }
}

/// Shares CPUs out among copies of a test.
fn teams(mut cpus: Vec<usize>, cores: usize, settings: &Settings, seed: u64) -> Vec<Vec<usize>> {
    let wanted = if settings.instances == 0 {
        usize::MAX
    } else {
        settings.instances
    };
    let count = wanted.min(cpus.len() / cores).min(MAX_TEAMS);
    let close = match settings.affinity {
        _ if settings.levers.placement.is_some() => count,
        Affinity::Close | Affinity::Unpinned => count,
        Affinity::Auto => count / 2,
        Affinity::Random => 0,
    };
    cpus[close * cores..].shuffle(&mut rand_pcg::Pcg64Mcg::seed_from_u64(seed));
    cpus.chunks(cores)
        .take(count)
        .map(<[usize]>::to_vec)
        .collect()
}

fn explain(subject: &Subject, failure: Failure) -> RunError {
    match failure {
        Failure::Fault(thread, line, fault) => {
            let lines = &subject.test.threads[thread];
            // A thread caught between two rounds of a loop is at one of its labels.
            let line = line
                .map(|line| &lines[line])
                .or_else(|| lines.iter().find(|l| matches!(l.item, Item::Label(_))));
            line.map(|line| line.span)
                .unwrap_or_default()
                .error(Cause::Fault(ThreadId(thread as u16), fault))
        }
        Failure::States(limit) => Cause::States(limit).anywhere(),
        Failure::System(message) => Cause::System(message).anywhere(),
    }
}

fn record(test: &Test, subject: &Subject, report: &Report) -> Record {
    let program = &subject.program;
    let mut rows = BTreeMap::new();
    for (state, count) in report.states().filter(|(state, _)| program.keeps(state)) {
        rows.entry(program.values(&state))
            .or_insert((0, program.satisfies(&state)))
            .0 += count;
    }
    let rows: Vec<_> = rows
        .into_iter()
        .map(|(values, (count, satisfies))| Row {
            values,
            count,
            satisfies,
        })
        .collect();
    Record::new(test, Origin::Hardware, program.places(), rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two readers that disagree on the order of two writes: TSO forbids it. It is exactly what
    /// appears if a thread can read the stores of the one before it on its core while they are
    /// still in the buffer.
    #[test]
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    fn a_fold_without_its_fence_is_caught() {
        let text = "X86 IRIW\n{}\nP0|P1|P2|P3;\nMOV [x],$1|MOV [y],$1|MOV EAX,[x]|MOV EAX,[y];\n\
                    ||MOV EBX,[y]|MOV EBX,[x];\nexists (2:EAX=1 /\\ 2:EBX=0 /\\ 3:EAX=1 /\\ 3:EBX=0)";
        let test =
            litmuskit_arch::parse_test(&litmuskit_format::Source::new("IRIW", text)).unwrap();
        let host = Host::detect();
        let sightings = |fenced, seconds| {
            let time = Some(std::time::Duration::from_secs(seconds));
            let settings = Settings {
                avail: 2,
                time,
                until_seen: true,
                ..Settings::default()
            };
            let runner = Runner {
                host: &host,
                settings: &settings,
                stop: &|| false,
            };
            runner.run_job(&test, None, fenced).unwrap().satisfying
        };
        if host.topology.cpus().len() >= 2 {
            assert!(sightings(false, 60) > 0);
        } else {
            // One CPU sees its own stores in order, so there a sighting would be made up, fence or
            // no fence.
            assert_eq!(sightings(false, 1), 0);
        }
        assert_eq!(sightings(true, 1), 0);
    }

    #[test]
    fn copies_get_cpus_of_their_own() {
        let share = |settings: Settings| teams((0..9).collect(), 2, &settings, 5);
        let auto = share(Settings::default());
        assert_eq!(auto[..2], [[0, 1], [2, 3]]);
        assert!(auto.len() == 4 && auto.iter().flatten().all_unique());
        assert_eq!(
            share(Settings {
                instances: 1,
                affinity: Affinity::Close,
                ..Settings::default()
            }),
            [[0, 1]]
        );
        assert_eq!(
            share(Settings {
                instances: 99,
                ..Settings::default()
            })
            .len(),
            4
        );
    }
}
