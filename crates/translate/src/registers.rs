//! Gives variables registers of the target, by colouring the graph of their conflicts.
//!
//! The code is IR, in which neighbouring steps of one `line` are one instruction or one entry of a
//! mapping. Its registers are of three sorts: the target's own, which a compiler has chosen already,
//! variables, and those that exist only inside an instruction.

use fixedbitset::FixedBitSet;
use litmuskit_arch::analysis::Demand;
use litmuskit_arch::ir::{Op, Reg, Step};

use crate::error::{Result, TranslateError};
use crate::machine::{Extension, Machine, Register, RegisterSet};

/// What a register of the IR is to the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is this general register.
    Fixed(Register),
    /// It needs a general register.
    Variable,
    /// It is a flag, or a value inside an instruction.
    Hidden,
}

/// The general register that each register of the IR has.
pub struct Allocation(Vec<Option<Register>>);

impl Allocation {
    /// That of a register which the code needs, and which is not hidden.
    pub fn register_of(&self, reg: Reg) -> Register {
        self.0[reg.index()].expect("each variable that is needed has a register")
    }
}

/// The register that a step only copies. An extension does so if nothing uses the bits that it adds.
pub fn copied_by(steps: &[Step], demand: &Demand, index: usize) -> Option<Reg> {
    match steps[index].op {
        Op::Move { value, .. } => value.reg(),
        Op::Binary {
            op, left, right, ..
        } => {
            let added_bits = !Extension::of(op, right)?.width.mask();
            left.reg()
                .filter(|_| demand.results[index] & added_bits == 0)
        }
        _ => None,
    }
}

/// Which registers cannot be the same, and which had better be.
struct Conflicts {
    /// For each register, those that it conflicts with.
    apart: Vec<FixedBitSet>,
    /// For each register, those that it is copied to or from.
    partners: Vec<Vec<Reg>>,
    /// The registers that the needed code mentions.
    used: FixedBitSet,
}

impl Conflicts {
    fn of(steps: &[Step], demand: &Demand) -> Self {
        let count = demand.at_start.len();
        let mut conflicts = Self {
            apart: vec![FixedBitSet::with_capacity(count); count],
            partners: vec![Vec::new(); count],
            used: FixedBitSet::with_capacity(count),
        };
        // What is wanted after any step of the line in hand, which is gone through from its end.
        let mut live = FixedBitSet::with_capacity(count);
        let mut line_end = steps.len();
        demand.walk_back(|index, wanted| {
            live.extend(wanted_registers(wanted));
            let starts_line = index == 0 || steps[index - 1].line != steps[index].line;
            if starts_line {
                conflicts.add_line(steps, demand, index..line_end, &mut live);
                live.clear();
                line_end = index;
            }
        });

        // The initial state writes all of these at once.
        live.extend(wanted_registers(&demand.at_start));
        for reg in live.ones() {
            conflicts.separate(reg, &live);
        }
        conflicts
    }

    fn add_line(
        &mut self,
        steps: &[Step],
        demand: &Demand,
        line: std::ops::Range<usize>,
        live: &mut FixedBitSet,
    ) {
        if !line.clone().any(|index| demand.needs(index)) {
            return;
        }
        let own = &steps[line.clone()];
        let copied = copied_by(steps, demand, line.start).filter(|_| own.len() == 1);
        let is_extension = matches!(own, [Step { op: Op::Binary { op, right, .. }, .. }]
            if Extension::of(*op, *right).is_some());
        if let Some(from) = copied
            && let Some(to) = own[0].op.written()
        {
            // The two hold the same until one is written again, which then sets them apart.
            live.remove(from.index());
            self.partners[from.index()].push(to);
            self.partners[to.index()].push(from);
        } else if !is_extension {
            // Several instructions may be written for the line, in any order.
            live.extend(own.iter().flat_map(|step| step.op.read()).map(Reg::index));
            live.extend(
                own.iter()
                    .filter_map(|step| step.op.written())
                    .map(Reg::index),
            );
        }
        for step in own {
            self.used.extend(step.op.read().map(Reg::index));
            if let Some(written) = step.op.written() {
                self.separate(written.index(), live);
            }
        }
    }

    fn separate(&mut self, reg: usize, others: &FixedBitSet) {
        self.used.insert(reg);
        for other in others.ones().filter(|&other| other != reg) {
            self.apart[reg].insert(other);
            self.apart[other].insert(reg);
        }
    }
}

fn wanted_registers(wanted: &[u64]) -> impl Iterator<Item = usize> {
    (0..wanted.len()).filter(|&reg| wanted[reg] != 0)
}

/// Gives each variable of the needed steps a register that is not `reserved`.
pub fn allocate(
    machine: &Machine,
    steps: &[Step],
    demand: &Demand,
    roles: &[Role],
    reserved: RegisterSet,
) -> Result<Allocation> {
    let conflicts = Conflicts::of(steps, demand);
    let fixed = |role: &Role| match *role {
        Role::Fixed(register) => Some(register),
        Role::Variable | Role::Hidden => None,
    };
    let mut chosen: Vec<Option<Register>> = roles.iter().map(fixed).collect();
    let mut waiting: Vec<usize> = conflicts.used.ones().collect();
    waiting.retain(|&reg| roles[reg] == Role::Variable);

    while !waiting.is_empty() {
        // One whose partner has a register goes first, so that the move between them may vanish.
        let wishes = |reg: usize| {
            let partners = conflicts.partners[reg].iter();
            partners.filter_map(|partner| chosen[partner.index()])
        };
        let position = waiting.iter().position(|&reg| wishes(reg).next().is_some());
        let reg = waiting.remove(position.unwrap_or(0));

        let mut taken = reserved.union(machine.special);
        for register in conflicts.apart[reg]
            .ones()
            .filter_map(|other| chosen[other])
        {
            taken.insert(register);
        }
        let mut candidates = wishes(reg).chain(0..machine.register_count);
        let free = candidates.find(|&register| !taken.contains(register));
        drop(candidates);
        chosen[reg] = Some(free.ok_or(TranslateError::NoRegister(machine.arch.name()))?);
    }
    Ok(Allocation(chosen))
}
