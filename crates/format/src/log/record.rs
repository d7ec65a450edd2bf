//! The result of one test.

use crate::{Dialect, Name, Place, Quantifier, Test, Value};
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
        let count = |satisfies: bool| {
            rows.iter()
                .filter(|row| row.satisfies == satisfies)
                .map(|row| row.count)
                .sum()
        };
        Self {
            name: test.name.clone(),
            origin,
            quantifier: test.condition.quantifier,
            condition: test.condition.to_string(),
            places,
            satisfying: count(true),
            others: count(false),
            rows,
            flags: Vec::new(),
            cut: false,
            hash: Some(test.hash()),
            info: Vec::new(),
            seconds: None,
        }
    }

    /// Whether the condition is true of these states.
    pub fn holds(&self) -> bool {
        self.quantifier.holds(self.satisfying, self.others)
    }

    /// The verdict line: `Ok`, `No` or `Undef`, after `Loop` if the search was cut.
    pub fn verdict(&self) -> &'static str {
        let verdict = match (self.is_undefined(), self.holds()) {
            (true, _) => "Loop Undef",
            (false, true) => "Loop Ok",
            (false, false) => "Loop No",
        };
        if self.cut {
            verdict
        } else {
            &verdict["Loop ".len()..]
        }
    }

    /// How often the proposition holds.
    pub fn observation(&self) -> Observation {
        match (self.satisfying, self.others) {
            (0, _) => Observation::Never,
            (_, 0) => Observation::Always,
            _ => Observation::Sometimes,
        }
    }
}

/// Pairs that serialise as a JSON object.
struct Object<I>(I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct State<T> {
            state: T,
            count: u64,
            satisfies: bool,
        }
        let states = Vec::from_iter(self.rows.iter().map(|row| State {
            state: Object(self.places.iter().zip(&row.values)),
            count: row.count,
            satisfies: row.satisfies,
        }));
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("test", &self.name)?;
        map.serialize_entry("origin", &self.origin)?;
        map.serialize_entry("condition", &self.condition)?;
        map.serialize_entry("verdict", self.verdict())?;
        map.serialize_entry("observation", &self.observation())?;
        map.serialize_entry("complete", &!self.cut)?;
        map.serialize_entry("satisfying", &self.satisfying)?;
        map.serialize_entry("others", &self.others)?;
        map.serialize_entry("states", &states)?;
        map.serialize_entry("flags", &self.flags)?;
        map.serialize_entry("hash", &self.hash)?;
        map.serialize_entry(
            "info",
            &Object(self.info.iter().map(|(key, value)| (key, value))),
        )?;
        map.serialize_entry("seconds", &self.seconds)?;
        map.end()
    }
}
