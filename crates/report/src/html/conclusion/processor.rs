//! Did each processor keep to its model?

use super::{Finding, Tone};
use crate::html::entry::{Entry, Witness};
use crate::words::counted;
use itertools::Itertools;

/// Tests that ran in one column, by what their model says of the states that they showed.
#[derive(Default)]
struct Judged<'e, 'a> {
    forbidden: Vec<&'e Entry<'a>>,
    allowed: Vec<&'e Entry<'a>>,
    unchecked: Vec<&'e Entry<'a>>,
}

impl<'e, 'a> Judged<'e, 'a> {
    /// Those whose results in `column` are from one of `witnesses`.
    fn of(entries: &'e [Entry<'a>], column: usize, witnesses: &[Witness]) -> Self {
        let mut judged = Self::default();
        for entry in entries {
            let Some(cell) = entry
                .cell(column)
                .filter(|cell| witnesses.contains(&cell.witness))
            else {
                continue;
            };
            match cell.kept_to_model {
                Some(false) => judged.forbidden.push(entry),
                Some(true) => judged.allowed.push(entry),
                None => judged.unchecked.push(entry),
            }
        }
        judged
    }
}

fn models_of(tests: &[&Entry]) -> String {
    tests
        .iter()
        .filter_map(|entry| entry.model.as_deref())
        .unique()
        .join(" and ")
}

/// A column's heading, with the machines that its log names for runs that were not emulated.
fn machine_of(entries: &[Entry], column: usize, heading: &str) -> String {
    let cells = entries.iter().filter_map(|entry| entry.cell(column));
    let native = cells.filter(|cell| cell.witness != Witness::Emulator);
    let machines = native.flat_map(|cell| &cell.machines).unique().join("; ");
    if machines.is_empty() {
        format!("{heading} (the log does not name its machine)")
    } else {
        format!("{heading} ({machines})")
    }
}

/// What a column says of a real processor. `of` is empty, or tells it from the others in the
/// headline.
fn of_processor<'a>(
    entries: &[Entry<'a>],
    column: usize,
    heading: &str,
    of: &str,
) -> Vec<Finding<'a>> {
    let Judged {
        forbidden,
        allowed,
        unchecked,
    } = Judged::of(entries, column, &[Witness::Processor, Witness::OneCpu]);
    let machine = machine_of(entries, column, heading);
    let mut findings = Vec::new();
    if !forbidden.is_empty() {
        let tests = counted(forbidden.len(), "test");
        let text = format!(
            "On {machine}, {tests} showed a state that {} forbids",
            models_of(&forbidden)
        );
        let brief = format!("The processor{of} did not keep to its model");
        findings.push(
            Finding::new(Tone::Failed, text)
                .headed(brief)
                .about(&forbidden),
        );
    } else if !allowed.is_empty() {
        let tests = counted(allowed.len(), "test");
        let text = format!(
            "On {machine}, {tests} showed no state that {} forbids",
            models_of(&allowed)
        );
        let cells = allowed.iter().filter_map(|entry| entry.cell(column));
        let on_one_cpu = cells.filter(|cell| cell.witness == Witness::OneCpu).count();
        findings.push(if on_one_cpu == 0 {
            Finding::new(Tone::Passed, text)
                .headed(format!("The processor{of} kept to its model in {tests}"))
        } else {
            let text = format!(
                "{text}, but {on_one_cpu} ran on one CPU, where no weak outcome can appear"
            );
            let brief = format!(
                "The processor{of} could not show a weak outcome in {on_one_cpu} of {tests}"
            );
            Finding::new(Tone::Open, text).headed(brief)
        });
    }
    if !unchecked.is_empty() {
        let tests = counted(unchecked.len(), "test");
        let text = format!(
            "On {machine}, {tests} could not be checked, for want of all the states that a model allows"
        );
        let mut brief = format!("The processor{of} was not checked against a model");
        if !findings.is_empty() {
            brief += &format!(" in {} more", unchecked.len());
        }
        findings.push(
            Finding::new(Tone::Open, text)
                .headed(brief)
                .about(&unchecked),
        );
    }
    findings
}

/// What a column says of an emulator, if any of its tests ran under one.
fn of_emulator<'a>(entries: &[Entry<'a>], column: usize, heading: &str) -> Option<Finding<'a>> {
    let Judged {
        forbidden,
        allowed,
        unchecked,
    } = Judged::of(entries, column, &[Witness::Emulator]);
    if !forbidden.is_empty() {
        let tests = counted(forbidden.len(), "test");
        let text = format!(
            "On {heading}, {tests} showed a state that {} forbids",
            models_of(&forbidden)
        );
        return Some(
            Finding::new(Tone::Failed, text)
                .headed("An emulator did not keep to the model")
                .about(&forbidden),
        );
    }
    if allowed.is_empty() && unchecked.is_empty() {
        return None;
    }
    let tests = counted(allowed.len() + unchecked.len(), "test");
    let mut text = format!(
        "On {heading}, {tests} ran under an emulator, which says nothing of a real processor"
    );
    if !allowed.is_empty() {
        text += &format!(
            "; {} showed no state that {} forbids",
            allowed.len(),
            models_of(&allowed)
        );
    }
    Some(Finding::new(Tone::Open, text))
}

/// What the columns with these headings say of processors. That none was checked is a finding too.
pub(super) fn findings<'a>(entries: &[Entry<'a>], columns: &[&str]) -> Vec<Finding<'a>> {
    let is_native = |column: &usize| {
        let mut cells = entries.iter().filter_map(|entry| entry.cell(*column));
        cells.any(|cell| matches!(cell.witness, Witness::Processor | Witness::OneCpu))
    };
    let processors = (0..columns.len()).filter(is_native).count();
    let mut findings = Vec::new();
    for (column, heading) in columns.iter().enumerate() {
        let of = if processors > 1 {
            format!(" of {heading}")
        } else {
            String::new()
        };
        findings.extend(of_processor(entries, column, heading, &of));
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
