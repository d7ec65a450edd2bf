//! Wraps a test's emitted threads in C functions.

use itertools::Itertools;
use litmuskit_format::Located;

use super::c;
use crate::listing::line_texts;
use crate::{Areas, EmitError, Prepared, ThreadForm, ThreadFunction, Usage, emit_thread};

/// The threads of one test, as C.
pub struct ThreadsInC {
    /// The definitions of their functions.
    pub functions: String,
    /// For each thread, the fields of its `struct thread`.
    pub entries: Vec<String>,
}

/// One form of a thread, as a C function.
struct FunctionInC {
    name: String,
    definition: String,
    frame_size: usize,
}

/// Defines each thread twice: to have a CPU to itself, and to share one. Only a thread with a loop
/// needs other code for that, since the driver folds whole threads.
pub fn define_threads(
    prepared: &Prepared,
    areas: &Areas,
    id: &str,
) -> Result<ThreadsInC, EmitError> {
    let mut functions = String::new();
    let mut entries = Vec::new();
    for (thread, known) in prepared.threads.iter().enumerate() {
        let whole = ThreadForm::whole(thread);
        let plain = define_function(prepared, whole, areas, format!("{id}_p{thread}"))?;
        functions += &plain.definition;

        let mut yielding = None;
        if known.flow.loops {
            let form = ThreadForm {
                yields: true,
                ..whole
            };
            let function =
                define_function(prepared, form, areas, format!("{}_folded", plain.name))?;
            functions += &function.definition;
            yielding = Some(function);
        }
        let folded = yielding.as_ref().unwrap_or(&plain);
        entries.push(format!(
            "{{{}, {}}}, {{{}, {}}}",
            plain.name, plain.frame_size, folded.name, folded.frame_size
        ));
    }
    Ok(ThreadsInC { functions, entries })
}

fn define_function(
    prepared: &Prepared,
    form: ThreadForm,
    areas: &Areas,
    name: String,
) -> Result<FunctionInC, EmitError> {
    let function =
        emit_thread(prepared, form, &areas.starts, Usage::Inline).map_err(Located::widen)?;
    let call_register = prepared.encoder.conventions().call;
    let call_register = c::string(&prepared.encoder.register_name(call_register));
    let clobbers = clobbers(prepared, form.thread);

    let mut definition = format!("static void {name}(struct call *argument) {{\n");
    definition += &format!("    register struct call *call __asm__({call_register}) = argument;\n");
    definition += "    __asm__ volatile(\n";
    for line in assembly_lines(prepared, &function) {
        definition += &format!("        {}\n", c::string(&(line + "\n")));
    }
    definition += &format!("        : : \"r\"(call) : {clobbers});\n}}\n");
    Ok(FunctionInC {
        name,
        definition,
        frame_size: function.frame_size,
    })
}

/// The lines of an `__asm__` statement.
fn assembly_lines(prepared: &Prepared, function: &ThreadFunction) -> Vec<String> {
    let directives = prepared.encoder.conventions().directives;
    let mut lines: Vec<String> = directives.opening.iter().map(ToString::to_string).collect();
    // The compiler replaces `%=` by a number that is unique to this statement, which keeps labels
    // apart. An `@` holds its place until every other `%` has been doubled.
    for line in line_texts(function, ".L@_").into_iter().flatten() {
        lines.push(line.replace('%', "%%").replace('@', "%="));
    }
    lines.extend(directives.closing.iter().map(ToString::to_string));
    lines
}

/// All that a thread's `__asm__` statement overwrites, as a list of string literals.
fn clobbers(prepared: &Prepared, thread: usize) -> String {
    let conventions = prepared.encoder.conventions();
    let mut registers = vec![conventions.memory, conventions.frame, conventions.scratch];
    let allocated = &prepared.threads[thread].registers;
    registers.extend(allocated.machine_registers.values());

    let mut names: Vec<String> = registers
        .into_iter()
        .map(|register| prepared.encoder.register_name(register))
        .collect();
    names.extend(conventions.flag_clobbers.iter().map(ToString::to_string));
    names.push("memory".into());
    names.iter().map(|name| c::string(name)).join(", ")
}
