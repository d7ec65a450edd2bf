//! Reads the name of one edge, such as `Rfe`, `LwSyncdW*` or `PodWRLA`. With wildcards, a word
//! stands for several edges.

use crate::edge::{
    AnnotationId, Communication, DependencyId, Edge, EdgeKind, End, Locality, RmwId, ThreadScope,
};
use crate::part::Part;
use itertools::iproduct;
use litmuskit_arch::ir::Width;
use litmuskit_arch::vocabulary::{DependencyKind, Dir, FenceId, Vocabulary};

/// The edges that one word stands for. It is the name of an edge, an annotation by itself, or the
/// name of an edge followed by an annotation for each end.
pub(crate) fn parse_edge(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    if let Some(edges) = bare_edges(word, words) {
        return Some(edges);
    }
    let marks = marks(words, Some(Width::Double));
    if let Some(mark) = marks.iter().find(|mark| mark.name == word) {
        return Some(notes(mark, words));
    }
    iproduct!(&marks, &marks)
        .find_map(|(source, target)| annotated_edges(word, source, target, words))
}

/// What can be said of one access: an annotation, a part, both or neither.
struct Mark {
    name: String,
    /// A read that has them.
    end: End,
}

impl Mark {
    fn on(&self, dir: Dir) -> End {
        End { dir, ..self.end }
    }
}

/// Every mark, with the parts of a location of any given `width`. That of a plain access is last.
fn marks(words: &Vocabulary, width: Option<Width>) -> Vec<Mark> {
    let ids = (0..words.annotations.len() as u8).map(AnnotationId);
    let mut marks = Vec::new();
    for annotation in ids.map(Some).chain([None]) {
        let mut parts = Vec::new();
        if let Some(width) = width
            && let Some(mixed) = words.mixed_sizes
            && (annotation.is_none() || mixed.joiner.is_some())
        {
            parts.extend(Part::all_of(width).map(Some));
        }
        parts.push(None);
        for part in parts {
            let end = End {
                dir: Dir::R,
                annotation,
                part,
            };
            let name = end.mark(words).into_owned();
            marks.push(Mark { name, end });
        }
    }
    marks
}

/// The name of every annotation of an architecture. With the `width` of locations, those of mixed
/// sizes are among them.
pub fn all_annotations(words: &Vocabulary, width: Option<Width>) -> Vec<String> {
    let marks = marks(words, width).into_iter();
    let marked = marks.filter(|mark| mark.end.is_marked());
    marked.map(|mark| mark.name).collect()
}

/// The name of every edge of an architecture, without wildcards or annotations.
pub fn all_edges(words: &Vocabulary) -> Vec<String> {
    let mut families = Vec::from(["Rf", "Fr", "Co", "Hat"].map(String::from));
    for relation in ["Rf", "Fr", "Co"] {
        families.extend([format!("{relation}Leave"), format!("{relation}Back")]);
    }
    families.push("Po".into());
    families.extend(words.fences.iter().map(|&name| name.to_owned()));
    for dependency in words.dependencies {
        families.push(format!("Dp{}", dependency.name));
    }
    families.extend(words.rmws.iter().map(|rmw| rmw.name.to_owned()));
    families
        .iter()
        .flat_map(|family| bare_edges(family, words).unwrap_or_default())
        .map(|edge| edge.name(words))
        .collect()
}

fn non_empty(edges: Vec<Edge>) -> Option<Vec<Edge>> {
    if edges.is_empty() { None } else { Some(edges) }
}

/// Whether an end's annotation may go on an access in its direction.
fn applies(end: End, words: &Vocabulary) -> bool {
    let only = end.annotation.and_then(|id| id.look_up(words).only);
    only.is_none_or(|dir| dir == end.dir)
}

/// An annotation by itself, for each direction that it applies to.
fn notes(mark: &Mark, words: &Vocabulary) -> Vec<Edge> {
    let mut notes = Vec::new();
    for dir in [Dir::W, Dir::R] {
        let end = mark.on(dir);
        if applies(end, words) {
            notes.push(Edge {
                kind: EdgeKind::Note,
                source: end,
                target: end,
            });
        }
    }
    notes
}

/// The edges that a word stands for, if it ends in the names of these two annotations.
fn annotated_edges(
    word: &str,
    source: &Mark,
    target: &Mark,
    words: &Vocabulary,
) -> Option<Vec<Edge>> {
    let bare = word
        .strip_suffix(&target.name)?
        .strip_suffix(&source.name)?;
    let mut edges = bare_edges(bare, words)?;
    for edge in &mut edges {
        edge.source = source.on(edge.source.dir);
        edge.target = target.on(edge.target.dir);
    }
    edges.retain(|edge| applies(edge.source, words) && applies(edge.target, words));
    non_empty(edges)
}

/// The edges that a word with no annotations stands for.
fn bare_edges(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    communications(word)
        .or_else(|| rmws(word, words))
        .or_else(|| dependencies(word, words))
        .or_else(|| program_orders(word, words))
        .or_else(|| all_orders(word, words))
}

/// `allRW` and its kin: plain program order, every dependency and every fence, to another location.
fn all_orders(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    let ends = word.strip_prefix("all").filter(|ends| ends.len() == 2)?;
    let letters = format!("d{ends}");
    let mut edges = order_edges(&letters, EdgeKind::Po)?;
    if let Some(target) = ends.strip_prefix(['R', '*']) {
        for id in (0..words.dependencies.len() as u8).map(DependencyId) {
            let dependencies = dependency_edges(&format!("d{target}"), words, |_| Some(id));
            edges.extend(dependencies.unwrap_or_default());
        }
    }
    for fence in (0..words.fences.len() as u8).rev().map(FenceId) {
        edges.extend(order_edges(&letters, |locality| {
            EdgeKind::Fenced(fence, locality)
        })?);
    }
    Some(edges)
}

