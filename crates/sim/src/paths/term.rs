//! Values that depend on what loads return.

use litmuskit_arch::ir::{BinOp, Word};
use litmuskit_format::Span;

/// A load on some path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LoadId(u32);

impl LoadId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Const(Word),
    /// An index into [`Terms`].
    Expr(u32),
}

impl Term {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Const(_))
    }
}

impl From<i64> for Term {
    fn from(value: i64) -> Self {
        Self::Const(Word::Int(value))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Expr {
    Load(LoadId),
    Binary(BinOp, Term, Term, Span),
    /// Any value at all, and perhaps another each time: that of future writes.
    Unknown,
    /// One value of this many bits, which is not known: that of a single future write.
    Symbol {
        bits: u8,
    },
}

/// The loads that a term depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Support {
    None,
    One(LoadId),
    Many,
}

#[derive(Clone, Copy)]
struct TermEntry {
    expr: Expr,
    support: Support,
    /// How many low bits may be set.
    bits: u8,
    depth: u16,
}

/// The terms of one test.
#[derive(Default)]
pub(crate) struct Terms {
    entries: Vec<TermEntry>,
    pub loads: u32,
    pub deepest: u16,
}

impl Terms {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, index: u32) -> Expr {
        self.entries[index as usize].expr
    }

    fn entry(&self, term: Term) -> Option<&TermEntry> {
        if let Term::Expr(index) = term {
            Some(&self.entries[index as usize])
        } else {
            None
        }
    }

    fn push(&mut self, entry: TermEntry) -> Term {
        self.deepest = self.deepest.max(entry.depth);
        self.entries.push(entry);
        Term::Expr(self.entries.len() as u32 - 1)
    }

    /// What a new load of `bytes` returns.
    pub fn load(&mut self, bytes: u32) -> (LoadId, Term) {
        let load = LoadId(self.loads);
        self.loads += 1;
        (
            load,
            self.push(TermEntry {
                expr: Expr::Load(load),
                support: Support::One(load),
                bits: 8 * bytes as u8,
                depth: 0,
            }),
        )
    }

    pub fn unknown(&mut self) -> Term {
        self.push(TermEntry {
            expr: Expr::Unknown,
            support: Support::Many,
            bits: 64,
            depth: 0,
        })
    }

    pub fn symbol(&mut self, bytes: u32) -> Term {
        let bits = 8 * bytes as u8;
        self.push(TermEntry {
            expr: Expr::Symbol { bits },
            support: Support::Many,
            bits,
            depth: 0,
        })
    }

    /// Whether two terms are plainly the same, looking `depth` operations down.
    fn same(&self, a: Term, b: Term, depth: u32) -> bool {
        a == b
            || depth > 0
                && matches!((self.entry(a).map(|a| a.expr), self.entry(b).map(|b| b.expr)),
                    (Some(Expr::Binary(op, a, b, _)), Some(Expr::Binary(other, c, d, _)))
                    if op == other && self.same(a, c, depth - 1) && self.same(b, d, depth - 1))
    }

    /// `left op right`, folded where that is the same for all values. So `r xor r` is 0, and an
    /// address made with it is known.
    #[inline]
    pub fn binary(&mut self, op: BinOp, left: Term, right: Term, span: Span) -> Term {
        match (left, right) {
            (Term::Const(a), Term::Const(b)) if let Some(result) = op.apply(a, b) => {
                Term::Const(result)
            }
            (Term::Const(_), Term::Expr(_)) if op.commutes() => {
                self.symbolic(op, right, left, span)
            }
            _ => self.symbolic(op, left, right, span),
        }
    }

    fn symbolic(&mut self, op: BinOp, left: Term, right: Term, span: Span) -> Term {
        let facts = |term| {
            self.entry(term).map_or((Support::None, 64, 0), |entry| {
                (entry.support, entry.bits, entry.depth)
            })
        };
        let ((left_support, left_bits, left_depth), (right_support, _, right_depth)) =
            (facts(left), facts(right));
        let mut bits = if matches!(
            op,
            BinOp::Eq | BinOp::Ne | BinOp::Less | BinOp::LessUnsigned
        ) {
            1
        } else {
            64
        };
        match (op, right) {
            (_, Term::Const(Word::Int(number))) if op.keeps_left(number) => return left,
            (BinOp::And | BinOp::Mul, Term::Const(Word::Int(0))) => return right,
            (BinOp::And, Term::Const(Word::Int(1))) if left_bits == 1 => return left,
            (BinOp::ZeroExtend, Term::Const(Word::Int(kept))) if kept >= left_bits.into() => {
                return left;
            }
            (BinOp::ZeroExtend, Term::Const(Word::Int(kept))) => bits = kept as u8,
            _ if let Some(result) = op.on_equals().filter(|_| self.same(left, right, 4)) => {
                return result.into();
            }
            _ => {}
        }
        let support = match (left_support, right_support) {
            (Support::None, other) | (other, Support::None) => other,
            (one, other) if one == other => one,
            _ => Support::Many,
        };
        let depth = left_depth.max(right_depth).saturating_add(1);
        self.push(TermEntry {
            expr: Expr::Binary(op, left, right, span),
            support,
            bits,
            depth,
        })
    }

    /// A term as a comparison: it is not 0 exactly when the two sides' being equal is as the flag
    /// says.
    fn comparison(&self, term: Term) -> ([Term; 2], bool) {
        match self.entry(term).map(|entry| entry.expr) {
            Some(Expr::Binary(
                op @ (BinOp::Eq | BinOp::Ne),
                inner,
                Term::Const(Word::Int(number @ (0 | 1))),
                _,
            )) if self.entry(inner).is_some_and(|inner| inner.bits == 1) => {
                let (sides, equal) = self.comparison(inner);
                (sides, equal == ((op == BinOp::Eq) == (number == 1)))
            }
            Some(Expr::Binary(op @ (BinOp::Eq | BinOp::Ne), left, right, _)) => {
                ([left, right], op == BinOp::Eq)
            }
            _ => ([term, 0.into()], false),
        }
    }

    /// Whether `term` is not 0, if that follows from `known` not being 0 because both make the same
    /// comparison.
    pub fn follows(&self, term: Term, known: Term) -> Option<bool> {
        let ([a, b], wanted) = self.comparison(term);
        let ([c, d], equal) = self.comparison(known);
        let same = |one, other| self.same(one, other, 4);
        let has_same_sides = (same(a, c) && same(b, d)) || (same(a, d) && same(b, c));
        has_same_sides.then_some(wanted == equal)
    }

    /// The one load that a small term depends on.
    pub fn sole_load(&self, term: Term) -> Option<LoadId> {
        match self.entry(term)? {
            TermEntry {
                support: Support::One(load),
                depth: ..=12,
                ..
            } => Some(*load),
            _ => None,
        }
    }

    /// The value of a term with a [`sole_load`](Self::sole_load), if that returns `word`.
    pub fn given(&self, term: Term, word: Word) -> Option<Word> {
        match term {
            Term::Const(word) => Some(word),
            Term::Expr(index) => match self.get(index) {
                Expr::Load(_) => Some(word),
                Expr::Unknown | Expr::Symbol { .. } => None,
                Expr::Binary(op, left, right, _) => {
                    op.apply(self.given(left, word)?, self.given(right, word)?)
                }
            },
        }
    }
}
