//! Prints a record in the layout that this field's scripts parse.

use super::{Origin, Record, Row};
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

    fn write_states(
        &self,
        f: &mut fmt::Formatter<'_>,
        positive: u64,
        negative: u64,
    ) -> fmt::Result {
        writeln!(f, "States {}", self.rows.len())?;
        for row in &self.rows {
            writeln!(f, "{}", self.state(row))?;
        }
        writeln!(
            f,
            "{}\nWitnesses\nPositive: {positive} Negative: {negative}",
            self.verdict()
        )?;
        for flag in &self.flags {
            writeln!(f, "Flag {flag}")?;
        }
        writeln!(f, "Condition {}", self.condition)?;
        self.write_observation(f)?;
        self.write_keys(f)
    }

    fn write_histogram(
        &self,
        f: &mut fmt::Formatter<'_>,
        positive: u64,
        negative: u64,
    ) -> fmt::Result {
        writeln!(f, "Histogram ({} states)", self.rows.len())?;
        for row in &self.rows {
            // The star marks what the test looks for: under `forall`, that is a state that fails.
            let mark = if row.satisfies != (self.quantifier == Quantifier::Forall) {
                '*'
            } else {
                ':'
            };
            writeln!(f, "{:<6}{mark}>{}", row.count, self.state(row))?;
        }
        writeln!(
            f,
            "{}\n\nWitnesses\nPositive: {positive}, Negative: {negative}",
            self.verdict()
        )?;
        writeln!(
            f,
            "Condition {} is {}validated",
            self.condition,
            if self.holds() { "" } else { "NOT " }
        )?;
        self.write_keys(f)?;
        self.write_observation(f)
    }

    fn write_observation(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Observation {} {:?} {} {}",
            self.name,
            self.observation(),
            self.satisfying,
            self.others
        )?;
        self.seconds.map_or(Ok(()), |seconds| {
            writeln!(f, "Time {} {seconds:.2}", self.name)
        })
    }

    fn write_keys(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(hash) = &self.hash {
            writeln!(f, "Hash={hash}")?;
        }
        self.info
            .iter()
            .try_for_each(|(key, value)| writeln!(f, "{key}={value}"))
    }
}

impl Display for Record {
    /// The whole entry, with the blank line that ends it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, positive, negative) = match self.quantifier {
            Quantifier::Exists => ("Allowed", self.satisfying, self.others),
            Quantifier::NotExists => ("Forbidden", self.others, self.satisfying),
            Quantifier::Forall => ("Required", self.satisfying, self.others),
        };
        writeln!(f, "Test {} {kind}", self.name)?;
        match self.origin {
            Origin::Model => self.write_states(f, positive, negative)?,
            Origin::Hardware => self.write_histogram(f, positive, negative)?,
        }
        writeln!(f)
    }
}
