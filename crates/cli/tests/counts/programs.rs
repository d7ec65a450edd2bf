//! Random programs without loops, whose branches, addresses and stored values follow from what they
//! load.

use crate::random::{
    Condition, Ending, Language, Location, Place, Program, Register, Statement, Value,
};
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg32;

/// The reference tries every value for each load, and every order of the stores to a location.
const MOST_LOADS: usize = 6;
const MOST_STORES: usize = 6;
/// A program with fewer has hardly any executions.
const FEWEST_ACCESSES: usize = 7;
const MOST_ADDITIONS: i64 = 4;
/// The most choices of a value for every load.
const MOST_GUESSES: i64 = 20_000;
/// The largest number that a program names.
const LARGEST_NUMBER: u8 = 2;
/// Says whether an addition failed. The registers below it get loaded values.
const FAILED: Register = 6;

const LOCATIONS: [Location; 3] = [Location::Start, Location::End, Location::Middle];

#[derive(Clone, Copy)]
pub struct Recipe {
    pub language: Language,
    /// Whether a store may copy a loaded value as it is. If the model lets a value be copied round
    /// a cycle, the engine leaves it unresolved, and the reference has no such values.
    pub has_copies: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Each thread does anything.
    Free,
    /// Each thread loads what the one before it stores, as in load buffering.
    Ring,
    /// A thread has one value undecided, and then branches on what it has itself stored.
    Reread,
    /// Two to four threads have the same code, beside at most one other.
    Alike,
}

pub struct Sample {
    pub program: Program,
    /// No execution has a larger value.
    pub largest: i64,
}

/// What some code holds, which decides what the reference takes over it.
#[derive(Clone, Copy, Default)]
struct Size {
    loads: usize,
    stores: usize,
    additions: i64,
    flips: i64,
}

impl Size {
    fn add(&mut self, other: Self) {
        self.loads += other.loads;
        self.stores += other.stores;
        self.additions += other.additions;
        self.flips += other.flips;
    }

    /// An addition or a flip raises a value by at most 1, and no value is computed from itself.
    fn largest(self) -> i64 {
        i64::from(LARGEST_NUMBER) + self.additions + self.flips
    }

    fn is_suitable(self) -> bool {
        self.loads + self.stores >= FEWEST_ACCESSES
            && self.loads <= MOST_LOADS
            && self.stores <= MOST_STORES
            && self.additions <= MOST_ADDITIONS
            && (self.largest() + 1).pow(self.loads as u32) <= MOST_GUESSES
    }
}

#[derive(Clone, Default)]
struct Thread {
    code: Vec<Statement>,
    /// The registers below this one have been loaded.
    loaded: Register,
    size: Size,
}

/// Writes one thread.
struct Author<'a> {
    rng: &'a mut Pcg32,
    recipe: Recipe,
    thread: Thread,
}

impl Author<'_> {
    fn number(&mut self) -> u8 {
        self.rng.random_range(0..=LARGEST_NUMBER)
    }

    /// Most accesses go to two locations, so that threads meet.
    fn location(&mut self) -> Location {
        LOCATIONS[self.rng.random_range(0..11) / 5]
    }

    /// The register for a load.
    fn fresh(&mut self) -> Register {
        self.thread.size.loads += 1;
        self.thread.loaded += 1;
        // A thread with so many loads is not used.
        (self.thread.loaded - 1).min(FAILED)
    }

    /// With this chance, a register that has been loaded.
    fn earlier(&mut self, chance: f64) -> Option<Register> {
        let loaded = self.thread.loaded.min(FAILED);
        let is_wanted = loaded > 0 && self.rng.random_bool(chance);
        is_wanted.then(|| self.rng.random_range(0..loaded))
    }

    /// The value for a store.
    fn stored(&mut self) -> Value {
        self.thread.size.stores += 1;
        let Some(register) = self.earlier(0.4) else {
            return Value::Number(self.rng.random_range(1..=LARGEST_NUMBER));
        };
        match self.rng.random_range(0..3) {
            0 if self.recipe.has_copies => Value::In(register),
            1 => {
                self.thread.size.flips += 1;
                Value::Flipped(register)
            }
            _ => Value::OneAfter(register),
        }
    }

    fn index(&mut self) -> Value {
        match self.earlier(0.8) {
            Some(register) => Value::In(register),
            None => Value::Number(self.number()),
        }
    }

    fn load(&mut self, from: Location) -> Statement {
        let after = self.earlier(0.2);
        let to = self.fresh();
        if self.rng.random_bool(0.2) {
            Statement::Acquire { to, from }
        } else {
            Statement::Load { to, from, after }
        }
    }

    fn store(&mut self, to: Location) -> Statement {
        let value = self.stored();
        let after = self.earlier(0.15);
        match self.rng.random_range(0..12) {
            0 | 1 => Statement::Release { to, value },
            2 => Statement::PlainStore { to, value },
            _ => Statement::Store { to, value, after },
        }
    }

    fn update(&mut self, at: Location) -> Statement {
        let to = self.fresh();
        let number = self.number();
        let expected = self.rng.random_range(0..2);
        self.thread.size.stores += 1;
        let language = self.recipe.language;
        let has_single_updates = language != Language::Power;
        match self.rng.random_range(0..6) {
            0 if has_single_updates => Statement::Swap { to, at, number },
            1 | 2 if has_single_updates => {
                self.thread.size.additions += 1;
                Statement::FetchAdd { to, at }
            }
            3 | 4 => Statement::CompareSwap {
                to,
                at,
                expected,
                number,
            },
            _ => {
                self.thread.size.additions += 1;
                if matches!(language, Language::X86 | Language::C11) {
                    self.thread.size.loads += 1;
                }
                Statement::TryAdd {
                    to,
                    failed: FAILED,
                    at,
                    amount: 1,
                }
            }
        }
    }

    /// With this chance, puts what `make` gives under a test of an earlier load.
    fn perhaps_guarded(
        &mut self,
        chance: f64,
        make: impl FnOnce(&mut Self) -> Vec<Statement>,
    ) -> Vec<Statement> {
        let Some(register) = self.earlier(chance) else {
            return make(self);
        };
        let condition = Condition {
            register,
            number: self.rng.random_range(0..5) / 2,
            is_equal: self.rng.random_bool(0.5),
        };
        let body = make(self);
        vec![Statement::If { condition, body }]
    }

    fn access(&mut self) -> Statement {
        let at = self.location();
        match self.rng.random_range(0..14) {
            0..4 => self.load(at),
            4..8 => self.store(at),
            8..11 => self.update(at),
            11 => {
                let index = self.index();
                let to = self.fresh();
                Statement::LoadElement { to, index }
            }
            _ => {
                let index = self.index();
                let value = self.stored();
                Statement::StoreElement { index, value }
            }
        }
    }

    /// This many accesses, some of them under branches, which may nest.
    fn block(&mut self, accesses: usize) -> Vec<Statement> {
        if accesses == 0 {
            return Vec::new();
        }
        let first = self.rng.random_range(0..accesses);
        let mut code = self.perhaps_guarded(0.5, |author| {
            let mut code = vec![author.access()];
            if author.rng.random_bool(0.15) {
                code.push(Statement::Fence);
            }
            code.extend(author.block(first));
            code
        });
        code.extend(self.block(accesses - 1 - first));
        code
    }

    fn free(mut self, accesses: usize) -> Thread {
        self.thread.code = self.block(accesses);
        self.thread
    }

    fn reread(mut self) -> Thread {
        let [first, own] = [self.location(), self.location()];
        let mut code = vec![self.update(first)];
        code.extend(self.perhaps_guarded(0.3, |author| vec![author.store(own)]));
        code.push(self.load(own));
        let condition = Condition {
            register: self.thread.loaded - 1,
            number: self.number(),
            is_equal: self.rng.random_bool(0.5),
        };
        let body = vec![self.access()];
        code.push(Statement::If { condition, body });
        self.thread.code = code;
        self.thread
    }

    fn link(mut self, from: Location, to: Location) -> Thread {
        let first = if self.rng.random_bool(0.15) {
            self.update(from)
        } else {
            self.load(from)
        };
        let between = self.rng.random_range(0..3);
        let mut code = vec![first];
        code.extend(self.block(between));
        code.extend(self.perhaps_guarded(0.5, |author| vec![author.store(to)]));
        self.thread.code = code;
        self.thread
    }
}

