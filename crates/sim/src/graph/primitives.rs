//! The sets and relations that the events so far give a model, whatever is chosen.

use super::{EventOrigin, Graph};
use crate::relation::{Matrix, Row};
use crate::threads::{Action, Expr, Pairing, Term};
use crate::{EventId, EventKind};
use litmuskit_cat::{Node, Primitive};
use rustc_hash::FxHashSet;

/// Whether a new event can join the predecessors of old ones in a primitive.
pub(crate) fn is_symmetric(primitive: Primitive) -> bool {
    use Primitive::{External, Internal, SameInstance, SameLocation, SameObject};
    matches!(
        primitive,
        Internal | External | SameLocation | SameObject | SameInstance
    )
}

impl<R: Row> Graph<'_, R> {
    /// The value of a tag, or of a primitive that no choice affects.
    pub fn relation(&self, node: &Node) -> Matrix<R> {
        let mut matrix = Matrix::EMPTY;
        self.each_row(node, self.all(), |event, row| matrix[event] = row);
        matrix
    }

    /// Gives `take` the predecessors, in such a relation, of each of some events.
    #[inline]
    pub fn each_row(&self, node: &Node, events: R, mut take: impl FnMut(EventId, R)) {
        // Each arm is a loop of its own, so that none has to ask which relation it is for.
        macro_rules! rows {
            ($row:expr) => {
                for event in events.events() {
                    take(event, $row(event));
                }
            };
        }
        let primitive = match node {
            Node::Primitive(primitive) => *primitive,
            Node::Tag(tag) => {
                let tagged = self.tagged(tag, events);
                return rows!(|event| tagged & R::only(event));
            }
            _ => unreachable!("the plan computes every other node"),
        };
        if let Some(set) = self.set(primitive, events) {
            return rows!(|event| set & R::only(event));
        }
        match primitive {
            Primitive::ProgramOrder => rows!(|event| self.earlier[event]),
            Primitive::Internal => rows!(|event| self.own(event)),
            Primitive::External => rows!(|event| self.external(event)),
            Primitive::SameLocation => rows!(|event| self.same_location(event)),
            Primitive::SameObject => rows!(|event| self.same_object(event)),
            _ => rows!(|event| self.inner_row(primitive, event)),
        }
    }

    /// Those of some events that are in a primitive, if it is a set.
    #[inline]
    fn set(&self, primitive: Primitive, events: R) -> Option<R> {
        let kind = match primitive {
            Primitive::Identity => return Some(events),
            Primitive::Reads => return Some(self.reads),
            Primitive::Writes => return Some(self.writes),
            Primitive::InitialWrites => return Some(self.initial),
            Primitive::UnsetWrites => {
                let initial = (self.initial & events).events();
                return Some(R::of(
                    initial.filter(|&write| self.skeleton.is_unset(write)),
                ));
            }
            Primitive::Fences => EventKind::Fence,
            Primitive::RegisterReads => EventKind::RegisterRead,
            Primitive::RegisterWrites => EventKind::RegisterWrite,
            Primitive::Branches => EventKind::Branch,
            Primitive::Decisions => EventKind::Decision,
            _ => return None,
        };
        let others = events & !self.reads & !self.writes;
        let is_of_kind = |&event: &EventId| self.skeleton.events[event].kind == kind;
        Some(R::of(others.events().filter(is_of_kind)))
    }

    /// Those of some events that carry a tag.
    fn tagged(&self, tag: &str, events: R) -> R {
        let tags = &self.skeleton.program.tags;
        match tags.iter().position(|name| name == tag) {
            Some(index) => self.select(events, |action| action.tags.has(index)),
            None => R::NONE,
        }
    }

    /// Those of some events whose actions pass a test. An initial write has none.
    #[inline]
    fn select(&self, events: R, test: impl Fn(&Action) -> bool) -> R {
        let passes = |&event: &EventId| self.skeleton.action(event).is_some_and(&test);
        R::of(events.events().filter(passes))
    }

    /// The initial writes count as one more thread.
    #[inline]
    fn external(&self, event: EventId) -> R {
        let own = match self.skeleton.thread(event) {
            Some(thread) => self.by_thread[thread.index()],
            None => self.initial,
        };
        self.all() & !own
    }

    #[inline]
    fn same_location(&self, event: EventId) -> R {
        if let Some(cell) = self.skeleton.events[event].cell {
            return self.by_cell[cell];
        }
        match self.skeleton.action(event).and_then(|own| own.register) {
            Some(register) => {
                self.select(self.own(event), |other| other.register == Some(register))
            }
            None => R::NONE,
        }
    }

    /// The events on the object of one, where one of the two starts or ends its life.
    fn same_object(&self, event: EventId) -> R {
        let Some(own) = self.skeleton.action(event) else {
            return R::NONE;
        };
        match (own.life_of, own.extent) {
            (Some(object), _) => self.select(self.all(), |other| other.location() == Some(object)),
            (None, Some(extent)) => {
                let others = self.all() & !self.reads & !self.writes;
                self.select(others, |other| other.life_of == Some(extent.loc))
            }
            (None, None) => R::NONE,
        }
    }

    /// The predecessors of an event in a primitive that stays within a thread.
    fn inner_row(&self, primitive: Primitive, event: EventId) -> R {
        let Some(origin) = self.skeleton.events[event].origin else {
            let is_reflexive = primitive == Primitive::SameAccess;
            return if is_reflexive {
                R::only(event)
            } else {
                R::NONE
            };
        };
        let action = self.skeleton.tree.action(origin.action);
        let Action {
            address,
            data,
            control,
            ..
        } = action;
        let tied_read = R::of(self.skeleton.events[event].tied_to);
        match primitive {
            Primitive::Address => self.sources(origin, address.flow),
            Primitive::Data => self.sources(origin, data.flow),
            Primitive::Control => self.sources(origin, control.flow),
            Primitive::PickAddress => self.sources(origin, address.flow_or_pick()),
            Primitive::PickData => self.sources(origin, data.flow_or_pick()),
            Primitive::PickControl => self.sources(origin, control.flow_or_pick()),
            Primitive::IntrinsicAddress => self.inside(origin, address.inside.data),
            Primitive::IntrinsicValue => self.inside(origin, data.inside.data),
            Primitive::IntrinsicControl => {
                self.inside(origin, address.inside.control | data.inside.control)
            }
            Primitive::ValueData if action.kind.writes() => self.reads_behind(action.value),
            Primitive::Atomic if matches!(action.pairing, Some(Pairing::Atomic(_))) => tied_read,
            Primitive::Reserved if matches!(action.pairing, Some(Pairing::Reserved(_))) => {
                tied_read
            }
            Primitive::SameAccess if action.extent.is_some() => {
                let actions = self.skeleton.actions_of(origin.thread);
                R::of(actions[usize::from(origin.position)].iter())
            }
            Primitive::SameInstance => {
                self.select(self.own(event), |other| other.instance == action.instance)
            }
            Primitive::ValueData
            | Primitive::Atomic
            | Primitive::Reserved
            | Primitive::SameAccess => R::NONE,
            _ => unreachable!("the search supplies every other primitive"),
        }
    }

    /// The events of the sources of a thread's path that these bits stand for.
    #[inline]
    fn sources(&self, origin: EventOrigin, bits: u128) -> R {
        let sources = &self.skeleton.threads[origin.thread.index()].sources;
        R::of(bits.members().flat_map(|bit| sources[bit].iter()))
    }

    /// The events of the actions that these bits stand for, which count from the first action of
    /// an event's instruction.
    fn inside(&self, origin: EventOrigin, bits: u32) -> R {
        if bits == 0 {
            return R::NONE;
        }
        let skeleton = &self.skeleton;
        let instance = skeleton.tree.action(origin.action).instance;
        let actions = skeleton.actions_of(origin.thread);
        let first = actions.partition_point(|events| {
            let other = skeleton.action(events.first());
            other.is_some_and(|other| other.instance < instance)
        });
        R::of(bits.members().flat_map(|bit| actions[first + bit].iter()))
    }

    /// The reads that a term is computed from.
    fn reads_behind(&self, term: Term) -> R {
        let mut reads = R::NONE;
        let mut pending = smallvec::SmallVec::<[Term; 8]>::from_elem(term, 1);
        let mut seen = FxHashSet::default();
        while let Some(term) = pending.pop() {
            let Term::Expr(index) = term else {
                continue;
            };
            match self.skeleton.tree.terms.get(index) {
                Expr::Load(load) => reads = reads | R::of(self.skeleton.loads[load.index()].iter()),
                // A term can only be reached in many ways through operations on two others.
                Expr::Binary(_, left, right, _) => {
                    let is_chain = left.is_constant() || right.is_constant();
                    if is_chain || seen.insert(index) {
                        pending.extend([left, right]);
                    }
                }
                Expr::Unknown | Expr::Symbol { .. } => {}
            }
        }
        reads
    }
}
