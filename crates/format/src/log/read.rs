//! Reads logs: ours, herd7's and litmus7's, old and new, with whatever a shell printed around them.

use super::record::{MOST_RUNS, WitnessCounts};
use super::{HangSite, Origin, Record, Row};
use crate::{Comments, Place, Quantifier, Scanner, Source, Span, Syntax, SyntaxError, Value};
use std::iter::Peekable;

/// What comes before the number of tests that a batch is to have.
const BATCH_ANNOUNCEMENT: &str = "Tests in this batch:";

/// A line that is not blank, trimmed.
#[derive(Clone, Copy)]
struct LogLine<'a> {
    text: &'a str,
    span: Span,
}

/// The first line of an entry, such as `Test SB Allowed`.
#[derive(Clone, Copy)]
struct EntryHeader<'a> {
    line: LogLine<'a>,
    name: &'a str,
    quantifier: Quantifier,
}

/// A `Key=value` line.
struct KeyLine<'a> {
    key: &'a str,
    value: &'a str,
}

impl KeyLine<'_> {
    fn add_to(self, record: &mut Record) {
        match HangSite::parse(self.value) {
            Some(hang) if self.key == HangSite::KEY => record.hangs.push(hang),
            _ => record.push_info(self.key, self.value),
        }
    }
}

/// What the lines after a verdict say, besides what goes straight into the record.
#[derive(Default)]
struct EntrySummary<'a> {
    witnesses: Option<WitnessCounts>,
    /// The word on the `Observation` line, such as `Sometimes`.
    observation: Option<&'a str>,
}

impl<'a> LogLine<'a> {
    /// The line whose `text` is a slice of `log`.
    fn within(log: &str, text: &'a str) -> Self {
        let start = text.as_ptr() as usize - log.as_ptr() as usize;
        let span = Span::new(start..start + text.len());
        Self { text, span }
    }

    fn invalid(self, rule: String) -> SyntaxError {
        self.span.error(Syntax::invalid(rule))
    }

    fn as_header(self) -> Option<EntryHeader<'a>> {
        let after_test = self.text.strip_prefix("Test")?.strip_prefix([' ', '\t'])?;
        let mut words = after_test.split_whitespace();
        let name = words.next()?;
        let quantifier = match words.next()? {
            "Allowed" | "Allow" => Quantifier::Exists,
            "Forbidden" | "Forbid" => Quantifier::NotExists,
            "Required" | "Require" => Quantifier::Forall,
            _ => return None,
        };
        Some(EntryHeader {
            line: self,
            name,
            quantifier,
        })
    }

    fn as_key_line(self) -> Option<KeyLine<'a>> {
        let (key, value) = self.text.split_once('=')?;
        let key = key.trim_end();
        let is_word = key
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_word.then_some(KeyLine { key, value })
    }

    fn as_witnesses(self) -> Option<WitnessCounts> {
        let mut numbers = self.numbers();
        let positive = numbers.next()?;
        let negative = numbers.next()?;
        Some(WitnessCounts { positive, negative })
    }

    /// Where the entry came from, if this is the line above its states.
    fn origin_of_states(self) -> Option<Origin> {
        if self.text.starts_with("States") {
            Some(Origin::Model)
        } else if self.text.starts_with("Histogram") {
            Some(Origin::Hardware)
        } else {
            None
        }
    }

    fn is_verdict(self) -> bool {
        let verdict = self.text.strip_prefix("Loop").unwrap_or(self.text);
        matches!(verdict.trim(), "Ok" | "No" | "Undef")
    }

    /// The words of the line that are numbers.
    fn numbers(self) -> impl Iterator<Item = u64> {
        self.text
            .split([' ', '\t', ',', '(', ':'])
            .filter_map(|word| word.parse().ok())
    }
}

/// Every entry of a log, in order. An entry that is damaged or cut short is an error, and the next
/// is still read. So is a batch that has fewer entries than it announced.
pub fn read(source: &Source) -> impl Iterator<Item = Result<Record, SyntaxError>> {
    let log = source.text();
    let mut lines = log
        .lines()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(move |text| LogLine::within(log, text))
        .peekable();
    let entries = std::iter::from_fn(move || {
        let header = lines.find_map(LogLine::as_header)?;
        let mut reader = EntryReader {
            log,
            header,
            lines: &mut lines,
        };
        Some(reader.read())
    });
    entries.chain(short_batches(log).map(Err))
}

/// An error for each line `Tests in this batch: N` that fewer entries follow. A machine with no operating system
/// prints one first, since nothing else may show that a test failed there, or that the run was cut off.
fn short_batches(log: &str) -> impl Iterator<Item = SyntaxError> {
    log.split(BATCH_ANNOUNCEMENT)
        .skip(1)
        .filter_map(move |batch| {
            let mut lines = batch.lines().map(|text| LogLine::within(log, text.trim()));
            let count = lines.next()?;
            let announced: usize = count.text.parse().ok()?;
            let found = lines.filter_map(LogLine::as_header).count();
            let rule = format!("only {found} of these {announced} tests have a result");
            (found < announced).then(|| count.invalid(rule))
        })
}

