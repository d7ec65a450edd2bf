//! `diy`: generates tests from cycles of relaxations.

mod conf;
mod cover;
mod generation;
mod options;
mod unrunnable;
mod unsupported;

use std::path::Path;

use litmuskit_arch::vocabulary::Vocabulary;
use litmuskit_gen::{all_annotations, all_edges};
use litmuskit_report::words::counted;
use serde::Serialize;

pub use generation::{Generation, NamedCycle, generate};
pub use options::{DiySettings, Options};

use crate::shell::folder::{Folder, INDEX};
use crate::shell::inputs::Inputs;
use crate::shell::output::Stdout;
use crate::shell::progress::progress;
use crate::shell::{Problem, Status, note};
use options::ShowOption;
use unrunnable::Unrunnable;

/// A line of `-json`.
#[derive(Serialize)]
struct JsonLine<'a> {
    name: &'a str,
    edges: String,
    /// The path of the test, if it is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    /// The text of the test, if it is printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
}

impl<'a> JsonLine<'a> {
    fn of(named: &'a NamedCycle, words: &Vocabulary) -> Self {
        Self {
            name: &named.name,
            edges: named.cycle.spell(words),
            file: None,
            test: None,
        }
    }
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    if !options.cross
        && let Some(word) = options.lists.first()
    {
        return Err(Problem::new(format!(
            "unexpected argument `{word}`: give one cycle in quotes after -cycle, or lists with -cross"
        )));
    }
    if let Some(model) = &options.cover {
        return cover::run(model, &options.settings, options.json);
    }
    let mut generation = Generation::new(options.conf.as_deref(), options.settings)?;
    let words = generation.vocabulary();
    if let Some(what) = options.show {
        show(what, &generation, options.json)?;
        return Ok(Status::Done);
    }
    let cycles = match &options.cycle {
        Some(text) => vec![generation.single_cycle(text)?],
        None if options.cross => generation.cross(&options.lists)?,
        None => generation.cycles()?,
    };

    let settings = &generation.settings;
    if settings.cycleonly == Some(true) {
        print_cycles(&cycles, words, options.json)?;
        return Ok(Status::Done);
    }
    let is_single = options.cycle.is_some();
    let prints = settings.stdout == Some(true) || (is_single && settings.output.is_none());
    if prints {
        return print_tests(&generation, &cycles, options.json);
    }
    // Single cycles add up in a folder, while a search replaces the last search's tests.
    let path = settings.output.as_deref().unwrap_or(Path::new("."));
    let folder = if is_single {
        let arch = generation.arch_name();
        let name = &cycles[0].name;
        let edges = cycles[0].cycle.spell(words);
        let set = format!("diy -arch {arch} -name {name} -cycle {edges}");
        Folder::create_for_adding(path, &set)?
    } else {
        Folder::create(path, "diy", &Inputs::default())?
    };
    write_tests(&generation, &cycles, folder, options.json)
}

fn show(what: ShowOption, generation: &Generation, json: bool) -> Result<(), Problem> {
    let words = generation.vocabulary();
    let names: Vec<String> = match what {
        ShowOption::Edges => all_edges(words),
        ShowOption::Fences => words.fences.iter().map(ToString::to_string).collect(),
        ShowOption::Annotations => {
            let sizing = generation.sizing();
            all_annotations(words, sizing.names_every_part.then_some(sizing.width))
        }
    };
    let mut out = Stdout::default();
    if json {
        out.json(&serde_json::json!({ "names": names }))?;
    } else {
        out.print(names.join(" ") + "\n")?;
    }
    out.finish()
}

fn print_cycles(cycles: &[NamedCycle], words: &Vocabulary, json: bool) -> Result<(), Problem> {
    let mut out = Stdout::default();
    for named in cycles {
        let line = JsonLine::of(named, words);
        if json {
            out.json(&line)?;
        } else {
            out.print(format_args!("{}: {}\n", line.name, line.edges))?;
        }
        if out.is_unread() {
            break;
        }
    }
    out.finish()
}

fn print_tests(
    generation: &Generation,
    cycles: &[NamedCycle],
    json: bool,
) -> Result<Status, Problem> {
    let mut status = Status::Done;
    let mut out = Stdout::default();
    let mut unrunnable = Unrunnable::default();
    for named in cycles {
        let Some(test) = status.absorb(generation.test(named)) else {
            continue;
        };
        unrunnable.check(&test);
        if json {
            out.json(&JsonLine {
                test: Some(test.to_string()),
                ..JsonLine::of(named, generation.vocabulary())
            })?;
        } else {
            out.print(test)?;
        }
        if out.is_unread() {
            break;
        }
    }
    unrunnable.warn();
    out.finish()?;
    Ok(status)
}

fn write_tests(
    generation: &Generation,
    cycles: &[NamedCycle],
    mut folder: Folder,
    json: bool,
) -> Result<Status, Problem> {
    let mut status = Status::Done;
    let mut out = Stdout::default();
    let mut written = 0;
    let mut unrunnable = Unrunnable::default();
    let bar = progress("diy", cycles.len());
    for named in bar.wrap_iter(cycles.iter()) {
        let Some(test) = status.absorb(generation.test(named)) else {
            continue;
        };
        unrunnable.check(&test);
        let path = folder.write_test(&test)?;
        written += 1;
        if json {
            out.json(&JsonLine {
                file: Some(path.display().to_string()),
                ..JsonLine::of(named, generation.vocabulary())
            })?;
        }
    }
    bar.finish_and_clear();
    unrunnable.warn();

    let index = folder.path().join(INDEX);
    folder.finish_tests(status)?;
    if written > 0 {
        let tests = counted(written, "test");
        note(format!("wrote {tests}, listed in {}", index.display()));
    }
    out.finish()?;
    Ok(status)
}
