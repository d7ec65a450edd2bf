//! A plain simulator to check the engine against. It is slow, and meant to be obviously right.
//!
//! It starts from a lowered test and a compiled model, and shares nothing after that with the
//! engine. Each thread runs on concrete values, and goes back in its loops up to a bound. Then
//! every choice of runs, of `rf` and of `co` is tried, and the model is evaluated on each whole
//! execution. Accesses of mixed sizes are beyond it.

mod execution;
mod model;
mod relation;
mod runs;

pub use model::ReferenceModel;

use execution::Execution;
use itertools::Itertools;
use litmuskit::arch::Program;
use litmuskit::arch::ir::Word;
use litmuskit::format::Name;
use runs::{Cell, Contents, Run};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

/// The largest number that a load tries. A counter would never stop giving new ones.
const LARGEST_LOADED: i64 = 3;

/// The final states that `model` allows, when each thread jumps back at most `rounds` times.
pub fn states(program: &Program, model: &ReferenceModel, rounds: u32) -> BTreeSet<Vec<Word>> {
    let mut states = BTreeSet::new();
    let threads = all_runs(program, rounds);
    each_ending(program, &threads, |execution, state| {
        if !states.contains(&state) && has_allowed_sources(execution, model) {
            states.insert(state);
        }
    });
    states
}

/// All that a model says of a program.
#[derive(Debug, Default, PartialEq)]
pub struct Census {
    /// How many executions end in each state.
    pub counts: BTreeMap<Vec<Word>, u64>,
    pub flags: BTreeSet<Name>,
}

/// Counts the executions in which no thread jumps back, and no load returns more than `largest`.
pub fn census(program: &Program, model: &ReferenceModel, largest: i64) -> Census {
    let mut contents = Contents::new();
    for cell in Cell::all(program) {
        contents.insert(cell, (0..=largest).map(Word::Int).collect());
    }
    let threads = runs_of_each(program, &contents, 0);
    let mut census = Census::default();
    each_ending(program, &threads, |execution, state| {
        for sources in execution.choices_of_sources() {
            execution.sources = sources;
            if execution.computes_a_value_from_itself() {
                continue;
            }
            let _ = model.each_allowed(execution, &mut |flags| {
                *census.counts.entry(state.clone()).or_default() += 1;
                census.flags.extend(flags.iter().cloned());
                ControlFlow::Continue(())
            });
        }
    });
    census
}

/// Visits each choice of finished runs and of final writes that the filter keeps, with its state.
fn each_ending(
    program: &Program,
    threads: &[Vec<Run>],
    mut visit: impl FnMut(&mut Execution, Vec<Word>),
) {
    let finished = threads
        .iter()
        .map(|runs| runs.iter().filter(|run| run.is_finished));
    for runs in finished.multi_cartesian_product() {
        if !stores_all_that_is_loaded(program, &runs) {
            continue;
        }
        let mut execution = Execution::new(program, &runs);
        for final_writes in execution.choices_of_final_writes() {
            execution.final_writes = final_writes;
            let mut state = execution.state(&runs);
            if program.keeps(&state) {
                state.truncate(program.shown());
                visit(&mut execution, state);
            }
        }
    }
}

fn runs_of_each(program: &Program, contents: &Contents, rounds: u32) -> Vec<Vec<Run>> {
    let threads = program.threads.iter();
    threads
        .map(|code| runs::of(program, code, contents, rounds))
        .collect()
}

/// Most choices of runs have no `rf` at all, and this is the quick way to see so.
fn stores_all_that_is_loaded(program: &Program, runs: &[&Run]) -> bool {
    let events = || runs.iter().flat_map(|run| &run.events);
    for load in events() {
        let (Some(cell), Some(value)) = (load.cell, load.read) else {
            continue;
        };
        if value == cell.initial(program) {
            continue;
        }
        let is_stored = events().any(|store| store.cell == load.cell && store.written == load.read);
        if !is_stored {
            return false;
        }
    }
    true
}

/// Whether the model allows the execution with some choice of `rf`.
fn has_allowed_sources(execution: &mut Execution, model: &ReferenceModel) -> bool {
    for sources in execution.choices_of_sources() {
        execution.sources = sources;
        if !execution.computes_a_value_from_itself() && model.allows(execution) {
            return true;
        }
    }
    false
}

/// The runs of each thread, with each load trying every value that some run stores in its cell.
/// Each also tries 1, which load buffering can store only because it was loaded.
fn all_runs(program: &Program, rounds: u32) -> Vec<Vec<Run>> {
    let mut contents = Contents::new();
    for cell in Cell::all(program) {
        contents.insert(cell, BTreeSet::from([cell.initial(program), Word::Int(1)]));
    }
    loop {
        let threads = runs_of_each(program, &contents, rounds);
        let before = contents.clone();
        for event in threads.iter().flatten().flat_map(|run| &run.events) {
            let (Some(cell), Some(value)) = (event.cell, event.written) else {
                continue;
            };
            let is_too_large = matches!(value, Word::Int(number) if number > LARGEST_LOADED);
            if !is_too_large {
                contents.entry(cell).or_default().insert(value);
            }
        }
        if contents == before {
            return threads;
        }
    }
}
