//! Works out values from the writes that reads have been given so far.

use crate::EventId;
use crate::ids::{CellId, CellRange, EventRange};
use crate::memory::element;
use crate::paths::{Expr, Extent, Term};
use crate::skeleton::{Skeleton, SkeletonEvent};
use litmuskit_arch::Compare;
use litmuskit_arch::ir::{BinOp, Word};
use litmuskit_format::{Prop, Span};

/// Why a term has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unknown {
    /// It needs this read, which has no write yet.
    Unread(EventId),
    /// It needs another choice that is not made yet, or a thread that stopped early.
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
type Evaluated = Result<Word, Unknown>;

/// How far an expression has been worked out.
#[derive(Clone, Copy)]
enum Progress {
    Started,
    /// It was started, and has turned out to need itself.
    NeedsItself,
    Done(Evaluated),
}

/// What is remembered of an expression.
#[derive(Clone, Copy)]
struct Memo {
    progress: Progress,
    /// The [`Valuation::version`] at which it was worked out.
    version: u64,
    /// How many reads had their writes then. The result stays right for as long as those keep them.
    /// Without this, it is right only at its own version.
    depth: Option<usize>,
}

/// The values of one skeleton's terms, under the choices so far.
pub(crate) struct Valuation<'a> {
    skeleton: &'a Skeleton<'a>,
    /// For each event, the write that it reads from.
    sources: Vec<Option<EventId>>,
    /// For each cell, its last write.
    lasts: Vec<Option<EventId>>,
    /// For each event, what it writes, if that is a constant.
    constants: Vec<Option<Word>>,
    /// One for each expression.
    memos: Vec<Memo>,
    /// Counts the changes to `sources`.
    version: u64,
    /// A stack: the first version, and then the version at which each read that has a write got it.
    assigned_at: Vec<u64>,
    /// Whether a term was found to need itself since the last change.
    has_cycled: bool,
}

/// What an event writes, if that needs no read.
fn constant_written(skeleton: &Skeleton, event: &SkeletonEvent) -> Option<Word> {
    let cell = event.cell?;
    let Some(action) = event.action() else {
        return skeleton.memory.initial(skeleton.program, cell);
    };
    match action.value {
        Term::Const(word) if event.kind.writes() => {
            skeleton.memory.part(cell, action.extent?, word)
        }
        _ => None,
    }
}

/// Whether a value only justifies itself: it is copied round a cycle of reads and writes.
fn is_unresolved(word: Word) -> bool {
    matches!(word, Word::Unresolved(_))
}

impl<'a> Valuation<'a> {
    pub fn new(skeleton: &'a Skeleton<'a>) -> Self {
        let constant = |event| constant_written(skeleton, event);
        // Versions start at 1, so this is out of date from the start.
        let blank = Memo {
            progress: Progress::Started,
            version: 0,
            depth: None,
        };
        Self {
            skeleton,
            sources: vec![None; skeleton.events.len()],
            lasts: vec![None; skeleton.memory.cells.len()],
            constants: skeleton.events.iter().map(constant).collect(),
            memos: vec![blank; skeleton.terms.len()],
            version: 1,
            assigned_at: vec![1],
            has_cycled: false,
        }
    }

    /// The write that a read has been given.
    pub fn source(&self, read: EventId) -> Option<EventId> {
        self.sources[read]
    }

    /// The write that has been chosen as a cell's last.
    pub fn last(&self, cell: CellId) -> Option<EventId> {
        self.lasts[cell]
    }

    /// Gives a read its write, or takes that away. Only the read that got its write last may lose
    /// or change it.
    pub fn set_source(&mut self, read: EventId, write: Option<EventId>) {
        self.version += 1;
        self.has_cycled = false;
        if self.sources[read].is_some() {
            self.assigned_at.pop();
        }
        self.sources[read] = write;
        if write.is_some() {
            self.assigned_at.push(self.version);
        }
    }

    pub fn set_last(&mut self, cell: CellId, write: Option<EventId>) {
        self.lasts[cell] = write;
    }

    /// Whether any write's value depends on a read.
    pub fn has_flow(&self) -> bool {
        let mut events = self.skeleton.events.iter().zip(&self.constants);
        events.any(|(event, constant)| event.kind.writes() && constant.is_none())
    }

