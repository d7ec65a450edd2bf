//! POSIX threads and mutexes.
//!
//! Each `pthread_create` that the code can reach is a thread of the program, which begins by waiting
//! for a release store of its parent's. A join waits for one of the child's in the same way, and a
//! mutex is a spin lock. So all of them order events as C says, under any model of C.

use super::atomics::name_of_target;
use super::call::Call;
use super::flow::Tracked;
use super::lessons::{Owner, Site};
use super::locals::is_in_registers;
use super::rmw::{WriteCondition, c11_events};
use super::{Lvalue, Result, ThreadLowering, Typed};
use crate::c::tags::{ATOMIC, MemoryOrder, NON_ATOMIC};
use crate::c::types::CType;
use crate::ir::{BinOp, Caption, Loc, Operand, Word};
use litmuskit_format::{Name, Span, Syntax, ThreadId, limits};
use std::collections::BTreeSet;

const RELEASE: [&str; 2] = [MemoryOrder::Release.tag(), ATOMIC];
const ACQUIRE: [&str; 2] = [MemoryOrder::Acquire.tag(), ATOMIC];
/// What a parent stores to start a thread, and to tell it that it will never be started.
const GO: i64 = 1;
const NEVER: i64 = 2;
const EBUSY: i64 = 16;

/// A thread that is to be lowered.
#[derive(Clone)]
pub(super) struct Child {
    pub thread: ThreadId,
    /// The position of its function in the unit.
    pub function: usize,
    /// The call that starts it.
    pub site: Site,
    pub span: Span,
    /// Its argument, if that is a constant.
    argument: Option<Word>,
    /// Whether its parent can end without starting it.
    may_never_start: bool,
}

/// A thread that the one in hand may start.
pub(super) struct Offspring {
    child: Child,
    is_started: Tracked,
}

/// The arrays through which threads tell each other things. Each has an element for each thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mailbox {
    Start,
    Argument,
    End,
    Result,
}

/// The threads whose ends, or whose results, something waits for.
#[derive(Clone, Default)]
pub(super) struct Awaited {
    known: BTreeSet<i64>,
    /// Whether some join has a thread that is not a constant.
    is_any: bool,
}

impl Awaited {
    fn add(&mut self, handle: Operand) {
        match handle {
            Operand::Const(Word::Int(number)) => {
                self.known.insert(number);
            }
            _ => self.is_any = true,
        }
    }

    pub fn has(&self, thread: ThreadId) -> bool {
        self.is_any || self.known.contains(&thread.0.into())
    }
}

fn handle_of(thread: ThreadId) -> Operand {
    i64::from(thread.0).into()
}

