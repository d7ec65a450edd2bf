//! Values that depend on what loads return.

use litmuskit_arch::ir::{BinOp, Word};
use litmuskit_format::Span;

/// How many operations down two terms are compared, to see that they are the same.
const MOST_COMPARED: u32 = 4;
/// How deep a term may be, for it to be worked out on each value of its load.
const MOST_SMALL_DEPTH: u16 = 12;

/// A load on some path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LoadId(u32);

impl LoadId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A value, which may depend on what loads return.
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
    facts: TermFacts,
}

/// What is known of a term from the way that it was built.
#[derive(Clone, Copy)]
struct TermFacts {
    support: Support,
    /// How many low bits may be set.
    bits: u8,
    depth: u16,
}

impl TermFacts {
    const OF_CONSTANT: Self = Self::of_atom(Support::None, 64);

    /// Those of a term that is made of no other.
    const fn of_atom(support: Support, bits: u8) -> Self {
        Self {
            support,
            bits,
            depth: 0,
        }
    }
}

/// A term that is not 0 exactly when its two sides are equal, or exactly when they are not.
struct Comparison {
    sides: [Term; 2],
    wants_equal: bool,
}

/// How many terms and loads there are.
#[derive(Clone, Copy)]
pub(crate) struct TermCounts {
    terms: usize,
    loads: u32,
}

/// The terms of one test.
#[derive(Clone, Default)]
pub(crate) struct Terms {
    entries: Vec<TermEntry>,
    pub loads: u32,
    pub deepest: u16,
}

impl Terms {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn counts(&self) -> TermCounts {
        TermCounts {
            terms: self.entries.len(),
            loads: self.loads,
        }
    }

    /// Forgets the terms that were made since there were so many.
    pub fn truncate(&mut self, counts: TermCounts) {
        self.entries.truncate(counts.terms);
        self.loads = counts.loads;
    }

    #[inline]
    pub fn get(&self, index: u32) -> Expr {
        self.entries[index as usize].expr
    }

    fn expr_of(&self, term: Term) -> Option<Expr> {
        match term {
            Term::Const(_) => None,
            Term::Expr(index) => Some(self.get(index)),
        }
    }

    fn facts(&self, term: Term) -> TermFacts {
        match term {
            Term::Const(_) => TermFacts::OF_CONSTANT,
            Term::Expr(index) => self.entries[index as usize].facts,
        }
    }

    fn push(&mut self, expr: Expr, facts: TermFacts) -> Term {
        self.deepest = self.deepest.max(facts.depth);
        self.entries.push(TermEntry { expr, facts });
        Term::Expr(self.entries.len() as u32 - 1)
    }

    /// A new load of `bytes`, and what it returns.
    pub fn load(&mut self, bytes: u32) -> (LoadId, Term) {
        let load = LoadId(self.loads);
        self.loads += 1;
        let facts = TermFacts::of_atom(Support::One(load), 8 * bytes as u8);
        (load, self.push(Expr::Load(load), facts))
    }

    pub fn unknown(&mut self) -> Term {
        self.push(Expr::Unknown, TermFacts::of_atom(Support::Many, 64))
    }

    pub fn symbol(&mut self, bytes: u32) -> Term {
        let bits = 8 * bytes as u8;
        let facts = TermFacts::of_atom(Support::Many, bits);
        self.push(Expr::Symbol { bits }, facts)
    }

    /// Whether two terms are plainly the same.
    pub fn same(&self, one: Term, other: Term) -> bool {
        self.same_within(one, other, MOST_COMPARED, &|_, _| false)
    }

    /// The same, looking `depth` operations down, where loads that `are_alike` return the same.
    fn same_within(
        &self,
        one: Term,
        other: Term,
        depth: u32,
        are_alike: &impl Fn(LoadId, LoadId) -> bool,
    ) -> bool {
        if one == other {
            return true;
        }
        match (self.expr_of(one), self.expr_of(other)) {
            (Some(Expr::Load(load)), Some(Expr::Load(other_load))) => are_alike(load, other_load),
            (
                Some(Expr::Binary(op, left, right, _)),
                Some(Expr::Binary(other_op, other_left, other_right, _)),
            ) if depth > 0 && op == other_op => {
                self.same_within(left, other_left, depth - 1, are_alike)
                    && self.same_within(right, other_right, depth - 1, are_alike)
            }
            _ => false,
        }
    }

