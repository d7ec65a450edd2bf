//! Follows, as code is emitted, whether it can be reached and which variables hold constants.
//!
//! That is what lets a pointer to a local be followed back to its register, a call through a pointer
//! be inlined, and a bounded recursion end.

use super::lessons::{Lesson, Owner, Site};
use super::{ThreadLowering, Typed};
use crate::ir::{Label, Operand, Reg, StopReason, Word};
use rustc_hash::FxHashMap;

/// A register whose constants are followed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tracked {
    pub reg: Reg,
    pub owner: Owner,
}

/// That a register holds a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Constant {
    reg: Reg,
    owner: Owner,
    word: Word,
}

/// All that are known at a point which can be reached, in order of register.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Constants(Vec<Constant>);

impl Constants {
    fn position(&self, reg: Reg) -> Result<usize, usize> {
        self.0.binary_search_by_key(&reg, |constant| constant.reg)
    }

    fn has(&self, constant: &Constant) -> bool {
        self.position(constant.reg)
            .is_ok_and(|at| self.0[at] == *constant)
    }

    fn forget(&mut self, reg: Reg) {
        if let Ok(position) = self.position(reg) {
            self.0.remove(position);
        }
    }
}

/// What is known where two ways meet. Nothing stands for a way that cannot be taken.
fn meet(one: Option<Constants>, other: Option<Constants>) -> Option<Constants> {
    match (one, other) {
        (Some(mut one), Some(other)) => {
            one.0.retain(|constant| other.has(constant));
            Some(one)
        }
        (one, other) => one.or(other),
    }
}

/// A place that may be jumped back to.
struct Head {
    site: Site,
    /// What was taken for granted there.
    assumed: Option<Constants>,
    /// The index of its step.
    position: usize,
    /// Whether it is that of a loop whose rounds could be written out.
    can_unroll: bool,
}

/// A step that makes an object or a thread, and so must not run twice.
struct Making {
    site: Site,
    position: usize,
}

/// What is known of one thread's code so far.
#[derive(Default)]
pub(super) struct Flow {
    /// Nothing, if the next operation cannot be reached.
    here: Option<Constants>,
    /// What the jumps to each label that is not bound yet have in common.
    arrivals: FxHashMap<Label, Constants>,
    heads: FxHashMap<Label, Head>,
    makings: Vec<Making>,
}

impl Flow {
    pub fn at_start() -> Self {
        Self {
            here: Some(Constants::default()),
            ..Self::default()
        }
    }
}

impl ThreadLowering<'_, '_> {
    pub fn is_reached(&self) -> bool {
        self.flow.here.is_some()
    }

    pub fn constants(&self) -> Option<Constants> {
        self.flow.here.clone()
    }

    fn set_constants(&mut self, constants: Option<Constants>) {
        self.ir.is_muted = constants.is_none();
        self.flow.here = constants;
    }

