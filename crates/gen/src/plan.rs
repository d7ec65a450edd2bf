//! What each thread of a test does, and what it gets in the execution that the test asks about.
//!
//! A plan is the same for every language. It is made from a cycle or by a search, and a
//! [`Generator`](crate::Generator) turns it into code.

use crate::annotation::update_form;
use crate::cycle::Cycle;
use crate::detour::threads_of_accesses;
use crate::edge::{Edge, EdgeKind};
use crate::part::Part;
use crate::values::{CycleExecution, Observers, Unobservable};
use litmuskit_arch::ByteOrder;
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::vocabulary::{
    AccessForm, Dependency, DependencyKind, Dir, FenceId, RmwKind, Vocabulary,
};
use litmuskit_format::Name;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

/// What a compare-and-swap expects if it is to fail. No location that has one is given this value.
const NEVER_HELD: i64 = 7;

/// The threads and locations of a test.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The locations, which are called x, y, z, a and so on.
    pub locations: Vec<PlannedLocation>,
    /// Each thread's steps, in program order.
    pub threads: Vec<Vec<PlannedStep>>,
}

/// One location of a plan.
#[derive(Clone, Debug)]
pub struct PlannedLocation {
    /// How C declares it.
    pub kind: LocationKind,
    /// Its first value.
    pub initial: i64,
    /// Its final value, if the test shows that.
    pub last: Option<i64>,
    /// The steps that access it, besides an observer's, in the order in which they take effect.
    pub(crate) history: Vec<StepId>,
}

impl PlannedLocation {
    /// One that starts as 0, and whose final value is not shown.
    pub fn new(kind: LocationKind) -> Self {
        Self {
            kind,
            initial: 0,
            last: None,
            history: Vec::new(),
        }
    }
}

/// How C declares a location. In assembly all are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocationKind {
    /// An ordinary object, whose accesses a compiler may move or drop.
    Plain,
    /// A `volatile` one.
    Volatile,
    /// An `_Atomic` one.
    Atomic,
    /// An `atomic_flag`: an exchange sets it, and a store clears it.
    Flag,
}

/// Where a step is in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StepId {
    pub thread: usize,
    pub position: usize,
}

/// A dependency on the result of an earlier step of the same thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// What it passes through.
    pub dependency: Dependency,
    /// How many steps earlier that one is: 1 for the step before.
    pub distance: usize,
    /// Whether it starts from the status of that step's conditional store, and not from what it loads.
    pub from_status: bool,
}

impl Link {
    /// A dependency on what the step that is `distance` earlier loads.
    pub fn new(dependency: Dependency, distance: usize) -> Self {
        Self {
            dependency,
            distance,
            from_status: false,
        }
    }
}

/// The dependencies of one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Links {
    /// That of a branch before it.
    pub control: Option<Link>,
    /// That of its address.
    pub address: Option<Link>,
    /// That of its operand.
    pub data: Option<Link>,
}

impl Links {
    /// The place of the link of some kind.
    pub fn of_kind(&mut self, kind: DependencyKind) -> &mut Option<Link> {
        match kind {
            DependencyKind::Addr => &mut self.address,
            DependencyKind::Data => &mut self.data,
            DependencyKind::Ctrl | DependencyKind::CtrlFence => &mut self.control,
        }
    }

    /// Adds a dependency on the step that is `distance` earlier, in place of any other of its kind.
    pub fn add(&mut self, dependency: Dependency, distance: usize) {
        self.set(Link::new(dependency, distance));
    }

    /// Adds a link, in place of any other of its kind.
    pub fn set(&mut self, link: Link) {
        *self.of_kind(link.dependency.kind) = Some(link);
    }

    /// Those that there are.
    pub fn iter(&self) -> impl Iterator<Item = Link> + use<> {
        [self.control, self.address, self.data]
            .into_iter()
            .flatten()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// One operation on memory, and what orders it after earlier ones.
#[derive(Clone, Copy, Debug)]
pub struct PlannedStep {
    /// The fence before it.
    pub fence: Option<FenceId>,
    /// Whether that fence comes before any branch, and not after it.
    pub fence_leads: bool,
    /// How it depends on the results of earlier steps.
    pub links: Links,
    /// The index of its location.
    pub location: usize,
    /// The part of that location which it touches, if it names one. Only assembly has parts.
    pub part: Option<Part>,
    /// What it does there.
    pub operation: Operation,
    /// What it stores, or combines with the old value.
    pub operand: i64,
    /// What it reads, if it does.
    pub read: i64,
}

/// An operation, apart from its location and its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// What it does to memory.
    pub action: Action,
    /// For a read-modify-write, this is `Atomic` in assembly and `Ordered` in C.
    pub form: AccessForm,
    /// Whether final states show what it reads.
    pub is_shown: bool,
}

/// What an operation does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It reads.
    Load,
    /// It writes.
    Store,
    /// A read-modify-write that always writes.
    Update(RmwKind),
    /// A compare-and-swap.
    Compare(Comparison),
}

