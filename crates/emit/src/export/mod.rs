//! Exports tests as C with inline assembly, for machines that have only a C compiler.
//!
//! The threads come from the same emitter as in-process runs, or for a test in C, from the same
//! [`CSource`]. All else is data for `driver.c`. Outside such code of its own, nothing that a test
//! names becomes an identifier or reaches the Makefile; it only ever appears in a string literal.

mod c;
mod tables;
mod threads;

use itertools::Itertools;
use litmuskit_arch::encoder::Conventions;
use litmuskit_arch::{ARCHITECTURES, Test};

use crate::error::unsupported;
use crate::{CSource, EmitError, Prepared};

/// The name and text of each file that is the same in every export.
const FIXED_FILES: &[(&str, &str)] = &[
    ("driver.c", include_str!("driver.c")),
    ("driver.h", include_str!("driver.h")),
    ("platform.c", include_str!("platform.c")),
    ("platform.h", include_str!("platform.h")),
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

/// A batch of tests for one processor, on its way to a folder.
#[derive(Debug, Default)]
pub struct Export {
    /// Those of the processor, once there is a test in assembly.
    conventions: Option<&'static Conventions>,
    /// The C of each test.
    definitions: Vec<String>,
    /// The threads of those that are in C themselves.
    compiled: CSource,
}

impl Export {
    /// Adds a test. One that is refused leaves the export as it was.
    pub fn add(&mut self, test: &Test) -> Result<(), EmitError> {
        let prepared = Prepared::new(test)?;
        let conventions = test.arch.encoder().map(|encoder| encoder.conventions());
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
        let definition = tables::define_test(test, &prepared, &id, &mut self.compiled)?;
        self.definitions.push(definition);
        self.conventions = self.conventions.or(conventions);
        Ok(())
    }

    /// Every file; none if there is no test.
    pub fn files(&self) -> Vec<ExportedFile> {
        let mut files = Vec::new();
        if self.definitions.is_empty() {
            return files;
        }
        for &(name, text) in FIXED_FILES {
            let text = text.to_owned();
            files.push(ExportedFile { name, text });
        }
        files.push(ExportedFile {
            name: "Makefile",
            text: self.makefile(),
        });
        files.push(ExportedFile {
            name: "tests.c",
            text: self.tests_file(),
        });
        if !self.compiled.is_empty() {
            files.push(ExportedFile {
                name: THREADS_FILE,
                text: self.compiled.text(),
            });
        }
        files
    }

    fn makefile(&self) -> String {
        let rules = include_str!("Makefile");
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
        let suits =
            |own: &&Conventions| self.conventions.is_none_or(|first| first.host == own.host);
        let all = encoders.map(|encoder| encoder.conventions());
        let processors = all.filter(suits).unique_by(|own| own.host).collect_vec();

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

    use crate::{MOST_FRAME_BYTES, REACH};

    #[test]
    fn the_driver_has_the_numbers_that_emitted_code_counts_on() {
        let driver = include_str!("driver.c");
        let platform = include_str!("platform.h");
        assert!(driver.contains(&format!("MAX_FRAME = {MOST_FRAME_BYTES},")));
        assert!(driver.contains(&format!("ADDRESS_REACH = 1 << {},", REACH.ilog2())));
        assert!(platform.contains(&format!("MAX_THREADS = {} ", limits::THREADS)));
    }
}
