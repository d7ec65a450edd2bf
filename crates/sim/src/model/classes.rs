//! The sorts of event that a program can make, as classes to evaluate a plan on.

use super::bracket::{Bracket, Brackets, ClassPairs, Universe};
use crate::EventKind;
use crate::relation::{Matrix, Row};
use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_arch::c::{ALLOCATION, END_OF_LIFE};
use litmuskit_arch::ir::{LoadKind, Loc, Op, StoreKind, Tags};
use litmuskit_cat::{Choice, Primitive};
use litmuskit_format::Name;

/// How many classes are told apart.
const MOST_CLASSES: usize = u64::BITS as usize;

/// What some events have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EventClass {
    pub kind: EventKind,
    pub tags: Tags,
    /// The location that they access. An access without one may be to any.
    pub loc: Option<Loc>,
    pub is_initial: bool,
}

impl EventClass {
    fn is_access(self) -> bool {
        self.kind.reads() || self.kind.writes() || self.kind == EventKind::Mark
    }

    /// Whether `loc` may relate its events to those of another.
    fn may_meet(self, other: Self) -> bool {
        if self.is_access() && other.is_access() {
            self.loc.is_none() || other.loc.is_none() || self.loc == other.loc
        } else {
            self.kind.is_internal() && other.kind.is_internal()
        }
    }
}

/// One class of an evaluation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Class {
    /// Without this, its events may be any that the program can make.
    pub common: Option<EventClass>,
    /// Whether its events are those of an idle round.
    pub is_in_round: bool,
    /// Whether its events are known not to come before those of other classes in program order.
    pub leads_nowhere: bool,
    /// Whether its events may be the initial writes of memory that has no value.
    pub may_be_unset: bool,
}

impl Class {
    /// The kept events, but for those that come before the round in its own thread.
    pub const ANY_OTHER: Self = Self {
        common: None,
        is_in_round: false,
        leads_nowhere: true,
        may_be_unset: true,
    };

    pub fn kept(common: EventClass) -> Self {
        Self {
            common: Some(common),
            is_in_round: false,
            leads_nowhere: false,
            may_be_unset: false,
        }
    }

    pub fn in_round(common: EventClass) -> Self {
        Self {
            common: Some(common),
            is_in_round: true,
            leads_nowhere: false,
            may_be_unset: false,
        }
    }

    fn loc(self) -> Option<Loc> {
        self.common?.loc
    }

    fn moved_to(mut self, loc: Option<Loc>) -> Self {
        if let Some(common) = &mut self.common {
            common.loc = loc;
        }
        self
    }
}

fn without_repeats(classes: impl Iterator<Item = Class>) -> Vec<Class> {
    let mut distinct = Vec::new();
    for class in classes {
        if !distinct.contains(&class) {
            distinct.push(class);
        }
    }
    distinct
}

/// Merges classes until a row has room for them. No bound needs two classes to be on different
/// locations, or a class to be on only one, so that makes bounds looser and never wrong.
pub(super) fn condensed(mut classes: Vec<Class>) -> Vec<Class> {
    if classes.len() > MOST_CLASSES {
        classes = with_like_locations_merged(&classes);
    }
    if classes.len() > MOST_CLASSES {
        classes = without_repeats(classes.iter().map(|class| class.moved_to(None)));
    }
    if classes.len() > MOST_CLASSES {
        let rest = classes.split_off(MOST_CLASSES - 3);
        let blurred = |class: Class| Class {
            common: None,
            ..class
        };
        classes.extend(without_repeats(rest.into_iter().map(blurred)));
    }
    classes
}

/// Keeps one of each group of locations that are accessed in the same ways.
fn with_like_locations_merged(classes: &[Class]) -> Vec<Class> {
    let mut merged = Vec::new();
    let mut known_uses: Vec<Vec<Class>> = Vec::new();
    for loc in classes.iter().map(|class| class.loc()).unique() {
        let own = classes.iter().filter(|class| class.loc() == loc);
        let uses = without_repeats(own.map(|class| class.moved_to(None)));
        let is_alike = |known: &Vec<Class>| {
            known.len() == uses.len() && uses.iter().all(|class| known.contains(class))
        };
        if loc.is_some() && known_uses.iter().any(is_alike) {
            continue;
        }
        merged.extend(uses.iter().map(|class| class.moved_to(loc)));
        if loc.is_some() {
            known_uses.push(uses);
        }
    }
    merged
}

/// The tags of the reads and of the writes that a primitive may tie together.
#[derive(Clone, Default)]
struct TiedTags {
    reads: Vec<Tags>,
    writes: Vec<Tags>,
}

/// What a program's code says of its events, besides their classes.
#[derive(Clone)]
pub(super) struct Repertoire {
    tags: Vec<Name>,
    atomic: TiedTags,
    reserved: TiedTags,
    /// Whether an access may become several events.
    may_split: bool,
}

