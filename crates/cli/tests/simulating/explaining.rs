//! Explanations and pictures.

use super::power::power_program;
use super::{OWN, SB, load, model};
use itertools::Itertools;
use litmuskit::format::Value;
use litmuskit::report::picture::Picture;
use litmuskit::sim::{Edge, EventId, Execution, Mode, Options, Verdict};
use rand::SeedableRng;
use rand_pcg::Pcg32;

fn verdict(text: &str) -> Verdict {
    let loaded = load(text).unwrap();
    let program = OWN.lower(&loaded).unwrap();
    let simulator = OWN.simulator(loaded.test.arch).unwrap();
    let explanation = simulator.explain(&program, &program.condition, &Options::default());
    explanation.unwrap().verdict
}

/// Checks an edge against the events themselves, and the order of writes.
fn holds(execution: &Execution, edge: &Edge) -> bool {
    let from = if edge.inverse { edge.to } else { edge.from };
    let to = if edge.inverse { edge.from } else { edge.to };
    let first = &execution.events[from.index()];
    let second = &execution.events[to.index()];
    let is_overwritten_by_second = |write: EventId| {
        let co = execution.relation("co").unwrap();
        co.contains(&(write.0, to.0))
    };
    let same_place = first.extent == second.extent;
    let same_thread = first.thread == second.thread;
    match edge.relation.as_str() {
        "rf" => second.source == Some(from) && first.written == second.read,
        "co" => same_place && is_overwritten_by_second(from),
        "fr" => same_place && first.source.is_some_and(is_overwritten_by_second),
        "po" => match edge.fence {
            Some(fence) => same_thread && from < fence && fence < to,
            None => same_thread && from < to,
        },
        "addr" | "data" | "ctrl" | "rmw" => same_thread && from < to && first.kind.reads(),
        _ => false,
    }
}

/// Checks that the edges join up in a cycle, and that each of them holds.
fn assert_true_cycle(execution: &Execution, cycle: &[Edge]) {
    assert!(!cycle.is_empty());
    for (index, edge) in cycle.iter().enumerate() {
        let next = &cycle[(index + 1) % cycle.len()];
        assert_eq!(edge.to, next.from, "{cycle:?}");
        assert!(holds(execution, edge), "{cycle:?}");
    }
}

#[test]
fn a_forbidden_state_gets_a_true_cycle_and_an_allowed_one_a_witness() {
    let mut rng = Pcg32::seed_from_u64(8);
    let anything = model("include \"cos.cat\"");
    let mut cycles = 0;
    for _ in 0..25 {
        let text = power_program(&mut rng, 2, 3);
        let loaded = load(&text).unwrap();
        let program = OWN.lower(&loaded).unwrap();
        let simulator = OWN.simulator(loaded.test.arch).unwrap();
        let allowed = OWN.record(&loaded, Mode::States).unwrap();
        let candidates = anything.record(&loaded, Mode::States).unwrap();
        for row in candidates.rows.iter().step_by(3) {
            let is_allowed = allowed.rows.iter().any(|own| own.values == row.values);
            let prop = program.state_prop(&allowed.places, &row.values).unwrap();
            let explanation = simulator.explain(&program, &prop, &Options::default());
            match explanation.unwrap().verdict {
                Verdict::Allowed(witness) if is_allowed => {
                    assert_eq!(program.values(&witness.state), row.values);
                    // An interleaving explains every read of an execution that is SC.
                    if witness.sc_cycle().is_empty() {
                        let turns = witness.interleaving();
                        assert!(turns.iter().all(|turn| !turn.is_unexplained), "{text}");
                    }
                }
                Verdict::Forbidden(reasons) if !is_allowed => {
                    assert!(!reasons.is_empty());
                    for reason in reasons {
                        assert_true_cycle(&reason.execution, &reason.cycle);
                        cycles += 1;
                    }
                }
                other => panic!("{other:?} for {:?} of\n{text}", row.values),
            }
        }
    }
    assert!(cycles > 100);
}

