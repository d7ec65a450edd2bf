//! Finds the checks of a model that the options ask it to do without.

use litmuskit_cat::{Model, Skipped};
use litmuskit_format::Name;

use super::ModelOptions;
use crate::Cause;

/// What herdtools7's models call an axiom, and what the built-in ones call the same axiom.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("atom", &["atomicity"]),
    ("atomic", &["atomicity"]),
    ("Atomic", &["atomicity"]),
    ("Coherence", &["coherence"]),
    ("internal", &["coherence", "internal-visibility"]),
    ("uniproc", &["coherence", "sc-per-location"]),
    ("scperlocation", &["sc-per-location"]),
    ("thinair", &["no-thin-air"]),
    ("scXX", &["reservation-order"]),
    ("sc", &["sequential-consistency"]),
    ("SC", &["sc"]),
    ("tso", &["total-store-order"]),
    ("external", &["total-store-order", "external-visibility"]),
    ("Model", &["global-memory-order"]),
];

/// The one of a model's `checks` that a user means by `name`.
fn meant<'a>(name: &str, checks: &'a [Name]) -> Option<&'a Name> {
    if let Some(check) = checks.iter().find(|check| *check == name) {
        return Some(check);
    }
    let (_, own_names) = OTHER_NAMES.iter().find(|(other, _)| *other == name)?;
    checks
        .iter()
        .find(|check| own_names.contains(&check.as_str()))
}

/// The model without the checks that the options name, as far as it has them.
pub(super) fn skip(model: Model, options: &ModelOptions) -> Model {
    let checks = model.check_names();
    let found = options
        .skipchecks
        .iter()
        .filter_map(|name| meant(name, &checks));
    model.skipping(Skipped {
        names: found.cloned().collect(),
        all_axioms: options.through == Some(true),
    })
}

/// Refuses a name that would skip nothing, since whoever gave it expects another result.
pub(super) fn refuse_unknown(model: &Model, options: &ModelOptions) -> Result<(), Cause> {
    for name in &options.skipchecks {
        let checks = model.check_names();
        if meant(name, &checks).is_none() {
            let name = name.clone();
            return Err(Cause::UnknownCheck { name, checks });
        }
    }
    Ok(())
}
