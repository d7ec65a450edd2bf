//! Groups the tests whose translations are wrong by the operation that is most likely the cause.
//!
//! One fault shows in hundreds of tests, and each of those has several operations. A *suspect* is a
//! description of some operations, such as "an exchange whose result is unused". The best suspect is in
//! many of the tests that fail, and in few of those that pass. Its failures are one group, and the rest
//! are grouped in the same way.
//!
//! A suite tries many operations in one place of one test, so all those failures also share the rest of
//! that test. To tell the two apart, a failing test *singles out* an operation if a test passes that
//! differs only there, and has no stronger order there. A failure that singles out some operations is
//! put down to none of its others.
//!
//! All this is evidence and no proof: each finding stands by itself.

use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use itertools::{Itertools, iproduct};
use litmuskit_arch::ir::Width;
use litmuskit_format::Name;
use rustc_hash::FxHashMap;

use crate::operation::{Operation, OperationKind, Order};

/// How much more it counts to explain many failures than to be in few tests that pass. A fault shows
/// only in some shapes, so its operation is in many tests that pass. With a lower weight, one fault is
/// cut into its surest cases. With a higher one, two faults are put down to all that they share.
const WEIGHT_OF_FAILURES: i32 = 3;

/// Which kinds of operation a suspect covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kinds {
    Only(OperationKind),
    Fetches,
    /// Those that always write.
    UnconditionalUpdates,
    Updates,
    Reads,
    Writes,
    All,
}

impl Kinds {
    /// Those that cover a kind, from the narrowest.
    fn covering(kind: OperationKind) -> Vec<Self> {
        use OperationKind::*;
        let mut all = vec![Self::Only(kind)];
        if matches!(kind, Fetch(_)) {
            all.push(Self::Fetches);
        }
        if kind.is_update() && kind != CompareExchange {
            all.push(Self::UnconditionalUpdates);
        }
        if kind.is_update() {
            all.push(Self::Updates);
        }
        if kind.is_update() || matches!(kind, Load | LoadReserved) {
            all.push(Self::Reads);
        }
        if kind.is_update() || matches!(kind, Store | StoreConditional) {
            all.push(Self::Writes);
        }
        all.push(Self::All);
        all
    }

    fn words(self) -> String {
        match self {
            Self::Only(OperationKind::Exchange) => "an exchange".into(),
            Self::Only(kind) => format!("a {kind}"),
            Self::Fetches => "a fetch-and-operate".into(),
            Self::UnconditionalUpdates => "an exchange or a fetch-and-operate".into(),
            Self::Updates => "a read-modify-write".into(),
            Self::Reads => "a load or a read-modify-write".into(),
            Self::Writes => "a store or a read-modify-write".into(),
            Self::All => "an operation".into(),
        }
    }
}

/// Which orders a suspect covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Orders {
    Any,
    Only(Order),
    Fence(Name),
    Acquiring(bool),
    Releasing(bool),
    /// Those that acquire or release, but are not `seq_cst`.
    AcquiringOnly,
    ReleasingOnly,
    /// Those of a compare-exchange that acquires only when it fails.
    AcquiringOnFailure,
    /// The same, with one order for when it succeeds.
    AcquiringOnFailureOf(Order),
}

impl Orders {
    /// Those that cover an operation.
    fn covering(operation: &Operation) -> Vec<Self> {
        if let Some(name) = &operation.fence {
            return vec![Self::Any, Self::Fence(name.clone())];
        }
        let order = operation.whole_order();
        let mut all = vec![
            Self::Any,
            Self::Only(order),
            Self::Acquiring(order.acquires()),
            Self::Releasing(order.releases()),
        ];
        if order != Order::SeqCst && order.acquires() {
            all.push(Self::AcquiringOnly);
        }
        if order != Order::SeqCst && order.releases() {
            all.push(Self::ReleasingOnly);
        }
        if order.acquires() && !operation.order.acquires() {
            all.push(Self::AcquiringOnFailure);
            all.push(Self::AcquiringOnFailureOf(operation.order));
        }
        all
    }
}

/// Which sizes a suspect covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Widths {
    Any,
    Only(Width),
    /// Those below a word, or else the others.
    Narrow(bool),
}

impl Widths {
    fn covering(width: Option<Width>) -> Vec<Self> {
        match width {
            Some(width) => vec![
                Self::Any,
                Self::Narrow(width < Width::Word),
                Self::Only(width),
            ],
            None => vec![Self::Any],
        }
    }
}

/// A description of some operations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Suspect {
    kinds: Kinds,
    orders: Orders,
    widths: Widths,
    /// Whether the result is used, if that matters.
    is_used: Option<bool>,
}

impl Suspect {
    /// Every suspect that covers an operation. Of two that are as good, the earlier is the better.
    fn covering(operation: &Operation) -> impl Iterator<Item = Self> {
        let uses = [None, operation.is_used].into_iter().dedup().collect_vec();
        let kinds = Kinds::covering(operation.kind);
        iproduct!(
            kinds,
            Orders::covering(operation),
            Widths::covering(operation.width),
            uses
        )
        .map(|(kinds, orders, widths, is_used)| Self {
            kinds,
            orders,
            widths,
            is_used,
        })
    }

