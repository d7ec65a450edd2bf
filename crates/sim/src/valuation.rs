//! Works out values from the writes that reads have been given so far.

use crate::memory::element;
use crate::paths::{Expr, Extent, Term};
use crate::skeleton::Skeleton;
use litmuskit_arch::Compare;
use litmuskit_arch::ir::{BinOp, Word};
use litmuskit_format::{Prop, Span};

/// Why a term has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unknown {
    /// It needs this read, which has no write yet.
    Unread(u16),
    /// It needs another choice that is not made yet, or a thread that stopped early.
    Pending,
    /// This operation has no result.
    NoValue(Span),
    /// A read's value is computed from itself, other than by copying. No execution is like that.
    Circular,
    /// It is the value of a future write, which is known only to equal itself.
    Symbol(Symbol),
}

impl Unknown {
    /// Why something that is computed from such a term has no value.
    fn altered(self) -> Self {
        if let Self::Symbol(_) = self {
            Self::Pending
        } else {
            self
        }
    }
}

/// The low bits of a future write's value, extended to a whole word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Symbol {
    term: u32,
    extension: BinOp,
    bits: u8,
}

impl Symbol {
    /// The result of an operation that has it on the left.
    fn apply(self, op: BinOp, right: Outcome) -> Outcome {
        match (op, right) {
            (_, Err(Unknown::Symbol(other))) if other == self => {
                op.on_equals().map(Word::Int).ok_or(Unknown::Pending)
            }
            (_, Err(unknown)) => Err(unknown.altered()),
            (BinOp::ZeroExtend | BinOp::SignExtend, Ok(Word::Int(bits)))
                if bits <= self.bits.into() =>
            {
                Err(Unknown::Symbol(Self {
                    extension: op,
                    bits: bits as u8,
                    ..self
                }))
            }
            _ => Err(Unknown::Pending),
        }
    }
}

type Outcome = Result<Word, Unknown>;

#[derive(Clone, Copy)]
enum Memo {
    /// It is being worked out. The flag says whether it turned out to need itself.
    Entered(bool),
    Done(Outcome),
}

#[derive(Clone, Copy)]
struct Entry {
    memo: Memo,
    version: u64,
    /// How many reads had their writes. A value that needs no guess stays right for as long as
    /// those keep them.
    depth: Option<usize>,
}

pub(crate) struct Valuation<'a> {
    skeleton: &'a Skeleton<'a>,
    /// The write that each read event reads from.
    sources: Vec<Option<u16>>,
    /// The last write of each observed cell.
    lasts: Vec<Option<u16>>,
    /// What each write event writes, if that is a constant.
    constants: Vec<Option<Word>>,
    memo: Vec<Entry>,
    /// Counts changes.
    version: u64,
    /// The version at which each read that has its write now got it, after one for the start.
    assigned: Vec<u64>,
    /// Whether a term was found to need itself since the last change.
    has_cycled: bool,
}

impl<'a> Valuation<'a> {
    pub fn new(skeleton: &'a Skeleton<'a>) -> Self {
        let constant = |event: &crate::skeleton::Event| match event.origin {
            None => skeleton.memory.initial(skeleton.program, event.cell?),
            Some((_, action)) => match action.value {
                Term::Const(word) if event.kind.writes() => {
                    skeleton.memory.part(event.cell?, action.extent?, word)
                }
                _ => None,
            },
        };
        Self {
            skeleton,
            sources: vec![None; skeleton.events.len()],
            lasts: vec![None; skeleton.memory.cells.len()],
            constants: skeleton.events.iter().map(constant).collect(),
            memo: vec![
                Entry {
                    memo: Memo::Entered(false),
                    version: 0,
                    depth: None
                };
                skeleton.terms.len()
            ],
            version: 1,
            assigned: vec![1],
            has_cycled: false,
        }
    }

    pub fn source(&self, read: usize) -> Option<usize> {
        self.sources[read].map(Into::into)
    }

    pub fn last(&self, cell: usize) -> Option<usize> {
        self.lasts[cell].map(Into::into)
    }

