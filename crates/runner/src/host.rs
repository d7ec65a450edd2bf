//! The machine that this process runs on, and which of its CPUs a run uses.

use std::env::consts::ARCH;

use litmuskit_arch::encoder::Encoder;
use litmuskit_arch::{ARCHITECTURES, Test};

use crate::{Settings, Topology, Ways, os};

/// The machine that this process runs on.
#[derive(Clone, Debug)]
pub struct Host {
    /// The CPUs that the process may use.
    pub topology: Topology,
    /// The processor's name and the shape of those CPUs.
    pub description: String,
    /// The real processor's instruction set, if it is not this program's: a user-mode emulator is
    /// then at work.
    pub emulated_on: Option<String>,
    /// How many CPUs the process may keep busy, if a quota makes that fewer than it may use.
    pub quota: Option<usize>,
    /// How its system has tests run.
    pub ways: Ways,
}

impl Host {
    /// Asks the system.
    pub fn detect() -> Host {
        let topology = Topology::host();
        let emulated_on = os::emulating_processor();
        let mut description = format!("{ARCH}, {}", topology.shape());
        // Under an emulator the name would be that of the real processor, or a made-up one.
        if emulated_on.is_none()
            && let Some(name) = os::processor_name()
        {
            description = format!("{name}, {description}");
        }
        // On Linux, this heeds the quota of a cgroup.
        let busy_cpus = std::thread::available_parallelism().ok().map(usize::from);
        Host {
            quota: busy_cpus.filter(|&count| count < topology.cpus().len()),
            ways: os::WAYS,
            topology,
            description,
            emulated_on,
        }
    }

    /// The CPUs that runs with these settings use, neighbours next to each other.
    pub fn cpus(&self, settings: &Settings) -> Vec<usize> {
        let mut cpus = match settings.preset {
            Some(shape) => self.topology.select(shape).unwrap_or_default(),
            None => self.topology.cpus(),
        };
        // A list of CPUs also gives their order.
        if !settings.cpus.is_empty() {
            let mut listed = settings.cpus.clone();
            listed.retain(|cpu| cpus.contains(cpu));
            cpus = listed;
        }
        if settings.avail > 0 {
            cpus.truncate(settings.avail);
        }
        cpus
    }

    /// Whether a test can run here: it is in C or for this processor, and the system will do.
    pub fn runs(&self, test: &Test) -> bool {
        self.encoder_for(test).is_some()
    }

    /// The encoder for the harness's own code around a test, if that can run here.
    pub(crate) fn encoder_for(&self, test: &Test) -> Option<&'static dyn Encoder> {
        let is_native =
            |encoder: &&dyn Encoder| os::RUNS_TESTS && encoder.conventions().host == ARCH;
        if test.arch.is_assembly() {
            return test.arch.encoder().filter(is_native);
        }
        // A compiler's library is loaded before the test's process is forked.
        if !self.ways.forks {
            return None;
        }
        let mut encoders = ARCHITECTURES.iter().filter_map(|arch| arch.encoder());
        encoders.find(is_native)
    }
}
