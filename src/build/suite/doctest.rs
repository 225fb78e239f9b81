//! Has rustdoc build each doctest once, and keeps the executables to replay.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;

use super::{Suite, TestArguments};
use crate::build::cargo::Build;
use crate::build::shim::doctest_log::Log;
use crate::build::shim::{DOCTEST_FOLDER_VARIABLE, DOCTEST_INDEX_VARIABLE, Record, Role, argfile};
use crate::events::Events;
use crate::exec::executor::Worker;
use crate::exec::libtest::Transcript;
use crate::exec::{Ending, Launch, PassRule, Test, process};
use crate::files;
use crate::source::scan::Inventory;
use crate::source::{DOC, Place};

/// The ways to capture, from the quickest to the one that relies least on rustdoc's internals.
#[derive(Clone, Copy, PartialEq)]
enum Capture {
    Parallel,
    /// A doctest that does not compile can upset the order of a parallel capture.
    Serial,
    /// Each doctest as its own executable.
    Unmerged,
}

pub fn doctests(
    rustdocs: &[Launch],
    build: &Build,
    inventory: &Inventory,
    arguments: &TestArguments,
    worker: &mut Worker,
    events: Events,
) -> Result<Suite> {
    let mut suite = Suite::default();
    files::renew_folder(&build.folder.join("doctests"))?;
    for (at, rustdoc) in rustdocs.iter().enumerate() {
        let package = package_of(rustdoc);
        events.enter("build doctests");
        events.status("Building", format!("the doctests of {package}"));
        let folder = build.folder.join(format!("doctests/{at}"));
        for how in [Capture::Parallel, Capture::Serial, Capture::Unmerged] {
            let (log, launches) = capture(rustdoc, build, arguments, &folder, how)?;
            let is_in_order =
                log.broken.is_empty() || log.ran.len() < 2 || how != Capture::Parallel;
            let is_complete =
                log.ran.len() == launches.len() && !log.is_running && !folder.join("lost").exists();
            if is_in_order && is_complete && runs_one_at_a_time(&launches, worker)? {
                let mut tests: Vec<Test> = log
                    .ran
                    .into_iter()
                    .zip(launches)
                    .map(|(ran, launch)| test(&package, ran, launch, inventory))
                    .collect();
                tests.sort_by_cached_key(|test| {
                    (
                        test.place.clone().map(|place| (place.file, place.line)),
                        test.name.clone(),
                    )
                });
                suite.tests.extend(tests);
                suite.broken.extend(log.broken);
                break;
            }
            let unexpected =
                format!("this rustdoc does not run the doctests of {package} as we expect");
            match how {
                Capture::Parallel => {}
                Capture::Serial => events.warn(format!(
                    "{unexpected}; building them one by one, which is slower"
                )),
                Capture::Unmerged => events.warn(format!(
                    "{unexpected}; they are left out, so `all` lacks what they check"
                )),
            }
        }
    }
    Ok(suite)
}

/// A launch holds only the variables that differ from our own.
fn package_of(rustdoc: &Launch) -> String {
    let recorded = rustdoc.env.get("CARGO_PKG_NAME").cloned().flatten();
    recorded
        .or(std::env::var("CARGO_PKG_NAME").ok())
        .unwrap_or_default()
}

fn capture(
    rustdoc: &Launch,
    build: &Build,
    arguments: &TestArguments,
    folder: &Utf8Path,
    how: Capture,
) -> Result<(Log, Vec<Launch>)> {
    files::renew_folder(folder)?;
    let harness = harness_arguments(build, arguments, how);
    let mut launch = capturing_launch(rustdoc, build, &harness);
    let arguments = argfile::shorten(launch.command.split_off(1), &folder.join("arguments"))?;
    let mut command = launch.to_command();
    command.args(arguments);
    command.env(DOCTEST_FOLDER_VARIABLE, folder);
    command
        .stdout(std::fs::File::create(folder.join("log"))?)
        .stderr(std::fs::File::create(folder.join("errors"))?);
    let status = process::spawn_tool(&mut command)?.wait()?;
    let text = fs_err::read(folder.join("log"))?;
    let mut log = Log::read(&String::from_utf8_lossy(&text));
    if text.is_empty() && !status.success() {
        let errors = String::from_utf8_lossy(&fs_err::read(folder.join("errors"))?).into_owned();
        log.broken.push((
            format!("rustdoc, asked for the doctests of {}", package_of(rustdoc)),
            errors,
        ));
    }
    let launches = Record::take_all(&folder.join("records"), &BTreeMap::new())?;
    Ok((
        log,
        launches
            .into_iter()
            .map(|(launch, _)| build.settle(launch))
            .collect::<Result<_>>()?,
    ))
}

