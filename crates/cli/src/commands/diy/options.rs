//! The options of `diy`, which a command line and a .conf file write in the same way.

use std::path::PathBuf;

use clap::builder::{
    EnumValueParser, PossibleValuesParser, RangedU64ValueParser, TypedValueParser,
};
use clap::{Args, Parser, ValueEnum};
use litmuskit_gen::{MOST_EDGES, Mode, Observers};

use super::unsupported::{UnsupportedOptions, refusing};

/// The most times that `-unrollatomic` writes out an exclusive pair.
const MOST_ATTEMPTS: i64 = 64;

const EXAMPLES: &str = "\
Examples:
  diy -conf X.conf -o tests                              the 58 x86 tests of the experiment
  diy -conf PPC.conf -cycleonly true                     the Power batch, as names and cycles
  diy -arch PPC -cycle \"LwSyncdWW Rfe DpAddrdR Fre\"      one test
  diy -arch C -cycle \"Rlx PodWW Rel Rfe Acq PodRR Rlx Fre\"
  diy -arch AArch64 -mode critical -num false -nprocs 2 -safe \"Rfe Fre Coe Pod** DMB.SYd**\"
  diy -arch PPC -cross PodWW,LwSyncdWW Rfe allRR Fre     one test for each choice from the lists
  diy -arch RISCV -show edges                            the edges that an architecture has";

/// Generates litmus tests from cycles of relaxations.
#[derive(Clone, Debug, Default, Parser)]
#[command(name = "diy", version, after_help = EXAMPLES)]
#[command(args_override_self = true, arg_required_else_help = true)]
pub struct Options {
    /// Reads options from a file, one a line; the command line overrides them. X.conf, PPC.conf,
    /// AArch64.conf and RISCV.conf are built in
    #[arg(long, value_name = "FILE")]
    pub conf: Option<PathBuf>,
    /// Prints the test of one cycle, or writes it if -o is given
    #[arg(long, value_name = "EDGES", conflicts_with = "show")]
    pub cycle: Option<String>,
    /// Makes a cycle of each choice of one candidate from every LIST in turn, as diycross7 does
    #[arg(long, requires = "lists", conflicts_with_all = ["cycle", "show"])]
    pub cross: bool,
    /// With -cross, the choices for one position of a cycle, separated by commas
    #[arg(value_name = "LIST")]
    pub lists: Vec<String>,
    /// Writes a small suite that needs every rule of a model, built in or a .cat file. Of the other
    /// options it takes -arch, -o, -stdout, -json, and -size for the most accesses in a test
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["conf", "cycle", "cross", "show"])]
    pub cover: Option<PathBuf>,
    /// Lists what an architecture's cycles may be made of
    #[arg(long, value_name = "WHAT")]
    pub show: Option<ShowOption>,
    /// Prints one JSON object a line: name, edges, and the test or its file
    #[arg(long)]
    pub json: bool,
    /// What a .conf file may set too.
    #[command(flatten)]
    pub settings: DiySettings,
    /// The options of diy7 that are refused.
    #[command(flatten)]
    pub unsupported: UnsupportedOptions,
}

/// What `-show` lists.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum ShowOption {
    /// Every edge
    Edges,
    /// The fences that edges may start with
    Fences,
    /// The annotations of accesses
    #[value(alias = "annot")]
    Annotations,
}

/// What comes between an observer's reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ObserverStyle {
    /// A full fence
    Fenced,
    /// Nothing
    Straight,
}

/// What a test's condition is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Cond {
    /// The outcome that witnesses the cycle
    Cycle,
    /// None: the test lists the places in that outcome
    Observe,
}

/// A change to the code of tests, or to the sizes of their accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Variant {
    /// The initial state puts the values to be stored in registers
    ConstsInInit,
    /// On RISC-V, an annotated load or store is an atomic memory operation
    AsAmo,
    /// Every access names the part of its location that it touches
    Mixed,
    /// The same as Mixed
    FullMixed,
    /// An edge may join parts of a location that share no byte
    MixedDisjoint,
    /// An edge may not join two accesses to the same part
    MixedStrictOverlap,
}

