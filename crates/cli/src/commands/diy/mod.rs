//! `diy`: generates tests from cycles of relaxations.

mod options;

pub use options::{Options, Settings};

use crate::shell::folder::{Folder, INDEX};
use crate::shell::inputs::Inputs;
use crate::shell::output::Stdout;
use crate::shell::{Problem, Status, batch, guard, note, warn};
use itertools::Itertools;
use litmuskit_arch::{ARCHITECTURES, Test, architecture};
use litmuskit_format::{Source, Span};
use litmuskit_gen::{
    Candidate, Cycle, Generator, Naming, Observers, Question, Search, all_edges, descriptive_name,
    parse_list,
};
use litmuskit_report::words::counted;
use options::{Cond, ObserverStyle, Show};
use std::fmt::Display;
use std::path::Path;

const DEFAULT_ARCH: &str = "PPC";

/// Settings, ready to be used, and the file that some came from.
pub struct Plan {
    settings: Settings,
    conf: Option<Source>,
    generator: Generator,
}

/// A problem with `text`, shown in the .conf file if that is where it was written.
fn blame(conf: Option<&Source>, text: &str, message: impl Display) -> Problem {
    let is_whole = |all: &str, start: usize| {
        let joins = |c: char| c.is_alphanumeric() || c == '-';
        let line = all[..start].rsplit('\n').next().unwrap_or_default();
        !line.contains('#')
            && !line.ends_with(joins)
            && !all[start + text.len()..].starts_with(joins)
    };
    let found = conf.and_then(|conf| {
        Some((
            conf,
            conf.text()
                .match_indices(text)
                .find(|(at, _)| is_whole(conf.text(), *at))?
                .0,
        ))
    });
    match found {
        Some((conf, start)) => Problem::at(conf, Span::new(start..start + text.len()), message),
        None => Problem::new(message),
    }
}

impl Plan {
    /// The plan of a .conf file, if there is one, with `overrides` on top.
    pub fn new(conf: Option<&Path>, overrides: Settings) -> Result<Self, Problem> {
        let (conf, settings) = conf.map(options::read_conf).transpose()?.unzip();
        let mut settings = settings.unwrap_or_default();
        settings.overlay(overrides);
        let name = settings.arch.as_deref().unwrap_or(DEFAULT_ARCH);
        let arch = architecture(name).ok_or_else(|| {
            let known = ARCHITECTURES
                .iter()
                .filter(|arch| arch.idioms().is_some())
                .map(|arch| arch.name())
                .join(", ");
            blame(
                conf.as_ref(),
                name,
                format!("unknown architecture `{name}`: diy knows {known}"),
            )
        })?;
        let type_name = settings.type_name.as_deref();
        let mut generator = Generator::new(arch, type_name)
            .map_err(|error| blame(conf.as_ref(), type_name.unwrap_or(name), error))?;
        if let Some(name) = settings
            .name
            .as_deref()
            .filter(|name| name.is_empty() || name.contains(char::is_whitespace))
        {
            return Err(blame(conf.as_ref(), name, "a name must be one word"));
        }
        generator.observers = settings.obs.unwrap_or_default();
        generator.fenced_observers = settings.obstype != Some(ObserverStyle::Straight);
        generator.question = match (settings.cond, settings.neg) {
            (Some(Cond::Observe), _) => Question::Observe,
            (_, Some(true)) => Question::Never,
            _ => Question::Exists,
        };
        Ok(Self {
            settings,
            conf,
            generator,
        })
    }

