//! A model's files, read and joined.

use crate::rules::Reading;
use crate::syntax::{self, At, Reach, Statement, Symbols};
use crate::{Answer, Fault, IncludeError, ModelError, Plan, Primitive, Skipped, eval};
use litmuskit_format::{Name, Source, Syntax, limits};
use std::sync::Arc;

/// Where the files that models include come from.
pub trait Library {
    /// The file that `including` means by `name`, or why there is none. Two results with the same
    /// [name](Source::name) are the same file, which is included only once.
    fn include(&self, name: &str, including: &Source) -> Result<Source, IncludeError>;
}

/// What a model is read in the light of.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The variants that are set.
    pub variants: Vec<Name>,
    /// The tags that are sets without being declared: those of the architectures.
    pub tags: Vec<&'static str>,
}

/// How one of a model's files begins.
#[derive(Clone, Debug)]
pub struct Header {
    /// Its first word, which may name an architecture.
    pub first_word: Name,
    /// Whether another file included it.
    pub is_included: bool,
}

/// A model, parsed.
#[derive(Clone, Debug)]
pub struct Model {
    /// In the order in which they were read, which is how [`At`] numbers them.
    pub(crate) files: Vec<Arc<Source>>,
    pub(crate) symbols: Symbols,
    /// Those of all its files, with each `include` replaced by what it stands for.
    pub(crate) statements: Arc<[Statement]>,
    pub(crate) reading: Reading,
    /// Whether `generate_orders` is the compiler's even if the model defines it.
    pub(crate) has_lazy_orders: bool,
    pub(crate) skipped: Skipped,
    pub(crate) context: Context,
    headers: Vec<Header>,
    /// The variants that its files ask about.
    variants: Vec<Name>,
}

impl Model {
    /// Reads files that make one model, in order: usually the standard library, a bell file and a
    /// cat file.
    pub fn load(
        files: Vec<Source>,
        library: &dyn Library,
        context: Context,
    ) -> Result<Self, ModelError> {
        let mut model = Self {
            files: Vec::new(),
            symbols: Symbols::default(),
            statements: Arc::default(),
            reading: Reading::Whole,
            has_lazy_orders: false,
            skipped: Skipped::default(),
            context,
            headers: Vec::new(),
            variants: Vec::new(),
        };
        let mut statements = Vec::new();
        for file in files {
            statements.extend(model.read(file, library, 0)?);
        }
        model.statements = statements.into();
        Ok(model)
    }

    /// Compiles the model as far as `answers`, to the questions of the plans so far, allow.
    pub fn compile(&self, answers: &[Answer]) -> Result<Plan, ModelError> {
        Ok(eval::compile(self, answers)?.plan)
    }

    /// The same model, with the compiler's `generate_orders` in the place of any that it defines.
    pub fn with_lazy_orders(mut self) -> Self {
        self.has_lazy_orders = true;
        self
    }

    /// The headers of those of its files that have one.
    pub fn headers(&self) -> &[Header] {
        &self.headers
    }

    /// Whether setting a variant can change it.
    pub fn uses_variant(&self, name: &str) -> bool {
        self.variants
            .iter()
            .any(|variant| variant.eq_ignore_ascii_case(name))
    }

    /// Whether a variant was set when it was read.
    pub fn has_variant(&self, name: &str) -> bool {
        self.context.variants.iter().any(|set| set == name)
    }

    /// Whether some answers to its questions may give a plan that needs one of the `sought`
    /// primitives.
    pub fn may_need(&self, sought: impl Fn(Primitive) -> bool) -> bool {
        let is_sought = |symbol| Primitive::named(self.symbols.name(symbol)).is_some_and(&sought);
        let names = self.symbols.all().filter(|&symbol| is_sought(symbol));
        Reach::new(names).affects(&self.statements)
    }

    pub(crate) fn error(&self, at: At, fault: Fault) -> ModelError {
        ModelError {
            file: self.files[at.file].clone(),
            span: at.span,
            fault,
        }
    }

    /// Parses a file that is inside `depth` includes, and those that it includes.
    fn read(
        &mut self,
        source: Source,
        library: &dyn Library,
        depth: usize,
    ) -> Result<Vec<Statement>, ModelError> {
        let file = self.files.len();
        self.files.push(Arc::new(source));
        let text = self.files[file].text();
        let parsed = syntax::parse(text, file, &mut self.symbols, &self.context.variants);
        let mut parsed = parsed.map_err(|located| {
            let span = located.span;
            self.error(At { file, span }, located.error.into())
        })?;
        if let Some(first_word) = parsed.first_word {
            self.headers.push(Header {
                first_word,
                is_included: depth > 0,
            });
        }
        self.variants.extend(parsed.variants);
        self.expand(&mut parsed.statements, library, depth)?;
        Ok(parsed.statements)
    }

    /// Replaces each `include` among some statements by those of its file.
    fn expand(
        &mut self,
        statements: &mut [Statement],
        library: &dyn Library,
        depth: usize,
    ) -> Result<(), ModelError> {
        for statement in statements {
            match statement {
                Statement::Block(body)
                | Statement::Forall { body, .. }
                | Statement::Procedure { body, .. } => self.expand(body, library, depth)?,
                Statement::Include { name, at } => {
                    let included = self.include(name, *at, library, depth)?;
                    *statement = Statement::Block(included);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The statements that an `include` stands for. A file that has been read already gives none.
    fn include(
        &mut self,
        name: &Name,
        at: At,
        library: &dyn Library,
        depth: usize,
    ) -> Result<Vec<Statement>, ModelError> {
        if depth == limits::INCLUDE_DEPTH {
            let limit = Syntax::Limit {
                what: "includes within includes",
                limit: limits::INCLUDE_DEPTH,
            };
            return Err(self.error(at, limit.into()));
        }
        let found = library.include(name, &self.files[at.file]);
        let source = found.map_err(|reason| {
            let name = name.clone();
            self.error(at, Fault::Include { name, reason })
        })?;
        if self.files.iter().any(|file| file.name() == source.name()) {
            return Ok(Vec::new());
        }
        self.read(source, library, depth + 1)
    }
}
