//! The parts of a state: places, and the values that they hold.

use crate::{Name, Scanner, SyntaxError, limits};
use itertools::Itertools;
use serde::{Serialize, Serializer};
use std::fmt;

/// A thread's number: `P0` is thread 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct ThreadId(pub u16);

impl ThreadId {
    /// The thread's position in a test.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// Reads the `1:` or `P1:` before a register.
fn thread_prefix(text: &mut Scanner) -> Option<ThreadId> {
    let word = text.take_while(|byte| byte.is_ascii_alphanumeric());
    let number = word.trim_start_matches(['P', 'p']).parse().ok()?;
    text.eat(":").then_some(ThreadId(number))
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "P{}", self.0)
    }
}

/// Something that holds a value. The order of variants is the order in which hashes list places.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    /// A thread's register or local variable: `1:EAX`.
    Register(ThreadId, Name),
    /// A symbolic register, in whichever threads use it: `%x0`. The name has no `%`.
    Symbolic(Name),
    /// A memory location: `x`.
    Memory(Name),
    /// One element of an array: `t[1]`.
    Element(Name, u32),
}

impl Place {
    /// Reads `1:EAX`, `P1:EAX`, `%x0`, `x`, `[x]` or `t[1]`.
    pub fn parse(text: &mut Scanner) -> Result<Self, SyntaxError> {
        if let Some(thread) = text.attempt(thread_prefix) {
            // The name keeps its `%`, if it has one.
            let start = text.start();
            text.eat("%");
            text.expect_word("a register")?;
            let name = text.slice(text.since(start));
            return Ok(Self::Register(thread, name.into()));
        }
        if text.eat("%") {
            let name = text.expect_word("a symbolic register")?;
            return Ok(Self::Symbolic(name.into()));
        }
        let bracketed = text.eat("[");
        let name = text.expect_word("a register or a location")?.into();
        let place = if text.eat("[") {
            let index = text.integer_in(0..=limits::ARRAY_LENGTH.into())?;
            text.expect("]")?;
            Self::Element(name, index as u32)
        } else {
            Self::Memory(name)
        };
        if bracketed {
            if text.sees("(") {
                return Err(text.unsupported("page-table entries and memory tags"));
            }
            text.expect("]")?;
        }
        Ok(place)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Logs are mostly made of these, so they are printed without `write!`.
            Self::Register(thread, name) => {
                f.write_str(itoa::Buffer::new().format(thread.0))?;
                f.write_str(":")?;
                f.write_str(name)
            }
            Self::Symbolic(name) => write!(f, "%{name}"),
            Self::Memory(name) => f.write_str(name),
            Self::Element(name, index) => write!(f, "{name}[{index}]"),
        }
    }
}

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A value, as tests and logs write it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// A value that only justifies itself, as in load buffering: `S1`. It equals no constant.
    Unresolved(u32),
    /// A number, wide enough for any signed or unsigned 64-bit one.
    Int(i128),
    /// The address of a location, plus an offset in bytes: `a+8`.
    Address(Name, i64),
    /// A whole array: `{1,2}`.
    Array(Vec<Value>),
}

impl Value {
    /// Reads a number, an address (`x`, `&x`, `x+8`) or an array.
    pub fn parse(text: &mut Scanner) -> Result<Self, SyntaxError> {
        if !text.eat("{") {
            return Self::scalar(text);
        }
        let mut elements = Vec::new();
        while !text.eat("}") {
            elements.push(Self::scalar(text)?);
            if !text.sees("}") {
                text.expect(",")?;
            }
        }
        Ok(Self::Array(elements))
    }

    /// The elements of an array. Any other value is its own one element.
    pub fn elements(&self) -> &[Value] {
        match self {
            Self::Array(elements) => elements,
            _ => std::slice::from_ref(self),
        }
    }

    /// Reads a number or an address.
    fn scalar(text: &mut Scanner) -> Result<Self, SyntaxError> {
        if text.sees_integer() {
            return text.integer().map(Self::Int);
        }
        text.eat("&");
        let mut name = Name::from(text.expect_word("a value")?);
        if name == "NULL" {
            return Ok(Self::Int(0));
        }
        // The objects that C allocates are numbered, as in `node#2`.
        if text.eat("#") {
            let number = text.integer_in(0..=i32::MAX.into())?;
            name = format!("{name}#{number}").into();
        }
        // A `-` is left for the number to read as its sign.
        let has_offset = text.sees("-") || text.eat("+");
        let offset = if has_offset {
            text.integer_in(i32::MIN.into()..=i32::MAX.into())?
        } else {
            0
        };
        Ok(Self::Address(name, offset))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unresolved(number) => write!(f, "S{number}"),
            Self::Int(value) => f.write_str(itoa::Buffer::new().format(*value)),
            Self::Address(name, 0) => f.write_str(name),
            Self::Address(name, offset) => write!(f, "{name}{offset:+}"),
            Self::Array(elements) => write!(f, "{{{}}}", elements.iter().format(",")),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Int(value) => serializer.serialize_i128(*value),
            Self::Array(elements) => elements.serialize(serializer),
            _ => serializer.collect_str(self),
        }
    }
}
