//! Reads logs: ours, herd7's and litmus7's, old and new, with whatever a shell printed around them.

use super::{Origin, Record, Row};
use crate::{
    Comments, Place, Prop, Quantifier, Scanner, Source, Span, Syntax, SyntaxError, Term, Value,
};
use std::iter::Peekable;

/// A line that is not blank, trimmed.
#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    span: Span,
}

impl<'a> Line<'a> {
    /// The two halves of a `Key=value` line.
    fn key_and_value(self) -> Option<(&'a str, &'a str)> {
        let (key, value) = self.text.split_once('=')?;
        let key = key.trim_end();
        let is_word = key
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_word.then_some((key, value))
    }

    fn invalid(self, rule: String) -> SyntaxError {
        self.span.error(Syntax::invalid(rule))
    }

    /// The name and quantifier, if this is the first line of an entry.
    fn header(&self) -> Option<(&str, Quantifier)> {
        let mut words = self
            .text
            .strip_prefix("Test")?
            .strip_prefix([' ', '\t'])?
            .split_whitespace();
        let name = words.next()?;
        let quantifier = match words.next()? {
            "Allowed" | "Allow" => Quantifier::Exists,
            "Forbidden" | "Forbid" => Quantifier::NotExists,
            "Required" | "Require" => Quantifier::Forall,
            _ => return None,
        };
        Some((name, quantifier))
    }

    fn is_verdict(&self) -> bool {
        matches!(
            self.text.strip_prefix("Loop").unwrap_or(self.text).trim(),
            "Ok" | "No" | "Undef"
        )
    }

    fn numbers(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.text
            .split([' ', '\t', ',', '(', ':'])
            .filter_map(|word| word.parse().ok())
    }
}

/// Every entry of a log, in order. An entry that is damaged or cut short is an error, and the next
/// is still read.
pub fn read(source: &Source) -> impl Iterator<Item = Result<Record, SyntaxError>> {
    let whole = source.text();
    let lines = whole
        .lines()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(move |text| {
            let start = text.as_ptr() as usize - whole.as_ptr() as usize;
            Line {
                text,
                span: Span::new(start..start + text.len()),
            }
        });
    let mut lines = lines.peekable();
    std::iter::from_fn(move || {
        let first = lines.find(|line| line.header().is_some())?;
        Some(entry(whole, first, &mut lines))
    })
}

fn entry<'a>(
    whole: &str,
    first: Line,
    lines: &mut Peekable<impl Iterator<Item = Line<'a>>>,
) -> Result<Record, SyntaxError> {
    let (name, quantifier) = first.header().unwrap_or(("", Quantifier::Exists));
    let cut_short = |what: &str| {
        first.invalid(format!(
            "the entry of {name} is cut short: it has no {what}"
        ))
    };
    let mut next = || lines.next_if(|line| line.header().is_none());

    let heading = std::iter::from_fn(&mut next)
        .find(|l| l.text.starts_with("States") || l.text.starts_with("Histogram"));
    let heading = heading.ok_or_else(|| cut_short("states"))?;
    let mut record = Record {
        name: name.into(),
        origin: if heading.text.starts_with("States") {
            Origin::Model
        } else {
            Origin::Hardware
        },
        quantifier,
        condition: String::new(),
        places: Vec::new(),
        rows: Vec::new(),
        satisfying: 0,
        others: 0,
        flags: Vec::new(),
        cut: false,
        hash: None,
        info: Vec::new(),
        seconds: None,
    };
    let mut spellings = Vec::new();
    let verdict = loop {
        let line = next().ok_or_else(|| cut_short("verdict"))?;
        if line.is_verdict() {
            break line;
        }
        // A message from the shell or the tool may land between two states.
        if line.text.contains('=') || line.text.ends_with('>') {
            read_row(whole, line, &mut spellings, &mut record)?;
        }
    };
    record.cut = verdict.text.starts_with("Loop");
    let promised = heading.numbers().next();
    if record.origin == Origin::Model && promised == Some(1) && record.rows.is_empty() {
        // The one state of a test that observes nothing is a blank line.
        record.rows.push(Row {
            values: Vec::new(),
            count: 1,
            satisfies: false,
        });
    }
    if promised != Some(record.rows.len() as u64) {
        return Err(heading.invalid(format!(
            "{name} has {} states below this line",
            record.rows.len()
        )));
    }

    let mut witnesses = None;
    let mut observation = None;
    while let Some(line) = next() {
        let (word, rest) = line
            .text
            .split_once([' ', '\t'])
            .map_or((line.text, ""), |(a, b)| (a, b.trim()));
        match word {
            "Positive:" => witnesses = line.numbers().next().zip(line.numbers().nth(1)),
            "Observation" => observation = rest.split_whitespace().nth(1),
            "Flag" => record.flags.push(rest.into()),
            "Condition" => record.condition = without_verdict(rest).into(),
            "Time" => {
                record.seconds = rest
                    .split_whitespace()
                    .nth(1)
                    .and_then(|seconds| seconds.parse().ok())
            }
            _ => match line.key_and_value() {
                Some(("Hash", hash)) => record.hash = Some(hash.trim().to_ascii_lowercase()),
                Some((key, value)) => record.info.push((key.into(), value.into())),
                None => {}
            },
        }
        if record.seconds.is_some() && record.hash.is_some() {
            break;
        }
    }
    // A model's keys follow its time and hash. What follows those of a histogram is litmus7's own
    // settings, which have the same syntax but belong to no entry.
    if record.origin == Origin::Model {
        while let Some((key, value)) = next().and_then(Line::key_and_value) {
            record.info.push((key.into(), value.into()));
        }
    }
    let (positive, negative) = witnesses.ok_or_else(|| cut_short("witnesses"))?;
    if record.condition.is_empty() {
        return Err(cut_short("condition"));
    }
    (record.satisfying, record.others) = if quantifier == Quantifier::NotExists {
        (negative, positive)
    } else {
        (positive, negative)
    };
    // herd7's -speedcheck leaves no mark but this: it counts only some executions, so that the
    // counts belie the word.
    let is_belied = observation.is_some_and(|word| word != format!("{:?}", record.observation()));
    if record.origin == Origin::Model && is_belied && record.info(Record::SPEEDCHECK).is_none() {
        record.info.push((Record::SPEEDCHECK.into(), "true".into()));
    }
    settle_rows(&mut record).map_err(|rule| first.invalid(rule))?;
    Ok(record)
}

