//! Compares what is learned from plans with what happens in random executions.

use super::{EventClass, Foresight, Laws, noticing_axioms};
use crate::testing::{
    BUILT_IN, Pairs, Setting, World, built_in, has_property, random_model, simulator,
};
use crate::{EventKind, Simulator};
use litmuskit_arch::ir::{Loc, Tags};
use litmuskit_cat::{Check, NodeId, Test};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

fn holds(check: &Check, values: &[Pairs]) -> bool {
    has_property(check.test, &values[check.node.index()]) != check.negated
}

/// Each built-in model several times, and then random ones.
fn models(rng: &mut Pcg32, random: usize) -> Vec<String> {
    let names = BUILT_IN.iter().cycle().take(3 * BUILT_IN.len());
    let mut texts = Vec::from_iter(names.map(|name| format!("include \"{name}.cat\"")));
    texts.extend((0..random).map(|_| random_model(rng)));
    texts
}

fn laws(axioms: &str) -> Laws {
    Laws::of(&simulator(&format!("include \"cos.cat\"\n{axioms}")).whole)
}

#[test]
fn the_built_in_models_have_their_laws() {
    for name in BUILT_IN {
        let plan = built_in(name).whole;
        let laws = Laws::of(&plan);
        assert_eq!(laws.co, Some(0), "{name}");
        assert!(laws.is_coherent && laws.atomic_updates, "{name}");
        assert!(laws.final_is_last, "{name}");
        // In C a read-modify-write is one event, so its models say nothing of pairs.
        assert_eq!(laws.atomic_pairs, !["rc11", "cpp20"].contains(&name));

        let implied = laws.implied.iter().map(|&index| &plan.checks[index].name);
        let expected: &[&str] = match name {
            "sc" | "rc11" => &["atomicity"],
            "cpp20" => &["atomicity", "one-location"],
            "power" => &["sc-per-location", "atomicity"],
            "aarch64" => &["internal-visibility", "atomicity"],
            _ => &["coherence", "atomicity"],
        };
        assert_eq!(Vec::from_iter(implied), expected, "{name}");
    }
}

#[test]
fn the_orders_of_rc11_include_happens_before() {
    let plan = built_in("rc11").whole;
    let orders = Laws::of(&plan).orders;
    let is_order = |name| orders.contains(&plan.binding(name).expect("it is bound").node);
    assert!(is_order("hb") && is_order("eco"));
    assert!(!is_order("rs") && !is_order("scb"));
}

#[test]
fn a_model_that_lacks_part_of_an_axiom_lacks_the_law() {
    assert!(laws("acyclic po-loc | rfe | rfi | coe | coi | fre | fri").is_coherent);
    for axioms in [
        "",
        "acyclic (po-loc \\ (R * R)) | rf | co | fr",
        "acyclic po-loc | rfe | co | fr",
        "acyclic po-loc | rf | coe | fr",
        "acyclic po-loc | rf | co | fre",
        "acyclic (po-loc \\ (po; po)) | rf | co | fr",
        "acyclic po-loc | rf | co | fr; [W \\ REL]",
        "acyclic po-loc | [W \\ IW]; rf | co | ([W \\ IW]; rf)^-1; co \\ id",
        "flag ~acyclic po-loc | rf | co | fr as incoherent",
    ] {
        assert!(!laws(axioms).is_coherent, "{axioms}");
    }
    assert!(laws("empty rmw & (fre; coe)").atomic_pairs);
    assert!(!laws("empty amo & (fre; coe)").atomic_pairs);
    assert!(!laws("empty rmw & (fre; coe)").atomic_updates);
    assert!(!laws("irreflexive fre; coe").atomic_updates);
    assert!(laws("irreflexive fr; co").atomic_updates);
}

#[test]
fn only_an_order_of_all_writes_from_the_initial_one_is_co() {
    let of = |text: &str| Laws::of(&simulator(&format!("with co from {text}")).whole);
    assert_eq!(of("generate_orders(W \\ REL, co0)").co, None);
    assert_eq!(of("generate_orders(W, po)").co, None);
    assert_eq!(of("linearisations(W, co0)").co, None);
    let without_finals = of("generate_orders(W, IW * (W \\ IW))");
    assert_eq!(without_finals.co, Some(0));
    assert!(!without_finals.final_is_last);
}

