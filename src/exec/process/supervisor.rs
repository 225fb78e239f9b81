//! The launcher's own program: runs one test at a time, under its limits, and leaves nothing behind.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::board::{Board, Results};
use super::budget::Ledger;
use super::output::Output;
use super::stored::size_of_all;
use super::system::{Family, Starter};
use super::watchdog::{Reading, Watchdog};
use super::{Keep, Order, Reply, Setup};
use crate::exec::{Ending, FailureKind, Footprint, Limits, Refusal, Run, Usage, Value};
use crate::runtime::protocol::BOARD_VARIABLE;

/// The first argument that makes this program a launcher.
pub const ROLE: &str = "__launcher";

/// How often the limits are checked. The end of a test is an event, and is seen at once.
const SHORTEST_TICK: Duration = Duration::from_millis(15);
const LONGEST_TICK: Duration = Duration::from_millis(50);
/// Most tests are over by then, and so cost no reading of `/proc`. None can have met a limit on its time.
const FIRST_TICK: Duration = Duration::from_millis(25);
/// No test can have written enough to meet a limit before this.
const FIRST_MEASURING: Duration = Duration::from_millis(100);
/// Adding up a test's files can be slow, so it gets at most one part in this many of the time.
const MEASURING_SHARE: u32 = 20;
/// How much of the start of a test's output is kept, and as much of the end.
const KEPT_BYTES: usize = 16 << 10;
/// The same, where all of it is wanted.
const MOST_BYTES: usize = 32 << 20;

enum Message {
    Line(String),
    /// The tool has closed our input, or died.
    InputClosed,
    Exited(Ending, Usage),
}

struct Supervisor {
    board: Board,
    starter: Starter,
    ledger: Ledger,
    temporary: Utf8PathBuf,
    messages: Receiver<Message>,
    report: Sender<Message>,
}

pub fn serve() -> Result<()> {
    let mut first = String::new();
    io::stdin().read_line(&mut first)?;
    let Ok(setup) = serde_json::from_str::<Setup>(&first) else {
        return Ok(());
    };
    let outcome = Supervisor::start(&setup).and_then(Supervisor::serve);
    outcome.or_else(|error| answer::<()>(&Err(format!("{error:#}"))))
}

fn answer<T: serde::Serialize>(run: &Result<T, String>) -> Result<()> {
    // If nobody listens any more, our input has ended too.
    let _ = io::stdout().write_all((serde_json::to_string(run)? + "\n").as_bytes());
    Ok(())
}

impl Supervisor {
    fn start(setup: &Setup) -> Result<Supervisor> {
        let board =
            Board::create(setup).with_context(|| format!("cannot write to `{}`", setup.boards))?;
        let ledger = Ledger::open(&setup.share)?;
        let starter = Starter::new(&setup.sandbox, &setup.temporary, &board.path)?;
        let (report, messages) = mpsc::channel();
        let lines = report.clone();
        thread::Builder::new().spawn(move || {
            for line in io::stdin().lock().lines().map_while(Result::ok) {
                let _ = lines.send(Message::Line(line));
            }
            let _ = lines.send(Message::InputClosed);
        })?;
        answer(&Ok(()))?;
        Ok(Supervisor {
            board,
            starter,
            ledger,
            temporary: setup.temporary.clone(),
            messages,
            report,
        })
    }

    fn serve(mut self) -> Result<()> {
        while let Ok(Message::Line(line)) = self.messages.recv() {
            let Some(run) = self.run(&serde_json::from_str(&line)?)? else {
                break;
            };
            answer(&Ok(Reply::Ended(run.into())))?;
        }
        self.starter.fence.clear_up()?;
        crate::files::remove(&self.board.path)
    }

