//! Refuses, by name, the options of diy7, diyone7 and diycross7 that `diy` lacks. Otherwise they
//! would pass for mistakes, and get the suggestion of some option that looks alike.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Args, Command, Error, FromArgMatches};

/// Each option, with what it does there and any way to do that here.
const OPTIONS: &[(&str, &str)] = &[
    ("bell", "reads a .bell file for LISA"),
    ("c", "keeps equivalent cycles"),
    ("check", "checks loaded values in the code"),
    ("coherence_decreasing", "does nothing"),
    ("debug", "traces the generator"),
    ("filter-check", "asks whether one edge may follow another"),
    ("hexa", "writes numbers in hexadecimal"),
    ("info", "adds a line to each test's header"),
    ("list", "lists edges; use -show edges"),
    ("lowercase", "writes families in lower case"),
    ("metadata", "chooses whether tests have a header"),
    ("no", "leaves out the cycles of a file"),
    ("noeieio", "leaves out eieio"),
    ("nooptcond", "puts every load in the condition"),
    (
        "norm",
        "normalises a cycle and its name; -cycle always does",
    ),
    ("oh", "saves hints"),
    ("one", "gives one cycle; use -cycle"),
    ("optcoherence", "shortens conditions by assuming coherence"),
    ("overload", "adds useless loads"),
    ("poll", "waits for loaded values"),
    (
        "realdep",
        "writes dependencies that cannot be optimised away",
    ),
    ("scopes", "gives a tree of scopes"),
    ("set-libdir", "names its library"),
    ("switch", "is for its developers"),
    ("unfold-only", "prints what wildcards stand for"),
    ("unicond", "asks for a violation of coherence"),
    ("v", "says more"),
    ("varatom", "varies the annotations of accesses"),
];

/// Hidden options, each of which is an error.
#[derive(Clone, Copy, Debug, Default)]
pub struct UnsupportedOptions;

impl Args for UnsupportedOptions {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(|&(name, purpose)| {
            let mut arg = Arg::new(name).long(name).hide(true);
            if let &[letter] = name.as_bytes() {
                arg = arg.short(char::from(letter));
            }
            arg.num_args(0..)
                .default_missing_value("")
                .value_parser(RefusedOption { name, purpose })
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for UnsupportedOptions {
    fn from_arg_matches(_: &ArgMatches) -> Result<Self, Error> {
        Ok(Self)
    }

    fn update_from_arg_matches(&mut self, _: &ArgMatches) -> Result<(), Error> {
        Ok(())
    }
}

fn not_supported(what: &str) -> Error {
    Error::raw(ErrorKind::InvalidValue, format!("not supported: {what}\n"))
}

/// The parser of an option that is an error with any value, or with none.
#[derive(Clone)]
struct RefusedOption {
    name: &'static str,
    purpose: &'static str,
}

impl TypedValueParser for RefusedOption {
    type Value = ();

    fn parse_ref(&self, _: &Command, _: Option<&Arg>, _: &OsStr) -> Result<(), Error> {
        let Self { name, purpose } = self;
        Err(not_supported(&format!("-{name}, which in diy7 {purpose}")))
    }
}

/// A parser that refuses some `values` by name, and leaves all else to `parser`.
pub(super) fn refusing<P: TypedValueParser>(
    values: &'static [&'static str],
    parser: P,
) -> impl TypedValueParser<Value = P::Value> {
    RefusedValues { values, parser }
}

#[derive(Clone)]
struct RefusedValues<P> {
    values: &'static [&'static str],
    parser: P,
}

impl<P: TypedValueParser> TypedValueParser for RefusedValues<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<P::Value, Error> {
        let mut values = self.values.iter();
        if let Some(refused) = values.find(|refused| value.eq_ignore_ascii_case(refused)) {
            let option = arg.and_then(Arg::get_long).unwrap_or_default();
            return Err(not_supported(&format!("-{option} {refused}")));
        }
        self.parser.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.parser.possible_values()
    }
}
