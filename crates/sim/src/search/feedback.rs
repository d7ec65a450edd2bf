//! Asks whether a future write can feed back into the thread that makes it.
//!
//! Future writes have any value and are in no order, so values and coherence prune little once
//! reads may take them. But they are needed only on a cycle of program order and `rf`, and most
//! such cycles break an axiom all by themselves. So the cycles are tried first, with no other
//! choice made.

use super::descend::Search;
use super::{Flow, Halt};
use crate::Kind;
use crate::paths::Future;
use crate::relation::Row;

impl<R: Row> Search<'_, '_, R> {
    /// Not so only if there are future writes, and each cycle through one breaks an axiom or a
    /// branch.
    pub(super) fn may_feed_back(&mut self) -> Result<bool, Halt> {
        let skeleton = self.job.skeleton;
        let futures = skeleton.futures::<R>(Future::Write) | skeleton.futures(Future::Writes);
        // A cycle may also pass through a lock, but only the model knows of those edges.
        if futures.is_none() || skeleton.events.iter().any(|event| event.kind == Kind::Mark) {
            return Ok(true);
        }
        let mut entered = vec![usize::MAX; skeleton.paths.len()];
        for future in futures.members() {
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
        write: usize,
        home: Option<usize>,
        entered: &mut [usize],
    ) -> Result<bool, Halt> {
        let skeleton = self.job.skeleton;
        let mut is_found = false;
        for &(read, writes) in &self.candidates.reads {
            let Some(thread) = skeleton.thread(read) else {
                continue;
            };
            // From an earlier read, the chain could already go wherever it can from this one.
            let earliest = entered[thread];
            if read >= earliest || (writes & R::only(write)).is_none() {
                continue;
            }
            entered[thread] = read;
            let try_on = |this: &mut Self| -> Flow {
                this.job.pace.tick()?;
                if !this.is_viable() {
                    return Ok(());
                }
                is_found = Some(thread) == home;
                for next in read..earliest.min(skeleton.thread_events(thread).end) {
                    if !is_found && skeleton.events[next].kind.writes() {
                        is_found = this.leads_back(next, home, entered)?;
                    }
                }
                Ok(())
            };
            self.with_source(read, write, try_on)?;
            entered[thread] = earliest;
            if is_found {
                break;
            }
        }
        Ok(is_found)
    }
}
