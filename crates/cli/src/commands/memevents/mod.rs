//! `memevents`: prints the final states that a model allows.

mod pictures;

use crate::models::{ModelOptions, Models, in_test};
use crate::shell::batch::{self, Next, Shard};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::{Stdout, json_line};
use crate::shell::{Problem, Status, guard};
use litmuskit_arch::{Program, Test};
use litmuskit_format::log::Record;
use litmuskit_format::{Quantifier, Span};
use litmuskit_report::why::{Narrator, Why};
use litmuskit_sim::{CodePoint, Mode, Options as Settings, Outcome, Simulator};
use std::path::PathBuf;
use std::time::Instant;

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
    /// Say why the outcome is allowed or forbidden
    #[arg(long, conflicts_with = "require")]
    explain: bool,
    /// The folder to write in
    #[arg(short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Accepted for scripts written for other tools: the search always prunes
    #[arg(long, hide = true)]
    optace: Option<String>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    pictures: pictures::PictureOptions,
}

/// What one test gives.
#[derive(Default)]
struct Answer {
    text: String,
    warnings: Vec<Problem>,
    required: Option<Test>,
    files: Vec<(String, String)>,
}

/// A line of `-json`.
#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    record: &'a Record,
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<Why>,
}

/// A test that could be read, and what became of it.
struct Attempt {
    name: String,
    answer: Result<Answer, Problem>,
}

impl Options {
    /// The folder to write in, if anything is to be written.
    fn folder(&self, inputs: &Inputs) -> Result<Option<Folder>, Problem> {
        let Some(path) = &self.output else {
            return Ok(None);
        };
        let set = match self.shard {
            _ if !self.require => "memevents".into(),
            // Shards may fill one folder between them.
            Some(shard) => format!("memevents -require -shard {shard}"),
            None => "memevents -require".into(),
        };
        let create = if self.require {
            Folder::create_for_rewriting
        } else {
            Folder::create
        };
        create(path, &set, inputs).map(Some)
    }
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    let models = Models::for_command(&options.model)?;
    let mut status = Status::Done;
    let inputs = Inputs::expand(&options.tests, &mut status);
    let mut folder = options.folder(&inputs)?;
    let mut tests = inputs.tests;
    if let Some(shard) = options.shard {
        shard.select(&mut tests);
    }
    let jobs = batch::jobs(options.jobs);
    let progress = batch::progress("simulating", tests.len());
    let mut out = Stdout::default();
    let work = |path: &PathBuf| {
        let loaded = Loaded::read(path)?;
        let answer = guard(path.display(), || answer(&options, &models, &loaded, jobs));
        Ok(Attempt {
            name: loaded.test.name,
            answer,
        })
    };
    let emit = |result: Result<Attempt, Problem>| {
        progress.inc(1);
        let Some(attempt) = status.absorb(result) else {
            return Ok(Next::GoOn);
        };
        // A test's old pictures are stale even if it gets no new ones. Those of other tests stay.
        if let Some(folder) = &mut folder
            && options.pictures.are_wanted()
        {
            folder.begin(format!("pictures of {}", attempt.name));
        }
        let Some(answer) = status.absorb(attempt.answer) else {
            return Ok(Next::GoOn);
        };
        for warning in &answer.warnings {
            warning.warn();
        }
        if let Some(folder) = &mut folder {
            if let Some(test) = &answer.required {
                status.absorb(folder.write_test(test));
            }
            for (name, text) in &answer.files {
                status.absorb(folder.write(name, text));
            }
        }
        out.print(answer.text)?;
        Ok(if out.is_unread() && folder.is_none() {
            Next::Stop
        } else {
            Next::GoOn
        })
    };
    batch::in_order(&tests, jobs, work, emit)?;
    match folder {
        Some(folder) if options.require => folder.finish_tests(status)?,
        Some(mut folder) => folder.remove_stale()?,
        None => {}
    }
    out.finish().map(|()| status)
}

