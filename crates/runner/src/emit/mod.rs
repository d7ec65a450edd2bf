//! Emits a thread as a function that runs it on each instance of a batch.
//!
//! Every instance has its memory, and for each thread a *frame* that receives the final registers.
//! A thread that is folded is *resumable*: at a cut, or at a jump backwards, it saves its live
//! registers and the number of that stop in the frame and goes on to the next instance. The next
//! call takes each instance up where it stopped.

mod flow;
mod listing;
mod registers;

use std::collections::HashMap;
use std::mem::offset_of;

use litmuskit_arch::Thread;
use litmuskit_arch::encoder::{
    Assembly, Conventions, Encoder, Label, Machine, Operands, Primitive,
};
use litmuskit_arch::ir::{Reg, Word};
use litmuskit_format::{Item, Syntax, SyntaxError};

pub use flow::Flow;
pub use listing::{assembly, line_text};
pub use registers::Registers;

use crate::subject::Subject;

/// The argument of an emitted function. `export/driver.h` declares the same.
#[derive(Default)]
#[repr(C)]
pub struct Call {
    /// The first instance's memory.
    pub memory: u64,
    /// The distance to the next instance's.
    pub stride: u64,
    /// The first instance's frame.
    pub frame: u64,
    /// The end of the last instance's frame, negated.
    pub minus_end: u64,
    /// Not 0 if the instances have already started.
    pub resume: u64,
    /// Made other than 0 if a thread with a loop has instances left to finish.
    pub pending: u64,
    /// How many cache misses to queue in the store buffer first.
    pub stall: u64,
    /// The line to miss on.
    pub line: u64,
    /// Room for the caller's registers.
    pub saved: [u64; 32],
}

/// Which form of a thread's function is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The thread.
    pub thread: usize,
    /// The set of its [`Flow::cuts`] at which it stops.
    pub cuts: u32,
    /// Whether it stops at each jump backwards.
    pub yields: bool,
}

/// What the code is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// To be called.
    Run,
    /// The same, and to be read.
    Listing,
    /// To be inline assembly, around which a C compiler saves registers and returns.
    Inline,
}

/// An emitted function.
pub struct Function {
    /// Its code, linked.
    pub assembly: Assembly,
    /// The offset of each line of that.
    pub offsets: Vec<usize>,
    /// For each line of that, the test's line that it belongs to, if any.
    pub origins: Vec<Option<usize>>,
    /// The size of a frame.
    pub frame: usize,
}

/// A place where an instance may be put aside.
struct Stop {
    /// The test's line before which it is.
    line: usize,
    /// The code that saves the instance.
    save: Label,
    /// Where the instance goes on.
    after: Label,
}

struct Names<'a> {
    subject: &'a Subject,
    thread: usize,
    locations: &'a [usize],
    /// For each of the test's labels: its line, its place, and where a jump backwards to it goes.
    labels: HashMap<&'a str, (usize, Label, Label)>,
    line: usize,
    exit: Label,
}

impl Operands for Names<'_> {
    fn register(&mut self, reg: Reg) -> Machine {
        self.subject.registers[self.thread].machine[&reg]
    }

    fn variable(&mut self, name: &str) -> Machine {
        self.register(registers::variable(
            &self.subject.program.threads[self.thread],
            name,
        ))
    }

    fn location(&self, name: &str) -> i32 {
        let index = self
            .subject
            .program
            .locations
            .iter()
            .position(|location| location.name == name);
        self.locations[index.expect("lowering has numbered every location")] as i32
    }

    fn label(&mut self, name: &str) -> Label {
        self.labels.get(name).map_or(
            self.exit,
            |&(line, place, back)| if line <= self.line { back } else { place },
        )
    }

    fn exit(&self) -> Label {
        self.exit
    }
}

/// What a register holds when a thread starts.
pub fn initial(thread: &Thread, reg: Reg) -> Word {
    thread
        .initial
        .iter()
        .find(|(known, _)| *known == reg)
        .map_or(Word::Int(0), |(_, word)| *word)
}

