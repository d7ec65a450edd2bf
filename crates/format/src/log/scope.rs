//! What a result leaves out: the states that a model's entry may lack, and those that a run could
//! not have shown.

use super::{Origin, Record};

/// Goes between the values of a key in a sum, which keeps those of every run.
pub(super) const SEPARATOR: &str = " | ";

/// The value of [`Record::SPEEDCHECK`] where a log leaves it open.
const PERHAPS: &str = "perhaps";

/// Why a model's entry may list fewer states than the model allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The search sought only the verdict.
    Speedcheck,
    /// It lists none, and nothing says that its search sought more than the verdict.
    NoStates,
    /// The search stopped at a loop's bound.
    LoopBound,
    /// The search stopped at its time limit. No log that is read has such an entry.
    TimeLimit,
    /// A conditional store is to other bytes than were reserved. The model has it fail, but a
    /// processor may let it succeed.
    StrayStore,
}

/// Why a run could not show all that its test can do on a processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handicap {
    /// An emulator ran it, so its reorderings are another processor's.
    Emulated,
    /// Its threads took turns on one CPU, so it has only interleavings.
    OneCpu,
    /// It had several CPUs, but never one for each thread.
    Folded,
    /// It was stopped early.
    Interrupted,
}

/// Marks the entries of a model's log that list no state, unless another entry shows the log to be
/// a whole one.
///
/// herd7's `-speedcheck` lists only the states that a condition looks for. Where there are none,
/// its entry is just that of a test with no execution, which would forbid every state.
pub fn doubt_empty_entries(log: &mut [Record]) {
    let is_model = |record: &Record| record.origin == Origin::Model;
    let is_marked = |record: &Record| record.info(Record::SPEEDCHECK).is_some();
    let is_whole =
        |record: &Record| is_model(record) && !record.rows.is_empty() && !is_marked(record);
    if log.iter().any(is_whole) {
        return;
    }
    for record in log {
        if is_model(record) && record.rows.is_empty() && record.gap().is_none() {
            record.push_info(Record::SPEEDCHECK, PERHAPS);
        }
    }
}

impl Record {
    /// The key that marks an entry whose search sought only the verdict.
    pub const SPEEDCHECK: &str = "Speedcheck";
    /// The key of the line that names a thread with a [stray store](Gap::StrayStore).
    pub const STRAY_STORE: &str = "StrayStore";
    /// The key that names the machine of a run.
    pub const MACHINE: &str = "Machine";
    /// The key that names the compiler which made the code of a test in C.
    pub const COMPILER: &str = "Compiler";
    /// The key of a run under an emulator.
    pub const EMULATED: &str = "Emulated";
    /// The key of a run that was folded: some of its threads had to share a core.
    pub const FOLDED: &str = "Folded";
    /// The key that says how many outcomes were folded, if not all were.
    pub const FOLDED_OUTCOMES: &str = "FoldedOutcomes";
    /// The key of a run that was stopped early.
    pub const INTERRUPTED: &str = "Interrupted";
    /// How the [`FOLDED`](Self::FOLDED) line of a run on one CPU goes on after its number of
    /// threads.
    pub const ON_ONE_CPU: &str = " on 1 CPU";

    /// Whether some execution has undefined behaviour, so that the model allows any state at all.
    pub fn is_undefined(&self) -> bool {
        self.flags.iter().any(|flag| flag == Self::UNDEFINED)
    }

    /// Why this entry of a model may lack states, if it may.
    pub fn gap(&self) -> Option<Gap> {
        match self.info(Self::SPEEDCHECK) {
            _ if self.is_partial => Some(Gap::TimeLimit),
            Some(PERHAPS) => Some(Gap::NoStates),
            Some(_) => Some(Gap::Speedcheck),
            None if self.cut => Some(Gap::LoopBound),
            None if self.info(Self::STRAY_STORE).is_some() => Some(Gap::StrayStore),
            None => None,
        }
    }

    /// The machines that this run, or sum of runs, says that it was made on.
    pub fn machines(&self) -> impl Iterator<Item = &str> {
        self.values_of(Self::MACHINE)
    }

    /// The compilers that made its code, if it is of a test in C.
    pub fn compilers(&self) -> impl Iterator<Item = &str> {
        self.values_of(Self::COMPILER)
    }

    /// The values of a key, of which a sum may have several.
    pub(super) fn values_of(&self, key: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.info(key)
            .into_iter()
            .flat_map(|joined| joined.split(SEPARATOR))
    }

    /// How many of a run's outcomes came from threads that shared a core.
    pub fn folded_outcomes(&self) -> u64 {
        let stated = self
            .info(Self::FOLDED_OUTCOMES)
            .and_then(|count| count.parse().ok());
        match stated {
            Some(count) => count,
            None if self.info(Self::FOLDED).is_some() => {
                self.satisfying.saturating_add(self.others)
            }
            None => 0,
        }
    }

    /// What held this run back. One that was folded only in part also ran with a core for each
    /// thread, so folding took nothing from it.
    pub fn handicaps(&self) -> Vec<Handicap> {
        let mut handicaps = Vec::new();
        if self.info(Self::EMULATED).is_some() {
            handicaps.push(Handicap::Emulated);
        }
        if let Some(folded) = self.info(Self::FOLDED)
            && self.info(Self::FOLDED_OUTCOMES).is_none()
        {
            let always_on_one_cpu = folded
                .split(SEPARATOR)
                .all(|run| run.contains(Self::ON_ONE_CPU));
            if always_on_one_cpu {
                handicaps.push(Handicap::OneCpu);
            } else {
                handicaps.push(Handicap::Folded);
            }
        }
        if self.info(Self::INTERRUPTED).is_some() {
            handicaps.push(Handicap::Interrupted);
        }
        handicaps
    }
}
