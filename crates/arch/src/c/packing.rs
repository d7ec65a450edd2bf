//! Packs a thread's values into few registers.
//!
//! Inlining gives every parameter and temporary a register of its own, and copies values from one to
//! the next. Each analysis of the code, and each fork of a search, costs as much as there are
//! registers. Two may share one if neither is written while the other is needed.

use super::tidy::{blank, needed_registers};
use crate::Thread;
use crate::ir::{Op, Operand, Reg};
use fixedbitset::FixedBitSet;

/// A thread with more registers than this is left as it is, since the work grows with their square.
const MOST_REGISTERS: usize = 4096;

/// Which registers cannot share a place.
struct Conflicts(Vec<FixedBitSet>);

impl Conflicts {
    fn of(code: &Thread) -> Self {
        let needed = needed_registers(code, &[]);
        let mut conflicts = Self(vec![
            FixedBitSet::with_capacity(code.registers);
            code.registers
        ]);
        // Those that are needed at the start all get their values there.
        for reg in needed[0].ones() {
            conflicts.add(reg, needed[0].ones());
        }
        for (index, step) in code.steps.iter().enumerate() {
            if let Some(written) = step.op.written() {
                // A copy does no harm to its original.
                let original = copied(&step.op).map(Reg::index);
                let others = needed[index + 1].ones();
                conflicts.add(written.index(), others.filter(|&reg| Some(reg) != original));
            }
        }
        conflicts
    }

    fn add(&mut self, reg: usize, others: impl Iterator<Item = usize>) {
        for other in others {
            self.0[reg].insert(other);
            self.0[other].insert(reg);
        }
    }
}

/// The register that an operation copies, if that is all it does.
fn copied(op: &Op) -> Option<Reg> {
    match *op {
        Op::Move { value, .. } => value.reg(),
        _ => None,
    }
}

/// Some registers that are to become one.
struct Group {
    members: FixedBitSet,
    /// Those that cannot join it.
    conflicts: FixedBitSet,
}

impl Group {
    fn can_join(&self, other: &Self) -> bool {
        self.conflicts.is_disjoint(&other.members)
    }

    fn absorb(&mut self, other: &Self) {
        self.members.union_with(&other.members);
        self.conflicts.union_with(&other.conflicts);
    }
}

/// The registers of a thread in groups, with the two ends of each copy in one where they can be.
fn groups_by_copies(code: &Thread) -> Vec<Group> {
    let mut groups = Vec::new();
    for (reg, conflicts) in Conflicts::of(code).0.into_iter().enumerate() {
        let mut members = FixedBitSet::with_capacity(code.registers);
        members.insert(reg);
        groups.push(Group { members, conflicts });
    }
    for step in &code.steps {
        let Some((copy, original)) = step.op.written().zip(copied(&step.op)) else {
            continue;
        };
        let position_of = |reg: Reg| {
            let mut groups = groups.iter();
            groups.position(|group: &Group| group.members.contains(reg.index()))
        };
        if let Some(one) = position_of(copy)
            && let Some(other) = position_of(original)
            && one != other
            && groups[one].can_join(&groups[other])
        {
            let later = groups.remove(one.max(other));
            groups[one.min(other)].absorb(&later);
        }
    }
    groups
}

/// Packs the registers of a thread that has no final state, and no computation that is not needed.
/// The copies that are left with nothing to do are blanked.
pub(super) fn pack_registers(code: &mut Thread) {
    if code.registers > MOST_REGISTERS {
        return;
    }
    let mut packed: Vec<Group> = Vec::new();
    for group in groups_by_copies(code) {
        match packed.iter_mut().find(|known| known.can_join(&group)) {
            Some(known) => known.absorb(&group),
            None => packed.push(group),
        }
    }
    let mut places = vec![Reg(0); code.registers];
    for (place, group) in (0..).map(Reg).zip(&packed) {
        for reg in group.members.ones() {
            places[reg] = place;
        }
    }

    for step in &mut code.steps {
        step.op.rename_registers(|reg| places[reg.index()]);
    }
    for initial in &mut code.initial {
        initial.reg = places[initial.reg.index()];
    }
    // No variable has a register to itself any more.
    code.variables.clear();
    code.registers = packed.len();
    blank(
        code,
        |step| matches!(step.op, Op::Move { to, value } if value == Operand::Reg(to)),
    );
}