    /// The suspect in words, with the orders and sizes of the operations that failed.
    fn words(&self, failed: &[&Operation]) -> String {
        let mut text = self.kinds.words();
        match self.is_used {
            Some(true) => text += " whose result is used",
            Some(false) => text += " whose result is unused",
            None => {}
        }
        if let Orders::AcquiringOnFailure | Orders::AcquiringOnFailureOf(_) = self.orders {
            text += ", which acquires only if it fails";
        }
        format!("{text} {}", Operation::range_of(failed))
    }
}

/// One test, as evidence.
pub struct Trial<'a> {
    /// Its accesses and fences.
    pub operations: &'a [Operation],
    /// Whether its translation is wrong.
    pub has_failed: bool,
}

/// Some tests that seem to fail for one reason.
#[derive(Clone, Debug)]
pub struct Group {
    /// Their positions among the trials, in order.
    pub tests: Vec<usize>,
    /// What they all have. There is nothing to say if no test passes without it, as when only one
    /// was tried.
    pub suspect: Option<String>,
}

/// The tests that have a suspect, and its operations.
struct Evidence<'a> {
    tests: FixedBitSet,
    operations: Vec<&'a Operation>,
}

/// Groups the trials that failed, with the best founded group first.
pub fn group(trials: &[Trial]) -> Vec<Group> {
    let mut unexplained = FixedBitSet::with_capacity(trials.len());
    unexplained.extend(trials.iter().positions(|trial| trial.has_failed));
    if unexplained.is_clear() {
        return Vec::new();
    }
    let mut passed = unexplained.clone();
    passed.toggle_range(..);
    let suspects = evidence_of(trials);

    let mut groups = Vec::new();
    while !unexplained.is_clear() {
        let score = |evidence: &Evidence| {
            let failures = evidence.tests.intersection_count(&unexplained) as f64;
            let passes = evidence.tests.intersection_count(&passed) as f64;
            failures.powi(WEIGHT_OF_FAILURES) / (failures + passes).max(1.0)
        };
        // Of equal ones, `max_by` takes the last.
        let scored = suspects
            .iter()
            .rev()
            .map(|(suspect, own)| (score(own), suspect, own));
        let best = scored.max_by(|one, other| one.0.total_cmp(&other.0));
        let Some((_, suspect, evidence)) = best.filter(|best| best.0 > 0.0) else {
            // These tests have no operation at all.
            groups.push(Group {
                tests: unexplained.ones().collect(),
                suspect: None,
            });
            break;
        };

        let tests = evidence.tests.intersection(&unexplained).collect_vec();
        unexplained.difference_with(&evidence.tests);
        let in_tests: IndexSet<_> = tests
            .iter()
            .flat_map(|&own| trials[own].operations)
            .collect();
        let mut failed = evidence.operations.clone();
        failed.retain(|operation| in_tests.contains(operation));
        let has_contrast = tests.len() > 1 && !passed.is_subset(&evidence.tests);
        let suspect = has_contrast.then(|| suspect.words(&failed));
        groups.push(Group { tests, suspect });
    }
    groups
}

/// A test's operations with one taken out, of which only the order is kept. Sizes are left out too,
/// since those of all the accesses to a location change together.
#[derive(PartialEq, Eq, Hash)]
struct Context {
    position: usize,
    operations: Vec<Operation>,
}

impl Context {
    fn around(operations: &[Operation], position: usize) -> Self {
        let mut operations = operations.to_vec();
        for operation in &mut operations {
            operation.width = None;
        }
        let own = &operations[position];
        let is_fence = own.kind == OperationKind::Fence;
        if !is_fence {
            operations[position] = Operation::new(OperationKind::Load, own.whole_order());
        }
        Self {
            position,
            operations,
        }
    }
}

/// For each trial, the operations that count as evidence.
fn telling_operations<'a>(trials: &[Trial<'a>]) -> Vec<Vec<&'a Operation>> {
    // For each context, the operations with which a test passes.
    let mut harmless: FxHashMap<Context, Vec<&Operation>> = FxHashMap::default();
    for trial in trials.iter().filter(|trial| !trial.has_failed) {
        for (position, operation) in trial.operations.iter().enumerate() {
            let context = Context::around(trial.operations, position);
            harmless.entry(context).or_default().push(operation);
        }
    }
    let mut all = Vec::new();
    for trial in trials {
        let mut telling = Vec::new();
        for (position, operation) in trial.operations.iter().enumerate() {
            if trial.has_failed
                && let Some(others) = harmless.get(&Context::around(trial.operations, position))
                && others.iter().any(|other| other.kind != operation.kind)
            {
                telling.push(operation);
            }
        }
        if telling.is_empty() {
            telling.extend(trial.operations);
        }
        all.push(telling);
    }
    all
}

fn evidence_of<'a>(trials: &[Trial<'a>]) -> IndexMap<Suspect, Evidence<'a>> {
    let no_tests = || FixedBitSet::with_capacity(trials.len());
    let mut tests_of: IndexMap<&Operation, FixedBitSet> = IndexMap::new();
    for (index, operations) in telling_operations(trials).into_iter().enumerate() {
        for operation in operations {
            let tests = tests_of.entry(operation).or_insert_with(no_tests);
            tests.insert(index);
        }
    }
    let mut suspects = IndexMap::new();
    for (operation, tests) in tests_of {
        for suspect in Suspect::covering(operation) {
            let evidence = suspects.entry(suspect).or_insert_with(|| Evidence {
                tests: no_tests(),
                operations: Vec::new(),
            });
            evidence.tests.union_with(&tests);
            evidence.operations.push(operation);
        }
    }
    suspects
}
