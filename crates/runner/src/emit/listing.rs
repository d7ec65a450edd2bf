//! Prints emitted code for GNU as, with the bytes that were emitted for each line.

use std::collections::HashSet;
use std::fmt::Write;

use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_format::{Item, Located};

use super::{Function, Usage, Variant};
use crate::RunError;
use crate::harness::Geometry;
use crate::settings::{Fold, Settings};
use crate::subject::Subject;

/// The text of each line of a function, with `prefix` before the numbers of labels. Unused labels
/// have none.
pub fn line_text<'a>(
    function: &'a Function,
    prefix: &'a str,
) -> impl Iterator<Item = Option<String>> + 'a {
    let lines = &function.assembly.lines;
    let used: HashSet<_> = lines
        .iter()
        .filter_map(|line| Some(line.target?.0))
        .collect();
    lines
        .iter()
        .map(move |line| match (line.defines, line.target) {
            (Some(label), _) => used
                .contains(&label.0)
                .then(|| format!("{prefix}{}:", label.0)),
            (_, Some(label)) => Some(format!("{}{prefix}{}", line.text, label.0)),
            _ => Some(line.text.clone()),
        })
}

/// The code that runs a test, for any machine. With `fold` at `always` each thread is cut wherever
/// it can be.
pub fn assembly(test: &Test, settings: &Settings) -> Result<String, RunError> {
    let subject = Subject::new(test)?;
    let folded = settings.levers.fold == Some(Fold::Always);
    let locations = Geometry::portable(&subject).locations;
    let [before, after] = subject.encoder.conventions().directives;
    let comment = |text: &dyn std::fmt::Display| text.to_string().replace("*/", "* /");
    let mut out = format!("/* {} */\n\t.text\n", comment(&test.name));
    out.extend(before.iter().map(|directive| format!("\t{directive}\n")));
    for (thread, lines) in subject.test.threads.iter().enumerate() {
        let variant = Variant {
            thread,
            cuts: if folded { u32::MAX } else { 0 },
            yields: folded,
        };
        let function =
            super::thread(&subject, variant, &locations, Usage::Listing).map_err(Located::widen)?;
        let prefix = format!(".LP{thread}_");
        // Writing to a string cannot fail.
        let _ = writeln!(out, "\nP{thread}:");
        for ((text, line), origin) in line_text(&function, &prefix)
            .zip(&function.assembly.lines)
            .zip(&function.origins)
        {
            let Some(text) = text else { continue };
            let bytes = line
                .bytes
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .join(" ");
            let _ = match origin.map(|origin| &lines[origin].item) {
                _ if line.defines.is_some() => writeln!(out, "{text}"),
                Some(Item::Instruction(source)) => {
                    writeln!(out, "\t{text:<36}/* {bytes:<32} <- {} */", comment(source))
                }
                _ => writeln!(out, "\t{text:<36}/* {bytes} */"),
            };
        }
    }
    out.extend(after.iter().map(|directive| format!("\t{directive}\n")));
    Ok(out)
}
