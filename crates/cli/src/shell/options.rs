//! Lets long options take one dash, as they do in the tools that users come from.

use std::ffi::{OsStr, OsString};

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::peer_options;

/// Reads a command line, in which `-model` means `--model`.
///
/// Every `-word` is taken as a long option, so an unknown one fails with a suggestion and is never
/// read as `-w ord`.
pub fn parse_options<Options: clap::Parser>(
    args: impl IntoIterator<Item = OsString>,
) -> Result<Options, clap::Error> {
    let mut respelt: Vec<OsString> = Vec::new();
    let mut have_options_ended = false;
    for arg in args {
        if arg == "--" {
            have_options_ended = true;
        }
        let is_value = |before: &OsString| takes_dashed_value(&Options::command(), before);
        if !have_options_ended
            && is_long_option::<Options>(&arg)
            && !respelt.last().is_some_and(is_value)
        {
            let mut with_two_dashes = OsString::from("-");
            with_two_dashes.push(arg);
            respelt.push(with_two_dashes);
        } else {
            respelt.push(arg);
        }
    }
    Options::try_parse_from(respelt).map_err(naming_peer_option::<Options>)
}

/// The same error, unless it is about an option that herdtools7 has.
fn naming_peer_option<Options: clap::Parser>(error: clap::Error) -> clap::Error {
    if error.kind() == ErrorKind::UnknownArgument
        && let Some(ContextValue::String(option)) = error.get(ContextKind::InvalidArg)
        && let Some(message) = peer_options::refusal(Options::command().get_name(), option)
    {
        return clap::Error::raw(ErrorKind::UnknownArgument, message);
    }
    error
}

/// Whether `arg` is a long option, of a command or of one below it, whose value may start with a
/// dash.
fn takes_dashed_value(command: &clap::Command, arg: &OsStr) -> bool {
    let Some(name) = arg.to_str().and_then(|text| text.strip_prefix("--")) else {
        return false;
    };
    let is_such =
        |own: &clap::Arg| own.get_long() == Some(name) && own.is_allow_hyphen_values_set();
    let mut below = command.get_subcommands();
    command.get_arguments().any(is_such) || below.any(|own| takes_dashed_value(own, arg))
}

/// Whether an argument is a long option with one dash.
fn is_long_option<Options: clap::Parser>(arg: &OsStr) -> bool {
    let [b'-', first, rest @ ..] = arg.as_encoded_bytes() else {
        return false;
    };
    if !first.is_ascii_alphabetic() || rest.is_empty() {
        return false;
    }
    // `-j4` is a short option with its value, but `-c11` is a long one. `-DNAME` and `-Idir` are as a
    // compiler takes them.
    if rest.iter().all(u8::is_ascii_digit) || matches!(first, b'D' | b'I') {
        return has_long(&Options::command(), arg);
    }
    true
}

/// Whether a command, or one below it, has a long option that `arg` names with one dash.
fn has_long(command: &clap::Command, arg: &OsStr) -> bool {
    let mut longs = command.get_arguments().filter_map(clap::Arg::get_long);
    if longs.any(|long| *arg == *format!("-{long}")) {
        return true;
    }
    command.get_subcommands().any(|below| has_long(below, arg))
}
