//! Decides whether the unchanged suite is fit to measure with, and tells the user what is not.

use crate::exec::TestId;
use crate::exec::executor::Worker;
use crate::measure::Grouping;
use crate::measure::baseline::Baseline;
use crate::measure::baseline::Hits;
use std::collections::BTreeMap;
use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};

use super::baseline::run_unchanged;
use crate::build::cargo::Build;
use crate::build::instrument::Plan;
use crate::build::suite::Suite;
use crate::build::{Builder, Built};
use crate::events::Events;
use crate::exec::libtest::Transcript;
use crate::exec::{Refusal, Test};
use crate::failure::Failure;
use crate::measure::baseline::{self, BaselineStatus, Baselines};
use crate::source::{DOC, TestKey};
use crate::words::{counted, some_of};

/// How many failures are shown with their output, and how many of its last lines.
const MOST_EXPLAINED: usize = 3;
const MOST_LINES: usize = 20;

/// What the user has asked of the suite.
pub struct Terms<'a> {
    /// The flags that chose among the tests.
    pub filters: &'a [String],
    pub grouping: Grouping,
    pub allows_failing: bool,
}

/// Runs each test unchanged, and stops unless the suite is fit to measure with.
pub fn screened_baselines(
    builder: &Builder,
    build: &Build,
    plan: &mut Plan,
    built: &mut Built,
    Terms {
        filters,
        grouping,
        allows_failing,
    }: Terms,
    known: BTreeMap<usize, (Baseline, Hits)>,
) -> Result<Baselines> {
    if !built.suite.broken.is_empty() && !allows_failing {
        refuse_if_we_broke(builder, built)?;
    }
    refuse_or_warn(&built.suite.broken, allows_failing, builder.events)?;
    require_tests(&built.suite, filters)?;
    let mut baselines = run_unchanged(builder, build, plan, built, grouping, known)?;
    let passing = passing_in_plain_build(builder, built, &baselines)?;
    let suspects = guards_reached_by(&passing, plan, built, &baselines);
    if !suspects.is_empty() {
        take_out_disturbing_guards(builder, build, plan, built, &suspects, &passing)?;
        *built = builder.build(build, plan, builder.memory(build, plan.sites.len()))?;
        baselines = run_unchanged(builder, build, plan, built, grouping, BTreeMap::new())?;
    }
    baselines.blame_our_build(&built.suite.tests, &passing);
    after_running(
        &built.suite.tests,
        &baselines,
        allows_failing,
        builder.events,
    )?;
    Ok(baselines)
}

/// A test that does not even start has no known reach, so nothing can be skipped for it.
fn refuse_if_we_broke(builder: &Builder, built: &mut Built) -> Result<()> {
    let plain = builder.with_plain_build(|build, artifacts| {
        builder
            .gathering(build)
            .gather(&artifacts, &mut built.workers)
    })?;
    let is_ours =
        |(name, _): &&(String, String)| plain.broken.iter().all(|(other, _)| other != name);
    if let Some((name, output)) = built.suite.broken.iter().find(is_ours) {
        bail!(
            "{name} fails in our build, though not in yours\n\n{}\n\n\
             help: `--allow-failing-tests` goes on without it, and without what only it would check; please report it",
            excerpt(output)
        );
    }
    Ok(())
}

/// Of the tests that fail in our build, those that pass in the user's own.
fn passing_in_plain_build(
    builder: &Builder,
    built: &mut Built,
    baselines: &Baselines,
) -> Result<HashSet<TestKey>> {
    let tests = built.suite.tests.iter().zip(&baselines.by_test);
    let failing: Vec<&Test> = tests
        .filter(|(_, it)| matches!(it.status, BaselineStatus::Failing(_)))
        .map(|(test, _)| test)
        .collect();
    if failing.is_empty() {
        return Ok(HashSet::new());
    }
    builder.events.status(
        "Checking",
        format!(
            "whether {} in your own build too",
            subject_and_verb(failing.len())
        ),
    );
    let plain = builder.with_plain_build(|build, mut artifacts| {
        artifacts
            .rustdocs
            .retain(|_| failing.iter().any(|test| test.target == DOC));
        builder
            .gathering(build)
            .gather(&artifacts, &mut built.workers)
    })?;
    let (failing, mut passing): (HashSet<TestKey>, _) = (
        failing.iter().map(|test| test.key()).collect(),
        HashSet::new(),
    );
    for test in plain
        .tests
        .iter()
        .filter(|test| failing.contains(&test.key()))
    {
        if let Some(worker) = built.workers.first_mut()
            && baseline::passes(&built.executor.support, worker, test)?
        {
            passing.insert(test.key());
        }
    }
    Ok(passing)
}

