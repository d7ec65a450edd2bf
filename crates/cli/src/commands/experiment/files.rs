//! What the experiment keeps in its folder besides the tables and the report: its tests, its logs
//! and its export.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use litmuskit_emit::Export;
use litmuskit_format::log::Record;
use litmuskit_offence::Technique;
use litmuskit_toolkit::Loaded;
use litmuskit_toolkit::experiment::TestFamily;

use crate::hardware::export;
use crate::shell::folder::{Folder, INDEX, test_file};
use crate::shell::inputs::read_log;
use crate::shell::{Problem, Status};

/// The set of results that every experiment writes afresh.
pub const RESULTS: &str = "experiment";
/// Starts the name of the set that holds one machine's log. An experiment on another machine leaves
/// it there.
const MEASURED: &str = "experiment on ";
/// The subfolder of the export.
pub const EXPORT: &str = "export";

/// Writes each batch in a subfolder of its own, and an index of them all.
pub fn write_tests(families: &[TestFamily], folder: &mut Folder) -> Result<(), Problem> {
    // The initial tests, which have no technique, come first.
    let mut batches: BTreeMap<Option<Technique>, Vec<&Loaded>> = BTreeMap::new();
    for family in families {
        batches.entry(None).or_default().push(&family.initial);
        for form in &family.hardened {
            batches
                .entry(Some(form.technique))
                .or_default()
                .push(&form.loaded);
        }
    }
    let mut index_of_batches = String::new();
    for (technique, tests) in batches {
        let subfolder = match technique {
            Some(technique) => technique.letter().to_string(),
            None => "initial".into(),
        };
        let mut index = String::new();
        for loaded in tests {
            let file = test_file(&loaded.test);
            folder.write(&format!("{subfolder}/{file}"), loaded.test.to_string())?;
            index += &format!("{file}\n");
        }
        folder.write(&format!("{subfolder}/{INDEX}"), index)?;
        index_of_batches += &format!("{subfolder}/{INDEX}\n");
    }
    folder.write(INDEX, index_of_batches)?;
    Ok(())
}

/// Writes the log of the machine called `name`.
pub fn write_measured(name: &str, records: &[Record], folder: &mut Folder) -> Result<(), Problem> {
    folder.begin(format!("{MEASURED}{name}"));
    folder.write(&format!("{name}.log"), records.iter().join(""))?;
    folder.begin(RESULTS.into());
    Ok(())
}

/// Moves aside the logs of earlier experiments' machines that are not about these tests. They
/// cannot be made again at will, so they are never removed.
pub fn retire_measured(tests: &[&Loaded], folder: &Folder) -> Result<(), Problem> {
    let hashes: HashMap<_, _> = tests
        .iter()
        .map(|loaded| (&loaded.test.name, loaded.test.hash()))
        .collect();
    for name in folder.leftovers(|set| set.starts_with(MEASURED)) {
        let Ok(log) = read_log(&folder.path().join(&name), &mut Status::Done) else {
            continue;
        };
        let namesakes = log
            .records
            .iter()
            .filter(|record| hashes.contains_key(&record.name))
            .collect_vec();
        let has_other_code = namesakes
            .iter()
            .any(|record| record.hash.as_ref() != hashes.get(&record.name));
        if namesakes.is_empty() || has_other_code {
            folder.move_aside(&name, "is a log of other tests")?;
        }
    }
    Ok(())
}

/// Writes the tests as C. One that cannot be exported is reported and worsens `status`.
pub fn write_export(
    tests: &[&Loaded],
    folder: &mut Folder,
    status: &mut Status,
) -> Result<(), Problem> {
    let mut sources = Export::default();
    for loaded in tests {
        status.absorb(export::add(&mut sources, loaded));
    }
    export::write(&sources, folder, &format!("{EXPORT}/"))
}
