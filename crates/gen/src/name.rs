//! Families and descriptive names: `MP`, and `MP+lwsync+addr`.

use crate::cycle::Cycle;
use crate::edge::ThreadScope::{External, Internal};
use crate::edge::{Edge, EdgeKind, Locality, fence_name};
use crate::rotation::Label;
use itertools::Itertools;
use litmuskit_arch::vocabulary::Vocabulary;
use rustc_hash::FxHashMap;

/// The families that the literature has a name for, each with that name.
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
        .format_with("+", |label, write| write(&format_args!("{label:?}")))
        .to_string();
    if let Some(nickname) = look_up(NICKNAMES, &name) {
        return nickname.into();
    }
    if cycle.locations() == 1
        && let Some(nickname) = look_up(COHERENCE_NICKNAMES, &name)
    {
        return nickname.into();
    }
    name
}

fn look_up(nicknames: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    let &(_, nickname) = nicknames.iter().find(|&&(long, _)| long == name)?;
    Some(nickname)
}

/// The family, then a tag for each thread's internal edges, then the annotations of threads that
/// have no such edge.
pub fn descriptive_name(cycle: &Cycle, words: &Vocabulary) -> String {
    let mut tags = Vec::new();
    let mut lone_annotations = Vec::new();
    for thread in cycle.threads() {
        match thread {
            [only] => lone_annotations.push(only.source),
            _ => tags.push(thread_tag(thread, words)),
        }
    }

    let mut name = family(cycle);
    match tags.iter().all_equal_value() {
        // Plain program order goes without saying, as does one location in a coherence test.
        Ok(tag) if tag == "po" || (tag == "pos" && name.starts_with("Co")) => {}
        // A tag that several threads share is written once, in the plural.
        Ok(tag) if tags.len() > 1 => name.extend(["+", tag, "s"]),
        _ => {
            for tag in &tags {
                name.extend(["+", tag]);
            }
        }
    }
    if lone_annotations.iter().any(|end| end.is_marked()) {
        name.push('+');
        for end in lone_annotations {
            name.push_str(&end.mark(words));
        }
    }
    name
}

/// The tags of a thread's internal edges, with dashes between them.
fn thread_tag(thread: &[Edge], words: &Vocabulary) -> String {
    // The last edge ends the thread, unless the cycle stays in it.
    let is_ended = thread[thread.len() - 1].is_external();
    let internal = thread.len() - usize::from(is_ended);
    thread
        .iter()
        .circular_tuple_windows()
        .take(internal)
        .map(|(&edge, &next)| edge_tag(edge, next, words))
        .join("-")
}

/// The tag of an internal edge, or of one in a detour, which `next` follows.
fn edge_tag(edge: Edge, next: Edge, words: &Vocabulary) -> String {
    let stem = match edge.kind {
        EdgeKind::Rf(Internal) => "rfi",
        EdgeKind::Fr(Internal) => "fri",
        EdgeKind::Co(Internal) => "coi",
        EdgeKind::Rf(External) => "rfe",
        EdgeKind::Fr(External) => "fre",
        EdgeKind::Co(External) => "coe",
        EdgeKind::Hat => "hat",
        EdgeKind::Leave(relation) => &format!("[{}", relation.name()),
        EdgeKind::Back(relation) => &format!("{}]", relation.name()),
        EdgeKind::Po(_) => "po",
        EdgeKind::Fenced(fence, _) => fence_name(words, fence),
        EdgeKind::Dp(dependency, _) => dependency.look_up(words).name,
        EdgeKind::Rmw(rmw) => rmw.look_up(words).tag,
        EdgeKind::Note => unreachable!("a cycle holds no annotation by itself"),
    };
    let mut tag = stem.to_lowercase();
    if edge.locality() == Some(Locality::Same) {
        tag.push('s');
    }
    // The direction is spelt out only where neither edge implies it.
    if edge.is_program_order() && matches!(next.kind, EdgeKind::Po(_) | EdgeKind::Fenced(..)) {
        tag.push(edge.target.dir.letter());
    }
    let mut marks = String::new();
    edge.write_marks(words, &mut marks);
    tag + &marks.to_lowercase()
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
        let numbered = |stem: &str, number: usize| format!("{stem}{number:0digits$}");
        if self.numeric
            && let Some(base) = &self.base
        {
            let numbers = 0..cycles.len();
            return numbers.map(|number| numbered(base, number)).collect();
        }
        let mut uses = FxHashMap::<String, usize>::default();
        let mut names = Vec::with_capacity(cycles.len());
        for cycle in cycles {
            let stem = self.stem(cycle, words);
            let earlier_uses = uses.entry(stem.clone()).or_default();
            if self.numeric || *earlier_uses > 0 {
                names.push(numbered(&stem, *earlier_uses));
            } else {
                names.push(stem);
            }
            *earlier_uses += 1;
        }
        names
    }

    /// A cycle's name before any number, unless all are numbered after one base.
    fn stem(&self, cycle: &Cycle, words: &Vocabulary) -> String {
        if self.numeric {
            return family(cycle);
        }
        let name = descriptive_name(cycle, words);
        match &self.base {
            Some(base) => name.replacen(&family(cycle), base, 1),
            None => name,
        }
    }
}
