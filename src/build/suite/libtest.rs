//! Lists the tests of the executables that cargo built.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::{Suite, TestArguments};
use crate::build::cargo::Executable;
use crate::exec::executor::Worker;
use crate::exec::libtest::Transcript;
use crate::exec::{Ending, Launch, PassRule, Test};
use crate::parallel;
use crate::source::scan::{Inventory, SourceFile};
use crate::source::workspace::{Target, Workspace};
use crate::source::{INTEGRATION, Place, UNIT, words_of};

/// How we run one test. Output stays captured, as under cargo: a test that prints much is ten times
/// slower without that, and the memory limit bounds it.
const LIBTEST_FLAGS: [&str; 3] = ["--show-output", "--test-threads=1", "--exact"];

#[derive(Clone, Copy, PartialEq)]
pub enum Harness {
    Libtest,
    /// It may run its tests when asked to list them.
    Own,
}

/// `may_start` is asked of each executable, taken as one test.
pub fn list(
    executables: &[Executable],
    workspace: &Workspace,
    inventory: &Inventory,
    arguments: &TestArguments,
    may_start: &(dyn Fn(&Test, Harness) -> bool + Sync),
    workers: &mut [Worker],
) -> Result<Suite> {
    let mut places: HashMap<(&str, Option<&str>, &str), (Place, usize)> = HashMap::new();
    for file in &inventory.files {
        for test in &file.items.tests {
            let found = (
                Place {
                    file: file.name.clone(),
                    line: test.line,
                },
                test.end_line + 1 - test.line,
            );
            // A file that several targets share is listed under only one of them.
            places
                .entry((&file.package, None, &test.name))
                .or_insert_with(|| found.clone());
            places
                .entry((&file.package, Some(&file.target), &test.name))
                .or_insert(found);
        }
    }
    let in_macros = OnceLock::new();
    let filters = arguments.name_filters();
    let listings = parallel::map(
        workers,
        executables,
        |worker, executable| -> Result<Suite> {
            let package = workspace
                .packages
                .iter()
                .find(|package| package.id == executable.package_id);
            let package = package.context("cargo ran a test from outside the workspace")?;
            let is_target = |target: &&Target| {
                target.kind == executable.kind && target.name == executable.target_name
            };
            let target = package
                .targets
                .iter()
                .find(is_target)
                .context("cargo ran an unknown target")?;
            let (label, launch) = (target.label(), Arc::new(executable.launch.clone()));
            let test = |name: &str, arguments: Vec<String>, pass_rule| {
                let found = [Some(label.as_str()), None]
                    .into_iter()
                    .find_map(|at| places.get(&(&package.name, at, name)));
                let root = Place {
                    file: workspace.relative(&target.root_file),
                    line: 1,
                };
                Test {
                    name: name.to_owned(),
                    package: package.name.clone(),
                    target: label.clone(),
                    test_type: if target.kind.is_product() {
                        UNIT
                    } else {
                        INTEGRATION
                    }
                    .into(),
                    place: match found {
                        Some((place, _)) => Some(place.clone()),
                        None if pass_rule == PassRule::Summary => macro_call(
                            in_macros.get_or_init(|| macro_words(inventory)),
                            &package.name,
                            &label,
                            name,
                        ),
                        None => Some(root),
                    },
                    lines: found.map_or(0, |(_, lines)| *lines),
                    launch: Arc::clone(&launch),
                    arguments,
                    pass_rule,
                    ..Test::default()
                }
            };
            let is_libtest = package.has_harness(target);
            let (mut suite, whole) = (
                Suite::default(),
                test(&target.name, arguments.raw.clone(), PassRule::Succeeds),
            );
            if !may_start(
                &whole,
                if is_libtest {
                    Harness::Libtest
                } else {
                    Harness::Own
                },
            ) {
                return Ok(suite);
            }
            match ask(&launch, if is_libtest { &[] } else { &filters }, worker)? {
                Ok(names) if is_libtest || !names.is_empty() => {
                    for (name, is_ignored) in names
                        .iter()
                        .filter(|(name, is_ignored)| arguments.selects(name, *is_ignored))
                    {
                        let flags = if is_libtest {
                            &LIBTEST_FLAGS[..]
                        } else {
                            &["--nocapture", "--exact"]
                        };
                        let words = is_ignored
                            .then_some("--ignored")
                            .into_iter()
                            .chain(flags.iter().copied())
                            .chain([name.as_str()]);
                        let pass_rule = if is_libtest {
                            PassRule::Summary
                        } else {
                            PassRule::Succeeds
                        };
                        suite
                            .tests
                            .push(test(name, words.map(String::from).collect(), pass_rule));
                    }
                }
                Err(output) if is_libtest => suite.broken.push((
                    format!("{} {label}, asked for its tests", package.name),
                    output,
                )),
                _ => suite.tests.push(whole),
            }
            Ok(suite)
        },
    );
    let mut suite = Suite::default();
    for listing in listings {
        let listing = listing?;
        suite.tests.extend(listing.tests);
        suite.broken.extend(listing.broken);
    }
    Ok(suite)
}