    /// Runs `lower` for what it gives, such as a type, without emitting anything.
    pub fn unevaluated<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let constants = self.flow.here.take();
        self.set_constants(None);
        let result = lower(self);
        self.set_constants(constants);
        result
    }

    /// A register that is free until the temporaries in hand are.
    pub fn tracked_temporary(&mut self, owner: Owner) -> Tracked {
        let reg = self.ir.temporary();
        if let Some(constants) = &mut self.flow.here {
            constants.forget(reg);
        }
        Tracked { reg, owner }
    }

    /// The constant that a register is known to hold.
    pub fn known(&self, tracked: Tracked) -> Option<Word> {
        let constants = self.flow.here.as_ref()?;
        let position = constants.position(tracked.reg).ok()?;
        Some(constants.0[position].word)
    }

    /// What a register holds now, safe from later changes to it.
    pub fn get(&mut self, tracked: Tracked) -> Operand {
        match self.known(tracked) {
            Some(word) => Operand::Const(word),
            None => self.ir.copy(tracked.reg),
        }
    }

    pub fn set(&mut self, Tracked { reg, owner }: Tracked, value: impl Into<Operand>) {
        let value = value.into();
        self.ir.assign(reg, value);
        let Some(constants) = &mut self.flow.here else {
            return;
        };
        constants.forget(reg);
        if let Operand::Const(word) = value
            && let Err(position) = constants.position(reg)
        {
            constants.0.insert(position, Constant { reg, owner, word });
        }
    }

    /// Goes to `target` unless `condition` is 0. What comes before `until` depends on it.
    pub fn branch(&mut self, condition: Operand, target: Label, until: Option<Label>) {
        match condition {
            Operand::Const(Word::Int(0)) => {}
            Operand::Const(_) => self.jump(target),
            Operand::Reg(_) => {
                self.ir.local_branch(condition, target, until);
                self.note_arrival(target);
            }
        }
    }

    /// Goes to `target` if a value is 0.
    pub fn branch_unless(&mut self, value: &Typed, target: Label, until: Option<Label>) {
        let fails = self.ir.is_zero(value.operand);
        self.branch(fails, target, until);
    }

    pub fn jump(&mut self, target: Label) {
        self.ir.jump(target);
        self.note_arrival(target);
        self.set_constants(None);
    }

    /// Ends the thread short of its end.
    pub fn stop(&mut self, reason: StopReason, value: impl Into<Operand>) {
        self.ir.stop(reason, value);
        self.set_constants(None);
    }

    /// The same if `condition` is 0. All the rest of the thread then depends on it.
    pub fn stop_unless(&mut self, condition: Operand, reason: StopReason) {
        let fine = self.ir.fresh_label();
        let end_of_thread = self.ir.fresh_label();
        self.branch(condition, fine, Some(end_of_thread));
        self.stop(reason, 0);
        self.bind(fine);
    }

    fn note_arrival(&mut self, target: Label) {
        let Some(here) = self.flow.here.clone() else {
            return;
        };
        if self.ir.is_bound(target) {
            self.note_jump_back(target, &here);
        } else if let Some(known) = meet(self.flow.arrivals.remove(&target), Some(here)) {
            self.flow.arrivals.insert(target, known);
        }
    }

    /// Learns whatever a jump back shows to have been wrongly hoped for.
    fn note_jump_back(&mut self, target: Label, here: &Constants) {
        let head = &self.flow.heads[&target];
        let lessons = &mut *self.unit.lessons;
        let Some(assumed) = &head.assumed else {
            lessons.learn(Lesson::EnteredLate(head.site));
            return;
        };
        for constant in assumed.0.iter().filter(|constant| !here.has(constant)) {
            lessons.learn(Lesson::Varies {
                head: head.site,
                owner: constant.owner,
            });
        }
        let makings = self.flow.makings.iter();
        for making in makings.filter(|making| making.position >= head.position) {
            lessons.learn(if head.can_unroll {
                Lesson::Unroll(head.site)
            } else {
                Lesson::Repeats(making.site)
            });
        }
    }

    /// Notes that the next operations make an object or a thread, which they can do only once.
    pub fn note_making(&mut self, site: Site) {
        let position = self.ir.position();
        self.flow.makings.push(Making { site, position });
    }

    /// Puts a label that is only jumped forward to at the next operation.
    pub fn bind(&mut self, label: Label) {
        self.ir.bind(label);
        let constants = meet(self.flow.here.take(), self.flow.arrivals.remove(&label));
        self.set_constants(constants);
    }

    /// The same for one that may be jumped back to.
    pub fn bind_head(&mut self, label: Label, site: Site, can_unroll: bool) {
        self.bind(label);
        let lessons = &*self.unit.lessons;
        let mut assumed = self.flow.here.take();
        if lessons.has(Lesson::EnteredLate(site)) {
            assumed = Some(Constants::default());
        }
        if let Some(constants) = &mut assumed {
            let varies = |owner| lessons.has(Lesson::Varies { head: site, owner });
            constants.0.retain(|constant| !varies(constant.owner));
        }
        self.set_constants(assumed.clone());
        let head = Head {
            site,
            assumed,
            position: self.ir.position(),
            can_unroll,
        };
        self.flow.heads.insert(label, head);
    }
}
