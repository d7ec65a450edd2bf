//! Propositions about a final state: their grammar, their printing and their one evaluator.

use crate::{Place, Scanner, Span, SyntaxError, Value};
use serde::Serialize;
use std::fmt;

/// A proposition over atoms of type `A`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prop<A = Atom> {
    /// A single comparison.
    Atom(A),
    /// Negation.
    Not(Box<Prop<A>>),
    /// Conjunction. With no parts it is `true`.
    And(Vec<Prop<A>>),
    /// Disjunction. With no parts it is `false`.
    Or(Vec<Prop<A>>),
    /// The first implies the second.
    Implies(Box<[Prop<A>; 2]>),
}

impl<A> Prop<A> {
    /// The conjunction of `parts`, which for one part is that part.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        <[Self; 1]>::try_from(Vec::from_iter(parts)).map_or_else(Self::And, |[only]| only)
    }

    /// The disjunction of `parts`, which for one part is that part.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        <[Self; 1]>::try_from(Vec::from_iter(parts)).map_or_else(Self::Or, |[only]| only)
    }

    /// The opposite proposition.
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Evaluates in three-valued logic: an atom, and so the whole, may be undecided.
    pub fn decide(&self, atom: &mut impl FnMut(&A) -> Option<bool>) -> Option<bool> {
        match self {
            Self::Atom(a) => atom(a),
            Self::Not(inner) => inner.decide(atom).map(|holds| !holds),
            Self::And(parts) | Self::Or(parts) => {
                let decisive = matches!(self, Self::Or(_));
                let mut result = Some(!decisive);
                for part in parts {
                    match part.decide(atom) {
                        Some(holds) if holds == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Self::Implies(pair) => match (pair[0].decide(atom), pair[1].decide(atom)) {
                (Some(false), _) | (_, Some(true)) => Some(true),
                (Some(true), Some(false)) => Some(false),
                _ => None,
            },
        }
    }

    /// Calls `visit` on every atom, from left to right.
    pub fn for_each_atom<'a>(&'a self, visit: &mut impl FnMut(&'a A)) {
        match self {
            Self::Atom(atom) => visit(atom),
            Self::Not(inner) => inner.for_each_atom(visit),
            Self::And(parts) | Self::Or(parts) => {
                parts.iter().for_each(|part| part.for_each_atom(visit))
            }
            Self::Implies(pair) => pair.iter().for_each(|part| part.for_each_atom(visit)),
        }
    }

    /// Replaces every atom by a proposition.
    pub fn substitute<B, E>(
        &self,
        replace: &mut impl FnMut(&A) -> Result<Prop<B>, E>,
    ) -> Result<Prop<B>, E> {
        Ok(match self {
            Self::Atom(atom) => replace(atom)?,
            Self::Not(inner) => inner.substitute(replace)?.negated(),
            Self::And(parts) => Prop::And(
                parts
                    .iter()
                    .map(|part| part.substitute(replace))
                    .collect::<Result<_, _>>()?,
            ),
            Self::Or(parts) => Prop::Or(
                parts
                    .iter()
                    .map(|part| part.substitute(replace))
                    .collect::<Result<_, _>>()?,
            ),
            Self::Implies(pair) => Prop::Implies(Box::new([
                pair[0].substitute(replace)?,
                pair[1].substitute(replace)?,
            ])),
        })
    }

    /// How tightly the outermost operator binds.
    fn binding(&self) -> u8 {
        match self {
            Self::Implies(_) => 0,
            Self::Or(parts) if !parts.is_empty() => 1,
            Self::And(parts) if !parts.is_empty() => 2,
            _ => 3,
        }
    }
}

impl<A: fmt::Display> fmt::Display for Prop<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, operator, loosest) = match self {
            Self::Atom(atom) => return atom.fmt(f),
            Self::Not(inner) => return write!(f, "not ({inner})"),
            Self::And(parts) if parts.is_empty() => return f.write_str("true"),
            Self::Or(parts) if parts.is_empty() => return f.write_str("false"),
            Self::And(parts) => (&parts[..], " /\\ ", 2),
            Self::Or(parts) => (&parts[..], " \\/ ", 1),
            // `=>` binds more tightly than readers expect, so it and its sides get brackets.
            Self::Implies(pair) => (&pair[..], " => ", 3),
        };
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                f.write_str(operator)?;
            }
            if part.binding() < loosest {
                write!(f, "({part})")
            } else {
                part.fmt(f)
            }?;
        }
        Ok(())
    }
}

/// The right side of a comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// A constant.
    Value(Value),
    /// Whatever another place holds.
    Place(Place),
}

/// A comparison for equality.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Atom {
    /// The left side.
    pub place: Place,
    /// The right side.
    pub equals: Term,
    /// Where it was written.
    pub span: Span,
}

impl Atom {
    /// The places that it reads.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let other = if let Term::Place(other) = &self.equals {
            Some(other)
        } else {
            None
        };
        std::iter::once(&self.place).chain(other)
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.fmt(f)?;
        f.write_str("=")?;
        match &self.equals {
            Term::Value(value) => value.fmt(f),
            Term::Place(place @ Place::Register(..)) => place.fmt(f),
            Term::Place(place) => write!(f, "[{place}]"),
        }
    }
}

