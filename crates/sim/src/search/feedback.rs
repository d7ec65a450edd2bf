//! Asks whether a future write can feed back into the thread that makes it.
//!
//! Future writes have any value and are in no order, so values and coherence prune little once
//! reads may take them. But they are needed only on a cycle of program order and `rf`, and most
//! such cycles break an axiom all by themselves. So the cycles are tried first, with no other
//! choice made.

use super::descend::Descent;
use super::{Halt, SearchFlow};
use crate::paths::Future;
use crate::relation::Row;
use crate::{EventId, EventKind};
use litmuskit_format::ThreadId;

/// Later than any read, for a thread that the chain has not been through.
const NOT_ENTERED: EventId = EventId(u16::MAX);

impl<R: Row> Descent<'_, '_, R> {
    /// Not so only if there are future writes, and each cycle through one breaks an axiom or a
    /// branch.
    pub(super) fn may_feed_back(&mut self) -> Result<bool, Halt> {
        let skeleton = self.job.skeleton;
        let futures = skeleton.futures::<R>(Future::Write) | skeleton.futures(Future::Writes);
        // A cycle may also pass through a lock, but only the model knows of those edges.
        if futures.is_none()
            || skeleton
                .events
                .iter()
                .any(|event| event.kind == EventKind::Mark)
        {
            return Ok(true);
        }
        let mut entered = vec![NOT_ENTERED; skeleton.paths.len()];
        for future in futures.events() {
            if self.leads_back(future, skeleton.thread(future), &mut entered)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a chain can go on from `write` to a read of the thread `home`, all of whose reads
    /// come before its future writes. `entered` has the earliest read of each thread that is on the
    /// chain.
    fn leads_back(
        &mut self,
        write: EventId,
        home: Option<ThreadId>,
        entered: &mut [EventId],
    ) -> Result<bool, Halt> {
        let skeleton = self.job.skeleton;
        let mut is_found = false;
        for &(read, writes) in &self.candidates.reads {
            let Some(thread) = skeleton.thread(read) else {
                continue;
            };
            // From an earlier read, the chain could already go wherever it can from this one.
            let earliest = entered[thread.index()];
            if read >= earliest || !writes.has(write) {
                continue;
            }
            entered[thread.index()] = read;
            let try_on = |this: &mut Self| -> SearchFlow {
                this.job.pace.tick()?;
                if !this.is_viable() {
                    return Ok(());
                }
                is_found = Some(thread) == home;
                let events = skeleton.thread_events(thread).iter();
                for next in events.filter(|next| (read..earliest).contains(next)) {
                    if !is_found && skeleton.events[next].kind.writes() {
                        is_found = this.leads_back(next, home, entered)?;
                    }
                }
                Ok(())
            };
            self.with_source(read, write, try_on)?;
            entered[thread.index()] = earliest;
            if is_found {
                break;
            }
        }
        Ok(is_found)
    }
}
