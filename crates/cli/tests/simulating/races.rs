//! Races are injected into race-free programs, and those reported are compared with a brute-force
//! search.

use super::{OWN, load, record, summary};
use crate::tools::shipped;
use litmuskit::sim::Options;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use std::collections::{BTreeSet, HashSet};

const MOST_THREADS: usize = 3;
/// Element 0 of the array is guarded by the lock, 1 and 2 are handed from one thread to the next,
/// and each of the rest is one thread's own.
const ELEMENTS: usize = 6;
const GUARDED: usize = 0;
const FIRST_PRIVATE: usize = 3;

/// The memory order of a synchronising step.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Order {
    /// Acquire or release, whichever the step needs.
    Strong,
    Relaxed,
}

impl Order {
    fn in_c(self, strong: &str) -> String {
        match self {
            Self::Strong => format!("memory_order_{strong}"),
            Self::Relaxed => "memory_order_relaxed".into(),
        }
    }
}

/// One line of a thread.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// A plain access to this element of the array.
    Read(usize),
    Write(usize),
    Lock(Order),
    Unlock(Order),
    /// Sets the flag with this number, or waits for it.
    Publish(usize, Order),
    Await(usize, Order),
}

impl Step {
    fn conflicts_with(self, other: Self) -> bool {
        match (self, other) {
            (Self::Write(a), Self::Write(b) | Self::Read(b)) | (Self::Read(a), Self::Write(b)) => {
                a == b
            }
            _ => false,
        }
    }

    fn in_c(self, thread: usize) -> String {
        match self {
            Self::Read(element) => format!("r = a[{element}];"),
            Self::Write(element) => format!("a[{element}] = {};", thread + 1),
            Self::Lock(order) => {
                let order = order.in_c("acquire");
                format!("while (atomic_exchange_explicit(lock, 1, {order})) ;")
            }
            Self::Unlock(order) => {
                let order = order.in_c("release");
                format!("atomic_store_explicit(lock, 0, {order});")
            }
            Self::Publish(flag, order) => {
                let order = order.in_c("release");
                format!("atomic_store_explicit(&flags[{flag}], 1, {order});")
            }
            Self::Await(flag, order) => {
                let order = order.in_c("acquire");
                format!("while (!atomic_load_explicit(&flags[{flag}], {order})) ;")
            }
        }
    }
}

fn random_access(rng: &mut Pcg32, element: usize) -> Step {
    if rng.random() {
        Step::Read(element)
    } else {
        Step::Write(element)
    }
}

fn race_free(rng: &mut Pcg32) -> Vec<Vec<Step>> {
    let count = rng.random_range(2..MOST_THREADS + 1);
    let mut threads = Vec::new();
    for thread in 0..count {
        // Each part is safe by itself, so they may come in any order.
        let private = random_access(rng, FIRST_PRIVATE + thread);
        let mut parts = vec![vec![private]];
        if rng.random_bool(0.7) {
            let guarded = random_access(rng, GUARDED);
            parts.push(vec![
                Step::Lock(Order::Strong),
                guarded,
                Step::Unlock(Order::Strong),
            ]);
        }
        if thread > 0 {
            let received = random_access(rng, thread);
            parts.push(vec![Step::Await(thread - 1, Order::Strong), received]);
        }
        if thread + 1 < count {
            let handed_on = Step::Write(thread + 1);
            parts.push(vec![handed_on, Step::Publish(thread, Order::Strong)]);
        }
        parts.shuffle(rng);
        threads.push(parts.concat());
    }
    threads
}

/// Relaxes one synchronising step, or adds a stray write. Either may make a race.
fn inject(rng: &mut Pcg32, threads: &mut [Vec<Step>]) {
    let thread = rng.random_range(0..threads.len());
    let steps = &mut threads[thread];
    let index = rng.random_range(0..steps.len());
    match &mut steps[index] {
        Step::Lock(order)
        | Step::Unlock(order)
        | Step::Publish(_, order)
        | Step::Await(_, order) => *order = Order::Relaxed,
        Step::Read(_) | Step::Write(_) => {
            let element = rng.random_range(0..ELEMENTS);
            steps.insert(index, Step::Write(element));
        }
    }
}

/// A program as a C test.
struct Listing {
    text: String,
    /// The line of each thread's first step.
    first_lines: Vec<usize>,
}

fn listing(threads: &[Vec<Step>]) -> Listing {
    let mut lines = vec![
        "C injected".to_string(),
        format!("{{ int a[{ELEMENTS}]; int flags[2]; }}"),
    ];
    let mut first_lines = Vec::new();
    for (thread, steps) in threads.iter().enumerate() {
        lines.push(format!(
            "P{thread}(int *a, atomic_int *flags, atomic_int *lock) {{"
        ));
        first_lines.push(lines.len() + 1);
        lines.extend(steps.iter().map(|step| step.in_c(thread)));
        lines.push("}".into());
    }
    Listing {
        text: lines.join("\n"),
        first_lines,
    }
}

/// The lines of two accesses that race, the smaller first.
type RacingLines = [usize; 2];

/// A vector clock: how many steps of each thread happen before something.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Clock([usize; MOST_THREADS]);

