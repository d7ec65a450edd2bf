//! The keys of a mapping's tables, which say what operations an entry is for.

use litmuskit_arch::Arch;
use litmuskit_arch::ir::Width;
use litmuskit_format::Name;

use crate::operation::{Combination, Operation, OperationKind, Order};
use crate::template::width_named;

/// The word that says nothing, and so lets an entry be for every operation.
const ANY: &str = "any";

/// Some words of each sort. An operation fits if, for each sort that has words, it has one of them.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// The names of orders and of fences.
    strengths: Vec<Name>,
    widths: Vec<Width>,
    combinations: Vec<Combination>,
    uses: Vec<bool>,
}

/// The names of the fences of an architecture, in lower case. They are its tags that no access has.
pub fn fence_names(arch: Arch) -> impl Iterator<Item = Name> {
    let vocabulary = arch.idioms().map(|idioms| idioms.vocabulary());
    let is_fence = move |tag: &&&str| {
        let mut fences = vocabulary.iter().flat_map(|own| own.fences);
        fences.any(|fence| fence.eq_ignore_ascii_case(tag))
    };
    let tags = arch.tags().iter().filter(is_fence);
    tags.map(|tag| tag.to_ascii_lowercase().into())
}

impl Selector {
    /// Reads the words of a key, for a source architecture. The error is a word that means nothing.
    pub fn parse(key: &str, source: Arch) -> Result<Self, String> {
        let mut selector = Self::default();
        let key = key.to_ascii_lowercase();
        for word in key.split([' ', '\t', ',']).filter(|word| !word.is_empty()) {
            let is_order = Order::ALL.iter().any(|order| order.word() == word);
            if is_order || fence_names(source).any(|name| name == word) {
                selector.strengths.push(word.into());
            } else if let Some(width) = width_named(word) {
                selector.widths.push(width);
            } else if let Some(&own) = Combination::ALL.iter().find(|own| own.word() == word) {
                selector.combinations.push(own);
            } else if word == "used" || word == "unused" {
                selector.uses.push(word == "used");
            } else if word != ANY {
                return Err(word.into());
            }
        }
        Ok(selector)
    }

    pub fn fits(&self, operation: &Operation) -> bool {
        let combination = match operation.kind {
            OperationKind::Fetch(combination) => Some(combination),
            _ => None,
        };
        is_among(Some(operation.strength().into()), &self.strengths)
            && is_among(operation.width, &self.widths)
            && is_among(combination, &self.combinations)
            && is_among(operation.is_used, &self.uses)
    }
}

fn is_among<T: PartialEq>(own: Option<T>, words: &[T]) -> bool {
    words.is_empty() || own.is_some_and(|own| words.contains(&own))
}
