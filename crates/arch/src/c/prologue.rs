//! Runs the start of a program, for as long as `main` is alone, and makes the result its initial state.
//!
//! All of that happens before anything that another thread does, and one thread by itself has one
//! execution. So it needs no events. The run stops before whatever it cannot be sure of, such as a bad
//! access, and leaves that to the simulator to find.

use super::lower::Pool;
use super::tags::END_OF_LIFE;
use crate::ir::{
    BinOp, Caption, LifeChange, Loc, MemoryAccess, Op, Operand, Step, Tags, Width, Word,
};
use crate::{Duration, InitialRegister, Location, Program, Thread};
use fixedbitset::FixedBitSet;
use std::collections::BTreeMap;

/// How many operations are run at most.
const MOST_OPERATIONS: usize = 20_000_000;

/// Some bytes of a location.
#[derive(Clone, Copy)]
struct Place {
    loc: Loc,
    offset: u32,
    width: Width,
}

/// `main`, as far as it has been run.
struct Run<'a> {
    code: &'a Thread,
    pools: &'a [Pool],
    step: usize,
    registers: Vec<Word>,
    locations: &'a mut [Location],
    /// What the objects of the pools were at first.
    fresh: BTreeMap<Loc, Location>,
    /// The registers that are needed before each step, if there are pools.
    needed: Vec<FixedBitSet>,
    /// The objects that have ended, each with the step that ended it.
    ended: BTreeMap<Loc, usize>,
    /// Whether another thread has been started.
    has_company: bool,
}

/// Has a program's first thread start where it stops being alone. `pools` are that thread's.
pub(super) fn run_ahead(program: &mut Program, pools: &[Pool]) {
    let code = &program.threads[0];
    let pooled = pools.iter().flat_map(|pool| &pool.objects);
    let fresh = pooled.map(|&loc| (loc, program.locations[loc.index()].clone()));
    let mut run = Run {
        fresh: fresh.collect(),
        needed: match pools {
            [] => Vec::new(),
            _ => super::tidy::needed_registers(code, &[]),
        },
        code,
        pools,
        step: 0,
        registers: vec![Word::Int(0); code.registers],
        locations: &mut program.locations,
        ended: BTreeMap::new(),
        has_company: false,
    };
    for _ in 0..MOST_OPERATIONS {
        match run.next_step() {
            Some(next) => run.step = next,
            None => break,
        }
    }
    let Run {
        step,
        registers,
        ended,
        ..
    } = run;
    let ends = program.tags.iter().position(|tag| tag == END_OF_LIFE);
    let tags = Tags(ends.map_or(0, |position| 1 << position));
    restart(&mut program.threads[0], step, &registers, &ended, tags);
}

/// Has a thread begin by ending some objects again, with these `tags`, and then go on from a step.
fn restart(
    code: &mut Thread,
    step: usize,
    registers: &[Word],
    ended: &BTreeMap<Loc, usize>,
    tags: Tags,
) {
    let mut opening = Vec::new();
    for (&loc, &ending) in ended {
        let mut ending: Step = code.steps[ending].clone();
        if let Op::Lifetime { change, .. } = ending.op {
            let address = Word::Address(loc, 0).into();
            ending.op = Op::Lifetime {
                address,
                tags,
                change,
            };
        }
        opening.push(ending);
    }
    let added = opening.len() + 1;
    opening.push(Step::unwritten(Op::Jump {
        target: step + added,
    }));
    super::tidy::renumber(code, |old| old + added);
    code.steps.splice(..0, opening);
    let initial = (0..).map(crate::ir::Reg).zip(registers);
    code.initial = initial
        .map(|(reg, &word)| InitialRegister { reg, word })
        .collect();
}

