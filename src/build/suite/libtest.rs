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
use crate::source::workspace::{Package, Target, Workspace};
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
    let lister = Lister {
        workspace,
        inventory,
        arguments,
        may_start,
        places: test_places(inventory),
        in_macros: OnceLock::new(),
    };
    let listings = parallel::map(workers, executables, |worker, executable| {
        lister.list(executable, worker)
    });
    let mut suite = Suite::default();
    for listing in listings {
        let listing = listing?;
        suite.tests.extend(listing.tests);
        suite.broken.extend(listing.broken);
    }
    Ok(suite)
}

/// The place and the number of lines of each test function, by its package, target and name.
type TestPlaces<'a> = HashMap<(&'a str, Option<&'a str>, &'a str), (Place, usize)>;

fn test_places(inventory: &Inventory) -> TestPlaces<'_> {
    let mut places = TestPlaces::new();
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
    places
}

/// What the workers share while each lists the tests of an executable.
struct Lister<'a> {
    workspace: &'a Workspace,
    inventory: &'a Inventory,
    arguments: &'a TestArguments,
    may_start: &'a (dyn Fn(&Test, Harness) -> bool + Sync),
    places: TestPlaces<'a>,
    in_macros: OnceLock<MacroWords<'a>>,
}

/// A test executable, with the target that it was built from.
struct Binary<'a> {
    package: &'a Package,
    target: &'a Target,
    label: String,
    launch: Arc<Launch>,
}

impl<'a> Binary<'a> {
    fn of(executable: &Executable, workspace: &'a Workspace) -> Result<Self> {
        let package = workspace
            .packages
            .iter()
            .find(|package| package.id == executable.package_id)
            .context("cargo ran a test from outside the workspace")?;
        let target = package
            .targets
            .iter()
            .find(|target| target.kind == executable.kind && target.name == executable.target_name)
            .context("cargo ran an unknown target")?;
        Ok(Binary {
            package,
            target,
            label: target.label(),
            launch: Arc::new(executable.launch.clone()),
        })
    }
}

impl Lister<'_> {
    fn list(&self, executable: &Executable, worker: &mut Worker) -> Result<Suite> {
        let binary = Binary::of(executable, self.workspace)?;
        let is_libtest = binary.package.has_harness(binary.target);
        let (harness, filters) = if is_libtest {
            (Harness::Libtest, Vec::new())
        } else {
            (Harness::Own, self.arguments.name_filters())
        };
        let whole = self.test(
            &binary,
            &binary.target.name,
            self.arguments.raw.clone(),
            PassRule::Succeeds,
        );
        let mut suite = Suite::default();
        // A plain `main` may ignore `--skip`, and run everything even when asked for a list.
        let is_skipped = !is_libtest && self.arguments.skips_exactly(&binary.target.name);
        if is_skipped || !(self.may_start)(&whole, harness) {
            return Ok(suite);
        }
        match ask(&binary.launch, &filters, worker)? {
            Ok(names) if is_libtest || !names.is_empty() => {
                for (name, is_ignored) in names {
                    if self.arguments.selects(&name, is_ignored) {
                        suite
                            .tests
                            .push(self.listed_test(&binary, harness, &name, is_ignored));
                    }
                }
            }
            Err(output) if is_libtest => {
                let what = format!(
                    "{} {}, asked for its tests",
                    binary.package.name, binary.label
                );
                suite.broken.push((what, output));
            }
            _ => suite.tests.push(whole),
        }
        Ok(suite)
    }

    /// One of the tests that an executable has listed, with the arguments that run it alone.
    fn listed_test(&self, binary: &Binary, harness: Harness, name: &str, is_ignored: bool) -> Test {
        let (flags, pass_rule) = match harness {
            Harness::Libtest => (&LIBTEST_FLAGS[..], PassRule::Summary),
            Harness::Own => (&["--nocapture", "--exact"][..], PassRule::Succeeds),
        };
        let mut words = Vec::new();
        if is_ignored {
            words.push("--ignored".to_owned());
        }
        words.extend(flags.iter().copied().map(String::from));
        words.push(name.to_owned());
        self.test(binary, name, words, pass_rule)
    }

    fn test(
        &self,
        binary: &Binary,
        name: &str,
        arguments: Vec<String>,
        pass_rule: PassRule,
    ) -> Test {
        let Binary {
            package,
            target,
            label,
            launch,
        } = binary;
        let found = [Some(label.as_str()), None]
            .into_iter()
            .find_map(|at| self.places.get(&(&package.name, at, name)));
        let place = match found {
            Some((place, _)) => Some(place.clone()),
            None if pass_rule == PassRule::Summary => {
                let words = self.in_macros.get_or_init(|| macro_words(self.inventory));
                macro_call(words, &package.name, label, name)
            }
            None => Some(Place {
                file: self.workspace.relative(&target.root_file),
                line: 1,
            }),
        };
        let test_type = if target.kind.is_product() {
            UNIT
        } else {
            INTEGRATION
        };
        Test {
            name: name.to_owned(),
            package: package.name.clone(),
            target: label.clone(),
            test_type: test_type.into(),
            place,
            lines: found.map_or(0, |(_, lines)| *lines),
            launch: Arc::clone(launch),
            arguments,
            pass_rule,
            ..Test::default()
        }
    }
}

/// Where each word stands in the macro calls that could write tests.
type MacroWords<'a> = HashMap<&'a str, Vec<(&'a SourceFile, usize)>>;

fn macro_words(inventory: &Inventory) -> MacroWords<'_> {
    let mut found = MacroWords::new();
    for file in &inventory.files {
        let lines: Vec<&str> = file.text.lines().collect();
        for line in file.items.test_macros.iter().cloned().flatten() {
            for word in words_of(lines.get(line - 1).unwrap_or(&"")) {
                found.entry(word).or_default().push((file, line));
            }
        }
    }
    found
}

/// Finds the line of a macro call that names the test, or else its module. A file that is named after one of the
/// test's modules is preferred.
fn macro_call(words: &MacroWords, package: &str, target: &str, name: &str) -> Option<Place> {
    name.rsplit("::")
        .take(2)
        .filter(|part| *part != "tests")
        .find_map(|part| {
            let own = words
                .get(part)?
                .iter()
                .filter(|(file, _)| file.package == package && file.target == target);
            own.min_by_key(|(file, _)| !is_named_after_module(file, name))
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
    let all = listed_names(launch, &[], filters, worker)?;
    let lists_tests = all.as_ref().is_ok_and(|all| !all.is_empty());
    let ignored = if lists_tests {
        listed_names(launch, &["--ignored"], filters, worker)?.unwrap_or_default()
    } else {
        Vec::new()
    };
    // Some harnesses list an ignored test both times, and some only the second.
    Ok(all.map(|all| {
        let others = all
            .into_iter()
            .filter(|name| !ignored.contains(name))
            .map(|name| (name, false));
        let mut names: Vec<_> = others
            .chain(ignored.iter().map(|name| (name.clone(), true)))
            .collect();
        names.sort();
        names
    }))
}

fn is_named_after_module(file: &SourceFile, test_name: &str) -> bool {
    test_name
        .split("::")
        .any(|module| file.path.file_stem() == Some(module))
}

/// Runs the executable once with `--list` and `more` flags.
fn listed_names(
    launch: &Launch,
    more: &[&str],
    filters: &[String],
    worker: &mut Worker,
) -> Result<Result<Vec<String>, String>> {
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
}
