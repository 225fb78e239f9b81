//! Takes from nextest which tests to run, their environment, and how many may run at once.
//!
//! nextest itself only lists and pretends: its runner is our recorder.

use std::collections::{HashMap, HashSet};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;
use nextest_metadata::TestListSummary;
use toml::{Table, Value};

use crate::build::cargo::Build;
use crate::build::shim::{Record, Role};
use crate::exec::{Launch, Permit, Test, process};
use crate::source::TestKey;
use crate::source::workspace::cargo;
use crate::{files, parallel};

/// nextest's name for the group of all tests.
const GLOBAL: &str = "@global";

/// A launch, and the test's `run-extra-args`.
type Start = (Launch, Vec<String>);

pub struct Nextest<'a> {
    build: &'a Build<'a>,
    profile: String,
    config: Table,
    config_file: Utf8PathBuf,
    /// The wrapper scripts' `target-runner`.
    runner_order: String,
}

/// `needed_for` completes "… needs nextest".
pub fn require(needed_for: &str) -> Result<()> {
    if !cargo()
        .args(["nextest", "--version"])
        .output()
        .is_ok_and(|output| output.status.success())
    {
        bail!(
            "{needed_for} needs nextest, which is not installed\nhelp: run `cargo install --locked cargo-nextest`"
        );
    }
    Ok(())
}

impl<'a> Nextest<'a> {
    pub fn new(build: &'a Build<'a>, profile: Option<&str>, tests: &[Test]) -> Result<Self> {
        write_listings(build, tests)?;
        let path = build.workspace.root.join(".config/nextest.toml");
        let text = if path.exists() {
            fs_err::read_to_string(&path)?
        } else {
            String::new()
        };
        let mut config: Table = text
            .parse()
            .with_context(|| format!("cannot read `{path}`"))?;
        // With the user's own store, the pretended run would overwrite their JUnit report.
        let own_store = [(
            "dir".to_owned(),
            Value::from(build.folder.join("nextest").into_string()),
        )];
        config.insert(
            "store".to_owned(),
            Value::Table(own_store.into_iter().collect()),
        );
        // By default a wrapper script takes the runner's place, and the tests would really run.
        let mut runner_order = String::new();
        let wrappers = config
            .get_mut("scripts")
            .and_then(|scripts| scripts.get_mut("wrapper")?.as_table_mut());
        for wrapper in wrappers
            .into_iter()
            .flatten()
            .filter_map(|(_, wrapper)| wrapper.as_table_mut())
        {
            let asked = wrapper.insert("target-runner".to_owned(), "around-wrapper".into());
            asked
                .as_ref()
                .and_then(Value::as_str)
                .unwrap_or_default()
                .clone_into(&mut runner_order);
        }
        let config_file = build.folder.join("nextest.toml");
        files::write(&config_file, config.to_string())?;
        let profile = profile
            .map(String::from)
            .or(std::env::var("NEXTEST_PROFILE").ok())
            .unwrap_or("default".to_owned());
        Ok(Nextest {
            build,
            profile,
            config,
            config_file,
            runner_order,
        })
    }

    /// The keys of all tests in a filterset, whatever the profile would run.
    pub fn members(&self, filterset: &str) -> Result<HashSet<TestKey>> {
        self.list(&[
            format!("--filterset={filterset}"),
            "--ignore-default-filter".to_owned(),
        ])
    }

