//! Random programs that put a loop where it can change a verdict: inside the one chain of
//! dependencies of a message-passing or load-buffering test whose other thread has a fence.

use crate::random::{Condition, Ending, Location, Place, Program, Register, Statement, Value};
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg32;

/// The register that carries the chain.
const CARRIER: Register = 0;
/// What the chain's first load returned, what its last did, and what a loop's body keeps.
const FIRST: Register = 1;
const LAST: Register = 2;
const KEPT: Register = 3;
/// Registers that no final state shows.
const TESTED: Register = 4;
const SPARE: Register = 5;
/// A copy of the carrier from before the loop, so that its dependency can take two rounds to go.
const BACKUP: Register = 6;

/// The test of these threads.
fn observing(threads: Vec<Vec<Statement>>) -> Program {
    let of = |thread, register| Place::Register { thread, register };
    Program {
        threads,
        observed: vec![
            of(0, FIRST),
            of(0, LAST),
            of(0, KEPT),
            of(1, FIRST),
            Place::Memory(Location::Middle),
        ],
        unwanted: None,
        sought: vec![Ending {
            place: of(0, FIRST),
            number: 1,
        }],
    }
}

impl Program {
    /// Whether a loop has an atomic operation.
    pub fn has_atomics(&self) -> bool {
        self.threads
            .iter()
            .flatten()
            .any(|statement| match statement {
                Statement::While { test, body, .. } => test.iter().chain(body).any(is_atomic),
                _ => false,
            })
    }

    /// The same program with the first round of each loop written out before the loop.
    pub fn peeled(&self) -> Self {
        Self {
            threads: self.threads.iter().map(|code| peeled(code)).collect(),
            ..self.clone()
        }
    }
}

fn peeled(code: &[Statement]) -> Vec<Statement> {
    let mut result = Vec::new();
    for statement in code {
        match statement {
            Statement::While {
                test,
                condition,
                body,
            } => {
                let mut rest = body.clone();
                rest.push(statement.clone());
                result.extend(test.iter().cloned());
                result.push(Statement::If {
                    condition: *condition,
                    body: rest,
                });
            }
            Statement::If { condition, body } => {
                result.push(Statement::If {
                    condition: *condition,
                    body: peeled(body),
                });
            }
            _ => result.push(statement.clone()),
        }
    }
    result
}

fn set(to: Register, value: Value) -> Statement {
    Statement::Set { to, value }
}

fn load(to: Register, from: Location) -> Statement {
    Statement::Load {
        to,
        from,
        after: None,
    }
}

fn store(to: Location, number: u8) -> Statement {
    Statement::Store {
        to,
        value: Value::Number(number),
        after: None,
    }
}

fn is(register: Register, number: u8) -> Condition {
    Condition {
        register,
        number,
        is_equal: true,
    }
}

fn is_not(register: Register, number: u8) -> Condition {
    Condition {
        register,
        number,
        is_equal: false,
    }
}

/// A random program for the kernel. Some rely on a read-side critical section instead of a chain.
pub fn random_for_kernel(rng: &mut Pcg32) -> Program {
    if rng.random_bool(0.1) {
        critical_section(rng)
    } else {
        random(rng)
    }
}

/// A random program for any language.
pub fn random(rng: &mut Pcg32) -> Program {
    let is_load_buffering = rng.random_bool(0.5);
    let mut chain = vec![
        load(CARRIER, Location::Start),
        set(FIRST, Value::In(CARRIER)),
    ];
    chain.extend(chain_middle(rng));

    // A loop between the first two would only separate a load from the copy that states show.
    let places = Vec::from_iter((0..=chain.len()).filter(|&place| place != 1));
    let place = *places.choose(rng).unwrap();
    let RandomLoop { statement, setter } = random_loop(rng);
    chain.insert(place, set(BACKUP, Value::In(CARRIER)));
    chain.insert(place + 1, statement);

    let other = if is_load_buffering {
        chain.push(last_store(rng));
        feeding_back(rng)
    } else {
        chain.push(dependent_load(LAST, Location::End));
        vec![
            store(Location::End, 1),
            Statement::Fence,
            store(Location::Start, 1),
        ]
    };
    let mut threads = vec![chain, other];
    if rng.random_bool(0.3) {
        threads[1].extend(setter);
    } else if !setter.is_empty() {
        threads.push(setter);
    }
    observing(threads)
}

/// A load whose address depends on the carrier.
fn dependent_load(to: Register, from: Location) -> Statement {
    Statement::Load {
        to,
        from,
        after: Some(CARRIER),
    }
}

/// What comes between the chain's ends, if anything does. Often it passes through memory.
fn chain_middle(rng: &mut Pcg32) -> Vec<Statement> {
    match rng.random_range(0..5) {
        0 => vec![dependent_load(CARRIER, Location::Middle)],
        1 => vec![
            Statement::Store {
                to: Location::Middle,
                value: Value::In(CARRIER),
                after: None,
            },
            load(CARRIER, Location::Middle),
        ],
        2 => vec![store(Location::Start, 1)],
        _ => Vec::new(),
    }
}

/// The store that ends the chain in load buffering. It may depend on the carrier or not.
fn last_store(rng: &mut Pcg32) -> Statement {
    let stored = |value, after| Statement::Store {
        to: Location::End,
        value,
        after,
    };
    match rng.random_range(0..6) {
        0 => stored(Value::In(CARRIER), None),
        1 => stored(Value::OneAfter(CARRIER), None),
        2 => stored(Value::Number(1), Some(CARRIER)),
        3 => Statement::If {
            condition: is(CARRIER, 1),
            body: vec![store(Location::End, 1)],
        },
        _ => store(Location::End, 1),
    }
}

