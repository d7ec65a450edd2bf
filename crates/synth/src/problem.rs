//! The SAT problem for one way to share some accesses between threads.

use itertools::Itertools;
use litmuskit_cat::Primitive;

use crate::circuit::{Bit, Circuit, Weighted};
use crate::confirm::Difference;
use crate::error::{Error, Result};
use crate::side::TAKES_APART;
use crate::symbolic::{Candidate, Chooser, Encoding, Events, Verdict};
use crate::{Search, Sought, Witness, confirm};

/// How many candidates the simulator may turn down before a problem is given up.
const MOST_REFUSALS: usize = 2000;

/// How many clauses the solver may learn in looking for a cheaper test, once it has one.
const PATIENCE_FOR_CHEAPER: u64 = 5000;

/// The cheapest test whose threads have these lengths, if there is any.
pub fn solve(search: &Search, lengths: &[usize]) -> Result<Option<Witness>> {
    let mut circuit = Circuit::new(&search.deadline);
    let candidate = Candidate::new(&mut circuit, search.repertoire, lengths);
    let events = Events::new(&mut circuit, &candidate);
    let mut problem = Problem {
        search,
        circuit,
        events: &events,
        is_leniently_undefined: Bit::FALSE,
        strict_with_any_choice: None,
        costs: Vec::new(),
        refusals: 0,
    };
    problem.pose()?;
    match problem.next(&[], u64::MAX)? {
        Some(found) => Ok(Some(problem.cheapen(found)?)),
        None => Ok(None),
    }
}

/// A solution that the simulator has confirmed.
struct Found {
    witness: Witness,
    cost: usize,
    /// The bits that say that the locations and the final state are as here.
    skeleton: Vec<Bit>,
}

struct Problem<'a> {
    search: &'a Search<'a>,
    circuit: Circuit,
    events: &'a Events<'a>,
    /// Whether the model that allows the candidate calls it undefined, if that is sought.
    is_leniently_undefined: Bit,
    /// What the other says if the solver makes its choices. It is made when there is first a solution.
    strict_with_any_choice: Option<Verdict>,
    costs: Vec<Weighted>,
    refusals: usize,
}

