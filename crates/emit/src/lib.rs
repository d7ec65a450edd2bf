//! Turns litmus tests into machine code, listings and exports as C.
//!
//! A test is first [`Prepared`]. Each of its threads can then be [emitted](emit_thread) as a
//! function that runs it on a batch of instances. The runner calls such functions, a [`listing`]
//! prints them, and an [`Export`] wraps them in C. Nothing here needs an operating system, or the
//! processor that a test is for. `docs/runner.md` describes the code.

mod addresses;
mod areas;
mod call;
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
pub use call::Call;
pub use error::{Cause, EmitError};
pub use export::{Export, ExportedFile};
pub use flow::ThreadFlow;
pub use frame::MOST_FRAME_BYTES;
pub use function::{ThreadForm, ThreadFunction, Usage, emit_flush, emit_thread};
pub use listing::{Cuts, listing};
pub use prepared::{Prepared, PreparedThread, SlotSource};
