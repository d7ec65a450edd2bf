//! Writes each thread of a test as a function that stands alone, so that its assembly can be read.
//!
//! The function takes the thread's locations as pointers, and then one more pointer, through which it
//! stores the variables that final states need. It stores no others, so a result that the test leaves
//! unused is unused for the compiler too. The functions that it calls are inlined.

use std::collections::BTreeSet;

use itertools::Itertools;
use litmuskit_arch::c::{Findings, unit_of};
use litmuskit_arch::ir::{Loc, Op, Reg, StopReason};
use litmuskit_arch::{Duration, Program, Test, Type};
use litmuskit_c::syntax::{Function, StatementForm};
use litmuskit_format::Name;

use super::rewrite::{Rewrite, ThreadCopy};
use super::shared::{Setting, SharedNames, integer_type};
use super::source::declarations;
use super::text::CText;
use super::thread::{ThreadWriter, copy_symbol};
use super::{CompiledCode, CompiledForm, KeptVariable};
use crate::EmitError;
use crate::error::unsupported;

/// The label before the stores of results, which each `return` goes to.
const END_LABEL: &str = "litmus_end";

/// The function of one thread.
#[derive(Clone, Debug)]
pub struct LoneFunction {
    /// Its name.
    pub symbol: String,
    /// The locations that its parameters point to. One more parameter points to its results.
    pub parameters: Vec<Loc>,
    /// The variables that it stores there, each at the start of a `long`.
    pub results: Vec<LoneResult>,
}

/// A variable that a function stores for the final state.
#[derive(Clone, Copy, Debug)]
pub struct LoneResult {
    /// Its register in the test's own program.
    pub reg: Reg,
    /// The type that it is stored at.
    pub ty: Type,
}

/// The threads of one test, as C.
#[derive(Clone, Debug)]
pub struct LoneThreads {
    /// The C. It must follow the [`HEADER`](Self::HEADER), and may follow that of other tests.
    pub text: String,
    /// The function of each thread.
    pub functions: Vec<LoneFunction>,
}

impl LoneThreads {
    /// What a file of such tests starts with.
    pub const HEADER: &str = concat!(
        include_str!("prelude.h"),
        include_str!("alone.h"),
        include_str!("library.h"),
    );

    /// What the symbol of a location starts with. The location's index follows.
    pub const LOCATION_PREFIX: &str = "litmus_location_";

    /// Writes a test, which has been lowered. Its `number` keeps it apart from others in its file.
    pub fn new(
        test: &Test,
        program: &Program,
        findings: Findings,
        number: usize,
    ) -> Result<Self, EmitError> {
        let code = CompiledCode::with_any_addresses(test, program, findings)?;
        let unit = unit_of(test).expect("a test that has been lowered has its code");
        let id = format!("t{number}");
        let names = SharedNames::new(test, unit, &code.findings, id, Setting::Alone);
        refuse_what_needs_a_library(program, &names)?;
        let edits = names.common_edits(&code.findings)?;
        let rewrite = |copy| Rewrite::new(program, &code, &names, edits.clone(), copy);

        let mut threads = CText::default();
        let mut implied_locations = BTreeSet::new();
        let mut functions = Vec::new();
        for thread in 0..code.threads.len() {
            let form = CompiledForm::Whole;
            let copy = ThreadCopy { thread, form };
            let mut writer = ThreadWriter::new(rewrite(Some(copy)), copy);
            functions.push(writer.write_alone()?);
            threads.extend(writer.out);
            implied_locations.extend(writer.rewrite.implied_locations);
        }

        let mut text = declarations(rewrite(None), &edits, &implied_locations)?.text;
        for index in 0..program.locations.len() {
            text += &format!("LITMUS_LOCATION({index})\n");
        }
        text += &threads.text;
        Ok(Self { text, functions })
    }
}

fn refuse_what_needs_a_library(program: &Program, names: &SharedNames) -> Result<(), EmitError> {
    let objects = program.locations.iter().flat_map(|own| &own.object);
    let mut durations = objects.map(|object| object.duration);
    if durations.any(|duration| duration == Duration::Allocated) {
        return Err(unsupported("reading the assembly of a test that allocates"));
    }
    // Only final states are compared, and an execution that stops has none.
    let mut steps = program.threads.iter().flat_map(|code| &code.steps);
    let is_failure = |reason| matches!(reason, StopReason::Assertion | StopReason::Abort);
    if steps.any(|step| matches!(step.op, Op::Stop { reason, .. } if is_failure(reason))) {
        let feature = "reading the assembly of a test with `assert` or `abort`; a variable that \
                       the final state shows can take their place";
        return Err(unsupported(feature));
    }
    if !names.thread_locals.is_empty() {
        let feature = "reading the assembly of a test with thread-local variables";
        return Err(unsupported(feature));
    }
    Ok(())
}