// The values that diy7 has besides.
const OTHER_VARIANTS: &[&str] = &[
    "Ifetch",
    "Self",
    "MemTag",
    "NoVolatile",
    "Morello",
    "VMSA",
    "KVM",
    "NoFault",
    "Sync",
    "Async",
    "StoreOnly",
    "Neon",
    "SVE",
    "SME",
    "ConstrainedUnpredictable",
];
const OTHER_MODES: &[&str] = &["thin", "transitive", "total", "mixed", "mixedcheck"];

const OBSERVERS: [(&str, Observers); 4] = [
    ("avoid", Observers::Avoid),
    ("accept", Observers::Accept),
    ("force", Observers::Force),
    ("local", Observers::Local),
];

/// A parser for the names of a table, which gives their values.
fn one_of<T: Copy + Send + Sync>(
    table: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let value_of = |name: String| {
        let entry = table.iter().find(|(known, _)| *known == name);
        let (_, value) = entry.expect("the name has been checked");
        *value
    };
    let names = table.iter().map(|(name, _)| *name);
    PossibleValuesParser::new(names).map(value_of)
}

/// A parser for a number of edges, threads, accesses or digits.
fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MOST_EDGES as u64)
}

/// Reads the value of `-cumul`, which in diy7 may also be a list of fences.
fn cumulativity(text: &str) -> Result<bool, &'static str> {
    text.parse()
        .map_err(|_| "it is true or false, and a list of fences is not supported")
}

