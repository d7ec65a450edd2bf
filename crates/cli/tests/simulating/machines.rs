//! The engine against operational machines: one that interleaves, and one with store buffers.

use super::{OWN, load, table};
use litmuskit::format::Value;
use litmuskit::models::Models;
use litmuskit::sim::Mode;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::fmt;

#[derive(Clone, Copy, Debug)]
struct Register(usize);

impl Register {
    const NAMES: [&str; 3] = ["EAX", "EBX", "ECX"];
    /// The register that `CMPXCHG` compares with.
    const EAX: Self = Self(0);
    const EBX: Self = Self(1);
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Self::NAMES[self.0])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Location(usize);

impl Location {
    const NAMES: [&str; 3] = ["x", "y", "z"];

    fn next(self) -> Self {
        Self((self.0 + 1) % Self::NAMES.len())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Self::NAMES[self.0])
    }
}

/// What a core does in one go. The destination comes first, as in Intel's syntax.
#[derive(Clone, Copy, Debug)]
enum Step {
    Set(Register, i32),
    Store(Location, i32),
    StoreRegister(Location, Register),
    Load(Register, Location),
    Fence,
    Exchange(Location, Register),
    FetchAdd(Location, Register),
    CompareExchange(Location, Register),
    /// An increment that is not locked: these two make one instruction.
    IncrementLoad(Location),
    IncrementStore(Location),
    /// Jumps to the step with this index if the register holds the value.
    JumpIf(Register, i32, usize),
}

impl Step {
    /// Whether the step waits until its core's store buffer is empty.
    fn needs_empty_buffer(self) -> bool {
        matches!(
            self,
            Self::Fence | Self::Exchange(..) | Self::FetchAdd(..) | Self::CompareExchange(..)
        )
    }
}

fn random_thread(rng: &mut Pcg32, idioms: usize) -> Vec<Step> {
    let mut steps = Vec::new();
    for _ in 0..idioms {
        let idiom = random_idiom(rng, steps.len());
        steps.extend(idiom);
    }
    steps
}

/// A few steps that belong together, the first of which will have the index `start`.
fn random_idiom(rng: &mut Pcg32, start: usize) -> Vec<Step> {
    let register = Register(rng.random_range(0..3));
    // This makes x and y each twice as likely as z.
    let location = Location(rng.random_range(0..5) / 2);
    let value = rng.random_range(1..3);
    let load = Step::Load(register, location);
    let set = Step::Set(register, value);
    match rng.random_range(0..20) {
        0..6 => vec![Step::Store(location, value)],
        6..12 => vec![load],
        12 => vec![Step::Fence, Step::StoreRegister(location, register)],
        13 => vec![set, Step::Exchange(location, register)],
        14 => vec![set, Step::FetchAdd(location, register)],
        15 => vec![
            Step::Set(Register::EBX, value),
            Step::CompareExchange(location, Register::EBX),
        ],
        16 => vec![
            Step::IncrementLoad(location),
            Step::IncrementStore(location),
        ],
        // A store that depends on a branch.
        17 => vec![
            load,
            Step::JumpIf(register, value, start + 3),
            Step::Store(location.next(), value),
        ],
        // A wait loop, and one that stores in each round.
        18 if value == 1 => vec![load, Step::JumpIf(register, 0, start)],
        18 => vec![
            load,
            Step::Store(location, 1),
            Step::JumpIf(register, 0, start),
        ],
        // A spin lock, taken and released.
        _ => vec![
            Step::Set(register, 1),
            Step::Exchange(location, register),
            Step::JumpIf(register, 1, start),
            Step::Store(location, 0),
        ],
    }
}

/// A thread's lines, with a label before each step and one at the end.
fn column(thread: usize, steps: &[Step]) -> Vec<String> {
    let label = |index: usize| format!("L{thread}x{index}");
    let mut lines = Vec::new();
    for (index, &step) in steps.iter().enumerate() {
        lines.push(format!("{}:", label(index)));
        let instruction = match step {
            Step::Set(register, value) => format!("MOV {register},${value}"),
            Step::Store(location, value) => format!("MOV [{location}],${value}"),
            Step::StoreRegister(location, register) => format!("MOV [{location}],{register}"),
            Step::Load(register, location) => format!("MOV {register},[{location}]"),
            Step::Fence => "MFENCE".into(),
            Step::Exchange(location, register) => format!("XCHG [{location}],{register}"),
            Step::FetchAdd(location, register) => format!("LOCK XADD [{location}],{register}"),
            Step::CompareExchange(location, register) => {
                format!("LOCK; CMPXCHG [{location}],{register}")
            }
            Step::IncrementLoad(location) => format!("INC [{location}]"),
            Step::IncrementStore(_) => continue,
            Step::JumpIf(register, value, target) => {
                lines.push(format!("CMP {register},${value}"));
                format!("JE {}", label(target))
            }
        };
        lines.push(instruction);
    }
    lines.push(format!("{}:", label(steps.len())));
    lines
}

