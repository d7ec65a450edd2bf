//! A table of what each access and fence of one architecture becomes in another.
//!
//! The table says nothing of arithmetic and branches. Those are translated one by one, so that every
//! dependency of the source is kept.

mod expand;
mod file;
mod reading;
mod selector;
mod write;

pub use write::MappedTest;

use std::collections::hash_map;

use litmuskit_arch::Arch;
use litmuskit_arch::ir::Width;
use litmuskit_format::{Name, Source, Span, SyntaxError};
use rustc_hash::FxHashMap;

use crate::machine::{Machine, Register, RegisterSet};
use crate::operation::{Operation, OperationKind};
use crate::template::fill;
use file::MappingFile;
use reading::Reading;
use selector::Selector;

/// What the placeholders of an entry can name, apart from its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operand {
    Address,
    Value,
    Expected,
    Result,
    Scratch,
    OtherScratch,
}

impl Operand {
    const ALL: [Self; 6] = [
        Self::Address,
        Self::Value,
        Self::Expected,
        Self::Result,
        Self::Scratch,
        Self::OtherScratch,
    ];

    fn word(self) -> &'static str {
        [
            "address", "value", "expected", "result", "scratch", "scratch2",
        ][self as usize]
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|operand| operand.word() == name)
    }

    /// Whether operations of some kind have it.
    fn is_of(self, kind: OperationKind) -> bool {
        use OperationKind::*;
        match self {
            Self::Address => kind != Fence,
            Self::Value => !matches!(kind, Load | LoadReserved | Fence),
            Self::Expected => kind == CompareExchange,
            Self::Result => !matches!(kind, Store | Fence),
            Self::Scratch | Self::OtherScratch => true,
        }
    }
}

/// One string of a file, and the operations that it is for.
#[derive(Clone, Debug)]
struct Entry {
    selector: Selector,
    statements: Vec<String>,
    span: Span,
}

/// A row or a part.
#[derive(Clone, Debug)]
struct Table(Vec<Entry>);

impl Table {
    /// The first entry that fits.
    fn entry_for(&self, operation: &Operation) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.selector.fits(operation))
    }
}

/// Where a statement is written in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Origin {
    /// Its string.
    pub entry: Span,
    /// Its position there.
    pub index: usize,
}

/// A statement in which only operands are left to be filled in.
#[derive(Clone, Debug)]
struct Template {
    text: String,
    origin: Origin,
    is_fence: bool,
}

impl Template {
    fn new(text: String, origin: Origin) -> Self {
        Self {
            text,
            origin,
            is_fence: false,
        }
    }

    fn filled(&self, machine: &Machine, register_of: impl Fn(Operand) -> Register) -> String {
        fill(&self.text, |placeholder| {
            let operand = Operand::named(placeholder.name).expect("the parts are written out");
            (machine.operand)(
                register_of(operand),
                placeholder.width.unwrap_or(Width::Double),
            )
        })
    }
}

/// What one operation becomes.
#[derive(Clone, Debug)]
struct Sequence {
    templates: Vec<Template>,
    /// The entry of its row.
    span: Span,
    /// The size of its widest access, which may be to the whole word that a byte is in.
    widest: Option<Width>,
}

/// A fence of a mapping, in what the operations of one row and one strength become.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FenceUse {
    /// Where it is written.
    pub origin: Origin,
    /// The instruction.
    pub text: String,
    /// The row.
    pub row: &'static str,
    /// Whether it comes `before` the rest of what they become, `after` it or `within` it, or is all
    /// that there is `for` them.
    pub position: &'static str,
    /// The order of the operations, or the name of the source's fence.
    pub strength: Name,
}

/// A table of what each access and fence of one architecture becomes in another.
pub struct Mapping {
    /// The architecture of its sources.
    pub from: Arch,
    to: &'static Machine,
    /// For each operation that it has an entry for. A compare-exchange has only its whole order here.
    sequences: FxHashMap<Operation, Sequence>,
    /// The registers that entries name themselves.
    named_registers: RegisterSet,
    /// How many scratch registers an entry may have.
    scratch_count: usize,
}

