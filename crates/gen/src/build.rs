//! Writes the test of a cycle, with an architecture's idioms.

use crate::cycle::Cycle;
use crate::edge::{Edge, End, Kind};
use crate::witness::{Observers, Unobservable, Witness};
use itertools::Itertools;
use litmuskit_arch::idioms::{Code, Idioms, Labels, Refusal, Update, Written};
use litmuskit_arch::ir::{Reg, Width};
use litmuskit_arch::vocabulary::{AccessForm, DependencyKind, Dir, Ordering, RmwKind};
use litmuskit_arch::{Arch, Test, Type};
use litmuskit_format::{Condition, Init, Name, Place, Prop, Quantifier, Span, ThreadId, Value};
use std::ops::Range;

/// What a generated test asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Question {
    /// `exists`: can the cycle happen?
    #[default]
    Exists,
    /// `~exists`: the cycle never happens.
    Never,
    /// Nothing: the test only shows the places that would witness the cycle.
    Observe,
}

/// How cycles become tests.
#[derive(Clone)]
pub struct Generator {
    arch: Arch,
    idioms: &'static dyn Idioms,
    declared: Option<Name>,
    width: Width,
    /// When tests get observers.
    pub observers: Observers,
    /// Whether a full fence comes before each read of an observer but a thread's first.
    pub fenced_observers: bool,
    /// What tests ask.
    pub question: Question,
}

/// Why a test cannot be generated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    /// The architecture is not an assembly language.
    #[error("not supported: generating {0} tests")]
    NoIdioms(&'static str),
    /// The type of locations is not an integer type.
    #[error("unknown type `{0}`: try int, uint8_t, uint16_t, uint32_t or uint64_t")]
    UnknownType(String),
    /// No condition witnesses the cycle.
    #[error(transparent)]
    Unobservable(#[from] Unobservable),
    /// The code cannot be written.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

fn location_name(index: usize) -> Name {
    let letters = "xyzabcdefghijklmnopqrstuvw";
    letters
        .get(index..=index)
        .map_or_else(|| format!("x{index}").into(), Name::from)
}

impl Generator {
    /// A generator whose locations have the C integer type `type_name`, or are left as `int`.
    pub fn new(arch: Arch, type_name: Option<&str>) -> Result<Self, BuildError> {
        let idioms = arch.idioms().ok_or(BuildError::NoIdioms(arch.name()))?;
        let named =
            |name: &str| Type::named(name).ok_or_else(|| BuildError::UnknownType(name.into()));
        let width = type_name.map_or(Ok(Type::UNDECLARED), named)?.width;
        let declared = type_name.filter(|name| *name != "int").map(Name::from);
        // A width that the architecture lacks is one error, not one for each test.
        idioms.load(
            &mut Code::new(idioms, &mut Labels::default()),
            idioms.registers()[0],
            "x",
            width,
        )?;
        Ok(Self {
            arch,
            idioms,
            declared,
            width,
            observers: Observers::Avoid,
            fenced_observers: true,
            question: Question::Exists,
        })
    }

    /// The names that its cycles may use.
    pub fn vocabulary(&self) -> &'static litmuskit_arch::vocabulary::Vocabulary {
        self.idioms.vocabulary()
    }

    /// The test whose condition holds only in executions that have `cycle`.
    pub fn test(&self, cycle: &Cycle, name: &str) -> Result<Test, BuildError> {
        let witness = Witness::of(cycle, self.vocabulary(), self.observers)?;
        let mut draft = Draft {
            generator: self,
            edges: cycle.edges(),
            witness: &witness,
            test: Test::new(self.arch, name),
            facts: Vec::new(),
        };
        let mut labels = Labels::default();
        let least_observed = match self.observers {
            Observers::Force | Observers::Local => 2,
            Observers::Avoid | Observers::Accept => 3,
        };
        for (index, location) in witness.locations.iter().enumerate() {
            let place = Place::Memory(location_name(index));
            draft.declare(&place, location.initial);
            if let [_, .., last] = location.writes[..]
                && location.writes.len() < least_observed
            {
                draft.facts.push((place, witness.events[last].value));
            }
        }
        let mut start = 0;
        for thread in cycle.threads() {
            let accesses = start..start + thread.len();
            start = accesses.end;
            draft.thread(Code::new(self.idioms, &mut labels), accesses)?;
        }
        for location in &witness.locations {
            if location.writes.len() >= least_observed && self.observers != Observers::Local {
                let mut code = Code::new(self.idioms, &mut labels);
                for (index, write) in location.writes.iter().enumerate() {
                    draft.observe(&mut code, *write, index > 0)?;
                }
                code.finish(self.idioms, &mut draft.test);
            }
        }
        Ok(draft.finish(cycle.spell(self.vocabulary())))
    }
}

/// A test as it is being written.
struct Draft<'a> {
    generator: &'a Generator,
    edges: &'a [Edge],
    witness: &'a Witness,
    test: Test,
    /// What the final state holds if the cycle happened.
    facts: Vec<(Place, i64)>,
}

