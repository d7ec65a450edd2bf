//! Reads .cfg files: a key and its value on each line.

use super::ModelOptions;
use super::library::Files;
use super::options::{seconds, speedcheck};
use crate::shell::Problem;
use litmuskit_arch::Architecture;
use litmuskit_format::{Source, Span, Syntax, limits};
use std::path::{Path, PathBuf};

/// Keys that say how other tools draw, report or search. They change no result.
const IGNORED: &str = "arrowsize boxscale brackets classes debug doshow dotcom dotheader dotmode dsiy edgeattr \
    edgefontsizedelta edgemerge extrachars finalrfpos fixedsize fontname fontsize graph hexa initpos initrfpos labelbox \
    labelinit margin mono movelabel noid nshow oneinit optace overlap pad penwidth ptscale relabel scale sep shift \
    shortlegend show showevents showfinalrf showflag showfr showinitrf showinitwrites showkind showlegend showobserved \
    showpo showraw showthread siwidth splines squished suffix symetric texmacros threadposy unshow verbose view withbox \
    xscale yscale archcheck";

/// The options, with what their .cfg files say wherever the command line says nothing.
pub(super) fn apply(given: ModelOptions) -> Result<ModelOptions, Problem> {
    let mut read = ModelOptions {
        include: given.include.clone(),
        ..ModelOptions::default()
    };
    given
        .conf
        .iter()
        .try_for_each(|name| add(&mut read, name, 0))?;
    Ok(ModelOptions {
        model: given.model.or(read.model).or(given
            .c11
            .then(|| litmuskit_arch::c::C.default_model().into())),
        bell: given.bell.or(read.bell),
        macros: given.macros.or(read.macros),
        include: read.include,
        variant: [given.variant, read.variant].concat(),
        unroll: given.unroll.or(read.unroll),
        speedcheck: given.speedcheck.or(read.speedcheck),
        timeout: given.timeout.or(read.timeout),
        ..given
    })
}

fn add(options: &mut ModelOptions, name: &Path, depth: usize) -> Result<(), Problem> {
    let file = Files {
        folders: options.include.clone(),
    }
    .find("configuration file", name, "cfg")?;
    let mut offset = 0;
    for line in file.text().split_inclusive('\n') {
        let entry = line.split(" #").next().unwrap_or_default().trim();
        let start = offset + line.len() - line.trim_start().len();
        offset += line.len();
        if entry.is_empty() || entry.starts_with(['#', '%']) {
            continue;
        }
        let (key, value) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
        let (key, value) = (key.to_ascii_lowercase(), value.trim());
        let fail =
            |message: String| Problem::at(&file, Span::new(start..start + entry.len()), message);
        let invalid = |reason: String| fail(format!("`{value}` is no value for `{key}`: {reason}"));
        match key.as_str() {
            _ if IGNORED.split(' ').any(|ignored| ignored == key) => {}
            "model" | "cat" | "bell" | "macros" | "include" | "conf" if value.is_empty() => {
                return Err(invalid("it must name a file".into()));
            }
            "model" | "cat" => options.model = Some(beside(&file, value)),
            "bell" => options.bell = Some(beside(&file, value)),
            "macros" => options.macros = Some(beside(&file, value)),
            "include" => options.include.push(beside(&file, value)),
            "conf" if depth == limits::INCLUDE_DEPTH => {
                return Err(fail(
                    Syntax::Limit {
                        what: "configurations within configurations",
                        limit: depth,
                    }
                    .to_string(),
                ));
            }
            "conf" => add(options, &beside(&file, value), depth + 1)?,
            "variant" => options.variant.extend(
                value
                    .split([',', ' '])
                    .filter(|name| !name.is_empty())
                    .map(Into::into),
            ),
            "unroll" => {
                options.unroll = Some(
                    value
                        .parse()
                        .map_err(|_| invalid("it must be a whole number".into()))?,
                )
            }
            "speedcheck" => options.speedcheck = Some(speedcheck(value).map_err(invalid)?),
            "timeout" => options.timeout = Some(seconds(value).map_err(invalid)?),
            "initwrites" if value == "true" => {}
            _ => {
                return Err(fail(format!(
                    "the key `{key}` is unknown, or not supported"
                )));
            }
        }
    }
    Ok(())
}

/// A path is relative to the file that names it. If nothing is there, the name is left to the usual
/// search.
fn beside(file: &Source, name: &str) -> PathBuf {
    Some(Path::new(file.name()).with_file_name(name))
        .filter(|path| path.exists())
        .unwrap_or_else(|| name.into())
}
