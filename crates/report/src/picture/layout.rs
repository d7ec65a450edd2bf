//! Places a picture's boxes, and routes its edges so that none runs through a box.
//!
//! Boxes stand in columns, with a gutter between each two. An edge to the next box down is a
//! straight line. Any other edge within a column loops out into a gutter. One between neighbouring
//! columns crosses their gutter. One between columns further apart goes down a gutter, along a lane
//! under all the boxes, and up another.

use super::{Arrow, Picture};
use itertools::Itertools;

pub(super) type Point = [f64; 2];

pub(super) const BOX_HEIGHT: f64 = 30.0;
const ROW_PITCH: f64 = 74.0;
const TOP: f64 = 96.0;
const MARGIN: f64 = 16.0;
/// The distance between edges that run side by side.
const TRACK: f64 = 13.0;
/// The width of a letter of a box's text, of a label, and of the title.
const LETTERS: [f64; 3] = [7.9, 7.4, 9.8];

#[derive(Clone, Copy, Debug)]
pub(super) struct Rectangle {
    pub centre: Point,
    pub size: Point,
}

impl Rectangle {
    pub fn overlaps(&self, other: &Self) -> bool {
        (0..2).all(|axis| {
            2.0 * (self.centre[axis] - other.centre[axis]).abs()
                < self.size[axis] + other.size[axis]
        })
    }
}

/// An edge's corners from its start to its end, and the centre of its label.
pub(super) struct Route {
    pub points: Vec<Point>,
    pub label: Point,
}

pub(super) struct Layout {
    pub size: Point,
    /// The middle of each column.
    pub columns: Vec<f64>,
    pub boxes: Vec<Rectangle>,
    pub routes: Vec<Route>,
}

/// The side of a box: -1 is the left, 1 the right.
type Side = i8;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Down,
    /// It leaves on the first side and arrives on the second.
    Across(Side, Side),
    Loop(Side),
    Under(Side, Side),
}

impl Way {
    fn sides(self) -> Option<[Side; 2]> {
        match self {
            Self::Down => None,
            Self::Loop(side) => Some([side; 2]),
            Self::Across(leaves, arrives) | Self::Under(leaves, arrives) => Some([leaves, arrives]),
        }
    }
}

fn text_width(text: &str, letter: f64) -> f64 {
    text.chars().count() as f64 * letter
}

impl Picture {
    fn way(&self, arrow: &Arrow) -> Way {
        let (from, to, last) = (
            &self.nodes[arrow.from],
            &self.nodes[arrow.to],
            self.columns.len() - 1,
        );
        let towards: Side = if to.column > from.column { 1 } else { -1 };
        // The outer sides of the first and last columns are free of other edges.
        let outer = |column: usize, inner: Side| match column {
            0 => -1,
            _ if column == last => 1,
            _ => inner,
        };
        match from.column.abs_diff(to.column) {
            0 if arrow.label == "po" && to.row == from.row + 1 => Way::Down,
            0 => Way::Loop(outer(from.column, 1)),
            1 => Way::Across(towards, -towards),
            _ => Way::Under(outer(from.column, towards), outer(to.column, -towards)),
        }
    }