    /// Keeps the tests that nextest would run, and gives them its environment and limits.
    pub fn adopt(&self, tests: &mut Vec<Test>, filtersets: &[String]) -> Result<()> {
        let filtersets: Vec<String> = filtersets
            .iter()
            .map(|set| format!("--filterset={set}"))
            .collect();
        let listed = self.list(&filtersets)?;
        tests.retain(|test| listed.contains(&test.key()));
        if tests.is_empty() {
            return Ok(());
        }
        let mut launches = self.record(&filtersets)?;
        let weights = self.weights()?;
        let variable = std::env::var("NEXTEST_TEST_THREADS")
            .ok()
            .map(|text| text.parse().map_or(Value::from(text), Value::Integer));
        let threads = variable
            .as_ref()
            .or(self.setting("test-threads"))
            .and_then(count);
        for test in tests {
            let executable = test.launch.command.last().cloned().unwrap_or_default();
            if let Some((launch, extra)) = launches.remove(&(executable, test.name.clone())) {
                test.launch = Arc::new(launch);
                // libtest refuses a flag that it is given twice.
                let flag = |word: &String| {
                    word.split('=')
                        .next()
                        .filter(|it| it.starts_with("--"))
                        .map(String::from)
                };
                test.arguments.retain(|own| {
                    flag(own).is_none() || extra.iter().all(|it| flag(it) != flag(own))
                });
                test.arguments.extend(extra);
            }
            let key = test.key();
            let needed = weights
                .iter()
                .find(|(keys, _)| keys.as_ref().is_none_or(|keys| keys.contains(&key)))
                .map_or(1, |(_, n)| *n);
            let group = test
                .launch
                .env
                .get("NEXTEST_TEST_GROUP")
                .cloned()
                .flatten()
                .unwrap_or_default();
            let most = self
                .config
                .get("test-groups")
                .and_then(|groups| count(groups.get(&group)?.get("max-threads")?));
            let global = threads.or((!weights.is_empty()).then(parallel::cores));
            let groups = [
                most.map(|most| (group, most)),
                global.map(|most| (GLOBAL.to_owned(), most)),
            ];
            test.permits = groups
                .into_iter()
                .flatten()
                .map(|(group, capacity)| Permit {
                    group,
                    needed: needed.min(capacity),
                    capacity,
                })
                .collect();
        }
        Ok(())
    }

    fn list(&self, flags: &[String]) -> Result<HashSet<TestKey>> {
        let json = self.run(
            self.command("list")?
                .arg("--message-format=json")
                .args(flags),
        )?;
        let summary =
            TestListSummary::parse_json(json).context("cannot read nextest's list of tests")?;
        let mut keys = HashSet::new();
        for suite in summary.rust_suites.values() {
            let target = match suite.binary.kind.as_str() {
                "lib" | "proc-macro" => "lib".to_owned(),
                kind => format!("{kind}/{}", suite.binary.binary_name),
            };
            let matching = suite
                .test_cases
                .iter()
                .filter(|(_, case)| case.filter_match.is_match());
            keys.extend(
                matching.map(|(name, _)| TestKey::new(&suite.package_name, &target, name.as_ref())),
            );
        }
        Ok(keys)
    }

    /// How nextest starts each test, by executable and name.
    fn record(&self, flags: &[String]) -> Result<HashMap<(String, String), Start>> {
        self.run(self.command("run")?.args(flags))?;
        let mut launches = HashMap::new();
        for (mut launch, _) in Record::take_all(
            &self.build.records(),
            &self.build.environment(Role::Nextest)?,
        )? {
            let listings = self.build.listings();
            let Some(at) = launch
                .command
                .iter()
                .rposition(|word| listings.join(file_name(word)).is_file())
            else {
                continue;
            };
            let arguments = launch.command.split_off(at + 1);
            let wrapper: Vec<String> = launch.command.drain(..at).collect();
            let mut launch = self.build.settle(launch)?;
            let runner = launch.command.len() - 1;
            match self.runner_order.as_str() {
                _ if wrapper.is_empty() => {}
                "overrides-wrapper" if runner > 0 => {}
                "around-wrapper" => drop(launch.command.splice(runner..runner, wrapper)),
                "within-wrapper" => drop(launch.command.splice(..0, wrapper)),
                _ => drop(launch.command.splice(..runner, wrapper)),
            }
            let mut words = arguments
                .into_iter()
                .filter(|word| !["--exact", "--nocapture", "--ignored"].contains(&word.as_str()));
            let name = words.next().unwrap_or_default();
            launches.insert(
                (launch.command.last().cloned().unwrap_or_default(), name),
                (launch, words.collect()),
            );
        }
        Ok(launches)
    }

