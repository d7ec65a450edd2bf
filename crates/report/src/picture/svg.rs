//! Writes a picture as SVG.

use super::layout::{BOX_HEIGHT, Point, Rectangle, Route};
use super::{Arrow, Picture};
use itertools::Itertools;
use maud::{Markup, html};

const SANS: &str = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif";
const MONO: &str = "ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace";
const INK: &str = "#1f2430";
/// The colour of the caption and of the columns' headings.
const PALE_INK: &str = "#566072";
/// What is drawn behind the edges of the cycle.
const HIGHLIGHT: &str = "#fde68a";

/// How far from a corner an edge starts to turn.
const CORNER_RADIUS: f64 = 9.0;
/// Half the width of an arrowhead, as a share of its length.
const HEAD_SPREAD: f64 = 0.42;
/// How far the baseline of a text is below its middle, in a box and in a label.
const BOX_BASELINE: f64 = 4.5;
const LABEL_BASELINE: f64 = 4.0;

/// A length to a tenth of a pixel, which keeps the text short.
fn rounded(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

fn coordinates(point: Point) -> String {
    format!("{},{}", rounded(point.x), rounded(point.y))
}

/// The point `distance` from `from` towards `to`, or half way if that is nearer.
fn advance(from: Point, to: Point, distance: f64) -> Point {
    // The least length saves dividing by 0.
    let length = (to.x - from.x).hypot(to.y - from.y).max(1e-6);
    from.towards(to, (distance / length).min(0.5))
}

impl Route {
    fn tip(&self) -> Point {
        self.points[self.points.len() - 1]
    }

    /// Where its line ends, and an arrowhead of this length begins.
    fn base_of_head(&self, head_length: f64) -> Point {
        let last_corner = self.points[self.points.len() - 2];
        advance(self.tip(), last_corner, head_length)
    }

    /// The path of its line, with rounded corners, up to an arrowhead of this length.
    fn line(&self, head_length: f64) -> String {
        let turn = |&[before, corner, after]: &[Point; 3]| {
            let entry = coordinates(advance(corner, before, CORNER_RADIUS));
            let exit = coordinates(advance(corner, after, CORNER_RADIUS));
            format!("L{entry} Q{} {exit}", coordinates(corner))
        };
        let start = coordinates(self.points[0]);
        let turns = self.points.array_windows().map(turn).join(" ");
        let end = coordinates(self.base_of_head(head_length));
        format!("M{start} {turns} L{end}")
    }

    /// The corners of its arrowhead. That is a shape, not a marker, so that many pictures can share
    /// a page without sharing identifiers.
    fn head(&self, head_length: f64) -> String {
        let tip = self.tip();
        let base = self.base_of_head(head_length);
        let wing = |spread: f64| Point {
            x: base.x + spread * (tip.y - base.y),
            y: base.y - spread * (tip.x - base.x),
        };
        let corners = [tip, wing(HEAD_SPREAD), wing(-HEAD_SPREAD)];
        corners.map(coordinates).join(" ")
    }
}

/// The broad line behind an edge of the cycle.
fn highlight(route: &Route) -> Markup {
    html! {
        path d=(route.line(0.0)) fill="none"
            stroke=(HIGHLIGHT) stroke-width="9" stroke-opacity="0.7" {}
    }
}

fn edge(arrow: &Arrow, route: &Route) -> Markup {
    let head_length = if arrow.on_cycle { 11.0 } else { 8.0 };
    let thickness = if arrow.on_cycle { 2.4 } else { 1.1 };
    html! {
        path d=(route.line(head_length)) fill="none"
            stroke=(arrow.colour()) stroke-width=(thickness) {}
        polygon points=(route.head(head_length)) fill=(arrow.colour()) {}
    }
}

/// An edge's label, with a white outline that hides the lines behind it.
fn label(arrow: &Arrow, route: &Route) -> Markup {
    let x = rounded(route.label.x);
    let y = rounded(route.label.y + LABEL_BASELINE);
    let weight = if arrow.on_cycle { 700 } else { 400 };
    html! {
        text x=(x) y=(y) font-size="12" fill=(arrow.colour()) font-weight=(weight)
            stroke="#fff" stroke-width="5" stroke-linejoin="round" paint-order="stroke" {
            (arrow.label)
        }
    }
}

impl Picture {
    /// The picture as an SVG element, which is also a whole SVG file.
    pub fn svg(&self) -> String {
        let layout = self.layout();
        let width = layout.width.ceil();
        let height = layout.height.ceil();
        let middle = width / 2.0;
        let edges = self.arrows.iter().zip(&layout.routes);
        let markup = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) }
                role="img" font-family=(SANS) text-anchor="middle" fill=(INK) {
                title { (self.title) }
                rect width="100%" height="100%" fill="#fff" {}
                text x=(middle) y="24" font-size="15" font-weight="600" { (self.title) }
                text x=(middle) y="43" font-size="12" font-family=(MONO) fill=(PALE_INK) {
                    (self.caption)
                }
                @for (heading, column) in self.columns.iter().zip(&layout.columns) {
                    text x=(rounded(column.middle)) y="71"
                        font-size="13" font-weight="600" fill=(PALE_INK) {
                        (heading)
                    }
                }
                @for (arrow, route) in edges.clone() {
                    @if arrow.on_cycle { (highlight(route)) }
                }
                @for (index, place) in layout.boxes.iter().enumerate() {
                    (self.event_box(index, place))
                }
                // The cycle's edges are the first, and are drawn last, over the others.
                @for (arrow, route) in edges.clone().rev() { (edge(arrow, route)) }
                @for (arrow, route) in edges { (label(arrow, route)) }
            }
        };
        markup.into_string()
    }

    /// The box of the node at an index, with its text.
    fn event_box(&self, index: usize, place: &Rectangle) -> Markup {
        let node = &self.nodes[index];
        let is_on_cycle = self
            .arrows
            .iter()
            .any(|arrow| arrow.on_cycle && (arrow.from == index || arrow.to == index));
        let fill = if is_on_cycle { "#fffbeb" } else { "#f6f7f9" };
        let stroke = if is_on_cycle { INK } else { "#9aa3b2" };
        let radius = if node.is_fence { 15 } else { 5 };
        let dashes = node.is_fence.then_some("4 3");
        let left = rounded(place.centre.x - place.width / 2.0);
        let top = place.centre.y - BOX_HEIGHT / 2.0;
        html! {
            rect x=(left) y=(top) width=(rounded(place.width)) height=(BOX_HEIGHT) rx=(radius)
                fill=(fill) stroke=(stroke) stroke-dasharray=[dashes] {}
            text x=(rounded(place.centre.x)) y=(place.centre.y + BOX_BASELINE)
                font-size="13" font-family=(MONO) {
                (node.label)
            }
        }
    }
}
