//! `litmuskit mapping`: does a table of translations add a state that a source forbids?

use std::path::PathBuf;

use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::translation::mapping::MappingCheck;
use litmuskit_toolkit::translation::{Conclusion, Judge};

use super::{Checked, SharedOptions, Translator};
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, System};

const EXAMPLES: &str = "\
Exits with 1 if there is a finding, and otherwise with 2 if some test could not be checked.

Examples:
  litmuskit mapping x86-to-aarch64                     check one that is built in
  litmuskit mapping x86-to-aarch64 -print > mine.toml  start from it
  litmuskit mapping mine.toml                          check your own
  litmuskit mapping mine.toml -o out SB.litmus         one test, and keep what it becomes";

/// Says whether a table of translations gives a test a state that its source forbids
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A .toml file, or c-to-x86, c-to-aarch64, c-to-power, c-to-power-trailing, c-to-riscv,
    /// x86-to-aarch64 or x86-to-riscv
    mapping: PathBuf,
    /// Tests: files, folders, or indexes such as @all [default: a generated suite]
    tests: Vec<PathBuf>,
    /// Print the mapping, and check nothing
    #[arg(long, conflicts_with_all = ["tests", "size", "output", "json"])]
    print: bool,
    #[command(flatten)]
    shared: SharedOptions,
}

impl Translator for MappingCheck {
    fn names(&self) -> Vec<String> {
        self.translators()
    }

    fn check(&self, judge: &Judge<System>, tests: &[Loaded], is_suite: bool) -> Vec<Checked> {
        let check_one = |loaded| {
            if is_suite {
                Ok(self.check_if_covered(judge, loaded)?)
            } else {
                Ok(Some(MappingCheck::check(self, judge, loaded)?))
            }
        };
        tests.iter().map(check_one).collect()
    }

    fn complete(&self, conclusion: &mut Conclusion) {
        MappingCheck::complete(self, conclusion);
    }
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let find = || MappingCheck::find(&System, &options.mapping);
    if options.print {
        // With `NAME -print > NAME.toml`, the shell has by now made an empty file that the name would find.
        let file = match MappingCheck::built_in(&System, &options.mapping) {
            Some(file) => file,
            None => find()?.file,
        };
        let mut out = Stdout::default();
        out.print(file.text())?;
        out.finish()?;
        return Ok(Status::Done);
    }
    let check = find()?;
    let source = options.shared.model.load()?;
    let target = options.shared.target_models(check.to().default_model())?;
    let judge = Judge::new(&source, check.from(), &target, check.to())?;
    super::run(&check, &judge, &options.tests, &options.shared)
}