    /// Gives a read its write, or takes that away. Only the read that got its write last may lose
    /// or change it.
    pub fn set_source(&mut self, read: usize, write: Option<usize>) {
        (self.version, self.has_cycled) = (self.version + 1, false);
        if std::mem::replace(&mut self.sources[read], write.map(|write| write as u16)).is_some() {
            self.assigned.pop();
        }
        self.assigned.extend(write.map(|_| self.version));
    }

    pub fn set_last(&mut self, cell: usize, write: Option<usize>) {
        self.lasts[cell] = write.map(|write| write as u16);
    }

    /// Whether any write's value depends on a read.
    pub fn has_flow(&self) -> bool {
        self.skeleton
            .events
            .iter()
            .zip(&self.constants)
            .any(|(event, constant)| event.kind.writes() && constant.is_none())
    }

    #[inline]
    pub fn term(&mut self, term: Term) -> Outcome {
        match term {
            Term::Const(word) => Ok(word),
            Term::Expr(index) => self.expr(index),
        }
    }

    fn expr(&mut self, index: u32) -> Outcome {
        let itself = Word::Unresolved(index);
        let entry = &mut self.memo[index as usize];
        let lasts = || {
            entry
                .depth
                .and_then(|depth| self.assigned.get(depth))
                .is_some_and(|&since| since <= entry.version)
        };
        match entry.memo {
            Memo::Done(Err(Unknown::Unread(read))) if self.sources[usize::from(read)].is_some() => {
            }
            Memo::Done(outcome) if entry.version == self.version || lasts() => return outcome,
            // Every cycle passes through a load, so only loads need to notice one.
            Memo::Entered(_)
                if entry.version == self.version
                    && matches!(self.skeleton.terms.get(index), Expr::Load(_)) =>
            {
                (entry.memo, self.has_cycled) = (Memo::Entered(true), true);
                return Ok(itself);
            }
            _ => {}
        }
        *entry = Entry {
            memo: Memo::Entered(false),
            version: self.version,
            depth: None,
        };
        let mut outcome = match self.skeleton.terms.get(index) {
            Expr::Load(load) => {
                let events = self.skeleton.loads[load.0 as usize].clone();
                let (first, count) = (usize::from(events.start), events.len());
                if count == 1 {
                    self.read(first)
                } else {
                    self.read_parts(first, count)
                }
            }
            Expr::Unknown => Err(Unknown::Pending),
            Expr::Symbol { bits } => Err(Unknown::Symbol(Symbol {
                term: index,
                extension: BinOp::ZeroExtend,
                bits,
            })),
            Expr::Binary(op, left, right, span) => self.binary(op, left, right, span, itself),
        };
        if matches!(self.memo[index as usize].memo, Memo::Entered(true))
            && outcome.is_ok_and(|word| word != itself)
        {
            outcome = Err(Unknown::Circular);
        }
        let depth = (!self.has_cycled && outcome != Err(Unknown::Pending))
            .then_some(self.assigned.len() - 1);
        self.memo[index as usize] = Entry {
            memo: Memo::Done(outcome),
            version: self.version,
            depth,
        };
        outcome
    }

    /// `itself` stands for the result, if an operand only justifies itself.
    #[inline]
    fn binary(&mut self, op: BinOp, left: Term, right: Term, span: Span, itself: Word) -> Outcome {
        let left = match self.term(left) {
            Err(Unknown::Symbol(symbol)) => return symbol.apply(op, self.term(right)),
            outcome => outcome?,
        };
        let right = self.term(right).map_err(Unknown::altered)?;
        match op.apply(left, right) {
            Some(result) => Ok(result),
            None if matches!(left, Word::Unresolved(_)) || matches!(right, Word::Unresolved(_)) => {
                Ok(itself)
            }
            None => Err(Unknown::NoValue(span)),
        }
    }

    /// What a read event returns.
    #[inline]
    pub fn read(&mut self, read: usize) -> Outcome {
        self.written(self.source(read).ok_or(Unknown::Unread(read as u16))?)
    }

    fn read_parts(&mut self, first: usize, count: usize) -> Outcome {
        let event = self.skeleton.events[first];
        let (Some((_, action)), Some(cell)) = (event.origin, event.cell) else {
            return Err(Unknown::Pending);
        };
        self.join(
            action.extent.ok_or(Unknown::Pending)?,
            cell..cell + count,
            |this, part| this.source(first + part - cell),
        )
    }

