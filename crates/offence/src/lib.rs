//! Makes litmus tests sequentially consistent (SC), after Alglave and Maranget, "Stability in Weak
//! Memory Models".
//!
//! A [`Hardener`] protects the fragile pairs of a test's critical cycles by a table, wraps its
//! conflicting accesses in locks, or searches for a cheapest repair. The simulator checks every
//! result. All that is known of an architecture comes from its [idioms](litmuskit_arch::idioms).

mod accesses;
mod critical;
mod error;
mod flow;
mod fragile;
mod hitting;
mod judge;
mod lock;
mod mapping;
mod minimal;
mod repair;

pub use error::Error;
pub use litmuskit_arch::idioms::Technique;
pub use repair::Described;

use accesses::Accesses;
use judge::Judge;
use litmuskit_arch::idioms::{Idioms, Mapping, RewriteError, expand_macros, rewrite};
use litmuskit_arch::{Arch, Lower, Program, Test};
use litmuskit_format::{Item, ThreadId};
use litmuskit_sim::{MOST_EVENTS, Options, Simulator};
use mapping::{Planner, strengthen, tidy};
use repair::{Change, Repair};
use std::collections::HashSet;

/// What [`Technique::Minimal`] must achieve. The other techniques always restore SC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// No execution but those that an interleaving explains.
    #[default]
    Sc,
    /// The test's `exists` outcome cannot happen, or its `forall` holds.
    Condition,
}

/// The techniques that an architecture has, in the order of the experiment's tables.
pub fn techniques(arch: Arch) -> Vec<Technique> {
    arch.idioms()
        .into_iter()
        .flat_map(|idioms| idioms.hardening().techniques())
        .collect()
}

/// Hardens tests against one model.
#[derive(Clone, Debug)]
pub struct Hardener<'a> {
    /// The model that hardened tests will run under.
    pub model: &'a Simulator,
    /// Sequential consistency.
    pub sc: &'a Simulator,
    /// The loop bound of each check, and the time limit for all the checks of one test.
    pub options: Options,
    /// What a cheapest repair must achieve.
    pub goal: Goal,
    /// Whether macros are written out.
    pub expand: bool,
}

/// A hardened test.
#[derive(Clone, Debug)]
pub struct Hardened {
    /// The test, with its original's condition, and a name that ends in the technique's letter.
    pub test: Test,
    /// What was done, in the order of the code.
    pub repairs: Vec<Described>,
    /// Whether a loop's bound was reached, so that the result was checked only that far.
    pub bounded: bool,
}

impl Hardened {
    /// The cost of its repairs, if all are fences, dependencies, acquires or releases.
    pub fn cost(&self) -> Option<u32> {
        self.repairs.iter().map(|repair| repair.cost).sum()
    }
}

impl<'a> Hardener<'a> {
    /// A hardener that restores SC, with the simulator's default bounds.
    pub fn new(model: &'a Simulator, sc: &'a Simulator) -> Self {
        Self {
            model,
            sc,
            options: Options::states(),
            goal: Goal::Sc,
            expand: false,
        }
    }

    /// Hardens a test, and checks the result.
    pub fn harden(&self, original: &Test, technique: Technique) -> Result<Hardened, Error> {
        // A cheapest repair is checked against its own goal as it is found, and that goal need not
        // be SC's states.
        self.repair(original, technique, technique != Technique::Minimal)
    }

    /// What mapping F costs a test.
    pub fn fence_cost(&self, test: &Test) -> Result<u32, Error> {
        Ok(self
            .repair(test, Technique::Fence, false)?
            .repairs
            .iter()
            .filter_map(|repair| repair.cost)
            .sum())
    }