/// Where each word stands in the macro calls that could write tests.
type MacroWords<'a> = HashMap<&'a str, Vec<(&'a SourceFile, usize)>>;

fn macro_words(inventory: &Inventory) -> MacroWords<'_> {
    let mut found = MacroWords::new();
    for file in &inventory.files {
        let lines: Vec<&str> = file.text.lines().collect();
        for line in file.items.test_macros.iter().cloned().flatten() {
            words_of(lines.get(line - 1).unwrap_or(&""))
                .for_each(|word| found.entry(word).or_default().push((file, line)));
        }
    }
    found
}

/// The line of a macro call that names the test, or else its module; in a file named after its module, if any is.
fn macro_call(words: &MacroWords, package: &str, target: &str, name: &str) -> Option<Place> {
    name.rsplit("::")
        .take(2)
        .filter(|part| *part != "tests")
        .find_map(|part| {
            let own = words
                .get(part)?
                .iter()
                .filter(|(file, _)| file.package == package && file.target == target);
            let is_elsewhere = |file: &SourceFile| {
                !name
                    .split("::")
                    .any(|module| file.path.file_stem() == Some(module))
            };
            own.min_by_key(|(file, _)| is_elsewhere(file))
                .map(|(file, line)| Place {
                    file: file.name.clone(),
                    line: *line,
                })
        })
}

/// Each test's name and whether it is ignored, or the output of a failure. A plain `main` runs its
/// tests instead, and lists none.
fn ask(
    launch: &Launch,
    filters: &[String],
    worker: &mut Worker,
) -> Result<Result<Vec<(String, bool)>, String>> {
    let mut names = |more: &[&str]| -> Result<Result<Vec<String>, String>> {
        let flags = ["--list", "--format", "terse"]
            .iter()
            .chain(more)
            .map(|flag| (*flag).to_owned());
        let run = worker.ask(launch, flags.chain(filters.iter().cloned()).collect())?;
        if let Ending::NotStarted(why) = &run.ending {
            anyhow::bail!(
                "{why}\nhelp: check that `cargo test` can run it; if so, delete `target/discover`"
            );
        }

        Ok(if run.ending == Ending::Exited(0) {
            Ok(Transcript(&run.output)
                .listed_names()
                .map(String::from)
                .collect())
        } else {
            Err(run.output)
        })
    };
    let all = names(&[])?;
    let ignored = if all.as_ref().is_ok_and(|all| !all.is_empty()) {
        names(&["--ignored"])?.unwrap_or_default()
    } else {
        Vec::new()
    };
    Ok(all.map(|all| {
        all.into_iter()
            .map(|name| (ignored.contains(&name), name))
            .map(|(is, name)| (name, is))
            .collect()
    }))
}