/// The particulars of a compare-and-swap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// Whether it expects a value that its location never has.
    pub fails: bool,
    /// In C, whether it may fail for no reason.
    pub is_weak: bool,
    /// In C, its order when it fails.
    pub failure_order: Option<MemoryOrder>,
}

impl Action {
    /// That of a read-modify-write which succeeds.
    pub fn of(kind: RmwKind) -> Self {
        match kind {
            RmwKind::CompareSwap => Self::Compare(Comparison::default()),
            _ => Self::Update(kind),
        }
    }

    /// What performs it, if it is a read-modify-write.
    pub fn rmw_kind(self) -> Option<RmwKind> {
        match self {
            Self::Load | Self::Store => None,
            Self::Update(kind) => Some(kind),
            Self::Compare(_) => Some(RmwKind::CompareSwap),
        }
    }

    /// Whether it returns the value that it finds.
    pub fn has_result(self) -> bool {
        !matches!(self, Self::Store | Self::Update(RmwKind::Blind(_)))
    }

    /// Whether it is a compare-and-swap that is meant to fail.
    pub fn fails(self) -> bool {
        matches!(self, Self::Compare(comparison) if comparison.fails)
    }
}

impl Operation {
    /// An operation whose result, if it has one, is shown.
    pub fn new(action: Action, form: AccessForm) -> Self {
        Self {
            action,
            form,
            is_shown: action.has_result(),
        }
    }

    /// A load or a store.
    pub fn single(dir: Dir, form: AccessForm) -> Self {
        match dir {
            Dir::R => Self::new(Action::Load, form),
            Dir::W => Self::new(Action::Store, form),
        }
    }

    /// The same, with nothing made of its result.
    pub fn unused(self) -> Self {
        Self {
            is_shown: false,
            ..self
        }
    }

    /// Its memory order, if it is an atomic operation of C.
    pub fn order(self) -> Option<MemoryOrder> {
        match self.form {
            AccessForm::Ordered(order) => Some(order),
            _ => None,
        }
    }
}

impl PlannedStep {
    /// A step that nothing orders, and whose values are yet to be chosen.
    pub fn new(operation: Operation, location: usize) -> Self {
        Self {
            fence: None,
            fence_leads: false,
            links: Links::default(),
            location,
            part: None,
            operation,
            operand: 0,
            read: 0,
        }
    }

    /// Its fence, if that comes before its branch.
    pub(crate) fn leading_fence(&self) -> Option<FenceId> {
        self.fence.filter(|_| self.fence_leads)
    }

    /// Its fence, if that comes after any branch.
    pub(crate) fn trailing_fence(&self) -> Option<FenceId> {
        self.fence.filter(|_| !self.fence_leads)
    }

    /// The value that it expects, if it is a compare-and-swap.
    pub fn expected(&self) -> i64 {
        if self.operation.action.fails() {
            NEVER_HELD
        } else {
            self.read
        }
    }
}

pub(crate) fn location_name(index: usize) -> Name {
    let letters = "xyzabcdefghijklmnopqrstuvw";
    match letters.get(index..=index) {
        Some(letter) => letter.into(),
        None => format!("x{index}").into(),
    }
}

impl Index<StepId> for Plan {
    type Output = PlannedStep;

    fn index(&self, id: StepId) -> &PlannedStep {
        &self.threads[id.thread][id.position]
    }
}

impl IndexMut<StepId> for Plan {
    fn index_mut(&mut self, id: StepId) -> &mut PlannedStep {
        &mut self.threads[id.thread][id.position]
    }
}

impl Plan {
    /// The plan whose values are all seen only in executions that have `cycle`. Any
    /// `observer_fence` comes before each read of an observer but a thread's first.
    pub(crate) fn of(
        cycle: &Cycle,
        words: &Vocabulary,
        observers: Observers,
        observer_fence: Option<FenceId>,
        byte_order: ByteOrder,
    ) -> Result<Self, Unobservable> {
        let planner = Planner {
            words,
            edges: cycle.edges(),
            threads: threads_of_accesses(cycle.edges()),
            execution: CycleExecution::of(cycle, words, observers, byte_order)?,
            observers,
            observer_fence,
        };
        Ok(planner.plan())
    }
}

