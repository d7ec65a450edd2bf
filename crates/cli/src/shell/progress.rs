//! Shows on a terminal how far a batch has got.

use std::io::IsTerminal;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressStyle, WeakProgressBar};

const TEMPLATE: &str = "{prefix} [{bar:30}] {pos}/{len} {wide_msg}";
const BARE_TEMPLATE: &str = "{wide_msg}";

/// Whether standard error is a terminal.
pub(super) fn has_terminal() -> bool {
    static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::io::stderr().is_terminal());
    *HAS_TERMINAL
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is well formed")
}

/// The bar that is on the terminal now, which messages must not run into.
fn shown() -> MutexGuard<'static, Option<WeakProgressBar>> {
    static SHOWN: Mutex<Option<WeakProgressBar>> = Mutex::new(None);
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A bar for `length` pieces of work, on standard error if that is a terminal. It goes away when
/// dropped.
pub fn progress(label: impl Into<String>, length: usize) -> ProgressBar {
    if length < 2 || !has_terminal() {
        return ProgressBar::hidden();
    }
    let bar = ProgressBar::new(length as u64)
        .with_style(style(TEMPLATE).progress_chars("=> "))
        .with_prefix(label.into());
    *shown() = Some(bar.downgrade());
    bar
}

/// The bar that is on the terminal, or else a new one that shows only its message.
pub(super) fn shown_or_bare() -> ProgressBar {
    let mut shown = shown();
    let batch_bar = shown.as_ref().and_then(WeakProgressBar::upgrade);
    if let Some(bar) = batch_bar.filter(|bar| !bar.is_finished()) {
        return bar;
    }
    let bar = ProgressBar::no_length().with_style(style(BARE_TEMPLATE));
    *shown = Some(bar.downgrade());
    bar
}

/// Takes the bar off the terminal while `print` runs.
pub fn without_progress<T>(print: impl FnOnce() -> T) -> T {
    let bar = shown().as_ref().and_then(WeakProgressBar::upgrade);
    match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
