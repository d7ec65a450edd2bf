//! Decides, on the grid, which way each edge of a picture goes, so that none runs through a box.
//!
//! Boxes stand in columns, with a gutter between each two. An edge to the next box down is a
//! straight line. Any other edge within a column loops out into a gutter. One between neighbouring
//! columns crosses their gutter. One between columns further apart goes down a gutter, along a lane
//! under all the boxes, and up another.

use super::{Arrow, Picture};
use itertools::Itertools;
use std::ops::RangeInclusive;

/// The row of the lanes, which is under every box.
pub(super) const BOTTOM_ROW: usize = usize::MAX;

/// A side of a box or of a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Left,
    Right,
}

impl Side {
    fn opposite(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }

    /// The direction on the page in which it lies.
    pub fn sign(self) -> f64 {
        match self {
            Self::Left => -1.0,
            Self::Right => 1.0,
        }
    }
}

/// One of the two ends of an edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ArrowEnd {
    Tail,
    Head,
}

impl ArrowEnd {
    pub const BOTH: [Self; 2] = [Self::Tail, Self::Head];

    pub fn opposite(self) -> Self {
        match self {
            Self::Tail => Self::Head,
            Self::Head => Self::Tail,
        }
    }
}

/// Something for each end of an edge.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Ends<T> {
    pub tail: T,
    pub head: T,
}

impl<T: Copy> Ends<T> {
    fn both(value: T) -> Self {
        Self {
            tail: value,
            head: value,
        }
    }

    pub fn at(self, end: ArrowEnd) -> T {
        match end {
            ArrowEnd::Tail => self.tail,
            ArrowEnd::Head => self.head,
        }
    }
}

/// The way that an edge goes, with the sides at which it meets its boxes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    /// Straight to the next box down.
    Down,
    /// Straight to a box of a neighbouring column.
    Across(Ends<Side>),
    /// Out into a gutter, and back to the same column.
    Loop(Side),
    /// Under the columns in between.
    Under(Ends<Side>),
}

impl Way {
    /// The side at which one end meets its box. An edge that goes straight down uses neither.
    pub fn side(self, end: ArrowEnd) -> Option<Side> {
        match self {
            Self::Down => None,
            Self::Loop(side) => Some(side),
            Self::Across(sides) | Self::Under(sides) => Some(sides.at(end)),
        }
    }

    /// Whether it runs along a gutter, and so needs a track there.
    pub fn uses_tracks(self) -> bool {
        matches!(self, Self::Loop(_) | Self::Under(_))
    }
}

/// An edge's course on the grid.
#[derive(Clone, Copy)]
pub(super) struct Course {
    /// Its boxes, by their positions in the picture's list.
    pub nodes: Ends<usize>,
    pub way: Way,
    /// The track on which it runs along a gutter, counted from the column of each end.
    pub tracks: Ends<usize>,
}

/// A stretch of a track that some edge runs along.
struct Stretch {
    column: usize,
    side: Side,
    track: usize,
    rows: RangeInclusive<usize>,
}

/// The stretches that are taken so far.
#[derive(Default)]
struct Gutters(Vec<Stretch>);

impl Gutters {
    /// Takes the track nearest to one side of a column that is free along these rows.
    fn take(&mut self, column: usize, side: Side, rows: RangeInclusive<usize>) -> usize {
        let is_taken = |track: usize| {
            self.0.iter().any(|other| {
                let is_same = other.column == column && other.side == side && other.track == track;
                is_same && other.rows.start() <= rows.end() && rows.start() <= other.rows.end()
            })
        };
        let mut track = 0;
        while is_taken(track) {
            track += 1;
        }
        self.0.push(Stretch {
            column,
            side,
            track,
            rows,
        });
        track
    }
}

impl Picture {
    /// The course of each arrow.
    pub(super) fn courses(&self) -> Vec<Course> {
        let course_of = |arrow: &Arrow| Course {
            nodes: Ends {
                tail: arrow.from,
                head: arrow.to,
            },
            way: self.way(arrow),
            tracks: Ends::default(),
        };
        let mut courses = self.arrows.iter().map(course_of).collect_vec();

        // Loops choose first, and the shortest first of all, so that they nest.
        let priority = |course: &&mut Course| {
            let is_loop = matches!(course.way, Way::Loop(_));
            (!is_loop, course.nodes.tail.abs_diff(course.nodes.head))
        };
        let mut gutters = Gutters::default();
        for course in courses.iter_mut().sorted_by_key(priority) {
            let from = &self.nodes[course.nodes.tail];
            let to = &self.nodes[course.nodes.head];
            match course.way {
                Way::Loop(side) => {
                    let rows = from.row.min(to.row)..=from.row.max(to.row);
                    course.tracks = Ends::both(gutters.take(from.column, side, rows));
                }
                Way::Under(sides) => {
                    course.tracks.tail =
                        gutters.take(from.column, sides.tail, from.row..=BOTTOM_ROW);
                    course.tracks.head = gutters.take(to.column, sides.head, to.row..=BOTTOM_ROW);
                }
                Way::Down | Way::Across(_) => {}
            }
        }
        courses
    }

    fn way(&self, arrow: &Arrow) -> Way {
        let from = &self.nodes[arrow.from];
        let to = &self.nodes[arrow.to];
        let towards = if to.column > from.column {
            Side::Right
        } else {
            Side::Left
        };
        match from.column.abs_diff(to.column) {
            0 if arrow.label == "po" && to.row == from.row + 1 => Way::Down,
            0 => Way::Loop(self.outer_side(from.column).unwrap_or(Side::Right)),
            1 => Way::Across(Ends {
                tail: towards,
                head: towards.opposite(),
            }),
            _ => Way::Under(Ends {
                tail: self.outer_side(from.column).unwrap_or(towards),
                head: self.outer_side(to.column).unwrap_or(towards.opposite()),
            }),
        }
    }

    /// The side of the first or the last column that faces no other, and so has room to spare.
    fn outer_side(&self, column: usize) -> Option<Side> {
        if column == 0 {
            Some(Side::Left)
        } else if column == self.columns.len() - 1 {
            Some(Side::Right)
        } else {
            None
        }
    }
}
