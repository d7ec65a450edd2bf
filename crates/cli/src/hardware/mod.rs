//! What the commands that run tests share: settings, interruption, and the machine, be it this one
//! or another.

pub mod check;
pub mod export;
pub mod launch;
pub mod logs;
mod options;
pub mod publish;
pub mod runs;

pub use options::SettingOptions;

use crate::models::Models;
use crate::shell::inputs::Loaded;
use crate::shell::{Problem, guard, note};
use launch::Launched;
use litmuskit_arch::Program;
use litmuskit_format::Value;
use litmuskit_format::log::Record;
use litmuskit_runner::settings::{Layers, Origin};
use litmuskit_runner::{Host, Runner, Settings};
use litmuskit_sim::Mode;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// The header line in which a test overrides settings.
const SETTINGS_LINE: &str = "Settings";

/// How long the SC states of a test may take to find. They only steer the tuner, so a run can do
/// without them.
const SC_TIME: Duration = Duration::from_millis(100);

/// The settings for one test: the batch's, which stay as they are, under the test's own.
pub fn test_layers(batch: &Layers, loaded: &Loaded) -> Result<Layers, Problem> {
    let mut layers = batch.clone();
    let text = loaded.test.info(SETTINGS_LINE).unwrap_or_default();
    layers.assignments(text, &Origin::Test).map_err(|error| {
        let line = loaded
            .source
            .text()
            .lines()
            .position(|line| line.contains('=') && line.contains(text));
        Problem::at(
            &loaded.source,
            options::line_span(&loaded.source, line.unwrap_or(0) + 1),
            error,
        )
    })?;
    Ok(layers)
}

/// Where tests run.
pub struct Machine {
    /// This machine.
    pub host: Host,
    sc: Models,
    stop: Arc<AtomicBool>,
    launched: Option<Launched>,
    /// The notes already printed: each is printed once.
    said: HashSet<String>,
}

impl Machine {
    /// From here on the first Ctrl-C ends the running test early, and only the second ends the
    /// process.
    pub fn new() -> Result<Self, Problem> {
        let stop = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register_conditional_default(SIGINT, stop.clone())
            .map_err(Problem::new)?;
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, stop.clone()).map_err(Problem::new)?;
        }
        Ok(Self {
            host: Host::detect(),
            sc: Models::named("sc")?,
            stop,
            launched: None,
            said: HashSet::new(),
        })
    }

    /// Fails once the user has interrupted.
    pub fn may_go_on(&self) -> Result<(), Problem> {
        if self.stop.load(Ordering::Relaxed) {
            Err(Problem::new("interrupted"))
        } else {
            Ok(())
        }
    }

    /// Runs a test under the batch's settings and its own. The inner error costs that test; the
    /// outer one, a launch that has died, ends the batch.
    pub fn run(
        &mut self,
        loaded: &Loaded,
        batch: &Layers,
    ) -> Result<Result<Record, Problem>, Problem> {
        let layers = match test_layers(batch, loaded) {
            Ok(layers) => layers,
            Err(problem) => return Ok(Err(problem)),
        };
        self.note_settings(&layers);
        let launched = match (&mut self.launched, &layers.settings().launch[..]) {
            (_, []) => return Ok(self.run_here(loaded, layers.settings(), || false)),
            (Some(launched), _) => launched,
            (none, command) => none.insert(Launched::start(command)?),
        };
        launched.run(loaded, &layers, &self.stop)
    }

    /// Whether a weak outcome can appear at all. A machine that is launched is taken to be large
    /// enough.
    pub fn has_several_cpus(&self, layers: &Layers) -> bool {
        !layers.settings().launch.is_empty() || self.host.cpus(layers.settings()).len() > 1
    }

    /// Reports the settings that have no effect.
    fn note_settings(&mut self, layers: &Layers) {
        for (name, reason) in layers.without_effect() {
            self.say(format!("`{name}` has no effect: {reason}"));
        }
    }

    fn say(&mut self, message: String) {
        if self.said.insert(message.clone()) {
            note(format_args!("note: {message}"));
        }
    }

    /// Runs a test on this machine, until its end, an interruption, or `is_abandoned`.
    fn run_here(
        &mut self,
        loaded: &Loaded,
        settings: &Settings,
        is_abandoned: fn() -> bool,
    ) -> Result<Record, Problem> {
        let asked = if settings.avail > 0 {
            settings.avail
        } else {
            settings.cpus.len()
        };
        let cpus = self.host.cpus(settings).len();
        if (1..asked).contains(&cpus) {
            self.say(format!(
                "the settings ask for {asked} CPUs; using the {cpus} available"
            ));
        }
        if cpus == 1 {
            self.say("with one CPU, threads take turns and no weak outcome can appear".into());
        }
        let stop = || self.stop.load(Ordering::Relaxed) || is_abandoned();
        let runner = Runner {
            host: &self.host,
            settings,
            stop: &stop,
        };
        guard(loaded.source.name(), || {
            // This refuses the variants whose meaning a run would not have.
            let program = self.sc.lower(loaded)?;
            let sc_states = if self.host.runs(&loaded.test) {
                self.sc_states(loaded, &program)
            } else {
                None
            };
            runner
                .run(&loaded.test, sc_states.as_ref())
                .map_err(Problem::within(&loaded.source))
        })
    }

    fn sc_states(&self, loaded: &Loaded, program: &Program) -> Option<HashSet<Vec<Value>>> {
        let options = litmuskit_sim::Options {
            deadline: crate::shell::clock::deadline_after(SC_TIME),
            ..self.sc.options(loaded, Mode::States)
        };
        let outcome = self
            .sc
            .simulator(loaded.test.arch)
            .ok()?
            .simulate(program, &options)
            .ok()?;
        let record = outcome.record(&loaded.test, program);
        (!record.cut).then(|| record.rows.into_iter().map(|row| row.values).collect())
    }
}
