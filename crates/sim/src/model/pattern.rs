//! A few accesses to one location, as they may occur inside any execution.
//!
//! Each is a single class, and one more class has all the other events. Only what a pattern states
//! is taken as known: its events may have any tags, a read may also write, and anything may lie
//! between them.

use super::bracket::{Bracket, Brackets, ClassPairs, Universe};
use crate::relation::{Matrix, Row};
use litmuskit_cat::{Choice, Primitive};

/// Some of a pattern's events, a bit each.
pub(super) type Members = u16;

/// How many events a pattern may have.
const MOST_MEMBERS: usize = 4;
/// The class of the events outside the pattern.
const OTHERS: usize = MOST_MEMBERS;
/// No pattern has events of more threads than this.
const MOST_THREADS: u8 = 3;

/// An edge between two events of a pattern.
pub(super) type Link = [usize; 2];

/// Who makes an event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Maker {
    Thread(u8),
    /// It is the initial write.
    Nobody,
    Unknown,
}

/// Some accesses to one location. Those that an `rf` or `co` edge needs to read or write do so.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    /// The maker of each event, from the first, if the pattern has such an event.
    pub makers: [Option<Maker>; MOST_MEMBERS],
    pub po: Option<Link>,
    pub rf: &'static [Link],
    /// It must be transitive.
    pub co: &'static [Link],
    /// A primitive that ties a read to a write, with its edge.
    pub tie: Option<(Primitive, Link)>,
    /// The last write of the location, if the pattern says which that is.
    pub last: Option<usize>,
}

impl Pattern {
    pub const fn of(makers: &[Maker]) -> Self {
        let mut pattern = Self {
            makers: [None; MOST_MEMBERS],
            po: None,
            rf: &[],
            co: &[],
            tie: None,
            last: None,
        };
        let mut event = 0;
        while event < makers.len() {
            pattern.makers[event] = Some(makers[event]);
            event += 1;
        }
        pattern
    }

    /// The patterns that it comes to once one more event has a maker. There are none if all have.
    pub fn cases(&self) -> Vec<Self> {
        let Some(event) = self.made_by(Maker::Unknown).last() else {
            return Vec::new();
        };
        let mut makers = Vec::from_iter((0..MOST_THREADS).map(Maker::Thread));
        let may_be_first = self.co.iter().all(|&[_, later]| later != event);
        if may_be_first {
            makers.push(Maker::Nobody);
        }
        let with_maker = |maker| {
            let mut case = *self;
            case.makers[event] = Some(maker);
            case
        };
        makers.into_iter().map(with_maker).collect()
    }

    pub fn members(&self) -> Members {
        Members::of((0..MOST_MEMBERS).filter(|&event| self.makers[event].is_some()))
    }

    fn made_by(&self, maker: Maker) -> Members {
        Members::of((0..MOST_MEMBERS).filter(|&event| self.makers[event] == Some(maker)))
    }

    /// The pairs that are known to be of one thread.
    fn internal(&self) -> ClassPairs<Members> {
        let mut pairs = ClassPairs::NONE;
        for thread in 0..MOST_THREADS {
            let own = self.made_by(Maker::Thread(thread));
            pairs = pairs.union(&ClassPairs::product(own, own));
        }
        pairs
    }

    /// The pairs that are known to have different makers.
    fn external(&self) -> ClassPairs<Members> {
        let known = self.members() & !self.made_by(Maker::Unknown);
        let pairs = Matrix::product(known, known).difference(&Matrix::diagonal(known));
        ClassPairs::irreflexive(pairs.difference(&self.internal().distinct))
    }
}

fn edges(links: &[Link]) -> ClassPairs<Members> {
    let mut matrix = Matrix::EMPTY;
    for &[from, to] in links {
        matrix.insert(from, to);
    }
    ClassPairs::irreflexive(matrix)
}

/// Any execution that has a pattern.
pub(super) struct Occurrence {
    pub pattern: Pattern,
    /// The choice point that the pattern's `co` edges belong to. Nothing is known of any other.
    pub co: Option<usize>,
}

impl Occurrence {
    fn at_least(&self, must: ClassPairs<Members>) -> Bracket<Members> {
        let may = ClassPairs::product(self.all(), self.all());
        Bracket { must, may }
    }

    /// That of a relation which holds `must`, and nothing of `never`.
    fn without(&self, must: ClassPairs<Members>, never: &ClassPairs<Members>) -> Bracket<Members> {
        let may = self.at_least(must).may.difference(never);
        Bracket { must, may }
    }
}

impl Universe<Members> for Occurrence {
    fn all(&self) -> Members {
        self.singles().with(OTHERS)
    }

    fn singles(&self) -> Members {
        self.pattern.members()
    }

    fn primitive(&self, primitive: Primitive) -> Bracket<Members> {
        let pattern = &self.pattern;
        let members = pattern.members();
        let all = self.all();
        match primitive {
            Primitive::Identity => Bracket::set(all, all),
            Primitive::Reads => Bracket::set(edges(pattern.rf).range(), all),
            Primitive::Writes => {
                let co = edges(pattern.co);
                Bracket::set(edges(pattern.rf).domain() | co.domain() | co.range(), all)
            }
            Primitive::InitialWrites => {
                let initial = pattern.made_by(Maker::Nobody);
                let possible = initial | pattern.made_by(Maker::Unknown);
                Bracket::set(initial, possible.with(OTHERS))
            }
            Primitive::FinalWrites if let Some(last) = pattern.last => {
                Bracket::set(Members::only(last), Members::only(last).with(OTHERS))
            }
            _ if primitive.is_set() => Bracket::set(Members::NONE, all),
            Primitive::SameLocation => self.at_least(ClassPairs::product(members, members)),
            Primitive::SameAccess => self.at_least(ClassPairs::set(members)),
            Primitive::Internal => self.without(pattern.internal(), &pattern.external()),
            Primitive::External => self.without(pattern.external(), &pattern.internal()),
            Primitive::ProgramOrder => {
                let po = edges(pattern.po.as_slice());
                self.without(po, &pattern.external().union(&ClassPairs::set(all)))
            }
            Primitive::ReadsFrom => self.at_least(edges(pattern.rf)),
            _ => match pattern.tie {
                Some((tie, link)) if tie == primitive => self.at_least(edges(&[link])),
                _ => self.at_least(ClassPairs::NONE),
            },
        }
    }

    fn tag(&self, _name: &str) -> Bracket<Members> {
        Bracket::set(Members::NONE, self.all())
    }

    fn choice(&self, index: usize, _: &Choice, _: &Brackets<Members>) -> Bracket<Members> {
        if self.co == Some(index) {
            self.at_least(edges(self.pattern.co))
        } else {
            self.at_least(ClassPairs::NONE)
        }
    }
}
