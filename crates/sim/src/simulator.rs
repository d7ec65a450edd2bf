//! A model, ready to be asked about tests.

use crate::audience::Audience;
use crate::examples::Examples;
use crate::model::Laws;
use crate::search::{SearchGoal, Selection};
use crate::space::{Query, Use};
use crate::study::Study;
use crate::survey::Interests;
use crate::tally::tally;
use crate::{CodePoint, Deadline, Error, Execution, Outcome, Progress, loops};
use litmuskit_arch::c::MEMORY_ORDERS;
use litmuskit_arch::{ARCHITECTURES, Arch, Compare, Lower, PAIR_TAGS, Program, Test};
use litmuskit_cat::{
    Answer, Context, Library, Model, ModelError, Node, NodeId, Plan, Primitive, Question,
};
use litmuskit_format::log::Record;
use litmuskit_format::{Name, Prop, Source, Span, Syntax};
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

/// The variant with which the standard library joins the halves of an atomic access to 128 bits.
/// A test that has such an access needs it, and any other is quicker without it.
pub const WIDE_PAIRS: &str = "wide-pairs";

/// How many plans of a model that asks questions are kept.
const MOST_PLANS: usize = 1024;
/// How many of its questions are answered when it is loaded.
const MOST_SIMPLE_ANSWERS: usize = 64;

/// How much of the answer is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Every state, with its executions counted.
    #[default]
    Executions,
    /// Every state, counted once.
    States,
    /// One state that satisfies the proposition and one that does not, where they exist.
    Verdict,
}

/// How to simulate.
#[derive(Clone, Debug)]
pub struct Options {
    /// How much of the answer is wanted.
    pub mode: Mode,
    /// How many rounds to follow of a loop that need not end, when loaded values steer them and
    /// they change something.
    pub unroll: u32,
    /// Whether loops are followed past `unroll`, if every execution then leaves them.
    pub outlasts_loops: bool,
    /// Whether [`Outcome::hangs`] is wanted. That takes a search of its own.
    pub finds_hangs: bool,
    /// When to give up.
    pub deadline: Deadline,
    /// Whether a simulation whose deadline passes gives what it had found, as an outcome that
    /// [is partial](Outcome::is_partial). Otherwise it ends in [`Error::Timeout`].
    pub keeps_partial: bool,
    /// Who hears how a long search is getting on.
    pub progress: Progress,
    /// How many steps the searches for one answer may take, before they end in [`Error::Limit`].
    /// A step tries one option of a choice. It counts once for each 64 events that an execution has
    /// room for.
    ///
    /// Unlike a deadline, this gives the same result on every machine. To that end a search that
    /// has such a limit runs on one thread.
    pub most_steps: Option<u64>,
    /// How many threads one large test may use. With 1, no thread is started.
    pub threads: usize,
    /// For how many steps a test with few paths is searched in the way that needs least setting up.
    /// It changes no result. With 0, the tests of the simulator reach the ways meant for large ones.
    #[doc(hidden)]
    pub patience: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::default(),
            unroll: 2,
            outlasts_loops: true,
            finds_hangs: true,
            deadline: Deadline::default(),
            keeps_partial: false,
            progress: Progress::default(),
            most_steps: None,
            threads: 1,
            patience: 2000,
        }
    }
}

impl Options {
    /// The options for when only states matter.
    pub fn states() -> Self {
        Self {
            mode: Mode::States,
            ..Self::default()
        }
    }
}

/// What kind of execution a witness is sought for.
#[derive(Clone, Copy, Debug)]
pub enum Wanted<'a> {
    /// One that no interleaving of the threads explains.
    NonSc,
    /// One whose final state satisfies a proposition.
    Outcome(&'a Prop<Compare>),
}

impl<'a> Wanted<'a> {
    /// The proposition that its final state must satisfy, if there is one.
    pub(crate) fn outcome(self) -> Option<&'a Prop<Compare>> {
        match self {
            Self::Outcome(prop) => Some(prop),
            Self::NonSc => None,
        }
    }
}

