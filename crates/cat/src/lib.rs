//! The cat model language, compiled to a graph of relation operations.
//!
//! [`Model::load`] reads a model and its includes. [`Model::compile`] evaluates its functions away,
//! leaving a [`Plan`]: operations on relations, fixpoints, checks and choice points. Where a model
//! takes a set apart, the plan ends in a [`Question`], and compiling again with the answer goes on.

mod error;
mod eval;
mod graph;
mod model;
mod plan;
mod primitive;
mod rules;
mod schedule;
mod skipping;
mod syntax;

pub use error::{Fault, IncludeError, ModelError};
pub use model::{Context, Header, Library, Model};
pub use plan::{
    Answer, Binding, Check, Choice, ChoicePoint, Fixpoint, Node, NodeId, Pair, Plan, Question,
    Task, Test,
};
pub use primitive::Primitive;
pub use rules::{LEFT_OUT, Rule, RuleKind};
pub use skipping::Skipped;
