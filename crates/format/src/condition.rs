//! Propositions about a final state: their grammar, their printing and their one evaluator.

use crate::{Place, Scanner, Span, Syntax, SyntaxError, Value};
use itertools::Itertools;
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

/// How tightly an operator binds when it is printed, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    /// `=>` is read as binding more tightly than `/\`, which readers do not expect. So it is
    /// printed as the loosest, in brackets.
    Implies,
    Or,
    And,
    /// What never needs brackets.
    Unary,
}

impl<A> Prop<A> {
    /// The conjunction of `parts`, which for one part is that part.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(Vec::from_iter(parts), Self::And)
    }

    /// The disjunction of `parts`, which for one part is that part.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(Vec::from_iter(parts), Self::Or)
    }

    /// `operator` applied to `parts`, or the only part.
    fn join(mut parts: Vec<Self>, operator: fn(Vec<Self>) -> Self) -> Self {
        if parts.len() == 1 {
            parts.remove(0)
        } else {
            operator(parts)
        }
    }

    /// The opposite proposition.
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Evaluates in three-valued logic: an atom, and so the whole, may be undecided.
    pub fn decide(&self, decide_atom: &mut impl FnMut(&A) -> Option<bool>) -> Option<bool> {
        match self {
            Self::Atom(atom) => decide_atom(atom),
            Self::Not(inner) => inner.decide(decide_atom).map(|holds| !holds),
            Self::And(parts) | Self::Or(parts) => {
                // One true part decides a disjunction, and one false part a conjunction.
                let decisive = matches!(self, Self::Or(_));
                let mut result = Some(!decisive);
                for part in parts {
                    match part.decide(decide_atom) {
                        Some(holds) if holds == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Self::Implies(pair) => {
                let premise = pair[0].decide(decide_atom);
                let conclusion = pair[1].decide(decide_atom);
                match (premise, conclusion) {
                    (Some(false), _) | (_, Some(true)) => Some(true),
                    (Some(true), Some(false)) => Some(false),
                    _ => None,
                }
            }
        }
    }

    /// Calls `visit` on every atom, from left to right.
    pub fn for_each_atom<'a>(&'a self, visit: &mut impl FnMut(&'a A)) {
        let parts = match self {
            Self::Atom(atom) => return visit(atom),
            Self::Not(inner) => return inner.for_each_atom(visit),
            Self::And(parts) | Self::Or(parts) => &parts[..],
            Self::Implies(pair) => &pair[..],
        };
        for part in parts {
            part.for_each_atom(visit);
        }
    }

    /// Replaces every atom by a proposition.
    pub fn substitute<B, E>(
        &self,
        replace: &mut impl FnMut(&A) -> Result<Prop<B>, E>,
    ) -> Result<Prop<B>, E> {
        let mut substitute_all = |parts: &[Self]| -> Result<Vec<Prop<B>>, E> {
            parts.iter().map(|part| part.substitute(replace)).collect()
        };
        match self {
            Self::And(parts) => substitute_all(parts).map(Prop::And),
            Self::Or(parts) => substitute_all(parts).map(Prop::Or),
            Self::Atom(atom) => replace(atom),
            Self::Not(inner) => inner.substitute(replace).map(Prop::negated),
            Self::Implies(pair) => {
                let premise = pair[0].substitute(replace)?;
                let conclusion = pair[1].substitute(replace)?;
                Ok(Prop::Implies(Box::new([premise, conclusion])))
            }
        }
    }

    /// How tightly the outermost operator binds.
    fn binding(&self) -> Binding {
        match self {
            Self::Implies(_) => Binding::Implies,
            Self::Or(parts) if !parts.is_empty() => Binding::Or,
            Self::And(parts) if !parts.is_empty() => Binding::And,
            _ => Binding::Unary,
        }
    }
}

impl<A: fmt::Display> fmt::Display for Prop<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atom(atom) => atom.fmt(f),
            Self::Not(inner) => write!(f, "not ({inner})"),
            Self::And(parts) if parts.is_empty() => f.write_str("true"),
            Self::Or(parts) if parts.is_empty() => f.write_str("false"),
            Self::And(parts) => write_joined(f, parts, " /\\ ", Binding::And),
            Self::Or(parts) => write_joined(f, parts, " \\/ ", Binding::Or),
            Self::Implies(pair) => write_joined(f, &pair[..], " => ", Binding::Unary),
        }
    }
}

/// Prints `parts` with `operator` between them. Those that bind less than `loosest` get brackets.
fn write_joined<A: fmt::Display>(
    f: &mut fmt::Formatter<'_>,
    parts: &[Prop<A>],
    operator: &str,
    loosest: Binding,
) -> fmt::Result {
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            f.write_str(operator)?;
        }
        if part.binding() < loosest {
            write!(f, "({part})")?;
        } else {
            fmt::Display::fmt(part, f)?;
        }
    }
    Ok(())
}

