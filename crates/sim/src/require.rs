//! Rewrites a test's condition so that it requires a model's states.

use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_format::log::{Gap, Record};
use litmuskit_format::{Condition, Prop, Quantifier, Span, Value};

/// Why no condition can say what the model allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unrequirable {
    /// The states are not all known.
    #[error("a loop's bound was reached, so the model's states are not all known: raise -unroll")]
    Cut,
    /// A processor may have more states.
    #[error(
        "a conditional store is to other bytes than were reserved, so a processor may rightly show more states"
    )]
    StrayStore,
    /// A state has a value that no constant stands for.
    #[error("a state holds a value that only justifies itself, which no condition can name")]
    Unresolved,
}

/// `test`, with a `forall` condition that holds for exactly the states of its `record`. It observes
/// the same places.
pub fn require(test: &Test, record: &Record) -> Result<Test, Unrequirable> {
    let states = record.rows.iter().map(|row| &row.values[..]).collect_vec();
    if record.cut {
        return Err(Unrequirable::Cut);
    }
    if record.gap() == Some(Gap::StrayStore) {
        return Err(Unrequirable::StrayStore);
    }
    if states
        .iter()
        .copied()
        .flatten()
        .any(|value| matches!(value, Value::Unresolved(_)))
    {
        return Err(Unrequirable::Unresolved);
    }
    let mut required = test.clone();
    required.condition = Condition {
        quantifier: Quantifier::Forall,
        prop: Prop::exactly(&record.places, &states),
    };
    // The hash covers places as they are spelt, and the record's may be other names for them, or
    // absent.
    let spelt = |test: &Test| {
        test.observed()
            .into_iter()
            .map(|(place, _)| place.clone())
            .sorted()
            .dedup()
            .collect_vec()
    };
    if spelt(&required) != spelt(test) {
        required.locations = spelt(test)
            .into_iter()
            .map(|place| (place, Span::default()))
            .collect();
        if test.info("Hash").is_none() {
            required.info.push(("Hash".into(), test.hash()));
        }
    }
    Ok(required)
}