    /// Whether `renamed` is plainly `term`, with the load `new` wherever that has the load `old`.
    pub fn is_renamed(&self, term: Term, renamed: Term, old: Term, new: Term) -> bool {
        if term == old {
            return renamed == new;
        }
        // A term is made only of earlier ones.
        let may_have_old = matches!((term, old), (Term::Expr(own), Term::Expr(load)) if own > load);
        match (self.expr_of(term), self.expr_of(renamed)) {
            (
                Some(Expr::Binary(op, left, right, _)),
                Some(Expr::Binary(other_op, other_left, other_right, _)),
            ) if may_have_old => {
                op == other_op
                    && self.facts(term).depth <= MOST_SMALL_DEPTH
                    && self.is_renamed(left, other_left, old, new)
                    && self.is_renamed(right, other_right, old, new)
            }
            _ => term == renamed,
        }
    }

    /// The value of a small term, if that follows from loads that `are_alike` returning the same.
    pub fn folded(&self, term: Term, are_alike: &impl Fn(LoadId, LoadId) -> bool) -> Option<Word> {
        if let Term::Const(word) = term {
            return Some(word);
        }
        let Expr::Binary(op, left, right, _) = self.expr_of(term)? else {
            return None;
        };
        if self.facts(term).depth > MOST_SMALL_DEPTH {
            return None;
        }
        if let Some(result) = op.on_equals()
            && self.same_within(left, right, MOST_COMPARED, are_alike)
        {
            return Some(Word::Int(result));
        }
        op.apply(
            self.folded(left, are_alike)?,
            self.folded(right, are_alike)?,
        )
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
        let of_left = self.facts(left);
        let of_right = self.facts(right);
        let is_comparison = matches!(
            op,
            BinOp::Eq | BinOp::Ne | BinOp::Less | BinOp::LessUnsigned
        );
        let mut bits = if is_comparison { 1 } else { 64 };
        if let Term::Const(Word::Int(number)) = right {
            match op {
                _ if op.keeps_left(number) => return left,
                BinOp::And | BinOp::Mul if number == 0 => return right,
                BinOp::And if number == 1 && of_left.bits == 1 => return left,
                BinOp::ZeroExtend if number >= of_left.bits.into() => return left,
                BinOp::ZeroExtend | BinOp::SignExtend
                    if let Some(Expr::Binary(
                        BinOp::SignExtend,
                        inner,
                        Term::Const(Word::Int(kept)),
                        _,
                    )) = self.expr_of(left)
                        && kept >= number =>
                {
                    // The inner extension has changed only bits that the outer one replaces.
                    return self.binary(op, inner, right, span);
                }
                BinOp::ZeroExtend => bits = number as u8,
                _ => {}
            }
        }
        if let Some(result) = op.on_equals()
            && self.same(left, right)
        {
            return result.into();
        }
        if let Some(simpler) = self.simpler_comparison(op, left, right, span) {
            return simpler;
        }
        let support = match (of_left.support, of_right.support) {
            (Support::None, other) | (other, Support::None) => other,
            (one, other) if one == other => one,
            _ => Support::Many,
        };
        let facts = TermFacts {
            support,
            bits,
            depth: of_left.depth.max(of_right.depth).saturating_add(1),
        };
        self.push(Expr::Binary(op, left, right, span), facts)
    }

