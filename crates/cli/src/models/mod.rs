//! Finds, compiles and keeps the models that a command simulates with.

mod conf;
mod library;
mod options;

pub use options::ModelOptions;

use crate::shell::Problem;
use crate::shell::inputs::Loaded;
use itertools::Itertools;
use library::Files;
use litmuskit_arch::c::Macros;
use litmuskit_arch::{ARCHITECTURES, Arch, Lower, Program};
use litmuskit_cat::ModelError;
use litmuskit_format::log::Record;
use litmuskit_format::{Place, Source, Span, Syntax, Value};
use litmuskit_report::why::{Subject, Why};
use litmuskit_sim::{Error, Mode, Options, Simulator};
use std::path::Path;
use std::sync::OnceLock;

/// Variants that other tools have, and that give tests a meaning that litmuskit does not model.
const REFUSED_VARIANTS: &[&str] = &[
    "vmsa",
    "kvm",
    "ifetch",
    "self",
    "memtag",
    "mte",
    "morello",
    "neon",
    "sve",
    "sme",
    "pac",
    "asl",
    "unaligned",
    "success",
    "nospecialx0",
    "splittedrmw",
];

/// The model that the options name, or else each architecture's own, compiled when it is first needed.
#[derive(Debug)]
pub struct Models {
    options: ModelOptions,
    files: Files,
    macros: Macros,
    /// The files of the model that the options name, if they name one.
    chosen: Vec<Source>,
    /// Each model as it is, and with a definition of races added.
    compiled: Vec<[OnceLock<Result<Simulator, ModelError>>; 2]>,
}

impl Default for Models {
    /// Each architecture's own model.
    fn default() -> Self {
        let compiled = ARCHITECTURES.iter().map(|_| Default::default()).collect();
        Self {
            options: ModelOptions::default(),
            files: Files::default(),
            macros: Macros::default(),
            chosen: Vec::new(),
            compiled,
        }
    }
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

fn refuse_variant(name: &str) -> Result<(), Syntax> {
    let is_refused = REFUSED_VARIANTS.iter().any(|refused| refused.eq_ignore_ascii_case(name));
    if is_refused { Err(Syntax::unsupported(format!("the variant `{name}`"))) } else { Ok(()) }
}

impl Models {
    /// Reads the files that the options name. A fault in a model is found here, before any test runs.
    pub fn new(options: &ModelOptions) -> Result<Self, Problem> {
        let options = conf::apply(options.clone())?;
        options.variant.iter().try_for_each(|name| refuse_variant(name)).map_err(Problem::new)?;
        let mut models = Self { files: Files { folders: options.include.clone() }, options, ..Self::default() };
        if let Some(name) = &models.options.macros {
            let file = models.files.find("macro file", name, "def")?;
            models.macros = Macros::parse(&file).map_err(Problem::within(&file))?;
        }
        models.macros.literal_tags = models.options.variant.iter().any(|name| name.eq_ignore_ascii_case("lkmmv2"));
        if let Some(name) = &models.options.model {
            let bell =
                models.options.bell.as_ref().map(|bell| models.files.find("bell file", bell, "bell")).transpose()?;
            let model = models.files.find("model", name, "cat")?;
            if model.text().trim().is_empty() {
                return Err(Problem::new(format!("{}: the model is empty", model.name())));
            }
            models.chosen = bell.into_iter().chain([model]).collect();
            models.simulator(ARCHITECTURES[0])?;
        } else if models.options.bell.is_some() {
            return Err(Problem::new("a bell file needs a model: add -model"));
        }
        Ok(models)
    }

    /// One model, built in or in a file, for every test.
    pub fn named(model: impl AsRef<Path>) -> Result<Self, Problem> {
        Self::new(&ModelOptions { model: Some(model.as_ref().into()), ..ModelOptions::default() })
    }

    fn compile(&self, arch: Arch, with_races: bool) -> Result<&Simulator, Problem> {
        let default = Some(arch.default_model()).filter(|_| self.chosen.is_empty());
        let index = ARCHITECTURES.iter().position(|other| Some(other.default_model()) == default).unwrap_or_default();
        let compiled = self.compiled[index][usize::from(with_races)].get_or_init(|| {
            let mut files = Vec::from_iter(library::builtin("stdlib.cat").into_iter().chain(self.chosen.clone()));
            files.extend(default.and_then(|name| library::builtin(&format!("{name}.cat"))));
            files.extend(with_races.then(|| library::builtin("races.cat")).flatten());
            Simulator::new(files, &self.files, self.options.variant.iter().map(Into::into).collect())
        });
        compiled.as_ref().map_err(|error| error.clone().into())
    }

    /// The name of the model that tests of an architecture are simulated with.
    pub fn name(&self, arch: Arch) -> String {
        self.options.model.as_ref().map_or(arch.default_model().into(), |model| model.display().to_string())
    }

    /// That model.
    pub fn simulator(&self, arch: Arch) -> Result<&Simulator, Problem> {
        self.compile(arch, false)
    }

    /// That model, to find races with. For assembly, a model that does not define them gets a definition.
    pub fn race_simulator(&self, arch: Arch) -> Result<&Simulator, Problem> {
        self.compile(arch, !arch.has_functions() && !self.simulator(arch)?.defines_races())
    }

    /// Why the model allows or forbids one final state of a test: these `values` in these `places`.
    pub fn explain_state(&self, loaded: &Loaded, places: &[Place], values: &[Value]) -> Result<Why, Problem> {
        let program = self.lower(loaded)?;
        let state = places.iter().zip(values).map(|(place, value)| format!("{place}={value};")).join(" ");
        let foreign = || Problem::at(&loaded.source, Span::default(), format!("`{state}` is not a state of this test"));
        let prop = program.state_prop(places, values).ok_or_else(foreign)?;
        let explanation =
            self.simulator(loaded.test.arch)?.explain(&program, &prop, &self.options(loaded, Mode::States));
        Ok(Subject { source: &loaded.source, program: &program }
            .why(state, &explanation.map_err(in_test(&loaded.source))?))
    }

    /// Gives a test its meaning.
    pub fn lower(&self, loaded: &Loaded) -> Result<Program, Problem> {
        let mut variants = loaded.test.info("Variant").into_iter().flat_map(|names| names.split([',', ' ']));
        variants.try_for_each(refuse_variant).map_err(|error| Problem::at(&loaded.source, Span::default(), error))?;
        loaded.test.lower_with(&self.macros).map_err(Problem::within(&loaded.source))
    }

    /// How to simulate a test. Its own `Unroll=` line counts unless the options give a bound.
    pub fn options(&self, loaded: &Loaded, mode: Mode) -> Options {
        let defaults = Options::default();
        let own = || loaded.test.info("Unroll")?.parse().ok();
        Options {
            mode: if self.options.speedcheck == Some(true) && mode == Mode::Executions { Mode::Verdict } else { mode },
            unroll: self.options.unroll.or_else(own).unwrap_or(defaults.unroll),
            timeout: self.options.timeout,
            ..defaults
        }
    }

    /// What the model allows a test to do, as the entry of a log.
    pub fn record(&self, loaded: &Loaded, mode: Mode) -> Result<Record, Problem> {
        let program = self.lower(loaded)?;
        let outcome = self.simulator(loaded.test.arch)?.simulate(&program, &self.options(loaded, mode));
        Ok(outcome.map_err(in_test(&loaded.source))?.record(&loaded.test, &program))
    }
}
