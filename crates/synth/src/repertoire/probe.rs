//! Learns the events of an operation, a fence or a branch by simulating a test that has it.
//!
//! So the meaning of an instruction is written once, in its architecture's lowering, and a search sees
//! what the simulator will see. Each probe is one thread, whose steps are on locations of their own.

use std::ops::Range;

use itertools::{Itertools, iproduct};
use litmuskit_arch::c::MemoryOrder;
use litmuskit_arch::vocabulary::{AccessForm, Dependency, DependencyKind, Dir, FenceId, RmwKind};
use litmuskit_arch::{Lower, Program, Test};
use litmuskit_cat::{IncludeError, Library, Primitive};
use litmuskit_format::{Name, Source};
use litmuskit_gen::Generator;
use litmuskit_gen::plan::{Action, Link, Operation, Plan, PlannedLocation, PlannedStep};
use litmuskit_sim::{Event, EventKind, Execution, Options, Simulator, Wanted};

use super::fragment::{Fragment, FragmentEvent, Inflow, InnerPair, Port, Reach, Register};
use super::location_kind;
use crate::error::Result;

/// How many executions of a probe are compared.
const MOST_EXECUTIONS: usize = 16;

/// The primitives that every probe is asked for, since they say how a fragment connects to others.
const ALWAYS_ASKED: [Primitive; 7] = [
    Primitive::ProgramOrder,
    Primitive::SameLocation,
    Primitive::Address,
    Primitive::PickAddress,
    Primitive::Control,
    Primitive::PickControl,
    Primitive::ValueData,
];

/// The probes' model includes nothing.
struct NoFiles;

impl Library for NoFiles {
    fn include(&self, _: &str, _: &Source) -> std::result::Result<Source, IncludeError> {
        Err(IncludeError::NotFound {
            searched: "anywhere",
        })
    }
}

/// The one execution of a probe that is learnt from.
struct Run {
    program: Program,
    execution: Execution,
}

impl Run {
    fn relates(&self, primitive: Primitive, from: usize, to: usize) -> bool {
        let pairs = self.execution.relation(primitive.name());
        pairs.is_some_and(|pairs| pairs.contains(&(from as u16, to as u16)))
    }

    /// The events of the thread that pass a test.
    fn events(&self, test: impl Fn(&Event) -> bool) -> Vec<usize> {
        let events = self.execution.events.iter();
        let is_wanted = |event: &Event| event.thread.is_some() && test(event);
        events.positions(is_wanted).collect()
    }

    /// The accesses of the step at some position, and the events inside the instructions of some lines.
    fn part(&self, step: Option<usize>, lines: Range<usize>) -> Vec<usize> {
        // Locations are numbered as the test first names them, which need not be the order of the steps.
        let accessed = self
            .execution
            .events
            .iter()
            .filter(|own| own.thread.is_some());
        let mut locations = accessed.filter_map(|own| Some(own.extent?.loc)).unique();
        let location = step.and_then(|step| locations.nth(step));
        self.events(|event| match event.extent {
            Some(extent) => Some(extent.loc) == location,
            None => event.kind.is_internal() && lines.contains(&event.line),
        })
    }

    fn tags(&self, event: usize) -> Vec<Name> {
        let tags = self.execution.events[event].tags;
        self.program.tag_names(tags).cloned().sorted().collect()
    }

    fn reach(&self, from: usize, to: &[usize], flow: Primitive, pick: Primitive) -> Reach {
        let reaches = |primitive| to.iter().any(|&own| self.relates(primitive, from, own));
        if reaches(flow) {
            Reach::Flow
        } else if reaches(pick) {
            Reach::Pick
        } else {
            Reach::None
        }
    }
}

/// The events of the load that feeds a port.
struct Feed {
    port: Port,
    events: Vec<usize>,
}

/// A fragment's events in a run, and those around them.
struct Surroundings {
    feeds: Vec<Feed>,
    own: Vec<usize>,
    /// Those of what uses its result.
    consumer: Vec<usize>,
    /// Those of what uses its status.
    status_consumer: Vec<usize>,
}

/// What a probe has shown of an operation.
pub struct ProbedOperation {
    pub test: Test,
    pub fragment: Fragment,
    /// Those of each of its accesses.
    pub tags: Vec<Vec<Name>>,
}

/// What a probe has shown of a fence.
pub struct ProbedFence {
    pub test: Test,
    /// Nothing, if it makes no event.
    pub tags: Option<Vec<Name>>,
}

/// Writes and simulates probes.
pub struct Prober<'a> {
    generator: &'a Generator,
    /// A model that forbids nothing, and looks at all that is to be learnt.
    simulator: Simulator,
    /// The relations that are learnt between a fragment's events.
    relations: Vec<Primitive>,
    /// Whether dependencies on a status are learnt. A fragment has one register for later ones to read, so
    /// they are not if the models look at registers.
    follows_statuses: bool,
}