impl Prop {
    /// The proposition that `place` holds `value`.
    pub fn equals(place: Place, value: Value) -> Self {
        Self::Atom(Atom {
            place,
            equals: Term::Value(value),
            span: Span::default(),
        })
    }

    /// Reads a proposition. From the loosest, as published tests assume: `\/`, `/\`, `=>`,
    /// negation.
    pub fn parse(text: &mut Scanner) -> Result<Self, SyntaxError> {
        let conjunction =
            |text: &mut Scanner| Ok(Self::all(Self::list(text, "/\\", Self::implication)?));
        text.nested(|text| Ok(Self::any(Self::list(text, "\\/", conjunction)?)))
    }

    fn implication(text: &mut Scanner) -> Result<Self, SyntaxError> {
        let left = Self::unary(text)?;
        Ok(if text.eat("=>") {
            Self::Implies(Box::new([left, text.nested(Self::implication)?]))
        } else {
            left
        })
    }

    fn list(
        text: &mut Scanner,
        operator: &str,
        part: impl Fn(&mut Scanner) -> Result<Self, SyntaxError>,
    ) -> Result<Vec<Self>, SyntaxError> {
        let mut parts = vec![part(text)?];
        while text.eat(operator) {
            parts.push(part(text)?);
        }
        Ok(parts)
    }

    fn unary(text: &mut Scanner) -> Result<Self, SyntaxError> {
        if text.eat("(") {
            let inner = Self::parse(text)?;
            text.expect(")")?;
            return Ok(inner);
        }
        if text.eat("~") || text.keyword("not") {
            return text.nested(Self::unary).map(Self::negated);
        }
        if text.keyword("true") {
            return Ok(Self::And(Vec::new()));
        }
        if text.keyword("false") {
            return Ok(Self::Or(Vec::new()));
        }
        let start = text.start();
        let place = Place::parse(text)?;
        if text.sees("(")
            && matches!(&place, Place::Memory(name) if name.eq_ignore_ascii_case("fault"))
        {
            return Err(text
                .since(start)
                .error(crate::Syntax::unsupported("conditions on faults")));
        }
        let differs = text.eat("!=") || text.eat("<>");
        if !differs && !text.eat("==") {
            text.expect("=")?;
        }
        let names_place = text.sees("[") || {
            let mut ahead = text.clone();
            !ahead
                .take_while(|byte| byte.is_ascii_alphanumeric())
                .is_empty()
                && ahead.sees(":")
        };
        let equals = if names_place {
            Term::Place(Place::parse(text)?)
        } else {
            Term::Value(Value::parse(text)?)
        };
        let atom = Self::Atom(Atom {
            place,
            equals,
            span: text.since(start),
        });
        Ok(if differs { atom.negated() } else { atom })
    }

    /// A short proposition that holds in exactly the given states, each a value for every one of
    /// `places`.
    ///
    /// It splits on the place with the fewest values, and shares what follows between values that
    /// agree on it.
    pub fn exactly(places: &[Place], states: &[&[Value]]) -> Self {
        if states.is_empty() {
            return Self::Or(Vec::new());
        }
        Self::factor(places, &Vec::from_iter(0..places.len()), states)
    }

    fn factor(places: &[Place], columns: &[usize], states: &[&[Value]]) -> Self {
        use itertools::Itertools;
        let values = |column: usize| {
            states
                .iter()
                .map(move |state| &state[column])
                .sorted()
                .dedup()
        };
        let Some(&column) = columns.iter().min_by_key(|&&column| values(column).count()) else {
            return Self::And(Vec::new());
        };
        let others = Vec::from_iter(columns.iter().copied().filter(|&other| other != column));
        let mut cases: Vec<(Vec<Self>, Self)> = Vec::new();
        for value in values(column) {
            let matching = Vec::from_iter(
                states
                    .iter()
                    .copied()
                    .filter(|state| state[column] == *value),
            );
            let rest = Self::factor(places, &others, &matching);
            let atom = Self::equals(places[column].clone(), value.clone());
            match cases.iter_mut().find(|(_, same)| *same == rest) {
                Some((atoms, _)) => atoms.push(atom),
                None => cases.push((vec![atom], rest)),
            }
        }
        Self::any(cases.into_iter().map(|(atoms, rest)| {
            let rest = if let Self::And(parts) = rest {
                parts
            } else {
                vec![rest]
            };
            Self::all(std::iter::once(Self::any(atoms)).chain(rest))
        }))
    }
}

/// What a test claims about its proposition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quantifier {
    /// Some execution satisfies it.
    Exists,
    /// None does.
    NotExists,
    /// All do.
    Forall,
}

impl Quantifier {
    /// Whether the claim is true, given how many executions satisfy the proposition and how many do
    /// not.
    pub fn holds(self, satisfying: u64, others: u64) -> bool {
        match self {
            Self::Exists => satisfying > 0,
            Self::NotExists => satisfying == 0,
            Self::Forall => others == 0,
        }
    }
}

impl fmt::Display for Quantifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exists => "exists",
            Self::NotExists => "~exists",
            Self::Forall => "forall",
        })
    }
}

/// A test's question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// What is claimed.
    pub quantifier: Quantifier,
    /// Of what.
    pub prop: Prop,
}

impl Default for Condition {
    /// The question of a test that asks none: `forall (true)`.
    fn default() -> Self {
        Self {
            quantifier: Quantifier::Forall,
            prop: Prop::And(Vec::new()),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.quantifier, self.prop)
    }
}
