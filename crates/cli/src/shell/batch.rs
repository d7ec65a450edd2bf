//! Works through a batch: in parallel but in order, in shards, and with progress on a terminal.

use super::inputs::Loaded;
use super::{Problem, guard};
use indicatif::{ProgressBar, ProgressStyle, WeakProgressBar};
use litmuskit_arch::Test;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

/// Deeply nested input, within the limits, needs this much stack in an unoptimised build.
const STACK_BYTES: usize = 8 << 20;

const MOST_THREADS: usize = 1024;

/// How many threads `-j` asks for: by default, and with 0, one for each processor.
pub fn jobs(option: Option<usize>) -> usize {
    option
        .filter(|&jobs| jobs > 0)
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
}

/// One piece of a batch.
pub trait Item: Sync {
    /// What a message calls it.
    fn label(&self) -> impl Display;
}

impl Item for PathBuf {
    fn label(&self) -> impl Display {
        self.display()
    }
}

impl Item for Test {
    fn label(&self) -> impl Display {
        &self.name
    }
}

impl Item for &Loaded {
    fn label(&self) -> impl Display {
        self.source.name()
    }
}

/// Whether a batch goes on after a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// It does.
    GoOn,
    /// Nobody wants the rest.
    Stop,
}

/// Hands results on in the order of their items, whatever order they come in.
struct Sequencer<Output, Emit> {
    emit: Emit,
    /// The index of the item whose turn it is.
    due: usize,
    /// The results that have come before their turn.
    early: BTreeMap<usize, Output>,
    /// What `emit` last said. It is not called again after anything but [`Next::GoOn`].
    last: Result<Next, Problem>,
}

impl<Output, Emit: FnMut(Output) -> Result<Next, Problem>> Sequencer<Output, Emit> {
    fn goes_on(&self) -> bool {
        matches!(self.last, Ok(Next::GoOn))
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
pub fn in_order<T: Item, Output: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> Result<Output, Problem> + Sync,
    emit: impl FnMut(Result<Output, Problem>) -> Result<Next, Problem> + Send,
) -> Result<(), Problem> {
    let sequencer = Mutex::new(Sequencer {
        emit,
        due: 0,
        early: BTreeMap::new(),
        last: Ok(Next::GoOn),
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
    // The sequencer keeps the reason for an early end.
    let threads = jobs.min(items.len()).min(MOST_THREADS);
    let _ = if threads <= 1 {
        items.iter().enumerate().try_for_each(step)
    } else {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(STACK_BYTES);
        let pool = pool.build().map_err(Problem::new)?;
        pool.install(|| items.iter().enumerate().par_bridge().try_for_each(step))
    };
    let sequencer = sequencer
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    sequencer.last.map(drop)
}

/// One part of a batch, written `K/N`: every Nth test, from the Kth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    part: usize,
    parts: usize,
}

impl Shard {
    /// Drops the items that belong to other parts.
    pub fn select<T>(self, items: &mut Vec<T>) {
        let mut index = 0..;
        items.retain(|_| {
            index
                .next()
                .is_some_and(|index: usize| index % self.parts + 1 == self.part)
        });
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.part, self.parts)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('/')
            .and_then(|(part, parts)| {
                Some(Self {
                    part: part.parse().ok()?,
                    parts: parts.parse().ok()?,
                })
            })
            .filter(|shard| (1..=shard.parts).contains(&shard.part))
            .ok_or("a shard is K/N, with K from 1 to N")
    }
}

/// The bar on the terminal now, which messages must not run into.
static SHOWN: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// A bar for `length` pieces of work, on standard error if that is a terminal. It goes away when
/// dropped.
pub fn progress(label: impl Into<String>, length: usize) -> ProgressBar {
    if length < 2 || !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len} {wide_msg}");
    let style = style
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("=> ");
    let bar = ProgressBar::new(length as u64)
        .with_style(style)
        .with_prefix(label.into());
    *SHOWN.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar.downgrade());
    bar
}

/// Takes the bar off the terminal while `print` runs.
pub fn without_progress<T>(print: impl FnOnce() -> T) -> T {
    let bar = SHOWN
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .as_ref()
        .and_then(WeakProgressBar::upgrade);
    match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