    fn candidates(
        &self,
        lists: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<Candidate>, Problem> {
        let read = |list: &str| {
            parse_list(list, self.generator.vocabulary())
                .map_err(|error| blame(self.conf.as_ref(), error.text(), &error))
        };
        lists
            .into_iter()
            .map(|list| Ok(read(list.as_ref())?.concat()))
            .flatten_ok()
            .collect()
    }

    fn search(&self) -> Result<Search, Problem> {
        let (settings, defaults) = (&self.settings, Search::default());
        if settings.safe.is_empty() && settings.relax.is_empty() {
            return Err(Problem::new(
                "there is nothing to make cycles of: give -conf, -cycle, or -safe and -relax",
            ));
        }
        let bounds = |most: usize, exact: bool| if exact { most..=most } else { 0..=most };
        let bracketed = |prefix: &String| format!("[{}]", prefix.replace(['[', ']'], " "));
        Ok(Search {
            relax: self.candidates(&settings.relax)?,
            safe: self.candidates(&settings.safe)?,
            prefixes: self.candidates(settings.prefix.iter().map(bracketed))?,
            reject: self.candidates(&settings.reject)?,
            mode: settings.mode.unwrap_or_default(),
            size: bounds(
                settings.size.unwrap_or(*defaults.size.end()),
                settings.exact,
            ),
            threads: bounds(
                settings.nprocs.unwrap_or(*defaults.threads.end()),
                settings.eprocs,
            ),
            accesses: settings.ins.unwrap_or(defaults.accesses),
            mix: settings
                .mix
                .unwrap_or(settings.minrelax.or(settings.maxrelax).is_some())
                .then(|| {
                    settings.minrelax.unwrap_or(1).max(1)..=settings.maxrelax.unwrap_or(usize::MAX)
                }),
            cumulativity: settings.cumul.unwrap_or(defaults.cumulativity),
            one_location: settings.oneloc,
        })
    }

    /// Every cycle with its name. What was left out, or never used, is reported on standard error.
    pub fn cycles(&self) -> Result<Vec<(String, Cycle)>, Problem> {
        let (search, words) = (self.search()?, self.generator.vocabulary());
        let found = search
            .run(words, |cycle| {
                self.generator.observers.suffice_for(cycle, words)
            })
            .map_err(Problem::new)?;
        if found.left_out > 0 {
            let remedy = if self.generator.observers == Observers::Avoid {
                "; -obs accept adds observers"
            } else {
                ""
            };
            note(format!(
                "left out {} cycles in which no final state shows the order of writes{remedy}",
                found.left_out
            ));
        }
        if found.cycles.is_empty() {
            let relax = found
                .unused
                .iter()
                .map(|candidate| candidate.name(words))
                .join(", ");
            let subject = if relax.is_empty() {
                "these candidates make no cycle".into()
            } else {
                format!("no cycle can use {relax}")
            };
            return Err(Problem::new(format!(
                "{subject}: check the -safe list, -mode, -size, -nprocs and -ins"
            )));
        }
        for name in found
            .unused
            .iter()
            .map(|candidate| candidate.name(words))
            .unique()
        {
            warn(format!("no cycle uses the relaxed candidate {name}"));
        }
        let defaults = Naming::default();
        let naming = Naming {
            base: self.settings.name.clone(),
            numeric: self.settings.num.unwrap_or(defaults.numeric),
            digits: self.settings.fmt.unwrap_or(defaults.digits),
        };
        Ok(naming
            .names(&found.cycles, words)
            .into_iter()
            .zip(found.cycles)
            .collect())
    }

    /// The test of one cycle.
    pub fn test(&self, name: &str, cycle: &Cycle) -> Result<Test, Problem> {
        let edges = || cycle.spell(self.generator.vocabulary());
        let blame = |error| Problem::new(format!("{name} ({}): {error}", edges()));
        guard(name, || self.generator.test(cycle, name).map_err(blame))
    }
}

/// All the tests of a .conf file, or of the built-in one of that name.
pub fn generate(conf: &Path) -> Result<Vec<Test>, Problem> {
    let plan = Plan::new(Some(conf), Settings::default())?;
    plan.cycles()?
        .iter()
        .map(|(name, cycle)| plan.test(name, cycle))
        .collect()
}

/// One line of `-json`.
#[derive(serde::Serialize)]
struct Record<'a> {
    name: &'a str,
    edges: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
}

/// Does what the options ask.
pub fn run(mut options: Options) -> Result<Status, Problem> {
    let mut plan = Plan::new(
        options.conf.as_deref(),
        std::mem::take(&mut options.settings),
    )?;
    let (words, mut out, mut status) =
        (plan.generator.vocabulary(), Stdout::default(), Status::Done);
    if let Some(show) = options.show {
        let names = match show {
            Show::Edges => all_edges(words),
            Show::Fences => words.fences.iter().map(|name| name.to_string()).collect(),
            Show::Annotations => words
                .annotations
                .iter()
                .map(|annotation| annotation.name.to_owned())
                .collect(),
        };
        if options.json {
            out.json(&serde_json::json!({ "names": names }))
        } else {
            out.print(names.join(" ") + "\n")
        }?;
        return out.finish().map(|()| status);
    }
    let cycles = match &options.cycle {
        Some(text) => {
            plan.generator.observers = plan.settings.obs.unwrap_or(Observers::Accept);
            let cycle = Cycle::parse(text, words).map_err(Problem::new)?;
            vec![(
                plan.settings
                    .name
                    .clone()
                    .unwrap_or_else(|| descriptive_name(&cycle, words)),
                cycle,
            )]
        }
        None => plan.cycles()?,
    };
    let cycle_only = plan.settings.cycleonly == Some(true);
    let prints = cycle_only || plan.settings.stdout == Some(true);
    let path = plan
        .settings
        .output
        .as_deref()
        .or(options.cycle.is_none().then_some(Path::new(".")))
        .filter(|_| !prints);
    // Single cycles add up in a folder, while a search replaces the last search's tests.
    let create = |path| {
        if options.cycle.is_none() {
            return Folder::create(path, "diy", &Inputs::default());
        }
        let (name, cycle) = &cycles[0];
        let arch = plan.settings.arch.as_deref().unwrap_or(DEFAULT_ARCH);
        Folder::create_for_adding(
            path,
            &format!(
                "diy -arch {arch} -name {name} -cycle {}",
                cycle.spell(words)
            ),
        )
    };
    let mut folder = path.map(create).transpose()?;
    let (progress, mut written) = (
        batch::progress("diy", if folder.is_some() { cycles.len() } else { 0 }),
        0,
    );
    for (name, cycle) in &cycles {
        let edges = cycle.spell(words);
        let mut record = Record {
            name,
            edges: &edges,
            file: None,
            test: None,
        };
        if !cycle_only {
            progress.inc(1);
            let Some(test) = status.absorb(plan.test(name, cycle)) else {
                continue;
            };
            match &mut folder {
                Some(folder) => record.file = Some(folder.write_test(&test)?.display().to_string()),
                None => record.test = Some(test.to_string()),
            }
            written += 1;
        }
        match &record.test {
            _ if options.json => out.json(&record)?,
            Some(test) => out.print(test)?,
            None if cycle_only => out.print(format_args!("{name}: {edges}\n"))?,
            None => {}
        }
        if out.is_unread() && folder.is_none() {
            break;
        }
    }
    progress.finish_and_clear();
    if let Some(folder) = folder {
        let index = folder.path().join(INDEX);
        folder.finish_tests(status)?;
        if written > 0 {
            note(format!(
                "wrote {}, listed in {}",
                counted(written, "test"),
                index.display()
            ));
        }
    }
    out.finish().map(|()| status)
}
