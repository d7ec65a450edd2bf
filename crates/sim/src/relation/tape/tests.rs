//! Compares machines with a plain evaluation, while their inputs change a little at a time.

use super::{Lookahead, TapeMachine};
use crate::Simulator;
use crate::relation::{
    Bounds, EVENTS, Inputs, LASTS, LeafBound, Matrix, NodesWanted, Open, READS, Row, Wide,
    choice_bit,
};
use crate::testing::{
    BUILT_IN, Pairs, Setting, World, built_in, evaluate, has_property, random_model, simulator,
};
use itertools::iproduct;
use litmuskit_cat::{Check, Choice, Node, NodeId, Plan, Primitive};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use std::marker::PhantomData;
use std::ops::Range;

const ALL_OPEN: Open = !0;

/// Spreads an execution's events over a whole row, in order.
#[derive(Clone, Copy)]
struct Layout<R> {
    stride: usize,
    rows: PhantomData<R>,
}

impl<R: Row> Layout<R> {
    fn of(world: &World) -> Self {
        Self {
            stride: (R::BITS - 1) / (world.events.len() - 1),
            rows: PhantomData,
        }
    }

    fn matrix(self, pairs: &Pairs) -> Matrix<R> {
        let mut matrix = Matrix::EMPTY;
        for &(a, b) in pairs {
            matrix.insert(a * self.stride, b * self.stride);
        }
        matrix
    }

    fn pairs(self, matrix: &Matrix<R>) -> Pairs {
        let event = |place: u16| usize::from(place) / self.stride;
        let pairs = matrix.pairs().into_iter();
        pairs.map(|(a, b)| (event(a), event(b))).collect()
    }
}

/// The bounds of the executions that have a world's events.
struct SameEvents<'a, R> {
    world: &'a World,
    layout: Layout<R>,
}

impl<R: Row> SameEvents<'_, R> {
    fn bound(&self, node: &Node, open: Open) -> LeafBound<R> {
        let upper = self.layout.matrix(&possible_pairs(self.world, node));
        LeafBound { upper, open }
    }
}

impl<R: Row> Inputs<R> for SameEvents<'_, R> {
    fn events(&self) -> R {
        R::of((0..self.world.events.len()).map(|event| event * self.layout.stride))
    }

    fn leaf(&self, node: &Node) -> LeafBound<R> {
        match node {
            Node::Primitive(Primitive::ReadsFrom) => self.bound(node, READS),
            _ => LeafBound::exact(self.layout.matrix(&self.world.leaf(node))),
        }
    }

    fn choice(&self, index: usize, _: &Choice, _: &Bounds<R>) -> LeafBound<R> {
        self.bound(&Node::Chosen(index), choice_bit(index))
    }
}

/// The pairs that `rf` or `co` could hold.
fn possible_pairs(world: &World, node: &Node) -> Pairs {
    let writes = world.those(|event| event.class.kind.writes());
    let ends = match node {
        Node::Chosen(_) => writes.clone(),
        _ => world.those(|event| event.class.kind.reads()),
    };
    let loc = |event: usize| world.events[event].class.loc;
    let pairs = iproduct!(writes, ends);
    pairs.filter(|&(a, b)| a != b && loc(a) == loc(b)).collect()
}

/// A machine under test, with a segment for the axioms and one for each check.
struct Bench<'a, R: Row> {
    plan: &'a Plan,
    text: &'a str,
    machine: TapeMachine<R>,
    layout: Layout<R>,
    is_growing: bool,
    axioms: Range<usize>,
    checks: Vec<Range<usize>>,
    targets: Vec<NodeId>,
    lookahead: Lookahead,
}

impl<'a, R: Row> Bench<'a, R> {
    fn new(
        model: &'a Simulator,
        text: &'a str,
        setting: &Setting,
        world: &World,
        is_growing: bool,
    ) -> Self {
        let plan = &*model.whole;
        let layout = Layout::of(world);
        let mut machine = if is_growing {
            TapeMachine::growing(&setting.foresight(model))
        } else {
            let inputs = SameEvents { world, layout };
            TapeMachine::new(Bounds::of(plan, &inputs, NodesWanted::Essential).expect("it settles"))
        };
        let demanded = Vec::from_iter(plan.axioms());
        let axioms = machine.segment(plan, &[], &demanded);
        let own_segment = |check: &Check| machine.segment(plan, &[check.node], &[]);
        let checks = plan.checks.iter().map(own_segment).collect();
        let mut targets = vec![plan.choices[0].node];
        targets.extend(plan.node_of(Primitive::ReadsFrom));
        let lookahead = machine.lookahead(plan, &demanded, &targets);
        Self {
            plan,
            text,
            machine,
            layout,
            is_growing,
            axioms,
            checks,
            targets,
            lookahead,
        }
    }

