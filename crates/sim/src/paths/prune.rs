//! Drops the paths that need a load to return something that no path can have stored.
//!
//! A value reaches a load through a chain of stores, no longer than the number of stores in an
//! execution. So following that many rounds of stores gives every possible value, even of a
//! counter.

use super::{End, Expr, Extent, LoadId, Path, Paths, Term, Terms};
use itertools::Itertools;
use litmuskit_arch::Program;
use litmuskit_arch::ir::Word;
use rustc_hash::FxHashMap;

/// With fewer ways to combine paths than this, trying them all is cheaper.
const WORTHWHILE: usize = 32;
const MOST_VALUES: usize = 64;
/// How many operations of one term are followed.
const MOST_OPERATIONS: usize = 200;

/// Some values, in order; nothing if they may be any.
type Words = Option<Vec<Word>>;

fn words(all: impl Iterator<Item = Option<Word>>) -> Words {
    let all = all
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .sorted_unstable()
        .dedup()
        .collect_vec();
    (all.len() <= MOST_VALUES).then_some(all)
}

/// What each load of one path can return, given what memory may hold and the way that the path
/// goes.
struct Loads<'a>(&'a Terms, Vec<(LoadId, Words)>);

impl<'a> Loads<'a> {
    fn of(terms: &'a Terms, path: &Path, memory: &FxHashMap<Extent, Words>) -> Self {
        let mut loads = Vec::from_iter(
            path.actions
                .iter()
                .filter_map(|action| Some((action.load?, memory[&action.extent?].clone()))),
        );
        for &(term, _) in &path.constraints {
            if let Some((_, Some(words))) = loads
                .iter_mut()
                .find(|load| Some(load.0) == terms.sole_load(term))
            {
                words.retain(|&word| terms.given(term, word) != Some(Word::Int(0)));
            }
        }
        Self(terms, loads)
    }

    fn values(&self, term: Term, budget: &mut usize) -> Words {
        *budget = budget.checked_sub(1)?;
        match term {
            Term::Const(word) => Some(vec![word]),
            Term::Expr(index) => match self.0.get(index) {
                Expr::Load(load) => self.1.iter().find(|own| own.0 == load)?.1.clone(),
                Expr::Unknown | Expr::Symbol { .. } => None,
                Expr::Binary(op, left, right, _) => {
                    let (left, right) = (self.values(left, budget)?, self.values(right, budget)?);
                    words(
                        left.into_iter()
                            .cartesian_product(right)
                            .map(|(a, b)| op.apply(a, b)),
                    )
                }
            },
        }
    }
}

/// Whether the writes that cut threads may still make are among those that a load can take.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Futures {
    Read,
    Unread,
}

impl Futures {
    fn admits(self, path: &Path) -> bool {
        self == Self::Read || !path.is_only_with_futures()
    }
}

impl Paths {
    pub(super) fn prune(&mut self, program: &Program) {
        self.prune_with(program, Futures::Read);
        if self
            .threads
            .iter()
            .flatten()
            .any(|path| matches!(path.end, End::Continuing(_)))
        {
            self.prune_with(program, Futures::Unread);
        }
    }

    fn prune_with(&mut self, program: &Program, futures: Futures) {
        let mut before = usize::MAX;
        while (WORTHWHILE..before).contains(&self.combinations(futures)) {
            before = self.combinations(futures);
            let Some(memory) = self.contents(program, futures) else {
                return;
            };
            let can_run = |path: &Path| {
                !Loads::of(&self.terms, path, &memory)
                    .1
                    .iter()
                    .any(|load| load.1.as_ref().is_some_and(Vec::is_empty))
            };
            for paths in &mut self.threads {
                if futures == Futures::Read {
                    paths.retain(can_run);
                    continue;
                }
                for path in paths.iter_mut().filter(|path| futures.admits(path)) {
                    path.needs_future = !can_run(path);
                }
            }
        }
    }

    fn combinations(&self, futures: Futures) -> usize {
        let counts = self
            .threads
            .iter()
            .map(|paths| paths.iter().filter(|path| futures.admits(path)).count());
        counts.fold(1, usize::saturating_mul)
    }

    /// What each element of memory may hold, unless some access is to part of one.
    fn contents(&self, program: &Program, futures: Futures) -> Option<FxHashMap<Extent, Words>> {
        let all = || {
            self.threads
                .iter()
                .flatten()
                .filter(|path| futures.admits(path))
        };
        let mut memory = FxHashMap::default();
        for extent in all()
            .flat_map(|path| &path.actions)
            .filter_map(|action| action.extent)
        {
            let location = Some(&program.locations[extent.loc.index()])
                .filter(|location| location.width.bytes() == extent.bytes)?;
            memory.insert(
                extent,
                Some(vec![
                    location.initial[(extent.offset / extent.bytes) as usize],
                ]),
            );
        }
        let computed = |path: &Path| {
            path.actions
                .iter()
                .filter(|action| matches!(action.value, Term::Expr(_)))
                .count()
        };
        let longest: usize = self
            .threads
            .iter()
            .filter_map(|paths| paths.iter().map(computed).max())
            .sum();
        for _ in 0..=longest {
            let mut next = memory.clone();
            for path in all() {
                let loads = Loads::of(&self.terms, path, &memory);
                for action in path.actions.iter().filter(|action| action.kind.writes()) {
                    let (known, stored) = (
                        next.get_mut(&action.extent?)?,
                        loads.values(action.value, &mut { MOST_OPERATIONS }),
                    );
                    *known = known.take().zip(stored).and_then(|(known, stored)| {
                        words(known.into_iter().chain(stored).map(Some))
                    });
                }
            }
            if std::mem::replace(&mut memory, next) == memory {
                break;
            }
        }
        Some(memory)
    }
}
