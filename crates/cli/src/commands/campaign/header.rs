//! Reads the constraints that a test states in its own header.

use litmuskit_format::Span;
use litmuskit_runner::campaign::Constraints;
use litmuskit_toolkit::Loaded;

use super::file::CampaignFile;
use crate::shell::Problem;

/// A group's constraints, together with those in the header of one of its tests.
pub fn tightened(
    mut all: Constraints,
    loaded: &Loaded,
    file: &CampaignFile,
) -> Result<Constraints, Problem> {
    all.min_sockets = all.min_sockets.max(number(loaded, "min_sockets")?);
    all.min_llcs = all.min_llcs.max(number(loaded, "min_llcs")?);
    all.min_cpus = all.min_cpus.max(number(loaded, "min_cpus")?);
    all.requires_smt |= switch(loaded, "requires_smt")?;
    all.required_flags.extend(names(loaded, "required_flags"));
    all.excluded_flags.extend(names(loaded, "excluded_flags"));

    // To exclude a flag that this campaign lacks does no harm, since no profile has it.
    for name in &all.required_flags {
        if !file.contents.flags.contains_key(name) {
            let message =
                format!("it requires the flag `{name}`, which the campaign does not declare");
            return Err(refuse(loaded, message));
        }
    }
    Ok(all)
}

/// The number on a header's line, or 0 if there is no such line.
fn number(loaded: &Loaded, key: &str) -> Result<usize, Problem> {
    let Some(text) = loaded.test.info(key) else {
        return Ok(0);
    };
    let parsed = text.trim().parse();
    parsed.map_err(|_| refuse(loaded, format!("{key} must be a whole number")))
}

/// The switch on a header's line, or false if there is no such line.
fn switch(loaded: &Loaded, key: &str) -> Result<bool, Problem> {
    let Some(text) = loaded.test.info(key) else {
        return Ok(false);
    };
    let parsed = text.trim().to_ascii_lowercase().parse();
    parsed.map_err(|_| refuse(loaded, format!("{key} must be true or false")))
}

/// The names on a header's line, which commas or spaces separate.
fn names(loaded: &Loaded, key: &str) -> Vec<String> {
    let text = loaded.test.info(key).unwrap_or_default().trim();
    let names = text.split([',', ' ']).filter(|name| !name.is_empty());
    names.map(str::to_owned).collect()
}

fn refuse(loaded: &Loaded, message: String) -> Problem {
    Problem::at(&loaded.source, Span::default(), message)
}