    /// Sets the inputs, by rows or whole, and runs the axioms.
    fn run(&mut self, rng: &mut Pcg32, world: &World, open: Open) -> bool {
        if rng.random() {
            let kept = R::below(rng.random_range(0..=R::BITS)).with(rng.random_range(0..R::BITS));
            let inputs = self.machine.inputs().to_vec();
            let selected = |&input: &NodeId| self.machine.value(input).select(kept, kept);
            let expected = Vec::from_iter(inputs.iter().map(selected));
            self.machine.keep_only(kept);
            assert!(
                inputs
                    .iter()
                    .map(|&own| self.machine.value(own))
                    .eq(&expected)
            );
        }
        for input in self.machine.inputs().to_vec() {
            let node = &self.plan.nodes[input.index()];
            let value = self.layout.matrix(&world.leaf(node));
            if matches!(
                node,
                Node::Primitive(Primitive::SameLocation | Primitive::External)
            ) {
                // Each pair is set only from its higher event.
                for event in (0..R::BITS).rev() {
                    let row = value[event] & R::below(event + 1);
                    let later = self.machine.value(input)[event] & !R::below(event + 1);
                    self.machine
                        .set_symmetric_input_row(input, event, row | later);
                }
            } else if rng.random() {
                self.machine.set_input(input, &value);
            } else {
                for event in 0..R::BITS {
                    self.machine.set_input_row(input, event, value[event]);
                }
            }
        }
        self.machine.open = open;
        self.machine.run(self.axioms.clone())
    }

    fn value_of_check(&mut self, index: usize) -> Pairs {
        self.machine.run(self.checks[index].clone());
        let node = self.plan.checks[index].node;
        self.layout.pairs(self.machine.value(node))
    }

    fn is_allowed(&self, values: &[Pairs]) -> bool {
        let mut axioms = self.plan.axioms();
        axioms.all(|axiom| has_property(axiom.test, &values[axiom.node.index()]))
    }

    /// With nothing open, the machine gives the values themselves.
    fn compare_whole(&mut self, rng: &mut Pcg32, world: &World) {
        let values = world.values(self.plan);
        let passes = self.run(rng, world, 0);
        assert_eq!(passes, self.is_allowed(&values), "{}\n{world:?}", self.text);
        for (index, check) in self.plan.checks.iter().enumerate() {
            if passes && rng.random() {
                let expected = &values[check.node.index()];
                assert_eq!(self.value_of_check(index), *expected, "{}", self.text);
            }
        }
    }

    /// On a part, it gives lower bounds of the values in the whole.
    fn compare_part(&mut self, rng: &mut Pcg32, part: &World, open: Open, whole: &World) {
        let values = whole.values(self.plan);
        if !self.run(rng, part, open) {
            assert!(!self.is_allowed(&values), "{}\n{part:?}", self.text);
            return;
        }
        for (index, check) in self.plan.checks.iter().enumerate() {
            let bound = self.value_of_check(index);
            let is_lower = bound.is_subset(&values[check.node.index()]);
            assert!(is_lower, "{}\n{part:?}", self.text);
        }
    }

    /// Tries each pair that the lookahead forbids, and gives how many there were.
    fn try_forbidden(&mut self, rng: &mut Pcg32, part: &World) -> usize {
        let open = READS | choice_bit(0);
        if !self.run(rng, part, open) {
            return 0;
        }
        self.machine.look(&self.lookahead);
        let mut trials = Vec::new();
        for (index, target) in self.targets.iter().enumerate() {
            let node = &self.plan.nodes[target.index()];
            let forbidden = self.machine.forbidden(&self.lookahead, index);
            let possible = self.layout.matrix(&possible_pairs(part, node));
            let pairs = self.layout.pairs(&forbidden.intersection(&possible));
            trials.extend(pairs.into_iter().map(|pair| (node, pair)));
        }
        for &(target, pair) in &trials {
            let with_pair = |node: &Node| {
                let mut pairs = part.leaf(node);
                if node == target {
                    pairs.insert(pair);
                }
                pairs
            };
            let is_allowed = self.is_allowed(&evaluate(self.plan, &with_pair));
            assert!(!is_allowed, "{}\n{part:?}\n{target:?} {pair:?}", self.text);
        }
        trials.len()
    }
}

/// A world with some of its `rf` and `co` edges left out.
fn thinned(rng: &mut Pcg32, world: &World, kept: f64) -> World {
    let mut part = world.clone();
    part.rf.retain(|_| rng.random_bool(kept));
    part.co.retain(|_| rng.random_bool(kept));
    part
}

