//! An arm of the tuner, worked out into what each core must do.

use std::io;
use std::sync::Arc;

use super::Job;
use super::code::{Code, Library};
use super::geometry::Geometry;
use crate::emit::Variant;
use crate::settings::Prime;
use crate::tune::{Arm, Timing};

/// One call of a thread's function.
#[derive(Clone, Copy)]
pub struct Piece {
    pub thread: usize,
    /// Whether an earlier piece has started the thread.
    pub resume: bool,
    /// How long to hold the store buffer from here.
    pub stall: u32,
    /// Whether the core fences afterwards, as it must before it turns to another thread.
    pub fence: bool,
}

/// What one core does in one phase.
pub struct Lane {
    pub pieces: Vec<Piece>,
    pub timing: Timing,
}

/// What a team does in one trial.
pub struct Order {
    pub geometry: Geometry,
    pub instances: u64,
    /// The function of each thread.
    pub code: Vec<Arc<Code>>,
    /// For each phase, the lane of each core.
    pub phases: Vec<Vec<Lane>>,
    /// For each thread, the core on which it ends.
    pub cores: Vec<usize>,
    /// For each core, the threads that it goes on running in turn until their loops have ended.
    pub waiting: Vec<Vec<usize>>,
    /// For each location, the core that resets it, and what else is done to it.
    pub homes: Vec<(usize, Prime)>,
}

impl Order {
    /// Emits whatever code the arm needs.
    pub fn new(
        job: &Job,
        library: &Library,
        arm: &Arm,
        instances: u64,
        trial: u64,
    ) -> io::Result<Order> {
        let subject = job.subject;
        let geometry = Geometry::new(subject, arm.layout, arm.batch as usize, trial);
        let threads = 0..subject.flows.len();
        let yields = |thread: usize| arm.plan.folded && subject.flows[thread].loops;
        let variant = |thread| Variant {
            thread,
            cuts: arm.plan.cuts[thread],
            yields: yields(thread),
        };
        let code = threads
            .clone()
            .map(|thread| library.get(subject, variant(thread), &geometry));
        let code = code.collect::<io::Result<_>>()?;

        let mut started = vec![false; threads.len()];
        let mut lane = |threads: &[usize], timing: Timing| {
            // A fence drains the store buffer, so only the stretch after the last one is worth
            // holding up.
            let last_fence = threads
                .iter()
                .rposition(|thread| job.fenced && Some(thread) != threads.last());
            let stretch = last_fence.map_or(0, |at| at + 1);
            let piece = |(at, &thread): (usize, &usize)| Piece {
                thread,
                resume: std::mem::replace(&mut started[thread], true),
                stall: if at == stretch || at > stretch && timing.restall {
                    timing.stall
                } else {
                    0
                },
                fence: job.fenced && arm.plan.folded && threads.get(at + 1) != Some(&thread),
            };
            Lane {
                pieces: threads.iter().enumerate().map(piece).collect(),
                timing,
            }
        };
        let phases = arm
            .plan
            .lanes()
            .map(|lanes| lanes.iter().map(|l| lane(&l.threads, l.timing)).collect())
            .collect();

        let cores: Vec<_> = threads
            .clone()
            .map(|thread| arm.plan.last_core(thread))
            .collect();
        let waiting = |core| {
            threads
                .clone()
                .filter(|thread| yields(*thread) && cores[*thread] == core)
                .collect()
        };
        let waiting = (0..job.space.cores).map(waiting).collect();
        let homes = arm
            .homes
            .iter()
            .map(|home| (cores[home.thread], home.prime))
            .collect();
        Ok(Order {
            geometry,
            instances,
            code,
            phases,
            cores,
            waiting,
            homes,
        })
    }
}
