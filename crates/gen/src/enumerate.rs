//! Finds every cycle that a set of candidates makes, within bounds.

use crate::candidate::Candidate;
use crate::cycle::{Cycle, MOST_EDGES, Shaping};
use crate::detour::{Crossings, threads_of_accesses};
use crate::edge::{Edge, EdgeKind};
use crate::mode::{Mode, Rules};
use crate::part::Sizing;
use itertools::Itertools;
use litmuskit_arch::vocabulary::Vocabulary;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::ops::{Range, RangeInclusive};

/// The most cycles that one enumeration may give.
pub const MOST_CYCLES: usize = 5_000_000;

/// The most partial cycles that one enumeration may try: some tens of seconds' worth.
const MOST_STEPS: u64 = 2_000_000_000;

/// What to enumerate.
#[derive(Clone, Debug)]
pub struct CycleQuery {
    /// The candidates under test: a cycle holds one at least, unless there are none.
    pub relax: Vec<Candidate>,
    /// The candidates that complete a cycle.
    pub safe: Vec<Candidate>,
    /// Sequences of which a cycle must hold one, if there are any. They do not count towards its
    /// size.
    pub prefixes: Vec<Candidate>,
    /// Sequences that no cycle may hold.
    pub reject: Vec<Candidate>,
    /// Which candidate may follow which.
    pub mode: Mode,
    /// How many candidates a cycle has.
    pub size: RangeInclusive<usize>,
    /// How many threads a cycle has.
    pub threads: RangeInclusive<usize>,
    /// The most accesses in a thread.
    pub accesses: usize,
    /// How many different relaxed candidates a cycle holds, if it may hold several.
    pub mix: Option<RangeInclusive<usize>>,
    /// Whether a fence may stand next to `Rfe`.
    pub cumulativity: bool,
    /// Whether a cycle may stay on one location in any mode.
    pub one_location: bool,
    /// The sizes of accesses.
    pub sizing: Sizing,
}

impl Default for CycleQuery {
    fn default() -> Self {
        CycleQuery {
            relax: Vec::new(),
            safe: Vec::new(),
            prefixes: Vec::new(),
            reject: Vec::new(),
            mode: Mode::Default,
            size: 1..=6,
            threads: 1..=4,
            accesses: 4,
            mix: None,
            cumulativity: true,
            one_location: false,
            sizing: Sizing::default(),
        }
    }
}

/// The result of an enumeration.
#[derive(Clone, Debug)]
pub struct Enumeration {
    /// The cycles, each once, in the order found.
    pub cycles: Vec<Cycle>,
    /// How many more the caller's filter left out.
    pub left_out: usize,
    /// The relaxed candidates that are in none of the cycles.
    pub unused: Vec<Candidate>,
}

/// An enumeration is too large to finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the enumeration passes its limit of {MOST_CYCLES} cycles or {MOST_STEPS} steps: lower -size, \
     -nprocs or -ins, or list fewer candidates"
)]
pub struct TooLarge;

impl CycleQuery {
    /// Enumerates the cycles for which `keep` holds.
    pub fn run(
        &self,
        words: &Vocabulary,
        keep: impl Fn(&Cycle) -> bool,
    ) -> Result<Enumeration, TooLarge> {
        let pieces = CyclePieces::of(self, words);
        let mut enumerator = Enumerator {
            query: self,
            words,
            keep: &keep,
            pieces: &pieces,
            predecessors: Vec::new(),
            path: Vec::new(),
            steps: 0,
            seen: FxHashMap::default(),
            is_used: vec![false; pieces.relaxed.len()],
            cycles: Vec::new(),
            left_out: 0,
        };
        if self.mix.is_some() || pieces.relaxed.is_empty() {
            enumerator.enumerate(pieces.relaxed.clone())?;
        } else {
            for alike in pieces.relaxations.chunk_by(|one, other| one == other) {
                let first = alike[0];
                enumerator.enumerate(first..first + alike.len())?;
            }
        }
        Ok(Enumeration {
            unused: enumerator.unused(),
            cycles: enumerator.cycles,
            left_out: enumerator.left_out,
        })
    }
}

