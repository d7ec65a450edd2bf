//! A small suite that needs every rule of a model.

use std::collections::HashMap;

use itertools::Itertools;
use litmuskit_arch::{Arch, Lower, Program, Test};
use litmuskit_cat::{Rule, RuleKind};
use litmuskit_sim::{Deadline, Options};
use litmuskit_synth::rules::Need;
use litmuskit_synth::{Repertoire, Side, Witness};

use super::distinction::as_word;
use super::{NEEDS, Rulebook, WEAKENS};
use crate::Error;
use crate::runnable::check_runnable;

/// A test of the suite, before it has its labels.
struct Chosen {
    witness: Witness,
    test: Test,
    /// For each rule, whether the test needs it.
    needs: Vec<bool>,
}

/// A weak sibling, which may be that of several tests.
struct Sibling {
    test: Test,
    /// The positions of those.
    of: Vec<usize>,
}

/// The test that stands for a rule, and its sibling for that rule.
struct Placing {
    position: usize,
    sibling: Option<Test>,
}

/// The making of a covering suite.
pub struct Cover<'a> {
    rulebook: &'a Rulebook<'a>,
    whole: Side<'a>,
    repertoire: Repertoire,
    deadline: Deadline,
}

impl<'a> Cover<'a> {
    /// Learns which of an architecture's instructions a suite can be made of: those that a processor can
    /// run. The deadline is for all the searches together.
    pub fn new(rulebook: &'a Rulebook<'a>, arch: Arch, deadline: Deadline) -> Result<Self, Error> {
        let whole = Side::new(rulebook.whole)?;
        let can_run = |test: &Test| check_runnable(test).is_ok();
        let repertoire = Repertoire::learn(arch, &[&whole], &can_run)?;
        Ok(Self {
            rulebook,
            whole,
            repertoire,
            deadline,
        })
    }

    /// A smallest test that needs the rule at an index, if one has at most so many accesses.
    pub fn witness(&self, rule: usize, most_accesses: usize) -> Result<Option<Witness>, Error> {
        let omission = &self.rulebook.omissions[rule];
        let found =
            omission.smallest_test(&self.whole, &self.repertoire, most_accesses, &self.deadline);
        Ok(found?)
    }

    /// The suite, given what was found for each rule. A test is followed by its siblings.
    pub fn suite(&self, witnesses: &[Option<Witness>]) -> Result<Vec<Test>, Error> {
        let mut chosen: Vec<Chosen> = Vec::new();
        let mut siblings: Vec<Sibling> = Vec::new();
        let mut uses_of_names = HashMap::new();
        for (rule, witness) in witnesses.iter().enumerate() {
            let Some(witness) = witness else {
                continue;
            };
            let own_sibling = self.sibling(rule, witness)?;
            let placing = match self.reuse(&chosen, rule, witness, own_sibling.is_some())? {
                Some(placing) => placing,
                None => {
                    chosen.push(self.choose(rule, witness, &mut uses_of_names)?);
                    Placing {
                        position: chosen.len() - 1,
                        sibling: own_sibling,
                    }
                }
            };
            if let Some(test) = placing.sibling {
                add_sibling(&mut siblings, test, placing.position);
            }
        }
        Ok(self.labelled(&chosen, &siblings))
    }

    /// An earlier test that needs a rule too, is as small as the rule's own, and has a sibling for it if that has.
    fn reuse(
        &self,
        chosen: &[Chosen],
        rule: usize,
        own: &Witness,
        needs_sibling: bool,
    ) -> Result<Option<Placing>, Error> {
        for (position, earlier) in chosen.iter().enumerate() {
            if earlier.needs[rule] && earlier.witness.accesses <= own.accesses {
                let sibling = self.sibling(rule, &earlier.witness)?;
                if sibling.is_some() || !needs_sibling {
                    return Ok(Some(Placing { position, sibling }));
                }
            }
        }
        Ok(None)
    }

