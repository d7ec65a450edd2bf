//! Runs tests through another `litmus`, which a launch command starts somewhere else.
//!
//! The command gets one more argument, `-serve`. Tests and results travel on its standard input and
//! output, a line of JSON each, so nothing that a test holds ever reaches a command line, and no
//! file system has to be shared.

use super::Machine;
use crate::shell::inputs::Loaded;
use crate::shell::output::{Stdout, json_line};
use crate::shell::{Problem, Status};
use litmuskit_format::log::{self, Record};
use litmuskit_format::{Source, Span};
use litmuskit_runner::settings::{Layers, Origin};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// The version of the two messages below.
const PROTOCOL: u32 = 1;
/// How often a wait for the other side looks up to see whether the user has interrupted.
const TICK: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
struct Request {
    protocol: u32,
    file: String,
    text: String,
    settings: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Log(String),
    Error {
        message: String,
        span: Option<(u32, u32)>,
    },
}

/// A `litmus -serve` that has been started.
pub struct Launched {
    command: String,
    child: Child,
    replies: Receiver<Reply>,
}

impl Launched {
    /// Starts it. No shell is involved on this side.
    pub fn start(words: &[String]) -> Result<Self, Problem> {
        let command = words.join(" ");
        let mut launch = Command::new(&words[0]);
        launch
            .args(&words[1..])
            .arg("-serve")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = launch
            .spawn()
            .map_err(|error| Problem::new(format!("cannot launch `{command}`: {error}")))?;
        let (sender, replies) = mpsc::channel();
        let lines = child
            .stdout
            .take()
            .into_iter()
            .flat_map(|out| BufReader::new(out).split(b'\n').map_while(Result::ok));
        // A login script or a scheduler may print lines of its own.
        let mut parsed = lines.filter_map(|line| serde_json::from_slice(&line).ok());
        std::thread::spawn(move || parsed.try_for_each(|reply| sender.send(reply)));
        Ok(Self {
            command,
            child,
            replies,
        })
    }

    /// Runs one test there. The outer error means that the launch is dead; the inner one is about
    /// the test.
    pub fn run(
        &mut self,
        loaded: &Loaded,
        layers: &Layers,
        stop: &AtomicBool,
    ) -> Result<Result<Record, Problem>, Problem> {
        let (file, text) = (loaded.source.name().into(), loaded.source.text().into());
        let request = json_line(&Request {
            protocol: PROTOCOL,
            file,
            text,
            settings: layers.given(),
        })?;
        // If the other side has gone, waiting for its reply finds that out.
        let _ = self
            .child
            .stdin
            .as_mut()
            .map(|input| input.write_all(request.as_bytes()));
        let reply = loop {
            match self.replies.recv_timeout(TICK) {
                Ok(reply) => break reply,
                Err(RecvTimeoutError::Timeout) if stop.load(Ordering::Relaxed) => {
                    drop(self.child.stdin.take())
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let end = self
                        .child
                        .wait()
                        .map_or_else(|error| error.to_string(), |status| status.to_string());
                    let (command, name) = (&self.command, &loaded.test.name);
                    return Err(Problem::new(format!(
                        "`{command}` ended ({end}) before it had finished {name}"
                    )));
                }
            }
        };
        Ok(match reply {
            Reply::Error {
                message,
                span: Some((start, end)),
            } => Err(Problem::at(&loaded.source, Span { start, end }, message)),
            Reply::Error {
                message,
                span: None,
            } => Err(Problem::new(message)),
            Reply::Log(text) => {
                let source = Source::new(format!("the log from `{}`", self.command), text);
                let record = log::read(&source)
                    .next()
                    .ok_or_else(|| Problem::at(&source, Span::default(), "it is empty"))?;
                record.map_err(Problem::within(&source))
            }
        })
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        // Waiting closes its input first, which is what tells it to end.
        let _ = self.child.wait();
    }
}

/// The other end: answers requests until standard input ends, which also stops the test that is
/// running.
pub fn serve() -> Result<Status, Problem> {
    let mut machine = Machine::new()?;
    let mut out = Stdout::default();
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let reply = match answer(&mut machine, &line) {
            Ok(record) => Reply::Log(record.to_string()),
            Err(Problem::At { span, message, .. }) => Reply::Error {
                message,
                span: Some((span.start, span.end)),
            },
            Err(problem) => Reply::Error {
                message: problem.to_string(),
                span: None,
            },
        };
        // The blank line parts the reply from whatever was printed before it without a newline.
        out.print(format_args!("\n{}", json_line(&reply)?))?;
        out.flush()?;
        if out.is_unread() {
            break;
        }
    }
    Ok(Status::Done)
}

fn answer(machine: &mut Machine, line: &str) -> Result<Record, Problem> {
    let request = serde_json::from_str(line)
        .ok()
        .filter(|request: &Request| request.protocol == PROTOCOL);
    let request =
        request.ok_or_else(|| Problem::new("the launched litmus is of another version"))?;
    let mut layers = Layers::default();
    layers
        .assignments(&request.settings, &Origin::Test)
        .map_err(Problem::new)?;
    machine.run_here(
        &Loaded::parse(Source::new(request.file, request.text))?,
        layers.settings(),
        input_has_ended,
    )
}

/// No request comes while a test runs, so anything to read is the end. A thread could wait for it
/// instead, but qemu cannot start threads in the child of a process that has several.
fn input_has_ended() -> bool {
    let input = std::io::stdin();
    poll(
        &mut [PollFd::new(&input, PollFlags::IN)],
        Some(&Timespec::default()),
    )
    .is_ok_and(|ready| ready > 0)
}
