//! Gives a picture's boxes, edges and labels their places on the page. Lengths are in pixels, and
//! `y` grows downwards.

use super::routes::{ArrowEnd, BOTTOM_ROW, Course, Ends, Side, Way};
use super::{EventBox, Picture};
use itertools::{Itertools, iproduct};

pub(super) const BOX_HEIGHT: f64 = 30.0;
/// A box has room for at least this much text, and this much more than its text needs.
const LEAST_TEXT_WIDTH: f64 = 60.0;
const BOX_PADDING: f64 = 22.0;
/// The distance from the middle of one row to the middle of the next.
const ROW_PITCH: f64 = 74.0;
/// The middle of the first row.
const TOP: f64 = 96.0;
const MARGIN: f64 = 16.0;
/// What the bottom margin has more than the others, since a label may hang into it.
const LABEL_OVERHANG: f64 = 4.0;
/// The width of a gutter, besides its tracks.
const GUTTER: f64 = 96.0;

/// The greatest distance between edges that meet one side of a box.
const PORT_PITCH: f64 = 13.0;
/// How much of a box's height, at its two corners together, no edge meets.
const CORNERS: f64 = 8.0;
/// The distance from a column to its first track.
const FIRST_TRACK: f64 = 26.0;
/// The distance between tracks, which leaves room for the labels that sit on them.
const TRACK_PITCH: f64 = 2.2 * PORT_PITCH;
/// The distance between the lanes under the boxes.
const LANE_PITCH: f64 = 1.8 * PORT_PITCH;

