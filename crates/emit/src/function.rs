//! Emits a thread as a function that runs it on each instance of a batch.
//!
//! Every instance has its memory, and for each thread a [frame](crate::frame) that receives the
//! final registers. A thread that is folded is *resumable*: at a cut, or at a jump backwards, it
//! saves its live registers and the number of that place in the frame, and goes on to the next
//! instance. The next call takes each instance up where it was suspended.
//!
//! ```text
//!         borrow the caller's registers, and stall the store buffer
//! top:    if the instances have started, go to resume          (resumable only)
//!         set the initial registers
//!         the test's instructions
//! exit:   store the results
//! next:   step to the next instance, and go to top if there is one
//!         go to end                                            (resumable only, down to end)
//!         for each suspension: save the instance, and go to next
//! resume: restore the instance, and go to where it was suspended
//! end:    give the caller's registers back
//! ```

use std::collections::HashMap;
use std::mem::offset_of;

use litmuskit_arch::Thread;
use litmuskit_arch::encoder::{
    Assembly, BranchWhen, CodeLabel, Conventions, Encoder, Keeping, MachineRegister, Primitive,
};
use litmuskit_arch::ir::{Reg, Word};
use litmuskit_format::{LineItem, Span, Syntax, SyntaxError};

use crate::flow::ThreadFlow;
use crate::frame::{FrameLayout, WORD_BYTES};
use crate::operands::{LabelTargets, ThreadOperands};
use crate::prepared::initial_value;
use crate::registers::Registers;
use crate::{AssemblyCode, Call, Prepared};

/// An initial address must be nearer than this to its location, so that its offset fits 32 bits.
const FARTHEST_INITIAL_OFFSET: i64 = 1 << 24;

/// Which form of a thread's function is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadForm {
    /// The thread's index.
    pub thread: usize,
    /// The set of its [cuts](crate::PreparedThread::cuts) at which it is suspended, a bit for each.
    pub cuts: u32,
    /// Whether it is suspended at each jump backwards.
    pub yields: bool,
}

impl ThreadForm {
    /// The form that runs each instance from its start to its end.
    pub fn whole(thread: usize) -> Self {
        Self {
            thread,
            cuts: 0,
            yields: false,
        }
    }

    /// Whether an instance is suspended before the instruction on a line.
    fn is_cut_at(self, line: usize, flow: &ThreadFlow) -> bool {
        let cut = flow.cuts.iter().position(|cut| *cut == line);
        cut.is_some_and(|index| self.cuts & (1 << index) != 0)
    }

    /// Whether an instance is suspended when it jumps back to the label on a line.
    fn yields_at(self, line: usize, flow: &ThreadFlow) -> bool {
        self.yields && flow.loops && !flow.in_reservation(line)
    }
}

/// What the code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// To be called.
    Run,
    /// The same, and to be read.
    Listing,
    /// To be inline assembly, around which a C compiler saves registers and returns.
    Inline,
}

/// The function of one form of one thread.
pub struct ThreadFunction {
    /// Its code, linked.
    pub assembly: Assembly,
    /// The offset of each line of that.
    pub offsets: Vec<usize>,
    /// For each line of that, the test's line that it belongs to, if any.
    pub origins: Vec<Option<usize>>,
    /// The size of each instance's frame, in bytes.
    pub frame_size: usize,
}

/// Emits a thread, given how far each location is from the start of an instance's memory.
pub fn emit_thread(
    prepared: &Prepared,
    code: &AssemblyCode,
    form: ThreadForm,
    location_offsets: &[usize],
    usage: Usage,
) -> Result<ThreadFunction, SyntaxError> {
    let known = &code.threads[form.thread];
    let keeping = if usage == Usage::Run {
        Keeping::Bytes
    } else {
        Keeping::BytesAndText
    };
    let mut emitter = Emitter {
        prepared,
        form,
        location_offsets,
        usage,
        encoder: code.encoder,
        conventions: code.encoder.conventions(),
        registers: &known.registers,
        frame: known.registers.frame(),
        flow: &known.flow,
        suspensions: Vec::new(),
        out: Assembly::new(keeping),
        origins: Vec::new(),
    };
    emitter.emit_function()?;

    // Linking fails only for the thread as a whole, which its first line stands for.
    let first_line = prepared.test.threads[form.thread].first();
    let span = first_line.map(|line| line.span).unwrap_or_default();
    let offsets = emitter.out.link().map_err(|error| span.error(error))?;
    Ok(ThreadFunction {
        frame_size: emitter.frame_size(),
        assembly: emitter.out,
        offsets,
        origins: emitter.origins,
    })
}

