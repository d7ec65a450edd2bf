//! The experiment's tests: generated, made to require SC, and hardened.

use crate::commands::diy;
use crate::commands::offence::Offence;
use crate::models::Models;
use crate::shell::batch::{Next, in_order, jobs, progress};
use crate::shell::inputs::Loaded;
use crate::shell::{Problem, Status, guard};
use litmuskit_arch::Test;
use litmuskit_format::{Source, Span};
use litmuskit_offence::{Technique, techniques};
use litmuskit_sim::Mode;
use std::path::Path;

/// An initial test and its hardened forms.
pub struct Family {
    /// The initial test, whose condition requires SC.
    pub initial: Loaded,
    /// Its forms, in the order of the tables.
    pub hardened: Vec<(Technique, Loaded)>,
}

impl Family {
    /// The initial test, then its forms.
    pub fn members(&self) -> impl Iterator<Item = &Loaded> {
        [&self.initial]
            .into_iter()
            .chain(self.hardened.iter().map(|(_, loaded)| loaded))
    }
}

/// A test as a file would give it, so that messages can show its lines.
fn as_loaded(test: &Test) -> Result<Loaded, Problem> {
    Loaded::parse(Source::new(
        format!("{}.litmus", test.name),
        test.to_string(),
    ))
}

/// The families of a generator configuration, hardened by the architecture's techniques that
/// `wanted` keeps. A test that cannot be made is reported and worsens `status`.
pub fn prepare(
    conf: &Path,
    wanted: impl Fn(Technique) -> bool + Sync,
    status: &mut Status,
) -> Result<Vec<Family>, Problem> {
    let (generated, models, sc) = (
        diy::generate(conf)?,
        Models::default(),
        Models::named("sc")?,
    );
    let offence = Offence::new(&models)?;
    let work = |test: &Test| {
        let plain = as_loaded(test)?;
        let required = litmuskit_sim::require(&plain.test, &sc.record(&plain, Mode::States)?);
        let initial = as_loaded(
            &required.map_err(|error| Problem::at(&plain.source, Span::default(), error))?,
        )?;
        let harden = |technique| {
            let hardened = guard(initial.source.name(), || {
                offence.harden(&initial, technique)
            })?;
            Ok((technique, as_loaded(&hardened.test)?))
        };
        let forms: Vec<_> = techniques(test.arch)
            .into_iter()
            .filter(|technique| wanted(*technique))
            .map(harden)
            .collect();
        Ok((initial, forms))
    };
    let (mut families, bar) = (Vec::new(), progress("Hardening", generated.len()));
    in_order(&generated, jobs(None), work, |result| {
        if let Some((initial, forms)) = status.absorb(result) {
            families.push(Family {
                initial,
                hardened: forms
                    .into_iter()
                    .filter_map(|form| status.absorb(form))
                    .collect(),
            });
        }
        bar.inc(1);
        Ok(Next::GoOn)
    })?;
    bar.finish_and_clear();
    Ok(families)
}
