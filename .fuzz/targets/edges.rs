//! Any text is refused, or is a list of candidates, or a cycle whose test reads back.
#![no_main]

use litmuskit::arch::{ARCHITECTURES, parse_test};
use litmuskit::format::Source;
use litmuskit::generate::{Cycle, Generator, parse_list};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for generator in ARCHITECTURES
        .iter()
        .filter_map(|&arch| Generator::new(arch, None).ok())
    {
        for line in text
            .lines()
            .map(|line| line.trim_start_matches("Orig=").trim_start_matches("-safe"))
        {
            let _ = parse_list(line, generator.vocabulary());
            if let Ok(Ok(test)) = Cycle::parse(line, generator.vocabulary())
                .map(|cycle| generator.test(&cycle, "fuzz"))
            {
                parse_test(&Source::new("printed", test.to_string())).unwrap();
            }
        }
    }
});
