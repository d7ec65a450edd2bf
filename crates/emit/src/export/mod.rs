//! Exports tests as C with inline assembly, for machines that have only a C compiler, or no operating
//! system at all.
//!
//! The threads come from the same emitter as in-process runs, or for a test in C, from the same
//! [`CSource`]. All else is data for the driver in `core`. Outside such code of its own, nothing that a test
//! names becomes an identifier or reaches the Makefile; it only ever appears in a string literal.

mod bare;
mod c;
mod tables;
mod threads;

use itertools::Itertools;
use litmuskit_arch::encoder::Conventions;
use litmuskit_arch::{ARCHITECTURES, Test};

use crate::error::unsupported;
use crate::{Areas, CSource, Cause, Code, EmitError, Prepared};
use tables::TestMemory;

pub use bare::{BareMetal, Platform};

/// The name and text of each file that is the same in every export.
const CORE_FILES: &[(&str, &str)] = &[
    ("driver.c", include_str!("core/driver.c")),
    ("histogram.c", include_str!("core/histogram.c")),
    ("log.c", include_str!("core/log.c")),
    ("core.h", include_str!("core/core.h")),
    ("driver.h", include_str!("core/driver.h")),
    ("platform.h", include_str!("core/platform.h")),
];

/// The file that has the threads of the tests in C.
const THREADS_FILE: &str = "threads.c";

/// One file of an export.
#[derive(Clone, Debug)]
pub struct ExportedFile {
    /// Its name, which no test has any part in.
    pub name: &'static str,
    /// Its contents.
    pub text: String,
}

impl ExportedFile {
    fn new(name: &'static str, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { name, text }
    }

