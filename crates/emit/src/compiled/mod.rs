//! Writes the threads of a test in C as functions for a compiler.
//!
//! The compiler gets the test's own tokens, after preprocessing, so it sees every `volatile`, every
//! dependency and every unused result as the author wrote it. The tokens are edited only where a
//! test means something else than plain C, or where many instances must run side by side:
//!
//! - Names outside functions get the test's prefix, so that one file holds many tests ([`shared`]).
//! - Each thread gets its own copy of the functions that it calls ([`thread`]). They all take
//!   `litmus_self` first, and find the instance's locations through it ([`rewrite`]).
//! - Atomic types become plain ones, since `*p` is a plain access in a test. `library.h` defines the
//!   atomic functions by the compiler's builtins, and the rest of the library likewise.
//!
//! That gives, for each thread, a function that runs one instance. `batch.h` makes of it one that
//! takes a [`Call`](crate::Call), as an emitted thread does, and `folding.h` one whose instances can
//! be suspended. A thread can also be written to stand [`alone`], for its assembly to be read.

mod allocations;
mod alone;
mod edits;
mod expressions;
mod implied;
mod rewrite;
mod shared;
mod source;
mod text;
mod thread;

use itertools::Itertools;
use litmuskit_arch::analysis::Values;
use litmuskit_arch::c::Findings;
use litmuskit_arch::ir::{Loc, Reg};
use litmuskit_arch::{Duration, Program, Storage, Test, Thread, Type};
use litmuskit_format::{Name, ThreadId};

use crate::error::unsupported;
use crate::flow::MOST_CUTS;
use crate::frame::WORD_BYTES;
use crate::{Cause, EmitError, MOST_FRAME_BYTES, SlotSource};
use allocations::Allocations;

pub use alone::{LoneFunction, LoneResult, LoneThreads};
pub use source::{CSource, CompiledForm, EntryPoint, Mishap, MishapKind};
pub use text::LineOrigin;

/// The stack that a folded instance gets besides that of its locals. Most of it is for a signal's
/// handler, which is how faults and hangs are found.
const LEAST_STACK_BYTES: usize = 32 << 10;
/// How much stack a register of the lowered code may stand for, in code that is not optimised.
const STACK_BYTES_OF_REGISTER: usize = 32;
/// Stacks are an odd number of these apart, so that their tops do not share a few sets of a cache.
const STACK_STEP: usize = 128;

/// A variable that outlasts its block, as the variables of published tests do.
#[derive(Clone, Debug)]
struct KeptVariable {
    name: Name,
    reg: Reg,
    /// The type that it is declared with, or a wide one if that is no integer type or there is none.
    ty: Type,
}

/// What is known of one thread.
pub(crate) struct CompiledThread {
    /// At how many places it may be cut.
    pub cuts: usize,
    /// Those that final states need come first, in the order of the frame.
    variables: Vec<KeptVariable>,
    /// How many those are.
    results: usize,
    allocations: Allocations,
}

/// What is needed to write the threads of a test in C for a compiler.
pub struct CompiledCode {
    pub(crate) findings: Findings,
    pub(crate) threads: Vec<CompiledThread>,
    /// The size of the stack that each instance of a folded thread needs.
    pub stack_size: usize,
}

impl CompiledCode {
    pub(crate) fn new(
        test: &Test,
        program: &Program,
        findings: Findings,
        values: &Values,
    ) -> Result<Self, EmitError> {
        let code = Self::with_any_addresses(test, program, findings)?;
        for slot in &program.slots {
            for loc in values.at_end(slot.storage).locations() {
                code.check_shown_address(program, loc)?;
            }
        }
        Ok(code)
    }

    /// The same, whatever addresses the final states may show.
    fn with_any_addresses(
        test: &Test,
        program: &Program,
        findings: Findings,
    ) -> Result<Self, EmitError> {
        if let Some(call) = &findings.primitive {
            return Err(call.span.error(Cause::Kernel(call.error.clone())));
        }
        if program.threads.len() > test.threads.len() {
            return Err(unsupported("`pthread_create` in compiled code"));
        }
        let mut threads = Vec::new();
        for thread in program.thread_ids() {
            threads.push(CompiledThread::new(program, thread, &findings)?);
        }
        Ok(Self {
            findings,
            threads,
            stack_size: stack_size(program),
        })
    }

