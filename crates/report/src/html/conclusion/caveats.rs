//! What the models say of the tests themselves, besides Ok and No.

use super::{Finding, Tone};
use crate::html::entry::Entry;
use crate::words::counted;
use itertools::Itertools;
use litmuskit_format::log::Gap;

/// The tests that have undefined behaviour, whose lists of states are partial, or that raised a
/// flag.
pub(super) fn findings<'a>(entries: &[Entry<'a>]) -> Vec<Finding<'a>> {
    let share = |tests: &[&Entry]| format!("{} of {}", tests.len(), counted(entries.len(), "test"));
    let mut findings = Vec::new();

    let undefined = entries
        .iter()
        .filter(|entry| entry.is_undefined)
        .collect_vec();
    if !undefined.is_empty() {
        let share = share(&undefined);
        let text = format!("{share} can have undefined behaviour, such as a data race (Undef)");
        findings.push(
            Finding::new(Tone::Failed, text)
                .headed(format!("Undefined behaviour in {share}"))
                .about(&undefined),
        );
    }
    for (gap, what) in [
        (
            Gap::LoopBound,
            "could be followed only to a loop's bound (Loop)",
        ),
        (
            Gap::StrayStore,
            "had a conditional store away from its reservation, which a processor may let succeed",
        ),
        (Gap::Speedcheck, "had only the verdict sought (-speedcheck)"),
        (
            Gap::NoStates,
            "had no state at all in a model's log, as with herd7's -speedcheck",
        ),
    ] {
        let partial = entries
            .iter()
            .filter(|entry| entry.gaps.contains(&gap))
            .collect_vec();
        if !partial.is_empty() {
            let share = share(&partial);
            let finding = Finding::new(
                Tone::Open,
                format!("{share} {what}, so states may be missing"),
            );
            findings.push(
                finding
                    .headed(format!("States may be missing in {share}"))
                    .about(&partial),
            );
        }
    }
    for flag in entries.iter().flat_map(|entry| &entry.flags).unique() {
        let flagged = entries
            .iter()
            .filter(|entry| entry.flags.contains(flag))
            .collect_vec();
        let text = format!("{} raised the model's flag {flag}", share(&flagged));
        findings.push(
            Finding::new(Tone::Open, text.clone())
                .headed(text)
                .about(&flagged),
        );
    }
    findings
}
