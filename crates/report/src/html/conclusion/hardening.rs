//! Did hardening restore sequential consistency?
//!
//! A run shows that it did only if the same processor was seen to leave SC on the initial test, and
//! then kept to SC on the hardened one, in a run that had as good a chance to leave it. Anything
//! less could not have failed.

use super::{Finding, Tone};
use crate::html::entry::{Entry, Shown, Witness};
use crate::words::counted;
use itertools::Itertools;
use litmuskit_format::log::Handicap;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// What one column says of one hardened test. Over all columns, the first of these is what counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// It had an outcome that is not SC.
    Broken(Witness),
    /// It kept to SC on a processor on which its initial test did not.
    Restored,
    /// It kept to SC and its initial test did not, but the two runs cannot be compared.
    Unmatched(Shortfall),
    /// It kept to SC on a processor, but its initial test was not seen to do otherwise.
    NeverWeak,
    /// It ran on a processor, and it is not known which of its states are SC.
    Unclassified,
    /// It has results only from something that is no processor, or that cannot leave SC.
    Untried(Witness),
    /// It has no result.
    Absent,
}

/// Why a hardened test's run might not have shown the weak outcomes that its initial test's did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Shortfall {
    OtherMachine,
    Folded,
    Interrupted,
    TooShort,
}

impl Shortfall {
    fn of(hardened: &Shown, initial: &Shown) -> Option<Self> {
        // A sum does not say which of its machines gave which outcomes, so all must be the same.
        if BTreeSet::from_iter(&hardened.machines) != BTreeSet::from_iter(&initial.machines) {
            return Some(Self::OtherMachine);
        }
        if hardened.handicaps.contains(&Handicap::Folded)
            && !initial.handicaps.contains(&Handicap::Folded)
        {
            return Some(Self::Folded);
        }
        if hardened.handicaps.contains(&Handicap::Interrupted) {
            return Some(Self::Interrupted);
        }
        // Whether `outcomes` would include a weak one, at the rate of `initial.weak` in `among`.
        let would_show = |outcomes: u64, among: u64| {
            u128::from(outcomes) * u128::from(initial.weak) >= u128::from(among)
        };
        // In a run that was folded in part, the weak outcomes may all be from the rest.
        let is_long_enough = would_show(hardened.total, initial.total)
            && would_show(hardened.unfolded, initial.unfolded);
        if is_long_enough {
            None
        } else {
            Some(Self::TooShort)
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::OtherMachine => {
                "the log does not name the same machines for it as for the initial test"
            }
            Self::Folded => {
                "ran folded, with threads sharing cores, while the initial test did not"
            }
            Self::Interrupted => "was stopped early",
            Self::TooShort => {
                "ran too few times to expect one weak outcome at the initial test's rate"
            }
        }
    }
}

fn fate_in_column(hardened: Option<&Shown>, initial: Option<&Shown>) -> Fate {
    let Some(hardened) = hardened else {
        return Fate::Absent;
    };
    let weak_initial =
        initial.filter(|cell| cell.witness == Witness::Processor && cell.kept_to_sc == Some(false));
    match (hardened.kept_to_sc, hardened.witness) {
        (Some(false), witness) => Fate::Broken(witness),
        (Some(true), Witness::Processor) => match weak_initial {
            Some(initial) => {
                Shortfall::of(hardened, initial).map_or(Fate::Restored, Fate::Unmatched)
            }
            None => Fate::NeverWeak,
        },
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
            Finding::new(
                Tone::Failed,
                format!("{share} {verb} an outcome that is not SC, {place}"),
            )
            .headed(format!(
                "Hardening did not restore sequential consistency {place}"
            ))
            .about(tests)
        }
        Fate::Restored => Finding::new(
            Tone::Passed,
            format!("{share} stayed SC on a processor on which the initial test did not"),
        )
        .headed(format!(
            "Hardening restored sequential consistency in {share}"
        )),
        Fate::Unmatched(shortfall) => open(&format!("stayed SC, but {}", shortfall.reason())),
        Fate::NeverWeak => {
            open("stayed SC on hardware, but the initial test was never seen to be weak there")
        }
        Fate::Unclassified => open("ran on hardware, but which outcomes are SC is not known"),
        Fate::Untried(Witness::OneCpu) => {
            open("ran only on one CPU, where no weak outcome can appear")
        }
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
        let Some(initial) = entry.original.and_then(|name| by_name.get(name)) else {
            continue;
        };
        let fates =
            (0..columns).map(|column| fate_in_column(entry.cell(column), initial.cell(column)));
        by_fate
            .entry(fates.min().unwrap_or(Fate::Absent))
            .or_default()
            .push(entry);
    }
    let total = by_fate.values().map(Vec::len).sum();
    let mut findings = by_fate
        .iter()
        .map(|(fate, tests)| finding(*fate, tests, total))
        .collect_vec();
    if let Some(best) = findings.first_mut() {
        best.brief
            .get_or_insert_with(|| "Hardening was not put to the test".into());
    }
    findings
}