    /// For each end of each edge that runs down a gutter, its track there, counted from its column.
    fn tracks(&self, ways: &[Way]) -> Vec<[usize; 2]> {
        let mut taken: Vec<(usize, Side, usize, [usize; 2])> = Vec::new();
        let mut take = |column: usize, side: Side, rows: [usize; 2]| {
            let is_free = |track: &usize| {
                !taken.iter().any(|own| {
                    (own.0, own.1, own.2) == (column, side, *track)
                        && own.3[0] <= rows[1]
                        && rows[0] <= own.3[1]
                })
            };
            let track = (0..=taken.len()).find(is_free).unwrap_or_default();
            taken.push((column, side, track, rows));
            track
        };
        let mut tracks = vec![[0; 2]; ways.len()];
        let length = |index: usize| {
            (
                ways[index] != Way::Loop(1) && ways[index] != Way::Loop(-1),
                self.arrows[index].from.abs_diff(self.arrows[index].to),
            )
        };
        for index in (0..ways.len()).sorted_by_key(|&index| length(index)) {
            let (from, to) = (
                &self.nodes[self.arrows[index].from],
                &self.nodes[self.arrows[index].to],
            );
            tracks[index] = match ways[index] {
                Way::Loop(side) => {
                    [take(
                        from.column,
                        side,
                        [from.row.min(to.row), from.row.max(to.row)],
                    ); 2]
                }
                Way::Under(leaves, arrives) => [
                    take(from.column, leaves, [from.row, usize::MAX]),
                    take(to.column, arrives, [to.row, usize::MAX]),
                ],
                _ => [0; 2],
            };
        }
        tracks
    }

    pub(super) fn layout(&self) -> Layout {
        let ways = self
            .arrows
            .iter()
            .map(|arrow| self.way(arrow))
            .collect_vec();
        let tracks = self.tracks(&ways);
        // How far a track is from its column. Labels of loops sit on their tracks, so those are
        // further apart.
        let reach = |track: usize| 26.0 + 2.2 * TRACK * track as f64;
        let room = |column: usize, side: Side| {
            let ends = itertools::izip!(&self.arrows, &ways, &tracks)
                .filter(|(_, way, _)| matches!(way, Way::Loop(_) | Way::Under(..)));
            let uses = ends.flat_map(|(arrow, way, tracks)| {
                let end = |(node, end): (usize, usize)| {
                    (self.nodes[node].column == column && way.sides()?[end] == side)
                        .then(|| reach(tracks[end]) + text_width(&arrow.label, LETTERS[1]) / 2.0)
                };
                [(arrow.from, 0), (arrow.to, 1)].map(end)
            });
            uses.flatten().fold(0.0, f64::max)
        };
        let (mut right, mut columns, mut widths) = (MARGIN, Vec::new(), Vec::new());
        for column in 0..self.columns.len() {
            let labels = self
                .nodes
                .iter()
                .filter(|node| node.column == column)
                .map(|node| text_width(&node.label, LETTERS[0]));
            let width = labels.fold(60.0, f64::max) + 22.0;
            let left = right + room(column, -1) + if column > 0 { 96.0 } else { 0.0 };
            columns.push(left + width / 2.0);
            widths.push(width);
            right = left + width + room(column, 1);
        }
        let heading =
            text_width(&self.title, LETTERS[2]).max(text_width(&self.caption, LETTERS[1]));
        let width = (right + MARGIN).max(heading + 2.0 * MARGIN);
        columns
            .iter_mut()
            .for_each(|middle| *middle += (width - right - MARGIN) / 2.0);
        let place = |node: &super::Node| Rectangle {
            centre: [columns[node.column], TOP + ROW_PITCH * node.row as f64],
            size: [widths[node.column], BOX_HEIGHT],
        };
        let boxes = self.nodes.iter().map(place).collect_vec();
        let mut bottom =
            boxes.iter().map(|own| own.centre[1]).fold(TOP, f64::max) + BOX_HEIGHT / 2.0;
        let (mut routes, mut occupied) = (Vec::new(), boxes.clone());
        let ends = (0..ways.len())
            .map(|index| [0, 1].map(|end| self.port(&ways, &boxes, index, end)))
            .collect_vec();
        let straight = ends
            .iter()
            .zip(&ways)
            .filter(|(_, way)| matches!(way, Way::Across(..)));
        occupied.extend(
            straight
                .tuple_combinations()
                .filter_map(|((a, _), (b, _))| crossing(*a, *b)),
        );
        for (index, arrow) in self.arrows.iter().enumerate() {
            let [start, end] = ends[index];
            let beside = |port: Point, side: Side, end: usize| {
                port[0] + f64::from(side) * reach(tracks[index][end])
            };
            let points = match ways[index] {
                Way::Down | Way::Across(..) => vec![start, end],
                Way::Loop(side) => {
                    vec![
                        start,
                        [beside(start, side, 0), start[1]],
                        [beside(start, side, 0), end[1]],
                        end,
                    ]
                }
                Way::Under(leaves, arrives) => {
                    bottom += 1.8 * TRACK;
                    let (down, up) = (beside(start, leaves, 0), beside(end, arrives, 1));
                    vec![
                        start,
                        [down, start[1]],
                        [down, bottom],
                        [up, bottom],
                        [up, end[1]],
                        end,
                    ]
                }
            };
            let label = place_label(&points, &arrow.label, ways[index], &mut occupied);
            routes.push(Route { points, label });
        }
        Layout {
            size: [width, bottom + MARGIN + 4.0],
            columns,
            boxes,
            routes,
        }
    }

