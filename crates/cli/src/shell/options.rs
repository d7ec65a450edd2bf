//! Lets long options take one dash, as they do in the tools that users come from.

use std::ffi::OsString;

/// Reads a command line, in which `-model` means `--model`.
///
/// Every `-word` is taken as a long option, so an unknown one fails with a suggestion and is never read as `-w ord`.
pub fn parse_options<Options: clap::Parser>(args: impl IntoIterator<Item = OsString>) -> Result<Options, clap::Error> {
    let mut literal = false;
    Options::try_parse_from(args.into_iter().map(|arg| {
        literal |= arg == "--";
        let is_long = matches!(arg.as_encoded_bytes(), [b'-', first, rest @ ..]
            if first.is_ascii_alphabetic() && !rest.iter().all(u8::is_ascii_digit));
        if is_long && !literal { OsString::from_iter(["-".into(), arg]) } else { arg }
    }))
}
