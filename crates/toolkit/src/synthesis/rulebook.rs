//! A model's rules, each with the model that lacks it.

use itertools::Itertools;
use litmuskit_cat::Rule;
use litmuskit_sim::Simulator;
use litmuskit_synth::rules::Omission;

use crate::{Cause, Error};

/// The most rules of a model. Each is compiled, and then asked about every test.
const MOST_RULES: usize = 2000;

/// A model, and itself without each of its rules.
pub struct Rulebook<'a> {
    /// What the user calls the model.
    pub name: String,
    /// The whole model.
    pub whole: &'a Simulator,
    pub(super) omissions: Vec<Omission>,
}

impl<'a> Rulebook<'a> {
    /// Finds a model's rules, and compiles it without each.
    pub fn new(name: String, whole: &'a Simulator) -> Result<Self, Error> {
        let rules = whole.model().rules()?;
        if rules.len() > MOST_RULES {
            let limit = litmuskit_format::Syntax::Limit {
                what: "rules in a model",
                limit: MOST_RULES,
            };
            return Err(Error::about(name, limit));
        }
        let omissions = rules.into_iter().map(|rule| Omission::new(whole, rule));
        Ok(Self {
            name,
            whole,
            omissions: omissions.try_collect()?,
        })
    }

    /// The rules, in the order of the model's files.
    pub fn rules(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.omissions.iter().map(|omission| &omission.rule)
    }

    /// A model without the rule that has some name, in which its file may be left out.
    pub fn without(whole: &Simulator, name: &str) -> Result<Simulator, Error> {
        let rules = whole.model().rules()?;
        let suffix = format!(":{name}");
        let is_named = |rule: &&Rule| {
            let own = rule.to_string();
            own == name || own.strip_suffix(&suffix) == Some(rule.file_name())
        };
        // The model's own file is read before those that it includes.
        match rules.iter().find(is_named) {
            Some(rule) => Ok(Omission::new(whole, rule.clone())?.simulator),
            None => Err(Error::nowhere(Cause::UnknownRule(name.into()))),
        }
    }
}
