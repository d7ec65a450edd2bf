//! Reads .cfg files: a key and its value on each line.

use std::path::{Path, PathBuf};

use litmuskit_arch::Architecture;
use litmuskit_format::{Source, Span, Syntax, limits};

use super::library::SearchPath;
use super::{BadValue, ModelOptions, parse_speedcheck, parse_through};
use crate::{Cause, Environment, Error};

/// Keys that say how other tools draw, report or search. They change no result.
const IGNORED_KEYS: &str = "\
    archcheck arrowsize boxscale brackets classes debug doshow dotcom dotheader dotmode dsiy \
    edgeattr edgefontsizedelta edgemerge extrachars finalrfpos fixedsize fontname fontsize graph \
    hexa initpos initrfpos labelbox labelinit margin mono movelabel noid nshow oneinit optace \
    overlap pad penwidth ptscale relabel scale sep shift shortlegend show showevents showfinalrf \
    showflag showfr showinitrf showinitwrites showkind showlegend showobserved showpo showraw \
    showthread siwidth splines squished suffix symetric texmacros threadposy unshow verbose view \
    withbox xscale yscale";

/// The options, with what their .cfg files say wherever they themselves say nothing.
pub(super) fn apply(
    environment: &impl Environment,
    given: ModelOptions,
) -> Result<ModelOptions, Error> {
    let mut reader = ConfReader {
        environment,
        options: ModelOptions {
            include: given.include.clone(),
            ..ModelOptions::default()
        },
    };
    for name in &given.conf {
        reader.read_file(name, 0)?;
    }
    let read = reader.options;

    let mut model = given.model.or(read.model);
    if model.is_none() && given.c11 {
        model = Some(litmuskit_arch::c::C.default_model().into());
    }
    Ok(ModelOptions {
        model,
        bell: given.bell.or(read.bell),
        macros: given.macros.or(read.macros),
        include: read.include,
        variant: [given.variant, read.variant].concat(),
        unroll: given.unroll.or(read.unroll),
        speedcheck: given.speedcheck.or(read.speedcheck),
        timeout: given.timeout.or(read.timeout),
        skipchecks: [given.skipchecks, read.skipchecks].concat(),
        through: given.through.or(read.through),
        ..given
    })
}

/// One line of a file that is neither blank nor a comment.
struct Assignment<'a> {
    file: &'a Source,
    span: Span,
    /// In lower case.
    key: String,
    value: &'a str,
}

impl Assignment<'_> {
    fn refuse(&self, cause: impl Into<Cause>) -> Error {
        Error::at(self.file, self.span, cause)
    }

    fn refuse_value(&self, reason: BadValue) -> Error {
        self.refuse(Cause::Value {
            key: self.key.clone(),
            value: self.value.into(),
            reason,
        })
    }

    /// The value, as `parse` reads it.
    fn parsed<T>(&self, parse: impl Fn(&str) -> Result<T, BadValue>) -> Result<T, Error> {
        parse(self.value).map_err(|reason| self.refuse_value(reason))
    }
}

fn assignments(file: &Source) -> Vec<Assignment<'_>> {
    let mut assignments = Vec::new();
    let mut line_start = 0;
    for line in file.text().split_inclusive('\n') {
        let indentation = line.len() - line.trim_start().len();
        let start = line_start + indentation;
        line_start += line.len();

        let comment_start = line.find(" #").unwrap_or(line.len());
        let entry = line[..comment_start].trim();
        if entry.is_empty() || entry.starts_with(['#', '%']) {
            continue;
        }
        let (key, value) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
        assignments.push(Assignment {
            file,
            span: Span::new(start..start + entry.len()),
            key: key.to_ascii_lowercase(),
            value: value.trim(),
        });
    }
    assignments
}

/// Gathers what some files say. Of two values for one key, the later wins.
struct ConfReader<'a, E> {
    environment: &'a E,
    options: ModelOptions,
}

impl<E: Environment> ConfReader<'_, E> {
    /// Reads a file that is named through `depth` others.
    fn read_file(&mut self, name: &Path, depth: usize) -> Result<(), Error> {
        let search_path = SearchPath {
            environment: self.environment,
            folders: &self.options.include,
        };
        let file = search_path.find("configuration file", name)?;
        for assignment in assignments(&file) {
            self.assign(&assignment, depth)?;
        }
        Ok(())
    }

    fn assign(&mut self, assignment: &Assignment, depth: usize) -> Result<(), Error> {
        match assignment.key.as_str() {
            "model" | "cat" => self.options.model = Some(self.path(assignment)?),
            "bell" => self.options.bell = Some(self.path(assignment)?),
            "macros" => self.options.macros = Some(self.path(assignment)?),
            "include" => {
                let folder = self.path(assignment)?;
                self.options.include.push(folder);
            }
            "conf" => {
                let path = self.path(assignment)?;
                if depth == limits::INCLUDE_DEPTH {
                    return Err(assignment.refuse(Syntax::Limit {
                        what: "configurations within configurations",
                        limit: depth,
                    }));
                }
                self.read_file(&path, depth + 1)?;
            }
            "variant" => self.options.variant.push(assignment.value.into()),
            "unroll" => {
                let count =
                    assignment.parsed(|text| text.parse().map_err(|_| BadValue::NoCount))?;
                self.options.unroll = Some(count);
            }
            "speedcheck" => self.options.speedcheck = Some(assignment.parsed(parse_speedcheck)?),
            "timeout" => self.options.timeout = Some(assignment.parsed(super::parse_time_limit)?),
            "through" => self.options.through = Some(assignment.parsed(parse_through)?),
            "skipcheck" | "skipchecks" => {
                let names = assignment.value.split(',').map(|name| name.trim().into());
                self.options.skipchecks.extend(names);
            }
            // Executions always have their initial writes.
            "initwrites" if assignment.value == "true" => {}
            key if IGNORED_KEYS.split(' ').any(|ignored| ignored == key) => {}
            key => return Err(assignment.refuse(Cause::UnknownKey(key.into()))),
        }
        Ok(())
    }

    /// The value as a path, which is relative to the file that names it. If nothing is there, the
    /// name is left to the usual search.
    fn path(&self, assignment: &Assignment) -> Result<PathBuf, Error> {
        if assignment.value.is_empty() {
            return Err(assignment.refuse_value(BadValue::NoFile));
        }
        let beside = Path::new(assignment.file.name()).with_file_name(assignment.value);
        if self.environment.kind_of(&beside).is_some() {
            return Ok(beside);
        }
        Ok(assignment.value.into())
    }
}
