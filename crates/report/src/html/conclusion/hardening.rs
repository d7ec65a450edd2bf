//! Did hardening restore sequential consistency?
//!
//! A run shows that it did only if the same processor was seen to leave SC on the initial test, and
//! then kept to SC on the hardened one, in a run that had as good a chance to leave it. Anything
//! less could not have failed.

use super::{Finding, Tone};
use crate::html::summary::{CellSummary, Platform, TestSummary};
use crate::words::counted;
use itertools::Itertools;
use litmuskit_format::log::Handicap;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// What one column says of one hardened test. Over all columns, the first of these is what counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// It had an outcome that is not SC.
    Broken(Platform),
    /// It kept to SC on a processor on which its initial test did not.
    Restored,
    /// It kept to SC and its initial test did not, but the two runs cannot be compared.
    Unmatched(Shortfall),
    /// It kept to SC on a processor, but its initial test was not seen to do otherwise.
    NeverWeak,
    /// It ran on a processor, and it is not known which of its states are SC.
    Unclassified,
    /// It has results only from something that is no processor, or that cannot leave SC.
    Untried(Platform),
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
    /// Nothing, if the hardened test had as good a chance to be weak.
    fn of(hardened: &CellSummary, initial: &CellSummary) -> Option<Self> {
        // A sum does not say which of its machines gave which outcomes, so all must be the same.
        if BTreeSet::from_iter(&hardened.machines) != BTreeSet::from_iter(&initial.machines) {
            return Some(Self::OtherMachine);
        }
        let is_folded = |cell: &CellSummary| cell.handicaps.contains(&Handicap::Folded);
        if is_folded(hardened) && !is_folded(initial) {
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

/// What one column says of a hardened test, given its results for that test and for the initial
/// one.
fn fate_in_column(hardened: Option<&CellSummary>, initial: Option<&CellSummary>) -> Fate {
    let Some(hardened) = hardened else {
        return Fate::Absent;
    };
    let Some(kept_to_sc) = hardened.kept_to_sc else {
        return match hardened.platform {
            Platform::Processor => Fate::Unclassified,
            other => Fate::Untried(other),
        };
    };
    if !kept_to_sc {
        return Fate::Broken(hardened.platform);
    }
    if hardened.platform != Platform::Processor {
        return Fate::Untried(hardened.platform);
    }
    let was_weak = |cell: &&CellSummary| {
        cell.platform == Platform::Processor && cell.kept_to_sc == Some(false)
    };
    let Some(initial) = initial.filter(was_weak) else {
        return Fate::NeverWeak;
    };
    match Shortfall::of(hardened, initial) {
        Some(shortfall) => Fate::Unmatched(shortfall),
        None => Fate::Restored,
    }
}

/// The finding about those of the `total` hardened tests that had one fate.
fn finding<'a>(fate: Fate, tests: &[&TestSummary<'a>], total: usize) -> Finding<'a> {
    let share = format!("{} of {}", tests.len(), counted(total, "hardened test"));
    let open = |what: &str| Finding::new(Tone::Open, format!("{share} {what}")).about(tests);
    match fate {
        Fate::Broken(platform) => {
            let verb = match platform {
                Platform::Model => "can have",
                _ => "showed",
            };
            let place = match platform {
                Platform::Processor | Platform::OneCpu => "on hardware",
                Platform::Emulator => "under an emulator",
                Platform::Model => "by a model",
            };
            let text = format!("{share} {verb} an outcome that is not SC, {place}");
            let brief = format!("Hardening did not restore sequential consistency {place}");
            Finding::new(Tone::Failed, text).headed(brief).about(tests)
        }
        Fate::Restored => {
            let text =
                format!("{share} stayed SC on a processor on which the initial test did not");
            let brief = format!("Hardening restored sequential consistency in {share}");
            Finding::new(Tone::Passed, text).headed(brief)
        }
        Fate::Unmatched(shortfall) => open(&format!("stayed SC, but {}", shortfall.reason())),
        Fate::NeverWeak => {
            open("stayed SC on hardware, but the initial test was never seen to be weak there")
        }
        Fate::Unclassified => open("ran on hardware, but which outcomes are SC is not known"),
        Fate::Untried(Platform::OneCpu) => {
            open("ran only on one CPU, where no weak outcome can appear")
        }
        Fate::Untried(Platform::Emulator) => open("ran only under an emulator"),
        Fate::Untried(_) => open("had only a model's result, and did not run on hardware"),
        Fate::Absent => open("had no result"),
    }
}

/// What the first `columns` columns say of hardening: nothing, if no test is hardened.
pub(super) fn findings<'a>(entries: &[TestSummary<'a>], columns: usize) -> Vec<Finding<'a>> {
    let by_name: HashMap<_, _> = entries.iter().map(|entry| (entry.name, entry)).collect();
    let mut by_fate: BTreeMap<Fate, Vec<&TestSummary>> = BTreeMap::new();
    for entry in entries {
        let Some(initial) = entry.original.and_then(|name| by_name.get(name)) else {
            continue;
        };
        let fate_in = |column| fate_in_column(entry.cell(column), initial.cell(column));
        let fate = (0..columns).map(fate_in).min().unwrap_or(Fate::Absent);
        by_fate.entry(fate).or_default().push(entry);
    }
    let total = by_fate.values().map(Vec::len).sum();
    let mut findings = by_fate
        .iter()
        .map(|(fate, tests)| finding(*fate, tests, total))
        .collect_vec();
    // Only a test that was broken or restored has a headline, and those fates come first.
    if let Some(first) = findings.first_mut()
        && first.brief.is_none()
    {
        first.brief = Some("Hardening was not put to the test".into());
    }
    findings
}