/// The right side of a comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// A constant.
    Value(Value),
    /// Whatever another place holds.
    Place(Place),
}

impl Term {
    /// Reads `[x]` or `1:EAX` as a place, and anything else as a value. So a bare `x` is an
    /// address.
    fn parse(text: &mut Scanner) -> Result<Self, SyntaxError> {
        let is_location = text.sees("[");
        let mut ahead = text.clone();
        let thread = ahead.take_while(|byte| byte.is_ascii_alphanumeric());
        let is_register = !thread.is_empty() && ahead.sees(":");
        if is_location || is_register {
            Place::parse(text).map(Self::Place)
        } else {
            Value::parse(text).map(Self::Value)
        }
    }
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
        let other = match &self.equals {
            Term::Place(other) => Some(other),
            Term::Value(_) => None,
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
        text.nested(Self::disjunction)
    }

    fn disjunction(text: &mut Scanner) -> Result<Self, SyntaxError> {
        Self::list(text, "\\/", Self::conjunction).map(Self::any)
    }

    fn conjunction(text: &mut Scanner) -> Result<Self, SyntaxError> {
        Self::list(text, "/\\", Self::implication).map(Self::all)
    }

    fn implication(text: &mut Scanner) -> Result<Self, SyntaxError> {
        let premise = Self::unary(text)?;
        if !text.eat("=>") {
            return Ok(premise);
        }
        let conclusion = text.nested(Self::implication)?;
        Ok(Self::Implies(Box::new([premise, conclusion])))
    }

    /// Reads one `part` or more, with `operator` between them.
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
        Self::comparison(text)
    }

    /// Reads `place = term` or `place != term`.
    fn comparison(text: &mut Scanner) -> Result<Self, SyntaxError> {
        let start = text.start();
        let place = Place::parse(text)?;
        let is_fault = matches!(&place, Place::Memory(name) if name.eq_ignore_ascii_case("fault"));
        if is_fault && text.sees("(") {
            let refusal = Syntax::unsupported("conditions on faults");
            return Err(text.since(start).error(refusal));
        }
        let differs = text.eat("!=") || text.eat("<>");
        if !differs && !text.eat("==") {
            text.expect("=")?;
        }
        let equals = Term::parse(text)?;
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
        let columns = Vec::from_iter(0..places.len());
        Self::factor(places, &columns, states)
    }

    /// The same for only the places at `columns`.
    fn factor(places: &[Place], columns: &[usize], states: &[&[Value]]) -> Self {
        let values_in = |column: usize| {
            let values = states.iter().map(move |state| &state[column]);
            values.sorted().dedup()
        };
        let value_count = |column: &usize| values_in(*column).count();
        let Some(column) = columns.iter().copied().min_by_key(value_count) else {
            return Self::And(Vec::new());
        };
        let mut other_columns = columns.to_vec();
        other_columns.retain(|&other| other != column);

        let mut cases: Vec<FactorCase> = Vec::new();
        for value in values_in(column) {
            let has_value = |state: &&[Value]| state[column] == *value;
            let matching = Vec::from_iter(states.iter().copied().filter(has_value));
            let rest = Self::factor(places, &other_columns, &matching);
            let atom = Self::equals(places[column].clone(), value.clone());
            match cases.iter_mut().find(|case| case.rest == rest) {
                Some(case) => case.atoms.push(atom),
                None => cases.push(FactorCase {
                    atoms: vec![atom],
                    rest,
                }),
            }
        }
        Self::any(cases.into_iter().map(FactorCase::into_prop))
    }
}

/// Some values of one place, which all go with the same values of the other places.
struct FactorCase {
    /// For each value, the proposition that the place holds it.
    atoms: Vec<Prop>,
    /// What then holds of the other places.
    rest: Prop,
}

impl FactorCase {
    /// The proposition that one of the atoms holds, and the rest too.
    fn into_prop(self) -> Prop {
        let mut parts = vec![Prop::any(self.atoms)];
        match self.rest {
            Prop::And(more) => parts.extend(more),
            rest => parts.push(rest),
        }
        Prop::all(parts)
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

    /// Whether a test looks for a state, given whether that `satisfies` its proposition. One such
    /// state settles the claim, so under `forall` it is a state that fails.
    pub fn seeks(self, satisfies: bool) -> bool {
        match self {
            Self::Exists | Self::NotExists => satisfies,
            Self::Forall => !satisfies,
        }
    }

    /// Whether the states that a test [looks for](Self::seeks) are those that satisfy its
    /// proposition.
    pub fn seeks_satisfying(self) -> bool {
        self.seeks(true)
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
