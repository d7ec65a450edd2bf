//! Races are injected into race-free programs, and those reported are compared with a brute-force
//! search.

use super::{OWN, load};
use litmuskit::sim::Options;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use std::collections::{BTreeSet, HashSet};

/// One line of a thread. The flag of a synchronising step says whether it has the order that it
/// needs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Read(usize),
    Write(usize),
    Lock(bool),
    Unlock(bool),
    Publish(usize, bool),
    Await(usize, bool),
}

/// Element 0 is guarded by the lock, 1 and 2 are handed from one thread to the next, and the rest
/// are one thread's own.
fn race_free(rng: &mut Pcg32) -> Vec<Vec<Step>> {
    let mut threads = vec![Vec::new(); rng.random_range(2..4)];
    let count = threads.len();
    for (number, steps) in threads.iter_mut().enumerate() {
        let access = |rng: &mut Pcg32, element| {
            if rng.random() {
                Step::Read(element)
            } else {
                Step::Write(element)
            }
        };
        let mut parts = vec![vec![access(rng, 3 + number)]];
        parts.extend(
            rng.random_bool(0.7)
                .then(|| vec![Step::Lock(true), access(rng, 0), Step::Unlock(true)]),
        );
        parts
            .extend((number > 0).then(|| vec![Step::Await(number - 1, true), access(rng, number)]));
        parts.extend(
            (number + 1 < count)
                .then(|| vec![Step::Write(number + 1), Step::Publish(number, true)]),
        );
        rand::seq::SliceRandom::shuffle(&mut parts[..], rng);
        *steps = parts.concat();
    }
    threads
}

fn inject(rng: &mut Pcg32, threads: &mut [Vec<Step>]) {
    let steps = &mut threads[rng.random_range(0..threads.len())];
    let index = rng.random_range(0..steps.len());
    match &mut steps[index] {
        Step::Lock(strong)
        | Step::Unlock(strong)
        | Step::Publish(_, strong)
        | Step::Await(_, strong) => *strong = false,
        _ => steps.insert(index, Step::Write(rng.random_range(0..6))),
    }
}

/// The test, and the line on which each thread's steps start.
fn text(threads: &[Vec<Step>]) -> (String, Vec<usize>) {
    let (mut lines, mut starts) = (
        vec![
            "C injected".to_string(),
            "{ int a[6]; int flags[2]; }".into(),
        ],
        Vec::new(),
    );
    for (number, steps) in threads.iter().enumerate() {
        lines.push(format!(
            "P{number}(int *a, atomic_int *flags, atomic_int *lock) {{"
        ));
        starts.push(lines.len() + 1);
        let order = |strong: bool, order: &str| {
            format!("memory_order_{}", if strong { order } else { "relaxed" })
        };
        lines.extend(steps.iter().map(|step| match *step {
            Step::Read(element) => format!("r = a[{element}];"),
            Step::Write(element) => format!("a[{element}] = {};", number + 1),
            Step::Lock(strong) => format!(
                "while (atomic_exchange_explicit(lock, 1, {})) ;",
                order(strong, "acquire")
            ),
            Step::Unlock(strong) => format!(
                "atomic_store_explicit(lock, 0, {});",
                order(strong, "release")
            ),
            Step::Publish(flag, strong) => {
                format!(
                    "atomic_store_explicit(&flags[{flag}], 1, {});",
                    order(strong, "release")
                )
            }
            Step::Await(flag, strong) => {
                format!(
                    "while (!atomic_load_explicit(&flags[{flag}], {})) ;",
                    order(strong, "acquire")
                )
            }
        }));
        lines.push("}".into());
    }
    (lines.join("\n"), starts)
}

/// How many steps of each thread happen before something.
type Clock = [usize; 3];

/// Tries every interleaving, with vector clocks. The three slots are what the two flags and the
/// free lock carry.
fn brute_force(threads: &[Vec<Step>], starts: &[usize]) -> BTreeSet<[usize; 2]> {
    let mut pending: Vec<([Clock; 3], [Option<Clock>; 3])> =
        vec![([[0; 3]; 3], [None, None, Some([0; 3])])];
    let (mut seen, mut races) = (HashSet::new(), BTreeSet::new());
    while let Some(state @ (clocks, _)) = pending.pop() {
        for number in (0..threads.len()).filter(|&number| seen.insert((state, number))) {
            let (at, (mut clocks_after, mut slots)) = (clocks[number][number], state);
            let Some(&step) = threads[number].get(at) else {
                continue;
            };
            let own = &mut clocks_after[number];
            own[number] += 1;
            let mut acquire = |carried: Option<Clock>, strong: bool| {
                carried.inspect(|carried| {
                    *own = std::array::from_fn(|index| {
                        own[index].max(if strong { carried[index] } else { 0 })
                    })
                })
            };
            match step {
                Step::Lock(strong) if acquire(slots[2].take(), strong).is_none() => continue,
                Step::Await(flag, strong) if acquire(slots[flag], strong).is_none() => continue,
                Step::Lock(_) | Step::Await(..) => {}
                Step::Unlock(strong) => slots[2] = Some(if strong { *own } else { [0; 3] }),
                Step::Publish(flag, strong) => {
                    slots[flag] = Some(if strong { *own } else { [0; 3] })
                }
                Step::Read(element) | Step::Write(element) => {
                    for (other, earlier) in (0..threads.len()).flat_map(|other| {
                        (own[other]..clocks[other][other]).map(move |index| (other, index))
                    }) {
                        let theirs = threads[other][earlier];
                        if theirs == Step::Write(element)
                            || theirs == Step::Read(element) && step == Step::Write(element)
                        {
                            let (a, b) = (starts[other] + earlier, starts[number] + at);
                            races.insert([a.min(b), a.max(b)]);
                        }
                    }
                }
            }
            pending.push((clocks_after, slots));
        }
    }
    races
}

fn reported(text: &str) -> BTreeSet<[usize; 2]> {
    let loaded = load(text).unwrap();
    let found = OWN
        .race_simulator(loaded.test.arch)
        .unwrap()
        .races(&OWN.lower(&loaded).unwrap(), &Options::default())
        .unwrap();
    found
        .races
        .iter()
        .map(|race| {
            race.events
                .map(|event| loaded.source.line(race.execution.events[event].span))
        })
        .collect()
}

#[test]
fn injected_races_are_all_found_and_no_others() {
    let (mut rng, mut racy) = (Pcg32::seed_from_u64(7), 0);
    for round in 0..160 {
        let mut threads = race_free(&mut rng);
        (0..round % 3).for_each(|_| inject(&mut rng, &mut threads));
        let (text, starts) = text(&threads);
        let wanted = brute_force(&threads, &starts);
        assert!(round % 3 != 0 || wanted.is_empty());
        assert_eq!(reported(&text), wanted, "{text}");
        racy += usize::from(!wanted.is_empty());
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
        let read = |suffix: &str| {
            std::fs::read_to_string(format!(
                "{}/litmus-tests/races/{name}{suffix}.litmus",
                env!("CARGO_MANIFEST_DIR")
            ))
            .unwrap()
        };
        assert!(reported(&read("")).contains(&lines), "{name}");
        assert_eq!(reported(&read("-repaired")), BTreeSet::new(), "{name}");
        assert_eq!(
            super::summary(&super::record(&OWN, &read("-repaired"))),
            "Always 1"
        );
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