struct Emitter<'a> {
    encoder: &'a dyn Encoder,
    machine: &'a Conventions,
    registers: &'a Registers,
    flow: &'a Flow,
    out: Assembly,
    origins: Vec<Option<usize>>,
}

/// Emits a thread, given how far each location is from the start of an instance's memory.
pub fn thread(
    subject: &Subject,
    variant: Variant,
    locations: &[usize],
    usage: Usage,
) -> Result<Function, SyntaxError> {
    let Variant {
        thread,
        cuts,
        yields,
    } = variant;
    let (encoder, flow, lines) = (
        subject.encoder,
        &subject.flows[thread],
        &subject.test.threads[thread],
    );
    let (machine, registers) = (encoder.conventions(), &subject.registers[thread]);
    let mut e = Emitter {
        encoder,
        machine,
        registers,
        flow,
        out: Assembly::new(usage != Usage::Run),
        origins: Vec::new(),
    };
    let [top, exit, next, resume, end] = [(); 5].map(|()| e.out.label());

    let mut names = Names {
        subject,
        thread,
        locations,
        labels: HashMap::new(),
        line: 0,
        exit,
    };
    let mut stops = Vec::new();
    for (line, entry) in lines.iter().enumerate() {
        let stops_here = match entry.item {
            Item::Label(_) => yields && flow.loops && !flow.in_reservation(line),
            Item::Instruction(_) => flow
                .cuts
                .iter()
                .position(|cut| *cut == line)
                .is_some_and(|n| cuts >> n & 1 == 1),
        };
        let after = e.out.label();
        let save = if stops_here { e.out.label() } else { after };
        stops.extend(stops_here.then_some(Stop { line, save, after }));
        if let Item::Label(name) = &entry.item {
            names.labels.insert(name, (line, after, save));
        }
    }
    let frame = 8 * if stops.is_empty() {
        registers.results.len().max(1)
    } else {
        e.frame_words()
    };

    e.enter(usage);
    e.out.define(top);
    if !stops.is_empty() {
        e.argument(machine.scratch, offset_of!(Call, resume));
        e.put(Primitive::Branch {
            test: machine.scratch,
            if_zero: false,
            to: resume,
        });
    }
    e.start(&subject.program.threads[thread], locations)
        .map_err(|error| litmuskit_format::Span::default().error(error))?;
    for (line, entry) in lines.iter().enumerate() {
        match &entry.item {
            Item::Label(name) => e.out.define(names.labels[name.as_str()].1),
            Item::Instruction(instruction) => {
                if let Some(stop) = stops.iter().find(|stop| stop.line == line) {
                    e.put(Primitive::Jump(stop.save));
                    e.out.define(stop.after);
                }
                e.attribute(None);
                names.line = line;
                encoder
                    .instruction(instruction, &mut names, &mut e.out)
                    .map_err(|error| entry.span.error(error))?;
                e.attribute(Some(line));
            }
        }
    }
    e.out.define(exit);
    e.finish(!stops.is_empty());
    e.out.define(next);
    e.advance(frame, top);
    if !stops.is_empty() {
        e.put(Primitive::Jump(end));
        stops
            .iter()
            .zip(1..)
            .for_each(|(stop, number)| e.suspend(stop, number, next));
        e.out.define(resume);
        e.dispatch(&stops, next);
    }
    e.out.define(end);
    e.leave(usage);
    e.attribute(None);
    let offsets = e.out.link().map_err(|error| {
        lines
            .first()
            .map(|line| line.span)
            .unwrap_or_default()
            .error(error)
    })?;
    Ok(Function {
        assembly: e.out,
        offsets,
        origins: e.origins,
        frame,
    })
}

