//! Searches threads that are alike in one order only.
//!
//! Threads with the same code and the same initial registers can be exchanged in any execution, and
//! the result is allowed exactly if the original is, since a model cannot name a thread. Take one
//! cell. Coherence order ranks the threads that write to it, by their first writes. So each execution
//! can be renamed to exactly one in which the writers are the first threads of their class, in order,
//! and the others have kept their order. If `k` of `n` threads write, `n! / (n - k)!` executions are
//! renamed to it.
//!
//! Every state that exchanging the threads' registers gives has as many executions as any other. So
//! the counts of such states are added up, and then shared out evenly.

use crate::counts::Counts;
use crate::graph::Graph;
use crate::ids::CellId;
use crate::memory::Memory;
use crate::relation::Row;
use crate::search::number_unresolved;
use crate::study::Study;
use crate::{Error, MOST_STATES};
use itertools::Itertools;
use litmuskit_arch::ir::{Op, Reg, StoreKind, Word};
use litmuskit_arch::{Compare, Program, Storage, Thread, Type};
use litmuskit_format::{Prop, ThreadId};

/// Threads that are alike.
pub(crate) struct Class {
    pub threads: Vec<ThreadId>,
    /// The cell whose writes rank them.
    pub cell: CellId,
    /// The shown slots of each thread, in an order that matches from one thread to the next.
    slots: Vec<Vec<usize>>,
}

/// The classes of a test's threads.
pub(crate) struct Symmetry {
    pub classes: Vec<Class>,
}

/// What a final state shows of a register.
#[derive(PartialEq, Eq)]
struct View {
    reg: Reg,
    shift: u8,
    ty: Type,
}

/// The slots that are in a thread's registers.
fn register_slots(program: &Program, thread: ThreadId) -> Vec<(usize, View)> {
    let mut slots = Vec::new();
    for (index, slot) in program.slots.iter().enumerate() {
        if let Storage::Register(owner, reg) = slot.storage
            && owner == thread
        {
            let view = View {
                reg,
                shift: slot.shift,
                ty: slot.ty,
            };
            slots.push((index, view));
        }
    }
    slots.sort_by_key(|(_, view)| (view.reg, view.shift));
    slots
}

/// Whether two threads make the same events from the same loaded values.
fn have_one_code(one: &Thread, other: &Thread) -> bool {
    let operations = |code: &'_ Thread| code.steps.iter().map(|step| step.op.clone()).collect_vec();
    let instructions = |code: &Thread| {
        let pairs = code.steps.array_windows();
        pairs.map(|[a, b]| a.is_of_one_text(b)).collect_vec()
    };
    let variables = |code: &Thread| code.variables.iter().map(|own| own.reg).collect_vec();
    one.steps.len() == other.steps.len()
        && one.initial == other.initial
        && one.unordered == other.unordered
        && operations(one) == operations(other)
        && instructions(one) == instructions(other)
        && variables(one) == variables(other)
}

/// Whether some two threads of a test have the same code.
pub(crate) fn may_have_classes(program: &Program) -> bool {
    let mut pairs = program.threads.iter().tuple_combinations();
    pairs.any(|(one, other)| have_one_code(one, other))
}

/// Whether a proposition is about a thread's registers.
fn mentions(program: &Program, prop: &Prop<Compare>, thread: ThreadId) -> bool {
    let is_own = |slot: usize| matches!(program.slots[slot].storage, Storage::Register(owner, _) if owner == thread);
    let mut is_mentioned = false;
    // An atom that is left undecided cuts nothing short, so this sees them all.
    prop.decide(&mut |atom| {
        is_mentioned |= match *atom {
            Compare::Is(slot, _) => is_own(slot),
            Compare::Same(one, other) => is_own(one) || is_own(other),
        };
        None
    });
    is_mentioned
}

/// The cell that best ranks the threads with one thread's code: that of its first atomic update, or
/// failing that, of its first store.
fn ranking_cell(study: &Study, memory: &Memory, thread: ThreadId) -> Option<CellId> {
    let code = &study.program.threads[thread.index()];
    let is_plain = |step: usize| matches!(code.steps[step].op, Op::Store { kind, .. } if kind == StoreKind::Plain);
    let stores = (0..code.steps.len()).filter(|&step| code.steps[step].op.is_store());
    stores
        .sorted_by_key(|&step| is_plain(step))
        .find_map(|step| {
            let [extent] = study.destinations(thread, step)?.extents[..] else {
                return None;
            };
            memory.cells_within(extent).iter().next()
        })
}

