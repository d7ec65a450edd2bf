//! Which architectures a model is for, as the headers of its files say.

use crate::Error;
use itertools::Itertools;
use litmuskit_arch::Arch;
use litmuskit_cat::{Header, Model};

/// The architectures that a header may name, each with all its spellings. Messages use the first.
/// The last few have no tests here, so a model for one of them refuses every test.
const FAMILIES: &[&[&str]] = &[
    &["X86", "X86_64", "x86-64"],
    &["PPC", "Power"],
    &["AArch64"],
    &["RISCV", "RISC-V"],
    &["C", "CPP", "C11", "C++11"],
    &["ARM", "AArch32"],
    &["MIPS"],
    &["BPF"],
    &["LISA"],
];

/// The first spelling of the architecture that a word names.
fn family_of(word: &str) -> Option<&'static str> {
    let is_word = |spelling: &&str| spelling.eq_ignore_ascii_case(word);
    let spellings = FAMILIES
        .iter()
        .find(|spellings| spellings.iter().any(is_word))?;
    Some(spellings[0])
}

/// The architectures that some headers name, each once.
fn families_in<'a>(headers: impl Iterator<Item = &'a Header>) -> Vec<&'static str> {
    headers
        .filter_map(|header| family_of(&header.first_word))
        .unique()
        .collect()
}

/// The architectures that a model is for. If there are none, it is for all.
#[derive(Debug)]
pub(crate) struct Audience(Vec<&'static str>);

impl Audience {
    /// A model that names none is for those of the files that it includes, since it has their
    /// meaning.
    pub fn of(model: &Model) -> Self {
        let headers = model.headers();
        let own = families_in(headers.iter().filter(|header| !header.is_included));
        if own.is_empty() {
            Self(families_in(headers.iter()))
        } else {
            Self(own)
        }
    }

    /// Refuses another architecture, whose fences and annotations the model would take for nothing.
    pub fn admit(&self, arch: Arch) -> Result<(), Error> {
        let is_for_all = self.0.is_empty();
        let is_named = family_of(arch.name()).is_some_and(|family| self.0.contains(&family));
        if is_for_all || is_named {
            return Ok(());
        }
        Err(Error::OtherArchitecture {
            model: self.0.join(" and "),
            test: arch.name(),
        })
    }
}
