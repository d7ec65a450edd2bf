//! Writes down what a run saw, and how it was run, as the entry of a log.

use std::collections::BTreeMap;

use itertools::Itertools;
use litmuskit_arch::{Program, Test};
use litmuskit_format::Name;
use litmuskit_format::log::{Origin, Record, Row};

use crate::Host;
use crate::harness::{Job, Observations};

/// The lines of a test's header that its entry repeats, since they say what the test is of.
const COPIED_KEYS: [&str; 5] = ["Cycle", "Relax", "Safe", "Com", "Orig"];

/// The entry for a test as it was written, but for the time that the run took.
pub fn record(test: &Test, host: &Host, job: &Job, observations: &Observations) -> Record {
    let program = &job.prepared.program;
    let rows = rows(program, observations);
    let mut record = Record::new(test, Origin::Hardware, program.places(), rows);
    record.info = circumstances(test, host, job, observations);
    record
}

/// The states that the filter keeps, in order. Those that differ only in what the filter alone
/// reads are one row.
fn rows(program: &Program, observations: &Observations) -> Vec<Row> {
    let mut rows = BTreeMap::new();
    for counted in &observations.states {
        let state = counted.words();
        if !program.keeps(&state) {
            continue;
        }
        let row = rows
            .entry(program.values(&state))
            .or_insert_with_key(|values| Row {
                values: values.clone(),
                count: 0,
                satisfies: program.satisfies(&state),
            });
        row.count += counted.count;
    }
    rows.into_values().collect()
}

/// The lines of an entry that say how its result was got.
fn circumstances(
    test: &Test,
    host: &Host,
    job: &Job,
    observations: &Observations,
) -> Vec<(Name, String)> {
    let mut lines = Vec::new();
    let mut add = |key: &str, value: String| lines.push((key.into(), value));
    for key in COPIED_KEYS {
        if let Some(value) = test.info(key) {
            add(key, value.to_owned());
        }
    }
    add(Record::MACHINE, host.description.clone());
    if let Some(binary) = job.binary {
        add(Record::COMPILER, binary.library.maker.clone());
    }
    if let Some(real) = &host.emulated_on {
        add(
            Record::EMULATED,
            format!("on {real}, whose reorderings these are"),
        );
    }
    let was_folded = observations.folded_instances > 0;
    if was_folded && job.space.threads.len() > 1 {
        add(Record::FOLDED, how_it_was_folded(job));
    }
    if was_folded && !job.space.folded {
        add(
            Record::FOLDED_OUTCOMES,
            observations.folded_instances.to_string(),
        );
    }
    if observations.was_interrupted {
        add(Record::INTERRUPTED, "true".into());
    }
    if job.ways.pins {
        let started = job.teams[..observations.teams].iter();
        add("Cpus", started.map(|cpus| cpus.iter().join(",")).join(" "));
    }
    add("Seed", job.seed.to_string());
    if let Some(arm) = &observations.best_arm {
        add("Tuned", arm.clone());
    }
    lines
}

fn how_it_was_folded(job: &Job) -> String {
    let threads = job.space.threads.len();
    let cores = job.space.cores;
    if cores == 1 {
        let on_one_cpu = Record::ON_ONE_CPU;
        format!("{threads} threads{on_one_cpu}, where no weak outcome can appear")
    } else if job.space.folded {
        format!("{threads} threads on {cores} CPUs")
    } else {
        "in part, to reach interleavings that whole threads did not".into()
    }
}