fn answer(
    options: &Options,
    models: &Models,
    loaded: &Loaded,
    threads: usize,
) -> Result<Answer, Problem> {
    let started = Instant::now();
    let program = models.lower(loaded)?;
    let simulator = models.simulator_for(loaded)?;
    let mode = if options.require {
        Mode::States
    } else {
        Mode::Executions
    };
    let settings = Settings {
        threads,
        ..models.options(loaded, mode)
    };
    let outcome = simulator
        .simulate(&program, &settings)
        .map_err(in_test(&loaded.source))?;
    let mut record = outcome.record(&loaded.test, &program);
    let mut answer = Answer {
        warnings: warnings(loaded, &outcome, settings.unroll),
        ..Answer::default()
    };
    answer.warnings.extend(
        program
            .warnings
            .iter()
            .cloned()
            .map(Problem::within(&loaded.source)),
    );
    if options.require {
        let required = litmuskit_sim::require(&loaded.test, &record);
        answer.required =
            Some(required.map_err(|error| Problem::at(&loaded.source, Span::default(), error))?);
        return Ok(answer);
    }
    if settings.mode == Mode::Verdict {
        record.info.push((Record::SPEEDCHECK.into(), "true".into()));
    }
    record.seconds = Some(started.elapsed().as_secs_f64());
    let drawn = options
        .pictures
        .draw(&record.name, &program, simulator, &settings)
        .map_err(in_test(&loaded.source))?;
    answer.files = drawn.files;
    answer.warnings.extend(
        drawn
            .notes
            .iter()
            .map(|note| Problem::at(&loaded.source, Span::default(), note)),
    );
    let explanation = options
        .explain
        .then(|| explain(loaded, &program, simulator, &settings))
        .transpose()?;
    answer.text = match explanation {
        _ if options.json => json_line(&Json {
            record: &record,
            explanation,
        })?,
        Some(why) => format!("{record}Explanation {}\n{why}\n", record.name),
        None => record.to_string(),
    };
    Ok(answer)
}

/// Explains the outcome that a test is about: for `forall`, that of its proposition failing.
fn explain(
    loaded: &Loaded,
    program: &Program,
    simulator: &Simulator,
    settings: &Settings,
) -> Result<Why, Problem> {
    let (mut written, mut prop) = (
        loaded.test.condition.prop.clone(),
        program.condition.clone(),
    );
    if loaded.test.condition.quantifier == Quantifier::Forall {
        (written, prop) = (written.negated(), prop.negated());
    }
    let explanation = simulator
        .explain(program, &prop, settings)
        .map_err(in_test(&loaded.source))?;
    Ok(Narrator {
        source: &loaded.source,
        program,
    }
    .why(written, &explanation))
}

fn warnings(loaded: &Loaded, outcome: &Outcome, unroll: u32) -> Vec<Problem> {
    let at = |span, message: String| Problem::at(&loaded.source, span, message);
    let mut warnings = Vec::new();
    if let Some(CodePoint { thread, span }) = outcome.cut {
        let cause = format!("{thread} can stay in this loop past its bound (-unroll {unroll})");
        warnings.push(at(span, format!("{cause}, so there may be more states")));
    }
    for &CodePoint { thread, span } in &outcome.stuck {
        warnings.push(at(span, format!("{thread} can never leave this loop")));
    }
    if let Some(CodePoint { thread, span }) = outcome.stray_store {
        let cause = format!("{thread} has reserved other bytes, so this store fails in the model");
        warnings.push(at(
            span,
            format!("{cause}, but a processor may let it succeed"),
        ));
    }
    if outcome.states.is_empty() && warnings.is_empty() {
        let cause = if loaded.test.filter.is_some() {
            "its filter keeps none, or it deadlocks"
        } else {
            "it deadlocks, or the model allows nothing"
        };
        warnings.push(at(
            Span::default(),
            format!("the test has no execution at all: {cause}"),
        ));
    }
    warnings
}