/// The result of looking for a witness.
#[derive(Clone, Debug)]
pub struct Found {
    /// An execution that the model allows, and that is as wanted.
    pub execution: Option<Execution>,
    /// A loop whose bound was reached. If there is one, finding nothing proves nothing beyond the
    /// bound.
    pub cut: Option<CodePoint>,
}

/// The result of looking for several executions.
#[derive(Clone, Debug)]
pub struct FoundExecutions {
    /// Executions that the model allows, and that are as wanted.
    pub executions: Vec<Execution>,
    /// A loop whose bound was reached. If there is one, there may be others beyond the bound.
    pub cut: Option<CodePoint>,
}

/// One plan of a model.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub plan: Arc<Plan>,
    facts: OnceLock<PlanFacts>,
}

/// What a search wants to know of a plan.
#[derive(Debug)]
pub(crate) struct PlanFacts {
    pub laws: Laws,
    /// The primitives that choices fill, where the plan's checks need them.
    pub reads_from: Option<NodeId>,
    pub final_writes: Option<NodeId>,
    pub differing: Option<NodeId>,
}

impl Compiled {
    fn new(plan: Arc<Plan>) -> Arc<Self> {
        let facts = OnceLock::new();
        Arc::new(Self { plan, facts })
    }

    #[inline]
    pub fn facts(&self) -> &PlanFacts {
        self.facts.get_or_init(|| {
            let is_essential = |node: &NodeId| node.index() < self.plan.essential_nodes().len();
            let input = |primitive| self.plan.node_of(primitive).filter(is_essential);
            PlanFacts {
                laws: Laws::of(&self.plan),
                reads_from: input(Primitive::ReadsFrom),
                final_writes: input(Primitive::FinalWrites),
                differing: input(Primitive::DifferentValues),
            }
        })
    }
}

/// A compiled model. One value serves any number of tests, from any number of threads.
#[derive(Debug)]
pub struct Simulator {
    model: Model,
    audience: Audience,
    /// The first plan, and each that the simplest answers lead to in turn.
    pub(crate) simplest: Vec<Arc<Plan>>,
    /// The last of those.
    pub(crate) whole: Arc<Plan>,
    /// The plans that answers have led to so far.
    later: RwLock<FxHashMap<Vec<Answer>, Arc<Compiled>>>,
    /// The one that needs no answer.
    first: Arc<Compiled>,
    /// Whether some execution may raise a flag.
    pub(crate) has_flags: bool,
    /// Whether the model looks at the events inside instructions.
    pub(crate) looks_inside: bool,
    /// Whether it may look at any dependency.
    pub(crate) uses_dependencies: bool,
    /// Whether it may look at dependencies through branches.
    pub(crate) uses_control: bool,
    /// Whether it looks at tags that it declares itself.
    has_own_tags: bool,
}

/// The tags that the instructions and primitives of any architecture can carry.
fn architecture_tags() -> impl Iterator<Item = &'static str> {
    ARCHITECTURES.iter().flat_map(|arch| arch.tags()).copied()
}

/// Whether a plan's checks use some tag that passes a test.
fn looks_at(plan: &Plan, test: impl Fn(&Name) -> bool) -> bool {
    plan.essential_nodes()
        .iter()
        .any(|node| matches!(node, Node::Tag(tag) if test(tag)))
}

fn is_memory_order(tag: &Name) -> bool {
    MEMORY_ORDERS.contains(&tag.as_str())
}

/// Whether the instructions of some assembly language carry a tag.
fn is_tag_of_instruction(tag: &Name) -> bool {
    let mut assembly = ARCHITECTURES.iter().filter(|arch| arch.is_assembly());
    assembly.any(|arch| arch.tags().contains(&tag.as_str()))
}

impl Simulator {
    /// Reads and compiles a model from its files, in order: the standard library, any bell file,
    /// the cat file.
    pub fn new(
        files: Vec<Source>,
        library: &dyn Library,
        variants: Vec<Name>,
    ) -> Result<Self, ModelError> {
        Self::of(Self::read_model(files, library, variants)?)
    }

