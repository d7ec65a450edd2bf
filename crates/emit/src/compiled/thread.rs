//! One thread as C: its copy of each function that it calls, and a function that runs one instance.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use litmuskit_arch::ir::Word;
use litmuskit_c::syntax::{Function, StatementForm};
use litmuskit_format::{Name, ThreadId};

use super::CompiledForm;
use super::rewrite::{Rewrite, ThreadCopy};
use super::shared::{SharedNames, integer_type};
use super::text::CText;
use crate::EmitError;
use crate::prepared::initial_value;

/// What all the names of one copy start with. It is also that of the function for a batch.
pub fn copy_symbol(names: &SharedNames, copy: ThreadCopy) -> String {
    let form = match copy.form {
        CompiledForm::Whole => "",
        CompiledForm::Folded => "folded",
    };
    format!("{}p{}{form}", names.id, copy.thread)
}

/// The name of one copy of the function at this position.
pub fn function_symbol(names: &SharedNames, copy: ThreadCopy, position: usize) -> String {
    let name = &names.functions[position].name;
    format!("{}_{name}", copy_symbol(names, copy))
}

/// The name of the table that leads from the address of a function to one copy of it.
pub fn function_table(names: &SharedNames, copy: ThreadCopy) -> String {
    format!("litmus_{}_functions", copy_symbol(names, copy))
}

/// The name of the function that runs one instance.
pub fn instance_symbol(names: &SharedNames, copy: ThreadCopy) -> String {
    format!("litmus_{}_instance", copy_symbol(names, copy))
}

/// One thread in one form, as C.
pub struct ThreadInC {
    pub text: CText,
    /// The locations that it names, and that only a parameter or the initial state declares.
    pub implied_locations: BTreeSet<Name>,
}

/// Writes one copy, with a `rewrite` that is for it.
pub fn write_thread(rewrite: Rewrite, copy: ThreadCopy) -> Result<ThreadInC, EmitError> {
    let mut writer = ThreadWriter::new(rewrite, copy);
    writer.edit_functions()?;
    let positions = writer.rewrite.functions.iter().copied().collect_vec();
    writer.write_functions(&positions);
    writer.write_instance();
    Ok(ThreadInC {
        text: writer.out,
        implied_locations: writer.rewrite.implied_locations,
    })
}

/// Whether a function's body declares the name of a parameter, which C allows only in an inner block.
fn hides_parameter(function: &Function) -> bool {
    let parameters = function.parameters().iter();
    let names = parameters.map(|own| &own.declarator.name).collect_vec();
    function.body.iter().any(|statement| {
        let StatementForm::Declaration(declaration) = &statement.form else {
            return false;
        };
        let mut all = declaration.declared.iter();
        all.any(|declared| names.contains(&&declared.declarator.name))
    })
}

pub(super) struct ThreadWriter<'a> {
    pub rewrite: Rewrite<'a>,
    pub copy: ThreadCopy,
    /// The position of the thread's own function.
    pub root: usize,
    pub out: CText,
}

impl<'a> ThreadWriter<'a> {
    pub fn new(rewrite: Rewrite<'a>, copy: ThreadCopy) -> Self {
        let name = ThreadId(copy.thread as u16).to_string();
        let root = rewrite.names.function_named(&name);
        Self {
            rewrite,
            copy,
            root: root.expect("a test that has been lowered has a function for each thread"),
            out: CText::default(),
        }
    }

    pub fn add_lines(&mut self, lines: &str) {
        self.out.add_lines(lines, Some(self.copy.thread));
    }

    pub fn add_tokens(&mut self, tokens: Range<usize>, before: &str, after: &str) {
        let mut fragments = self.rewrite.edits.apply(tokens);
        if let Some(first) = fragments.first_mut() {
            first.text.insert_str(0, &format!("{before} "));
        }
        if let Some(last) = fragments.last_mut() {
            last.text += after;
        }
        self.out.add_code(&fragments, Some(self.copy.thread));
    }

    /// Edits all the code that the thread can come to.
    pub fn edit_functions(&mut self) -> Result<(), EmitError> {
        let rewrite = &mut self.rewrite;
        for declared in &rewrite.names.thread_locals {
            if let Some(initialiser) = &declared.initialiser {
                rewrite.initialiser(initialiser, Rewrite::expression)?;
            }
        }
        rewrite.functions.insert(self.root);
        let mut edited = BTreeSet::new();
        while let Some(&position) = rewrite.functions.difference(&edited).next() {
            rewrite.function(position, position == self.root)?;
            edited.insert(position);
            if rewrite.calls_indirectly {
                let possible_callees = &rewrite.code.findings.function_values;
                rewrite.functions.extend(possible_callees);
            }
        }
        Ok(())
    }

    /// All are announced first, since a test may call a function before it defines it.
    pub fn write_functions(&mut self, positions: &[usize]) {
        let names = self.rewrite.names;
        for &position in positions {
            let head = self.edit_head(position);
            self.add_tokens(head, "LITMUS_FUNCTION", ";");
        }
        if self.rewrite.calls_indirectly {
            let entry = |position| {
                if positions.contains(&position) {
                    function_symbol(names, self.copy, position)
                } else {
                    "0".into()
                }
            };
            let entries = (0..names.functions.len()).map(entry).join(", ");
            let table = function_table(names, self.copy);
            self.add_lines(&format!("static void *const {table}[] = {{{entries}}};"));
        }
        for &position in positions {
            let definition = &names.functions[position];
            let whole = names.unit.extents.items[definition.item].clone();
            if hides_parameter(definition.function) {
                let body = self.head_of(position).end..whole.end;
                self.rewrite.edits.wrap(body, "{", "}");
            }
            self.add_tokens(whole, "static", "");
        }
    }

