//! A file for a compiler, with the threads of any number of tests.

use std::collections::BTreeSet;

use itertools::Itertools;
use litmuskit_arch::c::{FIRST_FUNCTION_ADDRESS, unit_of};
use litmuskit_c::syntax::Item;
use litmuskit_format::Name;

use super::CompiledCode;
use super::edits::Edits;
use super::implied;
use super::rewrite::{Rewrite, ThreadCopy};
use super::shared::{Setting, SharedNames, is_prototype};
use super::text::{CText, LineOrigin};
use super::thread::{copy_symbol, instance_symbol, write_thread};
use crate::{EmitError, Prepared};

/// A form of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompiledForm {
    /// It runs each instance from its start to its end, and has nothing added between its accesses.
    Whole,
    /// It runs each on a stack of its own, and can be suspended before a statement or in a loop. The
    /// compiler cannot move an access across such a place.
    Folded,
}

/// A function that takes a [`Call`](crate::Call), and runs a thread on each instance of a batch.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// The thread's index.
    pub thread: usize,
    /// Its form.
    pub form: CompiledForm,
    /// The function's name.
    pub symbol: String,
}

/// Why compiled code stopped itself. `instance.h` numbers them in this order, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MishapKind {
    /// An assertion was false.
    Assertion,
    /// It called `abort`.
    Abort,
    /// It allocated an object for which there is no location.
    OutOfObjects,
    /// It called through a pointer to no function.
    BadCall,
}

/// What compiled code leaves in [`CSource::MISHAP_SYMBOL`] before it traps.
#[derive(Clone, Copy, Debug)]
pub struct Mishap {
    /// What happened.
    pub kind: MishapKind,
    /// The line of the file, from 1.
    pub line: usize,
}

impl Mishap {
    /// How many of a word's low bits hold the kind.
    const KIND_BITS: u32 = 8;

    /// The one that a word stands for, if any.
    pub fn from_word(word: u64) -> Option<Self> {
        let kind = match word % (1 << Self::KIND_BITS) {
            1 => MishapKind::Assertion,
            2 => MishapKind::Abort,
            3 => MishapKind::OutOfObjects,
            4 => MishapKind::BadCall,
            _ => return None,
        };
        let line = (word >> Self::KIND_BITS) as usize;
        Some(Self { kind, line })
    }
}

/// One file of C. It includes no header, so any compiler for a processor will do.
#[derive(Clone, Debug)]
pub struct CSource {
    lines: CText,
    tests: usize,
    /// Whether it has what folded forms need.
    can_fold: bool,
}

impl Default for CSource {
    fn default() -> Self {
        let mut lines = CText::default();
        lines.add_lines("/* Written by litmus, from tests in C. */", None);
        let first_function = format!("#define LITMUS_FIRST_FUNCTION {FIRST_FUNCTION_ADDRESS}");
        lines.add_lines(&first_function, None);
        lines.add_lines(include_str!("prelude.h"), None);
        lines.add_lines(include_str!("instance.h"), None);
        lines.add_lines(include_str!("library.h"), None);
        lines.add_lines(include_str!("batch.h"), None);
        Self {
            lines,
            tests: 0,
            can_fold: false,
        }
    }
}

impl CSource {
    /// The options under which a compiler gives the code the meaning that the simulator does.
    pub const FLAGS: [&str; 4] = [
        "-fwrapv",
        "-fsigned-char",
        "-fno-strict-aliasing",
        "-fno-delete-null-pointer-checks",
    ];
    /// The string in which the compiler leaves its name and version.
    pub const COMPILER_SYMBOL: &str = "litmus_compiler";
    /// The word in which a thread leaves a [`Mishap`].
    pub const MISHAP_SYMBOL: &str = "litmus_mishap";

    /// Whether it has no test.
    pub fn is_empty(&self) -> bool {
        self.tests == 0
    }

    /// Its text.
    pub fn text(&self) -> String {
        self.lines.text.clone()
    }

