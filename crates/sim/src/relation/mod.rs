//! Relations as bit matrices, and the machine that evaluates a plan over them.

mod bounds;
mod kernel;
mod matrix;
mod row;
mod tape;

pub(crate) use bounds::{Bounds, Inputs, LeafBound, NodesWanted, Open, Outlook};
pub(crate) use kernel::passes;
pub(crate) use matrix::Matrix;
pub(crate) use row::{Row, Wide};
pub(crate) use tape::TapeMachine;