/// `Rfe`, `RfLeave`, `Hat` and their kin. `Ws` is another name for `Co`.
fn communications(word: &str) -> Option<Vec<Edge>> {
    if word == "Hat" {
        return Some(vec![Edge::new(EdgeKind::Hat, Dir::R, Dir::R)]);
    }
    let relation = match word.get(..2)? {
        "Rf" => Communication::Rf,
        "Fr" => Communication::Fr,
        "Co" | "Ws" => Communication::Co,
        _ => return None,
    };
    let internal = relation.kind(ThreadScope::Internal);
    let external = relation.kind(ThreadScope::External);
    let kinds: &[EdgeKind] = match &word[2..] {
        "e" => &[external],
        "i" => &[internal],
        "" | "*" => &[internal, external],
        "Leave" => &[EdgeKind::Leave(relation)],
        "Back" => &[EdgeKind::Back(relation)],
        _ => return None,
    };
    Some(kinds.iter().map(|&kind| relation.edge(kind)).collect())
}

/// A read-modify-write by its name. `Rmw` is the architecture's first, and `Amo` is each whose name
/// starts with `Amo.`.
fn rmws(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    let mut edges = Vec::new();
    for (id, rmw) in (0..).zip(words.rmws) {
        let is_in_group = match word {
            "Rmw" => id == 0,
            "Amo" => rmw.name.starts_with("Amo."),
            _ => false,
        };
        if is_in_group || rmw.name == word {
            edges.push(Edge::new(EdgeKind::Rmw(RmwId(id)), Dir::R, Dir::W));
        }
    }
    non_empty(edges)
}

/// `DpAddrdR` and its kin. `Dp` alone is an address dependency, and `Ctrl` is whichever control
/// dependency orders the target: a branch before a write, and a branch with an instruction fence
/// before a read.
fn dependencies(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    let first_of_kind = |kind| {
        let mut dependencies = words.dependencies.iter();
        let index = dependencies.position(|dependency| dependency.kind == kind)?;
        Some(DependencyId(index as u8))
    };
    if let Some(letters) = word.strip_prefix("Ctrl") {
        let branch = first_of_kind(DependencyKind::Ctrl);
        return dependency_edges(letters, words, |target| match target {
            Dir::W => branch,
            // C has no instruction fence.
            Dir::R => first_of_kind(DependencyKind::CtrlFence).or(branch),
        });
    }
    let rest = word.strip_prefix("Dp")?;
    for (id, dependency) in (0..).map(DependencyId).zip(words.dependencies) {
        if let Some(letters) = rest.strip_prefix(dependency.name)
            && let Some(edges) = dependency_edges(letters, words, |_| Some(id))
        {
            return Some(edges);
        }
    }
    dependency_edges(rest, words, |_| first_of_kind(DependencyKind::Addr))
}

/// The dependencies that the last `letters` of a name, such as `dR`, stand for. `dependency_to`
/// says which dependency it is, for each direction of the target.
fn dependency_edges(
    letters: &str,
    words: &Vocabulary,
    dependency_to: impl Fn(Dir) -> Option<DependencyId>,
) -> Option<Vec<Edge>> {
    let [locality, target] = letters_or_wildcards(letters)?;
    let mut edges = Vec::new();
    for (&locality, &target) in iproduct!(localities(locality)?, dirs(target)?) {
        let Some(id) = dependency_to(target) else {
            continue;
        };
        // A read has no data that could depend on anything.
        let is_data = id.look_up(words).kind == DependencyKind::Data;
        if !is_data || target == Dir::W {
            edges.push(Edge::new(EdgeKind::Dp(id, locality), Dir::R, target));
        }
    }
    non_empty(edges)
}

/// `PodWR`, `LwSyncdWW` and their kin. `Fence` is the architecture's strongest.
fn program_orders(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    let named = words.fences.iter().copied().zip((0..).map(FenceId));
    for (name, fence) in named.chain([("Fence", words.default_fence)]) {
        if let Some(letters) = word.strip_prefix(name)
            && let Some(edges) = order_edges(letters, |locality| EdgeKind::Fenced(fence, locality))
        {
            return Some(edges);
        }
    }
    order_edges(word.strip_prefix("Po")?, EdgeKind::Po)
}

/// The edges of one kind that the last `letters` of a name, such as `dWR`, stand for.
fn order_edges(letters: &str, kind: impl Fn(Locality) -> EdgeKind) -> Option<Vec<Edge>> {
    let [locality, source, target] = letters_or_wildcards(letters)?;
    let readings = iproduct!(localities(locality)?, dirs(source)?, dirs(target)?);
    let edges =
        readings.map(|(&locality, &source, &target)| Edge::new(kind(locality), source, target));
    Some(edges.collect())
}

/// The `N` letters that end a name. If they are left out, each is a wildcard.
fn letters_or_wildcards<const N: usize>(letters: &str) -> Option<[u8; N]> {
    if letters.is_empty() {
        return Some([b'*'; N]);
    }
    letters.as_bytes().try_into().ok()
}

fn localities(letter: u8) -> Option<&'static [Locality]> {
    match letter {
        b's' => Some(&[Locality::Same]),
        b'd' => Some(&[Locality::Different]),
        b'*' => Some(&[Locality::Same, Locality::Different]),
        _ => None,
    }
}

fn dirs(letter: u8) -> Option<&'static [Dir]> {
    match letter {
        b'W' => Some(&[Dir::W]),
        b'R' => Some(&[Dir::R]),
        b'*' => Some(&[Dir::W, Dir::R]),
        _ => None,
    }
}
