//! From `diy`'s settings to cycles and tests.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use itertools::Itertools;
use litmuskit_arch::vocabulary::Vocabulary;
use litmuskit_arch::{ARCHITECTURES, Test, architecture};
use litmuskit_format::{Source, Span};
use litmuskit_gen::{
    Candidate, Cycle, CycleQuery, Generator, Naming, Observers, Question, descriptive_name,
    parse_list,
};

use super::conf::Conf;
use super::options::{Cond, DiySettings, ObserverStyle};
use crate::shell::{Problem, guard, note, warn};

const DEFAULT_ARCH: &str = "PPC";

/// A cycle, and the name of its test.
pub struct NamedCycle {
    /// The name.
    pub name: String,
    /// The cycle.
    pub cycle: Cycle,
}

/// Settings, ready to be used.
pub struct Generation {
    pub(super) settings: DiySettings,
    /// The .conf file that some of them came from.
    conf: Option<Source>,
    generator: Generator,
}

/// All the tests of a .conf file, or of the built-in one of that name.
pub fn generate(conf: &Path) -> Result<Vec<Test>, Problem> {
    let generation = Generation::new(Some(conf), DiySettings::default())?;
    let cycles = generation.cycles()?;
    cycles.iter().map(|named| generation.test(named)).collect()
}

impl Generation {
    /// What a .conf file asks for, if there is one, with `overrides` on top.
    pub fn new(conf_name: Option<&Path>, overrides: DiySettings) -> Result<Self, Problem> {
        let mut settings = DiySettings::default();
        let mut conf = None;
        if let Some(name) = conf_name {
            let read = Conf::read(name)?;
            settings = read.settings;
            conf = Some(read.source);
        }
        settings.overlay(overrides);

        let generator = generator(&settings, conf.as_ref())?;
        if let Some(name) = &settings.name
            && (name.is_empty() || name.contains(char::is_whitespace))
        {
            return Err(blame(conf.as_ref(), name, "a name must be one word"));
        }
        Ok(Self {
            settings,
            conf,
            generator,
        })
    }

    /// The architecture, as the settings name it.
    pub(super) fn arch_name(&self) -> &str {
        self.settings.arch.as_deref().unwrap_or(DEFAULT_ARCH)
    }

    /// What the architecture's cycles are made of.
    pub(super) fn vocabulary(&self) -> &'static Vocabulary {
        self.generator.vocabulary()
    }

    /// The one cycle that a text spells. Whoever asks for a certain cycle wants its test, so from
    /// here on tests get observers if they need them, unless the settings say otherwise.
    pub(super) fn single_cycle(&mut self, text: &str) -> Result<NamedCycle, Problem> {
        self.generator.observers = self.settings.obs.unwrap_or(Observers::Accept);
        let cycle = Cycle::parse(text, self.vocabulary()).map_err(Problem::new)?;
        let name = match &self.settings.name {
            Some(name) => name.clone(),
            None => descriptive_name(&cycle, self.vocabulary()),
        };
        Ok(NamedCycle { name, cycle })
    }

    /// Every cycle that the settings describe. What was left out, or never used, is reported on
    /// standard error.
    pub fn cycles(&self) -> Result<Vec<NamedCycle>, Problem> {
        let words = self.vocabulary();
        let observers = self.generator.observers;
        let found = self
            .query()?
            .run(words, |cycle| observers.suffice_for(cycle, words))
            .map_err(Problem::new)?;
        self.note_left_out(found.left_out);
        let unused = found.unused.iter().map(|candidate| candidate.name(words));
        if found.cycles.is_empty() {
            return Err(no_cycles(&unused.collect_vec()));
        }
        for name in unused.unique() {
            warn(Problem::new(format!(
                "no cycle uses the relaxed candidate {name}"
            )));
        }

        let defaults = Naming::default();
        let naming = Naming {
            base: self.settings.name.clone(),
            numeric: self.settings.num.unwrap_or(defaults.numeric),
            digits: self.settings.fmt.unwrap_or(defaults.digits),
        };
        let names = naming.names(&found.cycles, words);
        let pairs = names.into_iter().zip(found.cycles);
        Ok(pairs
            .map(|(name, cycle)| NamedCycle { name, cycle })
            .collect())
    }

    /// The test of one cycle.
    pub fn test(&self, named: &NamedCycle) -> Result<Test, Problem> {
        let NamedCycle { name, cycle } = named;
        let with_edges = |error| {
            let edges = cycle.spell(self.vocabulary());
            Problem::new(format!("{name} ({edges}): {error}"))
        };
        guard(name, || {
            self.generator.test(cycle, name).map_err(with_edges)
        })
    }

    fn note_left_out(&self, count: usize) {
        if count == 0 {
            return;
        }
        let mut message =
            format!("left out {count} cycles in which no final state shows the order of writes");
        if self.generator.observers == Observers::Avoid {
            message += "; -obs accept adds observers";
        }
        note(message);
    }

    fn query(&self) -> Result<CycleQuery, Problem> {
        let settings = &self.settings;
        if settings.safe.is_empty() && settings.relax.is_empty() {
            return Err(Problem::new(
                "there is nothing to make cycles of: give -conf, -cycle, or -safe and -relax",
            ));
        }
        // A prefix is one sequence, whether or not it is written in brackets.
        let as_sequence = |prefix: &String| format!("[{}]", prefix.replace(['[', ']'], " "));
        let prefixes = settings.prefix.iter().map(as_sequence).collect_vec();

        let defaults = CycleQuery::default();
        let size = settings.size.unwrap_or(*defaults.size.end());
        let threads = settings.nprocs.unwrap_or(*defaults.threads.end());
        let least_size = if settings.exact { size } else { 0 };
        let least_threads = if settings.eprocs { threads } else { 0 };
        Ok(CycleQuery {
            relax: self.candidates(&settings.relax)?,
            safe: self.candidates(&settings.safe)?,
            prefixes: self.candidates(&prefixes)?,
            reject: self.candidates(&settings.reject)?,
            mode: settings.mode.unwrap_or_default(),
            size: least_size..=size,
            threads: least_threads..=threads,
            accesses: settings.ins.unwrap_or(defaults.accesses),
            mix: mix(settings),
            cumulativity: settings.cumul.unwrap_or(defaults.cumulativity),
            one_location: settings.oneloc,
        })
    }

    /// All the candidates of some lists, in order.
    fn candidates(&self, lists: &[String]) -> Result<Vec<Candidate>, Problem> {
        let mut candidates = Vec::new();
        for list in lists {
            match parse_list(list, self.vocabulary()) {
                Ok(groups) => candidates.extend(groups.into_iter().flatten()),
                Err(error) => return Err(blame(self.conf.as_ref(), error.text(), &error)),
            }
        }
        Ok(candidates)
    }
}

