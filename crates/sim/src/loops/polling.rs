//! Shortens a loop that polls one location a bounded number of times.
//!
//! A round that only counts, and makes one load with the same outcome as the round before, is taken
//! out of the path. Removing it keeps an execution allowed, as for any idle round. Putting it back
//! does too: it can read from the same write as its neighbour. So hundreds of rounds cost the
//! events of a few.

use crate::EventKind;
use crate::paths::{
    Action, ControlScope, Dependencies, Explorer, Expr, Extent, LoadId, PathWalk, Term,
};
use litmuskit_arch::ir::{BinOp, Word};

/// How long a description may grow, before what it describes is taken to be like nothing else.
const MOST_TOKENS: usize = 4096;

/// The name that a round's description gives to the round's own load. No other load has it.
const OWN_LOAD: usize = usize::MAX;

/// Part of a description of a round or a path. Loads are renamed in it, so that two that do the
/// same thing with different loads have the same description.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    Const(Word),
    /// What the load with this name returns.
    Load(usize),
    /// An operation, whose two operands follow.
    Op(BinOp),
    Action {
        step: usize,
        extent: Option<Extent>,
        /// The flow and the picks of its address, its data and its control.
        dependencies: [[u128; 2]; 3],
    },
    /// The slot of a final register, whose value follows.
    Slot(usize),
}

impl Token {
    fn of_action(action: &Action) -> Self {
        let dependencies = [action.address, action.data, action.control];
        Self::Action {
            step: action.step,
            extent: action.extent,
            dependencies: dependencies.map(|on| [on.flow, on.pick]),
        }
    }
}

/// How far a walk had got at the start of a round: the length of each list of its path, and its
/// control dependencies.
#[derive(Clone)]
pub(super) struct Checkpoint {
    pub actions: usize,
    sources: usize,
    constraints: usize,
    loads: usize,
    idle_rounds: usize,
    pub control: Dependencies,
    scopes: Vec<ControlScope>,
}

impl Checkpoint {
    pub fn of(walk: &PathWalk) -> Self {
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

    /// The bits that stand, in [`Dependencies`], for actions from here on.
    fn later_sources(&self) -> u128 {
        u128::MAX.checked_shl(self.sources as u32).unwrap_or(0)
    }

    /// Whether some of these dependencies are on an action from here on.
    pub fn has_source_since(&self, on: Dependencies) -> bool {
        on.flow_or_pick() & self.later_sources() != 0
    }

    /// Whether the branches since have made what follows depend on an action from before here.
    fn has_gained_control(&self, walk: &PathWalk) -> bool {
        let mut on_earlier = walk.control;
        on_earlier.flow &= !self.later_sources();
        on_earlier.pick &= !self.later_sources();
        !self.control.includes(on_earlier)
    }

    /// Takes what has happened since out of the walk, leaving its registers as they are.
    pub fn erase_since(&self, walk: &mut PathWalk) {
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

impl Explorer<'_> {
    /// Adds a term to a description. It fails if that grows too long, if `name` has none for one of
    /// its loads, or if it has an unknown value in it.
    fn describe(
        &self,
        term: Term,
        name: &impl Fn(LoadId) -> Option<usize>,
        tokens: &mut Vec<Token>,
    ) -> Option<()> {
        if tokens.len() > MOST_TOKENS {
            return None;
        }
        match term {
            Term::Const(word) => tokens.push(Token::Const(word)),
            Term::Expr(index) => match self.terms.get(index) {
                Expr::Load(load) => tokens.push(Token::Load(name(load)?)),
                Expr::Unknown | Expr::Symbol { .. } => return None,
                Expr::Binary(op, left, right, _) => {
                    tokens.push(Token::Op(op));
                    self.describe(left, name, tokens)?;
                    self.describe(right, name, tokens)?;
                }
            },
        }
        Some(())
    }

    /// Describes the round since `start`, if all that it did was one plain load.
    pub(super) fn poll(&self, walk: &PathWalk, start: &Checkpoint) -> Option<Vec<Token>> {
        let [action] = &walk.path.actions[start.actions..] else {
            return None;
        };
        let reserves = walk
            .reservation
            .is_some_and(|read| read.action == start.actions);
        if action.kind != EventKind::Read || reserves {
            return None;
        }
        let has_idle_round = walk.path.idle_rounds.len() > start.idle_rounds;
        if has_idle_round || start.has_gained_control(walk) {
            return None;
        }

        // Each round's load depends by control on those before it, so that is left out.
        let without_control = Action {
            control: Dependencies::default(),
            ..action.clone()
        };
        let mut tokens = vec![Token::of_action(&without_control)];
        let name = |load: LoadId| {
            if Some(load) == action.load {
                Some(OWN_LOAD)
            } else {
                Some(load.index())
            }
        };
        for &(term, _) in &walk.path.constraints[start.constraints..] {
            self.describe(term, &name, &mut tokens)?;
        }
        Some(tokens)
    }

    /// Describes a whole path, naming each load by its position on it.
    fn describe_path(&self, walk: &PathWalk) -> Option<Vec<Token>> {
        let path = &walk.path;
        let name = |id| path.loads.iter().position(|load| load.id == id);
        let mut tokens = Vec::new();
        for action in &path.actions {
            tokens.push(Token::of_action(action));
            self.describe(action.value, &name, &mut tokens)?;
        }
        for &(term, _) in &path.constraints {
            self.describe(term, &name, &mut tokens)?;
        }
        for &(slot, term) in &path.finals {
            tokens.push(Token::Slot(slot));
            self.describe(term, &name, &mut tokens)?;
        }
        Some(tokens)
    }

    /// Remembers a finished path, and says whether it is the same as an earlier one. That happens
    /// to shortened paths whose count of rounds is never used.
    pub(crate) fn is_repeat(&mut self, walk: &PathWalk) -> bool {
        let Some(description) = self.describe_path(walk) else {
            return false;
        };
        let is_new = self.shortened.insert(description);
        !is_new
    }
}