impl<'u> ThreadLowering<'_, 'u> {
    /// Lowers a call of a function of `<pthread.h>`. Nothing, if it is none that is supported.
    pub fn thread_call(&mut self, call: &Call<'_, 'u>) -> Result<Option<Typed>> {
        let mut result = Typed::int(0);
        match call.name {
            "pthread_create" => self.create(call)?,
            "pthread_join" => self.join(call)?,
            "pthread_exit" => {
                let [value] = call.exactly()?;
                let value = self.value(value, call.in_macro)?;
                self.exit_thread(value);
            }
            "pthread_self" => result = Typed::new(handle_of(self.thread), CType::SIZE),
            "pthread_equal" => {
                let [one, other] = call.exactly()?;
                let one = self.value(one, call.in_macro)?;
                let other = self.value(other, call.in_macro)?;
                result = Typed::int(self.ir.binary(BinOp::Eq, one.operand, other.operand));
            }
            "pthread_mutex_init" => {
                let [pointer, _] = call.exactly()?;
                let mutex = self.mutex(pointer, call, Caption::Place)?;
                self.write(&mutex, Typed::int(0), &[NON_ATOMIC]);
            }
            "pthread_mutex_lock" => self.lock(call)?,
            "pthread_mutex_trylock" => {
                let [pointer] = call.exactly()?;
                let mutex = self.mutex(pointer, call, Caption::Locks)?;
                let is_taken = self.try_lock(&mutex)?;
                let is_busy = self.ir.is_zero(is_taken.operand);
                result = Typed::int(self.ir.binary(BinOp::Mul, is_busy, EBUSY));
            }
            "pthread_mutex_unlock" => {
                let [pointer] = call.exactly()?;
                let mutex = self.mutex(pointer, call, Caption::Unlocks)?;
                self.write(&mutex, Typed::int(0), &RELEASE);
            }
            _ => return Ok(None),
        }
        // These are in order with all that is around them, as any call is.
        self.calls += 1;
        Ok(Some(result))
    }

    /// The word of a mutex, with the next accesses named by what `caption` makes of its name.
    fn mutex(
        &mut self,
        pointer: &'u litmuskit_c::syntax::Expr,
        call: &Call<'_, 'u>,
        caption: fn(Name) -> Caption,
    ) -> Result<Lvalue> {
        let address = self.value(pointer, call.in_macro)?.operand;
        self.caption(|| caption(name_of_target(pointer)));
        Ok(Lvalue {
            address,
            ty: CType::INT,
        })
    }

    fn try_lock(&mut self, mutex: &Lvalue) -> Result<Typed> {
        let events = c11_events(MemoryOrder::Acquire, MemoryOrder::Relaxed);
        let is_free = WriteCondition::finding(Typed::int(0), false);
        let outcome =
            self.conditional_rmw(mutex, &events, is_free, |_, _| Ok(Typed::int(1)), |_, _| {})?;
        Ok(outcome.wrote)
    }

    fn lock(&mut self, call: &Call<'_, 'u>) -> Result<()> {
        let [pointer] = call.exactly()?;
        let mutex = self.mutex(pointer, call, Caption::Locks)?;
        self.wait_until(call.site, |this| this.try_lock(&mutex))
            .map(drop)
    }

    /// Repeats an attempt until it gives something other than 0, and gives that. All the rest of the
    /// thread depends on it.
    fn wait_until(
        &mut self,
        site: Site,
        attempt: impl FnOnce(&mut Self) -> Result<Typed>,
    ) -> Result<Typed> {
        let head = self.ir.fresh_label();
        let end_of_thread = self.ir.fresh_label();
        self.bind_head(head, site, false);
        let outcome = attempt(self)?;
        self.branch_unless(&outcome, head, Some(end_of_thread));
        Ok(outcome)
    }

    /// The element of a mailbox for the thread that has some handle.
    fn mailbox(&mut self, mailbox: Mailbox, handle: Operand) -> Result<Lvalue> {
        let loc: Loc = match self.unit.mailboxes.get(&mailbox) {
            Some(&known) => known,
            None => {
                let name = match mailbox {
                    Mailbox::Start => "thread-start",
                    Mailbox::Argument => "thread-argument",
                    Mailbox::End => "thread-end",
                    Mailbox::Result => "thread-result",
                };
                self.add_static(name, &CType::SIZE.array(Some(limits::THREADS as u32)))?
            }
        };
        self.unit.mailboxes.insert(mailbox, loc);
        let offset = self.ir.binary(BinOp::Mul, handle, 8);
        Ok(Lvalue {
            address: self.ir.binary(BinOp::Add, Word::Address(loc, 0), offset),
            ty: CType::SIZE,
        })
    }

    fn create(&mut self, call: &Call<'_, 'u>) -> Result<()> {
        let [handle, attributes, function, argument] = call.exactly()?;
        let handle_place = self.pointee(handle, call.in_macro)?;
        self.value(attributes, call.in_macro)?;
        let function = self.value(function, call.in_macro)?;
        let argument = self.value(argument, call.in_macro)?;
        if !self.is_reached() {
            return Ok(());
        }
        let Some(function) = self.function_at(function.operand) else {
            self.ask_to_unroll();
            return Err(Syntax::unsupported(
                "a thread whose function is not a constant",
            ));
        };
        self.require_memory(argument.operand);
        // The child knows nothing of its parent's registers.
        let mut constant_argument = argument.operand.constant();
        if is_in_registers(argument.operand) {
            constant_argument = None;
        }
        self.fresh_instance(call.site, |this| {
            let thread = this.new_thread_id()?;
            this.caption(|| Caption::Handle(name_of_target(handle)));
            this.write(
                &handle_place,
                Typed::new(handle_of(thread), CType::SIZE),
                &[NON_ATOMIC],
            );
            let child = Child {
                thread,
                function,
                site: call.site,
                span: this.ir.span,
                argument: constant_argument,
                may_never_start: false,
            };
            this.start(child, argument.clone())?;
            Ok(0.into())
        })?;
        Ok(())
    }

    fn new_thread_id(&mut self) -> Result<ThreadId> {
        if self.unit.thread_count == limits::THREADS {
            return Err(Syntax::Limit {
                what: "threads",
                limit: limits::THREADS,
            });
        }
        self.unit.thread_count += 1;
        Ok(ThreadId(self.unit.thread_count as u16 - 1))
    }

    fn start(&mut self, child: Child, argument: Typed) -> Result<()> {
        let handle = handle_of(child.thread);
        if child.argument.is_none() {
            let mailbox = self.mailbox(Mailbox::Argument, handle)?;
            self.caption(|| Caption::Hidden);
            self.write(&mailbox, argument, &[NON_ATOMIC]);
        }
        let mailbox = self.mailbox(Mailbox::Start, handle)?;
        self.caption(|| Caption::Starts(child.thread));
        self.write(&mailbox, Typed::int(GO), &RELEASE);
        let is_started = Tracked {
            reg: self.ir.fresh_register(),
            owner: Owner {
                site: child.site,
                part: u32::from(child.thread.0) + 1,
            },
        };
        self.set(is_started, 1);
        self.offspring.push(Offspring { child, is_started });
        Ok(())
    }

    fn join(&mut self, call: &Call<'_, 'u>) -> Result<()> {
        let [handle, result] = call.exactly()?;
        let handle = self.value(handle, call.in_macro)?.operand;
        let result = self.value(result, call.in_macro)?;
        if !self.is_reached() {
            return Ok(());
        }
        self.unit.awaited_ends.add(handle);
        let end = self.mailbox(Mailbox::End, handle)?;
        self.caption(|| Caption::Joins);
        self.wait_until(call.site, |this| Ok(this.read(&end, &ACQUIRE)))?;

        let done = self.ir.fresh_label();
        self.branch_unless(&result, done, None);
        if self.is_reached() {
            self.unit.awaited_results.add(handle);
            let mailbox = self.mailbox(Mailbox::Result, handle)?;
            self.caption(|| Caption::Hidden);
            let value = self.read(&mailbox, &[NON_ATOMIC]);
            let place = Lvalue {
                address: result.operand,
                ty: CType::VOID.pointer(),
            };
            self.caption_target(&call.arguments[1], call);
            self.write(&place, value, &[NON_ATOMIC]);
        }
        self.bind(done);
        Ok(())
    }

    /// Leaves every function that is open, with the thread's result.
    fn exit_thread(&mut self, value: Typed) {
        self.set(self.result, value.operand);
        self.leave_to(self.end_of_thread);
    }

    /// Lowers the whole of a thread that another starts.
    pub fn run_child(&mut self, child: &Child) -> Result<()> {
        let handle = handle_of(child.thread);
        self.ir.span = child.span;
        let start = self.mailbox(Mailbox::Start, handle)?;
        self.caption(|| Caption::AwaitsStart);
        let signal = self.wait_until(self.thread_site, |this| Ok(this.read(&start, &ACQUIRE)))?;
        let after_end = self.ir.fresh_label();
        if child.may_never_start {
            let is_cancelled = self.ir.binary(BinOp::Eq, signal.operand, NEVER);
            self.branch(is_cancelled, after_end, Some(after_end));
        }
        let argument = match child.argument {
            Some(word) => Typed::new(word, CType::SIZE),
            None => {
                let mailbox = self.mailbox(Mailbox::Argument, handle)?;
                self.caption(|| Caption::Hidden);
                self.read(&mailbox, &[NON_ATOMIC])
            }
        };
        let function = self.unit.functions[child.function];
        let arguments = vec![argument; function.parameters().len().min(1)];
        self.run_thread(function, |this| {
            this.inline(child.function, this.thread_site, &arguments)
        })?;

        // These are taken out again unless some thread joins this one.
        self.ir.span = function.end;
        let result = Typed::new(self.get(self.result), CType::SIZE);
        let mailbox = self.mailbox(Mailbox::Result, handle)?;
        self.caption(|| Caption::Returns);
        self.write(&mailbox, result, &[NON_ATOMIC]);
        let mailbox = self.mailbox(Mailbox::End, handle)?;
        self.caption(|| Caption::Ends);
        self.write(&mailbox, Typed::int(1), &RELEASE);
        self.bind(after_end);
        Ok(())
    }

    /// Tells each thread that this one has not started that it never will be, and gives them all.
    pub fn release_offspring(&mut self) -> Result<Vec<Child>> {
        let mut children = Vec::new();
        for Offspring {
            mut child,
            is_started,
        } in std::mem::take(&mut self.offspring)
        {
            let is_started = self.get(is_started);
            let done = self.ir.fresh_label();
            self.branch(is_started, done, None);
            child.may_never_start = self.is_reached();
            let mailbox = self.mailbox(Mailbox::Start, handle_of(child.thread))?;
            self.caption(|| Caption::Hidden);
            self.write(&mailbox, Typed::int(NEVER), &RELEASE);
            self.bind(done);
            children.push(child);
        }
        Ok(children)
    }
}
