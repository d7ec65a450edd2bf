//! The commands that make tests from models: `litmuskit distinguish`, `litmuskit coverage` and `diy -cover`.

pub mod cover;
pub mod coverage;
pub mod distinguish;

use std::fmt::Display;

use clap::builder::RangedU64ValueParser;
use itertools::Itertools;
use litmuskit_arch::{ARCHITECTURES, Arch, architecture};
use litmuskit_toolkit::synthesis::MOST_ACCESSES;

use crate::shell::batch::BatchItem;

/// The most accesses in a test, unless `-size` says. Some of RVWMO's rules need so many.
const DEFAULT_SIZE: usize = 6;

fn size_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MOST_ACCESSES as u64)
}

fn parse_architecture(name: &str) -> Result<Arch, String> {
    let known = || ARCHITECTURES.iter().map(|arch| arch.name()).join(", ");
    architecture(name).ok_or_else(|| format!("it must be one of {}", known()))
}

/// One of several searches.
struct Numbered {
    index: usize,
    label: String,
}

impl BatchItem for Numbered {
    fn label(&self) -> impl Display {
        &self.label
    }
}
