//! Finds the fault of one execution, if it has any.

use super::fault::EndFault;
use super::unset::{first_use, is_copy};
use super::{Fault, Finding};
use crate::hangs::{waiting_places, waits_for_ever};
use crate::races::{defines_races, has_open_section, shows_races_unfinished};
use crate::search::{Leaf, Selection, renumbering};
use crate::threads::{End, extent_at};
use crate::{Error, EventId, ThreadStep};
use litmuskit_cat::Pair;
use litmuskit_format::{Name, Syntax};

/// The flags of `lifetimes.cat`.
const BEFORE_ALLOCATION: &str = "access-before-allocation";
const AFTER_END: &str = "access-after-end";
const SECOND_END: &str = "second-end";
const UNSET_READ: &str = "unset-read";

/// The first fault at which a thread of an execution has ended.
pub(crate) fn fault_at_end(leaf: &mut dyn Leaf) -> Result<Option<EndFault>, Error> {
    let skeleton = leaf.skeleton();
    let Some((thread, ending)) = skeleton.endings().find(|(_, ending)| ending.end.is_fault())
    else {
        return Ok(None);
    };
    let (step, reason, term) = match ending.end {
        End::Wild { step, address } => (step, None, address),
        End::Stopped {
            step,
            reason,
            value,
        } => (step, Some(reason), value),
        _ => return Ok(None),
    };
    let place = ThreadStep { thread, step };
    let value = leaf.value(term)?;

    // A pointer that is good after all leads to a place that no search was prepared for.
    let program = leaf.skeleton().program;
    let step = place.of(program);
    if let Some(access) = step.op.access()
        && extent_at(program, value, access.width).is_some()
    {
        let feature =
            "an access through a computed address to bytes that are no field of their object";
        return Err(step.span.error(Syntax::unsupported(feature)).into());
    }
    let fault = EndFault {
        place,
        reason,
        value,
    };
    // `memcpy` needs no alignment, but is done in pieces that do.
    let copies = step
        .op
        .access()
        .is_some_and(|access| is_copy(program, access.tags));
    if copies && fault.is_misaligned(program) {
        return Err(step
            .span
            .error(Syntax::unsupported(
                "a copy to or from an address that is not aligned for its type",
            ))
            .into());
    }
    Ok(Some(fault))
}

/// What is wrong with an execution, if anything. A flag comes first, since a thread may well go
/// astray only because of a race, or of a value that it should not have read.
pub(crate) fn inspect(leaf: &mut dyn Leaf, selection: Selection) -> Result<Option<Finding>, Error> {
    if leaf.is_filtered_out() {
        return Ok(None);
    }
    let mut fault = flagged_fault(leaf)?;
    if fault.is_none() {
        let at_end = fault_at_end(leaf)?;
        fault = at_end.map(|fault| fault.as_fault(leaf.skeleton().program));
    }
    // No other search sees to it that the waiting rounds read the last writes.
    if fault.is_none() && matches!(selection, Selection::Short { .. }) {
        fault = hang(leaf)?;
    }
    let Some(fault) = fault else {
        return Ok(None);
    };
    let execution = leaf.execution()?;
    Ok(Some(Finding { fault, execution }))
}

fn hang(leaf: &mut dyn Leaf) -> Result<Option<Fault>, Error> {
    let skeleton = leaf.skeleton();
    let places: Vec<ThreadStep> = waiting_places(skeleton).collect();
    if places.is_empty() || skeleton.is_broken_off() {
        return Ok(None);
    }
    let hangs = waits_for_ever(leaf)? && !has_open_section(leaf);
    Ok(hangs.then_some(Fault::Hang(places)))
}

/// The fault of the first flag that an execution raises. Those about lives go before all others,
/// since the accesses to an object that is not alive usually race too.
fn flagged_fault(leaf: &mut dyn Leaf) -> Result<Option<Fault>, Error> {
    let is_finished = leaf.skeleton().is_finished();
    let mut other = None;
    for flag in 0..leaf.flags().len() {
        if !leaf.raises(flag) {
            continue;
        }
        if !is_finished && !shows_races_unfinished(leaf)? {
            return Ok(None);
        }
        let pairs = leaf.flagged(flag);
        let numbers = renumbering(&leaf.skeleton().in_reading_order());
        let renumbered = |&(a, b): &Pair| [numbers[EventId(a)], numbers[EventId(b)]];
        let first = pairs.iter().map(renumbered).min();
        let check = &leaf.plan().checks[leaf.flags()[flag]];
        match (check.name.as_str(), first) {
            (BEFORE_ALLOCATION, Some([allocation, access])) => {
                return Ok(Some(Fault::BeforeAllocation { allocation, access }));
            }
            (AFTER_END, Some([access, end])) => return Ok(Some(Fault::AfterEnd { access, end })),
            (SECOND_END, Some(ends)) => return Ok(Some(Fault::FreedTwice(ends))),
            (UNSET_READ, _) => {
                let reads = pairs.iter().map(|&(_, read)| EventId(read));
                let used = first_use(leaf, reads);
                other = other.or(used.map(|read| Fault::UnsetRead(numbers[read])));
            }
            (_, Some(accesses)) if defines_races(check) => {
                other = other.or(Some(Fault::Race(accesses)));
            }
            // Another flag may be raised only for lack of what a thread has not done yet.
            _ if is_finished => {
                let name: Name = check.name.clone();
                let events = first.into_iter().flatten().collect();
                other = other.or(Some(Fault::Flag { name, events }));
            }
            _ => {}
        }
    }
    Ok(other)
}
