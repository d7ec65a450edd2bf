//! Prints a record in the layout that this field's scripts parse.

use super::record::WitnessCounts;
use super::{HangSite, Origin, Record, Row};
use crate::{Name, Place, Quantifier, Value};
use smol_str::format_smolstr;
use std::fmt::{self, Display, Write};

/// Room for the line of most states, in bytes.
const TYPICAL_LINE_LENGTH: usize = 128;

/// How the states of one record are printed. Logs are mostly made of states, so what they have in
/// common is formatted only once.
struct StateLayout {
    /// What comes before each value.
    labels: Vec<Name>,
}

impl StateLayout {
    fn of(places: &[Place]) -> Self {
        let label = |place| format_smolstr!("{place}=");
        let labels = places.iter().map(label).collect();
        Self { labels }
    }

    fn append(&self, row: &Row, text: &mut String) {
        for (index, (label, value)) in self.labels.iter().zip(&row.values).enumerate() {
            if index > 0 {
                text.push(' ');
            }
            text.push_str(label);
            match *value {
                Value::Int(digit @ 0..=9) => text.push(char::from(b'0' + digit as u8)),
                // Writing to a string cannot fail.
                _ => _ = write!(text, "{value}"),
            }
            text.push(';');
        }
    }
}

impl Record {
    /// One state as logs show it: `0:EAX=1; x=2;`.
    pub fn state<'a>(&'a self, row: &'a Row) -> impl Display + 'a {
        let mut line = String::new();
        StateLayout::of(&self.places).append(row, &mut line);
        line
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
        let layout = StateLayout::of(&self.places);
        let mut line = String::with_capacity(TYPICAL_LINE_LENGTH);
        for row in &self.rows {
            line.clear();
            layout.append(row, &mut line);
            line.push('\n');
            f.write_str(&line)?;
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
