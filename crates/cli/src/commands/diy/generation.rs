//! From `diy`'s settings to cycles and tests.

use std::fmt::Display;
use std::num::NonZeroU8;
use std::ops::RangeInclusive;
use std::path::Path;

use itertools::Itertools;
use litmuskit_arch::idioms::{Constants, Retry};
use litmuskit_arch::vocabulary::Vocabulary;
use litmuskit_arch::{ARCHITECTURES, Test, architecture};
use litmuskit_format::{Source, Span};
use litmuskit_gen::{
    Candidate, CrossQuery, Cycle, CycleQuery, Enumeration, Generator, Naming, Observers, Overlap,
    Question, ShapeError, Shaping, Sizing, descriptive_name, parse_list,
};

use super::conf::Conf;
use super::options::{Cond, DiySettings, ObserverStyle, Variant};
use crate::shell::{Problem, guard, note, warn};

const DEFAULT_ARCH: &str = "PPC";

/// The architectures that diy7 has besides.
const OTHER_ARCHITECTURES: [&str; 7] = ["ARM", "MIPS", "BPF", "CPP", "LISA", "JAVA", "ASL"];

/// What diy7 takes for an archive, as the end of a name after `-o`.
const ARCHIVE_EXTENSIONS: [&str; 2] = ["tar", "tgz"];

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
        if let Some(suffix) = &settings.sufname
            && suffix.contains(char::is_whitespace)
        {
            return Err(blame(conf.as_ref(), suffix, "a suffix must be one word"));
        }
        if let Some(output) = &settings.output
            && let Some(extension) = output.extension()
            && ARCHIVE_EXTENSIONS
                .iter()
                .any(|archive| extension == *archive)
        {
            let message = "not supported: writing an archive; give -o a folder";
            return Err(blame(conf.as_ref(), &output.to_string_lossy(), message));
        }
        let generation = Self {
            settings,
            conf,
            generator,
        };
        if generation.sizing().names_every_part && generation.vocabulary().mixed_sizes.is_none() {
            let message = format!("not supported: mixed sizes on {}", generation.arch_name());
            return Err(blame(generation.conf.as_ref(), "-variant", message));
        }
        Ok(generation)
    }

    /// The sizes of accesses, as the type and the variants have them.
    pub(super) fn sizing(&self) -> Sizing {
        let has = |variant| self.settings.variant.contains(&variant);
        Sizing {
            width: self.generator.width(),
            names_every_part: has(Variant::Mixed) || has(Variant::FullMixed),
            overlap: Overlap {
                allows_disjoint: has(Variant::MixedDisjoint),
                allows_same: !has(Variant::MixedStrictOverlap),
            },
        }
    }

    /// What a cycle that the user spells out may be.
    fn shaping(&self) -> Shaping {
        Shaping {
            sizing: self.sizing(),
            allows_one_external: self.settings.oneloc,
        }
    }

    fn named(&self, mut name: String, cycle: Cycle) -> NamedCycle {
        name.push_str(self.settings.sufname.as_deref().unwrap_or_default());
        NamedCycle { name, cycle }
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
        let cycle =
            Cycle::parse_as(text, self.vocabulary(), self.shaping()).map_err(Problem::new)?;
        let name = match &self.settings.name {
            Some(name) => name.clone(),
            None => descriptive_name(&cycle, self.vocabulary()),
        };
        Ok(self.named(name, cycle))
    }

    /// The cycles that take one candidate from each list in turn.
    pub(super) fn cross(&self, lists: &[String]) -> Result<Vec<NamedCycle>, Problem> {
        let settings = &self.settings;
        let searched = [
            &settings.safe,
            &settings.relax,
            &settings.prefix,
            &settings.reject,
        ];
        if searched.iter().any(|lists| !lists.is_empty()) {
            return Err(Problem::new(
                "-cross takes its own lists, and no -safe, -relax, -prefix or -reject",
            ));
        }
        let lists = match lists {
            // One list could make only the cycles that it holds in brackets.
            [all] => positions(all),
            _ => lists.iter().map(String::as_str).collect(),
        };
        let query = CrossQuery {
            lists: lists
                .into_iter()
                .map(|list| self.list(list))
                .try_collect()?,
            one_location: settings.oneloc,
            shaping: self.shaping(),
        };
        let words = self.vocabulary();
        let observers = self.generator.observers;
        let found = query
            .run(words, |cycle| observers.suffice_for(cycle, words))
            .map_err(Problem::new)?;
        self.note_left_out(found.left_out);
        if found.cycles.is_empty() {
            return Err(Problem::new("no cycle of these lists has a test"));
        }
        Ok(self.name_all(found, settings.num.unwrap_or(false)))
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
        let unused = unused.unique();
        if found.cycles.is_empty() {
            return Err(no_cycles(&unused.collect_vec()));
        }
        for name in unused {
            warn(Problem::new(format!(
                "no cycle uses the relaxed candidate {name}"
            )));
        }
        Ok(self.name_all(found, self.settings.num.unwrap_or(true)))
    }

    fn name_all(&self, found: Enumeration, numeric: bool) -> Vec<NamedCycle> {
        let naming = Naming {
            base: self.settings.name.clone(),
            numeric,
            digits: self.settings.fmt.unwrap_or(Naming::default().digits),
        };
        let names = naming.names(&found.cycles, self.vocabulary());
        let pairs = names.into_iter().zip(found.cycles);
        pairs.map(|(name, cycle)| self.named(name, cycle)).collect()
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
                "there is nothing to make cycles of: give -conf, -cycle, -cross, or -safe and -relax",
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
            sizing: self.sizing(),
        })
    }

    /// All the candidates of some lists, in order.
    fn candidates(&self, lists: &[String]) -> Result<Vec<Candidate>, Problem> {
        let mut candidates = Vec::new();
        for list in lists {
            candidates.extend(self.list(list)?);
        }
        Ok(candidates)
    }

    /// The candidates of one list.
    fn list(&self, list: &str) -> Result<Vec<Candidate>, Problem> {
        let conf = self.conf.as_ref();
        let groups = parse_list(list, self.vocabulary());
        let candidates = groups
            .map_err(|error| blame(conf, error.text(), &error))?
            .concat();
        for part in candidates.iter().flat_map(Candidate::parts) {
            if !part.is_within(self.generator.width()) {
                return Err(blame(conf, list, ShapeError::Outside(part)));
            }
        }
        Ok(candidates)
    }
}

