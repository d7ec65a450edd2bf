//! Compares what random functions compute with what gcc makes of them.

use super::{check, programs};
use crate::tools::{finish, folder_of};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use std::process::Command;

const SEEDS: u64 = 40;

/// A random function, and its arguments.
struct Computation {
    id: u64,
    definition: String,
    /// The function is called with each of these as its first argument.
    firsts: [u64; 2],
    second: u64,
}

/// Where the arguments of a function come from. Each has another part of the checker do the arithmetic.
#[derive(Clone, Copy)]
enum Setting {
    /// They are constants, which the lowering folds.
    Constants,
    /// `main` reads them while it is alone, and so is run ahead.
    Alone,
    /// A thread reads one while `main` changes it, so only the simulator knows its value.
    Concurrent,
}

impl Computation {
    fn new(seed: u64) -> Self {
        let mut rng = Pcg32::seed_from_u64(seed);
        Self {
            id: seed,
            definition: programs::random(&mut rng, seed),
            firsts: [rng.random(), rng.random_range(0..300)],
            second: rng.random(),
        }
    }

    /// A program that asserts that the function has these `results`, one for each first argument.
    fn asserting(&self, results: [u64; 2], setting: Setting) -> String {
        let Self { id, second, .. } = self;
        let [old, new] = self.firsts;
        let [of_old, of_new] = results;
        let rest = match setting {
            Setting::Constants => format!(
                "int main(void) {{
    assert(compute{id}({old}ul, {second}ul) == {of_old}ul);
    assert(compute{id}({new}ul, {second}ul) == {of_new}ul);
}}"
            ),
            Setting::Alone => format!(
                "unsigned long first = {old}ul, second = {second}ul;
int main(void) {{
    assert(compute{id}(first, second) == {of_old}ul);
    first = {new}ul;
    assert(compute{id}(first, second) == {of_new}ul);
}}"
            ),
            Setting::Concurrent => format!(
                "_Atomic unsigned long first = {old}ul, second = {second}ul;
void *run(void *unused) {{
    unsigned long seen = first;
    assert(compute{id}(seen, second) == (seen == {old}ul ? {of_old}ul : {of_new}ul));
    return 0;
}}
int main(void) {{
    pthread_t thread;
    pthread_create(&thread, 0, run, 0);
    first = {new}ul;
}}"
            ),
        };
        let definition = &self.definition;
        format!("#include <assert.h>\n#include <pthread.h>\n{definition}{rest}\n")
    }
}

/// Whether gcc can be run. Continuous integration must have it.
fn has_gcc() -> bool {
    let is_installed = Command::new("gcc").arg("--version").output().is_ok();
    if !is_installed {
        assert!(std::env::var_os("CI").is_none(), "gcc is not installed");
        eprintln!("skipped: gcc is not installed");
    }
    is_installed
}

/// The two results of each computation, from one program that gcc builds.
fn results_from_gcc(computations: &[Computation]) -> Vec<[u64; 2]> {
    let mut text = String::from("#include <stdio.h>\n");
    let mut calls = String::new();
    for computation in computations {
        let Computation { id, second, .. } = computation;
        text += &computation.definition;
        for first in computation.firsts {
            calls += &format!("printf(\"%lu\\n\", compute{id}({first}ul, {second}ul));\n");
        }
    }
    text += &format!("int main(void) {{\n{calls}}}\n");

    let folder = folder_of(&[("all.c", &text)]);
    let mut gcc = Command::new("gcc");
    gcc.args(["-w", "-fwrapv", "-fsigned-char", "-o", "all", "all.c"]);
    finish(gcc.current_dir(folder.path())).assert_status(0);
    let output = finish(&mut Command::new(folder.path().join("all")));
    output.assert_status(0);

    let lines = output.stdout.lines();
    let numbers: Vec<u64> = lines.map(|line| line.parse().unwrap()).collect();
    assert_eq!(numbers.len(), 2 * computations.len());
    numbers.chunks(2).map(|pair| [pair[0], pair[1]]).collect()
}

#[test]
fn random_functions_compute_what_gcc_says() {
    if !has_gcc() {
        return;
    }
    let computations: Vec<Computation> = (0..SEEDS).map(Computation::new).collect();
    let all_results = results_from_gcc(&computations);
    let mut too_long = 0;
    for (computation, [of_old, of_new]) in computations.iter().zip(all_results) {
        for setting in [Setting::Constants, Setting::Alone, Setting::Concurrent] {
            let right = computation.asserting([of_old, of_new], setting);
            let output = check(&right);
            if output.status == 2 && output.stdout.contains("loads on one path") {
                too_long += 1;
                continue;
            }
            assert_eq!(output.status, 0, "{right}\n{output}");

            let wrong = computation.asserting([of_old, of_new ^ 1], setting);
            let output = check(&wrong);
            assert_eq!(output.status, 1, "{wrong}\n{output}");
            output.assert_stdout_has("makes an assertion that is false");
        }
    }
    eprintln!(
        "{too_long} of {} programs were too long for the simulator",
        3 * SEEDS
    );
    assert!(too_long <= SEEDS / 3);
}
