//! Draws the executions that `-show` asks for.

use crate::shell::output::file_stem;
use litmuskit_arch::Program;
use litmuskit_format::Prop;
use litmuskit_report::picture::Picture;
use litmuskit_sim::{Error, Options, Simulator, Wanted};

/// Which executions to draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Show {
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
    /// Draw executions, as NAME.svg, NAME.2.svg, ... in the folder of -o
    #[arg(
        long,
        requires = "output",
        conflicts_with = "require",
        ignore_case = true
    )]
    show: Option<Show>,
    /// Draw at most this many executions of a test
    #[arg(long, value_name = "N", default_value = "64")]
    nshow: std::num::NonZeroUsize,
    /// Also draw these relations of the model
    #[arg(long, value_delimiter = ',', value_name = "NAMES", requires = "show")]
    doshow: Vec<String>,
    /// Write DOT, for Graphviz, instead of SVG
    #[arg(long, requires = "show")]
    dot: bool,
}

/// A test's pictures, as the names and contents of files.
#[derive(Default)]
pub(super) struct Drawn {
    pub files: Vec<(String, String)>,
    /// What the user should know about them.
    pub notes: Vec<String>,
}

impl PictureOptions {
    pub fn are_wanted(&self) -> bool {
        !matches!(self.show, None | Some(Show::None))
    }

    pub fn draw(
        &self,
        name: &str,
        program: &Program,
        simulator: &Simulator,
        options: &Options,
    ) -> Result<Drawn, Error> {
        let (prop, most, mut drawn) = match self.show {
            None | Some(Show::None) => return Ok(Drawn::default()),
            Some(Show::Prop) => (
                program.condition.clone(),
                self.nshow.get(),
                Drawn::default(),
            ),
            Some(Show::Neg) => (
                program.condition.clone().negated(),
                self.nshow.get(),
                Drawn::default(),
            ),
            Some(Show::All) => (Prop::And(Vec::new()), self.nshow.get(), Drawn::default()),
        };
        if let Some(unknown) = self.doshow.iter().find(|name| !simulator.names(name)) {
            return Err(Error::Undefined(unknown.into()));
        }
        let (executions, _) = simulator.executions(
            program,
            Wanted::Outcome(&prop),
            options,
            most.saturating_add(1),
        )?;
        let pictures = if executions.is_empty() {
            Picture::of_explanation(
                name,
                program,
                &simulator.explain(program, &prop, options)?,
                &self.doshow,
            )
        } else {
            executions
                .iter()
                .take(most)
                .map(|execution| Picture::of_allowed(name, program, execution, &self.doshow))
                .collect()
        };
        if executions.len() > most {
            drawn.notes.push(format!(
                "only the first {most} executions are drawn: raise -nshow for more"
            ));
        } else if pictures.is_empty() {
            drawn
                .notes
                .push("there is nothing to draw: no candidate execution has that outcome".into());
        }
        for (index, picture) in pictures.iter().enumerate() {
            let number = if index == 0 {
                String::new()
            } else {
                format!(".{}", index + 1)
            };
            let (extension, text) = if self.dot {
                ("dot", picture.dot())
            } else {
                ("svg", picture.svg())
            };
            drawn
                .files
                .push((format!("{}{number}.{extension}", file_stem(name)), text));
        }
        Ok(drawn)
    }
}
