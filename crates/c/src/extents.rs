//! Which tokens each node of a tree was read from.
//!
//! The tree leaves out what means nothing to a memory model, such as `volatile`, attributes and
//! empty assembly. A compiler must see all of that, so C is written for one by editing the tokens.

use crate::lex::Token;
use crate::syntax::NodeId;
use std::ops::Range;

/// The positions of a unit's parts among its tokens.
#[derive(Debug, Default)]
pub struct Extents {
    /// The tokens, after preprocessing. The parser only borrows them, so its caller puts them here.
    pub tokens: Vec<Token>,
    /// For each item of the unit, its tokens.
    pub items: Vec<Range<usize>>,
    /// For each list of parameters, of a function or of a type, the token after its `(`.
    pub parameter_lists: Vec<usize>,
    /// For each node, in the order of their ids.
    nodes: Vec<Range<usize>>,
}

impl Extents {
    /// Makes a node of some tokens. Ids count from 1, since the default stands for no node.
    pub(crate) fn add_node(&mut self, tokens: Range<usize>) -> NodeId {
        self.nodes.push(tokens);
        NodeId(self.nodes.len() as u32)
    }

    /// The tokens of a node. An expression's leave out the brackets around it. Those of a declarator
    /// start at its name, and so do those of a declarator with its initialiser.
    pub fn of(&self, node: NodeId) -> Range<usize> {
        self.nodes[node.0 as usize - 1].clone()
    }
}
