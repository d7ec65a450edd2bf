//! Groups the tests whose translations are wrong by the operation that is most likely the cause.
//!
//! One fault shows in hundreds of tests, and each of those has several operations. A *suspect* is a
//! description of some operations, such as "an exchange whose result is unused". The best suspect is in
//! many of the tests that fail, and in few of those that pass. Its failures are one group, and the rest
//! are grouped in the same way.
//!
//! A suite tries many operations in one place of one test, so all those failures also share the rest of
//! that test. To tell the two apart, a failing test *singles out* an operation if a test passes that
//! differs only in the kind of that operation. A failure that singles out some operations is
//! no evidence against its other accesses.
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
    /// All that acquire or release.
    Ordering,
    /// `consume` and the acquires, which compilers take for one.
    AcquiringWithoutReleasing,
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
        if order.acquires() || order.releases() {
            all.push(Self::Ordering);
        }
        if order.acquires() && !order.releases() {
            all.push(Self::AcquiringWithoutReleasing);
        }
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

/// The suspect that best tells the failures that are still unexplained from the tests that pass.
fn best_suspect<'a>(
    suspects: &'a IndexMap<Suspect, Evidence>,
    unexplained: &FixedBitSet,
    passed: &FixedBitSet,
) -> Option<&'a Suspect> {
    let failures_with = |evidence: &Evidence| evidence.tests.intersection_count(unexplained);
    let mut best = None;
    let mut best_score = 0.0;
    for (suspect, evidence) in suspects {
        let failures = failures_with(evidence) as f64;
        let passes = evidence.tests.intersection_count(passed) as f64;
        let score = failures.powi(WEIGHT_OF_FAILURES) / (failures + passes).max(1.0);
        if score > best_score {
            best = Some(suspect);
            best_score = score;
        }
    }
    let best = best?;

    // Few tests rest on a consume, so it scores badly even when it shares the fault of an acquire.
    let with_consume = Suspect {
        orders: Orders::AcquiringWithoutReleasing,
        ..best.clone()
    };
    if best.orders == Orders::Only(Order::Acquire)
        && let Some((wider, evidence)) = suspects.get_key_value(&with_consume)
        && failures_with(evidence) > failures_with(&suspects[best])
    {
        return Some(wider);
    }
    Some(best)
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
    while let Some(suspect) = best_suspect(&suspects, &unexplained, &passed) {
        let evidence = &suspects[suspect];
        // Once a suspect stands accused, it accounts for every failure that has it.
        let is_suspected = |operation: &&Operation| evidence.operations.contains(operation);
        let mut tests = Vec::new();
        let mut failed = IndexSet::new();
        for test in unexplained.ones() {
            let suspected = trials[test].operations.iter().filter(is_suspected);
            let suspected = suspected.collect_vec();
            if !suspected.is_empty() {
                tests.push(test);
                failed.extend(suspected);
            }
        }
        for &test in &tests {
            unexplained.remove(test);
        }
        let has_contrast = tests.len() > 1 && !passed.is_subset(&evidence.tests);
        let suspect = has_contrast.then(|| suspect.words(&Vec::from_iter(failed)));
        groups.push(Group { tests, suspect });
    }
    // Any that are left have no operation at all.
    if !unexplained.is_clear() {
        groups.push(Group {
            tests: unexplained.ones().collect(),
            suspect: None,
        });
    }
    groups
}

/// A test's operations, with a gap in the place of one. Only its order and its size are kept.
#[derive(PartialEq, Eq, Hash)]
struct Context<'a> {
    before: &'a [Operation],
    order: Order,
    width: Option<Width>,
    after: &'a [Operation],
}

impl<'a> Context<'a> {
    fn around(operations: &'a [Operation], position: usize) -> Self {
        Self {
            before: &operations[..position],
            order: operations[position].whole_order(),
            width: operations[position].width,
            after: &operations[position + 1..],
        }
    }
}

/// Whether a test that passes with one operation in the place of another speaks against that other. A
/// read-modify-write often orders more than a load or a store, and so may hide a fault that is elsewhere.
fn is_fair_substitute(substitute: &Operation, original: &Operation) -> bool {
    let may_be_stronger = substitute.kind.is_update() && !original.kind.is_update();
    substitute.kind != original.kind && !may_be_stronger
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
                && others
                    .iter()
                    .any(|other| is_fair_substitute(other, operation))
            {
                telling.push(operation);
            }
        }
        if telling.is_empty() {
            telling.extend(trial.operations);
        } else {
            // No test has an access in the place of a fence, so nothing can single one out or clear it.
            let operations = trial.operations.iter();
            telling.extend(operations.filter(|own| own.kind == OperationKind::Fence));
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