    /// What a line was written for. They count from 1.
    pub fn origin(&self, line: usize) -> LineOrigin {
        let origin = self.lines.origins.get(line.wrapping_sub(1));
        origin.copied().unwrap_or_default()
    }

    /// Adds the forms of a test's threads that are wanted, and gives them in the order of their
    /// threads, the whole one first. A test that is refused leaves the file as it was.
    pub fn add(
        &mut self,
        prepared: &Prepared,
        code: &CompiledCode,
        is_wanted: impl Fn(usize, CompiledForm) -> bool,
    ) -> Result<Vec<EntryPoint>, EmitError> {
        let unit = unit_of(&prepared.test).expect("a test that has been lowered has its code");
        let id = format!("t{}", self.tests);
        let names = SharedNames::new(&prepared.test, unit, &code.findings, id, Setting::Harness);
        let edits = names.common_edits(&code.findings)?;
        let rewrite = |copy| Rewrite::new(&prepared.program, code, &names, edits.clone(), copy);

        let mut threads = CText::default();
        let mut implied_locations = BTreeSet::new();
        let mut entry_points = Vec::new();
        let forms = [CompiledForm::Whole, CompiledForm::Folded];
        for (thread, form) in (0..code.threads.len()).cartesian_product(forms) {
            if !is_wanted(thread, form) {
                continue;
            }
            let copy = ThreadCopy { thread, form };
            let written = write_thread(rewrite(Some(copy)), copy)?;
            threads.extend(written.text);
            threads.add_lines(&define_entry_point(&names, code, copy), Some(thread));
            implied_locations.extend(written.implied_locations);
            entry_points.push(EntryPoint {
                thread,
                form,
                symbol: copy_symbol(&names, copy),
            });
        }
        let declarations = declarations(rewrite(None), &edits, &implied_locations)?;

        let mut forms = entry_points.iter().map(|entry_point| entry_point.form);
        if !self.can_fold && forms.contains(&CompiledForm::Folded) {
            self.lines.add_lines(include_str!("folding.h"), None);
            self.can_fold = true;
        }
        self.lines.extend(declarations);
        self.lines.extend(threads);
        self.tests += 1;
        Ok(entry_points)
    }
}

/// All of a test that is outside its functions.
pub(super) fn declarations(
    mut rewrite: Rewrite,
    common_edits: &Edits,
    implied_locations: &BTreeSet<Name>,
) -> Result<CText, EmitError> {
    let names = rewrite.names;
    let has_objects = u8::from(rewrite.code.findings.has_objects);
    let mut out = CText::default();
    out.add_lines("\n#undef LITMUS_HAS_OBJECTS", None);
    out.add_lines(&format!("#define LITMUS_HAS_OBJECTS {has_objects}"), None);
    out.add_lines(&names.typedefs(), None);
    for (item, tokens) in names.unit.items.iter().zip(&names.unit.extents.items) {
        match item {
            Item::Function(_) => continue,
            Item::Declaration(declaration) if is_prototype(declaration) => continue,
            Item::Declaration(declaration) => {
                let initialisers = declaration.declared.iter().flat_map(|own| &own.initialiser);
                for initialiser in initialisers {
                    rewrite.initialiser(initialiser, Rewrite::expression)?;
                }
            }
            Item::Assertion(_) => {}
        }
        out.add_code(&rewrite.edits.apply(tokens.clone()), None);
    }
    for name in implied_locations {
        implied::declare_carrier(names, common_edits, name, &mut out);
    }
    Ok(out)
}

fn define_entry_point(names: &SharedNames, code: &CompiledCode, copy: ThreadCopy) -> String {
    let symbol = copy_symbol(names, copy);
    let instance = instance_symbol(names, copy);
    let frame_size = code.frame_size(copy.thread);
    match copy.form {
        CompiledForm::Whole => format!("LITMUS_WHOLE({symbol}, {instance}, {frame_size})"),
        CompiledForm::Folded => {
            let stack_size = code.stack_size;
            format!("LITMUS_FOLDED({symbol}, {instance}, {frame_size}, {stack_size})")
        }
    }
}
