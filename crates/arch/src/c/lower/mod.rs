//! From the tree of a C unit to the common IR, for programs and tests alike.
//!
//! Each thread becomes one piece of code, with every call inlined. Constants are followed as that is
//! done ([`flow`]), so that most locals stay in registers even if their addresses are taken
//! ([`locals`]). What cannot be known until later is hoped for, and the unit is lowered again if a
//! hope fails ([`lessons`]).

mod access;
mod assignment;
mod atomic_names;
mod atomics;
mod call;
mod declaration;
mod expression;
mod findings;
mod flow;
mod initialiser;
mod lessons;
mod library;
mod locals;
mod loops;
mod lvalues;
mod objects;
mod operator;
mod primitives;
mod program;
mod resolve;
mod rmw;
mod scope;
mod statement;
mod test;
mod threads;
mod unit;

pub use call::FIRST_FUNCTION_ADDRESS;
pub use findings::{ConstantUse, Findings, KnownType, PointerExpr, StaticLocal, TypedVariable};
pub use findings::{is_without_effect, unit_of};
pub(super) use objects::Pool;
pub use program::Lowered;
pub(crate) use test::{TestCode, lower_test_code};

use super::types::CType;
use crate::ir::{Builder, Caption, Loc, Operand, Word};
use flow::{Flow, Tracked};
use lessons::Site;
use litmuskit_c::syntax::{Expr, Initialiser, NodeId};
use litmuskit_format::{Name, Span, Syntax, ThreadId, limits};
use locals::Local;
use loops::OpenLoop;
use rustc_hash::FxHashSet;
use scope::{Exit, Frame, Names, Scope};
use std::collections::BTreeSet;
use threads::Offspring;
use unit::{LoweredThread, UnitLowering};

/// How many statements and expressions one thread may have, with macros expanded and functions
/// inlined.
const MOST_WORK: usize = 100_000;
/// How deeply they may then nest.
const MOST_DEPTH: usize = 2 * limits::NESTING;

type Result<T> = std::result::Result<T, Syntax>;

/// How much to provide for what a unit needs only as it runs. A thread that needs more stops, and
/// says what it lacked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provisions {
    /// How many objects or threads one place can make, in a loop whose rounds are not known.
    pub instances: u32,
    /// The sizes that an allocation can have, if its own is no constant.
    pub sizes: BTreeSet<u64>,
    /// Whether there will be no more. A thread that needs more then stops without a word.
    pub are_final: bool,
}

impl Default for Provisions {
    fn default() -> Self {
        Self {
            instances: 2,
            sizes: BTreeSet::new(),
            are_final: false,
        }
    }
}

/// A call such as `atomic_load(x)`, whose orders are `seq_cst` without being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImpliedOrders {
    /// Where its name is written.
    pub name: Span,
    /// Where its closing bracket is.
    pub closing: Span,
    /// How many orders it has.
    pub count: usize,
}

/// The memory orders in the user's text that some thread can come to.
#[derive(Clone, Debug, Default)]
pub struct Orderings {
    /// Where each name of an order is written.
    pub written: BTreeSet<Span>,
    /// The calls that have none written.
    pub implied: BTreeSet<ImpliedOrders>,
    /// Whether a compare-exchange fails with an order that no load can have.
    pub has_bad_failure: bool,
}

/// A value, in the range of its type. That of a structure is its address.
#[derive(Clone, Debug)]
struct Typed {
    operand: Operand,
    ty: CType,
}

impl Typed {
    /// What stands for the value of a call that has none.
    const VOID: Self = Self {
        operand: Operand::Const(Word::Int(0)),
        ty: CType::INT,
    };

    fn new(operand: impl Into<Operand>, ty: CType) -> Self {
        let operand = operand.into();
        Self { operand, ty }
    }

    /// A value of type `int`.
    fn int(operand: impl Into<Operand>) -> Self {
        Self::new(operand, CType::INT)
    }
}

/// Something that can be assigned to.
#[derive(Clone, Debug)]
struct Lvalue {
    address: Operand,
    /// The type that it is accessed at.
    ty: CType,
}

