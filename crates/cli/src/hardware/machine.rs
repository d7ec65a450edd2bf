//! Where tests run: on this machine, or on one that a launch command reaches.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use litmuskit_format::Value;
use litmuskit_format::log::Record;
use litmuskit_runner::settings::Layers;
use litmuskit_runner::{Host, Runner, Settings, Ways, os};
use litmuskit_sim::Mode;
use litmuskit_toolkit::Loaded;

use super::compiled::CompiledTests;
use super::launch::Launched;
use super::test_layers;
use crate::models::Models;
use crate::shell::{Problem, guard, note};

/// How long the SC states of a test may take to find. They only steer the tuner, so a run can do
/// without them.
const SC_TIME: Duration = Duration::from_millis(100);

/// The variable with which Linux tries how tests are run on another system.
const IMITATED: &str = "LITMUSKIT_IMITATE";

/// The result of one test, or a problem that costs only that test.
pub type TestResult = Result<Record, Problem>;

/// Where tests run.
pub struct TestMachine {
    /// This machine.
    pub host: Host,
    sc: Models,
    is_interrupted: Arc<AtomicBool>,
    compiled: CompiledTests,
    /// The other machine, once a test has been sent there.
    launched: Option<Launched>,
    /// The notes already printed: each is printed once.
    said: HashSet<String>,
}

impl TestMachine {
    /// From here on the first Ctrl-C ends the running test early, and only the second ends the
    /// process.
    pub fn new() -> Result<Self, Problem> {
        Ok(Self {
            is_interrupted: os::catch_interruptions().map_err(Problem::new)?,
            host: host()?,
            sc: Models::yardstick(),
            compiled: CompiledTests::default(),
            launched: None,
            said: HashSet::new(),
        })
    }

    /// Fails once the user has interrupted.
    pub fn may_go_on(&self) -> Result<(), Problem> {
        if self.is_interrupted.load(Ordering::Relaxed) {
            return Err(Problem::new("interrupted"));
        }
        Ok(())
    }

    /// Compiles together those of the next tests that are in C, which is quicker than one by one. It
    /// forgets any others.
    pub fn compile_ahead(&mut self, tests: &[&Loaded], batch: &Layers) {
        let settings = batch.settings();
        if !settings.launch.is_empty() {
            return;
        }
        let runner = Runner {
            host: &self.host,
            settings,
            stop: &|| self.is_interrupted.load(Ordering::Relaxed),
        };
        self.compiled.replace_with(tests, &runner);
    }

    /// Runs a test under the batch's settings and its own. The outer error, a launch that has died,
    /// ends the batch.
    pub fn run(&mut self, loaded: &Loaded, batch: &Layers) -> Result<TestResult, Problem> {
        let layers = match test_layers(batch, loaded) {
            Ok(layers) => layers,
            Err(problem) => return Ok(Err(problem)),
        };
        for (name, reason) in layers.without_effect() {
            self.say(&format!("`{name}` has no effect: {reason}"));
        }
        let command = &layers.settings().launch;
        if command.is_empty() {
            return Ok(self.run_here(loaded, layers.settings(), || false));
        }
        let launched = match &mut self.launched {
            Some(launched) => launched,
            None => self.launched.insert(Launched::start(command)?),
        };
        launched.run(loaded, &layers, &self.is_interrupted)
    }

    /// Whether a weak outcome can appear at all. A machine that is launched is taken to be large
    /// enough.
    pub fn has_several_cpus(&self, layers: &Layers) -> bool {
        let settings = layers.settings();
        !settings.launch.is_empty() || self.host.cpus(settings).len() > 1
    }

    /// Runs a test on this machine, until its end, an interruption, or `is_abandoned`.
    pub(super) fn run_here(
        &mut self,
        loaded: &Loaded,
        settings: &Settings,
        is_abandoned: fn() -> bool,
    ) -> TestResult {
        self.note_cpus(settings);
        let stop = || self.is_interrupted.load(Ordering::Relaxed) || is_abandoned();
        let runner = Runner {
            host: &self.host,
            settings,
            stop: &stop,
        };
        guard(loaded.source.name(), || {
            // This comes first, so that a test of the kernel is refused as one.
            let compiled = self.compiled.get(loaded, &runner)?;
            // This refuses the variants whose meaning a run would not have.
            self.sc.lower(loaded)?;
            let mut sc_states = None;
            if self.host.runs(&loaded.test) {
                sc_states = find_sc_states(&self.sc, loaded);
            }
            let result = match compiled {
                Some(compiled) => runner.run_compiled(compiled, sc_states.as_ref()),
                None => runner.run(&loaded.test, sc_states.as_ref()),
            };
            result.map_err(Problem::within(&loaded.source))
        })
    }

    /// Says so if there are fewer CPUs than the settings ask for, or only one.
    fn note_cpus(&mut self, settings: &Settings) {
        let asked = match settings.avail {
            0 => settings.cpus.len(),
            avail => avail,
        };
        let cpus = self.host.cpus(settings).len();
        // With none at all, the run fails and says why.
        if cpus > 0 && cpus < asked {
            self.say(&format!(
                "the settings ask for {asked} CPUs; using the {cpus} available"
            ));
        }
        if cpus == 1 {
            self.say("with one CPU, threads take turns and no weak outcome can appear");
        }
    }

    fn say(&mut self, message: &str) {
        let is_new = self.said.insert(message.to_owned());
        if is_new {
            note(format_args!("note: {message}"));
        }
    }
}

/// This machine, with the ways of another system if [`IMITATED`] names one.
fn host() -> Result<Host, Problem> {
    let mut host = Host::detect();
    let Some(name) = std::env::var_os(IMITATED) else {
        return Ok(host);
    };
    host.ways = match name.to_str() {
        Some("macos") => Ways::MACOS,
        Some("windows") => Ways::WINDOWS,
        Some("large-pages") => Ways::LARGE_PAGES,
        _ => {
            let rule = format!("{IMITATED} must be macos, windows or large-pages");
            return Err(Problem::new(rule));
        }
    };
    Ok(host)
}

/// All the states that a test has under SC, if they can be found quickly.
fn find_sc_states(sc: &Models, loaded: &Loaded) -> Option<HashSet<Vec<Value>>> {
    let mut simulation = sc.simulation(loaded, Mode::States).ok()?;
    simulation.options = sc.options_within(loaded, Mode::States, SC_TIME);
    let record = simulation.states().ok()?;
    if record.cut {
        return None;
    }
    Some(record.rows.into_iter().map(|row| row.values).collect())
}
