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
    /// It needs a choice that is not made yet.
    Pending,
    /// This operation has no result.
    NoValue(Span),
    /// A read's value is computed from itself, other than by copying. No execution is like that.
    Circular,
}

type Outcome = Result<Word, Unknown>;

#[derive(Clone, Copy)]
enum Memo {
    /// It is being worked out. The flag says whether it turned out to need itself.
    Entered(bool),
    Done(Outcome),
}

pub(crate) struct Valuation<'a> {
    skeleton: &'a Skeleton<'a>,
    /// The write that each read event reads from.
    sources: Vec<Option<u16>>,
    /// The last write of each observed cell.
    lasts: Vec<Option<u16>>,
    /// What each write event writes, if that is a constant.
    constants: Vec<Option<Word>>,
    memo: Vec<(u64, Memo)>,
    /// Counts changes. An entry of `memo` with another number is out of date.
    version: u64,
}

impl<'a> Valuation<'a> {
    pub fn new(skeleton: &'a Skeleton<'a>) -> Self {
        let constant = |event: &crate::skeleton::Event| match event.origin {
            None => skeleton.memory.initial(skeleton.program, event.cell?),
            Some((_, action)) => match action.value {
                Term::Const(word) if event.kind.writes() => skeleton.memory.part(event.cell?, action.extent?, word),
                _ => None,
            },
        };
        Self {
            skeleton,
            sources: vec![None; skeleton.events.len()],
            lasts: vec![None; skeleton.memory.cells.len()],
            constants: skeleton.events.iter().map(constant).collect(),
            memo: vec![(0, Memo::Entered(false)); skeleton.terms.len()],
            version: 1,
        }
    }

    pub fn source(&self, read: usize) -> Option<usize> {
        self.sources[read].map(Into::into)
    }

    pub fn last(&self, cell: usize) -> Option<usize> {
        self.lasts[cell].map(Into::into)
    }

    pub fn set_source(&mut self, read: usize, write: Option<usize>) {
        (self.sources[read], self.version) = (write.map(|write| write as u16), self.version + 1);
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
        let (version, memo) = &mut self.memo[index as usize];
        match (*version == self.version, *memo, self.skeleton.terms.get(index)) {
            (true, Memo::Done(outcome), _) => return outcome,
            // Every cycle passes through a load, so only loads need to notice one.
            (true, Memo::Entered(_), Expr::Load(_)) => {
                *memo = Memo::Entered(true);
                return Ok(itself);
            }
            _ => (*version, *memo) = (self.version, Memo::Entered(false)),
        }
        let mut outcome = match self.skeleton.terms.get(index) {
            Expr::Load(load) => {
                let events = self.skeleton.loads[load.0 as usize].clone();
                let (first, count) = (usize::from(events.start), events.len());
                if count == 1 { self.read(first) } else { self.read_parts(first, count) }
            }
            Expr::Binary(op, left, right, span) => self.term(left).and_then(|left| {
                let right = self.term(right)?;
                let is_unresolved = [left, right].iter().any(|word| matches!(word, Word::Unresolved(_)));
                op.apply(left, right).or(is_unresolved.then_some(itself)).ok_or(Unknown::NoValue(span))
            }),
        };
        if matches!(self.memo[index as usize].1, Memo::Entered(true)) && outcome.is_ok_and(|word| word != itself) {
            outcome = Err(Unknown::Circular);
        }
        self.memo[index as usize].1 = Memo::Done(outcome);
        outcome
    }

    /// What a read event returns.
    #[inline]
    pub fn read(&mut self, read: usize) -> Outcome {
        self.written(self.source(read).ok_or(Unknown::Pending)?)
    }

    fn read_parts(&mut self, first: usize, count: usize) -> Outcome {
        let event = self.skeleton.events[first];
        let (Some((_, action)), Some(cell)) = (event.origin, event.cell) else { return Err(Unknown::Pending) };
        self.join(action.extent.ok_or(Unknown::Pending)?, cell..cell + count, |this, part| {
            this.source(first + part - cell)
        })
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
            let part = self.written(write(self, cell).ok_or(Unknown::Pending)?)?;
            let placed = BinOp::ShiftLeft.apply(part, Word::Int(self.skeleton.memory.shift(cell, whole).into()));
            value = match (placed.and_then(|placed| BinOp::Or.apply(value, placed)), part, value) {
                (Some(joined), ..) => joined,
                (None, Word::Unresolved(_), _) | (None, _, Word::Unresolved(_)) => return Err(Unknown::Circular),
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
        let (event, none) = (self.skeleton.events[write], Unknown::NoValue(Span::default()));
        let (Some((_, action)), Some(cell)) = (event.origin, event.cell) else { return Err(none) };
        let value = self.term(action.value)?;
        let part = self.skeleton.memory.part(cell, action.extent.ok_or(none)?, value);
        part.ok_or(if let Word::Unresolved(_) = value { Unknown::Circular } else { none })
    }

    /// What a final state holds in a slot.
    pub fn slot(&mut self, index: usize) -> Outcome {
        let slot = &self.skeleton.program.slots[index];
        let raw = match element(self.skeleton.program, slot.storage) {
            Some(whole) => self.join(whole, self.skeleton.memory.cells_of(whole), Self::last)?,
            None => self.term(self.skeleton.registers[index].ok_or(Unknown::Pending)?)?,
        };
        Ok(slot.view(raw))
    }

    /// Whether a proposition holds, if the choices so far settle that.
    pub fn decide(&mut self, prop: &Prop<Compare>) -> Option<bool> {
        prop.decide(&mut |atom| atom.decide(|slot| self.slot(slot).ok()))
    }

    /// Whether every thread can still be on its path. If one branches on a term with no value, this is its error.
    pub fn on_paths(&mut self) -> Result<bool, Span> {
        let mut result = Ok(true);
        for &(term, span) in self.skeleton.paths.iter().flat_map(|path| &path.constraints) {
            match self.term(term) {
                Ok(Word::Int(0)) | Err(Unknown::Circular) => return Ok(false),
                Err(Unknown::NoValue(own)) => result = Err(if own == Span::default() { span } else { own }),
                _ => {}
            }
        }
        result
    }

    /// Whether no value is computed from itself. All reads must have their writes.
    pub fn is_grounded(&mut self) -> bool {
        let writes = self.skeleton.paths.iter().flat_map(|path| &path.actions).map(|action| action.value);
        writes.into_iter().all(|term| self.term(term) != Err(Unknown::Circular))
    }
}