    /// Only reads such a model, so that it can be changed before it is [compiled](Self::of).
    pub fn read_model(
        files: Vec<Source>,
        library: &dyn Library,
        variants: Vec<Name>,
    ) -> Result<Model, ModelError> {
        let context = Context {
            variants,
            tags: architecture_tags().collect(),
        };
        Model::load(files, library, context)
    }

    /// The model, as it was read.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Compiles a model that has been read, such as another's without one rule.
    pub fn of(model: Model) -> Result<Self, ModelError> {
        let mut whole = Arc::new(model.compile(&[])?);
        let mut simplest = vec![whole.clone()];
        let mut answers = Vec::new();
        let mut later = FxHashMap::default();
        // Going through with the simplest answers finds the model's faults before any test runs.
        while answers.len() < MOST_SIMPLE_ANSWERS
            && let Some(answer) = whole.question.and_then(Question::simplest_answer)
        {
            answers.push(answer);
            whole = Arc::new(model.compile(&answers)?);
            simplest.push(whole.clone());
            later.insert(answers.clone(), Compiled::new(whole.clone()));
        }

        // A model that asks questions has other plans too, which may have flags and use more
        // primitives than this one.
        let asks = !answers.is_empty();
        let has_flags = asks || whole.checks.iter().any(|check| check.flag.is_some());
        let needs = |is_sought: fn(Primitive) -> bool| {
            let is_needed =
                |node: &Node| matches!(*node, Node::Primitive(primitive) if is_sought(primitive));
            let whole_needs = whole.essential_nodes().iter().any(is_needed);
            whole_needs || (asks && model.may_need(is_sought))
        };
        let looks_inside = needs(Primitive::is_internal);
        let uses_dependencies = looks_inside || needs(Primitive::is_dependency);
        let uses_control = looks_inside
            || needs(|primitive| matches!(primitive, Primitive::Control | Primitive::PickControl));
        let has_own_tags = looks_at(&whole, |tag| whole.declared_tags.contains(tag));
        let audience = Audience::of(&model);
        Ok(Self {
            model,
            audience,
            first: Compiled::new(simplest[0].clone()),
            simplest,
            later: later.into(),
            whole,
            has_flags,
            looks_inside,
            uses_dependencies,
            uses_control,
            has_own_tags,
        })
    }

    /// Refuses the tests of an architecture that the model's header leaves out.
    pub fn admit_architecture(&self, arch: Arch) -> Result<(), Error> {
        self.audience.admit(arch)
    }

    /// Whether the model orders events by tags that it declares itself, as the kernel's does.
    pub fn has_own_tags(&self) -> bool {
        self.has_own_tags
    }

    /// Whether setting a variant can change the model.
    pub fn uses_variant(&self, name: &str) -> bool {
        self.model.uses_variant(name)
    }

    /// The unbound names in definitions that the model does not use.
    pub fn unused_faults(&self) -> &[ModelError] {
        &self.whole.unused_faults
    }

    /// The plan that these answers to the model's questions lead to.
    pub(crate) fn plan(&self, answers: &[Answer]) -> Result<Arc<Plan>, Error> {
        Ok(self.compiled(answers)?.plan.clone())
    }

    /// The same, with what is known of it.
    pub(crate) fn compiled(&self, answers: &[Answer]) -> Result<Arc<Compiled>, Error> {
        if answers.is_empty() {
            return Ok(self.first.clone());
        }
        if let Some(plan) = self.known_plan(answers) {
            return Ok(plan);
        }
        let plan = Compiled::new(Arc::new(self.model.compile(answers)?));
        let mut later = self.later.write().unwrap_or_else(PoisonError::into_inner);
        if later.len() == MOST_PLANS {
            later.clear();
        }
        later.insert(answers.to_vec(), plan.clone());
        Ok(plan)
    }

