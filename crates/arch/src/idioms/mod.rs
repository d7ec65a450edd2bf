//! How an architecture writes the things that generated and hardened tests are made of.
//!
//! An access starts as a plain load or store, from a test or from [`Idioms::load`] and
//! [`Idioms::store`]. It may be given an address dependency, and is then written out in some form.
//! The generator and offence share every step.

mod code;
mod exclusive;
mod hardening;

pub use code::{Code, Constants, Labels};
pub use exclusive::Retry;
pub(crate) use exclusive::StoreOutcome;
pub use hardening::{Hardening, Mapping, Marks, Protection, Technique};

use crate::analysis::Liveness;
use crate::ir::{Reg, Width};
use crate::vocabulary::{AccessForm, FenceId, Ordering, RmwKind, Vocabulary};
use crate::{Instruction, Line, Lower, Program, Test};
use litmuskit_format::{LineItem, Located, Name, Syntax, SyntaxError, ThreadId};

/// Why an idiom cannot be written where it is wanted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Every register is in use.
    #[error("no register is free for the code that has to go here")]
    NoRegister,
    /// The idiom would change flags that matter.
    #[error("the code that has to go here would change condition flags that are still needed")]
    FlagsLive,
    /// The architecture has no such instruction.
    #[error("the architecture has no {0}")]
    Missing(&'static str),
}

impl Refusal {
    pub(crate) const NO_SUCH_FORM: Self = Self::Missing("such form of this access");
    pub(crate) const NO_DEPENDENT_FORM: Self = Self::Missing("dependent form of this access");
    pub(crate) const NO_ATOMIC_FORM: Self = Self::Missing("atomic form of this instruction");
    pub(crate) const NO_SUCH_OPERATION: Self = Self::Missing("such atomic operation");
}

/// Why an architecture's idioms need not handle the instructions of another.
pub(crate) const ONLY_OWN: &str = "idioms are given their own architecture's instructions";

/// The result of writing an idiom.
pub type Written<T = ()> = Result<T, Refusal>;

/// A read-modify-write to be made from a store.
#[derive(Clone, Copy, Debug)]
pub struct RmwRequest {
    /// What performs it. The store's value is its operand.
    pub kind: RmwKind,
    /// The ordering of its read.
    pub read: Ordering,
    /// The ordering of its write.
    pub write: Ordering,
    /// Where the old value goes.
    pub old: Reg,
    /// The old value that a compare-and-swap expects.
    pub expected: i64,
}

/// How a 0 is made to depend on a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zeroing {
    /// It is computed from the register's value.
    Arithmetic,
    /// The register decides a conditional select between 0 and 0. Only an architecture whose
    /// vocabulary has such dependencies is asked for this.
    Select,
}

/// What follows the branch of a control dependency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterBranch {
    /// Nothing more.
    Nothing,
    /// An instruction fence, such as `isync`.
    InstructionFence,
}

/// One architecture's idioms. Instructions passed in are that architecture's own.
pub trait Idioms: Sync {
    /// The names that cycles may use.
    fn vocabulary(&self) -> &'static Vocabulary;

    /// What it keeps in order, and how to order the rest.
    fn hardening(&self) -> &'static Hardening;

    /// The registers that new code may take, best first.
    fn registers(&self) -> Vec<Reg>;

    /// The name of a general register in initial states and conditions.
    fn register_name(&self, reg: Reg) -> Name;

    /// A plain load of a location, not yet written.
    fn load(&self, code: &mut Code, to: Reg, location: &str, width: Width) -> Written<Instruction>;

    /// A plain store of `value`, not yet written. With `zero`, the value is computed from that
    /// register, which holds 0.
    fn store(
        &self,
        code: &mut Code,
        value: i64,
        zero: Option<Reg>,
        location: &str,
        width: Width,
    ) -> Written<Instruction>;

    /// An access from [`load`](Self::load) or [`store`](Self::store), moved this many bytes into its
    /// location.
    fn displace(&self, code: &mut Code, access: &Instruction, bytes: u8) -> Written<Instruction>;

