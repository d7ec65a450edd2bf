//! Makes litmus tests sequentially consistent (SC), after Alglave and Maranget, "Stability in Weak
//! Memory Models".
//!
//! A [`Hardener`] protects the fragile pairs of a test's critical cycles by a table, wraps its
//! conflicting accesses in locks, or searches for a cheapest repair. The simulator checks every
//! result. All that is known of an architecture comes from its [idioms](litmuskit_arch::idioms).
//! The memory orders and fences of C are chosen by [`orders`].

mod accesses;
mod apply;
mod critical;
mod error;
mod fences;
mod flow;
mod fragile;
mod hitting;
mod judge;
mod learning;
mod lock;
mod mapping;
mod minimal;
pub mod orders;
mod repair;
mod split;

pub use error::Error;
pub use litmuskit_arch::idioms::Technique;
pub use repair::Described;

use accesses::Accesses;
use judge::{Judge, Locks};
use litmuskit_arch::idioms::{Idioms, Mapping, RewriteError, expand_macros};
use litmuskit_arch::{Arch, Lower, Program, Test};
use litmuskit_sim::{MOST_EVENTS, Options, Simulator};
use mapping::Planner;
use repair::{Change, Repair, tidy};

/// What [`Technique::Minimal`] must achieve. The other techniques always restore SC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// No execution that ends but those that an interleaving explains, and no hang at a place
    /// where SC has none.
    #[default]
    Sc,
    /// The test's `exists` outcome cannot happen, or its `forall` holds.
    Condition,
}

/// The techniques that an architecture has, in the order of the experiment's tables.
pub fn techniques(arch: Arch) -> Vec<Technique> {
    match arch.idioms() {
        Some(idioms) => idioms.hardening().techniques().collect(),
        None => Vec::new(),
    }
}

/// Hardens tests against one model.
#[derive(Clone, Debug)]
pub struct Hardener<'a> {
    /// The model that hardened tests will run under.
    pub model: &'a Simulator,
    /// Sequential consistency.
    pub sc: &'a Simulator,
    /// The loop bound of each check, and the deadline for all the checks of one test.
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

/// How a technique chooses its repairs.
#[derive(Clone, Copy)]
enum Method {
    Table(&'static Mapping),
    Locks,
    Search,
}

impl Method {
    fn of(technique: Technique, idioms: &dyn Idioms) -> Self {
        let mut mappings = idioms.hardening().mappings.iter();
        match mappings.find(|mapping| mapping.technique == technique) {
            Some(mapping) => Self::Table(mapping),
            None if technique == Technique::Lock => Self::Locks,
            None => Self::Search,
        }
    }

    /// The repairs that it chooses without asking the simulator.
    fn first_plan(self, accesses: &Accesses, idioms: &dyn Idioms) -> Vec<Repair> {
        match self {
            Self::Table(mapping) => Planner::new(accesses, idioms, mapping).table(),
            Self::Locks => lock::locks(accesses, idioms.vocabulary().full_fence),
            Self::Search => Vec::new(),
        }
    }

    /// All its repairs, in the order of the code. Only a search heeds the `goal`.
    fn repairs(self, judge: &Judge, accesses: &Accesses, goal: Goal) -> Result<Vec<Repair>, Error> {
        let idioms = judge.idioms;
        let full_fence = idioms.vocabulary().full_fence;
        match self {
            Self::Table(mapping) => {
                let repairs = Planner::new(accesses, idioms, mapping).checked_repairs(judge)?;
                Ok(tidy(repairs, full_fence))
            }
            Self::Locks => Ok(tidy(lock::locks(accesses, full_fence), full_fence)),
            Self::Search => {
                let candidates = minimal::candidates(judge, accesses)?;
                let mut repairs = minimal::search(judge, goal, candidates)?;
                repairs.sort_by_key(|repair| repair.at);
                Ok(repairs)
            }
        }
    }
}

/// Whether the states of a hardened test are compared with those that SC gives its original.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FinalCheck {
    CompareStates,
    Skip,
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
        let check = match technique {
            Technique::Minimal => FinalCheck::Skip,
            _ => FinalCheck::CompareStates,
        };
        self.repair(original, technique, check)
    }

    /// What mapping F costs a test.
    pub fn fence_cost(&self, test: &Test) -> Result<u32, Error> {
        let fenced = self.repair(test, Technique::Fence, FinalCheck::Skip)?;
        Ok(fenced.repairs.iter().filter_map(|repair| repair.cost).sum())
    }

    fn repair(
        &self,
        original: &Test,
        technique: Technique,
        check: FinalCheck,
    ) -> Result<Hardened, Error> {
        let arch = original.arch.name();
        let idioms = original.arch.idioms().ok_or(Error::NoIdioms(arch))?;
        if !techniques(original.arch).contains(&technique) {
            return Err(Error::NoMapping { arch, technique });
        }
        let method = Method::of(technique, idioms);
        let original_program = original.lower()?;
        refuse_too_many_accesses(&original_program)?;

        // The repairs are made to the test with its instructions split, where they need to be.
        let original_accesses = Accesses::of(original, &original_program);
        let planned = method.first_plan(&original_accesses, idioms);
        let split_test = split::split(original, &original_accesses, idioms, &planned)?;
        let split_program = split_test.as_ref().map(Test::lower).transpose()?;
        let test = split_test.as_ref().unwrap_or(original);
        let program = split_program.as_ref().unwrap_or(&original_program);

        let judge = Judge::new(self, idioms, test, program);
        let accesses = Accesses::of(test, program);
        let repairs = method.repairs(&judge, &accesses, self.goal)?;
        let mut hardened = judge.repaired(&repairs)?;
        hardened.name = format!("{}-{}", original.name, technique.letter());
        if self.expand {
            hardened = expand(&hardened)?;
        }
        if check == FinalCheck::CompareStates {
            let locks = place_of_locks(&repairs, &accesses);
            judge.check_states(&original_program, &hardened, locks)?;
        }
        let described = repairs.iter().map(|repair| repair.describe(test, idioms));
        Ok(Hardened {
            test: hardened,
            repairs: described.collect(),
            bounded: judge.bounded.get(),
        })
    }
}

/// Refuses a program that is too large for the simulator, before its accesses are paired up.
fn refuse_too_many_accesses(program: &Program) -> Result<(), litmuskit_sim::Error> {
    let steps = program.threads.iter().flat_map(|code| &code.steps);
    let accesses = steps.filter(|step| step.op.access().is_some()).count();
    if accesses > MOST_EVENTS {
        return Err(litmuskit_sim::Error::Limit {
            what: "accesses",
            limit: MOST_EVENTS,
        });
    }
    Ok(())
}

/// The test with its macros written out.
fn expand(test: &Test) -> Result<Test, Error> {
    expand_macros(test).map_err(|located| match located.error {
        RewriteError::Syntax(error) => Error::from(located.span.error(error)),
        RewriteError::Refused(refusal) => Error::from(located.span.error(refusal)),
    })
}

fn place_of_locks(repairs: &[Repair], accesses: &Accesses) -> Locks {
    let is_lock_in_loop = |repair: &Repair| {
        let flow = accesses.flow(repair.at.thread);
        matches!(repair.change, Change::Lock(_)) && flow.is_in_loop(repair.at.line)
    };
    if repairs.iter().any(is_lock_in_loop) {
        Locks::SomeInLoops
    } else {
        Locks::NoneInLoops
    }
}
