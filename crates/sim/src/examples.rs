//! Keeps the first few executions of some kind that a search finds.

use crate::search::{Halt, Leaf, SearchFlow, Visitor};
use crate::space::Searched;
use crate::{Error, Execution, Wanted};

/// The executions kept so far.
pub(crate) struct Examples<'a> {
    wanted: Wanted<'a>,
    most: usize,
    executions: Vec<Execution>,
}

impl<'a> Examples<'a> {
    pub fn new(wanted: Wanted<'a>, most: usize) -> Self {
        Self {
            wanted,
            most,
            executions: Vec::new(),
        }
    }

    /// Those that a search has found.
    pub fn of(searched: Searched<Self>) -> Result<Vec<Execution>, Error> {
        let visitors = searched.visitors()?.into_iter();
        Ok(visitors.flat_map(|examples| examples.executions).collect())
    }
}

impl Visitor for Examples<'_> {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        let is_wanted = match self.wanted {
            // The goal of the search has already ruled out every other outcome.
            Wanted::Outcome(_) => true,
            Wanted::NonSc => !leaf.is_sc()?,
        };
        if is_wanted {
            self.executions.push(leaf.execution()?);
        }
        Halt::once_satisfied(self.executions.len() >= self.most)
    }
}
