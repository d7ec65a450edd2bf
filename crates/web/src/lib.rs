//! The playground's engine. Its page, in `site`, runs it in a worker, and asks it [`Request`]s in JSON.
//!
//! It has no clock and cannot be interrupted. The page cancels a search by ending the worker.

mod examination;
mod exports;
mod problem;
mod repair;
mod workbench;

use litmuskit_arch::architecture;
use litmuskit_gen::{Cycle, Generator, descriptive_name};
use serde::{Deserialize, Serialize};

use problem::Problem;
use workbench::{ModelChoice, Workbench};

/// What the page asks.
#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Request {
    /// What do one or two models say of a test or a program?
    Examine {
        text: String,
        models: Vec<ModelChoice>,
    },
    /// What is its cheapest repair under a model?
    Repair { text: String, model: ModelChoice },
    /// What is the test of a cycle?
    Generate { architecture: String, cycle: String },
}

/// The answer to a request that gives a new text, if it does.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Attempt<T> {
    Done(T),
    Problem(Problem),
}

impl<T> From<Result<T, Problem>> for Attempt<T> {
    fn from(result: Result<T, Problem>) -> Self {
        result.map_or_else(Self::Problem, Self::Done)
    }
}

/// Answers requests, and keeps the models that it has compiled for them.
#[derive(Default)]
pub struct Engine {
    workbench: Workbench,
}

impl Engine {
    /// The answer to a request. Both are JSON.
    pub fn answer(&mut self, request: &[u8]) -> Vec<u8> {
        let workbench = &mut self.workbench;
        match serde_json::from_slice(request) {
            Ok(Request::Examine { text, models }) => examination::answer(workbench, &text, &models),
            Ok(Request::Repair { text, model }) => {
                json(&Attempt::from(repair::repair(workbench, &text, &model)))
            }
            Ok(Request::Generate {
                architecture,
                cycle,
            }) => json(&Attempt::from(generate(&architecture, &cycle))),
            Err(error) => json(&Attempt::<()>::Problem(Problem::nowhere(error))),
        }
    }
}

fn json(answer: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(answer).expect("an answer has only strings for keys")
}

/// The text of the test that has a cycle.
fn generate(name: &str, edges: &str) -> Result<String, Problem> {
    let arch = architecture(name);
    let arch = arch.ok_or_else(|| Problem::nowhere(format!("there is no architecture {name}")))?;
    let generator = Generator::new(arch, None).map_err(Problem::nowhere)?;
    let words = generator.vocabulary();
    let cycle = Cycle::parse(edges, words).map_err(Problem::nowhere)?;
    let test = generator.test(&cycle, &descriptive_name(&cycle, words));
    Ok(test.map_err(Problem::nowhere)?.to_string())
}