/// Emits a function that evicts the line at [`Call::line`].
pub fn emit_flush(encoder: &dyn Encoder) -> Assembly {
    let conventions = encoder.conventions();
    let load_address = Primitive::Load {
        to: conventions.memory,
        base: conventions.call,
        offset: offset_of!(Call, line) as i32,
    };
    let mut out = Assembly::new(Keeping::Bytes);
    encoder.primitive(load_address, &mut out);
    encoder.primitive(Primitive::Flush(conventions.memory), &mut out);
    encoder.primitive(Primitive::Return, &mut out);
    out
}

/// A place where an instance may be put aside.
#[derive(Clone, Copy)]
struct Suspension {
    /// The test's line before which it is.
    line: usize,
    /// The code that saves the instance.
    save: CodeLabel,
    /// Where the instance goes on.
    after: CodeLabel,
}

/// A register whose value still matters at some place.
struct LiveRegister {
    reg: Reg,
    machine_register: MachineRegister,
    /// Where a frame keeps it while the instance is suspended.
    frame_offset: usize,
}

/// A register of the caller's that the thread overwrites.
struct BorrowedRegister {
    machine_register: MachineRegister,
    /// Where the [`Call`] keeps it meanwhile.
    call_offset: usize,
}

/// One function while it is being written.
struct Emitter<'a> {
    prepared: &'a Prepared,
    form: ThreadForm,
    location_offsets: &'a [usize],
    usage: Usage,
    encoder: &'a dyn Encoder,
    conventions: &'a Conventions,
    registers: &'a Registers,
    frame: FrameLayout,
    flow: &'a ThreadFlow,
    /// In the order of their lines. A frame names one by its position here, counted from 1.
    suspensions: Vec<Suspension>,
    out: Assembly,
    /// For each line of `out` so far, the test's line that it belongs to.
    origins: Vec<Option<usize>>,
}

/// The parts of the function.
impl<'a> Emitter<'a> {
    /// Writes the whole function, as the top of this file lays it out.
    fn emit_function(&mut self) -> Result<(), SyntaxError> {
        let top = self.out.label();
        let exit = self.out.label();
        let next = self.out.label();
        let resume = self.out.label();
        let end = self.out.label();
        let labels = self.plan_suspensions();

        self.enter();
        self.out.define(top);
        if self.is_resumable() {
            self.load_argument(self.conventions.scratch, offset_of!(Call, resume));
            self.branch_unless_zero(self.conventions.scratch, resume);
        }
        self.start_instance()
            .map_err(|error| Span::default().error(error))?;
        self.emit_instructions(labels, exit)?;
        self.out.define(exit);
        self.finish_instance();
        self.out.define(next);
        self.advance(top);
        if self.is_resumable() {
            self.put(Primitive::Jump(end));
            for index in 0..self.suspensions.len() {
                self.suspend(index, next);
            }
            self.out.define(resume);
            self.dispatch(next);
        }
        self.out.define(end);
        // The barrier after a batch must not be passed before the test's stores can be read.
        if self.prepared.program.tags.iter().any(|tag| tag == "NT") {
            self.put(Primitive::DrainStreamingStores);
        }
        self.leave();
        self.attribute(None);
        Ok(())
    }

