//! The options that choose a model, and the values that they take as text.

use std::path::PathBuf;
use std::time::Duration;

/// Which model to simulate with, and how far. What is left out has its default.
#[derive(Clone, Debug, Default)]
pub struct ModelOptions {
    /// A built-in model or a .cat file. Without one, each test gets its architecture's.
    pub model: Option<PathBuf>,
    /// .cfg files, which fill in what is left out here.
    pub conf: Vec<PathBuf>,
    /// A bell file, which is read before the model.
    pub bell: Option<PathBuf>,
    /// A .def file of macros for C tests.
    pub macros: Option<PathBuf>,
    /// More folders to look for these files, their includes and the headers of C in.
    pub include: Vec<PathBuf>,
    /// The macros to define for C, each as `NAME` or `NAME=VALUE`.
    pub define: Vec<String>,
    /// The variants to set. One that nothing uses is refused.
    pub variant: Vec<String>,
    /// The bound on loops.
    pub unroll: Option<u32>,
    /// Whether only verdicts are wanted.
    pub speedcheck: Option<bool>,
    /// How long one test may take.
    pub timeout: Option<Duration>,
    /// The names of the model's checks that are left out. One that it lacks is refused.
    pub skipchecks: Vec<String>,
    /// Whether all its axioms are left out.
    pub through: Option<bool>,
    /// Relations that executions must have for pictures, even if the model has no use for them.
    pub shown: Vec<String>,
    /// Whether the model of standard C is used when no other is named.
    pub c11: bool,
}

/// Why a text is no value for an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadValue {
    /// The option takes a file.
    #[error("it must name a file")]
    NoFile,
    /// The option takes a count.
    #[error("it must be a whole number")]
    NoCount,
    /// The option is a switch.
    #[error("it must be true or false")]
    NoSwitch,
    /// The option takes a time.
    #[error("it must be a number of seconds above 0")]
    NoTime,
    /// The option takes a time or `none`.
    #[error("it must be a number of seconds above 0, or none")]
    NoTimeLimit,
    /// The option says which forbidden executions are let through.
    #[error("it must be all, invalid or none")]
    NoThrough,
}

/// Reads the value of `timeout`. With `none` there is no limit, even where there is one by default.
pub fn parse_time_limit(text: &str) -> Result<Duration, BadValue> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Duration::MAX);
    }
    parse_seconds(text).map_err(|_| BadValue::NoTimeLimit)
}

/// Reads the value of `through`. For a model in a .cat file, `all` and `invalid` are the same.
pub fn parse_through(text: &str) -> Result<bool, BadValue> {
    match text.to_ascii_lowercase().as_str() {
        "all" | "invalid" => Ok(true),
        "none" => Ok(false),
        _ => Err(BadValue::NoThrough),
    }
}

/// Reads the value of `speedcheck`. herd7's `fast` counts as true.
pub fn parse_speedcheck(text: &str) -> Result<bool, BadValue> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "fast" => Ok(true),
        "false" => Ok(false),
        _ => Err(BadValue::NoSwitch),
    }
}

/// Reads a time in seconds.
pub fn parse_seconds(text: &str) -> Result<Duration, BadValue> {
    let seconds: f64 = text.parse().map_err(|_| BadValue::NoTime)?;
    match Duration::try_from_secs_f64(seconds) {
        Ok(time) if !time.is_zero() => Ok(time),
        _ => Err(BadValue::NoTime),
    }
}