/// Whether a merged executable still obeys its index: one that is out of range must be refused.
fn runs_one_at_a_time(launches: &[Launch], worker: &mut Worker) -> Result<bool> {
    let Some(merged) = launches
        .iter()
        .find(|launch| launch.env.contains_key(DOCTEST_INDEX_VARIABLE))
    else {
        return Ok(true);
    };
    let mut beyond = merged.clone();
    beyond.env.insert(
        DOCTEST_INDEX_VARIABLE.to_owned(),
        Some(u32::MAX.to_string()),
    );
    worker.refresh();
    let run = worker.ask(&beyond, Vec::new())?;
    Ok(run.ending != Ending::Exited(0) && !Transcript(&run.output).has_ended())
}

fn test(
    package: &str,
    (name, should_panic): (String, bool),
    launch: Launch,
    inventory: &Inventory,
) -> Test {
    let place = place(&name);
    let source = place.as_ref().and_then(|place| {
        Some((
            inventory
                .files
                .iter()
                .find(|file| file.name == place.file)?,
            place.line,
        ))
    });
    let lines = source.and_then(|(file, fence)| {
        file.text
            .lines()
            .skip(fence)
            .position(|line| line.contains("```"))
    });
    Test {
        name,
        package: package.to_owned(),
        target: DOC.to_owned(),
        test_type: DOC.into(),
        place,
        lines: lines.unwrap_or(0),
        launch: Arc::new(launch),
        arguments: Vec::new(),
        pass_rule: if should_panic {
            PassRule::Fails
        } else {
            PassRule::Succeeds
        },
        ..Test::default()
    }
}

/// From `src/lib.rs - item (line 7)`.
fn place(name: &str) -> Option<Place> {
    let line = name
        .rsplit_once("(line ")?
        .1
        .split(')')
        .next()?
        .parse()
        .ok()?;
    Some(Place {
        file: name.split_once(" - ")?.0.replace('\\', "/"),
        line,
    })
}

/// The arguments that rustdoc hands on to its test harness.
fn harness_arguments(build: &Build, arguments: &TestArguments, how: Capture) -> Vec<String> {
    let threads = if how == Capture::Parallel {
        build.jobs.unwrap_or_else(crate::parallel::cores)
    } else {
        1
    };
    let mut harness = vec![
        format!("--test-threads={threads}"),
        "--format=pretty".to_owned(),
        "--color=never".to_owned(),
    ];
    if how == Capture::Unmerged {
        harness.push("--show-output".to_owned());
    }
    let selection = arguments.selection();
    if selection.is_empty()
        && let Some(names) = &build.only_doctests
    {
        // Rustdoc splits its test arguments at spaces, so a doctest is chosen by the last word of its name.
        let last_words = names.iter().filter_map(|name| name.rsplit(' ').next());
        harness.extend(last_words.map(String::from));
    } else {
        harness.extend(selection);
    }
    harness
}

/// The recorded rustdoc command, changed so that each doctest goes to the shim that keeps it.
fn capturing_launch(rustdoc: &Launch, build: &Build, harness: &[String]) -> Launch {
    let words = rustdoc.command.iter().map(|word| {
        if Role::of(word.as_ref()) == Some(Role::Runner) {
            build.shim(Role::Doctest).into()
        } else {
            word.clone()
        }
    });
    let mut launch = if build.is_for_copy {
        build.places.copy.move_in(rustdoc.clone())
    } else {
        rustdoc.clone()
    };
    launch.command = [build.toolchain.rustdoc.to_string_lossy().into_owned()]
        .into_iter()
        .chain(words)
        .collect();
    // Without debug information an executable is a tenth of the size, and links faster.
    launch.command.extend(
        harness
            .iter()
            .map(|word| format!("--test-args={word}"))
            .chain(["-Cstrip=debuginfo".to_owned()]),
    );
    launch.folder.clone_from(&rustdoc.folder);
    // Cargo passed our wish for JSON on, but these errors are for people.
    if let Some(at) = launch
        .command
        .windows(2)
        .position(|pair| pair == ["--error-format", "json"])
    {
        launch.command.drain(at..at + 2);
    }

    launch
        .command
        .push(build.runtime.search_flag(build.toolchain.target.as_deref()));
    launch
}
