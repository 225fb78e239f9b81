//! `cargo discover` itself, `check` and `merge`: turns what was typed into a request, and delivers the report.

use anyhow::Result;

use super::args::{Check, Common, Functions, Gating, Measure, Merge, Running, Tests};
use super::output::{self, Reporting};
use super::progress::Progress;
use crate::build::suite::{TestArguments, TestChoice};
use crate::events::Events;
use crate::exec::executor::RunChoice;
use crate::pipeline::{self, Measured, Overall, Request, RunOptions};
use crate::report::layout::Layout;
use crate::results::gate::GateOptions;
use crate::source::FunctionChoice;
use crate::source::narrowing::Narrowing;
use crate::source::workspace::{CargoFlags, Location};

pub fn run(typed: &Measure, progress: &Progress, events: Events) -> Result<()> {
    let Measure {
        narrowing,
        depth,
        gating,
        common,
    } = typed;
    let is_deep = depth.deep || !depth.operators.is_empty() || !gating.deep_fail_under.is_empty();
    let mut request = Request {
        narrowing: (narrowing.since.clone().map(Narrowing::Since))
            .or(narrowing.in_diff.clone().map(Narrowing::InDiff))
            .or(narrowing.only_unchecked.then_some(Narrowing::OnlyUnchecked)),
        shard: narrowing.shard,
        deep: is_deep.then(|| depth.operators.clone()),
        ..request(common, gate_options(gating))?
    };
    (request.options.is_matrix, request.options.explains) = (depth.matrix, depth.explain);
    request.options.rebuilds = depth.rebuild;
    request.gates.needs_rebuilds = depth.rebuild;
    request.options.damage.clone_from(&depth.damage);
    measure(request, common, progress, events)
}

pub fn check(typed: &Check, progress: &Progress, events: Events) -> Result<()> {
    let gates = GateOptions {
        fail_under: typed.fail_under.clone(),
        deny_new: Some(typed.deny_new.clone()),
        allows_uncovered: typed.allow_uncovered,
        is_check: true,
        deep_fail_under: typed.deep_fail_under.clone(),
        ..GateOptions::default()
    };
    let request = Request {
        narrowing: typed
            .since
            .clone()
            .map(Narrowing::Since)
            .or(typed.in_diff.clone().map(Narrowing::InDiff)),
        deep: (typed.deep || !typed.deep_fail_under.is_empty()).then(Vec::new),
        ..request(&typed.common, gates)?
    };
    measure(request, &typed.common, progress, events)
}

fn measure(request: Request, typed: &Common, progress: &Progress, events: Events) -> Result<()> {
    let measured = pipeline::measure(request, events);
    progress.clear();
    let ending = deliver(measured?, &typed.reporting, &typed.cargo.location, events);
    if typed.running.stage_times {
        progress.show_stage_times();
    }
    ending
}

pub fn merge(typed: &Merge, events: Events) -> Result<()> {
    let merged = pipeline::merge(
        &typed.files,
        &typed.location,
        &gate_options(&typed.gating),
        events,
    )?;
    deliver(merged, &typed.reporting, &typed.location, events)
}

fn deliver(
    measured: Measured,
    reporting: &Reporting,
    location: &Location,
    events: Events,
) -> Result<()> {
    let reporting = &Reporting {
        layout: Layout {
            is_of_run: true,
            ..reporting.layout.clone()
        },
        ..reporting.clone()
    };
    output::deliver(
        &measured.verdicts,
        reporting,
        location,
        &measured.store,
        events,
    )?;
    match measured.held {
        Some(line)
            if reporting.message_format.is_none()
                && reporting.format.iter().all(|output| output.file.is_some()) =>
        {
            output::print(&line)?
        }
        Some(line) => events.status("Finished", line.trim_end()),
        None => {}
    }
    if let Some(Overall { mended, new, left }) = measured
        .overall
        .filter(|_| !measured.verdicts.is_of_check())
    {
        let new = if new > 0 {
            format!(" ({new} new)")
        } else {
            String::new()
        };
        let command = format!("cargo discover report --whole{}", location.locating_flags());
        events.status(
            "Overall",
            format!("{mended} mended, {left} left{new}; `{command}` gives the ratios of the whole"),
        );
    }
    measured.ending
}

fn request(typed: &Common, gates: GateOptions) -> Result<Request> {
    let mut request = plain_request(&typed.cargo, &typed.tests, &typed.running)?;
    request.tests.arguments =
        TestArguments::parse(&[typed.test_name.as_slice(), &typed.test_arguments].concat())?;

    Ok(Request {
        functions: function_choice(&typed.functions),
        gates,
        ..request
    })
}

/// For every function, with no gate.
pub fn plain_request(cargo: &CargoFlags, tests: &Tests, running: &Running) -> Result<Request> {
    Ok(Request {
        flags: cargo.clone(),
        functions: FunctionChoice::default(),
        narrowing: None,
        shard: None,
        tests: TestChoice {
            arguments: TestArguments::default(),
            types: tests.types.clone(),
            uses_nextest: tests.nextest
                || tests.nextest_profile.is_some()
                || !tests.filterset.is_empty(),
            nextest_profile: tests.nextest_profile.clone(),
            filtersets: tests.filterset.clone(),
        },
        running: RunChoice {
            jobs: running.jobs.map(|jobs| jobs.get().into()),
            timeout: running.timeout,
            memory_limit: running.memory_limit,
            ..running.safety.choice()
        },
        options: RunOptions {
            allows_failing_tests: tests.allow_failing_tests,
            resumes: running.resume,

            is_fresh: running.fresh,
            is_exact: running.exact,
            deadline: running
                .time_budget
                .map(|budget| std::time::Instant::now() + budget),
            ..RunOptions::default()
        },
        gates: GateOptions::default(),
        deep: None,
    })
}

pub fn function_choice(typed: &Functions) -> FunctionChoice {
    FunctionChoice {
        files: typed.file.clone(),
        names: typed.function.clone(),
        includes_trivial: typed.include_trivial,
    }
}

fn gate_options(typed: &Gating) -> GateOptions {
    GateOptions {
        fail_under: typed.fail_under.clone(),
        deep_fail_under: typed.deep_fail_under.clone(),
        deny_new: typed.deny_new.clone(),
        allows_uncovered: typed.allow_uncovered,
        ..GateOptions::default()
    }
}
