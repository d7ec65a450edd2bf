//! Where each instance of each location lies.
//!
//! Location `l` of instance `i` is at `locations[l] + i * stride`. Only `locations` is compiled
//! into code, so the layouts that differ in their stride share it.

use std::ops::Range;

use super::arena::page_size;
use crate::settings::Layout;
use crate::subject::Subject;

/// The most instances that are reset, run and tallied in one go. They should fit a core's own
/// caches.
pub const SWEEP: usize = 2048;
/// The room for all the instances of one location, unless it is a large array.
const AREA: usize = 64 << 10;
/// The instances of a sweep when each has guard pages.
const GUARDED_SWEEP: usize = 32;

/// A choice of offsets for the locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// Each location has an area of its own.
    Apart,
    /// An instance's locations are side by side.
    Together,
    /// Each starts just after a guard page.
    AfterGuard,
    /// Each ends just before one.
    BeforeGuard,
}

/// A layout, worked out for one test and one size of batch.
#[derive(Clone, Debug)]
pub struct Geometry {
    pub region: Region,
    /// The offset of each location in the first instance.
    pub locations: Vec<usize>,
    /// The distance between instances in a batch.
    pub stride: usize,
    /// The distance between batches, which never share a cache line.
    pub pitch: usize,
    /// The instances in a batch.
    pub batch: usize,
    /// The instances in a sweep: whole batches.
    pub sweep: usize,
}

/// The size of each location, rounded up so that copies side by side stay aligned.
fn sizes(subject: &Subject) -> impl Iterator<Item = usize> {
    subject
        .program
        .locations
        .iter()
        .map(|location| (location.size() as usize).next_power_of_two())
}

fn largest(subject: &Subject) -> usize {
    sizes(subject).max().unwrap_or(8)
}

fn area(subject: &Subject) -> usize {
    AREA.max(16 * largest(subject))
}

/// The distance between guarded instances: their pages and a guard.
fn guarded_stride(subject: &Subject) -> usize {
    largest(subject).next_multiple_of(page_size()) + page_size()
}

impl Geometry {
    /// How many bytes the locations need under any layout.
    pub fn extent(subject: &Subject) -> usize {
        let each = if subject.strays {
            GUARDED_SWEEP * guarded_stride(subject)
        } else {
            2 * area(subject)
        };
        (subject.program.locations.len() + 1) * each
    }

    /// The pages that no access may touch.
    pub fn guards(subject: &Subject) -> impl Iterator<Item = Range<usize>> {
        let end = if subject.strays {
            Geometry::extent(subject)
        } else {
            0
        };
        (0..end)
            .step_by(guarded_stride(subject))
            .map(|start| start..start + page_size())
    }

    /// The layout of listings and exports, which is the same on any machine.
    pub fn portable(subject: &Subject) -> Geometry {
        Geometry::apart(subject, largest(subject), 1)
    }

    /// A test that may stray gets guard pages whatever the layout, on the side that `trial`'s
    /// parity picks.
    pub fn new(subject: &Subject, layout: Layout, batch: usize, trial: u64) -> Geometry {
        let (line, size, count) = (
            subject.encoder.conventions().cache_line,
            largest(subject),
            sizes(subject).count(),
        );
        if subject.strays {
            let (stride, batch) = (guarded_stride(subject), batch.min(GUARDED_SWEEP));
            let region = if trial.is_multiple_of(2) {
                Region::BeforeGuard
            } else {
                Region::AfterGuard
            };
            let place = |(index, location): (usize, &litmuskit_arch::Location)| {
                let inset = if region == Region::AfterGuard {
                    page_size()
                } else {
                    stride - location.size() as usize
                };
                index * GUARDED_SWEEP * stride + inset
            };
            let locations = subject
                .program
                .locations
                .iter()
                .enumerate()
                .map(place)
                .collect();
            let sweep = GUARDED_SWEEP / batch * batch;
            return Geometry {
                region,
                locations,
                stride,
                pitch: batch * stride,
                batch,
                sweep,
            };
        }
        match layout {
            Layout::Packed => Geometry::apart(subject, size, batch),
            Layout::Sparse => Geometry::apart(subject, size.max(line / 2), batch),
            // Side by side, an address past one location could not be told from an address of the
            // next.
            Layout::Together if count * size <= line && !subject.addresses.are_seen => {
                let locations = (0..count).map(|index| index * size).collect();
                Geometry {
                    region: Region::Together,
                    locations,
                    ..Geometry::apart(subject, line, batch)
                }
            }
            Layout::Line | Layout::Together => Geometry::apart(subject, size.max(line), batch),
        }
    }

    fn apart(subject: &Subject, stride: usize, batch: usize) -> Geometry {
        let (line, area) = (subject.encoder.conventions().cache_line, area(subject));
        let batch = batch.min(area / stride);
        // Processors fetch lines in pairs.
        let pitch = (batch * stride).next_multiple_of(2 * line);
        // Areas start at different places in a page, or a load would seem to depend on a store to
        // another location.
        let start = |index: usize| index * 2 * area + index * 11 % 32 * 2 * line;
        let locations = (0..subject.program.locations.len()).map(start).collect();
        let sweep = (area / pitch).min(SWEEP / batch) * batch;
        Geometry {
            region: Region::Apart,
            locations,
            stride,
            pitch,
            batch,
            sweep,
        }
    }

    /// The batches of a sweep of `count` instances: the offset of each in memory, and its
    /// instances.
    pub fn batches(&self, count: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        let starts = (0..count).step_by(self.batch).enumerate();
        starts
            .map(move |(number, start)| (number * self.pitch, start..count.min(start + self.batch)))
    }

    /// The offset in memory of an instance.
    pub fn instance(&self, index: usize) -> usize {
        index / self.batch * self.pitch + index % self.batch * self.stride
    }

    /// Calls `visit` with the index and the offset in memory of each of `count` instances.
    #[inline(always)]
    pub fn each(&self, count: usize, mut visit: impl FnMut(usize, usize)) {
        for (start, instances) in self.batches(count) {
            instances
                .enumerate()
                .for_each(|(n, index)| visit(index, start + n * self.stride));
        }
    }
}