impl Repertoire {
    /// Without `has_pairs`, `amo` and `lxsx` are taken to be empty.
    pub fn of(program: &Program, has_pairs: bool) -> Self {
        let ops = || {
            let steps = program.threads.iter().flat_map(|thread| &thread.steps);
            steps.map(|step| &step.op)
        };
        let mut atomic = TiedTags::default();
        let mut reserved = TiedTags::default();
        for op in ops().filter(|_| has_pairs) {
            match *op {
                Op::Load { access, kind, .. } => match kind {
                    LoadKind::Plain => {}
                    LoadKind::Atomic => atomic.reads.push(access.tags),
                    LoadKind::Reserve => reserved.reads.push(access.tags),
                },
                Op::Store {
                    access,
                    kind: StoreKind::Atomic { .. },
                    ..
                } => atomic.writes.push(access.tags),
                Op::StoreConditional { access, .. } => reserved.writes.push(access.tags),
                _ => {}
            }
        }
        // Accesses are aligned, so none is split if each is as wide as an element of any location.
        let mut widths = ops().filter_map(|op| op.access()?.width);
        let may_split = widths.any(|width| program.locations.iter().any(|own| own.width != width));
        Self {
            tags: program.tags.clone(),
            atomic,
            reserved,
            may_split,
        }
    }

    /// Whether the events of a class start or end the life of an object.
    fn changes_life(&self, class: EventClass) -> bool {
        let is_of_life = |tag: &Name| tag == ALLOCATION || tag == END_OF_LIFE;
        let mut life_tags = self.tags.iter().positions(is_of_life);
        life_tags.any(|tag| class.tags.has(tag))
    }
}

/// Any execution of a program, or any part of one.
pub(super) struct Executions<'a, R: Row> {
    repertoire: &'a Repertoire,
    classes: &'a [Class],
    /// The classes of the idle round, if there is one.
    pub round: R,
    /// The classes whose events may be on one location.
    may_meet: Matrix<R>,
}

impl<'a, R: Row> Executions<'a, R> {
    pub fn new(repertoire: &'a Repertoire, classes: &'a [Class]) -> Self {
        let mut executions = Self {
            repertoire,
            classes,
            round: R::of(classes.iter().positions(|class| class.is_in_round)),
            may_meet: Matrix::EMPTY,
        };
        for (index, class) in classes.iter().enumerate() {
            executions.may_meet[index] = match class.common {
                Some(own) => executions.possibly(|other| own.may_meet(other)),
                None => executions.all(),
            };
        }
        executions
    }

    /// The classes all of whose events pass a test.
    fn surely(&self, test: impl Fn(EventClass) -> bool) -> R {
        let classes = self.classes.iter();
        R::of(classes.positions(|class| class.common.is_some_and(&test)))
    }

    /// The classes some of whose events may.
    fn possibly(&self, test: impl Fn(EventClass) -> bool) -> R {
        let classes = self.classes.iter();
        R::of(classes.positions(|class| class.common.is_none_or(&test)))
    }

    fn set(&self, test: impl Fn(EventClass) -> bool) -> Bracket<R> {
        Bracket::set(self.surely(&test), self.possibly(&test))
    }

    fn of_kind(&self, kind: EventKind) -> Bracket<R> {
        self.set(|class| class.kind == kind)
    }

    /// The pairs that stay on one location, and within an instruction or a reservation. A round
    /// holds those whole or not at all.
    fn close_pairs(&self) -> Matrix<R> {
        let in_round = self.may_meet.select(self.round, self.round);
        in_round.union(&self.may_meet.select(!self.round, !self.round))
    }

    /// The classes whose events may change nothing: they neither write, nor start or end a life.
    pub fn onlookers(&self) -> R {
        self.possibly(|class| !class.kind.writes() && !self.repertoire.changes_life(class))
    }

    /// The start or the end of a life, with whatever may be on its object.
    fn same_object(&self) -> Bracket<R> {
        let changes = self.possibly(|class| self.repertoire.changes_life(class));
        let mut pairs = Matrix::EMPTY;
        for change in changes.members() {
            let object = self.classes[change].loc();
            let may_be_on_it =
                |class: EventClass| object.is_none() || class.loc.is_none() || class.loc == object;
            let others = self.possibly(|class| !class.is_initial && may_be_on_it(class));
            let change = R::of([change]);
            pairs.insert_product(change, others);
            pairs.insert_product(others, change);
        }
        Bracket::at_most(ClassPairs {
            distinct: pairs,
            selves: changes,
        })
    }