    /// Where an end of an edge meets its box. The edges on one side are spread out, in the order of
    /// their other ends.
    fn port(&self, ways: &[Way], boxes: &[Rectangle], index: usize, end: usize) -> Point {
        let node = |index: usize, end: usize| [self.arrows[index].from, self.arrows[index].to][end];
        let Rectangle {
            centre: [x, y],
            size,
        } = boxes[node(index, end)];
        let Some(side) = ways[index].sides().map(|sides| sides[end]) else {
            return [x, y + if end == 0 { size[1] } else { -size[1] } / 2.0];
        };
        let shares = |&(other, own): &(usize, usize)| {
            node(other, own) == node(index, end)
                && ways[other].sides().is_some_and(|sides| sides[own] == side)
        };
        let far_row = |&(other, own): &(usize, usize)| {
            if matches!(ways[other], Way::Under(..)) {
                usize::MAX
            } else {
                self.nodes[node(other, 1 - own)].row
            }
        };
        let ends = (0..ways.len())
            .cartesian_product(0..2)
            .filter(shares)
            .sorted_by_key(far_row)
            .collect_vec();
        let rank = ends
            .iter()
            .position(|&own| own == (index, end))
            .unwrap_or_default();
        let pitch = ((size[1] - 8.0) / (ends.len().max(2) - 1) as f64).min(TRACK);
        [
            x + f64::from(side) * size[0] / 2.0,
            y + pitch * (rank as f64 - (ends.len() - 1) as f64 / 2.0),
        ]
    }
}

/// The space around the point where two straight edges cross, if they do.
fn crossing([a, b]: [Point; 2], [c, d]: [Point; 2]) -> Option<Rectangle> {
    let area = |p: Point, q: Point, r: Point| {
        (q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0])
    };
    let (from, to) = (area(c, d, a), area(c, d, b));
    let centre = [0, 1].map(|axis| a[axis] + from / (from - to) * (b[axis] - a[axis]));
    (from * to < 0.0 && area(a, b, c) * area(a, b, d) < 0.0).then_some(Rectangle {
        centre,
        size: [14.0, 18.0],
    })
}

/// Puts a label on the middle leg of its edge, where it covers no box, crossing or other label if
/// it can.
fn place_label(points: &[Point], label: &str, way: Way, occupied: &mut Vec<Rectangle>) -> Point {
    let (start, end) = (points[points.len() / 2 - 1], points[points.len() / 2]);
    let size = [text_width(label, LETTERS[1]) + 4.0, 14.0];
    let shift = if way == Way::Down {
        size[0] / 2.0 + 6.0
    } else {
        0.0
    };
    let at = |t: f64| Rectangle {
        centre: [
            start[0] + t * (end[0] - start[0]) + shift,
            start[1] + t * (end[1] - start[1]),
        ],
        size,
    };
    let free = [0.5, 0.4, 0.3, 0.22, 0.6, 0.7, 0.8]
        .map(at)
        .into_iter()
        .find(|own| !occupied.iter().any(|other| other.overlaps(own)));
    occupied.push_mut(free.unwrap_or(at(0.5))).centre
}