/// Reads the one entry that starts with `header`.
struct EntryReader<'a, 'l, I: Iterator<Item = LogLine<'a>>> {
    /// The whole text, which spans index.
    log: &'a str,
    header: EntryHeader<'a>,
    /// The lines of the log that are still to be read.
    lines: &'l mut Peekable<I>,
}

impl<'a, I: Iterator<Item = LogLine<'a>>> EntryReader<'a, '_, I> {
    /// The next line, unless it starts another entry.
    fn next_line(&mut self) -> Option<LogLine<'a>> {
        self.lines.next_if(|line| line.as_header().is_none())
    }

    /// The error for an entry that ends without its `part`.
    fn cut_short(&self, part: &str) -> SyntaxError {
        let name = self.header.name;
        let rule = format!("the entry of {name} is cut short: it has no {part}");
        self.header.line.invalid(rule)
    }

    fn read(&mut self) -> Result<Record, SyntaxError> {
        let mut record = self.read_states()?;
        let summary = self.read_summary(&mut record);
        // A model's keys follow its time and hash. What follows those of a histogram is litmus7's
        // own settings, which have the same syntax but belong to no entry.
        if record.origin == Origin::Model {
            while let Some(line) = self.next_line().and_then(LogLine::as_key_line) {
                line.add_to(&mut record);
            }
        }
        let Some(witnesses) = summary.witnesses else {
            return Err(self.cut_short("witnesses"));
        };
        if record.condition.is_empty() {
            return Err(self.cut_short("condition"));
        }
        record.satisfying = witnesses.positive;
        record.others = witnesses.negative;
        if record.quantifier == Quantifier::NotExists {
            std::mem::swap(&mut record.satisfying, &mut record.others);
        }
        match record.origin {
            Origin::Model => {
                detect_speedcheck(&mut record, summary.observation);
                judge_rows(&mut record);
            }
            Origin::Hardware => {
                settle_histogram(&mut record).map_err(|rule| self.header.line.invalid(rule))?;
            }
        }
        Ok(record)
    }

    /// Reads up to the verdict, and gives a record with the states above that.
    fn read_states(&mut self) -> Result<Record, SyntaxError> {
        let (heading, origin) = loop {
            let line = self.next_line().ok_or_else(|| self.cut_short("states"))?;
            if let Some(origin) = line.origin_of_states() {
                break (line, origin);
            }
        };
        let mut record = empty_record(self.header, origin);
        let mut spellings = Vec::new();
        loop {
            let line = self.next_line().ok_or_else(|| self.cut_short("verdict"))?;
            if line.is_verdict() {
                record.cut = line.text.starts_with("Loop");
                break;
            }
            // A message from the shell or the tool may land between two states.
            let is_state = line.text.contains('=') || line.text.ends_with('>');
            if is_state {
                read_row(self.log, line, &mut spellings, &mut record)?;
            }
        }

        let promised = heading.numbers().next();
        if origin == Origin::Model && promised == Some(1) && record.rows.is_empty() {
            // The one state of a test that observes nothing is a blank line.
            record.rows.push(Row {
                values: Vec::new(),
                count: 1,
                satisfies: false,
            });
        }
        let found = record.rows.len() as u64;
        if promised != Some(found) {
            let rule = format!("{} has {found} states below this line", record.name);
            return Err(heading.invalid(rule));
        }
        Ok(record)
    }

    /// Reads the lines after the verdict, until it has both the time and the hash.
    fn read_summary(&mut self, record: &mut Record) -> EntrySummary<'a> {
        let mut summary = EntrySummary::default();
        while let Some(line) = self.next_line() {
            let (word, rest) = line.text.split_once([' ', '\t']).unwrap_or((line.text, ""));
            let rest = rest.trim();
            // `Observation` and `Time` repeat the test's name before they say more.
            let after_name = || rest.split_whitespace().nth(1);
            match word {
                "Positive:" => summary.witnesses = line.as_witnesses(),
                "Observation" => summary.observation = after_name(),
                "Flag" => record.flags.push(rest.into()),
                "Condition" => record.condition = without_verdict(rest).into(),
                "Time" => record.seconds = after_name().and_then(|seconds| seconds.parse().ok()),
                _ => match line.as_key_line() {
                    Some(KeyLine { key: "Hash", value }) => {
                        record.hash = Some(value.trim().to_ascii_lowercase());
                    }
                    Some(line) => line.add_to(record),
                    None => {}
                },
            }
            if record.seconds.is_some() && record.hash.is_some() {
                break;
            }
        }
        summary
    }
}