fn without_verdict(condition: &str) -> &str {
    let verdicts = [" is validated", " is NOT validated", " is not validated"];
    verdicts
        .iter()
        .find_map(|verdict| condition.strip_suffix(verdict))
        .unwrap_or(condition)
}

/// Reads `12 *>0:EAX=1; x=2;` in a histogram, or `0:EAX=1; x=2;`. `spellings` is how the first row
/// wrote each place and its `=`, which saves parsing them again.
fn read_row<'a>(
    whole: &'a str,
    line: Line,
    spellings: &mut Vec<&'a str>,
    record: &mut Record,
) -> Result<(), SyntaxError> {
    let text = &mut Scanner::new(whole, Comments::Litmus).within(line.span);
    let mut row = Row {
        values: Vec::with_capacity(record.places.len()),
        count: 1,
        satisfies: false,
    };
    if record.origin == Origin::Hardware {
        row.count = text.integer_in(0..=i64::MAX)? as u64;
        let marked = text.eat("*>");
        if !marked {
            text.expect(":>")?;
        }
        row.satisfies = marked != (record.quantifier == Quantifier::Forall);
    }
    let mut same_places = true;
    while !text.at_end() {
        let index = row.values.len();
        if !spellings
            .get(index)
            .is_some_and(|spelling| text.eat(spelling))
        {
            let (start, place) = (text.start(), Place::parse(text)?);
            text.expect("=")?;
            if record.rows.is_empty() {
                spellings.push(text.slice(text.since(start)));
                record.places.push(place);
            } else {
                same_places &= record.places.get(index) == Some(&place);
            }
        }
        row.values.push(value(text)?);
        text.expect(";")?;
    }
    if !same_places || row.values.len() != record.places.len() {
        return Err(line.invalid(format!(
            "this state of {} shows other places than its first",
            record.name
        )));
    }
    record.rows.push(row);
    Ok(())
}

fn value(text: &mut Scanner) -> Result<Value, SyntaxError> {
    let value = Value::parse(text)?;
    let Value::Address(name, 0) = &value else {
        return Ok(value);
    };
    Ok(name
        .strip_prefix('S')
        .and_then(|number| number.parse().ok())
        .map_or(value, Value::Unresolved))
}

/// Works out which states satisfy the condition, since only some histograms mark them, and checks
/// the counts.
fn settle_rows(record: &mut Record) -> Result<(), String> {
    let count = |record: &Record, all: bool| -> u128 {
        record
            .rows
            .iter()
            .filter(|row| all || row.satisfies)
            .map(|row| u128::from(row.count))
            .sum()
    };
    if record.origin == Origin::Model || count(record, false) != record.satisfying.into() {
        let prop = record.proposition();
        for index in 0..record.rows.len() {
            let satisfies = prop
                .as_ref()
                .and_then(|prop| record.satisfies(prop, &record.rows[index].values));
            record.rows[index].satisfies = satisfies.unwrap_or(record.rows[index].satisfies);
        }
    }
    if record.origin == Origin::Hardware {
        let (total, witnesses) = (
            count(record, true),
            u128::from(record.satisfying) + u128::from(record.others),
        );
        if total != witnesses || total > i64::MAX as u128 {
            return Err(format!(
                "the histogram of {} adds up to {total}, its witnesses to {witnesses}",
                record.name
            ));
        }
        // Old logs disagree on which way round the witnesses of `~exists` go.
        if count(record, false) == record.others.into() {
            (record.satisfying, record.others) = (record.others, record.satisfying);
        }
    }
    Ok(())
}

impl Record {
    /// The condition without its quantifier, if it can be read.
    pub(super) fn proposition(&self) -> Option<Prop> {
        let text = &mut Scanner::new(&self.condition, Comments::Litmus);
        text.eat("~");
        text.word()?;
        Prop::parse(text).ok()
    }

    /// Whether a state satisfies `prop`; undecided if that turns on a place that the record does
    /// not show.
    pub(super) fn satisfies(&self, prop: &Prop, values: &[Value]) -> Option<bool> {
        let value =
            |place: &Place| values.get(self.places.iter().position(|shown| shown == place)?);
        prop.decide(&mut |atom| match &atom.equals {
            Term::Value(constant) => Some(value(&atom.place)? == constant),
            Term::Place(other) => Some(value(&atom.place)? == value(other)?),
        })
    }

    /// This record's states with their values in the order of `places`, if it shows exactly those.
    pub fn states_over(&self, places: &[Place]) -> Option<Vec<Vec<Value>>> {
        if self.rows.is_empty() {
            return Some(Vec::new());
        }
        let columns = places
            .iter()
            .map(|place| self.places.iter().position(|shown| shown == place));
        let columns = columns
            .collect::<Option<Vec<_>>>()
            .filter(|columns| columns.len() == self.places.len())?;
        Some(
            self.rows
                .iter()
                .map(|row| {
                    columns
                        .iter()
                        .map(|column| row.values[*column].clone())
                        .collect()
                })
                .collect(),
        )
    }
}
