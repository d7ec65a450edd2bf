//! `litmuskit campaign`: runs tests under every topology preset and profile of flags that they
//! admit.

mod file;
mod matrix;
mod rehashed;
mod upgrade;

use super::report::{self, Contents, Results};
use crate::hardware::runs::{self, Lock, Plan, Runs};
use crate::hardware::{Machine, SettingOptions, publish};
use crate::shell::batch::progress;
use crate::shell::folder::Folder;
use crate::shell::inputs::Inputs;
use crate::shell::output::{Stdout, file_stem};
use crate::shell::{Problem, Status, builtin, note, warn};
use file::File;
use itertools::{Itertools, iproduct, izip};
use litmuskit_format::log::{Record, Sum};
use litmuskit_runner::settings::{Layers, Origin};
use litmuskit_runner::{Shape, Topology};
use matrix::{Matrix, Run};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

const MANIFEST: &str = "campaign.json";

const EXAMPLES: &str = "\
Examples:
  litmuskit campaign levers -o runs                 the experiment under each profile of a built-in campaign
  litmuskit campaign gauntlet -list -host 4s16c2t   the cells that a larger machine would run";

/// Runs a matrix of tests, topology presets and flag profiles, and tabulates the sum.
///
/// Started again, it goes on after the last run that finished.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A campaign file, or the name of one built in
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// The folder for the logs [default: the campaign's name]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print the cells, and why any is skipped, instead of running them
    #[arg(long)]
    list: bool,
    /// Plan for a machine of this shape, such as 2s8c2t: with -list, or the one that is launched
    #[arg(long, value_name = "SHAPE")]
    host: Option<Shape>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: SettingOptions,
}

