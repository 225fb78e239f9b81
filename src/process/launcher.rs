//! Our handle on a launcher.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use super::{LAUNCHER_ROLE, Request, Run, Setup, interrupt};
use crate::parallel::unpoisoned;

pub struct Launcher {
    child: Child,
    /// Closing it makes the launcher end its test and itself.
    requests: Arc<Mutex<Option<ChildStdin>>>,
    answers: BufReader<ChildStdout>,
    _watch: interrupt::Watch,
}

impl Launcher {
    pub fn start(setup: &Setup) -> Result<Launcher> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(LAUNCHER_ROLE).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot start a process to run tests from")?;
        let answers = BufReader::new(child.stdout.take().context("the launcher has no output")?);
        let requests = Arc::new(Mutex::new(child.stdin.take()));
        let closed_by_interrupt = Arc::clone(&requests);
        let watch = interrupt::watch(move || drop(unpoisoned(closed_by_interrupt.lock()).take()));
        let launcher = Launcher { child, requests, answers, _watch: watch };
        launcher.send(setup)?;
        Ok(launcher)
    }

    pub fn run(&mut self, request: &Request) -> Result<Run> {
        self.send(request)?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        interrupt::check()?;
        let answer: Result<Run, String> = serde_json::from_str(&line).map_err(|_| {
            anyhow!("the process that runs the tests was killed, perhaps by a test or for lack of memory")
        })?;
        answer.map_err(|problem| anyhow!("cannot run tests: {problem}"))
    }

    /// A launcher that has gone shows in its answer, so a failed write needs no error of its own.
    fn send(&self, message: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        let _ = unpoisoned(self.requests.lock()).as_mut().map(|pipe| pipe.write_all(line.as_bytes()));
        Ok(())
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        unpoisoned(self.requests.lock()).take();
        let _ = self.child.wait();
    }
}
