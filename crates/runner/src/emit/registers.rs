//! Gives a thread's registers machine registers: their own where the runner's loop leaves those
//! free.

use std::collections::{BTreeMap, BTreeSet};

use litmuskit_arch::encoder::{Assembly, Encoder, Label, Machine, Operands};
use litmuskit_arch::ir::Reg;
use litmuskit_arch::{Program, Storage, Test, Thread};
use litmuskit_format::{Item, ThreadId};

use crate::{Cause, RunError};

/// The registers that a thread's code mentions.
pub struct Registers {
    /// The machine register of each.
    pub machine: BTreeMap<Reg, Machine>,
    /// Those that final states need, in the order of a frame.
    pub results: Vec<Reg>,
}

/// Notes which registers an encoder asks for.
struct Census<'a> {
    thread: &'a Thread,
    stand_in: Machine,
    seen: BTreeSet<Reg>,
}

/// The register behind a symbolic name.
pub fn variable(thread: &Thread, name: &str) -> Reg {
    let found = thread.variables.iter().find(|(known, _)| known == name);
    found
        .expect("lowering has numbered every symbolic register")
        .1
}

impl Operands for Census<'_> {
    fn register(&mut self, reg: Reg) -> Machine {
        self.seen.insert(reg);
        self.stand_in
    }

    fn variable(&mut self, name: &str) -> Machine {
        self.register(variable(self.thread, name))
    }

    fn location(&self, _: &str) -> i32 {
        0
    }

    fn label(&mut self, _: &str) -> Label {
        self.exit()
    }

    fn exit(&self) -> Label {
        Label(0)
    }
}

impl Registers {
    /// Allocates for one thread.
    pub fn allocate(
        test: &Test,
        program: &Program,
        thread: ThreadId,
        encoder: &dyn Encoder,
    ) -> Result<Self, RunError> {
        let conventions = encoder.conventions();
        let code = &program.threads[thread.index()];
        let mut census = Census {
            thread: code,
            stand_in: conventions.memory,
            seen: BTreeSet::new(),
        };
        for line in &test.threads[thread.index()] {
            if let Item::Instruction(instruction) = &line.item {
                // Whether it can be encoded shows only once the registers are the real ones.
                let _ = encoder.instruction(instruction, &mut census, &mut Assembly::new(false));
            }
        }
        let own = |reg: Reg| {
            let number = Machine::try_from(reg.0)
                .ok()
                .filter(|_| reg.0 < test.arch.register_count());
            number.filter(|number| {
                conventions.pool.contains(number) || conventions.fixed.contains(number)
            })
        };
        let mut spare = conventions
            .pool
            .iter()
            .filter(|number| census.seen.iter().all(|r| own(*r) != Some(**number)));
        let assign = |&reg: &Reg| Some((reg, own(reg).or_else(|| spare.next().copied())?));
        let machine: Option<BTreeMap<_, _>> = census.seen.iter().map(assign).collect();
        let machine =
            machine.ok_or_else(|| Cause::Registers(thread, conventions.pool.len()).anywhere())?;
        let observed = |reg: &Reg| {
            program
                .slots
                .iter()
                .any(|slot| slot.storage == Storage::Register(thread, *reg))
        };
        Ok(Registers {
            results: machine.keys().copied().filter(observed).collect(),
            machine,
        })
    }

    /// Where in a frame the final value of a register is, if the code mentions it.
    pub fn result_offset(&self, reg: Reg) -> Option<usize> {
        self.results
            .iter()
            .position(|result| *result == reg)
            .map(|index| 8 * index)
    }
}