impl Lvalue {
    /// The whole of a location.
    fn at(loc: Loc, ty: &CType) -> Self {
        Self {
            address: Word::Address(loc, 0).into(),
            ty: ty.clone(),
        }
    }
}

/// A macro of a macro file that is being expanded.
struct Expansion<'e, 'u> {
    parameters: &'u [Name],
    arguments: &'u [Expr],
    /// Where the call is, which is where the names in its arguments are looked up.
    caller: InMacro<'e, 'u>,
    /// The call in the user's text that it all comes from.
    span: Span,
}

/// The macro whose text is being lowered; `None` for the user's own text.
type InMacro<'e, 'u> = Option<&'e Expansion<'e, 'u>>;

/// One thread on its way to becoming IR. `'u` is how long the syntax trees last.
struct ThreadLowering<'a, 'u> {
    ir: Builder<'a>,
    unit: &'a mut UnitLowering<'u>,
    thread: ThreadId,
    /// What stands for the start of the thread.
    thread_site: Site,
    flow: Flow,

    /// The thread's own copies of the unit's variables.
    thread_names: Names,
    /// The blocks that are open, in all the functions that are, the innermost last.
    scopes: Vec<Scope<'u>>,
    frames: Vec<Frame>,
    loops: Vec<OpenLoop>,
    locals: Vec<Local>,
    /// Where `pthread_exit` goes, and leaves its value.
    end_of_thread: Exit,
    result: Tracked,
    offspring: Vec<Offspring>,
    pools: Vec<Pool>,
    /// The variables outside every function whose initialisers are still to be worked out.
    late_initialisers: Vec<(Lvalue, &'u Initialiser)>,

    /// What the pointer that is being evaluated is going to point to.
    wanted_target: Option<CType>,
    /// The operand of the last `sizeof`.
    last_measured: Option<CType>,
    /// The calls so far whose values are thrown away.
    unused_calls: FxHashSet<NodeId>,
    /// Whether the expression in hand is a part of another.
    is_in_expression: bool,
    /// How many calls there have been whose events are in order with all around them.
    calls: usize,
    /// How deeply the statement or expression in hand is nested.
    depth: usize,
    /// How many there have been.
    work: usize,
}

impl ThreadLowering<'_, '_> {
    /// A node, as the chain of calls in hand reaches it.
    fn site(&self, node: NodeId) -> Site {
        let context = self
            .frames
            .last()
            .map_or(self.thread_site.context, |frame| frame.context);
        Site { context, node }
    }

    /// Counts one more statement or expression, and fails if there are too many.
    fn count_work(&mut self) -> Result<()> {
        self.work += 1;
        if self.work > MOST_WORK {
            return Err(self.past_limit("statements and expressions", MOST_WORK));
        }
        Ok(())
    }

    /// Runs `lower` one level deeper, as one more statement or expression.
    fn deeper<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.count_work()?;
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(self.past_limit("levels of expressions and macros", MOST_DEPTH));
        }
        let result = lower(self)?;
        self.depth -= 1;
        Ok(result)
    }

    /// The error for passing a limit. If a function is calling itself, that is the likelier cause.
    fn past_limit(&self, what: &'static str, limit: usize) -> Syntax {
        for (depth, frame) in self.frames.iter().enumerate() {
            if self.frames[..depth]
                .iter()
                .any(|outer| outer.function == frame.function)
            {
                return call::unbounded_recursion(self.unit.functions[frame.function]);
            }
        }
        Syntax::Limit { what, limit }
    }

    /// Says that the next operations come from `span`. In a macro they come from its call instead,
    /// since spans are in the user's text.
    fn set_span(&mut self, span: Span, in_macro: InMacro) {
        self.ir.span = match in_macro {
            Some(expansion) => expansion.span,
            None => span,
        };
    }

    /// Says what the next accesses are, to whoever reads a witness. The places of a test without
    /// objects have their names already.
    fn caption(&mut self, caption: impl FnOnce() -> Caption) {
        if self.has_objects() && self.is_reached() {
            self.ir.caption = caption();
        }
    }
}
