//! Prints emitted code for GNU as, with the bytes that were emitted for each line.

use std::collections::HashSet;
use std::fmt::Display;

use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_format::{LineItem, Located};

use crate::{Areas, AssemblyCode, EmitError, Prepared};
use crate::{ThreadForm, ThreadFunction, Usage, emit_thread};

/// Where the threads of a listing are cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cuts {
    /// Each thread runs from its start to its end.
    Nowhere,
    /// Each thread is cut wherever it can be, as folding may do.
    Everywhere,
}

/// The code that runs a test in assembly, for any machine.
pub fn listing(prepared: &Prepared, code: &AssemblyCode, cuts: Cuts) -> Result<String, EmitError> {
    let areas = Areas::of(prepared);
    let directives = code.encoder.conventions().directives;

    let mut out = format!("/* {} */\n\t.text\n", as_comment(&prepared.test.name));
    for directive in directives.opening {
        out += &format!("\t{directive}\n");
    }
    for thread in 0..prepared.threads.len() {
        let form = match cuts {
            Cuts::Nowhere => ThreadForm::whole(thread),
            Cuts::Everywhere => ThreadForm {
                thread,
                cuts: u32::MAX,
                yields: true,
            },
        };
        let function = emit_thread(prepared, code, form, &areas.starts, Usage::Listing)
            .map_err(Located::widen)?;
        out += &list_thread(&prepared.test, thread, &function);
    }
    for directive in directives.closing {
        out += &format!("\t{directive}\n");
    }
    Ok(out)
}

/// One thread's function. A comment beside each instruction gives its bytes, and the test's
/// instruction that it comes from.
fn list_thread(test: &Test, thread: usize, function: &ThreadFunction) -> String {
    let mut out = format!("\nP{thread}:\n");
    let texts = line_texts(function, &format!(".LP{thread}_"));
    for (index, text) in texts.into_iter().enumerate() {
        let Some(text) = text else {
            continue;
        };
        let line = &function.assembly.lines[index];
        if line.defines.is_some() {
            out += &format!("{text}\n");
            continue;
        }
        let mut hex_bytes = line.bytes.iter().map(|byte| format!("{byte:02x}"));
        let bytes = hex_bytes.join(" ");
        let origin = function.origins[index].map(|origin| &test.threads[thread][origin].item);
        let remark = match origin {
            Some(LineItem::Instruction(source)) => format!("{bytes:<32} <- {}", as_comment(source)),
            _ => bytes,
        };
        out += &format!("\t{text:<36}/* {remark} */\n");
    }
    out
}

/// A user's text, changed so that it cannot end the comment that it is put in.
pub fn as_comment(text: impl Display) -> String {
    text.to_string().replace("*/", "* /")
}

/// The text of each line of a function, with `prefix` before the numbers of labels. A label that
/// nothing jumps to has none.
pub fn line_texts(function: &ThreadFunction, prefix: &str) -> Vec<Option<String>> {
    let lines = &function.assembly.lines;
    let targets = lines.iter().filter_map(|line| line.target);
    let used: HashSet<usize> = targets.map(|label| label.0).collect();

    let mut texts = Vec::with_capacity(lines.len());
    for line in lines {
        let text = match (line.defines, line.target) {
            (Some(label), _) if used.contains(&label.0) => Some(format!("{prefix}{}:", label.0)),
            (Some(_), _) => None,
            (None, Some(label)) => Some(format!("{}{prefix}{}", line.text, label.0)),
            (None, None) => Some(line.text.clone()),
        };
        texts.push(text);
    }
    texts
}
