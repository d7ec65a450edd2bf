//! The tests in C that have been compiled ahead of their runs.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use litmuskit_runner::{CompiledTest, RunError, Runner};
use litmuskit_toolkit::Loaded;

use crate::shell::{Problem, guard};

/// All that the machine code of a test depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Recipe {
    compiler: Vec<String>,
    definitions: Vec<String>,
    /// The test's own, and then each header's.
    texts: Vec<String>,
}

impl Recipe {
    fn of(loaded: &Loaded, runner: &Runner) -> Self {
        let texts = loaded.source.files().map(|file| file.text.to_owned());
        Self {
            compiler: runner.settings.compiler.clone(),
            definitions: loaded.surroundings.definitions.clone(),
            texts: texts.collect(),
        }
    }
}

/// Compiled tests, and the errors of those that could not be compiled.
#[derive(Default)]
pub struct CompiledTests {
    known: HashMap<Recipe, Result<CompiledTest, RunError>>,
}

impl CompiledTests {
    /// Comes to hold just those of the tests that are in C. Any that it has are not compiled again.
    pub fn replace_with(&mut self, tests: &[&Loaded], runner: &Runner) {
        let recipe_of = |loaded: &Loaded| Recipe::of(loaded, runner);
        let mut in_c = tests.to_vec();
        in_c.retain(|loaded| !loaded.test.arch.is_assembly());
        let wanted: HashSet<Recipe> = in_c.iter().copied().map(recipe_of).collect();
        self.known.retain(|recipe, _| wanted.contains(recipe));

        in_c.retain(|loaded| !self.known.contains_key(&recipe_of(loaded)));
        let missing = in_c.iter().map(|loaded| &loaded.test).collect_vec();
        // After a panic each test is compiled by itself when its turn comes, and only one is lost.
        let results = guard("a batch of tests in C", || {
            Ok::<_, Problem>(runner.compile(&missing))
        });
        let recipes = in_c.into_iter().map(recipe_of);
        self.known.extend(recipes.zip(results.unwrap_or_default()));
    }

    /// A test's machine code, which is compiled now if need be. One in assembly has none.
    pub fn get(
        &mut self,
        loaded: &Loaded,
        runner: &Runner,
    ) -> Result<Option<&CompiledTest>, Problem> {
        if loaded.test.arch.is_assembly() {
            return Ok(None);
        }
        let recipe = Recipe::of(loaded, runner);
        let result = match self.known.remove(&recipe) {
            Some(result) => result,
            None => runner.compile(&[&loaded.test]).remove(0),
        };
        let compiled = result.map_err(Problem::within(&loaded.source))?;
        let kept = self.known.entry(recipe).or_insert(Ok(compiled));
        Ok(kept.as_ref().ok())
    }
}
