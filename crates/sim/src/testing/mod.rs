//! What the tests of [`crate::model`] and [`crate::relation`] share: models, random executions, and
//! a plain evaluation of plans to compare with.

mod models;
mod plain;
mod world;

pub(crate) use models::{BUILT_IN, built_in, random_model, simulator};
pub(crate) use plain::{Pairs, evaluate, has_property};
pub(crate) use world::{Setting, World};
