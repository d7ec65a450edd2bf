//! Finds, compiles and keeps the models that a command simulates with.

mod conf;
mod library;
mod options;
mod variants;

pub use options::ModelOptions;

use crate::shell::Problem;
use crate::shell::inputs::Loaded;
use elsa::sync::FrozenMap;
use itertools::Itertools;
use library::Files;
use litmuskit_arch::c::Macros;
use litmuskit_arch::{Arch, Lower, Program};
use litmuskit_cat::ModelError;
use litmuskit_format::log::Record;
use litmuskit_format::{Place, Source, Span, Value};
use litmuskit_report::why::{Narrator, Why};
use litmuskit_sim::{Error, Mode, Options, Simulator};
use std::borrow::Cow;
use std::path::Path;
use std::sync::OnceLock;
use variants::{LITERAL_TAGS, NO_DEPENDENCY_CYCLES, Variants};

/// What a model is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Purpose {
    /// The model as it is.
    States,
    /// Races, by the model's own definition, and without cycles of dependencies.
    OwnRaces,
    /// Races, with a definition added.
    AddedRaces,
}

impl Purpose {
    /// For assembly, a model that does not define races gets a definition. One that needs no
    /// change, such as the kernel's, is not compiled again.
    fn races(arch: Arch, model: &Simulator) -> Self {
        if !arch.has_functions() && !model.defines_races() {
            Self::AddedRaces
        } else if model.uses_variant(NO_DEPENDENCY_CYCLES) {
            Self::OwnRaces
        } else {
            Self::States
        }
    }
}

/// One way to compile a model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Recipe {
    /// The architecture's own model, unless the options name another.
    built_in: Option<&'static str>,
    variants: Variants,
    purpose: Purpose,
}

/// A model that is compiled by the first thread to need it, while any others wait.
type Compiled = OnceLock<Result<Simulator, ModelError>>;

/// The model that the options name, or else each architecture's own, compiled when it is first
/// needed.
#[derive(Debug, Default)]
pub struct Models {
    options: ModelOptions,
    files: Files,
    macros: Macros,
    /// The variants of the options. A test may add its own.
    variants: Variants,
    /// The files of the model that the options name, if they name one.
    chosen: Vec<Source>,
    /// Whether another model has the last word on a test's variants.
    is_yardstick: bool,
    compiled: FrozenMap<Recipe, Box<Compiled>>,
}

impl From<ModelError> for Problem {
    fn from(error: ModelError) -> Self {
        Problem::at(&error.file, error.span, &error.fault)
    }
}

/// For `map_err`: places an error of the simulator in its model, or in `test`.
pub fn in_test(test: &Source) -> impl Fn(Error) -> Problem {
    |error| match error {
        Error::Model(error) => error.into(),
        error => Problem::at(test, error.span(), error),
    }
}

impl Models {
    /// Reads the files that the options name. A fault in a model is found here, before any test
    /// runs.
    pub fn new(options: &ModelOptions) -> Result<Self, Problem> {
        let options = conf::apply(options.clone())?;
        let variants = Variants::default()
            .with(&options.variant.join(","))
            .map_err(Problem::new)?;
        let files = Files {
            folders: options.include.clone(),
        };
        let mut models = Self {
            files,
            variants,
            options,
            ..Self::default()
        };
        if let Some(name) = &models.options.macros {
            let file = models.files.find("macro file", name, "def")?;
            models.macros = Macros::parse(&file).map_err(Problem::within(&file))?;
        }
        models.macros.literal_tags = models.variants.has(LITERAL_TAGS);
        if let Some(name) = &models.options.model {
            let bell = models
                .options
                .bell
                .as_ref()
                .map(|bell| models.files.find("bell file", bell, "bell"))
                .transpose()?;
            let model = models.files.find("model", name, "cat")?;
            if model.text().trim().is_empty() {
                return Err(Problem::new(format!(
                    "{}: the model is empty",
                    model.name()
                )));
            }
            models.chosen = bell.into_iter().chain([model]).collect();
            models
                .variants
                .refuse_unused(models.chosen_model()?)
                .map_err(Problem::new)?;
        } else if models.options.bell.is_some() {
            return Err(Problem::new("a bell file needs a model: add -model"));
        }
        Ok(models)
    }

