//! Reads lists of candidate relaxations: edges, wildcards and `[bracketed,sequences]`.

use crate::edge::{AnnotationId, DependencyId, Edge, End, Kind, Place, RmwId, Scope, spell};
use itertools::{Itertools, iproduct};
use litmuskit_arch::vocabulary::{DependencyKind, Dir, FenceId, Vocabulary};

/// The most sequences that the wildcards of one bracketed candidate may stand for.
const MAX_EXPANSION: usize = 10_000;

/// A sequence of edges that enumeration treats as one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Candidate(pub(crate) Vec<Edge>);

/// Why a list of candidates cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CandidateError {
    /// The word is no edge.
    #[error("`{0}` is not an edge of this architecture (`diy -arch NAME -show edges` lists them)")]
    UnknownEdge(String),
    /// Brackets are unbalanced, nested or empty.
    #[error("the brackets in `{0}` do not pair up around a list of edges")]
    Brackets(String),
    /// No reading of a bracketed sequence has its directions agree.
    #[error(
        "the edges of `{0}` cannot follow one another: each must start with the access that the last one ends on"
    )]
    Directions(String),
    /// A bracketed sequence has too many wildcards.
    #[error("`{0}` stands for more than {MAX_EXPANSION} sequences")]
    TooMany(String),
}

