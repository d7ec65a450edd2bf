//! The engine against operational machines: one that interleaves, and one with store buffers.

use super::{OWN, load, table};
use litmuskit::format::Value;
use litmuskit::models::Models;
use litmuskit::sim::Mode;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use std::collections::{BTreeSet, HashSet, VecDeque};

const REGISTERS: [&str; 3] = ["EAX", "EBX", "ECX"];
const LOCATIONS: [&str; 3] = ["x", "y", "z"];

#[derive(Clone, Copy, Debug)]
enum Step {
    Set(usize, i32),
    Store(usize, i32),
    StoreRegister(usize, usize),
    Load(usize, usize),
    Fence,
    Exchange(usize, usize),
    FetchAdd(usize, usize),
    CompareExchange(usize, usize),
    /// An increment that is not locked: these two make one instruction.
    IncrementLoad(usize),
    IncrementStore(usize),
    /// Jumps to the step if the register holds the value.
    JumpIf(usize, i32, usize),
}

fn thread(rng: &mut Pcg32, length: usize) -> Vec<Step> {
    let mut steps = Vec::new();
    for _ in 0..length {
        let (reg, loc, value, here) = (
            rng.random_range(0..3),
            rng.random_range(0..5) / 2,
            rng.random_range(1..3),
            steps.len(),
        );
        steps.extend(match rng.random_range(0..20) {
            0..6 => vec![Step::Store(loc, value)],
            6..12 => vec![Step::Load(reg, loc)],
            12 => vec![Step::Fence, Step::StoreRegister(loc, reg)],
            13 => vec![Step::Set(reg, value), Step::Exchange(loc, reg)],
            14 => vec![Step::Set(reg, value), Step::FetchAdd(loc, reg)],
            15 => vec![Step::Set(1, value), Step::CompareExchange(loc, 1)],
            16 => vec![Step::IncrementLoad(loc), Step::IncrementStore(loc)],
            17 => vec![
                Step::Load(reg, loc),
                Step::JumpIf(reg, value, here + 3),
                Step::Store((loc + 1) % 3, value),
            ],
            18 if value == 1 => vec![Step::Load(reg, loc), Step::JumpIf(reg, 0, here)],
            18 => vec![
                Step::Load(reg, loc),
                Step::Store(loc, 1),
                Step::JumpIf(reg, 0, here),
            ],
            _ => vec![
                Step::Set(reg, 1),
                Step::Exchange(loc, reg),
                Step::JumpIf(reg, 1, here),
                Step::Store(loc, 0),
            ],
        });
    }
    steps
}

fn text(threads: &[Vec<Step>]) -> String {
    let column = |(number, steps): (usize, &Vec<Step>)| {
        let mut lines = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            lines.push(format!("L{number}x{index}:"));
            lines.extend(match *step {
                Step::Set(reg, value) => vec![format!("MOV {},${value}", REGISTERS[reg])],
                Step::Store(loc, value) => vec![format!("MOV [{}],${value}", LOCATIONS[loc])],
                Step::StoreRegister(loc, reg) => {
                    vec![format!("MOV [{}],{}", LOCATIONS[loc], REGISTERS[reg])]
                }
                Step::Load(reg, loc) => {
                    vec![format!("MOV {},[{}]", REGISTERS[reg], LOCATIONS[loc])]
                }
                Step::Fence => vec!["MFENCE".into()],
                Step::Exchange(loc, reg) => {
                    vec![format!("XCHG [{}],{}", LOCATIONS[loc], REGISTERS[reg])]
                }
                Step::FetchAdd(loc, reg) => {
                    vec![format!("LOCK XADD [{}],{}", LOCATIONS[loc], REGISTERS[reg])]
                }
                Step::CompareExchange(loc, reg) => {
                    vec![format!(
                        "LOCK; CMPXCHG [{}],{}",
                        LOCATIONS[loc], REGISTERS[reg]
                    )]
                }
                Step::IncrementLoad(loc) => vec![format!("INC [{}]", LOCATIONS[loc])],
                Step::IncrementStore(_) => vec![],
                Step::JumpIf(reg, value, to) => {
                    vec![
                        format!("CMP {},${value}", REGISTERS[reg]),
                        format!("JE L{number}x{to}"),
                    ]
                }
            });
        }
        lines.push(format!("L{number}x{}:", steps.len()));
        lines
    };
    let registers: String = (0..threads.len())
        .flat_map(|number| REGISTERS.map(|name| format!("{number}:{name};")))
        .collect();
    table(
        "X86 random\n{}",
        &Vec::from_iter(threads.iter().enumerate().map(column)),
        &format!("locations [{registers}x;y;z;]"),
    )
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Core {
    at: usize,
    /// The three registers, and the value between the halves of an increment.
    registers: [i32; 4],
    buffer: VecDeque<(usize, i32)>,
}