impl Run<'_> {
    fn get(&self, operand: Operand) -> Word {
        match operand {
            Operand::Reg(reg) => self.registers[reg.index()],
            Operand::Const(word) => word,
        }
    }

    /// Runs the step in hand, and gives the next. Nothing, if it has not been run.
    fn next_step(&mut self) -> Option<usize> {
        let step = self.code.steps.get(self.step)?;
        let [left, right] = step.op.operands().map(|operand| self.get(operand));
        let starts_thread =
            matches!(step.op, Op::Store { .. }) && matches!(step.caption, Caption::Starts(_));
        let is_private = starts_thread || step.caption == Caption::Hidden;
        let is_event =
            step.op.access().is_some() || matches!(step.op, Op::Fence { .. } | Op::Lifetime { .. });
        if self.has_company && is_event && !is_private {
            return None;
        }
        let result = match step.op {
            Op::Move { .. } => left,
            Op::Binary { op, .. } => op.apply(left, right)?,
            Op::Jump { target } => return Some(target),
            Op::Branch { target, .. } if left != Word::Int(0) => return Some(target),
            Op::Branch { .. } => left,
            Op::Assume { .. } if left != Word::Int(0) => left,
            Op::Load { access, .. } => self.load(self.place(access, left)?)?,
            Op::Store { access, .. } => {
                self.store(self.place(access, left)?, right)?;
                self.has_company |= starts_thread;
                right
            }
            Op::Lifetime { change, .. } => {
                self.change_life(left, change)?;
                left
            }
            Op::Stop { .. } if !self.has_company => return self.refill_pool(),
            // A release fence would go on to order what later stores publish, but only what is
            // before it, and all of that is initial.
            Op::Fence { .. } => left,
            Op::Choose { .. } if !self.has_company => self.only_choice()?,
            _ => return None,
        };
        if let Some(reg) = step.op.written() {
            self.registers[reg.index()] = result;
        }
        Some(self.step + 1)
    }

    /// The case of the compare-exchange in hand that its values bear out, if there is only one.
    fn only_choice(&mut self) -> Option<Word> {
        let mut possible = [0, 1].map(Word::Int).into_iter();
        let first = possible.find(|&case| self.is_borne_out(case))?;
        let is_only = !possible.any(|case| self.is_borne_out(case));
        is_only.then_some(first)
    }

    /// Whether a choice leads to anything but an assumption that fails at once.
    fn is_borne_out(&mut self, case: Word) -> bool {
        let start = self.step;
        let registers = self.registers.clone();
        if let Some(reg) = self.code.steps[start].op.written() {
            self.registers[reg.index()] = case;
        }
        self.step += 1;
        let mut holds = true;
        while let Some(step) = self.code.steps.get(self.step) {
            if let Op::Assume { condition } = step.op {
                holds = self.get(condition) != Word::Int(0);
            }
            let only_looks = matches!(
                step.op,
                Op::Move { .. }
                    | Op::Binary { .. }
                    | Op::Load { .. }
                    | Op::Branch { .. }
                    | Op::Jump { .. }
            );
            let next = only_looks.then(|| self.next_step()).flatten();
            match next.filter(|&next| next > self.step) {
                Some(next) => self.step = next,
                None => break,
            }
        }
        self.step = start;
        self.registers = registers;
        holds
    }

    /// Where an access goes, if that is an aligned part of an object that is alive.
    fn place(&self, access: MemoryAccess, address: Word) -> Option<Place> {
        let Word::Address(loc, offset) = address else {
            return None;
        };
        let width = access.width?;
        let offset = u32::try_from(offset).ok()?;
        let is_good =
            self.locations[loc.index()].has_room(offset, width) && !self.ended.contains_key(&loc);
        is_good.then_some(Place { loc, offset, width })
    }

    fn load(&self, Place { loc, offset, width }: Place) -> Option<Word> {
        let location = &self.locations[loc.index()];
        if location.object.as_ref()?.is_unset(offset, width.bytes()) {
            return None;
        }
        location.initial_at(offset, width)
    }

    fn store(&mut self, Place { loc, offset, width }: Place, value: Word) -> Option<()> {
        let location = &mut self.locations[loc.index()];
        let value = BinOp::ZeroExtend.apply(value, Word::Int(width.bits().into()))?;
        if !location.set_initial(offset, width, value) {
            return None;
        }
        let bytes = offset as usize..(offset + width.bytes()) as usize;
        location.object.as_mut()?.unset.remove_range(bytes);
        Some(())
    }

    fn change_life(&mut self, address: Word, change: LifeChange) -> Option<()> {
        let Word::Address(loc, 0) = address else {
            return None;
        };
        let duration = self.locations[loc.index()].object.as_ref()?.duration;
        let is_bad_free = change == LifeChange::IsFreed && duration != Duration::Allocated;
        if is_bad_free || self.ended.contains_key(&loc) {
            return None;
        }
        if change != LifeChange::Begins {
            self.ended.insert(loc, self.step);
        }
        Some(())
    }

    /// Makes the objects of a pool that has run out new again, if all have ended and nothing points to
    /// any. Gives the step at which to choose again.
    fn refill_pool(&mut self) -> Option<usize> {
        let pool = self.pools.iter().find(|pool| pool.exhausted == self.step)?;
        let is_in_pool =
            |word: &Word| matches!(word, Word::Address(loc, _) if pool.objects.contains(loc));
        let alive = (0..).map(Loc).zip(self.locations.iter());
        let mut stored = alive
            .filter(|(loc, _)| !self.ended.contains_key(loc))
            .flat_map(|(_, own)| &own.initial);
        let mut held = self.needed[pool.start]
            .ones()
            .map(|reg| &self.registers[reg]);
        let have_ended = pool.objects.iter().all(|loc| self.ended.contains_key(loc));
        if !have_ended || stored.any(is_in_pool) || held.any(is_in_pool) {
            return None;
        }
        for &loc in &pool.objects {
            self.ended.remove(&loc);
            self.locations[loc.index()] = self.fresh[&loc].clone();
        }
        self.registers[pool.counter.index()] = Word::Int(0);
        Some(pool.start)
    }
}