    /// `None` if our input was closed meanwhile.
    fn run(&mut self, order: &Order) -> Result<Option<Run>> {
        self.board.reset(order.switch.as_ref(), &order.limits)?;
        let (reader, writer) = io::pipe()?;
        let mut command = order.launch.to_command();
        command.env(BOARD_VARIABLE, &self.board.path);
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let started = Instant::now();
        let report = self.report.clone();
        let exited = move |ending, usage| drop(report.send(Message::Exited(ending, usage)));
        self.starter
            .fence
            .keep_written_files(order.output == Keep::WithFiles);
        let family = match self.starter.start(command, order.access(), exited) {
            Ok(family) => family,
            Err(error) => return Ok(Some(not_started(order, &error))),
        };
        let output = Output::collect(
            reader,
            if order.output != Keep::Ends {
                MOST_BYTES
            } else {
                KEPT_BYTES
            },
        );
        let ended = self.await_end(&family, started, &order.limits);
        let duration = started.elapsed();
        family.end();
        self.ledger.write(Default::default())?;
        let Some((ending, mut usage)) = ended else {
            return Ok(None);
        };
        if order.switch.is_none() {
            usage.peak_stored = usage.peak_stored.max(self.stored());
        }
        let mut footprint;
        (footprint, usage.tasks) = self.starter.fence.take_footprint();
        if order.clears_up {
            self.starter.fence.clear_up()?;
        }
        let Results {
            hits,
            entered,
            value,
            had_too_many_hits,
            has_met_a_denial,
            has_ended_on_a_denial,
        } = self.board.results()?;
        if has_met_a_denial || has_ended_on_a_denial && ending != Ending::Exited(0) {
            footprint.refusals.insert(Refusal::Unwatchable(
                "something that the sandbox denies".to_owned(),
            ));
        }
        Ok(Some(Run {
            ending: if had_too_many_hits {
                Ending::Limit(FailureKind::HitLimit)
            } else {
                ending
            },
            duration,
            usage,
            output: output?.finish(),
            hits,
            entered,
            value,
            footprint,
            has_littered: self.starter.fence.has_changed_view(),
        }))
    }

    /// `None` if our input was closed meanwhile.
    fn await_end(
        &mut self,
        family: &Family,
        started: Instant,
        limits: &Limits,
    ) -> Option<(Ending, Usage)> {
        let mut watchdog = Watchdog::default();
        let mut verdict = None;
        let mut must_stop = false;
        let mut stored = 0;
        let mut has_slept = false;
        let mut next_measuring = started + FIRST_MEASURING;
        let mut tick = FIRST_TICK;
        loop {
            match self.messages.recv_timeout(tick) {
                Ok(Message::Exited(..)) if must_stop => return None,
                Ok(Message::Exited(ending, usage)) => {
                    let peak_memory = watchdog.peak_memory.max(usage.peak_memory);
                    let processor_time = watchdog.processor_time().max(usage.processor_time);
                    return Some((
                        verdict.unwrap_or(ending),
                        Usage {
                            peak_memory,
                            processor_time,
                            peak_stored: watchdog.peak_stored,
                            ..usage
                        },
                    ));
                }
                Err(RecvTimeoutError::Timeout) => {}
                _ => must_stop = true,
            }
            tick = (started.elapsed() / 10).clamp(SHORTEST_TICK, LONGEST_TICK);
            let now = Instant::now();
            if now >= next_measuring {
                stored = self.stored() + family.nameless_bytes();
                next_measuring = now + now.elapsed() * MEASURING_SHARE;
            }
            let progress = self.board.progress().unwrap_or_default();
            let reading = Reading {
                stored_bytes: stored,
                ..family.reading(limits.spares_build_tools)
            };
            // What is written to a view is held in memory.
            let memory =
                reading.resident_bytes + reading.spared_bytes + self.starter.fence.view_bytes();
            let overdrawn = self
                .ledger
                .write([memory, stored, reading.tasks])
                .and_then(|()| self.ledger.overdrawn());
            let limit = watchdog.check(limits, started.elapsed(), progress, reading);
            if watchdog.is_asleep && !std::mem::replace(&mut has_slept, true) {
                let _ = answer(&Ok(Reply::Asleep));
            }
            verdict = verdict
                .or(limit)
                .or(overdrawn.unwrap_or_default().map(Ending::OverBudget));
            if verdict.is_some() || progress.has_given_up || must_stop {
                family.kill();
            }
        }
    }

    /// The bytes that the files of this run take up.
    fn stored(&self) -> u64 {
        let written = self.starter.fence.written_files();
        size_of_all(
            written
                .iter()
                .map(PathBuf::as_path)
                .chain([self.temporary.as_std_path()]),
        ) + self.starter.fence.view_bytes()
    }
}

fn not_started(order: &Order, error: &io::Error) -> Run {
    let output = format!("cannot start `{}`: {error}", order.launch.command.join(" "));
    Run {
        ending: Ending::NotStarted(output.clone()),
        duration: Duration::ZERO,
        usage: Usage::default(),
        output,
        hits: Vec::new(),
        entered: Vec::new(),
        value: Value::NotAskedFor,
        footprint: Footprint::default(),
        has_littered: false,
    }
}