impl Symmetry {
    /// That of the threads which neither the filter nor an `outcome` tells apart, if there are any.
    pub fn of(study: &Study, memory: &Memory, outcome: Option<&Prop<Compare>>) -> Option<Self> {
        let program = study.program;
        let is_anonymous = |&thread: &ThreadId| {
            let mut props = program.filter.iter().chain(outcome);
            !props.any(|prop| mentions(program, prop, thread))
        };
        let views = |thread| {
            register_slots(program, thread)
                .into_iter()
                .map(|(_, view)| view)
        };
        let are_alike = |one: ThreadId, other: ThreadId| {
            let code = |thread: ThreadId| &program.threads[thread.index()];
            have_one_code(code(one), code(other)) && views(one).eq(views(other))
        };
        let slots = |&thread: &ThreadId| {
            let own = register_slots(program, thread);
            own.into_iter().map(|(index, _)| index).collect()
        };

        let mut rest = program.thread_ids().filter(is_anonymous).collect_vec();
        let mut classes = Vec::new();
        while let Some(&first) = rest.first() {
            let threads = rest
                .extract_if(.., |other| are_alike(first, *other))
                .collect_vec();
            if threads.len() > 1
                && let Some(cell) = ranking_cell(study, memory, first)
            {
                classes.push(Class {
                    slots: threads.iter().map(slots).collect(),
                    threads,
                    cell,
                });
            }
        }
        (!classes.is_empty()).then_some(Self { classes })
    }

    /// How many executions each of a whole skeleton's stands for, up to the greatest number that
    /// fits.
    pub fn weight<R: Row>(&self, graph: &Graph<R>) -> u64 {
        let mut weight: u64 = 1;
        for class in &self.classes {
            let writes = graph.by_cell[class.cell] & graph.writes;
            for (position, thread) in class.threads.iter().enumerate() {
                if !(writes & graph.by_thread[thread.index()]).is_none() {
                    weight = weight.saturating_mul((class.threads.len() - position) as u64);
                }
            }
        }
        weight
    }

    /// The threads that are like one, itself among them.
    pub fn peers(&self, thread: ThreadId) -> Vec<ThreadId> {
        let mut classes = self.classes.iter();
        let class = classes.find(|class| class.threads.contains(&thread));
        class.map_or(vec![thread], |class| class.threads.clone())
    }

    /// The states of all executions, from those of the ones that were searched.
    pub fn spread(&self, mut counts: Counts) -> Result<Counts, Error> {
        for class in &self.classes {
            if !class.slots[0].is_empty() {
                counts = class.spread(counts)?;
            }
        }
        let mut renumbered = Counts::default();
        for (mut state, count) in counts.into_sorted() {
            number_unresolved(&mut state);
            renumbered.add(&state, count);
        }
        Ok(renumbered)
    }
}

impl Class {
    /// What a state shows of each thread.
    fn parts(&self, state: &[Word]) -> Vec<Vec<Word>> {
        let part = |slots: &Vec<usize>| slots.iter().map(|&slot| state[slot]).collect();
        self.slots.iter().map(part).collect()
    }

    fn with_parts(&self, state: &[Word], parts: &[Vec<Word>]) -> Box<[Word]> {
        let mut state = Box::<[Word]>::from(state);
        for (&slot, &word) in self.slots.iter().flatten().zip(parts.iter().flatten()) {
            state[slot] = word;
        }
        state
    }

    fn spread(&self, counts: Counts) -> Result<Counts, Error> {
        let mut sorted = Counts::default();
        for (state, count) in counts.into_sorted() {
            let mut parts = self.parts(&state);
            parts.sort_unstable();
            sorted.add(&self.with_parts(&state, &parts), count);
        }
        let mut spread = Counts::default();
        for (state, total) in sorted.into_sorted() {
            let mut parts = self.parts(&state);
            let arrangements = count_arrangements(&parts);
            let states = spread.len().saturating_add(arrangements);
            Error::check_limit(states, MOST_STATES, "final states")?;
            // A total that has not fitted stays as one that does not.
            let share = match total {
                u64::MAX => total,
                _ => total / arrangements as u64,
            };
            for _ in 0..arrangements {
                spread.add(&self.with_parts(&state, &parts), share);
                rearrange(&mut parts);
            }
        }
        Ok(spread)
    }
}

/// Puts some parts in their next order, as a dictionary has them, unless they are in the last.
fn rearrange(parts: &mut [Vec<Word>]) {
    let Some(pivot) = parts.array_windows().rposition(|[one, next]| one < next) else {
        return;
    };
    if let Some(successor) = parts.iter().rposition(|part| *part > parts[pivot]) {
        parts.swap(pivot, successor);
    }
    parts[pivot + 1..].reverse();
}

/// In how many different orders some sorted parts can stand, up to the greatest number that fits.
fn count_arrangements(parts: &[Vec<Word>]) -> usize {
    let mut count: usize = 1;
    let mut repeats = 0;
    for (position, part) in parts.iter().enumerate() {
        let is_repeat = position > 0 && parts[position - 1] == *part;
        repeats = if is_repeat { repeats + 1 } else { 1 };
        // This is the count for the parts so far, so the division is exact.
        let Some(product) = count.checked_mul(position + 1) else {
            return usize::MAX;
        };
        count = product / repeats;
    }
    count
}
