//! The result of one test.

use super::HangSite;
use crate::{Comments, Dialect, Name, Place, Prop, Quantifier, Scanner, Term, Test, Value};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

/// Where a result came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A simulator: the record lists states.
    Model,
    /// A processor: the record is a histogram.
    Hardware,
}

/// How often a test's proposition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Observation {
    /// In no execution.
    Never,
    /// In some but not all.
    Sometimes,
    /// In all, of which there is at least one.
    Always,
}

impl Observation {
    /// Its word on the `Observation` line of a log.
    pub fn word(self) -> &'static str {
        match self {
            Self::Never => "Never",
            Self::Sometimes => "Sometimes",
            Self::Always => "Always",
        }
    }
}

/// One final state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// A value for each of the record's places.
    pub values: Vec<Value>,
    /// How many executions or runs ended in it.
    pub count: u64,
    /// Whether the proposition holds in it.
    pub satisfies: bool,
}

/// The counts on an entry's line `Positive: 3 Negative: 7`. Under `~exists`, the positive ones are
/// those that do not satisfy the proposition.
pub(super) struct WitnessCounts {
    pub positive: u64,
    pub negative: u64,
}

/// The most runs that a histogram may have in all. Two such totals can be added without overflow.
pub(super) const MOST_RUNS: u128 = i64::MAX as u128;

/// The result of one test. It prints as an entry of a log, and serialises as one JSON object.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The test's name.
    pub name: String,
    /// Where the result came from.
    pub origin: Origin,
    /// The test's quantifier.
    pub quantifier: Quantifier,
    /// The whole condition, as text.
    pub condition: String,
    /// The observed places.
    pub places: Vec<Place>,
    /// The final states.
    pub rows: Vec<Row>,
    /// How many executions or runs satisfy the proposition.
    pub satisfying: u64,
    /// How many do not.
    pub others: u64,
    /// The model's flags that some execution raised.
    pub flags: Vec<Name>,
    /// Whether a loop bound cut the search, so that there may be more states.
    pub cut: bool,
    /// Whether a time limit stopped the search. Then there is no verdict, and the record prints as
    /// lines that no reader of logs takes for an entry.
    pub is_partial: bool,
    /// Where a thread can wait for ever, in order and each once, if that was sought.
    pub hangs: Vec<HangSite>,
    /// The test's hash.
    pub hash: Option<String>,
    /// Further `Key=value` lines.
    pub info: Vec<(Name, String)>,
    /// How long it took.
    pub seconds: Option<f64>,
}

impl Record {
    /// The flag raised when an execution has undefined behaviour, which makes the verdict `Undef`.
    pub const UNDEFINED: &str = "*undef*";

    /// The record of a test whose final states are `rows`, over `places`. It has no flags, and is
    /// not cut.
    pub fn new<D: Dialect>(
        test: &Test<D>,
        origin: Origin,
        places: Vec<Place>,
        rows: Vec<Row>,
    ) -> Self {
        let mut record = Self {
            name: test.name.clone(),
            origin,
            quantifier: test.condition.quantifier,
            condition: test.condition.to_string(),
            places,
            satisfying: 0,
            others: 0,
            rows,
            flags: Vec::new(),
            cut: false,
            is_partial: false,
            hangs: Vec::new(),
            hash: Some(test.hash()),
            info: Vec::new(),
            seconds: None,
        };
        record.count_rows();
        record
    }

    /// Sets the two totals from the rows.
    pub(super) fn count_rows(&mut self) {
        self.satisfying = 0;
        self.others = 0;
        for row in &self.rows {
            if row.satisfies {
                self.satisfying += row.count;
            } else {
                self.others += row.count;
            }
        }
    }

    /// The value of one of the record's `Key=value` lines.
    pub fn info(&self, key: &str) -> Option<&str> {
        let (_, value) = self.info.iter().find(|(name, _)| name == key)?;
        Some(value)
    }

    /// Adds a `Key=value` line.
    pub(super) fn push_info(&mut self, key: &str, value: impl Into<String>) {
        self.info.push((key.into(), value.into()));
    }

