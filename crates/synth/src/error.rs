//! Why a search has no answer.

use litmuskit_cat::ModelError;
use litmuskit_gen::BuildError;

/// Why a search has no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The simulator gave none, or the time ran out.
    #[error(transparent)]
    Simulation(#[from] litmuskit_sim::Error),
    /// A test could not be written.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// A model does what cannot be put to a SAT solver.
    #[error("not supported: a search for tests under a model that {0}")]
    Unsupported(&'static str),
    /// Too many programs of this size seemed to tell the models apart, and then did not.
    #[error(
        "the models differ on many executions of {0} accesses, and no final state was found to show it"
    )]
    Unconfirmed(usize),
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::Simulation(litmuskit_sim::Error::Model(error))
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
