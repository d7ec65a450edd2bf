//! The name, meaning and syntax of every setting.

use std::time::Duration;

use itertools::Itertools;

use super::{Affinity, Choice, MAX_BATCH, MAX_SKEW, MAX_STALL, Settings};

/// The highest CPU number that a list may name.
const MAX_CPU: u64 = 65_535;
/// The largest size or number of runs; their product then fits a counter.
const MAX_COUNT: u64 = 4_000_000_000;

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
    pub(super) get: fn(&Settings) -> String,
    /// Fails with a description of the values that it takes.
    pub(super) set: fn(&mut Settings, &str) -> Result<(), String>,
}

/// A key for a field of `Settings`, given how to parse and how to print it.
macro_rules! key {
    ($name:literal $aliases:tt, $value:literal, $($field:ident).+, $parse:expr, $print:expr, $help:literal) => {
        Key {
            name: $name,
            aliases: &$aliases,
            value: $value,
            help: $help,
            get: |settings| $print(&settings.$($field).+),
            set: |settings, text| $parse(text).map(|value| settings.$($field).+ = value),
        }
    };
}

/// Every setting that has an effect.
#[rustfmt::skip]
pub const KEYS: &[Key] = &[
    key!("size_of_test" ["s", "size"], "SIZE", size, |t| count(t, 1, MAX_COUNT), u64::to_string,
        "Collect SIZE x RUNS outcomes; 100k and 1M are sizes"),
    key!("number_of_run" ["r", "runs"], "RUNS", runs, |t| count(t, 1, MAX_COUNT), u64::to_string,
        "See -s"),
    key!("time" [], "SECONDS", time, |t| unless(t, "none", seconds), |t: &Option<_>| or("none", t.map(in_seconds)),
        "Run each test for this long instead"),
    key!("until_seen" [], "", until_seen, switch, bool::to_string,
        "Stop a test once its target has shown three times"),
    key!("seed" [], "N", seed, |t| unless(t, "auto", |t| count(t, 0, u64::MAX)), auto,
        "Seed the tuner"),
    key!("avail" ["a"], "N", avail, cpu_count, usize::to_string,
        "Use this many CPUs; 0, or more than there are, means all"),
    key!("procs" ["p", "cpus"], "LIST", cpus, cpu_list, |cpus: &Vec<_>| list(cpus),
        "Use these CPUs, such as 0,2,8-11"),
    key!("preset" [], "SHAPE", preset, |t| unless(t, "auto", shape), auto,
        "Use CPUs that form this many sockets, cores and threads, such as 2s1c1t"),
    key!("instances" ["n"], "N", instances, cpu_count, usize::to_string,
        "Run this many copies side by side; 0, or more than fit, means as many as fit"),
    key!("affinity" [], "HOW", affinity, affinity, Affinity::to_string,
        "Share CPUs out among copies: auto, close (or incrN), random, none"),
    key!("batch" [], "N", levers.batch, |t| lever(t, 1, MAX_BATCH), auto,
        "Pin the number of instances between two barriers"),
    key!("layout" [], "HOW", levers.layout, |t| unless(t, "auto", choice), auto,
        "Pin the memory layout: packed, sparse, line, together"),
    key!("prime" [], "HOW", levers.prime, |t| unless(t, "auto", choice), auto,
        "Pin which cache holds a location at the start: reader, writer, shared, flushed"),
    key!("stall" [], "N", levers.stall, |t| lever(t, 0, MAX_STALL), auto,
        "Pin the number of cache misses queued in the store buffer ahead of a batch"),
    key!("skew" [], "N", levers.skew, |t| lever(t, 0, MAX_SKEW), auto,
        "Pin the longest start delay, in turns of an empty loop"),
    key!("placement" [], "HOW", levers.placement, |t| unless(t, "auto", choice), auto,
        "Pin thread t to the t-th CPU: fixed"),
    key!("fold" [], "WHEN", levers.fold, |t| unless(t, "auto", choice), auto,
        "Pin how threads share cores: never, threads (whole ones only), always"),
    key!("watchdog" [], "SECONDS", watchdog, seconds, |time: &_| in_seconds(*time),
        "Call a test hung after this long without finishing a batch"),
    key!("launch_command" [], "COMMAND", launch, command, |words: &Vec<_>| words.join(" "),
        "Start litmus elsewhere with this command, such as \"ssh board litmus\""),
];