    fn tied(&self, tags: &TiedTags) -> Bracket<R> {
        if tags.reads.is_empty() || tags.writes.is_empty() {
            return Bracket::EMPTY;
        }
        let reads = self.possibly(|class| class.kind.reads() && tags.reads.contains(&class.tags));
        let writes = self.possibly(|own| own.kind.writes() && tags.writes.contains(&own.tags));
        let pairs = self.close_pairs().select(reads, writes);
        Bracket::at_most(ClassPairs::irreflexive(pairs))
    }

    /// A relation that holds each access with itself, and at most `distinct` besides.
    fn reflexive_on_accesses(&self, distinct: Matrix<R>) -> Bracket<R> {
        let selves = self.possibly(EventClass::is_access) | distinct.loops();
        Bracket {
            must: ClassPairs::set(self.surely(EventClass::is_access)),
            may: ClassPairs { distinct, selves },
        }
    }

    /// No kept event reads a write of the round.
    fn reads_from(&self) -> Bracket<R> {
        let writes = self.possibly(|class| class.kind.writes());
        let reads = self.possibly(|class| class.kind.reads());
        let out_of_round = Matrix::product(self.round, !self.round);
        let pairs = self.may_meet.select(writes, reads);
        Bracket::at_most(ClassPairs::irreflexive(pairs.difference(&out_of_round)))
    }
}

impl<R: Row> Universe<R> for Executions<'_, R> {
    fn all(&self) -> R {
        R::below(self.classes.len())
    }

    fn singles(&self) -> R {
        R::NONE
    }

    fn primitive(&self, primitive: Primitive) -> Bracket<R> {
        let all = self.all();
        let in_threads = || self.possibly(|class| !class.is_initial);
        match primitive {
            Primitive::Identity => Bracket::set(all, all),
            Primitive::Reads => self.set(|class| class.kind.reads()),
            Primitive::Writes => self.set(|class| class.kind.writes()),
            Primitive::Fences => self.of_kind(EventKind::Fence),
            Primitive::RegisterReads => self.of_kind(EventKind::RegisterRead),
            Primitive::RegisterWrites => self.of_kind(EventKind::RegisterWrite),
            Primitive::Branches => self.of_kind(EventKind::Branch),
            Primitive::Decisions => self.of_kind(EventKind::Decision),
            Primitive::InitialWrites => self.set(|class| class.is_initial),
            Primitive::UnsetWrites => {
                let unset = self.classes.iter().positions(|class| class.may_be_unset);
                Bracket::set(R::NONE, R::of(unset))
            }
            Primitive::SameObject => self.same_object(),
            Primitive::FinalWrites => {
                let writes = self.possibly(|class| class.kind.writes());
                Bracket::set(R::NONE, writes & !self.round)
            }
            Primitive::ProgramOrder => {
                let last = R::of(self.classes.iter().positions(|class| class.leads_nowhere));
                let pairs = Matrix::product(in_threads(), in_threads());
                let pairs = pairs.difference(&Matrix::product(last, !last));
                Bracket::at_most(ClassPairs::irreflexive(pairs))
            }
            Primitive::External => {
                Bracket::at_most(ClassPairs::irreflexive(Matrix::product(all, all)))
            }
            Primitive::SameLocation => self.reflexive_on_accesses(self.may_meet),
            Primitive::SameAccess if self.repertoire.may_split => {
                self.reflexive_on_accesses(self.close_pairs())
            }
            Primitive::SameAccess => self.reflexive_on_accesses(Matrix::EMPTY),
            Primitive::ReadsFrom => self.reads_from(),
            Primitive::Atomic => self.tied(&self.repertoire.atomic),
            Primitive::Reserved => self.tied(&self.repertoire.reserved),
            Primitive::DifferentValues => Bracket::at_most(ClassPairs::product(all, all)),
            // All the others stay within a thread.
            _ => Bracket::at_most(ClassPairs::product(in_threads(), in_threads())),
        }
    }

    fn tag(&self, name: &str) -> Bracket<R> {
        match self.repertoire.tags.iter().position(|own| own == name) {
            Some(position) => self.set(|class| class.tags.has(position)),
            None => Bracket::EMPTY,
        }
    }

    fn choice(&self, _index: usize, choice: &Choice, brackets: &Brackets<R>) -> Bracket<R> {
        let may = match *choice {
            Choice::Order {
                set, by_location, ..
            } => {
                let members = brackets[set].may.range();
                let pairs = if by_location {
                    self.may_meet.select(members, members)
                } else {
                    Matrix::product(members, members)
                };
                ClassPairs::irreflexive(pairs)
            }
            Choice::OneOf(ref options) => {
                let mut pairs = ClassPairs::NONE;
                for &option in options {
                    pairs = pairs.union(&brackets[option].may);
                }
                pairs
            }
        };
        Bracket::at_most(may)
    }
}
