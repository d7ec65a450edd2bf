//! Reads and prints the values of settings.

use std::ops::RangeInclusive;
use std::time::Duration;

use itertools::Itertools;

use super::{Affinity, Choice};
use crate::Shape;

/// The word for a setting that is left to the runner.
pub const AUTO: &str = "auto";
/// The word for a list of every CPU.
const ALL_CPUS: &str = "all";

/// The highest CPU number that a list may name.
const HIGHEST_CPU: u64 = 65_535;
/// The most CPUs that a list may name, counting one each time that it is named.
const MOST_LISTED_CPUS: usize = 1 << 20;
/// A time must be shorter than this, so that sums and multiples of it cannot overflow.
const MOST_SECONDS: f64 = 1e9;

/// What a setting takes, in words, when it was given something else.
#[derive(Debug)]
pub struct Expected(pub String);

impl Expected {
    fn new(words: &str) -> Self {
        Self(words.to_owned())
    }
}

/// A whole number, which may be in hexadecimal and may end in `k`, `M` or `G`.
pub fn count(text: &str, range: RangeInclusive<u64>) -> Result<u64, Expected> {
    match scaled_number(&text.to_ascii_lowercase()) {
        Some(number) if range.contains(&number) => Ok(number),
        _ => Err(Expected(format!(
            "a whole number from {} to {}",
            range.start(),
            range.end()
        ))),
    }
}

fn scaled_number(text: &str) -> Option<u64> {
    let scale = match text.chars().last()? {
        'k' => 1_000,
        'm' => 1_000_000,
        'g' => 1_000_000_000,
        _ => 1,
    };
    let digits = text.strip_suffix(['k', 'm', 'g']).unwrap_or(text);
    let number = match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16),
        None => digits.parse(),
    };
    number.ok()?.checked_mul(scale)
}

/// How many CPUs, or how many copies of a test.
pub fn cpu_count(text: &str) -> Result<usize, Expected> {
    Ok(count(text, 0..=HIGHEST_CPU + 1)? as usize)
}

/// The number that a lever is pinned to.
pub fn lever(text: &str, range: RangeInclusive<u32>) -> Result<u32, Expected> {
    let wide_range = u64::from(*range.start())..=u64::from(*range.end());
    Ok(count(text, wide_range)? as u32)
}

/// None for the given word, and otherwise what `parse` reads.
pub fn optional<T>(
    text: &str,
    word_for_none: &str,
    parse: impl Fn(&str) -> Result<T, Expected>,
) -> Result<Option<T>, Expected> {
    if text.eq_ignore_ascii_case(word_for_none) {
        return Ok(None);
    }
    match parse(text) {
        Ok(value) => Ok(Some(value)),
        Err(Expected(words)) => Err(Expected(format!("{words}, or {word_for_none}"))),
    }
}

/// A time, which may end in `s`.
pub fn seconds(text: &str) -> Result<Duration, Expected> {
    let number = text.strip_suffix('s').unwrap_or(text);
    match number.parse::<f64>() {
        Ok(seconds) if seconds > 0.0 && seconds < MOST_SECONDS => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err(Expected::new("a number of seconds above 0")),
    }
}

pub fn switch(text: &str) -> Result<bool, Expected> {
    let parsed = text.to_ascii_lowercase().parse();
    parsed.map_err(|_| Expected::new("true or false"))
}

pub fn choice<T: Choice>(text: &str) -> Result<T, Expected> {
    for &(word, value) in T::ALL {
        if word.eq_ignore_ascii_case(text) {
            return Ok(value);
        }
    }
    let mut words = T::ALL.iter().map(|(word, _)| word);
    Err(Expected(words.join(", ")))
}

/// One of our own words, or of litmus7's, which get the nearest meaning.
pub fn affinity(text: &str) -> Result<Affinity, Expected> {
    let text = text.to_ascii_lowercase();
    if matches!(text.as_str(), "custom" | "scan" | "incr0") {
        return Ok(Affinity::Auto);
    }
    if let Some(step) = text.strip_prefix("incr")
        && step.parse::<u32>().is_ok()
    {
        return Ok(Affinity::Close);
    }
    choice(&text)
}

/// CPU numbers in the order given, each once. None at all stands for every CPU.
pub fn cpu_list(text: &str) -> Result<Vec<usize>, Expected> {
    let mut cpus = Vec::new();
    if text.eq_ignore_ascii_case(ALL_CPUS) {
        return Ok(cpus);
    }
    let expected = || Expected::new("a list of CPU numbers such as 0,2,8-11, or all");
    for item in text.split(',') {
        cpus.extend(cpu_range(item).map_err(|_| expected())?);
        if cpus.len() > MOST_LISTED_CPUS {
            return Err(expected());
        }
    }
    Ok(cpus.into_iter().unique().collect())
}

/// One CPU number, or two with a dash between them.
fn cpu_range(text: &str) -> Result<RangeInclusive<usize>, Expected> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let first = count(first.trim(), 0..=HIGHEST_CPU)?;
    let last = count(last.trim(), first..=HIGHEST_CPU)?;
    Ok(first as usize..=last as usize)
}

pub fn shape(text: &str) -> Result<Shape, Expected> {
    text.parse()
        .map_err(|_| Expected::new("a shape such as 2s4c2t or 1s2l8c1t"))
}

/// The words of a command, split as a shell would.
pub fn command(text: &str) -> Result<Vec<String>, Expected> {
    shlex::split(text).ok_or_else(|| Expected::new("a command with its quotes closed"))
}

/// A command that cannot be left out.
pub fn needed_command(text: &str) -> Result<Vec<String>, Expected> {
    let words = command(text)?;
    if words.is_empty() {
        return Err(Expected::new("a command"));
    }
    Ok(words)
}

/// Prints what [`command`] reads.
pub fn print_command(words: &[String]) -> String {
    // Only a word with a NUL cannot be quoted, and no program can be started with that.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

pub fn print_cpu_list(cpus: &[usize]) -> String {
    if cpus.is_empty() {
        ALL_CPUS.into()
    } else {
        cpus.iter().join(",")
    }
}

pub fn print_seconds(time: Duration) -> String {
    time.as_secs_f64().to_string()
}

/// Prints what [`optional`] reads.
pub fn print_optional(value: Option<impl ToString>, word_for_none: &str) -> String {
    match value {
        Some(value) => value.to_string(),
        None => word_for_none.into(),
    }
}