    fn repair(
        &self,
        original: &Test,
        technique: Technique,
        compare_states: bool,
    ) -> Result<Hardened, Error> {
        let arch = original.arch.name();
        let idioms = original.arch.idioms().ok_or(Error::NoIdioms(arch))?;
        if !techniques(original.arch).contains(&technique) {
            return Err(Error::NoMapping { arch, technique });
        }
        let mapping = idioms
            .hardening()
            .mappings
            .iter()
            .find(|mapping| mapping.technique == technique);
        let original_program = original.lower()?;
        let accesses = original_program
            .threads
            .iter()
            .flat_map(|code| &code.steps)
            .filter(|step| step.op.access().is_some());
        if accesses.count() > MOST_EVENTS {
            return Err(litmuskit_sim::Error::Limit {
                what: "accesses",
                limit: MOST_EVENTS,
            }
            .into());
        }
        let split = split(original, &original_program, idioms, technique, mapping)?;
        let (test, program) = split
            .as_ref()
            .map_or((original, &original_program), |(test, program)| {
                (test, program)
            });
        let (judge, accesses) = (
            Judge::new(self, idioms, test, program),
            Accesses::of(test, program),
        );
        let full_fence = idioms.vocabulary().full_fence;
        let mut repairs = match mapping {
            Some(mapping) => tidy(
                by_table(&judge, &Planner::new(&accesses, idioms, mapping))?,
                full_fence,
            ),
            None if technique == Technique::Lock => {
                tidy(lock::locks(&accesses, full_fence), full_fence)
            }
            None => minimal::search(&judge, self.goal, minimal::candidates(&judge, &accesses)?)?,
        };
        repairs.sort_by_key(|repair| (repair.thread, repair.line));
        let mut hardened = judge.repaired(&repairs)?;
        hardened.name = format!("{}-{}", original.name, technique.letter());
        if self.expand {
            hardened = expand_macros(&hardened).map_err(|located| match located.error {
                RewriteError::Syntax(error) => Error::from(located.span.error(error)),
                RewriteError::Refused(refusal) => located.span.error(refusal).into(),
            })?;
        }
        if compare_states {
            let loops = |repair: &Repair| {
                accesses
                    .flow(repair.thread)
                    .reach(repair.line, |_| true)
                    .contains(repair.line)
            };
            let locks_in_loops = repairs
                .iter()
                .any(|repair| matches!(repair.change, Change::Lock(_)) && loops(repair));
            judge.check_states(&original_program, &hardened, locks_in_loops)?;
        }
        let repairs = repairs
            .iter()
            .map(|repair| repair.describe(test, idioms))
            .collect();
        Ok(Hardened {
            test: hardened,
            repairs,
            bounded: judge.bounded.get(),
        })
    }
}

/// The table's repairs, strengthened until the simulator finds no execution that is not SC.
fn by_table(judge: &Judge, planner: &Planner) -> Result<Vec<Repair>, Error> {
    let passes = |repairs: &[Repair]| Ok::<_, Error>(judge.failure(Goal::Sc, repairs)?.is_none());
    let table = planner.table();
    if passes(&table)? {
        return Ok(table);
    }
    let mut reserves = planner.reserves(&table);
    reserves
        .iter_mut()
        .for_each(|round| round.retain(|repair| judge.repaired([repair]).is_ok()));
    strengthen(&table, reserves, passes)?.ok_or(Error::StaysWeak)
}

/// The test with an instruction for each access wherever the technique must treat an instruction's
/// accesses apart, if there is such a place. Making `INC [n]` atomic as a whole would remove states
/// that SC has.
fn split(
    test: &Test,
    program: &Program,
    idioms: &dyn Idioms,
    technique: Technique,
    mapping: Option<&Mapping>,
) -> Result<Option<(Test, Program)>, Error> {
    let accesses = Accesses::of(test, program);
    let repairs = match mapping {
        Some(mapping) => Planner::new(&accesses, idioms, mapping).table(),
        None if technique == Technique::Lock => {
            lock::locks(&accesses, idioms.vocabulary().full_fence)
        }
        None => Vec::new(),
    };
    let changed = repairs
        .iter()
        .filter(|repair| matches!(repair.change, Change::Form(_) | Change::Lock(_)));
    let pairs = critical::critical_pairs(&accesses)
        .into_iter()
        .map(|pair| (&accesses.all[pair.first], &accesses.all[pair.second]));
    let within = pairs
        .filter(|(first, second)| first.line == second.line && first.step != second.step)
        .map(|(first, _)| (first.thread, first.line));
    let lines: HashSet<(ThreadId, usize)> = changed
        .map(|repair| (repair.thread, repair.line))
        .chain(within)
        .collect();
    if lines.is_empty() {
        return Ok(None);
    }
    let split = rewrite(test, program, idioms, |code, thread, index, line| {
        match &line.item {
            Item::Instruction(instruction) if lines.contains(&(thread, index)) => {
                idioms.split(code, instruction)?
            }
            Item::Instruction(instruction) => code.push(instruction.clone()),
            Item::Label(name) => code.place(name.clone()),
        }
        Ok(())
    })?;
    let program = split.lower()?;
    Ok(Some((split, program)))
}
