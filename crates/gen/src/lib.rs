//! Litmus tests from cycles of relaxations.
//!
//! A [`CycleQuery`] enumerates [`Cycle`]s from [`Candidate`]s, a [`Naming`] names them, and a
//! [`Generator`] writes the test of each. All that is known of an assembly language comes from its
//! [idioms](litmuskit_arch::idioms). A [`suite`] for checking translations is built on them.
//!
//! ```
//! use litmuskit_gen::{Cycle, Generator, descriptive_name};
//!
//! let generator = Generator::new(&litmuskit_arch::ppc::Ppc, None)?;
//! let cycle = Cycle::parse("Rfe DpAddrdR Fre LwSyncdWW", generator.vocabulary())?;
//! let test = generator.test(&cycle, &descriptive_name(&cycle, generator.vocabulary()))?;
//! assert_eq!((test.name.as_str(), test.threads.len()), ("MP+lwsync+addr", 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotation;
mod assembly;
mod build;
mod c;
mod candidate;
mod cross;
mod cycle;
mod detour;
mod draft;
pub mod edge;
mod enumerate;
mod mode;
mod name;
mod part;
pub mod plan;
mod rotation;
pub mod suite;
mod values;
mod word;

pub use build::{BuildError, Generator, Question};
pub use candidate::{Candidate, CandidateError, parse_list};
pub use cross::{CrossError, CrossQuery};
pub use cycle::{Cycle, CycleError, MOST_EDGES, ShapeError, Shaping};
pub use enumerate::{CycleQuery, Enumeration, MOST_CYCLES, TooLarge};
pub use mode::Mode;
pub use name::{Naming, descriptive_name, family};
pub use part::{Overlap, Part, Sizing};
pub use values::{Observers, Unobservable};
pub use word::{all_annotations, all_edges};
