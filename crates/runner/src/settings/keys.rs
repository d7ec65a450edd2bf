//! The name, meaning and syntax of every setting.

use super::values::{
    AUTO, Expected, affinity, choice, command, count, cpu_count, cpu_list, lever, needed_command,
    optional, print_command, print_cpu_list, print_optional, print_seconds, seconds, shape, switch,
};
use super::{LARGEST_BATCH, MOST_SKEW_TURNS, MOST_STALL_MISSES, Settings};

/// The largest size or number of runs; their product then fits a counter.
const LARGEST_COUNT: u64 = 4_000_000_000;

/// One setting, as machine files, the environment, options and test headers name it.
pub struct Key {
    /// Its name in a machine file.
    pub name: &'static str,
    /// Its other names, litmus7's among them.
    pub aliases: &'static [&'static str],
    /// What stands for its value in a usage message; empty for a switch.
    pub value: &'static str,
    /// One line on what it does.
    pub help: &'static str,
    /// Prints its value.
    pub(super) get: fn(&Settings) -> String,
    /// Reads a value for it.
    pub(super) set: fn(&mut Settings, &str) -> Result<(), Expected>,
}

impl Key {
    /// The key that has this name or alias.
    pub(super) fn named(name: &str) -> Option<&'static Key> {
        KEYS.iter()
            .find(|key| key.name == name || key.aliases.contains(&name))
    }
}

/// Every setting that has an effect.
pub const KEYS: &[Key] = &[
    Key {
        name: "size_of_test",
        aliases: &["s", "size"],
        value: "SIZE",
        help: "Collect SIZE x RUNS outcomes; 100k and 1M are sizes",
        get: |settings| settings.size.to_string(),
        set: |settings, text| {
            settings.size = count(text, 1..=LARGEST_COUNT)?;
            Ok(())
        },
    },
    Key {
        name: "number_of_run",
        aliases: &["r", "runs"],
        value: "RUNS",
        help: "See -s",
        get: |settings| settings.runs.to_string(),
        set: |settings, text| {
            settings.runs = count(text, 1..=LARGEST_COUNT)?;
            Ok(())
        },
    },
    Key {
        name: "time",
        aliases: &[],
        value: "SECONDS",
        help: "Run each test for this long instead",
        get: |settings| print_optional(settings.time.map(print_seconds), "none"),
        set: |settings, text| {
            settings.time = optional(text, "none", seconds)?;
            Ok(())
        },
    },
    Key {
        name: "until_seen",
        aliases: &[],
        value: "",
        help: "Stop a test once its target has shown three times",
        get: |settings| settings.until_seen.to_string(),
        set: |settings, text| {
            settings.until_seen = switch(text)?;
            Ok(())
        },
    },
    Key {
        name: "seed",
        aliases: &[],
        value: "N",
        help: "Seed the tuner",
        get: |settings| print_optional(settings.seed, AUTO),
        set: |settings, text| {
            settings.seed = optional(text, AUTO, |text| count(text, 0..=u64::MAX))?;
            Ok(())
        },
    },
    Key {
        name: "avail",
        aliases: &["a"],
        value: "N",
        help: "Use this many CPUs; 0, or more than there are, means all",
        get: |settings| settings.avail.to_string(),
        set: |settings, text| {
            settings.avail = cpu_count(text)?;
            Ok(())
        },
    },
    Key {
        name: "procs",
        aliases: &["p", "cpus"],
        value: "LIST",
        help: "Use these CPUs, such as 0,2,8-11",
        get: |settings| print_cpu_list(&settings.cpus),
        set: |settings, text| {
            settings.cpus = cpu_list(text)?;
            Ok(())
        },
    },
    Key {
        name: "preset",
        aliases: &[],
        value: "SHAPE",
        help: "Use CPUs that form this many sockets, cores and threads, such as 2s1c1t",
        get: |settings| print_optional(settings.preset, AUTO),
        set: |settings, text| {
            settings.preset = optional(text, AUTO, shape)?;
            Ok(())
        },
    },
    Key {
        name: "instances",
        aliases: &["n"],
        value: "N",
        help: "Run this many copies side by side; 0, or more than fit, means as many as fit",
        get: |settings| settings.instances.to_string(),
        set: |settings, text| {
            settings.instances = cpu_count(text)?;
            Ok(())
        },
    },
    Key {
        name: "affinity",
        aliases: &[],
        value: "HOW",
        help: "Share CPUs out among copies: auto, close (or incrN), random, none",
        get: |settings| settings.affinity.to_string(),
        set: |settings, text| {
            settings.affinity = affinity(text)?;
            Ok(())
        },
    },
    Key {
        name: "batch",
        aliases: &[],
        value: "N",
        help: "Pin the number of instances between two barriers",
        get: |settings| print_optional(settings.levers.batch, AUTO),
        set: |settings, text| {
            settings.levers.batch = optional(text, AUTO, |text| lever(text, 1..=LARGEST_BATCH))?;
            Ok(())
        },
    },
    Key {
        name: "layout",
        aliases: &[],
        value: "HOW",
        help: "Pin the memory layout: packed, sparse, line, together",
        get: |settings| print_optional(settings.levers.layout, AUTO),
        set: |settings, text| {
            settings.levers.layout = optional(text, AUTO, choice)?;
            Ok(())
        },
    },
    Key {
        name: "prime",
        aliases: &[],
        value: "HOW",
        help: "Pin which cache holds a location at the start: reader, writer, shared, flushed",
        get: |settings| print_optional(settings.levers.prime, AUTO),
        set: |settings, text| {
            settings.levers.prime = optional(text, AUTO, choice)?;
            Ok(())
        },
    },
    Key {
        name: "stall",
        aliases: &[],
        value: "N",
        help: "Pin the number of cache misses queued in the store buffer ahead of a batch",
        get: |settings| print_optional(settings.levers.stall, AUTO),
        set: |settings, text| {
            settings.levers.stall =
                optional(text, AUTO, |text| lever(text, 0..=MOST_STALL_MISSES))?;
            Ok(())
        },
    },
    Key {
        name: "skew",
        aliases: &[],
        value: "N",
        help: "Pin the longest start delay, in turns of an empty loop",
        get: |settings| print_optional(settings.levers.skew, AUTO),
        set: |settings, text| {
            settings.levers.skew = optional(text, AUTO, |text| lever(text, 0..=MOST_SKEW_TURNS))?;
            Ok(())
        },
    },
    Key {
        name: "placement",
        aliases: &[],
        value: "HOW",
        help: "Pin thread t to the t-th CPU: fixed",
        get: |settings| print_optional(settings.levers.placement, AUTO),
        set: |settings, text| {
            settings.levers.placement = optional(text, AUTO, choice)?;
            Ok(())
        },
    },
    Key {
        name: "fold",
        aliases: &[],
        value: "WHEN",
        help: "Pin how threads share cores: never, threads (whole ones only), always",
        get: |settings| print_optional(settings.levers.fold, AUTO),
        set: |settings, text| {
            settings.levers.fold = optional(text, AUTO, choice)?;
            Ok(())
        },
    },
    Key {
        name: "watchdog",
        aliases: &[],
        value: "SECONDS",
        help: "Call a test hung after this long without finishing a batch",
        get: |settings| print_seconds(settings.watchdog),
        set: |settings, text| {
            settings.watchdog = seconds(text)?;
            Ok(())
        },
    },
    Key {
        name: "launch_command",
        aliases: &[],
        value: "COMMAND",
        help: "Start litmus elsewhere with this command, such as \"ssh board litmus\"",
        get: |settings| settings.launch.join(" "),
        set: |settings, text| {
            settings.launch = command(text)?;
            Ok(())
        },
    },
    Key {
        name: "cc",
        aliases: &[],
        value: "COMMAND",
        help: "Compile tests in C with this command, such as \"clang -O3\"",
        get: |settings| print_command(&settings.compiler),
        set: |settings, text| {
            settings.compiler = needed_command(text)?;
            Ok(())
        },
    },
];

