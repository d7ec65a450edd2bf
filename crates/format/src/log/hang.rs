//! Where a thread can wait for ever, as a log says it.

use crate::ThreadId;
use serde::Serialize;
use std::fmt;

/// A place where a thread can wait for ever. It prints as `P1:26`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct HangSite {
    /// The thread.
    pub thread: ThreadId,
    /// The line of the test's text, from 1.
    pub line: usize,
}

impl HangSite {
    /// The key of its line in a log.
    pub(super) const KEY: &str = "Hang";

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (thread, line) = text.trim().strip_prefix('P')?.split_once(':')?;
        Some(Self {
            thread: ThreadId(thread.parse().ok()?),
            line: line.parse().ok()?,
        })
    }
}

impl fmt::Display for HangSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.thread, self.line)
    }
}
