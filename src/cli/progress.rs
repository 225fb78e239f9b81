//! Shows events on standard error: a bar on a terminal, and plain lines elsewhere.

use std::collections::HashSet;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::args::Display;
use crate::events::Event;
use crate::parallel::unpoisoned;
use crate::report::text::{DOUBTFUL, GOOD, PLAIN, paint, table};

/// How often a log gets a line while a long step goes on.
const LINE_EVERY: Duration = Duration::from_secs(15);

pub struct Progress {
    is_quiet: bool,
    is_verbose: bool,
    state: Mutex<State>,
}

struct State {
    bar: ProgressBar,
    last_line: Instant,
    /// A repair round or a second build would say these again.
    said: HashSet<String>,
    /// Each stage, and when it began.
    stages: Vec<(&'static str, Instant)>,
}

impl Progress {
    pub fn new(display: &Display) -> Progress {
        let state = State {
            bar: ProgressBar::hidden(),
            last_line: Instant::now(),
            said: HashSet::new(),
            stages: vec![("ask cargo", Instant::now())],
        };
        Progress {
            is_quiet: display.quiet,
            is_verbose: display.verbose,
            state: Mutex::new(state),
        }
    }

    pub fn show(&self, event: Event) {
        let state = &mut *unpoisoned(self.state.lock());
        match event {
            Event::Warning(text) => state.say_once(format!(
                "{} {}",
                paint(DOUBTFUL, "warning:"),
                printable(&text)
            )),
            Event::Entered(stage) => state.stages.push((stage, Instant::now())),
            _ if self.is_quiet => {}
            Event::Detail(text) if self.is_verbose => state.say(&status("Note", &text)),
            Event::Detail(_) => {}
            Event::Status { verb, what } => state.say_once(status(&verb, &what)),
            Event::Started { verb, what, parts } => {
                state.bar.finish_and_clear();
                state.say(&status(verb, &what));
                state.bar = if std::io::stderr().is_terminal() {
                    ProgressBar::new(0)
                } else {
                    ProgressBar::hidden()
                };
                if let Ok(style) = ProgressStyle::with_template(
                    "             [{bar:30}] {pos}/{len}, {elapsed}{msg}",
                ) {
                    state.bar.set_style(style.progress_chars("=> "));
                }
                state.bar.set_length(parts as u64);
            }
            Event::Advanced => state.advance(state.bar.position() + 1, String::new()),
            Event::Narrowed { done, ranges } => {
                let ranges = ranges
                    .iter()
                    .map(|(name, range)| format!("; {name} {range}"));
                state.advance(state.bar.position().max(done as u64), ranges.collect());
            }
        }
    }

    /// Where the time has gone so far.
    pub fn show_stage_times(&self) {
        let state = &mut *unpoisoned(self.state.lock());
        let ends = state
            .stages
            .iter()
            .skip(1)
            .map(|(_, began)| *began)
            .chain([Instant::now()]);
        let mut totals: Vec<(&str, f64, usize)> = Vec::new();
        for ((stage, began), ended) in state.stages.iter().zip(ends) {
            let seconds = (ended - *began).as_secs_f64();
            match totals.iter_mut().find(|(known, ..)| known == stage) {
                Some((_, total, times)) => (*total, *times) = (*total + seconds, *times + 1),
                None => totals.push((stage, seconds, 1)),
            }
        }
        let whole: f64 = totals.iter().map(|(_, seconds, _)| seconds).sum();
        let row = |(stage, seconds, times): (&str, f64, usize)| {
            let times = if times > 1 {
                format!("{times} times")
            } else {
                String::new()
            };
            [
                stage.to_owned(),
                format!("{seconds:.2} s"),
                format!("{:.0}%", 100.0 * seconds / whole),
                times,
            ]
            .map(|text| (PLAIN, text))
            .into()
        };
        let rows: Vec<_> = totals
            .into_iter()
            .chain([("total", whole, 1)])
            .map(row)
            .collect();
        state.say(format!("\n{}", table(&rows, "<>")).trim_end());
    }

    pub fn clear(&self) {
        unpoisoned(self.state.lock()).bar.finish_and_clear();
    }
}

impl State {
    fn advance(&mut self, done: u64, remark: String) {
        let parts = self.bar.length().unwrap_or(0);
        if done < parts && self.bar.is_hidden() && self.last_line.elapsed() > LINE_EVERY {
            self.say(&status("", &format!("{done} of {parts} done{remark}")));
        }
        self.bar.set_message(remark);
        self.bar.set_position(done);
        if done >= parts {
            self.bar.finish_and_clear();
        }
    }

    fn say(&mut self, line: &str) {
        self.last_line = Instant::now();
        self.bar
            .suspend(|| drop(writeln!(anstream::stderr(), "{line}")));
    }

    fn say_once(&mut self, line: String) {
        if !self.said.contains(&line) {
            self.say(&line);
            self.said.insert(line);
        }
    }
}

fn status(verb: &str, what: &str) -> String {
    format!(
        "{} {}",
        paint(GOOD, format!("{verb:>12}")),
        paint(PLAIN, what)
    )
}

/// Lines that may hold a test's own output, without its escape codes.
pub fn printable(text: &str) -> String {
    anstream::adapter::strip_str(text)
        .to_string()
        .lines()
        .map(|line| paint(PLAIN, line))
        .collect::<Vec<_>>()
        .join("\n")
}
