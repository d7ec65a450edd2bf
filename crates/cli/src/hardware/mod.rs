//! What the commands that run tests share: settings, interruption, and the machine, be it this one or another.

pub mod launch;
pub mod logs;
mod options;

pub use options::SettingOptions;

use crate::shell::inputs::Loaded;
use crate::shell::{Problem, note};
use launch::Launched;
use litmuskit_format::log::Record;
use litmuskit_runner::settings::{Layers, Origin};
use litmuskit_runner::{Host, Runner, Settings};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The header line in which a test overrides settings.
const SETTINGS_LINE: &str = "Settings";

/// The settings for one test: the batch's, which stay as they are, under the test's own.
pub fn test_layers(batch: &Layers, loaded: &Loaded) -> Result<Layers, Problem> {
    let mut layers = batch.clone();
    let text = loaded.test.info(SETTINGS_LINE).unwrap_or_default();
    layers.assignments(text, &Origin::Test).map_err(|error| {
        let line = loaded.source.text().lines().position(|line| line.contains('=') && line.contains(text));
        Problem::at(&loaded.source, options::line_span(&loaded.source, line.unwrap_or(0) + 1), error)
    })?;
    Ok(layers)
}

/// Where tests run.
pub struct Machine {
    /// This machine.
    pub host: Host,
    stop: Arc<AtomicBool>,
    launched: Option<Launched>,
    /// The notes already printed: each is printed once.
    said: HashSet<String>,
}

impl Machine {
    /// From here on the first Ctrl-C ends the running test early, and only the second ends the process.
    pub fn new() -> Result<Self, Problem> {
        let stop = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register_conditional_default(SIGINT, stop.clone()).map_err(Problem::new)?;
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, stop.clone()).map_err(Problem::new)?;
        }
        Ok(Self { host: Host::detect(), stop, launched: None, said: HashSet::new() })
    }

    /// Fails once the user has interrupted.
    pub fn may_go_on(&self) -> Result<(), Problem> {
        if self.stop.load(Ordering::Relaxed) { Err(Problem::new("interrupted")) } else { Ok(()) }
    }

    /// Runs a test under the batch's settings and its own. The inner error costs that test; the outer one, a launch
    /// that has died, ends the batch.
    pub fn run(&mut self, loaded: &Loaded, batch: &Layers) -> Result<Result<Record, Problem>, Problem> {
        let layers = match test_layers(batch, loaded) {
            Ok(layers) => layers,
            Err(problem) => return Ok(Err(problem)),
        };
        self.note_settings(&layers);
        let launched = match (&mut self.launched, &layers.settings().launch[..]) {
            (_, []) => return Ok(self.run_here(loaded, layers.settings())),
            (Some(launched), _) => launched,
            (none, command) => none.insert(Launched::start(command)?),
        };
        launched.run(loaded, &layers, &self.stop)
    }

    /// Reports the settings that have no effect.
    pub fn note_settings(&mut self, layers: &Layers) {
        for (name, reason) in layers.without_effect() {
            self.say(format!("`{name}` has no effect: {reason}"));
        }
    }

    fn say(&mut self, message: String) {
        if self.said.insert(message.clone()) {
            note(format_args!("note: {message}"));
        }
    }

    fn run_here(&mut self, loaded: &Loaded, settings: &Settings) -> Result<Record, Problem> {
        let (asked, cpus) = (settings.avail.max(settings.cpus.len()), self.host.cpus(settings).len());
        if cpus > 0 && cpus < if settings.avail > 0 { settings.avail } else { asked } {
            self.say(format!("the settings ask for {asked} CPUs; using the {cpus} available"));
        }
        if cpus == 1 {
            self.say("with one CPU, threads take turns and no weak outcome can appear".into());
        }
        let runner = Runner { host: &self.host, settings, stop: &self.stop };
        runner.run(&loaded.test, None).map_err(Problem::within(&loaded.source))
    }
}
