//! `litmus`: runs tests on hardware, prints their code, or exports them as C.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Parser;
use itertools::Itertools;
use litmuskit_arch::Test;
use litmuskit_emit::{Code, Cuts, Export, Prepared, listing};
use litmuskit_format::log::{Record, Row};
use litmuskit_runner::settings::{Fold, Layers, SettingValue};
use litmuskit_runner::{COMPILED_TOGETHER, Compiler, Host};
use litmuskit_sim::Mode;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::check::HardwareCheck;
use litmuskit_toolkit::synthesis::shipped_suite;
use serde::Serialize;

use crate::hardware::archive::Archive;
use crate::hardware::check::{conclude, explain};
use crate::hardware::{SettingOptions, TestMachine, export, launch, test_layers};
use crate::models::Models;
use crate::shell::System;
use crate::shell::folder::Folder;
use crate::shell::given::Given;
use crate::shell::inputs::{Inputs, read_test_for};
use crate::shell::output::Stdout;
use crate::shell::progress::progress;
use crate::shell::{
    ModelArguments, PreprocessorArguments, Problem, Shard, Status, guard, note, warn,
};

/// How long to look for hangs before a test is run.
const HANG_SEARCH_TIME: Duration = Duration::from_secs(1);

const EXAMPLES: &str = "\
Examples:
  litmus SB.litmus                     a million outcomes, self-tuned
  litmus -time 0.25 tests/@all         a quarter of a second for each test
  litmus -check                        does this processor keep to its model?
  litmus -check tests                  PASS, or FAIL with the states that the model forbids
  litmus -mach chianti X006.litmus     settings from a machine file
  litmus -cc \"clang -O3\" SB-c.litmus   a test in C, through that compiler
  litmus -S SB.litmus                  the code that is run
  litmus -o out tests && make -C out   C for a machine that has only a compiler
  litmus -o out -platform riscv64-virt -s 1k -r 1   the covering suite, for no operating system";

/// Runs litmus tests on this machine's processor, and prints a histogram of final states for each.
#[derive(Debug, Parser)]
#[command(name = "litmus", version, after_help = EXAMPLES)]
pub struct Options {
    /// Test files, folders, or indexes such as DIR/@all
    #[arg(required_unless_present_any = ["check", "platform", "show_settings", "serve"])]
    tests: Vec<PathBuf>,
    /// Simulate the tests too, and end with PASS, or with FAIL and the states that the model
    /// forbids. With no tests, a built-in suite that needs every rule of the model is run
    #[arg(long, group = "action")]
    check: bool,
    /// The model for -check, built in or a .cat file [default: the test's architecture's]
    #[arg(long, requires = "check")]
    model: Option<PathBuf>,
    /// Print the assembly that would be run
    #[arg(short = 'S', long, group = "action")]
    assembly: bool,
    /// Export the tests as C into this folder, or .tar or .tgz file, where make builds run.exe
    #[arg(short, long, value_name = "PATH", group = "action")]
    output: Option<PathBuf>,
    /// Export for no operating system, where make builds run.elf: riscv64-virt, riscv32-virt,
    /// aarch64-virt, or a .toml file. With no tests, the processor's covering suite is exported
    #[arg(long, value_name = "NAME", requires = "output")]
    platform: Option<PathBuf>,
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
    preprocessor: PreprocessorArguments,
    #[command(flatten)]
    settings: SettingOptions,
}