    /// The form of an access under diy7's variant `AsAmo`, which changes those of RISC-V alone.
    fn as_amo(&self, form: AccessForm) -> AccessForm {
        form
    }

    /// A fence.
    fn fence(&self, fence: FenceId) -> Instruction;

    /// The register that an instruction loads, if a dependency can start from it.
    fn loaded(&self, instruction: &Instruction) -> Option<Reg>;

    /// Writes code that sets `to` to 0 in a way that depends on `from`.
    fn zero(&self, code: &mut Code, to: Reg, from: Reg, by: Zeroing) -> Written;

    /// The same access, not yet written, with an address that depends on `zero`.
    fn offset(&self, code: &mut Code, access: &Instruction, zero: Reg) -> Written<Instruction>;

    /// Writes a branch on `from` to the next instruction.
    fn branch_on(&self, code: &mut Code, from: Reg, then: AfterBranch) -> Written;

    /// Writes an access in a form, on top of any ordering that it has. One that is already atomic
    /// stays so.
    fn perform(&self, code: &mut Code, access: &Instruction, form: AccessForm) -> Written;

    /// Writes a plain store as a read-modify-write.
    fn update(&self, code: &mut Code, store: &Instruction, update: RmwRequest) -> Written;

    /// Writes `access` with the spin lock at the location `lock` held.
    fn locked(&self, code: &mut Code, access: &Instruction, lock: &str) -> Written;

    /// Writes an instruction that makes several accesses, not atomically, as one instruction for
    /// each. Any other instruction is written as it is.
    fn split(&self, code: &mut Code, instruction: &Instruction) -> Written {
        code.push(instruction.clone());
        Ok(())
    }

    /// Writes a macro as the instructions that it stands for. Any other instruction is written as
    /// it is.
    fn expand(&self, code: &mut Code, instruction: &Instruction) -> Written {
        code.push(instruction.clone());
        Ok(())
    }
}

/// Why a test cannot be rewritten.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RewriteError {
    /// The test is at fault.
    #[error(transparent)]
    Syntax(#[from] Syntax),
    /// Some code cannot be written.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// Rewrites each instruction of a test, whose program is given. `write` is told the instruction's
/// thread and its index among that thread's lines, and writes what takes its place. New lines have
/// that instruction's span.
pub fn rewrite(
    test: &Test,
    program: &Program,
    idioms: &dyn Idioms,
    mut write: impl FnMut(&mut Code, ThreadId, usize, &Line) -> Written,
) -> Result<Test, Located<Refusal>> {
    let mut result = Test {
        threads: Vec::new(),
        ..test.derive(test.name.clone())
    };
    let mut labels = Labels::of(test);
    for (lines, thread) in test.threads.iter().zip((0..).map(ThreadId)) {
        let steps = &program.threads[thread.index()].steps;
        let liveness = Liveness::of(program, thread);
        let mut code = Code::within(program, thread, idioms, &mut labels);
        for (index, line) in lines.iter().enumerate() {
            code.move_to(index, line.span, steps, &liveness);
            write(&mut code, thread, index, line).map_err(|refusal| line.span.error(refusal))?;
        }
        code.finish(idioms, &mut result);
    }
    Ok(result)
}

/// The same test with its macros written out, so that every instruction is the machine's own. Its
/// hash differs from the original's, and a log needs the original's.
pub fn expand_macros(test: &Test) -> Result<Test, Located<RewriteError>> {
    let Some(idioms) = test.arch.idioms() else {
        return Ok(test.clone());
    };
    let program = test.lower().map_err(SyntaxError::widen)?;
    let expanded = rewrite(test, &program, idioms, |code, _, _, line| {
        match &line.item {
            LineItem::Instruction(instruction) => idioms.expand(code, instruction),
            LineItem::Label(name) => {
                code.place(name.clone());
                Ok(())
            }
        }
    });
    expanded.map_err(Located::widen)
}