    /// One model, built in or in a file, for every test.
    pub fn named(model: impl AsRef<Path>) -> Result<Self, Problem> {
        Self::new(&ModelOptions {
            model: Some(model.as_ref().into()),
            ..ModelOptions::default()
        })
    }

    /// Sequential consistency, to set beside another model. It lets pass the variants that are
    /// meant for that one.
    pub fn yardstick() -> Result<Self, Problem> {
        Ok(Self {
            is_yardstick: true,
            ..Self::named("sc")?
        })
    }

    /// The same as [`new`](Self::new), and prints a warning for each fault in the model that does
    /// no harm.
    pub fn for_command(options: &ModelOptions) -> Result<Self, Problem> {
        let models = Self::new(options)?;
        if !models.chosen.is_empty() {
            for error in models.chosen_model()?.unused_faults() {
                Problem::at(
                    &error.file,
                    error.span,
                    format!("{}, in a definition that nothing uses", error.fault),
                )
                .warn();
            }
        }
        Ok(models)
    }

    fn chosen_model(&self) -> Result<&Simulator, Problem> {
        self.compile(Recipe {
            built_in: None,
            variants: self.variants.clone(),
            purpose: Purpose::States,
        })
    }

    fn compile(&self, recipe: Recipe) -> Result<&Simulator, Problem> {
        let slot = self
            .compiled
            .get(&recipe)
            .unwrap_or_else(|| self.compiled.insert(recipe.clone(), Box::default()));
        let compiled = slot.get_or_init(|| {
            let mut files = Vec::from_iter(library::builtin("stdlib.cat"));
            files.extend(self.chosen.iter().cloned());
            if let Some(name) = recipe.built_in {
                files.extend(library::builtin(&format!("{name}.cat")));
            }
            let mut variants = recipe.variants.names();
            match recipe.purpose {
                Purpose::States => {}
                Purpose::OwnRaces => variants.push(NO_DEPENDENCY_CYCLES.into()),
                Purpose::AddedRaces => files.extend(library::builtin("races.cat")),
            }
            Simulator::new(files, &self.files, variants)
        });
        compiled.as_ref().map_err(|error| error.clone().into())
    }

    /// The model for an architecture, unless it is for another or ignores a variant. `refuse`
    /// places that error.
    fn fitting(
        &self,
        arch: Arch,
        variants: Variants,
        purpose: Purpose,
        refuse: impl Fn(String) -> Problem,
    ) -> Result<&Simulator, Problem> {
        let built_in = self.chosen.is_empty().then(|| arch.default_model());
        let simulator = self.compile(Recipe {
            built_in,
            variants: variants.clone(),
            purpose,
        })?;
        simulator
            .admit_architecture(arch)
            .map_err(|error| refuse(error.to_string()))?;
        if !self.is_yardstick {
            variants
                .refuse_unused(simulator)
                .map_err(|error| refuse(error.to_string()))?;
        }
        Ok(simulator)
    }

    fn fitting_test(&self, loaded: &Loaded, purpose: Purpose) -> Result<&Simulator, Problem> {
        let refuse = |message| Problem::at(&loaded.source, Span::default(), message);
        self.fitting(loaded.test.arch, self.variants_of(loaded)?, purpose, refuse)
    }

    /// The variants of the options, and those of a test's own `Variant=` lines.
    fn variants_of(&self, loaded: &Loaded) -> Result<Variants, Problem> {
        let lines = loaded
            .test
            .info
            .iter()
            .filter(|(key, _)| key.eq_ignore_ascii_case("Variant"));
        let mut variants = self.variants.clone();
        for (_, list) in lines {
            variants = variants
                .with(list)
                .map_err(|error| Problem::at(&loaded.source, Span::default(), error))?;
        }
        Ok(variants)
    }