/// Does what the options ask.
pub fn run(options: Options) -> Result<Status, Problem> {
    if options.serve {
        return launch::serve();
    }
    let layers = options.settings.layers()?;
    let models =
        ModelArguments::only_model(options.model.as_deref(), &options.preprocessor).load()?;
    let mut status = Status::Done;
    let mut inputs = Inputs::expand(&options.tests, &mut status);
    if let Some(shard) = options.shard {
        inputs.tests = shard.select(inputs.tests);
    }
    let mut out = Stdout::default();
    if let Some(folder) = &options.output {
        for (name, _) in layers.without_effect() {
            note(format_args!(
                "note: `{name}` has no effect on an export; make takes CC and CFLAGS"
            ));
        }
        let mut export = match &options.platform {
            Some(name) => export::for_platform(name, layers.settings())?,
            None => Export::default(),
        };
        let tests = tests_or_suite(&options, &inputs, &models, |test| export.is_for(test))?;
        // The suite's tests are in no file, so `memevents` could not be asked about them.
        if options.tests.is_empty() {
            export.attach("allowed.log", allowed_states(&tests, &models)?);
        }
        export_tests(export, &tests, &inputs, &models, folder, &mut status)?;
    } else if options.show_settings && options.tests.is_empty() {
        show_settings(None, &layers, options.json, &mut out)?;
    } else if options.show_settings || options.assembly {
        describe_tests(&options, &inputs, &models, &layers, &mut out, &mut status)?;
    } else {
        let host = LazyCell::new(Host::detect);
        let tests = tests_or_suite(&options, &inputs, &models, |test| host.runs(test))?;
        run_tests(&options, &tests, &models, &layers, &mut out, &mut status)?;
    }
    out.finish()?;
    Ok(status)
}

/// The tests that were named, or else the built-in suite for a processor that `can_run` some.
fn tests_or_suite(
    options: &Options,
    inputs: &Inputs,
    models: &Models,
    can_run: impl Fn(&Test) -> bool,
) -> Result<Vec<Given>, Problem> {
    if !options.tests.is_empty() {
        return Ok(inputs.tests.iter().cloned().map(Given::File).collect());
    }
    let mut suite = shipped_suite(&System, models, can_run)?;
    if let Some(shard) = options.shard {
        suite = shard.select(suite);
    }
    Ok(suite.into_iter().map(Given::Generated).collect())
}

fn run_tests(
    options: &Options,
    tests: &[Given],
    models: &Models,
    layers: &Layers,
    out: &mut Stdout,
    status: &mut Status,
) -> Result<(), Problem> {
    let mut machine = TestMachine::new()?;
    let mut check = HardwareCheck::default();
    let bar = progress("Running", tests.len());
    let mut parts = tests.chunks(COMPILED_TOGETHER);
    let mut read_ahead = VecDeque::new();
    loop {
        if read_ahead.is_empty() {
            let next = parts.next().unwrap_or_default();
            read_ahead.extend(next.iter().map(|test| test.load(models)));
            machine.compile_ahead(&read_ahead.iter().flatten().collect_vec(), layers);
        }
        let Some(read) = read_ahead.pop_front() else {
            break;
        };
        bar.inc(1);
        let Some(loaded) = status.absorb(read) else {
            continue;
        };
        bar.set_message(loaded.test.name.clone());
        // A test that cannot be simulated, or not soon, can still be run.
        let _ = guard(loaded.source.name(), || warn_of_hangs(&loaded, models));
        let Some(result) = status.absorb(machine.run(&loaded, layers)) else {
            break;
        };
        if let Some(record) = status.absorb(result) {
            out.result(&record, options.json)?;
            out.flush()?;
            if options.check {
                status.absorb(judge(&mut check, &record, &loaded, models));
            }
        }
        if let Err(interruption) = machine.may_go_on() {
            status.report(interruption);
            break;
        }
        // A check goes on for the sake of its exit status.
        if out.is_unread() && !options.check {
            break;
        }
    }
    bar.finish_and_clear();
    if options.check {
        *status = conclude(&check, *status, options.json, out)?;
    }
    Ok(())
}

/// Says where the model lets a thread wait for ever, which would cost the run.
fn warn_of_hangs(loaded: &Loaded, models: &Models) -> Result<(), Problem> {
    // Most tests have no loop, and then the model need not even be compiled.
    if !models.lower(loaded)?.has_loops() {
        return Ok(());
    }
    let mut simulation = models.simulation(loaded, Mode::States)?;
    simulation.options = models.options_within(loaded, Mode::States, HANG_SEARCH_TIME);
    for warning in simulation.hang_warnings()? {
        warn(warning);
    }
    Ok(())
}

