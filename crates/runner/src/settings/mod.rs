//! What a run is told to do, as plain values.

mod keys;
mod layers;
mod values;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use keys::{IgnoredKeys, KEYS, Key, WITHOUT_EFFECT};
pub use layers::{Layers, LineError, Origin, SettingError, SettingValue, VariableError};
pub use values::{Expected, needed_command};

/// The largest batch: a store buffer holds far fewer instances than this.
pub const LARGEST_BATCH: u32 = 1024;
/// The longest hold on a store buffer, in cache misses.
pub const MOST_STALL_MISSES: u32 = 32;
/// The longest start delay, in turns of an empty loop.
pub const MOST_SKEW_TURNS: u32 = 1 << 16;

/// The compiler of C, unless a setting names another.
pub(crate) const USUAL_COMPILER: &str = "cc";

/// Everything that one call of [`run`](crate::Runner::run) needs to know. Nothing is global.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// With `runs`, the number of outcomes to collect when there is no `time`.
    pub size: u64,
    /// See `size`.
    pub runs: u64,
    /// Run for this long instead of a set number of times.
    pub time: Option<Duration>,
    /// Stop early once the condition's target has shown three times.
    pub until_seen: bool,
    /// Seeds the tuner; `None` draws a seed, which the log records.
    pub seed: Option<u64>,
    /// How many CPUs to use. 0, or more than there are, means all of them.
    pub avail: usize,
    /// Which CPUs to use. Empty means the process's affinity mask.
    pub cpus: Vec<usize>,
    /// Use CPUs that form a machine of this shape.
    pub preset: Option<crate::Shape>,
    /// How many copies of the test run side by side. 0, or more than fit, means as many as fit.
    pub instances: usize,
    /// How CPUs are shared out among those copies.
    pub affinity: Affinity,
    /// The levers that the tuner must leave alone.
    pub levers: Levers,
    /// A test that finishes no batch in this much processor time is reported as hung.
    pub watchdog: Duration,
    /// The command that starts `litmus` on another machine; empty for this one.
    pub launch: Vec<String>,
    /// The command that compiles tests in C.
    pub compiler: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            size: 100_000,
            runs: 10,
            time: None,
            until_seen: false,
            seed: None,
            avail: 0,
            cpus: Vec::new(),
            preset: None,
            instances: 0,
            affinity: Affinity::Auto,
            levers: Levers::default(),
            watchdog: Duration::from_secs(3),
            launch: Vec::new(),
            compiler: vec![USUAL_COMPILER.into()],
        }
    }
}

/// Values pinned by the user. `None` leaves a lever to the tuner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Levers {
    /// Instances between two barriers.
    pub batch: Option<u32>,
    /// Where instances lie in memory.
    pub layout: Option<Layout>,
    /// Which caches hold a location when a batch starts.
    pub prime: Option<Prime>,
    /// How many cache misses are queued in the store buffer ahead of a batch.
    pub stall: Option<u32>,
    /// The longest start delay of a core.
    pub skew: Option<u32>,
    /// Which core runs which thread.
    pub placement: Option<Placement>,
    /// When and how threads share a core.
    pub fold: Option<Fold>,
}

/// An enum of settings values, with the words that name them.
pub trait Choice: Copy + PartialEq + 'static {
    /// Every value, by name.
    const ALL: &'static [(&'static str, Self)];
}

/// Declares such an enum, each of whose variants is followed by its word, and prints it by those.
macro_rules! choice {
    (
        $(#[$doc:meta])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl Choice for $name {
            const ALL: &'static [(&'static str, Self)] = &[$(($word, Self::$variant),)*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word,)* })
            }
        }
    };
}

choice! {
    /// Where the instances of a location lie.
    Layout {
        /// Side by side, many to a cache line.
        Packed = "packed",
        /// Two to a cache line.
        Sparse = "sparse",
        /// A cache line each.
        Line = "line",
        /// All the locations of an instance share a line.
        Together = "together",
    }
}

choice! {
    /// Which caches hold a location when a batch starts.
    Prime {
        /// That of a core that reads it, so that loads hit and stores miss.
        Reader = "reader",
        /// That of a core that writes it.
        Writer = "writer",
        /// All of them.
        Shared = "shared",
        /// None of them.
        Flushed = "flushed",
    }
}

choice! {
    /// Which core runs which thread.
    Placement {
        /// Thread `t` runs on the core numbered `t`, wrapping around.
        Fixed = "fixed",
    }
}

choice! {
    /// When and how threads share a core. Left alone, they do so when they outnumber the cores, and
    /// for part of a run in which some SC state will not show otherwise.
    Fold {
        /// Refuse a test that has more threads than there are cores.
        Never = "never",
        /// Fold when needed, but switch only between whole threads and in wait loops.
        Threads = "threads",
        /// Switch between pieces of threads even when each thread could have a core.
        Always = "always",
    }
}

choice! {
    /// How CPUs are shared out among the copies of a test.
    Affinity {
        /// Half the copies get neighbouring CPUs, the others random ones.
        Auto = "auto",
        /// Neighbouring CPUs: siblings of a core first, then cores of a cache.
        Close = "close",
        /// Random CPUs.
        Random = "random",
        /// The operating system decides.
        Unpinned = "none",
    }
}
