//! A test's hash: the same as herdtools7 gives it, so that logs from both toolchains can be mixed.
//!
//! It is the MD5 of three MD5s: of the initial state, of the code with its labels numbered, and of
//! the observed places. A fourth comes first if the header gives types of memory. The name and the
//! condition's form are not covered.

use super::write::Table;
use super::{Dialect, Item, Style, Test};
use crate::{Name, Place};
use itertools::Itertools;
use md5::{Digest, Md5};
use std::borrow::Cow;
use std::fmt::Write;

const HASHED_KEYS: [&str; 3] = ["MemoryType", "MT", "CacheType"];

/// Hashes leave out the `%` before a register's name.
fn hashed_place(place: &Place) -> Cow<'_, Place> {
    match place {
        Place::Register(thread, name) if let Some(bare) = name.strip_prefix('%') => {
            Cow::Owned(Place::Register(*thread, bare.into()))
        }
        _ => Cow::Borrowed(place),
    }
}

impl<D: Dialect> Test<D> {
    /// The hash that logs know this test by: that of its `Hash=` line, if it has one.
    pub fn hash(&self) -> String {
        if let Some(stated) = self.info("Hash") {
            return stated.into();
        }
        let observed = self
            .observed()
            .into_iter()
            .map(|(place, _)| hashed_place(place))
            .sorted_unstable()
            .dedup()
            .join("; ");
        let mut whole = Md5::new();
        if let Some(lines) = self.hashed_header() {
            whole.update(Md5::digest(lines));
        }
        for part in [self.hashed_init(), self.hashed_code(), observed] {
            whole.update(Md5::digest(part));
        }
        format!("{:032x}", u128::from_be_bytes(whole.finalize().into()))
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

    fn hashed_init(&self) -> String {
        let mut text = String::with_capacity(24 * self.init.len());
        let entries = self
            .init
            .iter()
            .map(|init| (hashed_place(&init.place), init));
        for (place, init) in entries
            .sorted_by(|a, b| a.0.cmp(&b.0))
            .dedup_by(|a, b| a.0 == b.0)
        {
            if !text.is_empty() {
                text.push_str("; ");
            }
            if let Some(name) = &init.declared.name {
                text.extend([name, " "]);
            }
            if init.declared.pointer {
                text.push('*');
            }
            // Writing to a string cannot fail.
            let _ = match &*place {
                Place::Symbolic(name) => text.write_str(name),
                place => write!(text, "{place}"),
            };
            let _ = match (init.declared.length, &init.spelling, &init.value) {
                (Some(length), ..) => write!(text, "[{length}]"),
                (_, Some(spelling), _) => write!(text, "={spelling}"),
                (.., Some(value)) => write!(text, "={value}"),
                _ => text.write_str("=0"),
            };
        }
        text
    }

    fn hashed_code(&self) -> String {
        let defined = self
            .threads
            .iter()
            .flatten()
            .filter_map(|line| match &line.item {
                Item::Label(name) => Some(name),
                Item::Instruction(_) => None,
            });
        let labels = defined.sorted().dedup().collect_vec();
        let numbered = |name: &Name| {
            smol_str::format_smolstr!("L{:02}", labels.partition_point(|&label| label < name))
        };
        let mut table = Table::default();
        for lines in &self.threads {
            table.start_column();
            for line in lines {
                match &line.item {
                    Item::Label(name) => table.text.extend([&numbered(name), ":"]),
                    Item::Instruction(instruction) if labels.is_empty() => {
                        D::print(instruction, Style::Hash, &mut table.text);
                    }
                    Item::Instruction(instruction) => {
                        let mut instruction = instruction.clone();
                        if let Some(target) = D::target_mut(&mut instruction) {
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