/// Runs a trial on both sorts of machine, for the built-in models and for random ones.
fn for_each_bench<R: Row>(
    random_models: usize,
    longest: usize,
    mut trial: impl FnMut(&mut Pcg32, &mut Bench<R>, &World),
) {
    let mut rng = Pcg32::seed_from_u64(R::BITS as u64);
    let mut texts = BUILT_IN
        .map(|name| format!("include \"{name}.cat\""))
        .to_vec();
    texts.extend((0..random_models).map(|_| random_model(&mut rng)));
    for text in &texts {
        // As flags, the checks are all computed, whatever they come to.
        let with_flags = text
            .replace("\nacyclic", "\nflag acyclic")
            .replace("\nirreflexive", "\nflag irreflexive")
            .replace("\nempty", "\nflag empty");
        for text in [text, &with_flags] {
            let model = simulator(text);
            let setting = Setting::random(&mut rng, &model);
            let length = rng.random_range(4..longest);
            let world = World::random(&mut rng, &setting, length);
            for is_growing in [false, true] {
                let mut bench = Bench::new(&model, text, &setting, &world, is_growing);
                trial(&mut rng, &mut bench, &world);
            }
        }
    }
}

fn check_values<R: Row>(longest: usize) {
    for_each_bench::<R>(40, longest, |rng, bench, world| {
        let mut length = world.events.len();
        for _ in 0..8 {
            let mut part = thinned(rng, world, 0.9);
            let mut open = READS | choice_bit(0);
            if bench.is_growing {
                length = (length + rng.random_range(0..5)).saturating_sub(2);
                length = length.clamp(1, world.events.len());
                part.present.truncate(length);
                open = ALL_OPEN;
            }
            if rng.random() {
                bench.compare_whole(rng, &part);
                continue;
            }
            if bench.is_growing && rng.random() {
                // Events are still to come, though all is decided for those that are there.
                part.rf.clone_from(&world.rf);
                part.co.clone_from(&world.co);
                open = EVENTS | LASTS;
            }
            bench.compare_part(rng, &part, open, world);
        }
    });
}

#[test]
fn machines_agree_with_the_plain_evaluation() {
    check_values::<u16>(15);
    check_values::<u32>(15);
    check_values::<u64>(22);
    check_values::<u128>(15);
    check_values::<Wide<4>>(12);
}

fn check_lookahead<R: Row>() {
    let mut forbidden = 0;
    for_each_bench::<R>(60, 10, |rng, bench, world| {
        for kept in [0.8, 0.5, 0.2] {
            let part = thinned(rng, world, kept);
            forbidden += bench.try_forbidden(rng, &part);
        }
    });
    assert!(forbidden > 300, "{forbidden}");
}

#[test]
fn each_pair_that_a_lookahead_forbids_breaks_an_axiom() {
    check_lookahead::<u16>();
    check_lookahead::<u64>();
    check_lookahead::<u128>();
}

#[test]
fn a_lookahead_finds_nearly_every_pair_that_breaks_a_built_in_model() {
    let mut rng = Pcg32::seed_from_u64(0);
    for name in BUILT_IN {
        let model = built_in(name);
        let mut found = 0;
        let mut breaking = 0;
        for _ in 0..12 {
            let setting = Setting::random(&mut rng, &model);
            let world = World::random(&mut rng, &setting, 9);
            let mut bench = Bench::<u64>::new(&model, name, &setting, &world, true);
            let part = thinned(&mut rng, &world, 0.7);
            let open = READS | choice_bit(0);
            if !bench.run(&mut rng, &part, open) {
                continue;
            }
            found += bench.try_forbidden(&mut rng, &part);
            for target in bench.targets.clone() {
                let node = &model.whole.nodes[target.index()];
                for pair in possible_pairs(&part, node) {
                    let mut larger = part.clone();
                    match node {
                        Node::Chosen(_) => larger.co.insert(pair),
                        _ => larger.rf.insert(pair),
                    };
                    breaking += usize::from(!bench.run(&mut rng, &larger, open));
                }
            }
        }
        assert!(
            breaking > 20 && 10 * found >= 9 * breaking,
            "{name}: {found} of {breaking}"
        );
    }
}

#[test]
fn what_looks_back_is_subtracted_while_events_are_still_to_come() {
    let is_subtracted_early = |right: &str| {
        let model = simulator(&format!("include \"cos.cat\" empty (M * M) \\ ({right})"));
        let mut rng = Pcg32::seed_from_u64(4);
        let setting = Setting::with_every_kind(&mut rng, &model);
        let world = World::random(&mut rng, &setting, 10);
        !Bench::<u16>::new(&model, right, &setting, &world, true).run(&mut rng, &world, EVENTS)
    };
    for right in [
        "po-loc; [W]; po-loc",
        "po; po",
        "[range(amo)]",
        "loc; po",
        "po^-1; ext",
    ] {
        assert!(is_subtracted_early(right), "{right}");
    }
    for right in [
        "[FW]",
        "[domain(rmw)]",
        "[W]; po; [W]; loc",
        "rf",
        "co",
        "addr",
    ] {
        assert!(!is_subtracted_early(right), "{right}");
    }
}
