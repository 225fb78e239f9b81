//! Gathers the tests of every kind, gives them their types, and keeps those that were asked for.

use anyhow::Result;

use super::nextest::{self, Nextest};
use super::types::{FiltersetMembers, assign_types};
use super::{Suite, TestArguments, commands, doctest, libtest};
use crate::compile::{Artifacts, Build};
use crate::config::{Config, TypeRule};
use crate::executor::{Executor, Worker};
use crate::model::{ALL, DOC, Events, INTEGRATION, Test, TestType, UNIT};
use crate::scan::Inventory;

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
    /// Fails early if it needs a tool that is not there.
    pub fn require_tools(&self) -> Result<()> {
        if self.uses_nextest { nextest::require("`--nextest`, like `--nextest-profile` and `-E`,") } else { Ok(()) }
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
    pub fn gather(&self, artifacts: &Artifacts, executor: &Executor, workers: &mut [Worker]) -> Result<Suite> {
        let (workspace, arguments) = (self.build.workspace, &self.choice.arguments);
        let mut suite = libtest::list(&artifacts.executables, workspace, self.inventory, arguments, executor, workers)?;
        let members = self.consult_nextest(&mut suite)?;
        if self.wants_doctests()
            && let Some(worker) = workers.first_mut()
        {
            let doctests = doctest::doctests(
                &artifacts.rustdocs,
                self.build,
                self.inventory,
                arguments,
                executor,
                worker,
                self.events,
            )?;
            suite.tests.extend(doctests.tests);
            suite.broken.extend(doctests.broken);
        }
        assign_types(&mut suite.tests, &self.config.types, &members, workspace, self.events);
        for rule in self.command_types() {
            let commands = commands::commands(rule, artifacts.binaries.as_deref(), workspace, self.build.copy)?;
            suite.tests.extend(commands.into_iter().filter(|command| arguments.selects(&command.name, false)));
        }
        suite.tests.retain(|test| self.wants_type(&test.test_type));
        Ok(suite)
    }

    /// Whether the tests need binaries that `cargo test` would not build.
    pub fn needs_all_binaries(&self) -> bool {
        self.command_types().next().is_some()
    }

    /// The types to report. Unit and integration have a row even without tests, unless other types were asked for.
    pub fn test_types(&self, tests: &[Test]) -> Vec<TestType> {
        let shows_usual = self.choice.types.is_empty() && !self.build.flags.targets.doc;
        let is_shown = |name: &&str| {
            *name == ALL
                || shows_usual && [UNIT, INTEGRATION].contains(name)
                || tests.iter().any(|test| &*test.test_type == *name)
        };
        self.config.type_names().into_iter().filter(is_shown).map(TestType::from).collect()
    }

    /// Like doctests, commands come with a bare run, but not when a flag picks targets.
    fn command_types(&self) -> impl Iterator<Item = &TypeRule> {
        let choice = self.choice;
        let is_bare = self.build.flags.targets.arguments().is_empty() && choice.filtersets.is_empty();
        let rules = self.config.types.iter().filter(|rule| !rule.commands.is_empty());
        rules.filter(move |rule| choice.types.contains(&rule.name) || is_bare && self.wants_type(&rule.name))
    }

    fn wants_type(&self, name: &str) -> bool {
        let asked = &self.choice.types;
        asked.is_empty() || asked.iter().any(|asked| asked == name || asked == ALL)
    }

    /// Building them is slow, so not unless one could be run. A filterset never holds one.
    fn wants_doctests(&self) -> bool {
        let could_claim = |rule: &TypeRule| rule.chooses_tests() && rule.targets.is_empty() && rule.filterset.is_none();
        self.choice.filtersets.is_empty()
            && (self.wants_type(DOC)
                || self.config.types.iter().any(|rule| could_claim(rule) && self.wants_type(&rule.name)))
    }

    fn consult_nextest(&self, suite: &mut Suite) -> Result<FiltersetMembers> {
        let choice = self.choice;
        let defined: Vec<(&String, &String)> =
            self.config.types.iter().filter_map(|rule| Some((&rule.name, rule.filterset.as_ref()?))).collect();
        if suite.tests.is_empty() || !choice.uses_nextest && defined.is_empty() {
            return Ok(defined.into_iter().map(|(name, _)| (name.clone(), Default::default())).collect());
        }
        if !choice.uses_nextest
            && let Some((name, _)) = defined.first()
        {
            nextest::require(&format!("the filterset of the test type `{name}`"))?;
        }
        let nextest = Nextest::new(self.build, choice.nextest_profile.as_deref())?;
        if choice.uses_nextest {
            nextest.adopt(&mut suite.tests, &choice.filtersets)?;
        }
        defined.into_iter().map(|(name, filterset)| Ok((name.clone(), nextest.members(filterset)?))).collect()
    }
}
