//! What an architecture must provide for its tests to run on hardware.
//!
//! The runner writes its loop around a test in a handful of [`Primitive`]s, and never learns which
//! machine it is writing for. An encoder gives each instruction twice, as bytes and as GNU
//! assembler text, so that one emitter serves running in process, the listing and the export as C.

use crate::Instruction;
use crate::bit_field::BitField;
use crate::ir::Reg;
use crate::risc::Gpr;
use litmuskit_format::Syntax;
use smallvec::SmallVec;
use std::fmt::{self, Write};
use std::ops::Range;

/// A general register, by the number that the machine gives it.
pub type MachineRegister = u8;
/// The bytes of one line of assembly.
pub type Bytes = SmallVec<[u8; 16]>;

/// The size of an instruction on the load-store architectures.
pub(crate) const WORD_BYTES: i64 = 4;

/// Why the runner's own steps cannot fail to be encoded.
pub(crate) const PRIMITIVES_ENCODE: &str = "the runner's own operands suit its instructions";

/// A place in emitted code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeLabel(pub usize);

/// How an architecture's registers are shared between the runner's loop and a test, and what tools
/// call it.
#[derive(Clone, Debug)]
pub struct Conventions {
    /// Rust's name for the processor.
    pub host: &'static str,
    /// A condition for C's preprocessor that holds on it.
    pub c_condition: &'static str,
    /// Holds the loop's one argument, as the C calling convention has it.
    pub call: MachineRegister,
    /// Points to the current instance's memory.
    pub memory: MachineRegister,
    /// Points to where the current instance's registers are kept.
    pub frame: MachineRegister,
    /// Holds nothing for long. [`Primitive::Address`] and [`Primitive::Flush`] may overwrite it
    /// too.
    pub scratch: MachineRegister,
    /// The registers that tests get, in the order in which they replace one that a test cannot
    /// have.
    pub pool: &'static [MachineRegister],
    /// Registers with a meaning of their own: a test that names one gets it, but it never replaces
    /// another.
    pub fixed: &'static [MachineRegister],
    /// Those of the pool that a function must restore.
    pub preserved: &'static [MachineRegister],
    /// The IR registers that stand for the flags.
    pub flags: Range<u16>,
    /// What inline assembly must declare as overwritten, besides general registers and memory.
    pub flag_clobbers: &'static [&'static str],
    /// What the assembler is told around the code.
    pub directives: Directives,
    /// The size of a cache line.
    pub cache_line: usize,
    /// Whether [`Primitive::Flush`] does anything.
    pub flushes: bool,
}

/// The assembler directives that go around emitted code.
#[derive(Clone, Copy, Debug)]
pub struct Directives {
    /// Those before it.
    pub opening: &'static [&'static str],
    /// Those after it.
    pub closing: &'static [&'static str],
}

/// A step of the runner's own code. All work on whole registers, and offsets of loads and stores are below
/// 2,048.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Primitive {
    /// `to = value`; keeps the flags.
    Constant { to: MachineRegister, value: i64 },
    /// `to = base + offset`; keeps the flags. If `base` is `to` or the scratch register, the offset
    /// is below 2,048.
    Address {
        to: MachineRegister,
        base: MachineRegister,
        offset: i32,
    },
    /// `to += from`.
    Add {
        to: MachineRegister,
        from: MachineRegister,
    },
    /// `to = [base + offset]`; keeps the flags.
    Load {
        to: MachineRegister,
        base: MachineRegister,
        offset: i32,
    },
    /// `[base + offset] = from`; keeps the flags.
    Store {
        from: MachineRegister,
        base: MachineRegister,
        offset: i32,
    },
    /// Goes to a label; keeps the flags.
    Jump(CodeLabel),
    /// Goes to `to` if the register `test` is as `when` says.
    Branch {
        test: MachineRegister,
        when: BranchWhen,
        to: CodeLabel,
    },
    /// Copies the flags to a register, and may then change them.
    ReadFlags(MachineRegister),
    /// Sets the flags from what `ReadFlags` gave, and may change that register. 0 clears them all.
    WriteFlags(MachineRegister),
    /// Evicts the line at that address from every cache.
    Flush(MachineRegister),
    /// Ends any reservation. It may store to that address.
    DropReservation(MachineRegister),
    /// Keeps non-temporal stores before all later ones, where a release would not do that.
    DrainStreamingStores,
    /// Returns to the caller.
    Return,
}

