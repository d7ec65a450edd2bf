//! A test made ready to run: everything about it that does not depend on how it is run.

use litmuskit_arch::analysis::{Possible, Values};
use litmuskit_arch::c::{Macros, Provisions};
use litmuskit_arch::idioms::expand_macros;
use litmuskit_arch::ir::{Loc, MemoryAccess, Op, Reg, Word};
use litmuskit_arch::{Lower, Program, Slot, Storage, Test, Thread};
use litmuskit_format::{Located, Prop, Syntax, SyntaxError, ThreadId};

use crate::addresses::{Addresses, Survey, may_point, survey};
use crate::{AssemblyCode, Cause, CompiledCode, EmitError};

/// The longest cache line of any of the processors.
const LONGEST_CACHE_LINE: usize = 128;

/// Where the final value of a slot is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotSource {
    /// In a whole word of a thread's frame.
    Frame {
        /// The thread's index.
        thread: usize,
        /// The offset in its frame.
        offset: usize,
    },
    /// In a location.
    Memory {
        /// The location's index.
        location: usize,
        /// The offset in it.
        offset: usize,
        /// The size of the value, in bytes.
        size: u8,
    },
    /// Nowhere: it is a register that the code never mentions, and so keeps this initial value.
    Constant(Word),
}

/// What is known of one thread.
pub struct PreparedThread {
    /// At how many places it may be cut.
    pub cuts: usize,
    /// Whether it has a jump backwards.
    pub loops: bool,
    /// The indices of the locations that it may read.
    pub reads: Vec<usize>,
    /// The indices of the locations that it may write.
    pub writes: Vec<usize>,
}

/// Where the machine code of a test's threads comes from.
pub enum Code {
    /// It is emitted here.
    Assembly(AssemblyCode),
    /// A compiler of C makes it.
    Compiled(Box<CompiledCode>),
}

/// A test and what is known of it.
pub struct Prepared {
    /// The test, with its macros written out.
    pub test: Test,
    /// Its meaning.
    pub program: Program,
    /// What its machine code is made from.
    pub code: Code,
    /// The size of a cache line. A test in C starts with one that suits any processor.
    pub cache_line: usize,
    /// Its threads, of which there is at least one.
    pub threads: Vec<PreparedThread>,
    /// For each slot, where its final value is.
    pub sources: Vec<SlotSource>,
    /// For each slot, whether a large number in it may be an address.
    pub may_be_address: Vec<bool>,
    /// What it does with addresses.
    pub addresses: Addresses,
    /// Whether some access may miss its location, so that the locations need guard pages.
    pub strays: bool,
    /// Whether some access is not to exactly one element, so that byte order matters.
    pub mixes_sizes: bool,
}

impl Prepared {
    /// Analyses a test.
    pub fn new(test: &Test) -> Result<Prepared, EmitError> {
        let test = expand_macros(test).map_err(Located::widen)?;
        let lowered = test.lower_providing(&Macros::default(), &Provisions::default());
        let lowered = lowered.map_err(refusal_of_lowering)?;
        let program = lowered.program;
        if program.threads.is_empty() {
            return Err(Cause::Test(Syntax::invalid("the test has no threads")).anywhere());
        }

        let Survey { addresses, values } =
            survey(&program).map_err(|error| Cause::Test(error).anywhere())?;
        let code = match test.arch.encoder() {
            Some(encoder) => Code::Assembly(AssemblyCode::new(&test, &program, encoder)?),
            None => {
                let code = CompiledCode::new(&test, &program, lowered.findings, &values)?;
                Code::Compiled(Box::new(code))
            }
        };
        let mut threads = Vec::new();
        for (index, thread) in program.threads.iter().enumerate() {
            threads.push(PreparedThread {
                cuts: match &code {
                    Code::Assembly(code) => code.threads[index].flow.cuts.len(),
                    Code::Compiled(code) => code.threads[index].cuts,
                },
                loops: thread.loops().next().is_some(),
                reads: Vec::new(),
                writes: Vec::new(),
            });
        }
        let mut sources = Vec::new();
        for slot in &program.slots {
            sources.push(source_of(slot, &program, &code)?);
        }
        let cache_line = match &code {
            Code::Assembly(code) => code.encoder.conventions().cache_line,
            Code::Compiled(_) => LONGEST_CACHE_LINE,
        };

        let may_end_as_address = |storage| may_point(values.at_end(storage));
        let may_be_address = program
            .slots
            .iter()
            .map(|slot| may_end_as_address(slot.storage))
            .collect();

        let mut prepared = Prepared {
            test,
            program,
            code,
            cache_line,
            threads,
            sources,
            may_be_address,
            addresses,
            strays: false,
            mixes_sizes: false,
        };
        prepared.survey_accesses(&values);
        let needs_low_memory = match &prepared.code {
            Code::Assembly(code) => code.threads.iter().any(|own| own.registers.need_low_memory),
            // A test in C may turn a pointer into an `int`, where the simulator keeps all of it.
            Code::Compiled(_) => prepared.handles_pointers(&values),
        };
        prepared.addresses.need_low_memory |= needs_low_memory;
        Ok(prepared)
    }

