//! What names mean, and what has to be done when a block is left.

use super::flow::Tracked;
use super::lessons::Context;
use super::{Lvalue, Result, ThreadLowering};
use crate::c::types::{CType, RecordId};
use crate::ir::{Label, LifeChange, Operand};
use litmuskit_c::syntax::{NodeId, Statement};
use litmuskit_format::{Name, Span};
use rustc_hash::FxHashMap;

/// What an ordinary name stands for.
#[derive(Clone)]
pub(super) enum Meaning {
    Variable(Lvalue),
    /// A constant of an enumeration.
    Constant(i64),
    Type(CType),
    /// The function at this position of the unit.
    Function(usize),
    /// Something that is declared, but that the unit never defines.
    External,
    /// A local whose declaration may have been jumped past, so that it was never made.
    Bypassed,
}

/// The names of one block, or of the whole unit.
#[derive(Default)]
pub(super) struct Names {
    pub ordinary: FxHashMap<Name, Meaning>,
    pub tags: FxHashMap<Name, RecordId>,
}

/// A local that is in memory, and whose end is therefore an event.
#[derive(Clone, Copy)]
pub(super) struct Resident {
    /// It holds the local's address while that is alive, and otherwise 0.
    pub address: Tracked,
}

/// A block that is open.
#[derive(Default)]
pub(super) struct Scope<'u> {
    pub names: Names,
    /// Its statements, which say whether a `goto` leaves it.
    pub body: &'u [Statement],
    pub residents: Vec<Resident>,
    /// The positions of its locals that are in registers.
    pub locals: Vec<usize>,
    automatics: Vec<Automatic>,
}

/// The declaration of a local that is not static.
struct Automatic {
    name: Name,
    declared: Moment,
}

/// How far the lowering of a thread had got, as the count of its statements and expressions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(usize);

/// The place of a `case` or of `default`.
#[derive(Clone, Copy)]
pub(super) struct Case {
    pub label: Label,
    /// When its `switch` jumped there.
    pub jump: Moment,
}

/// A place that `break`, `continue` or `return` goes to.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub label: Label,
    /// How many scopes are open there.
    pub scopes: usize,
}

/// Where a function leaves its value.
#[derive(Clone)]
pub(super) enum ResultPlace {
    /// Nothing uses it.
    Nowhere,
    Register(Tracked, CType),
    /// A structure, in an object of the caller's.
    Object(Lvalue),
}

/// A function that is being inlined.
pub(super) struct Frame {
    /// Its position in the unit.
    pub function: usize,
    pub context: Context,
    /// Where `return` goes. The scopes that are open there are the callers', whose names are hidden.
    pub exit: Exit,
    pub result: ResultPlace,
    /// Whether conditions can name its variables, as they can those of a test's thread.
    pub is_observable: bool,
    pub labels: FxHashMap<Name, Goto>,
    /// The places of the `case`s of the `switch`es that are open.
    pub cases: FxHashMap<NodeId, Case>,
    /// For each loop or `switch` that is open, the innermost last.
    pub breaks: Vec<Exit>,
    /// For each loop likewise.
    pub continues: Vec<Exit>,
}

/// A label of the user's.
#[derive(Clone, Copy)]
pub(super) struct Goto {
    pub label: Label,
    /// The text to blame if it is never defined.
    pub first_use: Span,
    pub first_jump: Option<Moment>,
}

impl<'u> ThreadLowering<'_, 'u> {
    pub fn frame(&mut self) -> &mut Frame {
        let frame = self.frames.last_mut();
        frame.unwrap_or_else(|| unreachable!("statements are in a function"))
    }

    /// The names that are in sight, from the innermost out.
    pub fn names_in_sight(&self) -> impl Iterator<Item = &Names> {
        let hidden = self.frames.last().map_or(0, |frame| frame.exit.scopes);
        let own = self.scopes[hidden..].iter().rev().map(|scope| &scope.names);
        own.chain([&self.thread_names, &self.unit.names])
    }

    /// Those of the block in hand, or outside every function, those of the unit.
    pub fn innermost_names(&mut self) -> &mut Names {
        match self.scopes.last_mut() {
            Some(scope) => &mut scope.names,
            None => &mut self.unit.names,
        }
    }

    pub fn meaning(&self, name: &str) -> Option<&Meaning> {
        let mut all = self.names_in_sight();
        all.find_map(|names| names.ordinary.get(name))
    }

    pub fn define(&mut self, name: &Name, meaning: Meaning) {
        self.innermost_names()
            .ordinary
            .insert(name.clone(), meaning);
    }

    pub fn now(&self) -> Moment {
        Moment(self.work)
    }

    /// Notes that the block in hand declares a local here.
    pub fn note_automatic(&mut self, name: Name) {
        let declared = self.now();
        if let Some(scope) = self.scopes.last_mut() {
            scope.automatics.push(Automatic { name, declared });
        }
    }

    /// Takes out of use the locals of a program that have been declared since a `jump` to here.
    pub fn bypass_declarations(&mut self, jump: Moment) {
        if !self.unit.is_program {
            return;
        }
        for scope in &mut self.scopes {
            for automatic in &scope.automatics {
                if automatic.declared > jump {
                    let name = automatic.name.clone();
                    scope.names.ordinary.insert(name, Meaning::Bypassed);
                }
            }
        }
    }

    /// An exit to a new label, from whatever blocks are opened from here on.
    pub fn exit_here(&mut self) -> Exit {
        Exit {
            label: self.ir.fresh_label(),
            scopes: self.scopes.len(),
        }
    }

    /// Runs `lower` in a scope of its own, that of the statements `body`. Its locals end at `end`.
    pub fn scoped<T>(
        &mut self,
        body: &'u [Statement],
        end: Span,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes.push(Scope {
            body,
            ..Scope::default()
        });
        let result = lower(self)?;
        let span = std::mem::replace(&mut self.ir.span, end);
        self.end_residents(self.scopes.len() - 1);
        self.ir.span = span;
        for position in self.scopes.pop().into_iter().flat_map(|scope| scope.locals) {
            self.locals[position].has_ended = true;
        }
        Ok(result)
    }

    /// Jumps out of some blocks.
    pub fn leave_to(&mut self, exit: Exit) {
        self.end_residents(exit.scopes);
        self.jump(exit.label);
    }

    /// Ends the locals in memory of all the open scopes but the first so many.
    fn end_residents(&mut self, kept: usize) {
        let scopes = self.scopes[kept..].iter();
        let residents: Vec<Resident> = scopes.flat_map(|scope| scope.residents.clone()).collect();
        for resident in residents.into_iter().rev() {
            let address = self.get(resident.address);
            self.change_life_unless_null(address, LifeChange::Ends);
            self.set(resident.address, 0);
        }
    }

    /// Makes the event that ends an object, unless the address is 0.
    pub fn change_life_unless_null(&mut self, address: Operand, change: LifeChange) {
        let done = self.ir.fresh_label();
        let is_null = self.ir.is_zero(address);
        self.branch(is_null, done, None);
        self.change_life(address, change);
        self.bind(done);
    }
}
