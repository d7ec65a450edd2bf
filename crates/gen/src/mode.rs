//! Which candidate may follow which, in each mode of enumeration.

use crate::candidate::Candidate;
use crate::edge::{Communication, Edge, EdgeKind, Locality, ThreadScope};
use litmuskit_arch::vocabulary::{DependencyKind, Dir, Vocabulary};

const RFE: EdgeKind = EdgeKind::Rf(ThreadScope::External);
const FRE: EdgeKind = EdgeKind::Fr(ThreadScope::External);
const RFI: EdgeKind = EdgeKind::Rf(ThreadScope::Internal);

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
    /// The candidates that are taken to keep their order.
    pub safe: &'a [Candidate],
    /// Whether a fence may stand next to `Rfe`.
    pub cumulativity: bool,
}

impl Rules<'_> {
    /// Whether `next` may come right after `before`.
    pub fn allow(&self, before: &Candidate, next: &Candidate) -> bool {
        let a = before.last();
        let b = next.first();
        if !a.fits_before(b) || !before.is_usual(self.words) || !next.is_usual(self.words) {
            return false;
        }
        match (a.kind, b.kind) {
            (EdgeKind::Note, EdgeKind::Note) | (EdgeKind::Hat, EdgeKind::Hat) => false,
            (EdgeKind::Note, _) | (_, EdgeKind::Note) => true,
            // Two such communications amount to a single `co` or `fr`. They are kept only where one
            // is internal and the other external.
            (EdgeKind::Co(first) | EdgeKind::Fr(first), EdgeKind::Co(second))
            | (EdgeKind::Rf(first), EdgeKind::Fr(second)) => first != second,
            (RFE, EdgeKind::Fenced(..)) | (EdgeKind::Fenced(..), RFE) if !self.cumulativity => {
                false
            }
            _ => self.mode_allows(a, b),
        }
    }

    /// Whether the mode's own rules let `b` come right after `a`.
    fn mode_allows(&self, a: Edge, b: Edge) -> bool {
        let has_external = a.is_external() || b.is_external();
        match self.mode {
            Mode::Free => true,
            Mode::Ppo => {
                let communicates_away = b.is_external() && b.kind != EdgeKind::Hat;
                a != b && (communicates_away || !self.orders_all_after(a))
            }
            Mode::Uni => !matches!(
                (a.kind, b.kind),
                (EdgeKind::Po(_), EdgeKind::Po(_)) | (RFE, EdgeKind::Hat) | (EdgeKind::Hat, FRE)
            ),
            Mode::Critical => critical_allows(a, b),
            Mode::Sc => has_external || self.sc_allows(a, b),
            Mode::Default => has_external || default_allows(a, b) || default_allows(b, a),
        }
    }

    /// A branch with an instruction fence orders every later access, so a longer path after it
    /// tests nothing new.
    fn orders_all_after(&self, edge: Edge) -> bool {
        let EdgeKind::Dp(dependency, _) = edge.kind else {
            return false;
        };
        dependency.look_up(self.words).kind == DependencyKind::CtrlFence
    }

    /// Whether two internal edges may meet in [`Mode::Sc`]. Most may only if no safe edge of
    /// program order spans the two.
    fn sc_allows(&self, a: Edge, b: Edge) -> bool {
        let changes = a.changes_location() || b.changes_location();
        let is_safe =
            |edge: Edge| self.is_safe_po(edge.changes_location(), edge.source.dir, edge.target.dir);
        let span_is_safe = self.is_safe_po(changes, a.source.dir, b.target.dir);
        match (a.kind, b.kind) {
            (EdgeKind::Rmw(_), _) | (_, EdgeKind::Rmw(_)) => true,
            (_, EdgeKind::Dp(..)) if forwards(a) => true,
            (EdgeKind::Dp(..), _) if communicates(b) => forwards(b) || !span_is_safe,
            (EdgeKind::Po(_), EdgeKind::Po(_)) => !span_is_safe,
            (EdgeKind::Po(_), EdgeKind::Dp(..)) => !span_is_safe && !is_safe(a),
            (EdgeKind::Dp(..), EdgeKind::Po(_)) => !span_is_safe && !is_safe(b),
            (EdgeKind::Po(_), RFI) => !span_is_safe && is_safe(a),
            (RFI, EdgeKind::Po(_)) => !span_is_safe && is_safe(b),
            _ => false,
        }
    }

    /// Whether plain program order between such accesses is a safe candidate by itself.
    fn is_safe_po(&self, changes_location: bool, source: Dir, target: Dir) -> bool {
        let locality = if changes_location {
            Locality::Different
        } else {
            Locality::Same
        };
        self.safe.iter().any(|candidate| {
            let [edge] = candidate.edges() else {
                return false;
            };
            edge.kind == EdgeKind::Po(locality)
                && edge.source.dir == source
                && edge.target.dir == target
        })
    }
}

/// Whether `b` may follow `a` in a critical cycle. Internal and external edges take turns, except
/// that a write may be passed through on the way to its read, and an atomic operation goes
/// anywhere.
fn critical_allows(a: Edge, b: Edge) -> bool {
    // A communication that ends on a write is `co` or `fr`.
    let reaches_write = a.communication().is_some() && a.target.dir == Dir::W;
    match (a.kind, b.kind) {
        (
            _,
            EdgeKind::Rf(_)
            | EdgeKind::Leave(Communication::Rf)
            | EdgeKind::Back(Communication::Rf),
        ) if reaches_write => true,
        (EdgeKind::Rmw(_), _) | (_, EdgeKind::Rmw(_)) => true,
        _ => a.is_external() != b.is_external(),
    }
}

/// Whether two internal edges may meet in the default mode; the caller tries both orders.
fn default_allows(a: Edge, b: Edge) -> bool {
    match (a.kind, b.kind) {
        (EdgeKind::Rmw(_), _)
        | (EdgeKind::Dp(_, Locality::Different), EdgeKind::Po(Locality::Different)) => true,
        (_, EdgeKind::Po(Locality::Same)) => forwards(a),
        (_, EdgeKind::Dp(..) | EdgeKind::Po(Locality::Different)) => communicates(a),
        _ => false,
    }
}

/// Whether an internal edge is a communication, as program order on one location is unless it joins
/// two reads.
fn communicates(edge: Edge) -> bool {
    let writes = edge.source.dir == Dir::W || edge.target.dir == Dir::W;
    edge.communication().is_some() || (edge.kind == EdgeKind::Po(Locality::Same) && writes)
}

/// Whether an internal edge leads from a write to a read of the same location.
fn forwards(edge: Edge) -> bool {
    communicates(edge) && edge.source.dir == Dir::W && edge.target.dir == Dir::R
}
