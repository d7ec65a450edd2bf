//! Errors and warnings, as users see them.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use litmuskit_format::{Located, Source, Span};
use litmuskit_toolkit::{Placed, Site};

use super::progress::without_progress;

/// Something that stops a command, or one test of its batch, or that a user is warned of.
///
/// It is only ever printed, so its cause is already in words. Any library's error or warning that
/// is [`Placed`] converts to one.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Problem(Placed<String>);

impl<C: Display> From<Placed<C>> for Problem {
    fn from(placed: Placed<C>) -> Self {
        Self(Placed {
            site: placed.site,
            cause: placed.cause.to_string(),
        })
    }
}

impl Problem {
    /// A fault that has no place, such as options that do not go together.
    pub fn new(message: impl Display) -> Self {
        Self(Placed::nowhere(message.to_string()))
    }

    /// A fault of the whole file or folder at a path.
    pub fn about(path: impl AsRef<Path>, message: impl Display) -> Self {
        Self(Placed::about(path.as_ref().display(), message.to_string()))
    }

    /// A fault at `span` in `file`. The default span stands for the whole file.
    pub fn at(file: &Source, span: Span, message: impl Display) -> Self {
        Self(Placed::at(file, span, message.to_string()))
    }

    /// For `map_err`: places a library's error in the file that it is about.
    pub fn within<E: Display>(file: &Source) -> impl Fn(Located<E>) -> Self {
        |located| Self::at(file, located.span, located.error)
    }

    /// For `map_err`: names the file that could not be read or written.
    pub fn file(path: impl AsRef<Path>) -> impl Fn(io::Error) -> Self {
        move |error| Self::about(&path, error)
    }

    /// Its place in a text and its cause alone, if it has such a place.
    pub fn located(&self) -> Option<Located<&str>> {
        match self.0.site {
            Site::At { span, .. } => Some(span.error(&self.0.cause)),
            Site::Nowhere | Site::Whole(_) => None,
        }
    }

    /// Prints it on standard error, as an error.
    pub fn report(&self) {
        self.print(Level::ERROR);
    }

    fn print(&self, level: Level<'_>) {
        let group = match &self.0.site {
            Site::At { file, span } => {
                // A span of many lines, such as a whole function, is shown by its first.
                let first_line = file.slice(*span).lines().next().unwrap_or_default();
                let start = span.range().start.min(file.text().len());
                let mark = AnnotationKind::Primary.span(start..start + first_line.len());
                let snippet = Snippet::source(file.text())
                    .path(file.name())
                    .annotation(mark);
                level.primary_title(&self.0.cause).element(snippet)
            }
            Site::Nowhere | Site::Whole(_) => {
                Group::with_title(level.primary_title(self.to_string()))
            }
        };
        note(renderer().render(&[group]));
    }
}

/// Colours are for a terminal that shows them, unless `NO_COLOR` is set.
fn renderer() -> Renderer {
    let wants_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    if wants_colour && console::Term::stderr().features().colors_supported() {
        Renderer::styled()
    } else {
        Renderer::plain()
    }
}

/// Prints a problem on standard error, as a warning.
pub fn warn(problem: impl Into<Problem>) {
    problem.into().print(Level::WARNING);
}

/// Prints a line on standard error, above any progress bar.
pub fn note(message: impl Display) {
    // With standard error gone there is nowhere left to complain.
    let _ = without_progress(|| writeln!(io::stderr(), "{message}"));
}
