//! Which architectures a model is for, as the headers of its files say.

use crate::Error;
use itertools::Itertools;
use litmuskit_arch::Arch;
use litmuskit_cat::Model;

/// An architecture as a header may name it.
#[derive(Debug)]
struct Family {
    /// Every way to name it. Messages use the first.
    spellings: &'static [&'static str],
}

/// The last few have no tests here, so a model for one of them refuses every test.
const FAMILIES: &[Family] = &[
    Family {
        spellings: &["X86", "X86_64", "x86-64"],
    },
    Family {
        spellings: &["PPC", "Power"],
    },
    Family {
        spellings: &["AArch64"],
    },
    Family {
        spellings: &["RISCV", "RISC-V"],
    },
    Family {
        spellings: &["C", "CPP", "C11", "C++11"],
    },
    Family {
        spellings: &["ARM", "AArch32"],
    },
    Family {
        spellings: &["MIPS"],
    },
    Family {
        spellings: &["BPF"],
    },
    Family {
        spellings: &["LISA"],
    },
];

fn family_of(word: &str) -> Option<&'static str> {
    let is_named = |family: &&Family| {
        family
            .spellings
            .iter()
            .any(|spelling| spelling.eq_ignore_ascii_case(word))
    };
    FAMILIES
        .iter()
        .find(is_named)
        .map(|family| family.spellings[0])
}

/// The architectures that a model is for. If there are none, it is for all.
#[derive(Debug)]
pub(crate) struct Audience(Vec<&'static str>);

impl Audience {
    /// A model that names none is for those of the files that it includes, since it has their
    /// meaning.
    pub fn of(model: &Model) -> Self {
        let named = |is_included: bool| {
            let headers = model
                .headers()
                .iter()
                .filter(|header| header.is_included == is_included);
            headers
                .filter_map(|header| family_of(&header.first_word))
                .unique()
                .collect_vec()
        };
        let own = named(false);
        Self(if own.is_empty() { named(true) } else { own })
    }

    /// Refuses another architecture, whose fences and annotations the model would take for nothing.
    pub fn admit(&self, arch: Arch) -> Result<(), Error> {
        if self.0.is_empty()
            || family_of(arch.name()).is_some_and(|family| self.0.contains(&family))
        {
            return Ok(());
        }
        Err(Error::OtherArchitecture {
            model: self.0.join(" and "),
            test: arch.name(),
        })
    }
}