fn generator(settings: &DiySettings, conf: Option<&Source>) -> Result<Generator, Problem> {
    let arch_name = settings.arch.as_deref().unwrap_or(DEFAULT_ARCH);
    let Some(arch) = architecture(arch_name) else {
        let known = ARCHITECTURES.iter().map(|arch| arch.name()).join(", ");
        let message = format!("unknown architecture `{arch_name}`: diy knows {known}");
        return Err(blame(conf, arch_name, message));
    };
    let type_name = settings.type_name.as_deref();
    let mut generator = Generator::new(arch, type_name)
        .map_err(|error| blame(conf, type_name.unwrap_or(arch_name), error))?;
    generator.observers = settings.obs.unwrap_or_default();
    generator.fenced_observers = settings.obstype != Some(ObserverStyle::Straight);
    generator.question = if settings.cond == Some(Cond::Observe) {
        Question::Observe
    } else if settings.neg == Some(true) {
        Question::Never
    } else {
        Question::Exists
    };
    Ok(generator)
}

/// How many different relaxed candidates a cycle may hold, if they may be mixed at all.
fn mix(settings: &DiySettings) -> Option<RangeInclusive<usize>> {
    let has_bound = settings.minrelax.is_some() || settings.maxrelax.is_some();
    if !settings.mix.unwrap_or(has_bound) {
        return None;
    }
    let least = settings.minrelax.unwrap_or(1).max(1);
    let most = settings.maxrelax.unwrap_or(usize::MAX);
    Some(least..=most)
}

/// The error for a search that found nothing, given the names of the relaxed candidates.
fn no_cycles(relaxed: &[String]) -> Problem {
    let finding = if relaxed.is_empty() {
        "these candidates make no cycle".into()
    } else {
        format!("no cycle can use {}", relaxed.join(", "))
    };
    Problem::new(format!(
        "{finding}: check the -safe list, -mode, -size, -nprocs and -ins"
    ))
}

/// A problem with `text`, shown in the .conf file if that is where it was written.
fn blame(conf: Option<&Source>, text: &str, message: impl Display) -> Problem {
    if let Some(conf) = conf
        && let Some(span) = find_word(conf.text(), text)
    {
        return Problem::at(conf, span, message);
    }
    Problem::new(message)
}

/// The first place where `word` stands in a .conf file, neither in a comment nor in a longer word.
fn find_word(conf: &str, word: &str) -> Option<Span> {
    let continues_word = |c: char| c.is_alphanumeric() || c == '-';
    for (start, _) in conf.match_indices(word) {
        let end = start + word.len();
        let line_before = conf[..start].rsplit('\n').next().unwrap_or_default();
        let is_part_of_another =
            line_before.ends_with(continues_word) || conf[end..].starts_with(continues_word);
        if !line_before.contains('#') && !is_part_of_another {
            return Some(Span::new(start..end));
        }
    }
    None
}