    /// The size of a thread's frames, in either form. It is never 0, since instances are counted by
    /// their frames.
    pub fn frame_size(&self, thread: usize) -> usize {
        WORD_BYTES * self.threads[thread].results.max(1)
    }

    /// Where the final value of a thread's variable is found.
    pub(crate) fn source_of(&self, thread: usize, reg: Reg) -> SlotSource {
        let mut variables = self.threads[thread].variables.iter();
        let index = variables.position(|variable| variable.reg == reg);
        let offset = WORD_BYTES * index.expect("each variable of a final state is kept");
        SlotSource::Frame { thread, offset }
    }

    /// Refuses a state with the address of an object that may not be in the location of its name.
    fn check_shown_address(&self, program: &Program, loc: Loc) -> Result<(), EmitError> {
        let is_on_stack = duration_of(program, loc) == Duration::Automatic;
        let is_string = self.findings.strings.contains(&loc);
        let mut threads = self.threads.iter();
        let may_be_mistaken = threads.any(|thread| thread.allocations.may_mistake(loc));
        if is_on_stack || is_string || may_be_mistaken {
            let name = &program.locations[loc.index()].name;
            let feature = format!("a final state with the address of `{name}`, on hardware");
            return Err(unsupported(&feature));
        }
        Ok(())
    }
}

impl CompiledThread {
    fn new(program: &Program, thread: ThreadId, findings: &Findings) -> Result<Self, EmitError> {
        let code = &program.threads[thread.index()];
        let is_result = |reg: Reg| {
            let storage = Storage::Register(thread, reg);
            program.slots.iter().any(|slot| slot.storage == storage)
        };
        let mut results = Vec::new();
        let mut others = Vec::new();
        for variable in &code.variables {
            let mut typed = findings.variables.iter();
            let typed = typed.find(|own| own.thread == thread && own.name == variable.name);
            let kept = KeptVariable {
                name: variable.name.clone(),
                reg: variable.reg,
                ty: typed.map_or(Type::WIDE, |typed| typed.ty),
            };
            let has_initial_value = code.initial.iter().any(|own| own.reg == variable.reg);
            if is_result(variable.reg) {
                results.push(kept);
            } else if has_initial_value || findings.undeclared.contains(&variable.name) {
                others.push(kept);
            }
        }
        let most_results = MOST_FRAME_BYTES / WORD_BYTES;
        if results.len() > most_results {
            let feature = format!("showing over {most_results} variables of a thread, on hardware");
            return Err(unsupported(&feature));
        }
        Ok(Self {
            cuts: count_cuts(code),
            results: results.len(),
            variables: [results, others].concat(),
            allocations: Allocations::of(program, code),
        })
    }
}

/// There is a cut before each access but the first. The read and the write of an update are one.
fn count_cuts(code: &Thread) -> usize {
    let accesses = code.steps.iter().filter(|step| step.op.access().is_some());
    let count = accesses.map(|step| step.span).dedup().count();
    count.saturating_sub(1).min(MOST_CUTS)
}

fn duration_of(program: &Program, loc: Loc) -> Duration {
    let object = program.locations[loc.index()].object.as_ref();
    object.map_or(Duration::Static, |object| object.duration)
}

/// Enough for any of the threads. With all its functions inlined, each of their locals is either a
/// location or some registers.
fn stack_size(program: &Program) -> usize {
    let registers = program.threads.iter().map(|code| code.registers).max();
    let mut size = LEAST_STACK_BYTES + STACK_BYTES_OF_REGISTER * registers.unwrap_or(0);
    for (loc, location) in (0..).map(Loc).zip(&program.locations) {
        if duration_of(program, loc) == Duration::Automatic {
            // A compiler may keep a copy of it, and pad both to its alignment.
            size += 4 * location.size() as usize;
        }
    }
    size.next_multiple_of(2 * STACK_STEP) + STACK_STEP
}
