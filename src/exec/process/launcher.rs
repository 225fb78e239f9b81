//! Our handle on a launcher.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::system::Guardian;
use super::{LAUNCHER_ROLE, Order, Reply, Run, Setup, interrupt};
use crate::parallel::unpoisoned;

pub struct Launcher {
    child: Child,
    /// Closing it makes the launcher end its test and itself.
    requests: Arc<Mutex<Option<ChildStdin>>>,
    answers: BufReader<ChildStdout>,
    guardian: Guardian,
    _watch: interrupt::Watch,
}

impl Launcher {
    pub fn start(setup: &Setup) -> Result<Launcher> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg(LAUNCHER_ROLE)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let (mut child, guardian) =
            Guardian::start(&mut command).context("cannot start a process to run tests from")?;
        let answers = BufReader::new(child.stdout.take().context("the launcher has no output")?);
        let requests = Arc::new(Mutex::new(child.stdin.take()));
        let closed_by_interrupt = Arc::clone(&requests);
        let watch = interrupt::watch(move || drop(unpoisoned(closed_by_interrupt.lock()).take()));
        let mut launcher = Launcher {
            child,
            requests,
            answers,
            guardian,
            _watch: watch,
        };
        launcher.send(setup)?;
        launcher.answer::<()>().map(|()| launcher)
    }

    /// `on_sleep` is called if the test stops using a processor before it ends.
    pub fn run(&mut self, request: &Order, mut on_sleep: impl FnMut()) -> Result<Run> {
        self.send(request)?;
        loop {
            match self.answer().context("cannot run tests")? {
                Reply::Asleep => on_sleep(),
                Reply::Ended(run) => return Ok(*run),
            }
        }
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        interrupt::check()?;
        let Ok(answer) = serde_json::from_str::<Result<T, String>>(&line) else {
            self.end();
            bail!(
                "the process that starts them was killed, perhaps by a test or for lack of memory"
            );
        };
        answer.map_err(anyhow::Error::msg)
    }

    fn end(&mut self) {
        unpoisoned(self.requests.lock()).take();
        if !self.child.wait().is_ok_and(|status| status.success()) {
            self.guardian.end_orphans();
        }
    }

    /// A launcher that has gone shows in its answer, so a failed write needs no error of its own.
    fn send(&self, message: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        let _ = unpoisoned(self.requests.lock())
            .as_mut()
            .map(|pipe| pipe.write_all(line.as_bytes()));
        Ok(())
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.end();
    }
}
