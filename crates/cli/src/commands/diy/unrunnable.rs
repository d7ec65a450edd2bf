//! Warns of generated tests that a model can judge but no processor can run.

use litmuskit_arch::Test;
use litmuskit_arch::vocabulary::{AccessForm, Ordering};
use litmuskit_toolkit::runnable::{NotRunnable, check_runnable};

use crate::shell::{Problem, warn};

/// The tests of a batch that no processor can run.
#[derive(Default)]
pub(super) struct Unrunnable {
    first: Option<Example>,
    /// How many came after that one.
    others: usize,
}

struct Example {
    name: String,
    reason: NotRunnable,
    /// Whether `-variant AsAmo` would write its annotated accesses otherwise.
    has_amo_form: bool,
}

impl Unrunnable {
    pub fn check(&mut self, test: &Test) {
        let Err(reason) = check_runnable(test) else {
            return;
        };
        if self.first.is_some() {
            self.others += 1;
            return;
        }
        let annotated = AccessForm::Single(Ordering::Acquire);
        let idioms = test.arch.idioms();
        self.first = Some(Example {
            name: test.name.to_string(),
            reason,
            has_amo_form: idioms.is_some_and(|idioms| idioms.as_amo(annotated) != annotated),
        });
    }

    /// One warning for them all, if there are any.
    pub fn warn(self) {
        let Some(first) = self.first else {
            return;
        };
        let mut message = format!("no processor can run {}", first.name);
        if self.others > 0 {
            message += &format!(", or {} more of these tests", self.others);
        }
        message += &format!(": {}", first.reason);
        if first.has_amo_form {
            message += "; -variant AsAmo writes annotated accesses as atomic operations";
        }
        warn(Problem::new(message));
    }
}
