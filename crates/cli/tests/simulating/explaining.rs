//! Explanations and pictures.

use super::pruning::power_program;
use super::{OWN, SB, load};
use litmuskit::format::Value;
use litmuskit::report::picture::Picture;
use litmuskit::sim::{Edge, Execution, Mode, Options, Verdict};
use rand::SeedableRng;
use rand_pcg::Pcg32;

fn verdict(text: &str) -> Verdict {
    let loaded = load(text).unwrap();
    let program = OWN.lower(&loaded).unwrap();
    OWN.simulator(loaded.test.arch)
        .unwrap()
        .explain(&program, &program.condition, &Options::default())
        .unwrap()
        .verdict
}

/// Checks an edge against the events themselves, and the order of writes.
fn holds(execution: &Execution, edge: &Edge) -> bool {
    let (from, to) = if edge.inverse {
        (edge.to, edge.from)
    } else {
        (edge.from, edge.to)
    };
    let (a, b) = (&execution.events[from], &execution.events[to]);
    let before = |first: usize| {
        execution
            .relation("co")
            .unwrap()
            .contains(&(first as u16, to as u16))
    };
    match edge.relation.as_str() {
        "rf" => b.source == Some(from) && a.written == b.read,
        "co" => a.extent == b.extent && before(from),
        "fr" => a.extent == b.extent && a.source.is_some_and(before),
        "po" => {
            a.thread == b.thread
                && edge
                    .fence
                    .map_or(from < to, |fence| from < fence && fence < to)
        }
        "addr" | "data" | "ctrl" | "rmw" => a.thread == b.thread && from < to && a.kind.reads(),
        _ => false,
    }
}

#[test]
fn a_forbidden_state_gets_a_true_cycle_and_an_allowed_one_a_witness() {
    let (mut rng, anything, mut cycles) = (
        Pcg32::seed_from_u64(8),
        super::model("include \"cos.cat\""),
        0,
    );
    for _ in 0..25 {
        let loaded = load(&power_program(&mut rng, 2, 3)).unwrap();
        let (program, allowed) = (
            OWN.lower(&loaded).unwrap(),
            OWN.record(&loaded, Mode::States).unwrap(),
        );
        for row in anything
            .record(&loaded, Mode::States)
            .unwrap()
            .rows
            .iter()
            .step_by(3)
        {
            let prop = program.state_prop(&allowed.places, &row.values).unwrap();
            let explanation = OWN
                .simulator(loaded.test.arch)
                .unwrap()
                .explain(&program, &prop, &Options::default())
                .unwrap();
            match (
                explanation.verdict,
                allowed.rows.iter().any(|own| own.values == row.values),
            ) {
                (Verdict::Allowed(witness), true) => {
                    assert_eq!(program.values(&witness.state), row.values);
                    assert!(
                        !witness.sc_cycle().is_empty()
                            || witness
                                .interleaving()
                                .iter()
                                .all(|turn| !turn.is_unexplained)
                    );
                }
                (Verdict::Forbidden(reasons), false) => {
                    assert!(!reasons.is_empty());
                    for reason in reasons {
                        let next = reason.cycle.iter().cycle().skip(1);
                        assert!(
                            !reason.cycle.is_empty()
                                && reason.cycle.iter().zip(next).all(|(a, b)| a.to == b.from)
                        );
                        assert!(
                            reason
                                .cycle
                                .iter()
                                .all(|edge| holds(&reason.execution, edge)),
                            "{:?}",
                            reason.cycle
                        );
                        cycles += 1;
                    }
                }
                (other, _) => panic!(
                    "{other:?} for {:?} of\n{}",
                    row.values,
                    loaded.source.text()
                ),
            }
        }
    }
    assert!(cycles > 100);
}

#[test]
fn store_buffering_with_fences_breaks_tso_on_four_edges() {
    let Verdict::Forbidden(reasons) =
        verdict(&SB.replace(" MOV EAX,[y]", " MFENCE | MFENCE ;\n MOV EAX,[y]"))
    else {
        panic!()
    };
    let edges = Vec::from_iter(
        reasons[0]
            .cycle
            .iter()
            .map(|edge| (edge.relation.as_str(), edge.fence.is_some())),
    );
    assert_eq!(
        (reasons.len(), reasons[0].axiom.name.as_str()),
        (1, "total-store-order")
    );
    assert_eq!(
        edges,
        [("po", true), ("fr", false), ("po", true), ("fr", false)]
    );
    assert!(matches!(
        verdict(&SB.replace("0:EAX=0", "0:EAX=7")),
        Verdict::Unreachable
    ));
}

#[test]
fn a_weak_witness_marks_one_read() {
    let loaded = load(SB).unwrap();
    let places = OWN.lower(&loaded).unwrap().places();
    let why = OWN
        .explain_state(&loaded, &places, &[Value::Int(0), Value::Int(0)])
        .unwrap();
    assert_eq!(
        why.witness
            .as_ref()
            .unwrap()
            .0
            .iter()
            .filter(|step| step.unexplained)
            .count(),
        1
    );
    assert!(
        why.to_string().contains("R x=0 (!)   line 5: MOV EAX,[x]"),
        "{why}"
    );
}

/// The numbers after each `name="` in an SVG text.
fn numbers(text: &str, name: &str) -> Vec<f64> {
    let value = text
        .split(&format!(" {name}=\""))
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    value
        .split(['M', 'L', 'Q', ',', ' '])
        .filter_map(|number| number.parse().ok())
        .collect()
}

#[test]
fn no_edge_of_a_picture_runs_through_a_box_and_names_stay_text() {
    let mut rng = Pcg32::seed_from_u64(9);
    for _ in 0..30 {
        let loaded =
            load(&power_program(&mut rng, 4, 2).replace("exists (", "exists (true \\/ ")).unwrap();
        let Verdict::Allowed(execution) = verdict(loaded.source.text()) else {
            panic!()
        };
        let picture = Picture::of_allowed(
            "<b>\"",
            &OWN.lower(&loaded).unwrap(),
            &execution,
            &["hb".into()],
        );
        let svg = picture.svg();
        assert!(!svg.contains("<b>") && picture.dot().contains("<b>\\\""));
        let boxes = Vec::from_iter(
            svg.split("<rect")
                .skip(2)
                .map(|rect| ["x", "y", "width", "height"].map(|name| numbers(rect, name)[0])),
        );
        for points in svg.split("<path").skip(1).map(|path| numbers(path, "d")) {
            for (leg, share) in points
                .windows(4)
                .step_by(2)
                .flat_map(|leg| (1..20).map(move |step| (leg, f64::from(step) / 20.0)))
            {
                let [x, y] = [0, 1].map(|axis| leg[axis] + share * (leg[axis + 2] - leg[axis]));
                assert!(
                    !boxes.iter().any(|b| b[0] + 1.0 < x
                        && x < b[0] + b[2] - 1.0
                        && b[1] + 1.0 < y
                        && y < b[1] + b[3] - 1.0),
                    "{svg}"
                );
            }
        }
    }
}
