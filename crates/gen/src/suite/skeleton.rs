//! The skeletons of a suite: the weakest ways to make a model forbid each plain critical cycle.

use super::minimal::{Strength, minimal_assignments};
use super::{Model, SuiteError};
use crate::build::Writer;
use crate::edge::{AnnotationId, DependencyId, Edge, EdgeKind, Locality, ThreadScope};
use crate::plan::Plan;
use crate::{Cycle, CycleQuery, Generator, Mode, Naming, parse_list};
use itertools::Itertools;
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::c::ordering::fence_order;
use litmuskit_arch::idioms::Idioms;
use litmuskit_arch::vocabulary::{AccessForm, DependencyKind, Dir, FenceId, Ordering, Vocabulary};

/// The cycles on one location.
const COHERENCE_SHAPES: [&str; 6] = [
    "PosWW Coi",
    "PosRW Rfi",
    "PosWR Fri",
    "Rfe PosRR Fre",
    "Rfe PosRW Coe",
    "Coe PosWR Fre",
];

pub(super) const ACQUIRES: Strength = Strength(0b001);
pub(super) const RELEASES: Strength = Strength(0b010);

/// A cycle that the model forbids, and would allow if any part were weaker.
pub(super) struct Skeleton {
    pub name: String,
    pub cycle: Cycle,
    pub plan: Plan,
}

/// Consume counts as acquire, which is how compilers take it.
pub(super) fn strength_of(order: MemoryOrder) -> Strength {
    match order {
        MemoryOrder::Relaxed => Strength::NONE,
        MemoryOrder::Consume | MemoryOrder::Acquire => ACQUIRES,
        MemoryOrder::Release => RELEASES,
        MemoryOrder::AcquireRelease => ACQUIRES.with(RELEASES),
        MemoryOrder::SeqCst => Strength::ALL,
    }
}

/// The skeletons of up to `size` accesses, the smallest first.
pub(super) fn skeletons(model: &mut Model, size: usize) -> Result<Vec<Skeleton>, SuiteError> {
    let generator = model.generator;
    let words = generator.vocabulary();
    let mut cycles = Vec::new();
    for plain in plain_cycles(words, size)? {
        cycles.extend(weakest_forbidden(model, &plain)?);
    }
    // A symmetric cycle has each of its skeletons in several rotations.
    let cycles = cycles.into_iter().unique().collect_vec();
    let naming = Naming {
        numeric: false,
        ..Naming::default()
    };
    let mut skeletons = Vec::new();
    for (name, cycle) in naming.names(&cycles, words).into_iter().zip(cycles) {
        let plan = generator.plan(&cycle).map_err(crate::BuildError::from)?;
        skeletons.push(Skeleton { name, cycle, plan });
    }
    Ok(skeletons)
}

fn plain_cycles(words: &Vocabulary, size: usize) -> Result<Vec<Cycle>, SuiteError> {
    const EVERYWHERE: &str = "every architecture has these edges";
    let safe = parse_list("Rfe Fre Coe Pod**", words).expect(EVERYWHERE);
    let query = CycleQuery {
        safe: safe.concat(),
        mode: Mode::Critical,
        size: 1..=size,
        threads: 1..=size,
        ..CycleQuery::default()
    };
    let mut cycles = query.run(words, |_| true)?.cycles;
    for shape in COHERENCE_SHAPES {
        cycles.push(Cycle::parse(shape, words).expect(EVERYWHERE));
    }
    cycles.retain(|cycle| cycle.edges().len() <= size);
    // A thread is varied in the first skeleton that has it. That is better one whose reads show
    // what happened than one that needs final values: MP rather than S.
    let coherence_edges = |cycle: &Cycle| {
        let kinds = cycle.edges().iter().map(|edge| edge.kind);
        let coherence = EdgeKind::Co(ThreadScope::External);
        kinds.filter(|&kind| kind == coherence).count()
    };
    cycles.sort_by_key(|cycle| (cycle.edges().len(), coherence_edges(cycle)));
    Ok(cycles)
}

/// What one choice does to a plain cycle.
#[derive(Clone, Copy)]
enum Change {
    /// Gives the access at the start of an edge this annotation.
    Annotate(Option<AnnotationId>),
    /// Makes an edge of program order one of this kind.
    Link(EdgeKind),
}

#[derive(Clone, Copy)]
struct Choice {
    strength: Strength,
    change: Change,
}

/// A part of a cycle that can be made stronger. No two of its choices have the same strength.
struct Slot {
    edge: usize,
    choices: Vec<Choice>,
}

fn weakest_forbidden(model: &mut Model, plain: &Cycle) -> Result<Vec<Cycle>, SuiteError> {
    let generator = model.generator;
    let words = generator.vocabulary();
    let slots = slots(generator, plain);
    let strengths_of = |slot: &Slot| slot.choices.iter().map(|choice| choice.strength).collect();
    let strengths = slots.iter().map(strengths_of).collect_vec();
    let cycle_of = |assignment: &[Strength]| strengthened(plain, &slots, assignment, words);
    let minimal = minimal_assignments(&strengths, |assignment| {
        let plan = generator.plan(&cycle_of(assignment))?;
        model.forbids(&plan)
    })?;
    let cycles = minimal.iter().map(|assignment| cycle_of(assignment));
    let by_edges = |one: &Cycle, other: &Cycle| one.edges().cmp(other.edges());
    Ok(cycles.sorted_by(by_edges).collect())
}