impl CandidateError {
    /// The text at fault.
    pub fn text(&self) -> &str {
        let (Self::UnknownEdge(text)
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
        let length = match rest.strip_prefix('[') {
            Some(_) => {
                rest.find(']')
                    .ok_or_else(|| CandidateError::Brackets(rest.to_owned()))?
                    + 1
            }
            None => rest.find(is_separator).unwrap_or(rest.len()),
        };
        items.push(parse_item(&rest[..length], words)?);
        rest = rest[length..].trim_start_matches(is_separator);
    }
    Ok(items)
}

fn is_separator(c: char) -> bool {
    c == ',' || c == '|' || c.is_whitespace()
}

fn parse_item(item: &str, words: &Vocabulary) -> Result<Vec<Candidate>, CandidateError> {
    let inner = item
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .unwrap_or(item);
    if inner.contains(['[', ']']) || inner.chars().all(is_separator) {
        return Err(CandidateError::Brackets(item.to_owned()));
    }
    let mut sequences = vec![Vec::<Edge>::new()];
    for word in inner
        .split(|c| c != '|' && is_separator(c))
        .filter(|word| !word.is_empty())
    {
        let choices: Vec<_> = word
            .split('|')
            .map(|choice| parse_choice(choice, words))
            .flatten_ok()
            .try_collect()?;
        sequences = iproduct!(&sequences, &choices)
            .filter(|(before, more)| {
                before
                    .last()
                    .zip(more.first())
                    .is_none_or(|(a, b)| a.target.merge(b.source).is_some())
            })
            .map(|(before, more)| [before.as_slice(), more].concat())
            .collect();
        if sequences.len() > MAX_EXPANSION {
            return Err(CandidateError::TooMany(item.to_owned()));
        }
    }
    sequences.retain(|sequence| !sequence.is_empty());
    if sequences.is_empty() {
        return Err(CandidateError::Directions(item.to_owned()));
    }
    Ok(sequences.into_iter().map(Candidate).collect())
}

/// The sequences that one word stands for. A final `?` adds the empty one. Before a fence, `AC`
/// puts `Rfe` first, `BC` puts it last, and `ABC` does both.
fn parse_choice(choice: &str, words: &Vocabulary) -> Result<Vec<Vec<Edge>>, CandidateError> {
    let (word, rfe) = (
        choice.trim_end_matches('?'),
        Edge::new(Kind::Rf(Scope::External), Dir::W, Dir::R),
    );
    let forms = [
        ("", false, false),
        ("AC", true, false),
        ("BC", false, true),
        ("ABC", true, true),
    ];
    let sequences = forms.into_iter().find_map(|(prefix, before, after)| {
        let fits = |edge: &Edge| {
            (prefix.is_empty() || matches!(edge.kind, Kind::Fenced(..)))
                && (!before || edge.source.dir == Dir::R)
                && (!after || edge.target.dir == Dir::W)
        };
        let edges = parse_edge(word.strip_prefix(prefix)?, words)?
            .into_iter()
            .filter(fits);
        let around = |edge| {
            [before.then_some(rfe), Some(edge), after.then_some(rfe)]
                .into_iter()
                .flatten()
                .collect()
        };
        Some(edges.map(around).collect_vec()).filter(|sequences| !sequences.is_empty())
    });
    let mut sequences = sequences.ok_or_else(|| CandidateError::UnknownEdge(choice.to_owned()))?;
    sequences.extend((word != choice).then(Vec::new));
    Ok(sequences)
}

/// The edges that one word stands for.
fn parse_edge(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    if let Some(edges) = bare_edges(word, words) {
        return Some(edges);
    }
    let annotations = || {
        let named = words
            .annotations
            .iter()
            .zip(0..)
            .map(|(a, id)| (a.name, Some(AnnotationId(id))));
        named.chain([(words.plain, None)])
    };
    if let Some((_, annotation)) = annotations().find(|(name, _)| *name == word) {
        let ends = [Dir::W, Dir::R].map(|dir| End { dir, annotation });
        let notes = ends.into_iter().filter(|end| applies(*end, words));
        return Some(
            notes
                .map(|end| Edge {
                    kind: Kind::Note,
                    source: end,
                    target: end,
                })
                .collect(),
        );
    }
    iproduct!(annotations(), annotations()).find_map(
        |((source_name, source), (target_name, target))| {
            let mut edges = bare_edges(
                word.strip_suffix(target_name)?.strip_suffix(source_name)?,
                words,
            )?;
            for edge in &mut edges {
                (edge.source.annotation, edge.target.annotation) = (source, target);
            }
            edges.retain(|edge| applies(edge.source, words) && applies(edge.target, words));
            (!edges.is_empty()).then_some(edges)
        },
    )
}

fn applies(end: End, words: &Vocabulary) -> bool {
    end.annotation
        .and_then(|id| words.annotations[usize::from(id.0)].only)
        .is_none_or(|dir| dir == end.dir)
}

/// The edges that a word with no annotations stands for.
fn bare_edges(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    communications(word)
        .or_else(|| rmws(word, words))
        .or_else(|| dependencies(word, words))
        .or_else(|| {
            let fences = words
                .fences
                .iter()
                .zip(0..)
                .map(|(name, id)| (*name, Some(FenceId(id))));
            fences
                .chain([("Fence", Some(words.full_fence)), ("Po", None)])
                .find_map(|(name, fence)| {
                    let rest = word.strip_prefix(name)?;
                    let &[place, source, target] =
                        if rest.is_empty() { "***" } else { rest }.as_bytes()
                    else {
                        return None;
                    };
                    let kind =
                        |place| fence.map_or(Kind::Po(place), |fence| Kind::Fenced(fence, place));
                    let all = iproduct!(places(place)?, dirs(source)?, dirs(target)?);
                    Some(
                        all.map(|(place, source, target)| {
                            Edge::new(kind(*place), *source, *target)
                        })
                        .collect(),
                    )
                })
        })
}

fn communications(word: &str) -> Option<Vec<Edge>> {
    let (relation, scope) = word.split_at_checked(2)?;
    let scopes: &[Scope] = match scope {
        "e" => &[Scope::External],
        "i" => &[Scope::Internal],
        "" | "*" => &[Scope::Internal, Scope::External],
        _ => return None,
    };
    let edge = |scope: &Scope| match relation {
        "Rf" => Some(Edge::new(Kind::Rf(*scope), Dir::W, Dir::R)),
        "Fr" => Some(Edge::new(Kind::Fr(*scope), Dir::R, Dir::W)),
        "Co" | "Ws" => Some(Edge::new(Kind::Co(*scope), Dir::W, Dir::W)),
        _ => None,
    };
    scopes.iter().map(edge).collect()
}

fn rmws(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    let named = |name: &str, id| {
        name == word || (word == "Rmw" && id == 0) || (word == "Amo" && name.starts_with("Amo."))
    };
    let ids = words
        .rmws
        .iter()
        .zip(0..)
        .filter(|(rmw, id)| named(rmw.name, *id));
    let edges = ids
        .map(|(_, id)| Edge::new(Kind::Rmw(RmwId(id)), Dir::R, Dir::W))
        .collect_vec();
    (!edges.is_empty()).then_some(edges)
}

/// `DpAddrdR` and its kin. `Dp` alone is an address dependency, and `Ctrl` is whichever control
/// dependency orders the target: a branch before a write, and a branch with an instruction fence
/// before a read.
fn dependencies(word: &str, words: &Vocabulary) -> Option<Vec<Edge>> {
    let edges = |rest: &str, choose: &dyn Fn(Dir) -> Option<usize>| {
        let &[place, target] = if rest.is_empty() { "**" } else { rest }.as_bytes() else {
            return None;
        };
        let edges = iproduct!(places(place)?, dirs(target)?).filter_map(|(place, target)| {
            let id = choose(*target)?;
            let possible = words.dependencies[id].kind != DependencyKind::Data || *target == Dir::W;
            possible.then(|| Edge::new(Kind::Dp(DependencyId(id as u8), *place), Dir::R, *target))
        });
        Some(edges.collect_vec()).filter(|edges| !edges.is_empty())
    };
    let of_kind = |kind| {
        words
            .dependencies
            .iter()
            .position(|dependency| dependency.kind == kind)
    };
    if let Some(rest) = word.strip_prefix("Ctrl") {
        return edges(rest, &|dir| {
            of_kind(if dir == Dir::W {
                DependencyKind::Ctrl
            } else {
                DependencyKind::CtrlFence
            })
        });
    }
    let rest = word.strip_prefix("Dp")?;
    let mut named = words.dependencies.iter().enumerate();
    named
        .find_map(|(id, dependency)| edges(rest.strip_prefix(dependency.name)?, &|_| Some(id)))
        .or_else(|| edges(rest, &|_| of_kind(DependencyKind::Addr)))
}

fn places(letter: u8) -> Option<&'static [Place]> {
    match letter {
        b's' => Some(&[Place::Same]),
        b'd' => Some(&[Place::Different]),
        b'*' => Some(&[Place::Same, Place::Different]),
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

/// The name of every edge of an architecture, without wildcards or annotations.
pub fn all_edges(words: &Vocabulary) -> Vec<String> {
    let families = ["Rf", "Fr", "Co", "Po"]
        .iter()
        .chain(words.fences)
        .map(|name| name.to_string());
    let families = families.chain(
        words
            .dependencies
            .iter()
            .map(|dependency| format!("Dp{}", dependency.name)),
    );
    let families = families.chain(words.rmws.iter().map(|rmw| rmw.name.to_owned()));
    families
        .flat_map(|word| bare_edges(&word, words).unwrap_or_default())
        .map(|edge| edge.name(words))
        .collect()
}
