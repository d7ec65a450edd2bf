//! A thread's code as it is being written, with the registers and labels that are free for it.

use super::{Idioms, Refusal, Retry, Written};
use crate::analysis::Liveness;
use crate::ir::{Reg, Step};
use crate::{Instruction, Line, Program, Test};
use litmuskit_format::{Init, Name, Place, Span, ThreadId, Value};
use std::collections::HashSet;

/// A source of labels that a test does not use yet.
#[derive(Default)]
pub struct Labels {
    /// The labels that the test has.
    taken: HashSet<Name>,
    /// The number that ends the next name to try.
    next: usize,
}

impl Labels {
    /// The labels that are free in `test`.
    pub(super) fn of(test: &Test) -> Self {
        let lines = test.threads.iter().flatten();
        let taken = lines.filter_map(Line::defined_label).cloned().collect();
        Self { taken, next: 0 }
    }
}

/// Where the values that a thread stores come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Constants {
    /// Its instructions hold them, but for any that is too large.
    #[default]
    InCode,
    /// The initial state puts them in registers.
    InInit,
}

/// One thread's code, being written.
pub struct Code<'a> {
    /// What its exclusive pairs do when they fail.
    pub retry: Retry,
    /// Where the values that it stores come from.
    pub constants: Constants,
    lines: Vec<Line>,
    /// The label of its end, if some branch goes there.
    end: Option<Name>,
    /// The registers that are left with 0 only if a conditional store succeeded.
    statuses: Vec<Reg>,
    labels: &'a mut Labels,
    /// The span that new lines get: that of the instruction which they replace.
    span: Span,
    /// The registers that nothing has touched, and so hold 0.
    clean: Vec<Reg>,
    /// Those that only scratch values have been in.
    spare: Vec<Reg>,
    /// Those that the thread's own code uses, of which some are dead at any one place.
    own: Vec<Reg>,
    /// The scratch registers taken at this place, and the registers that its instruction sets.
    busy: Vec<Reg>,
    /// The registers that matter just before the instruction that is being rewritten.
    live_before: Vec<Reg>,
    /// Those that matter just after it.
    live_after: Vec<Reg>,
    /// The registers that the initial state must set.
    presets: Vec<Preset>,
}

/// A register that holds an address or a constant from the start of the thread.
struct Preset {
    value: Value,
    reg: Reg,
}

