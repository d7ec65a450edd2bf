//! Runs the experiment's tests a family at a time, going on from where an earlier start of the same
//! experiment stopped.
//!
//! Until all have run, each family's log waits in a subfolder of `unfinished`, and the results in
//! the folder itself stay those of the last experiment that finished. The subfolder is named after
//! the tests, the settings and the machine. So an experiment that differs in any of them neither
//! takes up those logs nor destroys them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use litmuskit_format::log::{Record, Sum};
use litmuskit_runner::settings::Layers;
use litmuskit_toolkit::experiment::{TestFamily, run_family};

use super::testbed::HardwareTestbed;
use crate::hardware::TestMachine;
use crate::hardware::runs::{Lock, Manifest, PlannedRun, StoredRuns};
use crate::shell::folder::digest;
use crate::shell::output::file_stem;
use crate::shell::progress::progress;
use crate::shell::{Problem, Status, note};

const UNFINISHED: &str = "unfinished";
const MANIFEST: &str = "experiment.json";
/// How much of a digest names a subfolder.
const NAME_LENGTH: usize = 12;

/// The runs of one experiment on one machine.
pub struct Measurement<'a> {
    families: &'a [TestFamily],
    layers: &'a Layers,
    /// A run for each family, in the same order.
    runs: StoredRuns<'a>,
    subfolder: PathBuf,
}

impl<'a> Measurement<'a> {
    /// Begins it, or takes it up again, in the experiment's `folder`.
    pub fn open(
        families: &'a [TestFamily],
        layers: &'a Layers,
        machine: &TestMachine,
        folder: &Path,
        lock: &'a Lock,
    ) -> Result<Self, Problem> {
        let run_of = |family: &TestFamily| PlannedRun {
            log: file_stem(&family.initial.test.name) + ".part",
            settings: layers.given(),
            tests: family
                .members()
                .map(|loaded| loaded.test.name.clone())
                .collect(),
        };
        let tests = families.iter().flat_map(TestFamily::members).collect_vec();
        let plan = Manifest::new(families.iter().map(run_of).collect(), &tests);
        let launch = &layers.settings().launch;
        let place = if launch.is_empty() {
            machine.host.description.clone()
        } else {
            launch.join(" ")
        };
        let identity = digest([plan.to_json()?, place.into_bytes()].concat());
        let subfolder = folder.join(UNFINISHED).join(&identity[..NAME_LENGTH]);
        let runs = StoredRuns::open(&subfolder.join(MANIFEST), plan, lock)?;
        Ok(Self {
            families,
            layers,
            runs,
            subfolder,
        })
    }

    /// How far it has got, in words.
    fn progress_so_far(&self) -> Option<String> {
        let runs = self.runs.all().iter();
        let done = runs.filter(|run| self.runs.is_done(run)).count();
        if done == 0 {
            return None;
        }
        let all = self.families.len();
        Some(format!(
            "{done} of {all} initial tests and their hardened forms"
        ))
    }

    /// Runs the families that are left, and gives the results of all. `allowed` is what the model
    /// says of the tests.
    pub fn finish(
        &self,
        allowed: &[Record],
        machine: &mut TestMachine,
        status: &mut Status,
    ) -> Result<Vec<Record>, Problem> {
        if let Some(done) = self.progress_so_far() {
            note(format_args!("Resuming: {done} are already done"));
        }
        if let Err(problem) = self.run_the_rest(allowed, machine, status) {
            if let Some(done) = self.progress_so_far() {
                let subfolder = self.subfolder.display();
                note(format_args!(
                    "The results of {done} are in {subfolder}; the same command goes on from \
                     there"
                ));
            }
            return Err(problem);
        }
        let mut records = Vec::new();
        for run in self.runs.all() {
            records.append(&mut self.runs.results(run, status));
        }
        Ok(records)
    }

    fn run_the_rest(
        &self,
        allowed: &[Record],
        machine: &mut TestMachine,
        status: &mut Status,
    ) -> Result<(), Problem> {
        let holds: HashMap<_, _> = allowed
            .iter()
            .map(|record| (&record.name, record.holds()))
            .collect();
        let bar = progress("Running", self.families.len());
        for (family, run) in bar.wrap_iter(self.families.iter().zip(self.runs.all())) {
            if self.runs.is_done(run) {
                continue;
            }
            let name = &family.initial.test.name;
            bar.set_message(name.clone());
            // The initial test requires SC, so it holds if the model allows it nothing else.
            let is_always_sc = holds.get(name) == Some(&true);
            let may_show_weak = !is_always_sc && machine.has_several_cpus(self.layers);
            let mut testbed = HardwareTestbed {
                machine,
                layers: self.layers,
                status,
                sum: Sum::default(),
            };
            run_family(&mut testbed, family, may_show_weak)?;
            let results = run.tests.iter().filter_map(|name| testbed.sum.get(name));
            let records = results.cloned().collect_vec();
            self.runs.keep(run, &records)?;
        }
        bar.finish_and_clear();
        Ok(())
    }

    /// Removes its subfolder, once the results are kept elsewhere.
    pub fn discard(self) -> Result<(), Problem> {
        self.runs.discard()?;
        // Either fails, as it should, while anything else is in it.
        for folder in self.subfolder.ancestors().take(2) {
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }
}