    #[inline]
    pub fn term(&mut self, term: Term) -> Evaluated {
        match term {
            Term::Const(word) => Ok(word),
            Term::Expr(index) => self.expr(index),
        }
    }

    /// Whether no read that had its write when a memo was made has lost or changed it since.
    #[inline]
    fn is_up_to_date(&self, memo: &Memo) -> bool {
        if memo.version == self.version {
            return true;
        }
        // Reads lose their writes in the opposite order, so it is enough to look at the last.
        let assigned_at = memo.depth.and_then(|depth| self.assigned_at.get(depth));
        assigned_at.is_some_and(|&version| version <= memo.version)
    }

    /// The value of an expression, from its memo if that still holds.
    fn expr(&mut self, index: u32) -> Evaluated {
        // An expression that needs itself is given this value. If the same comes back round the
        // cycle, then the cycle only copies it.
        let itself = Word::Unresolved(index);
        let position = index as usize;
        let memo = &self.memos[position];
        match memo.progress {
            // The read that it was waiting for has a write by now.
            Progress::Done(Err(Unknown::Unread(read))) if self.sources[read].is_some() => {}
            Progress::Done(result) if self.is_up_to_date(memo) => return result,
            // Every cycle passes through a load, so only loads need to notice one.
            Progress::Started | Progress::NeedsItself
                if memo.version == self.version
                    && matches!(self.skeleton.terms.get(index), Expr::Load(_)) =>
            {
                self.memos[position].progress = Progress::NeedsItself;
                self.has_cycled = true;
                return Ok(itself);
            }
            _ => {}
        }

        self.memos[position] = Memo {
            progress: Progress::Started,
            version: self.version,
            depth: None,
        };
        let mut result = self.evaluate(index);
        let needs_itself = matches!(self.memos[position].progress, Progress::NeedsItself);
        if needs_itself && result.is_ok_and(|word| word != itself) {
            result = Err(Unknown::Circular);
        }
        // A value from a cycle depends on where the cycle was entered, and one that is pending may
        // be settled by any further choice.
        let outlasts_version = !self.has_cycled && result != Err(Unknown::Pending);
        self.memos[position] = Memo {
            progress: Progress::Done(result),
            version: self.version,
            depth: outlasts_version.then_some(self.assigned_at.len() - 1),
        };
        result
    }

    /// Works an expression out from its parts.
    #[inline(always)]
    fn evaluate(&mut self, index: u32) -> Evaluated {
        match self.skeleton.terms.get(index) {
            Expr::Load(load) => {
                let events = self.skeleton.loads[load.index()];
                if events.iter().len() == 1 {
                    self.read(events.first())
                } else {
                    self.read_parts(events)
                }
            }
            Expr::Unknown => Err(Unknown::Pending),
            Expr::Symbol { bits } => Err(Unknown::Symbol(Symbol {
                expr: index,
                extension: BinOp::ZeroExtend,
                bits,
            })),
            Expr::Binary(op, left, right, span) => self.binary(index, op, left, right, span),
        }
    }

    /// The value of the expression at `index`, which is `left op right`.
    #[inline]
    fn binary(&mut self, index: u32, op: BinOp, left: Term, right: Term, span: Span) -> Evaluated {
        let left = match self.term(left) {
            Ok(word) => word,
            Err(Unknown::Symbol(symbol)) => return symbol.apply(op, self.term(right)),
            Err(unknown) => return Err(unknown),
        };
        let right = self.term(right).map_err(Unknown::altered)?;
        match op.apply(left, right) {
            Some(result) => Ok(result),
            // The result is unresolved too, but is not known to be the same as its operand.
            None if is_unresolved(left) || is_unresolved(right) => Ok(Word::Unresolved(index)),
            None => Err(Unknown::NoValue(span)),
        }
    }

    /// What a read event returns.
    #[inline]
    pub fn read(&mut self, read: EventId) -> Evaluated {
        let write = self.source(read).ok_or(Unknown::Unread(read))?;
        self.written(write)
    }

