//! What can be checked: a litmus test, or a program in C.

use litmuskit_arch::Arch;
use litmuskit_arch::c::{C, CProgram, Setting};
use litmuskit_format::Source;

use crate::{Error, Loaded};

/// A C program, and the text that its spans refer to.
#[derive(Clone, Debug)]
pub struct LoadedProgram {
    /// The text, with all that it includes.
    pub source: Source,
    /// The program.
    pub program: CProgram,
}

/// A test or a program.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A litmus test of any architecture.
    Test(Box<Loaded>),
    /// A C program, which starts at `main`.
    Program(LoadedProgram),
}

impl Subject {
    /// Reads a text as a program if its name ends in `.c`, and otherwise as a test.
    pub fn parse(mut source: Source, setting: Setting) -> Result<Self, Error> {
        if !is_program(source.name()) {
            return Ok(Self::Test(Box::new(Loaded::parse_with(source, setting)?)));
        }
        let parsed = CProgram::parse(&mut source, setting);
        let program = parsed.map_err(Error::within(&source))?;
        Ok(Self::Program(LoadedProgram { source, program }))
    }

    /// Its text.
    pub fn source(&self) -> &Source {
        match self {
            Self::Test(loaded) => &loaded.source,
            Self::Program(loaded) => &loaded.source,
        }
    }

    /// Its architecture.
    pub fn arch(&self) -> Arch {
        self.test().map_or(&C, |loaded| loaded.test.arch)
    }

    /// The test, if it is one.
    pub fn test(&self) -> Option<&Loaded> {
        match self {
            Self::Test(loaded) => Some(loaded),
            Self::Program(_) => None,
        }
    }
}

/// Whether a file is named as a C program is.
pub fn is_program(name: &str) -> bool {
    name.ends_with(".c") || name.ends_with(".C")
}
