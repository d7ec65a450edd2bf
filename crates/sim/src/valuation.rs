//! Works out values from the writes that reads have been given so far.

use crate::EventId;
use crate::graph::{Skeleton, Written};
use crate::ids::{CellId, CellRange, EventRange};
use crate::memory::element;
use crate::threads::{Expr, Extent, Term};
use litmuskit_arch::ir::{BinOp, Word};
use litmuskit_format::Span;

/// Why a term has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unknown {
    /// It needs this read, which has no write yet.
    Unread(EventId),
    /// It needs the last write to this cell, which is not chosen yet.
    NoLast(CellId),
    /// It needs a future write, or a thread that has not got far enough.
    Pending,
    /// The operation at this place has no result. The span is the default if no one place is at
    /// fault.
    NoValue(Span),
    /// A read's value is computed from itself, other than by copying. No execution is like that.
    Circular,
    /// It is the value of a future write, which is known only to equal itself.
    Symbol(Symbol),
}

impl Unknown {
    /// That there is no value, through no one operation of the test.
    fn no_value() -> Self {
        Self::NoValue(Span::default())
    }

    /// Why something that is computed from such a term has no value.
    fn altered(self) -> Self {
        match self {
            Self::Symbol(_) => Self::Pending,
            other => other,
        }
    }
}

/// The low bits of a future write's value, extended to a whole word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Symbol {
    /// The expression that stands for the write's value.
    expr: u32,
    extension: BinOp,
    bits: u8,
}

impl Symbol {
    /// The result of an operation that has it on the left.
    fn apply(self, op: BinOp, right: Evaluated) -> Evaluated {
        let is_extension = matches!(op, BinOp::ZeroExtend | BinOp::SignExtend);
        match right {
            Err(Unknown::Symbol(other)) if other == self => {
                op.on_equals().map(Word::Int).ok_or(Unknown::Pending)
            }
            Err(unknown) => Err(unknown.altered()),
            Ok(Word::Int(bits)) if is_extension && bits <= self.bits.into() => {
                Err(Unknown::Symbol(Self {
                    extension: op,
                    bits: bits as u8,
                    ..self
                }))
            }
            Ok(_) => Err(Unknown::Pending),
        }
    }
}

/// A value, or why there is none.
pub(crate) type Evaluated = Result<Word, Unknown>;

/// How far an expression has been worked out.
#[derive(Clone, Copy)]
enum Progress {
    Started,
    /// It was started, and has turned out to need itself.
    NeedsItself,
    Done(Evaluated),
}

/// A number of reads, in the order in which they got their writes.
type Depth = u32;

/// The depth of a result that holds only until the next change to any read.
const FLEETING: Depth = Depth::MAX;

/// What is remembered of an expression.
#[derive(Clone, Copy)]
struct Memo {
    progress: Progress,
    /// It rests on no more than the first so many reads.
    depth: Depth,
    /// The [`Valuation::version`] at which the last of those got its write, or for a fleeting
    /// result, at which it was worked out.
    version: u64,
}

impl Memo {
    /// Versions start at 1, so this is out of date from the start.
    const BLANK: Self = Self {
        progress: Progress::Started,
        depth: FLEETING,
        version: 0,
    };
}

/// Stands for a write that has not been made.
const SUPPOSED: EventId = EventId(u16::MAX);

/// The write that a read has been given.
#[derive(Clone, Copy)]
struct Source {
    write: EventId,
    /// How many reads had theirs once it did.
    depth: Depth,
}

/// The values of the terms of a growing skeleton, under the choices so far.
pub(crate) struct Valuation {
    /// One for each event that there is room for.
    sources: Vec<Option<Source>>,
    /// For each cell, its last write.
    lasts: Vec<Option<EventId>>,
    /// One for each expression.
    memos: Vec<Memo>,
    /// Counts the changes to `sources`.
    version: u64,
    /// A stack: the first version, and then the version at which each read that has a write got it.
    assigned_at: Vec<u64>,
    /// The value of the write [`SUPPOSED`].
    supposed: Word,
    /// What the expression in hand has been found to rest on.
    depth: Depth,
}