impl Problem<'_> {
    /// Requires that one model allows the candidate, and that the other does not with the same order of writes.
    fn pose(&mut self) -> Result<()> {
        let Search {
            lenient, strict, ..
        } = self.search;
        let events = self.events;
        let circuit = &mut self.circuit;
        // The simulator leaves out an execution in which a value is computed from itself.
        let reads_from = events.primitive(circuit, Primitive::ReadsFrom);
        let computed = events.primitive(circuit, Primitive::ValueData);
        let feeds_itself = reads_from.then(circuit, &computed).has_cycle(circuit);
        circuit.require(!feeds_itself);

        for plan in lenient.questions.iter().chain(&strict.questions) {
            let has_answer = Encoding::new(circuit, events, plan, Chooser::Solver)?.has_answer();
            if circuit.can_hold(&[has_answer])? {
                return Err(Error::Unsupported(TAKES_APART));
            }
        }
        let allowing = Encoding::new(circuit, events, &lenient.plan, Chooser::Solver)?.verdict();
        let chooser = Chooser::following(&strict.plan, &lenient.plan, &allowing.decisions);
        let forbidding = Encoding::new(circuit, events, &strict.plan, chooser)?.verdict();
        circuit.require(allowing.allows);

        // Even if the strict model forbids an execution that has a race, it allows a start of that
        // execution which has one too, or a smaller test would do. Only a cycle has no such start.
        // That holds of races alone, and a model may call other things undefined.
        let may_race = circuit.and(forbidding.is_undefined, events.candidate.has_plain_access);
        if may_race != Bit::FALSE {
            let order = events.primitive(circuit, Primitive::ProgramOrder);
            let is_circular = order.union(circuit, &reads_from).has_cycle(circuit);
            circuit.require_if(may_race, is_circular);
            // A load that ends its thread is on no cycle, and so the same goes for the execution without it.
            let ends_with_load = events.candidate.has_thread_ending_with_load(circuit);
            circuit.require_if(may_race, !ends_with_load);
        }
        self.costs = events.candidate.costs(circuit);
        if self.search.sought == Sought::AnyDifference {
            self.is_leniently_undefined = allowing.is_undefined;
        }
        let agrees = self.agrees(&forbidding);
        self.circuit.require(!agrees);
        Ok(())
    }

    /// Whether a verdict of the strict model lets the candidate do all that the lenient one does.
    fn agrees(&mut self, strict: &Verdict) -> Bit {
        let circuit = &mut self.circuit;
        let is_as_undefined = circuit.or(strict.is_undefined, !self.is_leniently_undefined);
        circuit.and(strict.allows, is_as_undefined)
    }

    /// Looks for choices with which the strict model allows a candidate after all. If there are
    /// some, every candidate that they would let pass is ruled out.
    fn is_refuted_by_choices(&mut self, candidate: &[Bit]) -> Result<bool> {
        let plan = &self.search.strict.plan;
        let free = match self.strict_with_any_choice.take() {
            Some(verdict) => verdict,
            None => Encoding::new(&mut self.circuit, self.events, plan, Chooser::Solver)?.verdict(),
        };
        let question = [candidate, &[self.agrees(&free)]].concat();
        let is_refuted = self.circuit.can_hold(&question)?;
        if is_refuted {
            let decisions = free
                .decisions
                .iter()
                .map(|own| own.as_solved(&self.circuit));
            let chooser = Chooser::Given(decisions.collect());
            let verdict = Encoding::new(&mut self.circuit, self.events, plan, chooser)?.verdict();
            let agrees = self.agrees(&verdict);
            self.circuit.require(!agrees);
        }
        self.strict_with_any_choice = Some(free);
        Ok(is_refuted)
    }

    /// A confirmed solution in which some bits are set, unless there is none or `patience` runs out.
    fn next(&mut self, assumed: &[Bit], patience: u64) -> Result<Option<Found>> {
        let search = self.search;
        let candidate = self.events.candidate;
        while self.circuit.can_hold_within(assumed, patience)? {
            let circuit = &self.circuit;
            let as_solved =
                |bits: Vec<Bit>| bits.iter().map(|&bit| circuit.as_solved(bit)).collect_vec();
            let solution = as_solved(candidate.unknowns());
            let skeleton = as_solved(candidate.skeleton());
            let paid = self.costs.iter().filter(|own| circuit.value(own.bit));
            let cost = paid.map(|own| own.weight).sum();
            let plan = candidate.plan(circuit);

            let test = search
                .repertoire
                .generator
                .test_of_plan(&plan, "Candidate")?;
            let lenient = search.lenient.simulator;
            let strict = search.strict.simulator;
            if let Some(difference) = confirm::difference(&test, lenient, strict, &search.deadline)?
                && (difference == Difference::Outcome || search.sought == Sought::AnyDifference)
            {
                let witness = Witness {
                    plan,
                    accesses: candidate.slots.len(),
                    difference,
                };
                return Ok(Some(Found {
                    witness,
                    cost,
                    skeleton,
                }));
            }
            if self.is_refuted_by_choices(&solution)? {
                continue;
            }
            self.refusals += 1;
            if self.refusals > MOST_REFUSALS {
                return Err(Error::Unconfirmed(candidate.slots.len()));
            }
            self.circuit
                .require_any(solution.into_iter().map(|bit| !bit));
        }
        Ok(None)
    }

    /// Looks for cheaper and cheaper solutions. With the same skeleton that is quick, and done to the end.
    fn cheapen(&mut self, mut best: Found) -> Result<Witness> {
        let reaches = self.circuit.sums(&self.costs, best.cost);
        loop {
            let is_cheaper = !reaches[best.cost];
            let with_same_skeleton = [best.skeleton.as_slice(), &[is_cheaper]].concat();
            let cheaper = match self.next(&with_same_skeleton, u64::MAX) {
                Ok(None) => self.next(&[is_cheaper], PATIENCE_FOR_CHEAPER),
                other => other,
            };
            match cheaper {
                Ok(Some(found)) => best = found,
                Ok(None) | Err(Error::Unconfirmed(_)) => return Ok(best.witness),
                Err(error) => return Err(error),
            }
        }
    }
}
