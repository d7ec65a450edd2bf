//! A thread, part of the way along one path.

use super::registers::Intrinsic;
use super::{Action, Dependencies, Extent, Path, Term};
use crate::EventKind;
use crate::loops::{Standing, Visit};
use litmuskit_arch::Thread;
use litmuskit_arch::ir::{Operand, Tags};
use std::sync::Arc;

/// What a register holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Held {
    pub term: Term,
    pub on: Dependencies,
    /// The registers, modulo 64, whose constants at the head of a loop it was computed from.
    pub counters: u64,
}

impl From<Term> for Held {
    fn from(term: Term) -> Self {
        Self {
            term,
            on: Dependencies::default(),
            counters: 0,
        }
    }
}

/// A stretch of code that depends on a branch.
#[derive(Clone, Copy)]
pub(crate) struct ControlScope {
    /// The step at which it ends.
    pub until: usize,
    /// What control goes back to there.
    pub outside: Dependencies,
}

/// An atomic write.
#[derive(Clone, Copy)]
pub(crate) struct Rewrite {
    pub action: usize,
    /// The term that is not 0 if it stores what was read.
    pub keeps_value: Term,
}

/// A read that a later write may be atomic with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TiedRead {
    pub action: usize,
    /// What it returned.
    pub term: Term,
}

/// A computed address, and where an access through it has gone on this path.
#[derive(Clone, Copy)]
pub(super) struct KnownAddress {
    pub term: Term,
    pub extent: Extent,
}

/// How long a path's lists of actions and of conditions are.
#[derive(Clone, Copy, Default)]
pub(crate) struct PathLengths {
    pub actions: usize,
    pub conditions: usize,
}

/// A thread, part of the way along a path.
#[derive(Clone)]
pub(crate) struct PathWalk {
    pub path: Path,
    pub step: usize,
    /// The step that ran before, until the walk has arrived at this one.
    pub previous: Option<usize>,
    pub registers: Vec<Held>,
    pub control: Dependencies,
    /// The innermost is last.
    pub scopes: Vec<ControlScope>,
    /// The last atomic load.
    pub atomic: Option<TiedRead>,
    /// The load that holds the reservation.
    pub reservation: Option<TiedRead>,
    pub(super) known_addresses: Vec<KnownAddress>,
    /// The ways of a fork share these.
    pub visits: Vec<Arc<Visit>>,
    /// How many times something other than the thread's own values decided its way.
    pub decisions: u32,
    /// How many rounds, of all loops, have counted towards the bound on unrolling.
    pub unrolled: u32,
    /// How many actions there were after the last one that is sure to change memory.
    pub last_change: usize,
    pub rewrites: Vec<Rewrite>,
    /// Whether rounds of polling were taken out.
    pub is_shortened: bool,
    /// Whether to make events of registers and branches too.
    pub in_detail: bool,
    /// Which run of an instruction it is in.
    pub instance: u32,
    /// The first action of that instruction.
    pub instruction_start: usize,
    /// How many operations it has run.
    pub(super) operations: usize,
}

impl PathWalk {
    pub(super) fn new(code: &Thread, in_detail: bool) -> Self {
        let mut registers = vec![Held::from(Term::from(0)); code.registers];
        for initial in &code.initial {
            registers[initial.reg.index()].term = Term::Const(initial.word);
        }
        let path = Path {
            actions: Vec::with_capacity(code.steps.len().min(6)),
            sources: Vec::new(),
            conditions: Vec::new(),
            loads: Vec::new(),
            idle_rounds: Vec::new(),
            standing: Standing::InAnswer,
            stray_store: None,
        };
        Self {
            path,
            step: 0,
            previous: None,
            registers,
            control: Dependencies::default(),
            scopes: Vec::new(),
            atomic: None,
            reservation: None,
            known_addresses: Vec::new(),
            visits: Vec::new(),
            decisions: 0,
            unrolled: 0,
            last_change: 0,
            rewrites: Vec::new(),
            is_shortened: false,
            in_detail,
            instance: 0,
            instruction_start: 0,
            operations: 0,
        }
    }

    pub fn lengths(&self) -> PathLengths {
        PathLengths {
            actions: self.path.actions.len(),
            conditions: self.path.conditions.len(),
        }
    }

    /// Starts a stretch of control that lasts until a step. It holds open each scope that it is in,
    /// so those that would have ended no later become part of it. A loop thus adds none.
    pub(super) fn open_scope(&mut self, until: usize) {
        let mut outside = self.control;
        while let Some(merged) = self.scopes.pop_if(|scope| scope.until <= until) {
            outside = merged.outside;
        }
        self.scopes.push(ControlScope { until, outside });
    }

    /// Ends the stretches of control that do not reach the walk's step.
    pub(super) fn close_scopes(&mut self) {
        while let Some(scope) = self.scopes.pop_if(|scope| scope.until <= self.step) {
            self.control = scope.outside;
        }
    }

    /// What all that follows depends on, however the thread goes on.
    pub fn lasting_control(&self) -> Dependencies {
        match self.scopes.first() {
            Some(outermost) => outermost.outside,
            None => self.control,
        }
    }

    /// Some dependencies, with all that those loads depend on in turn.
    pub fn with_chains(&self, mut on: Dependencies) -> Dependencies {
        // A load depends only on earlier ones.
        for (bit, &source) in self.path.sources.iter().enumerate().rev() {
            if on.flow & 1u128.wrapping_shl(bit as u32) != 0 {
                let load = &self.path.actions[source];
                on.flow |= load.address.flow | load.control.flow;
            }
        }
        on
    }

    pub(super) fn start_instruction(&mut self) {
        self.instance += 1;
        self.instruction_start = self.path.actions.len();
        if self.in_detail {
            for held in &mut self.registers {
                held.on.inside = Intrinsic::default();
            }
        }
    }

    pub fn get(&self, operand: Operand) -> Held {
        match operand {
            Operand::Reg(reg) => self.registers[reg.index()],
            Operand::Const(word) => Term::Const(word).into(),
        }
    }

    pub fn go(&mut self, step: usize) {
        self.previous = Some(self.step);
        self.step = step;
    }

    /// Adds an action with no address or value yet.
    pub fn act(&mut self, kind: EventKind, tags: Tags) -> &mut Action {
        let action = Action {
            control: self.control,
            ..Action::new(kind, tags, self.step, self.instance)
        };
        self.path.push(action)
    }

    /// `term`, as something that depends on the last action.
    pub fn sourced(&mut self, term: Term) -> Held {
        let last = self.path.actions.len() - 1;
        let flow = 1u128.wrapping_shl(self.path.sources.len() as u32);
        self.path.sources.push(last);
        self.path.action_mut(last).is_source = true;
        let inside = Intrinsic {
            data: self.last_bit(),
            control: 0,
        };
        let mut held = Held::from(term);
        held.on.flow = flow;
        held.on.inside = inside;
        held
    }
}