    /// Whether a state is a *target*, the kind that the condition asks about: a witness, or under
    /// `forall` a counterexample.
    pub fn is_target(&self, state: &[Word]) -> bool {
        let asks_nothing = matches!(&self.program.condition, Prop::And(parts) if parts.is_empty());
        if asks_nothing {
            return false;
        }
        let satisfies = self.program.satisfies(state);
        self.test.condition.quantifier.seeks(satisfies)
    }

    /// Whether an address may be stored, or be in a final state.
    fn handles_pointers(&self, values: &Values) -> bool {
        let mut locations = (0..self.program.locations.len() as u16).map(Loc);
        let is_stored = locations.any(|loc| may_point(values.at_end(Storage::Memory(loc, 0))));
        is_stored || self.addresses.are_seen
    }

    /// Finds what each thread reads and writes, and whether any access strays or mixes sizes.
    fn survey_accesses(&mut self, values: &Values) {
        for (index, thread) in self.threads.iter_mut().enumerate() {
            let steps = &self.program.threads[index].steps;
            for (step_index, step) in steps.iter().enumerate() {
                let Some(access) = step.op.access() else {
                    continue;
                };
                let address = values.address(ThreadId(index as u16), step_index);
                let touched = address.locations().map(Loc::index);
                if matches!(step.op, Op::Load { .. }) {
                    thread.reads.extend(touched);
                } else {
                    thread.writes.extend(touched);
                }
                self.strays |= may_stray(&self.program, access, address);
                self.mixes_sizes |= may_mix_sizes(&self.program, access, address);
            }
        }
    }
}

/// What a register holds when a thread starts.
pub fn initial_value(thread: &Thread, reg: Reg) -> Word {
    match thread.initial.iter().find(|initial| initial.reg == reg) {
        Some(initial) => initial.word,
        None => Word::Int(0),
    }
}

/// The error for a test that cannot be lowered with no macro file.
fn refusal_of_lowering(error: SyntaxError) -> EmitError {
    match error.error {
        Syntax::UnknownMacro(name) => error.span.error(Cause::Kernel(name)),
        cause => error.span.error(Cause::Test(cause)),
    }
}

fn source_of(slot: &Slot, program: &Program, code: &Code) -> Result<SlotSource, EmitError> {
    match (slot.storage, code) {
        (Storage::Memory(loc, element), _) => {
            let stride = program.locations[loc.index()].width.bytes();
            let size = match code {
                // Such an element has 8 bytes, but compiled code writes only those of its type.
                Code::Compiled(code) if !code.findings.has_objects => slot.ty.width.bytes(),
                _ => stride,
            };
            Ok(SlotSource::Memory {
                location: loc.index(),
                offset: (element * stride) as usize,
                size: size as u8,
            })
        }
        (Storage::Register(thread, reg), Code::Assembly(code)) => {
            code.source_of(program, thread.index(), reg)
        }
        (Storage::Register(thread, reg), Code::Compiled(code)) => {
            Ok(code.source_of(thread.index(), reg))
        }
    }
}

/// The size in bytes of an access to a location. One with no width of its own has the location's.
fn size_of_access(program: &Program, access: &MemoryAccess, loc: Loc) -> i64 {
    let width = access.width.unwrap_or(program.locations[loc.index()].width);
    i64::from(width.bytes())
}

/// Whether an access at one of these addresses may fall outside the location that it starts from.
fn may_stray(program: &Program, access: &MemoryAccess, address: &Possible) -> bool {
    // The analysis has lost track of the values, so nothing can be ruled out.
    let Some(words) = address.words() else {
        return true;
    };
    words.iter().any(|word| {
        let Word::Address(loc, offset) = *word else {
            return false;
        };
        let room = i64::from(program.locations[loc.index()].size());
        offset < 0 || offset > room - size_of_access(program, access, loc)
    })
}

/// Whether an access at one of these addresses may be to anything but one whole element.
fn may_mix_sizes(program: &Program, access: &MemoryAccess, address: &Possible) -> bool {
    let has_other_width = |loc: Loc| access.width != Some(program.locations[loc.index()].width);
    let is_misaligned = |word: &Word| match *word {
        Word::Address(loc, offset) => offset % size_of_access(program, access, loc) != 0,
        _ => false,
    };
    let words = address.words().unwrap_or_default();
    address.locations().any(has_other_width) || words.iter().any(is_misaligned)
}
