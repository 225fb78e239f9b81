//! Gathers the tests of every kind, gives them their types, and keeps those that were asked for.

use anyhow::Result;

use super::Run;
use crate::compile::{Artifacts, Forge};
use crate::config::TypeRule;
use crate::lab::{Lab, Lane};
use crate::model::{ALL, DOC};
use crate::suite::nextest::{self, Nextest};
use crate::suite::{self, FiltersetMembers, Suite};

impl Run<'_> {
    pub(super) fn tests_to_run(
        &self,
        forge: &Forge,
        artifacts: &Artifacts,
        (lab, lanes): (&Lab, &mut [Lane]),
    ) -> Result<Suite> {
        let (project, choice) = (self.project, &self.request.tests);
        let mut suite = suite::list(
            &artifacts.executables,
            &project.workspace,
            &project.inventory,
            &choice.arguments,
            (lab, lanes),
        )?;
        let members = self.consult_nextest(forge, &mut suite)?;
        if let Some(lane) = lanes.first_mut().filter(|_| self.wants_doctests()) {
            let doctests = suite::doctests(
                &artifacts.rustdocs,
                forge,
                &project.inventory,
                &choice.arguments,
                (lab, lane),
                self.events,
            )?;
            suite.tests.extend(doctests.tests);
            suite.broken.extend(doctests.broken);
        }
        suite::assign_types(&mut suite.tests, &project.config.types, &members, &project.workspace, self.events);
        for rule in self.command_types() {
            let commands = suite::commands(rule, artifacts.binaries.as_deref(), &project.workspace, self.copy)?;
            suite.tests.extend(commands.into_iter().filter(|command| choice.arguments.selects(&command.name, false)));
        }
        suite.tests.retain(|test| self.wants_type(&test.test_type));
        Ok(suite)
    }

    /// Like doctests, commands come with a bare run, but not when a flag picks targets.
    pub(super) fn command_types(&self) -> impl Iterator<Item = &TypeRule> {
        let choice = &self.request.tests;
        let is_bare = self.request.flags.targets.arguments().is_empty() && choice.filtersets.is_empty();
        let rules = self.project.config.types.iter().filter(|rule| !rule.commands.is_empty());
        rules.filter(move |rule| choice.types.contains(&rule.name) || is_bare && self.wants_type(&rule.name))
    }

    fn wants_type(&self, name: &str) -> bool {
        let asked = &self.request.tests.types;
        asked.is_empty() || asked.iter().any(|asked| asked == name || asked == ALL)
    }

    /// Building them is slow, so not unless one could be run. A filterset never holds one.
    fn wants_doctests(&self) -> bool {
        let could_claim = |rule: &TypeRule| rule.chooses_tests() && rule.targets.is_empty() && rule.filterset.is_none();
        self.request.tests.filtersets.is_empty()
            && (self.wants_type(DOC)
                || self.project.config.types.iter().any(|rule| could_claim(rule) && self.wants_type(&rule.name)))
    }

    fn consult_nextest(&self, forge: &Forge, suite: &mut Suite) -> Result<FiltersetMembers> {
        let choice = &self.request.tests;
        let defined: Vec<(&String, &String)> =
            self.project.config.types.iter().filter_map(|rule| Some((&rule.name, rule.filterset.as_ref()?))).collect();
        if suite.tests.is_empty() || !choice.uses_nextest && defined.is_empty() {
            return Ok(defined.into_iter().map(|(name, _)| (name.clone(), Default::default())).collect());
        }
        if let Some((name, _)) = defined.first().filter(|_| !choice.uses_nextest) {
            nextest::require(&format!("the filterset of the test type `{name}`"))?;
        }
        let nextest = Nextest::new(forge, choice.nextest_profile.as_deref())?;
        if choice.uses_nextest {
            nextest.adopt(&mut suite.tests, &choice.filtersets)?;
        }
        defined.into_iter().map(|(name, filterset)| Ok((name.clone(), nextest.members(filterset)?))).collect()
    }
}
