//! Gathers the tests of every kind, gives them their types, and keeps those that were asked for.

use anyhow::Result;

use super::libtest::{self, Harness};
use super::nextest::{self, Nextest};
use super::types::{self, FiltersetMembers, assign_types};
use super::{Suite, TestArguments, commands, doctest};
use crate::build::cargo::{Artifacts, Build};
use crate::events::Events;
use crate::exec::executor::Worker;
use crate::exec::{Permit, Test};
use crate::source::config::{Config, TypeRule};
use crate::source::scan::Inventory;
use crate::source::workspace::CargoFlags;
use crate::source::{ALL, DOC, INTEGRATION, TestType, UNIT};

/// Which tests to run.
#[derive(Debug, Default)]
pub struct TestChoice {
    pub arguments: TestArguments,
    /// Empty for all.
    pub types: Vec<String>,
    pub uses_nextest: bool,
    pub nextest_profile: Option<String>,
    pub filtersets: Vec<String>,
}

impl TestChoice {
    /// Like doctests, commands come with a bare run, but not when a flag picks targets.
    pub fn command_types<'a>(
        &'a self,
        config: &'a Config,
        flags: &CargoFlags,
    ) -> impl Iterator<Item = &'a TypeRule> + use<'a> {
        let is_bare = flags.targets.arguments().is_empty() && self.filtersets.is_empty();
        let rules = config.types.iter().filter(|rule| !rule.commands.is_empty());
        rules.filter(move |rule| {
            self.types.contains(&rule.name) || is_bare && self.wants_type(&rule.name)
        })
    }

    fn wants_type(&self, name: &str) -> bool {
        self.types.is_empty() || self.types.iter().any(|asked| asked == name || asked == ALL)
    }

    /// Fails early if it needs a tool that is not there.
    pub fn require_tools(&self) -> Result<()> {
        if self.uses_nextest {
            nextest::require("`--nextest`, like `--nextest-profile` and `-E`,")
        } else {
            Ok(())
        }
    }
}

/// All that decides which tests a build has.
pub struct Gathering<'a> {
    pub choice: &'a TestChoice,
    pub config: &'a Config,
    pub inventory: &'a Inventory,
    pub build: &'a Build<'a>,
    pub events: Events<'a>,
}