/// The other thread of load buffering, which writes the chain's start once it has read its end.
fn feeding_back(rng: &mut Pcg32) -> Vec<Statement> {
    let mut code = vec![load(FIRST, Location::End)];
    let if_seen = |body| Statement::If {
        condition: is(FIRST, 1),
        body,
    };
    match rng.random_range(0..5) {
        0 => code.push(if_seen(vec![
            store(Location::Start, 1),
            store(Location::Start, 2),
        ])),
        1 => code.push(if_seen(vec![Statement::Fence, store(Location::Start, 1)])),
        2 => code.push(Statement::Store {
            to: Location::Start,
            value: Value::In(FIRST),
            after: None,
        }),
        _ => code.extend([Statement::Fence, store(Location::Start, 1)]),
    }
    code
}

struct RandomLoop {
    statement: Statement,
    /// The stores to the flag that another thread makes for it.
    setter: Vec<Statement>,
}

/// A wait loop, a retry loop or a loop with stores.
fn random_loop(rng: &mut Pcg32) -> RandomLoop {
    let at = location_on_chain(rng);
    let mut body = random_body(rng);
    let mut test = Vec::new();
    let mut setter = Vec::new();
    let condition = match rng.random_range(0..12) {
        // Retries an addition until it works.
        0 | 1 => {
            // In C each attempt has two loads already, and the reference tries every value for
            // each.
            body.retain(|statement| matches!(statement, Statement::Set { .. } | Statement::Fence));
            let amount = rng.random_range(0..2);
            let to = *[CARRIER, SPARE].choose(rng).unwrap();
            test.push(Statement::TryAdd {
                to,
                failed: TESTED,
                at,
                amount,
            });
            is_not(TESTED, 0)
        }
        // Takes the flag as a spin lock.
        2 => {
            body.retain(|statement| !is_atomic(statement));
            setter.extend([store(Location::Flag, 1), store(Location::Flag, 0)]);
            test.push(Statement::Swap {
                to: TESTED,
                at: Location::Flag,
                number: 1,
            });
            is_not(TESTED, 0)
        }
        // Goes round while the chain's start holds 1.
        3 | 4 => {
            test.push(load(TESTED, Location::Start));
            is(TESTED, 1)
        }
        // Tests the carrier first, and loads it again in each round.
        5 => {
            body.push(load(CARRIER, Location::Start));
            is(CARRIER, 0)
        }
        // Waits for the flag, with or without acquiring it.
        6 => {
            setter.push(store(Location::Flag, 1));
            test.push(Statement::Acquire {
                to: TESTED,
                from: Location::Flag,
            });
            is(TESTED, 0)
        }
        _ => {
            setter.push(store(Location::Flag, 1));
            test.push(load(TESTED, Location::Flag));
            is(TESTED, 0)
        }
    };
    let statement = Statement::While {
        test,
        condition,
        body,
    };
    RandomLoop { statement, setter }
}

fn location_on_chain(rng: &mut Pcg32) -> Location {
    let options = [Location::Start, Location::Start, Location::Middle];
    *options.choose(rng).unwrap()
}

fn random_body(rng: &mut Pcg32) -> Vec<Statement> {
    let length = *[0, 1, 1, 1, 1, 2].choose(rng).unwrap();
    let mut body = Vec::from_iter((0..length).map(|_| in_body(rng)));
    if body.iter().all(is_atomic) {
        body.truncate(1);
    }
    if rng.random_bool(0.1) {
        // With this body instead, the carrier loses its dependency only in the second round.
        return vec![
            set(CARRIER, Value::In(BACKUP)),
            set(BACKUP, Value::Number(1)),
        ];
    }
    body
}

/// The reference tries every order of the writes to a location, so a round has at most one of
/// these.
fn is_atomic(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Swap { .. } | Statement::CompareSwap { .. } | Statement::TryAdd { .. }
    )
}

/// A statement for the body of a loop.
fn in_body(rng: &mut Pcg32) -> Statement {
    let at = location_on_chain(rng);
    match rng.random_range(0..16) {
        0..4 => load(CARRIER, at),
        4 => set(CARRIER, Value::Number(1)),
        5 => load(KEPT, at),
        6 => load(SPARE, at),
        7 => Statement::Fence,
        8 => Statement::Swap {
            to: *[SPARE, CARRIER].choose(rng).unwrap(),
            at,
            number: 1,
        },
        9 | 10 => Statement::CompareSwap {
            to: SPARE,
            at,
            expected: 1,
            number: 1,
        },
        11 => Statement::TryAdd {
            to: SPARE,
            failed: TESTED,
            at,
            amount: 0,
        },
        12 => set(KEPT, Value::Number(1)),
        13 => set(KEPT, Value::In(CARRIER)),
        _ => store(Location::Middle, 1),
    }
}

/// A loop inside a read-side critical section, beside a thread that waits for a grace period.
fn critical_section(rng: &mut Pcg32) -> Program {
    let body = match rng.random_range(0..3) {
        0 => vec![Statement::EnterSection, Statement::LeaveSection],
        _ => vec![Statement::LeaveSection, Statement::EnterSection],
    };
    let reader = vec![
        Statement::EnterSection,
        load(FIRST, Location::Start),
        Statement::While {
            test: vec![load(TESTED, Location::Flag)],
            condition: is(TESTED, 0),
            body,
        },
        load(LAST, Location::End),
        Statement::LeaveSection,
    ];
    let mut updater = vec![
        store(Location::Start, 1),
        Statement::Synchronize,
        store(Location::End, 1),
    ];
    if rng.random_bool(0.5) {
        updater.reverse();
    }
    observing(vec![reader, updater, vec![store(Location::Flag, 1)]])
}
