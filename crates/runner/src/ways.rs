//! The ways in which running a test differs from one system to another.

use serde::{Deserialize, Serialize};

/// How a system has tests run. Linux can follow the ways of the others too, which is how they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ways {
    /// Whether a test's process is forked. If not, the program is [started again](crate::serve_if_child),
    /// and tests in C cannot be run.
    pub forks: bool,
    /// Whether a thread can be kept on one CPU.
    pub pins: bool,
    /// Whether code goes to pages that are writable and executable from the start, as with `MAP_JIT`.
    pub has_jit_pages: bool,
    /// Whether memory can be had below 2 GiB.
    pub has_low_memory: bool,
    /// A cache line has at least so many bytes, whatever is usual for the architecture.
    pub least_cache_line: usize,
    /// A page has at least so many, whatever the kernel says.
    pub least_page: usize,
}

impl Ways {
    /// Those of Linux.
    pub const LINUX: Self = Self {
        forks: true,
        pins: true,
        has_jit_pages: false,
        has_low_memory: true,
        least_cache_line: 0,
        least_page: 0,
    };

    /// Those of Windows.
    pub const WINDOWS: Self = Self {
        forks: false,
        ..Self::LINUX
    };

    /// Those of macOS on Apple's processors.
    pub const MACOS: Self = Self {
        forks: false,
        pins: false,
        has_jit_pages: true,
        has_low_memory: false,
        least_cache_line: 128,
        least_page: 16 << 10,
    };

    /// Those of Linux with pages of 64 KiB, as servers with Power or Arm often have.
    pub const LARGE_PAGES: Self = Self {
        least_page: 64 << 10,
        ..Self::LINUX
    };
}