    /// The tokens of a function that come before its body.
    pub fn head_of(&self, position: usize) -> Range<usize> {
        let names = self.rewrite.names;
        let definition = &names.functions[position];
        let whole = &names.unit.extents.items[definition.item];
        let body = match definition.function.body.first() {
            Some(first) => self.rewrite.tokens_of(first.id).start,
            None => whole.end - 1,
        };
        whole.start..body - 1
    }

    /// Gives a function the name of this copy, and takes its storage class away.
    fn edit_head(&mut self, position: usize) -> Range<usize> {
        let names = self.rewrite.names;
        let head = self.head_of(position);
        let declarator = &names.functions[position].function.declarator;
        let name = self.rewrite.tokens_of(declarator.id).start;
        let edits = &mut self.rewrite.edits;
        edits.replace(name, function_symbol(names, self.copy, position));
        if name == head.start {
            edits.prepend(name, "void");
        }
        for specifier in head.start..name {
            if edits.tokens[specifier].is("static") || edits.tokens[specifier].is("extern") {
                edits.replace(specifier, "");
            }
        }
        head
    }

    pub fn root_function(&self) -> &'a Function {
        self.rewrite.names.functions[self.root].function
    }

    /// The address of the location of that name, in the instance.
    pub fn address_of(&self, name: &Name) -> String {
        let mut locations = self.rewrite.program.locations.iter();
        let index = locations.position(|location| location.name == *name);
        let index = index.expect("each parameter of a thread is a location");
        format!("litmus_location({index})")
    }

    fn write_instance(&mut self) {
        let names = self.rewrite.names;
        let thread = &self.rewrite.code.threads[self.copy.thread];
        self.add_lines(&format!(
            "LITMUS_INSTANCE({}) {{",
            instance_symbol(names, self.copy)
        ));
        self.add_lines("    LITMUS_BEGIN;");
        self.write_variables();
        self.write_allocations();
        self.write_thread_locals();

        let mut arguments = vec!["litmus_self".to_owned()];
        for parameter in self.root_function().parameters() {
            let name = parameter.declarator.name.clone().unwrap_or_default();
            arguments.push(self.address_of(&name));
        }
        let function = function_symbol(names, self.copy, self.root);
        self.add_lines(&format!("    {function}({});", arguments.join(", ")));

        for (index, variable) in thread.variables[..thread.results].iter().enumerate() {
            let ty = integer_type(variable.ty);
            self.add_lines(&format!(
                "    litmus_results[{index}] = litmus_variable({index}, {ty});"
            ));
        }
        self.add_lines("}");
    }

    /// What each of the thread's kept variables starts with, as a `long`.
    pub fn initial_values(&self) -> Vec<String> {
        let code = &self.rewrite.program.threads[self.copy.thread];
        let parameters = self.root_function().parameters();
        let mut values = Vec::new();
        for variable in &self.rewrite.code.threads[self.copy.thread].variables {
            let mut parameter_names = parameters.iter().flat_map(|own| &own.declarator.name);
            let is_parameter = parameter_names.contains(&variable.name);
            values.push(match initial_value(code, variable.reg) {
                _ if is_parameter => format!("(long) {}", self.address_of(&variable.name)),
                Word::Address(loc, offset) => {
                    format!("(long) litmus_location({}) + {offset}", loc.0)
                }
                // Not every negative number can be written in decimal.
                Word::Int(number) => format!("{number:#x}"),
                Word::Unresolved(_) => "0".into(),
            });
        }
        values
    }

    fn write_variables(&mut self) {
        let values = self.initial_values();
        if !values.is_empty() {
            self.add_lines(&format!("    LITMUS_VARIABLES({});", values.join(", ")));
        }
    }

    fn write_allocations(&mut self) {
        let allocations = &self.rewrite.code.threads[self.copy.thread].allocations.0;
        if allocations.is_empty() {
            return;
        }
        let mut entries = allocations
            .iter()
            .map(|own| format!("{{{}, {}}}", own.location.0, own.size));
        self.add_lines(&format!("    LITMUS_ALLOCATIONS({});", entries.join(", ")));
    }

    /// Each instance has its own, on its stack.
    fn write_thread_locals(&mut self) {
        let names = self.rewrite.names;
        if names.thread_locals.is_empty() {
            return;
        }
        self.add_lines(&format!(
            "    LITMUS_THREAD_LOCALS({});",
            names.thread_locals.len()
        ));
        for (index, declared) in names.thread_locals.iter().enumerate() {
            let name = declared.declarator.name.clone().unwrap_or_default();
            let declaration = format!("__typeof__({}) litmus_own_{index}", names.spelling(&name));
            let tokens = self.rewrite.tokens_of(declared.id);
            let is_sign = |position: &usize| self.rewrite.edits.tokens[*position].is("=");
            match tokens.clone().find(is_sign) {
                Some(sign) => self.add_tokens(sign..tokens.end, &declaration, ";"),
                None => self.add_lines(&format!("    {declaration} = {{0}};")),
            }
            self.add_lines(&format!(
                "    litmus_self->own[{index}] = &litmus_own_{index};"
            ));
        }
    }
}
