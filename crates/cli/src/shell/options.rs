//! Lets long options take one dash, as they do in the tools that users come from.

use std::ffi::{OsStr, OsString};

/// Reads a command line, in which `-model` means `--model`.
///
/// Every `-word` is taken as a long option, so an unknown one fails with a suggestion and is never
/// read as `-w ord`.
pub fn parse_options<Options: clap::Parser>(
    args: impl IntoIterator<Item = OsString>,
) -> Result<Options, clap::Error> {
    let mut respelt = Vec::new();
    let mut have_options_ended = false;
    for arg in args {
        if arg == "--" {
            have_options_ended = true;
        }
        if !have_options_ended && is_long_option::<Options>(&arg) {
            let mut with_two_dashes = OsString::from("-");
            with_two_dashes.push(arg);
            respelt.push(with_two_dashes);
        } else {
            respelt.push(arg);
        }
    }
    Options::try_parse_from(respelt)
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