impl<'a> Prober<'a> {
    /// One that learns what models with these primitives can see.
    pub fn new(generator: &'a Generator, primitives: &[Primitive]) -> Result<Self> {
        let asked = primitives.iter().chain(&ALWAYS_ASKED).copied().unique();
        let asked = asked.filter(|&primitive| is_of_program(primitive));
        let mut text = String::from("\"Probe\"\n");
        for primitive in asked.clone() {
            text += &format!("flag ~empty {} as seen\n", primitive.name());
        }
        let model = Source::new("probe.cat", text);
        let is_learnt = |primitive: &Primitive| {
            let is_needed = primitives.contains(primitive) || *primitive == Primitive::ValueData;
            is_needed && !primitive.is_set()
        };
        Ok(Self {
            generator,
            simulator: Simulator::new(vec![model], &NoFiles, Vec::new())?,
            relations: asked.filter(is_learnt).collect(),
            follows_statuses: !primitives.iter().any(|own| own.is_internal()),
        })
    }

    /// A step with no ordering of its own, on the location of some position.
    fn simple_step(&self, dir: Dir, position: usize) -> PlannedStep {
        let mut form = AccessForm::PLAIN;
        if self.generator.vocabulary().has_memory_orders() {
            form = AccessForm::Ordered(MemoryOrder::Relaxed);
        }
        step_of(Operation::single(dir, form), position)
    }

    fn test(&self, steps: &[PlannedStep]) -> Result<Test> {
        let location = |step: &PlannedStep| PlannedLocation::new(location_kind(step.operation));
        let plan = Plan {
            locations: steps.iter().map(location).collect(),
            threads: vec![steps.to_vec()],
        };
        Ok(self.generator.test_of_plan(&plan, "Probe")?)
    }

    fn line_count(&self, steps: &[PlannedStep]) -> Result<usize> {
        Ok(self.test(steps)?.threads[0].len())
    }

    /// An execution in which every operation succeeds. Where a processor has a choice, as in what the
    /// result of AArch64's `CAS` depends on, it is the one with the fewest dependencies: any state that
    /// another has, that one has too.
    fn run(&self, test: &Test) -> Result<Run> {
        let program = test.lower().map_err(litmuskit_sim::Error::from)?;
        let wanted = Wanted::Outcome(&program.condition);
        let simulator = &self.simulator;
        let found = simulator.executions(&program, wanted, &Options::default(), MOST_EXECUTIONS)?;
        let dependencies = |execution: &Execution| {
            let pairs = execution.relation(Primitive::Address.name());
            pairs.map_or(0, <[_]>::len)
        };
        let execution = found.executions.into_iter().min_by_key(dependencies);
        let execution = execution.expect("a model with no axioms allows a probe's outcome");
        Ok(Run { program, execution })
    }

    /// The architecture's plain dependency of some kind, if it has any.
    fn direct(&self, kind: DependencyKind) -> Option<Dependency> {
        let mut dependencies = self.generator.vocabulary().dependencies.iter().copied();
        dependencies.find(|own| own.kind == kind && !own.select)
    }

    /// Probes an operation whose address and operand come from two loads, and whose result and status each go into
    /// the address of a store.
    pub fn operation(&self, operation: Operation) -> Result<ProbedOperation> {
        let mut steps = [
            self.simple_step(Dir::R, 0),
            self.simple_step(Dir::R, 1),
            step_of(operation, 2),
            self.simple_step(Dir::W, 3),
            self.simple_step(Dir::W, 4),
        ];
        if let Some(address) = self.direct(DependencyKind::Addr) {
            steps[2].links.add(address, 2);
            if operation.action.has_result() {
                steps[3].links.add(address, 1);
            }
            if self.follows_statuses && operation.action == Action::Update(RmwKind::Exclusive) {
                steps[4].links.set(Link {
                    from_status: true,
                    ..Link::new(address, 2)
                });
            }
        }
        if let Some(data) = self.direct(DependencyKind::Data)
            && operation.action != Action::Load
        {
            steps[2].links.add(data, 1);
        }
        let test = self.test(&steps)?;
        let run = self.run(&test)?;

        let mut parts = Vec::new();
        let mut start = 0;
        for step in 0..steps.len() {
            let end = self.line_count(&steps[..=step])?;
            parts.push(run.part(Some(step), start..end));
            start = end;
        }
        let [address, data, own, consumer, status_consumer] =
            parts.try_into().expect("there are five steps");
        let feed = |port, events| Feed { port, events };
        let surroundings = Surroundings {
            feeds: vec![feed(Port::Address, address), feed(Port::Data, data)],
            own,
            consumer,
            status_consumer,
        };
        let accesses = surroundings.own.iter().copied();
        let accesses = accesses.filter(|&event| run.execution.events[event].extent.is_some());
        Ok(ProbedOperation {
            test,
            tags: accesses.map(|event| run.tags(event)).collect(),
            fragment: self.fragment(&run, &surroundings),
        })
    }

