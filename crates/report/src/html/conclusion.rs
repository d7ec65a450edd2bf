//! What the results come to, in a few sentences.

use super::entry::Entry;
use super::states::Kind;
use itertools::Itertools;
use litmuskit_format::log::Origin;
use serde::Serialize;

/// The top of the page.
#[derive(Serialize)]
pub(super) struct Conclusion {
    headline: String,
    /// Whether something was seen that should not be.
    failed: bool,
    /// A sentence for each column.
    columns: Vec<String>,
    /// The tests that make it a failure.
    culprits: Vec<String>,
}

fn tests(count: usize) -> String {
    format!("{count} {}", if count == 1 { "test" } else { "tests" })
}

impl Entry<'_> {
    fn showed(&self, column: usize, is: impl Fn(Kind) -> bool) -> bool {
        self.cells[column].iter().flat_map(|cell| &cell.kinds).any(|kind| is(*kind))
    }

    fn showed_forbidden(&self, column: usize) -> bool {
        self.cells[column].as_ref().is_some_and(|cell| cell.origin == Origin::Hardware)
            && self.showed(column, |kind| kind == Kind::Forbidden)
    }

    /// Whether a column has a state that is not SC, if it has the test and that can be told. Without the test itself,
    /// a hardened test's `forall` is taken to be the experiment's, which requires SC.
    fn left_sc(&self, column: usize) -> Option<bool> {
        let cell = self.cells[column].as_ref()?;
        match self.knows_sc {
            true => Some(self.showed(column, |kind| kind <= Kind::Weak)),
            false => (self.batch > 0 && self.requires).then_some(cell.found > 0),
        }
    }
}

fn sentence(entries: &[Entry], column: usize, name: &str) -> String {
    let cells = || entries.iter().filter_map(|entry| entry.cells[column].as_ref());
    let verb = if cells().any(|cell| cell.origin == Origin::Model) { "can have" } else { "showed" };
    let (hardened, initial): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.batch > 0);
    let share = |entries: &[&Entry], kind: &str| {
        let known = entries.iter().filter_map(|entry| entry.left_sc(column)).collect_vec();
        let weak = known.iter().filter(|left| **left).count();
        (!known.is_empty()).then(|| format!("{weak} of {} {kind}tests {verb} an outcome that is not SC", known.len()))
    };
    let saying = |verdict| cells().filter(|cell| cell.verdict == verdict).count();
    let count = |count: usize, what: &str| (count > 0).then(|| format!("{} {what}", tests(count)));
    let parts = [
        share(&initial, if hardened.is_empty() { "" } else { "initial " })
            .or_else(|| Some(format!("{} Ok, {} No", saying("Ok"), saying("No")))),
        share(&hardened, "hardened "),
        count(
            entries.iter().filter(|entry| entry.showed_forbidden(column)).count(),
            "showed a state that the model forbids",
        ),
        count(cells().filter(|cell| cell.folded).count(), "ran folded, with threads sharing cores"),
        count(entries.len() - cells().count(), "without a result"),
    ];
    format!("{name}: {}.", parts.into_iter().flatten().join("; "))
}

impl Conclusion {
    pub fn of(entries: &[Entry], columns: &[&str]) -> Self {
        let having = |is: &dyn Fn(&Entry, usize) -> bool| {
            entries
                .iter()
                .filter(|entry| (0..columns.len()).any(|column| is(entry, column)))
                .map(|entry| entry.name)
                .collect_vec()
        };
        let on_hardware = |entry: &Entry, column: usize| {
            entry.cells[column].as_ref().is_some_and(|cell| cell.origin == Origin::Hardware)
        };
        let forbidden = having(&|entry, column| entry.showed_forbidden(column));
        let broken = having(&|entry, column| entry.batch > 0 && entry.left_sc(column) == Some(true));
        let hardened = having(&|entry, column| entry.batch > 0 && entry.left_sc(column).is_some()).len();
        let checked = having(&|entry, column| on_hardware(entry, column) && entry.is_classified).len();
        let [known, weak] = [false, true].map(|only_weak| {
            having(&|entry, column| entry.left_sc(column).is_some_and(|left| left || !only_weak)).len()
        });
        let caveat = if having(&on_hardware).is_empty() { ", by the model: nothing here ran on hardware" } else { "" };
        let headline = match (broken.len(), forbidden.len()) {
            (0, 0) if hardened > 0 => {
                format!("Hardening restored sequential consistency in all {} with results{caveat}", tests(hardened))
            }
            (0, 0) if checked > 0 => format!("No run of {} showed a state that the model forbids", tests(checked)),
            (0, 0) if known > 0 => format!("{weak} of {} can have an outcome that is not SC{caveat}", tests(known)),
            (0, 0) => format!("{}, with nothing to check them against", tests(entries.len())),
            (0, forbidden) => format!("{} showed a state that the model forbids", tests(forbidden)),
            (broken, _) => format!("Hardening did not restore sequential consistency in {}{caveat}", tests(broken)),
        };
        let culprits = broken.into_iter().chain(forbidden).unique().map(String::from).collect_vec();
        let columns = columns.iter().enumerate().map(|(column, name)| sentence(entries, column, name)).collect();
        Self { headline, failed: !culprits.is_empty(), columns, culprits }
    }
}
