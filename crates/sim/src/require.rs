//! Rewrites a test's condition so that it requires a model's states.

use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_format::log::{Gap, Record};
use litmuskit_format::{Condition, Place, Prop, Quantifier, Span, Value};

/// Why no condition can say what the model allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unrequirable {
    /// The states are not all known.
    #[error("a loop's bound was reached, so the model's states are not all known: raise -unroll")]
    Cut,
    /// A processor may have more states.
    #[error(
        "a conditional store is to other bytes than were reserved, so a processor may \
         rightly show more states"
    )]
    StrayStore,
    /// A state has a value that no constant stands for.
    #[error("a state holds a value that only justifies itself, which no condition can name")]
    Unresolved,
}

/// `test`, with a `forall` condition that holds for exactly the states of its `record`. It observes
/// the same places.
pub fn require(test: &Test, record: &Record) -> Result<Test, Unrequirable> {
    if record.cut {
        return Err(Unrequirable::Cut);
    }
    if record.gap() == Some(Gap::StrayStore) {
        return Err(Unrequirable::StrayStore);
    }
    let states = record.rows.iter().map(|row| &row.values[..]).collect_vec();
    let mut values = states.iter().copied().flatten();
    if values.any(|value| matches!(value, Value::Unresolved(_))) {
        return Err(Unrequirable::Unresolved);
    }
    let mut required = test.clone();
    required.condition = Condition {
        quantifier: Quantifier::Forall,
        prop: Prop::exactly(&record.places, &states),
    };
    // A test's hash covers its observed places as they are spelt. The new condition may spell them
    // differently or leave some out, so then the old places and the old hash are written in.
    let places = observed_places(test);
    if observed_places(&required) != places {
        required.locations = places
            .into_iter()
            .map(|place| (place, Span::default()))
            .collect();
        if test.info("Hash").is_none() {
            required.info.push(("Hash".into(), test.hash()));
        }
    }
    Ok(required)
}

/// The places that a test observes, as it spells them, in order and each once.
fn observed_places(test: &Test) -> Vec<Place> {
    let observed = test.observed();
    let places = observed.iter().map(|mention| mention.place.clone());
    places.sorted().dedup().collect()
}
