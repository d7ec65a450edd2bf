//! Families and descriptive names: `MP`, and `MP+lwsync+addr`.

use crate::cycle::{Cycle, Label};
use crate::edge::{Edge, Kind, Place, annotation_name};
use itertools::Itertools;
use litmuskit_arch::vocabulary::Vocabulary;
use rustc_hash::FxHashMap;

/// The families that the literature has a name for.
const NICKNAMES: &[(&str, &str)] = &[
    ("WW+WW", "2+2W"),
    ("RW+RW", "LB"),
    ("WW+RR", "MP"),
    ("WW+WR", "R"),
    ("WW+RW", "S"),
    ("WR+WR", "SB"),
    ("WW+WW+WW", "3.2W"),
    ("RW+RW+RW", "3.LB"),
    ("WR+WR+WR", "3.SB"),
    ("WW+RW+RR", "ISA2"),
    ("W+RR+WR", "RWC"),
    ("WW+RR+WR", "W+RWC"),
    ("W+RW+RR", "WRC"),
    ("W+RR+WW", "WRR+2W"),
    ("W+RW+WW", "WRW+2W"),
    ("W+RW+WR", "WRW+WR"),
    ("W+RW+RW", "WWC"),
    ("WW+RW+WR", "Z6.0"),
    ("WW+WW+RW", "Z6.1"),
    ("WW+RW+RW", "Z6.2"),
    ("WW+WW+RR", "Z6.3"),
    ("WW+WR+WR", "Z6.4"),
    ("WW+WW+WR", "Z6.5"),
    ("W+RR+W+RR", "IRIW"),
    ("W+RR+W+RW", "IRRWIW"),
    ("W+RW+W+RW", "IRWIW"),
];

/// The coherence tests, which are the cycles of these families that stay on one location.
const COHERENCE_NICKNAMES: &[(&str, &str)] = &[
    ("W+RR", "CoRR"),
    ("W+RW", "CoRW2"),
    ("W+WR", "CoWR"),
    ("WW", "CoWW"),
    ("RW", "CoRW1"),
    ("WR", "CoWR0"),
];

/// The cycle's family: the first and last access of each thread, or the nickname for those.
pub fn family(cycle: &Cycle) -> String {
    let labels = cycle.threads().map(Label::of).collect_vec();
    if labels.len() > 3 && labels.iter().all_equal() {
        match labels[0] {
            Label::WW => return format!("{}.2W", labels.len()),
            Label::RW => return format!("{}.LB", labels.len()),
            Label::WR => return format!("{}.SB", labels.len()),
            _ => {}
        }
    }
    let name = labels
        .iter()
        .format_with("+", |label, f| f(&format_args!("{label:?}")))
        .to_string();
    let coherence = if cycle.locations() == 1 {
        COHERENCE_NICKNAMES
    } else {
        &[]
    };
    NICKNAMES
        .iter()
        .chain(coherence)
        .find(|(long, _)| *long == name)
        .map_or(name, |(_, short)| short.to_string())
}

/// The family, then a tag for each thread's internal edges, then the annotations of threads that
/// have no such edge.
pub fn descriptive_name(cycle: &Cycle, words: &Vocabulary) -> String {
    let mut name = family(cycle);
    let tags = cycle
        .threads()
        .filter(|thread| thread.len() > 1)
        .map(|thread| thread_tag(thread, words))
        .collect_vec();
    match tags.iter().all_equal_value() {
        Err(None) => {}
        Ok(tag) if tag == "po" || (tag == "pos" && name.starts_with("Co")) => {}
        Ok(tag) if tags.len() > 1 => name.extend(["+", tag, "s"]),
        _ => name.extend(tags.iter().flat_map(|tag| ["+", tag])),
    }
    let lone = cycle
        .threads()
        .filter(|thread| thread.len() == 1)
        .map(|thread| thread[0].source.annotation)
        .collect_vec();
    if lone.iter().any(Option::is_some) {
        name.push('+');
        name.extend(
            lone.into_iter()
                .map(|annotation| annotation_name(words, annotation)),
        );
    }
    name
}

fn thread_tag(thread: &[Edge], words: &Vocabulary) -> String {
    let tags = thread
        .iter()
        .circular_tuple_windows()
        .filter(|(edge, _)| !edge.is_external())
        .map(|(edge, next)| {
            let (stem, place) = match edge.kind {
                Kind::Rf(_) => ("rfi", None),
                Kind::Fr(_) => ("fri", None),
                Kind::Co(_) => ("coi", None),
                Kind::Po(place) => ("po", Some(place)),
                Kind::Fenced(fence, place) => (words.fences[usize::from(fence.0)], Some(place)),
                Kind::Dp(dependency, place) => (
                    words.dependencies[usize::from(dependency.0)].name,
                    Some(place),
                ),
                Kind::Rmw(rmw) => (words.rmws[usize::from(rmw.0)].tag, None),
                Kind::Note => unreachable!("a cycle holds no annotation by itself"),
            };
            let mut tag = stem.to_lowercase();
            if place == Some(Place::Same) {
                tag.push('s');
            }
            // The direction is spelt out only where neither edge implies it.
            if place.is_some() && matches!(next.kind, Kind::Po(_) | Kind::Fenced(..)) {
                tag.push(edge.target.dir.letter());
            }
            tag + &edge.annotation_names(words).concat().to_lowercase()
        });
    tags.format("-").to_string()
}

/// How a batch names its tests.
#[derive(Clone, Debug)]
pub struct Naming {
    /// What stands in place of the family.
    pub base: Option<String>,
    /// Whether names are a base and a number, rather than descriptive.
    pub numeric: bool,
    /// The least number of digits in a number.
    pub digits: usize,
}

impl Default for Naming {
    fn default() -> Self {
        Naming {
            base: None,
            numeric: true,
            digits: 3,
        }
    }
}

impl Naming {
    /// A distinct name for each cycle. A descriptive name that is taken gets a number, from 1.
    pub fn names(&self, cycles: &[Cycle], words: &Vocabulary) -> Vec<String> {
        let digits = self.digits;
        if let (true, Some(base)) = (self.numeric, &self.base) {
            return (0..cycles.len())
                .map(|number| format!("{base}{number:0digits$}"))
                .collect();
        }
        let mut uses = FxHashMap::<String, usize>::default();
        let name = |cycle| {
            let stem = match &self.base {
                _ if self.numeric => family(cycle),
                Some(base) => descriptive_name(cycle, words).replacen(&family(cycle), base, 1),
                None => descriptive_name(cycle, words),
            };
            let number = *uses
                .entry(stem.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            if number == 0 && !self.numeric {
                stem
            } else {
                format!("{stem}{number:0digits$}")
            }
        };
        cycles.iter().map(name).collect()
    }
}
