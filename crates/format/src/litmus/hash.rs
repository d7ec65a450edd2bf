//! A test's hash: the same as herdtools7 gives it, so that logs from both toolchains can be mixed.
//!
//! It is the MD5 of three MD5s: of the initial state, of the code with its labels numbered, and of
//! the observed places. A fourth comes first if the header gives types of memory. The name and the
//! condition's form are not covered.

use super::write::Table;
use super::{BranchOffset, Dialect, Init, Line, LineItem, Style, Test};
use crate::{Name, Place};
use itertools::Itertools;
use md5::{Digest, Md5};
use std::borrow::Cow;
use std::fmt::{self, Write};

/// The keys of the header that give types of memory.
const HASHED_KEYS: [&str; 3] = ["MemoryType", "MT", "CacheType"];

/// About how long an entry of an initial state is, in bytes.
const TYPICAL_ENTRY_LENGTH: usize = 24;

/// Hashes leave out the `%` before a register's name.
fn hashed_place(place: &Place) -> Cow<'_, Place> {
    match place {
        Place::Register(thread, name) if let Some(bare) = name.strip_prefix('%') => {
            Cow::Owned(Place::Register(*thread, bare.into()))
        }
        _ => Cow::Borrowed(place),
    }
}

/// Prints an entry of an initial state as hashes spell it, with `place` for its own place.
fn write_entry(text: &mut String, place: &Place, init: &Init) -> fmt::Result {
    if let Some(name) = &init.declared.name {
        text.extend([name, " "]);
    }
    if init.declared.pointer {
        text.push('*');
    }
    match place {
        Place::Symbolic(name) => text.push_str(name),
        _ => write!(text, "{place}")?,
    }
    if let Some(length) = init.declared.length {
        write!(text, "[{length}]")
    } else if let Some(spelling) = &init.spelling {
        write!(text, "={spelling}")
    } else if let Some(value) = &init.value {
        write!(text, "={value}")
    } else {
        text.write_str("=0")
    }
}

impl<D: Dialect> Test<D> {
    /// The hash that logs know this test by: that of its `Hash=` line, if it has one.
    pub fn hash(&self) -> String {
        if let Some(stated) = self.info("Hash") {
            return stated.into();
        }
        let mut whole = Md5::new();
        if let Some(lines) = self.hashed_header() {
            whole.update(Md5::digest(lines));
        }
        // The standard headers add nothing that could change a test.
        for directive in self
            .directives
            .iter()
            .filter(|own| !own.text.ends_with(".h>"))
        {
            whole.update(Md5::digest(&directive.text));
        }
        for part in [self.hashed_init(), self.hashed_code(), self.hashed_places()] {
            whole.update(Md5::digest(part));
        }
        let digest = u128::from_be_bytes(whole.finalize().into());
        format!("{digest:032x}")
    }

    /// The lines of the header that say what kind of memory the test runs on, if it has any.
    fn hashed_header(&self) -> Option<String> {
        let is_hashed = |key: &str| {
            HASHED_KEYS
                .iter()
                .any(|known| known.eq_ignore_ascii_case(key))
        };
        let lines = self
            .info
            .iter()
            .filter(|(key, _)| is_hashed(key))
            .sorted()
            .rev();
        let text = lines
            .map(|(key, value)| format!("{}={value}", key.to_ascii_lowercase()))
            .join("");
        (!text.is_empty()).then_some(text)
    }

    /// The initial state, in the order of places, with only the first entry for each.
    fn hashed_init(&self) -> String {
        let with_places = self
            .init
            .iter()
            .map(|init| (hashed_place(&init.place), init));
        let entries = with_places
            .sorted_by(|(left, _), (right, _)| left.cmp(right))
            .dedup_by(|(left, _), (right, _)| left == right);
        let mut text = String::with_capacity(TYPICAL_ENTRY_LENGTH * self.init.len());
        for (place, init) in entries {
            if !text.is_empty() {
                text.push_str("; ");
            }
            // Writing to a string cannot fail.
            let _ = write_entry(&mut text, &place, init);
        }
        text
    }

    /// The observed places, in order, each once.
    fn hashed_places(&self) -> String {
        let observed = self.observed();
        let places = observed.iter().map(|mention| hashed_place(mention.place));
        places.sorted_unstable().dedup().join("; ")
    }

    /// The code as a table with no headings. Each label is named by its rank among all the labels.
    fn hashed_code(&self) -> String {
        let all_lines = self.threads.iter().flatten();
        let defined = all_lines.filter_map(Line::defined_label);
        let labels = defined.sorted().dedup().collect_vec();
        let numbered = |name: &Name| {
            let rank = labels.partition_point(|&label| label < name);
            smol_str::format_smolstr!("L{rank:02}")
        };
        let mut table = Table::default();
        for lines in &self.threads {
            table.start_column();
            for line in lines {
                match &line.item {
                    LineItem::Label(name) => table.text.extend([&numbered(name), ":"]),
                    // With no label to rename, an instruction need not be copied.
                    LineItem::Instruction(instruction) if labels.is_empty() => {
                        D::print(instruction, Style::Hash, &mut table.text);
                    }
                    LineItem::Instruction(instruction) => {
                        let mut instruction = instruction.clone();
                        if let Some(target) = D::target_mut(&mut instruction)
                            && BranchOffset::of_target(target).is_none()
                        {
                            *target = numbered(target);
                        }
                        D::print(&instruction, Style::Hash, &mut table.text);
                    }
                }
                table.end_cell();
            }
        }
        table.render()
    }
}
