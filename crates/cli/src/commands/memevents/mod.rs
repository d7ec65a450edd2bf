//! `memevents`: prints the final states that a model allows.

mod pictures;
mod selection;

use std::path::PathBuf;
use std::time::Instant;

use litmuskit_arch::Test;
use litmuskit_format::log::Record;
use litmuskit_format::name_of_test;
use litmuskit_report::why::Why;
use litmuskit_sim::{Mode, Outcome};
use litmuskit_toolkit::models::{ModelOptions, parse_through};
use litmuskit_toolkit::pictures::{draw, draw_hangs};
use litmuskit_toolkit::simulation::Simulation;
use litmuskit_toolkit::{Error, Loaded, Warning};

use crate::models::Models;
use crate::shell::batch::{self, AfterResult};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, parse_test_for, read_test_text};
use crate::shell::output::{Stdout, json_line};
use crate::shell::progress::progress;
use crate::shell::{ModelArguments, Problem, Shard, Status, guard, load_models, warn};
use pictures::{PictureFile, PictureOptions};
use selection::SelectionOptions;

const EXAMPLES: &str = "\
Examples:
  memevents SB.litmus                        the states that the test's architecture allows
  memevents -model sc tests/@all             those of sequential consistency, for a batch
  memevents -conf linux-kernel.cfg t.litmus  a C test, under the kernel's model
  memevents -explain SB.litmus               why its outcome is allowed or forbidden
  memevents -show prop -o pics SB.litmus     the same as a picture
  memevents -model sc -require -o sc tests   rewrite conditions to require those states";

/// Prints the final states that a memory model allows litmus tests to have.
#[derive(Debug, clap::Parser)]
#[command(name = "memevents", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Options {
    /// Tests: files, folders, or indexes such as @all
    #[arg(required = true, value_name = "TESTS")]
    tests: Vec<PathBuf>,
    /// How many threads to use [default: one for each processor]
    #[arg(short, value_name = "N")]
    jobs: Option<usize>,
    /// Take only every Nth test, from the Kth
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Write each test with a `forall` condition that holds for exactly the model's states
    #[arg(long, requires = "output", conflicts_with = "speedcheck")]
    require: bool,
    /// Say why the outcome is allowed or forbidden, and show the race or the hangs if there are any
    #[arg(long, conflicts_with = "require")]
    explain: bool,
    /// The folder to write in
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Accepted for scripts written for other tools: the search always prunes
    #[arg(long, hide = true)]
    optace: Option<String>,
    #[command(flatten)]
    model: ModelArguments,
    /// Leave out the model's checks of these names
    #[arg(long, alias = "skipcheck", value_delimiter = ',', value_name = "NAMES")]
    skipchecks: Vec<String>,
    /// With all or invalid, leave out every axiom, so that forbidden executions count too
    #[arg(long, value_parser = parse_through, value_name = "all|invalid|none")]
    through: Option<bool>,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    pictures: PictureOptions,
}

/// What one test gives.
#[derive(Default)]
struct Products {
    /// What is printed.
    text: String,
    warnings: Vec<Warning>,
    /// The test with its new condition, for `-require`.
    required: Option<Test>,
    pictures: Vec<PictureFile>,
    /// Why there is not all that was asked for.
    problem: Option<Problem>,
}

/// A line of `-json`.
#[derive(serde::Serialize)]
struct JsonLine<'a> {
    #[serde(flatten)]
    record: &'a Record,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<Why>,
}

/// A test that could be read, and what became of it.
struct Attempt {
    name: String,
    products: Result<Products, Problem>,
}

impl Options {
    /// The folder to write in, if anything is to be written.
    fn folder(&self, inputs: &Inputs) -> Result<Option<Folder>, Problem> {
        let Some(path) = &self.output else {
            return Ok(None);
        };
        if !self.require {
            return Folder::create(path, "memevents", inputs).map(Some);
        }
        // Shards may fill one folder between them, so each has a set of its own.
        let set = match self.shard {
            Some(shard) => format!("memevents -require -shard {shard}"),
            None => "memevents -require".into(),
        };
        Folder::create_for_rewriting(path, &set, inputs).map(Some)
    }
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let models = load_models(&ModelOptions {
        skipchecks: options.skipchecks.clone(),
        through: options.through,
        shown: options.pictures.relations().to_vec(),
        ..options.model.options()
    })?;
    let selection = options.selection.load()?;
    let mut status = Status::Done;
    let inputs = Inputs::expand(&options.tests, &mut status);
    let mut folder = options.folder(&inputs)?;
    let mut tests = inputs.tests;
    if let Some(shard) = options.shard {
        tests = shard.select(tests);
    }
    let jobs = batch::jobs(options.jobs);
    let bar = progress("simulating", tests.len());
    let mut out = Stdout::default();
    let mut has_taken_any = false;