    /// Decides where instances are suspended, and gives the targets of the test's labels.
    fn plan_suspensions(&mut self) -> HashMap<&'a str, LabelTargets> {
        let mut labels = HashMap::new();
        let lines = &self.prepared.test.threads[self.form.thread];
        for (line, entry) in lines.iter().enumerate() {
            let is_suspended_here = match entry.item {
                LineItem::Label(_) => self.form.yields_at(line, self.flow),
                LineItem::Instruction(_) => self.form.is_cut_at(line, self.flow),
            };
            let after = self.out.label();
            let mut backwards = after;
            if is_suspended_here {
                let save = self.out.label();
                self.suspensions.push(Suspension { line, save, after });
                backwards = save;
            }
            if let LineItem::Label(name) = &entry.item {
                let targets = LabelTargets {
                    line,
                    place: after,
                    backwards,
                };
                labels.insert(name.as_str(), targets);
            }
        }
        labels
    }

    /// Saves the caller's registers, stalls the store buffer, and points at the first instance.
    fn enter(&mut self) {
        for borrowed in self.borrowed_registers() {
            self.store_argument(borrowed.machine_register, borrowed.call_offset);
        }
        self.stall_store_buffer();
        self.load_argument(self.conventions.memory, offset_of!(Call, memory));
        self.load_argument(self.conventions.frame, offset_of!(Call, frame));
    }

    /// A flush waits in the store buffer for the store before it, and makes the next one miss. The
    /// loads that follow retire at once, while the test's stores queue behind this chain for as
    /// long as is wished.
    fn stall_store_buffer(&mut self) {
        // These two registers have no other use yet.
        let links_left = self.conventions.frame;
        let line = self.conventions.memory;
        let link = self.out.label();
        let done = self.out.label();

        self.load_argument(links_left, offset_of!(Call, stall));
        self.branch_if_zero(links_left, done);
        self.load_argument(line, offset_of!(Call, line));
        self.out.define(link);
        self.put(Primitive::Store {
            from: self.conventions.scratch,
            base: line,
            offset: 0,
        });
        self.put(Primitive::Flush(line));
        self.add_constant(links_left, -1);
        self.branch_unless_zero(links_left, link);
        self.out.define(done);
    }

    /// Gives a fresh instance its initial state.
    fn start_instance(&mut self) -> Result<(), Syntax> {
        // A conditional store must not succeed on what the instance before it reserved.
        if self.flow.in_reservation(0) {
            self.put(Primitive::DropReservation(self.conventions.frame));
        }
        if self.are_flags_live(0) {
            self.set(self.conventions.scratch, 0);
            self.put(Primitive::WriteFlags(self.conventions.scratch));
        }
        for live in self.live_registers(0) {
            match initial_value(self.thread(), live.reg) {
                Word::Int(value) => self.set(live.machine_register, value),
                Word::Address(loc, offset) if offset.abs() < FARTHEST_INITIAL_OFFSET => {
                    self.put(Primitive::Address {
                        to: live.machine_register,
                        base: self.conventions.memory,
                        offset: self.location_offsets[loc.index()] as i32 + offset as i32,
                    });
                }
                _ => {
                    return Err(Syntax::unsupported(
                        "an initial value that is no number and no address near a location",
                    ));
                }
            }
        }
        Ok(())
    }

    /// Writes the test's own instructions, with a jump before each at which the thread is cut.
    fn emit_instructions(
        &mut self,
        labels: HashMap<&'a str, LabelTargets>,
        exit: CodeLabel,
    ) -> Result<(), SyntaxError> {
        let prepared = self.prepared;
        let mut operands = ThreadOperands {
            program: &prepared.program,
            thread: self.thread(),
            registers: self.registers,
            location_offsets: self.location_offsets,
            labels,
            line: 0,
            exit,
        };
        for (line, entry) in prepared.test.threads[self.form.thread].iter().enumerate() {
            let instruction = match &entry.item {
                LineItem::Label(name) => {
                    self.out.define(operands.labels[name.as_str()].place);
                    continue;
                }
                LineItem::Instruction(instruction) => instruction,
            };
            let cut = self.suspensions.iter().find(|cut| cut.line == line);
            if let Some(&Suspension { save, after, .. }) = cut {
                self.put(Primitive::Jump(save));
                self.out.define(after);
            }
            self.attribute(None);
            operands.line = line;
            self.encoder
                .instruction(instruction, &mut operands, &mut self.out)
                .map_err(|error| entry.span.error(error))?;
            self.attribute(Some(line));
        }
        Ok(())
    }

    /// Stores an instance's results, and marks it as finished.
    fn finish_instance(&mut self) {
        for (index, reg) in self.registers.results.iter().enumerate() {
            let machine_register = self.registers.machine_registers[reg];
            self.save(machine_register, self.frame.result(index));
        }
        if self.is_resumable() {
            self.set(self.conventions.scratch, 0);
            self.save(self.conventions.scratch, self.frame.suspended_at());
        }
    }

    /// Steps to the next instance, and goes to `top` if there is one.
    fn advance(&mut self, top: CodeLabel) {
        let scratch = self.conventions.scratch;
        self.load_argument(scratch, offset_of!(Call, stride));
        self.put(Primitive::Add {
            to: self.conventions.memory,
            from: scratch,
        });
        self.add_constant(self.conventions.frame, self.frame_size() as i32);
        self.load_argument(scratch, offset_of!(Call, minus_end));
        self.put(Primitive::Add {
            to: scratch,
            from: self.conventions.frame,
        });
        self.branch_unless_zero(scratch, top);
    }

    /// Writes the code that saves an instance at the suspension with this index.
    fn suspend(&mut self, index: usize, next: CodeLabel) {
        let Suspension { line, save, .. } = self.suspensions[index];
        let scratch = self.conventions.scratch;
        self.out.define(save);
        if self.are_flags_live(line) {
            self.put(Primitive::ReadFlags(scratch));
            self.save(scratch, self.frame.flags());
        }
        for live in self.live_registers(line) {
            self.save(live.machine_register, live.frame_offset);
        }
        self.set(scratch, index as i64 + 1);
        self.save(scratch, self.frame.suspended_at());
        // Without loops, the caller knows from the number of cuts how many calls are left.
        if self.flow.loops {
            self.store_argument(scratch, offset_of!(Call, pending));
        }
        self.put(Primitive::Jump(next));
    }

    /// Takes an instance up at the suspension that its frame names, by counting that number down.
    fn dispatch(&mut self, next: CodeLabel) {
        let scratch = self.conventions.scratch;
        self.restore(scratch, self.frame.suspended_at());
        self.branch_if_zero(scratch, next);
        for index in 0..self.suspensions.len() {
            let Suspension { line, after, .. } = self.suspensions[index];
            let later = self.out.label();
            self.add_constant(scratch, -1);
            self.branch_unless_zero(scratch, later);
            for live in self.live_registers(line) {
                self.restore(live.machine_register, live.frame_offset);
            }
            if self.are_flags_live(line) {
                self.restore(scratch, self.frame.flags());
                self.put(Primitive::WriteFlags(scratch));
            }
            self.put(Primitive::Jump(after));
            self.out.define(later);
        }
    }

    /// Gives the caller's registers back, and returns.
    fn leave(&mut self) {
        for borrowed in self.borrowed_registers() {
            self.load_argument(borrowed.machine_register, borrowed.call_offset);
        }
        if self.usage != Usage::Inline {
            self.put(Primitive::Return);
        }
    }
}

