//! Errors and warnings, as users see them.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use litmuskit_format::{Located, Source, Span};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

/// Something that stops a command, or one test of its batch.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// A fault at a place in a file.
    #[error("{}:{}: {message}", file.name(), file.line(*span))]
    At {
        /// The file.
        file: Box<Source>,
        /// The place. The default span means the file as a whole.
        span: Span,
        /// The cause.
        message: String,
    },
    /// A file could not be read or written.
    #[error("{}: {error}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// A fault that has no place, such as options that do not go together.
    #[error("{0}")]
    Plain(String),
    /// A panic.
    #[error(
        "{subject}: this is a fault in litmuskit and not in your input; please report it: {cause}"
    )]
    Internal {
        /// What was being worked on.
        subject: String,
        /// What the panic said, and where.
        cause: String,
    },
}

impl Problem {
    /// A fault that has no place.
    pub fn new(message: impl Display) -> Self {
        Self::Plain(message.to_string())
    }

    /// A fault at `span` in `file`.
    pub fn at(file: &Source, span: Span, message: impl Display) -> Self {
        if span == Span::default() && !file.text().is_empty() {
            return Self::Plain(format!("{}: {message}", file.name()));
        }
        Self::At {
            file: Box::new(file.clone()),
            span,
            message: message.to_string(),
        }
    }

    /// For `map_err`: places a library's error in the file that it is about.
    pub fn within<E: Display>(file: &Source) -> impl Fn(Located<E>) -> Self {
        |located| Self::at(file, located.span, located.error)
    }

    /// For `map_err`: names the file that could not be read or written.
    pub fn file(path: impl AsRef<Path>) -> impl Fn(io::Error) -> Self {
        move |error| Self::File {
            path: path.as_ref().into(),
            error,
        }
    }

    /// Prints it on standard error, as an error.
    pub fn report(&self) {
        self.print(Level::ERROR);
    }

    /// Prints it on standard error, as a warning.
    pub fn warn(&self) {
        self.print(Level::WARNING);
    }

    fn print(&self, level: Level<'_>) {
        let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        let group = match self {
            Self::At {
                file,
                span,
                message,
            } => {
                // A span of many lines, such as a whole function, is shown by its first.
                let length = file.slice(*span).lines().next().map_or(0, str::len);
                let start = span.range().start.min(file.text().len());
                let mark = AnnotationKind::Primary.span(start..start + length);
                level.primary_title(message).element(
                    Snippet::source(file.text())
                        .path(file.name())
                        .annotation(mark),
                )
            }
            _ => Group::with_title(level.primary_title(self.to_string())),
        };
        note(renderer.render(&[group]));
    }
}

/// Prints a warning that has no place.
pub fn warn(message: impl Display) {
    Problem::new(message).warn();
}

/// Prints a line on standard error, above any progress bar.
pub fn note(message: impl Display) {
    // With standard error gone there is nowhere left to complain.
    super::batch::without_progress(|| _ = writeln!(io::stderr(), "{message}"));
}
