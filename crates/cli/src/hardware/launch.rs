//! Runs tests through another `litmus`, which a launch command starts somewhere else.
//!
//! The command gets one more argument, `-serve`. Tests and results travel on its standard input and
//! output, a line of JSON each, so nothing that a test holds ever reaches a command line, and no
//! file system has to be shared.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use litmuskit_format::log;
use litmuskit_format::{Source, Span};
use litmuskit_runner::os;
use litmuskit_runner::settings::{Layers, Origin};
use litmuskit_toolkit::{Loaded, Surroundings};
use serde::{Deserialize, Serialize};

use super::machine::{TestMachine, TestResult};
use crate::shell::output::{Stdout, json_line};
use crate::shell::{Problem, Status, guard};

/// The version of the two messages below.
const PROTOCOL: u32 = 1;
/// How often a wait for the other side looks up to see whether the user has interrupted.
const TICK: Duration = Duration::from_millis(50);

/// Asks for one test to be run.
#[derive(Serialize, Deserialize)]
struct Request {
    protocol: u32,
    /// What messages call the test.
    file: String,
    text: String,
    /// As [`Layers::given`] writes them.
    settings: String,
    /// The compiler, if the user named one.
    #[serde(default)]
    compiler: Option<String>,
    /// The macros and the headers of a test in C.
    #[serde(default)]
    surroundings: Surroundings,
}

/// The answer to a request.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    /// The test's entry.
    Log(String),
    Error {
        message: String,
        /// The start and the end of its place in the test's text, if it has one.
        span: Option<[u32; 2]>,
    },
}

impl Reply {
    fn of(result: TestResult) -> Reply {
        let problem = match result {
            Ok(record) => return Reply::Log(record.to_string()),
            Err(problem) => problem,
        };
        match problem.located() {
            Some(located) => Reply::Error {
                message: located.error.to_owned(),
                span: Some([located.span.start, located.span.end]),
            },
            None => Reply::Error {
                message: problem.to_string(),
                span: None,
            },
        }
    }
}

/// A `litmus -serve` that has been started.
pub struct Launched {
    /// Its command, for messages.
    command: String,
    child: Child,
    replies: Receiver<Reply>,
}

impl Launched {
    /// Starts it. No shell is involved on this side.
    pub fn start(words: &[String]) -> Result<Self, Problem> {
        let command = words.join(" ");
        let mut child = Command::new(&words[0])
            .args(&words[1..])
            .arg("-serve")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| Problem::new(format!("cannot launch `{command}`: {error}")))?;
        let output = child.stdout.take().expect("its output is piped");
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || forward_replies(output, &sender));
        Ok(Self {
            command,
            child,
            replies,
        })
    }

    /// Runs one test there. The outer error means that the launch is dead.
    pub fn run(
        &mut self,
        loaded: &Loaded,
        layers: &Layers,
        is_interrupted: &AtomicBool,
    ) -> Result<TestResult, Problem> {
        let request = json_line(&Request {
            protocol: PROTOCOL,
            file: loaded.source.name().into(),
            text: loaded.source.text().into(),
            settings: layers.given(),
            compiler: layers.given_compiler(),
            surroundings: loaded.surroundings.clone(),
        })?;
        if let Some(input) = &mut self.child.stdin {
            // If the other side has gone, waiting for its reply finds that out.
            let _ = input.write_all(request.as_bytes());
        }
        match self.wait_for_reply(is_interrupted) {
            Some(Reply::Log(text)) => self.read_entry(text),
            Some(Reply::Error { message, span }) => Ok(Err(match span {
                Some([start, end]) => Problem::at(&loaded.source, Span { start, end }, message),
                None => Problem::new(message),
            })),
            None => Err(self.death(&loaded.test.name)),
        }
    }

    /// The next reply, or none if the other side ends without one.
    fn wait_for_reply(&mut self, is_interrupted: &AtomicBool) -> Option<Reply> {
        loop {
            match self.replies.recv_timeout(TICK) {
                Ok(reply) => return Some(reply),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
            // Closing its input has it reply at once, with what it has seen.
            if is_interrupted.load(Ordering::Relaxed) {
                self.child.stdin = None;
            }
        }
    }

    fn read_entry(&self, text: String) -> Result<TestResult, Problem> {
        let source = Source::new(format!("the log from `{}`", self.command), text);
        let Some(entry) = log::read(&source).next() else {
            return Err(Problem::at(&source, Span::default(), "it is empty"));
        };
        Ok(entry.map_err(Problem::within(&source)))
    }

    /// The error for a launch that has ended during a test.
    fn death(&mut self, test: &str) -> Problem {
        let ending = match self.child.wait() {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        let command = &self.command;
        Problem::new(format!(
            "`{command}` ended ({ending}) before it had finished {test}"
        ))
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        // Waiting closes its input first, which is what tells it to end.
        let _ = self.child.wait();
    }
}

/// Sends on each reply in a launch's output, until that ends or nobody listens.
fn forward_replies(output: ChildStdout, sender: &Sender<Reply>) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        // A login script or a scheduler may print lines of its own.
        let Ok(reply) = serde_json::from_slice(&line) else {
            continue;
        };
        if sender.send(reply).is_err() {
            return;
        }
    }
}

/// The other end: answers requests until standard input ends, which also stops the test that is
/// running.
pub fn serve() -> Result<Status, Problem> {
    let mut machine = TestMachine::new()?;
    let mut out = Stdout::default();
    for line in io::stdin().lines().map_while(Result::ok) {
        let reply = Reply::of(answer(&mut machine, &line));
        // The blank line parts the reply from whatever was printed before it without a newline.
        out.print(format_args!("\n{}", json_line(&reply)?))?;
        out.flush()?;
        if out.is_unread() {
            break;
        }
    }
    Ok(Status::Done)
}

fn answer(machine: &mut TestMachine, line: &str) -> TestResult {
    let request = match serde_json::from_str::<Request>(line) {
        Ok(request) if request.protocol == PROTOCOL => request,
        _ => return Err(Problem::new("the launched litmus is of another version")),
    };
    // They count as a test's own, so that this side launches no further machine.
    let mut layers = Layers::default();
    layers
        .assignments(&request.settings, &Origin::Test)
        .map_err(Problem::new)?;
    if let Some(command) = &request.compiler {
        layers.set_compiler(command).map_err(Problem::new)?;
    }
    let source = Source::new(&request.file, request.text);
    let loaded = guard(&request.file, || {
        Loaded::parse_with(source, request.surroundings.setting())
    })?;
    // This also forgets the code of the test before.
    machine.compile_ahead(&[&loaded], &layers);
    // No request comes while a test runs, so whatever there is to read meanwhile is the end.
    machine.run_here(&loaded, layers.settings(), os::input_has_ended)
}