#[test]
fn store_buffering_with_fences_breaks_tso_on_four_edges() {
    let fenced = SB.replace(" MOV EAX,[y]", " MFENCE | MFENCE ;\n MOV EAX,[y]");
    let Verdict::Forbidden(reasons) = verdict(&fenced) else {
        panic!("the state is not forbidden")
    };
    assert_eq!(reasons.len(), 1);
    assert_eq!(reasons[0].axiom.name.as_str(), "total-store-order");
    let cycle = &reasons[0].cycle;
    let relations = Vec::from_iter(cycle.iter().map(|edge| edge.relation.as_str()));
    assert_eq!(relations, ["po", "fr", "po", "fr"]);
    let have_fences = Vec::from_iter(cycle.iter().map(|edge| edge.fence.is_some()));
    assert_eq!(have_fences, [true, false, true, false]);

    let impossible = SB.replace("0:EAX=0", "0:EAX=7");
    assert!(matches!(verdict(&impossible), Verdict::Unreachable));
}

#[test]
fn a_weak_witness_marks_one_read() {
    let loaded = load(SB).unwrap();
    let places = OWN.lower(&loaded).unwrap().places();
    let weak_state = [Value::Int(0), Value::Int(0)];
    let why = OWN.explain_state(&loaded, &places, &weak_state).unwrap();
    let steps = &why.witness.as_ref().unwrap().0;
    assert_eq!(steps.iter().filter(|step| step.unexplained).count(), 1);
    let marked_read = "R x=0 (!)   line 5: MOV EAX,[x]";
    assert!(why.to_string().contains(marked_read), "{why}");
}

/// The numbers in the first attribute of this name in a piece of SVG.
fn numbers(text: &str, name: &str) -> Vec<f64> {
    let (_, rest) = text.split_once(&format!(" {name}=\"")).unwrap();
    let (value, _) = rest.split_once('"').unwrap();
    let words = value.split(['M', 'L', 'Q', ',', ' ']);
    words.filter_map(|word| word.parse().ok()).collect()
}

#[derive(Clone, Copy)]
struct Point {
    x: f64,
    y: f64,
}

struct Rectangle {
    corner: Point,
    width: f64,
    height: f64,
}

impl Rectangle {
    fn parse(element: &str) -> Self {
        let number = |name| numbers(element, name)[0];
        Self {
            corner: Point {
                x: number("x"),
                y: number("y"),
            },
            width: number("width"),
            height: number("height"),
        }
    }

    /// Whether a point is more than one unit inside. An edge may touch the border.
    fn encloses(&self, point: Point) -> bool {
        let is_inside = |value: f64, start: f64, length: f64| {
            start + 1.0 < value && value < start + length - 1.0
        };
        is_inside(point.x, self.corner.x, self.width)
            && is_inside(point.y, self.corner.y, self.height)
    }
}

/// Points all along the straight lines between those that an SVG path lists.
fn points_along(path: &str) -> Vec<Point> {
    const STEPS: u8 = 20;
    let coordinates = numbers(path, "d");
    let corners = coordinates
        .into_iter()
        .tuples()
        .map(|(x, y)| Point { x, y });
    let mut points = Vec::new();
    for (from, to) in corners.tuple_windows() {
        for step in 1..STEPS {
            let share = f64::from(step) / f64::from(STEPS);
            points.push(Point {
                x: from.x + share * (to.x - from.x),
                y: from.y + share * (to.y - from.y),
            });
        }
    }
    points
}

#[test]
fn no_edge_of_a_picture_runs_through_a_box_and_names_stay_text() {
    let mut rng = Pcg32::seed_from_u64(9);
    for _ in 0..30 {
        let text = power_program(&mut rng, 4, 2).replace("exists (", "exists (true \\/ ");
        let program = OWN.lower(&load(&text).unwrap()).unwrap();
        let Verdict::Allowed(execution) = verdict(&text) else {
            panic!("no execution of\n{text}")
        };
        let picture = Picture::of_allowed("<b>\"", &program, &execution, &["hb".into()]);
        let svg = picture.svg();
        assert!(!svg.contains("<b>"));
        assert!(picture.dot().contains("<b>\\\""));
        // The boxes follow the text before any rectangle, and the background.
        let boxes = Vec::from_iter(svg.split("<rect").skip(2).map(Rectangle::parse));
        for point in svg.split("<path").skip(1).flat_map(points_along) {
            let is_in_a_box = boxes.iter().any(|rectangle| rectangle.encloses(point));
            assert!(!is_in_a_box, "{svg}");
        }
    }
}
