//! Any text is refused, or is a platform that a test can be exported for.
#![no_main]

use litmuskit::arch::parse_test;
use litmuskit::emit::{BareMetal, Export, Platform};
use litmuskit::format::Source;

const TEST: &str = include_str!("../../litmus-tests/classic/riscv/SB-RISCV.litmus");

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(platform) = Platform::parse(&Source::new("fuzz", text)) else {
        return;
    };
    let mut export = Export::for_bare_metal(BareMetal {
        platform,
        outcomes: 1,
        most_cores: None,
    });
    let _ = export.add(&parse_test(&Source::new("test", TEST)).unwrap());
    export.files();
});
