//! What is known of a test in assembly, before any of its code is emitted.

use litmuskit_arch::encoder::Encoder;
use litmuskit_arch::ir::Reg;
use litmuskit_arch::{Program, Test};

use crate::error::unsupported;
use crate::flow::ThreadFlow;
use crate::prepared::initial_value;
use crate::registers::Registers;
use crate::{EmitError, SlotSource};

/// What is known of one thread.
pub(crate) struct AssemblyThread {
    pub flow: ThreadFlow,
    pub registers: Registers,
}

/// What is needed to emit the threads of a test in assembly.
pub struct AssemblyCode {
    /// The encoder of its architecture.
    pub encoder: &'static dyn Encoder,
    pub(crate) threads: Vec<AssemblyThread>,
}

impl AssemblyCode {
    pub(crate) fn new(
        test: &Test,
        program: &Program,
        encoder: &'static dyn Encoder,
    ) -> Result<Self, EmitError> {
        let mut threads = Vec::new();
        for thread in program.thread_ids() {
            threads.push(AssemblyThread {
                flow: ThreadFlow::of(test, program, thread),
                registers: Registers::allocate(test, program, thread, encoder)?,
            });
        }
        Ok(Self { encoder, threads })
    }

    /// Where the final value of a thread's register is found.
    pub(crate) fn source_of(
        &self,
        program: &Program,
        thread: usize,
        reg: Reg,
    ) -> Result<SlotSource, EmitError> {
        if self.encoder.conventions().flags.contains(&reg.0) {
            return Err(unsupported("flags in a final state on hardware"));
        }
        Ok(match self.threads[thread].registers.result_offset(reg) {
            Some(offset) => SlotSource::Frame { thread, offset },
            None => SlotSource::Constant(initial_value(&program.threads[thread], reg)),
        })
    }
}
