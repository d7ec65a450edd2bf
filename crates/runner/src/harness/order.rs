//! An arm of the tuner, worked out into what each core must do.

use std::sync::Arc;

use litmuskit_emit::ThreadForm;

use super::code::{CodeCache, ThreadCode};
use super::geometry::Geometry;
use super::{Failure, Job, ThreadSwitch};
use crate::settings::Prime;
use crate::tune::{FoldPlan, Lane, Timing, Trial};

/// One call of a thread's function, which runs one piece of it.
#[derive(Clone, Copy)]
pub struct PieceCall {
    pub thread: usize,
    /// Whether an earlier piece has started the thread.
    pub resume: bool,
    /// How long to hold the store buffer from here.
    pub stall: u32,
    /// Whether the core fences afterwards, as it must before it turns to another thread.
    pub fence: bool,
}

/// What one core does in one phase.
pub struct LaneOrder {
    pub calls: Vec<PieceCall>,
    pub timing: Timing,
}

/// How a location is made ready for a sweep.
#[derive(Clone, Copy)]
pub struct Reset {
    /// The core that writes its initial value, and that afterwards reads its final one.
    pub core: usize,
    /// What else is done to it.
    pub prime: Prime,
}

/// What a team does in one trial.
pub struct Order {
    pub geometry: Geometry,
    pub instances: u64,
    /// The function of each thread.
    pub code: Vec<Arc<ThreadCode>>,
    /// For each phase, the lane of each core.
    pub phases: Vec<Vec<LaneOrder>>,
    /// For each thread, the core on which it ends.
    pub last_cores: Vec<usize>,
    /// For each core, the threads that it goes on running in turn until their loops have ended.
    pub waiting: Vec<Vec<usize>>,
    /// For each location.
    pub resets: Vec<Reset>,
}

impl Order {
    /// Emits whatever code the trial needs.
    pub fn new(
        job: &Job,
        cache: &CodeCache,
        trial: &Trial,
        geometry: Geometry,
    ) -> Result<Order, Failure> {
        let plan = &trial.arm.plan;
        let mut code = Vec::new();
        let mut last_cores = Vec::new();
        let mut waiting = vec![Vec::new(); job.space.cores];
        for (thread, known) in job.prepared.threads.iter().enumerate() {
            // A spinner that kept its core would never let a writer on that core run.
            let form = ThreadForm {
                thread,
                cuts: plan.cuts[thread],
                yields: plan.folded && known.loops,
            };
            code.push(cache.get(job, form, &geometry)?);
            let last_core = plan.last_core(thread);
            last_cores.push(last_core);
            if form.yields {
                waiting[last_core].push(thread);
            }
        }
        let resets = trial.arm.homes.iter().map(|home| Reset {
            core: last_cores[home.thread],
            prime: home.prime,
        });
        Ok(Order {
            resets: resets.collect(),
            phases: phases(job, plan),
            geometry,
            instances: trial.instances,
            code,
            last_cores,
            waiting,
        })
    }
}

fn phases(job: &Job, plan: &FoldPlan) -> Vec<Vec<LaneOrder>> {
    let fences = plan.folded && job.switch == ThreadSwitch::Fenced;
    let mut has_started = vec![false; job.prepared.threads.len()];
    let mut phases = Vec::new();
    for lanes in plan.lanes() {
        let mut orders = Vec::with_capacity(lanes.len());
        for lane in &lanes {
            orders.push(lane_order(lane, fences, &mut has_started));
        }
        phases.push(orders);
    }
    phases
}

/// The calls of one lane. `fences` says whether the core fences between threads. `has_started` says
/// which threads earlier lanes have started, and is brought up to date.
fn lane_order(lane: &Lane, fences: bool, has_started: &mut [bool]) -> LaneOrder {
    let threads = &lane.threads;
    // A fence drains the store buffer, so only the stretch after the last one is worth holding up.
    let mut last_stretch = 0;
    if fences && let Some(last_switch) = threads.iter().rposition(|own| Some(own) != threads.last())
    {
        last_stretch = last_switch + 1;
    }

    let mut calls = Vec::with_capacity(threads.len());
    for (index, &thread) in threads.iter().enumerate() {
        let stalls = index == last_stretch || (index > last_stretch && lane.timing.restall);
        let leaves_thread = threads.get(index + 1) != Some(&thread);
        calls.push(PieceCall {
            thread,
            resume: has_started[thread],
            stall: if stalls { lane.timing.stall } else { 0 },
            fence: fences && leaves_thread,
        });
        has_started[thread] = true;
    }
    LaneOrder {
        calls,
        timing: lane.timing,
    }
}