    /// The name of the model that tests of an architecture are simulated with.
    pub fn name(&self, arch: Arch) -> String {
        self.options
            .model
            .as_ref()
            .map_or(arch.default_model().into(), |model| {
                model.display().to_string()
            })
    }

    /// That model, with the variants of the options alone.
    pub fn simulator(&self, arch: Arch) -> Result<&Simulator, Problem> {
        self.fitting(arch, self.variants.clone(), Purpose::States, Problem::new)
    }

    /// The model for one test, with the test's own variants too.
    pub fn simulator_for(&self, loaded: &Loaded) -> Result<&Simulator, Problem> {
        self.fitting_test(loaded, Purpose::States)
    }

    /// The model for an architecture, to find races with.
    pub fn race_simulator(&self, arch: Arch) -> Result<&Simulator, Problem> {
        let purpose = Purpose::races(arch, self.simulator(arch)?);
        self.fitting(arch, self.variants.clone(), purpose, Problem::new)
    }

    /// The model for one test, to find races with.
    pub fn race_simulator_for(&self, loaded: &Loaded) -> Result<&Simulator, Problem> {
        self.fitting_test(
            loaded,
            Purpose::races(loaded.test.arch, self.simulator_for(loaded)?),
        )
    }

    /// Why the model allows or forbids one final state of a test: these `values` in these `places`.
    pub fn explain_state(
        &self,
        loaded: &Loaded,
        places: &[Place],
        values: &[Value],
    ) -> Result<Why, Problem> {
        let program = self.lower(loaded)?;
        let state = places
            .iter()
            .zip(values)
            .map(|(place, value)| format!("{place}={value};"))
            .join(" ");
        let foreign = || {
            Problem::at(
                &loaded.source,
                Span::default(),
                format!("`{state}` is not a state of this test"),
            )
        };
        let prop = program.state_prop(places, values).ok_or_else(foreign)?;
        let explanation = self.simulator_for(loaded)?.explain(
            &program,
            &prop,
            &self.options(loaded, Mode::States),
        );
        Ok(Narrator {
            source: &loaded.source,
            program: &program,
        }
        .why(state, &explanation.map_err(in_test(&loaded.source))?))
    }

    /// How long one test may take, if the options say.
    pub fn time_limit(&self) -> Option<std::time::Duration> {
        self.options.timeout
    }

    /// Gives a test its meaning.
    pub fn lower(&self, loaded: &Loaded) -> Result<Program, Problem> {
        let mut macros = Cow::Borrowed(&self.macros);
        if self.variants_of(loaded)?.has(LITERAL_TAGS) && !macros.literal_tags {
            macros.to_mut().literal_tags = true;
        }
        loaded
            .test
            .lower_with(&macros)
            .map_err(Problem::within(&loaded.source))
    }

    /// How to simulate a test. Its own `Unroll=` line counts unless the options give a bound.
    pub fn options(&self, loaded: &Loaded, mode: Mode) -> Options {
        let defaults = Options::default();
        let own = || loaded.test.info("Unroll")?.parse().ok();
        Options {
            mode: if self.options.speedcheck == Some(true) && mode == Mode::Executions {
                Mode::Verdict
            } else {
                mode
            },
            unroll: self.options.unroll.or_else(own).unwrap_or(defaults.unroll),
            deadline: self
                .options
                .timeout
                .map(crate::shell::clock::deadline_after)
                .unwrap_or_default(),
            ..defaults
        }
    }

    /// What the model allows a test to do, as the entry of a log.
    pub fn record(&self, loaded: &Loaded, mode: Mode) -> Result<Record, Problem> {
        let program = self.lower(loaded)?;
        let outcome = self
            .simulator_for(loaded)?
            .simulate(&program, &self.options(loaded, mode));
        Ok(outcome
            .map_err(in_test(&loaded.source))?
            .record(&loaded.test, &program))
    }
}
