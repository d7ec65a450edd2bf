//! Gives a thread's registers machine registers: their own where the loop around the test leaves
//! those free.

use std::collections::{BTreeMap, BTreeSet};

use litmuskit_arch::encoder::{
    Assembly, CodeLabel, Conventions, Encoder, Keeping, MachineRegister, Operands,
};
use litmuskit_arch::ir::Reg;
use litmuskit_arch::{Program, Storage, Test, Thread};
use litmuskit_format::{LineItem, ThreadId};

use crate::frame::FrameLayout;
use crate::{Cause, EmitError};

/// The registers that a thread's code mentions.
pub struct Registers {
    /// The machine register of each.
    pub machine_registers: BTreeMap<Reg, MachineRegister>,
    /// Those that final states need, in the order of a frame.
    pub results: Vec<Reg>,
}

impl Registers {
    /// Allocates for one thread.
    pub fn allocate(
        test: &Test,
        program: &Program,
        thread: ThreadId,
        encoder: &dyn Encoder,
    ) -> Result<Self, EmitError> {
        let conventions = encoder.conventions();
        let mentioned = mentioned_registers(test, program, thread, encoder);

        let mut machine_registers = BTreeMap::new();
        let mut displaced = Vec::new();
        for reg in mentioned {
            match own_register(reg, test, conventions) {
                Some(number) => {
                    machine_registers.insert(reg, number);
                }
                None => displaced.push(reg),
            }
        }

        let mut spare = conventions.pool.to_vec();
        spare.retain(|number| !machine_registers.values().any(|taken| taken == number));
        if displaced.len() > spare.len() {
            let limit = conventions.pool.len();
            return Err(Cause::Registers { thread, limit }.anywhere());
        }
        machine_registers.extend(displaced.into_iter().zip(spare));

        let is_observed = |reg: &Reg| {
            let storage = Storage::Register(thread, *reg);
            program.slots.iter().any(|slot| slot.storage == storage)
        };
        let results = machine_registers
            .keys()
            .copied()
            .filter(is_observed)
            .collect();
        Ok(Registers {
            machine_registers,
            results,
        })
    }

    /// Where the thread's frames hold each value.
    pub fn frame(&self) -> FrameLayout {
        FrameLayout {
            results: self.results.len(),
            registers: self.machine_registers.len(),
        }
    }

    /// Where in a frame the final value of a register is, if the code mentions it.
    pub fn result_offset(&self, reg: Reg) -> Option<usize> {
        let index = self.results.iter().position(|result| *result == reg)?;
        Some(self.frame().result(index))
    }
}

/// The register behind a symbolic name.
pub fn symbolic_register(thread: &Thread, name: &str) -> Reg {
    thread
        .variable(name)
        .expect("lowering has numbered every symbolic register")
}

/// The machine register of the same number as `reg`, if there is one and a test may have it.
fn own_register(reg: Reg, test: &Test, conventions: &Conventions) -> Option<MachineRegister> {
    // Symbolic registers are numbered after the architecture's own.
    if reg.0 >= test.arch.register_count() {
        return None;
    }
    let number = MachineRegister::try_from(reg.0).ok()?;
    let is_for_tests = conventions.pool.contains(&number) || conventions.fixed.contains(&number);
    is_for_tests.then_some(number)
}

/// Finds the registers that a thread's code mentions, by encoding it and seeing what is asked for.
fn mentioned_registers(
    test: &Test,
    program: &Program,
    thread: ThreadId,
    encoder: &dyn Encoder,
) -> BTreeSet<Reg> {
    let mut census = Census {
        thread: &program.threads[thread.index()],
        stand_in: encoder.conventions().memory,
        seen: BTreeSet::new(),
    };
    for line in &test.threads[thread.index()] {
        if let LineItem::Instruction(instruction) = &line.item {
            let mut discarded = Assembly::new(Keeping::Bytes);
            // Whether it can be encoded shows only once the registers are the real ones.
            let _ = encoder.instruction(instruction, &mut census, &mut discarded);
        }
    }
    census.seen
}

/// Notes which registers an encoder asks for. Its answers mean nothing.
struct Census<'a> {
    thread: &'a Thread,
    /// The register that is given for every one.
    stand_in: MachineRegister,
    seen: BTreeSet<Reg>,
}

impl Operands for Census<'_> {
    fn register(&mut self, reg: Reg) -> MachineRegister {
        self.seen.insert(reg);
        self.stand_in
    }

    fn variable(&mut self, name: &str) -> MachineRegister {
        self.register(symbolic_register(self.thread, name))
    }

    fn location(&self, _name: &str) -> i32 {
        0
    }

    fn label(&mut self, _name: &str) -> CodeLabel {
        self.exit()
    }

    fn exit(&self) -> CodeLabel {
        CodeLabel(0)
    }
}
