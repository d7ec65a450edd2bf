//! Makes tests in C ready to run, many to one start of the compiler.
//!
//! If the compiler refuses a batch, each half is tried by itself, so a test that it cannot compile
//! costs a few more starts and no other test.

use std::io;
use std::sync::Arc;

use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_emit::as_comment;
use litmuskit_emit::{CSource, Code, CompiledCode, CompiledForm, Cuts, EntryPoint, Prepared};
use litmuskit_format::{Located, Span};

use crate::harness::{BatchFunction, Library};
use crate::{Cause, CompileError, Compiler, RunError, Runner};

/// The most tests that are given to one start of the compiler. Its start is then a small part of its
/// time, and the first result still comes within a second or two.
pub const COMPILED_TOGETHER: usize = 64;

/// The machine code of one test in C.
pub(crate) struct Binary {
    pub library: Arc<Library>,
    /// For each thread.
    pub functions: Vec<ThreadFunctions>,
}

/// The two forms of one thread.
#[derive(Clone, Copy)]
pub(crate) struct ThreadFunctions {
    pub whole: BatchFunction,
    pub folded: BatchFunction,
}

impl Binary {
    /// Finds a test's functions, given both entry points of each thread.
    fn new(library: &Arc<Library>, entry_points: &[EntryPoint]) -> io::Result<Self> {
        let mut functions = Vec::new();
        for (whole, folded) in entry_points.iter().tuples() {
            functions.push(ThreadFunctions {
                whole: library.function(&whole.symbol)?,
                folded: library.function(&folded.symbol)?,
            });
        }
        let library = library.clone();
        Ok(Self { library, functions })
    }
}

/// A test in C that has been compiled and loaded. It can be run any number of times.
pub struct CompiledTest {
    pub(crate) prepared: Prepared,
    pub(crate) binary: Binary,
}

/// A test that is waiting for the compiler.
struct Waiting {
    /// Its place among the results.
    index: usize,
    prepared: Prepared,
}

/// What has become of one test.
struct Finished {
    index: usize,
    result: Result<CompiledTest, RunError>,
}

impl Runner<'_> {
    /// Compiles tests in C, and gives a result for each, in their order.
    pub fn compile(&self, tests: &[&Test]) -> Vec<Result<CompiledTest, RunError>> {
        let mut batch = Batch {
            compiler: Compiler::new(&self.settings.compiler),
            stop: self.stop,
            has_worked: false,
            defect: None,
            finished: Vec::new(),
        };
        let mut waiting = Vec::new();
        for (index, test) in tests.iter().enumerate() {
            match self.admit(test) {
                Ok(prepared) => waiting.push(Waiting { index, prepared }),
                Err(error) => batch.refuse(index, error),
            }
            if waiting.len() == COMPILED_TOGETHER {
                batch.build(std::mem::take(&mut waiting));
            }
        }
        batch.build(waiting);
        batch.finished.sort_by_key(|finished| finished.index);
        let results = batch.finished.into_iter().map(|finished| finished.result);
        results.collect()
    }
}

struct Batch<'a> {
    compiler: Compiler,
    stop: &'a dyn Fn() -> bool,
    /// Whether the compiler has built some library.
    has_worked: bool,
    /// Why it cannot build even one with no test, if that has been found.
    defect: Option<CompileError>,
    finished: Vec<Finished>,
}

impl Batch<'_> {
    fn refuse(&mut self, index: usize, error: RunError) {
        let result = Err(error);
        self.finished.push(Finished { index, result });
    }

    /// Finishes each of the tests, one way or the other.
    fn build(&mut self, tests: Vec<Waiting>) {
        let mut source = CSource::default();
        let mut written = Vec::new();
        let mut entry_points = Vec::new();
        for test in tests {
            match add_test(&mut source, &test.prepared) {
                Ok(own) => {
                    entry_points.push(own);
                    written.push(test);
                }
                Err(error) => self.refuse(test.index, error),
            }
        }
        if written.is_empty() {
            return;
        }
        match self.load(&source) {
            Ok(library) => self.accept(written, entry_points, &Arc::new(library)),
            Err(error) => self.recover(written, &source, error),
        }
    }

    fn load(&mut self, source: &CSource) -> Result<Library, CompileError> {
        if let Some(defect) = &self.defect {
            return Err(defect.clone());
        }
        let library = Library::build(&self.compiler, source)?;
        self.has_worked = true;
        Ok(library)
    }

    fn accept(
        &mut self,
        tests: Vec<Waiting>,
        entry_points: Vec<Vec<EntryPoint>>,
        library: &Arc<Library>,
    ) {
        for (Waiting { index, prepared }, entry_points) in tests.into_iter().zip(entry_points) {
            let result = match Binary::new(library, &entry_points) {
                Ok(binary) => Ok(CompiledTest { prepared, binary }),
                Err(error) => Err(Cause::Compiler(self.compiler.unusable(error)).anywhere()),
            };
            self.finished.push(Finished { index, result });
        }
    }

    /// Finds which of the tests an error is about: all, if the compiler is of no use.
    fn recover(&mut self, mut tests: Vec<Waiting>, source: &CSource, error: CompileError) {
        // An interruption reaches the compiler too, and it must not be started again and again.
        if (self.stop)() {
            self.defect.get_or_insert(error.clone());
        }
        if tests.len() > 1 && !self.has_worked {
            self.defect = self.load(&CSource::default()).err();
        }
        if let Some(defect) = self.defect.clone() {
            for test in tests {
                self.refuse(test.index, Cause::Compiler(defect.clone()).anywhere());
            }
        } else if let [only] = &tests[..] {
            self.refuse(only.index, place_error(source, error));
        } else {
            let second_half = tests.split_off(tests.len() / 2);
            self.build(tests);
            self.build(second_half);
        }
    }
}

/// Adds both forms of each thread, since the tuner may fold any test.
fn add_test(source: &mut CSource, prepared: &Prepared) -> Result<Vec<EntryPoint>, RunError> {
    let Code::Compiled(code) = &prepared.code else {
        return Err(Cause::NotC.anywhere());
    };
    let added = source.add(prepared, code, |_, _| true);
    added.map_err(Located::widen)
}

/// Places a compiler's error at the first line that it names and that the test has.
fn place_error(source: &CSource, error: CompileError) -> RunError {
    let mut span = Span::default();
    if let CompileError::Failed { lines, .. } = &error {
        let mut spans = lines.iter().filter_map(|&line| source.origin(line).span);
        span = spans.next().unwrap_or_default();
    }
    span.error(Cause::Compiler(error))
}

impl Compiler {
    /// The assembly of a test in C, for whichever processor this compiler is for.
    pub fn listing(
        &self,
        prepared: &Prepared,
        code: &CompiledCode,
        cuts: Cuts,
    ) -> Result<String, RunError> {
        let wanted = match cuts {
            Cuts::Nowhere => CompiledForm::Whole,
            Cuts::Everywhere => CompiledForm::Folded,
        };
        let mut source = CSource::default();
        let added = source.add(prepared, code, |_, form| form == wanted);
        added.map_err(Located::widen)?;
        // Code for a library is what would be run.
        let options = [&CSource::FLAGS[..], &["-fPIC"]].concat();
        let assembly = self.assembly(&source.text(), &options);
        let assembly = assembly.map_err(|error| place_error(&source, error))?;
        let heading = format!("{}, compiled by {}", prepared.test.name, self.command());
        Ok(format!("/* {} */\n{assembly}", as_comment(heading)))
    }
}