    /// What a load returns that is split into an event for each of its cells.
    fn read_parts(&mut self, parts: EventRange) -> Evaluated {
        let first = self.skeleton.events[parts.first()];
        let action = first.action().ok_or(Unknown::Pending)?;
        let whole = action.extent.ok_or(Unknown::Pending)?;
        let first_cell = first.cell.ok_or(Unknown::Pending)?.index();
        let cells = CellRange::new(first_cell..first_cell + parts.iter().len());
        self.join(whole, cells, |this, cell| {
            let position = cell.index() - first_cell;
            this.source(EventId::new(parts.first().index() + position))
        })
    }

    /// The value of `whole`, each of whose cells comes from the write that `write_of` gives it.
    fn join(
        &mut self,
        whole: Extent,
        cells: CellRange,
        write_of: impl Fn(&Self, CellId) -> Option<EventId>,
    ) -> Evaluated {
        let mut value = Word::Int(0);
        for cell in cells.iter() {
            let write = write_of(self, cell).ok_or(Unknown::Pending)?;
            let part = self.written(write).map_err(Unknown::altered)?;
            let shift = self.skeleton.memory.shift(cell, whole);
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
    pub fn written(&mut self, write: EventId) -> Evaluated {
        if let Some(word) = self.constants[write] {
            return Ok(word);
        }
        let memory = self.skeleton.memory;
        let event = self.skeleton.events[write];
        let action = event.action().ok_or(Unknown::no_value())?;
        let cell = event.cell.ok_or(Unknown::no_value())?;
        let value = match self.term(action.value) {
            Ok(value) => value,
            Err(unknown) if action.extent == Some(memory.cells[cell]) => return Err(unknown),
            // The event writes only a part of the value.
            Err(unknown) => return Err(unknown.altered()),
        };
        let whole = action.extent.ok_or(Unknown::no_value())?;
        match memory.part(cell, whole, value) {
            Some(part) => Ok(part),
            None if is_unresolved(value) => Err(Unknown::Circular),
            None => Err(Unknown::no_value()),
        }
    }

    /// What the final state holds in the slot at an index.
    pub fn slot(&mut self, index: usize) -> Evaluated {
        let skeleton = self.skeleton;
        let slot = &skeleton.program.slots[index];
        let raw = if let Some(whole) = element(skeleton.program, slot.storage) {
            self.join(whole, skeleton.memory.cells_of(whole), Self::last)?
        } else {
            let term = skeleton.registers[index].ok_or(Unknown::Pending)?;
            self.term(term)?
        };
        if matches!(raw, Word::Address(..)) && !slot.fits_address() {
            return Err(Unknown::no_value());
        }
        Ok(slot.view(raw))
    }

    /// Whether a proposition holds, if the choices so far settle that.
    pub fn decide(&mut self, prop: &Prop<Compare>) -> Option<bool> {
        prop.decide(&mut |atom| atom.decide(|slot| self.slot(slot).ok()))
    }

    /// Whether every thread can still be on its path. If they can, but one branches on a term with
    /// no value, the error is the place at fault.
    pub fn on_paths(&mut self) -> Result<bool, Span> {
        let mut result = Ok(true);
        for path in self.skeleton.paths {
            for &(term, branch) in &path.constraints {
                match self.term(term) {
                    Ok(Word::Int(0)) | Err(Unknown::Circular) => return Ok(false),
                    Err(Unknown::NoValue(span)) if span == Span::default() => result = Err(branch),
                    Err(Unknown::NoValue(span)) => result = Err(span),
                    _ => {}
                }
            }
        }
        result
    }

    /// A read that has no write yet, and that the first undecided branch needs.
    pub fn blocker(&mut self) -> Option<EventId> {
        for path in self.skeleton.paths {
            for &(term, _) in &path.constraints {
                if let Err(Unknown::Unread(read)) = self.term(term) {
                    return Some(read);
                }
            }
        }
        None
    }

    /// Whether no value is computed from itself. All reads must have their writes.
    pub fn is_grounded(&mut self) -> bool {
        let mut actions = self.skeleton.paths.iter().flat_map(|path| &path.actions);
        actions.all(|action| self.term(action.value) != Err(Unknown::Circular))
    }
}
