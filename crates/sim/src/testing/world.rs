//! Random executions, which need not satisfy any axiom.

use super::{Pairs, evaluate};
use crate::model::{EventClass, Foresight};
use crate::{EventKind, Simulator};
use itertools::{Itertools, iproduct};
use litmuskit_arch::ir::{LoadKind, Loc, MemoryAccess, Op, StoreKind, Tags};
use litmuskit_arch::{Lower, Program, parse_test};
use litmuskit_cat::{Node, Plan, Primitive};
use litmuskit_format::Source;
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg32;

const LOCATIONS: usize = 2;
const THREADS: usize = 3;

/// A program that is only a stand-in for some classes of events.
pub(crate) struct Setting {
    pub program: Program,
    pub classes: Vec<EventClass>,
}

impl Setting {
    /// It has some of the tags that the model uses. Its untagged reads and writes can be paired.
    pub fn random(rng: &mut Pcg32, simulator: &Simulator) -> Self {
        let text = "X86 T\n{}\nP0;\nMOV [x],$1;\nMOV [y],$1;\nexists (x=0)";
        let test = parse_test(&Source::new("T.litmus", text)).expect("the test parses");
        let mut program = test.lower().expect("the test lowers");
        program.tags.clear();
        for node in simulator.whole.essential_nodes() {
            if let Node::Tag(tag) = node
                && rng.random_bool(0.7)
            {
                program.tags.push(tag.clone());
            }
        }
        let access = MemoryAccess {
            address: 0.into(),
            width: None,
            tags: Tags::default(),
        };
        let load = Op::Load {
            to: litmuskit_arch::ir::Reg(0),
            access,
            kind: LoadKind::Atomic,
        };
        let store = Op::Store {
            access,
            value: 0.into(),
            kind: StoreKind::Atomic {
                own_read_in_data: false,
            },
        };
        let step = program.threads[0].steps[0].clone();
        program.threads[0].steps = vec![step.clone(), step];
        program.threads[0].steps[0].op = load;
        program.threads[0].steps[1].op = store;

        let count = rng.random_range(3..20);
        let mut classes = Vec::new();
        for _ in 0..count {
            let class = random_class(rng, program.tags.len());
            if !classes.contains(&class) {
                classes.push(class);
            }
        }
        Self { program, classes }
    }

    /// The same, with untagged reads and writes among its classes.
    pub fn with_every_kind(rng: &mut Pcg32, simulator: &Simulator) -> Self {
        let mut setting = Self::random(rng, simulator);
        setting
            .classes
            .extend((0..30).map(|_| random_class(rng, 0)));
        setting
    }

    pub fn foresight(&self, simulator: &Simulator) -> Foresight {
        Foresight::of(simulator, &self.program, &self.classes, true).expect("the model compiles")
    }
}