    /// The value of `whole`, each of whose cells comes from the write that `write` gives it.
    fn join(
        &mut self,
        whole: Extent,
        cells: std::ops::Range<usize>,
        write: impl Fn(&Self, usize) -> Option<usize>,
    ) -> Outcome {
        let mut value = Word::Int(0);
        for cell in cells {
            let part = self
                .written(write(self, cell).ok_or(Unknown::Pending)?)
                .map_err(Unknown::altered)?;
            let placed = BinOp::ShiftLeft.apply(
                part,
                Word::Int(self.skeleton.memory.shift(cell, whole).into()),
            );
            value = match (
                placed.and_then(|placed| BinOp::Or.apply(value, placed)),
                part,
                value,
            ) {
                (Some(joined), ..) => joined,
                (None, Word::Unresolved(_), _) | (None, _, Word::Unresolved(_)) => {
                    return Err(Unknown::Circular);
                }
                _ => return Err(Unknown::NoValue(Span::default())),
            };
        }
        Ok(value)
    }

    /// What a write event writes.
    #[inline]
    pub fn written(&mut self, write: usize) -> Outcome {
        if let Some(word) = self.constants[write] {
            return Ok(word);
        }
        let (event, none) = (
            self.skeleton.events[write],
            Unknown::NoValue(Span::default()),
        );
        let (Some((_, action)), Some(cell)) = (event.origin, event.cell) else {
            return Err(none);
        };
        let value = match self.term(action.value) {
            Err(unknown) if action.extent != Some(self.skeleton.memory.cells[cell]) => {
                return Err(unknown.altered());
            }
            outcome => outcome?,
        };
        let part = self
            .skeleton
            .memory
            .part(cell, action.extent.ok_or(none)?, value);
        part.ok_or(if let Word::Unresolved(_) = value {
            Unknown::Circular
        } else {
            none
        })
    }

    /// What a final state holds in a slot.
    pub fn slot(&mut self, index: usize) -> Outcome {
        let slot = &self.skeleton.program.slots[index];
        let raw = match element(self.skeleton.program, slot.storage) {
            Some(whole) => self.join(whole, self.skeleton.memory.cells_of(whole), Self::last)?,
            None => self.term(self.skeleton.registers[index].ok_or(Unknown::Pending)?)?,
        };
        if matches!(raw, Word::Address(..)) && !slot.fits_address() {
            return Err(Unknown::NoValue(Span::default()));
        }
        Ok(slot.view(raw))
    }

    /// Whether a proposition holds, if the choices so far settle that.
    pub fn decide(&mut self, prop: &Prop<Compare>) -> Option<bool> {
        prop.decide(&mut |atom| atom.decide(|slot| self.slot(slot).ok()))
    }

    /// Whether every thread can still be on its path. If one branches on a term with no value, this
    /// is its error.
    pub fn on_paths(&mut self) -> Result<bool, Span> {
        let mut result = Ok(true);
        for &(term, span) in self
            .skeleton
            .paths
            .iter()
            .flat_map(|path| &path.constraints)
        {
            match self.term(term) {
                Ok(Word::Int(0)) | Err(Unknown::Circular) => return Ok(false),
                Err(Unknown::NoValue(own)) => {
                    result = Err(if own == Span::default() { span } else { own })
                }
                _ => {}
            }
        }
        result
    }

    /// A read that has no write yet, and that the first undecided branch needs.
    pub fn blocker(&mut self) -> Option<usize> {
        let mut constraints = self
            .skeleton
            .paths
            .iter()
            .flat_map(|path| &path.constraints);
        constraints.find_map(|&(term, _)| {
            if let Err(Unknown::Unread(read)) = self.term(term) {
                Some(read.into())
            } else {
                None
            }
        })
    }

    /// Whether no value is computed from itself. All reads must have their writes.
    pub fn is_grounded(&mut self) -> bool {
        let writes = self
            .skeleton
            .paths
            .iter()
            .flat_map(|path| &path.actions)
            .map(|action| action.value);
        writes
            .into_iter()
            .all(|term| self.term(term) != Err(Unknown::Circular))
    }
}
