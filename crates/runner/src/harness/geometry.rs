//! Where each instance of each location lies.
//!
//! Location `l` of the `i`th instance of a batch is at `locations[l] + i * stride`. Only
//! `locations` is compiled into code, so the layouts that differ in their stride share it.

use std::ops::Range;

use litmuskit_emit::{Areas, Prepared};

use crate::settings::Layout;

/// The most instances that are reset, run and tallied in one go. They should fit a core's own
/// caches.
pub const SWEEP: usize = 2048;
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

/// What all the layouts of one test on this machine have in common.
pub struct LayoutBasis<'a> {
    prepared: &'a Prepared,
    areas: Areas,
    /// The size of a page.
    page: usize,
    /// The size of a cache line.
    line: usize,
}

impl<'a> LayoutBasis<'a> {
    pub fn new(prepared: &'a Prepared, page: usize) -> Self {
        LayoutBasis {
            prepared,
            areas: Areas::of(prepared),
            page,
            line: prepared.cache_line,
        }
    }

    /// How many bytes the locations need under any layout.
    pub fn extent(&self) -> usize {
        if !self.prepared.strays {
            return self.areas.extent();
        }
        // The room of one more location gives the last its closing guard.
        (self.areas.starts.len() + 1) * GUARDED_SWEEP * self.guarded_stride()
    }

    /// The pages that no access may touch.
    pub fn guards(&self) -> Vec<Range<usize>> {
        if !self.prepared.strays {
            return Vec::new();
        }
        let starts = (0..self.extent()).step_by(self.guarded_stride());
        starts.map(|start| start..start + self.page).collect()
    }

    /// The distance between guarded instances: a guard, and then their own pages.
    fn guarded_stride(&self) -> usize {
        self.page + self.areas.largest_location.next_multiple_of(self.page)
    }

    /// Lays batches of up to `batch` instances out. A test that may stray gets guard pages whatever
    /// the layout, on the side that the parity of the trial's number picks.
    pub fn lay_out(&self, layout: Layout, batch: usize, trial: u64) -> Geometry {
        if self.prepared.strays {
            let region = if trial.is_multiple_of(2) {
                Region::BeforeGuard
            } else {
                Region::AfterGuard
            };
            return self.guarded(region, batch);
        }
        let size = self.areas.largest_location;
        match layout {
            Layout::Packed => self.apart(size, batch),
            Layout::Sparse => self.apart(size.max(self.line / 2), batch),
            Layout::Together if self.may_lie_together() => self.together(batch),
            Layout::Line | Layout::Together => self.apart(size.max(self.line), batch),
        }
    }

    fn may_lie_together(&self) -> bool {
        let fits_a_line = self.areas.starts.len() * self.areas.largest_location <= self.line;
        // Side by side, an address past one location could not be told from an address of the next.
        fits_a_line && !self.prepared.addresses.are_seen
    }

    fn apart(&self, stride: usize, batch: usize) -> Geometry {
        let batch = batch.min(self.areas.size / stride);
        // Processors fetch lines in pairs.
        let pitch = (batch * stride).next_multiple_of(2 * self.line);
        let batches = (self.areas.size / pitch).min(SWEEP / batch);
        Geometry {
            region: Region::Apart,
            locations: self.areas.starts.clone(),
            stride,
            pitch,
            batch,
            sweep: batches * batch,
        }
    }

    fn together(&self, batch: usize) -> Geometry {
        let indices = 0..self.areas.starts.len();
        let locations = indices.map(|index| index * self.areas.largest_location);
        Geometry {
            region: Region::Together,
            locations: locations.collect(),
            ..self.apart(self.line, batch)
        }
    }

    fn guarded(&self, region: Region, batch: usize) -> Geometry {
        let stride = self.guarded_stride();
        let batch = batch.min(GUARDED_SWEEP);
        let mut locations = Vec::new();
        for (index, location) in self.prepared.program.locations.iter().enumerate() {
            let inset = if region == Region::AfterGuard {
                self.page
            } else {
                stride - location.size() as usize
            };
            locations.push(index * GUARDED_SWEEP * stride + inset);
        }
        Geometry {
            region,
            locations,
            stride,
            pitch: batch * stride,
            batch,
            sweep: GUARDED_SWEEP / batch * batch,
        }
    }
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

/// The instances that run between two barriers.
pub struct InstanceBatch {
    /// The offset in memory of the first.
    pub offset: usize,
    /// Their indices in the sweep.
    pub instances: Range<usize>,
}

impl Geometry {
    /// The batches of a sweep of `count` instances.
    pub fn batches(&self, count: usize) -> impl Iterator<Item = InstanceBatch> {
        let firsts = (0..count).step_by(self.batch);
        firsts
            .enumerate()
            .map(move |(number, first)| InstanceBatch {
                offset: number * self.pitch,
                instances: first..count.min(first + self.batch),
            })
    }

    /// The offset in memory of an instance.
    pub fn instance(&self, index: usize) -> usize {
        let batch_number = index / self.batch;
        let within_batch = index % self.batch;
        batch_number * self.pitch + within_batch * self.stride
    }

    /// Calls `visit` with the index and the offset in memory of each of `count` instances.
    #[inline(always)]
    pub fn each(&self, count: usize, mut visit: impl FnMut(usize, usize)) {
        for batch in self.batches(count) {
            for (within_batch, index) in batch.instances.enumerate() {
                visit(index, batch.offset + within_batch * self.stride);
            }
        }
    }
}