fn random_class(rng: &mut Pcg32, tags: usize) -> EventClass {
    use EventKind::{Fence, Read, Update, Write};
    let kinds = [Read, Read, Read, Write, Write, Write, Update, Fence];
    let kind = *kinds.choose(rng).expect("there are kinds");
    let mut own_tags = Tags::default();
    for _ in 0..rng.random_range(0..3).min(tags) {
        own_tags.0 |= 1 << rng.random_range(0..tags);
    }
    EventClass {
        kind,
        tags: own_tags,
        loc: (kind != Fence).then(|| Loc(rng.random_range(0..LOCATIONS) as _)),
        is_initial: false,
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WorldEvent {
    pub class: EventClass,
    pub thread: Option<usize>,
}

/// An execution. Its events are numbered in an order in which it could have grown.
#[derive(Clone, Debug)]
pub(crate) struct World {
    tags: Vec<String>,
    pub events: Vec<WorldEvent>,
    /// The events that count. Any other is in no relation.
    pub present: Vec<usize>,
    pub rf: Pairs,
    pub co: Pairs,
    pub amo: Pairs,
    addr: Pairs,
    finals: Vec<usize>,
}

impl World {
    pub fn random(rng: &mut Pcg32, setting: &Setting, length: usize) -> Self {
        let mut events: Vec<WorldEvent> = Vec::new();
        while events.len() < length {
            let class = *setting.classes.choose(rng).expect("there are classes");
            if class.loc.is_some() && events.iter().all(|event| event.class.loc != class.loc) {
                let class = EventClass {
                    kind: EventKind::Write,
                    tags: Tags::default(),
                    is_initial: true,
                    ..class
                };
                let thread = None;
                events.push(WorldEvent { class, thread });
            }
            let thread = Some(rng.random_range(0..THREADS));
            events.push(WorldEvent { class, thread });
        }
        let mut world = Self {
            tags: setting
                .program
                .tags
                .iter()
                .map(|tag| tag.to_string())
                .collect(),
            present: (0..events.len()).collect(),
            events,
            rf: Pairs::new(),
            co: Pairs::new(),
            amo: Pairs::new(),
            addr: Pairs::new(),
            finals: Vec::new(),
        };
        world.tie(rng);
        world.communicate(rng);
        world
    }

    /// Adds dependencies, and pairs reads with writes.
    fn tie(&mut self, rng: &mut Pcg32) {
        for (from, to) in self.primitive(Primitive::ProgramOrder) {
            let read = self.events[from].class;
            let later = self.events[to].class;
            if read.kind.reads() && rng.random_bool(0.2) {
                self.addr.insert((from, to));
            }
            let can_pair = read.kind == EventKind::Read
                && later.kind == EventKind::Write
                && read.loc == later.loc
                && read.tags.0 | later.tags.0 == 0;
            if can_pair && rng.random_bool(0.5) {
                self.amo.insert((from, to));
            }
        }
    }

    /// Chooses `co` and `rf`. They mostly follow the numbers, so that many axioms hold.
    fn communicate(&mut self, rng: &mut Pcg32) {
        for loc in 0..LOCATIONS {
            let here = |event: &WorldEvent| event.class.loc == Some(Loc(loc as _));
            let mut writes = self.those(|event| here(event) && event.class.kind.writes());
            if writes.len() > 1 && rng.random_bool(0.3) {
                writes[1..].shuffle(rng);
            }
            self.co
                .extend(writes.iter().copied().tuple_combinations::<(_, _)>());
            self.finals.extend(writes.last());
            for read in self.those(|event| here(event) && event.class.kind.reads()) {
                let others = writes.iter().copied().filter(|&write| write != read);
                let others = others.collect_vec();
                let source = if rng.random_bool(0.2) {
                    others.choose(rng)
                } else {
                    others.iter().filter(|&&write| write < read).max()
                };
                self.rf
                    .insert((*source.expect("it has an initial write"), read));
            }
        }
    }

    pub fn those(&self, test: impl Fn(&WorldEvent) -> bool) -> Vec<usize> {
        let present = self.present.iter().copied();
        present.filter(|&event| test(&self.events[event])).collect()
    }

    fn primitive(&self, primitive: Primitive) -> Pairs {
        self.leaf(&Node::Primitive(primitive))
    }

    /// The value of a primitive, a tag, or a choice, which is taken to be `co`.
    pub fn leaf(&self, node: &Node) -> Pairs {
        let pairs = iproduct!(self.present.clone(), self.present.clone());
        pairs.filter(|&(a, b)| self.relates(node, a, b)).collect()
    }

    fn relates(&self, node: &Node, a: usize, b: usize) -> bool {
        let WorldEvent { class, thread } = self.events[a];
        let is_internal = thread.is_some() && thread == self.events[b].thread;
        let primitive = match node {
            Node::Primitive(primitive) => primitive,
            Node::Tag(tag) => {
                let position = self.tags.iter().position(|own| own == tag.as_str());
                return a == b && position.is_some_and(|position| class.tags.has(position));
            }
            _ => return self.co.contains(&(a, b)),
        };
        match primitive {
            Primitive::Identity => a == b,
            Primitive::Reads => a == b && class.kind.reads(),
            Primitive::Writes => a == b && class.kind.writes(),
            Primitive::Fences => a == b && class.kind == EventKind::Fence,
            Primitive::InitialWrites => a == b && class.is_initial,
            Primitive::FinalWrites => a == b && self.finals.contains(&a),
            Primitive::SameAccess => a == b && class.loc.is_some(),
            Primitive::SameLocation => class.loc.is_some() && class.loc == self.events[b].class.loc,
            Primitive::ProgramOrder => is_internal && a < b,
            Primitive::Internal => is_internal,
            Primitive::External => thread != self.events[b].thread,
            Primitive::ReadsFrom => self.rf.contains(&(a, b)),
            Primitive::Atomic => self.amo.contains(&(a, b)),
            Primitive::Address => self.addr.contains(&(a, b)),
            _ => false,
        }
    }

    /// The value of each essential node.
    pub fn values(&self, plan: &Plan) -> Vec<Pairs> {
        evaluate(plan, &|node| self.leaf(node))
    }
}
