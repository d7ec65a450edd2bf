//! A whole program, which starts at `main`.

use super::unit::{Beginning, Request, lower_unit};
use super::{Findings, Orderings, Provisions, Result, ThreadLowering, Typed};
use crate::c::{CProgram, Macros, prologue, starts, tidy};
use crate::{ByteOrder, Program};
use litmuskit_format::{Prop, SyntaxError};

/// A program or a test with its meaning, and what a repair needs to know of its text.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// Its meaning.
    pub program: Program,
    /// Its memory orders, if it is in C.
    pub orderings: Orderings,
    /// What a compiler would need to be told, if it is in C.
    pub findings: Findings,
}

struct Main;

impl<'u> Beginning<'u> for Main {
    fn converts_reads(&self) -> bool {
        false
    }

    fn declare_more(&self, _: &mut ThreadLowering<'_, 'u>) -> Result<()> {
        Ok(())
    }

    /// `argc` is 1, and there is no `argv`.
    fn run(&self, lowering: &mut ThreadLowering<'_, 'u>) -> Result<()> {
        let position = lowering.function_named("main")?;
        let function = lowering.unit.functions[position];
        let values = [1].into_iter().chain(std::iter::repeat(0)).map(Typed::int);
        let arguments: Vec<Typed> = values.take(function.parameters().len()).collect();
        lowering.run_thread(function, |this| {
            this.inline(position, this.thread_site, &arguments)
        })
    }
}

impl CProgram {
    /// Translates it to the common IR. It has no final state and no condition.
    pub fn lower(
        &self,
        macros: &Macros,
        provisions: &Provisions,
    ) -> std::result::Result<Lowered, SyntaxError> {
        let request = Request {
            unit: &self.unit,
            macros,
            provisions,
            is_program: true,
            is_observed: &|_, _| false,
            first_threads: 1,
        };
        let mut unit = lower_unit(&request, &Main)?;
        let pools = std::mem::take(&mut unit.threads[0].pools);
        let mut program = Program {
            locations: unit.objects.into_values().collect(),
            threads: unit.threads.into_iter().map(|thread| thread.code).collect(),
            tags: unit.names.tags,
            slots: Vec::new(),
            columns: Vec::new(),
            filter: None,
            condition: Prop::And(Vec::new()),
            byte_order: ByteOrder::Little,
            machine_registers: 0,
            warnings: Vec::new(),
        };
        prologue::run_ahead(&mut program, &pools);
        tidy::simplify(&mut program);
        starts::start_together(&mut program);
        Ok(Lowered {
            program,
            orderings: unit.orderings,
            findings: unit.findings,
        })
    }
}
