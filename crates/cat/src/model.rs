//! A model's files, read and joined.

use crate::syntax::{self, At, Statement, Symbols};
use crate::{Answer, Fault, ModelError, Plan, eval};
use litmuskit_format::{Name, Source, Syntax, limits};
use std::sync::Arc;

/// Where the files that models include come from.
pub trait Library {
    /// The file that `including` means by `name`, or why there is none. Two results with the same
    /// [name](Source::name) are the same file, which is included only once.
    fn include(&self, name: &str, including: &Source) -> Result<Source, String>;
}

/// What a model is read in the light of.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The variants that are set.
    pub variants: Vec<Name>,
    /// The tags that are sets without being declared: those of the architectures.
    pub tags: Vec<&'static str>,
}

/// A model, parsed.
#[derive(Debug)]
pub struct Model {
    pub(crate) files: Vec<Arc<Source>>,
    pub(crate) symbols: Symbols,
    pub(crate) statements: Vec<Statement>,
    pub(crate) context: Context,
}

impl Model {
    /// Reads files that make one model, in order: usually the standard library, a bell file and a cat file.
    pub fn load(files: Vec<Source>, library: &dyn Library, context: Context) -> Result<Self, ModelError> {
        let mut model = Self { files: Vec::new(), symbols: Symbols::default(), statements: Vec::new(), context };
        for file in files {
            let statements = model.read(file, library, 0)?;
            model.statements.extend(statements);
        }
        Ok(model)
    }

    /// Compiles the model as far as `answers`, to the questions of the plans so far, allow.
    pub fn compile(&self, answers: &[Answer]) -> Result<Plan, ModelError> {
        eval::compile(self, answers)
    }

    pub(crate) fn error(&self, at: At, fault: Fault) -> ModelError {
        ModelError { file: self.files[at.file].clone(), span: at.span, fault }
    }

    fn read(&mut self, source: Source, library: &dyn Library, depth: usize) -> Result<Vec<Statement>, ModelError> {
        let file = self.files.len();
        self.files.push(Arc::new(source));
        let mut statements = syntax::parse(self.files[file].text(), file, &mut self.symbols, &self.context.variants)
            .map_err(|error| self.error(At { file, span: error.span }, error.error.into()))?;
        self.expand(&mut statements, library, depth)?;
        Ok(statements)
    }

    fn expand(&mut self, statements: &mut [Statement], library: &dyn Library, depth: usize) -> Result<(), ModelError> {
        for statement in statements {
            match statement {
                Statement::Block(body) | Statement::Forall(.., body) | Statement::Procedure(.., body) => {
                    self.expand(body, library, depth)?;
                }
                Statement::Include(name, at) => {
                    if depth == limits::INCLUDE_DEPTH {
                        let limit = Syntax::Limit { what: "includes within includes", limit: limits::INCLUDE_DEPTH };
                        return Err(self.error(*at, limit.into()));
                    }
                    let source = library
                        .include(name, &self.files[at.file])
                        .map_err(|reason| self.error(*at, Fault::Include { name: name.clone(), reason }))?;
                    let is_new = self.files.iter().all(|file| file.name() != source.name());
                    *statement =
                        Statement::Block(if is_new { self.read(source, library, depth + 1)? } else { Vec::new() });
                }
                _ => {}
            }
        }
        Ok(())
    }
}
