//! Tells an encoder what the names in a test's instructions stand for in the emitted code.

use std::collections::HashMap;

use litmuskit_arch::encoder::{CodeLabel, MachineRegister, Operands};
use litmuskit_arch::ir::Reg;
use litmuskit_arch::{Program, Thread};

use crate::registers::{Registers, symbolic_register};

/// One of a test's labels.
#[derive(Clone, Copy)]
pub struct LabelTargets {
    /// The line that defines it.
    pub line: usize,
    /// Its place in the emitted code, where a jump forwards goes.
    pub place: CodeLabel,
    /// Where a jump backwards goes: the same place, or the code that suspends the instance there.
    pub backwards: CodeLabel,
}

/// The meaning of the names in one thread.
pub struct ThreadOperands<'a> {
    pub program: &'a Program,
    pub thread: &'a Thread,
    pub registers: &'a Registers,
    /// How far each location is from the start of an instance's memory.
    pub location_offsets: &'a [usize],
    pub labels: HashMap<&'a str, LabelTargets>,
    /// The line that is being encoded.
    pub line: usize,
    /// The end of the test's instructions.
    pub exit: CodeLabel,
}

impl Operands for ThreadOperands<'_> {
    fn register(&mut self, reg: Reg) -> MachineRegister {
        self.registers.machine_registers[&reg]
    }

    fn variable(&mut self, name: &str) -> MachineRegister {
        self.register(symbolic_register(self.thread, name))
    }

    fn location(&self, name: &str) -> i32 {
        let locations = &self.program.locations;
        let index = locations
            .iter()
            .position(|location| location.name == name)
            .expect("lowering has numbered every location");
        self.location_offsets[index] as i32
    }

    fn label(&mut self, name: &str) -> CodeLabel {
        match self.labels.get(name) {
            Some(targets) if targets.line <= self.line => targets.backwards,
            Some(targets) => targets.place,
            // Lowering has refused any jump to a missing label that could be taken.
            None => self.exit,
        }
    }

    fn exit(&self) -> CodeLabel {
        self.exit
    }
}