    /// `left op right` with fewer operations, if it is a test for equality that has such a form. A
    /// search evaluates these more often than anything else.
    fn simpler_comparison(
        &mut self,
        op: BinOp,
        left: Term,
        right: Term,
        span: Span,
    ) -> Option<Term> {
        if !matches!(op, BinOp::Eq | BinOp::Ne) {
            return None;
        }
        let Expr::Binary(inner_op, inner_left, inner_right, _) = self.expr_of(left)? else {
            return None;
        };
        // To compare a truth value with 0 or 1 is only to repeat it, or to negate it.
        if let BinOp::Eq | BinOp::Ne = inner_op
            && let Term::Const(Word::Int(number @ (0 | 1))) = right
        {
            let repeats_inner = (op == BinOp::Eq) == (number == 1);
            if repeats_inner {
                return Some(left);
            }
            let opposite = if inner_op == BinOp::Eq {
                BinOp::Ne
            } else {
                BinOp::Eq
            };
            return Some(self.binary(opposite, inner_left, inner_right, span));
        }
        // Extending the sign loses nothing of a value that has no further bits.
        let (narrow, bits) = self.before_extension(left)?;
        let other = match right {
            Term::Const(word @ Word::Int(_)) => {
                let width = Word::Int(bits.into());
                let is_extended = BinOp::SignExtend.apply(word, width) == Some(word);
                Term::Const(
                    BinOp::ZeroExtend
                        .apply(word, width)
                        .filter(|_| is_extended)?,
                )
            }
            _ => {
                let (other, other_bits) = self.before_extension(right)?;
                (other_bits == bits).then_some(other)?
            }
        };
        Some(self.binary(op, narrow, other, span))
    }

    /// If a term extends the sign of all the bits that another may have: that other, and how many
    /// bits it keeps.
    fn before_extension(&self, term: Term) -> Option<(Term, u8)> {
        let Expr::Binary(BinOp::SignExtend, narrow, Term::Const(Word::Int(bits)), _) =
            self.expr_of(term)?
        else {
            return None;
        };
        let bits = u8::try_from(bits).ok()?;
        (self.facts(narrow).bits <= bits).then_some((narrow, bits))
    }

    /// A term as a comparison. Any term is at least a comparison with 0.
    fn comparison(&self, term: Term) -> Comparison {
        let Some(Expr::Binary(op @ (BinOp::Eq | BinOp::Ne), left, right, _)) = self.expr_of(term)
        else {
            return Comparison {
                sides: [term, 0.into()],
                wants_equal: false,
            };
        };
        let wants_equal = op == BinOp::Eq;
        // To compare a truth value with 0 or 1 is only to repeat it, or to negate it.
        if let Term::Const(Word::Int(number @ (0 | 1))) = right
            && self.facts(left).bits == 1
        {
            let inner = self.comparison(left);
            let repeats_inner = wants_equal == (number == 1);
            return Comparison {
                wants_equal: inner.wants_equal == repeats_inner,
                ..inner
            };
        }
        Comparison {
            sides: [left, right],
            wants_equal,
        }
    }

    /// Whether `term` is not 0, if that follows from `known` not being 0 because both make the same
    /// comparison.
    pub fn follows(&self, term: Term, known: Term) -> Option<bool> {
        let wanted = self.comparison(term);
        let known = self.comparison(known);
        let [left, right] = wanted.sides;
        let [known_left, known_right] = known.sides;
        let is_alike = self.same(left, known_left) && self.same(right, known_right);
        let is_mirrored = self.same(left, known_right) && self.same(right, known_left);
        (is_alike || is_mirrored).then_some(wanted.wants_equal == known.wants_equal)
    }

    /// What a load must return for a condition not to be 0, if the condition is just that comparison.
    pub fn equated_with(&self, load: LoadId, condition: Term) -> Option<Term> {
        let is_load = |term| matches!(self.expr_of(term), Some(Expr::Load(own)) if own == load);
        match self.expr_of(condition)? {
            Expr::Binary(BinOp::Eq, left, right, _) if is_load(left) => Some(right),
            Expr::Binary(BinOp::Eq, left, right, _) if is_load(right) => Some(left),
            _ => None,
        }
    }

    /// The one load that a small term depends on.
    pub fn sole_load(&self, term: Term) -> Option<LoadId> {
        let facts = self.facts(term);
        match facts.support {
            Support::One(load) if facts.depth <= MOST_SMALL_DEPTH => Some(load),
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
