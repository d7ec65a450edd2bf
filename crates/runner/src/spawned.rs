//! Runs a test in a process that is started afresh, where none can be forked.
//!
//! The child is this same program, with a variable in its environment. It gets one line of JSON, from which it
//! makes the job again, and answers with another. The parent asks for that early by closing the child's input,
//! as the system does too if the parent dies.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{self, Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use itertools::Itertools;
use litmuskit_arch::parse_test;
use litmuskit_format::{Comments, Scanner, Source, Value};
use serde::{Deserialize, Serialize};

use crate::harness::{self, Failure, Job, Observations, ThreadSwitch};
use crate::run::{arm_space, prepare};
use crate::{Settings, Ways, os};

/// The variable that makes a process a child.
const CHILD_VARIABLE: &str = "LITMUSKIT_CHILD";
/// How often the parent asks whether to stop.
const TICK: Duration = Duration::from_millis(25);

/// Whether this program has called [`serve_if_child`]. If not, starting it would only run it again.
static CAN_SERVE: AtomicBool = AtomicBool::new(false);

type Reply = Result<Observations, Failure>;

/// All that a job is made from.
#[derive(Serialize, Deserialize)]
struct Request {
    /// The test, with its macros written out.
    text: String,
    /// Its hash, which shows that the child has read the very same test.
    hash: String,
    settings: Settings,
    /// The values of each state under SC, as a log prints them.
    sc_states: Option<Vec<Vec<String>>>,
    teams: Vec<Vec<usize>>,
    seed: u64,
    ways: Ways,
}

/// If this process was started to run one test, does that and exits. A program that runs tests on Windows or
/// macOS must call it at the start of its `main`.
pub fn serve_if_child() {
    CAN_SERVE.store(true, Ordering::Relaxed);
    if env::var_os(CHILD_VARIABLE).is_none() {
        return;
    }
    let reply = serve();
    let mut line = serde_json::to_vec(&reply).expect("a reply has only plain data");
    line.push(b'\n');
    let status = i32::from(io::stdout().write_all(&line).is_err());
    process::exit(status);
}

/// The life of the child. What it leaks lasts until the process ends around the teams' threads.
fn serve() -> Reply {
    // Ctrl-C reaches every process of a terminal, and it is for the parent to decide what it means.
    os::catch_interruptions()?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line).map_err(io::Error::from)?;

    let is_wanted = Arc::new(AtomicBool::new(true));
    let watched = is_wanted.clone();
    thread::Builder::new().spawn(move || {
        // The parent writes no more, so this returns only at the end of the input.
        let _ = io::stdin().read(&mut [0]);
        watched.store(false, Ordering::Relaxed);
    })?;
    let job = Box::leak(Box::leak(Box::new(request)).job()?);
    harness::run_here(job, &mut || is_wanted.load(Ordering::Relaxed))
}

impl Request {
    fn of(job: &Job) -> Self {
        let in_words = |state: &Vec<Value>| state.iter().map(Value::to_string).collect();
        let test = &job.prepared.test;
        Self {
            text: test.to_string(),
            hash: test.hash(),
            settings: job.settings.clone(),
            sc_states: job.sc_states.map(|all| all.iter().map(in_words).collect()),
            teams: job.teams.clone(),
            seed: job.seed,
            ways: job.ways,
        }
    }

    fn job(&'static self) -> io::Result<Box<Job<'static>>> {
        let unreadable = || io::Error::other("its process could not read it back");
        let test = parse_test(&Source::new("the test", &self.text)).map_err(|_| unreadable())?;
        let encoder = test.arch.encoder().filter(|_| test.hash() == self.hash);
        let encoder = encoder.ok_or_else(unreadable)?;
        let prepared = prepare(&test, encoder, self.ways).map_err(|_| unreadable())?;
        let space = arm_space(&prepared, &self.settings, self.teams[0].len());

        let mut sc_states = None;
        if let Some(states) = &self.sc_states {
            let states: Option<HashSet<_>> = states.iter().map(|own| parse_state(own)).collect();
            sc_states = Some(&*Box::leak(Box::new(states.ok_or_else(unreadable)?)));
        }
        Ok(Box::new(Job {
            prepared: Box::leak(Box::new(prepared)),
            binary: None,
            encoder,
            settings: &self.settings,
            sc_states,
            space: space.map_err(io::Error::other)?,
            teams: self.teams.clone(),
            seed: self.seed,
            switch: ThreadSwitch::Fenced,
            ways: self.ways,
        }))
    }
}

fn parse_state(texts: &[String]) -> Option<Vec<Value>> {
    let values = texts
        .iter()
        .map(|text| Value::parse(&mut Scanner::new(text, Comments::Litmus)));
    values.try_collect().ok()
}

/// Runs a job in a child. Once `stop` says yes it ends early, with what it has seen so far.
pub(crate) fn run(job: &Job, stop: &dyn Fn() -> bool) -> Reply {
    if !CAN_SERVE.load(Ordering::Relaxed) {
        let rule = "on this system, the program must first call `litmuskit_runner::serve_if_child`";
        return Err(Failure::System(rule.into()));
    }
    let mut child = Command::new(env::current_exe()?)
        .env(CHILD_VARIABLE, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let answer = converse(&mut child, &Request::of(job), stop);
    // It has no more to say, and may have ended already.
    let _ = child.kill();
    let ending = child.wait()?;
    let reply = serde_json::from_str(&answer.unwrap_or_default());
    reply.unwrap_or_else(|_| {
        let message = format!("the test's process gave no result ({ending})");
        Err(Failure::System(message))
    })
}

/// Sends a request to a child, and gives the line that it answers with.
fn converse(child: &mut Child, request: &Request, stop: &dyn Fn() -> bool) -> io::Result<String> {
    let mut input = child.stdin.take().expect("it is a pipe");
    let mut line = serde_json::to_vec(request)?;
    line.push(b'\n');
    input.write_all(&line)?;

    let mut output = BufReader::new(child.stdout.take().expect("it is a pipe"));
    let (sender, answers) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut answer = String::new();
        let read = output.read_line(&mut answer);
        sender.send(read.map(|_| answer))
    })?;
    let mut open_input = Some(input);
    loop {
        if stop() {
            drop(open_input.take());
        }
        match answers.recv_timeout(TICK) {
            Ok(answer) => return answer,
            Err(RecvTimeoutError::Timeout) => {}
            Err(ended) => return Err(io::Error::other(ended)),
        }
    }
}