/// Emits a function that evicts the line at [`Call::line`].
pub fn flush(encoder: &dyn Encoder) -> Assembly {
    let (machine, mut out) = (encoder.conventions(), Assembly::new(false));
    let load = Primitive::Load {
        to: machine.memory,
        base: machine.call,
        offset: offset_of!(Call, line) as i32,
    };
    for primitive in [load, Primitive::Flush(machine.memory), Primitive::Return] {
        encoder.primitive(primitive, &mut out);
    }
    out
}

impl Emitter<'_> {
    fn put(&mut self, primitive: Primitive) {
        self.encoder.primitive(primitive, &mut self.out);
    }

    /// Says which of the test's lines the code since the last such call belongs to.
    fn attribute(&mut self, line: Option<usize>) {
        self.origins.resize(self.out.lines.len(), line);
    }

    fn argument(&mut self, to: Machine, offset: usize) {
        self.put(Primitive::Load {
            to,
            base: self.machine.call,
            offset: offset as i32,
        });
    }

    fn save(&mut self, from: Machine, word: usize) {
        self.put(Primitive::Store {
            from,
            base: self.machine.frame,
            offset: 8 * word as i32,
        });
    }

    fn restore(&mut self, to: Machine, word: usize) {
        self.put(Primitive::Load {
            to,
            base: self.machine.frame,
            offset: 8 * word as i32,
        });
    }

    fn count_down(&mut self, if_zero: bool, to: Label) {
        let test = self.machine.scratch;
        self.put(Primitive::Address {
            to: test,
            base: test,
            offset: -1,
        });
        self.put(Primitive::Branch { test, if_zero, to });
    }

    /// A resumable frame holds the results, the stop's number (0 once finished), the flags, and
    /// every register.
    fn stop_word(&self) -> usize {
        self.registers.results.len()
    }

    fn frame_words(&self) -> usize {
        self.stop_word() + 2 + self.registers.machine.len()
    }

    /// The machine registers that are live before a line, each with its word in a frame.
    fn live(&self, line: usize) -> Vec<(Reg, Machine, usize)> {
        let all = self.registers.machine.iter().zip(self.stop_word() + 2..);
        let all = all.map(|((reg, machine), word)| (*reg, *machine, word));
        all.filter(|(reg, ..)| self.flow.live(line).any(|live| live == *reg))
            .collect()
    }

    fn flags_live(&self, line: usize) -> bool {
        self.flow
            .live(line)
            .any(|reg| self.machine.flags.contains(&reg.0))
    }

    /// The caller's registers that the thread overwrites, each with its place in the call.
    fn borrowed(&self, usage: Usage) -> Vec<(Machine, i32)> {
        let used = self
            .registers
            .machine
            .values()
            .filter(|number| self.machine.preserved.contains(number));
        used.filter(|_| usage != Usage::Inline)
            .copied()
            .zip((offset_of!(Call, saved) as i32..).step_by(8))
            .collect()
    }

    fn enter(&mut self, usage: Usage) {
        let &Conventions {
            call,
            memory,
            frame,
            scratch,
            ..
        } = self.machine;
        for (from, offset) in self.borrowed(usage) {
            self.put(Primitive::Store {
                from,
                base: call,
                offset,
            });
        }
        // A flush waits in the store buffer for the store before it, and makes the next one miss.
        // The loads that follow retire at once, while the test's stores queue behind this chain for
        // as long as is wished.
        let [link, go] = [(); 2].map(|()| self.out.label());
        self.argument(frame, offset_of!(Call, stall));
        self.put(Primitive::Branch {
            test: frame,
            if_zero: true,
            to: go,
        });
        self.argument(memory, offset_of!(Call, line));
        self.out.define(link);
        self.put(Primitive::Store {
            from: scratch,
            base: memory,
            offset: 0,
        });
        self.put(Primitive::Flush(memory));
        self.put(Primitive::Address {
            to: frame,
            base: frame,
            offset: -1,
        });
        self.put(Primitive::Branch {
            test: frame,
            if_zero: false,
            to: link,
        });
        self.out.define(go);
        self.argument(memory, offset_of!(Call, memory));
        self.argument(frame, offset_of!(Call, frame));
    }

    fn leave(&mut self, usage: Usage) {
        for (to, offset) in self.borrowed(usage) {
            self.put(Primitive::Load {
                to,
                base: self.machine.call,
                offset,
            });
        }
        if usage != Usage::Inline {
            self.put(Primitive::Return);
        }
    }

    /// Gives a fresh instance its initial state.
    fn start(&mut self, thread: &Thread, locations: &[usize]) -> Result<(), Syntax> {
        let &Conventions {
            memory,
            frame,
            scratch,
            ..
        } = self.machine;
        if self.flow.in_reservation(0) {
            self.put(Primitive::DropReservation(frame));
        }
        if self.flags_live(0) {
            self.put(Primitive::Constant {
                to: scratch,
                value: 0,
            });
            self.put(Primitive::WriteFlags(scratch));
        }
        for (reg, to, _) in self.live(0) {
            let far = || {
                Syntax::unsupported(
                    "an initial value that is no number and no address near a location",
                )
            };
            self.put(match initial(thread, reg) {
                Word::Int(value) => Primitive::Constant { to, value },
                Word::Address(loc, offset) if offset.abs() < 1 << 24 => Primitive::Address {
                    to,
                    base: memory,
                    offset: locations[loc.index()] as i32 + offset as i32,
                },
                _ => return Err(far()),
            });
        }
        Ok(())
    }

    fn finish(&mut self, resumable: bool) {
        for (word, reg) in self.registers.results.iter().enumerate() {
            self.save(self.registers.machine[reg], word);
        }
        if resumable {
            self.put(Primitive::Constant {
                to: self.machine.scratch,
                value: 0,
            });
            self.save(self.machine.scratch, self.stop_word());
        }
    }

    /// Steps to the next instance, if there is one.
    fn advance(&mut self, frame_size: usize, top: Label) {
        let &Conventions {
            memory,
            frame,
            scratch,
            ..
        } = self.machine;
        self.argument(scratch, offset_of!(Call, stride));
        self.put(Primitive::Add {
            to: memory,
            from: scratch,
        });
        self.put(Primitive::Address {
            to: frame,
            base: frame,
            offset: frame_size as i32,
        });
        self.argument(scratch, offset_of!(Call, minus_end));
        self.put(Primitive::Add {
            to: scratch,
            from: frame,
        });
        self.put(Primitive::Branch {
            test: scratch,
            if_zero: false,
            to: top,
        });
    }

    fn suspend(&mut self, stop: &Stop, number: i64, next: Label) {
        let &Conventions { call, scratch, .. } = self.machine;
        self.out.define(stop.save);
        if self.flags_live(stop.line) {
            self.put(Primitive::ReadFlags(scratch));
            self.save(scratch, self.stop_word() + 1);
        }
        self.live(stop.line)
            .into_iter()
            .for_each(|(_, from, word)| self.save(from, word));
        self.put(Primitive::Constant {
            to: scratch,
            value: number,
        });
        self.save(scratch, self.stop_word());
        if self.flow.loops {
            self.put(Primitive::Store {
                from: scratch,
                base: call,
                offset: offset_of!(Call, pending) as i32,
            });
        }
        self.put(Primitive::Jump(next));
    }

    /// Takes an instance up at the stop that its frame names.
    fn dispatch(&mut self, stops: &[Stop], next: Label) {
        let scratch = self.machine.scratch;
        self.restore(scratch, self.stop_word());
        self.put(Primitive::Branch {
            test: scratch,
            if_zero: true,
            to: next,
        });
        for stop in stops {
            let later = self.out.label();
            self.count_down(false, later);
            self.live(stop.line)
                .into_iter()
                .for_each(|(_, to, word)| self.restore(to, word));
            if self.flags_live(stop.line) {
                self.restore(scratch, self.stop_word() + 1);
                self.put(Primitive::WriteFlags(scratch));
            }
            self.put(Primitive::Jump(stop.after));
            self.out.define(later);
        }
    }
}