impl Mapping {
    /// Reads a TOML file, and checks that the target can read what each operation becomes.
    pub fn parse(source: &Source) -> Result<Self, SyntaxError> {
        let file = MappingFile::parse(source)?;
        let mut mapping = Self {
            from: file.from,
            to: file.to,
            sequences: FxHashMap::default(),
            named_registers: RegisterSet::default(),
            scratch_count: 0,
        };
        // Most operations become the same as some other.
        let mut readings: FxHashMap<Vec<String>, Reading> = FxHashMap::default();
        for operation in expand::all_operations(&file) {
            let Some(mut sequence) = expand::expand(&file, &operation)? else {
                continue;
            };
            let texts = sequence.templates.iter().map(|own| own.text.clone());
            let reading = match readings.entry(texts.collect()) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(new) => {
                    mapping.scratch_count = mapping.scratch_count.max(sequence.scratch_count());
                    new.insert(Reading::of(file.to, &sequence)?)
                }
            };
            mapping.named_registers = mapping.named_registers.union(reading.named_registers);
            sequence.widest = reading.widest;
            for (template, &is_fence) in sequence.templates.iter_mut().zip(&reading.are_fences) {
                template.is_fence = is_fence;
            }
            mapping.sequences.insert(operation, sequence);
        }
        Ok(mapping)
    }

    /// The architecture of its translations.
    pub fn to(&self) -> Arch {
        self.to.arch
    }

    /// Whether it is for tests of an architecture. The two syntaxes of x86 are one machine.
    pub fn takes(&self, arch: Arch) -> bool {
        arch.tags() == self.from.tags()
    }

    fn sequence(&self, operation: &Operation) -> Option<&Sequence> {
        self.sequences.get(&Operation {
            order: operation.whole_order(),
            failure: None,
            ..operation.clone()
        })
    }

    /// Whether it says what an operation becomes.
    pub fn has_entry(&self, operation: &Operation) -> bool {
        self.sequence(operation).is_some()
    }

    /// The fences in what an operation becomes.
    pub fn fences_of(&self, operation: &Operation) -> Vec<FenceUse> {
        let Some(sequence) = self.sequence(operation) else {
            return Vec::new();
        };
        let indices = 0..sequence.templates.len();
        let fences = indices.filter_map(|index| sequence.fence_at(index, operation));
        fences.collect()
    }
}

impl Sequence {
    /// The operands that its statements name.
    fn named_operands(&self) -> Vec<Operand> {
        let is_named = |operand: &Operand| {
            let opening = format!("{{{}:", operand.word());
            self.templates.iter().any(|own| own.text.contains(&opening))
        };
        Operand::ALL.into_iter().filter(is_named).collect()
    }

    /// How many scratch registers it needs.
    fn scratch_count(&self) -> usize {
        let named = self.named_operands();
        if named.contains(&Operand::OtherScratch) {
            return 2;
        }
        usize::from(named.contains(&Operand::Scratch))
    }

    /// The statement at an index, if it is a fence, in what an operation becomes.
    fn fence_at(&self, index: usize, operation: &Operation) -> Option<FenceUse> {
        let template = &self.templates[index];
        if !template.is_fence {
            return None;
        }
        let only_fences = |templates: &[Template]| templates.iter().all(|own| own.is_fence);
        let is_first = only_fences(&self.templates[..index]);
        let is_last = only_fences(&self.templates[index..]);
        let position = match (is_first, is_last) {
            (true, true) => "for",
            (true, false) => "before",
            (false, true) => "after",
            (false, false) => "within",
        };
        Some(FenceUse {
            origin: template.origin,
            text: template.text.clone(),
            row: operation.kind.row(),
            position,
            strength: operation.strength().into(),
        })
    }
}
