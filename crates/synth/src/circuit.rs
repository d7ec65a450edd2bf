//! Boolean circuits over unknowns, and the SAT solver that is asked about them.
//!
//! Equal gates are shared and constants are folded, so two models that differ in one rule share all that
//! does not depend on it. The solver hears of a gate only once a question or a requirement needs it.

use std::ops::Not;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use itertools::Itertools;
use litmuskit_sim::Deadline;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::error::Result;

/// How many clauses the solver learns between two looks at the deadline.
const CLAUSES_PER_LOOK: u64 = 64;

/// The output of a gate, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(u32);

impl Bit {
    /// The first gate is the conjunction of nothing.
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    pub fn constant(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    /// The bit that says that this one has a value.
    pub fn being(self, value: bool) -> Self {
        if value { self } else { !self }
    }

    fn gate(self) -> usize {
        (self.0 >> 1) as usize
    }

    fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

type Operands = SmallVec<[Bit; 4]>;

/// A conjunction, or an unknown.
struct Gate {
    /// An unknown has none.
    operands: Operands,
    /// What the solver calls it, once it has heard of it.
    literal: Option<Lit>,
}

/// What stops the solver.
struct Limits {
    deadline: Deadline,
    is_late: bool,
    learnt: u64,
    /// How many clauses it may have learnt before it gives up the question at hand.
    most_learnt: u64,
}

impl Callbacks for Limits {
    fn on_new_clause(&mut self, _clause: &[Lit], kind: ClauseKind) {
        if !matches!(kind, ClauseKind::Learnt) {
            return;
        }
        self.learnt += 1;
        if self.learnt.is_multiple_of(CLAUSES_PER_LOOK) {
            self.is_late = self.deadline.has_passed();
        }
    }

    fn stop(&self) -> bool {
        self.is_late || self.learnt > self.most_learnt
    }
}

/// Gates, and what is required of them.
pub struct Circuit {
    gates: Vec<Gate>,
    conjunctions: FxHashMap<Operands, Bit>,
    solver: Solver<Limits>,
    /// The values of the solver's variables in the last solution.
    solution: Vec<lbool>,
}

impl Circuit {
    pub fn new(deadline: &Deadline) -> Self {
        let limits = Limits {
            deadline: deadline.clone(),
            is_late: false,
            learnt: 0,
            most_learnt: u64::MAX,
        };
        let mut circuit = Self {
            gates: Vec::new(),
            conjunctions: FxHashMap::default(),
            solver: Solver::new(SolverOpts::default(), limits),
            solution: Vec::new(),
        };
        let truth = circuit.unknown();
        circuit.require(truth);
        circuit
    }

    /// A bit that the solver may set as it likes.
    pub fn unknown(&mut self) -> Bit {
        let variable = self.solver.new_var_default();
        self.add(Operands::new(), Some(Lit::new(variable, true)))
    }

    fn add(&mut self, operands: Operands, literal: Option<Lit>) -> Bit {
        let bit = Bit((self.gates.len() as u32) << 1);
        self.gates.push(Gate { operands, literal });
        bit
    }

    pub fn all(&mut self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        let mut operands: Operands = bits.into_iter().filter(|&bit| bit != Bit::TRUE).collect();
        operands.sort_unstable();
        operands.dedup();
        // Once they are sorted, a bit is next to its negation, and a false one is first.
        let has_clash = operands.array_windows().any(|&[one, next]| one == !next);
        match operands[..] {
            [] => Bit::TRUE,
            [only] => only,
            [Bit::FALSE, ..] => Bit::FALSE,
            _ if has_clash => Bit::FALSE,
            _ if let Some(&known) = self.conjunctions.get(&operands) => known,
            _ => {
                let bit = self.add(operands.clone(), None);
                self.conjunctions.insert(operands, bit);
                bit
            }
        }
    }

    pub fn any(&mut self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        !self.all(bits.into_iter().map(Bit::not))
    }

    pub fn and(&mut self, one: Bit, other: Bit) -> Bit {
        self.all([one, other])
    }

    pub fn or(&mut self, one: Bit, other: Bit) -> Bit {
        self.any([one, other])
    }

    /// For each sum from 0 to `most`, whether the weights of the bits that are set add up to that or more.
    pub fn sums(&mut self, weighted: &[Weighted], most: usize) -> Vec<Bit> {
        let mut reaches = vec![Bit::FALSE; most + 1];
        reaches[0] = Bit::TRUE;
        for item in weighted {
            for sum in (1..=most).rev() {
                let with_item = self.and(item.bit, reaches[sum.saturating_sub(item.weight)]);
                reaches[sum] = self.or(reaches[sum], with_item);
            }
        }
        reaches
    }

    /// What the solver calls a bit. It is told of every gate below that it has not heard of.
    fn literal(&mut self, bit: Bit) -> Lit {
        let mut pending = vec![bit.gate()];
        while let Some(&gate) = pending.last() {
            if self.gates[gate].literal.is_some() {
                pending.pop();
                continue;
            }
            let operands = self.gates[gate].operands.iter().map(|own| own.gate());
            let waiting = pending.len();
            pending.extend(operands.filter(|&own| self.gates[own].literal.is_none()));
            if pending.len() == waiting {
                self.tell(gate);
            }
        }
        self.known_literal(bit).expect("the solver has been told")
    }

    fn known_literal(&self, bit: Bit) -> Option<Lit> {
        Some(self.gates[bit.gate()].literal? ^ bit.is_negated())
    }

    /// Gives the solver the clauses of a conjunction whose operands it knows.
    fn tell(&mut self, gate: usize) {
        let output = Lit::new(self.solver.new_var_default(), true);
        self.gates[gate].literal = Some(output);
        let mut some_is_false = vec![output];
        for operand in self.gates[gate].operands.clone() {
            let input = self.known_literal(operand).expect("operands come first");
            self.solver.add_clause_reuse(&mut vec![!output, input]);
            some_is_false.push(!input);
        }
        self.solver.add_clause_reuse(&mut some_is_false);
    }

    pub fn require_any(&mut self, bits: impl IntoIterator<Item = Bit>) {
        let mut clause = bits.into_iter().map(|bit| self.literal(bit)).collect();
        self.solver.add_clause_reuse(&mut clause);
    }

    pub fn require(&mut self, bit: Bit) {
        self.require_any([bit]);
    }

    /// Requires that if `condition` is set, so is `consequence`.
    pub fn require_if(&mut self, condition: Bit, consequence: Bit) {
        self.require_any([!condition, consequence]);
    }

    pub fn require_at_most_one(&mut self, bits: impl IntoIterator<Item = Bit>) {
        let bits = bits.into_iter().filter(|&bit| bit != Bit::FALSE);
        for (one, other) in bits.collect_vec().into_iter().tuple_combinations() {
            self.require_any([!one, !other]);
        }
    }

    /// Requires that one of some bits is set if `condition` is, and otherwise none.
    pub fn require_one_if(&mut self, condition: Bit, bits: &[Bit]) {
        self.require_at_most_one(bits.iter().copied());
        self.require_any(bits.iter().copied().chain([!condition]));
        for &bit in bits {
            self.require_if(bit, condition);
        }
    }

    /// Whether some bits can all be set, along with all that is required. If so,
    /// [`value`](Self::value) gives the solution.
    pub fn can_hold(&mut self, bits: &[Bit]) -> Result<bool> {
        self.can_hold_within(bits, u64::MAX)
    }

    /// The same, but the answer is also no once the solver has learnt so many clauses.
    pub fn can_hold_within(&mut self, bits: &[Bit], clauses: u64) -> Result<bool> {
        if bits.contains(&Bit::FALSE) {
            return Ok(false);
        }
        let assumptions = bits.iter().map(|&bit| self.literal(bit)).collect_vec();
        let limits = self.solver.cb_mut();
        limits.most_learnt = limits.learnt.saturating_add(clauses);
        limits.is_late = limits.deadline.has_passed();
        let answer = self.solver.solve_limited(&assumptions);
        if self.solver.cb().is_late {
            return Err(litmuskit_sim::Error::Timeout.into());
        }
        if answer == lbool::TRUE {
            self.solution = self.solver.get_model().to_vec();
        }
        Ok(answer == lbool::TRUE)
    }

    /// The value, in the last solution, of a bit whose unknowns there were by then.
    pub fn value(&self, bit: Bit) -> bool {
        let gate = &self.gates[bit.gate()];
        let variable = gate.literal.map(|own| own.var().idx() as usize);
        let output = match variable.and_then(|index| self.solution.get(index)) {
            Some(&value) => value == lbool::TRUE,
            None => gate.operands.iter().all(|&own| self.value(own)),
        };
        output != bit.is_negated()
    }

    /// The bit that says that this one is as in the last solution.
    pub fn as_solved(&self, bit: Bit) -> Bit {
        bit.being(self.value(bit))
    }
}

/// What a bit adds to a sum when it is set.
#[derive(Clone, Copy, Debug)]
pub struct Weighted {
    pub bit: Bit,
    pub weight: usize,
}
