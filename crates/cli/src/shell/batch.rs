//! Works through a batch: in parallel but in order, in shards, and with progress on a terminal.

use super::Problem;
use indicatif::{ProgressBar, ProgressStyle, WeakProgressBar};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

/// Deeply nested input, within the limits, needs this much stack in an unoptimised build.
const STACK_BYTES: usize = 8 << 20;

/// How many threads `-j` asks for: by default, and with 0, one for each processor.
pub fn jobs(option: Option<usize>) -> usize {
    option.filter(|&jobs| jobs > 0).unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
}

/// Runs `work` on every item, on up to `jobs` threads, and hands the results to `emit` in the items' order.
/// The first error from `emit` ends the batch.
pub fn in_order<Item: Sync, Output: Send>(
    items: &[Item],
    jobs: usize,
    work: impl Fn(&Item) -> Output + Sync,
    mut emit: impl FnMut(Output) -> Result<(), Problem> + Send,
) -> Result<(), Problem> {
    if jobs.min(items.len()) <= 1 {
        return items.iter().try_for_each(|item| emit(work(item)));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.min(items.len()).min(1024)).stack_size(STACK_BYTES);
    let waiting = Mutex::new((0, BTreeMap::new(), emit));
    pool.build().map_err(Problem::new)?.install(|| {
        items.iter().enumerate().par_bridge().try_for_each(|(index, item)| {
            let output = work(item);
            let (next, early, emit) = &mut *waiting.lock().unwrap_or_else(PoisonError::into_inner);
            early.insert(index, output);
            while let Some(output) = early.remove(next) {
                emit(output)?;
                *next += 1;
            }
            Ok(())
        })
    })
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
        items.retain(|_| index.next().is_some_and(|index: usize| index % self.parts + 1 == self.part));
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('/')
            .and_then(|(part, parts)| Some(Self { part: part.parse().ok()?, parts: parts.parse().ok()? }))
            .filter(|shard| (1..=shard.parts).contains(&shard.part))
            .ok_or("a shard is K/N, with K from 1 to N")
    }
}

/// The bar on the terminal now, which messages must not run into.
static SHOWN: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// A bar for `length` pieces of work, on standard error if that is a terminal. It goes away when dropped.
pub fn progress(label: impl Into<String>, length: usize) -> ProgressBar {
    if length < 2 || !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len} {wide_msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
    let bar = ProgressBar::new(length as u64).with_style(style).with_prefix(label.into());
    *SHOWN.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar.downgrade());
    bar
}

/// Takes the bar off the terminal while `print` runs.
pub fn without_progress<T>(print: impl FnOnce() -> T) -> T {
    let bar = SHOWN.lock().unwrap_or_else(PoisonError::into_inner).as_ref().and_then(WeakProgressBar::upgrade);
    match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
