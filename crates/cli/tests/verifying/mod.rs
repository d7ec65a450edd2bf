//! `litmuskit check`, and the choice of memory orders by `offence`.

mod command;
mod faults;
mod forms;
mod retries;
mod revising;

use crate::tools::{Output, command, folder_of};
use litmuskit::arch::c::Setting;
use litmuskit::format::Source;
use litmuskit::models::Models;
use litmuskit::report::why::FailureKind;
use litmuskit::toolkit::subject::Subject;
use litmuskit::toolkit::verification::{Verdict, Verification};
use std::sync::LazyLock;

const HEADERS: &str =
    "#include <assert.h>\n#include <pthread.h>\n#include <stdatomic.h>\n#include <stdlib.h>\n";

/// The built-in models of C.
static MODELS: LazyLock<[Models; 2]> =
    LazyLock::new(|| ["rc11", "cpp20"].map(|name| Models::named(name).unwrap()));

/// A program whose `main` starts a thread for each of two bodies, and joins them.
fn program(globals: &str, first: &str, second: &str) -> String {
    format!(
        "{HEADERS}{globals}
void *first(void *arg) {{ {first} return 0; }}
void *second(void *arg) {{ {second} return 0; }}
int main(void) {{
    pthread_t one, two;
    pthread_create(&one, 0, first, 0);
    pthread_create(&two, 0, second, 0);
    pthread_join(one, 0);
    pthread_join(two, 0);
}}
"
    )
}

/// What a check says of a file.
#[track_caller]
fn verdict_of(name: &str, text: &str, models: &Models) -> Verdict {
    let subject = Subject::parse(Source::new(name, text), Setting::default());
    let verification = subject.and_then(|subject| Verification::of(&subject, models, 1));
    let verification = verification.unwrap_or_else(|error| panic!("{error} in\n{text}"));
    verification.verdict
}

/// The kind of fault that a check finds in a file, if any. The check must be complete.
#[track_caller]
fn fault_of(name: &str, text: &str, models: &Models) -> Option<FailureKind> {
    match verdict_of(name, text, models) {
        Verdict::Pass => None,
        Verdict::Fail { failure, .. } => Some(failure.kind),
        Verdict::Incomplete(gap) => panic!("{gap} in\n{text}"),
    }
}

/// Runs a command line in a folder that holds one file.
fn run_on(name: &str, text: &str, line: &str) -> Output {
    command(&folder_of(&[(name, text)]), line)
}
