//! Wraps a test's emitted threads in C functions.

use itertools::Itertools;
use litmuskit_format::Located;

use super::c;
use crate::listing::line_texts;
use crate::{Areas, AssemblyCode, CSource, CompiledCode, CompiledForm, EmitError, Prepared};
use crate::{ThreadForm, ThreadFunction, Usage, emit_thread};

/// The threads of one test, as C.
pub struct ThreadsInC {
    /// The definitions of their functions, or the declarations of those that are in another file.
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
    code: &AssemblyCode,
    areas: &Areas,
    id: &str,
) -> Result<ThreadsInC, EmitError> {
    let mut functions = String::new();
    let mut entries = Vec::new();
    for (thread, known) in prepared.threads.iter().enumerate() {
        let whole = ThreadForm::whole(thread);
        let plain = define_function(prepared, code, whole, areas, format!("{id}_p{thread}"))?;
        functions += &plain.definition;

        let mut yielding = None;
        if known.loops {
            let form = ThreadForm {
                yields: true,
                ..whole
            };
            let function = define_function(
                prepared,
                code,
                form,
                areas,
                format!("{}_folded", plain.name),
            )?;
            functions += &function.definition;
            yielding = Some(function);
        }
        let folded = yielding.as_ref().unwrap_or(&plain);
        let frame_sizes = [plain.frame_size, folded.frame_size];
        entries.push(thread_entry([&plain.name, &folded.name], frame_sizes));
    }
    Ok(ThreadsInC { functions, entries })
}

/// Adds the threads of a test in C to `source`, in the same two forms, and declares them.
pub fn declare_compiled_threads(
    prepared: &Prepared,
    code: &CompiledCode,
    source: &mut CSource,
) -> Result<ThreadsInC, EmitError> {
    let is_wanted =
        |thread: usize, form| form == CompiledForm::Whole || prepared.threads[thread].loops;
    let entry_points = source.add(prepared, code, is_wanted)?;

    let mut functions = String::new();
    for entry_point in &entry_points {
        functions += &format!("void {}(struct call *);\n", entry_point.symbol);
    }
    let mut entries = Vec::new();
    for forms in entry_points.chunk_by(|one, next| one.thread == next.thread) {
        let plain = &forms[0];
        let folded = forms.last().unwrap_or(plain);
        let frame_size = code.frame_size(plain.thread);
        entries.push(thread_entry(
            [&plain.symbol, &folded.symbol],
            [frame_size; 2],
        ));
    }
    Ok(ThreadsInC { functions, entries })
}

/// The fields of a `struct thread`, given the functions and frames of its plain and folded forms.
fn thread_entry(names: [&str; 2], frame_sizes: [usize; 2]) -> String {
    let forms = names.into_iter().zip(frame_sizes);
    let mut fields = forms.map(|(name, frame_size)| format!("{{{name}, {frame_size}}}"));
    fields.join(", ")
}

fn define_function(
    prepared: &Prepared,
    code: &AssemblyCode,
    form: ThreadForm,
    areas: &Areas,
    name: String,
) -> Result<FunctionInC, EmitError> {
    let function =
        emit_thread(prepared, code, form, &areas.starts, Usage::Inline).map_err(Located::widen)?;
    let call_register = code.encoder.conventions().call;
    let call_register = c::string(&code.encoder.register_name(call_register));
    let clobbers = clobbers(code, form.thread);

    let mut definition = format!("static void {name}(struct call *argument) {{\n");
    definition += &format!("    register struct call *call __asm__({call_register}) = argument;\n");
    definition += "    __asm__ volatile(\n";
    for line in assembly_lines(code, &function) {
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
fn assembly_lines(code: &AssemblyCode, function: &ThreadFunction) -> Vec<String> {
    let directives = code.encoder.conventions().directives;
    let mut lines: Vec<String> = directives.opening.iter().map(ToString::to_string).collect();
    // The compiler replaces `%=` by a number that is unique to this statement, which keeps labels
    // apart. An `@` holds its place until every other `%` has been doubled. Apple's assembler takes
    // only a label that starts with `L` for a conditional branch.
    for line in line_texts(function, "L@_").into_iter().flatten() {
        lines.push(line.replace('%', "%%").replace('@', "%="));
    }
    lines.extend(directives.closing.iter().map(ToString::to_string));
    lines
}

/// All that a thread's `__asm__` statement overwrites, as a list of string literals.
fn clobbers(code: &AssemblyCode, thread: usize) -> String {
    let conventions = code.encoder.conventions();
    let mut registers = vec![conventions.memory, conventions.frame, conventions.scratch];
    let allocated = &code.threads[thread].registers;
    registers.extend(allocated.machine_registers.values());

    let mut names: Vec<String> = registers
        .into_iter()
        .map(|register| code.encoder.register_name(register))
        .collect();
    names.extend(conventions.flag_clobbers.iter().map(ToString::to_string));
    names.push("memory".into());
    names.iter().map(|name| c::string(name)).join(", ")
}