#[test]
fn laws_hold_in_the_executions_that_random_models_allow() {
    let coherence = simulator(
        "include \"cos.cat\" acyclic po-loc | rf | co | fr empty rmw & (fre; coe) \
         irreflexive fr; co",
    );
    let mut rng = Pcg32::seed_from_u64(1);
    for text in models(&mut rng, 300) {
        let model = simulator(&text);
        let plan = &model.whole;
        let laws = Laws::of(plan);
        let setting = Setting::random(&mut rng, &model);
        let implied = setting.foresight(&model).implied(&laws);
        for _ in 0..12 {
            let world = World::random(&mut rng, &setting, 7);
            let values = world.values(plan);
            let known = world.values(&coherence.whole);
            let keeps = |index: usize| holds(&coherence.whole.checks[index], &known);
            let is_lawful = (keeps(0) || !(laws.is_coherent && laws.atomic_updates))
                && (keeps(1) || !laws.atomic_pairs)
                && (keeps(2) || !laws.atomic_updates);
            if plan.axioms().all(|axiom| holds(axiom, &values)) {
                assert!(is_lawful, "{text}\n{world:?}");
                let is_acyclic = |node: &NodeId| has_property(Test::Acyclic, &values[node.index()]);
                assert!(laws.orders.iter().all(is_acyclic), "{text}\n{world:?}");
            }
            for &index in implied.iter().chain(&laws.implied) {
                let is_kept = holds(&plan.checks[index], &values);
                assert!(is_kept || !is_lawful, "{text}\n{world:?}");
            }
        }
    }
}

#[test]
fn foresight_holds_in_random_executions() {
    let mut rng = Pcg32::seed_from_u64(2);
    for text in models(&mut rng, 300) {
        let model = simulator(&text);
        let setting = Setting::random(&mut rng, &model);
        let foresight = setting.foresight(&model);
        for length in [2, 5, 9, 12] {
            let values = World::random(&mut rng, &setting, length).values(&foresight.plan);
            for (node, value) in (0..).map(NodeId).zip(&values) {
                assert!(value.is_empty() || !foresight.is_empty(node), "{text}");
                assert_eq!(*value, values[foresight.same_as(node).index()], "{text}");
                assert!(value.iter().all(|(a, b)| a == b) || !foresight.is_set(node));
            }
        }
    }
}

#[test]
fn taking_a_round_out_has_only_the_foreseen_consequences() {
    let mut rng = Pcg32::seed_from_u64(3);
    for text in models(&mut rng, 400) {
        let model = simulator(&text);
        let setting = Setting::random(&mut rng, &model);
        let foresight = setting.foresight(&model);
        for _ in 0..8 {
            let length = rng.random_range(3..10);
            let mut world = World::random(&mut rng, &setting, length);
            let candidates = world.those(|event| !event.class.is_initial);
            let &gone = candidates.choose(&mut rng).expect("a thread has an event");
            let is_needed = world.rf.iter().any(|&(write, _)| write == gone)
                || world.amo.iter().any(|&(a, b)| a == gone || b == gone)
                || (world.events[gone].class.kind.writes()
                    && world.co.iter().all(|&(earlier, _)| earlier != gone));
            if is_needed {
                continue;
            }
            let round = [world.events[gone].class];
            let earlier = world.those(|event| event.thread == world.events[gone].thread);
            let earlier = earlier.into_iter().filter(|&event| event < gone);
            let earlier = Vec::from_iter(earlier.map(|event| world.events[event].class));
            let noticing = noticing_axioms(&model, &setting.program, &earlier, &round);
            let noticing = noticing.expect("co does not notice");
            let before = world.values(&model.whole);
            world.present.retain(|&event| event != gone);
            let after = world.values(&model.whole);
            for (index, check) in model.whole.checks.iter().enumerate() {
                if holds(check, &before) && !holds(check, &after) {
                    let is_foreseen = match check.flag {
                        Some(_) => foresight.may_raise_with(&round),
                        None => noticing.contains(&index),
                    };
                    assert!(is_foreseen, "{text}\n{world:?}\n{gone}");
                }
            }
        }
    }
}

/// A program whose location 0 is atomic, and whose location 1 may be plain.
struct Lock {
    setting: Setting,
    spin: EventClass,
}

impl Lock {
    fn new(model: &Simulator, data_tag: usize) -> Self {
        let mut setting = Setting::random(&mut Pcg32::seed_from_u64(0), model);
        setting.program.tags = ["ACQ", "REL", "NA"].map(Into::into).to_vec();
        let class = |kind, tag: usize, loc| EventClass {
            kind,
            tags: Tags(1 << tag),
            loc: Some(Loc(loc)),
            is_initial: false,
        };
        let spin = class(EventKind::Read, 0, 0);
        setting.classes = vec![
            spin,
            class(EventKind::Update, 0, 0),
            class(EventKind::Write, 1, 0),
            class(EventKind::Read, data_tag, 1),
            class(EventKind::Write, data_tag, 1),
        ];
        Self { setting, spin }
    }
}

