//! Edges between accesses, and their names.

use crate::part::Part;
use litmuskit_arch::vocabulary::{
    AccessForm, Annotation, Dependency, Dir, FenceId, Rmw, Vocabulary,
};
use std::borrow::Cow;

/// Whether a communication stays in its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ThreadScope {
    /// Within one thread.
    Internal,
    /// From one thread to another.
    External,
}

impl ThreadScope {
    /// Its letter in an edge's name.
    fn letter(self) -> char {
        match self {
            Self::Internal => 'i',
            Self::External => 'e',
        }
    }
}

/// The relation of a `Leave` or a `Back` edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Communication {
    /// Reads-from.
    Rf,
    /// From-reads.
    Fr,
    /// Coherence.
    Co,
}

impl Communication {
    /// How the names of its edges start.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rf => "Rf",
            Self::Fr => "Fr",
            Self::Co => "Co",
        }
    }

    /// An edge of this kind, between the accesses that the relation joins.
    pub(crate) fn edge(self, kind: EdgeKind) -> Edge {
        match self {
            Self::Rf => Edge::new(kind, Dir::W, Dir::R),
            Self::Fr => Edge::new(kind, Dir::R, Dir::W),
            Self::Co => Edge::new(kind, Dir::W, Dir::W),
        }
    }

    /// The kind of its plain edges.
    pub(crate) fn kind(self, scope: ThreadScope) -> EdgeKind {
        match self {
            Self::Rf => EdgeKind::Rf(scope),
            Self::Fr => EdgeKind::Fr(scope),
            Self::Co => EdgeKind::Co(scope),
        }
    }
}

/// Whether the two ends of a program-order edge share a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Locality {
    /// One location.
    Same,
    /// Two locations.
    Different,
}

impl Locality {
    /// Its letter in an edge's name.
    fn letter(self) -> char {
        match self {
            Self::Same => 's',
            Self::Different => 'd',
        }
    }
}

/// An index into [`Vocabulary::dependencies`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DependencyId(pub u8);

/// An index into [`Vocabulary::rmws`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RmwId(pub u8);

/// An index into [`Vocabulary::annotations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AnnotationId(pub u8);

impl DependencyId {
    pub(crate) fn look_up(self, words: &Vocabulary) -> &'static Dependency {
        &words.dependencies[usize::from(self.0)]
    }
}

impl RmwId {
    pub(crate) fn look_up(self, words: &Vocabulary) -> &'static Rmw {
        &words.rmws[usize::from(self.0)]
    }
}

impl AnnotationId {
    pub(crate) fn look_up(self, words: &Vocabulary) -> &'static Annotation {
        &words.annotations[usize::from(self.0)]
    }
}

pub(crate) fn fence_name(words: &Vocabulary, fence: FenceId) -> &'static str {
    words.fences[usize::from(fence.0)]
}

/// The relation that an edge belongs to. Enumeration tries kinds in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EdgeKind {
    /// From a read to one of another thread that sees the same write.
    Hat,
    /// Reads-from.
    Rf(ThreadScope),
    /// From-reads.
    Fr(ThreadScope),
    /// Coherence.
    Co(ThreadScope),
    /// Program order.
    Po(Locality),
    /// Program order, with a fence.
    Fenced(FenceId, Locality),
    /// A dependency.
    Dp(DependencyId, Locality),
    /// A communication to a new thread, from one that a later `Back` returns to.
    Leave(Communication),
    /// A communication to the next access of the thread that was last left.
    Back(Communication),
    /// From the read of an atomic operation to its write.
    Rmw(RmwId),
    /// No edge: an annotation written by itself, which belongs to the access between its
    /// neighbours.
    Note,
}

/// One end of an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct End {
    /// Its direction.
    pub dir: Dir,
    /// Its annotation, if this edge gives it one.
    pub annotation: Option<AnnotationId>,
    /// The part of its location that it touches, if this edge gives it one.
    pub part: Option<Part>,
}

impl End {
    /// An end with no annotation.
    pub const fn plain(dir: Dir) -> End {
        End {
            dir,
            annotation: None,
            part: None,
        }
    }

    /// The form that its annotation gives the access.
    pub(crate) fn form(self, words: &Vocabulary) -> AccessForm {
        match self.annotation {
            Some(annotation) => annotation.look_up(words).form,
            None => AccessForm::PLAIN,
        }
    }

    /// The one access that both ends describe, if there is one.
    pub fn merge(self, other: End) -> Option<End> {
        let clash = differ(self.annotation, other.annotation) || differ(self.part, other.part);
        if clash || self.dir != other.dir {
            return None;
        }
        Some(End {
            dir: self.dir,
            annotation: self.annotation.or(other.annotation),
            part: self.part.or(other.part),
        })
    }

    /// Whether it has an annotation or a part.
    pub(crate) fn is_marked(self) -> bool {
        self.annotation.is_some() || self.part.is_some()
    }

