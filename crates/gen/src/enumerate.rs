//! Finds every cycle that a set of candidates makes, within bounds.

use crate::candidate::Candidate;
use crate::cycle::Cycle;
use crate::edge::Kind;
use crate::mode::{Mode, Rules};
use itertools::Itertools;
use litmuskit_arch::vocabulary::Vocabulary;
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

/// The most cycles that one enumeration may give.
pub const MAX_CYCLES: usize = 5_000_000;

/// The most partial cycles that one enumeration may try: some tens of seconds' worth.
const MAX_STEPS: u64 = 2_000_000_000;

/// What to enumerate.
#[derive(Clone, Debug)]
pub struct Search {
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
}

impl Default for Search {
    fn default() -> Self {
        Search {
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
    "the enumeration passes its limit of {MAX_CYCLES} cycles or {MAX_STEPS} steps: lower -size, -nprocs or -ins, or list fewer candidates"
)]
pub struct TooLarge;

impl Search {
    /// Enumerates the cycles for which `keep` holds.
    pub fn run(
        &self,
        words: &Vocabulary,
        keep: impl Fn(&Cycle) -> bool,
    ) -> Result<Enumeration, TooLarge> {
        let relax = self.relax.iter().sorted().dedup().collect_vec();
        let safe = self
            .safe
            .iter()
            .sorted()
            .dedup()
            .filter(|candidate| !relax.contains(candidate))
            .collect_vec();
        let pieces = relax
            .iter()
            .chain(&safe)
            .copied()
            .chain(&self.prefixes)
            .map(Piece::new)
            .collect_vec();
        let (relaxed, listed) = (relax.len(), relax.len() + safe.len());
        let rules = Rules {
            words,
            mode: self.mode,
            safe: &self.safe,
            cumulativity: self.cumulativity,
        };
        let follows = |a: &Piece| {
            pieces
                .iter()
                .map(|b| rules.allow(a.candidate, b.candidate))
                .collect()
        };
        let mut walk = Walk {
            search: self,
            words,
            keep: &keep,
            follows: pieces.iter().map(follows).collect(),
            pieces: &pieces,
            relaxed,
            before: Vec::new(),
            path: Vec::new(),
            steps: 0,
            seen: FxHashMap::default(),
            used: vec![false; relaxed],
            found: Enumeration {
                cycles: Vec::new(),
                left_out: 0,
                unused: Vec::new(),
            },
        };
        let groups = match self.mix {
            None if relaxed > 0 => (0..relaxed).map(|one| one..one + 1).collect_vec(),
            _ => std::iter::once(0..relaxed).collect(),
        };
        for group in groups {
            let mut allowed = group.clone().chain(relaxed..listed).collect_vec();
            for prefix in listed..pieces.len() {
                walk.start(prefix, &allowed, 0)?;
            }
            if self.prefixes.is_empty() {
                for first in if relaxed > 0 { group } else { 0..listed } {
                    walk.start(first, &allowed, 1)?;
                    // Every cycle that holds `first` has now been seen, in some rotation.
                    allowed.retain(|piece| *piece != first);
                }
            }
        }
        // An annotation by itself is a candidate for each direction, and has been used if either
        // has.
        let used = relax
            .iter()
            .zip(&walk.used)
            .filter(|(_, used)| **used)
            .map(|(candidate, _)| candidate.name(words))
            .collect_vec();
        let unused = relax
            .into_iter()
            .filter(|candidate| !used.contains(&candidate.name(words)))
            .cloned()
            .collect();
        Ok(Enumeration {
            unused,
            ..walk.found
        })
    }
}

/// A candidate with the counts that bound a search.
struct Piece<'a> {
    candidate: &'a Candidate,
    externals: usize,
    /// The internal edges before the first external one, and after the last.
    head: usize,
    tail: usize,
}

impl<'a> Piece<'a> {
    fn new(candidate: &'a Candidate) -> Self {
        let edges = || candidate.0.iter().filter(|edge| edge.kind != Kind::Note);
        Piece {
            candidate,
            externals: edges().filter(|edge| edge.is_external()).count(),
            head: edges().take_while(|edge| !edge.is_external()).count(),
            tail: edges().rev().take_while(|edge| !edge.is_external()).count(),
        }
    }
}

