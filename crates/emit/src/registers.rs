//! Gives a thread's registers machine registers: their own where the loop around the test leaves
//! those free.

use std::collections::{BTreeMap, BTreeSet};

use litmuskit_arch::aarch64::Gpr;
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
    /// Whether the code reaches a location through only 32 bits of a register.
    pub need_low_memory: bool,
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
        let census = take_census(test, program, thread, encoder);
        let too_many = || {
            let limit = conventions.pool.len();
            Cause::Registers { thread, limit }.anywhere()
        };

        // A pair that cannot stay whole moves whole.
        let can_stay = |reg| own_register(reg, test, conventions).is_some();
        let mut displaced_pairs = census.pairs;
        displaced_pairs.retain(|pair| !pair.iter().copied().all(can_stay));

        let mut machine_registers = BTreeMap::new();
        let mut displaced = Vec::new();
        for reg in census.seen {
            if displaced_pairs.iter().any(|pair| pair.contains(&reg)) {
                continue;
            }
            match own_register(reg, test, conventions) {
                Some(number) => {
                    machine_registers.insert(reg, number);
                }
                None => displaced.push(reg),
            }
        }

        let mut spare = conventions.pool.to_vec();
        spare.retain(|number| !machine_registers.values().any(|taken| taken == number));
        for pair in displaced_pairs {
            let numbers = take_pair(&mut spare).ok_or_else(too_many)?;
            machine_registers.extend(pair.into_iter().zip(numbers));
        }
        if displaced.len() > spare.len() {
            return Err(too_many());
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
            need_low_memory: census.needs_low_memory,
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

/// Takes an even register and the one after it from those that are `spare`.
fn take_pair(spare: &mut Vec<MachineRegister>) -> Option<[MachineRegister; 2]> {
    let starts_pair =
        |number: &MachineRegister| number.is_multiple_of(2) && spare.contains(&(number + 1));
    let low = spare.iter().copied().find(starts_pair)?;
    let pair = [low, low + 1];
    spare.retain(|number| !pair.contains(number));
    Some(pair)
}

/// Finds the registers that a thread's code mentions, by encoding it and seeing what is asked for.
fn take_census<'a>(
    test: &Test,
    program: &'a Program,
    thread: ThreadId,
    encoder: &dyn Encoder,
) -> Census<'a> {
    let mut census = Census {
        thread: &program.threads[thread.index()],
        stand_in: encoder.conventions().memory,
        seen: BTreeSet::new(),
        pairs: BTreeSet::new(),
        needs_low_memory: false,
    };
    for line in &test.threads[thread.index()] {
        if let LineItem::Instruction(instruction) = &line.item {
            let mut discarded = Assembly::new(Keeping::Bytes);
            // Whether it can be encoded shows only once the registers are the real ones.
            let _ = encoder.instruction(instruction, &mut census, &mut discarded);
        }
    }
    census
}

/// Notes which registers an encoder asks for. Its answers mean nothing.
struct Census<'a> {
    thread: &'a Thread,
    /// The register that is given for every one.
    stand_in: MachineRegister,
    seen: BTreeSet<Reg>,
    /// Those that must be an even register and the one after it.
    pairs: BTreeSet<[Reg; 2]>,
    needs_low_memory: bool,
}

impl Operands for Census<'_> {
    fn register(&mut self, reg: Reg) -> MachineRegister {
        self.seen.insert(reg);
        self.stand_in
    }

    fn variable(&mut self, name: &str) -> MachineRegister {
        self.register(symbolic_register(self.thread, name))
    }

    fn keep_paired(&mut self, low: &Gpr, high: &Gpr) {
        let reg_of = |gpr: &Gpr| match gpr {
            Gpr::Number(number) => Reg((*number).into()),
            Gpr::Symbolic(name) => symbolic_register(self.thread, name),
        };
        self.pairs.insert([reg_of(low), reg_of(high)]);
    }

    fn need_low_memory(&mut self) {
        self.needs_low_memory = true;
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