/// Whether a value only justifies itself: it is copied round a cycle of reads and writes.
fn is_unresolved(word: Word) -> bool {
    matches!(word, Word::Unresolved(_))
}

impl Valuation {
    pub fn new(events: usize, cells: usize) -> Self {
        let mut assigned_at = Vec::with_capacity(events / 2);
        assigned_at.push(1);
        Self {
            sources: vec![None; events],
            lasts: vec![None; cells],
            memos: Vec::new(),
            version: 1,
            assigned_at,
            supposed: Word::Int(0),
            depth: 0,
        }
    }

    /// Keeps up with a tree that has so many terms now. It must be told each time that some go.
    #[inline]
    pub fn fit(&mut self, terms: usize) {
        if self.memos.len() != terms {
            self.memos.resize(terms, Memo::BLANK);
        }
    }

    /// Forgets each result that is about an unread event, or that came from a cycle.
    #[inline]
    pub fn forget_fleeting(&mut self) {
        self.version += 1;
    }

    /// The write that a read has been given.
    #[inline]
    pub fn source(&self, read: EventId) -> Option<EventId> {
        Some(self.sources[read]?.write)
    }

    /// Gives a read its write.
    #[inline]
    pub fn give(&mut self, read: EventId, write: EventId) {
        self.version += 1;
        let depth = self.assigned_at.len() as Depth;
        self.sources[read] = Some(Source { write, depth });
        self.assigned_at.push(self.version);
    }

    /// Gives a read a value, as if from a write that has not been made. That must be taken back
    /// before anything but a value is asked for.
    #[inline]
    pub fn suppose(&mut self, read: EventId, word: Word) {
        self.supposed = word;
        self.give(read, SUPPOSED);
    }

    /// Takes its write from the read that got one last.
    #[inline]
    pub fn take_back(&mut self, read: EventId) {
        self.version += 1;
        self.sources[read] = None;
        self.assigned_at.pop();
    }

    /// The write that has been chosen as a cell's last.
    #[inline]
    pub fn last(&self, cell: CellId) -> Option<EventId> {
        self.lasts[cell]
    }

    #[inline]
    pub fn set_last(&mut self, cell: CellId, write: Option<EventId>) {
        self.lasts[cell] = write;
    }

    #[inline]
    pub fn term(&mut self, skeleton: &Skeleton, term: Term) -> Evaluated {
        match term {
            Term::Const(word) => Ok(word),
            Term::Expr(index) => self.expr(skeleton, index),
        }
    }

    /// Whether no read that a memo rests on has lost or changed its write since.
    #[inline]
    fn is_up_to_date(&self, memo: &Memo) -> bool {
        // Reads lose their writes in the opposite order, so it is enough to look at the last.
        let version = match self.assigned_at.get(memo.depth as usize) {
            Some(&assigned_at) => assigned_at,
            None if memo.depth == FLEETING => self.version,
            None => return false,
        };
        version == memo.version
    }

    /// The value of an expression, from its memo if that still holds.
    #[inline]
    fn expr(&mut self, skeleton: &Skeleton, index: u32) -> Evaluated {
        let memo = &self.memos[index as usize];
        if let Progress::Done(result) = memo.progress
            && self.is_up_to_date(memo)
        {
            self.depth = self.depth.max(memo.depth);
            return result;
        }
        self.work_out(skeleton, index)
    }

    /// Works an expression out from its parts, and remembers the result.
    fn work_out(&mut self, skeleton: &Skeleton, index: u32) -> Evaluated {
        let outer_depth = std::mem::replace(&mut self.depth, 0);
        let result = match skeleton.tree.terms.get(index) {
            Expr::Binary(op, left, right, span) => {
                let left = self.term(skeleton, left);
                let right = self.term(skeleton, right);
                combine(skeleton, index, op, [left, right], span)
            }
            Expr::Load(_) if self.is_started(index) => {
                // An expression that needs itself is given this value. If the same comes back round
                // the cycle, then the cycle only copies it. What is computed from it depends on
                // where the cycle was entered.
                self.memos[index as usize].progress = Progress::NeedsItself;
                self.depth = FLEETING;
                return Ok(Word::Unresolved(index));
            }
            Expr::Load(load) => self.load(skeleton, index, skeleton.loads[load.index()]),
            Expr::Unknown => Err(Unknown::Pending),
            Expr::Symbol { bits } => Err(Unknown::Symbol(Symbol {
                expr: index,
                extension: BinOp::ZeroExtend,
                bits,
            })),
        };
        let version = self.assigned_at.get(self.depth as usize);
        self.memos[index as usize] = Memo {
            progress: Progress::Done(result),
            depth: self.depth,
            version: version.copied().unwrap_or(self.version),
        };
        self.depth = self.depth.max(outer_depth);
        result
    }

