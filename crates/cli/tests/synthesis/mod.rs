//! Tests from models: `litmuskit distinguish`, `diy -cover` and `litmuskit coverage`.

mod brute_force;
mod covering;
mod distinguishing;
mod programs;

use crate::tools::Output;
use serde_json::Value;
use std::path::Path;

/// The text of a built-in model.
fn model_text(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("configs/models");
    std::fs::read_to_string(folder.join(format!("{name}.cat"))).unwrap()
}

fn json(output: &Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|error| panic!("{error} from {output}"))
}

/// From the JSON of `distinguish`, the size of the test that its second model allows and its first forbids.
fn size_of_test(distinction: &Value) -> Option<usize> {
    let size = distinction["directions"][1]["test"]["accesses"].as_u64()?;
    Some(size as usize)
}
