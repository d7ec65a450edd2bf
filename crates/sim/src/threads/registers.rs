//! The events inside an instruction, for models that work out dependencies from them, as Arm's own
//! does.
//!
//! Reads and writes of registers are events only where a dependency passes, or where one that did
//! is cut.

use super::Explorer;
use super::walk::{Held, PathWalk};
use crate::EventKind;
use litmuskit_arch::ir::{Reg, Tags};

/// Earlier actions of the same instruction, as bits that count from its first action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Intrinsic {
    /// Those whose values flow here.
    pub data: u32,
    /// The decisions that chose it.
    pub control: u32,
}

impl std::ops::BitOr for Intrinsic {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self {
            data: self.data | other.data,
            control: self.control | other.control,
        }
    }
}

impl PathWalk {
    /// The bit of the last action. Without detail there is none, since nothing would clear it at
    /// the end of the instruction.
    pub(super) fn last_bit(&self) -> u32 {
        if !self.in_detail {
            return 0;
        }
        let position = self.path.actions.len() - 1 - self.instruction_start;
        1u32.checked_shl(position as u32).unwrap_or(0)
    }

    /// Adds an action that `from` leads to, and gives its bit.
    pub(super) fn act_inside(&mut self, kind: EventKind, register: Option<Reg>, from: Held) -> u32 {
        let action = self.act(kind, Tags::default());
        action.register = register;
        action.data.inside = from.on.inside;
        self.last_bit()
    }
}

impl Explorer<'_> {
    fn is_architectural(&self, reg: Reg) -> bool {
        reg.0 < self.study.program.machine_registers
            || self
                .code
                .variables
                .iter()
                .any(|variable| variable.reg == reg)
    }

    /// Runs the walk's step between the reads and the write of its registers, and says whether the
    /// walk goes on.
    pub(super) fn step_in_detail(&mut self, walk: &mut PathWalk) -> bool {
        let op = &self.code.steps[walk.step].op;
        for reg in op.read().filter(|&reg| self.is_architectural(reg)) {
            let held = walk.registers[reg.index()];
            let is_read_already = held.on.inside != Intrinsic::default();
            if has_dependency(held) && !is_read_already {
                let read = walk.act_inside(EventKind::RegisterRead, Some(reg), held);
                walk.registers[reg.index()].on.inside.data = read;
            }
        }
        let Some(written) = op.written().filter(|&reg| self.is_architectural(reg)) else {
            return self.step(walk);
        };
        let before = walk.registers[written.index()];
        let step = walk.step;
        let goes_on = self.step(walk);
        let after = walk.registers[written.index()];
        if goes_on && (has_dependency(before) || has_dependency(after)) {
            // The walk has moved on, but the write belongs to the step that it has left.
            let next = std::mem::replace(&mut walk.step, step);
            walk.act_inside(EventKind::RegisterWrite, Some(written), after);
            walk.step = next;
        }
        goes_on
    }
}

fn has_dependency(held: Held) -> bool {
    held.on.flow_or_pick() != 0
}