/// A record that has only what the start of its entry says.
fn empty_record(header: EntryHeader, origin: Origin) -> Record {
    Record {
        name: header.name.into(),
        origin,
        quantifier: header.quantifier,
        condition: String::new(),
        places: Vec::new(),
        rows: Vec::new(),
        satisfying: 0,
        others: 0,
        flags: Vec::new(),
        cut: false,
        is_partial: false,
        hangs: Vec::new(),
        hash: None,
        info: Vec::new(),
        seconds: None,
    }
}

/// A histogram's condition, without the words after it that say whether it held.
fn without_verdict(condition: &str) -> &str {
    let verdicts = [" is validated", " is NOT validated", " is not validated"];
    verdicts
        .iter()
        .find_map(|verdict| condition.strip_suffix(verdict))
        .unwrap_or(condition)
}

/// Adds the state on a line to `record`: `12 *>0:EAX=1; x=2;` in a histogram, or `0:EAX=1; x=2;`.
/// `spellings` is how the first row wrote each place and its `=`, which saves parsing them again.
fn read_row<'a>(
    log: &'a str,
    line: LogLine,
    spellings: &mut Vec<&'a str>,
    record: &mut Record,
) -> Result<(), SyntaxError> {
    let text = &mut Scanner::new(log, Comments::Litmus).within(line.span);
    let mut row = Row {
        values: Vec::with_capacity(record.places.len()),
        count: 1,
        satisfies: false,
    };
    if record.origin == Origin::Hardware {
        row.count = text.integer_in(0..=i64::MAX)? as u64;
        let has_star = text.eat("*>");
        if !has_star {
            text.expect(":>")?;
        }
        // A star marks a state that the test looks for.
        row.satisfies = has_star == record.quantifier.seeks_satisfying();
    }
    let is_first_row = record.rows.is_empty();
    let mut has_same_places = true;
    while !text.at_end() {
        let column = row.values.len();
        let is_spelt_alike = match spellings.get(column) {
            Some(spelling) => text.eat(spelling),
            None => false,
        };
        if !is_spelt_alike {
            let start = text.start();
            let place = Place::parse(text)?;
            text.expect("=")?;
            if is_first_row {
                spellings.push(text.slice(text.since(start)));
                record.places.push(place);
            } else if record.places.get(column) != Some(&place) {
                has_same_places = false;
            }
        }
        row.values.push(logged_value(text)?);
        text.expect(";")?;
    }
    if !has_same_places || row.values.len() != record.places.len() {
        let name = &record.name;
        let rule = format!("this state of {name} shows other places than its first");
        return Err(line.invalid(rule));
    }
    record.rows.push(row);
    Ok(())
}

/// Reads a value. In a log, `S1` is an unresolved one, and not the address of a location.
fn logged_value(text: &mut Scanner) -> Result<Value, SyntaxError> {
    let value = Value::parse(text)?;
    if let Value::Address(name, 0) = &value
        && let Some(digits) = name.strip_prefix('S')
        && let Ok(number) = digits.parse()
    {
        return Ok(Value::Unresolved(number));
    }
    Ok(value)
}

/// Marks a model's entry that herd7 made with `-speedcheck`. That leaves no trace but this: it
/// counts only some executions, so that the counts contradict the word on the `Observation` line.
fn detect_speedcheck(record: &mut Record, stated_observation: Option<&str>) {
    let Some(stated) = stated_observation else {
        return;
    };
    let from_counts = record.observation().word();
    if stated != from_counts && record.info(Record::SPEEDCHECK).is_none() {
        record.push_info(Record::SPEEDCHECK, "true");
    }
}

/// Works out from the condition which states satisfy it. A row stays as it is if that cannot be
/// told.
fn judge_rows(record: &mut Record) {
    let Some(prop) = record.proposition() else {
        return;
    };
    for index in 0..record.rows.len() {
        if let Some(satisfies) = record.satisfies(&prop, &record.rows[index].values) {
            record.rows[index].satisfies = satisfies;
        }
    }
}

/// Checks a histogram against its witnesses, and mends what old logs leave out or turn round. The
/// error is the rule that it breaks.
fn settle_histogram(record: &mut Record) -> Result<(), String> {
    let runs = |row: &Row| u128::from(row.count);
    let satisfying_runs = |record: &Record| -> u128 {
        let satisfying_rows = record.rows.iter().filter(|row| row.satisfies);
        satisfying_rows.map(runs).sum()
    };
    // Only some histograms have stars.
    if satisfying_runs(record) != record.satisfying.into() {
        judge_rows(record);
    }
    let total: u128 = record.rows.iter().map(runs).sum();
    let witnesses = u128::from(record.satisfying) + u128::from(record.others);
    if total != witnesses || total > MOST_RUNS {
        let name = &record.name;
        return Err(format!(
            "the histogram of {name} adds up to {total}, its witnesses to {witnesses}"
        ));
    }
    // Old logs disagree on which way round the witnesses of `~exists` go.
    if satisfying_runs(record) == record.others.into() {
        std::mem::swap(&mut record.satisfying, &mut record.others);
    }
    Ok(())
}
