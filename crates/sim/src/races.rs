//! Finds the pairs of accesses that race, by the model's own definition.

use crate::search::{Flow, Goal, Leaf, Visitor};
use crate::space::{CodePoint, Selection};
use crate::{Error, Execution, Options, Simulator};
use heck::ToSnakeCase;
use litmuskit_arch::Program;
use litmuskit_cat::{Check, Plan};
use litmuskit_format::log::Record;
use litmuskit_format::{Span, ThreadId};
use std::collections::BTreeMap;

/// Two accesses that race, and an execution in which they do.
#[derive(Clone, Debug)]
pub struct Race {
    /// The two events.
    pub events: [usize; 2],
    /// The execution.
    pub execution: Execution,
}

/// The races of a test.
#[derive(Clone, Debug)]
pub struct Races {
    /// One for each pair of accesses in the text that can race.
    pub races: Vec<Race>,
    /// A loop whose bound was reached. If there is one, there may be more races.
    pub cut: Option<CodePoint>,
}

/// Whether a check is a model's definition of a race: a flag, or an `undefined_unless`, with the
/// word `race` in its name.
pub(crate) fn defines_races(check: &Check) -> bool {
    let is_undefined = check.flag.as_deref() == Some(Record::UNDEFINED);
    let name = check.name.to_snake_case();
    let has_word = name
        .split('_')
        .any(|word| matches!(word, "race" | "races" | "racy" | "datarace"));
    let is_named = has_word || is_undefined && name == "dr";
    check.flag.is_some() && check.negated && is_named
}

/// Whether an execution raises a flag that is not about races. One in which a thread stops early
/// then shows no race: the thread may have stopped inside a critical section whose end would have
/// ordered its accesses.
pub(crate) fn raises_other_flags(leaf: &mut dyn Leaf) -> bool {
    (0..leaf.flags().len())
        .any(|flag| !defines_races(&leaf.plan().checks[leaf.flags()[flag]]) && leaf.raises(flag))
}

/// An access in the text: its thread, its place, and whether it writes.
type Site = (ThreadId, Span, bool);

struct Collector<'a> {
    program: &'a Program,
    selection: Selection,
    /// Each race, and whether its witness is sequentially consistent.
    races: BTreeMap<[Site; 2], (Race, bool)>,
}

impl Collector<'_> {
    fn site(&self, (thread, step): (usize, usize)) -> Site {
        let step = &self.program.threads[thread].steps[step];
        (
            ThreadId(thread as u16),
            step.span,
            !matches!(step.op, litmuskit_arch::ir::Op::Load { .. }),
        )
    }
}

impl Visitor for Collector<'_> {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> Flow {
        if self.selection == Selection::Unfinished && raises_other_flags(leaf) {
            return Ok(());
        }
        for flag in 0..leaf.flags().len() {
            if !defines_races(&leaf.plan().checks[leaf.flags()[flag]]) {
                continue;
            }
            for (a, b) in leaf.flagged(flag) {
                let (a, b) = (a.min(b), a.max(b));
                let Some((first, second)) = leaf.origin(a).zip(leaf.origin(b)) else {
                    continue;
                };
                let sites = [self.site(first), self.site(second)];
                // A witness that is an interleaving is easier to follow, so it replaces one that is
                // not.
                let known = self.races.get(&sites).map(|entry| entry.1);
                let is_sc = known != Some(true) && leaf.is_sc().unwrap_or(true);
                if known.is_none() || is_sc {
                    self.races.insert(
                        sites,
                        (
                            Race {
                                events: [a.into(), b.into()],
                                execution: leaf.execution()?,
                            },
                            is_sc,
                        ),
                    );
                }
            }
        }
        Ok(())
    }

    fn wants(&self, plan: &Plan, flags: &[usize]) -> bool {
        flags
            .iter()
            .any(|&check| defines_races(&plan.checks[check]))
    }
}

impl Simulator {
    /// Whether the model says what a race is.
    pub fn defines_races(&self) -> bool {
        self.whole.checks.iter().any(defines_races)
    }

    /// Every pair of accesses that races in some execution that the model allows.
    pub fn races(&self, program: &Program, options: &Options) -> Result<Races, Error> {
        if !self.defines_races() {
            return Err(Error::NoRaces);
        }
        let space = crate::loops::follow(self, program, options)?;
        let (cut, mut collector) = (
            space.cut,
            Collector {
                program,
                selection: Selection::Counted,
                races: BTreeMap::new(),
            },
        );
        // One thread, so that the witnesses are the same every time.
        for selection in [
            Selection::Counted,
            Selection::Redundant,
            Selection::Unfinished,
        ] {
            collector.selection = selection;
            crate::space::outcome(space.search(selection, Goal::default(), &mut collector))?;
        }
        Ok(Races {
            races: collector.races.into_values().map(|entry| entry.0).collect(),
            cut,
        })
    }
}
