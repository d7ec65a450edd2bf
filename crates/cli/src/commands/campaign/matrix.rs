//! Expands a campaign into cells, one for each test, preset and profile, and the cells into runs.

use super::file::File;
use crate::commands::experiment;
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::{Problem, Status};
use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use litmuskit_format::{Span, Syntax};
use litmuskit_runner::gauntlet::{Constraints, Profile, profiles};
use litmuskit_runner::{Shape, Topology};

/// Stands for all of the machine's CPUs, as a preset's shape.
const HOST: &str = "host";
/// Far more than could ever be run.
const MOST_CELLS: usize = 50_000_000;

/// A choice of CPUs.
pub struct Preset {
    pub name: String,
    pub shape: Shape,
    /// Whether it is simply the whole machine, which need not be regular.
    pub whole: bool,
    /// Its CPUs, if the machine has them.
    pub cpus: Option<Vec<usize>>,
}

/// A test, and the constraints of each group that it is in.
pub struct Entry {
    pub loaded: Loaded,
    constraints: Vec<Constraints>,
}

/// The tests that share a preset and a profile, and so a log.
pub struct Run<'a> {
    pub preset: &'a Preset,
    pub profile: &'a Profile,
    pub tests: Vec<&'a Loaded>,
}

/// Tests x presets x profiles.
pub struct Matrix {
    pub tests: Vec<Entry>,
    pub presets: Vec<Preset>,
    pub profiles: Vec<Profile>,
    machine: Shape,
}

impl Matrix {
    /// The matrix of a file on a machine. A test that cannot be read is reported and worsens
    /// `status`.
    pub fn new(file: &File, machine: &Topology, status: &mut Status) -> Result<Self, Problem> {
        let whole = |name: &str| Preset {
            name: name.into(),
            shape: machine.shape(),
            whole: true,
            cpus: Some(machine.cpus()),
        };
        let mut presets = Vec::new();
        for (name, text) in &file.contents.presets {
            presets.push(match text.get_ref().parse() {
                _ if text.get_ref().eq_ignore_ascii_case(HOST) => whole(name),
                Ok(shape) => Preset {
                    name: name.clone(),
                    shape,
                    whole: false,
                    cpus: machine.select(shape),
                },
                Err(error) => return Err(file.blame(text, error)),
            });
        }
        presets.extend(presets.is_empty().then(|| whole(HOST)));
        let (tests, profiles) = (tests(file, status)?, profiles(&file.flags()));
        if tests
            .len()
            .saturating_mul(presets.len())
            .saturating_mul(profiles.len())
            > MOST_CELLS
        {
            return Err(Problem::at(
                &file.source,
                Span::default(),
                Syntax::Limit {
                    what: "cells",
                    limit: MOST_CELLS,
                },
            ));
        }
        Ok(Self {
            tests,
            presets,
            profiles,
            machine: machine.shape(),
        })
    }

    /// Why a cell is skipped, if it is. A test runs where any of its groups wants it.
    pub fn skip(&self, entry: &Entry, preset: &Preset, profile: &Profile) -> Option<String> {
        let verdicts = entry
            .constraints
            .iter()
            .map(|it| it.admit_preset(preset.shape).and(it.admit_profile(profile)));
        match verdicts.reduce(Result::or) {
            Some(Err(skip)) => Some(skip.to_string()),
            _ => preset.cpus.is_none().then(|| {
                format!(
                    "the machine is {}, with no room for {}",
                    self.machine, preset.shape
                )
            }),
        }
    }

    /// The runs that have any test, in the order of their logs.
    pub fn runs(&self) -> Vec<Run<'_>> {
        let runs = iproduct!(&self.presets, &self.profiles).map(|(preset, profile)| {
            let kept = self
                .tests
                .iter()
                .filter(|entry| self.skip(entry, preset, profile).is_none());
            Run {
                preset,
                profile,
                tests: kept.map(|entry| &entry.loaded).collect(),
            }
        });
        runs.filter(|run| !run.tests.is_empty()).collect()
    }
}

fn tests(file: &File, status: &mut Status) -> Result<Vec<Entry>, Problem> {
    let mut entries: IndexMap<String, Entry> = IndexMap::new();
    for group in file.contents.tests.iter().map(toml::Spanned::get_ref) {
        let mut tests = Vec::new();
        if let Some(conf) = &group.conf {
            let families =
                experiment::prepare(&file.beside_or_built_in(conf, "conf"), |_| true, status)?;
            tests.extend(
                families
                    .iter()
                    .flat_map(experiment::Family::members)
                    .cloned()
                    .map(Ok),
            );
        }
        let paths = group
            .paths
            .iter()
            .map(|path| file.beside(path))
            .collect_vec();
        tests.extend(
            Inputs::expand(&paths, status)
                .tests
                .iter()
                .map(|path| Loaded::read(path)),
        );
        for loaded in tests {
            status.absorb(loaded.and_then(|loaded| {
                let constraints = tightened(group.constraints(), &loaded, file)?;
                match entries.get_mut(&loaded.test.name) {
                    Some(entry) if entry.loaded.test.to_string() == loaded.test.to_string() => {
                        entry.constraints.push(constraints)
                    }
                    Some(entry) => {
                        let message = format!(
                            "{} has a different test of the same name",
                            entry.loaded.source.name()
                        );
                        return Err(Problem::at(&loaded.source, Span::default(), message));
                    }
                    None => {
                        _ = entries.insert(
                            loaded.test.name.clone(),
                            Entry {
                                loaded,
                                constraints: vec![constraints],
                            },
                        )
                    }
                }
                Ok(())
            }));
        }
    }
    Ok(entries.into_values().collect())
}

/// A group's constraints, together with those in a test's own header.
fn tightened(mut all: Constraints, loaded: &Loaded, file: &File) -> Result<Constraints, Problem> {
    let bad = |message: String| Problem::at(&loaded.source, Span::default(), message);
    let text = |key| loaded.test.info(key).map(str::trim);
    for (key, least) in [
        ("min_sockets", &mut all.min_sockets),
        ("min_llcs", &mut all.min_llcs),
        ("min_cpus", &mut all.min_cpus),
    ] {
        let own = text(key)
            .map_or(Ok(0), str::parse)
            .map_err(|_| bad(format!("{key} must be a whole number")))?;
        *least = own.max(*least);
    }
    let smt = text("requires_smt").map_or(Ok(false), |text| text.to_ascii_lowercase().parse());
    all.requires_smt |= smt.map_err(|_| bad("requires_smt must be true or false".into()))?;
    for (key, flags) in [
        ("required_flags", &mut all.required_flags),
        ("excluded_flags", &mut all.excluded_flags),
    ] {
        flags.extend(
            text(key)
                .unwrap_or_default()
                .split([',', ' '])
                .filter(|name| !name.is_empty())
                .map(str::to_owned),
        );
    }
    match all
        .required_flags
        .iter()
        .find(|name| !file.contents.flags.contains_key(*name))
    {
        Some(name) => Err(bad(format!(
            "it requires the flag `{name}`, which the campaign does not declare"
        ))),
        None => Ok(all),
    }
}
