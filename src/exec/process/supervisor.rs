//! The launcher's own program: runs one test at a time, under its limits, and leaves nothing behind.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::board::{Board, Results};
use super::system::{self, Entered, Family};
use super::watchdog::Watchdog;
use super::{Ending, Keep, Limits, Order, Run, Setup, Usage, Value};
use crate::exec::{FailureKind, Litter};
use crate::parallel::unpoisoned;
use crate::runtime::protocol::BOARD_VARIABLE;

/// The first argument that makes this program a launcher.
pub const ROLE: &str = "__launcher";

/// How often the limits are checked. The end of a test is an event, and is seen at once.
const SHORTEST_TICK: Duration = Duration::from_millis(15);
const LONGEST_TICK: Duration = Duration::from_millis(50);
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
    view: Option<Entered>,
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
        system::become_launcher();
        let view = setup
            .sandbox
            .as_ref()
            .map(system::confine)
            .transpose()?
            .flatten();
        let board =
            Board::create(setup).with_context(|| format!("cannot write to `{}`", setup.boards))?;
        let (report, messages) = mpsc::channel();
        let lines = report.clone();
        thread::Builder::new().spawn(move || {
            io::stdin()
                .lock()
                .lines()
                .map_while(Result::ok)
                .for_each(|line| drop(lines.send(Message::Line(line))));
            let _ = lines.send(Message::InputClosed);
        })?;
        answer(&Ok(()))?;
        Ok(Supervisor {
            board,
            view,
            messages,
            report,
        })
    }

    fn serve(mut self) -> Result<()> {
        while let Ok(Message::Line(line)) = self.messages.recv() {
            let Some(run) = self.run(&serde_json::from_str(&line)?)? else {
                break;
            };
            answer(&Ok(run))?;
        }
        crate::files::remove(&self.board.path)
    }

    /// `None` if our input was closed meanwhile.
    fn run(&mut self, request: &Order) -> Result<Option<Run>> {
        self.board.reset(request.switch.as_ref(), &request.limits)?;
        let (reader, writer) = io::pipe()?;
        let mut command = request.launch.to_command();
        command.env(BOARD_VARIABLE, &self.board.path);
        command
            .stdin(std::process::Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let started = Instant::now();
        let report = self.report.clone();
        let family = match Family::start(command, move |ending, usage| {
            drop(report.send(Message::Exited(ending, usage)))
        }) {
            Ok(family) => family,
            Err(error) => {
                let output = format!(
                    "cannot start `{}`: {error}",
                    request.launch.command.join(" ")
                );
                let (ending, duration) = (Ending::NotStarted(output.clone()), Duration::ZERO);
                return Ok(Some(Run {
                    ending,
                    duration,
                    usage: Usage::default(),
                    output,
                    hits: Vec::new(),
                    entered: Vec::new(),
                    value: Value::NotAskedFor,
                    litter: Default::default(),
                }));
            }
        };
        let output = Output::collect(
            reader,
            if request.output == Keep::All {
                MOST_BYTES
            } else {
                KEPT_BYTES
            },
        );
        let ended = self.await_end(&family, started, &request.limits);
        let duration = started.elapsed();
        family.end();
        let Some((ending, usage)) = ended? else {
            return Ok(None);
        };
        let Results {
            hits,
            entered,
            value,
            had_too_many_hits,
        } = self.board.results()?;
        let ending = if had_too_many_hits {
            Ending::Limit(FailureKind::HitLimit)
        } else {
            ending
        };
        let litter = if self.view.as_ref().is_some_and(Entered::has_changed) {
            Litter::Cleared
        } else {
            Litter::None
        };
        Ok(Some(Run {
            ending,
            duration,
            usage,
            output: output?.finish(),
            hits,
            entered,
            value,
            litter,
        }))
    }

    fn await_end(
        &mut self,
        family: &Family,
        started: Instant,
        limits: &Limits,
    ) -> Result<Option<(Ending, Usage)>> {
        let (mut limit, mut watchdog, mut must_stop) = (None, Watchdog::default(), false);
        loop {
            match self
                .messages
                .recv_timeout((started.elapsed() / 10).clamp(SHORTEST_TICK, LONGEST_TICK))
            {
                Ok(Message::Exited(ending, usage)) => {
                    let usage = Usage {
                        peak_memory: watchdog.peak_memory.max(usage.peak_memory),
                        ..usage
                    };
                    return Ok((!must_stop).then(|| (limit.map_or(ending, Ending::Limit), usage)));
                }
                Err(RecvTimeoutError::Timeout) => {}
                _ => must_stop = true,
            }
            let (progress, mut reading) =
                (self.board.progress().unwrap_or_default(), family.reading());
            reading.resident_bytes += self.view.as_ref().map_or(0, Entered::bytes);
            limit =
                limit.or(watchdog.check(limits, started.elapsed(), progress.most_hits, reading));
            if limit.is_some() || progress.has_given_up || must_stop {
                family.kill();
            }
        }
    }
}

/// The start and the end of what a test prints.
struct Output {
    kept: Arc<Mutex<(Vec<u8>, VecDeque<u8>)>>,
    closed: Receiver<()>,
}

impl Output {
    fn collect(mut pipe: io::PipeReader, bytes: usize) -> io::Result<Output> {
        let kept = Arc::new(Mutex::new((Vec::new(), VecDeque::new())));
        let (closing, closed) = mpsc::channel();
        let shared = Arc::clone(&kept);
        thread::Builder::new().spawn(move || {
            let mut chunk = [0; 16 << 10];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                let (start, end) = &mut *unpoisoned(shared.lock());
                let (for_start, rest) = chunk[..length].split_at(length.min(bytes - start.len()));
                start.extend(for_start);
                end.extend(rest);
                end.drain(..end.len().saturating_sub(bytes));
            }
            drop(closing);
        })?;
        Ok(Output { kept, closed })
    }

    /// Does not wait for ever, in case a process that we could not end holds the pipe.
    fn finish(self) -> String {
        let _ = self.closed.recv_timeout(Duration::from_secs(5));
        let (mut start, end) = std::mem::take(&mut *unpoisoned(self.kept.lock()));
        start.extend(end);
        String::from_utf8_lossy(&start).into_owned()
    }
}
