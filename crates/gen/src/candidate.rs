//! Reads lists of candidate relaxations: edges, wildcards and `[bracketed,sequences]`.

use crate::edge::{Communication, Edge, EdgeKind, End, ThreadScope, spell};
use crate::part::Part;
use crate::word::parse_edge;
use itertools::iproduct;
use litmuskit_arch::vocabulary::{Dir, Vocabulary};

/// The most sequences that the wildcards of one bracketed candidate may stand for.
const MOST_EXPANSION: usize = 10_000;

/// A sequence of edges that enumeration treats as one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Candidate(Vec<Edge>);

/// Why a list of candidates cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CandidateError {
    /// The word is no edge.
    #[error("`{0}` is not an edge of this architecture (`diy -arch NAME -show edges` lists them)")]
    UnknownEdge(String),
    /// The word is an edge or an annotation of diy7's, which is not supported.
    #[error("not supported: `{0}`, which is {1} in diy7")]
    Unsupported(String, &'static str),
    /// Brackets are unbalanced, nested or empty.
    #[error("the brackets in `{0}` do not pair up around a list of edges")]
    Brackets(String),
    /// No reading of a bracketed sequence has its directions agree.
    #[error(
        "the edges of `{0}` cannot follow one another: each must start with the access that the \
         last one ends on"
    )]
    Directions(String),
    /// A bracketed sequence has too many wildcards.
    #[error("`{0}` stands for more than {MOST_EXPANSION} sequences")]
    TooMany(String),
}

impl CandidateError {
    /// The text at fault.
    pub fn text(&self) -> &str {
        let (Self::UnknownEdge(text)
        | Self::Unsupported(text, _)
        | Self::Brackets(text)
        | Self::Directions(text)
        | Self::TooMany(text)) = self;
        text
    }
}

impl Candidate {
    /// Its name: an edge's, or several in brackets.
    pub fn name(&self, words: &Vocabulary) -> String {
        let names = spell(&self.0, words, ',');
        if self.0.len() == 1 {
            names
        } else {
            format!("[{names}]")
        }
    }

    /// What decides the order in which enumeration tries it. An annotation by itself has no
    /// direction in the text, so the one that it was given here does not count.
    pub(crate) fn rank(&self) -> Vec<Edge> {
        let mut edges = self.0.clone();
        for edge in &mut edges {
            if edge.kind == EdgeKind::Note {
                edge.source.dir = Dir::W;
                edge.target.dir = Dir::W;
            }
        }
        edges
    }

    /// The parts of locations that it names.
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        self.ends().filter_map(|end| end.part)
    }

    /// Whether each of its annotations is on an access of a direction that a search gives it.
    pub(crate) fn is_usual(&self, words: &Vocabulary) -> bool {
        self.ends().all(|end| {
            let usual = end.annotation.and_then(|id| id.look_up(words).usual);
            usual.is_none_or(|dir| dir == end.dir)
        })
    }

    fn ends(&self) -> impl Iterator<Item = End> {
        self.0.iter().flat_map(|edge| [edge.source, edge.target])
    }

    /// It has at least one.
    pub(crate) fn edges(&self) -> &[Edge] {
        &self.0
    }

    pub(crate) fn first(&self) -> Edge {
        self.0[0]
    }

    pub(crate) fn last(&self) -> Edge {
        self.0[self.0.len() - 1]
    }
}

/// Reads a list separated by commas, spaces or `|`. Each item gives all the candidates that its
/// wildcards stand for.
pub fn parse_list(text: &str, words: &Vocabulary) -> Result<Vec<Vec<Candidate>>, CandidateError> {
    let mut items = Vec::new();
    let mut rest = text.trim_start_matches(is_separator);
    while !rest.is_empty() {
        let length = if rest.starts_with('[') {
            let Some(close) = rest.find(']') else {
                return Err(CandidateError::Brackets(rest.to_owned()));
            };
            close + 1
        } else {
            rest.find(is_separator).unwrap_or(rest.len())
        };
        let (item, after) = rest.split_at(length);
        items.push(parse_item(item, words)?);
        rest = after.trim_start_matches(is_separator);
    }
    Ok(items)
}

fn is_separator(character: char) -> bool {
    character == ',' || character == '|' || character.is_whitespace()
}

/// The candidates that a word or a bracketed sequence stands for. Inside brackets, `|` separates
/// alternatives for one position.
fn parse_item(item: &str, words: &Vocabulary) -> Result<Vec<Candidate>, CandidateError> {
    let inner = item
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .unwrap_or(item);
    if inner.contains(['[', ']']) || inner.chars().all(is_separator) {
        return Err(CandidateError::Brackets(item.to_owned()));
    }
    let positions = inner
        .split(|character| character != '|' && is_separator(character))
        .filter(|position| !position.is_empty());
    let mut sequences = vec![Vec::new()];
    for position in positions {
        let mut endings = Vec::new();
        for alternative in position.split('|') {
            endings.extend(parse_alternative(alternative, words)?);
        }
        sequences = iproduct!(&sequences, &endings)
            .filter(|(start, ending)| can_join(start, ending))
            .map(|(start, ending)| [start.as_slice(), ending].concat())
            .collect();
        if sequences.len() > MOST_EXPANSION {
            return Err(CandidateError::TooMany(item.to_owned()));
        }
    }
    sequences.retain(|sequence| !sequence.is_empty());
    if sequences.is_empty() {
        return Err(CandidateError::Directions(item.to_owned()));
    }
    Ok(sequences.into_iter().map(Candidate).collect())
}

