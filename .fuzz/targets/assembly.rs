//! Whatever a compiler gives for the threads of a test is refused, or is judged.
#![no_main]

use litmuskit::arch::c::C;
use litmuskit::format::Source;
use litmuskit::models::{ModelOptions, Models};
use litmuskit::toolkit::Loaded;
use litmuskit::toolkit::translation::Judge;
use litmuskit::toolkit::translation::compiling::{Compile, CompilerError, Compilers};
use std::sync::LazyLock;
use std::time::Duration;

const TEST: &str = include_str!("../../litmus-tests/c/SB+sc.litmus");

static MODELS: LazyLock<Models> = LazyLock::new(|| {
    let options = ModelOptions {
        timeout: Some(Duration::from_millis(50)),
        ..ModelOptions::default()
    };
    Models::new(&options).unwrap()
});

/// A compiler that gives every function of a test the same body.
struct Parrot<'a> {
    arch: &'static str,
    body: &'a str,
}

impl Compile for Parrot<'_> {
    fn command(&self) -> String {
        "parrot".into()
    }

    fn assembly(&self, text: &str, _options: &[&str]) -> Result<String, CompilerError> {
        let mut assembly = format!("litmus_has_{}:\n.size\n", self.arch);
        for definition in text.split("LITMUS_DISTINCT void ").skip(1) {
            let symbol = definition.split('(').next().unwrap_or_default();
            assembly += &format!("{symbol}:\n{}\n.size\n", self.body);
        }
        Ok(assembly)
    }
}

libfuzzer_sys::fuzz_target!(|body: &str| {
    let tests = [Loaded::parse(Source::new("test", TEST)).unwrap()];
    for arch in ["X86_64", "AArch64", "PPC", "RISCV"] {
        let Ok(compilers) = Compilers::probe(vec![Parrot { arch, body }]) else {
            continue;
        };
        let judge = Judge::new(&MODELS, &C, &MODELS, compilers.arch()).unwrap();
        let _ = compilers.check(&judge, &tests);
    }
});
