//! Edges between accesses, and their names.

use litmuskit_arch::vocabulary::{
    AccessForm, Annotation, Dependency, Dir, FenceId, Rmw, Vocabulary,
};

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

    /// The form that its annotation gives the access.
    pub(crate) fn form(self, words: &Vocabulary) -> AccessForm {
        match self.annotation {
            Some(annotation) => annotation.look_up(words).form,
            None => AccessForm::PLAIN,
        }
    }

    /// The one access that both ends describe, if there is one.
    pub fn merge(self, other: End) -> Option<End> {
        let clash = self.annotation.is_some()
            && other.annotation.is_some()
            && self.annotation != other.annotation;
        if clash || self.dir != other.dir {
            return None;
        }
        Some(End {
            dir: self.dir,
            annotation: self.annotation.or(other.annotation),
        })
    }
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
            let annotations = [source.annotation, target.annotation];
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

    /// The scope, if this is `Rf`, `Fr` or `Co`.
    pub fn communication(self) -> Option<ThreadScope> {
        match self.kind {
            EdgeKind::Rf(scope) | EdgeKind::Fr(scope) | EdgeKind::Co(scope) => Some(scope),
            _ => None,
        }
    }

    /// Whether the edge leads to another thread.
    pub fn is_external(self) -> bool {
        self.communication() == Some(ThreadScope::External)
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
        self.source.annotation.is_some() || self.target.annotation.is_some()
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
            EdgeKind::Rmw(rmw) => out.push_str(rmw.look_up(words).name),
            EdgeKind::Note => {
                out.push_str(annotation_name(words, self.source.annotation));
                return;
            }
        }
        out.extend(self.annotation_names(words));
    }

    /// The names of the two annotations, both empty if neither end has one.
    pub(crate) fn annotation_names(self, words: &Vocabulary) -> [&'static str; 2] {
        if !self.has_annotation() {
            return ["", ""];
        }
        [self.source, self.target].map(|end| annotation_name(words, end.annotation))
    }

    /// The edge's name.
    pub fn name(self, words: &Vocabulary) -> String {
        spell(&[self], words, ' ')
    }
}

/// The name of an annotation, or of the lack of one.
pub(crate) fn annotation_name(
    words: &Vocabulary,
    annotation: Option<AnnotationId>,
) -> &'static str {
    match annotation {
        Some(id) => id.look_up(words).name,
        None => words.plain,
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