/// Simulates a test, and adds its run to the check.
fn judge(
    check: &mut HardwareCheck,
    observed: &Record,
    loaded: &Loaded,
    models: &Models,
) -> Result<(), Problem> {
    let allowed = guard(loaded.source.name(), || models.states(loaded))?;
    let explain_row = |row: &Row| explain(models, loaded, observed, row);
    check.add(observed, &allowed, explain_row)?;
    Ok(())
}

/// The model's log for some tests.
fn allowed_states(tests: &[Given], models: &Models) -> Result<String, Problem> {
    let mut log = String::new();
    for test in tests {
        log += &models.states(&test.load(models)?)?.to_string();
    }
    Ok(log)
}

fn export_tests(
    mut sources: Export,
    tests: &[Given],
    inputs: &Inputs,
    models: &Models,
    path: &Path,
    status: &mut Status,
) -> Result<(), Problem> {
    let mut has_any_test = false;
    for test in tests {
        let Some(loaded) = status.absorb(test.load(models)) else {
            continue;
        };
        if status.absorb(export::add(&mut sources, &loaded)).is_none() {
            continue;
        }
        has_any_test = true;
        // A simulated machine would take very long to find that out.
        if sources.is_for(&loaded.test) {
            let _ = guard(loaded.source.name(), || warn_of_hangs(&loaded, models));
        }
    }
    if let Some(archive) = Archive::named(path) {
        // Such an export would only replace a good one.
        if !has_any_test {
            return Err(Problem::about(
                path,
                "not written, as there is no test to export",
            ));
        }
        return archive.write(&sources, path);
    }
    let mut folder = Folder::create(path, "export", inputs)?;
    export::write(&sources, &mut folder, "")?;
    folder.finish(*status)
}

/// Prints each test's settings or its assembly, as the options say.
fn describe_tests(
    options: &Options,
    inputs: &Inputs,
    models: &Models,
    batch_layers: &Layers,
    out: &mut Stdout,
    status: &mut Status,
) -> Result<(), Problem> {
    for path in &inputs.tests {
        let Some(loaded) = status.absorb(read_test_for(path, models)) else {
            continue;
        };
        let Some(layers) = status.absorb(test_layers(batch_layers, &loaded)) else {
            continue;
        };
        if options.show_settings {
            show_settings(Some(&loaded.test.name), &layers, options.json, out)?;
        } else if let Some(text) = status.absorb(assembly(&loaded, &layers)) {
            out.print(text)?;
        }
    }
    Ok(())
}

fn assembly(loaded: &Loaded, layers: &Layers) -> Result<String, Problem> {
    let cuts = match layers.settings().levers.fold {
        Some(Fold::Always) => Cuts::Everywhere,
        _ => Cuts::Nowhere,
    };
    guard(loaded.source.name(), || {
        let source = &loaded.source;
        let prepared = Prepared::new(&loaded.test).map_err(Problem::within(source))?;
        match &prepared.code {
            Code::Assembly(code) => listing(&prepared, code, cuts).map_err(Problem::within(source)),
            Code::Compiled(code) => {
                let compiler = Compiler::new(&layers.settings().compiler);
                let assembly = compiler.listing(&prepared, code, cuts);
                assembly.map_err(Problem::within(source))
            }
        }
    })
}

/// A line of `-show-settings -json`.
#[derive(Serialize)]
struct SettingLine<'a> {
    origin: String,
    setting: &'a str,
    /// None for the batch's settings.
    test: Option<&'a str>,
    value: String,
}

/// Prints the settings of a test, or else those of the batch.
fn show_settings(
    test: Option<&str>,
    layers: &Layers,
    json: bool,
    out: &mut Stdout,
) -> Result<(), Problem> {
    if json {
        for setting in layers.values() {
            out.json(&SettingLine {
                test,
                setting: setting.name,
                value: setting.value,
                origin: setting.origin.to_string(),
            })?;
        }
        return Ok(());
    }
    if let Some(test) = test {
        out.print(format_args!("# {test}\n"))?;
    }
    for SettingValue {
        name,
        value,
        origin,
    } in layers.values()
    {
        out.print(format_args!("{name:<14} = {value:<10} # {origin}\n"))?;
    }
    for (name, reason) in layers.without_effect() {
        out.print(format_args!("# {name} has no effect: {reason}\n"))?;
    }
    Ok(())
}
