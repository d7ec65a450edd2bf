//! The options that choose among tests by name, and that change what they ask.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::path::PathBuf;

use litmuskit_format::by_name::{Entry, entries};
use litmuskit_format::{Atom, Condition, Prop, Quantifier, Source, Span, SyntaxError};
use litmuskit_toolkit::Loaded;

use crate::shell::Problem;
use crate::shell::inputs::read;

/// The options that go by the names of tests.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Tests by name")]
pub(super) struct SelectionOptions {
    /// Take only the tests whose names start the lines of this file
    #[arg(long, value_name = "FILE")]
    names: Vec<PathBuf>,
    /// Take only the tests of these names
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    oknames: Vec<String>,
    /// Leave out the tests whose names start the lines of this file
    #[arg(long, value_name = "FILE")]
    excl: Vec<PathBuf>,
    /// Leave out the tests of these names
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    nonames: Vec<String>,
    /// Change quantifiers: each line has a test's name, and Allow, Forbid or Require
    #[arg(long, value_name = "FILE")]
    kinds: Vec<PathBuf>,
    /// Change conditions: each line has a test's name, and a condition in double quotes
    #[arg(long, value_name = "FILE")]
    conds: Vec<PathBuf>,
}

/// What some files say of each test.
struct ByName<T> {
    files: Vec<Source>,
    values: HashMap<String, Listed<T>>,
}

/// What is said of one test.
struct Listed<T> {
    /// The index of the file that says it.
    file: usize,
    value: T,
}

impl<T> ByName<T> {
    /// As in herd7, the first file that has a test counts, and its last entry for that test.
    fn read(
        paths: &[PathBuf],
        value_of: impl Fn(&Entry, &Source) -> Result<T, SyntaxError>,
    ) -> Result<Self, Problem> {
        let mut files = Vec::new();
        let mut values = HashMap::new();
        for path in paths.iter().rev() {
            let source = read(path)?;
            for entry in entries(&source).map_err(Problem::within(&source))? {
                let value = value_of(&entry, &source).map_err(Problem::within(&source))?;
                let file = files.len();
                values.insert(entry.name.to_owned(), Listed { file, value });
            }
            files.push(source);
        }
        Ok(Self { files, values })
    }
}

/// The names in some files, and some `more`.
fn read_names(paths: &[PathBuf], more: &[String]) -> Result<HashSet<String>, Problem> {
    let listed = ByName::read(paths, |_, _| Ok(()))?;
    Ok(listed
        .values
        .into_keys()
        .chain(more.iter().cloned())
        .collect())
}

/// What those options say, with their files read.
pub(super) struct Selection {
    /// The only names that are taken, if the options give any.
    wanted: Option<HashSet<String>>,
    unwanted: HashSet<String>,
    kinds: ByName<Option<Quantifier>>,
    conditions: ByName<Condition>,
}

impl SelectionOptions {
    /// Reads the files. A fault in one is found here, before any test runs.
    pub fn load(&self) -> Result<Selection, Problem> {
        let mut wanted = None;
        if !self.names.is_empty() || !self.oknames.is_empty() {
            wanted = Some(read_names(&self.names, &self.oknames)?);
        }
        Ok(Selection {
            wanted,
            unwanted: read_names(&self.excl, &self.nonames)?,
            kinds: ByName::read(&self.kinds, |entry, file| entry.kind(file))?,
            conditions: ByName::read(&self.conds, |entry, file| entry.condition(file))?,
        })
    }
}

impl Selection {
    /// Whether the test of this name is to be simulated.
    pub fn takes(&self, name: &str) -> bool {
        let is_wanted = self.wanted.as_ref().is_none_or(|own| own.contains(name));
        is_wanted && !self.unwanted.contains(name)
    }

    /// Gives a test its new condition, and then its new quantifier. It keeps its hash.
    pub fn change_question(&self, loaded: &mut Loaded) -> Result<(), Problem> {
        let Loaded { source, test, .. } = loaded;
        if let Some(listed) = self.conditions.values.get(&test.name) {
            // The file joins the test's text, so that a fault in the condition is shown in its place.
            let file = &self.conditions.files[listed.file];
            let joined = source.include(file);
            let start = joined
                .map_err(|error| Problem::about(file.name(), error))?
                .start;
            test.pin_hash();
            test.condition = moved(&listed.value, start);
        }
        if let Some(listed) = self.kinds.values.get(&test.name)
            && let Some(quantifier) = listed.value
        {
            test.condition.quantifier = quantifier;
        }
        Ok(())
    }
}

/// A condition whose text has moved on by so many bytes.
fn moved(condition: &Condition, bytes: usize) -> Condition {
    let Ok(prop) = condition.prop.substitute(&mut |atom: &Atom| {
        let old = atom.span.range();
        let span = Span::new(old.start + bytes..old.end + bytes);
        Ok::<_, Infallible>(Prop::Atom(Atom {
            span,
            ..atom.clone()
        }))
    });
    let quantifier = condition.quantifier;
    Condition { quantifier, prop }
}