fn strengthened(
    plain: &Cycle,
    slots: &[Slot],
    assignment: &[Strength],
    words: &Vocabulary,
) -> Cycle {
    let mut edges = plain.edges().to_vec();
    for (slot, &strength) in slots.iter().zip(assignment) {
        let mut choices = slot.choices.iter();
        let choice = choices.find(|choice| choice.strength == strength);
        match choice.expect("a slot is given its own strengths").change {
            Change::Annotate(annotation) => edges[slot.edge].source.annotation = annotation,
            Change::Link(kind) => edges[slot.edge].kind = kind,
        }
    }
    let cycle = Cycle::close(edges, words);
    let cycle = cycle.expect("choices suit their accesses, and keep the cycle's shape");
    // Skeletons are sorted by their edges, and a thread is varied in the first that has it. That
    // should be the one with the weakest annotations.
    cycle.least_annotated_first()
}

fn slots(generator: &Generator, plain: &Cycle) -> Vec<Slot> {
    let words = generator.vocabulary();
    let mut slots = Vec::new();
    for (index, &edge) in plain.edges().iter().enumerate() {
        slots.push(Slot {
            edge: index,
            choices: annotations(words, edge.source.dir),
        });
        let EdgeKind::Po(locality) = edge.kind else {
            continue;
        };
        let mut choices = match &generator.writer {
            Writer::Assembly(writer) => assembly_links(writer.idioms, edge, locality),
            Writer::C(_) => c_fences(words, locality),
        };
        choices.push(Choice {
            strength: Strength::NONE,
            change: Change::Link(edge.kind),
        });
        slots.push(Slot {
            edge: index,
            choices,
        });
    }
    slots
}

/// The annotations that a skeleton's access may have: those of a single load or store that order
/// it in the usual direction.
fn annotations(words: &Vocabulary, dir: Dir) -> Vec<Choice> {
    let mut choices = Vec::new();
    // In C, an access with no annotation would race.
    if !words.has_memory_orders() {
        choices.push(Choice {
            strength: Strength::NONE,
            change: Change::Annotate(None),
        });
    }
    for (id, annotation) in (0..).map(AnnotationId).zip(words.annotations) {
        let strength = match (annotation.form, dir) {
            (AccessForm::Ordered(MemoryOrder::Consume), _) => continue,
            (AccessForm::Ordered(order), Dir::R) if order.suits_load() => strength_of(order),
            (AccessForm::Ordered(order), Dir::W) if order.suits_store() => strength_of(order),
            (AccessForm::Single(Ordering::AcquirePc), Dir::R) => ACQUIRES,
            (AccessForm::Single(Ordering::Acquire), Dir::R) => Strength::ALL,
            (AccessForm::Single(Ordering::Release), Dir::W) => RELEASES,
            _ => continue,
        };
        let change = Change::Annotate(Some(id));
        choices.push(Choice { strength, change });
    }
    choices
}

/// Every fence of a vocabulary.
pub(super) fn fences(words: &Vocabulary) -> impl Iterator<Item = FenceId> + use<> {
    (0..words.fences.len() as u8).map(FenceId)
}

fn c_fences(words: &Vocabulary, locality: Locality) -> Vec<Choice> {
    let mut choices = Vec::new();
    for fence in fences(words) {
        let order = fence_order(fence);
        if !matches!(order, MemoryOrder::Relaxed | MemoryOrder::Consume) {
            choices.push(Choice {
                strength: strength_of(order),
                change: Change::Link(EdgeKind::Fenced(fence, locality)),
            });
        }
    }
    choices
}

/// The common fences, and the dependencies that can order an edge's target. The full fence is
/// stronger than all the others, which are not compared.
fn assembly_links(idioms: &dyn Idioms, edge: Edge, locality: Locality) -> Vec<Choice> {
    let words = idioms.vocabulary();
    let common = idioms.hardening().repair_fences.iter();
    let as_link = |&fence: &FenceId| EdgeKind::Fenced(fence, locality);
    let mut kinds = common.map(as_link).collect_vec();
    for (id, dependency) in (0..).map(DependencyId).zip(words.dependencies) {
        let orders_target = match dependency.kind {
            DependencyKind::Addr => true,
            DependencyKind::Data | DependencyKind::Ctrl => edge.target.dir == Dir::W,
            DependencyKind::CtrlFence => edge.target.dir == Dir::R,
        };
        if edge.source.dir == Dir::R && orders_target && !dependency.select {
            kinds.push(EdgeKind::Dp(id, locality));
        }
    }
    let mut choices = Vec::new();
    for (bit, kind) in kinds.into_iter().enumerate() {
        let strength = if kind == as_link(&words.full_fence) {
            Strength::ALL
        } else {
            Strength(1 << bit)
        };
        let change = Change::Link(kind);
        choices.push(Choice { strength, change });
    }
    choices
}