/// The width of a letter in a box.
const BOX_LETTER: f64 = 7.9;
/// The width of a letter of a label or of the caption.
const LABEL_LETTER: f64 = 7.4;
const TITLE_LETTER: f64 = 9.8;
const LABEL_HEIGHT: f64 = 14.0;
const LABEL_PADDING: f64 = 4.0;
/// The distance from an edge that goes straight down to the label beside it.
const LABEL_GAP: f64 = 6.0;
/// How far along its line a label may stand, in order of preference.
const LABEL_POSITIONS: [f64; 7] = [0.5, 0.4, 0.3, 0.22, 0.6, 0.7, 0.8];
/// The size of the space around a crossing of edges that labels keep out of.
const CROSSING_WIDTH: f64 = 14.0;
const CROSSING_HEIGHT: f64 = 18.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    /// The point that is this share of the way to another.
    pub fn towards(self, other: Self, share: f64) -> Self {
        Self {
            x: self.x + share * (other.x - self.x),
            y: self.y + share * (other.y - self.y),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rectangle {
    pub centre: Point,
    pub width: f64,
    pub height: f64,
}

impl Rectangle {
    fn overlaps(&self, other: &Self) -> bool {
        let across = (self.centre.x - other.centre.x).abs();
        let down = (self.centre.y - other.centre.y).abs();
        2.0 * across < self.width + other.width && 2.0 * down < self.height + other.height
    }
}

/// An edge on the page.
pub(super) struct Route {
    /// Its start, its corners and its end.
    pub points: Vec<Point>,
    /// The centre of its label.
    pub label: Point,
}

/// A column on the page.
pub(super) struct ColumnPlace {
    pub middle: f64,
    /// That of each of its boxes.
    width: f64,
}

/// A picture on the page.
pub(super) struct Layout {
    pub width: f64,
    pub height: f64,
    pub columns: Vec<ColumnPlace>,
    /// One for each node.
    pub boxes: Vec<Rectangle>,
    /// One for each arrow.
    pub routes: Vec<Route>,
}

fn text_width(text: &str, letter: f64) -> f64 {
    text.chars().count() as f64 * letter
}

/// How far a track is from its column.
fn track_distance(track: usize) -> f64 {
    FIRST_TRACK + TRACK_PITCH * track as f64
}

impl Picture {
    pub(super) fn layout(&self) -> Layout {
        let courses = self.courses();
        let mut layout = self.place_columns(&courses);
        let place_box = |node: &EventBox| {
            let column = &layout.columns[node.column];
            Rectangle {
                centre: Point {
                    x: column.middle,
                    y: TOP + ROW_PITCH * node.row as f64,
                },
                width: column.width,
                height: BOX_HEIGHT,
            }
        };
        layout.boxes = self.nodes.iter().map(place_box).collect();
        self.place_edges(&courses, &mut layout);
        layout
    }

    /// A layout that has only its width and its columns so far.
    fn place_columns(&self, courses: &[Course]) -> Layout {
        let mut columns = Vec::new();
        // How far to the right the columns so far and their tracks reach.
        let mut right = MARGIN;
        for column in 0..self.columns.len() {
            let nodes = self.nodes.iter().filter(|node| node.column == column);
            let texts = nodes.map(|node| text_width(&node.label, BOX_LETTER));
            let width = texts.fold(LEAST_TEXT_WIDTH, f64::max) + BOX_PADDING;
            let mut left = right + self.room_beside(courses, column, Side::Left);
            if column > 0 {
                left += GUTTER;
            }
            let middle = left + width / 2.0;
            columns.push(ColumnPlace { middle, width });
            right = left + width + self.room_beside(courses, column, Side::Right);
        }

        // If the heading is wider than the columns, they are centred under it.
        let title = text_width(&self.title, TITLE_LETTER);
        let caption = text_width(&self.caption, LABEL_LETTER);
        let width = (right + MARGIN).max(title.max(caption) + 2.0 * MARGIN);
        for column in &mut columns {
            column.middle += (width - right - MARGIN) / 2.0;
        }
        Layout {
            width,
            height: 0.0,
            columns,
            boxes: Vec::new(),
            routes: Vec::new(),
        }
    }

    /// The width that the tracks on one side of a column need, with their labels.
    fn room_beside(&self, courses: &[Course], column: usize, side: Side) -> f64 {
        let mut room: f64 = 0.0;
        for (arrow, course) in self.arrows.iter().zip(courses) {
            for end in ArrowEnd::BOTH {
                let is_here = self.nodes[course.nodes.at(end)].column == column
                    && course.way.side(end) == Some(side);
                if is_here && course.way.uses_tracks() {
                    let half_label = text_width(&arrow.label, LABEL_LETTER) / 2.0;
                    room = room.max(track_distance(course.tracks.at(end)) + half_label);
                }
            }
        }
        room
    }

    /// Adds the routes to a layout that has its boxes, and with them its height.
    fn place_edges(&self, courses: &[Course], layout: &mut Layout) {
        let ports_of = |edge| Ends {
            tail: self.port(courses, &layout.boxes, edge, ArrowEnd::Tail),
            head: self.port(courses, &layout.boxes, edge, ArrowEnd::Head),
        };
        let ports = (0..courses.len()).map(ports_of).collect_vec();

        // Labels keep off the boxes, off the crossings of straight edges, and off each other.
        let mut occupied = layout.boxes.clone();
        let straight = std::iter::zip(courses, &ports)
            .filter(|(course, _)| matches!(course.way, Way::Across(_)))
            .map(|(_, &line)| line);
        for (one, other) in straight.tuple_combinations() {
            if let Some(crossing) = crossing(one, other) {
                occupied.push(crossing);
            }
        }

        let rows = layout.boxes.iter().map(|place| place.centre.y);
        let mut bottom = rows.fold(TOP, f64::max) + BOX_HEIGHT / 2.0;
        for (arrow, course, &ports) in itertools::izip!(&self.arrows, courses, &ports) {
            if matches!(course.way, Way::Under(_)) {
                bottom += LANE_PITCH;
            }
            let points = points_of(course, ports, bottom);
            let label = place_label(&points, &arrow.label, course.way, &occupied);
            occupied.push(label);
            layout.routes.push(Route {
                points,
                label: label.centre,
            });
        }
        layout.height = bottom + MARGIN + LABEL_OVERHANG;
    }

    /// Where an end of the edge at an index meets its box. The edges on one side are spread out, in
    /// the order of their other ends.
    fn port(&self, courses: &[Course], boxes: &[Rectangle], edge: usize, end: ArrowEnd) -> Point {
        let node = courses[edge].nodes.at(end);
        let Rectangle {
            centre,
            width,
            height,
        } = boxes[node];
        let Some(side) = courses[edge].way.side(end) else {
            let y = match end {
                ArrowEnd::Tail => centre.y + height / 2.0,
                ArrowEnd::Head => centre.y - height / 2.0,
            };
            return Point { y, ..centre };
        };

        let is_on_this_side = |&(edge, end): &(usize, ArrowEnd)| {
            courses[edge].nodes.at(end) == node && courses[edge].way.side(end) == Some(side)
        };
        let far_row = |&(edge, end): &(usize, ArrowEnd)| match courses[edge].way {
            Way::Under(_) => BOTTOM_ROW,
            _ => self.nodes[courses[edge].nodes.at(end.opposite())].row,
        };
        let ends = iproduct!(0..courses.len(), ArrowEnd::BOTH)
            .filter(is_on_this_side)
            .sorted_by_key(far_row)
            .collect_vec();
        let rank = ends.iter().position(|&other| other == (edge, end));
        let gaps = ends.len() - 1;
        let pitch = ((height - CORNERS) / gaps.max(1) as f64).min(PORT_PITCH);
        let from_middle = rank.unwrap_or_default() as f64 - gaps as f64 / 2.0;
        Point {
            x: centre.x + side.sign() * width / 2.0,
            y: centre.y + pitch * from_middle,
        }
    }
}

/// The start, corners and end of an edge. If it goes under the boxes, it does so at height `lane`.
fn points_of(course: &Course, ports: Ends<Point>, lane: f64) -> Vec<Point> {
    let Ends { tail, head } = ports;
    let track_beside = |end: ArrowEnd, side: Side| {
        ports.at(end).x + side.sign() * track_distance(course.tracks.at(end))
    };
    match course.way {
        Way::Down | Way::Across(_) => vec![tail, head],
        Way::Loop(side) => {
            let x = track_beside(ArrowEnd::Tail, side);
            vec![tail, Point { x, ..tail }, Point { x, ..head }, head]
        }
        Way::Under(sides) => {
            let down = track_beside(ArrowEnd::Tail, sides.tail);
            let up = track_beside(ArrowEnd::Head, sides.head);
            vec![
                tail,
                Point { x: down, ..tail },
                Point { x: down, y: lane },
                Point { x: up, y: lane },
                Point { x: up, ..head },
                head,
            ]
        }
    }
}

/// How far a point is from a line, times the line's length. The sign tells the side.
fn offset_from(line: Ends<Point>, point: Point) -> f64 {
    let Ends { tail, head } = line;
    (head.x - tail.x) * (point.y - tail.y) - (head.y - tail.y) * (point.x - tail.x)
}

/// The space around the point where two straight edges cross, if they do.
fn crossing(one: Ends<Point>, other: Ends<Point>) -> Option<Rectangle> {
    // They cross if each has its ends on opposite sides of the other.
    let tail_offset = offset_from(other, one.tail);
    let head_offset = offset_from(other, one.head);
    let one_straddles = tail_offset * head_offset < 0.0;
    let other_straddles = offset_from(one, other.tail) * offset_from(one, other.head) < 0.0;
    if !one_straddles || !other_straddles {
        return None;
    }
    let share = tail_offset / (tail_offset - head_offset);
    Some(Rectangle {
        centre: one.tail.towards(one.head, share),
        width: CROSSING_WIDTH,
        height: CROSSING_HEIGHT,
    })
}

/// A place for a label on the middle leg of its edge, where it covers nothing that is `occupied` if
/// it can.
fn place_label(points: &[Point], label: &str, way: Way, occupied: &[Rectangle]) -> Rectangle {
    let start = points[points.len() / 2 - 1];
    let end = points[points.len() / 2];
    let width = text_width(label, LABEL_LETTER) + LABEL_PADDING;
    let places = LABEL_POSITIONS.map(|share| {
        let mut centre = start.towards(end, share);
        if way == Way::Down {
            centre.x += width / 2.0 + LABEL_GAP;
        }
        Rectangle {
            centre,
            width,
            height: LABEL_HEIGHT,
        }
    });
    let is_free = |place: &Rectangle| !occupied.iter().any(|other| other.overlaps(place));
    places.into_iter().find(is_free).unwrap_or(places[0])
}