fn may_race(foresight: &Foresight) -> bool {
    let mut flags = foresight.plan.checks.iter();
    flags.any(|check| check.flag.is_some() && foresight.may_raise(check))
}

#[test]
fn only_plain_accesses_can_race() {
    for name in ["rc11", "cpp20"] {
        let model = built_in(name);
        assert!(!may_race(&Lock::new(&model, 0).setting.foresight(&model)));
        let Lock { setting, spin } = Lock::new(&model, 2);
        let foresight = setting.foresight(&model);
        assert!(may_race(&foresight));
        assert!(!foresight.may_raise_with(&[spin]));
        let loc = Some(Loc(1));
        assert!(foresight.may_raise_with(&[EventClass { loc, ..spin }]));
    }
}

#[test]
fn only_visibility_notices_a_round_of_loads() {
    for name in BUILT_IN {
        let model = built_in(name);
        let Lock { setting, spin } = Lock::new(&model, 2);
        let noticing = noticing_axioms(&model, &setting.program, &setting.classes, &[spin]);
        let noticing = noticing.expect("co does not notice");
        let names = noticing.iter().map(|&own| &model.whole.checks[own].name);
        let expected: &[&str] = if name == "cpp20" {
            &["visibility"]
        } else {
            &[]
        };
        assert_eq!(Vec::from_iter(names), expected, "{name}");
    }
}

#[test]
fn very_many_classes_are_merged_safely() {
    let model = built_in("rc11");
    let Lock { mut setting, spin } = Lock::new(&model, 0);
    let location = setting.program.locations[0].clone();
    setting.program.locations.resize(100, location);
    for loc in (2..100).map(|index| Some(Loc(index))) {
        setting.classes.push(EventClass { loc, ..spin });
    }
    assert!(!may_race(&setting.foresight(&model)));
    let plain = EventClass {
        kind: EventKind::Write,
        tags: Tags(1 << 2),
        loc: Some(Loc(99)),
        is_initial: false,
    };
    setting.classes.push(plain);
    assert!(may_race(&setting.foresight(&model)));
    assert!(!setting.foresight(&model).may_raise_with(&[spin]));

    // These differ in tags that the model does not know, and push the plain write out.
    let tagged = |own: u64| Tags(spin.tags.0 | (own << 3));
    let crowd = (1..100).map(|own| EventClass {
        tags: tagged(own),
        ..spin
    });
    setting.classes.splice(0..0, crowd);
    assert!(may_race(&setting.foresight(&model)));
}

#[test]
fn questions_about_what_is_always_empty_are_answered() {
    let model = simulator("forall e in SC do empty po end\nforall e in NA do empty rf end");
    let atomic = Lock::new(&model, 0).setting.foresight(&model);
    assert_eq!(atomic.answers.len(), 2);
    assert_eq!(atomic.plan.question, None);
    let plain = Lock::new(&model, 2).setting.foresight(&model);
    assert_eq!(plain.answers.len(), 1);
    assert!(plain.plan.question.is_some());
}

#[test]
fn a_fixpoint_that_only_strings_steps_together_becomes_closures() {
    let mut rng = Pcg32::seed_from_u64(4);
    for terms in [
        "po-loc | rf | x; x",
        "rf | x; po",
        "co; x | rf | addr; x",
        "fr; x | rf | x; addr",
        "x; x | addr; x | rfe | x; co",
    ] {
        // The intersection changes nothing, but hides the form.
        let hidden = simulator(&format!(
            "include \"cos.cat\" let rec x = ({terms}) & (_ * _) irreflexive x"
        ));
        let plain = simulator(&format!(
            "include \"cos.cat\" let rec x = {terms} irreflexive x"
        ));
        assert!(plain.whole.fixpoints.is_empty() && !hidden.whole.fixpoints.is_empty());
        let setting = Setting::with_every_kind(&mut rng, &plain);
        for _ in 0..10 {
            let world = World::random(&mut rng, &setting, 10);
            let [hidden, plain] = [&hidden.whole, &plain.whole]
                .map(|plan| world.values(plan).swap_remove(plan.checks[0].node.index()));
            assert_eq!(hidden, plain, "{terms}");
        }
    }
}
