//! What the programs of a search are made of.
//!
//! It starts from an architecture's vocabulary. Whatever gives some models the same events as something
//! cheaper is dropped, which loses no test that tells those models apart.

mod fragment;
mod operations;
mod probe;

use std::fmt;

use itertools::Itertools;
use litmuskit_arch::idioms::Retry;
use litmuskit_arch::vocabulary::{Dependency, DependencyKind, FenceId};
use litmuskit_arch::{Arch, Test};
use litmuskit_cat::{Node, Primitive};
use litmuskit_format::Name;
use litmuskit_gen::plan::{LocationKind, Operation};
use litmuskit_gen::{BuildError, Generator};
use serde::Serialize;

pub(crate) use fragment::{Fragment, FragmentEvent, Inflow, Port, Reach, Register};
pub(crate) use operations::cost_of_dependency;
use probe::Prober;

use crate::Side;
use crate::error::{Error, Result};

/// One operation that a program may have.
pub(crate) struct Form {
    pub operation: Operation,
    /// The index of its fragment.
    pub shape: usize,
    /// For each of its accesses, the tags that the models look at.
    pub tags: Vec<Vec<Name>>,
    pub cost: usize,
}

/// One fence that a program may have.
pub(crate) struct FenceForm {
    pub fence: FenceId,
    pub tags: Vec<Name>,
    pub cost: usize,
}

/// What a search covers, in the names that cycles use.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Words {
    /// Those of loads and stores.
    pub annotations: Vec<&'static str>,
    /// The read-modify-writes.
    pub updates: Vec<&'static str>,
    /// The fences.
    pub fences: Vec<&'static str>,
    /// The dependencies.
    pub dependencies: Vec<&'static str>,
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, names: &[&str]| {
            if names.is_empty() {
                return Ok(());
            }
            writeln!(f, "  {label:<20}{}", names.join(" "))
        };
        line("loads and stores", &self.annotations)?;
        line("read-modify-writes", &self.updates)?;
        line("fences", &self.fences)?;
        line("dependencies", &self.dependencies)
    }
}

/// The operations, fences and dependencies that some models can tell apart.
pub struct Repertoire {
    pub(crate) generator: Generator,
    pub(crate) forms: Vec<Form>,
    /// The fragments of the forms, each once.
    pub(crate) shapes: Vec<Fragment>,
    pub(crate) fences: Vec<FenceForm>,
    pub(crate) dependencies: Vec<Dependency>,
    /// The events inside a branch, if the models look at those.
    pub(crate) branch: Fragment,
    /// The same for a selection that a dependency passes through.
    pub(crate) selection: Fragment,
    /// Whether a test with an access that is not atomic must branch on all that it reads.
    pub(crate) needs_guards: bool,
    words: Words,
}

/// What the models of a search look at.
struct Interests {
    primitives: Vec<Primitive>,
    tags: Vec<Name>,
}

impl Interests {
    fn of(sides: &[&Side]) -> Self {
        let primitives = sides.iter().flat_map(|side| side.primitives());
        let mut tags = Vec::new();
        for node in sides.iter().flat_map(|side| side.nodes()) {
            if let Node::Tag(tag) = node {
                tags.push(tag.clone());
            }
        }
        Self {
            primitives: primitives.unique().collect(),
            tags,
        }
    }

    fn looks_inside(&self) -> bool {
        self.primitives.iter().any(|own| own.is_internal())
    }

    fn has(&self, primitive: Primitive) -> bool {
        self.primitives.contains(&primitive)
    }

    fn among(&self, mut tags: Vec<Name>) -> Vec<Name> {
        tags.retain(|tag| self.tags.contains(tag));
        tags
    }

    /// Whether a dependency makes any difference.
    fn sees(&self, dependency: Dependency) -> bool {
        let [flow, pick] = match Port::of(dependency.kind) {
            Port::Control => [Primitive::Control, Primitive::PickControl],
            Port::Address => [Primitive::Address, Primitive::PickAddress],
            Port::Data => [Primitive::Data, Primitive::PickData],
        };
        let sees_value = dependency.kind == DependencyKind::Data && self.has(Primitive::ValueData);
        let sees_flow = !dependency.select && (self.has(flow) || sees_value);
        self.looks_inside() || self.has(pick) || sees_flow
    }
}

/// How C declares a location that an operation is on.
pub(crate) fn location_kind(operation: Operation) -> LocationKind {
    match operation.order() {
        Some(_) => LocationKind::Atomic,
        None => LocationKind::Plain,
    }
}