    fn known_plan(&self, answers: &[Answer]) -> Option<Arc<Compiled>> {
        let later = self.later.read().unwrap_or_else(PoisonError::into_inner);
        later.get(answers).cloned()
    }

    /// Refuses a test that the model would silently misread.
    pub(crate) fn admit(&self, program: &Program) -> Result<(), Error> {
        let is_assembly = program.machine_registers > 0;
        if self.looks_inside && !is_assembly {
            let fault = Syntax::unsupported("C tests under a model that uses register events");
            return Err(Span::default().error(fault).into());
        }
        // The halves of a pair would be two accesses, and one of them not atomic.
        let has_wide_pair = program.tags.iter().any(|tag| tag == PAIR_TAGS[0]);
        if has_wide_pair && !self.model.has_variant(WIDE_PAIRS) {
            let feature =
                format!("atomic accesses of 128 bits, without the variant `{WIDE_PAIRS}`");
            return Err(Span::default().error(Syntax::unsupported(feature)).into());
        }
        // A tag that the model does not know would mean no ordering at all.
        let is_known = |tag: &Name| {
            architecture_tags().any(|known| known == tag) || self.whole.declared_tags.contains(tag)
        };
        if let Some(tag) = program.tags.iter().find(|tag| !is_known(tag)) {
            return Err(Error::UndeclaredTag(tag.clone()));
        }
        // So would a memory order or an instruction, under a model such as the kernel's that has
        // its own tags instead.
        if !self.has_own_tags {
            return Ok(());
        }
        if let Some(order) = program.tags.iter().find(|tag| is_memory_order(tag))
            && !looks_at(&self.whole, is_memory_order)
        {
            return Err(Error::IgnoredOrder(order.clone()));
        }
        if is_assembly && !looks_at(&self.whole, is_tag_of_instruction) {
            return Err(Error::IgnoredInstructions);
        }
        Ok(())
    }

    /// Whether executions have a relation of this name.
    pub fn names(&self, relation: &str) -> bool {
        let primitive = Primitive::named(relation).and_then(|named| self.whole.node_of(named));
        self.whole.binding(relation).is_some() || primitive.is_some()
    }

    /// The final states that the model allows a program.
    pub fn simulate(&self, program: &Program, options: &Options) -> Result<Outcome, Error> {
        let mut study = Study::new(self, program, options)?;
        study.keeps_partial = options.keeps_partial;
        match tally(&study) {
            // The time ran out before any execution had been looked at.
            Err(Error::Timeout) if options.keeps_partial => Ok(Outcome {
                is_partial: true,
                ..Outcome::default()
            }),
            outcome => outcome,
        }
    }

    /// The same for a test, as the entry of a log.
    pub fn record(&self, test: &Test, options: &Options) -> Result<Record, Error> {
        self.admit_architecture(test.arch)?;
        let program = test.lower()?;
        let outcome = self.simulate(&program, options)?;
        Ok(outcome.record(test, &program))
    }

    /// Looks for one execution of the kind that is wanted.
    pub fn witness(
        &self,
        program: &Program,
        wanted: Wanted,
        options: &Options,
    ) -> Result<Found, Error> {
        let FoundExecutions { executions, cut } = self.executions(program, wanted, options, 1)?;
        Ok(Found {
            execution: executions.into_iter().next(),
            cut,
        })
    }

    /// Up to `most` executions of the kind that is wanted.
    pub fn executions(
        &self,
        program: &Program,
        wanted: Wanted,
        options: &Options,
        most: usize,
    ) -> Result<FoundExecutions, Error> {
        let study = Study::new(self, program, options)?;
        let mut followed = loops::follow(&study, Interests::default())?;
        let goal = SearchGoal {
            outcome: wanted.outcome(),
            ..SearchGoal::default()
        };
        let query = Query::new(Selection::Answer, goal, Use::Examples);
        let searched = followed.space.search(query, || Examples::new(wanted, most));
        Ok(FoundExecutions {
            executions: Examples::of(searched)?,
            cut: followed.cut(),
        })
    }
}