/// Makes the plan of a cycle. Accesses are known by their indices in the cycle.
struct Planner<'a> {
    words: &'a Vocabulary,
    edges: &'a [Edge],
    /// The thread of each access.
    threads: SmallVec<[usize; 16]>,
    execution: CycleExecution,
    observers: Observers,
    observer_fence: Option<FenceId>,
}

impl Planner<'_> {
    fn plan(&self) -> Plan {
        let mut threads: Vec<Vec<PlannedStep>> = Vec::new();
        let mut step_of_access = vec![None; self.edges.len()];
        for (access, &thread) in self.threads.iter().enumerate() {
            if thread == threads.len() {
                threads.push(Vec::new());
            }
            let arriving = access.checked_sub(1).map(|edge| self.edges[edge].kind);
            // The write of a read-modify-write is one step with its read.
            if matches!(arriving, Some(EdgeKind::Rmw(_))) {
                continue;
            }
            let position = threads[thread].len();
            step_of_access[access] = Some(StepId { thread, position });
            threads[thread].push(self.step(access, arriving));
        }
        if self.observers == Observers::Local {
            for (thread, steps) in threads.iter_mut().enumerate() {
                steps.extend(self.local_observations(thread));
            }
        }

        let mut locations = Vec::new();
        for location in &self.execution.locations {
            let is_observed = location.writes.len() >= self.observers.least_observed_writes();
            if is_observed && self.observers != Observers::Local {
                threads.push(self.observer(&location.writes));
            }
            // Without an observer, the final value shows which of two writes came last.
            let last = match location.writes[..] {
                [_, .., last] if !is_observed => Some(self.execution.accesses[last].contents),
                _ => None,
            };
            let kind = if self.is_atomic_in_c(location.accesses[0]) {
                LocationKind::Atomic
            } else {
                LocationKind::Volatile
            };
            let accesses = location.accesses.iter();
            let history = accesses.filter_map(|&access| step_of_access[access]);
            locations.push(PlannedLocation {
                kind,
                initial: location.initial,
                last,
                history: history.collect(),
            });
        }
        Plan { locations, threads }
    }

    fn is_atomic_in_c(&self, access: usize) -> bool {
        let form = self.edges[access].source.form(self.words);
        matches!(form, AccessForm::Ordered(_))
    }

    /// The step of an access, or of the read-modify-write that it starts. An edge of the kind
    /// `arriving` leads to it, unless it is the cycle's first.
    fn step(&self, index: usize, arriving: Option<EdgeKind>) -> PlannedStep {
        let edge = self.edges[index];
        let access = self.execution.accesses[index];
        let mut operation = Operation::single(edge.source.dir, edge.source.form(self.words));
        let mut operand = access.operand;
        if let EdgeKind::Rmw(rmw) = edge.kind {
            let form = update_form(edge, self.words).expect("checked when the cycle was closed");
            operation = Operation::new(Action::of(rmw.look_up(self.words).kind), form);
            operand = self.execution.accesses[index + 1].operand;
        }
        // A read of a location that nothing writes can show nothing.
        if self.execution.locations[access.location].writes.is_empty() {
            operation = operation.unused();
        }
        let mut step = PlannedStep {
            part: edge.source.part,
            operand,
            read: access.value,
            ..PlannedStep::new(operation, access.location)
        };
        match arriving {
            Some(EdgeKind::Fenced(fence, _)) => step.fence = Some(fence),
            Some(EdgeKind::Dp(id, _)) => step.links.add(*id.look_up(self.words), 1),
            _ => {}
        }
        step
    }

    /// A thread that reads each of these writes in turn.
    fn observer(&self, writes: &[usize]) -> Vec<PlannedStep> {
        let observations = writes.iter().map(|&write| self.observation(write));
        let mut steps: Vec<PlannedStep> = observations.collect();
        steps[0].fence = None;
        steps
    }

    /// What ends a thread: a read of the write after each of its own,
    /// unless the thread goes on to make that one itself.
    fn local_observations(&self, thread: usize) -> Vec<PlannedStep> {
        let mut steps = Vec::new();
        for location in &self.execution.locations {
            for &[write, next] in location.writes.array_windows() {
                let is_own_later = self.threads[next] == thread && next > write;
                if self.threads[write] == thread && !is_own_later {
                    steps.push(self.observation(next));
                }
            }
        }
        steps
    }

    /// A read that must see `write`.
    fn observation(&self, write: usize) -> PlannedStep {
        let access = self.execution.accesses[write];
        let form = if self.is_atomic_in_c(write) {
            AccessForm::Ordered(MemoryOrder::Relaxed)
        } else {
            AccessForm::PLAIN
        };
        PlannedStep {
            fence: self.observer_fence,
            read: access.contents,
            ..PlannedStep::new(Operation::new(Action::Load, form), access.location)
        }
    }
}
