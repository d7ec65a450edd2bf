//! Exports tests as C with inline assembly, for machines that have only a C compiler.
//!
//! The threads come from the same emitter as in-process runs. All else is data for `driver.c`.
//! Nothing that a test names becomes an identifier or reaches the Makefile; it only ever appears in
//! a string literal.

use itertools::Itertools;
use litmuskit_arch::encoder::Encoder;
use litmuskit_arch::ir::Word;
use litmuskit_arch::{ByteOrder, Compare, Test};
use litmuskit_format::{Located, Prop, Quantifier, Syntax};

use crate::emit::{self, Usage, Variant};
use crate::harness::Geometry;
use crate::subject::{Source, Subject};
use crate::{Cause, RunError};

/// The name and text of each file that is the same in every export.
const FIXED_FILES: &[(&str, &str)] = &[
    ("driver.c", include_str!("driver.c")),
    ("driver.h", include_str!("driver.h")),
    ("platform.c", include_str!("platform.c")),
    ("platform.h", include_str!("platform.h")),
    ("Makefile", include_str!("Makefile")),
];

/// A batch of tests for one processor, on its way to a folder.
#[derive(Default)]
pub struct Export {
    encoder: Option<&'static dyn Encoder>,
    code: Vec<String>,
}

impl Export {
    /// Adds a test. One that is refused leaves the export as it was.
    pub fn add(&mut self, test: &Test) -> Result<(), RunError> {
        let subject = Subject::new(test)?;
        let refuse = |what: &str| Err(Cause::Test(Syntax::unsupported(what)).anywhere());
        if self
            .encoder
            .is_some_and(|first| first.conventions().host != subject.encoder.conventions().host)
        {
            return refuse("tests for different processors in one export");
        }
        if subject.strays {
            return refuse("exporting a test whose accesses may fall outside its locations");
        }
        self.code.push(test_source(
            test,
            &subject,
            &format!("t{}", self.code.len()),
        )?);
        self.encoder = Some(subject.encoder);
        Ok(())
    }

    /// The name and text of every file; none if there is no test.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        let Some(conventions) = self.encoder.map(Encoder::conventions) else {
            return Vec::new();
        };
        let (host, condition) = (conventions.host, conventions.c_condition);
        let tests = format!(
            "/* Written by litmus -o. */\n#include \"driver.h\"\n\n#if !({condition})\n\
             #error \"these tests are for {host}: set CC to a compiler for it\"\n#endif\n\n{}\n\
             const struct test *const tests[] = {{{}0}};\nconst char processor[] = {};\n",
            self.code.join("\n"),
            (0..self.code.len())
                .map(|number| format!("&t{number}, "))
                .join(""),
            string(&host.replace("powerpc", "ppc")),
        );
        let mut files = Vec::from_iter(
            FIXED_FILES
                .iter()
                .map(|&(name, text)| (name, text.to_owned())),
        );
        files.push(("tests.c", tests));
        files
    }
}

/// A C string literal that holds exactly `text`.
fn string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", byte as char),
        b'\n' => "\\n".into(),
        // Two question marks could start a trigraph.
        b' '..=b'~' if byte != b'?' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).join(""))
}

/// The fields of a `struct value`.
fn value(word: Word) -> String {
    let (location, number) = match word {
        Word::Address(loc, offset) => (i64::from(loc.0), offset),
        Word::Int(number) => (-1, number),
        Word::Unresolved(number) => (-2, number.into()),
    };
    if number == i64::MIN {
        format!("{location}, INT64_MIN")
    } else {
        format!("{location}, {number}")
    }
}

fn expression(prop: &Prop<Compare>) -> String {
    let list = |parts: &[Prop<Compare>], operator, empty: &str| match parts {
        [] => empty.to_owned(),
        _ => format!("({})", parts.iter().map(expression).join(operator)),
    };
    match prop {
        Prop::Atom(Compare::Is(slot, word)) => format!("IS({slot}, {})", value(*word)),
        Prop::Atom(Compare::Same(a, b)) => format!("SAME({a}, {b})"),
        Prop::Not(inner) => format!("!{}", expression(inner)),
        Prop::And(parts) => list(parts, " && ", "1"),
        Prop::Or(parts) => list(parts, " || ", "0"),
        Prop::Implies(pair) => format!("(!{} || {})", expression(&pair[0]), expression(&pair[1])),
    }
}

/// One form of a thread as a C function, and the size of its frames.
fn function(
    subject: &Subject,
    variant: Variant,
    locations: &[usize],
    name: &str,
) -> Result<(String, usize), RunError> {
    let (encoder, conventions) = (subject.encoder, subject.encoder.conventions());
    let function =
        emit::thread(subject, variant, locations, Usage::Inline).map_err(Located::widen)?;
    let [before, after] = conventions
        .directives
        .map(|lines| lines.iter().map(|line| (*line).to_owned()));
    // The compiler replaces `%=` by a number that is unique to this statement.
    let code = emit::line_text(&function, ".L@_")
        .flatten()
        .map(|line| line.replace('%', "%%").replace('@', "%="));
    let lines = before
        .chain(code)
        .chain(after)
        .map(|line| format!("        {}\n", string(&(line + "\n"))))
        .join("");
    let own = [conventions.memory, conventions.frame, conventions.scratch];
    let registers = own
        .iter()
        .chain(subject.registers[variant.thread].machine.values());
    let registers = registers.map(|register| encoder.register_name(*register));
    let others = conventions
        .flag_clobbers
        .iter()
        .chain(&["memory"])
        .map(|name| (*name).to_owned());
    let text = format!(
        "static void {name}(struct call *argument) {{\n    register struct call *call __asm__({}) = argument;\n    \
         __asm__ volatile(\n{lines}        : : \"r\"(call) : {});\n}}\n",
        string(&encoder.register_name(conventions.call)),
        registers.chain(others).map(|name| string(&name)).join(", "),
    );
    Ok((text, function.frame))
}

