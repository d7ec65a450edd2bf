//! The options that choose a model, which every command that simulates takes.

use std::path::PathBuf;
use std::time::Duration;

/// Which model to simulate with, and how far.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// The model: sc, tso, power, aarch64, riscv, ztso, cpp20, rc11, or a .cat file [default: the
    /// test's architecture's]
    #[arg(long, visible_alias = "cat", value_name = "MODEL")]
    pub model: Option<PathBuf>,
    /// A .cfg file of these options, such as the kernel's linux-kernel.cfg
    #[arg(long, value_name = "FILE")]
    pub conf: Vec<PathBuf>,
    /// A bell file, which is read before the model
    #[arg(long, value_name = "FILE")]
    pub bell: Option<PathBuf>,
    /// A .def file of macros for C tests
    #[arg(long, value_name = "FILE")]
    pub macros: Option<PathBuf>,
    /// Another folder to look for these files and their includes in
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// Variants to set, for the model's `if "name"`. One that nothing uses is refused
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub variant: Vec<String>,
    /// How many rounds to follow of a loop that is neither a wait loop nor bounded by its own
    /// values [default: 2]
    #[arg(long, value_name = "N")]
    pub unroll: Option<u32>,
    /// Decide the verdict alone, and print one state for each way that the condition can go
    #[arg(long, value_parser = speedcheck, value_name = "true|false")]
    pub speedcheck: Option<bool>,
    /// Give up on a test after this long
    #[arg(long, value_parser = seconds, value_name = "SECONDS")]
    pub timeout: Option<Duration>,
    /// Use the model of standard C, cpp20, unless another is named
    #[arg(long)]
    pub c11: bool,
}

pub(super) fn speedcheck(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "fast" => Ok(true),
        "false" => Ok(false),
        _ => Err("it must be true or false".into()),
    }
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "it must be a number of seconds above 0".into())
}
