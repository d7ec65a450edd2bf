//! Reads log files.

use crate::shell::{Problem, Status, inputs};
use litmuskit_format::Source;
use litmuskit_format::log::{self, Record, Sum};
use std::path::{Path, PathBuf};

/// Logs are far larger than tests; places in a text are counted in 32 bits.
const MOST_BYTES: u64 = 2 << 30;

/// The entries of a log. A damaged one is reported and worsens `status`; a log with none is an
/// error.
pub fn read(path: &Path, status: &mut Status) -> Result<Vec<Record>, Problem> {
    let mut source = inputs::read_up_to(path, MOST_BYTES)?;
    // A log may have been captured from a terminal.
    if source.text().contains('\x1b') {
        source = Source::new(source.name(), console::strip_ansi_codes(source.text()));
    }
    // Finding a line's number reads the log up to it, so only the first few faults are placed.
    let (mut records, mut faults) = (Vec::new(), 0);
    for entry in log::read(&source) {
        match entry {
            Ok(record) => records.push(record),
            Err(error) => {
                faults += 1;
                let unplaced = Problem::new(format!("{}: {error}", path.display()));
                status.absorb::<()>(Err(if faults <= 5 {
                    Problem::within(&source)(error)
                } else {
                    unplaced
                }));
            }
        }
    }
    if records.is_empty() {
        return Err(Problem::new(format!(
            "{}: there are no results in this log",
            path.display()
        )));
    }
    log::doubt_empty_entries(&mut records);
    Ok(records)
}

/// The entry that stands for all those that a model's log has for one test. If they disagree there
/// is none, since nothing says which is meant.
pub fn agreed<'a>(
    path: &Path,
    first: &'a Record,
    others: &[&Record],
) -> Result<&'a Record, Problem> {
    if others.iter().all(|other| first.allows_the_same_as(other)) {
        return Ok(first);
    }
    let entries = others.len() + 1;
    let name = &first.name;
    Err(Problem::new(format!(
        "{}: it has {entries} entries for {name} that differ, so none is used",
        path.display()
    )))
}

/// Adds hardware logs up. Whatever cannot be added is reported and worsens `status`.
pub fn sum(paths: &[PathBuf], status: &mut Status) -> Sum {
    let mut sum = Sum::default();
    for path in paths {
        let records = read(path, status);
        for record in status.absorb(records).into_iter().flatten() {
            status.absorb(
                sum.add(record)
                    .map_err(|error| Problem::new(format!("{}: {error}", path.display()))),
            );
        }
    }
    sum
}
