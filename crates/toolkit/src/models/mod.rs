//! Finds, compiles and keeps the models that tests are simulated with.

mod conf;
mod headers;
mod library;
mod options;
mod serving;
mod skipping;
mod variants;

use std::path::Path;
use std::sync::OnceLock;

use elsa::sync::FrozenMap;
use litmuskit_arch::c::Macros;
use litmuskit_arch::{Arch, first_wide_pair};
use litmuskit_cat::{ModelError, Primitive};
use litmuskit_format::Source;
use litmuskit_sim::{Simulator, WIDE_PAIRS};

pub use options::{
    BadValue, ModelOptions, parse_seconds, parse_speedcheck, parse_through, parse_time_limit,
};

use crate::subject::Subject;
use crate::{Cause, Caution, Environment, Error, Loaded, Warning};
use library::SearchPath;
use variants::{LITERAL_TAGS, NO_DEPENDENCY_CYCLES, Variants};

/// The name of the built-in model of sequential consistency.
const SC: &str = "sc";

/// How a model is changed for the question that it is to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Adaptation {
    /// It is taken as it is.
    None,
    /// It leaves out executions with a cycle of dependencies, to find races by its own definition.
    NoDependencyCycles,
    /// It gets a definition of races.
    AddedRaces,
    /// It gets the faults that are about the lives of objects. If it has a variant that leaves out
    /// cycles of dependencies, that is set.
    AddedLifetimes,
    /// The same, and the flags that say whether stores may be put off.
    AddedDeferral,
}

impl Adaptation {
    /// For assembly, a model that does not define races gets a definition. One that needs no
    /// change, such as the kernel's, is not compiled again.
    fn for_races(arch: Arch, model: &Simulator) -> Self {
        if arch.is_assembly() && !model.defines_races() {
            Self::AddedRaces
        } else {
            Self::without_dependency_cycles(model)
        }
    }

    /// Leaves out cycles of dependencies, if the model has a variant for that.
    fn without_dependency_cycles(model: &Simulator) -> Self {
        if model.uses_variant(NO_DEPENDENCY_CYCLES) {
            Self::NoDependencyCycles
        } else {
            Self::None
        }
    }
}

/// One way to compile a model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Recipe {
    /// The architecture's own model, unless the options name another.
    built_in: Option<&'static str>,
    variants: Variants,
    adaptation: Adaptation,
}

/// A model that is compiled by the first thread to need it, while any others wait.
type Compiled = OnceLock<Result<Simulator, ModelError>>;

/// What a simulator is wanted for.
#[derive(Clone, Copy)]
enum WantedFor<'a> {
    /// Any test of an architecture.
    Architecture(Arch),
    /// One test, which may set variants of its own.
    Test(&'a Loaded),
}

impl<'a> WantedFor<'a> {
    fn of(subject: &'a Subject) -> Self {
        subject
            .test()
            .map_or(Self::Architecture(subject.arch()), Self::Test)
    }

    fn arch(self) -> Arch {
        match self {
            WantedFor::Architecture(arch) => arch,
            WantedFor::Test(loaded) => loaded.test.arch,
        }
    }

    fn refuse(self, cause: impl Into<Cause>) -> Error {
        match self {
            WantedFor::Architecture(_) => Error::nowhere(cause),
            WantedFor::Test(loaded) => loaded.blame(cause),
        }
    }
}

/// The model that the options name, or else each architecture's own, compiled when it is first
/// needed. The default has no options.
#[derive(Debug, Default)]
pub struct Models<E> {
    environment: E,
    /// With what their .cfg files say.
    options: ModelOptions,
    macros: Macros,
    /// The variants of the options. A test may add its own.
    variants: Variants,
    /// The files of the model that the options name, if they name one.
    chosen: Vec<Source>,
    /// Whether another model has the last word on a test's variants.
    is_yardstick: bool,
    compiled: FrozenMap<Recipe, Box<Compiled>>,
}