/// A candidate with the counts that bound a search.
struct CyclePiece<'a> {
    candidate: &'a Candidate,
    externals: Crossings,
    /// How many internal edges it starts with.
    head: usize,
    /// How many it ends with.
    tail: usize,
}

impl<'a> CyclePiece<'a> {
    fn new(candidate: &'a Candidate) -> Self {
        let edges = candidate.edges().iter();
        let edges = edges.filter(|edge| edge.kind != EdgeKind::Note);
        let is_internal = |edge: &&Edge| !edge.is_external();
        CyclePiece {
            candidate,
            externals: Crossings::of(candidate.edges()),
            head: edges.clone().take_while(is_internal).count(),
            tail: edges.rev().take_while(is_internal).count(),
        }
    }
}

/// What the cycles of one enumeration are made of. A piece is known by its index in `all`.
struct CyclePieces<'a> {
    /// The relaxed candidates, then the other safe ones, then the prefixes.
    all: Vec<CyclePiece<'a>>,
    relaxed: Range<usize>,
    /// For each relaxed piece, the first that is written as it is. An annotation by itself is a
    /// piece for each direction, but one relaxation.
    relaxations: Vec<usize>,
    safe: Range<usize>,
    prefixes: Range<usize>,
    /// `may_precede[a][b]` says whether the piece `b` may come right after `a`.
    may_precede: Vec<Vec<bool>>,
}

impl<'a> CyclePieces<'a> {
    fn of(query: &'a CycleQuery, words: &Vocabulary) -> Self {
        let mut candidates = in_order(&query.relax).collect_vec();
        let relaxed = 0..candidates.len();
        let mut relaxations = Vec::new();
        for alike in candidates.chunk_by(|one, other| one.rank() == other.rank()) {
            relaxations.extend(std::iter::repeat_n(relaxations.len(), alike.len()));
        }
        let safe = in_order(&query.safe);
        candidates.extend(safe.filter(|candidate| !query.relax.contains(candidate)));
        let safe = relaxed.end..candidates.len();
        candidates.extend(&query.prefixes);
        let prefixes = safe.end..candidates.len();

        let rules = Rules {
            words,
            mode: query.mode,
            safe: &query.safe,
            cumulativity: query.cumulativity,
        };
        let mut may_precede = Vec::new();
        for before in &candidates {
            let row = candidates.iter().map(|next| rules.allow(before, next));
            may_precede.push(row.collect());
        }
        Self {
            all: candidates.into_iter().map(CyclePiece::new).collect(),
            relaxed,
            relaxations,
            safe,
            prefixes,
            may_precede,
        }
    }
}

/// Each of some candidates once, in the order in which they are tried.
fn in_order(candidates: &[Candidate]) -> impl Iterator<Item = &Candidate> {
    let distinct = candidates.iter().sorted().dedup();
    distinct.sorted_by_cached_key(|candidate| candidate.rank())
}

/// The counts of a sequence of pieces, which the bounds of an enumeration are on.
#[derive(Clone, Copy)]
struct Counts {
    /// How many candidates it has, besides any prefix.
    size: usize,
    externals: Crossings,
    /// How many internal edges it starts with.
    head: usize,
}

/// A depth-first search that grows a sequence backwards from its last piece.
struct Enumerator<'a> {
    query: &'a CycleQuery,
    words: &'a Vocabulary,
    keep: &'a dyn Fn(&Cycle) -> bool,
    pieces: &'a CyclePieces<'a>,
    /// For each piece, those that may now come before it.
    predecessors: Vec<Vec<usize>>,
    /// The pieces so far, last first.
    path: Vec<usize>,
    steps: u64,
    /// Each cycle met, and whether it was kept.
    seen: FxHashMap<Cycle, bool>,
    /// For each relaxed piece, whether it is in a cycle that was kept.
    is_used: Vec<bool>,
    /// The cycles that were kept, in the order found.
    cycles: Vec<Cycle>,
    /// How many were not.
    left_out: usize,
}

