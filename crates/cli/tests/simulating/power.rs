//! Random Power tests, with fences, dependencies, branches and reservations.
//!
//! Each thread has the addresses of x and y in r20 and r21, and loads into r1, r2 and so on. r15 is
//! always 0, but may depend on a load. It goes into the address of each load and the value of each
//! store.

use super::table;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg32;

const FIRST_BASE: usize = 20;

/// A test with so many threads, and so many accesses in each.
pub fn power_program(rng: &mut Pcg32, threads: usize, accesses: usize) -> String {
    let mut columns = Vec::new();
    let mut bases = String::new();
    let mut observed = String::new();
    // The number of an access within the test gives it a label and a value of its own.
    let mut serial: i32 = 0;
    for thread in 0..threads {
        let mut column = Column::default();
        for index in 0..accesses {
            // Mostly in turn through the locations, which makes critical cycles likely.
            let base = if rng.random_bool(0.7) {
                FIRST_BASE + (thread + index) % 2
            } else {
                rng.random_range(FIRST_BASE..FIRST_BASE + 2)
            };
            serial += 1;
            column.add_ordering(rng, serial);
            if rng.random_bool(0.5) {
                column.add_load(rng, base);
            } else {
                column.add_store(rng, base, serial);
            }
        }
        bases += &format!("{thread}:r20=x; {thread}:r21=y; ");
        for register in 1..=column.loads {
            observed += &format!("{thread}:r{register};");
        }
        columns.push(column.lines);
    }
    let final_x = rng.random_range(0..serial);
    let head = format!("PPC random\n{{ {bases}}}");
    let tail = format!("locations [{observed}y;]\nexists (x={final_x})");
    table(&head, &columns, &tail)
}

/// The code of one thread so far.
#[derive(Default)]
struct Column {
    lines: Vec<String>,
    /// How many loads it has, which is also the register of the last.
    loads: usize,
}

impl Column {
    /// Adds what comes before an access: a dependency on the last load, a fence, or the end of any
    /// dependency through r15.
    fn add_ordering(&mut self, rng: &mut Pcg32, serial: i32) {
        let last = self.loads;
        match rng.random_range(0..8) {
            0 | 1 if last > 0 => self.lines.push(format!("xor r15,r{last},r{last}")),
            2 if last > 0 => self.lines.extend([
                format!("cmpwi r{last},0"),
                format!("beq L{serial}"),
                "isync".into(),
                format!("L{serial}:"),
            ]),
            3..6 => {
                let fence = *["sync", "lwsync", "eieio"].choose(rng).unwrap();
                self.lines.push(fence.into());
            }
            _ => self.lines.push("li r15,0".into()),
        }
    }

    fn add_load(&mut self, rng: &mut Pcg32, base: usize) {
        self.loads += 1;
        let register = self.loads;
        let reserves = rng.random_bool(0.15);
        let mnemonic = if reserves { "lwarx" } else { "lwzx" };
        self.lines
            .push(format!("{mnemonic} r{register},r15,r{base}"));
    }

    fn add_store(&mut self, rng: &mut Pcg32, base: usize, value: i32) {
        let is_conditional = rng.random_bool(0.15);
        let mnemonic = if is_conditional { "stwcx." } else { "stwx" };
        self.lines.push(format!("addi r14,r15,{value}"));
        self.lines.push(format!("{mnemonic} r14,0,r{base}"));
    }
}