/// litmus7's settings that mean nothing here, each group with the reason.
#[rustfmt::skip]
pub const WITHOUT_EFFECT: &[(&[&str], &str)] = &[
    (&["stride", "st", "memory", "alloc", "prealloc", "contiguous"], "the layout is tuned for each test; -layout pins it"),
    (&["preload", "cache", "prefetch"], "cache priming is tuned for each test; -prime pins it"),
    (&["barrier", "delay", "verbose_barrier", "launch", "syncconst", "loop"], "threads meet once a batch; -batch and -skew pin how"),
    (&["smt", "smtmode", "smt_mode", "nsockets"], "the topology is read from the system"),
    (&["force_affinity", "randomise_affinity", "custom_affinity"], "threads are always placed; see -affinity"),
    (&["crossrun"], "launch_command starts a run on another machine"),
    (
        &[
            "carch", "morearch", "os", "targetos", "word", "ws", "gcc", "ccopts", "linkopt", "makevar", "ascall",
            "asmcomment", "asmcommentaslabel", "driver", "mode", "thread", "detached", "collect", "safer", "limit",
            "speedcheck", "isync", "syncmacro", "stdio", "c11", "variant", "para", "sleep", "timeloop", "exit",
        ],
        "it describes the C program that litmus7 writes",
    ),
];

fn count(text: &str, least: u64, most: u64) -> Result<u64, String> {
    let text = text.to_ascii_lowercase();
    let scaled = |(suffix, scale): (char, u64)| Some((text.strip_suffix(suffix)?, scale));
    let (digits, scale) = [('k', 1_000), ('m', 1_000_000), ('g', 1_000_000_000)]
        .into_iter()
        .find_map(scaled)
        .unwrap_or((&text, 1));
    let number = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    let number = number.ok().and_then(|number| number.checked_mul(scale));
    number
        .filter(|n| (least..=most).contains(n))
        .ok_or_else(|| format!("a whole number from {least} to {most}"))
}

fn cpu_count(text: &str) -> Result<usize, String> {
    count(text, 0, MAX_CPU + 1).map(|n| n as usize)
}

fn lever(text: &str, least: u32, most: u32) -> Result<Option<u32>, String> {
    unless(text, "auto", |text| {
        count(text, least.into(), most.into()).map(|n| n as u32)
    })
}

fn unless<T>(
    text: &str,
    word: &str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    if text.eq_ignore_ascii_case(word) {
        return Ok(None);
    }
    parse(text)
        .map(Some)
        .map_err(|expected| format!("{expected}, or {word}"))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let number = text
        .strip_suffix('s')
        .unwrap_or(text)
        .parse::<f64>()
        .ok()
        .filter(|s| *s > 0.0 && *s < 1e9);
    number
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "a number of seconds above 0".into())
}

fn switch(text: &str) -> Result<bool, String> {
    text.to_ascii_lowercase()
        .parse()
        .map_err(|_| "true or false".into())
}

fn choice<T: Choice>(text: &str) -> Result<T, String> {
    let found = T::ALL
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text));
    found
        .map(|(_, value)| *value)
        .ok_or_else(|| T::ALL.iter().map(|(word, _)| word).join(", "))
}

fn affinity(text: &str) -> Result<Affinity, String> {
    match text.to_ascii_lowercase().as_str() {
        "custom" | "scan" | "incr0" => Ok(Affinity::Auto),
        text if text
            .strip_prefix("incr")
            .is_some_and(|step| step.parse::<u32>().is_ok()) =>
        {
            Ok(Affinity::Close)
        }
        text => choice(text),
    }
}

fn cpu_list(text: &str) -> Result<Vec<usize>, String> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(Vec::new());
    }
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let first = count(first.trim(), 0, MAX_CPU)?;
        Ok(first as usize..=count(last.trim(), first, MAX_CPU)? as usize)
    };
    let ranges: Result<Vec<_>, String> = text.split(',').map(range).collect();
    let ranges = ranges
        .ok()
        .filter(|all| all.iter().map(|range| range.clone().count()).sum::<usize>() <= 1 << 20);
    let ranges = ranges.ok_or("a list of CPU numbers such as 0,2,8-11, or all")?;
    Ok(ranges.into_iter().flatten().unique().collect())
}

fn shape(text: &str) -> Result<crate::Shape, String> {
    text.parse()
        .map_err(|_| "a shape such as 2s4c2t or 1s2l8c1t".into())
}

fn command(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text).ok_or_else(|| "a command with its quotes closed".into())
}

fn list(cpus: &[usize]) -> String {
    if cpus.is_empty() {
        "all".into()
    } else {
        cpus.iter().join(",")
    }
}

fn in_seconds(time: Duration) -> String {
    time.as_secs_f64().to_string()
}

fn or(word: &str, value: Option<String>) -> String {
    value.unwrap_or_else(|| word.into())
}

fn auto<T: ToString>(value: &Option<T>) -> String {
    or("auto", value.as_ref().map(T::to_string))
}
