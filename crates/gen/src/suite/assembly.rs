//! The variations of skeletons in assembly. The model decides which are kept: those that it still
//! forbids.

use super::Model;
use super::skeleton::{Skeleton, fences};
use super::variation::{Variation, VariedThread, dir_of, use_suffix, uses, varied_threads};
use crate::BuildError;
use crate::edge::fence_name;
use crate::plan::{Action, Operation, StepId};
use litmuskit_arch::vocabulary::{AccessForm, Dir, Ordering, RmwKind, Vocabulary};

/// An operation, and what the names of tests call it.
struct NamedOperation {
    name: String,
    operation: Operation,
}

/// The skeletons, and their variations.
pub(super) fn variations(
    model: &mut Model,
    skeletons: &[Skeleton],
) -> Result<Vec<Variation>, BuildError> {
    let words = model.generator.vocabulary();
    let mut kept: Vec<Variation> = skeletons.iter().map(Variation::of).collect();
    // Without their fences, threads that differed in nothing else are one.
    let mut unfenced_threads = Vec::new();
    for varied in varied_threads(skeletons) {
        let base = Variation::of(varied.skeleton);
        let mut candidates = Vec::new();
        for id in varied.steps() {
            candidates.extend(other_operations(&base, id, words));
        }
        let second = varied.second();
        if base.plan[second].links.is_empty() {
            candidates.extend(other_fences(&base, second, words));
        }
        let operations = varied.steps().map(|id| base.plan[id].operation);
        if base.plan[second].fence.is_some() && !unfenced_threads.contains(&operations) {
            unfenced_threads.push(operations);
            candidates.extend(without_fence(&base, &varied, words));
        }
        for candidate in candidates {
            if model.forbids(&candidate.plan)? {
                kept.push(candidate);
            }
        }
    }
    Ok(kept)
}

/// The variations in which an operation does the work of a thread's fence, as x86's locked ones
/// can: either in the place of an access, or on a further location.
fn without_fence(base: &Variation, varied: &VariedThread, words: &Vocabulary) -> Vec<Variation> {
    let second = varied.second();
    let mut unfenced = base.noting(second, "unfenced");
    unfenced.plan[second].fence = None;
    let mut variations = Vec::new();
    for id in varied.steps() {
        variations.extend(other_operations(&unfenced, id, words));
    }
    for NamedOperation { name, operation } in updates(words, Dir::R) {
        variations.push(base.with_operation_for_fence(second, operation, &name));
    }
    variations
}

/// Every other fence before a step.
fn other_fences(base: &Variation, id: StepId, words: &Vocabulary) -> Vec<Variation> {
    let mut variations = Vec::new();
    for fence in fences(words) {
        if base.plan[id].fence != Some(fence) {
            let name = fence_name(words, fence).to_lowercase();
            let mut varied = base.noting(id, &format!("after.{name}"));
            varied.plan[id].fence = Some(fence);
            variations.push(varied);
        }
    }
    variations
}

/// Every other annotation of an access, and every read-modify-write in its place.
fn other_operations(base: &Variation, id: StepId, words: &Vocabulary) -> Vec<Variation> {
    let dir = dir_of(&base.plan[id]);
    let mut variations = Vec::new();
    for NamedOperation { name, operation } in annotated(words, dir).chain(updates(words, dir)) {
        let is_new = operation != base.plan[id].operation;
        if is_new && base.has_room_for(id, operation) {
            variations.push(base.with_operation(id, operation, &name));
        }
    }
    variations
}

/// A load or a store with each annotation that it can have.
fn annotated(words: &Vocabulary, dir: Dir) -> impl Iterator<Item = NamedOperation> {
    let annotations = words.annotations.iter();
    let suitable = annotations.filter(move |annotation| annotation.only.unwrap_or(dir) == dir);
    suitable.map(move |annotation| NamedOperation {
        name: annotation.name.to_lowercase(),
        operation: Operation::single(dir, annotation.form),
    })
}

/// Every read-modify-write that can stand for a read or a write, at every ordering.
fn updates(words: &Vocabulary, dir: Dir) -> Vec<NamedOperation> {
    let mut updates = Vec::new();
    for rmw in words.rmws {
        for (suffix, read, write) in [
            ("", Ordering::Plain, Ordering::Plain),
            (".acq", Ordering::Acquire, Ordering::Plain),
            (".rel", Ordering::Plain, Ordering::Release),
            (".acq_rel", Ordering::Acquire, Ordering::Release),
        ] {
            // An operation that returns nothing has no acquiring form.
            let is_blind = matches!(rmw.kind, RmwKind::Blind(_));
            let exists = has_ordering(words, read) && has_ordering(words, write);
            if !exists || (is_blind && read != Ordering::Plain) {
                continue;
            }
            let succeeding =
                Operation::new(Action::of(rmw.kind), AccessForm::Atomic { read, write });
            for operation in uses(succeeding, dir) {
                let stem = rmw.name.to_lowercase();
                let name = format!("{stem}{suffix}{}", use_suffix(operation));
                updates.push(NamedOperation { name, operation });
            }
        }
    }
    updates
}

fn has_ordering(words: &Vocabulary, ordering: Ordering) -> bool {
    let mut forms = words.annotations.iter().map(|annotation| annotation.form);
    ordering == Ordering::Plain || forms.any(|form| form == AccessForm::Single(ordering))
}
