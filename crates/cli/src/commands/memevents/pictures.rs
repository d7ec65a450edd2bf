//! The options that ask for pictures, and the files that those go in.

use std::num::NonZeroUsize;

use litmuskit_report::picture::Picture;
use litmuskit_toolkit::pictures::{PictureRequest, Shown};

use crate::shell::output::file_stem;

/// The values of `-show`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum ShowOption {
    /// Those that satisfy the proposition; if there are none, the cycles that forbid it
    Prop,
    /// The same, for its negation
    Neg,
    /// Every execution
    All,
    /// None
    None,
}

/// The options for pictures.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Pictures")]
pub(super) struct PictureOptions {
    /// Draw executions as NAME.svg, NAME.2.svg, ... and hangs as NAME.hang.svg, in the folder of -o
    #[arg(
        long,
        requires = "output",
        conflicts_with = "require",
        ignore_case = true
    )]
    show: Option<ShowOption>,
    /// Draw at most this many executions of a test
    #[arg(long, value_name = "N", default_value = "64")]
    nshow: NonZeroUsize,
    /// Also draw these relations of the model
    #[arg(long, value_delimiter = ',', value_name = "NAMES", requires = "show")]
    doshow: Vec<String>,
    /// Write DOT, for Graphviz, instead of SVG
    #[arg(long, requires = "show")]
    dot: bool,
}

/// One picture, ready to be written.
pub(super) struct PictureFile {
    pub name: String,
    pub text: String,
}

impl PictureOptions {
    /// What to draw, if anything.
    pub fn request(&self) -> Option<PictureRequest<'_>> {
        let shown = match self.show? {
            ShowOption::Prop => Shown::Satisfying,
            ShowOption::Neg => Shown::Others,
            ShowOption::All => Shown::All,
            ShowOption::None => return None,
        };
        Some(PictureRequest {
            shown,
            most: self.nshow,
            relations: &self.doshow,
        })
    }

    /// The relations that pictures are to have besides the usual ones.
    pub fn relations(&self) -> &[String] {
        &self.doshow
    }

    pub fn are_wanted(&self) -> bool {
        self.request().is_some()
    }

    /// The files for the pictures of the test that has this name.
    pub fn files(&self, test: &str, pictures: &[Picture]) -> Vec<PictureFile> {
        let mut files = Vec::new();
        for (index, picture) in pictures.iter().enumerate() {
            let mut stem = file_stem(test);
            if index > 0 {
                stem += &format!(".{}", index + 1);
            }
            files.push(if self.dot {
                PictureFile {
                    name: stem + ".dot",
                    text: picture.dot(),
                }
            } else {
                PictureFile {
                    name: stem + ".svg",
                    text: picture.svg(),
                }
            });
        }
        files
    }
}
