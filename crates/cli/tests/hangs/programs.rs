//! Random programs whose threads wait for each other, and often have a fault in how they do it.

use crate::machine::{Dialect, Location, Register, Step};
use rand::Rng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg32;

const EAX: Register = Register::EAX;
const EBX: Register = Register::EBX;
const ECX: Register = Register::ECX;

/// A program as it grows. Each protocol adds a few steps to the end of some threads.
struct Builder<'a> {
    rng: &'a mut Pcg32,
    dialect: Dialect,
    threads: Vec<Vec<Step>>,
}

/// One or two protocols between two or three threads. They may share locations, and so upset each
/// other.
pub fn random(rng: &mut Pcg32, dialect: Dialect) -> Vec<Vec<Step>> {
    let threads = if rng.random_bool(0.3) { 3 } else { 2 };
    let protocols = rng.random_range(1..=2);
    let mut builder = Builder {
        rng,
        dialect,
        threads: vec![Vec::new(); threads],
    };
    for _ in 0..protocols {
        builder.threads.shuffle(builder.rng);
        builder.protocol();
    }
    builder.threads
}

impl Builder<'_> {
    /// The index that a thread's next step will have.
    fn here(&self, thread: usize) -> usize {
        self.threads[thread].len()
    }

    fn push(&mut self, thread: usize, steps: &[Step]) {
        self.threads[thread].extend(steps);
    }

    fn maybe(&mut self, chance: f64, thread: usize, step: Step) {
        if self.rng.random_bool(chance) {
            self.push(thread, &[step]);
        }
    }

    fn protocol(&mut self) {
        let at = Location(self.rng.random_range(0..Location::NAMES.len()));
        let last = self.threads.len() - 1;
        match self.rng.random_range(0..14) {
            0..3 => self.flag(at),
            3 | 4 => self.two_flags(at),
            5..8 => {
                for thread in 0..=last {
                    self.lock(thread, at);
                    self.maybe(0.9, thread, Step::Store(at, 0));
                }
            }
            8 => self.two_locks(at),
            9 | 10 => self.wake_up(at),
            11 => self.polite_flags(at),
            12 => self.barrier(at),
            _ => {
                self.retried_update(0, at);
                self.retried_update(last, at);
            }
        }
    }

    /// Waits for a location to hold 1, or anything but 0, with or without more in each round.
    fn wait(&mut self, thread: usize, at: Location) {
        let start = self.here(thread);
        match self.rng.random_range(0..12) {
            0 => self.push(thread, &[Step::Fence, Step::Load(EAX, at)]),
            1 => self.push(thread, &[Step::Store(at.next(), 1), Step::Load(EAX, at)]),
            2 => self.push(thread, &[Step::Set(EAX, 0), Step::FetchAdd(at, EAX)]),
            3 => self.push(thread, &[Step::Set(EAX, 0), Step::Exchange(at, EAX)]),
            _ => self.push(thread, &[Step::Load(EAX, at)]),
        }
        let jump = if self.rng.random_bool(0.7) {
            Step::JumpIf(EAX, 0, start)
        } else {
            Step::JumpUnless(EAX, 1, start)
        };
        self.push(thread, &[jump]);
    }

    /// One thread sets a flag that the others wait for, and someone may clear it again.
    fn flag(&mut self, at: Location) {
        self.maybe(0.2, 0, Step::Store(at, 2));
        self.push(0, &[Step::Store(at, 1)]);
        self.maybe(0.15, 0, Step::Store(at, 0));
        for thread in 1..self.threads.len() {
            self.maybe(0.1, thread, Step::Store(at, 0));
            self.wait(thread, at);
            self.maybe(0.2, thread, Step::Store(at, 0));
        }
    }

    /// One loop waits for both of two flags, or for either.
    fn two_flags(&mut self, at: Location) {
        let other = at.next();
        let start = self.here(0);
        let after_first = if self.rng.random_bool(0.5) {
            Step::JumpIf(EAX, 0, start)
        } else {
            Step::JumpUnless(EAX, 0, start + 4)
        };
        self.push(0, &[Step::Load(EAX, at), after_first]);
        self.push(0, &[Step::Load(EBX, other), Step::JumpIf(EBX, 0, start)]);
        let last = self.threads.len() - 1;
        self.maybe(0.85, 1, Step::Store(at, 1));
        self.maybe(0.85, last, Step::Store(other, 1));
        self.maybe(0.25, 1, Step::Store(at, 0));
    }

    /// Tries to replace EAX with EBX, and otherwise goes back to `start`. Unless it is weak, EAX
    /// must hold `expected`.
    fn replace_or_retry(&mut self, thread: usize, at: Location, expected: i32, start: usize) {
        let is_weak = self.dialect != Dialect::X86 && self.rng.random_bool(0.6);
        let steps = if is_weak {
            [
                Step::WeakCompareExchange(at, EBX),
                Step::JumpIf(ECX, 0, start),
            ]
        } else {
            [
                Step::CompareExchange(at, EBX),
                Step::JumpUnless(EAX, expected, start),
            ]
        };
        self.push(thread, &steps);
    }

    fn lock(&mut self, thread: usize, at: Location) {
        let start = self.here(thread);
        if self.rng.random_bool(0.25) {
            self.push(
                thread,
                &[Step::Load(EAX, at), Step::JumpUnless(EAX, 0, start)],
            );
        }
        if self.rng.random_bool(0.5) {
            self.push(thread, &[Step::Set(EAX, 1), Step::Exchange(at, EAX)]);
            self.push(thread, &[Step::JumpUnless(EAX, 0, start)]);
        } else {
            self.push(thread, &[Step::Set(EAX, 0), Step::Set(EBX, 1)]);
            self.replace_or_retry(thread, at, 0, start);
        }
    }

    /// Two threads take two locks, each in an order of its own.
    fn two_locks(&mut self, at: Location) {
        for thread in 0..2 {
            let mut locks = [at, at.next()];
            locks.shuffle(self.rng);
            for lock in locks {
                self.lock(thread, lock);
            }
            self.push(thread, &locks.map(|lock| Step::Store(lock, 0)));
        }
    }

    /// One thread sleeps unless there is work, and the other wakes it if it sleeps. Without both
    /// fences a store buffer loses the wake-up, and with the sleeper's steps swapped anything does.
    fn wake_up(&mut self, sleeping: Location) {
        let work = sleeping.next();
        let woken = work.next();
        let mut steps = [Step::Store(sleeping, 1), Step::Load(EBX, work)];
        if self.rng.random_bool(0.2) {
            steps.reverse();
        }
        self.push(0, &steps[..1]);
        self.maybe(0.5, 0, Step::Fence);
        self.push(0, &steps[1..]);
        let start = self.here(0) + 1;
        self.push(0, &[Step::JumpUnless(EBX, 0, start + 2)]);
        self.push(0, &[Step::Load(EAX, woken), Step::JumpIf(EAX, 0, start)]);

        self.push(1, &[Step::Store(work, 1)]);
        self.maybe(0.5, 1, Step::Fence);
        let end = self.here(1) + 3;
        self.push(1, &[Step::Load(EBX, sleeping), Step::JumpIf(EBX, 0, end)]);
        self.push(1, &[Step::Store(woken, 1)]);
    }

    /// Each of two threads raises its flag, perhaps, and waits for the other's to be down.
    fn polite_flags(&mut self, at: Location) {
        let flags = [at, at.next()];
        for thread in 0..2 {
            self.maybe(0.7, thread, Step::Store(flags[thread], 1));
            let start = self.here(thread);
            self.push(thread, &[Step::Load(EAX, flags[1 - thread])]);
            self.push(thread, &[Step::JumpUnless(EAX, 0, start)]);
            self.push(thread, &[Step::Store(flags[thread], 0)]);
        }
    }

    /// Each thread counts itself, and waits until all have, or until exactly two have.
    fn barrier(&mut self, at: Location) {
        let count = self.rng.random_range(2..=self.threads.len());
        for thread in 0..self.threads.len() {
            self.push(thread, &[Step::Set(EAX, 1), Step::FetchAdd(at, EAX)]);
            let start = self.here(thread);
            self.push(thread, &[Step::Load(EAX, at)]);
            self.push(thread, &[Step::JumpUnless(EAX, count as i32, start)]);
        }
    }

    /// A loop that only a failure for no reason, or another thread's store, sends round again.
    fn retried_update(&mut self, thread: usize, at: Location) {
        let value = self.rng.random_range(0..3);
        self.push(thread, &[Step::Set(EBX, value)]);
        if self.dialect == Dialect::X86 {
            self.push(thread, &[Step::Exchange(at, EBX)]);
            return;
        }
        let start = self.here(thread);
        self.maybe(0.5, thread, Step::Load(EAX, at));
        self.push(
            thread,
            &[
                Step::WeakCompareExchange(at, EBX),
                Step::JumpIf(ECX, 0, start),
            ],
        );
    }
}