    /// Each `threads-required`, in the order that nextest tries them, with its tests unless it is for all.
    fn weights(&self) -> Result<Vec<(Option<HashSet<TestKey>>, usize)>> {
        let overrides = self
            .profiles()
            .filter_map(|profile| profile.get("overrides")?.as_array())
            .flatten();
        let weighted = overrides
            .chain(self.profiles())
            .filter_map(|table| Some((table, count(table.get("threads-required")?)?)));
        let mut weights = Vec::new();
        for (table, needed) in weighted {
            let members = match table.get("filter").and_then(Value::as_str) {
                Some(filterset) => Some(self.members(filterset)?),
                None => None,
            };
            weights.push((members, needed));
        }
        Ok(weights)
    }

    /// The chosen profile, then those that it inherits from.
    fn profiles(&self) -> impl Iterator<Item = &Value> {
        std::iter::successors(Some(self.profile.as_str()), |name| self.parent_of(name))
            .take(16)
            .filter_map(|name| self.profile_table(name))
    }

    fn profile_table(&self, name: &str) -> Option<&Value> {
        self.config.get("profile")?.get(name)
    }

    fn parent_of(&self, profile: &str) -> Option<&str> {
        if profile == "default" {
            return None;
        }
        let named = self
            .profile_table(profile)
            .and_then(|table| table.get("inherits")?.as_str());
        Some(named.unwrap_or("default"))
    }

    fn setting(&self, key: &str) -> Option<&Value> {
        self.profiles().find_map(|profile| profile.get(key))
    }

    fn command(&self, subcommand: &str) -> Result<Command> {
        let own = [
            "nextest",
            subcommand,
            "--run-ignored=all",
            "--profile",
            &self.profile,
            "--config-file",
            self.config_file.as_str(),
        ];
        let flags = self
            .build
            .flags
            .arguments()
            .into_iter()
            .map(|flag| flag.replace("--profile=", "--cargo-profile="));
        self.build.cargo(
            &own.map(String::from)
                .into_iter()
                .chain(flags)
                .collect::<Vec<_>>(),
            Role::Nextest,
        )
    }

    fn run(&self, command: &mut Command) -> Result<String> {
        let mut out = String::new();
        let mut said = String::new();
        let status = process::run_tool(
            command,
            |line| out += line,
            |line| said.extend([line, "\n"]),
        )?;
        if !status.success() {
            bail!(
                "nextest failed\n\n{}",
                said.find("error").map_or(&*said, |at| &said[at..]).trim()
            );
        }
        Ok(out)
    }
}

/// What our runner answers when nextest asks an executable for its tests.
fn write_listings(build: &Build, tests: &[Test]) -> Result<()> {
    let mut listings: HashMap<&str, String> = HashMap::new();
    for test in tests
        .iter()
        .filter(|test| test.arguments.iter().any(|word| word == "--exact"))
    {
        let executable = test
            .launch
            .command
            .last()
            .map_or("", |path| file_name(path));
        listings
            .entry(executable)
            .or_default()
            .extend([&test.name, ": test\n"]);
    }
    files::renew_folder(&build.listings())?;
    for (name, text) in listings {
        files::write(&build.listings().join(name), text)?;
    }
    Ok(())
}

fn file_name(path: &str) -> &str {
    camino::Utf8Path::new(path).file_name().unwrap_or_default()
}

/// A number of threads, as nextest writes it.
fn count(value: &Value) -> Option<usize> {
    let cores = parallel::cores() as i64;
    let count = value.as_integer().or(value.as_str().map(|_| cores))?;
    Some(if count < 0 { cores + count } else { count }.max(1) as usize)
}