    let work = |path: &PathBuf| {
        let source = read_test_text(path)?;
        // A test that is left out need not be one that can be read.
        if name_of_test(&source).is_ok_and(|name| !selection.takes(name)) {
            return Ok(None);
        }
        let mut loaded = parse_test_for(source, &models)?;
        selection.change_question(&mut loaded)?;
        let products = guard(path.display(), || {
            simulate(&options, &models, &loaded, jobs)
        });
        let name = loaded.test.name;
        Ok(Some(Attempt { name, products }))
    };
    let emit = |result: Result<Option<Attempt>, Problem>| {
        bar.inc(1);
        let Some(attempt) = status.absorb(result).flatten() else {
            return Ok(AfterResult::GoOn);
        };
        has_taken_any = true;
        // A test's old pictures are stale even if it gets no new ones. Those of other tests stay.
        if let Some(folder) = &mut folder
            && options.pictures.are_wanted()
        {
            folder.begin(format!("pictures of {}", attempt.name));
        }
        let Some(products) = status.absorb(attempt.products) else {
            return Ok(AfterResult::GoOn);
        };
        for warning in products.warnings {
            warn(warning);
        }
        if let Some(folder) = &mut folder {
            if let Some(test) = &products.required {
                status.absorb(folder.write_test(test));
            }
            for picture in &products.pictures {
                status.absorb(folder.write(&picture.name, &picture.text));
            }
        }
        out.print(products.text)?;
        if let Some(problem) = products.problem {
            status.report(problem);
        }
        Ok(AfterResult::end_if(out.is_unread() && folder.is_none()))
    };
    batch::in_order(&tests, jobs, work, emit)?;
    if !has_taken_any && !tests.is_empty() && status == Status::Done {
        warn(Problem::new(
            "the names that were given leave out every test",
        ));
    }

    match folder {
        Some(folder) if options.require => folder.finish_tests(status)?,
        Some(mut folder) => folder.remove_stale()?,
        None => {}
    }
    out.finish()?;
    Ok(status)
}

/// Does all that the options ask for one test, on up to so many threads.
fn simulate(
    options: &Options,
    models: &Models,
    loaded: &Loaded,
    threads: usize,
) -> Result<Products, Problem> {
    let start = Instant::now();
    let mode = if options.require {
        Mode::States
    } else {
        Mode::Executions
    };
    let mut simulation = models.simulation(loaded, mode)?;
    simulation.options.threads = threads;
    simulation.options.keeps_partial = !options.require;
    let outcome = simulation.outcome()?;
    let mut record = simulation.record(&outcome);
    let mut products = Products {
        warnings: simulation.warnings(&outcome),
        ..Products::default()
    };
    if options.require {
        products.required = Some(simulation.requiring(&record)?);
        return Ok(products);
    }
    record.seconds = Some(start.elapsed().as_secs_f64());

    // The record is printed even if there is no time for the rest.
    let mut explanation = None;
    if outcome.is_partial {
        products.problem = Some(simulation.timeout().into());
    } else {
        simulation.options.keeps_partial = false;
        match illustrate(options, &simulation, &outcome, &mut products) {
            Ok(why) => explanation = why,
            Err(error) if error.is_timeout() => products.problem = Some(error.into()),
            Err(error) => return Err(error.into()),
        }
    }
    products.text = if options.json {
        let record = &record;
        json_line(&JsonLine {
            record,
            explanation,
        })?
    } else if let Some(why) = explanation {
        format!("{record}Explanation {}\n{why}\n", record.name)
    } else {
        record.to_string()
    };
    Ok(products)
}

/// Adds the pictures that the options ask for to `products`, and gives the explanation that they
/// ask for.
fn illustrate(
    options: &Options,
    simulation: &Simulation,
    outcome: &Outcome,
    products: &mut Products,
) -> Result<Option<Why>, Error> {
    if let Some(request) = options.pictures.request() {
        let name = &simulation.loaded.test.name;
        let drawn = draw(simulation, request)?;
        products.pictures = options.pictures.files(name, &drawn.pictures);
        products.warnings.extend(drawn.warning);
        let hangs = draw_hangs(simulation, outcome, request.relations)?;
        let hang_files = options.pictures.files(&format!("{name}.hang"), &hangs);
        products.pictures.extend(hang_files);
    }
    if !options.explain {
        return Ok(None);
    }
    Ok(Some(simulation.account_for(outcome)?))
}
