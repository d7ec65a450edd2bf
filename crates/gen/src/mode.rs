//! Which candidate may follow which, in each mode of enumeration.

use crate::candidate::Candidate;
use crate::edge::{Edge, Kind, Place, Scope};
use litmuskit_arch::vocabulary::{DependencyKind, Dir, Vocabulary};

/// A set of rules that keeps enumeration to the cycles worth testing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Internal edges follow one another only where that tests something new.
    #[default]
    Default,
    /// Violations of SC: program order may follow program order where no safe edge spans the two.
    Sc,
    /// Critical cycles: no two internal edges in a row.
    Critical,
    /// Coherence: cycles may stay on one location, and program order never follows program order.
    Uni,
    /// Any sequence but an edge after itself.
    Ppo,
    /// Any sequence.
    Free,
}

impl Mode {
    /// Each mode with its name.
    pub const NAMES: [(&'static str, Mode); 6] = [
        ("default", Mode::Default),
        ("sc", Mode::Sc),
        ("critical", Mode::Critical),
        ("uni", Mode::Uni),
        ("ppo", Mode::Ppo),
        ("free", Mode::Free),
    ];

    /// Whether a thread may leave a location and end on it again.
    pub(crate) fn allows_return(self) -> bool {
        !matches!(self, Mode::Default | Mode::Sc | Mode::Critical)
    }
}

/// The rules of one enumeration.
pub(crate) struct Rules<'a> {
    pub words: &'a Vocabulary,
    pub mode: Mode,
    pub safe: &'a [Candidate],
    /// Whether a fence may stand next to `Rfe`.
    pub cumulativity: bool,
}

impl Rules<'_> {
    /// Whether `next` may come right after `before`.
    pub fn allow(&self, before: &Candidate, next: &Candidate) -> bool {
        let (a, b) = (before.last(), next.first());
        if a.target.merge(b.source).is_none() {
            return false;
        }
        match (a.kind, b.kind) {
            (Kind::Note, Kind::Note) => false,
            (Kind::Note, _) | (_, Kind::Note) => true,
            (Kind::Co(x) | Kind::Fr(x), Kind::Co(y)) | (Kind::Rf(x), Kind::Fr(y)) => x != y,
            (Kind::Rf(Scope::External), Kind::Fenced(..))
            | (Kind::Fenced(..), Kind::Rf(Scope::External))
                if !self.cumulativity =>
            {
                false
            }
            _ => match self.mode {
                Mode::Free => true,
                Mode::Ppo => a != b && (b.is_external() || !self.orders_all_after(a)),
                Mode::Uni => !matches!((a.kind, b.kind), (Kind::Po(_), Kind::Po(_))),
                Mode::Critical => {
                    matches!((a.kind, b.kind), (Kind::Co(_) | Kind::Fr(_), Kind::Rf(_)))
                        || matches!((a.kind, b.kind), (Kind::Rmw(_), _) | (_, Kind::Rmw(_)))
                        || a.is_external() != b.is_external()
                }
                Mode::Sc => a.is_external() || b.is_external() || self.sc_allows(a, b),
                Mode::Default => {
                    a.is_external()
                        || b.is_external()
                        || default_allows(a, b)
                        || default_allows(b, a)
                }
            },
        }
    }

    /// A branch with an instruction fence orders every later access, so a longer path after it
    /// tests nothing new.
    fn orders_all_after(&self, edge: Edge) -> bool {
        matches!(edge.kind, Kind::Dp(id, _) if self.words.dependencies[usize::from(id.0)].kind == DependencyKind::CtrlFence)
    }

    fn sc_allows(&self, a: Edge, b: Edge) -> bool {
        const RFI: Kind = Kind::Rf(Scope::Internal);
        let changes = a.changes_location() || b.changes_location();
        let is_safe =
            |edge: Edge| self.is_safe_po(edge.changes_location(), edge.source.dir, edge.target.dir);
        let span_is_safe = self.is_safe_po(changes, a.source.dir, b.target.dir);
        match (a.kind, b.kind) {
            (Kind::Rmw(_), _) | (_, Kind::Rmw(_)) => true,
            (_, Kind::Dp(..)) if forwards(a) => true,
            (Kind::Dp(..), _) if communicates(b) => forwards(b) || !span_is_safe,
            (Kind::Po(_), Kind::Po(_)) => !span_is_safe,
            (Kind::Po(_), Kind::Dp(..)) => !span_is_safe && !is_safe(a),
            (Kind::Dp(..), Kind::Po(_)) => !span_is_safe && !is_safe(b),
            (Kind::Po(_), RFI) => !span_is_safe && is_safe(a),
            (RFI, Kind::Po(_)) => !span_is_safe && is_safe(b),
            _ => false,
        }
    }

    fn is_safe_po(&self, changes_location: bool, source: Dir, target: Dir) -> bool {
        let place = if changes_location {
            Place::Different
        } else {
            Place::Same
        };
        let is_it = |edge: Edge| {
            (edge.kind, edge.source.dir, edge.target.dir) == (Kind::Po(place), source, target)
        };
        self.safe
            .iter()
            .any(|candidate| candidate.0.len() == 1 && is_it(candidate.first()))
    }
}

/// Whether two internal edges may meet in the default mode; the caller tries both orders.
fn default_allows(a: Edge, b: Edge) -> bool {
    match (a.kind, b.kind) {
        (Kind::Rmw(_), _) | (Kind::Dp(_, Place::Different), Kind::Po(Place::Different)) => true,
        (_, Kind::Po(Place::Same)) => forwards(a),
        (_, Kind::Dp(..) | Kind::Po(Place::Different)) => communicates(a),
        _ => false,
    }
}

/// Whether an internal edge is a communication, as program order on one location is unless it joins
/// two reads.
fn communicates(edge: Edge) -> bool {
    let writes = edge.source.dir == Dir::W || edge.target.dir == Dir::W;
    edge.communication().is_some() || (edge.kind == Kind::Po(Place::Same) && writes)
}

/// Whether an internal edge leads from a write to a read of the same location.
fn forwards(edge: Edge) -> bool {
    communicates(edge) && (edge.source.dir, edge.target.dir) == (Dir::W, Dir::R)
}