/// Some of litmus7's settings, which mean nothing here for one and the same reason.
pub struct IgnoredKeys {
    /// Their names.
    pub names: &'static [&'static str],
    /// Why they mean nothing.
    pub reason: &'static str,
}

/// All such settings. They are accepted, so that litmus7's machine files load.
pub const WITHOUT_EFFECT: &[IgnoredKeys] = &[
    IgnoredKeys {
        names: &[
            "stride",
            "st",
            "memory",
            "mem",
            "alloc",
            "prealloc",
            "contiguous",
        ],
        reason: "the layout is tuned for each test; -layout pins it",
    },
    IgnoredKeys {
        names: &["preload", "cache", "prefetch"],
        reason: "cache priming is tuned for each test; -prime pins it",
    },
    IgnoredKeys {
        names: &[
            "barrier",
            "delay",
            "verbose_barrier",
            "launch",
            "syncconst",
            "loop",
        ],
        reason: "threads meet once a batch; -batch and -skew pin how",
    },
    IgnoredKeys {
        names: &["smt", "smtmode", "smt_mode", "nsockets"],
        reason: "the topology is read from the system",
    },
    IgnoredKeys {
        names: &["force_affinity", "randomise_affinity", "custom_affinity"],
        reason: "threads are always placed; see -affinity",
    },
    IgnoredKeys {
        names: &["crossrun"],
        reason: "launch_command starts a run on another machine",
    },
    IgnoredKeys {
        names: &["gcc", "ccopts"],
        reason: "-cc gives the compiler of tests in C, with its options",
    },
    IgnoredKeys {
        names: &[
            "carch",
            "morearch",
            "os",
            "targetos",
            "word",
            "ws",
            "linkopt",
            "makevar",
            "ascall",
            "asmcomment",
            "asmcommentaslabel",
            "driver",
            "mode",
            "thread",
            "detached",
            "collect",
            "safer",
            "limit",
            "speedcheck",
            "isync",
            "syncmacro",
            "stdio",
            "c11",
            "variant",
            "para",
            "sleep",
            "timeloop",
            "exit",
        ],
        reason: "it describes the C program that litmus7 writes",
    },
];