impl Clock {
    /// What a store with this order passes on to the load that reads it.
    fn release(self, order: Order) -> Self {
        match order {
            Order::Strong => self,
            Order::Relaxed => Self::default(),
        }
    }

    /// Takes in what a store passed on, unless the load is relaxed.
    fn acquire(&mut self, released: Self, order: Order) {
        if order == Order::Strong {
            for (own, other) in self.0.iter_mut().zip(released.0) {
                *own = other.max(*own);
            }
        }
    }
}

/// A point in an interleaving.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Moment {
    clocks: [Clock; MOST_THREADS],
    /// What each flag passes on, once it is set.
    flags: [Option<Clock>; 2],
    /// What the lock passes on, while it is free.
    lock: Option<Clock>,
}

impl Moment {
    fn steps_done(&self, thread: usize) -> usize {
        self.clocks[thread].0[thread]
    }

    /// The moment after a thread takes a step, unless it must wait for the lock or for a flag.
    fn after(mut self, thread: usize, step: Step) -> Option<Self> {
        let clock = &mut self.clocks[thread];
        clock.0[thread] += 1;
        match step {
            Step::Read(_) | Step::Write(_) => {}
            Step::Lock(order) => {
                clock.acquire(self.lock?, order);
                self.lock = None;
            }
            Step::Unlock(order) => self.lock = Some(clock.release(order)),
            Step::Publish(flag, order) => self.flags[flag] = Some(clock.release(order)),
            Step::Await(flag, order) => clock.acquire(self.flags[flag]?, order),
        }
        Some(self)
    }
}

/// Tries every interleaving. A step races with each conflicting one that has been taken, but does
/// not happen before it.
fn brute_force(threads: &[Vec<Step>], first_lines: &[usize]) -> BTreeSet<RacingLines> {
    let start = Moment {
        clocks: Default::default(),
        flags: [None, None],
        lock: Some(Clock::default()),
    };
    let mut pending = vec![start];
    let mut seen = HashSet::new();
    let mut races = BTreeSet::new();
    while let Some(moment) = pending.pop() {
        let is_new = seen.insert(moment);
        if !is_new {
            continue;
        }
        for (thread, steps) in threads.iter().enumerate() {
            let index = moment.steps_done(thread);
            let Some(&step) = steps.get(index) else {
                continue;
            };
            let line = first_lines[thread] + index;
            for (other, other_steps) in threads.iter().enumerate() {
                let unordered = moment.clocks[thread].0[other]..moment.steps_done(other);
                for other_index in unordered {
                    if step.conflicts_with(other_steps[other_index]) {
                        let other_line = first_lines[other] + other_index;
                        races.insert([line.min(other_line), line.max(other_line)]);
                    }
                }
            }
            pending.extend(moment.after(thread, step));
        }
    }
    races
}

fn reported(text: &str) -> BTreeSet<RacingLines> {
    let loaded = load(text).unwrap();
    let program = OWN.lower(&loaded).unwrap();
    let simulator = OWN.race_simulator(loaded.test.arch).unwrap();
    let found = simulator.races(&program, &Options::default()).unwrap();
    let mut races = BTreeSet::new();
    for race in &found.races {
        let spans = race.events.map(|event| race.execution.events[event].span);
        races.insert(spans.map(|span| loaded.source.line(span)));
    }
    races
}

#[test]
fn injected_races_are_all_found_and_no_others() {
    let mut rng = Pcg32::seed_from_u64(7);
    let mut racy = 0;
    for round in 0..160 {
        let mut threads = race_free(&mut rng);
        let injections = round % 3;
        for _ in 0..injections {
            inject(&mut rng, &mut threads);
        }
        let Listing { text, first_lines } = listing(&threads);
        let wanted = brute_force(&threads, &first_lines);
        if injections == 0 {
            assert!(wanted.is_empty(), "{text}");
        }
        assert_eq!(reported(&text), wanted, "{text}");
        if !wanted.is_empty() {
            racy += 1;
        }
    }
    assert!(racy > 50, "only {racy} programs had a race");
}

#[test]
fn the_examples_race_and_their_repairs_do_not() {
    for (name, lines) in [
        ("split-loop", [8, 14]),
        ("shared-counter", [7, 13]),
        ("shared-id", [7, 13]),
    ] {
        let racy = shipped(&format!("races/{name}"));
        let repaired = shipped(&format!("races/{name}-repaired"));
        assert!(reported(&racy).contains(&lines), "{name}");
        assert_eq!(reported(&repaired), BTreeSet::new(), "{name}");
        assert_eq!(summary(&record(&OWN, &repaired)), "Always 1");
    }
}

#[test]
fn in_assembly_a_lock_orders_accesses() {
    let locked = "X86 locked {}
        P0            | P1            ;
        L0: MOV EAX,1 | L1: MOV EAX,1 ;
        XCHG [l],EAX  | XCHG [l],EAX  ;
        CMP EAX,0     | CMP EAX,0     ;
        JNE L0        | JNE L1        ;
        INC [n]       | INC [n]       ;
        MOV [l],0     | MOV [l],0     ;";
    assert_eq!(reported(locked), BTreeSet::new());
    assert_eq!(
        reported(&format!("{locked}\n | MOV EBX,[n] ;")),
        [[7, 9]].into()
    );
}
