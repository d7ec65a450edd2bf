//! Reads back the assembly that a compiler makes of a test in C.
//!
//! Each thread is compiled as a function by itself. Its assembly then goes through three stages:
//!
//! 1. As text, the [`function`] is rid of what only an assembler or a linker understands, and a call
//!    to the [`library`] is replaced by the callee's body.
//! 2. As IR, [`constants`] finds which accesses are to the stack, or store the results.
//! 3. [`thread`] gives each such slot a register, and drops what is then left without a purpose,
//!    such as the prologue. Every shared access, fence and branch stays as the compiler wrote it, and
//!    so does every dependency.

mod constants;
mod dialect;
mod function;
mod library;
mod output;
mod symbols;
mod target;
mod thread;

pub use library::LibraryBody;
pub use litmuskit_emit::{CSource, Cause as EmitCause, LoneThreads};
pub use output::CompilerOutput;
pub use target::{Target, UnknownTarget};

use litmuskit_arch::{ByteOrder, Program, Test};
use litmuskit_format::ThreadId;

use crate::error::{Result, TranslateError};
use crate::layout::Layout;
use crate::translation::{TranslatedThread, Translation};

/// One thread as a compiler made it, with one choice of the library's bodies.
#[derive(Clone, Debug)]
pub struct CompiledThread(TranslatedThread);

/// A test in C, on its way to and from a compiler.
#[derive(Clone, Copy)]
pub struct CompiledTest<'a> {
    /// The test.
    pub test: &'a Test,
    /// Its meaning.
    pub program: &'a Program,
    /// The C that the compiler was given.
    pub threads: &'a LoneThreads,
    /// What it was compiled for.
    pub target: &'a Target,
}

impl<'a> CompiledTest<'a> {
    /// Reads each of its threads from a compiler's output, with the bodies that use LSE.
    pub fn read(self, output: &CompilerOutput) -> Result<Vec<CompiledThread>> {
        self.refuse_other_byte_order()?;
        let ids = (0..).map(ThreadId).take(self.threads.functions.len());
        ids.map(|id| self.read_thread(output, id, LibraryBody::Lse))
            .collect()
    }

    /// Reads a thread again with the bodies that do not, if it calls a function that has both.
    pub fn read_without_lse(
        self,
        output: &CompilerOutput,
        id: ThreadId,
    ) -> Result<Option<CompiledThread>> {
        let text = output.function(&self.threads.functions[id.index()].symbol);
        if !text.is_some_and(library::has_choice) {
            return Ok(None);
        }
        self.read_thread(output, id, LibraryBody::Exclusive)
            .map(Some)
    }

    fn read_thread(
        self,
        output: &CompilerOutput,
        id: ThreadId,
        body: LibraryBody,
    ) -> Result<CompiledThread> {
        let layout = Layout::of(self.program);
        let function = &self.threads.functions[id.index()];
        let text = output.function(&function.symbol);
        let request = function::Request {
            id,
            text: text.ok_or(TranslateError::NoFunction)?,
            function,
            symbols: symbols::Symbols::new(&layout, output, id),
            target: self.target,
            body,
        };
        Ok(CompiledThread(thread::read(&request)?))
    }

    /// The test that has these threads, which may come from several compilers.
    pub fn translation(self, threads: Vec<CompiledThread>) -> Translation<'a> {
        let threads = threads.into_iter().map(|thread| thread.0).collect();
        let layout = Layout::of(self.program);
        let machine = self.target.dialect.machine;
        Translation::new(machine, self.test, layout, threads, self.target.byte_order)
    }

    /// The elements of an object hold its bytes with the least significant first, so its initial
    /// state is right on a big-endian target only if each is a whole member.
    fn refuse_other_byte_order(self) -> Result<()> {
        for location in &self.program.locations {
            let mut fields = location.object.iter().flat_map(|object| &object.fields);
            let is_mixed = fields.any(|field| field.ty.width != location.width);
            if is_mixed && self.target.byte_order == ByteOrder::Big {
                let feature = "a structure with members of several sizes, on a big-endian target";
                return Err(TranslateError::unsupported(feature));
            }
        }
        Ok(())
    }
}