/// The litmus test, which observes every register and every location.
fn text(threads: &[Vec<Step>]) -> String {
    let mut columns = Vec::new();
    let mut registers = String::new();
    for (thread, steps) in threads.iter().enumerate() {
        columns.push(column(thread, steps));
        for name in Register::NAMES {
            registers += &format!("{thread}:{name};");
        }
    }
    let observed = format!("locations [{registers}x;y;z;]");
    table("X86 random\n{}", &columns, &observed)
}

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
                let old = memory[location.0];
                if old == self.registers[Register::EAX.0] {
                    memory[location.0] = self.registers[register.0];
                } else {
                    self.registers[Register::EAX.0] = old;
                }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Machine {
    /// A store reaches memory before anything else happens.
    Sc,
    /// A store may wait in its core's buffer.
    Tso,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct MachineState {
    cores: Vec<Core>,
    memory: Memory,
}

impl MachineState {
    fn has_empty_buffers(&self) -> bool {
        self.cores.iter().all(|core| core.buffer.is_empty())
    }

    fn is_final(&self, threads: &[Vec<Step>]) -> bool {
        let mut cores = self.cores.iter().zip(threads);
        let have_ended = cores.all(|(core, steps)| core.next_step == steps.len());
        have_ended && self.has_empty_buffers()
    }

    /// Each core's registers and then memory, which is the order of a log's states.
    fn values(&self) -> Vec<Value> {
        let registers = self.cores.iter().flat_map(|core| core.registers);
        let values = registers.chain(self.memory);
        values.map(|value| Value::Int(value.into())).collect()
    }

    /// The state once a thread's oldest buffered store, if it has one, has reached memory.
    fn after_draining(&self, thread: usize) -> Option<Self> {
        let mut after = self.clone();
        let store = after.cores[thread].buffer.pop_front()?;
        after.memory[store.location.0] = store.value;
        Some(after)
    }

    /// The state after a thread's next step, if it has one that can run now.
    fn after_step(&self, thread: usize, steps: &[Step], machine: Machine) -> Option<Self> {
        let core = &self.cores[thread];
        let step = *steps.get(core.next_step)?;
        if machine == Machine::Sc && !self.has_empty_buffers() {
            return None;
        }
        if step.needs_empty_buffer() && !core.buffer.is_empty() {
            return None;
        }
        let mut after = self.clone();
        after.cores[thread].execute(step, &mut after.memory);
        Some(after)
    }
}

/// Visits every state that the machine can reach, and gives the values in the final ones.
fn final_states(threads: &[Vec<Step>], machine: Machine) -> BTreeSet<Vec<Value>> {
    let start = MachineState {
        cores: vec![Core::default(); threads.len()],
        memory: Memory::default(),
    };
    let mut pending = vec![start];
    let mut seen = HashSet::new();
    let mut finals = BTreeSet::new();
    while let Some(state) = pending.pop() {
        let is_new = seen.insert(state.clone());
        if !is_new {
            continue;
        }
        if state.is_final(threads) {
            finals.insert(state.values());
        }
        for (thread, steps) in threads.iter().enumerate() {
            pending.extend(state.after_draining(thread));
            pending.extend(state.after_step(thread, steps, machine));
        }
    }
    finals
}

#[test]
fn the_engine_has_the_states_of_the_sc_and_tso_machines() {
    let mut rng = Pcg32::seed_from_u64(1);
    let sc = Models::named("sc").unwrap();
    let mut weak = 0;
    let mut complete = 0;
    for round in 0..500 {
        let thread_count = if round % 4 == 0 { 3 } else { 2 };
        let idioms = 6 / thread_count;
        let threads = Vec::from_iter((0..thread_count).map(|_| random_thread(&mut rng, idioms)));
        let text = text(&threads);
        let loaded = load(&text).unwrap();
        let sc_states = final_states(&threads, Machine::Sc);
        let tso_states = final_states(&threads, Machine::Tso);
        if sc_states != tso_states {
            weak += 1;
        }
        for (models, wanted) in [(&sc, sc_states), (&*OWN, tso_states)] {
            for mode in [Mode::Executions, Mode::States] {
                let record = models.record(&loaded, mode).unwrap();
                let found = BTreeSet::from_iter(record.rows.into_iter().map(|row| row.values));
                if record.cut {
                    assert!(found.is_subset(&wanted), "{text}");
                } else {
                    assert_eq!(found, wanted, "{text}");
                    complete += 1;
                }
            }
        }
    }
    assert!(weak >= 10, "only {weak} programs were weak");
    assert!(complete >= 1900, "only {complete} answers were complete");
}
