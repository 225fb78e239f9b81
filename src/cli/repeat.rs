//! How `explain` and `confirm` repeat the saved run, so that they judge the same tests and start no others.

use anyhow::Result;
use clap::{Args, FromArgMatches};

use super::args::Repeated;
use super::measure::plain_request;
use super::progress::Progress;
use crate::build::suite::TestArguments;
use crate::events::Events;
use crate::pipeline::{self, Request};
use crate::results::saved::SavedRun;
use crate::results::verdicts::Verdicts;
use crate::source::workspace::CargoFlags;

/// What was typed, with the saved run's choices for the rest. It never takes `--no-sandbox` or `--allow-services` from
/// there, since a report may have come from another machine.
pub fn request(typed: &Repeated, saved: Option<&SavedRun>, events: Events) -> Result<Request> {
    let mut request = request_of(typed)?;
    let Some(saved) = saved else {
        return Ok(request);
    };
    let typed_filters = request.test_filters();
    let names_tests = !request.tests.arguments.selection().is_empty();
    request.flags = cargo_flags(&typed.cargo, Some(saved));
    if let Some(stored) = stored(&saved.verdicts.scope.run_flags) {
        fill(&mut request, request_of(&stored)?)?;
    }
    // A test that the very last run skipped stays out, even if an earlier, whole run has started it.
    if let Some(last) = stored(&saved.last_run_flags).filter(|_| !names_tests) {
        let skipping = TestArguments::parse(&last.test_arguments)?;
        request.tests.arguments.add_skips_of(&skipping);
    }
    let mut added = request.test_filters();
    added.retain(|filter| !typed_filters.contains(filter));
    if !added.is_empty() {
        let filters = added.join(" ");
        events.status(
            "Keeping",
            format!("to the tests of the last run ({filters})"),
        );
    }
    Ok(request)
}

/// Neither command is a gate, so the configured ones do not apply.
pub fn measure(
    mut request: Request,
    typed: &Repeated,
    progress: &Progress,
    events: Events,
) -> Result<Verdicts> {
    request.gates.is_off = true;
    let measured = pipeline::measure(request, events);
    progress.clear();
    let measured = measured?;
    if typed.running.stage_times {
        progress.show_stage_times();
    }
    measured.ending.map(|()| measured.verdicts)
}

/// The typed flags, with the saved run's for each choice that they leave open.
pub fn cargo_flags(typed: &CargoFlags, saved: Option<&SavedRun>) -> CargoFlags {
    let Some(saved) = saved else {
        return typed.clone();
    };
    let scope = &saved.verdicts.scope;
    let last = stored(&scope.run_flags).map(|it| it.cargo);
    // A report need not have `run_flags`.
    let last = last.or_else(|| CargoFlags::parse(&scope.build_flags).ok());
    typed.clone().or(CargoFlags {
        packages: saved.workspace.choosing(&scope.packages),
        ..last.unwrap_or_default()
    })
}

/// `None` if there are no flags, or they are not ours.
fn stored(run_flags: &[String]) -> Option<Repeated> {
    run_flags.first()?;
    let command = Repeated::augment_args(clap::Command::new("cargo discover").no_binary_name(true));
    Repeated::from_arg_matches(&command.try_get_matches_from(run_flags).ok()?).ok()
}

fn request_of(flags: &Repeated) -> Result<Request> {
    let mut request = plain_request(&flags.cargo, &flags.tests, &flags.running)?;
    request.functions.includes_trivial = flags.include_trivial;
    request.tests.arguments = TestArguments::parse(&flags.test_arguments)?;
    Ok(request)
}

fn fill(request: &mut Request, last: Request) -> Result<()> {
    let tests = &mut request.tests;
    if tests.types.is_empty() {
        tests.types = last.tests.types;
    }
    if tests.filtersets.is_empty() {
        tests.filtersets = last.tests.filtersets;
    }
    if tests.arguments.selection().is_empty() {
        // Where both give a number of threads, the later counts.
        let words = [last.tests.arguments.raw, tests.arguments.raw.clone()];
        tests.arguments = TestArguments::parse(&words.concat())?;
    }
    tests.uses_nextest |= last.tests.uses_nextest;
    tests.nextest_profile = tests.nextest_profile.take().or(last.tests.nextest_profile);
    request.functions.includes_trivial |= last.functions.includes_trivial;
    request.options.allows_failing_tests |= last.options.allows_failing_tests;
    let running = &mut request.running;
    running.timeout = running.timeout.or(last.running.timeout);
    running.memory_limit = running.memory_limit.or(last.running.memory_limit);
    Ok(())
}
