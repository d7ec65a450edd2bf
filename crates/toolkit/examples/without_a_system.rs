//! A front end that has no operating system, as one in a browser would not. It generates a test,
//! simulates, explains, draws, hardens and translates it, and makes a report and an export of it.
//!
//! `.ci/checks/targets` runs it as WebAssembly.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use include_dir::{Dir, include_dir};
use litmuskit_arch::architecture;
use litmuskit_emit::Export;
use litmuskit_format::Source;
use litmuskit_gen::{Cycle, Generator};
use litmuskit_offence::Technique;
use litmuskit_report::html::Prediction;
use litmuskit_sim::{Deadline, Mode};
use litmuskit_toolkit::hardening::Hardening;
use litmuskit_toolkit::models::Models;
use litmuskit_toolkit::pictures::{PictureRequest, Shown, draw};
use litmuskit_toolkit::races::RaceList;
use litmuskit_toolkit::report::{Assembler, ReportContents};
use litmuskit_toolkit::synthesis::{Contender, Contest};
use litmuskit_toolkit::translation::mapping::MappingCheck;
use litmuskit_toolkit::translation::{Judge, Judgement};
use litmuskit_toolkit::{Environment, Loaded, PathKind};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// An environment with nothing but the built-in files, in which no time passes.
#[derive(Debug, Default)]
struct Bare;

impl Environment for Bare {
    fn built_in(&self) -> &'static Dir<'static> {
        static CONFIGS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../configs");
        &CONFIGS
    }

    fn kind_of(&self, _path: &Path) -> Option<PathKind> {
        None
    }

    fn read(&self, _path: &Path) -> io::Result<Source> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn canonical(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn deadline_after(&self, _limit: Duration) -> Deadline {
        Deadline::default()
    }
}

fn main() -> Result<()> {
    let models = Models::<Bare>::default();
    let sc = Models::<Bare>::yardstick();
    for arch in ["X86_64", "PPC", "AArch64", "RISCV"] {
        let test = store_buffering(arch)?;
        simulate(&test, &models)?;
        harden(&test, &models, &sc)?;
        publish(&test, &models, &sc)?;
    }
    distinguish(&models, &sc)?;
    translate(&store_buffering("X86_64")?, &models)
}

/// A SAT solver finds that x86 is weaker than SC.
fn distinguish(models: &Models<Bare>, sc: &Models<Bare>) -> Result<()> {
    let arch = architecture("X86_64").ok_or("there is no such architecture")?;
    let contender = |name: &str, simulator| Contender {
        name: name.into(),
        simulator,
    };
    let contenders = [
        contender("tso", models.simulator(arch)?),
        contender("sc", sc.simulator(arch)?),
    ];
    let contest = Contest::new(arch, contenders, models.deadline())?;
    let direction = contest.direction(0, 4, || {});
    assert_eq!(contest.conclude(vec![direction]).tests().count(), 1);
    Ok(())
}

/// A mapping that is built in adds no state.
fn translate(test: &Loaded, models: &Models<Bare>) -> Result<()> {
    let mapping = MappingCheck::find(&Bare, Path::new("x86-to-riscv"))?;
    let judge = Judge::new(models, mapping.from(), models, mapping.to())?;
    let result = mapping.check(&judge, test)?;
    assert!(matches!(result.attempts[0].judgement, Judgement::Sound));
    Ok(())
}

fn store_buffering(arch: &str) -> Result<Loaded> {
    let arch = architecture(arch).ok_or("there is no such architecture")?;
    let generator = Generator::new(arch, None)?;
    let cycle = Cycle::parse("PodWR Fre PodWR Fre", generator.vocabulary())?;
    Ok(Loaded::from_test(&generator.test(&cycle, "SB")?)?)
}

/// Every one of these architectures lets both threads read 0.
fn simulate(test: &Loaded, models: &Models<Bare>) -> Result<()> {
    let simulation = models.simulation(test, Mode::Executions)?;
    let record = simulation.record(&simulation.outcome()?);
    assert_eq!(record.rows.len(), 4);
    assert!(simulation.explain()?.witness.is_some());

    let request = PictureRequest {
        shown: Shown::All,
        most: NonZeroUsize::MAX,
        relations: &[],
    };
    assert_eq!(draw(&simulation, request)?.pictures.len(), 4);
    assert_eq!(RaceList::of(test, models)?.races.len(), 2);
    Ok(())
}

/// Hardening takes that state away, and no other.
fn harden(test: &Loaded, models: &Models<Bare>, sc: &Models<Bare>) -> Result<()> {
    for technique in [Technique::Fence, Technique::Lock, Technique::Minimal] {
        let repaired = Hardening::new(models, sc).repair(test, technique)?;
        let record = models.record(&Loaded::from_test(&repaired.test)?, Mode::States)?;
        assert_eq!(record.rows.len(), 3);
        assert!(!record.holds());
    }
    Ok(())
}

fn publish(test: &Loaded, models: &Models<Bare>, sc: &Models<Bare>) -> Result<()> {
    let contents = ReportContents {
        title: "Store buffering",
        tests: &[test],
        columns: Vec::new(),
        parts: Vec::new(),
    };
    let gathered = contents.gather(|error| panic!("{error}"))?;
    let assembler = Assembler::new(&gathered, models, sc);
    let mut prediction = Prediction {
        name: &test.test.name,
        ..Prediction::default()
    };
    assembler.predict(&mut prediction)?;
    let page = assembler.page(vec![assembler.pack(&[prediction])]);
    assert!(String::from_utf8(page)?.contains("Store buffering"));

    let mut export = Export::default();
    export.add(&test.test)?;
    assert!(export.files().iter().any(|file| file.name == "tests.c"));
    Ok(())
}
