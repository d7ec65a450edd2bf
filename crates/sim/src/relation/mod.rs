//! Relations as bit matrices, and the machine that evaluates a plan over them.

mod bounds;
mod formula;
mod kernel;
mod matrix;
mod open;
mod row;
mod tape;

pub(crate) use bounds::{Bounds, Inputs, LeafBound, NodesWanted, Outlook};
pub(crate) use kernel::passes;
pub(crate) use matrix::Matrix;
pub(crate) use open::{EVENTS, LASTS, Open, READS, choice_bit};
pub(crate) use row::{Row, Wide};
pub(crate) use tape::{Lookahead, TapeMachine};
