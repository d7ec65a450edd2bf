//! Does a campaign's runs that are not done yet, and keeps their results in its folder.

use std::collections::HashSet;
use std::path::Path;

use itertools::{Itertools, izip};
use litmuskit_format::log::{Record, Sum};
use litmuskit_runner::settings::Layers;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::report::{NamedResults, ReportContents};

use super::file::CampaignFile;
use super::matrix::{CampaignRun, Matrix};
use super::upgrade;
use crate::commands::report;
use crate::hardware::runs::{Lock, Manifest, PlannedRun, StoredRuns};
use crate::hardware::{TestMachine, publish};
use crate::shell::folder::Folder;
use crate::shell::inputs::Inputs;
use crate::shell::progress::progress;
use crate::shell::{Problem, Status, note, warn};

const MANIFEST: &str = "campaign.json";

/// A campaign that is ready to run.
pub struct Campaign<'a> {
    pub file: &'a CampaignFile,
    pub matrix: &'a Matrix,
    pub runs: &'a [CampaignRun<'a>],
    /// The settings that all its runs start from.
    pub layers: &'a Layers,
}

impl Campaign<'_> {
    /// Runs it in the folder at `path`, and ends with its tables. `status` is that so far.
    pub fn execute(&self, path: &Path, json: bool, mut status: Status) -> Result<Status, Problem> {
        if self.runs.is_empty() {
            return Err(Problem::new(
                "every cell of the campaign is skipped; -list says why",
            ));
        }
        self.warn_of_idle_tests();
        let tests = self
            .matrix
            .tests
            .iter()
            .map(|test| &test.loaded)
            .collect_vec();
        let mut run_layers = Vec::new();
        let mut planned = Vec::new();
        for run in self.runs {
            let layers = self.layers_for(run)?;
            planned.push(plan(run, &layers));
            run_layers.push(layers);
        }

        let lock = Lock::take(path)?;
        let mut folder = self.open_folder(path, &tests)?;
        let manifest = Manifest::new(planned, &tests);
        let stored = StoredRuns::open(&path.join(MANIFEST), manifest, &lock)?;
        folder.write(&self.variations_file(), self.variations(stored.all()))?;
        // While a run is missing, an earlier sum and its tables would pass for those of the whole
        // campaign.
        if !stored.all().iter().all(|run| stored.is_done(run)) {
            folder.remove_stale()?;
        }

        let mut machine = TestMachine::new()?;
        for (run, layers, planned) in izip!(self.runs, &run_layers, stored.all()) {
            let log = &run.log;
            if stored.is_done(planned) {
                note(format_args!("{log}: already done"));
                continue;
            }
            note(format_args!(
                "{log}: preset {}, profile {}",
                run.preset.name, run.profile
            ));
            let records = execute_run(run, layers, &mut machine, &mut status)?;
            stored.keep(planned, &records)?;
        }

        let parts = results_of_each(self.runs, &stored, &mut status);
        let whole = NamedResults::new(self.file.name(), sum_of(&parts, &mut status));
        folder.write(&self.sum_file(), whole.records.iter().join(""))?;
        let contents = ReportContents {
            title: &self.file.name(),
            tests: &tests,
            columns: vec![whole],
            parts,
        };
        publish::conclude(&contents, folder, json, status)
    }

    fn warn_of_idle_tests(&self) {
        let running = self.runs.iter().flat_map(|run| &run.tests);
        let running: HashSet<_> = running.map(|loaded| &loaded.test.name).collect();
        for test in &self.matrix.tests {
            let name = &test.loaded.test.name;
            if !running.contains(name) {
                warn(Problem::new(format!(
                    "{name} is skipped in every cell; -list says why"
                )));
            }
        }
    }

    /// The settings of one run: the campaign's, under the run's preset and flags.
    fn layers_for(&self, run: &CampaignRun) -> Result<Layers, Problem> {
        let mut layers = self.layers.clone();
        if !run.preset.is_whole_machine {
            let shape = run.preset.shape.to_string();
            layers
                .set("preset", &shape, &self.file.origin())
                .map_err(Problem::new)?;
        }
        for flag in &run.profile.0 {
            let settings = &self.file.contents.flags[flag].settings;
            self.file.apply(settings, &mut layers)?;
        }
        Ok(layers)
    }

    /// Opens the campaign's folder, and upgrades it if an earlier release wrote it.
    fn open_folder(&self, path: &Path, tests: &[&Loaded]) -> Result<Folder, Problem> {
        let mut folder = Folder::create(path, "campaign", &Inputs::default())?;
        let was_upgraded = upgrade::from_version_1(&path.join(MANIFEST), tests)?;
        if was_upgraded {
            folder.adopt(&self.variations_file())?;
            folder.adopt(&self.sum_file())?;
            folder.adopt(publish::TABLES)?;
            folder.adopt(report::FILE_NAME)?;
        }
        Ok(folder)
    }

    /// The file for the sum of all the logs.
    fn sum_file(&self) -> String {
        format!("{}.X", self.file.prefix())
    }

    /// The file for the [variations](Self::variations), which must not be that of the tables.
    fn variations_file(&self) -> String {
        let campaign = self.file.name();
        let name = format!("{campaign}.txt");
        if name.eq_ignore_ascii_case(publish::TABLES) {
            return format!("{campaign}-runs.txt");
        }
        name
    }

    /// The record of what each run varies.
    fn variations(&self, planned: &[PlannedRun]) -> String {
        // The numbers of another machine's CPUs are not known here.
        let is_here = self.layers.settings().launch.is_empty();
        let mut text = String::new();
        for (run, planned) in self.runs.iter().zip(planned) {
            let mut place = run.preset.shape.to_string();
            if is_here && let Some(cpus) = &run.preset.cpus {
                place += &format!(", CPUs {}", cpus.iter().join(","));
            }
            text += &format!(
                "{}: preset {} ({place}); profile {}; {} tests; {}\n",
                run.log,
                run.preset.name,
                run.profile,
                run.tests.len(),
                planned.settings
            );
        }
        text
    }
}