impl Draft<'_> {
    fn declare(&mut self, place: &Place, initial: i64) {
        let value = (initial != 0).then_some(Value::Int(initial.into()));
        match &self.generator.declared {
            Some(name) => self.test.init.push(Init {
                value,
                ..Init::typed(place.clone(), name.clone())
            }),
            None => self
                .test
                .init
                .extend(value.map(|value| Init::new(place.clone(), value))),
        }
    }

    /// Notes that a register of the current thread holds the value of an event, unless nothing
    /// writes that location.
    fn expect(&mut self, reg: Reg, event: usize) {
        let event = self.witness.events[event];
        if !self.witness.locations[event.location].writes.is_empty() {
            let thread = ThreadId(self.test.threads.len() as u16);
            let place = Place::Register(thread, self.generator.idioms.register_name(reg));
            self.declare(&place, 0);
            self.facts.push((place, event.value));
        }
    }

    fn form(&self, end: End) -> AccessForm {
        end.annotation.map_or(AccessForm::PLAIN, |id| {
            self.generator.vocabulary().annotations[usize::from(id.0)].form
        })
    }

    fn thread(&mut self, mut code: Code, accesses: Range<usize>) -> Written {
        let (idioms, words) = (self.generator.idioms, self.generator.vocabulary());
        let mut last_read = None;
        for index in accesses.clone() {
            let mut through = None;
            match self.edges[accesses.start..index]
                .last()
                .map(|edge| edge.kind)
            {
                // The write of a read-modify-write was written with its read.
                Some(Kind::Rmw(_)) => continue,
                Some(Kind::Fenced(fence, _)) => code.push(idioms.fence(fence)),
                Some(Kind::Dp(id, _)) => {
                    let dependency = words.dependencies[usize::from(id.0)];
                    let mut from = last_read.expect("a dependency starts at a read");
                    let is_control = matches!(
                        dependency.kind,
                        DependencyKind::Ctrl | DependencyKind::CtrlFence
                    );
                    if dependency.select || !is_control {
                        let zero = code.scratch()?;
                        idioms.zero(
                            &mut code,
                            zero,
                            std::mem::replace(&mut from, zero),
                            dependency.select,
                        )?;
                    }
                    if is_control {
                        idioms.branch_on(
                            &mut code,
                            from,
                            dependency.kind == DependencyKind::CtrlFence,
                        )?;
                    }
                    through = Some((dependency.kind, from));
                }
                _ => {}
            }
            last_read = self.access(&mut code, index, through)?;
            code.release();
        }
        if self.generator.observers == Observers::Local {
            let witness = self.witness;
            for (&write, &next) in witness
                .locations
                .iter()
                .flat_map(|location| location.writes.iter().tuple_windows())
            {
                if accesses.contains(&write) && !(write..accesses.end).contains(&next) {
                    self.observe(&mut code, next, true)?;
                }
            }
        }
        code.finish(idioms, &mut self.test);
        Ok(())
    }

    /// Writes one access, or the read-modify-write that it starts. Gives the register that a plain
    /// read loads.
    fn access(
        &mut self,
        code: &mut Code,
        index: usize,
        through: Option<(DependencyKind, Reg)>,
    ) -> Written<Option<Reg>> {
        let Generator { idioms, width, .. } = *self.generator;
        let (edge, event) = (self.edges[index], self.witness.events[index]);
        let via = |wanted| {
            through
                .filter(|(kind, _)| *kind == wanted)
                .map(|(_, zero)| zero)
        };
        let location = location_name(event.location);
        let result = (edge.source.dir == Dir::R)
            .then(|| code.keep())
            .transpose()?;
        let mut access = match (edge.kind, result) {
            (Kind::Rmw(_), _) => idioms.store(
                code,
                self.witness.events[index + 1].operand,
                None,
                &location,
                width,
            )?,
            (_, Some(result)) => idioms.load(code, result, &location, width)?,
            (_, None) => idioms.store(
                code,
                event.operand,
                via(DependencyKind::Data),
                &location,
                width,
            )?,
        };
        if let Some(zero) = via(DependencyKind::Addr) {
            access = idioms.offset(code, &access, zero)?;
        }
        let mut observed = result;
        if let (Kind::Rmw(id), Some(old)) = (edge.kind, result) {
            let kind = self.generator.vocabulary().rmws[usize::from(id.0)].kind;
            let ordering = |end| {
                if let AccessForm::Single(ordering) = self.form(end) {
                    ordering
                } else {
                    Ordering::Plain
                }
            };
            let update = Update {
                kind,
                read: ordering(edge.source),
                write: ordering(edge.target),
                old,
                expected: event.value,
            };
            idioms.update(code, &access, update)?;
            observed = observed.filter(|_| !matches!(kind, RmwKind::Blind(_)));
        } else {
            idioms.perform(code, &access, self.form(edge.source))?;
        }
        observed.into_iter().for_each(|reg| self.expect(reg, index));
        Ok(observed)
    }

    /// Writes a read that must see `write`.
    fn observe(&mut self, code: &mut Code, write: usize, after_others: bool) -> Written {
        let Generator {
            idioms,
            width,
            fenced_observers,
            ..
        } = *self.generator;
        if after_others && fenced_observers {
            code.push(idioms.fence(idioms.vocabulary().full_fence));
        }
        let result = code.keep()?;
        let load = idioms.load(
            code,
            result,
            &location_name(self.witness.events[write].location),
            width,
        )?;
        code.push(load);
        self.expect(result, write);
        Ok(())
    }

    fn finish(mut self, edges: String) -> Test {
        self.test.info.push(("Orig".into(), edges.clone()));
        self.test.doc = Some(edges);
        let facts = self.facts.into_iter();
        let quantifier = match self.generator.question {
            Question::Exists => Quantifier::Exists,
            Question::Never => Quantifier::NotExists,
            Question::Observe => {
                self.test
                    .locations
                    .extend(facts.map(|(place, _)| (place, Span::default())));
                return self.test;
            }
        };
        let prop =
            Prop::all(facts.map(|(place, value)| Prop::equals(place, Value::Int(value.into()))));
        self.test.condition = Condition { quantifier, prop };
        self.test
    }
}
