//! Did hardening restore sequential consistency?
//!
//! A run shows that it did only if the same processor was seen to leave SC on the initial test, and
//! then kept to SC on the hardened one. Anything less could not have failed.

use super::{Finding, Tone};
use crate::html::entry::{Entry, Shown, Witness};
use crate::words::counted;
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};

/// What one column says of one hardened test. Over all columns, the first of these is what counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// It had an outcome that is not SC.
    Broken(Witness),
    /// It kept to SC on a processor on which its initial test did not.
    Restored,
    /// It kept to SC on a processor, but its initial test was not seen to do otherwise.
    NeverWeak,
    /// It ran on a processor, and it is not known which of its states are SC.
    Unclassified,
    /// It has results only from something that is no processor, or that cannot leave SC.
    Untried(Witness),
    /// It has no result.
    Absent,
}

fn fate_in_column(hardened: Option<&Shown>, initial: Option<&Shown>) -> Fate {
    let Some(hardened) = hardened else { return Fate::Absent };
    let was_weak = initial.is_some_and(|cell| cell.witness == Witness::Processor && cell.kept_to_sc == Some(false));
    match (hardened.kept_to_sc, hardened.witness) {
        (Some(false), witness) => Fate::Broken(witness),
        (Some(true), Witness::Processor) if was_weak => Fate::Restored,
        (Some(true), Witness::Processor) => Fate::NeverWeak,
        (None, Witness::Processor) => Fate::Unclassified,
        (_, witness) => Fate::Untried(witness),
    }
}

/// The finding about those of the `total` hardened tests that had one fate.
fn finding<'a>(fate: Fate, tests: &[&Entry<'a>], total: usize) -> Finding<'a> {
    let share = format!("{} of {}", tests.len(), counted(total, "hardened test"));
    let open = |what: &str| Finding::new(Tone::Open, format!("{share} {what}")).about(tests);
    match fate {
        Fate::Broken(witness) => {
            let (verb, place) = match witness {
                Witness::Processor | Witness::OneCpu => ("showed", "on hardware"),
                Witness::Emulator => ("showed", "under an emulator"),
                Witness::Model => ("can have", "by a model"),
            };
            Finding::new(Tone::Failed, format!("{share} {verb} an outcome that is not SC, {place}"))
                .headed(format!("Hardening did not restore sequential consistency {place}"))
                .about(tests)
        }
        Fate::Restored => {
            Finding::new(Tone::Passed, format!("{share} stayed SC on a processor on which the initial test did not"))
                .headed(format!("Hardening restored sequential consistency in {share}"))
        }
        Fate::NeverWeak => open("stayed SC on hardware, but the initial test was never seen to be weak there"),
        Fate::Unclassified => open("ran on hardware, but which outcomes are SC is not known"),
        Fate::Untried(Witness::OneCpu) => open("ran only on one CPU, where no weak outcome can appear"),
        Fate::Untried(Witness::Emulator) => open("ran only under an emulator"),
        Fate::Untried(_) => open("had only a model's result, and did not run on hardware"),
        Fate::Absent => open("had no result"),
    }
}

/// What the first `columns` columns say of hardening: nothing, if no test is hardened.
pub(super) fn findings<'a>(entries: &[Entry<'a>], columns: usize) -> Vec<Finding<'a>> {
    let by_name: HashMap<_, _> = entries.iter().map(|entry| (entry.name, entry)).collect();
    let mut by_fate: BTreeMap<Fate, Vec<&Entry>> = BTreeMap::new();
    for entry in entries {
        let Some(initial) = entry.original.and_then(|name| by_name.get(name)) else { continue };
        let fates = (0..columns).map(|column| fate_in_column(entry.cell(column), initial.cell(column)));
        by_fate.entry(fates.min().unwrap_or(Fate::Absent)).or_default().push(entry);
    }
    let total = by_fate.values().map(Vec::len).sum();
    let mut findings = by_fate.iter().map(|(fate, tests)| finding(*fate, tests, total)).collect_vec();
    if let Some(best) = findings.first_mut() {
        best.brief.get_or_insert_with(|| "Hardening was not put to the test".into());
    }
    findings
}