/// For an environment that has no state, such as the operating system.
impl<E: Environment + Default> Models<E> {
    /// Reads the files that the options name. A fault in a model is found here, before any test
    /// runs.
    pub fn new(options: &ModelOptions) -> Result<Self, Error> {
        Self::in_environment(E::default(), options)
    }

    /// One model, built in or in a file, for every test.
    pub fn named(model: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(&ModelOptions {
            model: Some(model.as_ref().into()),
            ..ModelOptions::default()
        })
    }

    /// Sequential consistency, to set beside another model. It is always the built-in one, whatever
    /// files the user has, and it lets pass the variants that are meant for the other model.
    pub fn yardstick() -> Self {
        let mut models = Self::default().with_built_in(SC);
        models.is_yardstick = true;
        models
    }
}

/// Reading and compiling.
impl<E: Environment> Models<E> {
    /// The same as [`new`](Self::new), with the files and the clock of this environment.
    pub fn in_environment(environment: E, options: &ModelOptions) -> Result<Self, Error> {
        let options = conf::apply(&environment, options.clone())?;
        let variants = Variants::default()
            .with(&options.variant.join(","))
            .map_err(Error::nowhere)?;
        let search_path = SearchPath {
            environment: &environment,
            folders: &options.include,
        };
        let mut macros = read_macros(&search_path, &options)?;
        macros.literal_tags = variants.has(LITERAL_TAGS);
        let chosen = read_model(&search_path, &options)?;

        let models = Self {
            environment,
            options,
            macros,
            variants,
            chosen,
            is_yardstick: false,
            compiled: FrozenMap::default(),
        };
        if let Some(model) = models.chosen_model()? {
            let variants = &models.variants;
            variants.refuse_unused(model).map_err(Error::nowhere)?;
            skipping::refuse_unknown(model.model(), &models.options).map_err(Error::nowhere)?;
        }
        Ok(models)
    }

    /// Makes models whose options name none give a built-in one to every test, whatever files the
    /// user has.
    pub fn with_built_in(mut self, name: &'static str) -> Self {
        self.chosen = vec![self.search_path().required(name)];
        self.options.model = Some(name.into());
        self
    }

    /// The faults in the model that the options name, if any, which do no harm.
    pub fn warnings(&self) -> Vec<Warning> {
        // A model that cannot be compiled has been refused already.
        let Ok(Some(model)) = self.chosen_model() else {
            return Vec::new();
        };
        let mut warnings = Vec::new();
        for error in model.unused_faults() {
            let caution = Caution::UnusedFault(error.fault.clone());
            warnings.push(Warning::at(&error.file, error.span, caution));
        }
        warnings
    }

    /// The model that the options name, if they name one.
    fn chosen_model(&self) -> Result<Option<&Simulator>, Error> {
        if self.chosen.is_empty() {
            return Ok(None);
        }
        let recipe = Recipe {
            built_in: None,
            variants: self.variants.clone(),
            adaptation: Adaptation::None,
        };
        self.compiled(&recipe).map(Some)
    }

    fn compiled(&self, recipe: &Recipe) -> Result<&Simulator, Error> {
        let slot = match self.compiled.get(recipe) {
            Some(slot) => slot,
            // If another thread has just put a slot there, this gives that one.
            None => self.compiled.insert(recipe.clone(), Box::default()),
        };
        match slot.get_or_init(|| self.compile(recipe)) {
            Ok(simulator) => Ok(simulator),
            Err(error) => Err(error.clone().into()),
        }
    }

