//! Checks a mapping, and finds the fences that it can do without.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use itertools::Itertools;
use litmuskit_arch::Arch;
use litmuskit_format::Source;
use litmuskit_translate::mapping::{FenceUse, MappedTest};
use litmuskit_translate::{Mapping, Operation, TranslateError};

use super::judge::Original;
use super::{Attempt, Conclusion, IdleFence, Judge, Judgement, Kept, TestResult};
use crate::builtin::Shelf;
use crate::check::CheckVerdict;
use crate::{Environment, Error, Loaded};

/// What the tests have shown, besides their results. It does not depend on their order.
#[derive(Default)]
struct Notes {
    /// The fences in what the tests' operations become.
    used: HashSet<FenceUse>,
    /// Those without which some test does not pass.
    needed: HashSet<FenceUse>,
    /// Whether some test has failed, after which nobody asks which fences are needed.
    is_unsound: bool,
    /// How many tests of the suite were left out, and for want of which entries.
    left_out: usize,
    missing: BTreeSet<Operation>,
}

/// The check of one mapping, which several threads may give tests to.
pub struct MappingCheck {
    /// The mapping's file.
    pub file: Source,
    mapping: Mapping,
    notes: Mutex<Notes>,
}

impl MappingCheck {
    /// Reads the mapping that an argument names: a file, or one that is built in.
    pub fn find(environment: &impl Environment, name: &Path) -> Result<Self, Error> {
        Self::new(Shelf::MAPPINGS.find(environment, name)?)
    }

    /// The text of the built-in mapping that has exactly some name, if there is one.
    pub fn built_in(environment: &impl Environment, name: &Path) -> Option<Source> {
        let shelf = Shelf::MAPPINGS;
        let file = name.with_added_extension(shelf.extension);
        shelf.get(environment, &file.to_string_lossy())
    }

    /// Reads a mapping from its text.
    pub fn new(file: Source) -> Result<Self, Error> {
        let mapping = Mapping::parse(&file).map_err(Error::within(&file))?;
        Ok(Self {
            file,
            mapping,
            notes: Mutex::default(),
        })
    }

    /// The architecture of its sources.
    pub fn from(&self) -> Arch {
        self.mapping.from
    }

    /// The architecture of its translations.
    pub fn to(&self) -> Arch {
        self.mapping.to()
    }

    /// What findings call the one translator.
    pub fn translators(&self) -> Vec<String> {
        vec![format!("`{}`", self.file.name())]
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Checks a test of the generated suite, unless the mapping lacks an entry for it. A mapping
    /// need not be for every operation, and the conclusion says what it lacks.
    pub fn check_if_covered<E: Environment>(
        &self,
        judge: &Judge<E>,
        loaded: &Loaded,
    ) -> Result<Option<TestResult>, Error> {
        let original = judge.original(loaded)?;
        let mapped = self.mapped(&original)?;
        let operations = mapped.operations();
        let missing = operations.filter(|operation| !self.mapping.has_entry(operation));
        let missing = missing.cloned().collect_vec();
        if missing.is_empty() {
            return self.check_mapped(judge, &original, &mapped).map(Some);
        }
        let mut notes = self.notes();
        notes.left_out += 1;
        notes.missing.extend(missing);
        Ok(None)
    }

    /// Checks a test.
    pub fn check<E: Environment>(
        &self,
        judge: &Judge<E>,
        loaded: &Loaded,
    ) -> Result<TestResult, Error> {
        let original = judge.original(loaded)?;
        self.check_mapped(judge, &original, &self.mapped(&original)?)
    }

    fn mapped<'a>(&'a self, original: &'a Original) -> Result<MappedTest<'a>, Error> {
        let loaded = original.simulation.loaded;
        let mapped = MappedTest::new(&self.mapping, &loaded.test, &original.simulation.program);
        mapped.map_err(|error| loaded.blame(error))
    }

    fn check_mapped<E: Environment>(
        &self,
        judge: &Judge<E>,
        original: &Original,
        mapped: &MappedTest,
    ) -> Result<TestResult, Error> {
        if original.is_undefined() {
            return Ok(TestResult::default());
        }
        let loaded = original.simulation.loaded;
        let blame = |error: TranslateError| loaded.blame::<crate::Cause>(error);
        let translation = mapped.translation(None).map_err(blame)?;
        let kept = Kept::of(&translation);
        let judgement = judge.judge(original, &translation, kept.text.clone());
        let judgement = Judgement::from(judgement);
        match judgement {
            Judgement::Sound => self.try_without_fences(judge, original, mapped),
            Judgement::Unsound(_) => self.notes().is_unsound = true,
            Judgement::Undecided(_) => {}
        }
        Ok(TestResult {
            name: loaded.test.name.clone(),
            operations: mapped.operations().cloned().collect(),
            attempts: vec![Attempt {
                translator: 0,
                judgement,
                circumstances: None,
            }],
            translations: vec![kept],
        })
    }

    /// Leaves out in turn each of a test's fences that no test has needed yet.
    fn try_without_fences<E: Environment>(
        &self,
        judge: &Judge<E>,
        original: &Original,
        mapped: &MappedTest,
    ) {
        let operations = mapped.operations();
        let fences = operations.flat_map(|operation| self.mapping.fences_of(operation));
        let mut fences = fences.unique().collect_vec();
        {
            let mut notes = self.notes();
            notes.used.extend(fences.iter().cloned());
            fences.retain(|fence| !notes.is_unsound && !notes.needed.contains(fence));
        }
        for fence in fences {
            let translation = mapped.translation(Some(&fence));
            let translation = translation.expect("it could be translated with the fence");
            let judgement = judge.judge(original, &translation, translation.text());
            // If there is no answer, the fence is not known to be idle.
            if !matches!(judgement, Ok(Judgement::Sound)) {
                self.notes().needed.insert(fence);
            }
        }
    }

    /// Adds to a conclusion what the mapping lacks and, if it has passed, what it can do without.
    pub fn complete(&self, conclusion: &mut Conclusion) {
        let notes = self.notes();
        conclusion.left_out = notes.left_out;
        conclusion.missing_entries = in_words(&notes.missing);
        if conclusion.verdict != CheckVerdict::Pass {
            return;
        }
        let mut by_place: IndexMap<_, IdleFence> = IndexMap::new();
        for fence in notes.used.difference(&notes.needed).sorted() {
            let idle = by_place.entry((fence.origin, fence.row, fence.position));
            let idle = idle.or_insert_with(|| IdleFence {
                line: self.file.line(fence.origin.entry),
                fence: fence.text.clone(),
                position: fence.position,
                row: fence.row,
                strengths: Vec::new(),
            });
            idle.strengths.push(fence.strength.to_string());
        }
        conclusion.idle_fences = by_place.into_values().collect();
    }
}

/// Some operations, with those of one row together.
fn in_words(operations: &BTreeSet<Operation>) -> BTreeSet<String> {
    let by_row = operations.iter().into_group_map_by(|own| own.kind.row());
    let mut words = BTreeSet::new();
    for (row, operations) in by_row {
        words.insert(format!("{row} {}", Operation::range_of(&operations)));
    }
    words
}
