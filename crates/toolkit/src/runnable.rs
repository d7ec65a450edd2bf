//! Whether a processor can run a test. A model may give a meaning to an instruction that has no
//! encoding, as RISC-V's does to `lw.aq`.

use litmuskit_arch::Test;
use litmuskit_arch::encoder::{Assembly, CodeLabel, Encoder, Keeping, MachineRegister, Operands};
use litmuskit_arch::idioms::expand_macros;
use litmuskit_arch::ir::Reg;
use litmuskit_format::{LineItem, Name};

/// Why no processor can run a test.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{instruction}` has no encoding")]
pub struct NotRunnable {
    /// The text of the first instruction that has none.
    pub instruction: String,
}

/// Fails if some instruction of a test has no encoding. A test in C passes, and so does one that
/// exceeds only a limit of `litmus`, such as that on registers.
pub fn check_runnable(test: &Test) -> Result<(), NotRunnable> {
    let Some(encoder) = test.arch.encoder() else {
        return Ok(());
    };
    // Writing out macros takes an analysis of the test, so it is done only if one may be at fault.
    check_encodings(test, encoder).or_else(|fault| match expand_macros(test) {
        Ok(expanded) => check_encodings(&expanded, encoder),
        Err(_) => Err(fault),
    })
}

fn check_encodings(test: &Test, encoder: &dyn Encoder) -> Result<(), NotRunnable> {
    let mut out = Assembly::new(Keeping::Bytes);
    let label = out.label();
    for thread in &test.threads {
        let mut operands = AnyOperands {
            pool: encoder.conventions().pool,
            variables: Vec::new(),
            label,
        };
        for line in thread {
            if let LineItem::Instruction(instruction) = &line.item
                && encoder
                    .instruction(instruction, &mut operands, &mut out)
                    .is_err()
            {
                let instruction = instruction.to_string();
                return Err(NotRunnable { instruction });
            }
        }
    }
    Ok(())
}

/// Stands in for the names of a thread whose code is never linked or run.
struct AnyOperands {
    pool: &'static [MachineRegister],
    /// The symbolic registers that have been met. Each gets its own, as some instructions need.
    variables: Vec<Name>,
    label: CodeLabel,
}

impl Operands for AnyOperands {
    fn register(&mut self, reg: Reg) -> MachineRegister {
        reg.0 as MachineRegister
    }

    fn variable(&mut self, name: &str) -> MachineRegister {
        let known = self.variables.iter().position(|known| known == name);
        let index = known.unwrap_or(self.variables.len());
        if known.is_none() {
            self.variables.push(name.into());
        }
        // Tests number their registers from the lowest, so these come from the other end.
        self.pool[self.pool.len() - 1 - index % self.pool.len()]
    }

    fn location(&self, _: &str) -> i32 {
        0
    }

    fn label(&mut self, _: &str) -> CodeLabel {
        self.label
    }

    fn exit(&self) -> CodeLabel {
        self.label
    }
}