impl Gathering<'_> {
    pub fn gather(&self, artifacts: &Artifacts, workers: &mut [Worker]) -> Result<Suite> {
        let workspace = self.build.workspace;
        let arguments = &self.choice.arguments;
        for worker in workers.iter_mut() {
            worker.refresh();
        }
        let mut suite = libtest::list(
            &artifacts.executables,
            workspace,
            self.inventory,
            arguments,
            &|whole, harness| self.may_start(whole, harness),
            workers,
        )?;
        let members = self.consult_nextest(&mut suite)?;
        if self.wants_doctests()
            && let Some(worker) = workers.first_mut()
        {
            let doctests = doctest::doctests(
                &artifacts.rustdocs,
                self.build,
                self.inventory,
                arguments,
                worker,
                self.events,
            )?;
            suite.tests.extend(doctests.tests);
            suite.broken.extend(doctests.broken);
        }
        assign_types(
            &mut suite.tests,
            &self.config.types,
            &members,
            workspace,
            self.events,
        );
        for rule in self.choice.command_types(self.config, self.build.flags) {
            let commands = commands::commands(rule, artifacts.binaries.as_deref(), workspace)?;
            suite.tests.extend(
                commands
                    .into_iter()
                    .filter(|command| arguments.selects(&command.name, false)),
            );
        }
        suite
            .tests
            .retain(|test| self.choice.wants_type(&test.test_type));
        for test in &mut suite.tests {
            test.permits.extend(self.thread_limit(test));
        }
        if !artifacts.rustdocs.is_empty() {
            for worker in workers {
                worker.refresh();
            }
        }
        Ok(suite)
    }

    /// Whether an executable, given as one test, can hold a test that was asked for.
    fn may_start(&self, whole: &Test, harness: Harness) -> bool {
        let rules = &self.config.types;
        let workspace = self.build.workspace;
        let owner = rules
            .iter()
            .find(|rule| rule.filterset.is_none() && types::claims(rule, whole, workspace));
        let mut claimants = rules.iter().filter(|rule| {
            self.choice.wants_type(&rule.name) && types::claims_package(rule, whole)
        });
        let is_wanted = self
            .choice
            .wants_type(owner.map_or(&whole.test_type, |rule| &rule.name));
        if harness == Harness::Libtest {
            return is_wanted
                || self.choice.wants_type(&whole.test_type)
                || claimants.next().is_some();
        }
        if !is_wanted && let Some(rule) = claimants.find(|rule| rule.targets.is_empty()) {
            self.events.warn(format!(
                "{} has its own harness, and listing its tests could run them, so it is left out\n\
                 help: if it holds tests of the type `{}`, ask for `--type {}` too",
                whole.label(),
                rule.name,
                whole.test_type
            ));
        }
        is_wanted
    }

    /// What `--test-threads` or `RUST_TEST_THREADS` allows.
    fn thread_limit(&self, test: &Test) -> Option<Permit> {
        const VARIABLE: &str = "RUST_TEST_THREADS";
        let variable = test
            .launch
            .env
            .get(VARIABLE)
            .cloned()
            .unwrap_or_else(|| std::env::var(VARIABLE).ok());
        let capacity = self
            .choice
            .arguments
            .threads
            .or(variable.and_then(|count| count.parse().ok()))?
            .max(1);
        Some(Permit {
            group: VARIABLE.to_owned(),
            needed: 1,
            capacity,
        })
    }

    /// The types to report. Unit and integration have a row even without tests, unless other types were asked for.
    pub fn test_types(&self, tests: &[Test]) -> Vec<TestType> {
        let shows_usual = self.choice.types.is_empty() && !self.build.flags.targets.doc;
        self.config
            .type_names()
            .into_iter()
            .filter(|name| {
                *name == ALL
                    || shows_usual && [UNIT, INTEGRATION].contains(name)
                    || tests.iter().any(|test| &*test.test_type == *name)
            })
            .map(TestType::from)
            .collect()
    }

    /// Building doctests is slow, so we do it only if one could be run. A filterset never selects a doctest.
    fn wants_doctests(&self) -> bool {
        self.choice.filtersets.is_empty()
            && self
                .build
                .only_doctests
                .as_ref()
                .is_none_or(|names| !names.is_empty())
            && (self.choice.wants_type(DOC)
                || self
                    .config
                    .types
                    .iter()
                    .any(|rule| could_claim_doctests(rule) && self.choice.wants_type(&rule.name)))
    }

    fn consult_nextest(&self, suite: &mut Suite) -> Result<FiltersetMembers> {
        let choice = self.choice;
        let defined: Vec<(&String, &String)> = self
            .config
            .types
            .iter()
            .filter_map(|rule| Some((&rule.name, rule.filterset.as_ref()?)))
            .collect();
        if suite.tests.is_empty() || !choice.uses_nextest && defined.is_empty() {
            return Ok(FiltersetMembers::new());
        }
        if !choice.uses_nextest
            && let Some((name, _)) = defined.first()
        {
            nextest::require(&format!("the filterset of the test type `{name}`"))?;
        }
        let nextest = Nextest::new(self.build, choice.nextest_profile.as_deref(), &suite.tests)?;
        if choice.uses_nextest {
            let listed = suite.tests.len();
            nextest.adopt(&mut suite.tests, &choice.filtersets)?;
            suite.nextest_left_out_tests = suite.tests.len() < listed;
        }
        defined
            .into_iter()
            .map(|(_, filterset)| Ok((filterset.clone(), nextest.members(filterset)?)))
            .collect()
    }
}

fn could_claim_doctests(rule: &TypeRule) -> bool {
    rule.chooses_tests() && rule.targets.is_empty() && rule.filterset.is_none()
}
