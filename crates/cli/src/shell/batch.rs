//! Works through a batch in parallel, and hands the results on in order.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use litmuskit_arch::Test;
use litmuskit_toolkit::Loaded;
use rayon::prelude::*;

use super::{Problem, guard};

/// Deeply nested input, within the limits, needs this much stack in an unoptimised build.
const STACK_BYTES: usize = 8 << 20;

const MOST_THREADS: usize = 1024;

/// How many threads `-j` asks for: by default, and with 0, one for each processor.
pub fn jobs(option: Option<usize>) -> usize {
    match option {
        None | Some(0) => std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
        Some(jobs) => jobs,
    }
}

/// One piece of a batch.
pub trait BatchItem: Sync {
    /// What a message calls it.
    fn label(&self) -> impl Display;
}

impl BatchItem for PathBuf {
    fn label(&self) -> impl Display {
        self.display()
    }
}

impl BatchItem for Test {
    fn label(&self) -> impl Display {
        &self.name
    }
}

impl BatchItem for &Loaded {
    fn label(&self) -> impl Display {
        self.source.name()
    }
}

/// Whether a batch goes on after a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterResult {
    /// It does.
    GoOn,
    /// Nobody wants the rest.
    End,
}

impl AfterResult {
    /// Ends the batch if `is_unwanted`.
    pub fn end_if(is_unwanted: bool) -> Self {
        if is_unwanted { Self::End } else { Self::GoOn }
    }
}

/// Hands results on in the order of their items, whatever order they come in.
struct Sequencer<Output, Emit> {
    emit: Emit,
    /// The index of the item whose turn it is.
    due: usize,
    /// The results that have come before their turn.
    early: BTreeMap<usize, Output>,
    /// What `emit` last said. It is not called again after anything but [`AfterResult::GoOn`].
    last: Result<AfterResult, Problem>,
}

impl<Output, Emit: FnMut(Output) -> Result<AfterResult, Problem>> Sequencer<Output, Emit> {
    fn goes_on(&self) -> bool {
        matches!(self.last, Ok(AfterResult::GoOn))
    }

    fn accept(&mut self, index: usize, output: Output) {
        self.early.insert(index, output);
        while self.goes_on()
            && let Some(output) = self.early.remove(&self.due)
        {
            self.last = (self.emit)(output);
            self.due += 1;
        }
    }
}

/// Runs `work` on every item, on up to `jobs` threads, and hands the results to `emit` in the
/// items' order. A panic in `work` becomes that item's error. The first error from `emit` ends the
/// batch.
pub fn in_order<T: BatchItem, Output: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> Result<Output, Problem> + Sync,
    emit: impl FnMut(Result<Output, Problem>) -> Result<AfterResult, Problem> + Send,
) -> Result<(), Problem> {
    let sequencer = Mutex::new(Sequencer {
        emit,
        due: 0,
        early: BTreeMap::new(),
        last: Ok(AfterResult::GoOn),
    });
    let step = |(index, item): (usize, &T)| {
        let output = guard(item.label(), || work(item));
        let mut sequencer = sequencer.lock().unwrap_or_else(PoisonError::into_inner);
        sequencer.accept(index, output);
        if sequencer.goes_on() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let threads = jobs.min(items.len()).min(MOST_THREADS);
    // The sequencer keeps the reason for an early end.
    let _ = if threads <= 1 {
        items.iter().enumerate().try_for_each(step)
    } else {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(STACK_BYTES)
            .build()
            .map_err(Problem::new)?;
        // The bridge hands items out in order, so few results come before their turn.
        pool.install(|| items.iter().enumerate().par_bridge().try_for_each(step))
    };
    let sequencer = sequencer
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    sequencer.last?;
    Ok(())
}