impl Enumerator<'_> {
    /// Finds the cycles of the safe pieces and of these relaxed ones.
    fn enumerate(&mut self, relaxed: Range<usize>) -> Result<(), TooLarge> {
        let CyclePieces { safe, prefixes, .. } = self.pieces;
        let mut allowed = relaxed.clone().chain(safe.clone()).collect_vec();
        if !prefixes.is_empty() {
            for prefix in prefixes.clone() {
                self.start(prefix, &allowed)?;
            }
            return Ok(());
        }
        // A cycle holds a relaxed piece if there are any, and can be turned so as to end with it.
        let lasts = if relaxed.is_empty() {
            safe.clone()
        } else {
            relaxed
        };
        for last in lasts {
            self.start(last, &allowed)?;
            // Every cycle that holds this piece has now been seen, in some rotation.
            allowed.retain(|&piece| piece != last);
        }
        Ok(())
    }

    /// Finds the cycles that end with the piece `last`, and are otherwise of `allowed` ones.
    fn start(&mut self, last: usize, allowed: &[usize]) -> Result<(), TooLarge> {
        let pieces = self.pieces;
        let predecessors_of = |next: usize| {
            let may_precede = |&piece: &usize| pieces.may_precede[piece][next];
            allowed.iter().copied().filter(may_precede).collect()
        };
        self.predecessors = (0..pieces.all.len()).map(predecessors_of).collect();
        self.path = vec![last];
        let is_prefix = pieces.prefixes.contains(&last);
        self.grow(Counts {
            size: if is_prefix { 0 } else { 1 },
            externals: pieces.all[last].externals,
            head: pieces.all[last].head,
        })
    }

    /// Tries the path, which has these counts, as a cycle, and then with each piece before it.
    fn grow(&mut self, counts: Counts) -> Result<(), TooLarge> {
        let query = self.query;
        let pieces = self.pieces;
        self.steps += 1;
        if self.steps > MOST_STEPS || self.seen.len() > MOST_CYCLES {
            return Err(TooLarge);
        }
        let last = self.path[0];
        let first = self.path[self.path.len() - 1];
        if pieces.may_precede[last][first] && self.suits_cycle(counts) {
            self.close();
        }
        if counts.size >= *query.size.end() || self.path.len() >= MOST_EDGES {
            return Ok(());
        }
        for position in 0..self.predecessors[first].len() {
            let index = self.predecessors[first][position];
            let piece = &pieces.all[index];
            let externals = counts.externals.plus(piece.externals);
            // The piece's tail and the path's head are of one thread, which has one access more
            // than it has internal edges.
            let accesses = piece.tail + counts.head + 1;
            if externals.threads() > *query.threads.end() || accesses > query.accesses {
                continue;
            }
            let head = if piece.externals.threads() == 0 {
                piece.head + counts.head
            } else {
                piece.head
            };
            self.path.push(index);
            self.grow(Counts {
                size: counts.size + 1,
                externals,
                head,
            })?;
            self.path.pop();
        }
        Ok(())
    }

    /// Whether a cycle with these counts is within the bounds on size and on threads.
    #[inline]
    fn suits_cycle(&self, counts: Counts) -> bool {
        let query = self.query;
        if !counts.externals.are_paired() {
            return false;
        }
        let threads = match counts.externals.threads() {
            0 if matches!(query.mode, Mode::Uni | Mode::Free) => 1,
            0 | 1 => return false,
            externals => externals,
        };
        query.threads.contains(&threads) && query.size.contains(&counts.size)
    }

    /// Records the cycle that the path makes, if it is one that is wanted.
    fn close(&mut self) {
        if !self.has_wanted_mix() {
            return;
        }
        let edges = self.edges();
        let mut rejected = self.query.reject.iter();
        if rejected.any(|sequence| holds_sequence(&edges, sequence.edges())) {
            return;
        }
        let shaping = Shaping {
            sizing: self.query.sizing,
            allows_one_external: false,
        };
        let Ok(cycle) = Cycle::close_as(edges, self.words, shaping) else {
            return;
        };
        if !self.has_wanted_shape(&cycle) {
            return;
        }
        let is_kept = self.record(cycle);
        for &piece in &self.path {
            if is_kept && self.pieces.relaxed.contains(&piece) {
                self.is_used[piece] = true;
            }
        }
    }

    /// Whether the path has as many different relaxations as it should.
    fn has_wanted_mix(&self) -> bool {
        let relaxations = &self.pieces.relaxations;
        if relaxations.is_empty() {
            return true;
        }
        let mut different = 0;
        for (position, &piece) in self.path.iter().enumerate() {
            let relaxation = relaxations.get(piece);
            let is_alike = |&earlier: &usize| relaxations.get(earlier) == relaxation;
            if relaxation.is_some() && !self.path[..position].iter().any(is_alike) {
                different += 1;
            }
        }
        match &self.query.mix {
            Some(mix) => mix.contains(&different),
            None => different == 1,
        }
    }

    /// The edges of the path, first to last.
    fn edges(&self) -> Vec<Edge> {
        let edges_of = |&piece: &usize| self.pieces.all[piece].candidate.edges();
        let count = self.path.iter().map(|piece| edges_of(piece).len()).sum();
        let mut edges = Vec::with_capacity(count);
        for piece in self.path.iter().rev() {
            edges.extend_from_slice(edges_of(piece));
        }
        edges
    }

    /// Whether a cycle keeps to the bounds that only a whole one can be held to.
    fn has_wanted_shape(&self, cycle: &Cycle) -> bool {
        let query = self.query;
        let mut accesses = [0; MOST_EDGES];
        for thread in threads_of_accesses(cycle.edges()) {
            accesses[thread] += 1;
        }
        if accesses.iter().any(|&count| count > query.accesses) {
            return false;
        }
        let may_have_one_location = query.mode == Mode::Uni || query.one_location;
        if !may_have_one_location && cycle.locations() == 1 {
            return false;
        }
        query.mode.allows_return() || !cycle.has_return()
    }

    /// Puts a cycle to the caller's filter, unless it has been met before. Says whether it is kept.
    fn record(&mut self, cycle: Cycle) -> bool {
        let entry = match self.seen.entry(cycle) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(entry) => entry,
        };
        let is_kept = (self.keep)(entry.key());
        if is_kept {
            self.cycles.push(entry.key().clone());
        } else {
            self.left_out += 1;
        }
        entry.insert(is_kept);
        is_kept
    }

    /// The relaxed candidates that are in no cycle that was kept. They are compared by name, since
    /// an annotation by itself is a candidate for each direction, and is used if either is.
    fn unused(&self) -> Vec<Candidate> {
        let candidate = |piece: usize| self.pieces.all[piece].candidate;
        let relaxed = self.pieces.relaxed.clone();
        let used_names = relaxed
            .clone()
            .filter(|&piece| self.is_used[piece])
            .map(|piece| candidate(piece).name(self.words))
            .collect_vec();
        relaxed
            .map(candidate)
            .filter(|candidate| !used_names.contains(&candidate.name(self.words)))
            .cloned()
            .collect()
    }
}

/// Whether a cycle has these edges in a row, anywhere round it.
fn holds_sequence(cycle: &[Edge], sequence: &[Edge]) -> bool {
    (0..cycle.len()).any(|start| {
        let from_start = cycle.iter().cycle().skip(start);
        std::iter::zip(sequence, from_start).all(|(a, b)| a == b)
    })
}
