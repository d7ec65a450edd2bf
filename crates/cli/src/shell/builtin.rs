//! The models, machine files and configurations that are built into the commands.

use super::{Problem, inputs};
use include_dir::{Dir, include_dir};
use itertools::Itertools;
use litmuskit_format::Source;
use std::path::Path;

static CONFIGS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/configs");

/// What the name of a built-in file starts with.
const PREFIX: &str = "(built in) ";

/// Whether a text is one of the built-in files.
pub fn is_builtin(source: &Source) -> bool {
    source.name().starts_with(PREFIX)
}

/// The built-in file at `path` below configs/, such as `X.conf` or `models/tso.cat`.
pub fn get(path: &str) -> Option<Source> {
    Some(Source::new(
        format!("{PREFIX}{path}"),
        CONFIGS.get_file(path)?.contents_utf8()?,
    ))
}

/// The names of the built-in files in `folder` (empty for configs/ itself) that end in `extension`,
/// without it.
pub fn names(folder: &str, extension: &str) -> Vec<&'static str> {
    let files = if folder.is_empty() {
        Some(&CONFIGS)
    } else {
        CONFIGS.get_dir(folder)
    }
    .into_iter()
    .flat_map(Dir::files);
    let matching = files
        .map(|file| file.path())
        .filter(|path| path.extension().is_some_and(|own| own == extension));
    matching
        .filter_map(|path| path.file_stem()?.to_str())
        .sorted()
        .collect()
}

/// The file that an option names, with or without its `extension`: the user's own if there is one,
/// else the built-in one in `folder`. `kind` says what it is, for the message when there is
/// neither.
pub fn find(kind: &str, name: &Path, folder: &str, extension: &str) -> Result<Source, Problem> {
    let candidates = [name.to_path_buf(), name.with_added_extension(extension)];
    if let Some(own) = candidates
        .iter()
        .find(|path| path.exists() && !path.is_dir())
    {
        return inputs::read(own);
    }
    candidates
        .iter()
        .find_map(|path| get(Path::new(folder).join(path).to_str()?))
        .ok_or_else(|| {
            let known = names(folder, extension).join(", ");
            Problem::new(format!(
                "unknown {kind} `{}`: there is no such file, and those built in are {known}",
                name.display()
            ))
        })
}