    /// Whether a load is being worked out. Every cycle passes through one, so only loads need to
    /// notice that.
    #[inline]
    fn is_started(&self, index: u32) -> bool {
        let memo = &self.memos[index as usize];
        !matches!(memo.progress, Progress::Done(_)) && memo.version == self.version
    }

    /// What the load at `index` returns, whose events these are.
    #[inline]
    fn load(&mut self, skeleton: &Skeleton, index: u32, events: EventRange) -> Evaluated {
        let memo = &mut self.memos[index as usize];
        memo.progress = Progress::Started;
        memo.version = self.version;
        let result = if events.iter().len() == 1 {
            self.read(skeleton, events.first())
        } else {
            self.read_parts(skeleton, events)
        };
        let needs_itself = matches!(self.memos[index as usize].progress, Progress::NeedsItself);
        if needs_itself && result.is_ok_and(|word| word != Word::Unresolved(index)) {
            return Err(Unknown::Circular);
        }
        result
    }

    /// The write of a read that the expression in hand needs.
    #[inline]
    fn needed_source(&mut self, read: EventId) -> Result<EventId, Unknown> {
        let Some(source) = self.sources[read] else {
            self.depth = FLEETING;
            return Err(Unknown::Unread(read));
        };
        self.depth = self.depth.max(source.depth);
        Ok(source.write)
    }

    /// What a read event returns.
    #[inline]
    pub fn read(&mut self, skeleton: &Skeleton, read: EventId) -> Evaluated {
        match self.needed_source(read)? {
            SUPPOSED => Ok(self.supposed),
            write => self.written(skeleton, write),
        }
    }

    /// What a load returns that is split into an event for each of its cells.
    #[cold]
    fn read_parts(&mut self, skeleton: &Skeleton, parts: EventRange) -> Evaluated {
        let action = skeleton.action(parts.first()).ok_or(Unknown::Pending)?;
        let whole = action.extent.ok_or(Unknown::Pending)?;
        let cells = skeleton.memory.cells_within(whole);
        let mut reads = parts.iter();
        self.join(skeleton, whole, cells, |this, _| {
            let read = reads.next().ok_or(Unknown::Pending)?;
            this.read(skeleton, read)
        })
    }

    /// The value of `whole`, given that of each of its cells in turn.
    pub fn join(
        &mut self,
        skeleton: &Skeleton,
        whole: Extent,
        cells: CellRange,
        mut value_of: impl FnMut(&mut Self, CellId) -> Evaluated,
    ) -> Evaluated {
        let mut value = Word::Int(0);
        for cell in cells.iter() {
            let part = value_of(self, cell).map_err(Unknown::altered)?;
            if skeleton.memory.cells[cell] == whole {
                return Ok(part);
            }
            let shift = skeleton.memory.shift(cell, whole);
            let shifted = BinOp::ShiftLeft.apply(part, Word::Int(shift.into()));
            let joined = shifted.and_then(|shifted| BinOp::Or.apply(value, shifted));
            value = match joined {
                Some(joined) => joined,
                None if is_unresolved(part) || is_unresolved(value) => {
                    return Err(Unknown::Circular);
                }
                None => return Err(Unknown::no_value()),
            };
        }
        Ok(value)
    }

    /// What a write event writes.
    #[inline]
    pub fn written(&mut self, skeleton: &Skeleton, write: EventId) -> Evaluated {
        match skeleton.events[write].written {
            Written::Constant(word) => Ok(word),
            Written::Computed(index) => self.expr(skeleton, index),
            Written::PartOfComputed(index) => self.written_part(skeleton, write, index),
            Written::Nothing => Err(Unknown::no_value()),
        }
    }

