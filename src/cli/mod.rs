//! The edge that faces the user: reads the command line, prints, and chooses the exit code.
//!
//! `args` defines the command line, and [`main`] hands each subcommand to the file of its name. `measure` has the plain
//! run, `check` and `merge`. Reports leave through `output`, and `progress` shows the events of the other folders.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::build::shim;
use crate::events::Events;
use crate::exec::{executor, process};
use crate::failure::Failure;
use crate::report::diagnostics;
use crate::report::text::{BAD, paint};
use args::{Command, Line};
use progress::Progress;

mod accept;
mod args;
mod compare;
mod confirm;
mod explain;
mod list;
mod measure;
mod output;
mod page;
mod progress;
mod repeat;
mod report;
mod short_help;
mod show;
mod verify;

pub fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let role = words
        .first()
        .and_then(|program| shim::Role::of(program.as_ref()));
    let result = match (role, words.get(1)) {
        (Some(role), _) => shim::run(role, words[0].as_ref(), &words[1..]),
        (None, Some(first)) if first == process::LAUNCHER_ROLE => {
            process::serve().map(|()| ExitCode::SUCCESS)
        }
        (None, Some(first)) if first == executor::PROOF_ROLE && words.len() == 3 => {
            executor::try_to_harm(words[2].as_ref());
            Ok(ExitCode::SUCCESS)
        }
        _ => run_command(words),
    };
    result.unwrap_or_else(|error| {
        let _ = writeln!(
            anstream::stderr(),
            "{} {}",
            paint(BAD, "error:"),
            progress::printable(&format!("{error:#}"))
        );
        ExitCode::from(error.downcast_ref().map_or(1, Failure::exit_code))
    })
}

fn run_command(mut words: Vec<OsString>) -> Result<ExitCode> {
    // Cargo passes the name of the subcommand first.
    if words.get(1).is_some_and(|word| word == "discover") {
        words.remove(1);
    }
    let matches = short_help::shorten(Line::command()).try_get_matches_from(words);
    let line = match matches
        .and_then(|matches| <Line as clap::FromArgMatches>::from_arg_matches(&matches))
    {
        Ok(line) => line,
        Err(error) => {
            let _ = error.print();
            // Clap would exit with 2, but we keep that code for a gate that fails.
            return Ok(ExitCode::from(u8::from(error.use_stderr())));
        }
    };
    line.refuse_late_subcommand()?;
    match line.display.color {
        clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        clap::ColorChoice::Always => anstream::ColorChoice::Always,
        clap::ColorChoice::Never => anstream::ColorChoice::Never,
    }
    .write_global();
    let progress = Progress::new(&line.display);
    let events = Events(&|event| progress.show(event));
    let result = match &line.command {
        None => measure::run(&line.measure, &progress, events),
        Some(Command::Explain(typed)) => explain::run(typed, &progress, events),
        Some(Command::Confirm(typed)) => confirm::run(typed, &progress, events),
        Some(Command::Verify(typed)) => verify::run(typed, &progress, events),
        Some(Command::Check(typed)) => measure::check(typed, &progress, events),
        Some(Command::List(list)) => list::run(list, events),
        Some(Command::Show(typed)) => show::run(typed, events),
        Some(Command::Report(typed)) => report::run(typed, events),
        Some(Command::Compare(typed)) => compare::run(typed, events),
        Some(Command::Accept(typed)) => accept::run(typed, events),
        Some(Command::Merge(typed)) => measure::merge(typed, events),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Line::command(), "cargo-discover", &mut script);
            output::print(&String::from_utf8_lossy(&script))
        }
    };
    if line.prints_messages() {
        output::print(&diagnostics::finished(result.is_ok()))?;
    }
    result.map(|()| ExitCode::SUCCESS)
}
