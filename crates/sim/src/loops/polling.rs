//! Shortens a loop that polls one location a bounded number of times.
//!
//! A round that only counts, and makes one load with the same outcome as the round before, is taken
//! out of the path. Removing it keeps an execution allowed, as for any idle round. Putting it back
//! does too: it can read from the same write as its neighbour. So hundreds of rounds cost the
//! events of a few.
//!
//! The search must not see a round that is later taken out. So the forks of such rounds are all
//! followed here, and the ways out of the loop become those of one fork.

use super::Standing;
use crate::threads::{
    Action, ControlScope, Dependencies, End, Explorer, Expr, Extent, LoadId, Parting, PathLengths,
    PathWalk, Term, Way,
};
use crate::{Error, EventKind};
use litmuskit_arch::ir::{BinOp, Word};
use rustc_hash::FxHashSet;

/// How long a description may grow, before what it describes is taken to be like nothing else.
const MOST_TOKENS: usize = 4096;

/// The name that a round's description gives to the round's own load. No other load has it.
const OWN_LOAD: usize = usize::MAX;

/// Part of a description of a round or a path. Loads are renamed in it, so that two that do the
/// same thing with different loads have the same description.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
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
    /// The step at which a path goes on. The values of the registers that are live there follow.
    Step(usize),
}

/// A round that may yet be taken out of its path.
#[derive(Clone, Copy)]
pub(crate) struct LongPoll {
    /// The step at which it began.
    pub head: usize,
    /// How long the path was then.
    pub lengths: PathLengths,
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
    pub conditions: usize,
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
            conditions: walk.path.conditions.len(),
            loads: walk.path.loads.len(),
            idle_rounds: walk.path.idle_rounds.len(),
            control: walk.control,
            scopes: walk.scopes.clone(),
        }
    }

    pub fn lengths(&self) -> PathLengths {
        PathLengths {
            actions: self.actions,
            conditions: self.conditions,
        }
    }

    /// Whether some of its control dependencies end before its thread does.
    pub fn has_scopes(&self) -> bool {
        !self.scopes.is_empty()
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
        walk.path.conditions.truncate(self.conditions);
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
            ..Action::clone(action)
        };
        let mut tokens = vec![Token::of_action(&without_control)];
        let name = |load: LoadId| {
            if Some(load) == action.load {
                Some(OWN_LOAD)
            } else {
                Some(load.index())
            }
        };
        for condition in &walk.path.conditions[start.conditions..] {
            self.describe(condition.term, &name, &mut tokens)?;
        }
        Some(tokens)
    }

    /// Describes a path and all that matters to how it goes on, naming each load by its position.
    fn describe_walk(&self, walk: &PathWalk) -> Option<Vec<Token>> {
        let path = &walk.path;
        let name = |id| path.loads.iter().position(|load| load.id == id);
        let mut tokens = Vec::new();
        for action in &path.actions {
            tokens.push(Token::of_action(action));
            self.describe(action.value, &name, &mut tokens)?;
        }
        for condition in &path.conditions {
            self.describe(condition.term, &name, &mut tokens)?;
        }
        tokens.push(Token::Step(walk.step));
        for reg in self.heads?.liveness.before(walk.step) {
            self.describe(walk.registers[reg.index()].term, &name, &mut tokens)?;
        }
        Some(tokens)
    }

    /// Follows the ways of a fork in a long poll, each until it has forked outside that or ended.
    pub(crate) fn run_out_of_poll(&mut self, mut parting: Parting) -> Result<Parting, Error> {
        let mut pending = std::mem::take(&mut parting.ways);
        // Shortened paths whose count of rounds is never used come out the same.
        let mut shortened = FxHashSet::default();
        let mut keep = |this: &Self, way: Way| {
            let may_repeat = way.walk.is_shortened
                && way.walk.path.standing == Standing::InAnswer
                && matches!(way.end, None | Some(End::Finished));
            let is_repeat = may_repeat
                && this
                    .describe_walk(&way.walk)
                    .is_some_and(|tokens| !shortened.insert(tokens));
            if !is_repeat {
                parting.ways.push(way);
            }
            this.check_ways(parting.ways.len())
        };
        while let Some(way) = pending.pop() {
            if way.end.is_some() {
                keep(self, way)?;
                continue;
            }
            let next = self.run_to_any_fork(way.walk)?;
            if !next.is_guarded {
                pending.extend(next.ways);
                self.check_ways(pending.len())?;
                continue;
            }
            for way in next.ways {
                keep(self, way)?;
            }
        }
        Ok(parting)
    }
}
