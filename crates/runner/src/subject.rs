//! A test made ready to run: everything about it that no lever changes.

use litmuskit_arch::analysis::Values;
use litmuskit_arch::encoder::Encoder;
use litmuskit_arch::idioms::expand_macros;
use litmuskit_arch::ir::{Loc, Op, Word};
use litmuskit_arch::{Lower, Program, Storage, Test};
use litmuskit_format::{Located, Prop, Quantifier, Syntax, ThreadId};

use crate::addresses::{Addresses, may_point};
use crate::emit::{Flow, Registers};
use crate::tune::ThreadFacts;
use crate::{Cause, RunError};

/// Where the harness finds a final value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// At this offset in a thread's frame.
    Frame(usize, usize),
    /// At this offset in a location, with this size.
    Memory(usize, usize, u8),
    /// Nowhere: it is a register that the code never mentions.
    Constant(Word),
}

/// A test and what is known of it.
pub struct Subject {
    /// The test, with its macros written out.
    pub test: Test,
    pub program: Program,
    pub encoder: &'static dyn Encoder,
    pub flows: Vec<Flow>,
    pub registers: Vec<Registers>,
    pub facts: Vec<ThreadFacts>,
    /// For each slot.
    pub sources: Vec<Source>,
    /// For each slot, whether a large number in it may be an address.
    pub pointers: Vec<bool>,
    /// Whether memory may hold addresses.
    pub stores_pointers: bool,
    pub addresses: Addresses,
    /// Whether some access may miss its location, so that the locations need guard pages.
    pub strays: bool,
    /// Whether some access is not to exactly one element, so that byte order matters.
    pub mixes_sizes: bool,
}

impl Subject {
    /// Analyses a test.
    pub fn new(test: &Test) -> Result<Subject, RunError> {
        let encoder = test
            .arch
            .encoder()
            .ok_or_else(|| Cause::NoEncoder(test.arch.name()).anywhere())?;
        let test = expand_macros(test).map_err(Located::widen)?;
        let program = test.lower().map_err(Located::widen)?;
        if program.threads.is_empty() {
            return Err(Cause::Test(Syntax::invalid("the test has no threads")).anywhere());
        }
        let threads = || (0..program.threads.len() as u16).map(ThreadId);
        let flows: Vec<_> = threads()
            .map(|thread| Flow::of(&test, &program, thread))
            .collect();
        let registers =
            threads().map(|thread| Registers::allocate(&test, &program, thread, encoder));
        let registers = registers.collect::<Result<Vec<_>, _>>()?;
        let source = |storage| match storage {
            Storage::Memory(loc, index) => {
                let size = program.locations[Loc::index(loc)].width.bytes();
                Ok(Source::Memory(
                    loc.index(),
                    (index * size) as usize,
                    size as u8,
                ))
            }
            Storage::Register(_, reg) if encoder.conventions().flags.contains(&reg.0) => Err(
                Cause::Test(Syntax::unsupported("flags in a final state on hardware")).anywhere(),
            ),
            Storage::Register(thread, reg) => {
                Ok(match registers[thread.index()].result_offset(reg) {
                    Some(offset) => Source::Frame(thread.index(), offset),
                    None => Source::Constant(crate::emit::initial(
                        &program.threads[thread.index()],
                        reg,
                    )),
                })
            }
        };
        let sources = program
            .slots
            .iter()
            .map(|slot| source(slot.storage))
            .collect::<Result<_, _>>()?;
        let (addresses, values) =
            Addresses::survey(&program).map_err(|error| Cause::Test(error).anywhere())?;
        let (pointers, stores_pointers) = pointers(&program, &values);
        let facts = flows
            .iter()
            .map(|flow| ThreadFacts {
                cuts: flow.cuts.len(),
                ..ThreadFacts::default()
            })
            .collect();
        let mut subject = Subject {
            test,
            program,
            encoder,
            flows,
            registers,
            facts,
            sources,
            pointers,
            stores_pointers,
            addresses,
            strays: false,
            mixes_sizes: false,
        };
        subject.survey_accesses(&values);
        Ok(subject)
    }

    fn survey_accesses(&mut self, values: &Values) {
        for (thread, code) in self.program.threads.iter().enumerate() {
            for (index, step) in code.steps.iter().enumerate() {
                let Some(access) = step.op.access() else {
                    continue;
                };
                let address = values.address(ThreadId(thread as u16), index);
                let facts = &mut self.facts[thread];
                let touched = if matches!(step.op, Op::Load { .. }) {
                    &mut facts.reads
                } else {
                    &mut facts.writes
                };
                touched.extend(address.locations().map(Loc::index));
                let width = |loc: Loc| self.program.locations[loc.index()].width;
                self.mixes_sizes |= address
                    .locations()
                    .any(|loc| access.width != Some(width(loc)));
                self.strays |= address.words().is_none();
                for word in address.words().unwrap_or_default() {
                    let Word::Address(loc, offset) = *word else {
                        continue;
                    };
                    let room = i64::from(self.program.locations[loc.index()].size());
                    let size = i64::from(access.width.unwrap_or(width(loc)).bytes());
                    self.strays |= offset < 0 || offset > room - size;
                    self.mixes_sizes |= offset % size != 0;
                }
            }
        }
    }

    /// Whether a state is the kind that the condition asks about: a witness, or under `forall` a
    /// counterexample.
    pub fn is_target(&self, state: &[Word]) -> bool {
        let asks = !matches!(&self.program.condition, Prop::And(parts) if parts.is_empty());
        asks && self.program.satisfies(state)
            != (self.test.condition.quantifier == Quantifier::Forall)
    }
}

/// Which slots may end with an address, and whether memory may hold one.
fn pointers(program: &Program, values: &Values) -> (Vec<bool>, bool) {
    let points = |storage| may_point(values.at_end(storage));
    let memory =
        (0..program.locations.len() as u16).any(|loc| points(Storage::Memory(Loc(loc), 0)));
    (
        program
            .slots
            .iter()
            .map(|slot| points(slot.storage))
            .collect(),
        memory,
    )
}
