//! Finds the pairs of accesses that race, by the model's own definition.

use crate::graph::{EventOrigin, Skeleton};
use crate::hangs::waits_for_ever;
use crate::search::{Leaf, SearchFlow, SearchGoal, Selection, Visitor, renumbering};
use crate::space::{Query, Use};
use crate::study::Study;
use crate::survey::Interests;
use crate::{CodePoint, Error, EventId, Execution, Options, Simulator, loops};
use heck::ToSnakeCase;
use litmuskit_arch::Program;
use litmuskit_arch::ir::Op;
use litmuskit_cat::{Check, Node, NodeId, Plan};
use litmuskit_format::log::Record;
use litmuskit_format::{Span, ThreadId};
use std::collections::BTreeMap;

/// Two accesses that race, and an execution in which they do.
#[derive(Clone, Debug)]
pub struct Race {
    /// The two events.
    pub events: [EventId; 2],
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
/// word `race` in its name. An `undefined_unless` may also be called `dr`.
pub(crate) fn defines_races(check: &Check) -> bool {
    let is_undefined = check.flag.as_deref() == Some(Record::UNDEFINED);
    let name = check.name.to_snake_case();
    let has_word = name
        .split('_')
        .any(|word| matches!(word, "race" | "races" | "racy" | "datarace"));
    let is_named = has_word || (is_undefined && name == "dr");
    check.flag.is_some() && check.negated && is_named
}

/// Whether an execution raises a flag for something that nothing follows, such as the start of a
/// critical section. Where a thread has stopped early, the missing end might have forbidden it.
pub(crate) fn has_open_section(leaf: &mut dyn Leaf) -> bool {
    (0..leaf.flags().len()).any(|flag| {
        let check = &leaf.plan().checks[leaf.flags()[flag]];
        !defines_races(check) && looks_for_ends(leaf.plan(), check.node) && leaf.raises(flag)
    })
}

/// Whether a node takes away pairs by looking forward, as `Start \ domain(section)` does.
fn looks_for_ends(plan: &Plan, node: NodeId) -> bool {
    match plan.nodes[node.index()] {
        Node::Union(a, b) => looks_for_ends(plan, a) || looks_for_ends(plan, b),
        Node::Difference(_, taken) => match plan.nodes[taken.index()] {
            Node::Sequence(_, back) => matches!(plan.nodes[back.index()], Node::Inverse(_)),
            ref other => matches!(other, Node::Domain(_)),
        },
        _ => false,
    }
}

/// Whether the races of an execution in which some thread stops early are those of the test.
pub(crate) fn shows_races_unfinished(leaf: &mut dyn Leaf) -> Result<bool, Error> {
    let may_be_kept = match leaf.passes_filter() {
        Some(passes) => passes,
        // If its threads go on, it is the executions in which they do that the filter judges.
        None if leaf.skeleton().is_broken_off() => leaf.skeleton().is_in_answer(),
        None => waits_for_ever(leaf)?,
    };
    Ok(may_be_kept && !has_open_section(leaf))
}

/// Whether the check at a position of [`Leaf::flags`] defines races.
fn is_race_flag(leaf: &dyn Leaf, flag: usize) -> bool {
    let check = leaf.flags()[flag];
    defines_races(&leaf.plan().checks[check])
}

/// An access in the text of a test. Races are listed in the order of these.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    thread: ThreadId,
    span: Span,
    /// One piece of text may both read and write.
    writes: bool,
}

impl Site {
    /// Where an event comes from, unless it is an initial write.
    fn of(skeleton: &Skeleton, event: EventId) -> Option<Self> {
        let EventOrigin { thread, .. } = skeleton.events[event].origin?;
        let step = &skeleton.program.threads[thread.index()].steps[skeleton.action(event)?.step];
        Some(Self {
            thread,
            span: step.span,
            writes: !matches!(step.op, Op::Load { .. }),
        })
    }
}

/// The best example so far of a race between two sites.
#[derive(Clone)]
struct Example {
    race: Race,
    /// Whether its execution is sequentially consistent.
    is_sc: bool,
}

/// Collects an example for each pair of sites that race.
#[derive(Clone, Default)]
struct Collector {
    examples: BTreeMap<[Site; 2], Example>,
}

impl Collector {
    /// Notes that two events of an execution race.
    fn add(&mut self, leaf: &mut dyn Leaf, mut events: [EventId; 2]) -> Result<(), Error> {
        events.sort_by_key(|&event| (leaf.skeleton().thread(event), event));
        let [first, second] = events;
        let Some(first_site) = Site::of(leaf.skeleton(), first) else {
            return Ok(());
        };
        let Some(second_site) = Site::of(leaf.skeleton(), second) else {
            return Ok(());
        };
        let sites = [first_site, second_site];
        // An execution that is an interleaving is easier to follow, so it replaces one that is not.
        let known = self.examples.get(&sites);
        if known.is_some_and(|example| example.is_sc) {
            return Ok(());
        }
        let is_sc = leaf.is_sc().unwrap_or(true);
        if known.is_none() || is_sc {
            let renumbered = renumbering(&leaf.skeleton().in_reading_order());
            let race = Race {
                events: events.map(|event| renumbered[event]),
                execution: leaf.execution()?,
            };
            self.examples.insert(sites, Example { race, is_sc });
        }
        Ok(())
    }
}

impl Visitor for Collector {
    fn visit(&mut self, leaf: &mut dyn Leaf) -> SearchFlow {
        let is_unfinished = !leaf.skeleton().is_finished();
        if leaf.is_filtered_out() || (is_unfinished && !shows_races_unfinished(leaf)?) {
            return Ok(());
        }
        for flag in 0..leaf.flags().len() {
            if !is_race_flag(leaf, flag) {
                continue;
            }
            for (a, b) in leaf.flagged(flag) {
                self.add(leaf, [EventId(a), EventId(b)])?;
            }
        }
        Ok(())
    }

    fn wants(&self, _: &Skeleton, plan: &Plan, flags: &[usize]) -> bool {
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
        let study = Study::new(self, program, options)?;
        let mut followed = loops::follow(&study, Interests::default())?;
        let space = &mut followed.space;
        let mut collector = Collector::default();
        for selection in [
            Selection::Answer,
            Selection::Short { with_answer: false },
            space.outside_answer(),
        ] {
            let may_have_some = match selection {
                Selection::Short { .. } => space.census.fates.may_stop_short(),
                Selection::OutsideAnswer { .. } => space.has_rounds_outside_answer(),
                _ => true,
            };
            if !may_have_some {
                continue;
            }
            let query = Query::new(selection, SearchGoal::default(), Use::EachInOrder);
            let mut collectors = space.search(query, || collector.clone()).visitors()?;
            collector = collectors.pop().unwrap_or_default();
        }
        let examples = collector.examples.into_values();
        Ok(Races {
            races: examples.map(|example| example.race).collect(),
            cut: followed.cut(),
        })
    }
}