    /// The name of its annotation and its part, or of the lack of both.
    pub(crate) fn mark(self, words: &Vocabulary) -> Cow<'static, str> {
        let annotation = self.annotation.map(|id| id.look_up(words).name);
        let Some(part) = self.part else {
            return annotation.unwrap_or(words.plain).into();
        };
        let Some(annotation) = annotation else {
            return part.to_string().into();
        };
        let joiner = words.mixed_sizes.and_then(|mixed| mixed.joiner);
        format!("{annotation}{}{part}", joiner.unwrap_or(".")).into()
    }
}

/// Whether both are given, and are not the same.
fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

/// An edge from one access to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    /// Its relation.
    pub kind: EdgeKind,
    /// Where it starts.
    pub source: End,
    /// Where it ends.
    pub target: End,
}

/// The order in which enumeration tries edges. Those with no annotation come first.
impl Ord for Edge {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let key = |&Edge {
                       kind,
                       source,
                       target,
                   }: &Edge| {
            let annotations = [source, target].map(|end| (end.annotation, end.part));
            (annotations, kind, source.dir, target.dir)
        };
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Edge {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Edge {
    /// An edge with no annotations.
    pub const fn new(kind: EdgeKind, source: Dir, target: Dir) -> Edge {
        Edge {
            kind,
            source: End::plain(source),
            target: End::plain(target),
        }
    }

    /// The scope, if this is a communication or `Hat`.
    pub fn communication(self) -> Option<ThreadScope> {
        match self.kind {
            EdgeKind::Rf(scope) | EdgeKind::Fr(scope) | EdgeKind::Co(scope) => Some(scope),
            EdgeKind::Hat | EdgeKind::Leave(_) | EdgeKind::Back(_) => Some(ThreadScope::External),
            _ => None,
        }
    }

    /// Whether the edge leads to another thread.
    pub fn is_external(self) -> bool {
        self.communication() == Some(ThreadScope::External)
    }

    /// Whether this is `Leave` or `Back`.
    pub(crate) fn bounds_detour(self) -> bool {
        matches!(self.kind, EdgeKind::Leave(_) | EdgeKind::Back(_))
    }

    /// Whether this is `Po`, a fence or a dependency.
    pub fn is_program_order(self) -> bool {
        self.locality().is_some()
    }

    /// Whether its ends share a location, if this is `Po`, a fence or a dependency.
    pub(crate) fn locality(self) -> Option<Locality> {
        match self.kind {
            EdgeKind::Po(locality) | EdgeKind::Fenced(_, locality) | EdgeKind::Dp(_, locality) => {
                Some(locality)
            }
            _ => None,
        }
    }

    /// Whether another edge can start with the access that this one ends on.
    pub(crate) fn fits_before(self, next: Edge) -> bool {
        self.target.merge(next.source).is_some()
    }

    pub(crate) fn has_annotation(self) -> bool {
        self.source.is_marked() || self.target.is_marked()
    }

    /// Whether the edge leads to another location.
    pub fn changes_location(self) -> bool {
        self.locality() == Some(Locality::Different)
    }

    /// Appends the edge's name, such as `LwSyncdWW` or `RfeLA`.
    pub fn write(self, words: &Vocabulary, out: &mut String) {
        let source = self.source.dir.letter();
        let target = self.target.dir.letter();
        match self.kind {
            EdgeKind::Rf(scope) => out.extend(['R', 'f', scope.letter()]),
            EdgeKind::Fr(scope) => out.extend(['F', 'r', scope.letter()]),
            EdgeKind::Co(scope) => out.extend(['C', 'o', scope.letter()]),
            EdgeKind::Po(locality) => out.extend(['P', 'o', locality.letter(), source, target]),
            EdgeKind::Fenced(fence, locality) => {
                out.push_str(fence_name(words, fence));
                out.extend([locality.letter(), source, target]);
            }
            // A dependency always starts at a read, so its name leaves that out.
            EdgeKind::Dp(dependency, locality) => {
                out.extend(["Dp", dependency.look_up(words).name]);
                out.extend([locality.letter(), target]);
            }
            EdgeKind::Hat => out.push_str("Hat"),
            EdgeKind::Leave(relation) => out.extend([relation.name(), "Leave"]),
            EdgeKind::Back(relation) => out.extend([relation.name(), "Back"]),
            EdgeKind::Rmw(rmw) => out.push_str(rmw.look_up(words).name),
            EdgeKind::Note => {
                out.push_str(&self.source.mark(words));
                return;
            }
        }
        self.write_marks(words, out);
    }

    /// Appends the marks of its two ends, unless neither has one.
    pub(crate) fn write_marks(self, words: &Vocabulary, out: &mut String) {
        if self.has_annotation() {
            out.push_str(&self.source.mark(words));
            out.push_str(&self.target.mark(words));
        }
    }

    /// The edge's name.
    pub fn name(self, words: &Vocabulary) -> String {
        spell(&[self], words, ' ')
    }
}

/// The names of `edges`, with `separator` between them.
pub(crate) fn spell(edges: &[Edge], words: &Vocabulary, separator: char) -> String {
    const USUAL_LENGTH: usize = 10;
    let mut out = String::with_capacity(edges.len() * USUAL_LENGTH);
    for edge in edges {
        if !out.is_empty() {
            out.push(separator);
        }
        edge.write(words, &mut out);
    }
    out
}
