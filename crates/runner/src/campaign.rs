//! Which topology presets and which profiles of flags a test runs under.

use itertools::Itertools;

use crate::Shape;

/// Profiles are a power set, so this many flags already give 65,536.
pub const MOST_FLAGS: usize = 16;

/// A named group of settings that a profile either has or lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flag {
    /// Its name.
    pub name: String,
    /// The flags without which it makes no sense.
    pub requires: Vec<String>,
}

/// A set of flags, in the order of their declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile(pub Vec<String>);

impl std::fmt::Display for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.is_empty() {
            f.pad("default")
        } else {
            f.pad(&self.0.join("+"))
        }
    }
}

/// Every set of flags in which each has what it requires, the smallest first.
pub fn profiles(flags: &[Flag]) -> Vec<Profile> {
    let mut profiles = Vec::new();
    for set in flags.iter().powerset() {
        let names: Vec<String> = set.iter().map(|flag| flag.name.clone()).collect();
        let mut required = set.iter().flat_map(|flag| &flag.requires);
        if required.all(|name| names.contains(name)) {
            profiles.push(Profile(names));
        }
    }
    profiles
}

/// What a test, or a group of tests, asks of the cells that it runs in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints {
    /// The fewest sockets.
    pub min_sockets: usize,
    /// The fewest last-level caches.
    pub min_llcs: usize,
    /// The fewest hardware threads.
    pub min_cpus: usize,
    /// Whether cores must have several threads.
    pub requires_smt: bool,
    /// Flags that every profile must have.
    pub required_flags: Vec<String>,
    /// Flags that none may have.
    pub excluded_flags: Vec<String>,
}

/// Why a test does not run in a cell.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Skip {
    /// The preset is too small.
    #[error("{what} is {wanted}, and the preset has {has}")]
    TooFew {
        /// The constraint.
        what: &'static str,
        /// What it asks for.
        wanted: usize,
        /// What the preset has.
        has: usize,
    },
    /// The preset has one thread a core.
    #[error("it requires SMT")]
    NoSmt,
    /// The profile lacks this flag.
    #[error("it requires the flag {0}")]
    Lacks(String),
    /// The profile has this flag.
    #[error("it excludes the flag {0}")]
    Has(String),
}

impl Constraints {
    /// Whether a preset of that shape will do.
    pub fn admit_preset(&self, shape: Shape) -> Result<(), Skip> {
        at_least("min_sockets", self.min_sockets, shape.sockets)?;
        at_least("min_llcs", self.min_llcs, shape.llcs)?;
        at_least("min_cpus", self.min_cpus, shape.cpus())?;
        if self.requires_smt && shape.threads < 2 {
            return Err(Skip::NoSmt);
        }
        Ok(())
    }

    /// Whether a profile will do.
    pub fn admit_profile(&self, profile: &Profile) -> Result<(), Skip> {
        for flag in &self.required_flags {
            if !profile.0.contains(flag) {
                return Err(Skip::Lacks(flag.clone()));
            }
        }
        for flag in &self.excluded_flags {
            if profile.0.contains(flag) {
                return Err(Skip::Has(flag.clone()));
            }
        }
        Ok(())
    }
}

fn at_least(what: &'static str, wanted: usize, has: usize) -> Result<(), Skip> {
    if has < wanted {
        return Err(Skip::TooFew { what, wanted, has });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_required_flag_and_an_excluded_one_leave_two_profiles() {
        let flag = |name: &str, requires: &[&str]| Flag {
            name: name.into(),
            requires: requires.iter().map(ToString::to_string).collect(),
        };
        let all = profiles(&[
            flag("llc", &[]),
            flag("steal", &["llc"]),
            flag("borrow", &[]),
        ]);
        assert_eq!(
            all.iter().join(" "),
            "default llc borrow llc+steal llc+borrow llc+steal+borrow"
        );
        let test = Constraints {
            required_flags: vec!["llc".into()],
            excluded_flags: vec!["borrow".into()],
            ..Constraints::default()
        };
        assert_eq!(
            all.iter()
                .filter(|profile| test.admit_profile(profile).is_ok())
                .join(" "),
            "llc llc+steal"
        );
    }
}