/// A constant array. C has no empty ones, so it then gets an entry that is never read.
fn array(kind: &str, id: &str, entries: impl IntoIterator<Item = String>) -> String {
    let entries = entries
        .into_iter()
        .map(|entry| format!("    {{{entry}}},\n"))
        .join("");
    let contents = if entries.is_empty() {
        "[1]".into()
    } else {
        format!("[] = {{\n{entries}}}")
    };
    format!("static const struct {kind} {id}_{kind}{contents};\n")
}

fn slots(subject: &Subject) -> impl Iterator<Item = String> {
    let program = &subject.program;
    program.slots.iter().enumerate().map(move |(index, slot)| {
        let source = match subject.sources[index] {
            Source::Frame(thread, offset) => format!("FRAME, {thread}, {offset}, 8, {{-1, 0}}"),
            Source::Memory(loc, offset, size) => {
                format!("MEMORY, {loc}, {offset}, {size}, {{-1, 0}}")
            }
            Source::Constant(word) => format!("CONSTANT, 0, 0, 0, {{{}}}", value(word)),
        };
        let (mut before, mut after) = (String::new(), ",");
        if let Some(column) = program
            .columns
            .iter()
            .find(|column| column.slots.contains(&index))
        {
            if index == column.slots.start {
                let (space, brace) = (
                    if index > 0 { " " } else { "" },
                    if column.is_array { "{" } else { "" },
                );
                before = format!("{space}{}={brace}", column.place);
            }
            if index + 1 == column.slots.end {
                after = if column.is_array { "};" } else { ";" };
            }
        }
        let flags = [slot.ty.signed, subject.pointers[index]]
            .map(u8::from)
            .into_iter()
            .join(", ");
        format!(
            "{source}, {}, {}, {flags}, {}, {}",
            slot.shift,
            slot.ty.width.bits(),
            string(&before),
            string(after)
        )
    })
}

fn test_source(test: &Test, subject: &Subject, id: &str) -> Result<String, RunError> {
    let (program, geometry) = (&subject.program, Geometry::portable(subject));
    let (mut text, mut threads) = (String::new(), Vec::new());
    for (thread, flow) in subject.flows.iter().enumerate() {
        let mut form = |yields: bool| {
            let name = format!("{id}_p{thread}{}", if yields { "_folded" } else { "" });
            let (code, frame) = function(
                subject,
                Variant {
                    thread,
                    cuts: 0,
                    yields,
                },
                &geometry.locations,
                &name,
            )?;
            text += &code;
            Ok::<_, RunError>((name, frame))
        };
        let plain = form(false)?;
        let folded = if flow.loops {
            form(true)?
        } else {
            plain.clone()
        };
        threads.push(format!(
            "{{{}, {}}}, {{{}, {}}}",
            plain.0, folded.0, plain.1, folded.1
        ));
    }
    let locations = program.locations.iter().zip(&geometry.locations);
    let cells =
        program
            .locations
            .iter()
            .enumerate()
            .flat_map(|(loc, location)| {
                let size = location.width.bytes();
                location.initial.iter().zip(0..).map(move |(word, n)| {
                    format!("{loc}, {}, {size}, {{{}}}", n * size, value(*word))
                })
            });
    let cells = cells.collect_vec();
    let counts = [
        threads.len(),
        program.locations.len(),
        cells.len(),
        program.slots.len(),
        program.shown(),
    ];
    text += &array("thread", id, threads);
    text += &array(
        "location",
        id,
        locations.map(|(location, offset)| format!("{}, {offset}", string(&location.name))),
    );
    text += &array("cell", id, cells);
    text += &array("slot", id, slots(subject));
    for (name, prop) in [
        ("keeps", program.filter.as_ref()),
        ("satisfies", Some(&program.condition)),
    ] {
        let body = prop.map_or("1".into(), expression);
        text += &format!(
            "static int {id}_{name}(const struct value *v) {{ (void)v; return {body}; }}\n"
        );
    }
    let quantifier = match test.condition.quantifier {
        Quantifier::Exists => "EXISTS",
        Quantifier::NotExists => "NOT_EXISTS",
        Quantifier::Forall => "FORALL",
    };
    let order = match program.byte_order {
        _ if !subject.mixes_sizes => "ANY_ORDER",
        ByteOrder::Little => "LITTLE",
        ByteOrder::Big => "BIG",
    };
    let line = subject.encoder.conventions().cache_line;
    let extent = Geometry::extent(subject);
    let no_room = || Cause::System("no room below 2 GiB for the test's memory".into()).anywhere();
    let start = subject
        .addresses
        .starts(extent)
        .next()
        .ok_or_else(no_room)?;
    let sizes = [
        subject.stores_pointers.into(),
        geometry.stride,
        line,
        extent,
        start,
    ];
    Ok(format!(
        "{text}static const struct test {id} = {{\n    {},\n    {quantifier}, {order}, {},\n    {}\n}};\n",
        [test.name.clone(), test.condition.to_string(), test.hash()]
            .iter()
            .map(|text| string(text))
            .join(", "),
        sizes.iter().chain(&counts).join(", "),
        ["thread", "location", "cell", "slot", "keeps", "satisfies"]
            .map(|part| format!("{id}_{part}"))
            .join(", "),
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_text() {
        assert_eq!(
            super::string("a\"b\\c\n??/é"),
            r#""a\"b\\c\n\077\077/\303\251""#
        );
    }
}