    /// The files with some names and texts.
    fn fixed(files: &[(&'static str, &str)]) -> Vec<Self> {
        files
            .iter()
            .map(|&(name, text)| Self::new(name, text))
            .collect()
    }
}

/// A batch of tests for one processor, on its way to a folder.
#[derive(Debug, Default)]
pub struct Export {
    /// Those of the processor, once there is a test in assembly.
    conventions: Option<&'static Conventions>,
    /// The C of each test.
    definitions: Vec<String>,
    /// The threads of those that are in C themselves.
    compiled: CSource,
    /// The most threads that any has.
    most_threads: usize,
    /// Further files, which the program has no use for.
    attached: Vec<ExportedFile>,
    /// The machine, unless it has POSIX.
    bare_metal: Option<BareMetal>,
}

impl Export {
    /// An empty one for a machine with no operating system. The default is for POSIX.
    pub fn for_bare_metal(bare_metal: BareMetal) -> Self {
        Self {
            bare_metal: Some(bare_metal),
            ..Self::default()
        }
    }

    /// Whether a test is in the assembly of its platform. Nothing is, if it has none.
    pub fn is_for(&self, test: &Test) -> bool {
        let mut platforms = self.bare_metal.iter().map(|own| &own.platform);
        platforms.any(|platform| platform.architecture() == test.arch.name())
    }

    /// The name of what its Makefile builds.
    pub fn program(&self) -> &'static str {
        match self.bare_metal {
            Some(_) => "run.elf",
            None => "run.exe",
        }
    }

    /// Adds a test. One that is refused leaves the export as it was.
    pub fn add(&mut self, test: &Test) -> Result<(), EmitError> {
        let mut prepared = Prepared::new(test)?;
        if let Some(bare_metal) = &self.bare_metal {
            bare_metal.platform.admit(&mut prepared)?;
        }
        let conventions = match &prepared.code {
            Code::Assembly(code) => Some(code.encoder.conventions()),
            Code::Compiled(_) => None,
        };
        if let Some((first, own)) = self.conventions.zip(conventions)
            && first.host != own.host
        {
            return Err(unsupported("tests for different processors in one export"));
        }
        // The driver has no guard pages, so a stray access would touch another instance.
        if prepared.strays {
            return Err(unsupported(
                "exporting a test whose accesses may fall outside its locations",
            ));
        }
        let id = identifier(self.definitions.len());
        let memory = self.memory_for(&prepared)?;
        let definition = tables::define_test(test, &prepared, &memory, &id, &mut self.compiled)?;
        self.definitions.push(definition);
        self.conventions = self.conventions.or(conventions);
        self.most_threads = self.most_threads.max(prepared.threads.len());
        Ok(())
    }

    /// Adds a file that the program has no use for.
    pub fn attach(&mut self, name: &'static str, text: String) {
        self.attached.push(ExportedFile::new(name, text));
    }

    fn memory_for(&self, prepared: &Prepared) -> Result<TestMemory, EmitError> {
        if self.bare_metal.is_some() {
            return Ok(TestMemory {
                areas: bare::areas(prepared),
                hint: 0,
            });
        }
        let areas = Areas::of(prepared);
        let hint = prepared.addresses.low_starts(areas.extent()).next();
        let hint = hint.ok_or_else(|| Cause::NoRoom.anywhere())?;
        Ok(TestMemory { areas, hint })
    }

    /// Every file; none if there is no test.
    pub fn files(&self) -> Vec<ExportedFile> {
        if self.definitions.is_empty() {
            return Vec::new();
        }
        let mut files = ExportedFile::fixed(CORE_FILES);
        files.push(ExportedFile::new("tests.c", self.tests_file()));
        files.extend_from_slice(&self.attached);
        if let Some(bare_metal) = &self.bare_metal {
            files.extend(bare_metal.files(self.definitions.len(), self.most_threads));
            return files;
        }
        files.push(ExportedFile::new(
            "platform.c",
            include_str!("posix/platform.c"),
        ));
        files.push(ExportedFile::new("Makefile", self.makefile()));
        if !self.compiled.is_empty() {
            files.push(ExportedFile::new(THREADS_FILE, self.compiled.text()));
        }
        files
    }

    fn makefile(&self) -> String {
        let rules = include_str!("posix/Makefile");
        if self.compiled.is_empty() {
            return rules.into();
        }
        let flags = CSource::FLAGS.join(" ");
        format!(
            "# The tests in C, and the options that make them mean what they do to the simulator.\n\
             THREADS = {THREADS_FILE}\n\
             THREAD_FLAGS = {flags}\n\n\
             {rules}"
        )
    }

    /// The file that defines all that `driver.h` declares.
    fn tests_file(&self) -> String {
        let processor = self.processor_definition();
        let definitions = self.definitions.join("\n");
        let pointers: String = (0..self.definitions.len())
            .map(|index| format!("&{}, ", identifier(index)))
            .collect();
        format!(
            "/* Written by litmus -o. */\n\
             #include \"driver.h\"\n\n\
             {processor}\n\
             {definitions}\n\
             const struct test *const tests[] = {{{pointers}0}};\n"
        )
    }

    /// Defines `processor` as the compiler's target, and refuses one that the tests are not for.
    /// Those in C are for any that has an encoder.
    fn processor_definition(&self) -> String {
        let encoders = ARCHITECTURES.iter().filter_map(|arch| arch.encoder());
        let all = encoders.map(|encoder| encoder.conventions());
        let processors = match self.conventions {
            Some(own) => vec![own],
            None => all.unique_by(|own| own.host).collect_vec(),
        };

        let mut text = String::new();
        for (index, conventions) in processors.iter().enumerate() {
            let directive = if index == 0 { "#if" } else { "#elif" };
            let linux_name = c::string(&conventions.host.replace("powerpc", "ppc"));
            text += &format!("{directive} {}\n", conventions.c_condition);
            text += &format!("const char processor[] = {linux_name};\n");
        }
        let hosts = processors.iter().map(|own| own.host).join(" or ");
        text += "#else\n";
        text += &format!("#error \"these tests are for {hosts}: set CC to a compiler for it\"\n");
        text + "#endif\n"
    }
}

/// What the C calls the test with this index. The names of its parts start with it.
fn identifier(index: usize) -> String {
    format!("t{index}")
}

#[cfg(test)]
mod tests {
    use litmuskit_format::limits;

    use crate::REACH;

    #[test]
    fn the_driver_has_the_numbers_that_emitted_code_counts_on() {
        let histogram = include_str!("core/histogram.c");
        let platform = include_str!("core/platform.h");
        assert!(histogram.contains(&format!("ADDRESS_REACH = 1 << {},", REACH.ilog2())));
        assert!(platform.contains(&format!("MAX_THREADS = {} ", limits::THREADS)));
    }
}