    /// The same, where it has a part of the value of the expression at `index`.
    #[cold]
    fn written_part(&mut self, skeleton: &Skeleton, write: EventId, index: u32) -> Evaluated {
        let value = self.expr(skeleton, index).map_err(Unknown::altered)?;
        let action = skeleton.action(write).ok_or(Unknown::no_value())?;
        let whole = action.extent.ok_or(Unknown::no_value())?;
        let cell = skeleton.events[write].cell.ok_or(Unknown::no_value())?;
        match skeleton.memory.part(cell, whole, value) {
            Some(part) => Ok(part),
            None if is_unresolved(value) => Err(Unknown::Circular),
            None => Err(Unknown::no_value()),
        }
    }

    /// The number that the whole register or element of a slot holds, in the usual case that it is
    /// one and is in one piece. Every leaf needs these, and an [`Evaluated`] is slow to hand on.
    #[inline]
    pub fn number_in_slot(&mut self, skeleton: &Skeleton, index: usize) -> Option<i64> {
        let mut cells = skeleton.memory.slots[index].iter();
        let expr = match (cells.next(), cells.next()) {
            (None, _) => match skeleton.registers[index] {
                Some(Term::Const(Word::Int(bits))) => return Some(bits),
                Some(Term::Expr(expr)) => expr,
                _ => return None,
            },
            (Some(cell), None) => match skeleton.events[self.last(cell)?].written {
                Written::Constant(Word::Int(bits)) => return Some(bits),
                Written::Computed(expr) => expr,
                _ => return None,
            },
            _ => return None,
        };
        let memo = &self.memos[expr as usize];
        if !matches!(memo.progress, Progress::Done(_)) || !self.is_up_to_date(memo) {
            // The result is read back from its memo.
            let _ = self.work_out(skeleton, expr);
        }
        match self.memos[expr as usize].progress {
            Progress::Done(Ok(Word::Int(bits))) => Some(bits),
            _ => None,
        }
    }

    /// What the final state holds in the slot at an index.
    #[inline]
    pub fn slot(&mut self, skeleton: &Skeleton, index: usize) -> Evaluated {
        let slot = &skeleton.program.slots[index];
        let raw = if let Some(whole) = element(skeleton.program, slot.storage) {
            self.join(
                skeleton,
                whole,
                skeleton.memory.slots[index],
                |this, cell| {
                    let last = this.last(cell).ok_or(Unknown::NoLast(cell))?;
                    this.written(skeleton, last)
                },
            )?
        } else {
            let term = skeleton.registers[index].ok_or(Unknown::Pending)?;
            self.term(skeleton, term)?
        };
        if matches!(raw, Word::Address(..)) && !slot.fits_address() {
            return Err(Unknown::no_value());
        }
        Ok(slot.view(raw))
    }
}

/// The value of the expression at `index`, which applies `op` to these operands.
#[inline(always)]
fn combine(
    skeleton: &Skeleton,
    index: u32,
    op: BinOp,
    operands: [Evaluated; 2],
    span: Span,
) -> Evaluated {
    match operands {
        [Ok(left), Ok(right)] => match op.apply(left, right) {
            Some(result) => Ok(result),
            // The result is unresolved too, but is not known to be the same as its operand.
            None if is_unresolved(left) || is_unresolved(right) => Ok(Word::Unresolved(index)),
            None => Err(Unknown::NoValue(span)),
        },
        [Err(Unknown::Unread(left)), Err(Unknown::Unread(right))] => {
            // The search does best to begin with the read of an atomic update, which has the fewest
            // writes to take, and otherwise with the earlier.
            let rank = |read: EventId| (!skeleton.events[read].is_tied_read, read);
            Err(Unknown::Unread(std::cmp::min_by_key(
                left,
                right,
                |&read| rank(read),
            )))
        }
        [Err(Unknown::Symbol(symbol)), right] => symbol.apply(op, right),
        [Err(unknown), _] => Err(unknown),
        [Ok(_), Err(unknown)] => Err(unknown.altered()),
    }
}
