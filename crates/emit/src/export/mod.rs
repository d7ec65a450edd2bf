//! Exports tests as C with inline assembly, for machines that have only a C compiler.
//!
//! The threads come from the same emitter as in-process runs. All else is data for `driver.c`.
//! Nothing that a test names becomes an identifier or reaches the Makefile; it only ever appears in
//! a string literal.

mod c;
mod tables;
mod threads;

use litmuskit_arch::Test;
use litmuskit_arch::encoder::Conventions;

use crate::error::unsupported;
use crate::{EmitError, Prepared};

/// The name and text of each file that is the same in every export.
const FIXED_FILES: &[(&str, &str)] = &[
    ("driver.c", include_str!("driver.c")),
    ("driver.h", include_str!("driver.h")),
    ("platform.c", include_str!("platform.c")),
    ("platform.h", include_str!("platform.h")),
    ("Makefile", include_str!("Makefile")),
];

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
    /// Those of the processor, once there is a test.
    conventions: Option<&'static Conventions>,
    /// The C of each test.
    definitions: Vec<String>,
}

impl Export {
    /// Adds a test. One that is refused leaves the export as it was.
    pub fn add(&mut self, test: &Test) -> Result<(), EmitError> {
        let prepared = Prepared::new(test)?;
        let conventions = prepared.encoder.conventions();
        if let Some(first) = self.conventions
            && first.host != conventions.host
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
        let definition = tables::define_test(test, &prepared, &id)?;
        self.definitions.push(definition);
        self.conventions = Some(conventions);
        Ok(())
    }

    /// Every file; none if there is no test.
    pub fn files(&self) -> Vec<ExportedFile> {
        let mut files = Vec::new();
        let Some(conventions) = self.conventions else {
            return files;
        };
        for &(name, text) in FIXED_FILES {
            let text = text.to_owned();
            files.push(ExportedFile { name, text });
        }
        files.push(ExportedFile {
            name: "tests.c",
            text: self.tests_file(conventions),
        });
        files
    }

    /// The file that defines all that `driver.h` declares.
    fn tests_file(&self, conventions: &Conventions) -> String {
        let host = conventions.host;
        let is_host = conventions.c_condition;
        let definitions = self.definitions.join("\n");
        let pointers: String = (0..self.definitions.len())
            .map(|index| format!("&{}, ", identifier(index)))
            .collect();
        let linux_name = c::string(&host.replace("powerpc", "ppc"));
        format!(
            "/* Written by litmus -o. */\n\
             #include \"driver.h\"\n\n\
             #if !({is_host})\n\
             #error \"these tests are for {host}: set CC to a compiler for it\"\n\
             #endif\n\n\
             {definitions}\n\
             const struct test *const tests[] = {{{pointers}0}};\n\
             const char processor[] = {linux_name};\n"
        )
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
