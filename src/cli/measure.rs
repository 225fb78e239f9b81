//! `cargo discover` itself, and `merge`: turns what was typed into a request, and delivers the report.

use anyhow::Result;

use super::args::{Functions, Gating, Measure, Merge, Reporting};
use super::output;
use super::progress::Progress;
use crate::engine::{self, FunctionChoice, GateOptions, Measured, Narrowing, Overall, Request, RunOptions};
use crate::model::Events;
use crate::suite::{TestArguments, TestChoice};
use crate::workspace::Location;

pub fn run(typed: &Measure, progress: &Progress, events: Events) -> Result<()> {
    let measured = engine::measure(&request(typed)?, events);
    progress.clear();
    let ending = deliver(measured?, &typed.reporting, &typed.cargo.location, events);
    if typed.running.stage_times {
        progress.show_stage_times();
    }
    ending
}

pub fn merge(typed: &Merge, events: Events) -> Result<()> {
    let merged = engine::merge(&typed.files, &typed.location, &gate_options(&typed.gating), events)?;
    deliver(merged, &typed.reporting, &typed.location, events)
}

fn deliver(measured: Measured, reporting: &Reporting, location: &Location, events: Events) -> Result<()> {
    output::deliver(&measured.report, reporting, location, &measured.store, events)?;
    if let Some(Overall { mended, new, left }) = measured.overall {
        let new = if new > 0 { format!(" ({new} new)") } else { String::new() };
        let command = format!("cargo discover report --whole{}", location.locating_flags());
        events
            .status("Overall", format!("{mended} mended, {left} left{new}; `{command}` gives the ratios of the whole"));
    }
    measured.ending
}

fn request(typed: &Measure) -> Result<Request> {
    let Measure { tests, running, narrowing, .. } = typed;
    let is_deep = running.deep || !running.operators.is_empty() || !typed.gating.deep_fail_under.is_empty();
    Ok(Request {
        flags: typed.cargo.clone(),
        functions: function_choice(&typed.functions),
        narrowing: (narrowing.since.clone().map(Narrowing::Since))
            .or(narrowing.in_diff.clone().map(Narrowing::InDiff))
            .or(narrowing.only_unchecked.then_some(Narrowing::OnlyUnchecked)),
        shard: narrowing.shard,
        tests: TestChoice {
            arguments: TestArguments::parse(&[typed.test_name.as_slice(), &typed.test_arguments].concat())?,
            types: tests.types.clone(),
            uses_nextest: tests.nextest || tests.nextest_profile.is_some() || !tests.filterset.is_empty(),
            nextest_profile: tests.nextest_profile.clone(),
            filtersets: tests.filterset.clone(),
        },
        options: RunOptions {
            jobs: running.jobs.map(|jobs| jobs.get().into()),
            timeout: running.timeout,
            memory_limit: running.memory_limit,
            wants_sandbox: !running.no_sandbox,
            allows_failing_tests: tests.allow_failing_tests,
            resumes: running.resume,
            is_matrix: running.matrix,
            is_exact: running.exact,
            deadline: running.time_budget.map(|budget| std::time::Instant::now() + budget),
        },
        gates: gate_options(&typed.gating),
        deep: is_deep.then(|| running.operators.clone()),
    })
}

pub fn function_choice(typed: &Functions) -> FunctionChoice {
    FunctionChoice { files: typed.file.clone(), names: typed.function.clone(), includes_trivial: typed.include_trivial }
}

fn gate_options(typed: &Gating) -> GateOptions {
    GateOptions {
        fail_under: typed.fail_under.clone(),
        deep_fail_under: typed.deep_fail_under.clone(),
        deny_new: typed.deny_new.clone(),
        allows_uncovered: typed.allow_uncovered,
    }
}