    fn search_path(&self) -> SearchPath<'_, E> {
        SearchPath {
            environment: &self.environment,
            folders: &self.options.include,
        }
    }

    fn compile(&self, recipe: &Recipe) -> Result<Simulator, ModelError> {
        let search_path = self.search_path();
        let mut files = vec![search_path.required("stdlib")];
        files.extend_from_slice(&self.chosen);
        if let Some(name) = recipe.built_in {
            files.push(search_path.required(name));
        }
        let mut variants = recipe.variants.names();
        match recipe.adaptation {
            Adaptation::None => {}
            Adaptation::NoDependencyCycles => variants.push(NO_DEPENDENCY_CYCLES.into()),
            Adaptation::AddedLifetimes | Adaptation::AddedDeferral => {
                variants.push(NO_DEPENDENCY_CYCLES.into());
                files.push(search_path.required("lifetimes"));
            }
            Adaptation::AddedRaces => files.push(search_path.required("races")),
        }
        if recipe.adaptation == Adaptation::AddedDeferral {
            files.push(search_path.required("deferral"));
        }
        files.extend(naming_primitives(&self.options.shown));
        let model = Simulator::read_model(files, &search_path, variants)?;
        Simulator::of(skipping::skip(model, &self.options))
    }

    /// The model that is wanted, unless it is for another architecture or ignores a variant.
    fn simulator_with(
        &self,
        wanted_for: WantedFor,
        adaptation: Adaptation,
    ) -> Result<&Simulator, Error> {
        let arch = wanted_for.arch();
        let recipe = Recipe {
            built_in: self.chosen.is_empty().then(|| arch.default_model()),
            variants: self.variants_of(wanted_for)?,
            adaptation,
        };
        let simulator = self.compiled(&recipe)?;
        if let Err(error) = simulator.admit_architecture(arch) {
            return Err(wanted_for.refuse(error));
        }
        if !self.is_yardstick
            && let Err(error) = recipe.variants.refuse_unused(simulator)
        {
            return Err(wanted_for.refuse(error));
        }
        skipping::refuse_unknown(simulator.model(), &self.options)
            .map_err(|cause| wanted_for.refuse(cause))?;
        Ok(simulator)
    }

    fn simulator_for_races(&self, wanted_for: WantedFor) -> Result<&Simulator, Error> {
        let plain = self.simulator_with(wanted_for, Adaptation::None)?;
        self.simulator_with(wanted_for, Adaptation::for_races(wanted_for.arch(), plain))
    }

    /// The variants of the options, and those of a test's own `Variant=` lines.
    fn variants_of(&self, wanted_for: WantedFor) -> Result<Variants, Error> {
        let mut variants = self.variants.clone();
        let WantedFor::Test(loaded) = wanted_for else {
            return Ok(variants);
        };
        if first_wide_pair(&loaded.test).is_some() {
            variants = variants.with(WIDE_PAIRS).map_err(Error::nowhere)?;
        }
        for (key, list) in &loaded.test.info {
            if key.eq_ignore_ascii_case("Variant") {
                variants = variants
                    .with(list)
                    .map_err(|error| wanted_for.refuse(error))?;
            }
        }
        Ok(variants)
    }
}

/// A file that mentions each primitive among some `relations`, if there is one. An execution has
/// only the relations that its model mentions.
fn naming_primitives(relations: &[String]) -> Option<Source> {
    let mut text = String::new();
    for name in relations {
        if Primitive::named(name).is_some_and(|primitive| !primitive.is_internal()) {
            text += &format!("let {name} = {name}\n");
        }
    }
    (!text.is_empty()).then(|| Source::new("-doshow", text))
}

/// The macros that the options name, or else none.
fn read_macros(
    search_path: &SearchPath<impl Environment>,
    options: &ModelOptions,
) -> Result<Macros, Error> {
    let Some(name) = &options.macros else {
        return Ok(Macros::default());
    };
    let file = search_path.find("macro file", name)?;
    Macros::parse(&file).map_err(Error::within(&file))
}

/// The files of the model that the options name, in the order in which they are compiled.
fn read_model(
    search_path: &SearchPath<impl Environment>,
    options: &ModelOptions,
) -> Result<Vec<Source>, Error> {
    let mut files = Vec::new();
    let Some(name) = &options.model else {
        if options.bell.is_some() {
            return Err(Error::nowhere(Cause::BellWithoutModel));
        }
        return Ok(files);
    };
    if let Some(bell) = &options.bell {
        files.push(search_path.find("bell file", bell)?);
    }
    let model = search_path.find_model(name)?;
    if model.text().trim().is_empty() {
        return Err(Error::about(model.name(), Cause::EmptyModel));
    }
    files.push(model);
    Ok(files)
}
