//! Parses a test, simulates it, hardens it and runs it: `cargo run --release --example tour`.

use litmuskit::arch::parse_test;
use litmuskit::format::Source;
use litmuskit::models::Models;
use litmuskit::offence::{Hardener, Technique};
use litmuskit::runner::{Host, Runner, Settings};
use litmuskit::sim::Options;

const STORE_BUFFERING: &str = r"X86 SB
{ }
 P0          | P1          ;
 MOV [x],$1  | MOV [y],$1  ;
 MOV EAX,[y] | MOV EAX,[x] ;
exists (0:EAX=0 /\ 1:EAX=0)";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // On Windows and macOS, a test is run by starting this program again.
    litmuskit::runner::serve_if_child();

    let test = parse_test(&Source::new("SB", STORE_BUFFERING))?;

    // A simulator is compiled once, and then serves any number of tests and threads.
    let own_models = Models::default();
    let sc_models = Models::named("sc")?;
    let tso = own_models.simulator(test.arch)?;
    let sc = sc_models.simulator(test.arch)?;
    print!("{}", tso.record(&test, &Options::default())?);

    let hardened = Hardener::new(tso, sc)
        .harden(&test, Technique::Minimal)?
        .test;
    println!("{hardened}");
    assert!(!tso.record(&hardened, &Options::default())?.holds());

    let runner = Runner {
        host: &Host::detect(),
        settings: &Settings::default(),
        stop: &|| false,
    };
    for test in [test, hardened] {
        if runner.host.runs(&test) {
            print!("{}", runner.run(&test, None)?);
        }
    }
    Ok(())
}