impl Recipe {
    fn author(self, rng: &mut Pcg32) -> Author<'_> {
        Author {
            rng,
            recipe: self,
            thread: Thread::default(),
        }
    }

    fn threads(self, rng: &mut Pcg32, shape: Shape) -> Vec<Thread> {
        let mut threads = Vec::new();
        match shape {
            Shape::Free => {
                let count = rng.random_range(2..=3);
                for _ in 0..count {
                    let accesses = rng.random_range(2..=7 - count);
                    threads.push(self.author(rng).free(accesses));
                }
            }
            Shape::Ring => {
                let count = rng.random_range(2..=3);
                for (index, &from) in LOCATIONS[..count].iter().enumerate() {
                    threads.push(self.author(rng).link(from, LOCATIONS[(index + 1) % count]));
                }
            }
            Shape::Reread => {
                threads.push(self.author(rng).reread());
                threads.push(self.author(rng).free(2));
            }
            Shape::Alike => {
                let count = rng.random_range(2..=4);
                let accesses = rng.random_range(1..=6 - count);
                threads = vec![self.author(rng).free(accesses); count];
                if rng.random_bool(0.4) {
                    let place = rng.random_range(0..=count);
                    threads.insert(place, self.author(rng).free(2));
                }
            }
        }
        threads
    }

    pub fn sample(self, rng: &mut Pcg32, shape: Shape) -> Sample {
        loop {
            let threads = self.threads(rng, shape);
            let mut size = Size::default();
            for thread in &threads {
                size.add(thread.size);
            }
            if size.is_suitable() {
                return Sample {
                    program: observing(rng, threads),
                    largest: size.largest(),
                };
            }
        }
    }
}

/// The test of these threads. It shows all of their registers, some or none, and likewise memory.
fn observing(rng: &mut Pcg32, threads: Vec<Thread>) -> Program {
    let mut registers = Vec::new();
    for (thread, code) in threads.iter().enumerate() {
        for register in 0..code.loaded {
            registers.push(Place::Register { thread, register });
        }
    }
    let mut memory = LOCATIONS.map(Place::Memory).to_vec();
    memory.extend([Place::Element(0), Place::Element(1)]);
    let mut observed = Vec::new();
    for places in [&registers, &memory] {
        let chance = *[0.0, 0.5, 1.0, 1.0].choose(rng).unwrap();
        observed.extend(places.iter().filter(|_| rng.random_bool(chance)));
    }

    let ending = |rng: &mut Pcg32, places: &[Place]| Ending {
        place: *places.choose(rng).unwrap_or(&memory[0]),
        number: rng.random_range(0..5) / 2,
    };
    let mut sought = vec![ending(rng, &observed)];
    if rng.random_bool(0.5) {
        sought.push(ending(rng, &observed));
    }
    let mut unwanted = None;
    if rng.random_bool(0.25) {
        unwanted = Some(ending(rng, &[&registers, &memory[..2]].concat()));
    }
    Program {
        threads: threads.into_iter().map(|thread| thread.code).collect(),
        observed,
        unwanted,
        sought,
    }
}