/// Runs a core's next step, and says whether it could.
fn advance(core: &mut Core, memory: &mut [i32; 3], step: Step) -> bool {
    let read = |loc: usize| {
        core.buffer
            .iter()
            .rev()
            .find(|entry| entry.0 == loc)
            .map_or(memory[loc], |entry| entry.1)
    };
    let registers = &mut core.registers;
    core.at += 1;
    match step {
        Step::Set(reg, value) => registers[reg] = value,
        Step::Load(reg, loc) => registers[reg] = read(loc),
        Step::IncrementLoad(loc) => registers[3] = read(loc),
        Step::Store(loc, value) => core.buffer.push_back((loc, value)),
        Step::StoreRegister(loc, reg) => core.buffer.push_back((loc, registers[reg])),
        Step::IncrementStore(loc) => core
            .buffer
            .push_back((loc, std::mem::take(&mut registers[3]) + 1)),
        Step::JumpIf(reg, value, to) => {
            core.at = if registers[reg] == value { to } else { core.at }
        }
        _ if !core.buffer.is_empty() => return false,
        Step::Fence => {}
        Step::Exchange(loc, reg) => std::mem::swap(&mut memory[loc], &mut registers[reg]),
        Step::FetchAdd(loc, reg) => {
            (memory[loc], registers[reg]) = (memory[loc] + registers[reg], memory[loc])
        }
        Step::CompareExchange(loc, reg) if memory[loc] == registers[0] => {
            memory[loc] = registers[reg]
        }
        Step::CompareExchange(loc, _) => registers[0] = memory[loc],
    }
    true
}

/// Every final state. Without `buffered`, a store reaches memory before anything else happens.
fn run(threads: &[Vec<Step>], buffered: bool) -> BTreeSet<Vec<Value>> {
    let mut pending = vec![(vec![Core::default(); threads.len()], [0; 3])];
    let (mut seen, mut finals) = (HashSet::new(), BTreeSet::new());
    while let Some((cores, memory)) = pending.pop() {
        if !seen.insert((cores.clone(), memory)) {
            continue;
        }
        if cores
            .iter()
            .zip(threads)
            .all(|(core, steps)| core.at == steps.len() && core.buffer.is_empty())
        {
            let values = cores
                .iter()
                .flat_map(|core| &core.registers[..3])
                .chain(&memory);
            finals.insert(values.map(|&value| Value::Int(value.into())).collect());
        }
        for (number, steps) in threads.iter().enumerate() {
            let (mut next, mut drained) = (cores.clone(), memory);
            if let Some((loc, value)) = next[number].buffer.pop_front() {
                drained[loc] = value;
                pending.push((next, drained));
            }
            let (mut next, mut after) = (cores.clone(), memory);
            let may_step = buffered || cores.iter().all(|core| core.buffer.is_empty());
            if may_step
                && steps
                    .get(cores[number].at)
                    .is_some_and(|&step| advance(&mut next[number], &mut after, step))
            {
                pending.push((next, after));
            }
        }
    }
    finals
}

#[test]
fn the_engine_has_the_states_of_the_sc_and_tso_machines() {
    let (mut rng, sc) = (Pcg32::seed_from_u64(1), Models::named("sc").unwrap());
    let (mut weak, mut complete) = (0, 0);
    for round in 0..500 {
        let (count, length) = if round % 4 == 0 { (3, 2) } else { (2, 3) };
        let threads = Vec::from_iter((0..count).map(|_| thread(&mut rng, length)));
        let (loaded, wanted) = (
            load(&text(&threads)).unwrap(),
            [run(&threads, false), run(&threads, true)],
        );
        weak += usize::from(wanted[0] != wanted[1]);
        for (models, wanted) in [&sc, &OWN].into_iter().zip(wanted) {
            for mode in [Mode::Executions, Mode::States] {
                let record = models.record(&loaded, mode).unwrap();
                let found = BTreeSet::from_iter(record.rows.into_iter().map(|row| row.values));
                assert!(
                    if record.cut {
                        found.is_subset(&wanted)
                    } else {
                        found == wanted
                    },
                    "{}",
                    loaded.source.text()
                );
                complete += usize::from(!record.cut);
            }
        }
    }
    assert!(
        weak >= 10 && complete >= 1900,
        "{weak} programs were weak, and {complete} answers complete"
    );
}