/// Whether one sequence can follow another. An empty one fits anything.
fn can_join(start: &[Edge], ending: &[Edge]) -> bool {
    match (start.last(), ending.first()) {
        (Some(last), Some(first)) => last.fits_before(*first),
        _ => true,
    }
}

/// The sequences that one word stands for. A final `?` adds the empty one.
fn parse_alternative(text: &str, words: &Vocabulary) -> Result<Vec<Vec<Edge>>, CandidateError> {
    let word = text.trim_end_matches('?');
    let mut sequences: Vec<Vec<Edge>> = Vec::new();
    for edge in parse_edge(word, words).unwrap_or_default() {
        sequences.push(vec![edge]);
    }
    for cumulativity in CUMULATIVITIES {
        if sequences.is_empty() {
            sequences = cumulativity.sequences(word, words);
        }
    }
    if sequences.is_empty() {
        sequences = detours(word);
    }
    if sequences.is_empty() {
        return Err(match unsupported_meaning(word) {
            Some(meaning) => CandidateError::Unsupported(text.to_owned(), meaning),
            None => CandidateError::UnknownEdge(text.to_owned()),
        });
    }
    let is_optional = word != text;
    if is_optional {
        sequences.push(Vec::new());
    }
    Ok(sequences)
}

/// What diy7 means by a word that stands for nothing here, if that is known.
fn unsupported_meaning(word: &str) -> Option<&'static str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    match word {
        "R" | "W" | "Read" | "Write" => Some("a constraint on the direction of an access"),
        "Store" => Some("a further store"),
        "Amo.Safe" => Some("a choice of atomic operations"),
        _ if starts(&["ClFlush"]) => Some("a cache flush"),
        _ if starts(&["GCSB"]) => Some("a barrier of the guarded control stack"),
        _ if starts(&["NT"]) => Some("a non-temporal store"),
        _ if starts(&["Pa"]) => Some("an access to a pair"),
        _ if starts(&["Pte", "TLBI"]) => Some("an operation on page tables"),
        _ => None,
    }
}

/// `DetourRW` and its kin: two accesses of one thread to one location, with a write of another
/// thread between them. With one letter, that is the first access and the second is a read.
fn detours(word: &str) -> Vec<Vec<Edge>> {
    let [source, target] = match word.strip_prefix("Detour").map(str::as_bytes) {
        Some(&[source]) => [source, b'R'],
        Some(&[source, target]) => [source, target],
        _ => return Vec::new(),
    };
    let is_meant = |letter: u8, dir: Dir| letter == b'*' || char::from(letter) == dir.letter();
    let leaves = [Communication::Co, Communication::Fr].map(|by| by.edge(EdgeKind::Leave(by)));
    let backs = [Communication::Co, Communication::Rf].map(|by| by.edge(EdgeKind::Back(by)));
    let mut sequences = Vec::new();
    for (leave, back) in iproduct!(leaves, backs) {
        if is_meant(source, leave.source.dir) && is_meant(target, back.target.dir) {
            sequences.push(vec![leave, back]);
        }
    }
    sequences
}

/// A prefix to the name of a fence, which puts `Rfe` on one side of the fence or on both.
struct Cumulativity {
    prefix: &'static str,
    rfe_before: bool,
    rfe_after: bool,
}

const CUMULATIVITIES: [Cumulativity; 3] = [
    Cumulativity {
        prefix: "AC",
        rfe_before: true,
        rfe_after: false,
    },
    Cumulativity {
        prefix: "BC",
        rfe_before: false,
        rfe_after: true,
    },
    Cumulativity {
        prefix: "ABC",
        rfe_before: true,
        rfe_after: true,
    },
];

impl Cumulativity {
    /// The sequences that a word stands for; none unless it is this prefix and a fence.
    fn sequences(&self, word: &str, words: &Vocabulary) -> Vec<Vec<Edge>> {
        let Some(rest) = word.strip_prefix(self.prefix) else {
            return Vec::new();
        };
        let edges = parse_edge(rest, words).unwrap_or_default().into_iter();
        edges.filter_map(|edge| self.around(edge)).collect()
    }

    /// An edge with `Rfe` beside it, if it is a fence and their directions agree.
    fn around(&self, edge: Edge) -> Option<Vec<Edge>> {
        if !matches!(edge.kind, EdgeKind::Fenced(..)) {
            return None;
        }
        let rfe = Edge::new(EdgeKind::Rf(ThreadScope::External), Dir::W, Dir::R);
        let mut sequence = vec![edge];
        if self.rfe_before {
            sequence.insert(0, rfe);
        }
        if self.rfe_after {
            sequence.push(rfe);
        }
        let mut neighbours = sequence.array_windows();
        let fits = neighbours.all(|[edge, next]| edge.fits_before(*next));
        fits.then_some(sequence)
    }
}
