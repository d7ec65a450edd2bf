//! Keeps a read from hoping for later writes, where the model lets it take only one that already
//! [leads to it](crate::model::Visibility).

use super::state::Search;
use crate::relation::Row;
use crate::{EventId, EventKind};
use litmuskit_arch::ir::Tags;

impl<R: Row> Search<'_, R> {
    /// Notes which reads are so in the executions that are sought.
    pub(super) fn note_visibilities(&mut self) {
        // Future writes stand in no true order, so a path through them may be missing.
        if !self.enforced.is_coherent || self.graph.skeleton.tree.bound.has_futures {
            return;
        }
        for visibility in self.job.study.visibilities() {
            if self.job.goal.axioms.demand(visibility.axiom) == Some(true) {
                self.caused_tags.push(visibility.tags);
            }
        }
    }

    /// The tags of an event that only reads.
    fn tags_of_read(&self, event: EventId) -> Option<Tags> {
        let action = self.graph.skeleton.action(event)?;
        (action.kind == EventKind::Read).then_some(action.tags)
    }

    /// All the events that can lead to a read, if it may take only one of those or an initial write,
    /// and if none of them is still to be made.
    #[inline]
    pub(super) fn causes(&self, read: EventId) -> Option<R> {
        if self.caused_tags.is_empty() {
            return None;
        }
        let tags = self.tags_of_read(read)?;
        if !self.caused_tags.contains(&tags) {
            return None;
        }
        let mut causes = self.graph.earlier[read];
        let mut followed = R::NONE;
        while let Some(earlier) = (causes & self.graph.reads & !followed).events().next() {
            followed = followed.with(earlier);
            if self.tags_of_read(earlier) == Some(tags) {
                continue;
            }
            for write in (self.sources_at_most(earlier)? & !causes).events() {
                causes = causes.with(write) | self.graph.earlier[write];
            }
        }
        Some(causes)
    }

    /// The writes that a read may have in the end, unless one may be still to be made.
    fn sources_at_most(&self, read: EventId) -> Option<R> {
        if let Some(write) = self.valuation.source(read) {
            return Some(R::only(write));
        }
        let cell = self.graph.skeleton.events[read].cell?;
        if self.may_be_written(cell, self.possible_writers(read)) {
            return None;
        }
        // Even a write that it has declined may be offered again, if its thread comes to wait.
        Some(self.graph.by_cell[cell] & self.graph.writes)
    }
}
