//! Describes a test to the driver. The fields here follow the structs of `driver.h`, in order.

use itertools::Itertools;
use litmuskit_arch::ir::Word;
use litmuskit_arch::{ByteOrder, Compare, Program, Test};
use litmuskit_format::{Prop, Quantifier};

use super::c;
use super::threads::{declare_compiled_threads, define_threads};
use crate::frame::WORD_BYTES;
use crate::{Areas, CSource, Code, EmitError, Prepared, SlotSource};

/// Where a test's locations are.
pub struct TestMemory {
    pub areas: Areas,
    /// The address that the driver asks for.
    pub hint: usize,
}

/// All the C of one test, which ends with its `struct test`, called `id`.
///
/// The name, the condition and the hash are those of the test as it was written, while `prepared`
/// has its macros written out. If it is in C, its threads go to `compiled`.
pub fn define_test(
    written: &Test,
    prepared: &Prepared,
    memory: &TestMemory,
    id: &str,
    compiled: &mut CSource,
) -> Result<String, EmitError> {
    let program = &prepared.program;
    let areas = &memory.areas;
    let threads = match &prepared.code {
        Code::Assembly(code) => define_threads(prepared, code, areas, id)?,
        Code::Compiled(code) => declare_compiled_threads(prepared, code, compiled)?,
    };
    let cells = cells(program);

    let mut text = threads.functions;
    text += &c::array("thread", id, &threads.entries);
    text += &c::array("location", id, &locations(program));
    // C has no empty arrays, so the offsets end with one that is never read.
    let offsets = areas.starts.iter().chain([&0]).join(", ");
    text += &format!("static const uint64_t {id}_offset[] = {{{offsets}}};\n");
    text += &c::array("cell", id, &cells);
    text += &c::array("slot", id, &slots(prepared));
    text += &predicate(&format!("{id}_keeps"), program.filter.as_ref());
    text += &predicate(&format!("{id}_satisfies"), Some(&program.condition));

    let name = c::string(&written.name);
    let condition = c::string(&written.condition.to_string());
    let hash = c::string(&written.hash());
    let quantifier = match written.condition.quantifier {
        Quantifier::Exists => "EXISTS",
        Quantifier::NotExists => "NOT_EXISTS",
        Quantifier::Forall => "FORALL",
    };
    let order = match program.byte_order {
        _ if !prepared.mixes_sizes => "ANY_ORDER",
        ByteOrder::Little => "LITTLE",
        ByteOrder::Big => "BIG",
    };
    let (compiler, stack_size) = match &prepared.code {
        Code::Assembly(_) => ("0", 0),
        Code::Compiled(code) => (CSource::COMPILER_SYMBOL, code.stack_size),
    };
    let numbers = [
        usize::from(prepared.addresses.need_low_memory),
        areas.largest_location,
        prepared.cache_line,
        areas.size,
        areas.extent(),
        memory.hint,
        stack_size,
        program.threads.len(),
        program.locations.len(),
        cells.len(),
        program.slots.len(),
        program.shown(),
    ];
    let numbers = numbers.iter().join(", ");

    text += &format!("static const struct test {id} = {{\n");
    text += &format!("    {name}, {condition}, {hash}, {compiler},\n");
    text += &format!("    {quantifier}, {order}, {numbers},\n");
    text += &format!("    {id}_thread, {id}_location, {id}_offset, {id}_cell, {id}_slot, ");
    text += &format!("{id}_keeps, {id}_satisfies\n}};\n");
    Ok(text)
}

/// A function that judges a final state. With no proposition, it accepts all.
fn predicate(name: &str, prop: Option<&Prop<Compare>>) -> String {
    let body = match prop {
        Some(prop) => c::expression(prop),
        None => "1".into(),
    };
    format!("static int {name}(const struct value *v) {{ (void)v; return {body}; }}\n")
}

/// Each `struct location`.
fn locations(program: &Program) -> Vec<String> {
    let all = program.locations.iter();
    all.map(|location| c::string(&location.name)).collect()
}

/// Each `struct cell`.
fn cells(program: &Program) -> Vec<String> {
    let mut entries = Vec::new();
    for (index, location) in program.locations.iter().enumerate() {
        let size = location.width.bytes() as usize;
        for (element, word) in location.initial.iter().enumerate() {
            let offset = element * size;
            let initial = c::value(*word);
            entries.push(format!("{index}, {offset}, {size}, {{{initial}}}"));
        }
    }
    entries
}

/// Each `struct slot`.
fn slots(prepared: &Prepared) -> Vec<String> {
    let mut entries = Vec::new();
    for (index, slot) in prepared.program.slots.iter().enumerate() {
        let source = source_fields(prepared.sources[index]);
        let shift = slot.shift;
        let bits = slot.ty.width.bits();
        let is_signed = u8::from(slot.ty.signed);
        let may_be_address = u8::from(prepared.may_be_address[index]);
        let before = c::string(&text_before(&prepared.program, index));
        let after = c::string(text_after(&prepared.program, index));
        entries.push(format!(
            "{source}, {shift}, {bits}, {is_signed}, {may_be_address}, {before}, {after}"
        ));
    }
    entries
}

/// The fields of a `struct slot` from `source` to `constant`.
fn source_fields(source: SlotSource) -> String {
    let unused = c::value(Word::Int(0));
    match source {
        SlotSource::Frame { thread, offset } => {
            format!("FRAME, {thread}, {offset}, {WORD_BYTES}, {{{unused}}}")
        }
        SlotSource::Memory {
            location,
            offset,
            size,
        } => format!("MEMORY, {location}, {offset}, {size}, {{{unused}}}"),
        SlotSource::Constant(word) => format!("CONSTANT, 0, 0, 0, {{{}}}", c::value(word)),
    }
}

/// What a log prints before a slot's value: the name of the place that it starts, if any.
fn text_before(program: &Program, slot: usize) -> String {
    let mut columns = program.columns.iter();
    let Some(column) = columns.find(|column| column.slots.start == slot) else {
        return String::new();
    };
    let space = if slot > 0 { " " } else { "" };
    let brace = if column.is_array { "{" } else { "" };
    format!("{space}{}={brace}", column.place)
}

/// What a log prints after a slot's value: the end of its place, or a comma inside an array.
fn text_after(program: &Program, slot: usize) -> &'static str {
    let mut columns = program.columns.iter();
    match columns.find(|column| column.slots.end == slot + 1) {
        Some(column) if column.is_array => "};",
        Some(_) => ";",
        None => ",",
    }
}