/// Does what the options ask.
pub fn run(mut options: Options) -> Result<Status, Problem> {
    let file = File::parse(builtin::find(
        "campaign",
        &options.file,
        "campaigns",
        "toml",
    )?)?;
    options.settings.machines.splice(
        0..0,
        file.contents
            .mach
            .iter()
            .map(|mach| file.beside_or_built_in(mach, "cfg")),
    );
    let layers = options.settings.layers_over(Layers::default(), |layers| {
        file.apply(&file.contents.settings, layers)
    })?;
    let is_remote = !layers.settings().launch.is_empty();
    if !options.list && is_remote != options.host.is_some() {
        return Err(Problem::new(
            "-host describes the machine that a launch command reaches: give both, or neither",
        ));
    }
    let mut status = Status::Done;
    let matrix = Matrix::new(
        &file,
        &options
            .host
            .map_or_else(Topology::host, Topology::described),
        &mut status,
    )?;
    let stem = || {
        Path::new(file.source.name())
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let name = file_stem(
        &file
            .contents
            .name
            .clone()
            .filter(|name| !name.is_empty())
            .unwrap_or_else(stem),
    );
    let prefix = file_stem(
        file.contents
            .prefix
            .as_deref()
            .filter(|prefix| !prefix.is_empty())
            .unwrap_or("S"),
    );
    let runs = matrix.runs();
    let log_names = (0..runs.len())
        .map(|number| format!("{prefix}.{number:02}"))
        .collect_vec();
    if options.list {
        return list(&matrix, &runs, &log_names, options.json).map(|()| status);
    }
    if runs.is_empty() {
        return Err(Problem::new(
            "every cell of the campaign is skipped; -list says why",
        ));
    }
    let running: HashSet<_> = runs
        .iter()
        .flat_map(|run| &run.tests)
        .map(|loaded| &loaded.test.name)
        .collect();
    for entry in matrix
        .tests
        .iter()
        .filter(|entry| !running.contains(&entry.loaded.test.name))
    {
        warn(format_args!(
            "{} is skipped in every cell; -list says why",
            entry.loaded.test.name
        ));
    }

    let run_layers: Vec<_> = runs
        .iter()
        .map(|run| vary(&layers, run, &file))
        .try_collect()?;
    let planned = izip!(&runs, &run_layers, log_names)
        .map(|(run, layers, log)| plan(run, layers, log))
        .collect();
    let tests = matrix.tests.iter().map(|entry| &entry.loaded).collect_vec();
    let path = options.output.as_deref().unwrap_or(Path::new(&name));
    let variations_file = name_of_variations(&name);
    let sum_file = format!("{prefix}.X");
    let lock = Lock::take(path)?;
    let mut folder = Folder::create(path, "campaign", &Inputs::default())?;
    let manifest = path.join(MANIFEST);
    if upgrade::from_version_1(&manifest, &tests)? {
        for derived in [
            &variations_file,
            &sum_file,
            publish::TABLES,
            report::FILE_NAME,
        ] {
            folder.adopt(derived)?;
        }
    }
    let stored = Runs::open(&manifest, Plan::new(planned, &tests), &lock)?;

    folder.write(&variations_file, variations(&runs, stored.all(), is_remote))?;
    // While a run is missing, an earlier sum and its tables would pass for those of the whole
    // campaign.
    if !stored.all().iter().all(|run| stored.is_done(run)) {
        folder.remove_stale()?;
    }
    let mut machine = Machine::new()?;
    for (run, layers, planned) in izip!(&runs, &run_layers, stored.all()) {
        if stored.is_done(planned) {
            note(format_args!("{}: already done", planned.log));
        } else {
            note(format_args!(
                "{}: preset {}, profile {}",
                planned.log, run.preset.name, run.profile
            ));
            let records = execute(run, layers, &mut machine, &mut status)?;
            stored.keep(planned, &records)?;
        }
    }

    let parts = results_of_each(&stored, &mut status);
    let mut sum = Sum::default();
    for record in parts.iter().flat_map(|(_, records)| records) {
        status.absorb(sum.add(record.clone()).map_err(Problem::new));
    }
    folder.write(&sum_file, sum.records().iter().join(""))?;
    let columns = vec![(name.clone(), sum.records().to_vec())];
    publish::conclude(
        Contents {
            title: &name,
            tests: &tests,
            columns,
            parts,
        },
        folder,
        options.json,
        status,
    )
}

/// The settings of one run: the campaign's, under the run's preset and flags.
fn vary(layers: &Layers, run: &Run, file: &File) -> Result<Layers, Problem> {
    let mut layers = layers.clone();
    if !run.preset.whole {
        layers
            .set(
                "preset",
                &run.preset.shape.to_string(),
                &Origin::File(file.source.name().into()),
            )
            .map_err(Problem::new)?;
    }
    run.profile
        .0
        .iter()
        .try_for_each(|flag| file.apply(&file.contents.flags[flag].settings, &mut layers))?;
    Ok(layers)
}

fn plan(run: &Run, layers: &Layers, log: String) -> runs::Run {
    let tests = run
        .tests
        .iter()
        .map(|loaded| loaded.test.name.clone())
        .collect();
    runs::Run {
        log,
        settings: layers.given(),
        tests,
    }
}

/// The file for a campaign's [`variations`], which must not be that of its tables.
fn name_of_variations(campaign: &str) -> String {
    let name = format!("{campaign}.txt");
    if name.eq_ignore_ascii_case(publish::TABLES) {
        format!("{campaign}-runs.txt")
    } else {
        name
    }
}

/// The record of what each run varies.
fn variations(runs: &[Run], planned: &[runs::Run], is_remote: bool) -> String {
    let mut text = String::new();
    for (run, planned) in runs.iter().zip(planned) {
        let cpus = match &run.preset.cpus {
            Some(cpus) if !is_remote => format!(", CPUs {}", cpus.iter().join(",")),
            _ => String::new(),
        };
        let preset = format!("{} ({}{cpus})", run.preset.name, run.preset.shape);
        let runs::Run {
            log,
            settings,
            tests,
        } = planned;
        text += &format!(
            "{log}: preset {preset}; profile {}; {} tests; {settings}\n",
            run.profile,
            tests.len()
        );
    }
    text
}

/// Does one run. If it is interrupted it gives no results, and is done again from its start.
fn execute(
    run: &Run,
    layers: &Layers,
    machine: &mut Machine,
    status: &mut Status,
) -> Result<Vec<Record>, Problem> {
    let mut records = Vec::new();
    let bar = progress("Running", run.tests.len());
    for loaded in bar.wrap_iter(run.tests.iter()) {
        bar.set_message(loaded.test.name.clone());
        if let Some(record) = status.absorb(machine.run(loaded, layers)?) {
            records.push(record);
        }
        machine.may_go_on()?;
    }
    Ok(records)
}

/// The results of every run, under the name of its log.
fn results_of_each(stored: &Runs, status: &mut Status) -> Vec<Results> {
    let mut parts = Vec::new();
    for run in stored.all() {
        let records = stored.results(run, status);
        if stored.is_done(run) && records.len() < run.tests.len() {
            note(format_args!(
                "note: remove {} to have that run done again",
                run.log
            ));
        }
        parts.push((run.log.clone(), records));
    }
    parts
}

fn list(matrix: &Matrix, runs: &[Run], log_names: &[String], json: bool) -> Result<(), Problem> {
    let logs: HashMap<_, _> = runs
        .iter()
        .map(|run| (&run.preset.name, &run.profile.0))
        .zip(log_names)
        .collect();
    let (mut out, mut kept, mut all) = (Stdout::default(), 0, 0);
    for (entry, preset, profile) in iproduct!(&matrix.tests, &matrix.presets, &matrix.profiles) {
        let (test, skipped) = (&entry.loaded.test.name, matrix.skip(entry, preset, profile));
        let log = logs
            .get(&(&preset.name, &profile.0))
            .filter(|_| skipped.is_none());
        (kept, all) = (kept + usize::from(log.is_some()), all + 1);
        if json {
            let (preset, shape, profile) =
                (&preset.name, preset.shape.to_string(), profile.to_string());
            let cell = serde_json::json!({ "test": test, "preset": preset, "shape": shape, "profile": profile, "log": log, "skipped": skipped });
            out.json(&cell)?;
        } else {
            let fate = log.map_or_else(
                || format!("skipped: {}", skipped.unwrap_or_default()),
                |log| format!("runs in {log}"),
            );
            out.print(format_args!(
                "{test:<12} {:<20} {profile:<16} {fate}\n",
                preset.name
            ))?;
        }
    }
    if !json {
        out.print(format_args!(
            "{kept} of {all} cells run, in {} runs\n",
            runs.len()
        ))?;
    }
    out.finish()
}
