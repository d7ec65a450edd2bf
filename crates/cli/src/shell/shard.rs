//! Parts a batch among several runs of a command.

use std::fmt::{self, Display};
use std::str::FromStr;

/// One part of a batch, written `K/N`: every Nth test, from the Kth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// K, counted from 1.
    part: usize,
    /// N.
    parts: usize,
}

/// A text that names no shard.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a shard is K/N, with K from 1 to N")]
pub struct ShardError;

impl Shard {
    /// The items that belong to this part.
    pub fn select<T>(self, items: Vec<T>) -> Vec<T> {
        let from_first = items.into_iter().skip(self.part - 1);
        from_first.step_by(self.parts).collect()
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.part, self.parts)
    }
}

impl FromStr for Shard {
    type Err = ShardError;

    fn from_str(text: &str) -> Result<Self, ShardError> {
        let (part, parts) = text.split_once('/').ok_or(ShardError)?;
        let part = part.parse().map_err(|_| ShardError)?;
        let parts = parts.parse().map_err(|_| ShardError)?;
        if !(1..=parts).contains(&part) {
            return Err(ShardError);
        }
        Ok(Self { part, parts })
    }
}