/// A depth-first search that grows a sequence backwards from its last candidate.
struct Walk<'a> {
    search: &'a Search,
    words: &'a Vocabulary,
    keep: &'a dyn Fn(&Cycle) -> bool,
    pieces: &'a [Piece<'a>],
    /// The pieces below this index are the relaxed ones.
    relaxed: usize,
    follows: Vec<Vec<bool>>,
    /// For each piece, those that may now come before it.
    before: Vec<Vec<usize>>,
    /// The pieces so far, last first.
    path: Vec<usize>,
    steps: u64,
    /// Each cycle met, and whether it was kept.
    seen: FxHashMap<Cycle, bool>,
    used: Vec<bool>,
    found: Enumeration,
}

impl Walk<'_> {
    fn start(&mut self, last: usize, allowed: &[usize], size: usize) -> Result<(), TooLarge> {
        let before = |next: usize| {
            allowed
                .iter()
                .copied()
                .filter(|piece| self.follows[*piece][next])
                .collect()
        };
        self.before = (0..self.pieces.len()).map(before).collect();
        self.path = vec![last];
        self.grow(size, self.pieces[last].externals, self.pieces[last].head)
    }

    /// `run` is the number of internal edges that the sequence starts with.
    fn grow(&mut self, size: usize, externals: usize, run: usize) -> Result<(), TooLarge> {
        let search = self.search;
        self.steps += 1;
        if self.steps > MAX_STEPS || self.seen.len() > MAX_CYCLES {
            return Err(TooLarge);
        }
        let (last, first) = (self.path[0], self.path[self.path.len() - 1]);
        let threads_fit = (externals > 0 || matches!(search.mode, Mode::Uni | Mode::Free))
            && search.threads.contains(&externals.max(1));
        if self.follows[last][first] && externals != 1 && threads_fit && search.size.contains(&size)
        {
            self.close();
        }
        if size >= *search.size.end() || self.path.len() >= crate::cycle::MAX_EDGES {
            return Ok(());
        }
        for choice in 0..self.before[first].len() {
            let index = self.before[first][choice];
            let piece = &self.pieces[index];
            if externals + piece.externals <= *search.threads.end()
                && run + piece.tail < search.accesses
            {
                self.path.push(index);
                self.grow(
                    size + 1,
                    externals + piece.externals,
                    piece.head + if piece.externals == 0 { run } else { 0 },
                )?;
                self.path.pop();
            }
        }
        Ok(())
    }

    fn close(&mut self) {
        let search = self.search;
        let relaxed = || {
            self.path
                .iter()
                .copied()
                .filter(|piece| *piece < self.relaxed)
        };
        let different = || {
            relaxed()
                .enumerate()
                .filter(|(i, piece)| !relaxed().take(*i).contains(piece))
                .count()
        };
        if self.relaxed > 0 && !search.mix.clone().unwrap_or(1..=1).contains(&different()) {
            return;
        }
        let mut edges = Vec::with_capacity(
            self.path
                .iter()
                .map(|piece| self.pieces[*piece].candidate.0.len())
                .sum(),
        );
        for piece in self.path.iter().rev() {
            edges.extend_from_slice(&self.pieces[*piece].candidate.0);
        }
        let starts_at = |Candidate(run): &Candidate, start| {
            run.iter()
                .zip(edges.iter().cycle().skip(start))
                .all(|(a, b)| a == b)
        };
        if search
            .reject
            .iter()
            .any(|run| (0..edges.len()).any(|start| starts_at(run, start)))
        {
            return;
        }
        let Ok(cycle) = Cycle::close(edges, self.words) else {
            return;
        };
        if cycle.threads().any(|thread| thread.len() > search.accesses)
            || (cycle.locations() == 1 && search.mode != Mode::Uni && !search.one_location)
            || (!search.mode.allows_return() && cycle.has_return())
        {
            return;
        }
        let kept = *self.seen.entry(cycle).or_insert_with_key(|cycle| {
            let kept = (self.keep)(cycle);
            self.found.cycles.extend(kept.then(|| cycle.clone()));
            self.found.left_out += usize::from(!kept);
            kept
        });
        relaxed().for_each(|piece| self.used[piece] |= kept);
    }
}