/// What a register must hold for a [`Primitive::Branch`] on it to be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchWhen {
    /// 0.
    Zero,
    /// Anything else.
    NotZero,
}

/// What the names in a test's instruction stand for in the code being emitted.
pub trait Operands {
    /// The machine register that plays a test's register.
    fn register(&mut self, reg: Reg) -> MachineRegister;
    /// The same for a symbolic register, whose name has its `%`.
    fn variable(&mut self, name: &str) -> MachineRegister;
    /// How far a location is from [`Conventions::memory`].
    fn location(&self, name: &str) -> i32;
    /// Where a jump to a test's label goes.
    fn label(&mut self, name: &str) -> CodeLabel;
    /// Where the thread ends.
    fn exit(&self) -> CodeLabel;

    /// Asks that two of a test's registers be played by an even register and the one after it.
    fn keep_paired(&mut self, _low: &Gpr, _high: &Gpr) {}

    /// Says that a location is reached through only the lower 32 bits of [`Conventions::memory`].
    fn need_low_memory(&mut self) {}

    /// The machine register that plays a numbered or a symbolic one.
    fn gpr(&mut self, gpr: &Gpr) -> MachineRegister {
        match gpr {
            Gpr::Number(number) => self.register(Reg((*number).into())),
            Gpr::Symbolic(name) => self.variable(name),
        }
    }
}

/// Replaces each of a test's `registers`, but for the `zero` register, by the one that plays it.
pub(crate) fn rename_registers(registers: Vec<&mut Gpr>, zero: &Gpr, names: &mut dyn Operands) {
    for gpr in registers {
        if gpr != zero {
            *gpr = Gpr::Number(names.gpr(gpr));
        }
    }
}

impl Gpr {
    /// The field that names this register, once it has been replaced by a machine's.
    pub(crate) fn bits(&self) -> u32 {
        match self {
            Self::Number(number) => (*number).into(),
            Self::Symbolic(_) => panic!("symbolic registers are replaced before they are encoded"),
        }
    }
}

/// Turns instructions into machine code.
pub trait Encoder: Sync {
    /// Its registers and names.
    fn conventions(&self) -> &Conventions;

    /// What C compilers call a register.
    fn register_name(&self, register: MachineRegister) -> String;

    /// Emits one of a test's instructions as it is written, but for the names in it.
    fn instruction(
        &self,
        instruction: &Instruction,
        names: &mut dyn Operands,
        out: &mut Assembly,
    ) -> Result<(), Syntax>;

    /// Emits one of the runner's steps.
    fn primitive(&self, primitive: Primitive, out: &mut Assembly);
}

/// Encodes a jump, given the distance from its own first byte to its target; `None` if that is too
/// far.
type JumpEncoder = Box<dyn Fn(i64) -> Option<Bytes>>;

/// One line of assembly.
#[derive(Default)]
pub struct Emitted {
    /// Its machine code. That of a jump is there once the assembly is [linked](Assembly::link).
    pub bytes: Bytes,
    /// Its text, if text was asked for. That of a jump stops short of the label.
    pub text: String,
    /// The label that this line defines; it then has no bytes.
    pub defines: Option<CodeLabel>,
    /// Where it jumps.
    pub target: Option<CodeLabel>,
    /// How a jump is encoded, once its distance is known.
    encode_jump: Option<JumpEncoder>,
}

/// How many bytes from the start of the code each line and each label is.
struct CodeOffsets {
    lines: Vec<usize>,
    labels: Vec<usize>,
}

/// What an [`Assembly`] keeps of each line. Text costs time, so it is kept only if wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keeping {
    /// Its machine code alone.
    #[default]
    Bytes,
    /// Its assembler text too.
    BytesAndText,
}

