//! A test's hash: the same as herdtools7 gives it, so that logs from both toolchains can be mixed.
//!
//! It is the MD5 of three MD5s: of the initial state, of the code with its labels numbered, and of
//! the observed places. The name and the condition's form are not covered.

use super::write::Table;
use super::{Dialect, Item, Style, Test};
use crate::{Name, Place};
use itertools::Itertools;
use md5::{Digest, Md5};
use std::fmt::Write;

impl<D: Dialect> Test<D> {
    /// The hash that logs know this test by: that of its `Hash=` line, if it has one.
    pub fn hash(&self) -> String {
        if let Some(stated) = self.info("Hash") {
            return stated.into();
        }
        let observed = self.observed().into_iter().map(|(place, _)| place).sorted_unstable().dedup().join("; ");
        let mut whole = Md5::new();
        for part in [self.hashed_init(), self.hashed_code(), observed] {
            whole.update(Md5::digest(part));
        }
        format!("{:032x}", u128::from_be_bytes(whole.finalize().into()))
    }

    fn hashed_init(&self) -> String {
        let mut text = String::with_capacity(24 * self.init.len());
        for init in self.init.iter().sorted_by_key(|init| &init.place).dedup_by(|a, b| a.place == b.place) {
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
            let _ = match &init.place {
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
        let defined = self.threads.iter().flatten().filter_map(|line| match &line.item {
            Item::Label(name) => Some(name),
            Item::Instruction(_) => None,
        });
        let labels = defined.sorted().dedup().collect_vec();
        let numbered = |name: &Name| smol_str::format_smolstr!("L{:02}", labels.partition_point(|&label| label < name));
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