/// The lists of a cross product that is written as one argument. Spaces separate them, unless they
/// are in brackets or after a comma.
fn positions(text: &str) -> Vec<&str> {
    let mut is_in_brackets = false;
    let mut is_after_comma = false;
    let lists = text.split(|character: char| {
        if character.is_whitespace() {
            return !is_in_brackets && !is_after_comma;
        }
        is_after_comma = character == ',';
        is_in_brackets = character == '[' || (is_in_brackets && character != ']');
        false
    });
    lists.filter(|list| !list.is_empty()).collect()
}

fn generator(settings: &DiySettings, conf: Option<&Source>) -> Result<Generator, Problem> {
    let arch_name = settings.arch.as_deref().unwrap_or(DEFAULT_ARCH);
    let Some(arch) = architecture(arch_name) else {
        let known = ARCHITECTURES.iter().map(|arch| arch.name()).join(", ");
        let is_real = OTHER_ARCHITECTURES.contains(&arch_name.to_uppercase().as_str());
        let finding = if is_real {
            "not supported: the"
        } else {
            "unknown"
        };
        let message = format!("{finding} architecture `{arch_name}`: diy knows {known}");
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
    if let Some(attempts) = settings.unrollatomic {
        generator.set_retry(NonZeroU8::new(attempts).map_or(Retry::Never, Retry::AtMost));
    }
    if settings.variant.contains(&Variant::ConstsInInit) {
        generator.set_constants(Constants::InInit);
    }
    if settings.variant.contains(&Variant::AsAmo) {
        generator.write_annotations_as_amos();
    }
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
        "{finding}: check the -safe list, -mode, -nprocs, -ins and -size, in which an \
         annotation by itself counts as a candidate"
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