    /// Whether the condition is true of these states.
    pub fn holds(&self) -> bool {
        self.quantifier.holds(self.satisfying, self.others)
    }

    /// The verdict line: `Ok`, `No` or `Undef`, after `Loop` if the search was cut. A partial
    /// record has `Partial` instead.
    pub fn verdict(&self) -> &'static str {
        if self.is_partial {
            return "Partial";
        }
        let (when_whole, when_cut) = if self.is_undefined() {
            ("Undef", "Loop Undef")
        } else if self.holds() {
            ("Ok", "Loop Ok")
        } else {
            ("No", "Loop No")
        };
        if self.cut { when_cut } else { when_whole }
    }

    /// How often the proposition holds.
    pub fn observation(&self) -> Observation {
        match (self.satisfying, self.others) {
            (0, _) => Observation::Never,
            (_, 0) => Observation::Always,
            _ => Observation::Sometimes,
        }
    }

    /// The condition without its quantifier, if it can be read.
    pub(super) fn proposition(&self) -> Option<Prop> {
        let text = &mut Scanner::new(&self.condition, Comments::Litmus);
        text.eat("~");
        text.word()?;
        Prop::parse(text).ok()
    }

    /// Where a place's value is in each row, if the record shows it.
    fn column_of(&self, place: &Place) -> Option<usize> {
        self.places.iter().position(|shown| shown == place)
    }

    /// Whether a state satisfies `prop`; undecided if that turns on a place that the record does
    /// not show.
    pub(super) fn satisfies(&self, prop: &Prop, values: &[Value]) -> Option<bool> {
        let value_of = |place: &Place| values.get(self.column_of(place)?);
        prop.decide(&mut |atom| match &atom.equals {
            Term::Value(constant) => Some(value_of(&atom.place)? == constant),
            Term::Place(other) => Some(value_of(&atom.place)? == value_of(other)?),
        })
    }

    /// This record's states with their values in the order of `places`, if it shows exactly those.
    pub fn states_over(&self, places: &[Place]) -> Option<Vec<Vec<Value>>> {
        // A log names the places only in the states, so without any it cannot disagree.
        if self.rows.is_empty() {
            return Some(Vec::new());
        }
        if places.len() != self.places.len() {
            return None;
        }
        let mut columns = Vec::with_capacity(places.len());
        for place in places {
            columns.push(self.column_of(place)?);
        }
        let reorder = |row: &Row| {
            let values = columns.iter().map(|&column| &row.values[column]);
            values.cloned().collect()
        };
        Some(self.rows.iter().map(reorder).collect())
    }
}

/// Pairs that serialise as a JSON object.
struct JsonObject<I>(I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for JsonObject<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// A [`Row`] as JSON has it.
#[derive(Serialize)]
struct JsonState<T> {
    /// An object from places to values.
    state: T,
    count: u64,
    satisfies: bool,
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let states = Vec::from_iter(self.rows.iter().map(|row| JsonState {
            state: JsonObject(self.places.iter().zip(&row.values)),
            count: row.count,
            satisfies: row.satisfies,
        }));
        let info = JsonObject(self.info.iter().map(|(key, value)| (key, value)));
        let observation = (!self.is_partial).then(|| self.observation());
        let is_complete = !self.cut && !self.is_partial;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("test", &self.name)?;
        map.serialize_entry("origin", &self.origin)?;
        map.serialize_entry("condition", &self.condition)?;
        map.serialize_entry("verdict", self.verdict())?;
        map.serialize_entry("observation", &observation)?;
        map.serialize_entry("complete", &is_complete)?;
        map.serialize_entry("satisfying", &self.satisfying)?;
        map.serialize_entry("others", &self.others)?;
        map.serialize_entry("states", &states)?;
        map.serialize_entry("flags", &self.flags)?;
        if self.origin == Origin::Model {
            map.serialize_entry("hangs", &self.hangs)?;
        }
        map.serialize_entry("hash", &self.hash)?;
        map.serialize_entry("info", &info)?;
        map.serialize_entry("seconds", &self.seconds)?;
        map.end()
    }
}