/// Declares the settings, and how those of a command line go on top of those of a file.
macro_rules! settings {
    ($($(#[$attribute:meta])* $field:ident: $type:ident $(<$inner:ident>)?,)*) => {
        /// What to generate.
        #[derive(Clone, Debug, Default, PartialEq, Args)]
        pub struct DiySettings {
            $($(#[$attribute])* pub $field: $type $(<$inner>)?,)*
        }

        impl DiySettings {
            /// Lists add up, and for anything else the later setting wins.
            pub(super) fn overlay(&mut self, later: DiySettings) {
                $(self.$field.overlay(later.$field);)*
            }
        }
    };
}

/// A setting that can take a later value on top of its own.
trait Overlay {
    fn overlay(&mut self, later: Self);
}

impl<T> Overlay for Option<T> {
    fn overlay(&mut self, later: Self) {
        if later.is_some() {
            *self = later;
        }
    }
}

impl<T> Overlay for Vec<T> {
    fn overlay(&mut self, later: Self) {
        self.extend(later);
    }
}

impl Overlay for bool {
    fn overlay(&mut self, later: Self) {
        *self |= later;
    }
}

settings! {
    /// X86, X86_64, PPC, AArch64, RISCV or C [default: PPC]
    #[arg(long)]
    arch: Option<String>,
    /// The folder for the tests and @all [default: .]
    #[arg(short = 'o', value_name = "DIR")]
    output: Option<PathBuf>,
    /// Prints each name and cycle, and writes no test
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    cycleonly: Option<bool>,
    /// Prints the tests, and writes no file
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    stdout: Option<bool>,
    /// The candidates under test, separated by commas or spaces; may be repeated
    #[arg(long, value_name = "LIST", help_heading = "Cycles")]
    relax: Vec<String>,
    /// The candidates that complete a cycle; may be repeated
    #[arg(long, value_name = "LIST", alias = "relaxlist", help_heading = "Cycles")]
    safe: Vec<String>,
    /// A sequence of edges that cycles must hold; repeat it for a choice of several
    #[arg(long, value_name = "EDGES", help_heading = "Cycles")]
    prefix: Vec<String>,
    /// Edges, and sequences in brackets, that no cycle may hold; may be repeated
    #[arg(long, value_name = "LIST", alias = "rejectlist", help_heading = "Cycles")]
    reject: Vec<String>,
    /// Which candidate may follow which [default: default]
    #[arg(long, value_parser = refusing(OTHER_MODES, one_of(&Mode::NAMES)), help_heading = "Cycles")]
    mode: Option<Mode>,
    /// The most candidates in a cycle [default: 6]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = "Cycles")]
    size: Option<usize>,
    /// Only cycles of exactly -size candidates
    #[arg(long, help_heading = "Cycles")]
    exact: bool,
    /// The most threads [default: 4]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = "Cycles")]
    nprocs: Option<usize>,
    /// Only cycles of exactly -nprocs threads
    #[arg(long, help_heading = "Cycles")]
    eprocs: bool,
    /// The most accesses in a thread [default: 4]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = "Cycles")]
    ins: Option<usize>,
    /// Lets one cycle hold different relaxed candidates [default: false]
    #[arg(long, value_name = "BOOL", help_heading = "Cycles")]
    mix: Option<bool>,
    /// The fewest different relaxed candidates in a cycle; implies -mix true [default: 1]
    #[arg(long, value_name = "N", help_heading = "Cycles")]
    minrelax: Option<usize>,
    /// The most different relaxed candidates in a cycle; implies -mix true
    #[arg(long, value_name = "N", help_heading = "Cycles")]
    maxrelax: Option<usize>,
    /// Lets a fence stand next to Rfe [default: true]
    #[arg(long, value_name = "BOOL", value_parser = cumulativity, help_heading = "Cycles")]
    cumul: Option<bool>,
    /// Keeps cycles that stay on one location, as -mode uni does; lets -cycle and -cross have one
    /// external edge
    #[arg(long, help_heading = "Cycles")]
    oneloc: bool,
    /// What names start with, in place of the family; with -cycle, the whole name
    #[arg(long, help_heading = "Tests")]
    name: Option<String>,
    /// What names end with
    #[arg(long, value_name = "SUFFIX", help_heading = "Tests")]
    sufname: Option<String>,
    /// Numbers the tests (X000); if false, describes them (MP+lwsync+addr) [default: true; with
    /// -cross, false]
    #[arg(long, value_name = "BOOL", help_heading = "Tests")]
    num: Option<bool>,
    /// The digits in a number [default: 3]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = "Tests")]
    fmt: Option<usize>,
    /// The C type of locations, which sets the width of accesses [default: int]
    #[arg(long = "type", value_name = "TYPE", help_heading = "Tests")]
    type_name: Option<String>,
    /// Changes the code, or the sizes of accesses; several are separated by commas, and add up
    #[arg(long, value_delimiter = ',', ignore_case = true, help_heading = "Tests")]
    #[arg(value_parser = refusing(OTHER_VARIANTS, EnumValueParser::<Variant>::new()))]
    variant: Vec<Variant>,
    /// Tries each exclusive pair at most N times, with no loop, and asks that it succeeds; with 0
    /// it is tried once, and the thread goes on either way
    #[arg(long, visible_alias = "ua", value_name = "N", help_heading = "Tests")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=MOST_ATTEMPTS))]
    unrollatomic: Option<u8>,
    /// When to add reads that show the order of writes [default: avoid; with -cycle, accept]
    #[arg(long, value_name = "WHEN", value_parser = one_of(&OBSERVERS), help_heading = "Tests")]
    obs: Option<Observers>,
    /// What comes between an observer's reads, in assembly [default: fenced]
    #[arg(long, value_name = "STYLE", help_heading = "Tests")]
    #[arg(value_parser = refusing(&["loop"], EnumValueParser::<ObserverStyle>::new()))]
    obstype: Option<ObserverStyle>,
    /// The condition [default: cycle]
    #[arg(long, help_heading = "Tests")]
    #[arg(value_parser = refusing(&["uni", "unicond"], EnumValueParser::<Cond>::new()))]
    cond: Option<Cond>,
    /// Writes ~exists in place of exists [default: false]
    #[arg(long, value_name = "BOOL", help_heading = "Tests")]
    neg: Option<bool>,
    /// Accepted for files written for diy7: a name that is taken always gets a number
    #[arg(long, hide = true)]
    addnum: Option<bool>,
    /// Accepted for files written for diy7: every fence can always be named
    #[arg(long, hide = true)]
    moreedges: Option<bool>,
    /// Accepted for files written for diy7, where it is the default
    #[arg(long, hide = true)]
    nooptcoherence: bool,
    /// Accepted for files written for diy7, where it is the default
    #[arg(long, hide = true)]
    optcond: bool,
}
