//! Turns litmus tests into machine code, listings and exports as C.
//!
//! A test is first [`Prepared`]. Each of its threads can then be [emitted](emit_thread) as a
//! function that runs it on a batch of instances. The runner calls such functions, a [`listing`]
//! prints them, and an [`Export`] wraps them in C. The threads of a test in C are instead written to
//! a [`CSource`], for a compiler to make such functions of. Nothing here needs an operating system,
//! or the processor that a test is for. `docs/runner.md` describes the code.

mod addresses;
mod areas;
mod assembly;
mod call;
mod compiled;
mod error;
mod export;
mod flow;
mod frame;
mod function;
mod listing;
mod operands;
mod prepared;
mod registers;

pub use addresses::{Addresses, REACH};
pub use areas::Areas;
pub use assembly::AssemblyCode;
pub use call::Call;
pub use compiled::{
    CSource, CompiledCode, CompiledForm, EntryPoint, LineOrigin, LoneFunction, LoneResult,
    LoneThreads, Mishap, MishapKind,
};
pub use error::{Cause, EmitError};
pub use export::{BareMetal, Export, ExportedFile, Platform};
pub use frame::MOST_FRAME_BYTES;
pub use function::{ThreadForm, ThreadFunction, Usage, emit_flush, emit_thread};
pub use listing::{Cuts, as_comment, listing};
pub use prepared::{Code, Prepared, PreparedThread, SlotSource};
