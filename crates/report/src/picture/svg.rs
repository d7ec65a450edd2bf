//! Writes a picture as SVG.

use super::layout::{BOX_HEIGHT, Point, Route};
use super::{Arrow, Picture};
use itertools::Itertools;
use maud::{Markup, html};

const SANS: &str = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif";
const MONO: &str = "ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace";
const INK: &str = "#1f2430";
/// What is drawn behind the edges and boxes of the cycle.
const HIGHLIGHT: &str = "#fde68a";

fn number(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

fn pair([x, y]: Point) -> String {
    format!("{},{}", number(x), number(y))
}

/// The point `distance` from `from` towards `to`, or half way if that is nearer.
fn towards(from: Point, to: Point, distance: f64) -> Point {
    let share = (distance / (to[0] - from[0]).hypot(to[1] - from[1]).max(1e-6)).min(0.5);
    [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis]))
}

/// The line of an edge, with rounded corners, and its arrowhead. The head is a shape, not a marker,
/// so that many pictures can share a page without sharing identifiers.
fn outline(route: &Route, head: f64) -> (String, String) {
    let (before, tip) = (
        route.points[route.points.len() - 2],
        route.points[route.points.len() - 1],
    );
    let base = towards(tip, before, head);
    let corner = |(&a, &b, &c): (&Point, &Point, &Point)| {
        format!(
            "L{} Q{} {}",
            pair(towards(b, a, 9.0)),
            pair(b),
            pair(towards(b, c, 9.0))
        )
    };
    let corners = route.points.iter().tuple_windows().map(corner).join(" ");
    let wing = |sign: f64| {
        pair([
            base[0] + sign * 0.42 * (tip[1] - base[1]),
            base[1] - sign * 0.42 * (tip[0] - base[0]),
        ])
    };
    (
        format!("M{} {corners} L{}", pair(route.points[0]), pair(base)),
        format!("{} {} {}", pair(tip), wing(1.0), wing(-1.0)),
    )
}

fn edge(arrow: &Arrow, route: &Route) -> Markup {
    let (line, head) = outline(route, if arrow.on_cycle { 11.0 } else { 8.0 });
    html! {
        path d=(line) fill="none" stroke=(arrow.colour()) stroke-width=(if arrow.on_cycle { 2.4 } else { 1.1 }) {}
        polygon points=(head) fill=(arrow.colour()) {}
    }
}

impl Picture {
    /// The picture as an SVG element, which is also a whole SVG file.
    pub fn svg(&self) -> String {
        let layout = self.layout();
        let [width, height] = layout.size.map(f64::ceil);
        let edges = || self.arrows.iter().zip(&layout.routes);
        let on_cycle = |node: usize| {
            self.arrows
                .iter()
                .any(|arrow| arrow.on_cycle && (arrow.from == node || arrow.to == node))
        };
        let markup = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
                role="img" font-family=(SANS) text-anchor="middle" fill=(INK) {
                title { (self.title) }
                rect width="100%" height="100%" fill="#fff" {}
                text x=(width / 2.0) y="24" font-size="15" font-weight="600" { (self.title) }
                text x=(width / 2.0) y="43" font-size="12" font-family=(MONO) fill="#566072" { (self.caption) }
                @for (heading, middle) in self.columns.iter().zip(&layout.columns) {
                    text x=(number(*middle)) y="71" font-size="13" font-weight="600" fill="#566072" { (heading) }
                }
                @for (_, route) in edges().filter(|(arrow, _)| arrow.on_cycle) {
                    path d=(outline(route, 0.0).0) fill="none" stroke=(HIGHLIGHT) stroke-width="9" stroke-opacity="0.7" {}
                }
                @for (index, (node, place)) in self.nodes.iter().zip(&layout.boxes).enumerate() {
                    rect x=(number(place.centre[0] - place.size[0] / 2.0)) y=(place.centre[1] - BOX_HEIGHT / 2.0)
                        width=(number(place.size[0])) height=(BOX_HEIGHT) rx=(if node.is_fence { 15 } else { 5 })
                        fill=(if on_cycle(index) { "#fffbeb" } else { "#f6f7f9" })
                        stroke=(if on_cycle(index) { INK } else { "#9aa3b2" }) stroke-dasharray=[node.is_fence.then_some("4 3")] {}
                    text x=(number(place.centre[0])) y=(place.centre[1] + 4.5) font-size="13" font-family=(MONO) { (node.label) }
                }
                @for (arrow, route) in edges().rev() { (edge(arrow, route)) }
                @for (arrow, route) in edges() {
                    text x=(number(route.label[0])) y=(number(route.label[1] + 4.0)) font-size="12" fill=(arrow.colour())
                        font-weight=(if arrow.on_cycle { 700 } else { 400 })
                        stroke="#fff" stroke-width="5" stroke-linejoin="round" paint-order="stroke" { (arrow.label) }
                }
            }
        };
        markup.into_string()
    }
}
