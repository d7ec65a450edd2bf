//! Random C functions that compute a number from two others.
//!
//! None has undefined behaviour, given that signed arithmetic wraps. No expression has an effect, so
//! the order of evaluation does not matter.

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg32;

const TYPES: [&str; 12] = [
    "_Bool",
    "char",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
    "long long",
    "unsigned long long",
];

/// Numbers at the edges of the types, in spellings that give them different types.
const NUMBERS: [&str; 16] = [
    "0",
    "1",
    "3u",
    "(-1)",
    "(-7L)",
    "'\\377'",
    "128",
    "0377",
    "32768",
    "65535",
    "2147483647",
    "2147483648",
    "0x80000000",
    "4294967295u",
    "0x7fffffffffffffff",
    "0xfedcba9876543210",
];

const PREFIXES: [&str; 4] = ["-", "+", "~", "!"];
/// The operators that are defined for all operands, and have a form that assigns.
const ARITHMETIC: [&str; 6] = ["+", "-", "*", "&", "|", "^"];
const TESTS: [&str; 8] = ["<", "<=", ">", ">=", "==", "!=", "&&", "||"];

const PARAMETERS: [&str; 2] = ["a", "b"];

/// Every number in the variables of `compute`. They all go into its result.
const PLACES: [&str; 19] = [
    "x",
    "y",
    "z",
    "array[0]",
    "array[1]",
    "array[2]",
    "array[3]",
    "one.first",
    "one.inner.pair[0]",
    "one.inner.pair[1]",
    "one.inner.last",
    "other.first",
    "other.inner.pair[0]",
    "other.inner.pair[1]",
    "other.inner.last",
    "overlay.whole",
    "overlay.halves[1]",
    "overlay.quarters[1]",
    "overlay.bytes[5]",
];

/// Which names an expression may use.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sight {
    Parameters,
    Everything,
}

struct Writer<'r> {
    rng: &'r mut Pcg32,
    /// It ends each name outside the functions, so that many computations fit in one file.
    id: u64,
}

/// The definition of `unsigned long compute<id>(unsigned long, unsigned long)`, with all that it needs.
pub fn random(rng: &mut Pcg32, id: u64) -> String {
    let mut writer = Writer { rng, id };
    let parts = [writer.types(), writer.callees(), writer.compute()];
    parts.concat()
}