impl Repertoire {
    /// Learns an architecture's vocabulary, as some models see it. An instruction is left out unless a
    /// small test that has it `is_usable`.
    pub fn learn(arch: Arch, sides: &[&Side], is_usable: &dyn Fn(&Test) -> bool) -> Result<Self> {
        let mut generator = Generator::new(arch, None)?;
        // A loop would put a branch after each exclusive pair, and that orders.
        generator.set_retry(Retry::Never);
        let interests = Interests::of(sides);
        let prober = Prober::new(&generator, &interests.primitives)?;
        let mut repertoire = Self {
            generator: generator.clone(),
            forms: Vec::new(),
            shapes: Vec::new(),
            fences: Vec::new(),
            dependencies: Vec::new(),
            branch: Fragment::default(),
            selection: Fragment::default(),
            needs_guards: !arch.is_assembly()
                && sides.iter().any(|own| own.has_undefined_behaviour()),
            words: Words::default(),
        };
        repertoire.learn_operations(&prober, &interests, is_usable)?;
        repertoire.learn_fences(&prober, &interests, is_usable)?;
        repertoire.learn_dependencies(&prober, &interests)?;
        Ok(repertoire)
    }

    /// What it covers.
    pub fn words(&self) -> &Words {
        &self.words
    }

    fn learn_operations(
        &mut self,
        prober: &Prober,
        interests: &Interests,
        is_usable: &dyn Fn(&Test) -> bool,
    ) -> Result<()> {
        for named in operations::all(self.generator.vocabulary()) {
            let probed = match prober.operation(named.operation) {
                Ok(probed) if is_usable(&probed.test) => probed,
                Ok(_) | Err(Error::Build(BuildError::Refused(_))) => continue,
                Err(error) => return Err(error),
            };
            let names = match named.operation.action.rmw_kind() {
                Some(_) => &mut self.words.updates,
                None => &mut self.words.annotations,
            };
            if !names.contains(&named.name) {
                names.push(named.name);
            }

            if !self.shapes.contains(&probed.fragment) {
                self.shapes.push(probed.fragment.clone());
            }
            let shape = self.shapes.iter().position(|own| *own == probed.fragment);
            let tags = probed.tags.into_iter().map(|own| interests.among(own));
            let form = Form {
                operation: named.operation,
                shape: shape.expect("it has been added"),
                tags: tags.collect(),
                cost: named.cost,
            };
            let is_alike = |known: &Form| known.shape == form.shape && known.tags == form.tags;
            if !self.forms.iter().any(is_alike) {
                self.forms.push(form);
            }
        }
        Ok(())
    }

    fn learn_fences(
        &mut self,
        prober: &Prober,
        interests: &Interests,
        is_usable: &dyn Fn(&Test) -> bool,
    ) -> Result<()> {
        let words = self.generator.vocabulary();
        for (&name, fence) in words.fences.iter().zip((0..).map(FenceId)) {
            let probed = prober.fence(fence)?;
            if let Some(tags) = probed.tags
                && is_usable(&probed.test)
            {
                self.words.fences.push(name);
                self.fences.push(FenceForm {
                    fence,
                    tags: interests.among(tags),
                    cost: operations::cost_of_fence(fence, words),
                });
            }
        }
        let by_cost = self.fences.drain(..).sorted_by_key(|own| own.cost);
        self.fences = by_cost.unique_by(|own| own.tags.clone()).collect();
        Ok(())
    }

    fn learn_dependencies(&mut self, prober: &Prober, interests: &Interests) -> Result<()> {
        let mut plain_branch = None;
        for &dependency in self.generator.vocabulary().dependencies {
            // That is a branch and then a fence, which a program may have anyway.
            if dependency.kind == DependencyKind::CtrlFence {
                continue;
            }
            self.words.dependencies.push(dependency.name);
            let is_branch = dependency.kind == DependencyKind::Ctrl;
            if interests.sees(dependency) || (is_branch && self.needs_guards) {
                self.dependencies.push(dependency);
            }
            if !is_branch || !interests.looks_inside() {
                continue;
            }
            if dependency.select {
                self.selection = prober.control(dependency, plain_branch)?;
            } else {
                self.branch = prober.control(dependency, None)?;
                plain_branch = Some(dependency);
            }
        }
        Ok(())
    }

    /// How many accesses a form makes.
    pub(crate) fn length(&self, form: &Form) -> usize {
        self.shapes[form.shape].accesses().count()
    }
}
