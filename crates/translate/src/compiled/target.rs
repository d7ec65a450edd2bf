//! What a compiler compiles for, which it is asked itself.

use litmuskit_arch::{Arch, ByteOrder};

use super::dialect::{self, Dialect};
use super::output::CompilerOutput;

/// What a compiler compiles for.
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) dialect: &'static Dialect,
    pub(super) byte_order: ByteOrder,
    /// How far above the stack pointer the first argument is that no register holds.
    pub(super) stack_arguments: i64,
    /// The built-in model of the processors that its code is for.
    pub model: &'static str,
    /// The compiler's name and version, if it gives them.
    pub version: Option<String>,
}

/// A compiler's target is none that is supported.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "not supported: a target other than x86-64, AArch64, Power or RISC-V, with 64-bit pointers and \
     ELF files; clang takes one such as --target=aarch64-linux-gnu"
)]
pub struct UnknownTarget;

/// The first ABI of 64-bit Power has two more words than the second before a function's arguments.
const POWER_DESCRIPTOR_BYTES: i64 = 16;

impl Target {
    /// C whose assembly says what it was compiled for.
    pub const PROBE: &str = include_str!("probe.h");

    /// Reads the assembly of the [`PROBE`](Self::PROBE).
    pub fn of(assembly: &str) -> Result<Self, UnknownTarget> {
        let output = CompilerOutput::new(assembly);
        let has = |fact: &str| output.function(&format!("litmus_has_{fact}")).is_some();
        let mut dialects = dialect::ALL.into_iter();
        let dialect = dialects.find(|own| has(own.machine.arch.name()));
        let dialect = dialect.ok_or(UnknownTarget)?;
        let mut target = Self {
            dialect,
            byte_order: ByteOrder::Little,
            stack_arguments: dialect.stack_arguments,
            model: dialect.machine.arch.default_model(),
            version: assembly.lines().find_map(version_in),
        };
        if has("big_endian") {
            target.byte_order = ByteOrder::Big;
        }
        if has("descriptors") {
            target.stack_arguments += POWER_DESCRIPTOR_BYTES;
        }
        if has("ztso") {
            target.model = "ztso";
        }
        Ok(target)
    }

    /// Its architecture.
    pub fn arch(&self) -> Arch {
        self.dialect.machine.arch
    }

    /// The options that keep a compiler from adding what is no part of a test's code, and that make
    /// its output one that can be read.
    pub fn options(&self) -> impl Iterator<Item = &'static str> {
        let own = self.dialect.options.iter().copied();
        Self::OPTIONS.into_iter().chain(own)
    }

    /// Those of them that are the same for every target.
    pub const OPTIONS: [&str; 6] = [
        "-w",
        "-g0",
        "-fno-lto",
        "-fno-jump-tables",
        "-fno-stack-protector",
        "-fno-asynchronous-unwind-tables",
    ];

    /// Whether code for the two can be linked together, and is for the same processors.
    pub fn links_with(&self, other: &Self) -> bool {
        self.model == other.model && self.byte_order == other.byte_order
    }
}

fn version_in(line: &str) -> Option<String> {
    let quoted = line.trim().strip_prefix(".ident")?;
    Some(quoted.trim().trim_matches('"').into())
}