/// How many declarations of a name a function's outermost block has.
fn outermost_declarations(function: &Function, name: &Name) -> usize {
    let mut count = 0;
    for statement in &function.body {
        if let StatementForm::Declaration(declaration) = &statement.form {
            let names = declaration.declared.iter().map(|own| &own.declarator.name);
            count += names.filter(|own| own.as_ref() == Some(name)).count();
        }
    }
    count
}

impl ThreadWriter<'_> {
    fn write_alone(&mut self) -> Result<LoneFunction, EmitError> {
        self.rewrite.plain_results = self.plain_results();
        self.edit_functions()?;
        if self.rewrite.calls_indirectly {
            return Err(unsupported(
                "reading the assembly of a call through a pointer",
            ));
        }
        let mut callees = self.rewrite.functions.iter().copied().collect_vec();
        callees.retain(|&position| position != self.root);
        self.write_functions(&callees);
        self.write_root();

        let program = self.rewrite.program;
        let mut parameters = Vec::new();
        for parameter in self.root_function().parameters() {
            let name = parameter.declarator.name.as_ref();
            let index = program
                .locations
                .iter()
                .position(|own| Some(&own.name) == name);
            let index = index.expect("each parameter of a thread is a location");
            parameters.push(Loc(index as u16));
        }
        let thread = &self.rewrite.code.threads[self.copy.thread];
        let mut results = Vec::new();
        for &KeptVariable { reg, ty, .. } in &thread.variables[..thread.results] {
            results.push(LoneResult { reg, ty });
        }
        Ok(LoneFunction {
            symbol: copy_symbol(self.rewrite.names, self.copy),
            parameters,
            results,
        })
    }

    /// The results whose one declaration is sure to be passed, and is still in scope at the end.
    /// Those can stay the ordinary locals that a programmer would have.
    fn plain_results(&self) -> Vec<Name> {
        let names = self.rewrite.names;
        let code = self.rewrite.code;
        let whole = names.unit.extents.items[names.functions[self.root].item].clone();
        let tokens = &names.unit.extents.tokens[whole];
        if tokens.iter().any(|own| own.is("return") || own.is("goto")) {
            return Vec::new();
        }
        let initial = &self.rewrite.program.threads[self.copy.thread].initial;
        let thread = &code.threads[self.copy.thread];
        let mut plain = Vec::new();
        for variable in &thread.variables[..thread.results] {
            let name = &variable.name;
            let has_initial_value = initial.iter().any(|own| own.reg == variable.reg);
            let is_declared_once = outermost_declarations(self.root_function(), name) == 1;
            if is_declared_once && !has_initial_value && !code.findings.undeclared.contains(name) {
                plain.push(name.clone());
            }
        }
        plain
    }

    /// Writes the thread's own function. Its body becomes a block, between the kept variables and
    /// the stores of the results.
    fn write_root(&mut self) {
        let names = self.rewrite.names;
        let function = self.root_function();
        let symbol = copy_symbol(names, self.copy);
        self.add_lines(&format!("LITMUS_DISTINCT void {symbol}("));
        for parameter in function.parameters() {
            self.add_tokens(self.rewrite.tokens_of(parameter.id), "", ",");
        }
        self.add_lines("long *litmus_results) {");

        let thread = &self.rewrite.code.threads[self.copy.thread];
        let values = self.initial_values();
        for (index, variable) in thread.variables.iter().enumerate() {
            if !self.rewrite.plain_results.contains(&variable.name) {
                self.add_lines(&format!("long litmus_word({index}) = {};", values[index]));
            }
        }

        let returns = std::mem::take(&mut self.rewrite.returns);
        for statement in &returns {
            let edits = &mut self.rewrite.edits;
            edits.replace(statement.start, "");
            edits.wrap(statement.clone(), "{", &format!("goto {END_LABEL}; }}"));
        }
        // The closing brace is left for after the results.
        let whole = &names.unit.extents.items[names.functions[self.root].item];
        self.add_tokens(self.head_of(self.root).end..whole.end - 1, "", "");
        if !returns.is_empty() {
            self.add_lines(&format!("{END_LABEL}:;"));
        }

        for (index, variable) in thread.variables[..thread.results].iter().enumerate() {
            let ty = integer_type(variable.ty);
            let value = if self.rewrite.plain_results.contains(&variable.name) {
                format!("({ty}) {}", names.spelling(&variable.name))
            } else {
                format!("litmus_variable({index}, {ty})")
            };
            self.add_lines(&format!("litmus_result({index}, {ty}) = {value};"));
        }
        self.add_lines("}}");
    }
}
