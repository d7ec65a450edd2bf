//! Expands a campaign into cells, one for each test, preset and profile, and the cells into runs.

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use litmuskit_format::{Span, Syntax};
use litmuskit_runner::campaign::{Constraints, Profile, Skip, profiles};
use litmuskit_runner::{Shape, Topology};
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::builtin::Shelf;

use super::file::{CampaignFile, Group};
use super::header;
use crate::commands::experiment;
use crate::models::Models;
use crate::shell::inputs::{Inputs, read_test_for};
use crate::shell::{Problem, Status};

/// Stands for all of the machine's CPUs, as a preset's shape.
const HOST: &str = "host";
/// Far more than could ever be run.
const MOST_CELLS: usize = 50_000_000;

/// A choice of CPUs.
pub struct Preset {
    pub name: String,
    pub shape: Shape,
    /// Whether it is simply the whole machine, which need not be regular.
    pub is_whole_machine: bool,
    /// Its CPUs, if the machine has them.
    pub cpus: Option<Vec<usize>>,
}

impl Preset {
    fn whole_machine(name: &str, machine: &Topology) -> Self {
        Self {
            name: name.into(),
            shape: machine.shape(),
            is_whole_machine: true,
            cpus: Some(machine.cpus()),
        }
    }
}

/// One of a campaign's tests.
pub struct CampaignTest {
    pub loaded: Loaded,
    /// Those of each group that it is in, of which there is at least one.
    constraints: Vec<Constraints>,
}

impl CampaignTest {
    /// A test runs where any of its groups wants it. If none does, the last says why.
    fn admit(&self, preset: &Preset, profile: &Profile) -> Result<(), Skip> {
        let mut verdict = Ok(());
        for constraints in &self.constraints {
            verdict = constraints.admit_preset(preset.shape);
            if verdict.is_ok() {
                verdict = constraints.admit_profile(profile);
            }
            if verdict.is_ok() {
                break;
            }
        }
        verdict
    }
}

/// The tests that share a preset and a profile, and so a log.
pub struct CampaignRun<'a> {
    /// The name of its log.
    pub log: String,
    pub preset: &'a Preset,
    pub profile: &'a Profile,
    pub tests: Vec<&'a Loaded>,
}

/// Tests x presets x profiles.
pub struct Matrix {
    pub tests: Vec<CampaignTest>,
    pub presets: Vec<Preset>,
    pub profiles: Vec<Profile>,
    machine: Shape,
}

impl Matrix {
    /// The matrix of a file on a machine. A test that cannot be read is reported and worsens
    /// `status`.
    pub fn new(
        file: &CampaignFile,
        machine: &Topology,
        status: &mut Status,
    ) -> Result<Self, Problem> {
        let presets = presets(file, machine)?;
        let tests = tests(file, status)?;
        let profiles = profiles(&file.flags());
        let cells_per_test = presets.len().saturating_mul(profiles.len());
        if tests.len().saturating_mul(cells_per_test) > MOST_CELLS {
            let limit = Syntax::Limit {
                what: "cells",
                limit: MOST_CELLS,
            };
            return Err(Problem::at(&file.source, Span::default(), limit));
        }
        Ok(Self {
            tests,
            presets,
            profiles,
            machine: machine.shape(),
        })
    }

    /// Why a cell is skipped, if it is.
    pub fn skip(&self, test: &CampaignTest, preset: &Preset, profile: &Profile) -> Option<String> {
        if let Err(skip) = test.admit(preset, profile) {
            return Some(skip.to_string());
        }
        if preset.cpus.is_none() {
            let machine = self.machine;
            return Some(format!(
                "the machine is {machine}, with no room for {}",
                preset.shape
            ));
        }
        None
    }

    /// The runs that have any test, in order. The names of their logs start with `prefix`.
    pub fn runs(&self, prefix: &str) -> Vec<CampaignRun<'_>> {
        let mut runs = Vec::new();
        for (preset, profile) in iproduct!(&self.presets, &self.profiles) {
            let tests = self
                .tests
                .iter()
                .filter(|test| self.skip(test, preset, profile).is_none())
                .map(|test| &test.loaded)
                .collect_vec();
            if !tests.is_empty() {
                runs.push(CampaignRun {
                    log: format!("{prefix}.{:02}", runs.len()),
                    preset,
                    profile,
                    tests,
                });
            }
        }
        runs
    }
}

/// The file's presets. If it has none, there is one for the whole machine.
fn presets(file: &CampaignFile, machine: &Topology) -> Result<Vec<Preset>, Problem> {
    let mut presets = Vec::new();
    for (name, text) in &file.contents.presets {
        if text.get_ref().eq_ignore_ascii_case(HOST) {
            presets.push(Preset::whole_machine(name, machine));
            continue;
        }
        let shape: Shape = text
            .get_ref()
            .parse()
            .map_err(|error| file.blame(text, error))?;
        presets.push(Preset {
            name: name.clone(),
            shape,
            is_whole_machine: false,
            cpus: machine.select(shape),
        });
    }
    if presets.is_empty() {
        presets.push(Preset::whole_machine(HOST, machine));
    }
    Ok(presets)
}

/// The tests of all the file's groups, each once.
fn tests(file: &CampaignFile, status: &mut Status) -> Result<Vec<CampaignTest>, Problem> {
    let mut by_name = IndexMap::new();
    for group in &file.contents.tests {
        let group = group.get_ref();
        for loaded in members(group, file, status)? {
            let constraints = header::tightened(group.constraints(), &loaded, file);
            if let Some(constraints) = status.absorb(constraints) {
                status.absorb(enrol(loaded, constraints, &mut by_name));
            }
        }
    }
    Ok(by_name.into_values().collect())
}

/// The tests of one group.
fn members(
    group: &Group,
    file: &CampaignFile,
    status: &mut Status,
) -> Result<Vec<Loaded>, Problem> {
    let mut tests = Vec::new();
    if let Some(conf) = &group.conf {
        let conf = file.beside_or_built_in(conf, Shelf::CONFIGURATIONS);
        for family in experiment::prepare(&conf, |_| true, status)? {
            tests.extend(family.members().cloned());
        }
    }
    let paths = group
        .paths
        .iter()
        .map(|path| file.beside(path))
        .collect_vec();
    // A campaign has no -I, so a test in C finds only the headers beside it.
    let models = Models::default();
    for path in Inputs::expand(&paths, status).tests {
        if let Some(loaded) = status.absorb(read_test_for(&path, &models)) {
            tests.push(loaded);
        }
    }
    Ok(tests)
}

/// Adds a test with one group's constraints. Another group may have added the same test already.
fn enrol(
    loaded: Loaded,
    constraints: Constraints,
    by_name: &mut IndexMap<String, CampaignTest>,
) -> Result<(), Problem> {
    let Some(known) = by_name.get_mut(&loaded.test.name) else {
        let name = loaded.test.name.clone();
        let constraints = vec![constraints];
        by_name.insert(
            name,
            CampaignTest {
                loaded,
                constraints,
            },
        );
        return Ok(());
    };
    if known.loaded.test.to_string() != loaded.test.to_string() {
        let first_file = known.loaded.source.name();
        let message = format!("{first_file} has a different test of the same name");
        return Err(Problem::at(&loaded.source, Span::default(), message));
    }
    known.constraints.push(constraints);
    Ok(())
}
