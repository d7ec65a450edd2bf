//! The options that choose a model, which every command that simulates takes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use litmuskit_toolkit::models::{parse_speedcheck, parse_time_limit};

use super::{Problem, warn};
use crate::models::{ModelOptions, Models};

/// The options that a test in C is read with.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct PreprocessorArguments {
    /// Another folder to look in for a model's files and for the headers of C
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// A macro to define for C
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
}

/// [`ModelOptions`], as a command line gives them.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArguments {
    /// The model: sc, tso, power, aarch64, riscv, ztso, cpp20, rc11, or a .cat file [default: the
    /// test's architecture's]
    #[arg(long, visible_alias = "cat", value_name = "MODEL")]
    model: Option<PathBuf>,
    /// A .cfg file of these options, such as the kernel's linux-kernel.cfg
    #[arg(long, value_name = "FILE")]
    conf: Vec<PathBuf>,
    /// A bell file, which is read before the model
    #[arg(long, value_name = "FILE")]
    bell: Option<PathBuf>,
    /// A .def file of macros for C tests
    #[arg(long, value_name = "FILE")]
    macros: Option<PathBuf>,
    #[command(flatten)]
    preprocessor: PreprocessorArguments,
    /// Variants to set, for the model's `if "name"`. One that nothing uses is refused
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    variant: Vec<String>,
    /// How many rounds to follow of a loop that need not end. One that ends in every execution is
    /// followed to its end [default: 2]
    #[arg(long, value_name = "N")]
    unroll: Option<u32>,
    /// Decide the verdict alone, and print one state for each way that the condition can go
    #[arg(long, value_parser = parse_speedcheck, value_name = "true|false")]
    speedcheck: Option<bool>,
    /// Give up on a test after this long
    #[arg(long, value_parser = parse_time_limit, value_name = "SECONDS|none")]
    timeout: Option<Duration>,
    /// Use the model of standard C, cpp20, unless another is named
    #[arg(long)]
    c11: bool,
}

impl ModelArguments {
    /// For a command whose only such options are `-model`, `-D` and `-I`.
    pub fn only_model(model: Option<&Path>, preprocessor: &PreprocessorArguments) -> Self {
        Self {
            preprocessor: preprocessor.clone(),
            model: model.map(Path::to_owned),
            ..Self::default()
        }
    }

    /// Reads the models, and prints a warning for each fault in them that does no harm.
    pub fn load(&self) -> Result<Models, Problem> {
        load_models(&self.options())
    }

    /// What they say, for a command that has more to add.
    pub fn options(&self) -> ModelOptions {
        ModelOptions {
            model: self.model.clone(),
            conf: self.conf.clone(),
            bell: self.bell.clone(),
            macros: self.macros.clone(),
            include: self.preprocessor.include.clone(),
            define: self.preprocessor.define.clone(),
            variant: self.variant.clone(),
            unroll: self.unroll,
            speedcheck: self.speedcheck,
            timeout: self.timeout,
            c11: self.c11,
            ..ModelOptions::default()
        }
    }

    /// Reads a second model, with the same folders and limits: the one that is named, or else one
    /// that is built in.
    pub fn load_other(
        &self,
        named: Option<&Path>,
        built_in: &'static str,
    ) -> Result<Models, Problem> {
        let options = ModelOptions {
            model: named.map(Path::to_owned),
            include: self.preprocessor.include.clone(),
            unroll: self.unroll,
            timeout: self.timeout,
            ..ModelOptions::default()
        };
        if named.is_some() {
            return load_models(&options);
        }
        Ok(Models::new(&options)?.with_built_in(built_in))
    }
}

/// Reads the models that some options name, and prints a warning for each fault in them that does no harm.
pub fn load_models(options: &ModelOptions) -> Result<Models, Problem> {
    let models = Models::new(options)?;
    for warning in models.warnings() {
        warn(warning);
    }
    Ok(models)
}
