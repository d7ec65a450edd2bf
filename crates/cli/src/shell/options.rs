//! Lets long options take one dash, as they do in the tools that users come from.

use std::ffi::OsString;

/// Reads a command line, in which `-model` means `--model`.
///
/// Every `-word` is taken as a long option, so an unknown one fails with a suggestion and is never
/// read as `-w ord`.
pub fn parse_options<Options: clap::Parser>(
    args: impl IntoIterator<Item = OsString>,
) -> Result<Options, clap::Error> {
    let mut literal = false;
    Options::try_parse_from(args.into_iter().map(|arg| {
        literal |= arg == "--";
        let is_long = match arg.as_encoded_bytes() {
            [b'-', first, rest @ ..] if first.is_ascii_alphabetic() => {
                // `-j4` is a short option with its value, but `-c11` is a long one.
                !rest.iter().all(u8::is_ascii_digit)
                    || !rest.is_empty() && has_long(&Options::command(), &arg)
            }
            _ => false,
        };
        if is_long && !literal {
            OsString::from_iter(["-".into(), arg])
        } else {
            arg
        }
    }))
}

/// Whether a command, or one below it, has a long option that `arg` names with one dash.
fn has_long(command: &clap::Command, arg: &OsString) -> bool {
    let mut longs = command.get_arguments().filter_map(clap::Arg::get_long);
    longs.any(|long| *arg == *format!("-{long}"))
        || command.get_subcommands().any(|below| has_long(below, arg))
}
