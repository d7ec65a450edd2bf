//! Any text is refused, or is a file of macros that a C test can be lowered with.
#![no_main]

use litmuskit::arch::c::Macros;
use litmuskit::arch::{Lower, parse_test};
use litmuskit::format::Source;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(macros) = Macros::parse(&Source::new("fuzz", text)) else {
        return;
    };
    for test in [
        include_str!("../../crates/cli/tests/cases/lock-sb.litmus"),
        include_str!("../../crates/cli/tests/cases/failed-cas.litmus"),
    ] {
        let _ = parse_test(&Source::new("test", test))
            .unwrap()
            .lower_with(&macros);
    }
});