impl<'a> Code<'a> {
    /// The code of a new thread.
    pub fn new(idioms: &dyn Idioms, labels: &'a mut Labels) -> Self {
        Self {
            retry: Retry::default(),
            constants: Constants::default(),
            lines: Vec::new(),
            end: None,
            statuses: Vec::new(),
            labels,
            span: Span::default(),
            clean: idioms.registers(),
            spare: Vec::new(),
            own: Vec::new(),
            busy: Vec::new(),
            live_before: Vec::new(),
            live_after: Vec::new(),
            presets: Vec::new(),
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
        let mut used = HashSet::new();
        for step in &existing.steps {
            used.extend(step.op.read());
            used.extend(step.op.written());
        }
        used.extend(program.register_slots(thread).map(|(reg, _)| reg));
        used.extend(existing.initial.iter().map(|initial| initial.reg));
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

    /// Goes on to the line at `index` of the thread that is being rewritten, which has these
    /// `steps` and this `liveness`.
    pub(super) fn move_to(
        &mut self,
        index: usize,
        span: Span,
        steps: &[Step],
        liveness: &Liveness,
    ) {
        let start = steps.partition_point(|step| step.line < index);
        let end = steps.partition_point(|step| step.line <= index);
        let own_steps = &steps[start..end];
        self.span = span;
        self.live_before = liveness.before(start).collect();
        self.live_after = liveness.before(end).collect();
        self.busy = own_steps
            .iter()
            .filter_map(|step| step.op.written())
            .collect();
    }

    /// Frees the scratch registers, once the access that needed them is written.
    pub fn release(&mut self) {
        self.busy.clear();
    }

    /// A register that is free until the end of this access.
    pub fn scratch(&mut self) -> Written<Reg> {
        let reg = if let Some(index) = self.free_spare() {
            self.spare[index]
        } else if let Ok(reg) = self.zeroed() {
            self.spare.push(reg);
            reg
        } else {
            // As a last resort, borrow one of the thread's own that is dead here.
            let dead = self.own.iter().find(|&&reg| !self.is_in_use(reg));
            *dead.ok_or(Refusal::NoRegister)?
        };
        self.busy.push(reg);
        Ok(reg)
    }

    /// The index of a spare register that is not taken at this place.
    fn free_spare(&self) -> Option<usize> {
        self.spare.iter().position(|reg| !self.busy.contains(reg))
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
        if let Ok(reg) = self.zeroed() {
            return Ok(reg);
        }
        let index = self.free_spare().ok_or(Refusal::NoRegister)?;
        Ok(self.spare.remove(index))
    }

    /// The register that the initial state gives the address of a location.
    pub fn address(&mut self, location: &str) -> Written<Reg> {
        self.preset(Value::Address(location.into(), 0))
    }

    /// The register that the initial state gives a constant, or none if the constant is to be in an
    /// instruction, which holds those up to `limit`. The code must not change the register.
    pub(crate) fn preset_constant(&mut self, value: i64, limit: i64) -> Written<Option<Reg>> {
        if self.constants == Constants::InCode && value <= limit {
            return Ok(None);
        }
        self.preset(Value::Int(value.into())).map(Some)
    }

    /// The constant that the initial state gives a register, if it gives it one.
    pub(crate) fn constant_in(&self, reg: Reg) -> Option<i64> {
        let preset = self.presets.iter().find(|preset| preset.reg == reg)?;
        match preset.value {
            Value::Int(number) => number.try_into().ok(),
            _ => None,
        }
    }

    fn preset(&mut self, value: Value) -> Written<Reg> {
        if let Some(known) = self.presets.iter().find(|known| known.value == value) {
            return Ok(known.reg);
        }
        let reg = self.zeroed()?;
        self.presets.push(Preset { value, reg });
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

    /// Appends the branch that `branch_to` makes for a new label, and then that label. So the code
    /// goes on at the same place either way, but what follows depends on the branch.
    pub(crate) fn branch_to_next<I: Into<Instruction>>(
        &mut self,
        branch_to: impl FnOnce(Name) -> I,
    ) {
        let label = self.label("LC");
        self.push(branch_to(label.clone()));
        self.place(label);
    }

    /// Appends a new label for a loop to come back to.
    pub fn start_loop(&mut self) -> Name {
        let label = self.label("Loop");
        self.place(label.clone());
        label
    }

    /// A register for the thread to keep, which must end as 0 exactly if a conditional store succeeds.
    pub(crate) fn status(&mut self) -> Written<Reg> {
        // A thread that may end early must find 0 in those of the pairs that it did not reach.
        let reg = match self.retry {
            Retry::AtMost(_) => self.zeroed()?,
            Retry::Always | Retry::Never => self.keep()?,
        };
        self.statuses.push(reg);
        Ok(reg)
    }

    /// The registers of that kind that have been taken since this was last asked.
    pub fn take_statuses(&mut self) -> Vec<Reg> {
        std::mem::take(&mut self.statuses)
    }

    /// The label of the thread's end.
    pub(super) fn end_label(&mut self) -> Name {
        if let Some(label) = &self.end {
            return label.clone();
        }
        let label = self.label("End");
        self.end = Some(label.clone());
        label
    }

    /// Adds the code to a test as its next thread, with the addresses and constants that it needs
    /// in the initial state.
    pub fn finish(mut self, idioms: &dyn Idioms, test: &mut Test) {
        if let Some(end) = self.end.take() {
            self.place(end);
        }
        let thread = ThreadId(test.threads.len() as u16);
        let mut entries = Vec::with_capacity(self.presets.len());
        for Preset { value, reg } in self.presets {
            let place = Place::Register(thread, idioms.register_name(reg));
            // A register with no type is an `int`.
            if matches!(value, Value::Int(number) if i32::try_from(number).is_err()) {
                let typed = Init::typed(place, Name::from("uint64_t"));
                let value = Some(value);
                entries.push(Init { value, ..typed });
            } else {
                entries.push(Init::new(place, value));
            }
        }
        // They go after the entries that the thread has already, so that those stay together.
        let is_own =
            |init: &Init| matches!(init.place, Place::Register(owner, _) if owner == thread);
        let at = match test.init.iter().rposition(is_own) {
            Some(last) => last + 1,
            None => test.init.len(),
        };
        test.init.splice(at..at, entries);
        test.threads.push(self.lines);
    }
}
