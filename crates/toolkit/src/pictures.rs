//! Draws a test's executions, the cycles that forbid them, and its hangs.

use std::num::NonZeroUsize;

use itertools::Itertools;
use litmuskit_format::Prop;
use litmuskit_report::picture::Picture;
use litmuskit_sim::{FoundExecutions, Outcome, Wanted};

use crate::simulation::Simulation;
use crate::{Caution, Error, Warning};

/// Which executions to draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// Those that satisfy the condition's proposition.
    Satisfying,
    /// Those that do not.
    Others,
    /// All of them.
    All,
}

/// What to draw.
#[derive(Clone, Copy, Debug)]
pub struct PictureRequest<'a> {
    /// Which executions. If the model allows none of those, the cycles that forbid them are drawn.
    pub shown: Shown,
    /// How many at most.
    pub most: NonZeroUsize,
    /// The names of relations of the model to draw besides the usual ones.
    pub relations: &'a [String],
}

/// A test's pictures.
#[derive(Debug)]
pub struct Drawn {
    /// The pictures.
    pub pictures: Vec<Picture>,
    /// Why there are not as many as executions, if there are not.
    pub warning: Option<Warning>,
}

/// Draws what is asked for.
pub fn draw(simulation: &Simulation, request: PictureRequest) -> Result<Drawn, Error> {
    let Simulation {
        loaded,
        program,
        simulator,
        options,
    } = simulation;
    for name in request.relations {
        if !simulator.names(name) {
            return Err(loaded.blame(litmuskit_sim::Error::Undefined(name.into())));
        }
    }
    let outcome = match request.shown {
        Shown::Satisfying => program.condition.clone(),
        Shown::Others => program.condition.clone().negated(),
        Shown::All => Prop::And(Vec::new()),
    };
    // One more than will be drawn shows whether any is left out.
    let most = request.most.get();
    let wanted = Wanted::Outcome(&outcome);
    let FoundExecutions { executions, .. } = simulator
        .executions(program, wanted, options, most.saturating_add(1))
        .map_err(simulation.placing())?;

    let name = &loaded.test.name;
    let mut pictures = Vec::new();
    for execution in executions.iter().take(most) {
        pictures.push(Picture::of_allowed(
            name,
            program,
            execution,
            request.relations,
        ));
    }
    if executions.is_empty() {
        let explanation = simulation.explanation(&outcome)?;
        pictures = Picture::of_explanation(name, program, &explanation, request.relations);
    }

    let mut warning = None;
    if executions.len() > most {
        warning = Some(loaded.blame(Caution::SomeUndrawn(most)));
    } else if pictures.is_empty() {
        warning = Some(loaded.blame(Caution::NothingToDraw));
    }
    Ok(Drawn { pictures, warning })
}

/// Draws executions with the hangs of an `outcome`, with these `relations` besides the usual ones.
pub fn draw_hangs(
    simulation: &Simulation,
    outcome: &Outcome,
    relations: &[String],
) -> Result<Vec<Picture>, Error> {
    let mut pictures = Vec::new();
    for hang in simulation.hang_witnesses(outcome)? {
        let title = format!("{}: hangs", simulation.loaded.test.name);
        let execution = &hang.execution;
        let cycle = execution.sc_cycle();
        let mut picture = Picture::new(title, &simulation.program, execution, &cycle, relations);
        let sites = hang
            .waiting
            .iter()
            .map(|&place| simulation.hang_site(place));
        let mut waiters = sites.map(|site| format!("{} waits at line {}", site.thread, site.line));
        picture.caption = waiters.join("; ");
        pictures.push(picture);
    }
    Ok(pictures)
}
