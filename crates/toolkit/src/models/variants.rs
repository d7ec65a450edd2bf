//! Variants: names that switch parts of a model, or in other tools change what instructions mean.

use litmuskit_format::{Name, Syntax};
use litmuskit_sim::Simulator;

/// The variant under which the events of a read-modify-write carry its tag as it is.
pub(super) const LITERAL_TAGS: &str = "lkmmv2";

/// The variant with which `cpp20` leaves out executions in which dependencies and `rf` form a
/// cycle.
pub(super) const NO_DEPENDENCY_CYCLES: &str = "no-dependency-cycles";

/// Variants that need no use in the model: each is honoured here, or asks for what is done anyway.
const KNOWN: &[&str] = &[
    LITERAL_TAGS,
    "lkmmv1",
    "mixed",
    "dontcheckmixed",
    "telechat",
    "backcompat",
    "cos-opt",
];

/// Variants that give tests a meaning that litmuskit does not model, even if the model has a part
/// for them.
const UNSUPPORTED: &[&str] = &[
    "vmsa",
    "kvm",
    "ifetch",
    "self",
    "memtag",
    "mte",
    "morello",
    "neon",
    "sve",
    "sme",
    "pac",
    "asl",
    "shadowstack",
    "unaligned",
    "success",
    "nospecialx0",
    "splittedrmw",
];

/// A set of variants, in lower case and in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Variants(Vec<Name>);

impl Variants {
    /// Adds the variants of a list, which commas or spaces separate.
    pub fn with(mut self, list: &str) -> Result<Self, Syntax> {
        for name in list.split([',', ' ', '\t']).filter(|name| !name.is_empty()) {
            let lower = name.to_ascii_lowercase();
            if UNSUPPORTED.contains(&lower.as_str()) {
                return Err(Syntax::unsupported(format!("the variant `{name}`")));
            }
            self.0.push(lower.into());
        }
        self.0.sort();
        self.0.dedup();
        Ok(self)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|own| own == name)
    }

    pub fn names(&self) -> Vec<Name> {
        self.0.clone()
    }

    /// Refuses a variant that would do nothing, since whoever set it expects another result.
    pub fn refuse_unused(&self, simulator: &Simulator) -> Result<(), Syntax> {
        for name in &self.0 {
            let is_used = KNOWN.contains(&name.as_str()) || simulator.uses_variant(name);
            if !is_used {
                return Err(Syntax::unsupported(format!(
                    "the variant `{name}`, which the model does not use"
                )));
            }
        }
        Ok(())
    }
}
