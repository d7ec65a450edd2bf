//! Shortens a loop that polls one location a bounded number of times.
//!
//! A round that only counts, and makes one load with the same outcome as the round before, is taken
//! out of the path. Removing it keeps an execution allowed, as for any idle round. Putting it back
//! does too: it can read from the same write as its neighbour. So hundreds of rounds cost the
//! events of a few.

use crate::Kind;
use crate::paths::{Action, Dependencies, Explorer, Expr, Extent, LoadId, Scope, Term, Walk};
use litmuskit_arch::ir::{BinOp, Word};

/// How many operations of a term are compared before two are taken to differ.
const MOST_TOKENS: usize = 4096;

/// Part of a description in which loads are named by position, so that those of different paths can
/// match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    Const(Word),
    Load(usize),
    Op(BinOp),
    Action(usize, Option<Extent>, [u128; 6]),
    Slot(usize),
}

/// How far a walk had got at the start of a round.
#[derive(Clone)]
pub(super) struct Mark {
    pub actions: usize,
    sources: usize,
    constraints: usize,
    loads: usize,
    idle_rounds: usize,
    pub control: Dependencies,
    scopes: Vec<Scope>,
}

impl Mark {
    pub fn of(walk: &Walk) -> Self {
        Self {
            actions: walk.path.actions.len(),
            sources: walk.path.sources.len(),
            constraints: walk.path.constraints.len(),
            loads: walk.path.loads.len(),
            idle_rounds: walk.path.idle_rounds.len(),
            control: walk.control,
            scopes: walk.scopes.clone(),
        }
    }

    /// Whether something depends on an action of the round.
    pub fn is_behind(&self, on: Dependencies) -> bool {
        (on.flow | on.pick)
            .checked_shr(self.sources as u32)
            .is_some_and(|later| later != 0)
    }

    /// Whether the round's branches have made what follows depend on an action from before it.
    fn has_gained_control(&self, walk: &Walk) -> bool {
        let earlier = !u128::MAX.checked_shl(self.sources as u32).unwrap_or(0);
        let mut control = walk.control;
        control.flow &= earlier;
        control.pick &= earlier;
        !self.control.includes(control)
    }

    /// Takes the round out of the walk, leaving its registers as they are.
    pub fn erase_since(&self, walk: &mut Walk) {
        walk.path.actions.truncate(self.actions);
        walk.path.sources.truncate(self.sources);
        walk.path.constraints.truncate(self.constraints);
        walk.path.loads.truncate(self.loads);
        walk.instruction_start = self.actions;
        walk.control = self.control;
        walk.scopes = self.scopes.clone();
        walk.is_shortened = true;
    }
}

/// An action with its dependencies.
fn token(action: &Action) -> Token {
    let Action {
        address,
        data,
        control,
        ..
    } = action;
    let on = [
        address.flow,
        address.pick,
        data.flow,
        data.pick,
        control.flow,
        control.pick,
    ];
    Token::Action(action.step, action.extent, on)
}

impl Explorer<'_> {
    fn describe(
        &self,
        term: Term,
        name: &impl Fn(LoadId) -> Option<usize>,
        out: &mut Vec<Token>,
    ) -> Option<()> {
        match term {
            _ if out.len() > MOST_TOKENS => return None,
            Term::Const(word) => out.push(Token::Const(word)),
            Term::Expr(index) => match self.terms.get(index) {
                Expr::Load(load) => out.push(Token::Load(name(load)?)),
                Expr::Unknown | Expr::Symbol { .. } => return None,
                Expr::Binary(op, left, right, _) => {
                    out.push(Token::Op(op));
                    self.describe(left, name, out)?;
                    self.describe(right, name, out)?;
                }
            },
        }
        Some(())
    }

    /// Describes the round since `mark`, if all that it did was one plain load.
    pub(super) fn poll(&self, walk: &Walk, mark: &Mark) -> Option<Vec<Token>> {
        let [action] = &walk.path.actions[mark.actions..] else {
            return None;
        };
        if action.kind != Kind::Read
            || walk
                .reservation
                .is_some_and(|(read, _)| read == mark.actions)
        {
            return None;
        }
        if mark.has_gained_control(walk) || walk.path.idle_rounds.len() > mark.idle_rounds {
            return None;
        }
        let name = |load| {
            Some(if Some(load) == action.load {
                usize::MAX
            } else {
                load.0 as usize
            })
        };
        // Each round's load depends by control on those before it, so only that may differ.
        let mut tokens = vec![token(&Action {
            control: Dependencies::default(),
            ..action.clone()
        })];
        walk.path.constraints[mark.constraints..]
            .iter()
            .try_for_each(|&(term, _)| self.describe(term, &name, &mut tokens))?;
        Some(tokens)
    }

    /// Whether a finished path is the same as an earlier one, as happens when its count of rounds
    /// is never used.
    pub(crate) fn is_repeat(&mut self, walk: &Walk) -> bool {
        let name = |load| walk.path.loads.iter().position(|entry| entry.id == load);
        let mut tokens = Vec::new();
        let mut describe = || {
            for action in &walk.path.actions {
                tokens.push(token(action));
                self.describe(action.value, &name, &mut tokens)?;
            }
            walk.path
                .constraints
                .iter()
                .try_for_each(|&(term, _)| self.describe(term, &name, &mut tokens))?;
            walk.path.finals.iter().try_for_each(|&(slot, term)| {
                tokens.push(Token::Slot(slot));
                self.describe(term, &name, &mut tokens)
            })
        };
        describe().is_some() && !self.shortened.insert(tokens)
    }
}