/// What the parts need to know.
impl<'a> Emitter<'a> {
    fn thread(&self) -> &'a Thread {
        &self.prepared.program.threads[self.form.thread]
    }

    fn is_resumable(&self) -> bool {
        !self.suspensions.is_empty()
    }

    fn frame_size(&self) -> usize {
        if self.is_resumable() {
            self.frame.resumable_size()
        } else {
            self.frame.plain_size()
        }
    }

    /// The registers that are live before a line.
    fn live_registers(&self, line: usize) -> Vec<LiveRegister> {
        let mut live = Vec::new();
        let allocated = &self.registers.machine_registers;
        for (index, (&reg, &machine_register)) in allocated.iter().enumerate() {
            if self.flow.live(line).any(|other| other == reg) {
                live.push(LiveRegister {
                    reg,
                    machine_register,
                    frame_offset: self.frame.register(index),
                });
            }
        }
        live
    }

    fn are_flags_live(&self, line: usize) -> bool {
        let flags = &self.conventions.flags;
        self.flow.live(line).any(|reg| flags.contains(&reg.0))
    }

    fn borrowed_registers(&self) -> Vec<BorrowedRegister> {
        let mut borrowed = Vec::new();
        if self.usage == Usage::Inline {
            return borrowed;
        }
        for &machine_register in self.registers.machine_registers.values() {
            if self.conventions.preserved.contains(&machine_register) {
                let call_offset = offset_of!(Call, saved) + WORD_BYTES * borrowed.len();
                borrowed.push(BorrowedRegister {
                    machine_register,
                    call_offset,
                });
            }
        }
        borrowed
    }
}

/// Single steps.
impl Emitter<'_> {
    fn put(&mut self, primitive: Primitive) {
        self.encoder.primitive(primitive, &mut self.out);
    }

    /// Says which of the test's lines the code since the last such call belongs to.
    fn attribute(&mut self, line: Option<usize>) {
        self.origins.resize(self.out.lines.len(), line);
    }

    fn set(&mut self, to: MachineRegister, value: i64) {
        self.put(Primitive::Constant { to, value });
    }

    fn add_constant(&mut self, register: MachineRegister, amount: i32) {
        self.put(Primitive::Address {
            to: register,
            base: register,
            offset: amount,
        });
    }

    fn branch_if_zero(&mut self, test: MachineRegister, to: CodeLabel) {
        let when = BranchWhen::Zero;
        self.put(Primitive::Branch { test, when, to });
    }

    fn branch_unless_zero(&mut self, test: MachineRegister, to: CodeLabel) {
        let when = BranchWhen::NotZero;
        self.put(Primitive::Branch { test, when, to });
    }

    /// Loads a field of the [`Call`].
    fn load_argument(&mut self, to: MachineRegister, offset: usize) {
        self.put(Primitive::Load {
            to,
            base: self.conventions.call,
            offset: offset as i32,
        });
    }

    /// Stores to a field of the [`Call`].
    fn store_argument(&mut self, from: MachineRegister, offset: usize) {
        self.put(Primitive::Store {
            from,
            base: self.conventions.call,
            offset: offset as i32,
        });
    }

    /// Stores to the instance's frame.
    fn save(&mut self, from: MachineRegister, offset: usize) {
        self.put(Primitive::Store {
            from,
            base: self.conventions.frame,
            offset: offset as i32,
        });
    }

    /// Loads from the instance's frame.
    fn restore(&mut self, to: MachineRegister, offset: usize) {
        self.put(Primitive::Load {
            to,
            base: self.conventions.frame,
            offset: offset as i32,
        });
    }
}
