//! The search over the executions of one skeleton.

mod candidates;
mod descend;
mod feedback;
mod leaf;
mod pace;

pub(crate) use pace::{Pace, Share};

use crate::relation::{Bounds, NodesWanted, Row, Wide};
use crate::skeleton::Skeleton;
use crate::{Error, EventId, Execution, MOST_EVENTS, Simulator};
use candidates::Candidates;
use litmuskit_arch::ir::Word;
use litmuskit_arch::{Compare, Program};
use litmuskit_cat::{Answer, Pair, Plan, Question};
use litmuskit_format::Prop;

/// Why a search ended before it had seen everything.
#[derive(Debug)]
pub(crate) enum Halt {
    /// The visitor has what it wanted.
    Satisfied,
    /// The visitor wants nothing more from this skeleton.
    NextSkeleton,
    /// It has run long enough to be worth sharing between threads.
    Large,
    Failed(Box<Error>),
}

impl Halt {
    /// Ends a search if its visitor has what it wanted.
    pub fn once_satisfied(is_satisfied: bool) -> SearchFlow {
        if is_satisfied {
            Err(Self::Satisfied)
        } else {
            Ok(())
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

/// Whether a search goes on.
pub(crate) type SearchFlow = Result<(), Halt>;

/// A whole execution, as the search stands on it.
pub(crate) trait Leaf {
    /// The shown slots of its final state.
    fn state(&mut self) -> Result<&[Word], Error>;

    /// The value of a term of its paths.
    fn value(&mut self, term: crate::paths::Term) -> Result<Word, Error>;

    fn plan(&self) -> &Plan;

    fn skeleton(&self) -> &Skeleton<'_>;

    /// The write that an event reads from, if it reads.
    fn source(&self, event: EventId) -> Option<EventId>;

    /// The checks that raise flags and that may hold on this skeleton, by index.
    fn flags(&self) -> &[usize];

    /// Whether the check at this position of [`flags`](Self::flags) holds.
    fn raises(&mut self, flag: usize) -> bool;

    /// The pairs of that check's relation.
    fn flagged(&mut self, flag: usize) -> Vec<Pair>;

    /// Whether some interleaving of the threads explains it.
    fn is_sc(&mut self) -> Result<bool, Error>;

    /// A copy of it, with every relation that the model names.
    fn execution(&mut self) -> Result<Execution, Error>;
}

/// What is done with the executions that a search finds.
pub(crate) trait Visitor {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow;

    /// Whether a skeleton is worth searching, given the flags that it may raise.
    fn wants(&self, _plan: &Plan, _flags: &[usize]) -> bool {
        true
    }

    /// Whether executions with this state, raising at most these flags, would add nothing.
    fn knows(&self, _state: &[Word], _plan: &Plan, _flags: &[usize]) -> bool {
        false
    }
}

impl<F: FnMut(&mut dyn Leaf) -> SearchFlow> Visitor for F {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        self(leaf)
    }
}

/// How the executions that are sought stand to the model's axioms.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Axioms {
    #[default]
    Kept,
    Ignored,
    /// They break the check at this index, and keep the axioms before it.
    FirstBroken(usize),
}

impl Axioms {
    /// Whether the axiom at `index` must hold, or must fail.
    fn demand(self, index: usize) -> Option<bool> {
        match self {
            Self::Kept => Some(true),
            Self::Ignored => None,
            Self::FirstBroken(broken) => (index <= broken).then_some(index < broken),
        }
    }
}

/// Which executions are sought.
#[derive(Clone, Copy, Default)]
pub(crate) struct SearchGoal<'a> {
    /// What the final state must satisfy, besides the test's filter.
    pub outcome: Option<&'a Prop<Compare>>,
    pub axioms: Axioms,
    /// Whether to ask the visitor if it [`knows`](Visitor::knows) a state, as soon as that is
    /// settled.
    pub skips_known: bool,
    pub ignores_filter: bool,
    /// Whether a part of an execution will do, whose threads go on past their events here.
    pub is_partial: bool,
}

impl<'a> SearchGoal<'a> {
    /// What the final state must satisfy.
    fn props(self, program: &'a Program) -> impl Iterator<Item = &'a Prop<Compare>> {
        program
            .filter
            .iter()
            .filter(move |_| !self.ignores_filter)
            .chain(self.outcome)
    }
}

/// One search: what stays the same through it, and who hears of its results.
pub(crate) struct Job<'a> {
    pub simulator: &'a Simulator,
    pub skeleton: &'a Skeleton<'a>,
    pub goal: SearchGoal<'a>,
    /// It is taken out while it looks at a leaf.
    pub visitor: Option<&'a mut dyn Visitor>,
    pub pace: &'a mut Pace,
}

impl Job<'_> {
    pub fn run(&mut self) -> SearchFlow {
        match self.skeleton.events.len() {
            ..=16 => self.start::<u16>(),
            17..=32 => self.start::<u32>(),
            33..=64 => self.start::<u64>(),
            65..=128 => self.start::<u128>(),
            129..=256 => self.start::<Wide<4>>(),
            257..=MOST_EVENTS => self.start::<Wide<8>>(),
            _ => Err(Error::Limit {
                what: "events",
                limit: MOST_EVENTS,
            }
            .into()),
        }
    }

    fn start<R: Row>(&mut self) -> SearchFlow {
        // Every operation on a relation takes longer as its rows take more words.
        self.pace.tick_cost = if R::BITS > 128 {
            8
        } else {
            R::BITS.div_ceil(64) as u64
        };
        self.pace.tick()?;
        match Candidates::<R>::of(self.skeleton, self.goal) {
            Some(candidates) => self.answer(&candidates, &mut Vec::new()),
            None => Ok(()),
        }
    }

    /// Follows the plan that `answers` lead to: on to the next plan if it has a question, else into
    /// the search.
    fn answer<R: Row>(
        &mut self,
        candidates: &Candidates<R>,
        answers: &mut Vec<Answer>,
    ) -> SearchFlow {
        if answers.len() > MOST_QUESTIONS {
            return Err(Error::Limit {
                what: "sets that the model takes apart",
                limit: MOST_QUESTIONS,
            }
            .into());
        }
        let plan = self.simulator.plan(answers)?;
        if let Some(Question::Pick(count)) = plan.question {
            return (0..count)
                .try_for_each(|index| self.go_on(candidates, answers, Answer::Pick(index)));
        }
        let bounds = Bounds::of(&plan, candidates, NodesWanted::Essential)?;
        match plan.question {
            Some(Question::Contents(node)) if bounds.open(node) == 0 => {
                let contents = bounds.value(node).pairs();
                drop(bounds);
                self.go_on(candidates, answers, Answer::Contents(contents))
            }
            _ => descend::search(self, &plan, candidates, bounds, answers),
        }
    }

    fn go_on<R: Row>(
        &mut self,
        candidates: &Candidates<R>,
        answers: &mut Vec<Answer>,
        answer: Answer,
    ) -> SearchFlow {
        answers.push(answer);
        let flow = self.answer(candidates, answers);
        answers.pop();
        flow
    }
}

/// How many questions one execution may raise.
const MOST_QUESTIONS: usize = 500;
