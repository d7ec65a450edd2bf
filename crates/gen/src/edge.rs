//! Edges between accesses, and their names.

use litmuskit_arch::vocabulary::{Dir, FenceId, Vocabulary};

/// Whether a communication stays in its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// Within one thread.
    Internal,
    /// From one thread to another.
    External,
}

/// Whether the two ends of a program-order edge share a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// One location.
    Same,
    /// Two locations.
    Different,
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

/// The relation that an edge belongs to. Enumeration tries kinds in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Reads-from.
    Rf(Scope),
    /// From-reads.
    Fr(Scope),
    /// Coherence.
    Co(Scope),
    /// Program order.
    Po(Place),
    /// Program order, with a fence.
    Fenced(FenceId, Place),
    /// A dependency.
    Dp(DependencyId, Place),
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
}

impl End {
    /// An end with no annotation.
    pub const fn plain(dir: Dir) -> End {
        End {
            dir,
            annotation: None,
        }
    }

    /// The one access that both ends describe, if there is one.
    pub fn merge(self, other: End) -> Option<End> {
        let clash = self.annotation.is_some()
            && other.annotation.is_some()
            && self.annotation != other.annotation;
        (self.dir == other.dir && !clash).then_some(End {
            dir: self.dir,
            annotation: self.annotation.or(other.annotation),
        })
    }
}

/// An edge from one access to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    /// Its relation.
    pub kind: Kind,
    /// Where it starts.
    pub source: End,
    /// Where it ends.
    pub target: End,
}

impl Ord for Edge {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let key = |e: &Edge| {
            (
                e.source.annotation,
                e.target.annotation,
                e.kind,
                e.source.dir,
                e.target.dir,
            )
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
    pub const fn new(kind: Kind, source: Dir, target: Dir) -> Edge {
        Edge {
            kind,
            source: End::plain(source),
            target: End::plain(target),
        }
    }

    /// The scope, if this is `Rf`, `Fr` or `Co`.
    pub fn communication(self) -> Option<Scope> {
        match self.kind {
            Kind::Rf(scope) | Kind::Fr(scope) | Kind::Co(scope) => Some(scope),
            _ => None,
        }
    }

    /// Whether the edge leads to another thread.
    pub fn is_external(self) -> bool {
        self.communication() == Some(Scope::External)
    }

    /// Whether this is `Po`, a fence or a dependency.
    pub fn is_program_order(self) -> bool {
        matches!(self.kind, Kind::Po(_) | Kind::Fenced(..) | Kind::Dp(..))
    }

    /// Whether the edge leads to another location.
    pub fn changes_location(self) -> bool {
        matches!(self.kind, Kind::Po(place) | Kind::Fenced(_, place) | Kind::Dp(_, place) if place == Place::Different)
    }

    /// Appends the edge's name, such as `LwSyncdWW` or `RfeLA`.
    pub fn write(self, words: &Vocabulary, out: &mut String) {
        let scope = |scope| if scope == Scope::External { 'e' } else { 'i' };
        let place = |place| if place == Place::Same { 's' } else { 'd' };
        let (source, target) = (self.source.dir.letter(), self.target.dir.letter());
        match self.kind {
            Kind::Rf(s) => out.extend(['R', 'f', scope(s)]),
            Kind::Fr(s) => out.extend(['F', 'r', scope(s)]),
            Kind::Co(s) => out.extend(['C', 'o', scope(s)]),
            Kind::Po(p) => out.extend(['P', 'o', place(p), source, target]),
            Kind::Fenced(fence, p) => {
                out.push_str(words.fences[usize::from(fence.0)]);
                out.extend([place(p), source, target]);
            }
            Kind::Dp(dependency, p) => {
                out.extend(["Dp", words.dependencies[usize::from(dependency.0)].name]);
                out.extend([place(p), target]);
            }
            Kind::Rmw(rmw) => out.push_str(words.rmws[usize::from(rmw.0)].name),
            Kind::Note => return out.push_str(annotation_name(words, self.source.annotation)),
        }
        out.extend(self.annotation_names(words));
    }

    /// The names of the two annotations, both empty if neither end has one.
    pub(crate) fn annotation_names(self, words: &Vocabulary) -> [&'static str; 2] {
        match [self.source.annotation, self.target.annotation] {
            [None, None] => ["", ""],
            both => both.map(|annotation| annotation_name(words, annotation)),
        }
    }

    /// The edge's name.
    pub fn name(self, words: &Vocabulary) -> String {
        spell(&[self], words, ' ')
    }
}

pub(crate) fn annotation_name(
    words: &Vocabulary,
    annotation: Option<AnnotationId>,
) -> &'static str {
    annotation.map_or(words.plain, |id| words.annotations[usize::from(id.0)].name)
}

/// The names of `edges`, with `separator` between them.
pub(crate) fn spell(edges: &[Edge], words: &Vocabulary, separator: char) -> String {
    let mut out = String::with_capacity(edges.len() * 10);
    for edge in edges {
        if !out.is_empty() {
            out.push(separator);
        }
        edge.write(words, &mut out);
    }
    out
}