fn guards_reached_by(
    tests: &HashSet<TestKey>,
    plan: &Plan,
    built: &Built,
    baselines: &Baselines,
) -> Vec<usize> {
    let ids: HashSet<TestId> = TestId::over(&built.suite.tests)
        .filter(|(_, test)| tests.contains(&test.key()))
        .map(|(id, _)| id)
        .collect();
    let reached = baselines
        .reach
        .iter()
        .filter(|(_, reaching)| reaching.iter().any(|(test, _)| ids.contains(test)));
    let guards: HashSet<_> = reached
        .map(|(slot, _)| {
            built
                .artifacts
                .expansions
                .templates
                .get(slot)
                .unwrap_or(slot)
        })
        .collect();
    plan.live_sites(|site| guards.contains(&site.slot))
}

/// Takes out of the plan the guards that make these tests fail, so that only those functions lose their verdicts.
fn take_out_disturbing_guards(
    builder: &Builder,
    build: &Build,
    plan: &mut Plan,
    built: &mut Built,
    suspects: &[usize],
    tests: &HashSet<TestKey>,
) -> Result<()> {
    builder.events.status(
        "Searching",
        format!(
            "for the code of ours with which {}",
            subject_and_verb(tests.len())
        ),
    );
    let doctests = built
        .suite
        .tests
        .iter()
        .filter(|test| test.target == DOC && tests.contains(&test.key()));
    let build = Build {
        only_doctests: Some(doctests.map(|test| test.name.clone()).collect()),
        ..build.clone()
    };
    let all_pass = |suite: &Suite, workers: &mut [Worker]| {
        for test in suite
            .tests
            .iter()
            .filter(|test| tests.contains(&test.key()))
        {
            if !baseline::passes(&builder.running.support, &mut workers[0], test)? {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let culprits =
        builder.take_out_guards(&build, plan, suspects, &mut built.workers, &all_pass)?;
    if let Some(names) = some_of(culprits.iter().map(|at| plan.sites[*at].key.clone())) {
        builder.events.warn(format!(
            "{names} cannot be measured, since a test fails once our code is added there"
        ));
    }
    Ok(())
}

/// "1 test fails", "2 tests fail".
fn subject_and_verb(failing: usize) -> String {
    counted(failing, "test") + if failing == 1 { " fails" } else { " fail" }
}

fn require_tests(suite: &Suite, filters: &[String]) -> Result<()> {
    match (suite.tests.is_empty(), filters) {
        (false, _) => Ok(()),
        (true, []) => Err(nothing_measured(
            "there are no tests to measure with\nhelp: write a test, or select the package that holds them with `-p` or `--workspace`",
        )),
        (true, filters) => Err(nothing_measured(format!(
            "no test matches `{}`\nhelp: `cargo test -- --list` shows the tests, and `cargo discover --help` the subcommands",
            filters.join(" ")
        ))),
    }
}

fn after_running(
    tests: &[Test],
    baselines: &Baselines,
    allows_failing: bool,
    events: Events,
) -> Result<()> {
    let mut failing = Vec::new();
    for (test, baseline) in tests.iter().zip(&baselines.by_test) {
        let test = test.label();
        match &baseline.status {
            BaselineStatus::Sound | BaselineStatus::ReachesServices(_) => {}
            BaselineStatus::Failing(output) => failing.push((test, output.clone())),
            BaselineStatus::Disturbed(output) => {
                let text = format!(
                    "{test} passes in your build, but fails in ours, so it gives no evidence\n{}",
                    excerpt(output)
                );
                if !baselines
                    .by_test
                    .iter()
                    .any(|other| other.status == BaselineStatus::Sound)
                {
                    bail!(
                        "{text}\nhelp: no other test is left; leave out the function that it trips over, with `// discover: skip`"
                    );
                }
                events.warn(text + "\nhelp: leave out the function that it trips over, with `// discover: skip`");
            }
            BaselineStatus::Flaky => events.warn(format!(
                "{test} is flaky: it passes and fails on unchanged code, so it gives no evidence"
            )),
            BaselineStatus::NeedsEarlierTest => events.warn(format!(
                "{test} passes only after another test has run, so it gives no evidence"
            )),
            BaselineStatus::NeedsMoreRights(refusals) => events.warn(about_rights(&test, refusals)),
        }
    }
    if let Some(text) = about_services(tests, baselines) {
        events.warn(text);
    }
    refuse_or_warn(&failing, allows_failing, events)?;
    if failing.len() == tests.len() {
        return Err(nothing_measured(
            "every test fails on unchanged code\nhelp: get `cargo test` to pass first",
        ));
    }
    Ok(())
}

fn about_rights(test: &str, refusals: &[Refusal]) -> String {
    let mut folders = BTreeSet::new();
    for refusal in refusals {
        if let Refusal::Write(path) = refusal {
            folders.extend(
                path.ancestors()
                    .skip(1)
                    .find(|folder| folder.is_dir())
                    .map(|folder| folder.as_str()),
            );
        }
    }
    let what = refusals.first().map_or(
        "passes only outside the sandbox".to_owned(),
        ToString::to_string,
    );
    if folders.is_empty() && !refusals.is_empty() {
        return format!("{test} {what}, which the sandbox cannot allow, so it gives no evidence");
    }
    if folders.is_empty() {
        return format!(
            "{test} {what}, so it gives no evidence\n\
         help: if it needs a folder or a server that replaced code may change, set `writable` or `allow-services` under [workspace.metadata.discover]"
        );
    }
    let folders = toml::Value::from(Vec::from_iter(folders));
    format!(
        "{test} {what}, so it gives no evidence\n\
        help: if replaced code may write there, put `writable = {folders}` under [workspace.metadata.discover]"
    )
}

/// One warning for all the tests that reach an outside service.
fn about_services(tests: &[Test], baselines: &Baselines) -> Option<String> {
    let mut labels = Vec::new();
    let mut addresses = BTreeSet::new();
    for (test, baseline) in tests.iter().zip(&baselines.by_test) {
        if let BaselineStatus::ReachesServices(services) = &baseline.status {
            labels.push(test.label());
            addresses.extend(services.iter().map(ToString::to_string));
        }
    }
    Some(format!(
        "no replacement runs in {} that reached an outside service, since it could destroy data at {}: {}\n\
         help: if that data may be lost, put `allow-services = {}` under [workspace.metadata.discover], \
         and in `reset` a shell line that puts it back",
        counted(labels.len(), "test"),
        some_of(addresses.iter().cloned())?,
        some_of(labels.into_iter())?,
        toml::Value::from(Vec::from_iter(addresses)),
    ))
}

fn nothing_measured(text: impl Into<String>) -> anyhow::Error {
    Failure::NothingMeasured(text.into()).into()
}

fn refuse_or_warn(
    failing: &[(String, String)],
    allows_failing: bool,
    events: Events,
) -> Result<()> {
    if allows_failing || failing.is_empty() {
        failing.iter().for_each(|(test, _)| {
            events.warn(format!("{test} fails on unchanged code, so it is left out"))
        });
        return Ok(());
    }
    let mut text = format!("{} on unchanged code:\n", subject_and_verb(failing.len()));
    text.extend(failing.iter().map(|(test, _)| format!("    {test}\n")));
    for (test, output) in failing.iter().take(MOST_EXPLAINED) {
        text += &format!("\n---- {test} ----\n{}\n", excerpt(output));
    }
    Err(Failure::Broken(
        text + "\nhelp: mend them, or pass `--allow-failing-tests` to go on without them",
    )
    .into())
}

/// The end of what a test printed, without the harness's own lines.
fn excerpt(output: &str) -> String {
    let lines: Vec<&str> = Transcript(output).own_lines().collect();
    lines[lines.len().saturating_sub(MOST_LINES)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_shown_without_the_harness_around_it() {
        let output = "\nrunning 1 test\ntest t ... FAILED\n\nsuccesses:\n\nsuccesses:\n\nfailures:\n\n---- t stdout ----\n\n\
                      thread 't' panicked at a.rs:1:1:\nno corpus\n\nfailures:\n    t\n\ntest result: FAILED. 0 passed\n";
        assert_eq!(
            excerpt(output),
            "thread 't' panicked at a.rs:1:1:\nno corpus"
        );
    }
}
