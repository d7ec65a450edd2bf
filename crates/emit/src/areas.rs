//! The layout of memory in which each location has an *area* of its own for all its instances.
//!
//! Listings and exports always use it, since it is the same on any machine. The runner uses it too,
//! unless its tuner puts locations side by side or the test needs guard pages.

use crate::Prepared;

/// The room for all the instances of one location, unless it is a large array.
const USUAL_AREA_BYTES: usize = 64 << 10;
/// An area holds at least this many instances of the largest location.
const FEWEST_INSTANCES: usize = 16;
/// The size that is assumed for the locations of a test which has none.
const DEFAULT_LOCATION_BYTES: usize = 8;

/// The start of each area is moved on by up to this many pairs of cache lines.
const STAGGER_PLACES: usize = 32;
/// How far apart in those places two neighbouring areas are. It is odd, so all of them are used.
const STAGGER_STEP: usize = 11;

/// The areas of one test.
#[derive(Clone, Debug)]
pub struct Areas {
    /// The size of the largest location, rounded up so that copies side by side stay aligned.
    pub largest_location: usize,
    /// The size of each area.
    pub size: usize,
    /// The offset of each location's area.
    pub starts: Vec<usize>,
}

impl Areas {
    /// Lays a test's locations out.
    pub fn of(prepared: &Prepared) -> Areas {
        Self::of_size(prepared, USUAL_AREA_BYTES)
    }

    /// The same with areas of another size, which is a power of two, unless a location needs more.
    pub(crate) fn of_size(prepared: &Prepared, least_size: usize) -> Areas {
        let locations = &prepared.program.locations;
        let largest_location = locations
            .iter()
            .map(|location| (location.size() as usize).next_power_of_two())
            .max()
            .unwrap_or(DEFAULT_LOCATION_BYTES);
        let size = least_size.max(FEWEST_INSTANCES * largest_location);

        // Areas start at different places in a page, or a load would seem to depend on a store to
        // another location. A gap of a whole area after each leaves room for that.
        let line_pair = 2 * prepared.cache_line;
        let mut starts = Vec::with_capacity(locations.len());
        for index in 0..locations.len() {
            let stagger = index * STAGGER_STEP % STAGGER_PLACES;
            starts.push(index * 2 * size + stagger * line_pair % size);
        }
        Areas {
            largest_location,
            size,
            starts,
        }
    }

    /// How many bytes all the areas need, with their gaps and with one to spare.
    pub fn extent(&self) -> usize {
        (self.starts.len() + 1) * 2 * self.size
    }
}
