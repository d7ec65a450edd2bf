//! A thread's code as it is being written, with the registers and labels that are free for it.

use super::{Idioms, Refusal, Written};
use crate::ir::Reg;
use crate::{Instruction, Line, Program, Storage, Test};
use litmuskit_format::{Init, Item, Name, Place, Span, ThreadId, Value};
use std::collections::HashSet;

/// A source of labels that a test does not use yet.
#[derive(Default)]
pub struct Labels {
    taken: HashSet<Name>,
    next: usize,
}

impl Labels {
    pub(super) fn of(test: &Test) -> Self {
        let label = |line: &Line| {
            if let Item::Label(name) = &line.item {
                Some(name.clone())
            } else {
                None
            }
        };
        Self {
            taken: test.threads.iter().flatten().filter_map(label).collect(),
            next: 0,
        }
    }
}

/// One thread's code, being written.
pub struct Code<'a> {
    lines: Vec<Line>,
    labels: &'a mut Labels,
    span: Span,
    /// The registers that nothing has touched, and so hold 0.
    clean: Vec<Reg>,
    /// Those that only scratch values have been in.
    spare: Vec<Reg>,
    /// Those that the thread's own code uses, of which some are dead at any one place.
    own: Vec<Reg>,
    /// The scratch registers taken at this place, and the registers that its instruction sets.
    busy: Vec<Reg>,
    live_before: Vec<Reg>,
    live_after: Vec<Reg>,
    addresses: Vec<(Name, Reg)>,
}

impl<'a> Code<'a> {
    /// The code of a new thread.
    pub fn new(idioms: &dyn Idioms, labels: &'a mut Labels) -> Self {
        Self {
            lines: Vec::new(),
            labels,
            span: Span::default(),
            clean: idioms.registers(),
            spare: Vec::new(),
            own: Vec::new(),
            busy: Vec::new(),
            live_before: Vec::new(),
            live_after: Vec::new(),
            addresses: Vec::new(),
        }
    }

    /// The code that will replace a thread of a program.
    pub(super) fn within(
        program: &Program,
        thread: ThreadId,
        idioms: &dyn Idioms,
        labels: &'a mut Labels,
    ) -> Self {
        let existing = &program.threads[thread.index()];
        let observed = program.slots.iter().filter_map(|slot| match slot.storage {
            Storage::Register(owner, reg) if owner == thread => Some(reg),
            _ => None,
        });
        let touched = existing
            .steps
            .iter()
            .flat_map(|step| step.op.read().chain(step.op.written()));
        let used: HashSet<Reg> = touched
            .chain(observed)
            .chain(existing.initial.iter().map(|(reg, _)| *reg))
            .collect();
        let (own, clean) = idioms
            .registers()
            .into_iter()
            .partition(|reg| used.contains(reg));
        Self {
            own,
            clean,
            ..Self::new(idioms, labels)
        }
    }

    pub(super) fn move_to(
        &mut self,
        span: Span,
        before: Vec<Reg>,
        after: Vec<Reg>,
        written: impl Iterator<Item = Reg>,
    ) {
        (self.span, self.live_before, self.live_after, self.busy) =
            (span, before, after, written.collect());
    }

    /// Frees the scratch registers, once the access that needed them is written.
    pub fn release(&mut self) {
        self.busy.clear();
    }

    /// A register that is free until the end of this access.
    pub fn scratch(&mut self) -> Written<Reg> {
        let mut free = self
            .spare
            .iter()
            .copied()
            .filter(|reg| !self.busy.contains(reg));
        let reg = match free.next() {
            Some(reg) => reg,
            None if let Ok(reg) = self.zeroed() => {
                self.spare.push(reg);
                reg
            }
            None => {
                let is_dead = |reg: &Reg| {
                    ![&self.busy, &self.live_before, &self.live_after]
                        .iter()
                        .any(|set| set.contains(reg))
                };
                self.own
                    .iter()
                    .copied()
                    .find(is_dead)
                    .ok_or(Refusal::NoRegister)?
            }
        };
        self.busy.push(reg);
        Ok(reg)
    }

    /// A register that is the caller's for the whole thread, and holds 0 until the caller sets it.
    pub fn zeroed(&mut self) -> Written<Reg> {
        if self.clean.is_empty() {
            Err(Refusal::NoRegister)
        } else {
            Ok(self.clean.remove(0))
        }
    }

    /// A register that is the caller's from here on, in code with no jump back to before here.
    pub fn keep(&mut self) -> Written<Reg> {
        self.zeroed().or_else(|refusal| {
            let free = self
                .spare
                .iter()
                .position(|reg| !self.busy.contains(reg))
                .ok_or(refusal)?;
            Ok(self.spare.remove(free))
        })
    }

    /// The register that the initial state gives the address of a location.
    pub fn address(&mut self, location: &str) -> Written<Reg> {
        if let Some((_, reg)) = self.addresses.iter().find(|(name, _)| name == location) {
            return Ok(*reg);
        }
        let reg = self.zeroed()?;
        self.addresses.push((location.into(), reg));
        Ok(reg)
    }

    /// Whether a register, such as a flag, matters before the instruction that is being rewritten.
    pub fn is_live_before(&self, reg: Reg) -> bool {
        self.live_before.contains(&reg)
    }

    /// Whether it matters after that instruction.
    pub fn is_live_after(&self, reg: Reg) -> bool {
        self.live_after.contains(&reg)
    }

    /// Whether the thread may hold something in a register here: it is live, or this instruction
    /// sets it.
    pub fn is_in_use(&self, reg: Reg) -> bool {
        self.is_live_before(reg) || self.is_live_after(reg) || self.busy.contains(&reg)
    }

    /// Appends an instruction.
    pub fn push(&mut self, instruction: impl Into<Instruction>) {
        self.lines.push(Line {
            span: self.span,
            ..Line::instruction(instruction)
        });
    }

    /// A new label, not yet placed.
    pub fn label(&mut self, stem: &str) -> Name {
        loop {
            let name = smol_str::format_smolstr!("{stem}{:02}", self.labels.next);
            self.labels.next += 1;
            if !self.labels.taken.contains(&name) {
                return name;
            }
        }
    }

    /// Appends a label.
    pub fn place(&mut self, label: Name) {
        self.lines.push(Line {
            span: self.span,
            ..Line::label(label)
        });
    }

    /// Appends a new label for a loop to come back to.
    pub fn start_loop(&mut self) -> Name {
        let label = self.label("Loop");
        self.place(label.clone());
        label
    }

    /// Adds the code to a test as its next thread, with the addresses that it needs in the initial
    /// state.
    pub fn finish(self, idioms: &dyn Idioms, test: &mut Test) {
        let thread = ThreadId(test.threads.len() as u16);
        let entries = self.addresses.into_iter().map(|(location, reg)| {
            Init::new(
                Place::Register(thread, idioms.register_name(reg)),
                Value::Address(location, 0),
            )
        });
        let is_own =
            |init: &Init| matches!(init.place, Place::Register(owner, _) if owner == thread);
        let at = test
            .init
            .iter()
            .rposition(is_own)
            .map_or(test.init.len(), |last| last + 1);
        test.init.splice(at..at, entries);
        test.threads.push(self.lines);
    }
}