impl Writer<'_> {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(self.rng).unwrap()
    }

    fn types(&mut self) -> String {
        let id = self.id;
        let first = self.pick(&TYPES);
        let pair = self.pick(&TYPES);
        let last = self.pick(&TYPES);
        let element = self.pick(&TYPES);
        format!(
            "typedef {element} element{id};
struct record{id} {{ {first} first; struct {{ {pair} pair[2]; {last} last; }} inner; }};
union overlay{id} {{ unsigned long whole; int halves[2]; short quarters[4]; unsigned char bytes[8]; }};
"
        )
    }

    fn callees(&mut self) -> String {
        let id = self.id;
        let result = self.pick(&TYPES);
        let a = self.pick(&TYPES);
        let b = self.pick(&TYPES);
        let left = self.expression(2, Sight::Parameters);
        let right = self.expression(2, Sight::Parameters);
        let change = self.expression(2, Sight::Parameters);
        format!(
            "typedef {result} function{id}({a}, {b});
static {result} left{id}({a} a, {b} b) {{ return {left}; }}
static {result} right{id}({a} a, {b} b) {{ return {right}; }}
static struct record{id} change{id}(struct record{id} record, {b} a) {{
    {a} b = record.first;
    record.first = record.inner.pair[1];
    record.inner.last = {change};
    return record;
}}
"
        )
    }

    fn compute(&mut self) -> String {
        let id = self.id;
        let mut text = format!("unsigned long compute{id}(unsigned long a, unsigned long b) {{\n");
        let element = format!("element{id}");
        for (ty, name) in [
            (element.as_str(), "x"),
            (self.pick(&TYPES), "y"),
            (self.pick(&TYPES), "z"),
        ] {
            let value = self.expression(1, Sight::Parameters);
            text += &format!("{ty} {name} = {value};\n");
        }
        text += &format!(
            "element{id} array[4] = {{ a, [2] = b, 5 }};
element{id} *pointer = &x;
struct record{id} one = {{ b, a, 3, a >> 8 }}, other = {{ .inner.pair[1] = b }};
union overlay{id} overlay = {{ a ^ b }};
function{id} *function = left{id};
"
        );
        for _ in 0..6 {
            text += &self.statement(2);
        }
        text += "unsigned long hash = 0;\n";
        for place in PLACES {
            text += &format!("hash = hash * 1000003 + {place};\n");
        }
        text + "return hash;\n}\n"
    }

    fn statement(&mut self, depth: u32) -> String {
        if depth == 0 || self.rng.random_bool(0.5) {
            return self.simple_statement() + ";\n";
        }
        let test = self.expression(2, Sight::Everything);
        let first = self.statement(depth - 1);
        let second = self.statement(depth - 1);
        let counter = format!("i{depth}");
        match self.rng.random_range(0..5) {
            0 => format!("if ({test}) {{\n{first}}} else {{\n{second}}}\n"),
            1 => format!(
                "switch ({test} % 3) {{\ncase -1: case 1:\n{first}default:\n{second}break;\ncase 2: y++;\n}}\n"
            ),
            2 => {
                let jump = self.pick(&["break", "continue"]);
                format!(
                    "for (int {counter} = 0; {counter} < 3; {counter}++) {{
{first}if ({test}) {jump};\narray[{counter}] += z;\n{second}}}\n"
                )
            }
            3 => format!(
                "{{ int {counter} = 2; do {{\n{first}{second}}} while (--{counter} && {test}); }}\n"
            ),
            _ => format!(
                "{{ int {counter} = {test} & 1; while ({counter}-- >= 0) {{\n{first}{second}}} }}\n"
            ),
        }
    }

    fn simple_statement(&mut self) -> String {
        let id = self.id;
        let place = self.place();
        let value = self.expression(3, Sight::Everything);
        match self.rng.random_range(0..12) {
            0 => format!("pointer = {value} ? &x : array + (y & 3)"),
            1 => format!("function = {value} ? left{id} : &right{id}"),
            2 => format!("other = change{id}(one, {value})"),
            3 => format!("one = {value} ? other : change{id}(other, y)"),
            4 => {
                let step = self.pick(&["++", "--"]);
                format!("a += ({place}){step}, b ^= {step}{place}")
            }
            5..=8 => {
                let (operator, operand) = self.arithmetic_with(&value);
                format!("{place} {operator}= {operand}")
            }
            _ => format!("{place} = {value}"),
        }
    }

    fn place(&mut self) -> &'static str {
        if self.rng.random_bool(0.15) {
            self.pick(&["(*pointer)", "array[z & 3]", "(&one)->inner.pair[y & 1]"])
        } else {
            self.pick(&PLACES)
        }
    }

    /// An operator, and a right operand made from `value` with which that is always defined.
    fn arithmetic_with(&mut self, value: &str) -> (&'static str, String) {
        match self.rng.random_range(0..6) {
            0 => (self.pick(&["<<", ">>"]), format!("({value} & 31)")),
            1 => {
                let sign = self.pick(&["+", "-"]);
                (
                    self.pick(&["/", "%"]),
                    format!("{sign}(({value} & 63) + 2)"),
                )
            }
            _ => (self.pick(&ARITHMETIC), value.to_owned()),
        }
    }

    fn leaf(&mut self, sight: Sight) -> &'static str {
        match self.rng.random_range(0..5) {
            0 => self.pick(&NUMBERS),
            1..=3 if sight == Sight::Everything => self.place(),
            _ => self.pick(&PARAMETERS),
        }
    }

    fn expression(&mut self, depth: u32, sight: Sight) -> String {
        if depth == 0 || self.rng.random_bool(0.15) {
            return self.leaf(sight).to_owned();
        }
        let left = self.expression(depth - 1, sight);
        let right = self.expression(depth - 1, sight);
        match self.rng.random_range(0..16) {
            0 | 1 => format!("({} {left})", self.pick(&PREFIXES)),
            2..=4 => format!("(({}) {left})", self.pick(&TYPES)),
            5 | 6 => format!("({left} {} {right})", self.pick(&TESTS)),
            7 => format!("({} ? {left} : {right})", self.leaf(sight)),
            8 => format!("({left} + sizeof {right})"),
            9 if sight == Sight::Everything => format!("function({left}, {right})"),
            _ => {
                let (operator, operand) = self.arithmetic_with(&right);
                format!("({left} {operator} {operand})")
            }
        }
    }
}
