//! Has one further thread stand in for the failed rounds of all loops that follow pointers.
//!
//! Such a round adds no state, but it may use an object too early, or race. To search each execution
//! again with each round that it may have multiplies the work some twenty times. So the program gets
//! an *observer*, which runs one [probe](super::probes) of one such load, or none, after every other
//! thread has ended.
//!
//! The observer has no past, and nothing follows it. So if the model only loses order when events
//! leave their thread, the observer can read whatever a round can, and raises each flag that the
//! round would. It may raise more, so nothing but a pass may be concluded from it.

use super::probes::{Probe, Slicer};
use crate::model::{EventClass, axioms_against_detaching};
use crate::place::ThreadStep;
use crate::study::Study;
use crate::threads::reachable;
use crate::{Error, EventKind};
use litmuskit_arch::ir::{Control, LifeChange, Loc, Op, Reg, Step};
use litmuskit_arch::{Program, Thread};
use litmuskit_cat::Test;
use litmuskit_format::{ThreadId, limits};
use std::collections::BTreeSet;
use std::sync::Arc;

/// How many probes an observer may have. Each is run after every execution.
const MOST_PROBES: usize = 24;

/// What a search needs to know of a program's observer.
pub(crate) struct Observer {
    pub thread: ThreadId,
    /// The loads that it stands in for.
    pub loads: BTreeSet<ThreadStep>,
    /// The axioms, a bit each, that could keep it from reading what a round can. They are left out for
    /// all threads, which can only add executions.
    pub spared: u64,
}

/// A program with its observer, which is its last thread.
pub(crate) struct Observed {
    pub program: Program,
    pub observer: Observer,
}

impl Observed {
    /// Nothing, if an observer could stand in for no load, or not under this model.
    pub fn of(study: &Study) -> Result<Option<Self>, Error> {
        let program = study.program;
        if !study.simulator.has_flags
            || !program.has_loops()
            || program.threads.len() == limits::THREADS
        {
            return Ok(None);
        }
        let mut loads = BTreeSet::new();
        let mut probes: Vec<Probe> = Vec::new();
        for (thread, code) in program.thread_ids().zip(&program.threads) {
            let slicer = Slicer::new(code);
            for step in (0..code.steps.len()).filter(|&step| is_in_idle_round(code, step)) {
                let load = ThreadStep { thread, step };
                if is_worth_probing(study, load)
                    && let Some(own) = slicer.probes_of(step)
                {
                    loads.insert(load);
                    for probe in own {
                        add_probe(&mut probes, probe);
                    }
                }
            }
        }
        if !(1..=MOST_PROBES).contains(&probes.len()) || study.may_flag_two_onlookers() {
            return Ok(None);
        }
        let Some(spared) = axioms_to_spare(study)? else {
            return Ok(None);
        };
        let mut program = program.clone();
        let thread = ThreadId(program.threads.len() as _);
        program.threads.push(code_of(&probes));
        let observer = Observer {
            thread,
            loads,
            spared,
        };
        Ok(Some(Self { program, observer }))
    }
}

/// Whether a step is a load from a computed address, which can run again with no store in between.
fn is_in_idle_round(code: &Thread, step: usize) -> bool {
    let is_through_pointer =
        matches!(code.steps[step].op, Op::Load { access, .. } if access.address.reg().is_some());
    let changes_nothing = |op: &Op| !op.is_store() && !matches!(op, Op::Lifetime { .. });
    is_through_pointer && reachable(code, step + 1, changes_nothing).any(|later| later == step)
}

/// Whether a load may raise a flag, and an observer could show that it does not. It cannot for an
/// object whose life may end, since nothing follows the observer.
fn is_worth_probing(study: &Study, load: ThreadStep) -> bool {
    let Some(access) = load.of(study.program).op.access() else {
        return false;
    };
    let objects: Vec<Loc> = study
        .values()
        .address(load.thread, load.step)
        .locations()
        .collect();
    let may_flag = |&loc: &Loc| {
        study.may_flag_together(vec![EventClass {
            kind: EventKind::Read,
            tags: access.tags,
            loc: Some(loc),
            is_initial: false,
        }])
    };
    let ends_life =
        |op: &Op| matches!(op, Op::Lifetime { change, .. } if *change != LifeChange::Begins);
    let may_end = study
        .places(ends_life)
        .iter()
        .any(|extent| objects.contains(&extent.loc));
    !may_end && objects.iter().any(may_flag)
}

fn add_probe(probes: &mut Vec<Probe>, probe: Probe) {
    if !probes.iter().any(|known| known.includes(&probe)) {
        probes.retain(|known| !probe.includes(known));
        probes.push(probe);
    }
}

/// See [`Observer::spared`]. Nothing, if leaving out axioms is not enough, or would take away an order
/// that the search relies on.
fn axioms_to_spare(study: &Study) -> Result<Option<u64>, Error> {
    let plan = &study.simulator.whole;
    let Some(axioms) = axioms_against_detaching(plan) else {
        return Ok(None);
    };
    let is_plain = |&index: &usize| {
        let check = &plan.checks[index];
        index < u64::BITS as usize && check.test == Test::Empty && !check.negated
    };
    let is_only_plan = plan.question.is_none() && Arc::ptr_eq(&study.foresight()?.plan, plan);
    let can_be_spared = is_only_plan && axioms.iter().all(is_plain);
    Ok(can_be_spared.then(|| axioms.iter().map(|index| 1 << index).sum()))
}

/// The code that runs any one of some probes, or none. To run none comes first, so that a fault of
/// the other threads is found without the observer.
fn code_of(probes: &[Probe]) -> Thread {
    let longest = probes.iter().map(|probe| probe.0.len()).max().unwrap_or(0);
    let choice = Reg(longest as u16);
    // Each probe has a choice and a branch before it, and a jump after it.
    let end = probes.iter().map(|probe| probe.0.len() + 3).sum();
    let mut operations = Vec::new();
    for Probe(own) in probes {
        let next_probe = operations.len() + own.len() + 3;
        operations.push(Op::Choose { to: choice });
        operations.push(Op::Branch {
            condition: choice.into(),
            target: next_probe,
            control: Control::None,
        });
        operations.extend_from_slice(own);
        operations.push(Op::Jump { target: end });
    }
    Thread {
        steps: operations.into_iter().map(Step::unwritten).collect(),
        registers: longest + 1,
        ..Thread::default()
    }
}
