//! The smallest tests on which two models differ.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use litmuskit_arch::Arch;
use litmuskit_report::why::Why;
use litmuskit_report::words::{counted_accesses, listing};
use litmuskit_sim::{Deadline, Options, Simulator};
use litmuskit_synth::{Repertoire, Search, Side, Sought, Witness, Words};
use serde::Serialize;

use crate::simulation::Simulation;
use crate::{Error, Loaded};

/// One of two models.
pub struct Contender<'a> {
    /// What the user calls it.
    pub name: String,
    /// The model.
    pub simulator: &'a Simulator,
}

/// A model's name as a part of a test's: one word, with no folder or extension.
pub(super) fn as_word(name: &str) -> String {
    let path = Path::new(name).file_name().unwrap_or_default();
    let word = path.to_string_lossy().replace(".cat", "");
    word.replace(|own: char| own.is_whitespace() || own == ':', "-")
}

/// Two models, ready to be told apart.
pub struct Contest<'a> {
    arch: Arch,
    contenders: [Contender<'a>; 2],
    sides: [Side<'a>; 2],
    repertoire: Repertoire,
    deadline: Deadline,
}

/// A test on which two models differ, and what each says of it.
#[derive(Debug, Serialize)]
struct Example {
    name: String,
    text: String,
    accesses: usize,
    /// Whether the difference is only that the first model leaves its behaviour undefined.
    is_undefined: bool,
    allowed: Why,
    forbidden: Why,
}

/// What was found in one direction.
#[derive(Debug, Serialize)]
pub struct Direction {
    /// The model that was to allow a state.
    allowing: String,
    /// The one that was to forbid it.
    forbidding: String,
    /// Up to how many accesses there is no such test.
    none_up_to: usize,
    test: Option<Example>,
    /// Why the search stopped short, if it did.
    #[serde(skip)]
    pub error: Option<Error>,
}

impl<'a> Contest<'a> {
    /// Learns what tests of an architecture can be made of. The deadline is for all the searches together.
    pub fn new(
        arch: Arch,
        contenders: [Contender<'a>; 2],
        deadline: Deadline,
    ) -> Result<Self, Error> {
        let sides = [
            Side::new(contenders[0].simulator)?,
            Side::new(contenders[1].simulator)?,
        ];
        let repertoire = Repertoire::learn(arch, &sides.each_ref(), &|_| true)?;
        Ok(Self {
            arch,
            contenders,
            sides,
            repertoire,
            deadline,
        })
    }

    /// Looks for a smallest test with a state that the contender at an index allows and the other forbids. `on_size`
    /// hears when each size has been searched.
    pub fn direction(
        &self,
        allowing: usize,
        most_accesses: usize,
        on_size: impl Fn(),
    ) -> Direction {
        let forbidding = 1 - allowing;
        let search = Search {
            repertoire: &self.repertoire,
            lenient: &self.sides[allowing],
            strict: &self.sides[forbidding],
            sought: Sought::AnyDifference,
            deadline: self.deadline.clone(),
        };
        let mut direction = Direction {
            allowing: self.contenders[allowing].name.clone(),
            forbidding: self.contenders[forbidding].name.clone(),
            none_up_to: 0,
            test: None,
            error: None,
        };
        for accesses in 1..=most_accesses {
            let example = match search.of_size(accesses) {
                Ok(Some(witness)) => self.example(&witness, allowing),
                Err(error) => Err(error.into()),
                Ok(None) => {
                    direction.none_up_to = accesses;
                    on_size();
                    continue;
                }
            };
            match example {
                Ok(example) => direction.test = Some(example),
                Err(error) => direction.error = Some(error),
            }
            break;
        }
        direction
    }

    fn example(&self, witness: &Witness, allowing: usize) -> Result<Example, Error> {
        let lenient = &self.contenders[allowing];
        let strict = &self.contenders[1 - allowing];
        let mut words = self.contenders.each_ref().map(|own| as_word(&own.name));
        // Files in two folders may have one name, and the two tests must not.
        if words[0].eq_ignore_ascii_case(&words[1]) {
            words = ["first".into(), "second".into()];
        }
        let name = format!("{}+not+{}", words[allowing], words[1 - allowing]);
        let loaded = Loaded::from_test(&witness.test(&self.repertoire, &name)?)?;
        Ok(Example {
            name,
            text: loaded.source.text().to_owned(),
            accesses: witness.accesses,
            is_undefined: witness.is_about_definedness(),
            allowed: account(&loaded, lenient.simulator)?,
            forbidden: account(&loaded, strict.simulator)?,
        })
    }

    /// Puts what was found in the two directions together.
    pub fn conclude(&self, directions: Vec<Direction>) -> Distinction {
        let verdict = if directions.iter().any(|own| own.test.is_some()) {
            Verdict::Different
        } else if directions.iter().any(|own| own.error.is_some()) {
            Verdict::Incomplete
        } else {
            Verdict::Same
        };
        Distinction {
            verdict,
            architecture: self.arch.name(),
            vocabulary: self.repertoire.words().clone(),
            directions,
        }
    }
}

/// What a model says of the outcome of a small test.
fn account(loaded: &Loaded, simulator: &Simulator) -> Result<Why, Error> {
    let program = litmuskit_arch::Lower::lower(&loaded.test);
    let simulation = Simulation {
        loaded,
        program: program.map_err(Error::within(&loaded.source))?,
        simulator,
        options: Options::states(),
    };
    simulation.account_for(&simulation.outcome()?)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Verdict {
    Different,
    Same,
    Incomplete,
}

/// How two models compare. It prints as each direction, and then one last line.
#[derive(Debug, Serialize)]
pub struct Distinction {
    verdict: Verdict,
    architecture: &'static str,
    vocabulary: Words,
    directions: Vec<Direction>,
}

impl Distinction {
    /// The name and the text of each test that was found.
    pub fn tests(&self) -> impl Iterator<Item = (&str, &str)> {
        let examples = self.directions.iter().filter_map(|own| own.test.as_ref());
        examples.map(|example| (example.name.as_str(), example.text.as_str()))
    }

    /// Takes out the errors that stopped a direction short.
    pub fn take_errors(&mut self) -> Vec<Error> {
        let directions = self.directions.iter_mut();
        directions.filter_map(|own| own.error.take()).collect()
    }
}

impl Display for Direction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self {
            allowing,
            forbidding,
            ..
        } = self;
        let Some(example) = &self.test else {
            let size = counted_accesses(self.none_up_to);
            return writeln!(
                f,
                "No test of up to {size} has a state that {allowing} allows and {forbidding} forbids."
            );
        };
        let size = counted_accesses(example.accesses);
        if example.is_undefined {
            writeln!(
                f,
                "This test of {size} is undefined under {allowing}, and not under {forbidding}:"
            )?;
        } else {
            writeln!(
                f,
                "This test of {size} has a state that {allowing} allows and {forbidding} forbids:"
            )?;
        }
        f.write_str(&listing(&example.text))?;
        write!(f, "Under {forbidding}:\n{}", example.forbidden)?;
        write!(f, "Under {allowing}:\n{}", example.allowed)
    }
}

impl Display for Distinction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for direction in &self.directions {
            writeln!(f, "{direction}")?;
        }
        if self.directions.iter().any(|own| own.test.is_none()) {
            let arch = self.architecture;
            writeln!(
                f,
                "The search was over {arch} tests whose accesses are all of one size, made of:"
            )?;
            self.vocabulary.fmt(f)?;
        }
        let searched = self.directions.iter().map(|own| own.none_up_to).min();
        let searched = searched.unwrap_or_default();
        let examples = self.directions.iter().filter_map(|own| own.test.as_ref());
        let smallest = examples.map(|example| example.accesses).min();
        let size = counted_accesses(smallest.unwrap_or(searched));
        match self.verdict {
            Verdict::Different => writeln!(f, "DIFFERENT: a test of {size} tells them apart"),
            Verdict::Same => writeln!(f, "SAME up to {size}: no such test tells them apart"),
            Verdict::Incomplete => {
                writeln!(
                    f,
                    "INCOMPLETE: no difference up to {size}, and then the search stopped"
                )
            }
        }
    }
}
