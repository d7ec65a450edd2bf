//! `litmuskit compile`: does a compiler's code have a state that its source forbids?

use std::path::PathBuf;

use litmuskit_arch::c::C;
use litmuskit_runner::Compiler;
use litmuskit_runner::settings::needed_command;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::translation::Judge;
use litmuskit_toolkit::translation::compiling::{Compile, CompilerError, Compilers};

use super::{Checked, SharedOptions, Translator};
use crate::shell::{Problem, Status, System};

const EXAMPLES: &str = "\
Exits with 1 if there is a finding, and otherwise with 2 if some test could not be checked.

Examples:
  litmuskit compile -cc 'gcc -O2'                               with a suite of thousands of tests
  litmuskit compile -cc 'clang --target=aarch64-linux-gnu -O1'  for another processor
  litmuskit compile -cc gcc -cc clang                           also with their code mixed
  litmuskit compile -cc gcc -o out MP.litmus                    one test, and keep what it becomes";

/// Says whether a compiler gives a test in C a state that C forbids
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A compiler with its options, at -O2 unless they choose a level. It is split into words, and
    /// no shell sees it. With several, their code is also mixed
    #[arg(long = "cc", value_name = "COMMAND", default_value = "cc", value_parser = parse_command)]
    compilers: Vec<Command>,
    /// Tests in C: files, folders, or indexes such as @all [default: a generated suite]
    tests: Vec<PathBuf>,
    #[command(flatten)]
    shared: SharedOptions,
}

/// A compiler that is a process of this system.
#[derive(Clone, Debug)]
struct Command(Compiler);

fn parse_command(text: &str) -> Result<Command, String> {
    match needed_command(text) {
        Ok(words) => Ok(Command(Compiler::new(&words))),
        Err(expected) => Err(format!("expected {}", expected.0)),
    }
}

impl Compile for Command {
    fn command(&self) -> String {
        self.0.command()
    }

    fn assembly(&self, text: &str, options: &[&str]) -> Result<String, CompilerError> {
        Ok(self.0.assembly(text, options)?)
    }
}

impl Translator for Compilers<Command> {
    fn names(&self) -> Vec<String> {
        self.translators()
    }

    fn check(&self, judge: &Judge<System>, tests: &[Loaded], _is_suite: bool) -> Vec<Checked> {
        let results = Compilers::check(self, judge, tests).into_iter();
        results.map(|result| Ok(Some(result?))).collect()
    }
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let source = options.shared.model.load()?;
    let compilers = Compilers::probe(options.compilers)?;
    let target = options.shared.target_models(compilers.model())?;
    let judge = Judge::new(&source, &C, &target, compilers.arch())?;
    super::run(&compilers, &judge, &options.tests, &options.shared)
}
