//! `litmus`: runs tests on hardware, prints their code, or exports them as C.

use crate::hardware::check::Check;
use crate::hardware::{Machine, SettingOptions, export, launch, test_layers};
use crate::models::{ModelOptions, Models};
use crate::shell::batch::{Shard, progress};
use crate::shell::folder::Folder;
use crate::shell::inputs::{Inputs, Loaded};
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, guard};
use clap::Parser;
use litmuskit_runner::Export;
use litmuskit_runner::settings::Layers;
use litmuskit_sim::Mode;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  litmus SB.litmus                     a million outcomes, self-tuned
  litmus -time 0.25 tests/@all         a quarter of a second for each test
  litmus -check tests                  PASS, or FAIL with the states that the model forbids
  litmus -mach chianti X006.litmus     settings from a machine file
  litmus -S SB.litmus                  the code that is run
  litmus -o out tests && make -C out   C for a machine that has only a compiler";

/// Runs litmus tests on this machine's processor, and prints a histogram of final states for each.
#[derive(Debug, Parser)]
#[command(name = "litmus", version, after_help = EXAMPLES)]
pub struct Options {
    /// Test files, folders, or indexes such as DIR/@all
    #[arg(required_unless_present_any = ["show_settings", "serve"])]
    tests: Vec<PathBuf>,
    /// Simulate the tests too, and end with PASS, or with FAIL and the states that the model
    /// forbids
    #[arg(long, group = "action")]
    check: bool,
    /// The model for -check, built in or a .cat file [default: the test's architecture's]
    #[arg(long, requires = "check")]
    model: Option<PathBuf>,
    /// Print the emitted assembly instead of running it
    #[arg(short = 'S', long, group = "action")]
    assembly: bool,
    /// Export the tests as C into this folder, where make builds run.exe
    #[arg(short, long, value_name = "DIR", group = "action")]
    output: Option<PathBuf>,
    /// Print each setting and where it came from, for the batch or for each test
    #[arg(long, group = "action")]
    show_settings: bool,
    /// Answer the requests of a litmus that has launched this one
    #[arg(long, hide = true, exclusive = true)]
    serve: bool,
    /// Take only the Kth of N parts of the batch, counting from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingOptions,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    if options.serve {
        return launch::serve();
    }
    let (layers, mut status) = (options.settings.layers()?, Status::Done);
    let mut inputs = Inputs::expand(&options.tests, &mut status);
    options
        .shard
        .inspect(|shard| shard.select(&mut inputs.tests));
    let mut out = Stdout::default();
    if let Some(folder) = &options.output {
        export_tests(&inputs, folder, &mut status)?;
    } else if options.show_settings && options.tests.is_empty() {
        show_settings(None, &layers, options.json, &mut out)?;
    } else if options.show_settings || options.assembly {
        for path in &inputs.tests {
            let Some(loaded) = status.absorb(Loaded::read(path)) else {
                continue;
            };
            let Some(layers) = status.absorb(test_layers(&layers, &loaded)) else {
                continue;
            };
            if options.show_settings {
                show_settings(Some(&loaded.test.name), &layers, options.json, &mut out)?;
            } else {
                let listing = guard(loaded.source.name(), || {
                    let listing = litmuskit_runner::assembly(&loaded.test, layers.settings());
                    listing.map_err(Problem::within(&loaded.source))
                });
                if let Some(text) = status.absorb(listing) {
                    out.print(text)?;
                }
            }
        }
    } else {
        run_tests(&options, &inputs, &layers, &mut out, &mut status)?;
    }
    out.finish()?;
    Ok(status)
}

fn run_tests(
    options: &Options,
    inputs: &Inputs,
    layers: &Layers,
    out: &mut Stdout,
    status: &mut Status,
) -> Result<(), Problem> {
    let models = Models::for_command(&ModelOptions {
        model: options.model.clone(),
        ..ModelOptions::default()
    })?;
    let (mut machine, mut check) = (Machine::new()?, Check::default());
    let bar = progress("Running", inputs.tests.len());
    for path in bar.wrap_iter(inputs.tests.iter()) {
        let Some(loaded) = status.absorb(Loaded::read(path)) else {
            continue;
        };
        bar.set_message(loaded.test.name.clone());
        let Some(result) = status.absorb(machine.run(&loaded, layers)) else {
            break;
        };
        if let Some(record) = status.absorb(result) {
            if options.json {
                out.json(&record)
            } else {
                out.print(&record)
            }?;
            out.flush()?;
            if options.check {
                let allowed = guard(loaded.source.name(), || {
                    models.record(&loaded, Mode::States)
                });
                status
                    .absorb(allowed.and_then(|allowed| {
                        check.add(&record, &allowed, Some((&models, &loaded)))
                    }));
            }
        }
        if status.absorb(machine.may_go_on()).is_none() {
            break;
        }
        // A check goes on for the sake of its exit status.
        if out.is_unread() && !options.check {
            break;
        }
    }
    bar.finish_and_clear();
    if options.check {
        *status = check.conclude(*status, options.json, out)?;
    }
    Ok(())
}

fn export_tests(inputs: &Inputs, path: &Path, status: &mut Status) -> Result<(), Problem> {
    let mut sources = Export::default();
    for test in &inputs.tests {
        status.absorb(Loaded::read(test).and_then(|loaded| export::add(&mut sources, &loaded)));
    }
    let mut folder = Folder::create(path, "export", inputs)?;
    export::write(&sources, &mut folder, "")?;
    folder.finish(*status)
}

fn show_settings(
    test: Option<&str>,
    layers: &Layers,
    json: bool,
    out: &mut Stdout,
) -> Result<(), Problem> {
    if let (Some(test), false) = (test, json) {
        out.print(format_args!("# {test}\n"))?;
    }
    for (name, value, origin) in layers.values() {
        if json {
            out.json(
                &serde_json::json!({ "test": test, "setting": name, "value": value, "origin": origin.to_string() }),
            )?;
        } else {
            out.print(format_args!("{name:<14} = {value:<10} # {origin}\n"))?;
        }
    }
    let mut others = layers.without_effect().filter(|_| !json);
    others.try_for_each(|(name, reason)| {
        out.print(format_args!("# {name} has no effect: {reason}\n"))
    })
}