    fn sibling(&self, rule: usize, witness: &Witness) -> Result<Option<Test>, Error> {
        let omission = &self.rulebook.omissions[rule];
        Ok(omission.sibling(
            witness,
            self.rulebook.whole,
            &self.repertoire,
            &self.deadline,
        )?)
    }

    /// Names the test of a rule after the definition that the rule is in, and finds all that it needs.
    fn choose(
        &self,
        rule: usize,
        witness: &Witness,
        uses_of_names: &mut HashMap<String, usize>,
    ) -> Result<Chosen, Error> {
        let rule = &self.rulebook.omissions[rule].rule;
        let is_word = |own: char| own.is_ascii_alphanumeric() || "-_.".contains(own);
        let has_name = !rule.owner.is_empty() && rule.owner.chars().all(is_word);
        let owner = if has_name { &rule.owner } else { "axiom" };
        let mut name = format!("{}+{owner}", as_word(&self.rulebook.name));
        // Some file systems ignore the case of letters.
        let uses = uses_of_names.entry(name.to_lowercase()).or_default();
        *uses += 1;
        if *uses > 1 {
            name += &format!("+{uses}");
        }
        let mut test = witness.test(&self.repertoire, &name)?;
        test.doc = Some(purpose(rule, witness));
        let program = test
            .lower()
            .map_err(|located| Error::nowhere(located.error))?;
        Ok(Chosen {
            witness: witness.clone(),
            needs: self.needs(&program)?,
            test,
        })
    }

    fn needs(&self, program: &Program) -> Result<Vec<bool>, Error> {
        let options = Options {
            finds_hangs: false,
            ..Options::states()
        };
        let allowed = self.rulebook.whole.simulate(program, &options);
        let allowed = allowed.map_err(Error::nowhere)?;
        let mut needs = Vec::new();
        for omission in &self.rulebook.omissions {
            needs.push(omission.need(program, &allowed, &options)? == Need::Needed);
        }
        Ok(needs)
    }

    fn labelled(&self, chosen: &[Chosen], siblings: &[Sibling]) -> Vec<Test> {
        let mut suite = Vec::new();
        for (position, Chosen { test, needs, .. }) in chosen.iter().enumerate() {
            let rules = self.rulebook.rules().zip(needs);
            let mut needed = rules
                .filter(|&(_, &is_needed)| is_needed)
                .map(|(rule, _)| rule);
            let mut strong = test.clone();
            strong.info.push((NEEDS.into(), needed.join(" ")));
            suite.push(strong);

            let own_siblings = siblings.iter().filter(|sibling| sibling.of[0] == position);
            for (number, sibling) in (1..).zip(own_siblings) {
                let mut weak = sibling.test.clone();
                weak.name = format!("{}+weak", test.name);
                if number > 1 {
                    weak.name += &number.to_string();
                }
                weak.doc = Some(format!(
                    "{} with one ordering less, so that its outcome is allowed",
                    test.name
                ));
                let mut stronger = sibling.of.iter().map(|&own| &chosen[own].test.name);
                weak.info.push((WEAKENS.into(), stronger.join(" ")));
                suite.push(weak);
            }
        }
        suite
    }
}

/// Adds the sibling of the test at a position, unless another test has it already.
fn add_sibling(siblings: &mut Vec<Sibling>, test: Test, position: usize) {
    let text = test.to_string();
    match siblings.iter_mut().find(|own| own.test.to_string() == text) {
        Some(known) if known.of.contains(&position) => {}
        Some(known) => known.of.push(position),
        None => siblings.push(Sibling {
            test,
            of: vec![position],
        }),
    }
}

/// The line that says what the test of a rule is for. It stands in quotes, and so has none.
fn purpose(rule: &Rule, witness: &Witness) -> String {
    let mut text = match rule.kind() {
        RuleKind::Axiom => format!("Needs the axiom {}", rule.owner),
        RuleKind::Arm => format!("Needs {} in {}", rule.text(), rule.owner),
    };
    if witness.is_about_definedness() {
        text += ", to be well defined";
    }
    text.replace('"', "'")
}
