//! What the models say of the tests themselves, besides Ok and No.

use super::{Finding, Tone};
use crate::html::summary::TestSummary;
use crate::words::counted;
use itertools::Itertools;
use litmuskit_format::log::Gap;

/// The gaps that a model's list of states can have, in the order of their findings.
const GAPS: [Gap; 5] = [
    Gap::LoopBound,
    Gap::TimeLimit,
    Gap::StrayStore,
    Gap::Speedcheck,
    Gap::NoStates,
];

/// What happened to the tests that have a gap.
fn cause_of(gap: Gap) -> &'static str {
    match gap {
        Gap::LoopBound => "could be followed only to a loop's bound (Loop)",
        Gap::TimeLimit => "had a search stopped by its time limit",
        Gap::StrayStore => {
            "had a conditional store away from its reservation, which a processor may let succeed"
        }
        Gap::Speedcheck => "had only the verdict sought (-speedcheck)",
        Gap::NoStates => "had no state at all in a model's log, as with herd7's -speedcheck",
    }
}

/// The tests that have undefined behaviour, that can hang, whose lists of states are partial, or
/// that raised a flag.
pub(super) fn findings<'a>(entries: &[TestSummary<'a>]) -> Vec<Finding<'a>> {
    let those_that = |test: &dyn Fn(&TestSummary) -> bool| {
        entries.iter().filter(|entry| test(entry)).collect_vec()
    };
    let share =
        |tests: &[&TestSummary]| format!("{} of {}", tests.len(), counted(entries.len(), "test"));
    let mut findings = Vec::new();

    let undefined = those_that(&|entry| entry.is_undefined);
    if !undefined.is_empty() {
        let share = share(&undefined);
        let text = format!("{share} can have undefined behaviour, such as a data race (Undef)");
        let brief = format!("Undefined behaviour in {share}");
        let finding = Finding::new(Tone::Failed, text).headed(brief);
        findings.push(finding.about(&undefined));
    }
    let hanging = those_that(&|entry| entry.can_hang);
    if !hanging.is_empty() {
        let share = share(&hanging);
        let text = format!("{share} can leave a thread waiting for ever, by a model's log (Hang)");
        let brief = format!("A thread can wait for ever in {share}");
        findings.push(Finding::new(Tone::Open, text).headed(brief).about(&hanging));
    }
    for gap in GAPS {
        let partial = those_that(&|entry| entry.gaps.contains(&gap));
        if !partial.is_empty() {
            let share = share(&partial);
            let text = format!("{share} {}, so states may be missing", cause_of(gap));
            let brief = format!("States may be missing in {share}");
            findings.push(Finding::new(Tone::Open, text).headed(brief).about(&partial));
        }
    }
    for flag in entries.iter().flat_map(|entry| &entry.flags).unique() {
        let flagged = those_that(&|entry| entry.flags.contains(flag));
        let text = format!("{} raised the model's flag {flag}", share(&flagged));
        let brief = text.clone();
        findings.push(Finding::new(Tone::Open, text).headed(brief).about(&flagged));
    }
    findings
}
