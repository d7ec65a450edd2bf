//! Prints a record in the layout that this field's scripts parse.

use super::record::WitnessCounts;
use super::{HangSite, Origin, Record, Row};
use crate::Quantifier;
use std::fmt::{self, Display};

impl Record {
    /// One state as logs show it: `0:EAX=1; x=2;`.
    pub fn state<'a>(&'a self, row: &'a Row) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            for (index, (place, value)) in self.places.iter().zip(&row.values).enumerate() {
                if index > 0 {
                    f.write_str(" ")?;
                }
                place.fmt(f)?;
                f.write_str("=")?;
                value.fmt(f)?;
                f.write_str(";")?;
            }
            Ok(())
        })
    }

    fn witnesses(&self) -> WitnessCounts {
        match self.quantifier {
            Quantifier::Exists | Quantifier::Forall => WitnessCounts {
                positive: self.satisfying,
                negative: self.others,
            },
            Quantifier::NotExists => WitnessCounts {
                positive: self.others,
                negative: self.satisfying,
            },
        }
    }

    /// Prints a model's entry, from its second line.
    fn write_states(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "States {}", self.rows.len())?;
        for row in &self.rows {
            writeln!(f, "{}", self.state(row))?;
        }
        writeln!(f, "{}", self.verdict())?;
        let WitnessCounts { positive, negative } = self.witnesses();
        writeln!(f, "Witnesses\nPositive: {positive} Negative: {negative}")?;
        for flag in &self.flags {
            writeln!(f, "Flag {flag}")?;
        }
        writeln!(f, "Condition {}", self.condition)?;
        self.write_observation_and_time(f)?;
        self.write_keys(f)
    }

    /// Prints a processor's entry, from its second line.
    fn write_histogram(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Histogram ({} states)", self.rows.len())?;
        for row in &self.rows {
            let has_star = self.quantifier.seeks(row.satisfies);
            let mark = if has_star { '*' } else { ':' };
            writeln!(f, "{:<6}{mark}>{}", row.count, self.state(row))?;
        }
        writeln!(f, "{}\n", self.verdict())?;
        let WitnessCounts { positive, negative } = self.witnesses();
        writeln!(f, "Witnesses\nPositive: {positive}, Negative: {negative}")?;
        let validated = if self.holds() {
            "validated"
        } else {
            "NOT validated"
        };
        writeln!(f, "Condition {} is {validated}", self.condition)?;
        self.write_keys(f)?;
        self.write_observation_and_time(f)
    }

    fn write_observation_and_time(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Observation {} {}", self.name, self.observation().word())?;
        writeln!(f, " {} {}", self.satisfying, self.others)?;
        if let Some(seconds) = self.seconds {
            writeln!(f, "Time {} {seconds:.2}", self.name)?;
        }
        Ok(())
    }

    fn write_keys(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(hash) = &self.hash {
            writeln!(f, "Hash={hash}")?;
        }
        for hang in &self.hangs {
            writeln!(f, "{}={hang}", HangSite::KEY)?;
        }
        for (key, value) in &self.info {
            writeln!(f, "{key}={value}")?;
        }
        Ok(())
    }

    /// Prints what a search had found when it was stopped. Other tools know nothing of such a
    /// result, so no line starts as one of an entry does.
    fn write_partial(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Partial {}: stopped by its time limit, with no verdict",
            self.name
        )?;
        writeln!(
            f,
            "  Found so far, with * where the proposition holds: {}",
            self.condition
        )?;
        for row in &self.rows {
            let mark = if row.satisfies { '*' } else { '-' };
            writeln!(f, "  {mark} {}", self.state(row))?;
        }
        if self.rows.is_empty() {
            writeln!(f, "  No state yet.")?;
        }
        for flag in &self.flags {
            writeln!(f, "  The flag {flag} is raised.")?;
        }
        for HangSite { thread, line } in &self.hangs {
            writeln!(f, "  {thread} can wait for ever at line {line}.")?;
        }
        writeln!(f)
    }
}

impl Display for Record {
    /// The whole entry, with the blank line that ends it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_partial {
            return self.write_partial(f);
        }
        let claim = match self.quantifier {
            Quantifier::Exists => "Allowed",
            Quantifier::NotExists => "Forbidden",
            Quantifier::Forall => "Required",
        };
        writeln!(f, "Test {} {claim}", self.name)?;
        match self.origin {
            Origin::Model => self.write_states(f)?,
            Origin::Hardware => self.write_histogram(f)?,
        }
        writeln!(f)
    }
}
