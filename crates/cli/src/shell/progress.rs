//! Shows on a terminal how far a batch has got.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressStyle, WeakProgressBar};

const TEMPLATE: &str = "{prefix} [{bar:30}] {pos}/{len} {wide_msg}";

/// The bar that is on the terminal now, which messages must not run into.
fn shown() -> MutexGuard<'static, Option<WeakProgressBar>> {
    static SHOWN: Mutex<Option<WeakProgressBar>> = Mutex::new(None);
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A bar for `length` pieces of work, on standard error if that is a terminal. It goes away when
/// dropped.
pub fn progress(label: impl Into<String>, length: usize) -> ProgressBar {
    if length < 2 || !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is well formed");
    let bar = ProgressBar::new(length as u64)
        .with_style(style.progress_chars("=> "))
        .with_prefix(label.into());
    *shown() = Some(bar.downgrade());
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