    pub fn fence(&self, fence: FenceId) -> Result<ProbedFence> {
        let mut steps = [self.simple_step(Dir::R, 0), self.simple_step(Dir::W, 1)];
        steps[1].fence = Some(fence);
        let test = self.test(&steps)?;
        let run = self.run(&test)?;
        let events = run.events(|event| event.kind == EventKind::Fence);
        let tags = events.first().map(|&event| run.tags(event));
        Ok(ProbedFence { test, tags })
    }

    /// Probes the instructions that a control dependency has at its start and a `lesser` one lacks.
    /// With no lesser one that is the branch, and beside a plain one it is a selection.
    pub fn control(&self, dependency: Dependency, lesser: Option<Dependency>) -> Result<Fragment> {
        let steps_with = |dependency: Option<Dependency>| {
            let mut steps = [self.simple_step(Dir::R, 0), self.simple_step(Dir::W, 1)];
            if let Some(dependency) = dependency {
                steps[1].links.add(dependency, 1);
            }
            steps
        };
        let steps = steps_with(Some(dependency));
        let run = self.run(&self.test(&steps)?)?;
        let start = self.line_count(&steps[..1])?;
        let whole = self.line_count(&steps)?;
        let end = start + whole - self.line_count(&steps_with(lesser))?;
        let feed = Feed {
            port: Port::Control,
            events: run.part(Some(0), 0..start),
        };
        let surroundings = Surroundings {
            feeds: vec![feed],
            own: run.part(None, start..end),
            consumer: run.part(None, end..whole),
            status_consumer: Vec::new(),
        };
        Ok(self.fragment(&run, &surroundings))
    }

    fn fragment(&self, run: &Run, surroundings: &Surroundings) -> Fragment {
        let mut fragment = Fragment::default();
        for &event in &surroundings.own {
            fragment.events.push(self.event(run, surroundings, event));
        }
        let numbered = surroundings.own.iter().copied().enumerate();
        let inner = self.relations.iter().copied();
        for (primitive, (from, one), (to, other)) in iproduct!(inner, numbered.clone(), numbered) {
            if run.relates(primitive, one, other) {
                fragment.pairs.push(InnerPair {
                    primitive,
                    from,
                    to,
                });
            }
        }
        fragment
    }

    fn event(&self, run: &Run, surroundings: &Surroundings, event: usize) -> FragmentEvent {
        let mut inflows = Vec::new();
        let dependencies = self.relations.iter().filter(|own| own.is_dependency());
        for (feed, &primitive) in iproduct!(&surroundings.feeds, dependencies) {
            let mut sources = feed.events.iter();
            if sources.any(|&source| run.relates(primitive, source, event)) {
                let port = feed.port;
                inflows.push(Inflow { port, primitive });
            }
        }
        let consumer = &surroundings.consumer;
        let into_address =
            |users| run.reach(event, users, Primitive::Address, Primitive::PickAddress);
        FragmentEvent {
            kind: run.execution.events[event].kind,
            register: register_of(run, surroundings, event),
            inflows,
            to_result: into_address(consumer),
            to_status: into_address(&surroundings.status_consumer),
            to_branch: run.reach(event, consumer, Primitive::Control, Primitive::PickControl),
        }
    }
}

/// Whether a primitive is settled by a thread's instructions alone.
fn is_of_program(primitive: Primitive) -> bool {
    use Primitive::{DifferentValues, External, FinalWrites, Identity, Internal, ReadsFrom};
    !matches!(
        primitive,
        DifferentValues | External | FinalWrites | Identity | Internal | ReadsFrom
    )
}

/// A step that stores 1, if it stores anything.
fn step_of(operation: Operation, location: usize) -> PlannedStep {
    let mut step = PlannedStep::new(operation, location);
    step.operand = 1;
    step
}

fn register_of(run: &Run, surroundings: &Surroundings, event: usize) -> Option<Register> {
    let kind_of = |event: usize| run.execution.events[event].kind;
    if !matches!(
        kind_of(event),
        EventKind::RegisterRead | EventKind::RegisterWrite
    ) {
        return None;
    }
    let shares = |other: &usize| run.relates(Primitive::SameLocation, event, *other);
    let mut feeds = surroundings.feeds.iter();
    if let Some(feed) = feeds.find(|feed| feed.events.iter().any(shares)) {
        return Some(Register::Input(feed.port));
    }
    // Whatever uses a result starts by reading it.
    let mut consumer = surroundings.consumer.iter();
    let first_read = consumer.find(|&&own| kind_of(own) == EventKind::RegisterRead);
    if first_read.is_some_and(shares) {
        return Some(Register::Output);
    }
    surroundings.own.iter().position(shares).map(Register::Own)
}