/// Code being emitted.
#[derive(Default)]
pub struct Assembly {
    /// The lines so far.
    pub lines: Vec<Emitted>,
    keeping: Keeping,
    label_count: usize,
}

impl Assembly {
    /// No code yet.
    pub fn new(keeping: Keeping) -> Self {
        Self {
            keeping,
            ..Self::default()
        }
    }

    /// A label that is not yet defined.
    pub fn label(&mut self) -> CodeLabel {
        let label = CodeLabel(self.label_count);
        self.label_count += 1;
        label
    }

    /// Defines a label here.
    pub fn define(&mut self, label: CodeLabel) {
        self.lines.push(Emitted {
            defines: Some(label),
            ..Emitted::default()
        });
    }

    /// Adds an instruction.
    pub fn emit(&mut self, bytes: &[u8], text: impl fmt::Display) {
        let mut line = Emitted {
            bytes: bytes.into(),
            ..Emitted::default()
        };
        if self.keeping == Keeping::BytesAndText {
            // Writing to a string cannot fail.
            let _ = write!(line.text, "{text}");
        }
        self.lines.push(line);
    }

    /// Adds an instruction of four bytes, in little-endian order.
    pub fn word(&mut self, word: u32, text: impl fmt::Display) {
        self.emit(&word.to_le_bytes(), text);
    }

    /// Adds a jump. `encode` encodes it for a distance, and must give no fewer bytes for a greater
    /// one.
    pub fn jump(
        &mut self,
        to: CodeLabel,
        text: impl fmt::Display,
        encode: impl Fn(i64) -> Option<Bytes> + 'static,
    ) {
        self.emit(&[], text);
        if let Some(line) = self.lines.last_mut() {
            line.target = Some(to);
            line.encode_jump = Some(Box::new(encode));
        }
    }

    /// Adds a jump of four bytes: `word`, with the distance in words in its `distance_field`.
    pub(crate) fn word_jump(
        &mut self,
        to: CodeLabel,
        word: u32,
        distance_field: BitField,
        text: impl fmt::Display,
    ) {
        self.jump(to, text, move |distance| {
            let distance = distance_field.with_signed(distance / WORD_BYTES)?;
            Some(bytes_of(&[word | distance]))
        });
    }

    /// Encodes the jumps, each in its shortest form, and gives the offset of every line.
    pub fn link(&mut self) -> Result<Vec<usize>, Syntax> {
        // Jumps start with no bytes. One that grows moves what follows it, so go on until none
        // does.
        loop {
            let layout = self.layout();
            let mut grew = false;
            for (line, &offset) in self.lines.iter_mut().zip(&layout.lines) {
                let (Some(target), Some(encode)) = (line.target, &line.encode_jump) else {
                    continue;
                };
                let distance = layout.labels[target.0] as i64 - offset as i64;
                let Some(bytes) = encode(distance) else {
                    return Err(Syntax::unsupported("a branch over so many instructions"));
                };
                grew |= bytes.len() != line.bytes.len();
                line.bytes = bytes;
            }
            if !grew {
                return Ok(layout.lines);
            }
        }
    }

    /// Where everything is, with the jumps at the sizes that they have now.
    fn layout(&self) -> CodeOffsets {
        let mut lines = Vec::with_capacity(self.lines.len());
        let mut labels = vec![0; self.label_count];
        let mut offset = 0;
        for line in &self.lines {
            if let Some(label) = line.defines {
                labels[label.0] = offset;
            }
            lines.push(offset);
            offset += line.bytes.len();
        }
        CodeOffsets { lines, labels }
    }
}

/// The bytes of some instructions of four bytes each, in little-endian order.
pub(crate) fn bytes_of(words: &[u32]) -> Bytes {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The error for an instruction that the simulator understands but the processor has no encoding
/// for.
pub fn unencodable(instruction: &Instruction) -> Syntax {
    Syntax::invalid(format!(
        "the processor has no single instruction for `{instruction}`"
    ))
}
