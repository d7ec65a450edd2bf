//! Did each processor keep to its model?

use super::{Finding, Tone};
use crate::html::summary::{Platform, TestSummary};
use crate::words::counted;
use itertools::Itertools;

/// What the results of a real processor come from.
const NATIVE: [Platform; 2] = [Platform::Processor, Platform::OneCpu];

/// Tests that ran in one column, by what their model says of the states that they showed.
#[derive(Default)]
struct Judged<'e, 'a> {
    forbidden: Vec<&'e TestSummary<'a>>,
    allowed: Vec<&'e TestSummary<'a>>,
    unchecked: Vec<&'e TestSummary<'a>>,
}

impl<'e, 'a> Judged<'e, 'a> {
    /// Those whose results in `column` are from one of `platforms`.
    fn of(entries: &'e [TestSummary<'a>], column: usize, platforms: &[Platform]) -> Self {
        let mut judged = Self::default();
        for entry in entries {
            let Some(cell) = entry.cell(column) else {
                continue;
            };
            if !platforms.contains(&cell.platform) {
                continue;
            }
            match cell.kept_to_model {
                Some(false) => judged.forbidden.push(entry),
                Some(true) => judged.allowed.push(entry),
                None => judged.unchecked.push(entry),
            }
        }
        judged
    }
}

/// The names of the models that these tests are judged by.
fn models_of(tests: &[&TestSummary]) -> String {
    tests
        .iter()
        .filter_map(|entry| entry.model.as_deref())
        .unique()
        .join(" and ")
}

/// A column's heading, with the machines and compilers that its log names for runs that were not
/// emulated. A state that C forbids may be the fault of either.
fn machine_of(entries: &[TestSummary], column: usize, heading: &str) -> String {
    let cells = entries.iter().filter_map(|entry| entry.cell(column));
    let native = cells.filter(|cell| cell.platform != Platform::Emulator);
    let mut named = native
        .clone()
        .flat_map(|cell| &cell.machines)
        .unique()
        .join("; ");
    if named.is_empty() {
        named = "the log does not name its machine".into();
    }
    for compiler in native.flat_map(|cell| &cell.compilers).unique() {
        named += &format!("; C compiled by {compiler}");
    }
    format!("{heading} ({named})")
}

/// That these tests showed a state that their models forbid.
fn violation<'a>(machine: &str, forbidden: &[&TestSummary<'a>]) -> Finding<'a> {
    let tests = counted(forbidden.len(), "test");
    let models = models_of(forbidden);
    let text = format!("On {machine}, {tests} showed a state that {models} forbids");
    Finding::new(Tone::Failed, text).about(forbidden)
}

/// That these tests kept to their models in a column. It is good news only if they could have done
/// otherwise.
fn conformance<'a>(
    machine: &str,
    processor: &str,
    allowed: &[&TestSummary<'a>],
    column: usize,
) -> Finding<'a> {
    let tests = counted(allowed.len(), "test");
    let models = models_of(allowed);
    let text = format!("On {machine}, {tests} showed no state that {models} forbids");
    let cells = allowed.iter().filter_map(|entry| entry.cell(column));
    let on_one_cpu = cells
        .filter(|cell| cell.platform == Platform::OneCpu)
        .count();
    if on_one_cpu == 0 {
        let brief = format!("{processor} kept to its model in {tests}");
        return Finding::new(Tone::Passed, text).headed(brief);
    }
    let text = format!("{text}, but {on_one_cpu} ran on one CPU, where no weak outcome can appear");
    let brief = format!("{processor} could not show a weak outcome in {on_one_cpu} of {tests}");
    Finding::new(Tone::Open, text).headed(brief)
}

/// What a column says of a real processor, which the headline calls `processor`.
fn of_processor<'a>(
    entries: &[TestSummary<'a>],
    column: usize,
    heading: &str,
    processor: &str,
) -> Vec<Finding<'a>> {
    let Judged {
        forbidden,
        allowed,
        unchecked,
    } = Judged::of(entries, column, &NATIVE);
    let machine = machine_of(entries, column, heading);
    let mut findings = Vec::new();
    if !forbidden.is_empty() {
        let brief = format!("{processor} did not keep to its model");
        findings.push(violation(&machine, &forbidden).headed(brief));
    } else if !allowed.is_empty() {
        findings.push(conformance(&machine, processor, &allowed, column));
    }
    if !unchecked.is_empty() {
        let tests = counted(unchecked.len(), "test");
        let text = format!(
            "On {machine}, {tests} could not be checked, for want of all the states that a model \
             allows"
        );
        let mut brief = format!("{processor} was not checked against a model");
        if !findings.is_empty() {
            brief += &format!(" in {} more", unchecked.len());
        }
        let finding = Finding::new(Tone::Open, text).headed(brief);
        findings.push(finding.about(&unchecked));
    }
    findings
}

/// What a column says of an emulator, if any of its tests ran under one.
fn of_emulator<'a>(
    entries: &[TestSummary<'a>],
    column: usize,
    heading: &str,
) -> Option<Finding<'a>> {
    let Judged {
        forbidden,
        allowed,
        unchecked,
    } = Judged::of(entries, column, &[Platform::Emulator]);
    if !forbidden.is_empty() {
        let brief = "An emulator did not keep to the model";
        return Some(violation(heading, &forbidden).headed(brief));
    }
    if allowed.is_empty() && unchecked.is_empty() {
        return None;
    }
    let tests = counted(allowed.len() + unchecked.len(), "test");
    let mut text = format!(
        "On {heading}, {tests} ran under an emulator, which says nothing of a real processor"
    );
    if !allowed.is_empty() {
        let count = allowed.len();
        let models = models_of(&allowed);
        text += &format!("; {count} showed no state that {models} forbids");
    }
    Some(Finding::new(Tone::Open, text))
}

/// What the columns with these headings say of processors. That none was checked is a finding too.
pub(super) fn findings<'a>(entries: &[TestSummary<'a>], columns: &[&str]) -> Vec<Finding<'a>> {
    let is_native = |column: &usize| {
        let mut cells = entries.iter().filter_map(|entry| entry.cell(*column));
        cells.any(|cell| NATIVE.contains(&cell.platform))
    };
    let processors = (0..columns.len()).filter(is_native).count();
    let mut findings = Vec::new();
    for (column, heading) in columns.iter().enumerate() {
        let processor = if processors > 1 {
            format!("The processor of {heading}")
        } else {
            "The processor".into()
        };
        findings.extend(of_processor(entries, column, heading, &processor));
        if let Some(finding) = of_emulator(entries, column, heading) {
            findings.push(finding);
        }
    }
    if processors == 0 {
        let text = "Whether a processor keeps to its model was not checked".into();
        findings.push(Finding::new(Tone::Open, text).headed("Nothing ran on a real processor"));
    }
    findings
}
