//! The states of a machine, and the moves between them.

use super::{Location, Register, Step};
use litmuskit::format::Value;
use std::collections::VecDeque;

/// A core with this many stores in its buffer waits, so that a loop of stores has an end of states.
/// No thread has as many outside loops.
const MOST_BUFFERED: usize = 8;

type Memory = [i32; Location::NAMES.len()];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BufferedStore {
    location: Location,
    value: i32,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Core {
    next_step: usize,
    registers: [i32; Register::NAMES.len()],
    /// The value between the halves of an increment, and 0 at other times.
    incrementing: i32,
    /// The stores that have not reached memory, the oldest first.
    buffer: VecDeque<BufferedStore>,
}

impl Core {
    /// A core sees its own latest buffered store, or else memory.
    fn load(&self, location: Location, memory: &Memory) -> i32 {
        match self.buffer.iter().rfind(|store| store.location == location) {
            Some(store) => store.value,
            None => memory[location.0],
        }
    }

    fn store(&mut self, location: Location, value: i32) {
        self.buffer.push_back(BufferedStore { location, value });
    }

    /// Runs a step. A locked one works on memory itself, as the buffer is empty by then.
    fn execute(&mut self, step: Step, memory: &mut Memory) {
        self.next_step += 1;
        match step {
            Step::Set(register, value) => self.registers[register.0] = value,
            Step::Load(register, location) => {
                self.registers[register.0] = self.load(location, memory);
            }
            Step::Store(location, value) => self.store(location, value),
            Step::StoreRegister(location, register) => {
                self.store(location, self.registers[register.0]);
            }
            Step::IncrementLoad(location) => self.incrementing = self.load(location, memory),
            Step::IncrementStore(location) => {
                self.store(location, self.incrementing + 1);
                self.incrementing = 0;
            }
            Step::JumpIf(register, value, target) => {
                if self.registers[register.0] == value {
                    self.next_step = target;
                }
            }
            Step::JumpUnless(register, value, target) => {
                if self.registers[register.0] != value {
                    self.next_step = target;
                }
            }
            Step::Fence => {}
            Step::Exchange(location, register) => {
                std::mem::swap(&mut memory[location.0], &mut self.registers[register.0]);
            }
            Step::FetchAdd(location, register) => {
                let old = memory[location.0];
                memory[location.0] = old + self.registers[register.0];
                self.registers[register.0] = old;
            }
            Step::CompareExchange(location, register) => {
                self.compare_exchange(&mut memory[location.0], register);
            }
            Step::WeakCompareExchange(location, register) => {
                let has_stored = self.compare_exchange(&mut memory[location.0], register);
                self.registers[Register::ECX.0] = has_stored.into();
            }
        }
    }

    /// Says whether it stored.
    fn compare_exchange(&mut self, cell: &mut i32, register: Register) -> bool {
        let is_expected = *cell == self.registers[Register::EAX.0];
        if is_expected {
            *cell = self.registers[register.0];
        } else {
            self.registers[Register::EAX.0] = *cell;
        }
        is_expected
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    /// A store reaches memory before anything else happens.
    Sc,
    /// A store may wait in its core's buffer.
    Tso,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MachineState {
    cores: Vec<Core>,
    memory: Memory,
}

impl MachineState {
    pub fn start(threads: usize) -> Self {
        Self {
            cores: vec![Core::default(); threads],
            memory: Memory::default(),
        }
    }

    pub fn next_step(&self, thread: usize) -> usize {
        self.cores[thread].next_step
    }

    pub fn has_buffered_store(&self, thread: usize) -> bool {
        !self.cores[thread].buffer.is_empty()
    }

    fn has_empty_buffers(&self) -> bool {
        self.cores.iter().all(|core| core.buffer.is_empty())
    }

    pub fn is_final(&self, threads: &[Vec<Step>]) -> bool {
        let mut cores = self.cores.iter().zip(threads);
        let have_ended = cores.all(|(core, steps)| core.next_step == steps.len());
        have_ended && self.has_empty_buffers()
    }

    /// Each core's registers and then memory, which is the order of a log's states.
    pub fn values(&self) -> Vec<Value> {
        let registers = self.cores.iter().flat_map(|core| core.registers);
        let values = registers.chain(self.memory);
        values.map(|value| Value::Int(value.into())).collect()
    }

    /// The state once a thread's oldest buffered store, if it has one, has reached memory.
    pub fn after_draining(&self, thread: usize) -> Option<Self> {
        let mut after = self.clone();
        let store = after.cores[thread].buffer.pop_front()?;
        after.memory[store.location.0] = store.value;
        Some(after)
    }

    /// The state after a thread's next step, if it has one that can run now.
    pub fn after_step(&self, thread: usize, steps: &[Step], machine: Machine) -> Option<Self> {
        let core = &self.cores[thread];
        let step = *steps.get(core.next_step)?;
        if machine == Machine::Sc && !self.has_empty_buffers() {
            return None;
        }
        if step.needs_empty_buffer() && !core.buffer.is_empty() {
            return None;
        }
        if core.buffer.len() == MOST_BUFFERED {
            return None;
        }
        let mut after = self.clone();
        after.cores[thread].execute(step, &mut after.memory);
        Some(after)
    }

    /// The state after a thread's next step fails for no reason, if it can.
    pub fn after_failing(&self, thread: usize, steps: &[Step], machine: Machine) -> Option<Self> {
        let Step::WeakCompareExchange(..) = steps.get(self.next_step(thread))? else {
            return None;
        };
        let mut after = self.after_step(thread, steps, machine)?;
        after.memory = self.memory;
        after.cores[thread].registers[Register::ECX.0] = 0;
        Some(after)
    }
}
