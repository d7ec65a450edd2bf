//! The parts of a generated test that are the same in every language: its header, its initial state
//! and its question.

use crate::build::Question;
use crate::plan::{Plan, location_name};
use litmuskit_arch::{Arch, Test};
use litmuskit_format::{Condition, Init, Name, Place, Prop, Quantifier, Span, Value};

/// That a place holds a value at the end, if the planned execution happened.
struct Expectation {
    place: Place,
    value: i64,
}

/// A test as it is being written.
pub(crate) struct Draft {
    pub test: Test,
    question: Question,
    expected: Vec<Expectation>,
}

impl Draft {
    pub fn new(arch: Arch, name: &str, question: Question) -> Self {
        Self {
            test: Test::new(arch, name),
            question,
            expected: Vec::new(),
        }
    }

    /// Declares each location of a plan, with the type that `type_of` gives its index, and notes
    /// the final values that are expected.
    pub fn add_locations(&mut self, plan: &Plan, type_of: impl Fn(usize) -> Option<Name>) {
        for (index, location) in plan.locations.iter().enumerate() {
            let place = Place::Memory(location_name(index));
            self.declare(&place, type_of(index), location.initial);
            if let Some(value) = location.last {
                self.expect(place, value);
            }
        }
    }

    /// Gives a place its type and its initial value, as far as they are not the default.
    pub fn declare(&mut self, place: &Place, type_name: Option<Name>, initial: i64) {
        let value = (initial != 0).then_some(Value::Int(initial.into()));
        if let Some(type_name) = type_name {
            let typed = Init::typed(place.clone(), type_name);
            self.test.init.push(Init { value, ..typed });
        } else if let Some(value) = value {
            self.test.init.push(Init::new(place.clone(), value));
        }
    }

    pub fn expect(&mut self, place: Place, value: i64) {
        self.expected.push(Expectation { place, value });
    }

    /// The test, with its question.
    pub fn finish(self) -> Test {
        let mut test = self.test;
        if matches!(
            self.question,
            Question::Observe | Question::ExistsAndObserve
        ) {
            for Expectation { place, .. } in &self.expected {
                test.locations.push((place.clone(), Span::default()));
            }
        }
        let quantifier = match self.question {
            Question::Exists | Question::ExistsAndObserve => Quantifier::Exists,
            Question::Never => Quantifier::NotExists,
            Question::Observe => return test,
        };
        let equality = |Expectation { place, value }| Prop::equals(place, Value::Int(value.into()));
        let prop = Prop::all(self.expected.into_iter().map(equality));
        test.condition = Condition { quantifier, prop };
        test
    }
}