fn plan(run: &CampaignRun, layers: &Layers) -> PlannedRun {
    let mut settings = layers.given();
    if let Some(command) = layers.given_compiler() {
        settings += &format!(" cc={command}");
    }
    PlannedRun {
        log: run.log.clone(),
        settings: settings.trim_start().into(),
        tests: run
            .tests
            .iter()
            .map(|loaded| loaded.test.name.clone())
            .collect(),
    }
}

/// Does one run. If it is interrupted it gives no results, and is done again from its start.
fn execute_run(
    run: &CampaignRun,
    layers: &Layers,
    machine: &mut TestMachine,
    status: &mut Status,
) -> Result<Vec<Record>, Problem> {
    let mut records = Vec::new();
    let bar = progress("Running", run.tests.len());
    machine.compile_ahead(&run.tests, layers);
    for loaded in bar.wrap_iter(run.tests.iter()) {
        bar.set_message(loaded.test.name.clone());
        if let Some(record) = status.absorb(machine.run(loaded, layers)?) {
            records.push(record);
        }
        machine.may_go_on()?;
    }
    Ok(records)
}

/// The results of every run, under the name of its log, and with its preset and flags.
fn results_of_each(
    runs: &[CampaignRun],
    stored: &StoredRuns,
    status: &mut Status,
) -> Vec<NamedResults> {
    let mut parts = Vec::new();
    for (described, run) in runs.iter().zip(stored.all()) {
        let name = run.log.clone();
        let records = stored.results(run, status);
        if stored.is_done(run) && records.len() < run.tests.len() {
            note(format_args!(
                "note: remove {name} to have that run done again"
            ));
        }
        let CampaignRun {
            preset, profile, ..
        } = described;
        let note = Some(format!("preset {}, flags {profile}", preset.name));
        parts.push(NamedResults {
            name,
            note,
            records,
        });
    }
    parts
}

fn sum_of(parts: &[NamedResults], status: &mut Status) -> Vec<Record> {
    let mut sum = Sum::default();
    for record in parts.iter().flat_map(|part| &part.records) {
        if let Err(error) = sum.add(record.clone()) {
            status.report(Problem::new(error));
        }
    }
    sum.records().to_vec()
}
